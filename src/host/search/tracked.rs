//! The paths in a repository's index, cached until the index file changes.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::host::{Stamp, git_objects, lock};

const GIT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_CACHED_REPOSITORIES: usize = 256;
/// The newest entry stays cached even if it is larger.
const MAX_CACHED_BYTES: usize = 8 * 1024 * 1024;

static CACHE: Mutex<VecDeque<CacheEntry>> = Mutex::new(VecDeque::new());

struct CacheEntry {
    root: PathBuf,
    index_stamp: Stamp,
    paths: Arc<TrackedPaths>,
}

#[derive(Default)]
pub struct TrackedPaths {
    /// Paths relative to the repository root, sorted bytewise, each followed by NUL.
    bytes: Vec<u8>,
    /// The offset of each path in `bytes`.
    offsets: Vec<usize>,
}

impl TrackedPaths {
    /// Runs git only if `index_path` has changed since the last call for `root`.
    pub fn load(root: &Path, index_path: &Path) -> io::Result<Arc<TrackedPaths>> {
        let index_stamp = match index_path.metadata() {
            Ok(metadata) if metadata.is_file() => Stamp::from(&metadata),
            // A repository has no index until the first `git add`.
            _ => return Ok(Arc::default()),
        };
        if let Some(entry) = lock(&CACHE).iter().find(|entry| entry.root == root && entry.index_stamp == index_stamp) {
            return Ok(Arc::clone(&entry.paths));
        }
        let mut bytes = git_objects::list_tracked_paths(root, GIT_TIMEOUT)?;
        bytes.shrink_to_fit();
        let offsets = [0].into_iter().chain(memchr::memchr_iter(0, &bytes).map(|offset| offset + 1));
        let offsets = offsets.filter(|offset| *offset < bytes.len()).collect();
        let paths = Arc::new(TrackedPaths { bytes, offsets });

        let mut cache = lock(&CACHE);
        cache.retain(|entry| entry.root != root);
        cache.push_front(CacheEntry { root: root.to_owned(), index_stamp, paths: Arc::clone(&paths) });
        cache.truncate(MAX_CACHED_REPOSITORIES);
        while cache.len() > 1 && cache.iter().map(|entry| entry.paths.bytes.len()).sum::<usize>() > MAX_CACHED_BYTES {
            cache.pop_back();
        }
        Ok(paths)
    }

    /// Whether `relative_path` is tracked, or is a directory that contains a tracked path.
    pub fn contains(&self, relative_path: &Path) -> bool {
        let names: Vec<&[u8]> = relative_path.iter().map(|name| name.as_encoded_bytes()).collect();
        let path = names.join(&b'/');
        [b"\0", b"/"].into_iter().any(|terminator| {
            let prefix = [path.as_slice(), terminator].concat();
            let index = self.offsets.partition_point(|offset| self.bytes[*offset..] < *prefix);
            self.offsets.get(index).is_some_and(|offset| self.bytes[*offset..].starts_with(&prefix))
        })
    }
}
