use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use reqwest::Response;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::html::markdown;
use super::{Context, Tool, ToolError, ToolResult};
use crate::host::{self, Folders, http, image};
use crate::session::{CallKind, Card, Output, Preview};
use crate::text;

const MAX_BYTES: usize = 5 * 1024 * 1024;
const MAX_REDIRECTS: usize = 10;

#[derive(Deserialize, JsonSchema)]
pub struct WebFetch {
    url: String,
    #[schemars(extend("enum" = ["markdown", "text", "html"]))]
    format: Option<String>,
    /// Seconds
    timeout: Option<u64>,
}

impl Tool for WebFetch {
    const NAME: &str = "webfetch";
    const DESCRIPTION: &str = "Fetch a web page, as Markdown by default.";
    const IS_CONCURRENT: bool = true;

    fn card(&self, _: &Folders) -> Card {
        Card::new(CallKind::Fetch, format!("Fetch {}", text::headline(&self.url, 300)))
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        let mut url = Url::parse(self.url.trim()).map_err(|error| format!("That is not a URL: {error}."))?;
        let mut approved = Vec::new();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.get(&url, &mut approved, cx).await?;
            match response
                .headers()
                .get("location")
                .and_then(|next| next.to_str().ok())
                .filter(|_| response.status().is_redirection())
            {
                Some(next) => url = url.join(next).map_err(|_| "The page redirects to something that is not a URL.")?,
                None => return cx.unless_cancelled(self.read(response, cx)).await?,
            }
        }
        Err("The page redirects more than ten times.".into())
    }
}

impl WebFetch {
    /// Judges one hop, and connects only to the addresses that were judged.
    async fn get(&self, url: &Url, approved: &mut Vec<url::Origin>, cx: &Context<'_>) -> Result<Response, ToolError> {
        let (Some(name), Some(port), "http" | "https") = (url.host_str(), url.port_or_known_default(), url.scheme())
        else {
            return Err("Only http and https addresses can be fetched.".into());
        };
        let site = format!("{}/*", url.origin().ascii_serialization());
        let verdict = cx.policy().judge(Self::ACTION, url.as_str()).scoped(Some(site));
        // Even looking a name up tells its owner something, so the rules come first.
        if approved.contains(&url.origin()) {
            Context::refuse_denied(&[verdict])?
        } else {
            cx.authorize(&[verdict], Preview::default).await?
        }

        let host = format!("{name}:{port}");
        let addresses: Vec<SocketAddr> = match cx.unless_cancelled(tokio::net::lookup_host(&host)).await? {
            Ok(addresses) => addresses.collect(),
            Err(_) if http::get_proxy(url.scheme()).is_some() => Vec::new(),
            Err(error) => return Err(format!("Cannot find {name}: {error}").into()),
        };
        if !approved.contains(&url.origin()) && addresses.iter().any(|address| is_private(address.ip())) {
            cx.authorize(&[cx.policy().private_host(&host)], || Preview::Command(format!("GET {url}"))).await?;
        }
        approved.push(url.origin());

        let limit = Duration::from_secs(self.timeout.unwrap_or(30).clamp(1, 120));
        let builder = http::builder(url).timeout(limit);
        let builder = if addresses.is_empty() { builder } else { builder.resolve_to_addrs(name, &addresses) };
        let accept = if self.format.as_deref() == Some("html") {
            "text/html, */*;q=0.5"
        } else {
            "text/markdown, text/html;q=0.9, */*;q=0.5"
        };
        let request = builder.build().map_err(http::describe)?.get(url.clone()).header("accept", accept);
        Ok(cx
            .unless_cancelled(request.send())
            .await?
            .map_err(|error| format!("Cannot fetch it: {}", http::describe(error)))?)
    }

    async fn read(&self, response: Response, cx: &Context<'_>) -> ToolResult {
        if !response.status().is_success() {
            return Err(format!("HTTP {}", response.status()).into());
        }
        let kind = response
            .headers()
            .get("content-type")
            .and_then(|kind| kind.to_str().ok())
            .unwrap_or_default()
            .to_lowercase();
        let body = http::read_capped(response, MAX_BYTES).await.map_err(|cause| format!("Cannot read it: {cause}."))?;
        let (env, keeps_html) = (cx.env.clone(), self.format.as_deref() == Some("html"));
        host::blocking(move || {
            if kind.starts_with("image/") && !kind.contains("svg") {
                return Ok(Output {
                    images: vec![image::admit(&body, env.config.settings.attachment.image)?],
                    ..Output::text("The image.")
                });
            }
            let charset = kind
                .split_once("charset=")
                .and_then(|(_, label)| encoding_rs::Encoding::for_label(label.trim_matches('"').as_bytes()));
            let page = charset.unwrap_or(encoding_rs::UTF_8).decode(&body).0;
            if page.contains('\0') {
                return Err(format!("It is not text ({kind}).").into());
            }
            let page = if kind.contains("html") && !keeps_html { markdown(&page)?.into() } else { page };
            Ok(Output::text(env.clip(&page)))
        })
        .await
    }
}

fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let is_shared = v4.octets()[0] == 100 && (64..128).contains(&v4.octets()[1]);
            v4.is_loopback() || v4.is_private() || v4.is_link_local() || v4.octets()[0] == 0 || is_shared
        }
        IpAddr::V6(v6) => v6.is_loopback() || v6.is_unspecified() || v6.is_unique_local() || v6.is_unicast_link_local(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn private_ranges_are_told_from_public_ones() {
        let is_private = |address: &str| super::is_private(address.parse().unwrap());
        assert!(
            ["127.0.0.9", "10.1.2.3", "169.254.0.1", "100.64.0.1", "0.0.0.0", "::1", "fd00::1", "::ffff:192.168.0.1"]
                .into_iter()
                .all(is_private)
        );
        assert!(!["192.0.2.1", "100.128.0.1", "2001:db8::1"].into_iter().any(is_private));
    }
}
