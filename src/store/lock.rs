//! Marks which process runs a session. The system releases the lock when that process dies.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use super::Store;
use crate::host::private;
use crate::session::{Failure, SessionId};

/// Empty where the store is a copy that no other process sees.
pub struct SessionLock(Option<File>);

impl Store {
    /// `None` if another process runs the session.
    pub fn try_lock(&self, session: &SessionId) -> Result<Option<SessionLock>, Failure> {
        if self.is_copy() {
            return Ok(Some(SessionLock(None)));
        }
        let file = private::open(&self.lock_path(session)).map_err(|error| self.failure(error))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(SessionLock(Some(file)))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(self.failure(error)),
        }
    }

    pub(super) fn lock_path(&self, session: &SessionId) -> PathBuf {
        let name: String = session.as_str().chars().filter(char::is_ascii_alphanumeric).collect();
        self.path.with_file_name("locks").join(name)
    }
}

impl Drop for SessionLock {
    fn drop(&mut self) {
        // Closing is not enough while a child that has not reached exec shares the descriptor.
        let _ = self.0.as_ref().map(File::unlock);
    }
}
