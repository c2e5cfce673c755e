//! Deltas are for display. Each item's `done` event is the record.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::provider::billing::parse_reported_cost;
use crate::provider::stream::{Decoder, Flow};
use crate::provider::{Channel, Draft, ProviderError};
use crate::session::{Block, Flaw, Stop, Usage};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    output_index: Option<u64>,
    delta: Value,
    item: Value,
    response: Value,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Prose(Channel),
    Call,
}

struct Open {
    index: Option<u64>,
    kind: Kind,
    at: usize,
    is_done: bool,
}

#[derive(Default)]
pub struct Events {
    items: Vec<Open>,
}

impl Decoder for Events {
    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, ProviderError> {
        let event: Event = serde_json::from_str(data).map_err(ProviderError::garbled)?;
        let kind = match event.kind.strip_prefix("response.").unwrap_or(&event.kind) {
            "output_text.delta" | "refusal.delta" => Kind::Prose(Channel::Text),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => Kind::Prose(Channel::Reasoning),
            "function_call_arguments.delta" => Kind::Call,
            other => return self.structure(other, &event, data, draft),
        };
        let at = self.find(event.output_index, kind, &Value::Null, draft).at;
        draft.append(at, event.delta.as_str().unwrap_or_default());
        Ok(Flow::Continue)
    }
}

impl Events {
    fn structure(&mut self, name: &str, event: &Event, data: &str, draft: &mut Draft) -> Result<Flow, ProviderError> {
        let response = &event.response;
        match (name, kind_of(&event.item)) {
            ("output_item.added", Some(kind)) => self.open(event.output_index, kind, &event.item, draft),
            ("output_item.done", Some(kind)) => self.close(event.output_index, kind, &event.item, draft),
            ("completed" | "incomplete", _) => {
                // For a server that sends only the end, or no `done` for its last item.
                let has_items = !self.items.is_empty();
                for (index, item) in (0..).zip(response["output"].as_array().into_iter().flatten()) {
                    let is_open = self.items.iter().any(|open| open.index == Some(index) && !open.is_done);
                    if let Some(kind) = kind_of(item).filter(|_| is_open || !has_items) {
                        self.close(Some(index), kind, item, draft);
                    }
                }
                record_usage(response, draft);
                match response["incomplete_details"]["reason"].as_str().filter(|_| name == "incomplete") {
                    Some(reason) => draft.set_stop_reason(reason),
                    None => draft.stop = Some(if name == "incomplete" { Stop::MaxTokens } else { Stop::EndTurn }),
                }
                return Ok(Flow::Done);
            }
            ("failed", _) => {
                record_usage(response, draft);
                return Err(ProviderError::from_event(&json!({"error": response["error"]})));
            }
            ("keepalive", _) => return Ok(Flow::KeepAlive),
            ("error", _) => {
                return Err(ProviderError::from_event(&serde_json::from_str(data).map_err(ProviderError::garbled)?));
            }
            _ => {}
        }
        Ok(Flow::Continue)
    }

    fn open(&mut self, index: Option<u64>, kind: Kind, item: &Value, draft: &mut Draft) {
        let at = match kind {
            Kind::Prose(channel) => draft.open(channel),
            Kind::Call => {
                draft.open_call(item["call_id"].as_str().unwrap_or_default(), item["name"].as_str().unwrap_or_default())
            }
        };
        self.items.push(Open { index, kind, at, is_done: false });
    }

    /// Item ids are no use here: some servers change them, and llama.cpp sends neither them nor an index.
    fn find(&mut self, index: Option<u64>, kind: Kind, item: &Value, draft: &mut Draft) -> &mut Open {
        let is_it = |open: &Open| match (index.zip(open.index), &draft.blocks[open.at], item["call_id"].as_str()) {
            (Some((wanted, own)), ..) => wanted == own,
            (None, Block::Call(call), Some(id)) => call.wire_id == id,
            _ => !open.is_done,
        };
        let position = self.items.iter().rposition(|open| open.kind == kind && is_it(open)).unwrap_or_else(|| {
            self.open(index, kind, item, draft);
            self.items.len() - 1
        });
        &mut self.items[position]
    }

    fn close(&mut self, index: Option<u64>, kind: Kind, item: &Value, draft: &mut Draft) {
        let open = self.find(index, kind, item, draft);
        open.is_done = true;
        let at = open.at;
        let kept: &[&str] = match kind {
            Kind::Prose(Channel::Reasoning) => &["type", "id", "status", "summary", "encrypted_content"],
            _ => &["id", "phase"],
        };
        let echo = kept.iter().filter(|key| !item[key].is_null()).map(|key| ((*key).to_owned(), item[key].clone()));
        draft.set_echo(at, Value::Object(echo.collect()));

        match &mut draft.blocks[at] {
            Block::Call(call) => {
                draft.size += item["arguments"].as_str().map_or(0, str::len).saturating_sub(call.arguments.len());
                for (key, field) in
                    [("call_id", &mut call.wire_id), ("name", &mut call.name), ("arguments", &mut call.arguments)]
                {
                    item[key]
                        .as_str()
                        .filter(|text| !text.is_empty())
                        .into_iter()
                        .for_each(|text| *field = text.to_owned());
                }
                call.flaw = (item["status"] == "incomplete").then_some(Flaw::CutOff);
            }
            Block::Text(prose) | Block::Reasoning(prose) => {
                let parts =
                    ["summary", "content"].into_iter().flat_map(|key| item[key].as_array().into_iter().flatten());
                let whole: String =
                    parts.filter_map(|part| part["text"].as_str().or(part["refusal"].as_str())).collect();
                match whole.strip_prefix(&prose.text) {
                    Some(rest) => draft.append(at, rest),
                    None if !whole.is_empty() => {
                        draft.size += whole.len().saturating_sub(prose.text.len());
                        prose.text = whole;
                    }
                    None => {}
                }
            }
        }
    }
}

fn kind_of(item: &Value) -> Option<Kind> {
    match item["type"].as_str()? {
        "message" => Some(Kind::Prose(Channel::Text)),
        "reasoning" => Some(Kind::Prose(Channel::Reasoning)),
        "function_call" => Some(Kind::Call),
        _ => None,
    }
}

fn record_usage(response: &Value, draft: &mut Draft) {
    draft.usage = parse_usage(&response["usage"]);
    draft.cost = parse_reported_cost(&response["usage"]);
    draft.service_tier = response["service_tier"].as_str().map(str::to_owned);
}

fn parse_usage(counts: &Value) -> Option<Usage> {
    let get_detail = |key: &str| counts["input_tokens_details"][key].as_u64().unwrap_or(0);
    let input = counts["input_tokens"].as_u64()?;
    let cache_read = get_detail("cached_tokens");
    Some(Usage {
        // xAI sometimes excludes the cached tokens from `input_tokens`.
        input: if cache_read > input { input.saturating_add(cache_read) } else { input },
        output: counts["output_tokens"].as_u64().unwrap_or(0),
        cache_read,
        cache_write: get_detail("cache_write_tokens"),
    })
}
