//! What a session keeps running between turns, and what its workspace fetches in the background.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::run::{Lineage, Progress};
use super::{Engine, Resolved, Session, Workspace, lock};
use crate::agent::ClientPrompt;
use crate::agent::command::{self, Command};
use crate::config::{self, McpSettings};
use crate::host::{clones, http};
use crate::mcp::{Server, Spec};
use crate::session::{Delivery, Input, MenuItem, Part};
use crate::text;
use crate::tool::{self, Memory};
use crate::undo::Journal;

#[derive(Default)]
pub struct Services {
    pub memory: Arc<Memory>,
    /// Set for a subagent.
    pub lineage: Option<Lineage>,
    pub progress: Mutex<Progress>,
    /// The MCP servers that the client gave this session.
    pub given_servers: Mutex<Vec<(String, McpSettings)>>,
    /// The system prompt that the client gave this session. It is not stored.
    pub client_prompt: Mutex<Option<ClientPrompt>>,
    servers: Mutex<Vec<Arc<Server>>>,
    slots: Mutex<Option<(u16, Arc<Semaphore>)>>,
    /// Makes parallel subagents ask about the budget one at a time.
    pub budget_gate: tokio::sync::Mutex<()>,
    /// Only a root session has one.
    pub journal: OnceLock<Arc<Journal>>,
    /// Makes the user's decisions on hunks take effect one at a time.
    pub review_gate: tokio::sync::Mutex<()>,
    pub closed: CancellationToken,
    /// Cancelled when the next turn begins.
    pub resting: Mutex<Option<CancellationToken>>,
}

impl Services {
    pub fn for_child(lineage: Lineage) -> Services {
        Services { lineage: Some(lineage), ..Services::default() }
    }

    /// The places in which this session's children run.
    pub fn slots(&self, limit: u16) -> Arc<Semaphore> {
        let mut slots = lock(&self.slots);
        slots.take_if(|(size, _)| *size != limit);
        slots.get_or_insert_with(|| (limit, Arc::new(Semaphore::new(limit.into())))).1.clone()
    }

    pub fn has_subagents(&self) -> bool {
        self.memory.jobs.all().iter().any(|job| job.is_subagent && job.is_running())
    }

    pub fn stop(&self) {
        self.closed.cancel();
        lock(&self.servers).clear();
        self.memory.jobs.all().iter().for_each(|job| job.stop.cancel());
    }
}

impl Session {
    /// A subagent uses its parent's.
    pub(super) fn servers(&self) -> Vec<Arc<Server>> {
        self.services
            .lineage
            .as_ref()
            .map_or_else(|| lock(&self.services.servers).clone(), |lineage| lineage.parent.servers())
    }

    /// The model hears it at its next step, and no turn starts for it.
    pub(super) fn tell_aside(&self, news: String) {
        self.tell(Input::new(Delivery::Aside, vec![Part::Report(news)]));
    }

    /// The session itself, then its parent, and so on up.
    pub(super) fn ancestry(&self) -> impl Iterator<Item = &Session> {
        std::iter::successors(Some(self), |session| session.services.lineage.as_ref().map(|lineage| &lineage.parent))
    }

    /// Applies from the next turn.
    pub fn set_client_prompt(&self, prompt: ClientPrompt) {
        *lock(&self.services.client_prompt) = Some(prompt);
    }

    pub(super) fn all_commands(&self) -> indexmap::IndexMap<String, Command> {
        let (workspace, config) = (&self.workspace, &self.workspace.current().config);
        let prompts = self.servers().iter().flat_map(Server::prompts).collect();
        command::all(config, prompts, &config::skills(config, &workspace.dirs, &workspace.cwd))
    }

    pub fn commands(&self) -> Vec<MenuItem> {
        self.all_commands().iter().map(|(name, command)| command.menu_item(name)).collect()
    }
}

impl Engine {
    /// Brings the session's MCP servers and the workspace's references in line with the config. It waits for nothing.
    pub(super) fn provide(self: &Arc<Self>, session: &Session, resolved: &Resolved) {
        let (workspace, settings) = (&session.workspace, &resolved.config.settings);
        // A config with a mistake in it may have meant to disable a server.
        if resolved.check().is_err() || session.services.closed.is_cancelled() {
            return;
        }
        let mut wanted = settings.mcp.clone();
        wanted.extend(lock(&session.services.given_servers).iter().cloned());
        let enabled = wanted.into_iter().filter(|(_, server)| server.enabled != Some(false) && !server.disabled);
        let start = |(name, mut server): (String, McpSettings)| {
            server.timeout = server.timeout.or(settings.experimental.mcp_timeout);
            let spec = Spec {
                name,
                settings: server,
                cwd: workspace.cwd.clone(),
                hidden_variables: resolved.providers.key_variables(),
            };
            let (engine, own) = (self.clone(), workspace.clone());
            workspace.servers.get(spec, &self.processes, move || engine.announce(&own))
        };
        let servers = enabled.map(start).collect();
        *lock(&session.services.servers) = servers;

        let repositories = tool::references(&resolved.config, &self.dirs).filter_map(|reference| reference.repository);
        for repository in repositories.filter(|repository| repository.age().is_none_or(|age| age > clones::FRESH_FOR)) {
            if workspace.is_news(&repository.path.to_string_lossy()) {
                let (processes, workspace) = (self.processes.clone(), workspace.clone());
                tokio::spawn(async move {
                    let failure = repository.fetch(&processes, "references").await.err();
                    lock(&workspace.troubles).extend(failure.map(|cause| format!("Cannot clone a reference: {cause}")));
                });
            }
        }
    }
}

impl Workspace {
    /// A name for each address of the `instructions` key, and its text. Each is fetched once.
    pub(super) async fn fetched_instructions(&self, resolved: &Resolved) -> Vec<(String, Option<String>)> {
        let urls = resolved.config.settings.instructions.iter().filter(|entry| entry.contains("://"));
        let fetch = async |url: &String| {
            let name = http::public_name(url);
            if !lock(&self.fetched).contains_key(url) {
                let body = http::fetch(url, None, Duration::from_secs(5), 1024 * 1024).await;
                lock(&self.troubles).extend(
                    body.as_ref().err().map(|cause| format!("Cannot fetch the instructions at {name}: {cause}")),
                );
                lock(&self.fetched).insert(url.clone(), body.ok().map(|body| text::decode(&body).into_owned()));
            }
            (name, lock(&self.fetched).get(url).cloned().flatten())
        };
        let mut fetches = Vec::new();
        for url in urls {
            fetches.push(fetch(url));
        }
        join_all(fetches).await
    }
}
