//! Every billed token counts toward the session's cost.

use super::*;

#[track_caller]
fn assert_cost(end_event: &Value, expected: f64) {
    assert!((end_event["cost"].as_f64().unwrap() - expected).abs() < 1e-9, "expected ${expected}: {end_event}");
}

#[test]
fn a_failed_attempt_is_counted_whether_it_is_retried_or_a_fallback_takes_over() {
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100});
    let quota_error = json!({"error": {"message": "insufficient credits"}, "usage": usage});
    for failure in [create_chat_reply("lost", "network_error", usage.clone()), create_raw_reply(&[quota_error])] {
        let world = World::new();
        let spare = world.provider(Protocol::Chat);
        world.configure(json!({"fallback_models": ["spare/m"], "provider": {"spare": spare}}));
        world.model.script([failure, create_chat_reply("ok", "stop", usage.clone())]);
        let end_event = run_to_end_event(&world);
        assert_eq!(end_event["usage"]["input"], 2000);
        assert_cost(&end_event, 2.4);
    }
}

#[test]
fn an_attempt_that_ends_before_its_usage_is_estimated() {
    for protocol in PROTOCOLS {
        let world = World::speaking(protocol);
        world.model.script([say(&"1234567".repeat(500)).then(Then::Drop)]);
        let end_event = run_to_end_event(&world);
        let prompt_tokens = world.model.last().body.to_string().len() as u64 / 4;
        assert_eq!(end_event["usage"]["output"], 1000 + 20);
        assert!(end_event["usage"]["input"].as_u64().unwrap() > prompt_tokens * 3 / 2, "{end_event}");
    }
}

#[test]
fn a_failed_summary_is_counted() {
    let world = World::new();
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100});
    let finish_reasons = ["stop", "network_error", "stop"];
    world.model.script(finish_reasons.map(|reason| create_chat_reply("text", reason, usage.clone())));
    let mut editor = world.editor();
    editor.prompt("hi");
    editor.prompt("/compact");
    world.model.expect_reset();
    editor.prompt("/context");
    assert_has(editor.text(), "$3.6000 for 3000 tokens in");
}

#[test]
fn reported_costs_and_cached_tokens_are_read_in_each_vendors_form() {
    let upstream = json!({"upstream_inference_cost": 2.0});
    let cases = [
        (json!({"cost": 0.1, "is_byok": true, "cost_details": upstream}), 2.1),
        (json!({"cost": 2.0, "is_byok": false, "cost_details": upstream}), 2.0),
        (json!({"cost_in_usd_ticks": 5e9}), 0.5),
        (json!({"cached_tokens": 1000}), 0.1),
        (json!({"num_cached_tokens": 1000}), 0.1),
    ];
    let world = World::new();
    for (mut usage, expected_cost) in cases {
        usage["prompt_tokens"] = 1000.into();
        world.model.script([create_chat_reply("ok", "stop", usage)]);
        assert_cost(&run_to_end_event(&world), expected_cost);
    }
    let choice = json!({"delta": {"content": "ok"}, "finish_reason": "stop", "usage": {"prompt_tokens": 1000}});
    world.model.script([create_raw_reply(&[json!({"choices": [choice]})])]);
    assert_cost(&run_to_end_event(&world), 1.0);
}

#[test]
fn the_service_tier_that_served_a_request_sets_its_price() {
    let world = create_builtin_world("openai/gpt-6.1-terra");
    let [standard, priority, flex] = ["default", "priority", "flex"].map(|service_tier| {
        let message = json!({"type": "message", "content": [{"text": "ok"}]});
        let usage = json!({"input_tokens": 1000, "output_tokens": 100});
        let response = json!({"output": [message], "usage": usage, "service_tier": service_tier});
        world.model.script([create_raw_reply(&[json!({"type": "response.completed", "response": response})])]);
        run_to_end_event(&world)["cost"].as_f64().unwrap()
    });
    assert!(0.0 < flex && flex < standard && standard < priority, "{flex} {standard} {priority}");
}
