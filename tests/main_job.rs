//! A prompt goes in, the agent reads, edits and runs, and the answer streams back.

use crate::support::*;

#[test]
fn a_bug_is_fixed_and_the_session_outlives_a_restart() {
    for protocol in PROTOCOLS {
        let world = World::speaking(protocol);
        world.copy_fixture("workspaces/invoice", ".");
        let fix = json!({"filePath": "total.sh", "oldString": "price + quantity", "newString": "price * quantity"});
        world.model.script([
            bash("sh test.sh").and("read", json!({"filePath": "total.sh"})).thinking("Look first."),
            say("It adds.").thinking("Found it.").and("edit", fix),
            bash("sh test.sh"),
            say("Fixed the total."),
        ]);
        let mut editor = world.editor();
        assert_eq!(editor.prompt("Fix the test"), "end_turn");

        let results = world.model.last().results();
        assert_eq!(results[0], "FAILED: expected 800, got 355\n[Exit code 1]");
        assert_has(&results[1], "5:   total=$((total + price + quantity))");
        assert_eq!(results[3], "ok: the total is 800\n[Exit code 0]");
        assert_eq!(editor.text(), "It adds.Fixed the total.");
        assert_eq!(editor.chunks("agent_thought_chunk"), "Look first.Found it.");
        let updates = editor.updates("tool_call_update");
        let diff =
            updates.iter().map(|update| &update["content"][0]).find(|content| content["type"] == "diff").unwrap();
        assert_eq!(diff["path"], json!(world.workspace.join("total.sh")));
        // Over LSP a diff has only its hunks.
        let (shown, whole) = (diff["newText"].as_str().unwrap(), world.read("total.sh"));
        assert_eq!(shown, if editor.speaks_acp() { &whole } else { whole.split_once('\n').unwrap().1 });
        assert_has(&diff["oldText"], "price + quantity");
        assert_eq!(editor.updates("tool_call")[1]["locations"][0]["path"], diff["path"]);
        assert!(editor.asks().is_empty());

        let mut editor = world.restart(editor);
        assert_eq!(editor.chunks("user_message_chunk"), "Fix the test");
        assert_eq!(editor.text(), "It adds.Fixed the total.");
        let calls = editor.updates("tool_call");
        assert_eq!(
            calls.iter().map(|call| &call["status"]).collect::<Vec<_>>(),
            ["failed", "completed", "completed", "completed"]
        );
        assert_eq!(calls[2]["content"][0], *diff);

        assert_eq!(editor.prompt("Thanks"), "end_turn");
        let request = world.model.last();
        assert_eq!((request.results(), request.user_texts()), (results, vec!["Fix the test".into(), "Thanks".into()]));
        let signed = request.items().iter().filter(|item| matches!(item, Item::Thinking { .. })).count();
        assert_eq!(signed, if protocol == Protocol::Chat { 0 } else { 2 });
    }
}

#[test]
fn text_streams_before_the_reply_ends_and_usage_follows() {
    for protocol in PROTOCOLS {
        let (world, gate) = (World::speaking(protocol), Gate::default());
        world.model.script([say("early").then(Then::FinishAfter(gate.clone()))]);
        let mut editor = world.editor();
        let prompt = editor.begin("hi");
        editor.until_text("early");
        gate.open();
        assert_eq!(editor.finish(&prompt), "end_turn");

        let input = world.model.last().body.to_string().len() as u64 / 4;
        let usage = &editor.updates("usage_update")[0];
        assert_eq!((&usage["used"], &usage["size"]), (&json!(input + 20), &json!(1_000_000)));
        let dollars = ((input - 10) * 1000 + 10 * 100 + 20 * 2000) as f64 / 1e6;
        assert!((usage["cost"]["amount"].as_f64().unwrap() - dollars).abs() < 1e-9, "{usage}");
    }
}

#[test]
fn todos_become_the_plan() {
    let world = World::new();
    let todos =
        json!([{"content": "a", "status": "completed", "priority": "high"}, {"content": "b", "status": "in_progress"}]);
    let mut editor = world.editor();
    assert_eq!(world.result_of(&mut editor, call("todowrite", json!({"todos": todos}))), "Saved. 1 item open.");
    let entries = json!([{"content": "a", "priority": "high", "status": "completed"}, {"content": "b", "priority": "medium", "status": "in_progress"}]);
    assert_eq!(editor.updates("plan")[0]["entries"], entries);
    assert_eq!(world.restart(editor).updates("plan")[0]["entries"], entries);
}

#[test]
fn bad_calls_become_errors_that_the_model_can_mend() {
    let world = World::new();
    world.write("a.txt", "one\ntwo\n");
    let mut editor = world.editor();
    let mut result = |reply| world.result_of(&mut editor, reply);
    assert_has(result(call("teleport", json!({}))), "You have: read, edit");
    assert_has(result(call("read", json!({}))), "missing field `filePath`");
    assert_has(result(call("read", json!({"filePath": "a.txt", "limit": true}))), "limit");
    assert_has(result(call("Read", json!({"filePath": "a.txt", "offset": "2", "limit": null, "extra": 1}))), "2: two");
    assert_has(result(Reply { calls: vec![("read".into(), "[1]".into())], ..Reply::default() }), "not a JSON object");
}
