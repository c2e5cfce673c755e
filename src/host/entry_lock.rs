//! Locks file names on their parent directory, for processes that share no data directory, as with a Snap or Flatpak editor.
//!
//! A name hashes to one byte of the directory, which takes an open file description lock. A directory cannot be opened
//! for writing, so the lock is shared: each process sets its own and then tests for another's. Unlike `flock`, this
//! blocks neither the other files of the directory nor a program that locks the file itself.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::{OsStr, c_int, c_short};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

/// Bounds the descriptors that a large undo holds.
const MAX_DIRECTORY_COUNT: usize = 128;

/// Holds the locks until it is dropped.
pub struct EntryLocks {
    directories: HashMap<PathBuf, File>,
}

impl EntryLocks {
    /// The error is a path whose lock is held. A directory that cannot be opened or locked is skipped.
    pub fn try_acquire(real_paths: &[PathBuf]) -> Result<EntryLocks, PathBuf> {
        let mut locks = EntryLocks { directories: HashMap::new() };
        for path in real_paths {
            let Some((parent, name)) = path.parent().zip(path.file_name()) else { continue };
            let Some(directory) = locks.open_directory(parent) else { continue };
            let offset = compute_offset(name);
            control_lock(directory, libc::F_OFD_SETLK, libc::F_RDLCK, offset, 1);
            if control_lock(directory, libc::F_OFD_GETLK, libc::F_WRLCK, offset, 1) == Some(libc::F_RDLCK) {
                return Err(path.clone());
            }
        }
        Ok(locks)
    }

    fn open_directory(&mut self, path: &Path) -> Option<&File> {
        let is_full = self.directories.len() >= MAX_DIRECTORY_COUNT;
        match self.directories.entry(path.to_owned()) {
            Entry::Occupied(entry) => Some(entry.into_mut()),
            Entry::Vacant(_) if is_full => None,
            Entry::Vacant(entry) => {
                Some(entry.insert(File::options().read(true).custom_flags(libc::O_DIRECTORY).open(path).ok()?))
            }
        }
    }
}

impl Drop for EntryLocks {
    fn drop(&mut self) {
        // Closing does not unlock while a forked child that has not called exec shares the descriptor.
        for directory in self.directories.values() {
            control_lock(directory, libc::F_OFD_SETLK, libc::F_UNLCK, 0, 0);
        }
    }
}

/// Every release must map a name to the same offset.
fn compute_offset(name: &OsStr) -> libc::off_t {
    let digest = Sha256::digest(name.as_encoded_bytes());
    libc::off_t::from(i32::from_be_bytes([0, digest[0], digest[1], digest[2]]))
}

/// Returns the lock type that `fcntl` reports, or `None` if it fails. A `length` of 0 covers every later offset.
fn control_lock(
    directory: &File,
    command: c_int,
    lock_type: c_int,
    offset: libc::off_t,
    length: libc::off_t,
) -> Option<c_int> {
    let mut lock = libc::flock {
        l_type: lock_type as c_short,
        l_whence: libc::SEEK_SET as c_short,
        l_start: offset,
        l_len: length,
        l_pid: 0,
    };
    // SAFETY: the descriptor is open, and both lock commands take a pointer to a `flock`.
    let status = unsafe { libc::fcntl(directory.as_raw_fd(), command, &raw mut lock) };
    (status == 0).then_some(lock.l_type.into())
}
