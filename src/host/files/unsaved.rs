//! Text that is only in the editor, where no command can see it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Files, Opened, style};
use crate::host::content::Content;
use crate::host::editor::Saving;
use crate::host::{Location, Stamp, blocking, lock};

/// What a command will not find on the disk.
#[derive(Default)]
pub struct Unseen {
    /// The files in which only the user has unsaved text.
    pub typed: Vec<PathBuf>,
    /// The files whose buffer had the agent's edits, and has lost them unsaved.
    pub discarded: Vec<PathBuf>,
}

impl Files {
    /// The buffers known to hold unsaved text, among the files that are `wanted`.
    pub async fn unsaved(&self, wanted: impl Fn(&Path) -> bool) -> Vec<(Location, Opened)> {
        let edits = lock(&self.overlay.unsaved_edits).clone();
        let mut candidates: BTreeMap<_, _> = edits.into_iter().map(|(real, (file, _))| (real, file)).collect();
        for real in self.editor().and_then(|editor| editor.unsaved()).unwrap_or_default() {
            candidates.entry(real.clone()).or_insert(Location { path: real.clone(), real, is_inside: true });
        }
        let mut unsaved = Vec::new();
        for file in candidates.into_values().filter(|file| wanted(&file.real)) {
            let opened = self.open_buffer(&file).await;
            if opened.as_ref().is_none_or(|opened| self.has_saved_edit(&file.real, opened)) {
                self.forget_edit(&file.real);
            }
            unsaved.extend(opened.map(|opened| (file, opened)));
        }
        unsaved
    }

    /// Whether the buffer has been in step with a later version of the file than the one that lacked the edit.
    fn has_saved_edit(&self, real: &Path, opened: &Opened) -> bool {
        let synced =
            opened.buffer.as_ref().and_then(|buffer| buffer.synced).filter(|synced| Some(*synced) == Stamp::of(real));
        synced.is_some() && lock(&self.overlay.unsaved_edits).get(real).is_some_and(|(_, lacking)| *lacking != synced)
    }

    fn forget_edit(&self, real: &Path) {
        if lock(&self.overlay.unsaved_edits).remove(real).is_some_and(|(_, lacking)| lacking == Stamp::of(real)) {
            lock(&self.overlay.discarded).insert(real.to_owned());
        }
    }

    /// Gets the agent's edits onto the disk for a command. The error has the files that the user would not save.
    pub async fn save_edits(&self, wanted: impl Fn(&Path) -> bool) -> Result<Unseen, Vec<PathBuf>> {
        let Some(editor) = self.editor() else { return Ok(Unseen::default()) };
        let is_edited = |(file, opened): &(Location, Opened)| {
            opened.is_unsaved() && lock(&self.overlay.unsaved_edits).contains_key(&file.real)
        };
        let (edited, typed): (Vec<_>, Vec<_>) = self.unsaved(&wanted).await.into_iter().partition(is_edited);
        let paths = |files: &[(Location, Opened)]| files.iter().map(|(file, _)| file.real.clone()).collect::<Vec<_>>();
        let needed = paths(&edited);
        if !needed.is_empty() && !editor.save(&needed).await {
            match editor.ask_to_save(&needed).await {
                Saving::Done => {}
                Saving::Refused => return Err(needed),
                // The disk holds nothing that the buffer was not made from, so this loses nothing.
                Saving::Impossible => {
                    let _lock = self.lock_for_writing(needed.clone()).await.map_err(|_| needed.clone())?;
                    for (file, _) in edited {
                        self.write_buffer_to_disk(&file).await.ok_or_else(|| vec![file.real.clone()])?;
                    }
                }
            }
        }
        needed.iter().for_each(|real| self.forget_edit(real));
        let discarded = lock(&self.overlay.discarded).extract_if(.., |real| wanted(real)).collect();
        Ok(Unseen { typed: paths(&typed), discarded })
    }

    /// The caller holds the file's write lock. `None` if the buffer cannot be saved without loss.
    async fn write_buffer_to_disk(&self, file: &Location) -> Option<()> {
        // Another process may have written the file before the lock was acquired.
        let Some(opened) = self.open_buffer(file).await else { return Some(()) };
        if opened.is_conflicted() {
            return None;
        }
        let real = file.real.clone();
        let bytes = blocking(move || {
            let (disk, _) = Content::read(&real).ok()?;
            let bytes = style::as_saved(&opened.buffer?.text, disk.as_file().unwrap_or_default())?;
            Content::file(bytes.clone(), opened.content.mode()).write(&real).ok().map(|()| bytes)
        })
        .await?;
        lock(&self.overlay.lag).settle(&file.real, style::essence_of_bytes(&bytes));
        Some(())
    }
}
