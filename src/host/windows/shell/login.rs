//! Windows has no login shell to probe: every process inherits the user's `PATH` from the registry.

use std::path::PathBuf;

use crate::config::Dirs;

pub enum LoginShell {}

impl LoginShell {
    pub fn find(_: &Dirs) -> Option<LoginShell> {
        None
    }

    pub fn fingerprint_profiles(&self) -> u64 {
        match *self {}
    }

    pub async fn probe_path(&self, _: bool) -> Vec<PathBuf> {
        match *self {}
    }
}
