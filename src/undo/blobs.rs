//! The undo store: compressed copies of files, named by their content. It is a database of its own, so that losing
//! or shrinking it costs no conversation.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};
use sha2::{Digest, Sha256};

use crate::host::{disk, lock, private};
use crate::session::SessionId;
use crate::store::{self, StoreError};

/// Step N takes the format from version N to N + 1. A released step never changes.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE blobs (id BLOB NOT NULL UNIQUE, size INTEGER NOT NULL, data BLOB NOT NULL) STRICT;
    CREATE TABLE uses (blob BLOB NOT NULL, session TEXT NOT NULL, at INTEGER NOT NULL, PRIMARY KEY (blob, session)) STRICT, WITHOUT ROWID;
    CREATE TABLE writes (at INTEGER NOT NULL, path TEXT NOT NULL, blob TEXT NOT NULL, PRIMARY KEY (at, path, blob)) STRICT, WITHOUT ROWID;
", "
    CREATE TABLE attributes (session TEXT NOT NULL, path TEXT NOT NULL, at INTEGER NOT NULL, json TEXT NOT NULL, PRIMARY KEY (session, path)) STRICT;
"];

const MAX_TOTAL_BYTES: i64 = 1 << 30;
const MIN_FREE_BYTES: u64 = 128 << 20;
const DAY_MS: i64 = 86_400_000;
pub const RETENTION_DAYS: i64 = 30;

pub type BlobId = [u8; 32];

pub fn id_of(bytes: &[u8]) -> BlobId {
    Sha256::digest(bytes).into()
}

pub fn name(id: &BlobId) -> String {
    hex::encode(id)
}

fn parse(name: &str) -> BlobId {
    hex::FromHex::from_hex(name).unwrap_or_default()
}

pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// Content that is ready to be stored.
pub struct Packed {
    pub id: BlobId,
    data: Vec<u8>,
}

impl Packed {
    pub fn new(bytes: &[u8]) -> Packed {
        Packed::named(id_of(bytes), bytes)
    }

    fn named(id: BlobId, bytes: &[u8]) -> Packed {
        Packed { id, data: lz4_flex::block::compress_prepend_size(bytes) }
    }
}

pub struct Blobs {
    path: PathBuf,
    open: Mutex<Option<Open>>,
}

struct Open {
    db: Connection,
    /// Locked shared while this process may count on copies that no session's record names.
    presence: File,
    added_bytes: i64,
}

impl Blobs {
    pub fn new(folder: &Path) -> Blobs {
        Blobs { path: folder.join("undo.db"), open: Mutex::default() }
    }

    pub fn put(&self, blobs: &[Packed]) -> Result<(), StoreError> {
        let bytes = blobs.iter().map(|blob| blob.data.len() as i64).sum::<i64>();
        self.with(|open| {
            if disk::free_bytes(&self.path) < MIN_FREE_BYTES + 2 * bytes as u64 {
                return Err(std::io::Error::other("its disk is nearly full").into());
            }
            write(&mut open.db, |db| {
                let mut insert = db.prepare_cached("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)")?;
                blobs
                    .iter()
                    .try_for_each(|blob| insert.execute(params![blob.id, blob.data.len() as i64, blob.data]).map(drop))
            })?;
            open.added_bytes += bytes;
            if open.added_bytes > MAX_TOTAL_BYTES / 8 { trim(open, false) } else { Ok(()) }
        })
    }

    /// What an edit starts from is usually what the one before left, and then needs no compressing.
    pub fn put_one(&self, bytes: &[u8]) -> Result<BlobId, StoreError> {
        let id = id_of(bytes);
        // Reading the row, and not only the index, finds damage while the content is still at hand.
        let is_there =
            self.with(|open| Ok(open.db.prepare_cached("SELECT size FROM blobs WHERE id = ?")?.exists([id])?))?;
        if is_there { Ok(id) } else { self.put(&[Packed::named(id, bytes)]).map(|()| id) }
    }

    /// `None` if the copy has gone, or is damaged.
    pub fn get(&self, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let id = parse(name);
        let packed: Option<Vec<u8>> = self.with(|open| {
            Ok(open
                .db
                .prepare_cached("SELECT data FROM blobs WHERE id = ?")?
                .query_row([id], |row| row.get(0))
                .optional()?)
        })?;
        Ok(packed
            .and_then(|packed| lz4_flex::block::decompress_size_prepended(&packed).ok())
            .filter(|bytes| id_of(bytes) == id))
    }

    /// Keeps these copies for the session's sake, and notes the `writes`: a path and the name of its new content.
    pub fn claim(&self, session: &SessionId, names: &[&str], writes: &[(&Path, &str)]) -> Result<(), StoreError> {
        self.with(|open| {
            write(&mut open.db, |db| {
                let mut used = db.prepare_cached("INSERT OR REPLACE INTO uses VALUES (?, ?, ?)")?;
                names
                    .iter()
                    .try_for_each(|name| used.execute(params![parse(name), session.as_str(), now()]).map(drop))?;
                let mut written = db.prepare_cached("INSERT OR IGNORE INTO writes VALUES (?, ?, ?)")?;
                writes.iter().try_for_each(|(path, name)| {
                    written.execute(params![now(), path.to_string_lossy(), name]).map(drop)
                })
            })
        })
    }

    /// Stores the attributes of a file that `session` is about to delete.
    pub fn put_attributes(&self, session: &SessionId, path: &Path, json: &str) -> Result<(), StoreError> {
        self.with(|open| {
            let mut insert = open.db.prepare_cached("INSERT OR REPLACE INTO attributes VALUES (?, ?, ?, ?)")?;
            insert.execute(params![session.as_str(), path.to_string_lossy(), now(), json])?;
            Ok(())
        })
    }

    /// Removes and returns what `put_attributes` stored.
    pub fn take_attributes(&self, session: &SessionId, path: &Path) -> Result<Option<String>, StoreError> {
        self.with(|open| {
            let mut delete =
                open.db.prepare_cached("DELETE FROM attributes WHERE session = ? AND path = ? RETURNING json")?;
            Ok(delete.query_row(params![session.as_str(), path.to_string_lossy()], |row| row.get(0)).optional()?)
        })
    }

    /// What the tools of any session, in any process, have written since then.
    pub fn writes_since(&self, time: i64) -> Result<HashSet<(PathBuf, String)>, StoreError> {
        self.with(|open| {
            let mut select = open.db.prepare_cached("SELECT path, blob FROM writes WHERE at >= ?")?;
            let rows = select.query_map([time], |row| Ok((row.get::<_, String>(0)?.into(), row.get(1)?)))?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }

    /// Lets go of a session's copies. While any process has a baseline that may count on them, they wait for a later sweep.
    pub fn forget(&self, session: &SessionId, has_baselines: bool) -> Result<(), StoreError> {
        if !self.path.exists() {
            return Ok(());
        }
        self.with(|open| {
            open.db.execute("DELETE FROM uses WHERE session = ?", [session.as_str()])?;
            open.db.execute("DELETE FROM attributes WHERE session = ?", [session.as_str()])?;
            trim(open, !has_baselines)
        })
    }

    /// Drops all that is older than `days` or past the cap. Returns the size of the file before and after.
    pub fn collect(&self, days: i64) -> Result<(u64, u64), StoreError> {
        let size = || {
            ["db", "db-wal"]
                .iter()
                .filter_map(|end| self.path.with_extension(end).metadata().ok())
                .map(|file| file.len())
                .sum()
        };
        let before = size();
        self.with(|open| {
            expire(&open.db, days)?;
            trim(open, true)
        })?;
        Ok((before, size()))
    }

    fn with<T>(&self, work: impl Fn(&mut Open) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let mut slot = lock(&self.open);
        let mut open = slot.take().filter(|open| !store::has_moved(&open.db)).map_or_else(|| self.connect(), Ok)?;
        let result = work(&mut open).or_else(|error| {
            store::mend_database(&open.db, &self.path, MIGRATIONS, &error)?;
            if !store::has_moved(&open.db) {
                return Err(error);
            }
            open.db = store::open_database(&self.path, MIGRATIONS)?;
            work(&mut open)
        });
        *slot = Some(open);
        result
    }

    fn connect(&self) -> Result<Open, StoreError> {
        let presence = private::open(&self.path.with_extension("users"))?;
        presence.lock_shared()?;
        let mut open = Open { db: store::open_database(&self.path, MIGRATIONS)?, presence, added_bytes: 0 };
        // Once a day, by the time of that file, is enough to keep up with retention and what killed processes left.
        if open.presence.metadata()?.modified()?.elapsed().is_ok_and(|age| age.as_millis() > DAY_MS as u128) {
            open.presence.set_modified(std::time::SystemTime::now())?;
            expire(&open.db, RETENTION_DAYS)?;
            trim(&mut open, true)?;
        }
        Ok(open)
    }
}

fn write(db: &mut Connection, work: impl FnOnce(&Transaction) -> rusqlite::Result<()>) -> Result<(), StoreError> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    work(&transaction)?;
    Ok(transaction.commit()?)
}

fn expire(db: &Connection, days: i64) -> Result<(), StoreError> {
    db.execute("DELETE FROM uses WHERE at <= ?", [now() - days * DAY_MS])?;
    db.execute("DELETE FROM attributes WHERE at <= ?", [now() - days * DAY_MS])?;
    db.execute("DELETE FROM writes WHERE at <= ?", [now() - days.min(1) * DAY_MS])?;
    Ok(())
}

/// Enforces the cap. `needs_no_baseline` says that this process counts on no copy that a record does not name.
fn trim(open: &mut Open, needs_no_baseline: bool) -> Result<(), StoreError> {
    open.added_bytes = 0;
    if needs_no_baseline {
        // Windows does not turn a shared lock into an exclusive one.
        let _ = open.presence.unlock();
        let swept = open
            .presence
            .try_lock()
            .map(|()| open.db.execute("DELETE FROM blobs WHERE id NOT IN (SELECT blob FROM uses)", []));
        open.presence.lock_shared()?;
        swept.unwrap_or(Ok(0))?;
    }
    // What a record names outranks a baseline, and the newer outranks the older.
    let past_the_cap = "
        DELETE FROM blobs WHERE rowid IN (
            SELECT key FROM (
                SELECT rowid AS key, sum(size) OVER (ORDER BY (SELECT max(at) FROM uses WHERE blob = id) DESC, rowid DESC) AS total
                FROM blobs
            ) WHERE total > ?
        )";
    open.db.execute(past_the_cap, [MAX_TOTAL_BYTES])?;
    store::shrink(&open.db)
}
