//! A provider that stalls, drops, splits, repeats or sends garbage at any byte.

use std::io::Read;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use sculler::provider::{self, Channel, Draft, Observer, StreamTimeouts};
use sculler::session::{Block, Level};

use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Stall,
    Drop,
    Split,
    Repeat,
    Garbage,
}

fn reply() -> Reply {
    say("Naïve 漢字 😀.").thinking("Hm.").with(bash("echo ran >> log"))
}

/// What is sent before the fault, and what after it.
fn spoil(stream: &[u8], fault: Fault, at: usize, dice: &mut Dice) -> [Vec<u8>; 2] {
    const PIECES: &[&[u8]] =
        &[b"\n", b"\n\n", b"\r", b"data: ", b"\"", b"}", b"[", b"\xff", b"\0", b"99999999", b"null", b"-"];
    let (before, after) = stream.split_at(at);
    let after = match fault {
        Fault::Stall | Fault::Drop => Vec::new(),
        Fault::Split => after.to_vec(),
        Fault::Repeat => stream[dice.below(at + 1)..].to_vec(),
        Fault::Garbage => [PIECES[dice.below(PIECES.len())], &after[dice.below(3).min(after.len())..]].concat(),
    };
    [before.to_vec(), after]
}

struct Unwatched;

impl Observer for Unwatched {
    async fn delta(&mut self, _: &Draft, _: Channel, _: String) {}

    fn notice(&mut self, _: Level, _: String) {}
}

/// The text of each block, if the reply counts as whole.
async fn fold(protocol: Protocol, pieces: [Vec<u8>; 2]) -> Option<Vec<String>> {
    let protocol = match protocol {
        Protocol::Anthropic => provider::Protocol::Anthropic,
        Protocol::Responses => provider::Protocol::Responses,
        Protocol::Chat => provider::Protocol::Chat,
    };
    let (mut draft, timeouts) = (Draft::default(), StreamTimeouts::uniform(PATIENCE));
    let body = futures_util::stream::iter(pieces.map(|piece| Ok(Bytes::from(piece))));
    provider::fold(protocol, body, timeouts, &mut draft, &mut Unwatched).await.ok()?;
    let text = |block| match block {
        Block::Text(prose) | Block::Reasoning(prose) => prose.text,
        Block::Call(call) => call.arguments,
    };
    Some(draft.blocks.into_iter().map(text).collect())
}

#[tokio::test]
async fn at_every_byte_a_split_changes_nothing_and_a_drop_never_passes_for_a_shorter_reply() {
    let mut dice = Dice::new();
    for protocol in PROTOCOLS {
        let stream = stream_of(&reply(), protocol, 100).into_bytes();
        let whole = vec!["Hm.".to_owned(), reply().text.concat(), reply().calls[0].1.clone()];
        let trailed = [[&stream[..], b"\xff\n"].concat(), Vec::new()];
        assert_eq!(fold(protocol, trailed).await.as_ref(), Some(&whole), "{protocol:?}");
        for at in 0..=stream.len() {
            let mut spoilt = |fault| fold(protocol, spoil(&stream, fault, at, &mut dice));
            assert_eq!(spoilt(Fault::Split).await.as_ref(), Some(&whole), "{protocol:?} at {at}");
            assert!(spoilt(Fault::Drop).await.is_none_or(|blocks| blocks == whole), "{protocol:?} at {at}");
            for _ in 0..size(1, 100) {
                let repeated = spoilt(Fault::Repeat).await.unwrap_or_default();
                assert!(repeated.iter().filter(|block| **block == whole[2]).count() <= 1, "{protocol:?} at {at}");
                spoilt(Fault::Garbage).await;
            }
        }
    }
}

type Next = Arc<Mutex<Option<(Fault, [Vec<u8>; 2])>>>;

/// A model that sends `Next` once, and is sound otherwise.
fn unsound_world(protocol: Protocol) -> (World, Next) {
    let (world, next) = (World::speaking(protocol), Next::default());
    let shared = next.clone();
    let model = http::serve(move |raw, stream| {
        let request = Request { protocol, headers: raw.headers, body: serde_json::from_slice(&raw.body)? };
        if let Some(fault) = request.fault() {
            // Real providers name the signature too, when it is that which they refuse.
            return http::respond(stream, 400, "", fault.as_bytes());
        }
        stream.write_all(STREAM_HEAD)?;
        let Some((fault, pieces)) = shared.lock().unwrap().take() else {
            return stream.write_all(stream_of(&say("sound"), protocol, 100).as_bytes());
        };
        pieces.iter().try_for_each(|piece| stream.write_all(piece))?;
        if fault == Fault::Stall { stream.read(&mut [0]).map(drop) } else { Ok(()) }
    });
    use_server(
        &world,
        &model,
        json!({"provider": {"mock": {"options": {"headerTimeout": 1000, "chunkTimeout": 1000}}}}),
    );
    (world, next)
}

/// The spoilt turn may fail, but it ends, and the session works in another process.
fn survives(world: &World, next: &Next, fault: Fault, pieces: [Vec<u8>; 2]) {
    let what = format!("{fault:?}: {}", pieces.concat().escape_ascii());
    world.write("log", "");
    *next.lock().unwrap() = Some((fault, pieces));
    let mut editor = approving(world);
    editor.new_session();
    let prompt = editor.begin("one");
    let _ = editor.response(&prompt);
    assert!(world.read("log").lines().count() <= 1, "{what}");

    let mut editor = world.restart(editor);
    editor.frames.clear();
    let prompt = editor.begin("two");
    assert_eq!(editor.response(&prompt), Ok(json!({"stopReason": "end_turn"})), "{what}");
    assert!(editor.text().ends_with("sound"), "{what}");
}

#[test]
fn whatever_happens_at_whichever_byte_the_turn_ends_and_the_next_prompt_works() {
    let faults = [Fault::Stall, Fault::Drop, Fault::Split, Fault::Repeat, Fault::Garbage];
    let mut dice = Dice::new();
    let cases = PROTOCOLS.map(|protocol| faults.map(|fault| (protocol, fault, Dice(dice.below(1 << 30) as u64))));
    side_by_side(cases.into_iter().flatten(), |(protocol, fault, mut dice)| {
        let ((world, next), stream) = (unsound_world(protocol), stream_of(&reply(), protocol, 100).into_bytes());
        for _ in 0..size(1, 40) {
            survives(&world, &next, fault, spoil(&stream, fault, dice.below(stream.len()), &mut dice));
        }
    });
}

#[test]
fn nonsense_that_is_valid_json_does_not_spoil_the_session() {
    let end =
        |usage: Value| json!({"choices": [{"delta": {"content": "Hm."}, "finish_reason": "stop"}], "usage": usage});
    let deep = (0..121).fold(json!(0), |inner, _| json!([inner]));
    let call = |index: u8, name: &str| {
        let function = json!({"name": name, "arguments": r#"{"command": "echo ran >> log"}"#});
        chunk(json!({"tool_calls": [{"index": index, "id": "same", "function": function}]}))
    };
    let streams = [
        vec![end(json!({"prompt_tokens": u64::MAX, "completion_tokens": u64::MAX}))],
        vec![end(json!({"prompt_tokens": 99_999_999}))],
        vec![end(json!({"prompt_tokens": 1, "completion_tokens": u64::MAX, "prompt_cache_hit_tokens": u64::MAX}))],
        vec![end(json!({"prompt_tokens": 1, "cost": f64::MAX}))],
        vec![chunk(json!({"reasoning_details": [deep]})), end(Value::Null)],
        vec![call(0, "bash"), call(0, "bash"), call(1, "bash"), end(Value::Null)],
        vec![call(0, ""), call(1, &"a b/".repeat(100)), end(Value::Null)],
    ];
    side_by_side(streams, |events| {
        let (world, next) = unsound_world(Protocol::Chat);
        survives(&world, &next, Fault::Garbage, [sse(&events).into_bytes(), Vec::new()]);
        let (db, _folder) = sound_copy(&database(&world));
        assert!(column::<f64>(&db, "SELECT state ->> 'cost' FROM sessions")[0] < 1e9);
    });
}
