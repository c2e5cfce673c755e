//! HTTP clients, each built when it is first needed.

use std::error::Error;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use reqwest::{Certificate, Client, ClientBuilder, NoProxy, Proxy, RequestBuilder, Response};
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use url::{Host, Url};

use crate::config::{read_text, variable};
use crate::text;

const EXTRA_CERTIFICATES_VARIABLE: &str = "NODE_EXTRA_CA_CERTS";

/// The root certificates to trust besides the system's. As in Node.js, an unusable file does not disable those.
static EXTRA_CERTIFICATES: LazyLock<Result<Vec<Certificate>, String>> = LazyLock::new(|| {
    let Some(path) = std::env::var_os(EXTRA_CERTIFICATES_VARIABLE).filter(|path| !path.is_empty()) else {
        return Ok(Vec::new());
    };
    let describe_error = |cause: &dyn std::fmt::Display| format!("{} cannot be used: {cause}", path.display());
    let pem = read_text(path.as_ref()).map_err(|error| describe_error(&error))?;
    // One certificate that rustls cannot parse would prevent the client from being built, so it is skipped.
    let certificates: Vec<Certificate> = CertificateDer::pem_slice_iter(pem.as_bytes())
        .flatten()
        .filter(|der| RootCertStore::empty().add(der.clone()).is_ok())
        .filter_map(|der| Certificate::from_der(&der).ok())
        .collect();
    if certificates.is_empty() { Err(describe_error(&"it has no valid PEM certificate")) } else { Ok(certificates) }
});

/// Replaces `0.0.0.0` or `::`, which a server binds to but Windows cannot connect to, with the loopback address.
pub fn replace_unspecified_host(url: &mut Url) {
    let loopback: IpAddr = match url.host() {
        Some(Host::Ipv4(address)) if address.is_unspecified() => Ipv4Addr::LOCALHOST.into(),
        Some(Host::Ipv6(address)) if address.is_unspecified() => Ipv6Addr::LOCALHOST.into(),
        _ => return,
    };
    url.set_ip_host(loopback).expect("a URL with an IP address as its host accepts another");
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The address without the parts that can hold a key. A digest tells it from its twins.
pub fn public_name(address: &str) -> String {
    let Ok(url) = Url::parse(address) else { return "an address that is not valid".into() };
    let plain = url.origin().ascii_serialization() + url.path();
    if plain == url.as_str() { address.into() } else { format!("{plain}#{}", text::head(&text::digest(address), 8)) }
}

/// It follows no redirect, which would carry a key to another host.
pub fn builder(url: &Url) -> ClientBuilder {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with only a C compiler")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .user_agent(concat!("sculler/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(20));
    // Loading the system's roots takes longer than all the rest of start-up.
    let has_tls_proxy = || !is_loopback(url) && get_proxy("http").is_some_and(|proxy| proxy.starts_with("https:"));
    let needs_tls = url.scheme() != "http" || has_tls_proxy();
    let builder = match needs_tls {
        true => builder.tls_certs_merge(EXTRA_CERTIFICATES.clone().unwrap_or_default()),
        false => builder.tls_certs_only([]),
    };
    match get_socks_proxy(url.scheme()) {
        _ if is_loopback(url) => builder.no_proxy(),
        Some(proxy) => builder.proxy(proxy),
        None => builder,
    }
}

/// Returns a `socks5://` proxy as `socks5h://`. The proxy then resolves host names, which the local network may not.
fn get_socks_proxy(scheme: &str) -> Option<Proxy> {
    let proxy_url = get_proxy(scheme)?;
    // GNOME's proxy settings export `socks://`, which reqwest ignores.
    let address = proxy_url.strip_prefix("socks5://").or_else(|| proxy_url.strip_prefix("socks://"))?;
    let proxy = Proxy::all(format!("socks5h://{address}")).ok()?;
    Some(proxy.no_proxy(NoProxy::from_env()))
}

/// Returns the proxy URL that the environment sets for requests with `scheme`.
pub fn get_proxy(scheme: &str) -> Option<String> {
    let names = [format!("{scheme}_proxy"), "all_proxy".to_owned()];
    names.into_iter().find_map(|name| variable(&name.to_uppercase()).or_else(|| variable(&name)))
}

pub fn client(url: &Url) -> Result<Client, String> {
    static CLIENTS: [OnceLock<Result<Client, String>>; 4] = [const { OnceLock::new() }; 4];
    let slot = &CLIENTS[usize::from(url.scheme() == "http") * 2 + usize::from(is_loopback(url))];
    slot.get_or_init(|| builder(url).build().map_err(describe)).clone()
}

/// A GET, or with `json` a POST, that must succeed.
pub async fn fetch(
    url: &str,
    json: Option<&serde_json::Value>,
    timeout: Duration,
    max_bytes: usize,
) -> Result<Vec<u8>, String> {
    send_request(build_request(url, json)?.timeout(timeout), max_bytes).await
}

/// Builds a GET, or with `json` a POST.
pub fn build_request(url: &str, json: Option<&serde_json::Value>) -> Result<RequestBuilder, String> {
    let url = Url::parse(url).map_err(|error| error.to_string())?;
    Ok(match json {
        Some(json) => client(&url)?.post(url).header("content-type", "application/json").body(json.to_string()),
        None => client(&url)?.get(url),
    })
}

/// Returns the response body. A status other than 2xx is an error.
pub async fn send_request(request: RequestBuilder, max_bytes: usize) -> Result<Vec<u8>, String> {
    let response = request.send().await.map_err(describe)?;
    if !response.status().is_success() {
        return Err(format!("HTTP {}", response.status()));
    }
    read_capped(response, max_bytes).await
}

pub async fn read_capped(mut response: Response, max_bytes: usize) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(describe)? {
        body.extend(chunk);
        if body.len() > max_bytes {
            return Err(format!("the answer is larger than {} KiB", max_bytes / 1024));
        }
    }
    Ok(body)
}

/// The root cause. The address is left out, since it can hold a key.
pub fn describe(error: reqwest::Error) -> String {
    describe_root_cause(&error.without_url())
}

/// Describes the last error in the source chain of `error`, with the remedy for an untrusted certificate.
pub fn describe_root_cause(error: &(dyn Error + 'static)) -> String {
    let cause = walk_sources(error).last().map(ToString::to_string).unwrap_or_default();
    if !is_certificate_error(error) {
        return cause;
    }
    match &*EXTRA_CERTIFICATES {
        Ok(_) => format!("{cause}. If a private CA signed it, set {EXTRA_CERTIFICATES_VARIABLE} to that CA's PEM file"),
        Err(file_error) => format!("{cause}. {EXTRA_CERTIFICATES_VARIABLE} is set, but {file_error}"),
    }
}

pub fn is_certificate_error(error: &(dyn Error + 'static)) -> bool {
    walk_sources(error).any(|error| matches!(error.downcast_ref(), Some(rustls::Error::InvalidCertificate(_))))
}

fn walk_sources<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| {
        // `io::Error::source` skips the error that it wraps.
        match error.downcast_ref::<std::io::Error>().and_then(std::io::Error::get_ref) {
            Some(wrapped) => Some(wrapped as &(dyn Error + 'static)),
            None => error.source(),
        }
    })
}
