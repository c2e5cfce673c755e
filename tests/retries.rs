//! Every turn ends, or says what it waits for.

use crate::support::*;

const AT_ONCE: &str = "retry-after-ms: 0\r\n";

#[test]
fn retries_are_shown_and_bounded() {
    let world = World::new();
    let overloaded = || fail(503, AT_ONCE, json!({"message": "Overloaded ![x](http://127.0.0.1/x)"}));
    world.model.script([overloaded(), fail(429, "retry-after: 0\r\n", json!({"message": "Slow down"}))]);
    let mut editor = world.editor();
    assert_eq!(editor.prompt("hi"), "end_turn");
    assert_has(editor.text(), "HTTP 429: Slow down. Retrying in 0.0 s (2 of 5).");
    assert_lacks(editor.text(), "](");

    world.model.respond(move |_| Some(overloaded()));
    let mut editor = world.editor_with(json!({"session": {"notices": {}}}));
    assert_has(editor.prompt_error("other"), "gave up after 6 attempts");
    assert_eq!((editor.updates("notice").len(), editor.text().as_str()), (5, ""));
}

#[test]
fn a_long_wait_or_an_empty_account_ends_the_turn_in_the_providers_words() {
    let refusals = [
        fail(429, "retry-after: 15000\r\n", json!({"message": "Own words"})),
        fail(429, "retry-after: Fri, 01 Jan 2100 00:00:00 GMT\r\n", json!({"message": "Own words"})),
        fail(429, "", json!({"message": "Own words", "code": "insufficient_quota"})),
        fail(500, "x-should-retry: false\r\n", json!({"message": "Own words"})),
        fail(200, "", json!({"message": "Own words"})),
    ];
    let world = World::new();
    let mut editor = world.editor();
    for (turn, refusal) in refusals.into_iter().enumerate() {
        world.model.script([refusal]);
        assert_has(editor.prompt_error("hi"), "Own words");
        assert_eq!(world.model.requests().len(), turn + 1);
    }
    assert_eq!(editor.prompt("hi"), "end_turn");
}

#[test]
fn a_wait_between_retries_can_be_cancelled() {
    let world = World::new();
    world.model.script([fail(429, "retry-after: 100\r\n", json!({"message": "Later"}))]);
    let mut editor = world.editor();
    let prompt = editor.begin("hi");
    editor.until_text("Retrying in 100.0 s");
    editor.cancel();
    assert_eq!(editor.finish(&prompt), "cancelled");
}

#[test]
fn a_dropped_silent_or_broken_stream_is_retried_and_its_part_is_discarded() {
    let error = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    for protocol in PROTOCOLS {
        let world = World::speaking(protocol);
        world.configure(json!({"provider": {"mock": {"options": {"chunkTimeout": 1000}}}}));
        let mut editor = world.editor();
        let raw = |text: String| Reply { raw: Some(text), ..Reply::default() };
        let faults = [
            say("lost").then(Then::Drop),
            say("lost").then(Then::Stall(Gate::default())),
            raw(sse(std::slice::from_ref(&error))),
            raw("data: {".into()),
        ];
        for fault in faults {
            world.model.script([fault]);
            assert_eq!(editor.prompt("hi"), "end_turn");
        }
        assert_has(editor.text(), "Still waiting for the model");
        assert_eq!(world.model.requests().len(), 8);
        assert!(!world.model.last().mentions("lost"));
    }
}

#[test]
fn the_first_token_has_a_limit_of_its_own() {
    let slow = || Reply { pace: std::time::Duration::from_millis(2500), ..say("at last") };
    let world = World::with(json!({"provider": {"mock": {"options": {"chunkTimeout": 1000}}}}));
    world.model.script([slow()]);
    let mut editor = world.editor();
    editor.prompt("hi");
    assert_eq!(editor.text(), "at last");

    world.configure(json!({"provider": {"mock": {"options": {"headerTimeout": 1000}}}}));
    world.model.script([Reply::default().then(Then::Stall(Gate::default()))]);
    editor.prompt("hi");
    assert_has(editor.text(), "sent nothing for 1s");
}

#[test]
fn a_redirect_does_not_carry_the_key_away() {
    let (world, elsewhere) = (World::speaking(Protocol::Anthropic), Model::start());
    world.model.script([fail(
        307,
        &format!("location: {}/v1/messages\r\n", elsewhere.url),
        json!({"message": "Moved"}),
    )]);
    assert_has(world.editor().prompt_error("hi"), "HTTP 307");
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_refusal_that_never_stops_ends_the_turn_whatever_it_blames() {
    let blames = [(400, "bad image", 1), (500, "bad image", 6), (413, "", 5), (400, "missing a thought_signature", 2)];
    for (status, words, most) in blames {
        let world = World::new();
        world.model.allow_resets();
        world.model.respond(move |_| Some(fail(status, AT_ONCE, json!({"message": words}))));
        assert_has(world.editor().prompt_error("hi"), words);
        assert!(world.model.requests().len() <= most, "{status} {words}: {}", world.model.requests().len());
    }
}

#[test]
fn a_turn_with_no_word_in_it_says_so() {
    for (words, warnings) in [("", 1), ("Looking.", 0)] {
        let world = World::new();
        world.model.script([say(words).and("list", json!({})), say("")]);
        let mut editor = world.editor();
        assert_eq!(editor.prompt("hi"), "end_turn");
        assert_eq!(editor.text().matches("empty reply").count(), warnings);
    }
}
