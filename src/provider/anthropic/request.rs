use std::borrow::Cow;
use std::sync::atomic::Ordering;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::provider::adapt::{Answered, Content, Item, Message};
use crate::provider::model::object;
use crate::provider::settled::Items;
use crate::provider::{Model, Request};
use crate::session::Image;

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    fields: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Marked<'a>>,
    messages: &'a Items<Turn<'a>>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
    /// Without it, the server sends nothing until a whole parameter is generated, which can take minutes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    eager_input_streaming: bool,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: &'static str,
    content: Vec<Marked<'a>>,
}

#[derive(Serialize)]
struct Marked<'a> {
    #[serde(flatten)]
    block: Block<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text { text: Cow<'a, str> },
    Image { source: Source<'a> },
    ToolUse { id: &'a str, name: &'a str, input: &'a RawValue },
    ToolResult { tool_use_id: &'a str, content: Vec<Block<'a>>, is_error: bool },
    Thinking { thinking: &'a str, signature: &'a str },
    RedactedThinking { data: &'a str },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

pub fn encode(model: &Model, request: &Request) -> serde_json::Result<Vec<u8>> {
    let mut messages = Items::of(model, request, |message, turns| turns.push(turn(message)))?;
    let mut system = unmarked((!request.system.trim().is_empty()).then(|| Block::Text { text: request.system.into() }));
    // A mark looks only twenty blocks back, so the one before the last stays too.
    let recent =
        messages.latest.iter_mut().rev().filter(|turn| turn.role == "user").take(2).map(|turn| &mut turn.content);
    for last in recent.chain([&mut system]).filter_map(|blocks| blocks.last_mut()) {
        last.cache_control = Some(json!({"type": "ephemeral"}));
    }
    let eager_input_streaming = model.wire_id.contains("claude")
        && model.options.get("toolStreaming") != Some(&Value::Bool(false))
        && !model.rejects_eager_streaming.load(Ordering::Relaxed);
    let tools = request.tools.iter().map(|tool| Tool {
        name: &tool.name,
        description: &tool.description,
        input_schema: &tool.parameters,
        eager_input_streaming,
    });
    messages.within(&Body { fields: fields(model, request), tools: tools.collect(), system, messages: &messages })
}

fn fields(model: &Model, request: &Request) -> Map<String, Value> {
    let generation = claude_generation(&model.wire_id);
    let is_adaptive = generation.is_some_and(|generation| generation >= (4, 6));
    let effort = model.effort().filter(|effort| *effort != "none");
    let configured = model.options.get("thinking");
    let budget =
        configured.and_then(|thinking| thinking["budgetTokens"].as_u64().or(thinking["budget_tokens"].as_u64()));
    let wants_thinking = effort.is_some() || configured.is_some_and(|thinking| thinking["type"] != "disabled");

    let thinking = match generation {
        // From 5 on thinking is always there, and from 4.7 on it is shown only on request.
        Some(generation) if generation >= (5, 0) || (generation >= (4, 7) && wants_thinking) => {
            json!({"type": "adaptive", "display": "summarized"})
        }
        _ if !wants_thinking => Value::Null,
        _ if budget.is_none() && (is_adaptive || configured.is_some_and(|thinking| thinking["type"] == "adaptive")) => {
            json!({"type": "adaptive"})
        }
        _ if request.max_output < 2048 => Value::Null,
        _ => {
            let by_effort = match effort {
                Some("minimal" | "low") => 2048,
                Some("medium") | None => 8192,
                _ => 24_000,
            };
            json!({"type": "enabled", "budget_tokens": budget.unwrap_or(by_effort).clamp(1024, request.max_output * 3 / 4)})
        }
    };
    let takes_sampling = thinking.is_null()
        && model.takes_sampling == Some(true)
        && generation.is_none_or(|generation| generation < (4, 7));
    let mut fields = object(json!({
        "model": model.wire_id,
        "max_tokens": request.max_output,
        "stream": true,
        "output_config": effort.filter(|_| thinking["type"] == "adaptive").map(|effort| json!({"effort": effort})),
        "thinking": thinking,
        "tool_choice": (!request.may_call_tools && !request.tools.is_empty()).then(|| json!({"type": "none"})),
    }));
    // Claude takes one of the two.
    fields.extend(model.sampling(takes_sampling).take(1));
    model.with_body(fields)
}

/// (4, 6) for `claude-opus-4-6-20260205`.
fn claude_generation(id: &str) -> Option<(u32, u32)> {
    let mut numbers = id
        .split_once("claude")?
        .1
        .split(['-', '.'])
        .filter(|word| word.len() <= 2)
        .filter_map(|word| word.parse().ok());
    Some((numbers.next()?, numbers.next().unwrap_or(0)))
}

fn unmarked<'a>(blocks: impl IntoIterator<Item = Block<'a>>) -> Vec<Marked<'a>> {
    blocks.into_iter().map(|block| Marked { block, cache_control: None }).collect()
}

fn turn(message: Message) -> Turn {
    match message {
        Message::User { results, content } => {
            let content = content.into_iter().map(|content| match content {
                Content::Text(text) => Block::Text { text },
                Content::Image(picture) => image(picture),
            });
            Turn { role: "user", content: unmarked(results.into_iter().map(result).chain(content)) }
        }
        Message::Assistant(items) => Turn { role: "assistant", content: unmarked(items.into_iter().filter_map(item)) },
    }
}

fn image(image: &Image) -> Block<'_> {
    Block::Image { source: Source { media_type: &image.mime, data: &image.data } }
}

fn result(answered: Answered) -> Block {
    let content = [Block::Text { text: answered.text }].into_iter().chain(answered.images.iter().map(image)).collect();
    Block::ToolResult { tool_use_id: answered.id, content, is_error: answered.failed }
}

fn item(item: Item) -> Option<Block> {
    Some(match item {
        Item::Text { text, .. } => Block::Text { text: text.into() },
        Item::Call { id, name, arguments, .. } => {
            Block::ToolUse { id, name, input: serde_json::from_str(arguments).ok()? }
        }
        Item::Reasoning { text, echo } => match echo?["data"].as_str() {
            Some(data) => Block::RedactedThinking { data },
            None => Block::Thinking { thinking: text, signature: echo?["signature"].as_str()? },
        },
    })
}
