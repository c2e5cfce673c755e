//! Checks that a provider is reachable and accepts the key, with a request that is not billed.

use std::time::Duration;

use super::model::Dialect;
use super::stream::read_error;
use super::{ErrorKind, Model, Protocol};
use crate::host::http;
use crate::text;

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

pub async fn probe(model: &Model) -> Result<(), String> {
    // OpenRouter's model list is public, so it cannot validate a key.
    let endpoint = if model.dialect == Dialect::OpenRouter { "key" } else { "models" };
    let parent = if model.protocol == Protocol::Chat { "../" } else { "" };
    let mut url = model.url.join(&format!("{parent}{endpoint}")).map_err(|error| error.to_string())?;
    url.set_query(model.url.query());
    let request = http::client(&url)?.get(url).headers(model.headers.clone()).timeout(PROBE_TIMEOUT);
    let response = request.send().await.map_err(http::describe)?;
    let status = response.status().as_u16();
    if response.status().is_success() {
        return Ok(());
    }
    let error = read_error(response).await;
    let message = text::shorten(&model.secrets().strike(&error.message), 500).into_owned();
    match (error.kind, status) {
        // A restricted OpenAI key can be valid without the scope to list models.
        _ if message.contains("api.model.read") => Ok(()),
        // This is how AWS API Gateway reports a route that does not exist.
        (_, 403) if message.contains("Missing Authentication Token") => Ok(()),
        (ErrorKind::Credentials, _) | (_, 403) => Err(format!("the key was refused ({message})")),
        (ErrorKind::Quota, _) => Err(message),
        // The server has no model list, or it accepted the key and limits its request rate.
        (_, 400 | 404..=406 | 410 | 415 | 422 | 429 | 501) => Ok(()),
        _ => Err(message),
    }
}
