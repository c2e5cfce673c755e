//! One API for every front end. It knows no protocol: calls come in, and events go to the outbox.

mod actor;
mod asks;
mod handle;
mod inbox;
pub mod manage;
mod outbox;
mod repair;
mod run;
mod selection;
mod services;
pub mod status;
pub mod undo;
mod working_directory;
mod workspace;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;

pub use crate::host::lock;
pub use crate::store::take_notices;
pub use asks::Asks;
pub use handle::Session;
pub use outbox::{Outbox, Outgoing};
pub use selection::Choice;
pub use working_directory::is_same_directory;
pub use workspace::{Resolved, Workspace};

use services::Services;

use crate::config::{Dirs, McpSettings};
use crate::host::editor::Editor;
use crate::host::files::Overlay;
use crate::host::process::Processes;
use crate::session::{Failure, FailureKind, Record, SessionId, SessionState};
use crate::store::{ListQuery, SessionLock, Store};
use crate::undo::Undo;

const PAGE_SIZE: u32 = 100;
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);

/// What a client gives a session that it creates or opens.
#[derive(Default)]
pub struct Given {
    /// More workspace folders.
    pub folders: Vec<PathBuf>,
    pub servers: Vec<(String, McpSettings)>,
    /// A new session's own rules, in the form of the `permission` key.
    pub permission: serde_json::Value,
}

pub struct Engine {
    pub dirs: Dirs,
    pub outbox: Arc<Outbox>,
    pub asks: Asks,
    /// Set by a front end whose client offers something.
    pub editor: Arc<OnceLock<Arc<dyn Editor>>>,
    store: Store,
    overlay: Arc<Overlay>,
    undo: Arc<Undo>,
    approves_all: bool,
    processes: Arc<Processes>,
    sessions: Mutex<HashMap<SessionId, Session>>,
    workspaces: Mutex<HashMap<PathBuf, Arc<Workspace>>>,
}

impl Engine {
    /// With `approves_all`, every permission ask is answered yes. Denies still hold.
    pub fn new(dirs: Dirs, approves_all: bool) -> Arc<Engine> {
        let (outbox, editor) = (Arc::new(Outbox::default()), Arc::default());
        Arc::new(Engine {
            store: Store::new(&dirs.data()),
            asks: Asks::new(outbox.clone(), approves_all),
            processes: Arc::default(),
            overlay: Arc::new(Overlay::new(Arc::clone(&editor), &dirs.data())),
            undo: Arc::new(Undo::new(&dirs)),
            approves_all,
            editor,
            sessions: Mutex::default(),
            workspaces: Mutex::default(),
            outbox,
            dirs,
        })
    }

    pub fn workspace(&self, cwd: &Path) -> Result<Arc<Workspace>, Failure> {
        let cwd = checked_folder(cwd)?;
        let mut workspaces = lock(&self.workspaces);
        let create = || Arc::new(Workspace::new(self.dirs.clone(), cwd.clone(), self.store.clone()));
        Ok(workspaces.entry(cwd.clone()).or_insert_with(create).clone())
    }

    pub async fn create(self: &Arc<Self>, cwd: &Path, given: Given) -> Result<Session, Failure> {
        let workspace = self.workspace(cwd)?;
        crate::config::session_rules(&given.permission, &self.dirs).map_err(Failure::invalid)?;
        let state = SessionState {
            permission: given.permission,
            ..SessionState::new(workspace.cwd.clone(), checked_folders(&given.folders)?)
        };
        // The store opens on its own thread while the config is read on this one.
        let (created, resolved) = tokio::join!(self.store.create(state.clone()), workspace.reload(&[]));
        let session = created.map(|()| self.start(state, workspace, Services::default()))?;
        *lock(&session.services.given_servers) = given.servers;
        self.provide(&session, &resolved);
        Ok(session)
    }

    /// Opens a stored session, and closes whatever a crash left open in it.
    /// `cwd` must be its working directory, unless that no longer exists.
    pub async fn open(self: &Arc<Self>, id: &SessionId, cwd: Option<&Path>, given: Given) -> Result<Session, Failure> {
        let mut state = self.root_state(id).await?;
        let workspace = self.workspace(cwd.unwrap_or(&state.cwd))?;
        state.folders = checked_folders(&given.folders)?;
        self.ensure_working_directory(&state, &workspace.cwd).await?;
        state.cwd = workspace.cwd.clone();
        if let Ok(session) = self.session(id) {
            session.set_folders(state.folders.clone());
        }
        let resolved = workspace.reload(&Vec::from_iter(state.selection.model.as_deref())).await;
        let session = self.start(state, workspace, Services::default());
        *lock(&session.services.given_servers) = given.servers;
        self.provide(&session, &resolved);
        session.recover().await.map(|()| session)
    }

    /// Opens a stored session for undo and review alone: no config is read, and no server is started.
    pub async fn open_for_review(self: &Arc<Self>, id: &SessionId) -> Result<Session, Failure> {
        let state = self.root_state(id).await?;
        let workspace = Arc::new(Workspace::new(self.dirs.clone(), state.cwd.clone(), self.store.clone()));
        let session = self.start(state, workspace, Services::default());
        session.recover().await.map(|()| session)
    }

    async fn root_state(&self, id: &SessionId) -> Result<SessionState, Failure> {
        let state = self.state(id).await?;
        if state.parentage.is_some() {
            Err(Failure::invalid("That is a subagent's session. Only its parent can continue it."))
        } else {
            Ok(state)
        }
    }

    /// A session's subagents, oldest first.
    pub async fn children(&self, id: &SessionId) -> Result<Vec<SessionState>, Failure> {
        self.store.children(id).await
    }

    /// A session that is open in this process.
    pub fn session(&self, id: &SessionId) -> Result<Session, Failure> {
        lock(&self.sessions).get(id).cloned().ok_or_else(|| unknown_session(id))
    }

    pub async fn state(&self, id: &SessionId) -> Result<SessionState, Failure> {
        Ok(self.store.load(id).await?.ok_or_else(|| unknown_session(id))?.0)
    }

    /// One page, newest first, and the cursor of the next.
    pub async fn list(
        &self,
        cwd: Option<&Path>,
        cursor: Option<&str>,
    ) -> Result<(Vec<SessionState>, Option<String>), Failure> {
        let parse =
            |cursor: &str| cursor.split_once(':').and_then(|(time, id)| Some((time.parse().ok()?, id.to_owned())));
        let before = cursor
            .map(|cursor| parse(cursor).ok_or_else(|| Failure::invalid("That is not a cursor from an earlier page.")))
            .transpose()?;
        let also = lock(&self.sessions).keys().cloned().collect();
        let query = ListQuery { cwd: cwd.map(|cwd| cwd.components().collect()), before, limit: PAGE_SIZE, also };
        let page = self.store.list(query).await?;
        let next = page
            .last()
            .filter(|_| page.len() == PAGE_SIZE as usize)
            .map(|last| format!("{}:{}", last.updated, last.id));
        Ok((page, next))
    }

    /// A page of the records after number `after`, undone ones too. It is empty at the end.
    pub async fn history(&self, id: &SessionId, after: u64) -> Result<Vec<Arc<Record>>, Failure> {
        self.store.records(id, after, PAGE_SIZE).await
    }

    /// Cancels its turn and stops what its commands left running. Closing twice is not an error.
    pub async fn close(&self, id: &SessionId) {
        let Some(session) = lock(&self.sessions).remove(id) else { return };
        session.close().await;
        self.processes.stop_owner(id.as_str()).await;
    }

    /// Fails as `delete` would, with no side effect. Returns whether the session exists.
    pub async fn check_deletable(&self, id: &SessionId) -> Result<bool, Failure> {
        let Some((state, _)) = self.store.load(id).await? else { return Ok(false) };
        if state.parentage.is_some() {
            return Err(Failure::invalid("That is a subagent's session. It goes when its parent is deleted."));
        }
        self.lock_unless_busy(id).await.map(|_| true)
    }

    /// Fails as renaming the session would, so that a rejected request does not open it and start its MCP servers.
    pub async fn check_renamable(&self, id: &SessionId, title: &str) -> Result<(), Failure> {
        normalize_title(title)?;
        self.root_state(id).await?;
        if self.session(id).is_ok() { Ok(()) } else { self.lock_unless_busy(id).await.map(drop) }
    }

    /// Whether there was such a session.
    pub async fn delete(&self, id: &SessionId) -> Result<bool, Failure> {
        self.check_deletable(id).await?;
        let _lock = self.close_and_lock(id).await?;
        self.undo.forget(id).await?;
        self.store.delete(id).await
    }

    /// Fails without closing the session if another process is running it.
    async fn close_and_lock(&self, id: &SessionId) -> Result<SessionLock, Failure> {
        let lock = self.lock_unless_busy(id).await?;
        self.close(id).await;
        match lock {
            Some(lock) => Ok(lock),
            None => self.store.try_lock(id)?.ok_or_else(running_elsewhere),
        }
    }

    /// `None` if this process is running the session and so holds its lock. Fails if another process is.
    async fn lock_unless_busy(&self, id: &SessionId) -> Result<Option<SessionLock>, Failure> {
        if let Ok(session) = self.session(id) {
            // An idle actor holds the lock while it handles a message, so wait for those that are queued.
            let _ = session.waiting().await;
            if session.status().is_busy {
                return Ok(None);
            }
        }
        self.store.try_lock(id)?.ok_or_else(running_elsewhere).map(Some)
    }

    /// Takes the road of a cancel for every session, and returns when no child process is left.
    pub async fn shutdown(&self) {
        let sessions: Vec<Session> = lock(&self.sessions).drain().map(|(_, session)| session).collect();
        let _ = tokio::time::timeout(SHUTDOWN_GRACE, join_all(sessions.iter().map(Session::close))).await;
        self.processes.stop_all();
    }

    fn start(self: &Arc<Self>, state: SessionState, workspace: Arc<Workspace>, services: Services) -> Session {
        lock(&self.sessions)
            .entry(state.id.clone())
            .or_insert_with(|| actor::spawn(self.clone(), state, workspace, services))
            .clone()
    }

    /// Tells every session of the workspace that its menus may have changed.
    pub fn announce(&self, workspace: &Arc<Workspace>) {
        lock(&self.sessions)
            .values()
            .filter(|session| Arc::ptr_eq(&session.workspace, workspace) && !session.is_subagent())
            .for_each(Session::announce);
    }
}

fn checked_folder(path: &Path) -> Result<PathBuf, Failure> {
    if path.is_absolute() && path.is_dir() && path.to_str().is_some() {
        return Ok(path.components().collect());
    }
    Err(Failure::invalid(format!("{} is not the absolute path of a folder that exists.", path.display())))
}

fn checked_folders(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    paths.iter().map(|path| checked_folder(path)).collect()
}

fn normalize_title(title: &str) -> Result<String, Failure> {
    let title = crate::text::headline(title, crate::session::MAX_TITLE_BYTES);
    if title.is_empty() { Err(Failure::invalid("The title is empty.")) } else { Ok(title) }
}

fn unknown_session(id: &SessionId) -> Failure {
    Failure::new(FailureKind::UnknownSession, format!("There is no session {id}."))
}

fn running_elsewhere() -> Failure {
    Failure::invalid("Another Sculler process is running this session. Try again when its turn has ended.")
}
