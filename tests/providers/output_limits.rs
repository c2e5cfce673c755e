//! Providers that reject the model's full output limit.

use super::*;

/// Returns a world whose provider fails with `status` and `message` for a `max_tokens` above `max_accepted`.
fn create_limited_world(status: u16, message: &'static str, max_accepted: u64) -> World {
    let limit = json!({"context": 1_000_000, "output": 128_000});
    let world = World::with(json!({"provider": {"mock": {"models": {"m": {"limit": limit}}}}}));
    world.model.allow_resets();
    world.model.respond(move |request| {
        let is_rejected = request.body["max_tokens"].as_u64() > Some(max_accepted);
        is_rejected.then(|| fail(status, "", json!({"message": message})))
    });
    world
}

fn list_output_limits(world: &World) -> Vec<u64> {
    world.model.requests().iter().map(|request| request.body["max_tokens"].as_u64().unwrap()).collect()
}

#[test]
fn a_rejected_output_limit_is_lowered_for_the_rest_of_the_turn() {
    let cases = [
        (402, "Use fewer max_tokens. You requested up to 128000 tokens, but can only afford 50000.", 45_000),
        (413, "Request too large for model `m` on tokens per minute (TPM): Limit 8000, Requested 130000, x", 5400),
        (429, "Request too large for m on tokens per min (TPM): Limit 90000, Requested 128000. Reduce it.", 32_000),
        (400, "max_tokens is too large: 128000. This model supports at most 65536 completion tokens", 65_536),
        (400, "max_tokens: 128000 > 64000, which is the maximum allowed number of output tokens", 64_000),
        (400, "`max_tokens` must be less than or equal to `16384`", 16_384),
        (400, "Range of max_tokens should be [1, 8192]", 8192),
        (422, "Invalid value for max_tokens", 32_000),
        (400, "input length and `max_tokens` exceed context limit", 32_000),
    ];
    for (status, message, expected_limit) in cases {
        let world = create_limited_world(status, message, expected_limit);
        world.model.script([call("list", json!({}))]);
        let output = world.run(&["run", "hi"]);
        assert_eq!(output.stdout, "ok\n", "{}", output.stderr);
        assert_has(output.stderr, &format!("output limit of {expected_limit} tokens"));
        assert_eq!(list_output_limits(&world), [128_000, expected_limit, expected_limit], "{message}");
    }
}

#[test]
fn an_error_that_no_usable_output_limit_resolves_is_reported() {
    let cases: [(u16, &str, &[u64]); 3] = [
        (402, "You requested up to 128000 tokens, but can only afford 300.", &[128_000]),
        (413, "Request too large on tokens per minute (TPM): Limit 8000, Requested 150000", &[128_000]),
        (400, "Unsupported parameter: max_tokens", &[128_000, 32_000]),
    ];
    for (status, message, expected_limits) in cases {
        let world = create_limited_world(status, message, 0);
        assert_has(&run_to_end_event(&world)["error"], message);
        assert_eq!(list_output_limits(&world), expected_limits);
    }
}

#[test]
fn a_summary_request_lowers_its_output_limit_too() {
    let world = create_limited_world(400, "max_tokens must be <= 40000", 40_000);
    let mut editor = world.editor();
    editor.prompt("hi");
    assert_eq!(editor.prompt("/compact"), "end_turn");
    assert_eq!(list_output_limits(&world), [128_000, 40_000, 64_000, 40_000]);
}
