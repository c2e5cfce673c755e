use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::kimi_schema::normalize_schema;
use crate::provider::adapt::{Answered, Content, Item, Message, data_url};
use crate::provider::model::{Dialect, object};
use crate::provider::settled::Items;
use crate::provider::tool_names::encode_tool_name;
use crate::provider::{Model, Request};
use crate::session::ToolSpec;

/// Options that are Sculler's to translate, or that belong to another protocol. The rest are sent as they are.
const TRANSLATED: &[&str] =
    &["effort", "reasoningEffort", "reasoningSummary", "textVerbosity", "include", "temperature", "top_p"];

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    fields: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: &'a Items<Turn<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Cow<'a, ToolSpec>,
}

#[derive(Default, Serialize)]
struct Turn<'a> {
    role: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    content: Option<Said<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Said<'a> {
    Plain(Cow<'a, str>),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text {
        text: Cow<'a, str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<Value>,
    },
    ImageUrl {
        image_url: Value,
    },
    /// Mistral's form of reasoning.
    Thinking {
        thinking: Vec<Part<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        signature: Option<&'a str>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct ToolCall<'a> {
    id: &'a str,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Cow<'a, Value>>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: Cow<'a, str>,
    arguments: &'a str,
}

pub fn encode(model: &Model, request: &Request) -> serde_json::Result<Vec<u8>> {
    let takes_marks =
        model.dialect == Dialect::OpenRouter && ["claude", "qwen"].iter().any(|family| model.wire_id.contains(family));
    let mut messages = Items::of(model, request, |message, turns| match message {
        Message::User { results, content } => {
            user(results, content, model, turns);
            turns.iter_mut().filter(|turn| takes_marks && turn.role != "assistant").for_each(Turn::split_into_parts);
        }
        Message::Assistant(items) => turns.push(assistant(items, model)),
    })?;
    // Strict templates take one system message, and only at the start.
    let system = messages.first.insert(Turn::plain("system", request.system.into()));
    if takes_marks {
        let recent = messages.latest.iter_mut().rev().filter(|turn| turn.role != "assistant");
        recent
            .filter_map(Turn::mark)
            .take(2)
            .chain(system.mark())
            .for_each(|mark| *mark = Some(json!({"type": "ephemeral"})));
    }
    let tools = request.tools.iter().map(|tool| Tool { function: adapt_tool(tool, model) }).collect();
    messages.within(&Body { fields: fields(model, request), tools, messages: &messages })
}

fn adapt_tool<'a>(tool: &'a ToolSpec, model: &Model) -> Cow<'a, ToolSpec> {
    let mut adapted = Cow::Borrowed(tool);
    if let Cow::Owned(name) = encode_tool_name(&tool.name, model) {
        adapted.to_mut().name = name;
    }
    if model.is_kimi() {
        adapted.to_mut().parameters = normalize_schema(&tool.parameters);
    }
    adapted
}

fn fields(model: &Model, request: &Request) -> Map<String, Value> {
    let dialect = model.dialect;
    let limit =
        if matches!(dialect, Dialect::OpenAi | Dialect::Moonshot) { "max_completion_tokens" } else { "max_tokens" };
    let mut fields = object(json!({
        "model": model.wire_id,
        "stream": true,
        "stream_options": (dialect != Dialect::Mistral).then(|| json!({"include_usage": true})),
        limit: request.max_output,
        "prompt_cache_key": matches!(dialect, Dialect::OpenAi | Dialect::Mistral | Dialect::Moonshot).then_some(request.cache_key),
        "tool_choice": (!request.may_call_tools && !request.tools.is_empty() && dialect != Dialect::Ollama).then_some("none"),
    }));
    fields.extend(model.effort().and_then(|effort| match dialect {
        Dialect::OpenRouter => Some(("reasoning".to_owned(), json!({"effort": effort}))),
        Dialect::OpenAi if !request.tools.is_empty() => None,
        _ => Some(("reasoning_effort".to_owned(), effort.into())),
    }));
    // Kimi rejects any `temperature` or `top_p` but its own fixed values.
    fields.extend(model.sampling(model.takes_sampling.unwrap_or(!model.is_kimi())));
    // These refuse a field that they do not know.
    if !matches!(dialect, Dialect::Mistral | Dialect::Gemini | Dialect::Groq | Dialect::OpenAi) {
        fields.extend(model.options.clone().into_iter().filter(|(key, _)| !TRANSLATED.contains(&key.as_str())));
    }
    model.with_body(fields)
}

impl<'a> Turn<'a> {
    fn plain(role: &'static str, text: Cow<'a, str>) -> Turn<'a> {
        Turn { role, content: Some(Said::Plain(text)), ..Turn::default() }
    }

    /// Some models cache only up to a marked part. Every message takes that form, so none changes as the marks move on.
    fn split_into_parts(&mut self) {
        if let Some(Said::Plain(text)) = &mut self.content {
            self.content = Some(Said::Parts(vec![Part::Text { text: std::mem::take(text), cache_control: None }]));
        }
    }

    /// The place for a mark, if it ends in text.
    fn mark(&mut self) -> Option<&mut Option<Value>> {
        self.split_into_parts();
        let Some(Said::Parts(parts)) = &mut self.content else { return None };
        if let Part::Text { cache_control, .. } = parts.last_mut()? { Some(cache_control) } else { None }
    }
}

fn user<'a>(results: Vec<Answered<'a>>, content: Vec<Content<'a>>, model: &Model, messages: &mut Vec<Turn<'a>>) {
    // A tool message holds only text, so its images follow in a user message.
    let images: Vec<Content> = results.iter().flat_map(|result| result.images).map(Content::Image).collect();
    let has_results = !results.is_empty();
    messages.extend(
        results.into_iter().map(|result| Turn { tool_call_id: Some(result.id), ..Turn::plain("tool", result.text) }),
    );
    let parts = images.into_iter().chain(content).map(|content| match content {
        Content::Text(text) => Part::Text { text, cache_control: None },
        Content::Image(image) => Part::ImageUrl { image_url: json!({"url": data_url(image)}) },
    });
    let parts: Vec<Part> = parts.collect();
    if parts.is_empty() {
        return;
    }
    if has_results && model.dialect == Dialect::Mistral {
        messages.push(Turn::plain("assistant", "I have the results.".into()));
    }
    let texts: Option<Vec<&str>> =
        parts.iter().map(|part| if let Part::Text { text, .. } = part { Some(&**text) } else { None }).collect();
    let content = texts.map(|texts| Said::Plain(texts.join("\n\n").into())).unwrap_or(Said::Parts(parts));
    messages.push(Turn { role: "user", content: Some(content), ..Turn::default() });
}

fn assistant<'a>(items: Vec<Item<'a>>, model: &Model) -> Turn<'a> {
    let mut turn = Turn { role: "assistant", ..Turn::default() };
    let mut answer = Cow::from("");
    let mut reasoning = Cow::from("");
    let mut reasoning_signature = None;
    for item in items {
        match item {
            Item::Text { text, .. } => answer += text,
            Item::Reasoning { text, echo } => {
                reasoning += text;
                reasoning_signature = echo.and_then(|echo| echo["signature"].as_str()).or(reasoning_signature);
                turn.reasoning_details = turn.reasoning_details.or(echo.filter(|echo| echo.is_array()));
            }
            Item::Call { id, name, arguments, echo } => {
                let needs_signature = model.dialect == Dialect::Gemini && turn.tool_calls.is_empty();
                let waiver =
                    || Cow::Owned(json!({"google": {"thought_signature": "skip_thought_signature_validator"}}));
                let extra_content = echo.map(Cow::Borrowed).or_else(|| needs_signature.then(waiver));
                let function = Function { name: encode_tool_name(name, model), arguments };
                turn.tool_calls.push(ToolCall { id, function, extra_content });
            }
        }
    }
    let answer = Some(answer).filter(|answer| !answer.is_empty());
    // Each server takes reasoning back in its own field, and some reject the other fields.
    match model.dialect {
        // DeepSeek and Kimi require the field on every assistant message, and Kimi rejects an empty string.
        Dialect::Moonshot | Dialect::Kimi if reasoning.is_empty() => turn.reasoning_content = Some(" ".into()),
        Dialect::Moonshot | Dialect::Kimi | Dialect::DeepSeek => turn.reasoning_content = Some(reasoning.into()),
        _ if reasoning.is_empty() => {}
        Dialect::LlamaCpp => turn.reasoning_content = Some(reasoning.into()),
        Dialect::Ollama => turn.reasoning = Some(reasoning.into()),
        Dialect::Mistral => {
            let to_part = |text| Part::Text { text, cache_control: None };
            let thinking = Part::Thinking { thinking: vec![to_part(reasoning)], signature: reasoning_signature };
            let parts = [thinking].into_iter().chain(answer.map(to_part)).collect();
            return Turn { content: Some(Said::Parts(parts)), ..turn };
        }
        _ => {}
    }
    Turn { content: answer.map(Said::Plain), ..turn }
}
