//! Where language servers commonly crash, hang or reorder.

use super::*;

/// Raises an ask in a session of its own, as a dialog, and returns the dialog's request.
fn raise_dialog(world: &World, editor: &mut Editor) -> (Value, Value) {
    world.model.script([bash("touch ran")]);
    editor.create();
    (editor.submit("go"), editor.next_ask())
}

fn asking_world() -> World {
    World::with(json!({"permission": {"bash": "ask"}}))
}

#[test]
fn the_life_cycle_is_kept_and_exit_needs_no_end_of_input() {
    let world = World::new();
    let mut editor = world.unopened_lsp();
    assert_eq!(editor.call("sculler/session/list", json!({})).unwrap_err()["code"], -32002);
    assert_has(editor.call("initialize", as_plugin(json!({"version": 2}))).unwrap_err(), "Update Sculler");
    editor.initialize(json!({"capabilities": [], "trace": "odd", "rootPath": null}));
    assert_eq!(editor.call("initialize", capable()).unwrap_err()["code"], -32600);
    for method in ["no/such", "sculler/none", "$/none", "textDocument/hover"] {
        let params = json!({"textDocument": {"uri": "file:///a"}, "position": {"line": 0, "character": 0}});
        assert_eq!(editor.call(method, params).unwrap_err()["code"], -32601);
    }
    let id = editor.send_with_id(json!("last"), "shutdown", Value::Null);
    assert_eq!(editor.response(&id), Ok(Value::Null));
    assert_eq!(editor.call("sculler/session/list", json!({})).unwrap_err()["code"], -32600);
    editor.notify("exit", Value::Null);
    assert_eq!(editor.wait_for_exit().code(), Some(0));

    let mut editor = world.lsp(capable());
    editor.notify("exit", Value::Null);
    assert_eq!(editor.wait_for_exit().code(), Some(1));
}

#[test]
fn bad_frames_get_errors_and_the_process_carries_on() {
    let world = World::new();
    let mut editor = world.lsp(capable());
    for (body, code) in [("{oops", -32700), ("", -32700), ("[1]", -32600), (&"x".repeat(65 << 20), -32600)] {
        editor.send_line(body);
        assert_eq!(editor.next()["error"]["code"], code);
    }
    for bytes in ["Content-Length: many\r\n\r\n", "Content-Length: 3\r\n\r\n{\"too\": \"short\"}"] {
        editor.send_bytes(bytes.as_bytes());
        assert_eq!(editor.next()["error"]["code"], -32700);
    }
    editor.notify("textDocument/didChange", json!({"textDocument": 5}));
    editor.send_line(r#"{"jsonrpc": "2.0", "id": 999, "result": {}}"#);
    let body = r#"{"jsonrpc": "2.0", "id": 0, "method": "sculler/session/list"}"#;
    editor.send_bytes(format!("content-length:{}\r\nContent-Type: x\r\n\r\n{body}", body.len()).as_bytes());
    assert_eq!(editor.response(&json!(0)), Ok(json!({"sessions": []})), "parameters can be left out");
    assert_has(editor.call("sculler/session/create", Value::Null).unwrap_err(), "missing field `cwd`");
}

#[test]
fn a_late_or_second_answer_does_no_harm() {
    let world = asking_world();
    let mut editor = world.lsp(as_plugin(json!({"dialogs": false})));
    let (input, dialog) = raise_dialog(&world, &mut editor);
    editor.on_session("sculler/session/cancel", json!({})).unwrap();
    editor.until(|frame| frame["method"] == "$/cancelRequest" && frame["params"]["id"] == dialog["id"]);
    (0..2).for_each(|_| editor.answer(&dialog, button("Allow once")));
    assert_eq!(editor.ended(&input)["outcome"], "cancelled");
    assert_eq!(editor.turn("more")["outcome"], "done");
    assert!(!world.has("ran"));
}

/// Each undo waits for the editor to apply an edit, which this one leaves unanswered.
fn start_slow_handlers(world: &World, editor: &mut Editor, count: usize) -> Vec<Value> {
    let sessions = (0..count).map(|number| {
        let name = format!("{number}.txt");
        world.write(&name, "old\n");
        editor.type_in(&name, "old\n");
        editor.create();
        world.model.script([edit(&name, "old", "new")]);
        editor.turn(&name);
        editor.session.clone()
    });
    let sessions: Vec<String> = sessions.collect();
    editor.ignored.push("workspace/applyEdit");
    let ids =
        sessions.iter().map(|session| editor.send("sculler/session/undo", json!({"sessionId": session}))).collect();
    editor.until_state(|editor| editor.received("workspace/applyEdit").len() > count);
    ids
}

#[test]
fn slow_handlers_hold_up_neither_a_request_nor_their_own_cancel() {
    let world = World::new();
    let mut editor = world.lsp(as_plugin(json!({})));
    let slow = start_slow_handlers(&world, &mut editor, 6);
    editor.call("sculler/session/list", json!({})).unwrap();
    for id in slow {
        editor.notify("$/cancelRequest", json!({"id": id}));
        assert_eq!(editor.response(&id).unwrap_err()["code"], -32800);
    }
}

#[test]
fn the_end_of_input_ends_the_process_whatever_waits_for_the_client() {
    let scenes: [fn(&World, &mut Editor); 3] = [
        |_, _| {},
        |world, editor| drop(raise_dialog(world, editor)),
        |world, editor| drop(start_slow_handlers(world, editor, 1)),
    ];
    for scene in scenes {
        let world = asking_world();
        let mut editor = world.lsp(as_plugin(json!({"dialogs": false})));
        scene(&world, &mut editor);
        editor.close_stdin();
        assert!(editor.wait_for_exit().success() && !world.has("ran"));
    }
}

#[test]
fn a_response_never_overtakes_the_events_before_it() {
    let world = World::new();
    let mut editor = plugin(&world);
    for number in 1..=300 {
        editor.on_session("sculler/session/rename", json!({"title": number.to_string()})).unwrap();
        let event = editor.frames[editor.frames.len() - 2]["params"].clone();
        assert_eq!((&event["seq"], &event["event"]["title"]), (&json!(number), &json!(number.to_string())));
    }
}

#[test]
fn a_prompt_is_answered_before_any_event_names_its_input() {
    let world = World::new();
    let mut editor = plugin(&world);
    for _ in 0..20 {
        let prompt = json!({"sessionId": editor.session, "text": "hi", "delivery": "queue"});
        let requests = [(); 3].map(|()| editor.send("sculler/session/prompt", prompt.clone()));
        editor.on_session("sculler/session/cancel", json!({})).unwrap();
        for request in requests {
            let input = editor.response(&request).unwrap()["inputId"].to_string();
            assert_eq!(editor.until(|frame| frame.to_string().contains(&input))["id"], request);
        }
        editor.frames.clear();
    }
}
