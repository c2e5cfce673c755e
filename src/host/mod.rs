//! The machine: files, processes and the sandbox. Platform code stays in here.

pub mod capture;
pub mod clones;
pub mod content;
pub mod disk;
pub mod editor;
#[cfg(target_os = "linux")]
mod entry_lock;
pub mod files;
mod folders;
pub mod git;
pub mod git_objects;
pub mod http;
pub mod image;
mod memory;
mod ordering;
pub mod private;
pub mod process;
pub mod reaper;
pub mod sandbox;
pub mod search;
mod text_file;
pub mod unicode_names;
#[cfg(unix)]
mod unix;
pub mod watch;
#[cfg(windows)]
mod windows;
mod write;
mod write_lock;

#[cfg(unix)]
use unix as os;
#[cfg(windows)]
use windows as os;

pub use folders::{Folders, Location, resolve};
pub use memory::release_memory;
pub use os::{foreground_terminal, raw_stdout, termination, with_large_stack};
pub use text_file::{Splice, TextFile, open_regular, stream_text};
pub use write::{Stamp, write_atomically};
pub use write_lock::{LockTimeout, WriteLock};

/// Runs blocking work off the runtime's thread. A panic in it resumes in the caller.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and drops the caller next.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// No critical section here leaves its data half changed, so a panic elsewhere does not spoil it.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
