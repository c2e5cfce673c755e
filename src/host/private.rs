//! Files and folders that only their owner can read.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

pub use super::disk::create_private_folder as create_folder;

/// Opens the file for writing, creating it and its folder if need be.
pub fn open(path: &Path) -> io::Result<File> {
    path.parent().map(create_folder).transpose()?;
    super::disk::open_private(path)
}

/// Replaces the file in one step.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    create_folder(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
