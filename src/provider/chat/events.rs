use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::thoughts::Thoughts;
use crate::provider::billing::parse_reported_cost;
use crate::provider::stream::{Decoder, Flow};
use crate::provider::{Channel, Draft, ProviderError};
use crate::session::{Block, Usage};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Value,
    x_groq: Value,
    service_tier: Value,
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    delta: Option<Delta>,
    finish_reason: Option<String>,
    native_finish_reason: Value,
    usage: Value,
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta {
    content: Value,
    refusal: Value,
    reasoning_content: Value,
    reasoning: Value,
    reasoning_details: Option<Vec<Value>>,
    tool_calls: Option<Vec<Value>>,
}

#[derive(Default)]
pub struct Events {
    /// The index that the server gave each call, and the call's place in the draft.
    calls: Vec<(Option<u64>, usize)>,
    /// OpenRouter's reasoning, which goes back to it unchanged.
    details: Vec<Value>,
    thoughts: Thoughts,
}

impl Decoder for Events {
    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, ProviderError> {
        if data.trim() == "[DONE]" {
            self.closed(draft);
            return Ok(Flow::Done);
        }
        let chunk: Chunk = serde_json::from_str(data).map_err(ProviderError::garbled)?;
        let choice = chunk.choices.into_iter().flatten().next().unwrap_or_default();
        // Groq and Kimi each have a second location for the usage.
        let reported_usage = [&chunk.usage, &chunk.x_groq["usage"], &choice.usage].into_iter().find_map(usage);
        draft.usage = reported_usage.or(draft.usage);
        draft.cost = parse_reported_cost(&chunk.usage).or(draft.cost);
        if let Value::String(service_tier) = chunk.service_tier {
            draft.service_tier = Some(service_tier);
        }
        self.delta(choice.delta.unwrap_or_default(), draft);
        if let Some(error) = [chunk.error, choice.error].into_iter().find(|error| !error.is_null()) {
            return Err(ProviderError::from_event(&error));
        }
        // OpenRouter reports Gemini's malformed replies as `stop`, with the cause in `native_finish_reason`.
        let malformed_reason = choice.native_finish_reason.as_str().filter(|reason| reason.starts_with("MALFORMED"));
        // Some servers send one of these strings in place of `null` until the last chunk.
        let finish_reason = choice.finish_reason.as_deref().filter(|reason| !matches!(*reason, "" | "null"));
        if let Some(reason) = malformed_reason.or(finish_reason) {
            draft.set_stop_reason(reason);
        }
        Ok(Flow::Continue)
    }

    fn closed(&mut self, draft: &mut Draft) -> bool {
        self.thoughts.flush(draft);
        if !self.details.is_empty() {
            let at = draft.blocks.iter().position(|block| matches!(block, Block::Reasoning(_))).unwrap_or_else(|| {
                draft.blocks.insert(0, Block::Reasoning(Default::default()));
                0
            });
            draft.set_echo(at, Value::Array(std::mem::take(&mut self.details)));
        }
        draft.stop.is_some() || draft.stop_error.is_some()
    }
}

impl Events {
    fn delta(&mut self, delta: Delta, draft: &mut Draft) {
        // A server that sends both fields sends the same text in each.
        let reasoning = [&delta.reasoning_content, &delta.reasoning]
            .into_iter()
            .filter_map(Value::as_str)
            .find(|text| !text.is_empty());
        draft.say(Channel::Reasoning, reasoning.unwrap_or_default());
        for detail in delta.reasoning_details.into_iter().flatten() {
            draft.size += detail.to_string().len();
            self.merge_detail(detail);
        }
        for part in delta.content.as_array().into_iter().flatten() {
            let thoughts = part["thinking"].as_array().into_iter().flatten();
            thoughts.for_each(|thought| draft.say(Channel::Reasoning, text(&thought["text"])));
            if let Some(signature) = part["signature"].as_str() {
                let index = draft.current(Channel::Reasoning);
                draft.set_echo(index, json!({"signature": signature}));
            }
            draft.say(Channel::Text, text(&part["text"]));
        }
        self.thoughts.push(text(&delta.content), draft);
        draft.say(Channel::Text, text(&delta.refusal));
        for fragment in delta.tool_calls.into_iter().flatten() {
            self.thoughts.flush(draft);
            self.call_fragment(&fragment, draft);
        }
    }

    fn merge_detail(&mut self, detail: Value) {
        let continues = |known: &&mut Value| {
            known["index"] == detail["index"]
                && known["type"] == detail["type"]
                && detail["type"] != "reasoning.encrypted"
        };
        let (Some(Value::Object(known)), Some(fields)) =
            (self.details.last_mut().filter(continues), detail.as_object())
        else {
            return self.details.push(detail);
        };
        for (key, value) in fields.iter().filter(|(_, value)| !value.is_null() && *value != "") {
            match known.get_mut(key) {
                Some(Value::String(so_far)) if key == "text" || key == "summary" => *so_far += text(value),
                _ => drop(known.insert(key.clone(), value.clone())),
            }
        }
    }

    fn call_fragment(&mut self, fragment: &Value, draft: &mut Draft) {
        let (index, id, name) =
            (fragment["index"].as_u64(), text(&fragment["id"]), text(&fragment["function"]["name"]));
        let arguments = match &fragment["function"]["arguments"] {
            whole @ Value::Object(_) => whole.to_string(),
            piece => text(piece).to_owned(),
        };
        let same_index = self.calls.iter().filter(|(own, _)| index.is_none() || *own == index);
        let mut candidates = same_index
            .rev()
            .filter_map(|(_, at)| if let Block::Call(call) = &draft.blocks[*at] { Some((*at, call)) } else { None });
        let continued = candidates
            .find(|(_, call)| id.is_empty() || call.wire_id.is_empty() || call.wire_id == id)
            .filter(|(_, call)| {
                // With no id or index to go by, a name after whole arguments starts the next call.
                let is_next = !name.is_empty()
                    && !call.name.is_empty()
                    && (!arguments.is_empty() || call.wire_id != id || id.is_empty());
                let is_whole = || {
                    call.arguments.trim_end().ends_with('}')
                        && serde_json::from_str::<IgnoredAny>(&call.arguments).is_ok()
                };
                !(is_next && (call.name != *name || is_whole()))
            });
        let at = continued.map(|(at, _)| at).unwrap_or_else(|| {
            let at = draft.open_call(id, name);
            self.calls.push((index, at));
            at
        });
        if let Some(call) = draft.call(at) {
            for (field, value) in [(&mut call.wire_id, id), (&mut call.name, name)] {
                if field.is_empty() {
                    *field = value.to_owned();
                }
            }
        }
        draft.append(at, &arguments);
        if fragment["extra_content"].is_object() {
            draft.set_echo(at, fragment["extra_content"].clone());
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn usage(counts: &Value) -> Option<Usage> {
    let input = counts["prompt_tokens"].as_u64()?;
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let details = &counts["prompt_tokens_details"];
    let cache_read_fields = [
        &details["cached_tokens"],
        &counts["prompt_cache_hit_tokens"], // DeepSeek
        &counts["cached_tokens"],           // Kimi
        &counts["num_cached_tokens"],       // Mistral
    ];
    Some(Usage {
        input,
        // xAI and Gemini leave reasoning out of the completion, though not out of the total.
        output: count(&counts["completion_tokens"]).max(count(&counts["total_tokens"]).saturating_sub(input)),
        cache_read: cache_read_fields.into_iter().map(count).max().unwrap_or(0),
        cache_write: count(&details["cache_write_tokens"]),
    })
}
