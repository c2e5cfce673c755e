//! The `PATH` of commands and local MCP servers: the inherited directories, then those that the login shell adds.
//!
//! The login shell is probed once per process, in the background. Its result is cached on disk, so a command waits
//! for the probe only on the first run and after a shell profile has changed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use tokio::process::Command;
use tokio::sync::{Notify, watch};
use tokio::time::timeout;

use crate::config::{Dirs, read_text};
use crate::host::os::shell::LoginShell;
use crate::host::{blocking, private};

/// Keeps the probe from competing with the first model request.
const PROBE_DELAY: Duration = Duration::from_millis(200);
/// After this time, commands start with the directories found so far while the probe continues.
const WAIT_TIMEOUT: Duration = Duration::from_secs(5);

/// The directories of the login shell's `PATH` that the inherited `PATH` lacks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SearchPath(Arc<[PathBuf]>);

struct Loader {
    /// `None` while commands must wait.
    current: watch::Sender<Option<SearchPath>>,
    /// Ends `PROBE_DELAY` early.
    demand: Notify,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct CacheEntry {
    profile_fingerprint: u64,
    directories: Vec<PathBuf>,
}

impl SearchPath {
    /// Starts loading in the background, so that a later `load` need not wait.
    pub fn prefetch() {
        start_loader();
    }

    pub async fn load() -> SearchPath {
        let loader = start_loader();
        let mut current = loader.current.subscribe();
        if current.borrow().is_none() {
            loader.demand.notify_one();
        }
        current.wait_for(Option::is_some).await.ok().and_then(|loaded| loaded.clone()).unwrap_or_default()
    }

    pub fn apply_to_command(&self, command: &mut Command) {
        if !self.0.is_empty()
            && let Ok(joined) = std::env::join_paths(self.list_directories())
        {
            command.env("PATH", joined);
        }
    }

    /// The inherited directories in their order, then the added ones.
    pub fn list_directories(&self) -> Vec<PathBuf> {
        [list_inherited_directories().as_slice(), &self.0].concat()
    }

    fn from_login_directories(directories: &[PathBuf]) -> SearchPath {
        let inherited = list_inherited_directories();
        // A relative directory would resolve inside the checkout.
        let added = directories.iter().filter(|directory| directory.is_absolute() && !inherited.contains(directory));
        SearchPath(added.cloned().collect())
    }
}

fn list_inherited_directories() -> Vec<PathBuf> {
    std::env::var_os("PATH").iter().flat_map(std::env::split_paths::<OsString>).collect()
}

fn start_loader() -> &'static Loader {
    static LOADER: OnceLock<Loader> = OnceLock::new();
    LOADER.get_or_init(|| {
        tokio::spawn(async move {
            let loader = LOADER.wait();
            loader.load_directories().await;
            loader.current.send_modify(|current| _ = current.get_or_insert_default());
        });
        Loader { current: watch::Sender::new(None), demand: Notify::new() }
    })
}

impl Loader {
    async fn load_directories(&self) -> Option<()> {
        let _ = timeout(PROBE_DELAY, self.demand.notified()).await;
        let (shell, cache_path, profile_fingerprint, cached) = blocking(|| {
            let dirs = Dirs::from_env().ok()?;
            let shell = LoginShell::find(&dirs)?;
            let cache_path = dirs.cache().join("login-path.json");
            let profile_fingerprint = shell.fingerprint_profiles();
            let cached = read_cache(&cache_path).filter(|entry| entry.profile_fingerprint == profile_fingerprint);
            Some((shell, cache_path, profile_fingerprint, cached))
        })
        .await?;
        if let Some(cached) = &cached {
            self.publish_directories(&cached.directories);
            // The probe still runs, because the fingerprint omits the files that a profile sources.
            tokio::time::sleep(PROBE_DELAY).await;
        }

        let login_directories = OnceLock::new();
        let mut probe = std::pin::pin!(async {
            // The non-interactive probe works even if the interactive profile hangs or starts another program.
            let directories = shell.probe_path(false).await;
            let directories = login_directories.get_or_init(|| directories);
            let interactive_directories = shell.probe_path(true).await;
            interactive_directories.into_iter().chain(directories.iter().cloned()).collect::<IndexSet<_>>()
        });
        let directories = match timeout(WAIT_TIMEOUT, &mut probe).await {
            Ok(directories) => directories,
            Err(_) => {
                if cached.is_none() {
                    // The process may exit before the probe ends. Without a cache entry, every run would wait again.
                    let directories = login_directories.get().cloned().unwrap_or_default();
                    self.store_entry(&cache_path, CacheEntry { profile_fingerprint, directories }).await;
                }
                probe.await
            }
        };
        let entry = CacheEntry { profile_fingerprint, directories: directories.into_iter().collect() };
        if cached.as_ref() != Some(&entry) {
            self.store_entry(&cache_path, entry).await;
        }
        Some(())
    }

    /// Writes `entry` to the cache, then publishes its directories.
    async fn store_entry(&self, cache_path: &Path, entry: CacheEntry) {
        let encoded = serde_json::to_vec(&entry);
        let cache_path = cache_path.to_owned();
        // A failed write only makes the next process wait for its own probe.
        let _ = blocking(move || private::replace(&cache_path, &encoded?)).await;
        self.publish_directories(&entry.directories);
    }

    fn publish_directories(&self, directories: &[PathBuf]) {
        self.current.send_replace(Some(SearchPath::from_login_directories(directories)));
    }
}

fn read_cache(cache_path: &Path) -> Option<CacheEntry> {
    serde_json::from_str(&read_text(cache_path).ok()?).ok()
}
