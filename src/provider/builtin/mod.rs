//! The providers and models that work with no config.
//!
//! This file selects the models. `models.json` has their limits, prices and capabilities, which
//! `cargo run --example update_models` generates from the models.dev catalog.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde_json::value::RawValue;

use crate::config::{ProviderSettings, variable};

pub struct Builtin {
    pub id: &'static str,
    pub name: &'static str,
    pub variables: &'static [&'static str],
    npm: &'static str,
    /// The base URL, where the package does not imply it.
    api: Option<&'static str>,
    /// The first is the provider's default model.
    pub model_ids: &'static [&'static str],
}

pub const BUILTIN: &[Builtin] = &[
    Builtin {
        id: "anthropic",
        name: "Anthropic",
        variables: &["ANTHROPIC_API_KEY"],
        npm: "@ai-sdk/anthropic",
        api: None,
        model_ids: &[
            "claude-sonnet-5-6",
            "claude-opus-5-6",
            "claude-fable-5-2",
            "claude-haiku-5-5",
            "claude-haiku-4-5",
        ],
    },
    Builtin {
        id: "openai",
        name: "OpenAI",
        variables: &["OPENAI_API_KEY"],
        npm: "@ai-sdk/openai",
        api: None,
        model_ids: &["gpt-6.2-sol", "gpt-6.3-astra", "gpt-6.1-terra", "gpt-6-luna"],
    },
    Builtin {
        id: "openrouter",
        name: "OpenRouter",
        variables: &["OPENROUTER_API_KEY"],
        npm: "@openrouter/ai-sdk-provider",
        api: None,
        model_ids: &["anthropic/claude-sonnet-5.6", "anthropic/claude-sonnet-5.5"],
    },
    Builtin {
        id: "google",
        name: "Gemini",
        variables: &["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_API_KEY"],
        npm: "@ai-sdk/google",
        api: None,
        model_ids: &[
            "gemini-4-hydrogen",
            "gemini-4-neon",
            "gemini-4-carbon",
            "gemini-3.8-flash",
            "gemini-3.1-pro-preview",
        ],
    },
    Builtin {
        id: "deepseek",
        name: "DeepSeek",
        variables: &["DEEPSEEK_API_KEY"],
        npm: "@ai-sdk/deepseek",
        api: None,
        model_ids: &["deepseek-v4-pro", "deepseek-flash"],
    },
    Builtin {
        id: "xai",
        name: "xAI",
        variables: &["XAI_API_KEY"],
        npm: "@ai-sdk/xai",
        api: None,
        model_ids: &["grok-4.7"],
    },
    Builtin {
        id: "mistral",
        name: "Mistral",
        variables: &["MISTRAL_API_KEY"],
        npm: "@ai-sdk/mistral",
        api: None,
        model_ids: &["mistral-large-latest", "mistral-medium-latest", "mistral-small-latest"],
    },
    Builtin {
        id: "groq",
        name: "Groq",
        variables: &["GROQ_API_KEY"],
        npm: "@ai-sdk/groq",
        api: None,
        model_ids: &["openai/gpt-oss-120b", "qwen/qwen3.8-27b"],
    },
    Builtin {
        id: "moonshotai",
        name: "Kimi",
        variables: &["MOONSHOT_API_KEY", "KIMI_API_KEY"],
        npm: "@ai-sdk/openai-compatible",
        api: Some("https://api.moonshot.ai/v1"),
        model_ids: &["kimi-k3.1-pro", "kimi-k3.2-flash", "kimi-k3"],
    },
];

/// Each provider's models as JSON, which is parsed only for a provider that is used.
static MODELS_BY_PROVIDER: LazyLock<HashMap<&str, &RawValue>> =
    LazyLock::new(|| serde_json::from_str(include_str!("models.json")).expect("models.json is a JSON object"));

/// The variables that hold keys, which commands do not get.
pub fn key_variables() -> impl Iterator<Item = &'static str> {
    BUILTIN
        .iter()
        .flat_map(|provider| provider.variables)
        .copied()
        .chain(super::local::list_key_variables())
        .chain(["ANTHROPIC_AUTH_TOKEN", "OPENCODE_AUTH_CONTENT"])
}

impl Builtin {
    pub(super) fn settings(&self) -> ProviderSettings {
        let models = MODELS_BY_PROVIDER[self.id].get();
        let mut settings = ProviderSettings {
            npm: Some(self.npm.into()),
            api: self.api.map(Into::into),
            env: self.variables.iter().map(|name| (*name).into()).collect(),
            models: serde_json::from_str(models).expect("models.json matches `ModelSettings`"),
            ..ProviderSettings::default()
        };
        // The vendors' own SDKs read these, and Anthropic's takes the address without its version.
        settings.options.base_url = match self.id {
            "openai" => variable("OPENAI_BASE_URL"),
            "anthropic" => variable("ANTHROPIC_BASE_URL")
                .map(|url| format!("{}/v1", url.trim_end_matches('/').trim_end_matches("/v1"))),
            _ => None,
        };
        settings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_generated_table_has_exactly_the_selected_models() {
        for provider in BUILTIN {
            let models = provider.settings().models;
            assert_eq!(Vec::from_iter(models.keys()), provider.model_ids, "run `cargo run --example update_models`");
            for (id, model) in models {
                assert!(model.limit.context.is_some() && model.limit.output.is_some() && model.cost.is_some(), "{id}");
            }
        }
    }
}
