//! The models.dev catalog. It is fetched only on request, and kept as one file for each provider.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::config::{Dirs, ModelSettings, ProviderSettings, variable};
use crate::host::http;
use crate::host::private;

const MAX_BYTES: usize = 64 * 1024 * 1024;
const MAX_OUTPUT_TOKENS: u64 = 131_072;

/// Returns the whole catalog as JSON.
pub async fn download() -> Result<Vec<u8>, String> {
    let base = variable("SCULLER_MODELS_URL").or_else(|| variable("OPENCODE_MODELS_URL"));
    let url = format!("{}/api.json", base.as_deref().unwrap_or("https://models.dev").trim_end_matches('/'));
    let body = http::fetch(&url, None, Duration::from_secs(60), MAX_BYTES).await;
    body.map_err(|cause| format!("Cannot fetch the catalog from {url}: {cause}"))
}

/// Returns how many providers it has.
pub async fn refresh(dirs: &Dirs) -> Result<usize, String> {
    let body = download().await?;
    let providers: HashMap<String, &RawValue> =
        serde_json::from_slice(&body).map_err(|error| format!("The downloaded catalog is not valid: {error}"))?;
    for (id, provider) in &providers {
        let path = file(dirs, id);
        private::replace(&path, provider.get().as_bytes())
            .map_err(|error| format!("Cannot write {}: {error}", path.display()))?;
    }
    Ok(providers.len())
}

/// Converts a model of the catalog into the form of `ModelSettings`.
pub fn normalize_model(model: &mut Value) {
    // Some providers list their whole context window as the output limit, and count `max_tokens` against rate limits.
    if model["limit"]["output"].as_u64() > Some(MAX_OUTPUT_TOKENS) {
        model["limit"]["output"] = MAX_OUTPUT_TOKENS.into();
    }
    let Some(base_price) = model["cost"]["output"].as_f64().filter(|price| *price > 0.0) else { return };
    let mut service_tiers = Map::new();
    for (mode_name, mode) in model["experimental"]["modes"].as_object().into_iter().flatten() {
        let Some(price) = mode["cost"]["output"].as_f64() else { continue };
        // A response names its tier either as the catalog does or as the request did.
        for name in [mode_name.as_str()].into_iter().chain(mode["provider"]["body"]["service_tier"].as_str()) {
            service_tiers.insert(name.to_owned(), (price / base_price).into());
        }
    }
    if !service_tiers.is_empty() {
        model["cost"]["service_tiers"] = service_tiers.into();
    }
}

pub(super) fn fetched(dirs: &Dirs, id: &str) -> Option<ProviderSettings> {
    parse(&std::fs::read_to_string(file(dirs, id)).ok()?)
}

/// OpenCode's copy is one large file, so it is read only for what nothing else knows.
pub(super) fn from_opencode(dirs: &Dirs, id: &str) -> Option<ProviderSettings> {
    let path =
        variable("OPENCODE_MODELS_PATH").map_or_else(|| dirs.cache_home.join("opencode/models.json"), PathBuf::from);
    let text = std::fs::read_to_string(path).ok()?;
    parse(serde_json::from_str::<HashMap<&str, &RawValue>>(&text).ok()?.get(id)?.get())
}

/// A model in a shape that Sculler does not know costs only that model.
fn parse(json: &str) -> Option<ProviderSettings> {
    let mut provider: Map<String, Value> = serde_json::from_str(json).ok()?;
    let Value::Object(models) = provider.remove("models")? else { return None };
    let parse_model = |(id, mut model): (String, Value)| {
        normalize_model(&mut model);
        Some((id, ModelSettings::deserialize(model).ok()?))
    };
    let models =
        models.into_iter().filter(|(_, model)| model["status"] != "deprecated").filter_map(parse_model).collect();
    Some(ProviderSettings { models, ..ProviderSettings::deserialize(Value::Object(provider)).ok()? })
}

fn file(dirs: &Dirs, id: &str) -> PathBuf {
    let name: String = url::form_urlencoded::byte_serialize(id.as_bytes()).collect();
    dirs.cache().join("models").join(format!("{name}.json"))
}

pub(super) fn fetched_ids(dirs: &Dirs) -> Vec<String> {
    let files = dirs.cache().join("models").read_dir().into_iter().flatten().flatten();
    let mut ids: Vec<String> =
        files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned())).collect();
    ids.sort();
    ids
}
