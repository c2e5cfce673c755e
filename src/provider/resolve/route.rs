//! From a package's name and an address to a protocol, a dialect and a URL.

use url::Url;

use super::environment::expand_base_url;
use crate::host::http;
use crate::provider::model::{Dialect, Protocol};

const COMPATIBLE: &str = "@ai-sdk/openai-compatible";

/// The package, its protocol, and its address where the config gives none.
const PACKAGES: &[(&str, Protocol, &str)] = &[
    ("@ai-sdk/anthropic", Protocol::Anthropic, "https://api.anthropic.com/v1"),
    ("@ai-sdk/openai", Protocol::Responses, "https://api.openai.com/v1"),
    (COMPATIBLE, Protocol::Chat, ""),
    ("@openrouter/ai-sdk-provider", Protocol::Chat, "https://openrouter.ai/api/v1"),
    ("@ai-sdk/google", Protocol::Chat, "https://generativelanguage.googleapis.com/v1beta/openai"),
    ("@ai-sdk/deepseek", Protocol::Chat, "https://api.deepseek.com"),
    ("@ai-sdk/xai", Protocol::Responses, "https://api.x.ai/v1"),
    ("@ai-sdk/mistral", Protocol::Chat, "https://api.mistral.ai/v1"),
    ("@ai-sdk/groq", Protocol::Chat, "https://api.groq.com/openai/v1"),
    ("@ai-sdk/cerebras", Protocol::Chat, "https://api.cerebras.ai/v1"),
    ("@ai-sdk/togetherai", Protocol::Chat, "https://api.together.xyz/v1"),
];

/// A word that marks the dialect in a provider's id, its package or its host.
const DIALECTS: &[(&str, Dialect)] = &[
    ("openrouter", Dialect::OpenRouter),
    ("deepseek", Dialect::DeepSeek),
    ("moonshot", Dialect::Moonshot),
    ("kimi", Dialect::Kimi),
    ("groq", Dialect::Groq),
    ("mistral", Dialect::Mistral),
    ("google", Dialect::Gemini),
    ("gemini", Dialect::Gemini),
    ("ollama", Dialect::Ollama),
    ("llama.cpp", Dialect::LlamaCpp),
    ("llama-cpp", Dialect::LlamaCpp),
    ("llamacpp", Dialect::LlamaCpp),
    ("api.x.ai", Dialect::Xai),
    ("@ai-sdk/xai", Dialect::Xai),
    ("api.openai.com", Dialect::OpenAi),
];

pub struct Route {
    pub protocol: Protocol,
    pub dialect: Dialect,
    pub url: Url,
}

pub fn route(provider: &str, package: Option<&str>, base: Option<&str>) -> Result<Route, String> {
    let package = package.unwrap_or(COMPATIBLE).trim_start_matches("aisdk:");
    let unversioned = package.rsplit_once('@').filter(|(name, _)| !name.is_empty()).map_or(package, |(name, _)| name);
    let Some((_, protocol, default)) = PACKAGES.iter().find(|(name, ..)| *name == unversioned) else {
        return Err(format!(
            "Provider `{provider}` needs the package `{package}`, whose protocol Sculler does not speak. \
             It speaks those of @ai-sdk/anthropic, @ai-sdk/openai and {COMPATIBLE}."
        ));
    };
    let key = format!("`provider.{provider}.options.baseURL`");
    let base = base.or(Some(default)).filter(|base| !base.is_empty());
    let base = base.ok_or_else(|| format!("Provider `{provider}` has no address. Set {key}."))?;
    let base = expand_base_url(base)
        .map_err(|name| format!("The base URL of provider `{provider}` needs the environment variable {name}."))?;
    let url = Url::parse(base.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| format!("{key} must be an address that starts with http:// or https://."))?;
    http::replace_unspecified_host(&mut url);

    let names = [url.host_str().unwrap_or_default(), unversioned, provider];
    let marked = names.iter().find_map(|name| DIALECTS.iter().find(|(word, _)| name.contains(word)));
    let dialect = marked.map_or(Dialect::Plain, |(_, dialect)| *dialect);
    let folder = url.path().trim_end_matches('/');
    let endpoint = match protocol {
        Protocol::Anthropic => "messages",
        Protocol::Responses => "responses",
        // An address for Gemini's own protocol has the compatible one just below it.
        Protocol::Chat if dialect == Dialect::Gemini && folder.ends_with("/v1beta") => "openai/chat/completions",
        Protocol::Chat => "chat/completions",
    };
    url.set_path(&format!("{folder}/{endpoint}"));
    Ok(Route { protocol: *protocol, dialect, url })
}
