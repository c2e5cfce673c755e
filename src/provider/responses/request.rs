use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::provider::adapt::{Answered, Content, Item, Message, data_url};
use crate::provider::model::{Dialect, object};
use crate::provider::settled::Items;
use crate::provider::{Model, Request};
use crate::session::{Image, ToolSpec};

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    fields: Map<String, Value>,
    instructions: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    input: &'a Items<Input<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    #[serde(flatten)]
    spec: &'a ToolSpec,
    /// Left out, it makes every property required.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Input<'a> {
    #[serde(rename = "message")]
    UserMessage {
        role: &'static str,
        content: Vec<Part<'a>>,
    },
    /// An earlier reply without its item id.
    #[serde(rename = "message")]
    AssistantText {
        role: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a str>,
        content: &'a str,
    },
    /// An earlier reply as the output item that it was. The API requires `status` together with `id`.
    #[serde(rename = "message")]
    OutputMessage {
        id: &'a str,
        role: &'static str,
        status: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a str>,
        content: [Part<'a>; 1],
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        call_id: &'a str,
        name: &'a str,
        arguments: &'a str,
        status: &'static str,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: Cow<'a, str>,
    },
    #[serde(untagged)]
    Reasoning(Cow<'a, Value>),
}

#[derive(Serialize)]
#[serde(tag = "type")]
enum Part<'a> {
    #[serde(rename = "input_text")]
    Said { text: Cow<'a, str> },
    #[serde(rename = "input_image")]
    Shown { image_url: String, detail: &'static str },
    #[serde(rename = "output_text")]
    Replied { text: &'a str, annotations: [Value; 0] },
}

pub fn encode(model: &Model, request: &Request) -> serde_json::Result<Vec<u8>> {
    let input = Items::of(model, request, |message, input| match message {
        Message::User { results, content } => user(results, content, input),
        Message::Assistant(items) => assistant(items, model, input),
    })?;
    let tools = request.tools.iter().map(|spec| Tool { spec, strict: false }).collect();
    input.within(&Body { fields: fields(model, request), instructions: request.system, tools, input: &input })
}

fn fields(model: &Model, request: &Request) -> Map<String, Value> {
    let reasons = model.reasons || model.effort().is_some();
    let is_xai = model.dialect == Dialect::Xai;
    let mut reasoning = Map::new();
    // xAI sends summaries unasked.
    if !is_xai {
        reasoning.insert("summary".into(), model.options.get("reasoningSummary").cloned().unwrap_or(json!("auto")));
    }
    reasoning.extend(model.effort().map(|effort| ("effort".to_owned(), effort.into())));
    let mut fields = object(json!({
        "model": model.wire_id,
        "stream": true,
        "store": false,
        "include": ["reasoning.encrypted_content"],
        "prompt_cache_key": request.cache_key,
        "max_output_tokens": request.max_output.max(16),
        "reasoning": (reasons && !reasoning.is_empty()).then_some(reasoning),
        "text": model.options.get("textVerbosity").map(|verbosity| json!({"verbosity": verbosity})),
        "service_tier": model.options.get("serviceTier"),
        "tool_choice": (!request.may_call_tools && !request.tools.is_empty()).then_some("none"),
    }));
    let accepts_sampling =
        if is_xai { model.takes_sampling != Some(false) } else { !reasons && model.takes_sampling == Some(true) };
    fields.extend(model.sampling(accepts_sampling));
    model.with_body(fields)
}

fn user<'a>(results: Vec<Answered<'a>>, content: Vec<Content<'a>>, input: &mut Vec<Input<'a>>) {
    let shown = |image: &Image| Part::Shown { image_url: data_url(image), detail: "auto" };
    // Not every server takes an image in a call's output, and all take one in a message.
    let mut parts: Vec<Part> = results.iter().flat_map(|result| result.images).map(shown).collect();
    input.extend(
        results.into_iter().map(|result| Input::FunctionCallOutput { call_id: result.id, output: result.text }),
    );
    parts.extend(content.into_iter().map(|content| match content {
        Content::Text(text) => Part::Said { text },
        Content::Image(image) => shown(image),
    }));
    if !parts.is_empty() {
        input.push(Input::UserMessage { role: "user", content: parts });
    }
}

fn assistant<'a>(items: Vec<Item<'a>>, model: &Model, input: &mut Vec<Input<'a>>) {
    // An item's id goes back only along with the reasoning that came before it.
    let mut has_reasoning = false;
    for item in items {
        let id = |echo: Option<&'a Value>| echo.filter(|_| has_reasoning).and_then(|echo| echo["id"].as_str());
        input.push(match item {
            Item::Text { text, echo } => {
                let phase = echo.and_then(|echo| echo["phase"].as_str());
                // xAI's client sends earlier replies as plain text.
                match id(echo).filter(|_| model.dialect != Dialect::Xai) {
                    Some(id) => {
                        let content = [Part::Replied { text, annotations: [] }];
                        Input::OutputMessage { id, role: "assistant", status: "completed", phase, content }
                    }
                    None => Input::AssistantText { role: "assistant", phase, content: text },
                }
            }
            Item::Call { id: call_id, name, arguments, echo } => {
                Input::FunctionCall { id: id(echo), call_id, name, arguments, status: "completed" }
            }
            Item::Reasoning { echo: Some(echo), .. } if echo["encrypted_content"].is_string() => {
                has_reasoning = true;
                Input::Reasoning(Cow::Borrowed(echo))
            }
            Item::Reasoning { text, .. } if model.dialect == Dialect::DeepSeek => Input::Reasoning(Cow::Owned(
                json!({"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": text}]}),
            )),
            Item::Reasoning { .. } => continue,
        });
    }
}
