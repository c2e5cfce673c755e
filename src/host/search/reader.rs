//! Reads many small files in few system calls, which are most of what a search costs.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub struct SmallFiles {
    buffer: Vec<u8>,
    /// The directory of the previous file, which most likely contains the next one too.
    #[cfg(unix)]
    directory: Option<(Vec<u8>, File)>,
}

impl Default for SmallFiles {
    fn default() -> SmallFiles {
        SmallFiles {
            buffer: vec![0; 64 * 1024],
            #[cfg(unix)]
            directory: None,
        }
    }
}

impl SmallFiles {
    /// Returns the first 64 KiB of the file at `path`, and the open file if more bytes may follow.
    pub fn read_start(&mut self, path: &Path) -> io::Result<(&[u8], Option<File>)> {
        let mut file = self.open(path)?;
        let length = file.read(&mut self.buffer)?;
        // A read that stops short of the end of the file stops at a block boundary.
        let may_continue = length > 0 && length % 512 == 0;
        Ok((&self.buffer[..length], may_continue.then_some(file)))
    }

    #[cfg(unix)]
    fn open(&mut self, path: &Path) -> io::Result<File> {
        use std::ffi::OsStr;
        use std::os::unix::ffi::OsStrExt;

        use rustix::fs::{Mode, OFlags, openat};
        let bytes = path.as_os_str().as_bytes();
        let (parent, name) = bytes.split_at(memchr::memrchr(b'/', bytes).map_or(0, |index| index + 1));
        if self.directory.as_ref().is_none_or(|(cached_path, _)| cached_path != parent) {
            self.directory = File::open(OsStr::from_bytes(parent)).ok().map(|file| (parent.to_owned(), file));
        }
        let Some((_, directory)) = &self.directory else { return File::open(path) };
        Ok(openat(directory, name, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?.into())
    }

    #[cfg(not(unix))]
    fn open(&mut self, path: &Path) -> io::Result<File> {
        File::open(path)
    }
}
