//! Finds a home for the content of files: git's objects where they are the same bytes, and else the undo store.

use std::io::{self, Read};
use std::path::Path;

use super::blobs::{Blobs, Packed};
use super::scan::{self, Entry, Kind, Reason, Source};
use crate::host::{disk, git_objects, open_regular};

pub const MAX_FILE_BYTES: u64 = 16 << 20;
/// How much is copied at one time, of small files and of large ones.
const BUDGETS: [(std::ops::Range<u64>, u64); 2] =
    [(0..256 << 10, 256 << 20), (256 << 10..MAX_FILE_BYTES + 1, 64 << 20)];
const BATCH_BYTES: u64 = 2 << 20;
const MAX_FETCHED_BYTES: u64 = 512 << 20;

pub type Wanted<'a> = (&'a str, &'a mut Entry);

/// Points at git's objects for the files that are unchanged since git looked. `files` are in order of path.
pub fn refer_to_git(root: &Path, folder: &str, repository: u8, files: &mut [Wanted]) -> io::Result<()> {
    let (top, mut clean) = (root.join(folder), Vec::new());
    git_objects::each_indexed(&top, |indexed| {
        let path = if folder.is_empty() { indexed.path.to_owned() } else { format!("{folder}/{}", indexed.path) };
        let (mut object, length) = ([0; 32], indexed.object.len() / 2);
        if let Ok(at) = files.binary_search_by(|(known, _)| (*known).cmp(&path))
            && files[at].1.stamp == scan::stamp(indexed.size, indexed.changed)
            && indexed.size <= MAX_FILE_BYTES
            && object.get_mut(..length).is_some_and(|object| hex::decode_to_slice(indexed.object, object).is_ok())
        {
            clean.push((at, Source::Git { repository, length: length as u8, object }));
        }
    })?;
    // Converting line ends, `ident` or an encoding changes the size, so an object of the same size is the same bytes.
    let sizes = git_objects::sizes(&top, clean.iter().filter_map(|(_, source)| object_of(source)))?;
    for ((at, source), size) in clean.into_iter().zip(sizes) {
        if size == Some(files[at].1.size) {
            files[at].1.source = source;
        }
    }
    Ok(())
}

fn object_of(source: &Source) -> Option<String> {
    if let Source::Git { length, object, .. } = source {
        Some(hex::encode(&object[..usize::from(*length)]))
    } else {
        None
    }
}

/// Moves content from the objects of one repository to the store, where no `git gc` can take it.
pub fn fetch_from_git(top: &Path, mut entries: Vec<&mut Entry>, blobs: &Blobs) {
    let mut total = 0;
    entries.retain_mut(|entry| {
        total += entry.size;
        entry.source = if total > MAX_FETCHED_BYTES { Source::Nowhere(Reason::NoRoom) } else { entry.source };
        total <= MAX_FETCHED_BYTES
    });
    for batch in batches(entries, |entry| entry.size, 16 * BATCH_BYTES) {
        let mut contents = Vec::new();
        let objects = batch.iter().filter_map(|entry| object_of(&entry.source));
        let _ = git_objects::each_content(top, objects, |bytes| contents.push(bytes.map(|bytes| Packed::new(&bytes))));
        contents.resize_with(batch.len(), || None);
        store(batch.into_iter().zip(contents).collect(), blobs);
    }
}

/// Copies the files that have no source yet, as far as the budget goes.
pub fn copy(root: &Path, mut files: Vec<Wanted>, blobs: &Blobs) {
    files.retain(|(_, entry)| matches!(entry.source, Source::Nowhere(_)));
    let mut batches = batches(within_budget(files), |(_, entry)| entry.size + 256, BATCH_BYTES);
    scan::in_parallel(&mut batches, 1, |batches| {
        for batch in batches {
            let pack =
                |(path, entry): Wanted<'_>| read(&root.join(path), entry.kind).ok().map(|bytes| Packed::new(&bytes));
            let contents: Vec<_> = batch.iter_mut().map(|(path, entry)| pack((path, entry))).collect();
            store(batch.drain(..).map(|(_, entry)| entry).zip(contents).collect(), blobs);
        }
    });
}

fn read(path: &Path, kind: Kind) -> io::Result<Vec<u8>> {
    if kind == Kind::Link {
        return disk::link_target(path);
    }
    let (file, stamp) = open_regular(path)?;
    let mut bytes = Vec::with_capacity(stamp.size.min(MAX_FILE_BYTES) as usize + 1);
    let length = file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if length as u64 > MAX_FILE_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(bytes) }
}

fn store(batch: Vec<(&mut Entry, Option<Packed>)>, blobs: &Blobs) {
    let (mut stored, mut contents) = (Vec::new(), Vec::new());
    for (entry, content) in batch {
        entry.source =
            content.as_ref().map_or(Source::Nowhere(Reason::Unreadable), |content| Source::Store(content.id));
        stored.extend(content.is_some().then_some(entry));
        contents.extend(content);
    }
    if let Err(error) = blobs.put(&contents) {
        tracing::warn!(%error, "cannot write to the undo store");
        stored.into_iter().for_each(|entry| entry.source = Source::Nowhere(Reason::StoreFailed));
    }
}

/// More than a budget is a data folder and not source code. Only its smallest files are taken then, and few of those.
fn within_budget(mut items: Vec<Wanted>) -> Vec<Wanted> {
    let sizes: Vec<u64> = items.iter().map(|(_, entry)| entry.size).collect();
    let mut is_taken = vec![false; sizes.len()];
    for (class, budget) in BUDGETS {
        let mut members: Vec<usize> = (0..sizes.len()).filter(|at| class.contains(&sizes[*at])).collect();
        let mut room = if members.iter().map(|at| sizes[*at]).sum::<u64>() <= budget { budget } else { budget / 16 };
        members.sort_by_key(|at| sizes[*at]);
        for at in members {
            let Some(left) = room.checked_sub(sizes[at]) else { break };
            (room, is_taken[at]) = (left, true);
        }
    }
    let mut is_taken = is_taken.into_iter();
    items.retain_mut(|(_, entry)| {
        let is_taken = is_taken.next() == Some(true);
        if !is_taken {
            entry.source = Source::Nowhere(if entry.size > MAX_FILE_BYTES { Reason::TooLarge } else { Reason::NoRoom });
        }
        is_taken
    });
    items
}

fn batches<T>(items: Vec<T>, size: impl Fn(&T) -> u64, limit: u64) -> Vec<Vec<T>> {
    let (mut batches, mut filled): (Vec<Vec<T>>, u64) = (Vec::new(), 0);
    for item in items {
        filled += size(&item);
        match batches.last_mut().filter(|_| filled <= limit) {
            Some(batch) => batch.push(item),
            None => {
                filled = size(&item);
                batches.push(vec![item]);
            }
        }
    }
    batches
}
