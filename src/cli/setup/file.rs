//! An editor's settings file, which keeps its link, mode and encoding when its text is replaced.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::host::content::Content;
use crate::host::{Splice, TextFile, resolve, write_atomically};

pub struct Settings {
    path: PathBuf,
    real: PathBuf,
    content: Content,
    decoded: TextFile,
}

impl Settings {
    /// A file that is not there reads as empty.
    pub fn read(path: &Path) -> Result<Settings, String> {
        let real = resolve(path);
        let (content, _) = Content::read(&real).map_err(|error| format!("{error}."))?;
        if matches!(content, Content::Folder | Content::Link(_)) {
            return Err("it is not a file.".into());
        }
        let decoded = TextFile::decode(content.bytes()).map_err(|error| format!("{error}."))?;
        Ok(Settings { path: path.to_owned(), real, content, decoded })
    }

    pub fn text(&self) -> &str {
        &self.decoded.text
    }

    /// Returns where the old content is, if there was a file.
    pub fn replace(&self, text: String) -> io::Result<Option<PathBuf>> {
        let (_, bytes) = self.decoded.spliced(&[Splice { range: 0..self.text().len(), text }])?;
        if self.real.metadata().is_ok_and(|facts| facts.permissions().readonly()) {
            return Err(io::Error::other("it is read-only"));
        }
        if Content::read(&self.real)?.0 != self.content {
            return Err(io::Error::other("another program has just changed it"));
        }
        let backup = self.content.as_file().map(|old| self.back_up(old)).transpose()?;
        write_atomically(&self.real, &bytes)?;
        Ok(backup)
    }

    /// Beside the link, to stay out of a repository of dotfiles. Only the owner can read it, as settings hold keys.
    fn back_up(&self, bytes: &[u8]) -> io::Result<PathBuf> {
        let mut copy = tempfile::NamedTempFile::new_in(self.path.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
        copy.write_all(bytes)?;
        copy.as_file().sync_data()?;
        let mut number = 1;
        loop {
            let backup = self.path.with_added_extension(format!("backup-{number}"));
            match copy.persist_noclobber(&backup) {
                Ok(_) => return Ok(backup),
                Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => copy = taken.file,
                Err(failure) => return Err(failure.error),
            }
            number += 1;
        }
    }
}
