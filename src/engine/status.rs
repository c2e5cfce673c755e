//! What a front end can see of a session besides its records.

use std::path::PathBuf;
use std::sync::Arc;

use super::handle::Message;
use super::{Engine, Session, lock};
use crate::session::{Input, JobState, SessionId};

/// It changes at the same instant as the event that tells of it is sent.
#[derive(Clone, Default)]
pub struct Status {
    pub is_busy: bool,
    pub waiting: Vec<Arc<Input>>,
}

pub struct ServerStatus {
    pub name: String,
    pub trouble: Option<String>,
    pub tools: Vec<String>,
}

impl Session {
    pub fn status(&self) -> Status {
        self.status.borrow().clone()
    }

    pub fn root_id(&self) -> &SessionId {
        &self.ancestry().last().unwrap_or(self).id
    }

    /// Its own background commands and subagents.
    pub fn jobs(&self) -> Vec<JobState> {
        self.services.memory.jobs.all().iter().map(|job| job.state()).collect()
    }

    /// False if it has no such job running.
    pub fn stop_job(&self, id: &str) -> bool {
        let jobs = self.services.memory.jobs.all();
        jobs.iter().find(|job| job.id == id && job.is_running()).inspect(|job| job.stop.cancel()).is_some()
    }

    pub fn mcp_servers(&self) -> Vec<ServerStatus> {
        let describe = |server: &Arc<crate::mcp::Server>| ServerStatus {
            name: server.spec.name.clone(),
            trouble: server.trouble(),
            tools: server.catalog().tools.iter().map(|tool| tool.spec.name.clone()).collect(),
        };
        self.servers().iter().map(describe).collect()
    }

    /// Replaces the further workspace folders, from the next turn on.
    pub fn set_folders(&self, folders: Vec<PathBuf>) {
        let _ = self.mailbox.send(Message::SetFolders(folders));
    }
}

impl Engine {
    /// Subagents too.
    pub fn open_sessions(&self) -> Vec<Session> {
        lock(&self.sessions).values().cloned().collect()
    }
}
