//! Finds Ollama, LM Studio and llama.cpp, and the context size that each has really allocated.

use std::net::Ipv6Addr;
use std::time::Duration;

use futures_util::future::join_all;
use indexmap::IndexMap;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Value, json};
use url::Url;

use crate::config::{ModelSettings, ProviderSettings, TokenLimits, variable};
use crate::host::http;

struct Server {
    /// The provider id.
    id: &'static str,
    host_variable: &'static str,
    default_port: u16,
    /// The variables that can hold its token, if it requires one.
    key_variables: &'static [&'static str],
}

const SERVERS: &[Server] = &[
    Server { id: "ollama", host_variable: "OLLAMA_HOST", default_port: 11434, key_variables: &[] },
    Server {
        id: "lmstudio",
        host_variable: "LMSTUDIO_HOST",
        default_port: 1234,
        key_variables: &["LM_API_TOKEN", "LMSTUDIO_API_KEY"],
    },
    Server { id: "llama.cpp", host_variable: "LLAMACPP_HOST", default_port: 8080, key_variables: &["LLAMA_API_KEY"] },
];

const MAX_RESPONSE_BYTES: usize = 8 * 1024 * 1024;
const PROBE_TIMEOUT: Duration = Duration::from_millis(1500);
const LOAD_TIMEOUT: Duration = Duration::from_secs(300);
/// What Ollama and LM Studio allocate unless told otherwise.
const SMALLEST_DEFAULT: u64 = 4096;

pub type Found = IndexMap<String, ProviderSettings>;

pub fn is_server(provider: &str) -> bool {
    find_server(provider).is_some()
}

fn find_server(id: &str) -> Option<&'static Server> {
    SERVERS.iter().find(|server| server.id == id)
}

pub fn list_server_ids<'a>() -> impl Iterator<Item = &'a str> {
    SERVERS.iter().map(|server| server.id)
}

pub(super) fn list_key_variables() -> impl Iterator<Item = &'static str> {
    SERVERS.iter().flat_map(|server| server.key_variables).copied()
}

/// Returns what is known of the server `id` before it is queried.
pub(super) fn get_default_settings(id: &str) -> ProviderSettings {
    let env = find_server(id).into_iter().flat_map(|server| server.key_variables).map(|name| (*name).into()).collect();
    ProviderSettings { env, ..ProviderSettings::default() }
}

/// A local server's address and credentials.
pub(super) struct Endpoint {
    id: String,
    /// Without `/v1`. `None` if the configured address is not a valid URL.
    root_url: Option<String>,
    headers: HeaderMap,
}

impl Endpoint {
    pub fn new(id: &str, configured: Option<&ProviderSettings>, key: Option<String>) -> Endpoint {
        let root_url = find_server(id).and_then(|server| {
            let configured_url = configured.and_then(|own| own.options.base_url.clone().or(own.api.clone()));
            let address = configured_url.or_else(|| variable(server.host_variable)).unwrap_or_default();
            parse_root_url(&address, server.default_port)
        });
        let authorization = key.map(|key| ("authorization".to_owned(), format!("Bearer {key}")));
        let configured_headers = configured.into_iter().flat_map(|own| own.options.headers.clone());
        let mut headers = HeaderMap::new();
        for (name, value) in authorization.into_iter().chain(configured_headers) {
            // Model resolution reports an invalid header.
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
                headers.insert(name, value);
            }
        }
        Endpoint { id: id.to_owned(), root_url, headers }
    }

    /// Sends a GET, or with `body` a POST. Returns `None` for any failure.
    async fn request_json(&self, path: &str, body: Option<Value>, timeout: Duration) -> Option<Value> {
        let url = format!("{}{path}", self.root_url.as_ref()?);
        let request = http::build_request(&url, body.as_ref()).ok()?.headers(self.headers.clone()).timeout(timeout);
        serde_json::from_slice(&http::send_request(request, MAX_RESPONSE_BYTES).await.ok()?).ok()
    }

    async fn get_json(&self, path: &str) -> Option<Value> {
        self.request_json(path, None, PROBE_TIMEOUT).await
    }
}

/// Queries all `endpoints` concurrently, and returns those that have a model.
pub(super) async fn discover(endpoints: Vec<Endpoint>) -> Found {
    let probes = endpoints.into_iter().map(|endpoint| async move {
        let models = match endpoint.id.as_str() {
            "ollama" => ollama(&endpoint).await,
            "lmstudio" => lm_studio(&endpoint).await,
            _ => llama_cpp(&endpoint).await,
        };
        let models = models.filter(|models| !models.is_empty())?;
        let api = Some(format!("{}/v1", endpoint.root_url?));
        let settings = ProviderSettings { api, models, ..get_default_settings(&endpoint.id) };
        Some((endpoint.id, settings))
    });
    join_all(probes.collect::<Vec<_>>()).await.into_iter().flatten().collect()
}

/// Accepts every form of `OLLAMA_HOST`: a URL, `host`, `host:port`, `:port` or a bare IPv6 address.
fn parse_root_url(address: &str, default_port: u16) -> Option<String> {
    let address = address.trim().trim_matches(['"', '\'']).trim_end_matches('/').trim_end_matches("/v1");
    let (authority, path) = address.split_once('/').unwrap_or((address, ""));
    let url = match authority.rsplit_once(':') {
        _ if address.contains("://") => address.to_owned(),
        _ if authority.parse::<Ipv6Addr>().is_ok() => format!("http://[{authority}]:{default_port}/{path}"),
        _ if authority.is_empty() => format!("http://127.0.0.1:{default_port}/{path}"),
        Some(("", port)) => format!("http://127.0.0.1:{port}/{path}"),
        Some((_, port)) if port.parse::<u16>().is_ok() => format!("http://{address}"),
        _ => format!("http://{authority}:{default_port}/{path}"),
    };
    let mut url = Url::parse(&url).ok()?;
    http::replace_unspecified_host(&mut url);
    Some(url.as_str().trim_end_matches('/').to_owned())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

type Models = IndexMap<String, ModelSettings>;

fn model(context: Option<u64>, sees_images: Option<bool>) -> ModelSettings {
    ModelSettings {
        limit: TokenLimits { context, ..TokenLimits::default() },
        attachment: sees_images,
        ..ModelSettings::default()
    }
}

/// Models that can call tools come first, and among those the loaded ones.
fn best_first(mut models: Vec<(bool, bool, String, ModelSettings)>) -> Models {
    models.sort_by_key(|(calls_tools, is_loaded, ..)| (!calls_tools, !is_loaded));
    models.into_iter().map(|(.., id, model)| (id, model)).collect()
}

async fn ollama(endpoint: &Endpoint) -> Option<Models> {
    let installed = endpoint.get_json("/api/tags").await?;
    let running = endpoint.get_json("/api/ps").await.unwrap_or_default();
    // A cloud model is listed like any other, and would send the user's code away unasked.
    let names = items(&installed["models"])
        .filter(|model| model["remote_host"].is_null())
        .filter_map(|model| model["name"].as_str());
    let running = &running;
    let describe = names.take(100).map(|name| async move {
        let shown =
            endpoint.request_json("/api/show", Some(json!({"model": name})), PROBE_TIMEOUT).await.unwrap_or_default();
        let can =
            |what: &str| shown["capabilities"].as_array().map(|all| all.iter().any(|capability| capability == what));
        let context = ollama_allocation(running, name);
        let entry = (can("tools") != Some(false), context.is_some(), name.to_owned(), model(context, can("vision")));
        (can("completion") != Some(false)).then_some(entry)
    });
    Some(best_first(join_all(describe.collect::<Vec<_>>()).await.into_iter().flatten().collect()))
}

fn ollama_allocation(running: &Value, name: &str) -> Option<u64> {
    let is_it = |model: &&Value| {
        model["name"].as_str().is_some_and(|found| found == name || found.strip_suffix(":latest") == Some(name))
    };
    items(&running["models"]).find(is_it)?["context_length"].as_u64()
}

/// Ollama picks a context size when it loads a model, and cuts a longer prompt without a word. So load it and look.
pub(super) async fn ollama_window(endpoint: &Endpoint, name: &str) -> u64 {
    endpoint.request_json("/api/generate", Some(json!({"model": name})), LOAD_TIMEOUT).await;
    let running = endpoint.get_json("/api/ps").await.unwrap_or_default();
    ollama_allocation(&running, name).unwrap_or(SMALLEST_DEFAULT)
}

async fn lm_studio(endpoint: &Endpoint) -> Option<Models> {
    let listed = endpoint.get_json("/api/v1/models").await?;
    let models = items(&listed["models"]).filter(|entry| entry["type"] != "embedding").filter_map(|entry| {
        let context = entry["loaded_instances"][0]["config"]["context_length"].as_u64();
        let settings = model(context.or(Some(SMALLEST_DEFAULT)), entry["capabilities"]["vision"].as_bool());
        Some((
            entry["capabilities"]["trained_for_tool_use"] != false,
            context.is_some(),
            entry["key"].as_str()?.to_owned(),
            settings,
        ))
    });
    Some(best_first(models.collect()))
}

async fn llama_cpp(endpoint: &Endpoint) -> Option<Models> {
    // Its port is a popular one, and only llama.cpp has this page.
    let properties = endpoint.get_json("/props").await?;
    let shared = properties.get("default_generation_settings")?["n_ctx"].as_u64().filter(|size| *size > 0);
    let listed = endpoint.get_json("/v1/models").await?;
    let models = items(&listed["data"]).filter_map(|entry| {
        let settings = model(shared.or(entry["meta"]["n_ctx"].as_u64()), properties["modalities"]["vision"].as_bool());
        Some((entry["id"].as_str()?.to_owned(), settings))
    });
    Some(models.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_a_host_variable_gives_a_connectable_url() {
        let cases = [
            ("", "http://127.0.0.1:11434"),
            ("0.0.0.0", "http://127.0.0.1:11434"),
            ("\"0.0.0.0:8000\"", "http://127.0.0.1:8000"),
            (":8000", "http://127.0.0.1:8000"),
            ("http://0.0.0.0:8000/v1/", "http://127.0.0.1:8000"),
            ("::", "http://[::1]:11434"),
            ("[::]", "http://[::1]:11434"),
            ("[::]:8000", "http://[::1]:8000"),
            ("localhost/ollama", "http://localhost:11434/ollama"),
            ("https://localhost/ollama", "https://localhost/ollama"),
        ];
        for (address, expected) in cases {
            assert_eq!(parse_root_url(address, 11434).as_deref(), Some(expected), "{address}");
        }
    }
}
