//! Many processes, editors and sessions at once.

use std::sync::Barrier;

use super::*;

#[test]
fn sixteen_processes_share_a_new_store() {
    for _ in 0..size(1, 20) {
        let (world, start) = (World::new(), Barrier::new(16));
        world.model.respond(|request| {
            let name = request.opening();
            request.results().is_empty().then(|| call("write", json!({"filePath": name, "content": name})))
        });
        side_by_side(0..16, |number| {
            let mut editor = world.connect(json!({}));
            start.wait();
            editor.new_session();
            assert_eq!(editor.prompt(&format!("file-{number}")), "end_turn");
            assert_eq!(editor.text(), "ok");
        });
        assert_eq!(column::<u32>(&sound_copy(&database(&world)).0, "SELECT count(title) FROM sessions"), [16]);
        let (undo, _folder) = sound_copy(&data(&world).join("undo/undo.db"));
        assert_eq!(column::<u32>(&undo, "SELECT count(DISTINCT session) FROM uses"), [16]);
    }
}

#[test]
fn a_turn_waits_for_another_writer() {
    let (world, gate) = (World::new(), Gate::default());
    world.model.script([say("busy").then(Then::FinishAfter(gate.clone()))]);
    let mut editor = world.editor();
    let prompt = editor.begin("hi");
    editor.until_text("busy");
    let writer = Connection::open(database(&world)).unwrap();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    gate.open();
    // Another process starts and reads meanwhile, and this one still answers.
    assert_has(world.run(&["sessions", "list"]).stdout, &editor.session);
    editor.call("no/such/method", json!({})).unwrap_err();
    assert!(!editor.frames.iter().any(|frame| frame["id"] == prompt));
    writer.execute_batch("COMMIT").unwrap();
    assert_eq!(editor.finish(&prompt), "end_turn");
}

#[test]
fn two_editors_that_race_for_one_session_lose_no_prompt() {
    let world = World::new();
    let (session, start, taken) = (world.editor().session.clone(), Barrier::new(2), std::sync::Mutex::new(Vec::new()));
    side_by_side(["left", "right"], |side| {
        let mut editor = world.connect(json!({}));
        start.wait();
        editor.load(&session);
        for number in 0..size(8, 100) {
            let words = format!("{side} {number}");
            let prompt = editor.begin(&words);
            match editor.response(&prompt) {
                Ok(_) => taken.lock().unwrap().push(words),
                Err(error) => assert_has(error, "Another Sculler process"),
            }
        }
    });
    let (mut heard, mut taken) = (world.model.last().user_texts(), taken.into_inner().unwrap());
    heard.sort();
    taken.sort();
    assert_eq!(heard, taken);
}

#[test]
fn a_hundred_sessions_work_at_once_in_one_process() {
    const SESSIONS: usize = 100;
    let (world, all_live) = (World::new(), Gate::default());
    let gate = all_live.clone();
    let model = raw_model(Protocol::Chat, move |request, stream| {
        let reply = match request.results().pop() {
            Some(result) => say(&result),
            None => {
                stream.write_all(sse(&[chunk(json!({"content": "Live. "}))]).as_bytes())?;
                assert!((0..SESSIONS).any(|_| gate.wait()));
                bash(&format!("echo {}", request.opening()))
            }
        };
        stream.write_all(stream_of(&reply, Protocol::Chat, request.body.to_string().len() / 4).as_bytes())
    });
    use_server(&world, &model, json!({}));
    let mut editor = world.connect(json!({}));
    let begin = |_| {
        editor.new_session();
        let session = editor.session.clone();
        let prompt = editor.begin(&session);
        while editor.next()["params"]["update"]["content"]["text"] != "Live. " {}
        (session, prompt)
    };
    let turns: Vec<_> = (0..SESSIONS).map(begin).collect();
    all_live.open();
    for (session, prompt) in turns {
        assert_eq!(editor.finish(&prompt), "end_turn");
        let own = editor.frames.iter().map(|frame| &frame["params"]).filter(|params| params["sessionId"] == session);
        let said: String = own.filter_map(|params| params["update"]["content"]["text"].as_str()).collect();
        assert!(said.ends_with(&format!("{session}\n[Exit code 0]")) && said.matches("ses_").count() == 1, "{said}");
    }
}
