use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::{Context, Environment, Tool, ToolResult};
use crate::config::SearchSettings;
use crate::host::{Folders, http};
use crate::session::{CallKind, Card, Output, Preview};
use crate::text;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WebSearch {
    query: String,
    num_results: Option<usize>,
}

impl Tool for WebSearch {
    const NAME: &str = "websearch";
    const DESCRIPTION: &str = "Search the web.";
    const IS_CONCURRENT: bool = true;

    fn is_available(env: &Environment) -> bool {
        endpoint(&env.config.settings.websearch).is_some()
    }

    fn card(&self, _: &Folders) -> Card {
        Card::new(CallKind::Fetch, format!("Search the web for {}", text::headline(&self.query, 200)))
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        cx.authorize(&[cx.policy().judge(Self::ACTION, &self.query).scoped(Some("*".into()))], Preview::default)
            .await?;
        let settings = &cx.env.config.settings.websearch;
        let mut url = endpoint(settings).ok_or("No search service is configured.")?;
        url.query_pairs_mut().append_pair("q", &self.query);
        let mut request =
            http::client(&url)?.get(url).header("accept", "application/json").timeout(Duration::from_secs(25));
        if let Some(key) = settings.api_key.as_deref().filter(|_| settings.provider.as_deref() == Some("brave")) {
            request = request.header("x-subscription-token", key);
        }
        let search = async {
            http::read_capped(
                request.send().await.and_then(|answer| answer.error_for_status()).map_err(http::describe)?,
                4 << 20,
            )
            .await
        };
        let body = cx.unless_cancelled(search).await?.map_err(|cause| format!("The search failed: {cause}"))?;
        let found: Value = serde_json::from_slice(&body).map_err(|_| "The search service did not answer in JSON.")?;

        let results = found["results"].as_array().or(found["web"]["results"].as_array()).into_iter().flatten();
        let entry = |result: &Value| {
            let fields = ["title", "url", "content", "description"].into_iter().filter_map(|key| result[key].as_str());
            fields.map(|field| text::shorten(field, 500)).collect::<Vec<_>>().join("\n")
        };
        let entries: Vec<String> = results.take(self.num_results.unwrap_or(8).clamp(1, 20)).map(entry).collect();
        Ok(Output::text(if entries.is_empty() { "No results.".into() } else { cx.env.clip(&entries.join("\n\n")) }))
    }
}

fn endpoint(settings: &SearchSettings) -> Option<Url> {
    let base = settings.url.as_deref().map(|url| url.trim_end_matches('/'));
    let url = match settings.provider.as_deref()? {
        "searxng" => format!("{}/search?format=json", base?),
        "brave" if settings.api_key.as_ref().is_some_and(|key| !key.is_empty()) => {
            format!("{}/res/v1/web/search", base.unwrap_or("https://api.search.brave.com"))
        }
        _ => return None,
    };
    url.parse().ok()
}
