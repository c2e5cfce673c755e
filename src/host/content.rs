//! What lies at a path, held in memory so that it can be changed, moved or put back.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::write::write_with_mode;
use super::{Stamp, disk, open_regular, resolve};

const MAX_BYTES: u64 = 64 * 1024 * 1024;

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Absent,
    Folder,
    /// A new file has no mode yet, and gets the one that the umask gives.
    File {
        bytes: Arc<Vec<u8>>,
        mode: Option<u32>,
    },
    Link(PathBuf),
}

impl Content {
    /// No link is followed: a path that leads through one is absent. Only a file has a stamp.
    pub fn read(path: &Path) -> io::Result<(Content, Option<Stamp>)> {
        let facts = match path.symlink_metadata() {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => None,
            facts => Some(facts?).filter(|_| is_direct(path)),
        };
        let facts = match facts {
            None => return Ok((Content::Absent, None)),
            Some(facts) if facts.is_dir() => return Ok((Content::Folder, None)),
            Some(facts) if facts.is_symlink() => return Ok((Content::Link(path.read_link()?), None)),
            Some(facts) => facts,
        };
        let (mut file, stamp) = open_regular(path)?;
        if stamp.size > MAX_BYTES {
            return Err(io::Error::other("the file is larger than 64 MiB, the limit for edits"));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok((Content::file(bytes, Some(disk::mode(&facts))), Some(stamp)))
    }

    /// Takes the place of what is at `path`. A folder goes only if it is empty.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        if !is_direct(path) {
            return Err(io::Error::other("its path now leads through a link"));
        }
        match (path.symlink_metadata().ok(), self) {
            (None, _) => {}
            (Some(old), Content::Folder) if old.is_dir() => {}
            (Some(old), Content::File { mode: Some(_), .. }) if old.is_file() && old.permissions().readonly() => {
                disk::set_mode(path, disk::mode(&old) | 0o200)?
            }
            (Some(old), Content::File { .. }) if old.is_file() => {}
            (Some(old), _) if old.is_dir() => fs::remove_dir(path)?,
            (Some(_), _) => disk::remove_file_or_link(path)?,
        }
        match self {
            Content::Absent => Ok(()),
            Content::Folder => fs::create_dir_all(path),
            Content::Link(target) => {
                path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| disk::create_link(target, path))
            }
            Content::File { bytes, mode } => write_with_mode(path, bytes, *mode),
        }
    }

    pub fn file(bytes: Vec<u8>, mode: Option<u32>) -> Content {
        Content::File { bytes: bytes.into(), mode }
    }

    /// Empty for anything but a file.
    pub fn bytes(&self) -> Arc<Vec<u8>> {
        if let Content::File { bytes, .. } = self { bytes.clone() } else { Arc::default() }
    }

    pub fn as_file(&self) -> Option<&[u8]> {
        if let Content::File { bytes, .. } = self { Some(bytes) } else { None }
    }

    pub fn mode(&self) -> Option<u32> {
        if let Content::File { mode, .. } = self { *mode } else { None }
    }
}

fn is_direct(path: &Path) -> bool {
    path.parent().is_none_or(|folder| resolve(folder) == folder)
}
