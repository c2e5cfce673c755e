//! Looks at the paths of a workspace folder, in parallel and without reading any file.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::blobs::BlobId;
use crate::host::disk;
use crate::host::search::IgnoreFilter;
use crate::host::watch::Watcher;

const MAX_ENTRIES: usize = 1_000_000;
const MAX_TIME: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    File,
    Link,
    Folder,
    /// A file or folder that is neither copied nor looked into.
    Opaque,
}

/// Where an entry's content can be had.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Nowhere(Reason),
    Store(BlobId),
    /// The object's id is the first `length` bytes.
    Git {
        repository: u8,
        length: u8,
        object: [u8; 32],
    },
}

impl Source {
    pub fn is_in(&self, number: usize) -> bool {
        matches!(self, Source::Git { repository, .. } if usize::from(*repository) == number)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    Ignored,
    TooLarge,
    NoRoom,
    Unreadable,
    StoreFailed,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub kind: Kind,
    pub mode: u16,
    pub size: u64,
    pub inode: u64,
    /// Differs between two versions of the file.
    pub stamp: u64,
    pub source: Source,
    /// Whether it is older than the look before this one.
    pub is_old: bool,
    /// Whether it changed so lately that it could change again and keep its stamp.
    pub is_fresh: bool,
    pub has_other_names: bool,
}

pub fn stamp(size: u64, changed: SystemTime) -> u64 {
    crate::text::fingerprint((size, changed))
}

/// Paths are from the root, with `/` between their parts. One that is not UTF-8 cannot be stored, and is left out.
pub type Listing = Vec<(Box<str>, Entry)>;

pub struct Scan<'a> {
    pub root: &'a Path,
    pub excluded: &'a [PathBuf],
    /// Paths that no ignore rule applies to.
    pub tracked: &'a HashSet<Box<str>>,
    pub watcher: Option<&'a Watcher>,
    pub last_look: SystemTime,
    pub now: SystemTime,
}

#[derive(Default)]
pub struct Seen {
    pub entries: Listing,
    /// The folders that hold a `.git`.
    pub repositories: Vec<Box<str>>,
}

impl Scan<'_> {
    /// These paths and all below them. `None` if that is too much to follow.
    pub fn run(&self, paths: &[Box<str>]) -> Option<Seen> {
        let mut ignores = IgnoreFilter::for_git(self.root);
        let (mut seen, start) = (Seen::default(), Instant::now());
        for path in paths {
            let entry = self
                .root
                .join(&**path)
                .symlink_metadata()
                .ok()
                .and_then(|facts| self.entry(path, &facts, &mut ignores));
            seen.entries.extend(entry.map(|entry| (path.clone(), entry)));
        }
        let mut done = 0;
        while done < seen.entries.len() {
            if seen.entries.len() > MAX_ENTRIES || start.elapsed() > MAX_TIME {
                return None;
            }
            let waiting =
                seen.entries[done..].iter_mut().enumerate().filter(|(_, (_, entry))| entry.kind == Kind::Folder);
            let (at, mut folders): (Vec<usize>, Vec<_>) = waiting.take(1024).unzip();
            let found = in_parallel(&mut folders, 16, |folders| {
                let (mut found, mut ignores) = (Seen::default(), ignores.clone());
                for (path, entry) in folders.iter_mut().map(|folder| &mut **folder) {
                    if self.list(path, &mut ignores, &mut found).is_err() {
                        (entry.kind, entry.source) = (Kind::Opaque, Source::Nowhere(Reason::Unreadable));
                    }
                }
                found
            });
            done = at.last().map_or(seen.entries.len(), |last| done + last + 1);
            for found in found {
                seen.entries.extend(found.entries);
                seen.repositories.extend(found.repositories);
            }
        }
        seen.entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Some(seen)
    }

    fn list(&self, folder: &str, ignores: &mut IgnoreFilter, found: &mut Seen) -> io::Result<()> {
        let whole = if folder.is_empty() { self.root.to_owned() } else { self.root.join(folder) };
        self.watcher.inspect(|watcher| watcher.add(&whole));
        for child in fs::read_dir(whole)?.take(MAX_ENTRIES + 1) {
            let child = child?;
            let Ok(name) = child.file_name().into_string() else { continue };
            if name == ".git" {
                found.repositories.push(folder.into());
            }
            let path = if folder.is_empty() { name } else { format!("{folder}/{name}") };
            let entry = child.metadata().ok().and_then(|facts| self.entry(&path, &facts, ignores));
            found.entries.extend(entry.map(|entry| (path.into(), entry)));
        }
        Ok(())
    }

    fn entry(&self, path: &str, facts: &Metadata, ignores: &mut IgnoreFilter) -> Option<Entry> {
        let name = path.rsplit('/').next().unwrap_or_default();
        if name == ".git" || self.excluded.iter().any(|excluded| excluded == Path::new(path)) {
            return None;
        }
        let (kind, reason) = match facts.file_type() {
            kind if !(kind.is_dir() || kind.is_file() || kind.is_symlink()) => return None,
            kind if !path.is_empty()
                && !self.tracked.contains(path)
                && ignores.is_ignored(&self.root.join(path), kind.is_dir()) =>
            {
                (Kind::Opaque, Reason::Ignored)
            }
            kind if kind.is_dir() => (Kind::Folder, Reason::NoRoom),
            kind if kind.is_symlink() => (Kind::Link, Reason::NoRoom),
            _ => (Kind::File, Reason::NoRoom),
        };
        let (changed, born) = (disk::changed_at(facts), facts.created().or_else(|_| facts.modified()));
        Some(Entry {
            kind,
            mode: disk::mode(facts) as u16,
            size: facts.len(),
            inode: disk::inode(facts),
            // What happens inside an ignored folder is a build's business. Only its loss is worth a word.
            stamp: if facts.is_dir() { 0 } else { stamp(facts.len(), changed) },
            source: Source::Nowhere(reason),
            is_old: facts.is_file() && !disk::has_other_names(facts) && born.is_ok_and(|born| born < self.last_look),
            is_fresh: changed >= self.now,
            has_other_names: facts.is_file() && disk::has_other_names(facts),
        })
    }
}

/// Shares `items` among the cores, unless each would get fewer than `least`.
pub fn in_parallel<T: Send, R: Send>(items: &mut [T], least: usize, work: impl Fn(&mut [T]) -> R + Sync) -> Vec<R> {
    if items.len() < 2 * least {
        return vec![work(items)];
    }
    let share = items.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from).min(8)).max(least);
    std::thread::scope(|threads| {
        let running: Vec<_> = items.chunks_mut(share).map(|chunk| threads.spawn(|| work(chunk))).collect();
        running
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
