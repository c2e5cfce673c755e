//! A session outlives a cancel, a crash and a crowd.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

fn stored_bytes(world: &World) -> Vec<u8> {
    let read = |name| std::fs::read(world.home.join(".local/share/sculler").join(name)).unwrap_or_default();
    ["sculler.db", "sculler.db-wal"].map(read).concat()
}

#[test]
fn processes_share_a_new_store_from_their_first_start() {
    let world = World::new();
    world
        .model
        .respond(|request| (request.results().len() < 5).then(|| bash(&format!("echo {}", request.results().len()))));
    std::thread::scope(|scope| {
        for number in 0..8 {
            let world = &world;
            scope.spawn(move || assert_eq!(world.editor().prompt(&format!("I am {number}")), "end_turn"));
        }
    });
    assert_eq!(world.run(&["sessions", "list"]).stdout.lines().count(), 8);
}

#[test]
fn after_a_kill_no_tool_runs_twice_and_the_next_prompt_works() {
    for protocol in PROTOCOLS {
        let world = World::speaking(protocol);
        let never = json!({"command": "touch never"});
        world
            .model
            .script([bash("echo ran >> log; echo $$ > pid; sleep 600").and("bash", never).thinking("Two calls.")]);
        let mut editor = world.editor();
        editor.begin("work");
        eventually("the command starts", || world.has("pid") && !world.read("pid").is_empty());

        let mut editor = world.restart(editor);
        assert_eq!(editor.updates("tool_call").iter().filter(|call| call["status"] == "failed").count(), 2);
        assert_eq!(editor.prompt("go on"), "end_turn");
        let results = world.model.last().results();
        assert_has(&results[0], "effect is unknown");
        assert_eq!(results[1], "This call was not run.");
        assert_eq!((world.read("log").as_str(), world.has("never")), ("ran\n", false));
        eventually("the command dies with the agent", || !is_alive(&world.read("pid")));
    }
}

#[test]
fn a_cancelled_command_reports_how_far_it_got() {
    let world = World::new();
    world.model.script([bash("echo begun; trap '' TERM; sleep 600").and("bash", json!({"command": "touch never"}))]);
    let mut editor = world.editor();
    let prompt = editor.begin("work");
    editor.until_text("begun");
    editor.cancel();
    assert_eq!(editor.finish(&prompt), "cancelled");
    assert_eq!(editor.updates("usage_update").len(), 1);
    editor.prompt("go on");
    assert_eq!(
        world.model.last().results(),
        ["begun\n[Interrupted by the user; its effect is unknown]", "This call was not run."]
    );
}

#[test]
fn a_call_that_was_waiting_for_an_answer_was_not_run() {
    let world = World::with(json!({"permission": {"bash": "ask"}}));
    world.model.script([bash("touch never"), bash("touch neither")]);
    let mut editor = world.editor();
    let prompt = editor.begin("one");
    let ask = editor.next_ask();
    editor.cancel();
    assert_eq!(editor.finish(&prompt), "cancelled");
    assert!(
        editor
            .frames
            .iter()
            .any(|frame| frame["method"] == "$/cancel_request" && frame["params"]["requestId"] == ask["id"])
    );
    editor.answer(&ask, choose("once"));

    editor.begin("two");
    editor.next_ask();
    world.restart(editor).prompt("three");
    assert_eq!(world.model.last().results(), ["This call was not run."; 2]);
    assert!(!world.has("never") && !world.has("neither"));
}

#[test]
fn two_editors_take_turns_with_one_session() {
    let (world, gate) = (World::new(), Gate::default());
    world.model.script([say("busy").and("list", json!({})).then(Then::FinishAfter(gate.clone()))]);
    let mut first = world.editor();
    let prompt = first.begin("one");
    first.until_text("busy");
    let mut second = world.connect(json!({}));
    second.load(&first.session);
    assert_has(second.prompt_error("two"), "Another Sculler process");
    assert_has(second.on_session("session/delete", json!({})).unwrap_err(), "Another Sculler process");
    gate.open();
    assert_eq!(first.finish(&prompt), "end_turn");

    second.load(&first.session);
    second.prompt("three");
    first.prompt("four");
    assert_eq!(world.model.last().user_texts(), ["one", "three", "four"]);
}

#[test]
fn a_long_reply_is_stored_once_and_deleting_gives_the_space_back() {
    let world = World::new();
    let words: Vec<String> = (0..50_000).map(|number| format!("word{number:06} ")).collect();
    world.model.script([Reply { text: words.clone(), ..Reply::default() }]);
    let mut editor = world.editor();
    editor.prompt("talk");
    assert_eq!(editor.text(), words.concat());
    assert!(stored_bytes(&world).len() < 2 * words.concat().len());

    drop(editor);
    assert_eq!(world.run(&["sessions", "delete", "--older-than", "1"]).stdout, "Deleted 0 sessions.\n");
    assert_eq!(world.run(&["sessions", "delete", "--older-than", "0"]).stdout, "Deleted 1 session.\n");
    assert!(stored_bytes(&world).len() < words.concat().len() / 4);
}

#[test]
fn a_newer_store_is_left_alone() {
    let world = World::new();
    world.run(&["run", "hi"]);
    let path = world.home.join(".local/share/sculler/sculler.db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 999).unwrap();
    let before = std::fs::read(&path).unwrap();
    assert_has(world.run(&["run", "again"]).stderr, "newer Sculler");
    assert_eq!(std::fs::read(&path).unwrap(), before);
}

#[test]
fn the_key_and_the_prompt_stay_out_of_logs_and_errors() {
    let world = World::new();
    world.model.script([fail(401, "", json!({"message": format!("Incorrect key {KEY} for private-words")}))]);
    let mut editor = world.editor();
    let error = editor.prompt_error("private-words");
    assert_has(&error, "Incorrect key <key>");
    assert_lacks(String::from_utf8_lossy(&stored_bytes(&world)), KEY);

    let log = std::fs::read_dir(world.home.join(".local/state/sculler")).unwrap().next().unwrap().unwrap().path();
    let text = std::fs::read_to_string(&log).unwrap();
    assert!(text.contains("request failed") && !text.contains(KEY) && !text.contains("private-words"), "{text}");
    for private in [log.parent().unwrap(), &world.home.join(".local/share/sculler/sculler.db")] {
        assert_eq!(private.metadata().unwrap().permissions().mode() & 0o077, 0, "{private:?}");
    }
}
