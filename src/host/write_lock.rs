//! Serialises the writers of a file across all sessions and Sculler processes.
//!
//! A file hashes to one of `STRIPE_COUNT` lock files in the data directory. The lock therefore exists before the file
//! does, survives a rename that replaces the inode, and leaves nothing in the workspace. The operating system releases
//! it when the process dies. On Linux, `EntryLocks` also excludes the processes that use another data directory.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};
use tokio::sync::{Mutex, MutexGuard};

#[cfg(target_os = "linux")]
use super::entry_lock::EntryLocks;
use super::{blocking, disk, private};

/// Bounds the descriptors that a large patch holds, below macOS's default limit of 256.
const STRIPE_COUNT: usize = 128;
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_INTERVAL: Duration = Duration::from_millis(2);

/// Excludes the sessions of this process even if the data directory is read-only or does not support file locks.
static PROCESS_LOCKS: [Mutex<()>; STRIPE_COUNT] = [const { Mutex::const_new(()) }; STRIPE_COUNT];

#[derive(Debug, thiserror::Error)]
#[error(
    "Timed out after {} s waiting for the write lock on `{}`, which another session holds. No file was changed.",
    LOCK_TIMEOUT.as_secs(),
    path.display()
)]
pub struct LockTimeout {
    path: PathBuf,
}

/// Holds the locks of a set of files until it is dropped.
pub struct WriteLock {
    #[cfg(target_os = "linux")]
    _entries: EntryLocks,
    _stripes: Vec<StripeGuard>,
}

struct StripeGuard {
    file: Option<File>,
    _process_lock: MutexGuard<'static, ()>,
}

impl WriteLock {
    /// Takes every lock or none, so that two callers cannot deadlock. Dropping the future cancels the wait.
    pub async fn acquire(lock_directory: &Path, real_paths: Vec<PathBuf>) -> Result<WriteLock, LockTimeout> {
        let deadline = Instant::now() + LOCK_TIMEOUT;
        let real_paths = Arc::new(real_paths);
        loop {
            let lock_directory = lock_directory.to_owned();
            let real_paths = real_paths.clone();
            match blocking(move || WriteLock::try_acquire(&lock_directory, &real_paths)).await {
                Ok(lock) => return Ok(lock),
                Err(path) if Instant::now() >= deadline => return Err(LockTimeout { path }),
                Err(_) => tokio::time::sleep(RETRY_INTERVAL).await,
            }
        }
    }

    /// The error is a path whose lock is held.
    fn try_acquire(lock_directory: &Path, real_paths: &[PathBuf]) -> Result<WriteLock, PathBuf> {
        let paths_by_stripe: BTreeMap<usize, &PathBuf> =
            real_paths.iter().flat_map(|path| list_stripes(path).map(move |index| (index, path))).collect();
        let stripes = paths_by_stripe
            .into_iter()
            .map(|(index, path)| StripeGuard::try_acquire(lock_directory, index).ok_or_else(|| path.clone()));
        Ok(WriteLock {
            _stripes: stripes.collect::<Result<_, _>>()?,
            #[cfg(target_os = "linux")]
            _entries: EntryLocks::try_acquire(real_paths)?,
        })
    }
}

impl StripeGuard {
    fn try_acquire(lock_directory: &Path, index: usize) -> Option<StripeGuard> {
        let process_lock = PROCESS_LOCKS[index].try_lock().ok()?;
        let lock_path = lock_directory.join(index.to_string());
        let result =
            private::open(&lock_path).map_err(TryLockError::Error).and_then(|file| file.try_lock().map(|()| file));
        let file = match result {
            Ok(file) => Some(file),
            Err(TryLockError::WouldBlock) => return None,
            Err(TryLockError::Error(error)) => {
                tracing::warn!(%error, ?lock_path, "cannot lock; the write is not serialised with other processes");
                None
            }
        };
        Some(StripeGuard { file, _process_lock: process_lock })
    }
}

impl Drop for StripeGuard {
    fn drop(&mut self) {
        // Closing does not unlock while a forked child that has not called exec shares the descriptor.
        let _ = self.file.as_ref().map(File::unlock);
    }
}

/// The stripe of the path, and that of the inode if the file can have hard links. Such a file is written in place, so
/// its inode is stable.
fn list_stripes(real_path: &Path) -> impl Iterator<Item = usize> + use<> {
    // On a case-insensitive file system, a file that does not exist yet has no canonical spelling.
    let path_key = real_path.to_string_lossy().to_lowercase();
    // On Windows the metadata has no link count.
    let metadata =
        real_path.symlink_metadata().ok().filter(|metadata| cfg!(windows) || disk::has_other_names(metadata));
    let inode_key = metadata.map(|metadata| disk::inode(&metadata).to_string());
    // Every release must map a key to the same stripe, which rules out the standard library's hasher.
    [path_key].into_iter().chain(inode_key).map(|key| usize::from(Sha256::digest(key)[0]) % STRIPE_COUNT)
}
