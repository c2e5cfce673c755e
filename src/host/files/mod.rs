//! Files as the user sees them: the editor's buffers over the disk. Each write has one writer, the editor or the disk.

mod editor_write;
mod encoding;
mod lag;
mod style;
mod unsaved;
mod verify;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use lag::{Lag, Standing};
pub use unsaved::Unseen;

use super::content::Content;
use super::editor::{Buffer, Editor};
use super::{Location, LockTimeout, Stamp, WriteLock, blocking, disk, lock};
use crate::session::SessionId;
use crate::text::digest;

/// An editor is not asked for a larger file, which it would have to load and send whole.
const MAX_BUFFER_BYTES: u64 = 32 * 1024 * 1024;

pub const CONFLICT: &str = "it has unsaved text in the editor, and has changed on the disk as well. \
    The user has to save or reload it first";

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// Nothing was written, and the change can be planned again for the new text.
    #[error("the user is typing in it")]
    BufferChanged,
    #[error(transparent)]
    NotWritten(io::Error),
    /// The file may have all or part of the change.
    #[error(transparent)]
    Unconfirmed(#[from] io::Error),
}

impl WriteError {
    pub fn is_unconfirmed(&self) -> bool {
        matches!(self, WriteError::Unconfirmed(_))
    }
}

/// What the sessions of a process share.
#[derive(Default)]
pub struct Overlay {
    editor: Arc<OnceLock<Arc<dyn Editor>>>,
    lock_directory: PathBuf,
    lag: Mutex<Lag>,
    /// Edits that went to a buffer and have not reached the disk, by real path, with the version that lacks them.
    unsaved_edits: Mutex<BTreeMap<PathBuf, (Location, Option<Stamp>)>>,
    /// The files whose buffer has lost such edits, until a command is told.
    discarded: Mutex<BTreeSet<PathBuf>>,
}

impl Overlay {
    pub fn new(editor: Arc<OnceLock<Arc<dyn Editor>>>, data_directory: &Path) -> Overlay {
        Overlay { editor, lock_directory: data_directory.join("write-locks"), ..Overlay::default() }
    }
}

/// One root session's way to the files.
#[derive(Clone)]
pub struct Files {
    pub overlay: Arc<Overlay>,
    pub session: SessionId,
}

#[derive(Clone)]
pub struct Opened {
    /// Unsaved text comes as the bytes that saving it would give.
    pub content: Content,
    pub stamp: Option<Stamp>,
    standing: Standing,
    buffer: Option<Buffer>,
}

impl Opened {
    pub fn is_same_version(&self, other: &Opened) -> bool {
        let buffer = |opened: &Opened| opened.buffer.as_ref().map(|buffer| buffer.version);
        (self.stamp, self.standing, buffer(self)) == (other.stamp, other.standing, buffer(other))
            && self.content == other.content
    }

    pub fn is_unsaved(&self) -> bool {
        self.standing == Standing::Unsaved
    }

    /// The content is then the disk's, and nothing can be written.
    pub fn is_conflicted(&self) -> bool {
        self.standing == Standing::Conflict
    }
}

/// While this lives, a change on the disk may be Sculler's doing.
pub struct Spell(Arc<Overlay>);

impl Drop for Spell {
    fn drop(&mut self) {
        lock(&self.0.lag).end_spell();
    }
}

impl Files {
    pub fn editor(&self) -> Option<&Arc<dyn Editor>> {
        self.overlay.editor.get()
    }

    /// Hold the result from reading these files until they are written, and never across a request to the user.
    pub async fn lock_for_writing(&self, real_paths: Vec<PathBuf>) -> Result<WriteLock, LockTimeout> {
        WriteLock::acquire(&self.overlay.lock_directory, real_paths).await
    }

    pub fn spell(&self) -> Spell {
        lock(&self.overlay.lag).begin_spell();
        Spell(self.overlay.clone())
    }

    /// Notes what the disk held before a command changed it.
    pub fn supersede(&self, real: &Path, bytes: &[u8]) {
        let text = style::essence_of_bytes(bytes);
        lock(&self.overlay.lag).supersede(real, text);
    }

    pub fn supersede_digest(&self, real: &Path, digest: &str) {
        lock(&self.overlay.lag).supersede_digest(real, digest);
    }

    pub async fn open(&self, file: &Location) -> io::Result<Opened> {
        self.compare(file, self.buffer(file).await).await
    }

    /// `None` if the disk has all there is to know.
    pub async fn open_buffer(&self, file: &Location) -> Option<Opened> {
        let opened = self.compare(file, Some(self.buffer(file).await?)).await.ok()?;
        (opened.is_unsaved() || opened.is_conflicted()).then_some(opened)
    }

    async fn buffer(&self, file: &Location) -> Option<Buffer> {
        let editor = self.editor()?;
        let could_be_open =
            file.real.symlink_metadata().map_or(true, |facts| facts.is_file() && facts.len() <= MAX_BUFFER_BYTES);
        if could_be_open { editor.read(&self.session, file).await } else { None }
    }

    async fn compare(&self, file: &Location, buffer: Option<Buffer>) -> io::Result<Opened> {
        let (overlay, real) = (self.overlay.clone(), file.real.clone());
        blocking(move || {
            let (content, stamp) = Content::read(&real)?;
            let Some(buffer) = buffer else {
                return Ok(Opened { content, stamp, standing: Standing::Same, buffer: None });
            };
            let bytes = content.as_file().unwrap_or_default();
            let shown = style::essence(&buffer.text);
            let disk = encoding::decode_like_buffer(bytes, &shown);
            let changed = real.metadata().ok().as_ref().map(disk::changed_at);
            if disk == shown {
                lock(&overlay.lag).settle(&real, shown);
                return Ok(Opened { content, stamp, standing: Standing::Same, buffer: Some(buffer) });
            }
            let saved = style::as_saved(&buffer.text, bytes).unwrap_or_else(|| buffer.text.as_bytes().into());
            let standing = if stamp.is_some() && stamp == buffer.synced {
                lock(&overlay.lag).settle(&real, disk);
                Standing::Unsaved
            } else if stamp.is_some() && buffer.is_unmodified {
                // Another process wrote the file, and the editor has not reloaded it.
                lock(&overlay.lag).supersede(&real, shown);
                Standing::Stale
            } else {
                lock(&overlay.lag).judge(&real, &shown, &digest(&saved), disk, changed)
            };
            if standing != Standing::Unsaved {
                return Ok(Opened { content, stamp, standing, buffer: Some(buffer) });
            }
            let stamp = Some(Stamp::of_unsaved(&saved));
            Ok(Opened { content: Content::file(saved, content.mode()), stamp, standing, buffer: Some(buffer) })
        })
        .await
    }

    /// Puts `new` in the place of `base`, which the caller has just opened under the path's lock. Returns what is
    /// really there, since an editor may format on save.
    pub async fn put(&self, file: &Location, base: &Opened, new: Content) -> Result<Opened, WriteError> {
        if base.is_conflicted() {
            return Err(WriteError::NotWritten(io::Error::other(CONFLICT)));
        }
        match self.editor().zip(text_for_editor(base, &new)) {
            Some((editor, text)) => self.put_in_editor(editor.as_ref(), file, base, new, &text).await,
            None => self.put_on_disk(file, base, new).await,
        }
    }

    async fn put_on_disk(&self, file: &Location, base: &Opened, new: Content) -> Result<Opened, WriteError> {
        let _spell = self.editor().map(|_| self.spell());
        let real = file.real.clone();
        // With unsaved text, `base` does not hold the content of the disk.
        let original = (!base.is_unsaved()).then(|| base.content.clone());
        let content = blocking(move || {
            let read_disk = || Content::read(&real).ok().map(|(content, _)| content);
            let original = original.or_else(read_disk);
            match new.write(&real) {
                Ok(()) => Ok(new),
                Err(error) if read_disk() == original => Err(WriteError::NotWritten(error)),
                Err(error) => Err(WriteError::Unconfirmed(error)),
            }
        })
        .await?;
        if let Some(buffer) = &base.buffer {
            self.supersede(&file.real, buffer.text.as_bytes());
        }
        let facts = file.real.symlink_metadata().ok();
        let content = match content {
            Content::File { bytes, .. } => Content::File { bytes, mode: facts.as_ref().map(disk::mode) },
            other => other,
        };
        Ok(Opened {
            content,
            stamp: facts.filter(|facts| facts.is_file()).as_ref().map(Stamp::from),
            standing: Standing::Same,
            buffer: None,
        })
    }
}

/// `None` if the disk must take this: the buffer is behind it, or an editor would not keep the bytes as they are.
fn text_for_editor(base: &Opened, new: &Content) -> Option<String> {
    let (old, mode, new) = (base.content.as_file().unwrap_or_default(), new.mode(), new.as_file()?);
    match (&base.buffer, base.standing) {
        (_, Standing::Stale) => None,
        // A file that comes back or is moved has a mode, which no buffer can hold.
        _ if base.content == Content::Absent && mode.is_some() => None,
        _ if old == new && base.content != Content::Absent => None,
        (Some(buffer), Standing::Unsaved) => Some(style::as_shown(&style::text_of(new), old, &buffer.text)),
        (Some(buffer), _) => {
            let is_writable = base.content.mode().is_none_or(|mode| mode & 0o222 != 0);
            style::plain(old)
                .and(style::plain(new))
                .filter(|_| is_writable)
                .map(|new| style::as_shown(new, old, &buffer.text))
        }
        (None, _) => style::plain(new).filter(|_| base.content == Content::Absent).map(str::to_owned),
    }
}
