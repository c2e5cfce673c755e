//! MCP servers. They start in the background, reconnect by themselves, and stop with the last session that uses them.

mod catalog;
mod connection;
mod schema;
mod secrets;
mod startup;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use rmcp::{Peer, RoleClient};
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

pub use catalog::{Catalog, MAX_NAME_BYTES, ToolInfo, content, marked};
use connection::Connection;
pub use secrets::Secrets;

use crate::config::{McpSettings, names_a_secret, secret_words};
use crate::host::lock;
use crate::host::process::Processes;
use crate::text;

/// The most that a server which is still starting delays a prompt, and it does so once.
const PROMPT_WAIT: Duration = Duration::from_secs(3);
const RECONNECT_WAIT: Duration = Duration::from_secs(15);
const CALL_TIMEOUT: Duration = Duration::from_secs(120);
/// After this many failures in a row a server is left alone until it is next wanted.
const MAX_ATTEMPTS: u32 = 6;

#[derive(Clone, PartialEq)]
pub struct Spec {
    pub name: String,
    pub settings: McpSettings,
    pub cwd: PathBuf,
    pub hidden_variables: Vec<String>,
}

impl Spec {
    /// The words of the server or its transport, fit to be shown and stored.
    fn quote(&self, words: &str) -> String {
        text::shorten(&self.strike_secrets(words), 2000).into_owned()
    }

    pub fn strike_secrets(&self, words: &str) -> String {
        let McpSettings { url, headers, environment, command, .. } = &self.settings;
        let address = url.as_deref().and_then(|url| url::Url::parse(url).ok());
        let mut secrets =
            Secrets::of_request(address.as_ref(), headers.iter().map(|(name, value)| (&**name, &**value)));
        let is_opaque = |value: &str| value.len() >= 20 && !value.contains(' ') && !Path::new(value).is_absolute();
        let variables = environment.iter().filter(|(name, value)| names_a_secret(name) || is_opaque(value));
        secrets.add(variables.map(|(_, value)| value.as_str()));
        secrets.add(secret_words(command.iter().map(String::as_str)).flatten());
        // Some services put the key in the path.
        let spellings = address.as_ref().map(url::Url::as_str).into_iter().chain(url.as_deref());
        secrets.strike(&spellings.fold(words.to_owned(), |words, url| words.replace(url, "its address")))
    }
}

#[derive(Clone)]
enum Status {
    Starting,
    Ready(Peer<RoleClient>),
    Down(String),
}

struct State {
    status: Status,
    /// Outlasts a dropped connection, so that the model's tools stay the same.
    catalog: Arc<Catalog>,
}

pub struct Server {
    pub spec: Spec,
    state: watch::Receiver<State>,
    wanted: Arc<Notify>,
    was_awaited: AtomicBool,
    _stop: DropGuard,
}

/// One of a server's prompts, as a slash command.
#[derive(Clone)]
pub struct Prompt {
    pub server: Arc<Server>,
    pub command: String,
    pub name: String,
    pub description: Option<String>,
    pub arguments: Vec<String>,
}

/// The running servers of one workspace. Sessions that ask for the same server share it.
#[derive(Default)]
pub struct Pool(Mutex<Vec<Weak<Server>>>);

impl Pool {
    /// `changed` is called whenever the server's catalog has.
    pub fn get(
        &self,
        spec: Spec,
        processes: &Arc<Processes>,
        changed: impl Fn() + Send + Sync + 'static,
    ) -> Arc<Server> {
        let mut servers = lock(&self.0);
        servers.retain(|server| server.strong_count() > 0);
        if let Some(running) = servers.iter().filter_map(Weak::upgrade).find(|server| server.spec == spec) {
            running.wanted.notify_waiters();
            return running;
        }
        let (publisher, state) = watch::channel(State { status: Status::Starting, catalog: Arc::default() });
        let (stop, wanted) = (CancellationToken::new(), Arc::new(Notify::new()));
        tokio::spawn(stop.clone().run_until_cancelled_owned(supervise(
            spec.clone(),
            processes.clone(),
            publisher,
            wanted.clone(),
            changed,
        )));
        let server =
            Arc::new(Server { spec, state, wanted, was_awaited: AtomicBool::new(false), _stop: stop.drop_guard() });
        servers.push(Arc::downgrade(&server));
        server
    }
}

async fn supervise(
    spec: Spec,
    processes: Arc<Processes>,
    state: watch::Sender<State>,
    wanted: Arc<Notify>,
    changed: impl Fn(),
) {
    let mut failures = 0;
    loop {
        let started = Instant::now();
        let cause = match Connection::open(&spec, &processes).await {
            Ok(connection) => {
                connection
                    .serve(|peer, catalog| {
                        state.send_replace(State { status: Status::Ready(peer), catalog: Arc::new(catalog) });
                        changed();
                    })
                    .await
            }
            Err(cause) => spec.quote(&cause),
        };
        tracing::warn!(server = spec.name, "an MCP server is down");
        state.send_modify(|state| state.status = Status::Down(cause));
        failures = if started.elapsed() > connection::STARTUP_TIMEOUT * 2 { 1 } else { failures + 1 };
        let pause = if failures < MAX_ATTEMPTS { Duration::from_millis(125 << failures) } else { Duration::MAX };
        let _ = timeout(pause, wanted.notified()).await;
    }
}

impl Server {
    pub fn catalog(&self) -> Arc<Catalog> {
        self.state.borrow().catalog.clone()
    }

    /// Why it cannot be used now, if it cannot.
    pub fn trouble(&self) -> Option<String> {
        match &self.state.borrow().status {
            Status::Starting => Some("is still starting".into()),
            Status::Ready(_) => None,
            Status::Down(cause) => Some(format!("is down: {cause}")),
        }
    }

    pub async fn settle(&self) {
        if !self.was_awaited.swap(true, Ordering::Relaxed) {
            let _ =
                timeout(PROMPT_WAIT, self.state.clone().wait_for(|state| !matches!(state.status, Status::Starting)))
                    .await;
        }
    }

    pub fn prompts(self: &Arc<Self>) -> Vec<Prompt> {
        let prompt = |listed: &Value| {
            let name = listed["name"].as_str()?.to_owned();
            let arguments =
                listed["arguments"].as_array().into_iter().flatten().filter_map(|argument| argument["name"].as_str());
            Some(Prompt {
                server: self.clone(),
                command: format!("{}:{}", catalog::plain(&self.spec.name), catalog::plain(&name)),
                description: listed["description"].as_str().map(Into::into),
                arguments: arguments.map(Into::into).collect(),
                name,
            })
        };
        self.catalog().prompts.iter().filter_map(prompt).collect()
    }

    /// Waits a little for a server that is reconnecting. A request that was sent is never sent again.
    pub async fn request(&self, method: &str, params: Value, cancel: &CancellationToken) -> Result<Value, String> {
        self.wanted.notify_waiters();
        let usable = |state: &State| {
            if let Status::Ready(peer) = &state.status {
                Some(peer.clone()).filter(|peer| !peer.is_transport_closed())
            } else {
                None
            }
        };
        let mut state = self.state.clone();
        let connected =
            async { state.wait_for(|state| usable(state).is_some()).await.ok().and_then(|state| usable(&state)) };
        let peer = cancel.run_until_cancelled(timeout(RECONNECT_WAIT, connected)).await.and_then(Result::ok).flatten();
        let name = &self.spec.name;
        let peer = peer.ok_or_else(|| {
            format!("The MCP server `{name}` {}.", self.trouble().unwrap_or_else(|| "does not answer".into()))
        })?;
        let limit = self.spec.settings.timeout.filter(|millis| *millis > 0).map_or(CALL_TIMEOUT, Duration::from_millis);
        connection::request(&peer, method, params, limit, cancel)
            .await
            .map_err(|cause| format!("The MCP server `{name}` failed: {}", self.spec.quote(&cause)))
    }
}
