//! One connection to a server, over stdio or streamable HTTP.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CancelledNotificationParam, ClientCapabilities, ClientConfig, ClientRequest, CustomRequest, Implementation,
    ProtocolVersion, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, PeerRequestOptions, RunningService, ServiceError};
use rmcp::{ClientHandler, Peer, RoleClient};
use serde_json::{Value, json};
use tokio::process::Child;
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::startup::{StartedServer, start_server};
use super::{Catalog, Spec};
use crate::host::process::{Group, Processes};
use crate::text;

/// A first `npx` or `uvx` has a download to get through.
pub const STARTUP_TIMEOUT: Duration = Duration::from_secs(120);
/// Short, because the tools wait for it.
const PROMPTS_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_PAGES: usize = 100;
const MAX_ROUND_TRIPS: usize = 20;

#[derive(Clone)]
pub struct Listener(Arc<Notify>);

impl ClientHandler for Listener {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }

    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("sculler", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::V_2025_11_25)
    }
}

pub struct Connection {
    spec: Spec,
    service: RunningService<RoleClient, Listener>,
    changed: Arc<Notify>,
    process: Option<(Child, Group)>,
}

impl Connection {
    pub async fn open(spec: &Spec, processes: &Arc<Processes>) -> Result<Connection, String> {
        let changed = Arc::new(Notify::new());
        let StartedServer { service, process } = start_server(spec, processes, Listener(changed.clone())).await?;
        Ok(Connection { spec: spec.clone(), service, changed, process })
    }

    /// Publishes the catalog, and again each time it changes. Returns why the connection ended.
    pub async fn serve(mut self, publish: impl Fn(Peer<RoleClient>, Catalog)) -> String {
        let peer = self.service.peer().clone();
        let follow = async {
            let mut pause = Duration::ZERO;
            loop {
                publish(peer.clone(), catalog(&self.spec, &peer).await);
                // Some servers report a change each time that they are listed.
                let is_restless = timeout(Duration::from_secs(1), self.changed.notified()).await.is_ok();
                if is_restless {
                    pause = (pause * 2).clamp(Duration::from_millis(50), Duration::from_secs(300));
                    tokio::time::sleep(pause).await;
                } else {
                    pause = Duration::ZERO;
                    self.changed.notified().await;
                }
            }
        };
        let exited = async { Some(self.process.as_mut()?.0.wait().await) };
        tokio::select! {
            _ = self.service.waiting() => "it closed the connection".into(),
            Some(_) = exited => "it exited".into(),
            never = follow => never,
            never = subscribe_to_list_changes(&peer, &self.changed) => match never {},
        }
    }
}

/// The library's own words for a fault of the transport spell out its Rust type.
fn fault(error: ServiceError) -> String {
    if let ServiceError::TransportSend(error) = error { error.error.to_string() } else { error.to_string() }
}

/// From MCP 2026-07-28, a server sends list changes only to a subscription. A stream that ends is opened again.
async fn subscribe_to_list_changes(peer: &Peer<RoleClient>, changed: &Notify) -> Infallible {
    let build_filter = || {
        let info = peer.peer_info().filter(|info| !info.protocol_version.has_initialize())?;
        let mut filter = SubscriptionFilter::new();
        filter.tools_list_changed = info.capabilities.tools.as_ref().and_then(|tools| tools.list_changed);
        filter.prompts_list_changed = info.capabilities.prompts.as_ref().and_then(|prompts| prompts.list_changed);
        [filter.tools_list_changed, filter.prompts_list_changed].contains(&Some(true)).then_some(filter)
    };
    let Some(filter) = build_filter() else { return std::future::pending().await };
    let mut retry_delay = Duration::from_secs(1);
    loop {
        if let Ok(mut subscription) = peer.listen(filter.clone()).await {
            // The lists may have changed before the subscription started.
            changed.notify_one();
            while let Ok(Some(_)) = subscription.next().await {
                changed.notify_one();
            }
        }
        tokio::time::sleep(retry_delay).await;
        retry_delay = (retry_delay * 2).min(Duration::from_secs(300));
    }
}

async fn catalog(spec: &Spec, peer: &Peer<RoleClient>) -> Catalog {
    let Some(info) = peer.peer_info() else { return Catalog::default() };
    let instructions = info.instructions.as_deref().map(|words| text::shorten(words.trim(), 8192).into_owned());
    let mut catalog =
        Catalog { has_resources: info.capabilities.resources.is_some(), instructions, ..Catalog::default() };
    for (kind, is_offered, limit) in [
        ("tools", info.capabilities.tools.is_some(), STARTUP_TIMEOUT),
        ("prompts", info.capabilities.prompts.is_some(), PROMPTS_TIMEOUT),
    ] {
        let mut params = json!({});
        for _ in 0..if is_offered { MAX_PAGES } else { 0 } {
            let page = request(peer, &format!("{kind}/list"), params, limit, &CancellationToken::new()).await;
            let page = page
                .inspect_err(|cause| catalog.warnings.push(format!("cannot list its {kind}: {}", spec.quote(cause))))
                .unwrap_or_default();
            page[kind].as_array().into_iter().flatten().for_each(|item| catalog.add(&spec.name, kind, item));
            let Some(cursor) = page["nextCursor"].as_str() else { break };
            params = json!({"cursor": cursor});
        }
    }
    catalog
}

/// Repeats the request for as long as the server returns an interim result with a `requestState` to send back.
pub async fn request(
    peer: &Peer<RoleClient>,
    method: &str,
    mut params: Value,
    limit: Duration,
    cancel: &CancellationToken,
) -> Result<Value, String> {
    for _ in 0..MAX_ROUND_TRIPS {
        let mut result = send_request(peer, method, params.clone(), limit, cancel).await?;
        if result["resultType"] != "input_required" {
            return Ok(result);
        }
        let has_input_requests = result["inputRequests"].as_object().is_some_and(|requests| !requests.is_empty());
        if has_input_requests || result["requestState"].is_null() {
            return Err(format!("`{method}` requires elicitation, sampling or roots, which Sculler does not provide"));
        }
        params["requestState"] = result["requestState"].take();
    }
    Err(format!("`{method}` did not complete in {MAX_ROUND_TRIPS} round trips"))
}

/// Requests and results stay JSON, so that one item in a shape of its own cannot spoil the list that it is in.
async fn send_request(
    peer: &Peer<RoleClient>,
    method: &str,
    params: Value,
    limit: Duration,
    cancel: &CancellationToken,
) -> Result<Value, String> {
    let request = ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)));
    let options = PeerRequestOptions::with_timeout(limit).reset_timeout_on_progress();
    let handle = peer.send_cancellable_request(request, options).await.map_err(fault)?;
    let id = handle.id.clone();
    let Some(result) = cancel.run_until_cancelled(handle.await_response()).await else {
        // The server may have stopped reading.
        let (peer, notice) = (peer.clone(), CancelledNotificationParam::new(Some(id), None));
        tokio::spawn(timeout(limit, async move { peer.notify_cancelled(notice).await }));
        return Err("the call was cancelled, and its effect is unknown".into());
    };
    serde_json::to_value(result.map_err(fault)?).map_err(|error| error.to_string())
}
