//! Carries the owner, ACL and extended attributes of a file over a deletion or a move.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::Journal;
use crate::host::content::Content;
use crate::host::disk::{self, FileAttributes};
use crate::host::files::{Opened, WriteError};
use crate::host::{Location, blocking, open_regular};

impl Journal {
    /// `Files::put`, which stores the attributes of a file that it deletes and restores them when it recreates the file.
    pub(super) async fn put_with_attributes(
        self: &Arc<Self>,
        file: &Location,
        base: &Opened,
        new: Content,
    ) -> Result<Opened, WriteError> {
        let is_deleted = base.content.as_file().is_some() && new.as_file().is_none();
        // Only a restored or moved file has a mode before it exists.
        let is_recreated = base.content.as_file().is_none() && new.mode().is_some();
        if is_deleted {
            self.run_attribute_task(&file.real, Journal::store_attributes).await;
        }
        let written = self.files.put(file, base, new).await?;
        if is_recreated {
            self.run_attribute_task(&file.real, Journal::restore_attributes).await;
        }
        Ok(written)
    }

    /// Gives `target` the attributes of `source`, which it is about to replace in a move.
    pub async fn copy_attributes(self: &Arc<Self>, source: &Path, target: &Path) {
        let source = source.to_owned();
        self.run_attribute_task(target, move |_, target| apply_attributes(&read_attributes(&source)?, target)).await;
    }

    /// A failure is logged and does not fail the write, since only root can restore another user's ownership.
    async fn run_attribute_task(
        self: &Arc<Self>,
        path: &Path,
        task: impl FnOnce(&Journal, &Path) -> io::Result<()> + Send + 'static,
    ) {
        let journal = self.clone();
        let owned_path = path.to_owned();
        if let Err(error) = blocking(move || task(&journal, &owned_path)).await {
            tracing::warn!(%error, ?path, "cannot preserve the file's attributes");
        }
    }

    fn store_attributes(&self, path: &Path) -> io::Result<()> {
        let json = serde_json::to_string(&read_attributes(path)?)?;
        self.undo.blobs.put_attributes(&self.files.session, path, &json).map_err(io::Error::other)
    }

    fn restore_attributes(&self, path: &Path) -> io::Result<()> {
        match self.undo.blobs.take_attributes(&self.files.session, path).map_err(io::Error::other)? {
            Some(json) => apply_attributes(&serde_json::from_str(&json)?, path),
            None => Ok(()),
        }
    }
}

fn read_attributes(path: &Path) -> io::Result<FileAttributes> {
    FileAttributes::read(&open_regular(path)?.0)
}

/// Keeps the mode that the file has.
fn apply_attributes(attributes: &FileAttributes, path: &Path) -> io::Result<()> {
    let (file, _) = open_regular(path)?;
    let mode = disk::mode(&file.metadata()?);
    // Setting an extended attribute needs write permission.
    disk::set_mode(path, mode | 0o200)?;
    attributes.apply(&file).and(disk::set_mode(path, mode))
}
