//! Records the writes of the edit tools.

use std::io;
use std::sync::Arc;

use super::{Journal, merge};
use crate::host::content::Content;
use crate::host::files::{Opened, WriteError};
use crate::host::{Location, blocking};
use crate::session::{Change, Changed, Record, Version};

pub struct RecordedWrite {
    /// The file after the write.
    pub result: Opened,
    /// Whether it has the requested content, with no formatting or typing.
    pub is_as_requested: bool,
    changes: Vec<Change>,
}

impl Journal {
    /// The write is recorded before it happens, so that it can be undone after a crash, and retracted if it fails.
    pub async fn put(
        self: &Arc<Self>,
        file: &Location,
        base: &Opened,
        new: Content,
    ) -> Result<RecordedWrite, WriteError> {
        // Saving the buffer will replace what the disk holds, which may be newer than the editor knows.
        if base.is_unsaved() {
            let real = file.real.clone();
            if let Ok((on_disk, _)) = blocking(move || Content::read(&real)).await {
                self.keep_for_recovery(file, on_disk).await.map_err(WriteError::NotWritten)?;
            }
        }
        let mut changes = self.store_versions(&file.real, base.content.clone(), new.clone()).await;
        // A change without copies cannot be retracted, and has nothing to restore after a crash.
        let is_recorded_first = changes.iter().all(|change| !matches!(change.before, Version::Uncaptured(_)));
        if is_recorded_first {
            self.record_changes(&changes).await.map_err(WriteError::NotWritten)?;
        }
        let written = self.put_with_attributes(file, base, new.clone()).await;
        let may_have_written = written.as_ref().err().is_none_or(WriteError::is_unconfirmed);
        if is_recorded_first && !may_have_written {
            let _ = self.recorder.retract(changes.clone()).await;
        } else if !is_recorded_first && may_have_written {
            let _ = self.record_changes(&changes).await;
        }

        let result = written?;
        let is_as_requested = result.content.as_file() == new.as_file();
        if !is_as_requested && !result.is_unsaved() {
            changes.extend(self.record_formatting(file, new, result.content.clone()).await);
        }
        Ok(RecordedWrite { result, is_as_requested, changes })
    }

    /// Restores `original` after `write`, when a later file of the same call has failed.
    pub async fn roll_back(
        self: &Arc<Self>,
        file: &Location,
        write: &RecordedWrite,
        original: Content,
    ) -> Result<Opened, WriteError> {
        if !write.is_as_requested {
            self.keep_for_recovery(file, write.result.content.clone()).await?;
        }
        let restored = self.put_with_attributes(file, &write.result, original).await?;
        let _ = self.recorder.retract(write.changes.clone()).await;
        Ok(restored)
    }

    /// Returns the recorded changes.
    async fn record_formatting(self: &Arc<Self>, file: &Location, requested: Content, saved: Content) -> Vec<Change> {
        let original = requested.clone();
        let formatted = blocking(move || {
            Some(Content::file(merge::formatting(original.as_file()?, saved.as_file()?), saved.mode()))
        });
        let Some(formatted) = formatted.await else { return Vec::new() };
        let changes = self.store_versions(&file.real, requested, formatted).await;
        if self.record_changes(&changes).await.is_ok() { changes } else { Vec::new() }
    }

    async fn record_changes(&self, changes: &[Change]) -> io::Result<()> {
        let changed = Changed { changes: changes.to_vec(), ..Changed::default() };
        self.record(Record::Changed(changed)).await.map_err(io::Error::other)
    }

    /// Makes `content` available to `sculler recover`.
    async fn keep_for_recovery(self: &Arc<Self>, file: &Location, content: Content) -> io::Result<()> {
        if self.exclusion(&file.real).is_some() {
            return Ok(());
        }
        let undo = self.undo.clone();
        let version = blocking(move || undo.save(&content).ok()).await;
        self.set_aside(version.map(|version| (file.real.clone(), version))).await.map_err(io::Error::other)
    }
}
