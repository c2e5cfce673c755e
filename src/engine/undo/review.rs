//! What a session has changed: as a diff to read, and as hunks to keep or revert.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::log::{Effects, Log};
use super::rewind::Target;
use super::{report, root};
use crate::engine::{Engine, Session};
use crate::host::content::Content;
use crate::host::files::CONFLICT;
use crate::host::{TextFile, blocking, resolve};
use crate::session::{Change, Failure, Record, Version};
use crate::text;
use crate::undo::merge::{self, Span};
use crate::undo::{Chains, chains};

const MAX_LISTED_FILES: usize = 1000;
const MAX_DIFF_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Added,
    Modified,
    Deleted,
}

pub struct PendingFile {
    /// As the editor spells it.
    pub path: PathBuf,
    pub status: Status,
    /// None for a change that has no lines: a deletion, a binary file, a link or a mode.
    pub hunks: Vec<Hunk>,
}

/// The current lines from `start`, which counts from 0, have replaced the lines `removed`.
pub struct Hunk {
    pub id: String,
    pub start: usize,
    pub count: usize,
    pub removed: Vec<String>,
}

/// One hunk, one file, or with neither all.
#[derive(Clone, Default)]
pub struct Selector {
    pub path: Option<PathBuf>,
    pub hunk: Option<String>,
}

/// A file as it is now, and as it would be without its pending changes.
struct Sides {
    real: PathBuf,
    original: Content,
    current: Content,
}

impl Sides {
    fn lines(&self) -> Option<[Vec<&[u8]>; 2]> {
        let original = if self.original == Content::Absent { &[] } else { self.original.as_file()? };
        let sides = [original, self.current.as_file()?];
        sides.iter().all(|bytes| merge::is_text(bytes)).then(|| sides.map(merge::lines))
    }

    /// An id holds while its own lines do, wherever other changes move them.
    fn spans(&self) -> Vec<(String, Span)> {
        let Some([old, new]) = self.lines() else { return Vec::new() };
        let mut ids: Vec<String> = Vec::new();
        let spans = merge::spans(&old, &new);
        for span in &spans {
            let before = &old[span.old.start.saturating_sub(1)..span.old.start];
            let place = self.real.as_os_str().as_encoded_bytes();
            let digest = text::digest(
                [&[place][..], before, &old[span.old.clone()], &[b"\0"], &new[span.new.clone()]].concat().concat(),
            );
            ids.push(text::head(&digest, 12).to_owned());
        }
        // Twins are told apart by their place.
        let mut counts = std::collections::HashMap::new();
        ids.iter().for_each(|id| *counts.entry(id.clone()).or_insert(0) += 1);
        ids.into_iter()
            .zip(spans)
            .map(|(id, span)| (if counts[&id] > 1 { format!("{id}-{}", span.new.start) } else { id }, span))
            .collect()
    }

    /// The original with the hunk, and the current content without it. `None` if there is no such hunk.
    fn split(&self, hunk: Option<&str>) -> Option<(Content, Content)> {
        let Some(hunk) = hunk else { return Some((self.current.clone(), self.original.clone())) };
        let ([old, new], (_, span)) = (self.lines()?, self.spans().into_iter().find(|(id, _)| id == hunk)?);
        if self.original == Content::Absent {
            return self.split(None);
        }
        let with = [&old[..span.old.start], &new[span.new.clone()], &old[span.old.end..]].concat().concat();
        let without = [&new[..span.new.start], &old[span.old], &new[span.new.end..]].concat().concat();
        Some((Content::file(with, self.original.mode()), Content::file(without, self.current.mode())))
    }

    fn describe(&self, path: PathBuf) -> PendingFile {
        let original = text_of(&self.original).unwrap_or_default();
        let old: Vec<&str> = original.lines().collect();
        let hunk = |(id, span): (String, Span)| {
            let removed = old.get(span.old).unwrap_or_default().iter().map(|line| (*line).to_owned()).collect();
            Hunk { id, start: span.new.start, count: span.new.len(), removed }
        };
        let status = match (&self.original, &self.current) {
            (Content::Absent, _) => Status::Added,
            (_, Content::Absent) => Status::Deleted,
            _ => Status::Modified,
        };
        PendingFile { path, status, hunks: self.spans().into_iter().map(hunk).collect() }
    }
}

pub struct Diff {
    /// In the unified format.
    pub text: String,
    /// What it cannot show.
    pub gaps: Vec<String>,
}

impl Engine {
    async fn pending_chains(&self, session: &Session, path: Option<&Path>) -> Result<Chains, Failure> {
        let mut changes = Log::read_changes(self, root(session)?.state()).await?.pending();
        let wanted = path.map(|path| {
            [resolve(path), path.parent().map_or_else(PathBuf::new, resolve).join(path.file_name().unwrap_or_default())]
        });
        changes
            .retain(|change| !change.is_folder() && wanted.as_ref().is_none_or(|wanted| wanted.contains(&change.path)));
        Ok(chains(changes))
    }

    /// The error says why they cannot be told.
    async fn sides(&self, session: &Session, real: PathBuf, chain: Vec<Change>) -> Result<Sides, String> {
        let opened = self
            .journal(session)
            .files
            .open(&self.folders(session).spell(&real))
            .await
            .map_err(|error| error.to_string())?;
        if opened.is_conflicted() {
            return Err(CONFLICT.into());
        }
        let (undo, current) = (self.undo.clone(), opened.content);
        blocking(move || Ok(Sides { original: undo.without(&chain, current.clone(), true)?, current, real })).await
    }

    pub async fn pending(&self, session: &Session, path: Option<&Path>) -> Result<Vec<PendingFile>, Failure> {
        let (mut files, folders) = (Vec::new(), self.folders(session));
        for (real, chain) in self.pending_chains(session, path).await?.into_iter().take(MAX_LISTED_FILES) {
            let path = folders.spell(&real).path;
            if let Ok(sides) = self.sides(session, real, chain).await
                && sides.original != sides.current
            {
                files.push(blocking(move || sides.describe(path)).await);
            }
        }
        Ok(files)
    }

    /// The file's text without its pending changes.
    pub async fn original(&self, session: &Session, path: &Path) -> Result<String, Failure> {
        let chain = self.pending_chains(session, Some(path)).await?.pop();
        let (real, chain) =
            chain.ok_or_else(|| Failure::invalid(format!("{} has no pending changes.", path.display())))?;
        let sides = self
            .sides(session, real, chain)
            .await
            .map_err(|why| Failure::invalid(format!("Cannot compare {}: {why}.", path.display())))?;
        blocking(move || text_of(&sides.original))
            .await
            .ok_or_else(|| Failure::invalid(format!("{} is not text.", path.display())))
    }

    pub async fn keep(&self, session: &Session, selector: Selector) -> Result<(), Failure> {
        self.decide(session, selector, false, &CancellationToken::new()).await
    }

    /// The model is told. `cancel` ends the wait for the write locks.
    pub async fn revert(
        &self,
        session: &Session,
        selector: Selector,
        cancel: &CancellationToken,
    ) -> Result<(), Failure> {
        self.decide(session, selector, true, cancel).await
    }

    async fn decide(
        &self,
        session: &Session,
        selector: Selector,
        reverts: bool,
        cancel: &CancellationToken,
    ) -> Result<(), Failure> {
        let _alone = session.services.review_gate.lock().await;
        let (journal, folders) = (self.journal(session), self.folders(session));
        let (mut left, mut told, mut troubles) = (Vec::new(), Vec::new(), Vec::new());
        let chains = self.pending_chains(session, selector.path.as_deref()).await?;
        if let Some(path) = selector.path.as_ref().filter(|_| chains.is_empty() && selector.hunk.is_none()) {
            return Err(Failure::invalid(format!("{} has no pending changes.", path.display())));
        }
        let _lock = if reverts { Some(journal.lock_chains(&chains, cancel).await?) } else { None };
        for (real, chain) in chains {
            let (name, hunk) = (folders.show(&real), selector.hunk.clone());
            // A file without copies is never listed for review, so reverting all files does not include it.
            let is_uncaptured = |version: &Version| matches!(version, Version::Uncaptured(_));
            let has_copies = !chain.iter().any(|change| is_uncaptured(&change.before) || is_uncaptured(&change.after));
            let is_selected = selector.path.is_some() || hunk.is_none() && has_copies;
            let sides = match self.sides(session, real, chain).await {
                Ok(sides) if sides.original != sides.current => sides,
                Err(why) if reverts && is_selected => {
                    troubles.push(format!("Cannot revert {name}: {why}."));
                    continue;
                }
                _ => continue,
            };
            let split = blocking(move || sides.split(hunk.as_deref()).map(|split| (sides, split))).await;
            let Some((Sides { real, original, current }, (with, without))) = split else { continue };
            if !reverts {
                left.extend(journal.keep(vec![(real, with, current)]).await?);
                continue;
            }
            let (expected, wanted) = (current, without);
            let (seen, new) = (expected.clone(), wanted.clone());
            let rewritten = move |_: &_, _: &_, now: Content| {
                if now == seen { Ok(new.clone()) } else { Err("it changed just then".into()) }
            };
            match journal.rewrite(vec![real.clone()], &[], &folders, rewritten).await?.skipped.pop() {
                Some((_, why)) => troubles.push(format!("Cannot revert {}: {why}.", folders.show(&real))),
                None => {
                    // The lines themselves may be of a file that the model may not read.
                    let [old, new] =
                        [&expected, &wanted].map(|content| merge::lines(content.as_file().unwrap_or_default()));
                    let line = old.iter().zip(&new).take_while(|(old, new)| old == new).count() + 1;
                    let what = if selector.hunk.is_some() {
                        format!("your change at line {line}")
                    } else {
                        "all that they had not kept".into()
                    };
                    told.push(format!("{}: {what}", folders.show(&real)));
                    left.extend(journal.keep(vec![(real, original, wanted)]).await?);
                }
            }
        }
        if left.is_empty() && troubles.is_empty() && selector.hunk.is_some() {
            return Err(Failure::invalid("That hunk has changed. List the hunks again."));
        }
        session.commit(vec![Arc::new(Record::Reviewed(left))]).await?;
        if !told.is_empty() {
            let files = report::capped(told).join("\n");
            session.tell_aside(format!("The user reverted changes of yours. Read these files again, and do not redo the changes unless asked:\n{files}"));
        }
        if troubles.is_empty() { Ok(()) } else { Err(Failure::invalid(report::capped(troubles).join("\n"))) }
    }

    /// Of one turn, or of the whole session. The user's own changes are not in it.
    pub async fn diff(&self, session: &Session, turn: Option<Target>) -> Result<Diff, Failure> {
        let (log, folders, undo) =
            (Log::read(self, root(session)?.state()).await?, self.folders(session), self.undo.clone());
        let Effects { changes, gaps, .. } = log.effects(log.turn(turn)?);
        let mut changes = if turn.is_some() { changes } else { log.net_changes() };
        changes.retain(|change| !change.is_folder());
        Ok(blocking(move || {
            let mut diff = String::new();
            for change in chains(changes).into_values().flatten() {
                let name = folders.show(&change.path);
                let sides = || undo.load(&change.before).and_then(|before| Ok((before, undo.load(&change.after)?)));
                diff += &match (diff.len() < MAX_DIFF_BYTES).then(sides) {
                    Some(Ok((before, after))) => unified(&name, &before, &after),
                    Some(Err(why)) => format!("{name} changed, but {why}\n"),
                    None => format!("{name} changed\n"),
                };
            }
            Diff { text: diff, gaps }
        })
        .await)
    }
}

fn text_of(content: &Content) -> Option<String> {
    match content {
        Content::Absent | Content::Folder => Some(String::new()),
        Content::Link(target) => Some(format!("a link to {}\n", target.display())),
        Content::File { bytes, .. } => TextFile::decode(bytes.clone()).ok().map(|file| file.text),
    }
}

fn unified(name: &str, before: &Content, after: &Content) -> String {
    let label = |side: &str, content: &Content| {
        if *content == Content::Absent { "/dev/null".into() } else { format!("{side}/{name}") }
    };
    let mut diff = String::new();
    if let Some((old, new)) = before.mode().zip(after.mode()).filter(|(old, new)| old != new) {
        let _ = writeln!(diff, "The mode of {name} went from {old:o} to {new:o}");
    }
    let _ = match text_of(before).zip(text_of(after)) {
        _ if before.as_file().is_some() && before.as_file() == after.as_file() => Ok(()),
        Some((old, new)) => {
            let compared =
                similar::TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(&old, &new);
            write!(diff, "--- {}\n+++ {}\n{}", label("a", before), label("b", after), compared.unified_diff())
        }
        None => writeln!(diff, "Binary files {} and {} differ", label("a", before), label("b", after)),
    };
    diff
}
