//! Fallback models and the budget.

use crate::support::*;

#[test]
fn a_fallback_takes_over_for_the_turn_and_the_user_is_told() {
    let world = World::new();
    world.configure(json!({"fallback_models": ["unknown/m", "mock/also-down", "spare/m"], "provider": {"spare": world.provider(Protocol::Anthropic)}}));
    world.model.allow_resets();
    world.model.script([
        call("list", json!({})).thinking("Foreign."),
        fail(429, "", json!({"message": "No money", "code": "insufficient_quota"})),
        fail(503, "retry-after: 9999\r\n", json!({"message": "Down"})),
        bash("true"),
    ]);
    let mut editor = world.editor();
    assert_eq!(editor.prompt("go"), "end_turn");
    assert_eq!((world.model.last().protocol, world.model.last().results().len()), (Protocol::Anthropic, 2));
    assert_has(editor.text(), "No money\n> Falling back to mock/also-down");
    editor.prompt("next");
    assert_eq!(world.model.last().protocol, Protocol::Chat);
}

#[test]
fn the_budget_counts_the_whole_tree_and_asks_before_it_is_passed() {
    // Each request costs about two dollars, or much less once most of it is cached.
    let world = World::with(json!({"budget": 5}));
    world.model.respond(|request| match request.opening().as_str() {
        "parent" if request.results().is_empty() => Some(task("general", "child", json!({}))),
        _ => Some(bash(&format!("echo {}", request.results().len()))),
    });
    let mut editor = world.editor();
    editor.answers.extend([choose("once"), choose("reject")]);
    assert_eq!(editor.prompt("parent"), "cancelled");
    let asks = editor.asks();
    assert!(
        asks.len() == 2 && asks[0].to_string().contains("past $5.00") && asks[0]["sessionId"] == editor.session,
        "{asks:?}"
    );
    let spent = editor.updates("usage_update").pop().unwrap()["cost"]["amount"].as_f64().unwrap();
    assert!((6.0..14.0).contains(&spent), "{spent}");

    world.model.expect_reset();
    assert_eq!(world.run(&["run", "--approve-all", "alone"]).code, 3);
}

#[test]
fn a_summary_counts_against_the_budget() {
    let world = World::with(json!({"budget": 1000}));
    let mut editor = world.editor();
    editor.prompt("one");
    world.configure(json!({"budget": 0.01}));
    editor.answers.push_back(choose("reject"));
    editor.prompt("/compact");
    assert_eq!((editor.asks().len(), world.model.requests().len()), (1, 1));
}
