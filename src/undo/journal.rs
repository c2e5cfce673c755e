//! Notes what a root session and its subagents do to files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Undo;
use super::tracker::Tracker;
use crate::host::content::Content;
use crate::host::files::{Files, Spell};
use crate::host::{blocking, lock, resolve, sandbox};
use crate::session::{CallId, Change, Changed, Failure, Record, SessionId, Version};

/// Of a command that changes more files, such as a checkout, the old text is not kept at hand to compare buffers with.
const MAX_COMPARED: usize = 200;
const LULL: Duration = Duration::from_millis(50);

/// The engine's side.
pub trait Recorder: Send + Sync {
    /// The record takes its place in the log at once, whether or not the result is awaited.
    fn record(&self, record: Record) -> BoxFuture<'static, Result<(), Failure>>;

    /// Cancels recorded `changes` that did not happen or were rolled back.
    fn retract(&self, changes: Vec<Change>) -> BoxFuture<'_, Result<(), Failure>>;

    fn warn(&self, text: String);
}

pub struct Journal {
    pub files: Files,
    pub undo: Arc<Undo>,
    pub(super) recorder: Box<dyn Recorder>,
    trackers: Mutex<Vec<Arc<Tracker>>>,
    commands: Mutex<HashMap<CallId, Watched>>,
}

struct Watched {
    /// The root or the subagent that runs it.
    session: SessionId,
    trackers: Vec<Arc<Tracker>>,
    gaps: Vec<String>,
    _spell: Spell,
}

impl Journal {
    pub fn new(undo: Arc<Undo>, files: Files, recorder: Box<dyn Recorder>) -> Journal {
        Journal { files, undo, recorder, trackers: Mutex::default(), commands: Mutex::default() }
    }

    /// `follow`, unless the guard is dropped first. A baseline takes every core, so it waits for a lull between tools.
    pub fn follow_soon(self: &Arc<Self>, roots: &[PathBuf]) -> Option<DropGuard> {
        if !lock(&self.trackers).is_empty() {
            return None;
        }
        let (journal, roots, put_off) = (self.clone(), roots.to_owned(), CancellationToken::new());
        tokio::spawn(put_off.clone().run_until_cancelled_owned(async move {
            tokio::time::sleep(LULL).await;
            journal.follow(&roots);
        }));
        Some(put_off.drop_guard())
    }

    /// Starts on the baseline of each folder that has none, in the background.
    fn follow(&self, roots: &[PathBuf]) -> Vec<Arc<Tracker>> {
        let mut trackers = lock(&self.trackers);
        let is_outermost = |root: &&PathBuf| !roots.iter().any(|outer| outer != *root && root.starts_with(outer));
        for root in roots.iter().filter(is_outermost) {
            if !trackers.iter().any(|tracker| tracker.root() == root) {
                let (tracker, undo) = (self.undo.tracker(root), self.undo.clone());
                trackers.push(tracker.clone());
                tokio::task::spawn_blocking(move || tracker.look(&undo.blobs));
            }
        }
        trackers.clone()
    }

    /// Lets go of the baselines. The next command takes them again.
    pub fn rest(&self) {
        lock(&self.trackers).clear();
    }

    /// Call this just before a command that could write. `gaps` say what it may change outside `roots`.
    pub async fn watch(
        self: &Arc<Self>,
        command: &CallId,
        session: &SessionId,
        roots: &[PathBuf],
        is_background: bool,
        gaps: Vec<String>,
    ) -> Result<(), Failure> {
        let (trackers, journal, id) = (self.follow(roots), self.clone(), command.clone());
        let watched =
            Watched { session: session.clone(), trackers: trackers.clone(), gaps, _spell: self.files.spell() };
        lock(&self.commands).insert(id.clone(), watched);
        let recorded = blocking(move || {
            trackers.iter().for_each(|tracker| tracker.begin(&id, &journal, is_background, &journal.undo.blobs));
            // A cancel does not wait for the baseline, and the command never starts then.
            if lock(&journal.commands).contains_key(&id) {
                return Some(journal.recorder.record(Record::Watching(id)));
            }
            trackers.iter().for_each(|tracker| drop(tracker.end(&id, &journal.undo.blobs)));
            None
        });
        match recorded.await {
            Some(recorded) => recorded.await,
            None => Ok(()),
        }
    }

    /// `finish`, for a caller that cannot wait for the baseline.
    pub fn abandon(self: &Arc<Self>, command: &CallId) {
        drop(self.start_finishing(command));
    }

    pub async fn finish(self: &Arc<Self>, command: &CallId) {
        if let Some(finishing) = self.start_finishing(command) {
            let _ = finishing.await;
        }
    }

    fn start_finishing(self: &Arc<Self>, command: &CallId) -> Option<JoinHandle<()>> {
        let watched = lock(&self.commands).remove(command)?;
        let (journal, id) = (self.clone(), command.clone());
        Some(tokio::task::spawn_blocking(move || {
            let unseen = watched.trackers.iter().flat_map(|tracker| tracker.end(&id, &journal.undo.blobs));
            let gaps = unseen.chain(watched.gaps).collect();
            drop(journal.recorder.record(Record::Changed(Changed { command: Some(id), gaps, ..Changed::default() })));
        }))
    }

    /// What changes between turns is the user's, so a background command is followed only until its turn ends.
    pub async fn end_turn(self: &Arc<Self>, session: &SessionId) {
        let mut unfinished = Vec::new();
        for (id, watched) in lock(&self.commands).iter_mut().filter(|(_, watched)| watched.session == *session) {
            watched.gaps.push("A command outlived its turn, and what it changed after that is not covered.".into());
            unfinished.push(id.clone());
        }
        for id in unfinished {
            self.finish(&id).await;
        }
    }

    /// Records what was seen to change while a command ran.
    pub(super) fn observed(&self, changed: Changed) {
        for change in changed.changes.iter().filter(|_| self.files.editor().is_some()) {
            match (changed.changes.len() <= MAX_COMPARED).then(|| self.undo.load(&change.before)) {
                Some(Ok(content @ (Content::File { .. } | Content::Absent))) => {
                    self.files.supersede(&change.path, content.as_file().unwrap_or_default())
                }
                _ => change
                    .before
                    .blob()
                    .into_iter()
                    .for_each(|digest| self.files.supersede_digest(&change.path, digest)),
            }
        }
        self.claim(&changed.changes, false);
        let failed = Version::Uncaptured(super::STORE_FAILED.into());
        if changed.changes.iter().any(|change| change.before == failed || change.after == failed) {
            self.recorder.warn(format!("Some of this command's changes cannot be undone: {}.", super::STORE_FAILED));
        }
        if !changed.changes.is_empty() || !changed.gaps.is_empty() {
            drop(self.recorder.record(Record::Changed(changed)));
        }
    }

    /// Keeps the copies that `changes` name. With `are_ours`, no command is blamed for them.
    pub(super) fn claim(&self, changes: &[Change], are_ours: bool) {
        let names: Vec<&str> =
            changes.iter().flat_map(|change| [&change.before, &change.after]).filter_map(Version::blob).collect();
        let writes =
            changes.iter().filter(|_| are_ours).map(|change| (&*change.path, change.after.blob().unwrap_or_default()));
        if let Err(error) = self.undo.blobs.claim(&self.files.session, &names, &writes.collect::<Vec<_>>()) {
            tracing::warn!(%error, "cannot write to the undo store");
        }
    }

    pub(super) async fn record(&self, record: Record) -> Result<(), Failure> {
        self.recorder.record(record).await
    }

    /// Puts these versions within reach of `sculler recover`.
    pub(super) async fn set_aside(
        self: &Arc<Self>,
        versions: impl IntoIterator<Item = (PathBuf, Version)>,
    ) -> Result<(), Failure> {
        let files = versions.into_iter().filter(|(_, version)| matches!(version, Version::File { .. }));
        self.replace(files.map(|(path, version)| Change { path, before: version.clone(), after: version }).collect())
            .await
    }

    pub(super) async fn replace(self: &Arc<Self>, changes: Vec<Change>) -> Result<(), Failure> {
        if changes.is_empty() {
            return Ok(());
        }
        let journal = self.clone();
        let changes = blocking(move || {
            journal.claim(&changes, true);
            changes
        });
        self.record(Record::Replaced(changes.await)).await
    }

    /// Stores both versions. Returns the directories that the write will create, and last the file's change.
    pub(super) async fn store_versions(self: &Arc<Self>, real: &Path, before: Content, after: Content) -> Vec<Change> {
        let (journal, real) = (self.clone(), real.to_owned());
        blocking(move || {
            // What a running command has done so far comes before this in the log.
            let trackers = lock(&journal.trackers).clone();
            trackers
                .iter()
                .filter(|tracker| tracker.has_commands())
                .for_each(|tracker| tracker.look(&journal.undo.blobs));
            let new_folders =
                real.ancestors().skip(1).take_while(|folder| after != Content::Absent && !folder.exists());
            let mut changes: Vec<Change> = new_folders
                .map(|folder| Change { path: folder.to_owned(), before: Version::Absent, after: Version::Folder })
                .collect();
            let versions = match journal.exclusion(&real) {
                Some(reason) => Err(reason.to_owned()),
                None => (journal.undo.save(&before).and_then(|before| Ok((before, journal.undo.save(&after)?))))
                    .inspect_err(|why| {
                        journal.recorder.warn(format!("The change to {} cannot be undone: {why}.", real.display()))
                    }),
            };
            let (before, after) =
                versions.unwrap_or_else(|why| (Version::Uncaptured(why.clone()), Version::Uncaptured(why)));
            changes.push(Change { path: real, before, after });
            journal.claim(&changes, true);
            changes
        })
        .await
    }

    pub(super) fn exclusion(&self, real: &Path) -> Option<&'static str> {
        if real.iter().any(|part| part == ".git") {
            return Some("it belongs to git");
        }
        let holds_it =
            |path: &PathBuf| real.starts_with(path) || (path.is_symlink() && real.starts_with(resolve(path)));
        sandbox::credential_paths(&self.undo.dirs).iter().any(holds_it).then_some("it holds credentials")
    }
}
