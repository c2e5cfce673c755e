//! Takes changes back from files that may have changed again since. It only ever writes a named list of paths.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use indexmap::IndexMap;
use tokio_util::sync::CancellationToken;

use super::{Journal, Undo, merge};
use crate::host::content::Content;
use crate::host::files::{CONFLICT, WriteError};
use crate::host::{Folders, Stamp, WriteLock, blocking};
use crate::session::{Change, Failure, Version};
use crate::text::digest;

/// Each file's changes, oldest first. Between two of them, someone else changed the file.
pub type Chains = IndexMap<PathBuf, Vec<Change>>;

pub fn chains(changes: impl IntoIterator<Item = Change>) -> Chains {
    let mut chains = Chains::new();
    for mut change in changes {
        let chain = chains.entry(change.path.clone()).or_default();
        if let Some(last) = chain.pop_if(|last| last.after.continues_as(&change.before)) {
            change.before = last.before;
        }
        if change.before != change.after || matches!(change.before, Version::Uncaptured(_)) {
            chain.push(change);
        }
    }
    chains.retain(|_, chain| !chain.is_empty());
    chains
}

/// Files that went and files that came at one stroke, so that the second may be the first under a new name.
pub struct Tie {
    deleted: Vec<PathBuf>,
    created: Vec<PathBuf>,
}

impl Tie {
    pub fn of(changes: &[Change]) -> Tie {
        let paths = |wanted: fn(&Change) -> bool| {
            changes
                .iter()
                .filter(|change| !change.is_folder() && wanted(change))
                .map(|change| change.path.clone())
                .collect()
        };
        Tie {
            deleted: paths(|change| change.after == Version::Absent),
            created: paths(|change| change.before == Version::Absent),
        }
    }
}

#[derive(Default)]
pub struct Restored {
    /// What was done to each file.
    pub changes: Vec<Change>,
    /// The files that were left alone, and why.
    pub skipped: Vec<(PathBuf, String)>,
    /// The files that changed only in the editor.
    pub unsaved: Vec<PathBuf>,
}

impl Restored {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.changes.iter().filter(|change| !change.is_folder()).map(|change| &change.path)
    }

    /// Whether all that it could have done failed for want of the store.
    pub fn has_failed(&self) -> bool {
        self.changes.iter().all(Change::is_folder) && self.skipped.iter().any(|(_, why)| why.contains("the undo store"))
    }
}

/// What a file is to become, given what it is.
pub trait Rewrite: Fn(&Undo, &PathBuf, Content) -> Result<Content, String> + Clone + Send + Sync + 'static {}

impl<F: Fn(&Undo, &PathBuf, Content) -> Result<Content, String> + Clone + Send + Sync + 'static> Rewrite for F {}

/// A change to make, and the version that it was planned for.
type Step = (Change, Option<Stamp>);

/// Most of a file's time is spent waiting, for the disk or the editor.
const AT_ONCE: usize = 8;
const CLASH: &str = "it has been changed since, in the same place";

impl Undo {
    /// What `current` would be without `chain`. With `overrules`, later changes to the same lines go too.
    pub fn without(&self, chain: &[Change], mut current: Content, overrules: bool) -> Result<Content, String> {
        for Change { before, after, .. } in chain.iter().rev() {
            if let (Version::Uncaptured(_), _) | (_, Version::Uncaptured(_)) = (before, after) {
                return self.load(before).and_then(|_| self.load(after));
            }
            let mode = match (before, after) {
                (Version::File { mode: Some(old), .. }, Version::File { mode: Some(new), .. })
                    if current.mode() == Some(*new) =>
                {
                    Some(*old)
                }
                (Version::File { mode, .. }, _) => current.mode().or(*mode),
                _ => None,
            };
            current = if is(&current, before) {
                current
            } else if is(&current, after) {
                self.load(before)?
            } else {
                let (old, new) = (self.load(before)?, self.load(after)?);
                match [&new, &current, &old].map(|content| content.as_file().filter(|bytes| merge::is_text(bytes))) {
                    [Some(base), Some(ours), Some(theirs)] if merge::is_recoded(base, ours, theirs) => {
                        return Err("its encoding has changed since".into());
                    }
                    [Some(base), Some(ours), Some(theirs)] => match merge::merge(base, ours, theirs) {
                        (_, true) if !overrules => return Err(CLASH.into()),
                        (bytes, _) => Content::file(bytes, mode),
                    },
                    // Someone has removed or replaced it, so there is nothing of the change left to review.
                    [_, None, _] if overrules => current,
                    _ if overrules && new == Content::Absent => current,
                    _ if overrules => old,
                    _ => {
                        return Err(if current == Content::Absent {
                            "it has been deleted since"
                        } else {
                            "it has been changed since"
                        }
                        .into());
                    }
                }
            };
            if let Content::File { mode: own, .. } = &mut current {
                *own = mode.or(*own);
            }
        }
        Ok(current)
    }
}

/// Whether `content` is `version`, whatever its mode.
fn is(content: &Content, version: &Version) -> bool {
    match (content, version) {
        (Content::File { bytes, .. }, Version::File { blob, .. }) => digest(&**bytes) == *blob,
        (Content::Link(target), Version::Link { blob }) => digest(target.as_os_str().as_encoded_bytes()) == *blob,
        _ => matches!((content, version), (Content::Absent, Version::Absent) | (Content::Folder, Version::Folder)),
    }
}

impl Journal {
    /// Acquires the write locks that `rewrite` needs.
    pub async fn lock_chains(&self, chains: &Chains, cancel: &CancellationToken) -> Result<WriteLock, Failure> {
        let lock = cancel.run_until_cancelled(self.files.lock_for_writing(chains.keys().cloned().collect())).await;
        let lock = lock.ok_or_else(|| Failure::invalid("The request was cancelled. No file was changed."))?;
        lock.map_err(|timeout| Failure::invalid(timeout.to_string()))
    }

    pub async fn take_back(
        self: &Arc<Self>,
        chains: &Chains,
        ties: &[Tie],
        folders: &Folders,
        cancel: &CancellationToken,
    ) -> Result<Restored, Failure> {
        let _lock = self.lock_chains(chains, cancel).await?;
        let (paths, shared) = (chains.keys().cloned().collect(), Arc::new(chains.clone()));
        let rewritten = move |undo: &Undo, path: &PathBuf, current| undo.without(&shared[path], current, false);
        let restored = self.rewrite(paths, ties, folders, rewritten).await?;
        let earliest = restored.skipped.iter().map(|(path, _)| (path.clone(), chains[path][0].before.clone()));
        self.set_aside(earliest.collect::<Vec<_>>()).await.map(|()| restored)
    }

    /// Gives each path what `rewritten` makes of its content. What that replaces is in the store and the log first.
    /// The caller holds the write locks of `paths`.
    pub async fn rewrite(
        self: &Arc<Self>,
        paths: Vec<PathBuf>,
        ties: &[Tie],
        folders: &Folders,
        rewritten: impl Rewrite,
    ) -> Result<Restored, Failure> {
        let (mut planned, mut restored): (Vec<Step>, _) = (Vec::new(), Restored::default());
        let plans: Vec<_> = paths.iter().map(|path| self.plan(path, folders, rewritten.clone())).collect();
        for (plan, path) in stream::iter(plans).buffered(AT_ONCE).collect::<Vec<_>>().await.into_iter().zip(paths) {
            match plan {
                Ok(step) => planned.extend(step),
                Err(why) => restored.skipped.push((path, why)),
            }
        }
        let lost: HashSet<&PathBuf> = restored.skipped.iter().map(|(path, _)| path).collect();
        let broken = ties.iter().filter(|tie| tie.deleted.iter().any(|path| lost.contains(path)));
        let heirs: HashSet<&PathBuf> = broken.flat_map(|tie| &tie.created).collect();
        let spared =
            planned.extract_if(.., |(change, _)| change.after == Version::Absent && heirs.contains(&change.path));
        let why = "it may be what is left of a file that was removed at the same time and cannot come back";
        restored.skipped.extend(spared.map(|(change, _)| (change.path, why.to_owned())));
        // Removals go first and from the bottom up, so that a file can take a folder's place, and a folder a file's.
        let stage = |(change, _): &Step| {
            let depth = change.path.components().count() as isize;
            if change.after == Version::Absent { (false, -depth) } else { (true, depth) }
        };
        planned.sort_by_key(stage);
        self.replace(planned.iter().map(|(change, _)| change.clone()).collect()).await?;

        let mut unwritten = Vec::new();
        for steps in planned.chunk_by(|a, b| stage(a) == stage(b)) {
            let writes: Vec<_> = steps.iter().map(|(change, stamp)| self.apply(change, *stamp, folders)).collect();
            for (end, (change, _)) in
                stream::iter(writes).buffered(AT_ONCE).collect::<Vec<_>>().await.into_iter().zip(steps)
            {
                match end {
                    Ok(is_unsaved) => {
                        restored.changes.push(change.clone());
                        restored.unsaved.extend(is_unsaved.then(|| change.path.clone()));
                    }
                    // It holds someone else's files.
                    Err(_) if change.before == Version::Folder && change.after == Version::Absent => {}
                    Err(error) => {
                        unwritten.extend((!error.is_unconfirmed()).then(|| change.clone().reversed()));
                        restored.skipped.push((change.path.clone(), error.to_string()));
                    }
                }
            }
        }
        self.replace(unwritten).await?;
        Ok(restored)
    }

    async fn plan(&self, path: &Path, folders: &Folders, rewritten: impl Rewrite) -> Result<Option<Step>, String> {
        let (undo, path, opened) = (
            self.undo.clone(),
            path.to_owned(),
            self.files.open(&folders.spell(path)).await.map_err(|error| error.to_string())?,
        );
        if opened.is_conflicted() {
            return Err(CONFLICT.to_owned());
        }
        blocking(move || {
            let new = rewritten(&undo, &path, opened.content.clone())?;
            if new == opened.content {
                return Ok(None);
            }
            Ok(Some((Change { before: undo.save(&opened.content)?, after: undo.save(&new)?, path }, opened.stamp)))
        })
        .await
    }

    /// Returns whether only the editor has the result.
    async fn apply(
        self: &Arc<Self>,
        change: &Change,
        stamp: Option<Stamp>,
        folders: &Folders,
    ) -> Result<bool, WriteError> {
        let (file, undo, after) = (folders.spell(&change.path), self.undo.clone(), change.after.clone());
        let new =
            blocking(move || undo.load(&after)).await.map_err(io::Error::other).map_err(WriteError::NotWritten)?;
        let base = self.files.open(&file).await.map_err(WriteError::NotWritten)?;
        // Restoring another name of the same file may have done the work.
        if base.content == new {
            return Ok(base.is_unsaved());
        }
        if base.stamp != stamp && !is(&base.content, &change.before) {
            return Err(WriteError::NotWritten(io::Error::other("it changed just then")));
        }
        self.put_with_attributes(&file, &base, new).await.map(|now| now.is_unsaved())
    }

    /// Stores `content`, for a record that is about to name it.
    pub async fn keep(self: &Arc<Self>, files: Vec<(PathBuf, Content, Content)>) -> Result<Vec<Change>, Failure> {
        let journal = self.clone();
        blocking(move || {
            let change = |(path, before, after)| {
                Ok(Change { path, before: journal.undo.save(&before)?, after: journal.undo.save(&after)? })
            };
            let changes =
                files.into_iter().map(change).collect::<Result<Vec<_>, String>>().map_err(Failure::internal)?;
            journal.claim(&changes, false);
            Ok(changes)
        })
        .await
    }
}
