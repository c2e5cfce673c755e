//! The SQLite store. One thread owns the connection, so a busy or slow disk never holds up the runtime.

mod approvals;
mod database;
mod error;
mod lock;
mod rescue;
mod schema;
mod sessions;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use rusqlite::{Connection, Transaction, TransactionBehavior};
use tokio::sync::oneshot;

pub use database::{has_moved, mend_database, open_database, shrink};
pub use error::StoreError;
pub use lock::SessionLock;
pub use rescue::take_notices;
pub use sessions::{Commit, ListQuery};

use schema::FORMAT;

use crate::host::disk;
use crate::session::Failure;

/// With less than this free, a full disk is the likely cause of whatever failed.
const NEARLY_FULL_BYTES: u64 = 1024 * 1024;

type Job = Box<dyn FnOnce(&mut Keeper) + Send>;

#[derive(Clone)]
pub struct Store {
    path: PathBuf,
    jobs: mpsc::Sender<Job>,
    /// Set once a copy that is not saved stands in for a store that cannot be written.
    is_copy: Arc<AtomicBool>,
}

impl Store {
    /// The database is opened for the first job, and again for the next if that fails.
    pub fn new(folder: &Path) -> Store {
        let (jobs, queue) = mpsc::channel::<Job>();
        let store = Store { path: folder.join("sculler.db"), jobs, is_copy: Arc::default() };
        let mut keeper = Keeper { path: store.path.clone(), db: None, is_copy: store.is_copy.clone() };
        std::thread::spawn(move || queue.into_iter().for_each(|job| job(&mut keeper)));
        store
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Reads the whole file, so that damage anywhere in it is dealt with now. The verdict is "ok" or a fault.
    pub async fn check(&self) -> Result<String, Failure> {
        let check = |db: &mut Connection| {
            let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            if verdict == "ok" { Ok(verdict) } else { Err(StoreError::Damaged) }
        };
        let verdict = self.call(check).await?;
        if self.is_copy() { Err(self.failure(StoreError::ReadOnly)) } else { Ok(verdict) }
    }

    fn is_copy(&self) -> bool {
        self.is_copy.load(Ordering::Relaxed)
    }

    /// `work` runs again if the file had to be replaced.
    async fn call<T: Send + 'static>(
        &self,
        work: impl Fn(&mut Connection) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Failure> {
        let (reply, result) = oneshot::channel();
        let _ = self.jobs.send(Box::new(move |keeper| drop(reply.send(keeper.run(work)))));
        result.await.map_err(|_| self.failure("its thread stopped"))?.map_err(|error| self.failure(error))
    }

    /// Takes the write lock at the start, where the busy timeout applies.
    async fn write<T: Send + 'static>(
        &self,
        work: impl Fn(&Transaction) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Failure> {
        let is_copy = self.is_copy.clone();
        self.call(move |db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // Whoever held the lock before may have replaced or upgraded the file.
            if !is_copy.load(Ordering::Relaxed) && has_moved(&transaction) {
                return Err(StoreError::Moved);
            }
            FORMAT.version(&transaction)?;
            let value = work(&transaction)?;
            transaction.commit()?;
            Ok(value)
        })
        .await
    }

    /// A write that takes something away, which it would be a lie to do to a copy.
    async fn erase<T: Send + 'static>(
        &self,
        work: impl Fn(&Transaction) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Failure> {
        let is_copy = self.is_copy.clone();
        self.write(move |db| if is_copy.load(Ordering::Relaxed) { Err(StoreError::ReadOnly) } else { work(db) }).await
    }

    fn failure(&self, cause: impl std::fmt::Display) -> Failure {
        let folder = self.path.ancestors().find(|folder| folder.exists());
        let is_full = folder.is_some_and(|folder| disk::free_bytes(folder) < NEARLY_FULL_BYTES);
        let advice = if is_full { ". Its disk is full: free some space, then try again." } else { "" };
        Failure::internal(format!("Cannot use the session store {}: {cause}{advice}", self.path.display()))
    }
}

/// The thread's side.
struct Keeper {
    path: PathBuf,
    db: Option<Connection>,
    is_copy: Arc<AtomicBool>,
}

impl Keeper {
    fn run<T>(&mut self, work: impl Fn(&mut Connection) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let error = match work(self.connection()?) {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        let Some(db) = self.db.as_ref().filter(|_| !self.is_copy.load(Ordering::Relaxed)) else { return Err(error) };
        match FORMAT.mend(db, &self.path, &error) {
            Err(cause) if cause.is_read_only() => self.db = None,
            Err(cause) => return Err(cause),
            Ok(()) if has_moved(db) => {}
            // What a newer Sculler has stored meanwhile would be reported as damaged.
            Ok(()) => return FORMAT.version(db).and(Err(error)),
        }
        work(self.connection()?)
    }

    fn connection(&mut self) -> Result<&mut Connection, StoreError> {
        let current = self.db.take().filter(|db| self.is_copy.load(Ordering::Relaxed) || !has_moved(db));
        let db = match current.map_or_else(|| FORMAT.open(&self.path), Ok) {
            Err(error) if error.is_read_only() => {
                FORMAT.open_copy(&self.path).inspect(|_| self.is_copy.store(true, Ordering::Relaxed))?
            }
            opened => opened?,
        };
        Ok(self.db.insert(db))
    }
}
