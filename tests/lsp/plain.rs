//! Commands, actions, dialogs and progress for a client with no plugin.

use super::*;

fn ask(editor: &mut Editor, text: &str) {
    execute(editor, "sculler.ask", json!({"text": text}));
}

fn titles(offers: &[Value]) -> Vec<&str> {
    offers.iter().map(|offer| offer["title"].as_str().unwrap()).collect()
}

#[test]
fn a_turn_with_an_approval_and_an_edit_to_unsaved_text_is_undone() {
    let world = World::with(json!({"permission": {"edit": "ask"}}));
    world.write("a.txt", "old\n");
    world.model.script([edit("a.txt", "old", "new")]);
    let mut editor = world.lsp(capable());
    editor.type_in("a.txt", "😀 old\n");
    editor.answers.push_back(button("Allow once"));
    ask(&mut editor, "go");
    until_idle(&mut editor, 1);
    let dialog = &editor.asks()[0];
    assert_has(dialog["message"].as_str().unwrap(), "-😀 old\n+😀 new");
    assert_eq!(titles(dialog["actions"].as_array().unwrap()), ["Allow once", "Allow always: edit a.txt", "Refuse"]);
    assert_eq!(editor.buffer("a.txt"), "😀 new\n");

    editor.call("workspace/executeCommand", json!({"command": "sculler.undo"})).unwrap();
    editor.until_state(|editor| editor.buffer("a.txt") == "😀 old\n");
    assert_eq!(world.read("a.txt"), "old\n");
    for (command, arguments) in
        [("sculler.ask", json!([])), ("sculler.ask", json!([{"text": 5}])), ("other", json!([]))]
    {
        let refused = editor.call("workspace/executeCommand", json!({"command": command, "arguments": arguments}));
        assert_eq!(refused.unwrap_err()["code"], -32602);
    }
}

#[test]
fn anything_but_an_allowing_button_is_a_refusal() {
    let world = World::with(json!({"permission": {"bash": "ask"}}));
    let mut editor = world.lsp(capable());
    let answers =
        [Ok(Value::Null), Ok(button("Refuse")), Ok(button("Allow")), Err(json!({"code": -32800, "message": ""}))];
    for (count, answer) in (1..).zip(answers) {
        world.model.script([bash(&format!("touch ran{count}"))]);
        editor.handlers.insert("window/showMessageRequest", Box::new(move |_| answer.clone()));
        ask(&mut editor, "go");
        until_idle(&mut editor, count);
        assert!(editor.asks().len() == count && !world.has(&format!("ran{count}")));
    }
}

#[test]
fn a_long_command_can_be_seen_whole_before_it_is_allowed() {
    let world = World::with(json!({"permission": {"bash": "ask"}}));
    let command = format!("echo {} > ran", "x".repeat(3000));
    world.model.script([bash(&command)]);
    let mut editor = world.lsp(capable());
    editor.answers.extend([button("Show all of it"), button("Allow once")]);
    ask(&mut editor, "go");
    until_idle(&mut editor, 1);
    assert!(world.has("ran") && editor.buffers.texts.values().any(|text| *text == command));
}

#[test]
fn questions_are_buttons_or_wait_for_the_next_message() {
    let world = World::new();
    let question = |multiple| json!({"questions": [{"question": "Which?", "options": [{"label": "a"}, {"label": "b"}], "multiple": multiple}]});
    world.model.script([call("question", question(false)), call("question", question(true))]);
    let mut editor = world.lsp(capable());
    editor.answers.push_back(button("b"));
    ask(&mut editor, "go");
    editor.until_state(|editor| editor.buffers.texts.values().any(|text| text.contains("(Pick any number.)")));
    assert!(editor.asks().len() == 1 && world.model.last_result().contains("Answer: b"));
}

#[test]
fn a_client_with_no_dialogs_answers_by_code_action() {
    let world = World::with(json!({"permission": {"bash": "ask"}}));
    let path = world.write("a.txt", "");
    world.model.script([bash("touch ran")]);
    let mut editor = world.lsp(json!({"capabilities": {"window": {"workDoneProgress": true}}}));
    editor.handlers.insert("window/showMessageRequest", Box::new(|_| Err(json!({"code": -32601, "message": "No"}))));
    ask(&mut editor, "go");
    editor.until(|frame| frame.to_string().contains("Answer with a code action"));
    let offers = actions(&mut editor, &path, range((0, 0), (0, 0)), json!({}));
    assert_eq!(titles(&offers)[0], "Allow once · Sculler asks: touch ran");
    run(&mut editor, &offers, "Allow once");
    until_idle(&mut editor, 1);
    assert!(world.has("ran"));
    assert_eq!(titles(&actions(&mut editor, &path, range((0, 0), (0, 0)), json!({}))), ["Sculler: Open chat"]);
}

#[test]
fn a_turn_is_cancelled_by_its_progress_or_by_a_command_right_behind_it() {
    let world = World::new();
    world.model.respond(|_| Some(stalled("working")));
    let mut editor = world.lsp(capable());
    editor.send("workspace/executeCommand", json!({"command": "sculler.ask", "arguments": [{"text": "one"}]}));
    execute(&mut editor, "sculler.cancel", Value::Null);
    editor.until_state(|editor| editor.buffers.texts.values().any(|text| text.contains("Stopped.")));

    ask(&mut editor, "two");
    let progress = editor.until(|frame| frame["params"]["value"]["message"] == "Writing")["params"].clone();
    assert_eq!(progress["value"]["cancellable"], true);
    editor.notify("window/workDoneProgress/cancel", json!({"token": progress["token"]}));
    editor.until(|frame| frame["params"] == json!({"token": progress["token"], "value": {"kind": "end"}}));
}

#[test]
fn actions_carry_the_selection_its_diagnostics_or_a_comment() {
    let world = World::new();
    let path = world.write("a.c", "");
    let mut editor = world.lsp(capable());
    editor.type_in(&path, "int a;\nint b\n/* rename b AI! */\nchar *s = OPENAI!\n");
    let cursor = |line| range((line, 0), (line, 0));
    assert!(actions(&mut editor, &path, cursor(3), json!({"triggerKind": 2})).is_empty());
    assert!(actions(&mut editor, &path, range((0, 0), (3, 0)), json!({"only": ["source.fixAll"]})).is_empty());

    let diagnostics = json!([{"range": range((1, 5), (1, 5)), "message": "expected ';'"}]);
    let offers =
        actions(&mut editor, &path, range((1, 0), (2, 0)), json!({"diagnostics": diagnostics, "triggerKind": 2}));
    assert_eq!(titles(&offers), ["Sculler: Fix", "Sculler: Explain", "Sculler: Write tests", "Sculler: Add to chat"]);
    run(&mut editor, &offers, "Sculler: Fix");
    until_idle(&mut editor, 1);
    let request = world.model.last();
    assert!(request.mentions("Line 2: expected ';'") && request.mentions("2: int b") && !request.mentions("int a"));

    let at_comment = actions(&mut editor, &path, cursor(2), json!({}));
    run(&mut editor, &at_comment, "Sculler: Do this");
    until_idle(&mut editor, 2);
    assert!(world.model.last().mentions("rename b AI!"));
    run(&mut editor, &offers, "Sculler: Add to chat");
    editor.until_state(|editor| {
        editor.buffers.texts.values().any(|text| text.ends_with("-->\na.c, lines 2 to 2:\n```\nint b\n```\n\n"))
    });
}

#[test]
fn pending_hunks_have_lenses_and_actions() {
    let world = World::new();
    let path = world.write("a.txt", "1\n2\n3\n4\n5\n");
    let mut editor = world.lsp(capable());
    editor.type_in(&path, &world.read("a.txt"));
    ask(&mut editor, "nothing yet");
    until_idle(&mut editor, 1);
    assert!(lenses(&mut editor, &path).is_empty());
    world.model.script([edit("a.txt", "1", "one").with(edit("a.txt", "5", "five"))]);
    ask(&mut editor, "go");
    until_idle(&mut editor, 2);

    let offers = lenses(&mut editor, &path);
    assert_eq!(titles(&offers), ["Keep", "Revert", "Keep", "Revert"]);
    run(&mut editor, &offers, "Keep");
    let offers = actions(&mut editor, &path, range((4, 1), (4, 1)), json!({}));
    run(&mut editor, &offers, "Sculler: Revert this change");
    editor.until_state(|editor| editor.buffer(&path) == "one\n2\n3\n4\n5\n");
    eventually("no hunk is left", || lenses(&mut editor, &path).is_empty());
}

#[test]
fn each_folder_has_its_own_current_session_and_a_plugin_gets_none_of_this() {
    let world = World::new();
    let (there, other) = (world.write("../other/a.txt", ""), world.root.join("other"));
    world.write("../other/.git/HEAD", "");
    let mut hello = capable();
    hello["workspaceFolders"] = json!([{"uri": uri(&world.workspace), "name": "a"}, {"uri": uri(&other), "name": "b"}]);
    let mut editor = world.lsp(hello);
    ask(&mut editor, "here");
    execute(&mut editor, "sculler.ask", json!({"text": "there", "uri": uri(&there)}));
    until_idle(&mut editor, 2);
    for (cwd, title) in [(&world.workspace, "here"), (&other, "there a.txt")] {
        assert_eq!(editor.call("sculler/session/list", json!({"cwd": cwd})).unwrap()["sessions"][0]["title"], title);
    }
    assert!(editor.received("sculler/event").is_empty());
    assert_lacks(&plugin(&world).hello, "Provider");
}

#[test]
fn a_hunk_in_another_folder_has_lenses_too() {
    let world = World::new();
    let (there, mut hello) = (world.write("../other/a.txt", "old\n"), capable());
    let other = uri(there.parent().unwrap());
    hello["workspaceFolders"] = json!([{"uri": uri(&world.workspace), "name": "a"}, {"uri": other, "name": "b"}]);
    let mut editor = world.lsp(hello);
    world.model.script([edit("../other/a.txt", "old", "new")]);
    ask(&mut editor, "go");
    until_idle(&mut editor, 1);
    let offers = lenses(&mut editor, &there);
    run(&mut editor, &offers, "Revert");
    eventually("it is reverted", || world.read("../other/a.txt") == "old\n");
}
