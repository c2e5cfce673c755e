//! The method table and its events.

use super::*;

/// Applies the events of the current session past `snapshot`, as a client would, and returns the items.
fn fold(editor: &Editor, snapshot: &Value) -> Vec<Value> {
    let (mut items, mut seq) = (snapshot["items"].as_array().unwrap().clone(), snapshot["seq"].as_u64().unwrap());
    let first = seq;
    for envelope in editor.received("sculler/event") {
        if envelope["sessionId"] != snapshot["session"]["id"] || envelope["seq"].as_u64() <= Some(first) {
            continue;
        }
        seq += 1;
        assert_eq!(envelope["seq"], seq);
        let event = &envelope["event"];
        let known = items.iter_mut().find(|item| item["id"] == event["id"] || item["id"] == event["item"]["id"]);
        match (event["type"].as_str().unwrap(), known) {
            ("item", Some(known)) => *known = event["item"].clone(),
            ("item", None) => items.push(event["item"].clone()),
            ("delta", Some(known)) => {
                let key = if event["channel"] == "output" { "output" } else { "text" };
                known[key] = [&known[key], &event["text"]].map(|text| text.as_str().unwrap()).concat().into();
            }
            ("delta", None) => items.push(json!({"type": event["channel"], "id": event["id"], "text": event["text"]})),
            _ => {}
        }
    }
    items
}

fn open(editor: &mut Editor) -> Value {
    editor.on_session("sculler/session/open", json!({})).unwrap()
}

#[test]
fn a_snapshot_at_any_moment_and_the_events_after_it_give_the_stored_conversation() {
    let world = World::new();
    world.write("a.txt", "one\ntwo\n");
    let words = Reply {
        text: (0..100).map(|n| format!("{n} ")).collect(),
        pace: std::time::Duration::from_millis(1),
        ..say("")
    };
    world.model.script([
        words.thinking("hm").with(edit("a.txt", "two", "2")),
        bash("echo a; sleep 0.3; exit 4"),
        say("Done."),
    ]);
    let mut editor = world.lsp(as_plugin(json!({})));
    let mut snapshots = vec![editor.create()];
    editor.submit("go");
    while snapshots.len() == 1 || snapshots.last().unwrap()["busy"] == true {
        snapshots.push(open(&mut editor));
    }
    let stored = open(&mut editor)["items"].as_array().unwrap().clone();
    assert_eq!(
        stored.iter().map(|item| &item["type"]).collect::<Vec<_>>(),
        ["user", "reasoning", "text", "call", "call", "text"]
    );
    assert_eq!(stored[3]["diffs"][0]["unified"], "@@ -1,2 +1,2 @@\n one\n-two\n+2\n");
    assert_eq!(stored[4]["status"], "failed");
    snapshots.iter().for_each(|snapshot| assert_eq!(fold(&editor, snapshot), stored));
}

#[test]
fn a_client_that_reloads_finds_streaming_text_waiting_input_and_open_asks() {
    let (world, gate) = (World::with(json!({"permission": {"bash": "ask"}})), Gate::default());
    world.model.script([say("so far").with(bash("make")).then(Then::FinishAfter(gate.clone()))]);
    let mut editor = plugin(&world);
    editor.submit("go");
    editor.until_event(|event| event["text"] == "so far");
    let queued = editor.on_session("sculler/session/prompt", json!({"text": "next", "delivery": "queue"})).unwrap();
    let snapshot = open(&mut editor);
    assert_eq!(
        (&snapshot["items"][1]["text"], &snapshot["waiting"][0]["inputId"]),
        (&json!("so far"), &queued["inputId"])
    );

    gate.open();
    let ask = editor.until_event(|event| event["type"] == "ask")["ask"].clone();
    assert_eq!((&open(&mut editor)["asks"], &ask["subject"]["command"]), (&json!([ask]), &json!("make")));
    let missed = editor.on_session("sculler/session/events", json!({"after": snapshot["seq"]})).unwrap();
    let sent = editor.received("sculler/event").split_off(snapshot["seq"].as_u64().unwrap() as usize);
    assert_eq!(missed, json!({"events": sent, "reset": false}));
    assert_eq!(editor.on_session("sculler/session/events", json!({"after": 999})).unwrap()["reset"], true);
}

#[test]
fn old_events_are_let_go_and_history_comes_in_whole_pages() {
    let world = World::new();
    world.model.respond(|request| {
        let step = request.results().len();
        (step < 30).then(|| {
            Reply { calls: call("glob", json!({"pattern": format!("{step}")})).calls, ..say("x") }
                .and("list", json!({}))
        })
    });
    let mut editor = world.lsp(as_plugin(json!({})));
    let first = editor.create();
    (0..30).for_each(|_| drop(editor.turn(&"word ".repeat(8000))));
    assert_eq!(editor.on_session("sculler/session/events", json!({"after": 0})).unwrap()["reset"], true);

    (0..20).for_each(|_| drop(editor.turn("more")));
    let (mut page, mut items, mut pages) = (open(&mut editor), Vec::new(), 0);
    loop {
        items = [page["items"].as_array().unwrap().clone(), items].concat();
        pages += 1;
        let Some(before) = page.get("earlier").cloned() else { break };
        page = editor.on_session("sculler/session/history", json!({"before": before})).unwrap();
    }
    assert!(pages > 1 && items == fold(&editor, &first));
}

#[test]
fn subagents_and_commands_are_jobs_of_the_root_that_can_be_stopped() {
    let world = World::with(json!({"permission": {"bash": {"make": "ask"}}}));
    world.model.respond(|request| (request.opening() == "child").then(|| bash("make")));
    world.model.script([
        call("bash", json!({"command": "sleep 600", "background": true})),
        task("general", "child", json!({})),
    ]);
    let mut editor = plugin(&world);
    let input = editor.submit("go");
    let ask = editor.until(|frame| frame["params"]["event"]["type"] == "ask")["params"].clone();
    assert_eq!(
        (&ask["sessionId"], &ask["event"]["ask"]["source"]),
        (&json!(editor.session), &json!("general: Look around"))
    );

    let jobs = editor.on_session("sculler/job/list", json!({})).unwrap()["jobs"].clone();
    assert_eq!([&jobs[0]["kind"], &jobs[1]["agent"], &jobs[1]["activity"]], ["command", "general", "make"]);
    assert_eq!(open(&mut editor)["items"][2]["childId"], jobs[1]["id"]);
    let child = json!({"sessionId": jobs[1]["id"], "text": "hi"});
    assert_eq!(editor.call("sculler/session/open", child.clone()).unwrap()["items"][0]["text"], "child");
    assert_eq!(editor.call("sculler/session/prompt", child).unwrap_err()["code"], -32602);
    for job in jobs.as_array().unwrap() {
        let stop = |editor: &mut Editor| editor.on_session("sculler/job/stop", json!({"jobId": job["id"]})).unwrap();
        assert_eq!(stop(&mut editor)["stopped"], true);
        editor.until_event(|event| event["job"]["id"] == job["id"] && event["job"]["status"] == "stopped");
        assert_eq!(stop(&mut editor)["stopped"], false);
    }
    assert_eq!(editor.ended(&input)["outcome"], "done");
}

#[test]
fn attachments_inline_edits_and_completion_are_worked_out_by_the_server() {
    let world = World::new();
    let path = world.write("src/exp#1.rs", "saved\n");
    world.write(".gitignore", "explained\n");
    world.write("explained", "");
    let mut editor = plugin(&world);
    editor.type_in(&path, "first\nunsaved\nthird\n");
    let attachments = json!([
        {"type": "file", "path": path, "firstLine": 2, "lastLine": 2},
        {"type": "text", "name": "problems", "text": "E1"},
        {"type": "image", "mime": "image/png", "data": base64(&noise_png(4))},
    ]);
    let input =
        editor.on_session("sculler/session/prompt", json!({"text": "Look", "attachments": attachments})).unwrap();
    editor.ended(&input["inputId"]);
    let request = world.model.last();
    assert!(
        request.mentions("2: unsaved")
            && request.mentions("E1")
            && !request.mentions("third")
            && request.images().len() == 1
    );
    assert_eq!(open(&mut editor)["items"][0]["attachments"], json!(["exp#1.rs:2-2", "problems", "[image]"]));

    let mut inline = json!({"path": path, "firstLine": 3, "lastLine": 3, "instruction": "/undo it"});
    let input = editor.on_session("sculler/session/inlineEdit", inline.clone()).unwrap();
    editor.ended(&input["inputId"]);
    assert!(world.model.last().mentions("3: third") && world.model.last().mentions("nothing else: /undo it"));
    inline["firstLine"] = 4.into();
    assert_eq!(editor.on_session("sculler/session/inlineEdit", inline).unwrap_err()["code"], -32602);

    for (text, prefix, labels) in [
        ("/und", "/und", vec!["/undo"]),
        ("see @exp", "@exp", vec!["@explore", "@src/exp#1.rs"]),
        ("a /und", "/und", vec![]),
    ] {
        let found = editor.on_session("sculler/session/complete", json!({"text": text})).unwrap();
        let found_labels: Vec<_> =
            found["items"].as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap()).collect();
        assert_eq!((found["prefix"].as_str().unwrap(), found_labels), (prefix, labels));
    }
}

#[test]
fn hunks_are_reviewed_and_turns_undone_redone_and_forked() {
    let world = World::new();
    let path = world.write("a.txt", "1\n2\n3\n4\n5\n");
    world.model.script([edit("a.txt", "1", "one").with(edit("a.txt", "5", "five"))]);
    let mut editor = plugin(&world);
    editor.type_in("a.txt", "1\n2\n3\n4\n5\n");
    editor.turn("Spell them");
    editor.until_event(|event| event["type"] == "changes");
    let mut call = |method: &str, params: Value| editor.on_session(&format!("sculler/{method}"), params);
    let hunks = call("review/list", json!({})).unwrap()["files"][0]["hunks"].clone();
    assert_eq!((&hunks[1]["start"], &hunks[1]["removed"]), (&json!(4), &json!(["5"])));
    assert_has(&call("review/diff", json!({})).unwrap()["diff"], "+five");
    call("review/keep", json!({"path": path, "hunkId": hunks[0]["id"]})).unwrap();
    assert_eq!(call("review/original", json!({"path": path})).unwrap()["text"], "one\n2\n3\n4\n5\n");
    assert_eq!(call("review/revert", json!({"path": path, "hunkId": hunks[0]["id"]})).unwrap_err()["code"], -32602);
    assert_eq!(call("review/list", json!({"path": "a.txt"})).unwrap_err()["code"], -32602);

    let position = call("session/open", json!({})).unwrap()["items"][0]["position"].clone();
    assert_eq!(call("session/undo", json!({})).unwrap()["prompt"], "Spell them");
    assert_eq!(
        (call("session/open", json!({})).unwrap()["items"].clone(), world.read("a.txt")),
        (json!([]), "1\n2\n3\n4\n5\n".into())
    );
    call("session/redo", json!({})).unwrap();
    let fork = call("session/fork", json!({})).unwrap();
    call("session/rewind", json!({"position": position, "scope": "conversation"})).unwrap();
    assert_eq!(editor.buffer("a.txt"), "one\n2\n3\n4\nfive\n");
    assert_eq!(editor.call("sculler/session/open", fork).unwrap()["items"][0]["text"], "Spell them");
    assert_eq!(
        editor.received("sculler/event").iter().filter(|envelope| envelope["event"]["type"] == "reset").count(),
        3
    );
}

#[test]
fn an_undo_after_a_cancel_leaves_waiting_input_waiting() {
    let world = World::new();
    world.model.script([stalled("working")]);
    let mut editor = plugin(&world);
    let input = editor.submit("first");
    editor.until_event(|event| event["text"] == "working");
    editor.submit("kept");
    editor.on_session("sculler/session/cancel", json!({})).unwrap();
    editor.ended(&input);
    editor.turn("/undo");
    assert_eq!((open(&mut editor)["waiting"][0]["text"].as_str(), world.model.requests().len()), (Some("kept"), 1));
    editor.turn("next");
    assert_eq!(world.model.last().last_said(), "kept\n\nnext");
}

#[test]
fn models_approvals_trust_and_usage_can_be_seen_and_changed() {
    let world =
        World::with(json!({"permission": {"bash": "ask"}, "mcp": {"gone": {"type": "local", "command": ["false"]}}}));
    world.model.script([bash("git status")]);
    let mut editor = plugin(&world);
    let input = editor.submit("go");
    let ask = editor.until_event(|event| event["type"] == "ask")["ask"]["id"].clone();
    editor.call("sculler/ask/answer", json!({"askId": ask, "answer": "always"})).unwrap();
    editor.ended(&input);
    world.write("opencode.json", r#"{"permission": {"bash": "allow"}}"#);
    let mut call = |method: &str, mut params: Value| {
        params["cwd"] = json!(world.workspace);
        editor.on_session(&format!("sculler/{method}"), params)
    };
    assert_eq!(call("model/list", json!({})).unwrap()["models"][0]["id"], "mock/m");
    assert_eq!(call("session/configure", json!({"agent": "plan"})).unwrap()["agent"]["current"], "plan");
    assert_eq!(call("session/usage", json!({})).unwrap()["output"], 40);
    assert_has(call("command/list", json!({})).unwrap(), "compact");
    assert_has(&call("mcp/list", json!({})).unwrap()["servers"][0]["trouble"], "is down");
    let approval = call("approval/list", json!({})).unwrap()["approvals"][0].clone();
    assert_eq!(call("approval/revoke", json!({"approval": approval})).unwrap()["revoked"], 1);

    let status = call("trust/status", json!({})).unwrap();
    assert_has(&status["withheld"], "permission.bash");
    call("trust/set", json!({"trusted": true, "digest": "old"})).unwrap_err();
    assert_eq!(call("trust/set", json!({"trusted": true, "digest": status["digest"]})).unwrap()["withheld"], json!([]));
    assert_eq!(call("trust/set", json!({"trusted": false})).unwrap(), status);
    call("session/delete", json!({})).unwrap();
    assert_eq!(call("session/open", json!({})).unwrap_err()["code"], -32002);
}

#[test]
fn a_missing_key_ends_the_turn_with_its_kind_and_a_notice() {
    let world = World::bare();
    let mut editor = plugin(&world);
    assert_eq!(editor.turn("hi")["errorKind"], "credentials");
    assert_eq!(open(&mut editor)["items"][1]["level"], "error");
}

#[test]
fn a_session_works_in_the_editors_other_folders_while_they_are_open() {
    let world = World::new();
    let (note, other) = (world.write("../other/note.txt", "elsewhere"), world.root.join("other"));
    let (mut editor, folder) = (world.plugin(json!({})), json!([{"uri": uri(&other), "name": "other"}]));
    for (added, removed, asks) in [(&folder, &json!([]), 0), (&json!([]), &folder, 1)] {
        editor.notify("workspace/didChangeWorkspaceFolders", json!({"event": {"added": added, "removed": removed}}));
        editor.answers = [choose("once")].into();
        assert_has(world.result_of(&mut editor, call("read", json!({"filePath": note}))), "elsewhere");
        assert_eq!(editor.asks().len(), asks);
    }
}

#[test]
fn acp_serves_the_same_table_and_events() {
    let world = World::new();
    let mut editor = world.acp_editor();
    editor.prompt("first");
    assert!(editor.received("_sculler/event").is_empty());
    assert_eq!(editor.on_session("_sculler/session/open", json!({})).unwrap()["items"][1]["text"], "ok");
    let input = editor.on_session("_sculler/session/prompt", json!({"text": "second"})).unwrap();
    editor.until(|frame| frame["params"]["event"]["inputIds"][0] == input["inputId"]);
    assert_eq!(editor.on_session("_sculler/session/undo", json!({})).unwrap()["prompt"], "second");
}
