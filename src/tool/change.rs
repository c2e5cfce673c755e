//! The one write path: read, compute, ask, then write every file or none, against the versions that were read.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::draft::{Change, Draft, failure, unfollowed};
use super::{Context, Environment, ToolError, ToolResult};
use crate::host::content::Content;
use crate::host::files::{CONFLICT, Opened, WriteError};
use crate::host::{self, Location, Stamp};
use crate::permission::Access;
use crate::session::{Detail, Diff, Output, Preview};
use crate::undo::RecordedWrite;

/// A result keeps no larger diffs than this. An ask always has all of them.
const MAX_STORED_DIFF_BYTES: usize = 512 * 1024;
const MAX_ATTEMPTS: u32 = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Touch {
    /// Nothing is shown of the old content that the model has not seen.
    Write,
    Update,
    /// Of a link, the link itself.
    Remove,
}

/// Says how to change some files. It is asked again if one of them changes while the user decides.
pub trait Planner: Send + Sync + 'static {
    /// Every path that `plan` uses.
    fn touches(&self) -> Vec<(&str, Touch)>;

    /// Returns what the model is told on success.
    fn plan(&self, draft: &mut Draft) -> Result<String, String>;
}

pub async fn change_files(planner: impl Planner, cx: &Context<'_>) -> ToolResult {
    let (mut verdicts, mut locations, mut spellings) = (Vec::new(), BTreeMap::new(), BTreeMap::new());
    for (path, touch) in planner.touches() {
        let location = if touch == Touch::Remove { unfollowed(path, cx.folders()) } else { cx.folders().locate(path) };
        verdicts.extend(cx.policy().file(Access::Edit, &location));
        if touch != Touch::Write && location.real.exists() {
            verdicts.push(cx.policy().file_rules(Access::Read, &location));
        }
        spellings.insert((path.to_owned(), touch == Touch::Remove), location.real.clone());
        locations.entry(location.real.clone()).or_insert(location);
    }
    Context::refuse_denied(&verdicts)?;

    let job = Arc::new(Job { planner: Box::new(planner), locations, spellings, env: Arc::clone(cx.env) });
    let prepared = match cx.unless_cancelled(async { job.prepare(job.originals().await?).await }).await? {
        Ok(prepared) => prepared,
        Err(message) => {
            verdicts.retain(|verdict| verdict.action != "edit");
            cx.authorize(&verdicts, Preview::default).await?;
            return Err(message.into());
        }
    };
    cx.authorize(&verdicts, || Preview::Diffs(prepared.diffs.clone())).await?;
    let lock = cx.env.journal.files.lock_for_writing(job.locations.keys().cloned().collect());
    let lock = cx.unless_cancelled(lock).await?.map_err(|timeout| timeout.to_string())?;
    cx.begin().await?;
    // In a task of its own, so that a cancelled turn cannot drop it between two files.
    let writing = tokio::spawn(async move {
        let _lock = lock;
        job.write(prepared).await
    });
    match writing.await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(result) => Ok(result?),
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_)) => Err(ToolError::Cancelled),
    }
}

struct Job {
    planner: Box<dyn Planner>,
    /// By real path.
    locations: BTreeMap<PathBuf, Location>,
    spellings: BTreeMap<(String, bool), PathBuf>,
    env: Arc<Environment>,
}

struct Prepared {
    originals: Vec<Opened>,
    changes: Vec<Change>,
    diffs: Vec<Diff>,
    summary: String,
}

struct Setback {
    message: String,
    /// The user typed just then, and no file is changed.
    is_worth_retrying: bool,
}

impl Job {
    async fn load(&self, location: &Location) -> io::Result<Opened> {
        match self.env.journal.files.open(location).await? {
            opened if opened.is_conflicted() => Err(io::Error::other(CONFLICT)),
            opened if opened.content == Content::Folder => Err(io::Error::other("it is a folder")),
            opened => Ok(opened),
        }
    }

    async fn originals(&self) -> Result<Vec<Opened>, String> {
        let mut originals = Vec::new();
        for location in self.locations.values() {
            if location.real.parent().is_some_and(|folder| host::resolve(folder) != folder) {
                return Err(failure(&self.env, location, "its path was turned into a link meanwhile"));
            }
            originals.push(self.load(location).await.map_err(|error| failure(&self.env, location, error))?);
        }
        Ok(originals)
    }

    async fn prepare(self: &Arc<Self>, originals: Vec<Opened>) -> Result<Prepared, String> {
        let job = self.clone();
        host::blocking(move || {
            let mut draft = Draft::new(&job.env, &job.spellings, job.locations.values().zip(&originals));
            let summary = job.planner.plan(&mut draft)?;
            let changes = draft.into_changes();
            Ok(Prepared { diffs: changes.iter().map(Change::diff).collect(), originals, changes, summary })
        })
        .await
    }

    async fn write(self: &Arc<Self>, mut prepared: Prepared) -> Result<Output, String> {
        let mut attempts = 1..MAX_ATTEMPTS;
        let remarks = loop {
            prepared = self.renew(prepared).await?;
            match self.commit(&prepared.changes).await {
                Err(Setback { is_worth_retrying: true, .. }) if attempts.next().is_some() => {}
                end => break end.map_err(|setback| setback.message)?,
            }
        };

        let Prepared { mut diffs, summary, .. } = prepared;
        let size: usize = diffs.iter().map(|diff| diff.new.len() + diff.old.as_ref().map_or(0, String::len)).sum();
        let detail = match diffs.len() {
            _ if size > MAX_STORED_DIFF_BYTES => None,
            0 | 1 => diffs.pop().map(Detail::Diff),
            _ => Some(Detail::Diffs(diffs)),
        };
        Ok(Output { detail, ..Output::text(summary + &remarks) })
    }

    /// Plans again if a file is no longer what was read.
    async fn renew(self: &Arc<Self>, mut prepared: Prepared) -> Result<Prepared, String> {
        let originals = self.originals().await?;
        if originals.iter().zip(&prepared.originals).all(|(now, then)| now.is_same_version(then)) {
            return Ok(prepared);
        }
        let approved = prepared.changes;
        prepared = self.prepare(originals).await.map_err(|message| format!("A file changed meanwhile. {message}"))?;
        let is_approved = |change: &Change| {
            approved
                .iter()
                .any(|old| old.location.real == change.location.real && old.before.content == change.before.content)
        };
        match prepared.changes.iter().find(|change| change.is_discarded && !is_approved(change)) {
            Some(change) => Err(failure(&self.env, &change.location, "it changed meanwhile, so it is not deleted")),
            None => Ok(prepared),
        }
    }

    /// Makes every change, or takes back those that it made. Returns what more the model should know.
    async fn commit(&self, changes: &[Change]) -> Result<String, Setback> {
        let folders = changes
            .iter()
            .flat_map(|change| change.location.real.ancestors().skip(1).take_while(|folder| !folder.exists()));
        let (mut new_folders, mut done, mut remarks) = (folders.collect::<Vec<&Path>>(), Vec::new(), String::new());
        for change in changes {
            let error = match self.env.journal.put(&change.location, &change.before, change.after.clone()).await {
                Ok(write) => {
                    let mut stamp = write.result.stamp;
                    if let Some(source) =
                        change.move_source.as_ref().filter(|_| change.before.content == Content::Absent)
                    {
                        self.env.journal.copy_attributes(source, &change.location.real).await;
                        stamp = Stamp::of(&change.location.real);
                    }
                    if !write.is_as_requested {
                        let name = self.env.folders().display(&change.location.path);
                        remarks += &format!(
                            "\n{name} changed further in the editor, by formatting or typing. Read it before you change it again."
                        );
                    }
                    self.remember(change, stamp.filter(|_| change.is_known && write.is_as_requested));
                    done.push((change, write));
                    continue;
                }
                Err(error) => error,
            };
            let stuck = self.roll_back(&done).await;
            new_folders.sort();
            new_folders.iter().rev().for_each(|folder| drop(std::fs::remove_dir(folder)));
            let outcome = match stuck.as_slice() {
                [] if changes.len() == 1 => String::new(),
                [] if error.is_unconfirmed() => " No other file was changed.".into(),
                [] => " No file was changed.".into(),
                _ => format!(" These files were changed and could not be put back: {}.", stuck.join(", ")),
            };
            let is_worth_retrying = stuck.is_empty() && matches!(error, WriteError::BufferChanged);
            return Err(Setback { message: failure(&self.env, &change.location, error) + &outcome, is_worth_retrying });
        }
        Ok(remarks)
    }

    /// Returns the files that could not be put back.
    async fn roll_back(&self, done: &[(&Change, RecordedWrite)]) -> Vec<String> {
        let mut stuck = Vec::new();
        for (change, written) in done.iter().rev() {
            match self.env.journal.roll_back(&change.location, written, change.before.content.clone()).await {
                Ok(now) => self.remember(change, now.stamp.filter(|_| change.was_known)),
                Err(error) => stuck.push(format!("{} ({error})", self.env.folders().display(&change.location.path))),
            }
        }
        stuck
    }

    fn remember(&self, change: &Change, known: Option<Stamp>) {
        if let Some(stamp) = known {
            self.env.memory.lock().saw(&change.location.real, stamp, 1, usize::MAX);
        }
    }
}
