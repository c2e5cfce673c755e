//! What the sessions of one folder share. Workspaces do not affect each other.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::{Map, Value, json};

use super::lock;
use crate::agent::{Agent, Registry};
use crate::config::{Config, Dirs, Severity, Sources, Standing};
use crate::host::{Folders, resolve};
use crate::mcp::Pool;
use crate::permission::{Approvals, Policy};
use crate::provider::Providers;
use crate::session::{Failure, FailureKind, Scope};
use crate::store::Store;

/// The config and all that follows from it, as of one moment.
pub struct Resolved {
    pub config: Arc<Config>,
    pub agents: Registry,
    pub(super) providers: Providers,
}

impl Resolved {
    fn new(dirs: &Dirs, config: Config) -> Resolved {
        let config = Arc::new(config);
        Resolved { agents: Registry::new(&config), providers: Providers::new(dirs, config.clone()), config }
    }

    /// A mistake may have been meant as a restriction, so nothing runs until it is mended.
    pub fn check(&self) -> Result<(), Failure> {
        let errors: Vec<String> = self.config.problems_of(Severity::Error).take(20).map(ToString::to_string).collect();
        match errors.is_empty() {
            true => Ok(()),
            false => {
                Err(Failure::new(FailureKind::Config, format!("The config has a mistake.\n{}", errors.join("\n"))))
            }
        }
    }
}

pub struct Workspace {
    pub cwd: PathBuf,
    /// The real path of the repository, under which approvals and trust are saved.
    pub project: PathBuf,
    pub(super) dirs: Dirs,
    pub(super) servers: Pool,
    /// The real context sizes that providers have stated in their refusals.
    pub(super) windows: Mutex<HashMap<String, u64>>,
    pub(super) fetched: Mutex<HashMap<String, Option<String>>>,
    /// What went wrong in the background, until the next turn can say so.
    pub(super) troubles: Mutex<Vec<String>>,
    store: Store,
    approvals: Approvals,
    current: Mutex<Option<Arc<Resolved>>>,
    /// Changes that a client made to the agents, as config that lasts as long as the process.
    changes: Mutex<Vec<Value>>,
    /// What the user has been told or asked already.
    mentioned: Mutex<HashSet<String>>,
}

impl Workspace {
    pub(super) fn new(dirs: Dirs, cwd: PathBuf, store: Store) -> Workspace {
        let project = resolve(&dirs.project_root(&cwd));
        let (current, changes, mentioned, servers, windows, fetched, troubles) = Default::default();
        Workspace {
            cwd,
            project,
            dirs,
            store,
            approvals: Approvals::default(),
            current,
            changes,
            mentioned,
            servers,
            windows,
            fetched,
            troubles,
        }
    }

    /// As last read.
    pub fn current(&self) -> Arc<Resolved> {
        lock(&self.current).get_or_insert_with(|| Arc::new(Resolved::new(&self.dirs, Config::default()))).clone()
    }

    /// Reads the config again. `models` are in use, and may be on a local server that has to be found.
    pub async fn reload(&self, models: &[&str]) -> Arc<Resolved> {
        let mut resolved = self.read(None).await;
        resolved.providers.discover(models).await;
        lock(&self.current).insert(Arc::new(resolved)).clone()
    }

    pub(super) async fn read(&self, trial: Option<&Value>) -> Resolved {
        let mut sources = Sources::read(&self.dirs, &self.cwd);
        for change in lock(&self.changes).iter().chain(trial) {
            sources.inline("the client", &[], &change.to_string(), Standing::User);
        }
        sources.documents.sort_by_key(|document| document.standing == Standing::Binding);
        let request = sources.trust_request();
        let is_trusted = match &request {
            Some(request) => self.store.is_trusted(&self.project, &request.digest).await.unwrap_or(false),
            None => false,
        };
        Resolved::new(&self.dirs, Config::resolve(sources, request.filter(|_| !is_trusted), is_trusted))
    }

    /// Patches an agent or adds one, with the keys that the config has for it.
    pub async fn update_agent(&self, name: &str, mut patch: Map<String, Value>) -> Result<(), Failure> {
        patch.entry("disable").or_insert(false.into());
        self.change(json!({"agent": {name: patch}})).await
    }

    pub async fn remove_agent(&self, name: &str) -> Result<(), Failure> {
        self.reload(&[]).await.agent(name)?;
        self.change(json!({"agent": {name: {"disable": true}}})).await
    }

    pub async fn set_default_agent(&self, name: &str) -> Result<(), Failure> {
        self.reload(&[]).await.selectable_agent(name)?;
        self.change(json!({"default_agent": name})).await
    }

    async fn change(&self, change: Value) -> Result<(), Failure> {
        self.read(Some(&change)).await.check()?;
        lock(&self.changes).push(change);
        self.reload(&[]).await;
        Ok(())
    }

    pub(super) fn policy(&self, config: &Config, agent: &Agent, more_folders: &[PathBuf]) -> Policy {
        let folders = Arc::new(Folders::new(&self.dirs, &self.cwd, more_folders));
        Policy::new(folders, config, &agent.name, &agent.rules, self.approvals.clone())
    }

    /// Reads the approvals again, since another process may have given or revoked some.
    pub async fn approvals(&self) -> Result<Vec<Scope>, Failure> {
        self.store.approvals(&self.project).await.inspect(|scopes| self.approvals.set(scopes.clone()))
    }

    pub(super) async fn approve(&self, scopes: Vec<Scope>) -> Result<(), Failure> {
        self.store.approve(&self.project, scopes).await?;
        self.approvals().await.map(drop)
    }

    /// Revokes one approval, or all. Returns how many went.
    pub async fn revoke(&self, scope: Option<Scope>) -> Result<usize, Failure> {
        let revoked = self.store.revoke(&self.project, scope).await?;
        self.approvals().await.map(|_| revoked)
    }

    pub async fn trust(&self, digest: &str) -> Result<(), Failure> {
        self.store.trust(&self.project, digest).await
    }

    pub async fn distrust(&self) -> Result<(), Failure> {
        self.store.distrust(&self.project).await
    }

    /// True the first time for each `subject`.
    pub(super) fn is_news(&self, subject: &str) -> bool {
        lock(&self.mentioned).insert(subject.to_owned())
    }

    pub(super) fn forget(&self, subject: &str) {
        lock(&self.mentioned).remove(subject);
    }
}
