//! Writes a file through the editor, and verifies the result.

use std::io;

use super::verify::{Repair, Verification, verify_edit};
use super::{Files, Opened, Standing, WriteError, style};
use crate::host::content::Content;
use crate::host::editor::{Editor, Written};
use crate::host::{Location, Stamp, blocking, disk, lock};

const MISMATCH: &str = "the editor's text differs from the requested text. Read the file and check it";

impl Files {
    /// `text` is `new` as the editor shows it.
    pub(super) async fn put_in_editor(
        &self,
        editor: &dyn Editor,
        file: &Location,
        base: &Opened,
        new: Content,
        text: &str,
    ) -> Result<Opened, WriteError> {
        if base.content == Content::Absent {
            file.real.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(WriteError::NotWritten)?;
        }
        let original_stamp = Stamp::of(&file.real);
        let outcome = editor.write(&self.session, file, base.buffer.as_ref(), text).await;
        match outcome {
            Written::Done | Written::Mismatched => {}
            Written::Declined if base.is_unsaved() => {
                return Err(WriteError::NotWritten(io::Error::other(
                    "it has unsaved text, and the editor would not take the change. The user has to save it first",
                )));
            }
            Written::Declined => return self.put_on_disk(file, base, new).await,
            Written::Moved => return Err(WriteError::BufferChanged),
            // A busy editor formats and saves before it answers.
            Written::Unknown
                if self.buffer(file).await.is_some_and(|now| style::essence(&now.text) == style::essence(text)) => {}
            Written::Unknown => {
                let message = "the editor did not answer, and may or may not have made the change";
                return Err(io::Error::other(message).into());
            }
        }

        let mut now = self.open(file).await?;
        match verify_buffer(base, text, &now).await {
            Verification::Accepted if outcome != Written::Mismatched => {}
            Verification::Accepted | Verification::Truncated => return Err(io::Error::other(MISMATCH).into()),
            // The editor wrote to the disk, and has not reloaded its buffer yet.
            Verification::Unchanged if now.standing != Standing::Same && Stamp::of(&file.real) != original_stamp => {}
            Verification::Unchanged => {
                return Err(WriteError::NotWritten(io::Error::other(
                    "the editor accepted the change but still has the old text. A formatter may have reverted it",
                )));
            }
            Verification::Corrupted(repair) => now = self.repair_buffer(editor, file, now, repair).await?,
        }
        if now.is_unsaved() {
            lock(&self.overlay.unsaved_edits).insert(file.real.clone(), (file.clone(), Stamp::of(&file.real)));
        }
        // Saving the user's own text is the user's decision, until a command needs it.
        if !base.is_unsaved() && editor.save(std::slice::from_ref(&file.real)).await {
            now = self.open(file).await?;
        }
        if !now.is_unsaved() {
            lock(&self.overlay.unsaved_edits).remove(&file.real);
        }
        if let Some(mode) = new.mode().filter(|mode| now.content.mode().is_some_and(|own| own != *mode)) {
            disk::set_mode(&file.real, mode)?;
        }
        // An editor that saves without the file's byte order mark or carriage returns would change bytes outside the edit.
        let is_restyled =
            |(now, new): (&[u8], &[u8])| now != new && style::essence_of_bytes(now) == style::essence_of_bytes(new);
        if now.standing == Standing::Same && now.content.as_file().zip(new.as_file()).is_some_and(is_restyled) {
            return self.put_on_disk(file, &now, new).await.map_err(|error| io::Error::other(error).into());
        }
        Ok(now)
    }

    /// Deletes and inserts in separate edits. An editor that minimises a replacement can split a surrogate pair again.
    async fn repair_buffer(
        &self,
        editor: &dyn Editor,
        file: &Location,
        mut now: Opened,
        repair: Repair,
    ) -> io::Result<Opened> {
        for text in [repair.without_corruption, repair.repaired] {
            let buffer = now.buffer.as_ref().ok_or_else(|| io::Error::other(MISMATCH))?;
            let text = style::restore_style(&text, &buffer.text);
            let outcome = editor.write(&self.session, file, Some(buffer), &text).await;
            let previous = std::mem::replace(&mut now, self.open(file).await?);
            if outcome != Written::Done || verify_buffer(&previous, &text, &now).await != Verification::Accepted {
                return Err(io::Error::other(MISMATCH));
            }
        }
        Ok(now)
    }
}

async fn verify_buffer(base: &Opened, requested: &str, now: &Opened) -> Verification {
    // An editor that cannot be read cannot be verified.
    let Some(actual) = now.buffer.as_ref().filter(|buffer| *buffer.text != *requested) else {
        return Verification::Accepted;
    };
    let original = base.buffer.as_ref().map_or("", |buffer| &buffer.text);
    let [original, requested, actual] = [original, requested, &actual.text].map(style::essence);
    blocking(move || verify_edit(&original, &requested, &actual)).await
}
