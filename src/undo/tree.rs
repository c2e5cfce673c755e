//! What one workspace folder held when it was last looked at, and what has changed since.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::blobs::{self, Blobs};
use super::capture::{self, Wanted};
use super::scan::{Entry, Kind, Reason, Scan, Seen, Source};
use crate::host::watch::Watcher;
use crate::host::{disk, git_objects};
use crate::session::{Change, Version};

/// Fewer files than this are copied sooner than git is asked about them.
const WORTH_ASKING_GIT: usize = 64;
const MAX_REPOSITORIES: usize = 64;

pub struct Tree {
    root: PathBuf,
    excluded: Vec<PathBuf>,
    entries: BTreeMap<Box<str>, Entry>,
    repositories: Vec<Repository>,
    tracked: HashSet<Box<str>>,
    watcher: Option<Watcher>,
    last_look: Option<SystemTime>,
}

struct Repository {
    folder: Box<str>,
    /// Tells its `.git` from one that has taken its place.
    identity: Option<(u64, Option<SystemTime>)>,
}

fn identity(top: &Path) -> Option<(u64, Option<SystemTime>)> {
    top.join(".git").metadata().ok().map(|facts| (disk::inode(&facts), facts.created().ok()))
}

/// The folder has more in it than can be followed.
pub struct TooMuch;

struct Difference {
    path: Box<str>,
    old: Option<Entry>,
    new: Option<Entry>,
}

impl Tree {
    /// `excluded` are paths from the root.
    pub fn new(root: PathBuf, excluded: Vec<PathBuf>) -> Tree {
        let (entries, repositories, tracked) = Default::default();
        Tree { watcher: Watcher::new(&root), root, excluded, entries, repositories, tracked, last_look: None }
    }

    /// Catches up with the disk. The changes are worked out only if they are `wanted`.
    pub fn look(&mut self, blobs: &Blobs, wanted: bool) -> Result<Vec<Change>, TooMuch> {
        if self.last_look.is_none() && identity(&self.root).is_some() {
            let files = git_objects::tracked_though_ignored(&self.root).unwrap_or_default();
            self.tracked = files.iter().flat_map(|file| ancestors(file).chain([&**file])).map(Into::into).collect();
        }
        let mut changes = self.look_at_files(blobs, wanted)?;
        for (number, repository) in self.repositories.iter_mut().enumerate() {
            let top = self.root.join(&*repository.folder);
            let was = std::mem::replace(&mut repository.identity, identity(&top));
            if was.is_some() && was != repository.identity {
                let before = Version::Uncaptured("it belongs to git".into());
                changes.extend(wanted.then(|| Change { path: top.join(".git"), before, after: Version::Absent }));
                // Its objects went with it.
                let orphans =
                    self.entries.iter_mut().filter(|(_, entry)| entry.source.is_in(number)).map(|(path, entry)| {
                        entry.source = Source::Nowhere(Reason::NoRoom);
                        (&**path, entry)
                    });
                capture::copy(&self.root, orphans.collect(), blobs);
            }
        }
        Ok(changes)
    }

    fn look_at_files(&mut self, blobs: &Blobs, wanted: bool) -> Result<Vec<Change>, TooMuch> {
        let now = disk::file_clock();
        let last_look = self.last_look.replace(now);
        let touched = self.watcher.as_ref().and_then(Watcher::drain).filter(|_| last_look.is_some());
        let touched: BTreeSet<Box<str>> = match touched {
            Some(paths) => {
                paths.iter().filter_map(|path| Some(path.strip_prefix(&self.root).ok()?.to_str()?.into())).collect()
            }
            None => ["".into()].into(),
        };
        let mut tops = self.tops(&touched);
        if tops.is_empty() {
            return Ok(Vec::new());
        }
        let scan = Scan {
            root: &self.root,
            excluded: &self.excluded,
            tracked: &self.tracked,
            watcher: self.watcher.as_ref(),
            last_look: last_look.unwrap_or(now),
            now,
        };
        let mut seen = scan.run(&tops).ok_or(TooMuch)?;
        // A write is reported under only one of a file's names.
        if !tops[0].is_empty()
            && seen.entries.iter().any(|(_, entry)| entry.kind == Kind::File && entry.has_other_names)
        {
            tops = vec!["".into()];
            seen = scan.run(&tops).ok_or(TooMuch)?;
        }
        let Seen { mut entries, repositories } = seen;
        self.watcher.take_if(|watcher| watcher.is_spent());
        for folder in repositories {
            if !self.repositories.iter().any(|known| known.folder == folder)
                && self.repositories.len() < MAX_REPOSITORIES
            {
                self.repositories.push(Repository { identity: identity(&self.root.join(&*folder)), folder });
            }
        }
        if self.entries.is_empty() && !wanted {
            self.capture(entries.iter_mut().map(|(path, entry)| (&**path, entry)), true, blobs);
            self.entries = entries.into_iter().collect();
            return Ok(Vec::new());
        }

        let mut differences = self.compare(&tops, &touched, entries);
        self.capture(
            differences.iter_mut().filter_map(|change| Some((&*change.path, change.new.as_mut()?))),
            !wanted,
            blobs,
        );
        let changes = if wanted { self.changes(&mut differences, blobs) } else { Vec::new() };
        for Difference { path, new, .. } in differences {
            match new {
                Some(entry) => self.entries.insert(path, entry),
                None => self.entries.remove(&path),
            };
        }
        Ok(changes)
    }

    /// The paths to look at afresh, none of them below another.
    fn tops(&self, touched: &BTreeSet<Box<str>>) -> Vec<Box<str>> {
        let widened =
            touched.iter().map(|path| if name(path) == ".gitignore" { parent(path).unwrap_or_default() } else { path });
        let widened: BTreeSet<&str> = widened.collect();
        // A watch stays on a folder that has become ignored, or has been moved away.
        let is_followed = |path: &str| {
            parent(path).is_none_or(|folder| self.entries.get(folder).is_some_and(|entry| entry.kind == Kind::Folder))
        };
        let is_top = |path: &&&str| is_followed(path) && !ancestors(path).any(|above| widened.contains(above));
        widened.iter().filter(is_top).map(|path| (*path).into()).collect()
    }

    fn compare(
        &self,
        tops: &[Box<str>],
        touched: &BTreeSet<Box<str>>,
        found: Vec<(Box<str>, Entry)>,
    ) -> Vec<Difference> {
        let known = tops.iter().flat_map(|top| {
            // `0` is the character after `/`.
            let (first, end) = (format!("{top}/"), format!("{top}0"));
            let below = if top.is_empty() {
                (Bound::Excluded(""), Bound::Unbounded)
            } else {
                (Bound::Included(&*first), Bound::Excluded(&*end))
            };
            self.entries.get_key_value(top).into_iter().chain(self.entries.range::<str, _>(below))
        });
        let gone = known.filter(|(path, _)| found.binary_search_by(|(other, _)| other.cmp(path)).is_err());
        let mut differences: Vec<_> =
            gone.map(|(path, old)| Difference { path: path.clone(), old: Some(old.clone()), new: None }).collect();
        for (path, new) in found {
            let old = self.entries.get(&path);
            let is_same = old.is_some_and(|old| {
                let is_doubtful =
                    matches!(new.kind, Kind::File | Kind::Link) && (old.is_fresh || touched.contains(&path));
                (old.kind, old.stamp) == (new.kind, new.stamp)
                    && (old.inode == new.inode || new.stamp == 0)
                    && !is_doubtful
            });
            if !is_same {
                differences.push(Difference { old: old.cloned(), path, new: Some(new) });
            }
        }
        differences.sort_by(|a, b| a.path.cmp(&b.path));
        differences
    }

    fn capture<'a>(&self, entries: impl Iterator<Item = Wanted<'a>>, may_use_git: bool, blobs: &Blobs) {
        let mut files: Vec<Wanted> =
            entries.filter(|(_, entry)| matches!(entry.kind, Kind::File | Kind::Link)).collect();
        for (number, Repository { folder, .. }) in self.repositories.iter().enumerate().filter(|_| may_use_git) {
            let within = files.iter().filter(|(path, _)| path.starts_with(&**folder));
            let (count, bytes) = within.fold((0, 0), |(count, bytes), (_, entry)| (count + 1, bytes + entry.size));
            // A command that removes or moves an inner repository takes its objects along, so only a large one is relied on.
            let is_worth_it =
                if folder.is_empty() { count >= WORTH_ASKING_GIT || bytes > 1 << 20 } else { bytes > 16 << 20 };
            if is_worth_it {
                // Whatever git cannot vouch for is copied.
                let _ = capture::refer_to_git(&self.root, folder, number as u8, &mut files);
            }
        }
        capture::copy(&self.root, files, blobs);
    }

    fn changes(&self, differences: &mut [Difference], blobs: &Blobs) -> Vec<Change> {
        for (number, Repository { folder, .. }) in self.repositories.iter().enumerate() {
            let is_there = |old: &&mut Entry| old.source.is_in(number);
            let earlier = differences.iter_mut().filter_map(|difference| difference.old.as_mut()).filter(is_there);
            capture::fetch_from_git(&self.root.join(&**folder), earlier.collect(), blobs);
        }
        let is_opaque = |entry: &Option<Entry>| entry.as_ref().is_some_and(|entry| entry.kind == Kind::Opaque);
        let veiled: HashSet<&str> =
            differences.iter().filter(|it| is_opaque(&it.old) || is_opaque(&it.new)).map(|it| &*it.path).collect();
        let vacated: HashSet<u64> = differences
            .iter()
            .filter_map(|it| it.old.as_ref())
            .filter(|old| matches!(old.source, Source::Store(_)))
            .map(|old| old.inode)
            .collect();
        let change = |Difference { path, old, new }: &Difference| {
            let (before, after) = (version(old.as_ref()), version(new.as_ref()));
            let is_copied = |version: &Version| !matches!(version, Version::Uncaptured(_));
            let is_untouched = match (old, new) {
                (Some(old), Some(new)) if !is_copied(&before) || !is_copied(&after) => old.stamp == new.stamp,
                // A new ignored file costs the user nothing.
                (None, Some(new)) => new.kind == Kind::Opaque,
                _ => before == after,
            };
            // Paths that only came into view, or went out of it, have not changed.
            if is_untouched || path.is_empty() || ancestors(path).any(|above| veiled.contains(above)) {
                return None;
            }
            let before = match new {
                Some(new) if old.is_none() && new.is_old && !vacated.contains(&new.inode) => {
                    Version::Uncaptured("it was moved here from a place that undo does not cover".into())
                }
                _ => before,
            };
            Some(Change { path: self.root.join(&**path), before, after })
        };
        differences.iter().filter_map(change).collect()
    }
}

fn version(entry: Option<&Entry>) -> Version {
    let Some(entry) = entry else { return Version::Absent };
    let reason = match (entry.kind, entry.source) {
        (Kind::Folder, _) => return Version::Folder,
        (Kind::Link, Source::Store(id)) => return Version::Link { blob: blobs::name(&id) },
        (_, Source::Store(id)) => return Version::File { blob: blobs::name(&id), mode: Some(entry.mode.into()) },
        (_, Source::Nowhere(Reason::Ignored)) => "git ignores it",
        (_, Source::Nowhere(Reason::TooLarge)) => "it is larger than 16 MiB",
        (_, Source::Nowhere(Reason::NoRoom)) => "there were too many files to copy",
        (_, Source::Nowhere(Reason::StoreFailed)) => super::STORE_FAILED,
        (_, Source::Nowhere(Reason::Unreadable) | Source::Git { .. }) => "it could not be read",
    };
    Version::Uncaptured(reason.into())
}

fn parent(path: &str) -> Option<&str> {
    (!path.is_empty()).then(|| path.rsplit_once('/').map_or("", |(folder, _)| folder))
}

fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(parent(path), |path| parent(path))
}
