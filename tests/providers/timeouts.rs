//! A model that reasons for longer than the idle timeout.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::*;

const IDLE_TIMEOUT_MS: u64 = 1000;
const FILLER_INTERVAL_MS: u64 = 25;

/// Sends `head`, then `filler` for twice the idle timeout, then `tail`. Also returns the request count.
fn create_slow_world(protocol: Protocol, head: String, filler: String, tail: String) -> (World, Arc<AtomicUsize>) {
    let request_count = Arc::new(AtomicUsize::new(0));
    let counter = request_count.clone();
    let url = http::serve(move |_, stream| {
        counter.fetch_add(1, Ordering::Relaxed);
        write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/event-stream\r\n\r\n{head}")?;
        for _ in 0..2 * IDLE_TIMEOUT_MS / FILLER_INTERVAL_MS {
            std::thread::sleep(Duration::from_millis(FILLER_INTERVAL_MS));
            stream.write_all(filler.as_bytes())?;
        }
        stream.write_all(tail.as_bytes())
    });
    let world = World::speaking(protocol);
    let options = json!({"baseURL": url, "chunkTimeout": IDLE_TIMEOUT_MS, "headerTimeout": IDLE_TIMEOUT_MS});
    let provider = json!({"options": options, "models": {"m": {"reasoning": true}}});
    world.configure(json!({"provider": {"mock": provider}, "agent": {"title": {"disable": true}}}));
    (world, request_count)
}

fn create_empty_thinking_delta() -> String {
    sse(&[json!({"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": ""}})])
}

#[test]
fn silent_reasoning_does_not_trigger_the_idle_timeout() {
    // The protocol, the number of events before the silence, and what the server sends during it.
    let cases = [
        (Protocol::Anthropic, 2, create_empty_thinking_delta()),
        (Protocol::Anthropic, 2, sse(&[json!({"type": "ping"})])),
        (Protocol::Responses, 2, sse(&[json!({"type": "keepalive"})])),
        (Protocol::Chat, 0, ": PROCESSING\n\n".to_owned()),
    ];
    std::thread::scope(|scope| {
        for (protocol, head_length, filler) in cases {
            scope.spawn(move || {
                let events: [Vec<Value>; 2] = say("Done.").thinking("Hm.").events(protocol, 100).into();
                let events = events.concat();
                let (head, tail) = events.split_at(head_length);
                let (world, request_count) = create_slow_world(protocol, sse(head), filler, sse(tail));
                let output = world.run(&["run", "hi"]);
                assert_eq!((output.stdout.as_str(), request_count.load(Ordering::Relaxed)), ("Done.\n", 1));
            });
        }
    });
}

#[test]
fn model_events_do_not_reset_the_total_timeout() {
    let (head, _) = Reply::default().thinking("").events(Protocol::Anthropic, 100);
    let (world, request_count) =
        create_slow_world(Protocol::Anthropic, sse(&head), create_empty_thinking_delta(), String::new());
    let config = json!({"provider": {"mock": {"options": {"totalTimeout": 1000}}}});
    world.write("../home/.config/sculler/sculler.jsonc", config.to_string());
    assert_has(world.run(&["run", "hi"]).stderr, "exceeded `totalTimeout`");
    assert_eq!(request_count.load(Ordering::Relaxed), 1);
}
