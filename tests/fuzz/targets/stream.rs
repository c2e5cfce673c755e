use std::time::Duration;

use bytes::Bytes;
use sculler::provider::{Channel, Draft, Observer, Protocol, StreamTimeouts, fold};
use sculler::session::{Block, Level, Stop};
use serde_json::{Map, Value, json};

pub const SEEDS: &[&str] = &[
    r#"event: message_start
data: {"type":"message_start","message":{"usage":{"input_tokens":3,"cache_read_input_tokens":1}}}

data: {"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"a"}}

data: {"type":"content_block_delta","index":0,"delta":{"thinking":"é","signature":"s"}}

data: {"type":"content_block_start","index":1,"content_block":{"type":"text","text":"b"}}

data: {"type":"message_stop"}
"#,
    r#"data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"i","name":"n","input":{"a":1}}}

data: {"type":"content_block_delta","index":0,"delta":{"partial_json":"{\"a\":2}"}}

data: {"type":"content_block_stop","index":0}

data: {"type":"message_delta","delta":{"stop_reason":"max_tokens"},"usage":{"output_tokens":2}}

data: {"type":"error","error":{"type":"overloaded_error","message":"prompt is too long: 9 tokens > 8 maximum"}}
"#,
    r#"data: {"type":"response.output_item.added","output_index":0,"item":{"type":"reasoning"}}

data: {"type":"response.reasoning_text.delta","output_index":0,"delta":"a"}

data: {"type":"response.output_text.delta","delta":"b"}

data: {"type":"response.output_item.done","item":{"type":"message","id":"m","content":[{"text":"bc"}]}}

data: {"type":"response.completed","response":{"output":[{"type":"reasoning","summary":[{"text":"a"}]}],"usage":{"input_tokens":1}}}
"#,
    r#"data: {"type":"response.function_call_arguments.delta","output_index":1,"delta":"{"}

data: {"type":"response.output_item.done","output_index":1,"item":{"type":"function_call","call_id":"c","name":"n","arguments":"{}","status":"incomplete"}}

data: {"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}
"#,
    r#"data: {"choices":[{"delta":{"content":" <thi"}}]}

: keep-alive

data: {"choices":[{"delta":{"content":"nk>a</think> b","reasoning_details":[{"index":0,"type":"t","text":"r"}]}}]}

data: {"choices":[{"delta":{"reasoning":"c"},"finish_reason":"stop"}],"usage":{"prompt_tokens":1,"total_tokens":2}}

data: [DONE]
"#,
    r#"«data: {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"n","arguments":"{\"a\":"}}]}}]}

»"#,
    r#"data: {"choices":[{"delta":{"tool_calls":[{"function":{"name":"n","arguments":"{"}},{"function":{"arguments":"}"}},{"id":"b","function":{"name":"m","arguments":{}}}]},"finish_reason":"length"}]}

data: {"error":{"code":429,"message":"try again in 1.5s"}}
"#,
];

#[derive(Default)]
struct Shown(String);

impl Observer for Shown {
    async fn delta(&mut self, _: &Draft, _: Channel, text: String) {
        self.0 += &text;
    }

    fn notice(&mut self, _: Level, _: String) {}
}

/// The reply without its minted ids, unless the stream failed.
fn reply(protocol: Protocol, input: &[u8], chunk_bytes: usize) -> Option<Value> {
    thread_local! {
        static RUNTIME: tokio::runtime::Runtime =
            tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    }
    let body = futures_util::stream::iter(input.chunks(chunk_bytes).map(|chunk| Ok(Bytes::copy_from_slice(chunk))));
    let timeouts = StreamTimeouts::uniform(Duration::from_secs(3600));
    let (mut draft, mut shown) = (Draft::default(), Shown::default());
    let outcome = RUNTIME.with(|runtime| runtime.block_on(fold(protocol, body, timeouts, &mut draft, &mut shown)));

    let mut prose_bytes = 0;
    let describe = |block: &Block| match block {
        Block::Call(call) => {
            assert!(call.flaw.is_some() || is_object(&call.arguments), "broken arguments would be run");
            assert!(!matches!(draft.stop, None | Some(Stop::EndTurn)), "a call would be left without a result");
            json!([call.wire_id, call.name, call.arguments, call.flaw, call.echo])
        }
        Block::Text(prose) | Block::Reasoning(prose) => {
            prose_bytes += prose.text.len();
            json!(block)
        }
    };
    let blocks: Vec<Value> = draft.blocks.iter().map(describe).collect();
    // With Responses, an item's last event may replace what its deltas said.
    assert!(protocol == Protocol::Responses || shown.0.len() == prose_bytes, "what is kept was not all shown");
    outcome.ok().map(|()| json!([blocks, draft.stop, draft.usage, shown.0]))
}

fn is_object(arguments: &str) -> bool {
    serde_json::from_str::<Map<String, Value>>(arguments).is_ok()
}

pub fn check(input: &[u8]) {
    for protocol in [Protocol::Anthropic, Protocol::Responses, Protocol::Chat] {
        let [whole, split] = [usize::MAX, 1 + input.len() % 61].map(|chunk_bytes| reply(protocol, input, chunk_bytes));
        assert_eq!(whole, split, "the reply depends on how the network cut it");
    }
}
