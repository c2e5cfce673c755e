//! From `provider/model` to a `Model`.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value};

use super::environment::list_key_variables;
use super::route::{Route, route};
use super::{Layers, Providers};
use crate::config::{AgentSettings, Timeout};
use crate::host::http;
use crate::provider::model::{Dialect, Model, Protocol, merge};
use crate::provider::{StreamTimeouts, catalog, local};
use crate::session::{Failure, FailureKind};

/// For a model that nothing describes.
const CAUTIOUS_WINDOW: u64 = 64_000;
const CAUTIOUS_OUTPUT: u64 = 8192;

const NO_MODEL: &str = "Sculler has no model yet. Add one, then try again:\n\
    - Hosted: run `sculler auth login`, or set a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY.\n\
    - Local: start Ollama, LM Studio or llama.cpp, and Sculler will find it.";

impl Providers {
    pub fn no_model() -> Failure {
        Failure::new(FailureKind::Credentials, NO_MODEL)
    }

    /// Options apply in this order: the model's, the agent's, the variant's.
    pub async fn resolve(
        &self,
        reference: &str,
        variant: Option<&str>,
        agent: &AgentSettings,
    ) -> Result<Model, Failure> {
        let (layers, name) = self.usable_layers(reference)?;
        let base = (layers.pick(|layer| layer.options.base_url.as_deref()))
            .or_else(|| layers.pick_for(name, |model| model.provider.api.as_deref()))
            .or_else(|| layers.pick(|layer| layer.api.as_deref()));
        let package = layers
            .pick_for(name, |model| model.provider.npm.as_deref())
            .or_else(|| layers.pick(|layer| layer.npm.as_deref()));
        let Route { protocol, dialect, url } = route(layers.id, package, base).map_err(misconfigured)?;
        let wire_id = layers.pick_for(name, |model| model.id.clone()).unwrap_or_else(|| name.to_owned());

        let limit = |field: fn(&crate::config::TokenLimits) -> Option<u64>| {
            layers.pick_for(name, |model| field(&model.limit).filter(|size| *size > 0))
        };
        let window = match limit(|limit| limit.input).or_else(|| limit(|limit| limit.context)) {
            Some(window) => window,
            None if self.local.contains_key(layers.id) && layers.id == "ollama" => {
                local::ollama_window(&self.get_local_endpoint(layers.id), &wire_id).await
            }
            None => CAUTIOUS_WINDOW,
        };
        let lists_images = |kinds: &Vec<String>| kinds.iter().any(|kind| kind == "image");
        let (options, body) = tuning(&layers, name, variant, agent)?;
        let key = self.key(&layers).map(|(key, _)| key);
        let is_local = http::is_loopback(&url) || url.scheme() == "http";
        let reasons = layers.pick_for(name, |model| model.reasoning).unwrap_or(false);
        Ok(Model {
            reference: reference.to_owned(),
            dialect: if dialect == Dialect::Plain { dialect_of_model(&layers, name, &wire_id) } else { dialect },
            headers: headers(&layers, name, protocol, key.as_deref(), agent)?,
            max_output: limit(|limit| limit.output).unwrap_or(CAUTIOUS_OUTPUT.min(window / 4)),
            price: layers.pick_for(name, |model| model.cost.clone()),
            sees_images: layers
                .pick_for(name, |model| model.modalities.input.as_ref().map(lists_images).or(model.attachment))
                .unwrap_or(true),
            calls_tools: layers.pick_for(name, |model| model.tool_call).unwrap_or(true),
            reasons,
            takes_sampling: layers.pick_for(name, |model| model.temperature),
            timeouts: resolve_timeouts(&layers, protocol, is_local, reasons),
            rejects_eager_streaming: Default::default(),
            accepted_output: Arc::new(u64::MAX.into()),
            is_local,
            key_variables: layers.layers.iter().flat_map(list_key_variables).cloned().collect(),
            wire_id,
            protocol,
            url,
            window,
            options,
            body,
        })
    }

    /// Fails unless the provider is known, allowed and has what it needs.
    pub fn check(&self, reference: &str) -> Result<(), Failure> {
        self.usable_layers(reference).map(drop)
    }

    pub fn check_variant(&self, reference: &str, variant: &str) -> Result<(), Failure> {
        self.usable_layers(reference).and_then(|(layers, name)| check_variant(&layers, name, variant))
    }

    fn usable_layers<'a>(&self, reference: &'a str) -> Result<(Layers<'a>, &'a str), Failure> {
        let parts = reference.split_once('/').filter(|(id, name)| !id.is_empty() && !name.is_empty());
        let (id, name) = parts.ok_or_else(|| {
            misconfigured(format!("`{reference}` is not of the form provider/model. `sculler models` lists them."))
        })?;
        let mut layers = self.layers(id, true);
        if layers.pick_for(name, |model| model.limit.context).is_none() && !local::is_server(id) {
            layers.layers.splice(..0, catalog::from_opencode(&self.dirs, id));
        }
        if !self.is_allowed(id) || !layers.allows(name) {
            return Err(misconfigured(format!(
                "The config does not allow `{reference}`. `sculler models` lists what it does."
            )));
        }
        if layers.layers.is_empty() {
            return Err(misconfigured(match local::is_server(id) {
                true => format!(
                    "No running {id} server with a model was found. If it requires a token, run `sculler auth login {id}`."
                ),
                false => {
                    format!("There is no provider `{id}`. Add it to the config, or run `sculler models --refresh`.")
                }
            }));
        }
        match layers.pick(|layer| list_key_variables(layer).next()) {
            _ if self.is_usable(&layers) => Ok((layers, name)),
            variable => {
                let or_set = variable.map(|name| format!(", or set {name}")).unwrap_or_default();
                Err(Failure::new(
                    FailureKind::Credentials,
                    format!("There is no key for `{id}`. Run `sculler auth login {id}`{or_set}."),
                ))
            }
        }
    }
}

fn misconfigured(message: String) -> Failure {
    Failure::new(FailureKind::Config, message)
}

/// These models want their reasoning back through a gateway too.
fn dialect_of_model(layers: &Layers, name: &str, wire_id: &str) -> Dialect {
    let interleaved = layers.pick_for(name, |model| model.interleaved.as_ref());
    let wants_reasoning = interleaved
        .is_some_and(|field| *field == true || *field == "reasoning_content" || field["field"] == "reasoning_content");
    match wire_id.to_lowercase() {
        id if id.contains("kimi") => Dialect::Kimi,
        id if id.contains("deepseek") || wants_reasoning => Dialect::DeepSeek,
        _ => Dialect::Plain,
    }
}

/// A model that lists no efforts may still take the usual ones.
fn check_variant(layers: &Layers, name: &str, variant: &str) -> Result<(), Failure> {
    let mut efforts = layers.efforts(name);
    if efforts.is_empty() {
        efforts = ["none", "minimal", "low", "medium", "high", "xhigh", "max"].map(String::from).into();
    }
    if efforts.iter().any(|known| known == variant) {
        return Ok(());
    }
    Err(misconfigured(format!(
        "`{}/{name}` has no variant `{variant}`. Pick one of: {}.",
        layers.id,
        efforts.join(", ")
    )))
}

type Fields = Map<String, Value>;

fn tuning(
    layers: &Layers,
    name: &str,
    variant: Option<&str>,
    agent: &AgentSettings,
) -> Result<(Fields, Fields), Failure> {
    let (mut options, mut body) = (Map::new(), Map::new());
    layers.layers.iter().for_each(|layer| merge(&mut body, &layer.body));
    for (own_options, own_body) in
        layers.model_layers(name).map(|model| (&model.options, &model.body)).chain([(&agent.options, &agent.body)])
    {
        merge(&mut options, own_options);
        merge(&mut body, own_body);
    }
    let sampling = [("temperature", agent.temperature), ("top_p", agent.top_p)];
    options.extend(sampling.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.into()))));

    if let Some(variant) = variant {
        check_variant(layers, name, variant)?;
        match layers.pick_for(name, |model| model.variants.get(variant)) {
            Some(preset) => merge(&mut options, preset),
            None => drop(options.insert("effort".into(), variant.into())),
        }
    }
    if let Some(Value::Object(extra)) = options.remove("body") {
        merge(&mut body, &extra);
    }
    options.remove("disabled");
    Ok((options, body))
}

fn headers(
    layers: &Layers,
    name: &str,
    protocol: Protocol,
    key: Option<&str>,
    agent: &AgentSettings,
) -> Result<HeaderMap, Failure> {
    let mut all = vec![("content-type", "application/json".to_owned()), ("accept", "text/event-stream".to_owned())];
    let is_bearer = protocol != Protocol::Anthropic || layers.pick(|layer| layer.options.auth_token.as_ref()).is_some();
    if protocol == Protocol::Anthropic {
        all.push(("anthropic-version", "2023-06-01".into()));
    }
    let own = layers
        .layers
        .iter()
        .map(|layer| &layer.options.headers)
        .chain(layers.model_layers(name).map(|model| &model.headers));
    let own: Vec<_> =
        own.chain([&agent.headers]).flatten().map(|(name, value)| (name.as_str(), value.clone())).collect();
    // Anthropic refuses a key and a token together.
    if !own.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization")) {
        all.extend(key.map(|key| {
            if is_bearer { ("authorization", format!("Bearer {key}")) } else { ("x-api-key", key.to_owned()) }
        }));
    }
    let mut headers = HeaderMap::new();
    for (name, value) in all.into_iter().chain(own) {
        let (Ok(header), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
            return Err(misconfigured(format!(
                "The `{name}` header for `{}` has a character that HTTP does not allow.",
                layers.id
            )));
        };
        value.set_sensitive(!matches!(name, "content-type" | "accept"));
        headers.insert(header, value);
    }
    Ok(headers)
}

fn resolve_timeouts(layers: &Layers, protocol: Protocol, is_local: bool, reasons: bool) -> StreamTimeouts {
    let resolve_timeout = |configured, default_minutes: u64| match configured {
        Some(Timeout::Milliseconds(millis)) if millis > 0 => Duration::from_millis(millis),
        Some(Timeout::Enabled(false)) => Duration::MAX,
        _ => Duration::from_secs(default_minutes * 60),
    };
    let (first_token_minutes, idle_minutes, total_minutes) = match protocol {
        _ if is_local => (30, 10, 360),
        // This protocol has no event for hidden reasoning, so the stream can be silent until the answer starts.
        Protocol::Chat if reasons => (15, 5, 90),
        _ => (5, 5, 90),
    };
    let first_token = layers.pick(|layer| layer.options.header_timeout.or(layer.options.timeout));
    StreamTimeouts {
        first_token: resolve_timeout(first_token, first_token_minutes),
        idle: resolve_timeout(layers.pick(|layer| layer.options.chunk_timeout), idle_minutes),
        total: resolve_timeout(layers.pick(|layer| layer.options.total_timeout), total_minutes),
        allows_hidden_reasoning: reasons,
    }
}
