//! A session has one working directory. It changes only when that directory no longer exists, as after a rename.

use std::path::Path;

use super::Engine;
use crate::host::resolve;
use crate::session::{Failure, SessionState};

pub fn is_same_directory(first: &Path, second: &Path) -> bool {
    first == second || resolve(first) == resolve(second)
}

impl Engine {
    /// Succeeds if the stored session belongs to `cwd` afterwards.
    pub(super) async fn ensure_working_directory(&self, stored: &SessionState, cwd: &Path) -> Result<(), Failure> {
        if is_same_directory(&stored.cwd, cwd) {
            self.close_if_moved(stored).await;
            return Ok(());
        }
        if stored.cwd.is_dir() {
            return Err(Failure::invalid(format!(
                "Invalid `cwd` {}: session `{}` belongs to {}. Open it there, or start a new session.",
                cwd.display(),
                stored.id,
                stored.cwd.display()
            )));
        }
        let _lock = self.close_and_lock(&stored.id).await?;
        self.store.set_working_directory(&stored.id, cwd).await
    }

    /// Closes the session if it is open here and another process has since moved it.
    pub async fn close_if_moved(&self, stored: &SessionState) {
        if self.session(&stored.id).is_ok_and(|session| !is_same_directory(&session.workspace.cwd, &stored.cwd)) {
            self.close(&stored.id).await;
        }
    }
}
