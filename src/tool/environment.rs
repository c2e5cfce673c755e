//! What is the same for all of an agent's calls, and what they remember.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use super::job::Jobs;
use crate::config::{self, Config, Dirs, Effect, OutputLimits, ReferenceSettings, Skill};
use crate::host::capture::Capture;
use crate::host::clones::Repository;
use crate::host::git::Triggers;
use crate::host::process::Processes;
use crate::host::{Folders, Stamp, lock};
use crate::mcp::Server;
use crate::permission::{Policy, matches};
use crate::session::SessionId;
use crate::undo::Journal;

/// The same for every call that one agent makes in one turn.
pub struct Environment {
    pub session: SessionId,
    pub config: Arc<Config>,
    pub policy: Arc<Policy>,
    pub toolset: Option<Vec<String>>,
    pub servers: Vec<Arc<Server>>,
    /// The context size of the model, in tokens.
    pub window: u64,
    /// Whether the model was trained to change files with `apply_patch`.
    pub prefers_patches: bool,
    pub processes: Arc<Processes>,
    pub memory: Arc<Memory>,
    pub journal: Arc<Journal>,
    /// Variables that commands do not get.
    pub hidden_variables: Vec<String>,
}

impl Environment {
    pub fn folders(&self) -> &Folders {
        &self.policy.folders
    }

    /// `apply_patch` takes the place of `edit` and `write` for a model that prefers it, or where only it is listed.
    /// The folders in which what commands change is followed.
    pub fn followed_roots(&self) -> &[PathBuf] {
        if self.config.settings.snapshot == Some(false) { &[] } else { &self.folders().real_roots }
    }

    pub fn has_tool(&self, name: &str) -> bool {
        let lists =
            |name: &str| self.toolset.as_ref().is_none_or(|tools| tools.iter().any(|pattern| matches(pattern, name)));
        let patches = || if lists("edit") { self.prefers_patches } else { lists("apply_patch") };
        match name {
            "apply_patch" => patches(),
            "edit" | "write" => lists(name) && !patches(),
            _ => lists(name),
        }
    }

    /// No one result takes more than about a fifth of the window.
    pub fn limits(&self) -> OutputLimits {
        let limits = self.config.settings.tool_output;
        OutputLimits { max_bytes: limits.max_bytes.min((self.window as usize * 2 / 3).max(2500)), ..limits }
    }

    pub fn capture(&self) -> Capture {
        Capture::new(self.limits(), self.folders().dirs.spill())
    }

    /// `text`, or its head and tail with the way to the rest.
    pub fn clip(&self, text: &str) -> String {
        let mut capture = self.capture();
        capture.push(text.as_bytes());
        capture.finish()
    }

    /// The skills that the model is told of.
    pub fn listed_skills(&self) -> Vec<Skill> {
        let mut skills = config::skills(&self.config, &self.folders().dirs, &self.folders().cwd);
        skills.retain(|skill| {
            skill.description.is_some() && self.policy.judge("skill", &skill.name).effect != Effect::Deny
        });
        skills
    }
}

/// What a session's tools remember while it is open.
#[derive(Default)]
pub struct Memory {
    pub jobs: Jobs,
    remembered: Mutex<Remembered>,
}

#[derive(Default)]
pub struct Remembered {
    seen: HashMap<PathBuf, Seen>,
    /// The folders whose files the model has read.
    pub folders: BTreeSet<PathBuf>,
    pub(super) git: Triggers,
    /// Whether a background command may have changed git's files since they were last looked at.
    pub(super) has_unwatched_commands: bool,
}

/// How much of one version of a file the model has been shown, from the top.
struct Seen {
    stamp: Stamp,
    lines: usize,
}

impl Memory {
    pub fn lock(&self) -> MutexGuard<'_, Remembered> {
        lock(&self.remembered)
    }
}

impl Remembered {
    /// `last` is `usize::MAX` when the lines run to the end of the file.
    pub(super) fn saw(&mut self, real: &Path, stamp: Stamp, first: usize, last: usize) {
        let before = self.seen.get(real).filter(|seen| seen.stamp == stamp).map_or(0, |seen| seen.lines);
        let lines = if first <= before.saturating_add(1) { before.max(last) } else { before };
        self.seen.insert(real.to_owned(), Seen { stamp, lines });
    }

    pub(super) fn has_seen_whole(&self, real: &Path, stamp: Stamp) -> bool {
        self.seen.get(real).is_some_and(|seen| seen.stamp == stamp && seen.lines == usize::MAX)
    }
}

pub struct Reference<'a> {
    pub alias: &'a str,
    pub settings: &'a ReferenceSettings,
    pub path: PathBuf,
    pub repository: Option<Repository>,
}

pub fn references<'a>(config: &'a Config, dirs: &'a Dirs) -> impl Iterator<Item = Reference<'a>> {
    config.settings.references.iter().filter_map(|(alias, settings)| {
        let repository =
            settings.repository.as_ref().and_then(|name| Repository::new(name, settings.branch.as_deref(), dirs).ok());
        let path = repository
            .as_ref()
            .map(|repository| repository.path.clone())
            .or(settings.path.as_ref().map(PathBuf::from))?;
        Some(Reference { alias, settings, path, repository })
    })
}
