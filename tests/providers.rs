//! The behaviour of today's hosted models and local servers.

mod billing;
mod credentials;
mod live;
mod network;
mod output_limits;
mod requests;
mod stop_reasons;
mod timeouts;

use crate::support::*;

/// Selects `reference` from a built-in provider, and points that provider at the scripted model.
fn create_builtin_world(reference: &str) -> World {
    let world = World::bare();
    let provider_id = reference.split_once('/').unwrap().0;
    let options = json!({"baseURL": format!("{}/v1", world.model.url), "apiKey": KEY});
    let config = json!({"model": reference, "provider": {provider_id: {"options": options}}});
    world.write("../home/.config/opencode/opencode.json", config.to_string());
    world
}

fn create_raw_reply(events: &[Value]) -> Reply {
    Reply { raw: Some(sse(events)), ..Reply::default() }
}

/// A Chat Completions reply whose `usage` follows its `finish_reason`.
fn create_chat_reply(text: &str, finish_reason: &str, usage: Value) -> Reply {
    let end = json!({"choices": [{"delta": {}, "finish_reason": finish_reason}]});
    create_raw_reply(&[chunk(json!({"content": text})), end, json!({"choices": [], "usage": usage}), json!("[DONE]")])
}

/// Returns the final event of `sculler run --json`.
fn run_to_end_event(world: &World) -> Value {
    let output = world.run(&["run", "--json", "hi"]);
    serde_json::from_str(output.stdout.lines().last().unwrap_or_else(|| panic!("{}", output.stderr))).unwrap()
}
