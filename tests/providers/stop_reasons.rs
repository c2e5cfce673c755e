//! Replies that end in a refusal, an unknown stop reason or an error.

use super::*;

fn create_refusal(text: &str) -> Reply {
    let (mut events, _) = say(text).events(Protocol::Anthropic, 100);
    let stop_details = json!({"type": "refusal", "category": "cyber", "explanation": "The vendor's explanation."});
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": "refusal", "stop_details": stop_details}}));
    events.push(json!({"type": "message_stop"}));
    create_raw_reply(&events)
}

#[test]
fn a_refused_prompt_is_explained_and_never_sent_again() {
    let world = World::speaking(Protocol::Anthropic);
    world.model.allow_resets();
    world.model.script([say("first answer"), bash("echo refused-output"), create_refusal("refused-text")]);
    let mut editor = world.editor();
    editor.prompt("first");
    assert_eq!(editor.prompt("refused-prompt"), "refusal");
    assert_has(editor.text(), "The vendor's explanation.");

    assert_eq!(editor.prompt("second"), "end_turn");
    assert_lacks(&world.model.last().body, "refused-");
    assert_has(&world.model.last().body, "may have changed files");

    let mut editor = world.restart(editor);
    assert_has(editor.chunks("user_message_chunk"), "refused-prompt");
    editor.prompt("/compact");
    assert_lacks(&world.model.last().body, "refused-");
    assert_has(&world.model.last().body, "first answer");
}

#[test]
fn a_refusal_moves_to_the_fallback_model() {
    let world = World::speaking(Protocol::Anthropic);
    world.configure(json!({"fallback_models": ["mock/spare"]}));
    world.model.script([create_refusal("refused-text"), say("From the fallback.")]);
    let mut editor = world.editor();
    assert_eq!(editor.prompt("hi"), "end_turn");
    assert_has(editor.text(), "The vendor's explanation.");
    assert_eq!(world.model.last().body["model"], "spare");
    assert_lacks(&world.model.last().body, "refused-text");
}

#[test]
fn a_content_policy_error_is_a_refusal() {
    let errors = [
        json!({"code": "content_filter", "message": "The prompt was filtered."}),
        json!({"type": "data_inspection_failed", "message": "Input data may contain inappropriate content."}),
        json!({"code": "invalid_request_error", "message": "Content Exists Risk"}),
    ];
    for error in errors {
        let world = World::new();
        world.model.allow_resets();
        world.model.script([fail(400, "", error.clone())]);
        let mut editor = world.editor();
        assert_eq!(editor.prompt("refused-prompt"), "refusal");
        assert_has(editor.text(), error["message"].as_str().unwrap());
        assert_eq!(editor.prompt("second"), "end_turn");
        assert_lacks(&world.model.last().body, "refused-prompt");

        world.configure(json!({"fallback_models": ["mock/spare"]}));
        world.model.script([fail(400, "", error)]);
        assert_eq!(editor.prompt("third"), "end_turn");
        assert_eq!(world.model.last().body["model"], "spare");
    }

    let world = World::new();
    world.model.script([fail(400, "", json!({"message": "Invalid message", "input": "def content_filter():"}))]);
    assert_eq!(run_to_end_event(&world)["outcome"], "failed");
}

#[test]
fn a_refused_prompt_that_triggers_compaction_stays_out_of_the_outline() {
    let world = World::speaking(Protocol::Anthropic);
    world.model.allow_resets();
    let overflow = fail(400, "", json!({"message": "Prompt exceeds max length"}));
    let pending_overflow = std::sync::Mutex::new(Some(overflow));
    world.model.script([say(&"A long answer. ".repeat(5000))]);
    world.model.respond(move |request| {
        let next_reply = || pending_overflow.lock().unwrap().take().unwrap_or_else(|| create_refusal("refused-text"));
        request.mentions("refused-prompt").then(next_reply)
    });
    let mut editor = world.editor();
    editor.prompt("first-prompt");
    assert_eq!(editor.prompt("refused-prompt"), "refusal");
    assert_has(editor.text(), "An outline of the conversation");
    assert_eq!(editor.prompt("second"), "end_turn");
    assert_has(&world.model.last().body, "first-prompt");
    assert_lacks(&world.model.last().body, "refused-");
}

#[test]
fn a_refusal_at_the_step_limit_is_a_refusal() {
    let world = World::speaking(Protocol::Anthropic);
    world.configure(json!({"agent": {"build": {"steps": 1}}}));
    world.model.allow_resets();
    world.model.script([create_refusal("refused-text")]);
    let mut editor = world.editor();
    assert_eq!(editor.prompt("refused-prompt"), "refusal");
    editor.prompt("second");
    assert_lacks(&world.model.last().body, "refused-");
}

#[test]
fn a_refusal_removes_the_steer_but_not_the_queued_prompt() {
    let world = World::speaking(Protocol::Anthropic);
    let gate = Gate::default();
    world.model.allow_resets();
    let first_step = say("working").and("list", json!({})).then(Then::FinishAfter(gate.clone()));
    world.model.script([first_step, create_refusal("refused-text")]);
    let mut editor = world.editor();
    let refused_id = editor.begin("refused-prompt");
    editor.until_text("working");
    let queued_id = editor.begin("queued-prompt");
    editor.on_session("_session/steering", json!({"prompt": [{"type": "text", "text": "refused-steer"}]})).unwrap();
    gate.open();
    assert_eq!([refused_id, queued_id].map(|id| editor.finish(&id)), ["refusal", "end_turn"]);
    assert_has(&world.model.last().body, "queued-prompt");
    assert_lacks(&world.model.last().body, "refused-");
}

#[test]
fn the_model_is_told_that_a_refusal_removed_a_background_report() {
    let world = World::speaking(Protocol::Anthropic);
    world.model.allow_resets();
    world.model.respond(|request| match request.last_said().as_str() {
        "child-prompt" => Some(say("refused-report")),
        _ => request.mentions("refused-report").then(|| create_refusal("refused-text")),
    });
    world.model.script([task("explore", "child-prompt", json!({"background": true}))]);
    assert_eq!(world.run(&["run", "hi"]).code, 5);
    assert_eq!(world.run(&["run", "--continue", "second"]).code, 0);
    assert_has(&world.model.last().body, "subagent was removed here");
}

#[test]
fn the_string_null_is_not_a_stop_reason() {
    let world = World::new();
    let create_chunk = |text, reason| json!({"choices": [{"delta": {"content": text}, "finish_reason": reason}]});
    world.model.script([create_raw_reply(&[create_chunk("o", "null"), create_chunk("k", "stop"), json!("[DONE]")])]);
    assert_eq!(run_to_end_event(&world)["outcome"], "done");
}

#[test]
fn a_stop_reason_is_a_success_only_if_it_is_known() {
    let world = World::new();
    let run_with_reason = |reason: &str| {
        let request_count = world.model.requests().len();
        world.model.script([create_chat_reply("partial", reason, Value::Null)]);
        let end_event = run_to_end_event(&world);
        (end_event, world.model.requests().len() - request_count)
    };
    let cases = [
        ("eos", "done", 1),
        ("STOP", "done", 1),
        ("normal", "done", 1),
        ("guardrail_intervened", "declined", 1),
        ("function_call_filter: MALFORMED_FUNCTION_CALL", "done", 2),
        ("network_error", "done", 2),
        ("content_filter: RECITATION", "declined", 1),
    ];
    for (reason, expected_outcome, expected_request_count) in cases {
        let (end_event, request_count) = run_with_reason(reason);
        assert_eq!(
            (&end_event["outcome"], request_count),
            (&json!(expected_outcome), expected_request_count),
            "{reason}"
        );
    }
    assert_has(&run_with_reason("abort").0["error"], "stop reason `abort`");
}

#[test]
fn an_unknown_stop_reason_runs_no_tool_in_any_protocol() {
    for protocol in PROTOCOLS {
        let world = World::speaking(protocol);
        let (head, tail) = Reply { is_cut: true, ..bash("touch ran") }.events(protocol, 100);
        let stream = sse(&[head, tail].concat())
            .replace(r#""max_tokens""#, r#""novel""#)
            .replace(r#""length""#, r#""novel""#)
            .replace(r#""output":[]"#, r#""incomplete_details":{"reason":"novel"}"#);
        world.model.script([Reply { raw: Some(stream), ..Reply::default() }]);
        assert_has(world.editor().prompt_error("hi"), "stop reason `novel`");
        assert!(!world.has("ran"));
    }
}

#[test]
fn a_truncated_or_refused_summary_does_not_replace_the_history() {
    let cases = [(Reply { is_cut: true, ..say("half a summ") }, "cut off"), (create_refusal("half a summ"), "refused")];
    for (summary, expected_cause) in cases {
        let world = World::speaking(Protocol::Anthropic);
        world.model.allow_resets();
        world.model.script([say("the first answer")]);
        world.model.respond(move |request| request.mentions("You write the summary").then(|| summary.clone()));
        let mut editor = world.editor();
        editor.prompt("hi");
        assert_has(editor.prompt_error("/compact"), expected_cause);
        editor.prompt("next");
        assert!(world.model.last().items().contains(&Item::Assistant("the first answer".into())));
        assert_lacks(&world.model.last().body, "half a summ");
    }
}

#[test]
fn a_summary_has_room_for_reasoning_and_is_kept_whole() {
    let world = create_builtin_world("anthropic/claude-sonnet-5-6");
    let summary = "A long summary. ".repeat(3000) + "End.";
    world.model.allow_resets();
    world.model.script([say("ok"), say(&summary)]);
    let mut editor = world.editor();
    editor.prompt("hi");
    editor.prompt("/compact");
    assert_eq!(world.model.last().body["max_tokens"], 64_000);
    editor.prompt("next");
    assert!(world.model.last().mentions(&summary));
}

#[test]
fn a_spend_limit_moves_to_the_fallback_model() {
    let world = World::with(json!({"fallback_models": ["mock/spare"]}));
    let message = "You have reached your specified workspace API usage limits.";
    world.model.script([fail(400, "", json!({"type": "invalid_request_error", "message": message}))]);
    assert_eq!(world.editor().prompt("hi"), "end_turn");
    assert_eq!(world.model.last().body["model"], "spare");
}

#[test]
fn each_gateways_overflow_error_is_recognized_with_the_limit_that_it_states() {
    let cases = [
        ("The input (99000 tokens) is longer than the model's context length (65536 tokens).", 65_536),
        ("Input length 99000 exceeds the maximum allowed input length of 65,536 tokens.", 65_536),
        ("Requested token count exceeds the model's maximum context length of 65536 tokens", 65_536),
        ("Range of input length should be [1, 65536]", 65_536),
        ("prompt token count of 99000 exceeds the limit of 65536", 65_536),
        ("litellm.ContextWindowExceededError: Context Window exceeded for given call.", 1_000_000),
        ("invalid params, context window exceeds limit", 1_000_000),
        ("Prompt exceeds max length", 1_000_000),
        ("Input is too long for requested model.", 1_000_000),
    ];
    for (message, expected_window) in cases {
        let world = World::new();
        world.model.allow_resets();
        world.model.script([say(&"A long answer. ".repeat(5000)), fail(400, "", json!({"message": message}))]);
        let mut editor = world.editor();
        editor.prompt("hi");
        assert_eq!(editor.prompt("again"), "end_turn", "{message}");
        assert_eq!(editor.updates("usage_update").last().unwrap()["size"], expected_window, "{message}");
    }
}
