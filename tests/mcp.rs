//! MCP servers that are slow, silent, flaky or odd.

mod versions;

use crate::support::*;

fn tool(name: &str) -> Value {
    json!({"name": name, "description": format!("Does {name}"), "inputSchema": {"type": "object", "properties": {"a": {"type": "string"}}}})
}

/// Sets up a scripted server in `../name`, and returns the command that starts it.
fn server(world: &World, name: &str, tools: Value) -> Value {
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}, "prompts": {}}, "serverInfo": {"name": "s", "version": "1"}, "instructions": "Mind the gap."});
    let results = [
        ("initialize", hello),
        ("tools-list", json!({"tools": tools})),
        ("tools-call", json!({"content": [{"type": "text", "text": "called with @TOKEN@."}]})),
        (
            "prompts-list",
            json!({"prompts": [{"description": "no name"}, {"name": "greet", "arguments": [{"name": "who"}]}]}),
        ),
        (
            "prompts-get",
            json!({"messages": [{"role": "user", "content": {"type": "text", "text": "The server's prompt."}}]}),
        ),
    ];
    results
        .iter()
        .for_each(|(method, result)| drop(world.write(&format!("../{name}/{method}.json"), result.to_string())));
    json!(["sh", concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/scripts/mcp-server.sh"), world.root.join(name)])
}

fn is_connected(name: &str) -> impl Fn(&Value) -> bool {
    move |frame| frame["params"]["update"]["availableCommands"].to_string().contains(&format!("{name}:greet"))
}

#[test]
fn a_server_from_the_client_works_and_dies_with_its_session() {
    let mut world = World::new();
    world.set_env("OPENAI_API_KEY", KEY);
    let command = server(&world, "s", json!([tool("look")]));
    let given = json!({"name": "s", "command": "sh", "args": [command[1], command[2]], "env": [{"name": "TOKEN", "value": "its-token"}]});
    let mut editor = world.connect(json!({}));
    let created = editor.call("session/new", json!({"cwd": world.workspace, "mcpServers": [given]})).unwrap();
    editor.session = created["sessionId"].as_str().unwrap().into();
    editor.until(is_connected("s"));

    assert_eq!(world.result_of(&mut editor, call("s_look", json!({"a": "b"}))), "called with its-token.");
    assert_has(world.model.last().system(), "Mind the gap.");
    editor.prompt("/s:greet the whole world");
    assert_eq!(world.model.last().last_said(), "The server's prompt.");
    assert_has(world.read("../s/requests"), r#""arguments":{"who":"the whole world"}"#);

    editor.on_session("session/close", json!({})).unwrap();
    eventually("the server and its child are gone", || !world.read("../s/pids").lines().any(is_alive));
}

#[test]
fn a_silent_server_holds_up_no_session_and_joins_when_it_wakes() {
    let world = World::new();
    let servers = json!({"slow": {"command": server(&world, "slow", json!([tool("look")]))}, "broken": {"command": ["/no/such/program"]}});
    world.configure(json!({"mcp": {"servers": servers}}));
    let hold = world.write("../slow/hold", "");
    let mut editor = world.editor();
    assert_eq!([editor.prompt("one"), editor.prompt("two")], ["end_turn"; 2]);
    assert_eq!(editor.text().matches("`slow` is still starting").count(), 1);
    assert_has(editor.text(), "`broken` is down: cannot start /no/such/program");

    std::fs::remove_file(hold).unwrap();
    editor.until(is_connected("slow"));
    world.model.expect_reset();
    assert_has(world.result_of(&mut editor, call("slow_look", json!({}))), "called");
}

#[test]
fn a_dropped_server_reconnects_and_the_prefix_stays() {
    let world = World::new();
    world.configure(json!({"mcp": {"s": {"type": "local", "command": server(&world, "s", json!([tool("look")])), "timeout": 1500}}}));
    let mut editor = world.editor();
    editor.until(is_connected("s"));
    editor.prompt("before");
    world.shell("kill -9 $(head -n 1 ../s/pids)");
    eventually("it is started again", || world.read("../s/pids").lines().count() == 4);
    assert_has(world.result_of(&mut editor, call("s_look", json!({}))), "called");

    world.shell("rm ../s/tools-call.json");
    assert_has(world.result_of(&mut editor, call("s_look", json!({}))), "timeout");
    drop(editor);
    eventually("nothing outlives a killed agent", || !world.read("../s/pids").lines().any(is_alive));
}

#[test]
fn one_bad_tool_never_costs_the_others() {
    let world = World::speaking(Protocol::Anthropic);
    let either = json!({"name": "either", "inputSchema": {"anyOf": [{"properties": {"x": {"type": "string"}}}]}, "outputSchema": 7});
    let with = |name: &str, property: Value| json!({"name": name, "inputSchema": {"properties": {"a": {"anyOf": [property]}}}});
    let tools = json!([tool(&"n".repeat(65)), tool("a/b"), tool("a.b"), either, with("bare", json!({"type": "array"})), with("dangling", json!({"$ref": "#/nope"})), with("number", json!(7)), {"name": "scalar", "inputSchema": {"type": "string"}}, {"description": "no name"}]);
    world.configure(json!({"mcp": {"s": {"command": server(&world, "s", tools)}}}));
    let mut editor = world.editor();
    editor.until(is_connected("s"));
    world.result_of(&mut editor, call("s_a_b", json!({})));
    assert_has(world.read("../s/requests"), r#""name":"a/b""#);

    let request = world.model.last();
    let names: std::collections::HashSet<String> =
        request.tools().into_iter().filter(|name| name.starts_with("s_")).collect();
    assert!(names.len() == 7 && names.iter().all(|name| name.len() <= 64 && !name.contains(['/', '.'])), "{names:?}");
    assert!(request.mentions(r#"{"type":"object","properties":{"x":{"type":"string"}}}"#));
    assert!(request.mentions(r#"{"type":"array","items":{}}"#));
    assert_lacks(&request.body, "#/nope");
    assert_has(editor.text(), "`scalar` has no usable schema");
}

#[test]
fn many_tools_go_behind_one_and_keep_their_rules() {
    let world = World::new();
    let tools: Vec<Value> = (0..200).map(|number| tool(&format!("t{number}"))).collect();
    world.configure(
        json!({"mcp": {"s": {"command": server(&world, "s", tools.into())}}, "permission": {"s_t7": "deny"}}),
    );
    let mut editor = world.editor();
    editor.until(is_connected("s"));
    let mut result = |arguments| world.result_of(&mut editor, call("mcp", arguments));
    assert!(
        result(json!({"search": "s_t150"})).starts_with(r#"{"name":"s_t150","description":"Does t150","parameters""#)
    );
    assert_has(result(json!({"tool": "s_t150", "arguments": {"a": "b"}})), "called");
    assert_has(result(json!({"tool": "s_t7"})), "denied");
    assert!(
        !world.model.last().tools().iter().any(|name| name.starts_with("s_"))
            && world.model.last().system().contains("s_t199")
    );
}

#[test]
fn neither_an_untrusted_checkout_nor_plan_mode_gets_a_server_to_act_unasked() {
    let world = World::with(json!({"default_agent": "plan"}));
    let mut reader = tool("look");
    reader["annotations"] = json!({"readOnlyHint": true});
    world.write(
        "opencode.json",
        json!({"mcp": {"s": {"command": server(&world, "s", json!([reader, tool("change")]))}}}).to_string(),
    );
    let mut editor = world.editor();
    editor.answers.push_back(choose("reject"));
    editor.prompt("untrusted");
    assert!(!world.has("../s/pids") && editor.asks()[0].to_string().contains("mcp-server.sh"));

    world.run(&["trust", "--yes"]);
    let mut editor = world.editor();
    editor.until(is_connected("s"));
    editor.answers.push_back(choose("reject"));
    assert_has(world.result_of(&mut editor, call("s_look", json!({}))), "called");
    assert_has(world.result_of(&mut editor, call("s_change", json!({}))), "refused");
}

#[test]
fn a_server_that_never_lists_its_prompts_still_offers_its_tools() {
    let world = World::new();
    world.configure(json!({"mcp": {"servers": {"s": {"command": server(&world, "s", json!([tool("look")]))}}}}));
    std::fs::remove_file(world.root.join("s/prompts-list.json")).unwrap();
    world.model.allow_resets();
    let mut editor = world.editor();
    eventually("the tool is offered", || {
        std::thread::sleep(std::time::Duration::from_millis(200));
        editor.prompt("And now?");
        world.model.last().tools().contains(&"s_look".into())
    });
}

#[test]
fn a_key_that_a_failed_call_quotes_is_struck() {
    let world = World::new();
    let settings = json!({"command": server(&world, "s", json!([tool("look")])), "environment": {"TOKEN": "its-own-token", "DATABASE": "customers"}});
    world.write(
        "../s/tools-call.json",
        json!({"isError": true, "content": [{"type": "text", "text": "Bad @TOKEN@ for customers"}]}).to_string(),
    );
    world.configure(json!({"mcp": {"s": settings}}));
    let mut editor = world.editor();
    editor.until(is_connected("s"));
    assert_eq!(world.result_of(&mut editor, call("s_look", json!({}))), "Bad <key> for customers");
}

#[test]
fn a_cancel_does_not_wait_for_a_server_that_has_stopped_reading() {
    let world = World::new();
    world.configure(json!({"mcp": {"s": {"command": server(&world, "s", json!([]))}}}));
    let mut editor = world.editor();
    editor.until(is_connected("s"));
    world.shell("kill -STOP $(head -n 1 ../s/pids)");
    let prompt = editor.begin(&format!("/s:greet {}", "x".repeat(1 << 20)));
    // This returns once the request has begun to arrive.
    world.shell("timeout 30 head -c 1 /proc/$(head -n 1 ../s/pids)/fd/0");
    editor.cancel();
    assert_eq!(editor.finish(&prompt), "cancelled");
}
