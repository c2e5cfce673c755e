//! A target that does not resolve never widens to the whole session, and a rejected request has no side effect.

use crate::support::*;

/// Returns the error of a plain LSP command, whether it comes as the response or as a message.
fn get_command_error(editor: &mut Editor, command: &str, argument: &Value) -> String {
    let count_errors =
        |editor: &Editor| editor.received("window/showMessage").iter().filter(|message| message["type"] == 1).count();
    let error_count = count_errors(editor);
    if let Err(error) = editor.call("workspace/executeCommand", json!({"command": command, "arguments": [argument]})) {
        return error["message"].to_string();
    }
    editor.until_state(|editor| count_errors(editor) > error_count);
    editor.received("window/showMessage").last().unwrap()["message"].to_string()
}

fn create_session_with_edit(world: &World) -> Editor {
    world.write("a.txt", "old\n");
    let mut editor = world.plugin(json!({}));
    world.result_of(&mut editor, edit("a.txt", "old", "new"));
    editor
}

#[test]
fn keep_and_revert_with_an_unresolved_target_change_nothing() {
    let world = World::new();
    let mut plugin = create_session_with_edit(&world);
    let unknown_file = world.workspace.join("unknown.txt");
    let chat_file = world.root.join(format!("sculler-chat-{}.md", plugin.session.trim_start_matches("ses_")));
    let arguments = [
        (json!({"uri": "untitled:Untitled-1"}), "expected a `file:` URI"),
        (json!({"uri": ""}), "expected a `file:` URI"),
        (json!({"uri": "a.txt"}), "expected a `file:` URI"),
        (json!({"uri": uri(&chat_file)}), "no pending changes"),
        (json!({"uri": uri(&unknown_file)}), "no pending changes"),
        (json!({"hunk": "unknown"}), "That hunk has changed"),
        (json!({"path": unknown_file}), "Invalid argument"),
        (json!(uri(&unknown_file)), "Invalid argument"),
    ];
    let mut plain = world.lsp(capable());
    for verb in ["keep", "revert"] {
        for (argument, expected) in &arguments {
            assert_has(get_command_error(&mut plain, &format!("sculler.{verb}"), argument), expected);
        }
        for params in [json!({"path": ""}), json!({"path": unknown_file}), json!({"hunkId": ""})] {
            assert_eq!(plugin.on_session(&format!("sculler/review/{verb}"), params).unwrap_err()["code"], -32602);
        }
    }
    assert_eq!(world.read("a.txt"), "new\n");
    plugin.on_session("sculler/session/open", json!({})).unwrap();
    assert_has(plugin.on_session("sculler/review/list", json!({})).unwrap(), "a.txt");
}

#[test]
fn a_rejected_plain_command_does_not_replace_the_latest_session() {
    let world = World::new();
    create_session_with_edit(&world);
    let mut editor = world.lsp(capable());
    let commands = [
        ("sculler.ask", json!({"text": "Fix this", "uri": "untitled:Untitled-1"}), "open document"),
        ("sculler.addToChat", json!({}), "needs a `uri`"),
        ("sculler.send", json!({}), "nothing to send"),
        ("sculler.agent", json!({"text": "unknown"}), "no agent"),
    ];
    for (command, argument, expected) in commands {
        assert_has(get_command_error(&mut editor, command, &argument), expected);
    }
    editor.call("workspace/executeCommand", json!({"command": "sculler.undo"})).unwrap();
    eventually("the earlier session is undone", || world.read("a.txt") == "old\n");
}

#[test]
fn a_rejected_delete_leaves_a_subagent_running() {
    for is_acp in [true, false] {
        let world = World::new();
        let gate = Gate::default();
        let reply = say("The finding.").then(Then::FinishAfter(gate.clone()));
        world.model.respond(move |request| (request.opening() == "investigate").then(|| reply.clone()));
        world.model.script([task("general", "investigate", json!({}))]);
        let mut editor = if is_acp { world.acp_editor() } else { world.plugin(json!({})) };
        let prompt = editor.begin("go");
        eventually("the subagent runs", || world.model.requests().len() == 2);
        let shown = world.run(&["sessions", "show", &editor.session]).stdout;
        let child = shown.split_whitespace().find(|word| word.starts_with("ses_") && *word != editor.session).unwrap();
        assert_has(editor.call("session/delete", json!({"sessionId": child})).unwrap_err(), "subagent");
        gate.open();
        editor.finish(&prompt);
        assert_has(world.model.last_result(), "completed");
    }
}

#[test]
fn a_rejected_delete_leaves_the_session_open() {
    let world = World::new();
    let mut idle = world.acp_editor();
    idle.prompt("first");
    let mut busy = world.connect(json!({}));
    busy.load(&idle.session);
    let gate = Gate::default();
    world.model.script([say("working").then(Then::FinishAfter(gate.clone()))]);
    let prompt = busy.begin("second");
    busy.until_text("working");
    assert_has(idle.on_session("session/delete", json!({})).unwrap_err(), "Another Sculler process");
    gate.open();
    busy.finish(&prompt);
    assert_eq!(idle.prompt("third"), "end_turn");
}

#[test]
fn deleting_several_sessions_deletes_none_if_one_is_unknown() {
    let world = World::new();
    let session = create_session_with_edit(&world).session.clone();
    assert_has(world.run(&["sessions", "delete", &session, "ses_unknown"]).stderr, "no session ses_unknown");
    assert_has(world.run(&["sessions", "list"]).stdout, &session);
}

#[test]
fn rejected_requests_leave_the_stored_session_unchanged() {
    let world = World::new();
    let mut editor = create_session_with_edit(&world);
    let session = editor.session.clone();
    let export_session = || world.run(&["sessions", "export", &session]).stdout;
    let expected = export_session();
    editor.on_session("sculler/session/configure", json!({"agent": "plan", "model": "unknown/model"})).unwrap_err();
    editor.on_session("sculler/session/rewind", json!({"position": 9999})).unwrap_err();
    editor.on_session("sculler/session/fork", json!({"position": 9999})).unwrap_err();
    assert_ne!(world.run(&["run", "--continue", "--agent", "plan", "--model", "unknown/model", "go"]).code, 0);
    assert_ne!(world.run(&["undo", "--keep", "unknown.txt"]).code, 0);
    assert_eq!(export_session(), expected);
    assert_eq!(world.read("a.txt"), "new\n");
}

#[test]
fn a_rejected_rename_does_not_open_the_session() {
    let world = World::new();
    let session = create_session_with_edit(&world).session.clone();
    let mut editor = world.connect(json!({}));
    editor.session = session;
    for method in ["session/set_title", "_sculler/session/rename"] {
        assert_has(editor.on_session(method, json!({"title": " "})).unwrap_err(), "empty");
        assert_has(editor.on_session("_sculler/mcp/list", json!({})).unwrap_err(), "no session");
    }
}
