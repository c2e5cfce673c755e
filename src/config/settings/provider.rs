//! Providers and their models.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

/// Also the shape of a provider in the models.dev catalog.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ProviderSettings {
    /// The AI SDK package whose protocol the provider speaks.
    pub npm: Option<String>,
    pub name: Option<String>,
    /// The base address, unless `options.baseURL` gives one.
    pub api: Option<String>,
    /// Variables that may hold the key.
    pub env: Vec<String>,
    /// If given, only these models can be used.
    pub whitelist: Option<Vec<String>>,
    /// These models cannot be used.
    pub blacklist: Vec<String>,
    pub options: ProviderOptions,
    /// Fields added to each request as they are.
    pub body: Map<String, Value>,
    pub models: IndexMap<String, ModelSettings>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ProviderOptions {
    pub api_key: Option<String>,
    /// Sent as a Bearer token, whatever the protocol.
    pub auth_token: Option<String>,
    #[serde(rename = "baseURL")]
    pub base_url: Option<String>,
    pub headers: IndexMap<String, String>,
    /// The wait for the first token, unless `headerTimeout` gives one.
    pub timeout: Option<Timeout>,
    /// The wait for the first token.
    pub header_timeout: Option<Timeout>,
    /// The longest silence in a reply.
    pub chunk_timeout: Option<Timeout>,
    /// The longest duration of one reply.
    pub total_timeout: Option<Timeout>,
}

/// Milliseconds, or `false` for no limit.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected milliseconds or false")]
pub enum Timeout {
    Milliseconds(u64),
    Enabled(bool),
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ModelSettings {
    /// The id sent to the provider, if it differs from the key.
    pub id: Option<String>,
    pub name: Option<String>,
    pub limit: TokenLimits,
    pub cost: Option<Price>,
    pub reasoning: Option<bool>,
    pub reasoning_options: Vec<Value>,
    /// Whether the model accepts `temperature` and `top_p`.
    pub temperature: Option<bool>,
    pub tool_call: Option<bool>,
    /// Whether the model accepts images, unless `modalities` says.
    pub attachment: Option<bool>,
    pub modalities: Modalities,
    /// Set if the model wants its reasoning back, as `{"field": "reasoning_content"}`.
    pub interleaved: Option<Value>,
    /// A protocol or address for this model alone.
    pub provider: ModelRoute,
    pub disabled: bool,
    /// Provider options, such as `reasoningEffort`.
    pub options: Map<String, Value>,
    pub headers: IndexMap<String, String>,
    /// Fields added to each request as they are.
    pub body: Map<String, Value>,
    /// Named sets of options.
    pub variants: IndexMap<String, Map<String, Value>>,
}

/// In tokens.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TokenLimits {
    pub context: Option<u64>,
    pub input: Option<u64>,
    pub output: Option<u64>,
}

/// US dollars per million tokens.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
    /// Prices for prompts above `tier.size` tokens.
    pub tiers: Vec<Price>,
    pub tier: Option<Tier>,
    pub context_over_200k: Option<Box<Price>>,
    /// The factor on all prices for each service tier, such as `{"flex": 0.5}`.
    pub service_tiers: IndexMap<String, f64>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tier {
    pub size: u64,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Modalities {
    pub input: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ModelRoute {
    pub npm: Option<String>,
    pub api: Option<String>,
}
