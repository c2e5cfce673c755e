//! Requests that each vendor accepts. The scripted provider rejects the others: see `support/vendor_rules.rs`.

use super::*;

#[test]
fn every_built_in_model_completes_a_turn_with_reasoning_parallel_calls_and_an_image() {
    for provider in sculler::provider::BUILTIN {
        for model_id in provider.model_ids {
            let world = create_builtin_world(&format!("{}/{model_id}", provider.id));
            world.configure(json!({"agent": {"build": {"temperature": 0.3}}}));
            world.write("shot.png", noise_png(4));
            let calls =
                say("Looking.").thinking("Why?").and("list", json!({})).and("read", json!({"filePath": "shot.png"}));
            world.model.script([calls, say("Unreasoned.").and("list", json!({}))]);
            let end_event = run_to_end_event(&world);
            assert_eq!(end_event["outcome"], "done", "{model_id}: {end_event}");
            assert!(end_event["cost"].as_f64() > Some(0.0), "{model_id}");
        }
    }
}

#[test]
fn the_output_limit_is_the_models_own_and_fits_the_context_window() {
    let world = create_builtin_world("anthropic/claude-sonnet-5-6");
    world.run(&["run", "hi"]);
    assert_eq!(world.model.last().body["max_tokens"], 128_000);

    for (context, expected_range) in [(1_000_000, 200_000..200_001), (200_000, 128_000..160_000)] {
        let limit = json!({"context": context, "output": 200_000});
        let world = World::with(json!({"provider": {"mock": {"models": {"m": {"limit": limit}}}}}));
        world.run(&["run", "hi"]);
        let max_tokens = world.model.last().body["max_tokens"].as_u64().unwrap();
        assert!(expected_range.contains(&max_tokens), "{max_tokens}");
    }
}

#[test]
fn tool_input_streams_eagerly_unless_a_gateway_rejects_the_field() {
    let world = create_builtin_world("anthropic/claude-sonnet-5-6");
    world.run(&["run", "hi"]);
    let tools = world.model.last().body["tools"].take();
    assert!(tools.as_array().unwrap().iter().all(|tool| tool["eager_input_streaming"] == true));

    world.model.allow_resets();
    let rejection = json!({"message": "tools.0.custom.eager_input_streaming: Extra inputs are not permitted"});
    world.model.respond(move |request| request.mentions("eager_input").then(|| fail(400, "", rejection.clone())));
    world.model.script([call("list", json!({}))]);
    assert_eq!(world.run(&["run", "again"]).stdout, "ok\n");
    assert_eq!(world.model.requests().len(), 4, "only the first request of the turn is rejected");
}

#[test]
fn xai_gets_its_encrypted_reasoning_back() {
    let world = create_builtin_world("xai/grok-4.7#high");
    world.model.script([call("list", json!({})).thinking("Why?")]);
    world.run(&["run", "hi"]);
    let request = world.model.last();
    assert_eq!(request.body["reasoning"], json!({"effort": "high"}));
    assert!(request.mentions(&signature(Protocol::Responses, "Why?")));
}

#[test]
fn reasoning_goes_back_in_the_field_that_each_server_reads() {
    let get_replayed_message = |provider_id: &str, reply: Reply| {
        let world = World::bare();
        let provider = world.provider(Protocol::Chat);
        world.configure(json!({"model": format!("{provider_id}/m"), "provider": {provider_id: provider}}));
        world.model.script([reply]);
        world.run(&["run", "hi"]);
        world.model.last().messages()[2].clone()
    };
    let reply = || call("list", json!({})).thinking("Why?");
    assert_eq!(get_replayed_message("ollama", reply())["reasoning"], "Why?");
    assert_eq!(get_replayed_message("llama.cpp", reply())["reasoning_content"], "Why?");

    let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Why?"}], "signature": "signed"});
    let content = json!([thinking, {"type": "text", "text": "Looking."}]);
    let tool_calls = json!([{"id": "123456789", "function": {"name": "list", "arguments": "{}"}}]);
    let reply = create_raw_reply(&[chunk(json!({"content": content, "tool_calls": tool_calls})), json!("[DONE]")]);
    assert_eq!(get_replayed_message("mistral", reply)["content"], content);
}

#[test]
fn an_mcp_tool_with_any_valid_name_and_schema_works_with_every_vendor() {
    let node =
        json!({"type": "object", "description": "A node", "properties": {"next": {"$ref": "#/definitions/Node"}}});
    let properties = json!({
        "union": {"type": "string", "description": "A union", "anyOf": [{"maxLength": 3}, {"enum": ["long value"]}]},
        "tuple": {"type": "array", "items": [{"type": "string"}, {"type": "number"}]},
        "tree": {"$ref": "#/definitions/Node", "description": "The root"},
        "link": {"type": "object", "properties": {"$ref": {"type": "string"}}, "required": ["$ref"]},
    });
    let schema = json!({"type": "object", "properties": properties, "definitions": {"Node": node}});
    let tools = json!({"tools": [{"name": "build", "inputSchema": schema}, {"name": "denied", "inputSchema": {}}]});
    let initialize = json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}});
    let cases = [
        ("moonshotai/kimi-k3", "mcp_21st_build"),
        ("openrouter/moonshotai/kimi-k3", "mcp_21st_build"),
        ("google/gemini-4-hydrogen", "mcp_21st_build"),
        ("anthropic/claude-sonnet-5-6", "21st_build"),
    ];
    for (reference, wire_name) in cases {
        let world = create_builtin_world(reference);
        world.write("../server/initialize.json", initialize.to_string());
        world.write("../server/tools-list.json", tools.to_string());
        world.write("../server/tools-call.json", json!({"content": [{"type": "text", "text": "built"}]}).to_string());
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/scripts/mcp-server.sh");
        let server = json!({"type": "local", "command": ["sh", script, world.root.join("server")]});
        world.configure(json!({"mcp": {"21st": server}, "permission": {"21st_build": "allow", "21st_denied": "deny"}}));

        assert_eq!(world.result_of(&mut world.editor(), call(wire_name, json!({}))), "built", "{reference}");
        let offered_tools = world.model.last().body["tools"].to_string();
        for expected in [wire_name, "A union", "long value", "The root", "prefixItems"] {
            assert_has(&offered_tools, expected);
        }
        assert_lacks(offered_tools, "21st_denied");
    }
}
