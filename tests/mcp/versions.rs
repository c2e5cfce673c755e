//! MCP protocol revisions and transports.

use std::sync::{Arc, Mutex};

use crate::support::*;

fn wait_for_tool(world: &World, editor: &mut Editor, name: &str) {
    world.model.allow_resets();
    eventually("the tool is offered", || {
        editor.prompt("list tools");
        world.model.last().tools().contains(&name.into())
    });
}

#[test]
fn a_stateless_stdio_server_provides_tools_and_list_changes() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/scripts/mcp-stateless-server.sh");
    let world = World::with(json!({"mcp": {"modern": {"command": ["sh", script]}}}));
    let mut editor = world.editor();
    wait_for_tool(&world, &mut editor, "modern_first");
    assert_eq!(world.result_of(&mut editor, call("modern_first", json!({}))), "completed");
    wait_for_tool(&world, &mut editor, "modern_second");
}

#[test]
fn a_stateless_http_server_receives_the_required_headers() {
    let json_rejection = json!({"jsonrpc": "2.0", "id": 0, "error": {"code": -32020, "message": "Missing header"}});
    for rejection in [json_rejection.to_string(), "Bad Request".into()] {
        let url = http::serve(move |request, stream| {
            let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
            let get_header = |name: &str| request.headers.get(name).cloned().unwrap_or_default();
            let content_type = "content-type: application/json\r\n";
            if message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] != "2026-07-28"
                || get_header("mcp-protocol-version") != "2026-07-28"
                || message["method"] != get_header("mcp-method")
            {
                return http::respond(stream, 400, content_type, rejection.as_bytes());
            }
            let schema =
                json!({"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}});
            let mut result = match message["method"].as_str().unwrap() {
                "server/discover" => {
                    json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, "ttlMs": 0, "cacheScope": "private"})
                }
                "tools/list" => {
                    json!({"tools": [{"name": "query", "inputSchema": schema}], "ttlMs": 0, "cacheScope": "private"})
                }
                _ => {
                    json!({"content": [{"type": "text", "text": format!("{} in {}", get_header("mcp-name"), get_header("mcp-param-region"))}]})
                }
            };
            result["resultType"] = "complete".into();
            let response = json!({"jsonrpc": "2.0", "id": message["id"], "result": result});
            http::respond(stream, 200, content_type, response.to_string().as_bytes())
        });
        let world = World::with(json!({"mcp": {"modern": {"url": url}}}));
        let mut editor = world.editor();
        wait_for_tool(&world, &mut editor, "modern_query");
        assert_eq!(world.result_of(&mut editor, call("modern_query", json!({"region": "north"}))), "query in north");
    }
}

#[test]
fn an_older_server_receives_no_discovery_request() {
    let methods = Arc::new(Mutex::new(Vec::new()));
    let received_methods = methods.clone();
    let url = http::serve(move |request, stream| {
        let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        received_methods.lock().unwrap().extend(message["method"].as_str().map(str::to_owned));
        let result = match message["method"].as_str() {
            Some("initialize") => {
                json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "old", "version": "1"}})
            }
            Some("tools/list") => json!({"tools": [{"name": "query", "inputSchema": {"type": "object"}}]}),
            _ => return http::respond(stream, 202, "", b""),
        };
        let response = json!({"jsonrpc": "2.0", "id": message["id"], "result": result});
        http::respond(stream, 200, "content-type: application/json\r\n", response.to_string().as_bytes())
    });
    let world = World::with(json!({"mcp": {"old": {"url": url}}}));
    wait_for_tool(&world, &mut world.editor(), "old_query");
    assert_eq!(*methods.lock().unwrap(), ["initialize", "notifications/initialized", "tools/list"]);
}

#[test]
fn an_sse_server_is_reported_as_unsupported() {
    let url = http::serve(|_, stream| http::respond(stream, 405, "", b"Method Not Allowed"));
    let world = World::with(json!({"mcp": {"configured": {"url": format!("{url}/sse")}}}));
    let mut editor = world.connect(json!({}));
    let server = json!({"type": "sse", "name": "given", "url": url, "headers": []});
    let created = editor.call("session/new", json!({"cwd": world.workspace, "mcpServers": [server]})).unwrap();
    editor.session = created["sessionId"].as_str().unwrap().into();
    editor.prompt("hello");
    for name in ["given", "configured"] {
        assert_has(
            editor.text(),
            &format!("`{name}` is down: Sculler does not support the deprecated HTTP+SSE transport"),
        );
    }
}
