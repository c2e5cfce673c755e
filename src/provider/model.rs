//! A model, resolved to all that a request needs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use reqwest::header::HeaderMap;
use serde_json::{Map, Value};
use url::Url;

use super::StreamTimeouts;
use super::billing::calculate_cost;
use crate::config::Price;
use crate::mcp::Secrets;
use crate::session::Usage;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Anthropic,
    Responses,
    Chat,
}

/// Servers whose rules differ from the plain protocol.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Plain,
    OpenAi,
    OpenRouter,
    DeepSeek,
    /// Moonshot's own server.
    Moonshot,
    /// A Kimi model behind a gateway.
    Kimi,
    Groq,
    Mistral,
    Gemini,
    Ollama,
    LlamaCpp,
    Xai,
}

#[derive(Clone)]
pub struct Model {
    /// `provider/model`.
    pub reference: String,
    pub wire_id: String,
    pub protocol: Protocol,
    pub dialect: Dialect,
    pub url: Url,
    /// Credentials included.
    pub headers: HeaderMap,
    /// Where its provider looks for a key.
    pub key_variables: Vec<String>,
    /// The most tokens that a request and its reply may have.
    pub window: u64,
    pub max_output: u64,
    pub price: Option<Price>,
    pub sees_images: bool,
    pub calls_tools: bool,
    pub reasons: bool,
    /// Whether it accepts `temperature` and `top_p`, if that is known.
    pub takes_sampling: Option<bool>,
    /// The AI SDK's provider options, with `temperature` and `top_p` among them.
    pub options: Map<String, Value>,
    pub body: Map<String, Value>,
    pub timeouts: StreamTimeouts,
    /// Set once a gateway has rejected `eager_input_streaming`, so that later requests omit it.
    pub(super) rejects_eager_streaming: Arc<AtomicBool>,
    /// Lowered once the provider has rejected a larger output limit, so that later requests stay within it.
    pub(super) accepted_output: Arc<AtomicU64>,
    /// On this machine or its own network, where it may serve one request at a time.
    pub is_local: bool,
}

impl Model {
    pub fn effort(&self) -> Option<&str> {
        ["effort", "reasoningEffort"].iter().find_map(|key| self.options.get(*key)?.as_str())
    }

    pub(super) fn is_kimi(&self) -> bool {
        matches!(self.dialect, Dialect::Moonshot | Dialect::Kimi) || self.wire_id.contains("kimi")
    }

    pub(super) fn secrets(&self) -> Secrets {
        let headers = self.headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        Secrets::of_request(Some(&self.url), headers)
    }

    pub(super) fn sampling(&self, is_accepted: bool) -> impl Iterator<Item = (String, Value)> {
        let keys = ["temperature", "top_p"].into_iter().filter(move |_| is_accepted);
        keys.filter_map(|key| Some((key.to_owned(), self.options.get(key)?.clone())))
    }

    /// `fields`, with the user's raw body fields over them.
    pub(super) fn with_body(&self, mut fields: Map<String, Value>) -> Map<String, Value> {
        merge(&mut fields, &self.body);
        fields.retain(|_, value| !value.is_null());
        fields
    }

    /// US dollars.
    pub fn cost(&self, usage: Usage) -> f64 {
        self.price.as_ref().map_or(0.0, |price| calculate_cost(price, usage, None))
    }
}

pub(super) fn merge(into: &mut Map<String, Value>, over: &Map<String, Value>) {
    for (key, value) in over {
        match (into.get_mut(key), value) {
            (Some(Value::Object(inner)), Value::Object(over)) => merge(inner, over),
            _ => drop(into.insert(key.clone(), value.clone())),
        }
    }
}

pub(super) fn object(value: Value) -> Map<String, Value> {
    if let Value::Object(fields) = value { fields } else { Map::new() }
}
