//! What a command may touch, and the means to hold it to that.

#[cfg(target_os = "linux")]
mod linux;
mod places;
#[cfg(target_os = "linux")]
mod start;

#[cfg(target_os = "linux")]
pub use linux::{Sandboxes, is_available};
pub use places::{credential_paths, temporary_folders};
#[cfg(not(target_os = "linux"))]
pub use unsupported::{Sandboxes, is_available};

use std::path::{Path, PathBuf};

use super::Folders;
use super::process::SearchPath;

#[derive(Clone, Debug, PartialEq)]
pub struct Confinement {
    writable: Vec<PathBuf>,
    unreadable: Vec<PathBuf>,
    /// Its `bin` directories are readable even inside an unreadable directory, as `~/.azure/bin` is.
    search_path: SearchPath,
    /// No sockets, no signals to other processes, and no change to a file's mode or owner.
    is_isolated: bool,
}

impl Confinement {
    /// For an agent that may not edit.
    pub fn read_only(scratch: &Path, unreadable: Vec<PathBuf>) -> Confinement {
        let writable = places::SINKS.iter().map(PathBuf::from).chain([scratch.to_owned()]).collect();
        Confinement { writable, unreadable, search_path: SearchPath::default(), is_isolated: true }
    }

    /// `line` is the command, and `granted` the outside paths that it was allowed to write.
    pub fn workspace(folders: &Folders, line: &str, granted: Vec<PathBuf>, unreadable: Vec<PathBuf>) -> Confinement {
        let mut writable = folders.real_roots.clone();
        writable.extend(folders.real_roots.iter().flat_map(|root| super::git::linked_folders(root)));
        writable.extend(places::SINKS.iter().chain(places::TERMINALS).map(PathBuf::from));
        writable.extend(temporary_folders().iter().cloned());
        writable.extend(places::package_caches(&folders.dirs, line));
        writable.extend(granted);
        Confinement { writable, unreadable, search_path: SearchPath::default(), is_isolated: false }
    }

    pub fn with_search_path(self, search_path: SearchPath) -> Confinement {
        Confinement { search_path, ..self }
    }
}

#[cfg(not(target_os = "linux"))]
mod unsupported {
    use std::io;

    pub fn is_available() -> bool {
        false
    }

    #[derive(Default)]
    pub struct Sandboxes;

    pub enum Sandbox {}

    impl Sandboxes {
        pub fn prepare(&self, _: &super::Confinement) -> io::Result<Sandbox> {
            Err(io::ErrorKind::Unsupported.into())
        }
    }

    impl Sandbox {
        pub fn start(
            &self,
            _: &std::process::Command,
            _: io::PipeWriter,
        ) -> io::Result<(u32, crate::host::process::Ending)> {
            match *self {}
        }
    }
}
