//! An editor that stops reading or answers late, twice or never, and a workspace that goes away.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::*;

fn both_wires(test: impl Fn(World, fn(&World) -> Editor) + Sync) {
    let clients: [fn(&World) -> Editor; 2] = [World::acp_editor, |world| world.plugin(json!({}))];
    side_by_side(clients, |client| test(World::with(json!({"permission": {"bash": "ask"}})), client));
}

#[test]
fn an_editor_that_stops_reading_holds_up_no_other_process_and_then_gets_every_word() {
    both_wires(|world, client| {
        let (sent, piece) = (Arc::new(AtomicUsize::new(0)), "word ".repeat(2000));
        let (counted, event) = (sent.clone(), sse(&[chunk(json!({"content": piece}))]));
        let model = raw_model(Protocol::Chat, move |_, stream| {
            for _ in 0..200 {
                stream.write_all(event.as_bytes())?;
                counted.fetch_add(1, Ordering::Relaxed);
            }
            stream.write_all(stream_of(&say("end"), Protocol::Chat, 100).as_bytes())
        });
        use_server(&world, &model, json!({}));
        let mut editor = client(&world);
        let prompt = editor.begin("talk");
        eventually("the pipe is full", || sent.load(Ordering::Relaxed) > 50);
        assert_eq!(world.run(&["run", "other"]).code, 0);
        assert_eq!(editor.finish(&prompt), "end_turn");
        assert!(editor.text() == piece.repeat(200) + "end");
    });
}

#[test]
fn an_editor_that_leaves_without_reading_leaves_no_process() {
    both_wires(|world, client| {
        world.configure(json!({}));
        world.model.script([bash("touch begun; yes")]);
        let mut editor = client(&world);
        editor.begin("work");
        eventually("the command starts", || world.has("begun"));
        editor.close_stdin();
        editor.wait_for_exit();
        eventually("no process is left", || machine::processes_of(&world).is_empty());
    });
}

#[test]
fn only_the_first_answer_in_time_counts() {
    both_wires(|world, client| {
        world.model.script(["late", "twice", "refused"].map(|name| bash(&format!("echo {name} >> log"))));
        let mut editor = client(&world);
        let prompt = editor.begin("one");
        let unanswered = editor.next_ask();
        editor.cancel();
        assert_eq!(editor.finish(&prompt), "cancelled");

        let prompt = editor.begin("two");
        let ask = editor.next_ask();
        for (ask, option) in [(&unanswered, "always"), (&ask, "once"), (&ask, "always")] {
            editor.answer(ask, choose(option));
        }
        let ask = editor.next_ask();
        editor.answer(&ask, choose("nonsense"));
        editor.answer(&ask, choose("once"));
        assert_eq!(editor.finish(&prompt), "end_turn");
        assert_eq!(world.read("log"), "twice\n");
        assert_eq!(editor.prompt("three"), "end_turn");
    });
}

#[test]
fn an_editor_that_never_answers_about_a_file_does_not_hold_the_turn() {
    let world = World::new();
    world.write("a", "on the disk");
    world.model.script([call("read", json!({"filePath": "a"}))]);
    let mut editor = world.connect(with_buffers());
    editor.new_session();
    let prompt = editor.begin("read");
    eventually("the model has called the tool", || {
        world.run(&["sessions", "export", &editor.session]).stdout.contains("filePath")
    });
    if size(true, false) {
        editor.cancel();
    }
    // The test editor answers only while it reads, and the long form waits for Sculler to give up.
    let has_ended = || world.run(&["sessions", "export", &editor.session]).stdout.contains("turn_ended");
    let start = Instant::now();
    while !has_ended() {
        assert!(start.elapsed() < 4 * PATIENCE, "the turn never ended");
        std::thread::sleep(Duration::from_millis(200));
    }
    assert_eq!(editor.finish(&prompt), size("cancelled", "end_turn"));
    assert_has(world.result_of(&mut editor, call("read", json!({"filePath": "a"}))), "on the disk");
}

#[test]
fn a_workspace_that_is_deleted_in_mid_turn_ends_no_session() {
    both_wires(|world, client| {
        let gate = Gate::default();
        world.configure(json!({}));
        world.model.allow_resets();
        world.write("a", "old");
        let calls = [
            edit("a", "old", "new"),
            bash("touch b"),
            call("read", json!({"filePath": "a"})),
            call("grep", json!({"pattern": "old"})),
            call("glob", json!({"pattern": "*"})),
            call("list", json!({})),
        ];
        let calls = calls.into_iter().fold(say("busy"), Reply::with).then(Then::FinishAfter(gate.clone()));
        world.model.script([bash("touch c"), calls]);
        let mut editor = client(&world);
        let prompt = editor.begin("work");
        editor.until_text("busy");
        std::fs::remove_dir_all(&world.workspace).unwrap();
        gate.open();
        assert_eq!(editor.finish(&prompt), "end_turn");
        let results = world.model.last().results();
        assert_eq!(results.len(), 7);
        results[1..].iter().for_each(|result| assert_has(result, "not exist"));
        assert_eq!(editor.prompt("and now?"), "end_turn");
        assert!(!world.workspace.exists());

        world.write("a", "old");
        world.result_of(&mut editor, bash("echo new > a"));
        editor.answers.push_back(choose("once"));
        editor.prompt("/undo");
        assert_eq!(world.read("a"), "old");
    });
}

#[test]
fn an_ignore_file_that_never_ends_holds_nothing_up() {
    for (name, target) in [
        (".ignore", "/dev/stdin"),
        ("sub/.gitignore", "/dev/stdin"),
        ("../.gitignore", "/dev/zero"),
        ("sub/.gitignore", "/dev/null"),
    ] {
        let world = World::new();
        world.write("sculler.json", json!({"instructions": ["**/*.md"]}).to_string());
        world.shell(&format!("mkdir sub; echo old | tee in-view > sub/b; ln -s {target} {name}"));
        let mut editor = world.editor();
        for reply in
            [call("glob", json!({"pattern": "*"})), call("grep", json!({"pattern": "old"})), call("list", json!({}))]
        {
            assert_has(world.result_of(&mut editor, reply), "in-view");
        }
        assert_has(world.result_of(&mut editor, bash("echo new | tee in-view sub/b; true || rg old")), "Exit code 0");
        editor.answers.push_back(choose("once"));
        editor.prompt("/undo");
        assert_eq!(world.read("in-view"), "old\n", "{name}");
        assert!(target != "/dev/null" || world.read("sub/b") == "old\n");
    }
}

#[test]
fn a_long_wait_for_the_baseline_is_explained_and_can_be_cancelled() {
    let mut world = World::new();
    world.shell("git init -q; mkdir ../bin; printf '#!/bin/sh\\nexec sleep 59' > ../bin/git; chmod +x ../bin/git");
    world.set_env("PATH", format!("{}/bin:/usr/bin:/bin", world.root.display()));
    world.model.script([bash("touch never")]);
    let mut editor = world.editor();
    let prompt = editor.begin("go");
    editor.until_text("Waiting for undo");
    editor.cancel();
    assert_eq!(editor.finish(&prompt), "cancelled");
    assert!(!world.has("never"));
}

#[test]
fn a_parent_that_ignores_its_children_hides_no_exit_code() {
    let world = World::new();
    let mut command = world.program("env");
    command.args(["--ignore-signal=CHLD", &binary(), "acp"]);
    let mut editor = Editor::start(command, world.workspace.clone(), json!({}));
    editor.new_session();
    assert_eq!(world.result_of(&mut editor, bash("exit 3")), "[Exit code 3]");
}
