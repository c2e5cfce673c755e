use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::provider::billing::parse_reported_cost;
use crate::provider::stream::{Decoder, Flow};
use crate::provider::{Channel, Draft, ProviderError};
use crate::session::{Flaw, Stop, Usage};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    index: u64,
    delta: Option<Delta>,
    content_block: Value,
    message: Value,
    usage: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta {
    text: Option<String>,
    thinking: Option<String>,
    partial_json: Option<String>,
    signature: Option<String>,
    stop_reason: Option<String>,
    stop_details: Value,
}

#[derive(Default)]
pub struct Events {
    /// Where each of the stream's blocks is in the draft. Server tools and unknown blocks have no place.
    places: HashMap<u64, usize>,
    /// Arguments that came whole with a call's first event, for when no deltas follow.
    inputs: HashMap<u64, String>,
    uncached_input: u64,
}

impl Decoder for Events {
    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, ProviderError> {
        let event: Event = serde_json::from_str(data).map_err(ProviderError::garbled)?;
        let delta = event.delta.unwrap_or_default();
        match (event.kind.as_str(), self.places.get(&event.index).copied()) {
            ("content_block_delta", Some(at)) => {
                draft.append(at, &delta.text.or(delta.thinking).or(delta.partial_json).unwrap_or_default());
                sign(draft, at, delta.signature.as_deref());
            }
            ("content_block_start", _) => self.start(event.index, &event.content_block, draft),
            ("content_block_stop", Some(at)) => {
                if let Some((input, call)) =
                    self.inputs.remove(&event.index).zip(draft.call(at).filter(|call| call.arguments.is_empty()))
                {
                    call.arguments = input;
                }
            }
            ("message_start", _) => self.count(&event.message["usage"], draft),
            ("message_delta", _) => {
                self.count(&event.usage, draft);
                match delta.stop_reason.as_deref() {
                    None | Some("") => {}
                    Some("schema_enforcement_failed") => mark_calls_malformed(draft),
                    Some(reason) => draft.set_stop_reason(reason),
                }
                if let Some(explanation) = delta.stop_details["explanation"].as_str() {
                    draft.refusal_explanation = Some(explanation.to_owned());
                }
            }
            ("message_stop", _) => return Ok(Flow::Done),
            ("ping", _) => return Ok(Flow::KeepAlive),
            ("error", _) => {
                return Err(ProviderError::from_event(&serde_json::from_str(data).map_err(ProviderError::garbled)?));
            }
            _ => {}
        }
        Ok(Flow::Continue)
    }
}

impl Events {
    fn start(&mut self, index: u64, block: &Value, draft: &mut Draft) {
        let text = |key: &str| block[key].as_str().unwrap_or_default();
        let at = match text("type") {
            "text" => draft.open(Channel::Text),
            "thinking" | "redacted_thinking" => draft.open(Channel::Reasoning),
            "tool_use" => draft.open_call(text("id"), text("name")),
            _ => return,
        };
        self.places.insert(index, at);
        draft.append(at, &format!("{}{}", text("text"), text("thinking")));
        sign(draft, at, block["signature"].as_str());
        if text("type") == "redacted_thinking" {
            draft.set_echo(at, json!({"data": text("data")}));
        }
        if block["input"].as_object().is_some_and(|input| !input.is_empty()) {
            self.inputs.insert(index, block["input"].to_string());
        }
    }

    /// The counts are running totals, and a later event may leave some out.
    fn count(&mut self, counts: &Value, draft: &mut Draft) {
        if counts.is_object() {
            let old = draft.usage.unwrap_or_default();
            let latest = |key: &str, old: u64| counts[key].as_u64().unwrap_or(old);
            self.uncached_input = latest("input_tokens", self.uncached_input);
            let cache_read = latest("cache_read_input_tokens", old.cache_read);
            let cache_write = latest("cache_creation_input_tokens", old.cache_write);
            let input = self.uncached_input.saturating_add(cache_read).saturating_add(cache_write);
            draft.usage = Some(Usage { input, output: latest("output_tokens", old.output), cache_read, cache_write });
            draft.cost = parse_reported_cost(counts).or(draft.cost);
            if let Some(speed) = counts["speed"].as_str() {
                draft.service_tier = Some(speed.to_owned());
            }
        }
    }
}

fn sign(draft: &mut Draft, at: usize, signature: Option<&str>) {
    if let Some(signature) = signature.filter(|signature| !signature.is_empty()) {
        draft.set_echo(at, json!({"signature": signature}));
    }
}

fn mark_calls_malformed(draft: &mut Draft) {
    for index in 0..draft.blocks.len() {
        if let Some(call) = draft.call(index) {
            call.flaw = Some(Flaw::Malformed("they do not fit the schema".into()));
        }
    }
    draft.stop = Some(Stop::EndTurn);
}
