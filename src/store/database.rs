//! Opening, creating and migrating a database that many processes share.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, MAIN_DB, TransactionBehavior, ffi};

use super::StoreError;
use crate::host::{disk, private};

const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Format<'a> {
    pub migrations: &'a [&'a str],
    /// Removes what makes no sense without the rows that damage has cost.
    pub tidy: &'a str,
}

/// For a database whose rows do not depend on each other.
pub fn open_database(path: &Path, migrations: &[&str]) -> Result<Connection, StoreError> {
    Format { migrations, tidy: "" }.open(path)
}

/// Sets such a database aside if `error` says that it is damaged or read-only. It `has_moved` then.
pub fn mend_database(db: &Connection, path: &Path, migrations: &[&str], error: &StoreError) -> Result<(), StoreError> {
    Format { migrations, tidy: "" }.mend(db, path, error)
}

impl Format<'_> {
    pub(super) fn open(&self, path: &Path) -> Result<Connection, StoreError> {
        let _alone = Setup::lock(path)?;
        keep_private(path);
        self.connect(path).or_else(|error| {
            if !(error.is_damage() || error.is_read_only()) {
                return Err(error);
            }
            self.set_aside(path, &error).and_then(|()| self.connect(path))
        })
    }

    pub(super) fn mend(&self, db: &Connection, path: &Path, error: &StoreError) -> Result<(), StoreError> {
        if !(error.is_damage() || error.is_read_only()) {
            return Ok(());
        }
        let _alone = Setup::lock(path)?;
        // Another process may have met the same fault first.
        if has_moved(db) { Ok(()) } else { self.set_aside(path, error) }
    }

    pub(super) fn connect(&self, path: &Path) -> Result<Connection, StoreError> {
        if !path.exists() {
            // SQLite gives its side files the mode of this one.
            private::open(path)?;
        }
        let mut db = open_untouched(path)?;
        if db.is_readonly(MAIN_DB)? {
            return Err(StoreError::ReadOnly);
        }
        // WAL's index is shared memory, which machines cannot share. With the file to itself, SQLite reads a WAL without it.
        let is_shared = disk::is_shared_filesystem(path);
        if is_shared {
            db.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
        }
        let version = self.version(&db)?;
        if version == 0 {
            db.execute_batch("PRAGMA auto_vacuum = INCREMENTAL")?;
        }
        // Only a new file gets WAL, as one that has been reached over a network may be so again.
        if is_shared {
            db.execute_batch("PRAGMA journal_mode = DELETE; PRAGMA locking_mode = NORMAL")?;
        } else if version == 0 {
            db.execute_batch("PRAGMA journal_mode = WAL")?;
        }
        // With WAL, NORMAL survives a killed process whole. A power cut can lose the last commits, never the file.
        let has_wal = db.query_row("PRAGMA journal_mode", [], |row| row.get::<_, String>(0))? == "wal";
        db.pragma_update(None, "synchronous", if has_wal { "NORMAL" } else { "FULL" })?;
        db.execute_batch("PRAGMA foreign_keys = ON; PRAGMA cache_size = -256; PRAGMA journal_size_limit = 8388608")?;
        self.migrate(&mut db)?;
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        Ok(db)
    }

    /// Fails for a format that is newer than this one.
    pub(super) fn version(&self, db: &Connection) -> Result<usize, StoreError> {
        let version: i32 = db.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))?;
        match usize::try_from(version) {
            Ok(known) if known <= self.migrations.len() => Ok(known),
            Ok(newer) => Err(StoreError::NewerFormat(newer as u32)),
            Err(_) => Err(StoreError::Damaged),
        }
    }

    pub(super) fn migrate(&self, db: &mut Connection) -> Result<(), StoreError> {
        let version = self.version(db)?;
        if version == self.migrations.len() {
            return Ok(());
        }
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if version == 0 && transaction.prepare("SELECT 1 FROM sqlite_schema")?.exists([])? {
            return Err(StoreError::Damaged);
        }
        self.migrations[version..].iter().try_for_each(|step| transaction.execute_batch(step))?;
        transaction.pragma_update(None, "user_version", self.migrations.len() as u32)?;
        Ok(transaction.commit()?)
    }
}

/// A connection that leaves the file and its WAL as they are when it closes.
pub(super) fn open_untouched(path: &Path) -> Result<Connection, StoreError> {
    let size = |path: &Path| path.metadata().map_or(0, |file| file.len());
    // SQLite would take it for a new file, and delete the WAL.
    if size(path) == 0 && size(&with_suffix(path, "-wal")) > 0 {
        return Err(StoreError::Damaged);
    }
    let db = Connection::open(path)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    Ok(db)
}

pub(super) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Whether the file has been deleted or replaced since it was opened.
pub fn has_moved(db: &Connection) -> bool {
    let mut moved: std::ffi::c_int = 0;
    // SAFETY: the handle lives as long as `db`, and this request writes one int through the pointer.
    unsafe {
        ffi::sqlite3_file_control(db.handle(), MAIN_DB.as_ptr(), ffi::SQLITE_FCNTL_HAS_MOVED, (&raw mut moved).cast())
    };
    moved != 0
}

/// Gives free pages back to the file system.
pub fn shrink(db: &Connection) -> Result<(), StoreError> {
    // It frees one page for each row that is read.
    db.prepare("PRAGMA incremental_vacuum")?.query_map([], |_| Ok(()))?.for_each(drop);
    Ok(db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
}

/// A store that was restored from a backup, or whose folder something else made, may be open to others.
fn keep_private(path: &Path) {
    let files = ["", "-wal", "-shm"].map(|suffix| with_suffix(path, suffix));
    for path in files.iter().map(PathBuf::as_path).chain(path.parent()) {
        if let Some(mode) = path.metadata().ok().map(|facts| disk::mode(&facts)).filter(|mode| mode & 0o077 != 0) {
            let _ = disk::set_mode(path, mode & 0o700);
        }
    }
}

/// Held while a file is created, migrated or replaced. A busy timeout alone fails when processes race to switch to WAL.
struct Setup(File);

impl Setup {
    fn lock(database: &Path) -> Result<Setup, StoreError> {
        let (file, start) = (private::open(&database.with_extension("lock"))?, Instant::now());
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Setup(file)),
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) if start.elapsed() > BUSY_TIMEOUT => return Err(StoreError::Held),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1) + start.elapsed() / 50),
            }
        }
    }
}

impl Drop for Setup {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
