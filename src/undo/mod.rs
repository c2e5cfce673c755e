//! Copies of files, and the means to put them back. What a session changed is in its log; the content is here.

mod attributes;
mod blobs;
mod capture;
mod journal;
pub mod merge;
mod restore;
mod scan;
mod tool_write;
mod tracker;
mod tree;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

pub use blobs::RETENTION_DAYS;
pub use journal::{Journal, Recorder};
pub use restore::{Chains, Restored, Tie, chains};
pub use tool_write::RecordedWrite;

use blobs::Blobs;
use tracker::Tracker;

use crate::config::Dirs;
use crate::host::content::Content;
use crate::host::{blocking, disk, lock};
use crate::session::{Failure, SessionId, Version};

const STORE_FAILED: &str = "the undo store could not be written";

/// What the sessions of a process share.
pub struct Undo {
    dirs: Dirs,
    blobs: Blobs,
    /// By the real path of a workspace folder. Each lasts as long as a session uses it.
    trackers: Mutex<HashMap<PathBuf, Weak<Tracker>>>,
}

impl Undo {
    pub fn new(dirs: &Dirs) -> Undo {
        Undo { dirs: dirs.clone(), blobs: Blobs::new(&dirs.undo()), trackers: Mutex::default() }
    }

    fn tracker(&self, root: &Path) -> Arc<Tracker> {
        let mut trackers = lock(&self.trackers);
        trackers.retain(|_, tracker| tracker.strong_count() > 0);
        let tracker =
            trackers.get(root).and_then(Weak::upgrade).unwrap_or_else(|| Arc::new(Tracker::new(root, &self.dirs)));
        trackers.insert(root.to_owned(), Arc::downgrade(&tracker));
        tracker
    }

    /// The error says why there is none.
    pub fn load(&self, version: &Version) -> Result<Content, String> {
        let bytes = |blob: &str| match self.blobs.get(blob) {
            Ok(bytes) => bytes.ok_or_else(|| "its copy is no longer in the undo store".to_owned()),
            Err(error) => Err(format!("the undo store cannot be read: {error}")),
        };
        match version {
            Version::Absent => Ok(Content::Absent),
            Version::Folder => Ok(Content::Folder),
            Version::File { blob, mode } => Ok(Content::file(bytes(blob)?, *mode)),
            Version::Link { blob } => Ok(Content::Link(disk::path_of(&bytes(blob)?))),
            Version::Uncaptured(reason) => Err(format!("there is no copy, as {reason}")),
        }
    }

    fn save(&self, content: &Content) -> Result<Version, String> {
        let blob = |bytes: &[u8]| {
            let id = self.blobs.put_one(bytes).map_err(|error| format!("{STORE_FAILED}: {error}"))?;
            Ok::<_, String>(blobs::name(&id))
        };
        Ok(match content {
            Content::Absent => Version::Absent,
            Content::Folder => Version::Folder,
            Content::File { bytes, mode } => Version::File { blob: blob(bytes)?, mode: *mode },
            Content::Link(target) => Version::Link { blob: blob(target.as_os_str().as_encoded_bytes())? },
        })
    }

    pub async fn forget(self: &Arc<Self>, session: &SessionId) -> Result<(), Failure> {
        let (undo, session) = (self.clone(), session.clone());
        let has_baselines = lock(&self.trackers).values().any(|tracker| tracker.strong_count() > 0);
        blocking(move || undo.blobs.forget(&session, has_baselines)).await.map_err(failure)
    }

    /// Drops the copies that are older than `days`. Returns the store's size before and after.
    pub async fn collect(self: &Arc<Self>, days: u32) -> Result<(u64, u64), Failure> {
        let undo = self.clone();
        blocking(move || undo.blobs.collect(days.into())).await.map_err(failure)
    }
}

fn failure(cause: impl std::fmt::Display) -> Failure {
    Failure::internal(format!("Cannot use the undo store: {cause}"))
}
