//! What stands in for a database that is damaged or cannot be written. The original is never deleted.

use std::fs;
use std::path::Path;
use std::sync::Mutex;

use rusqlite::{Connection, ErrorCode, params_from_iter};

use super::StoreError;
use super::database::{Format, open_untouched, with_suffix};
use crate::host::{disk, lock, private};

/// The file itself comes last, so that a new one never meets the old one's WAL.
const PARTS: [&str; 4] = ["-wal", "-shm", "-journal", ""];

static NOTICES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// What has become of this process's stores, that the user has not been told yet.
pub fn take_notices() -> Vec<String> {
    std::mem::take(&mut lock(&NOTICES))
}

fn tell(notice: String) {
    tracing::warn!("{notice}");
    lock(&NOTICES).push(notice);
}

impl Format<'_> {
    /// Puts a file with all that can still be read in its place. The caller holds the set-up lock.
    pub(super) fn set_aside(&self, path: &Path, cause: &StoreError) -> Result<(), StoreError> {
        let old = open_untouched(path).ok();
        if let Some(old) = &old {
            // The first lets SQLite read a file that was cut short. The second holds other writers back until they can see the new one.
            let _ = old.execute_batch("PRAGMA writable_schema = ON");
            let _ = old.execute_batch("BEGIN IMMEDIATE");
            if let Err(newer @ StoreError::NewerFormat(_)) = self.version(old) {
                return Err(newer);
            }
        }
        let successor = with_suffix(path, ".new");
        let discard = || PARTS.iter().for_each(|part| drop(fs::remove_file(with_suffix(&successor, part))));
        discard();
        self.rebuild(old.as_ref(), &successor).inspect_err(|_| discard())?;

        let moment = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ").to_string();
        let aside = path.with_file_name("set-aside").join(moment);
        private::create_folder(&aside)?;
        for file in PARTS.map(|part| with_suffix(path, part)).iter().filter(|file| file.exists()) {
            fs::rename(file, aside.join(file.file_name().unwrap_or_default()))?;
        }
        fs::rename(&successor, path)?;
        tell(format!(
            "The store {} was {}, and has been set aside in {}. A new one has what could still be read.",
            path.display(),
            if cause.is_damage() { "damaged" } else { "read-only" },
            aside.display()
        ));
        Ok(())
    }

    fn rebuild(&self, old: Option<&Connection>, path: &Path) -> Result<(), StoreError> {
        let mut db = self.connect(path)?;
        let new = db.transaction()?;
        new.execute_batch("PRAGMA defer_foreign_keys = ON")?;
        let tables = "
            SELECT name, NOT wr, (SELECT group_concat(name) FROM pragma_table_info(tables.name))
            FROM pragma_table_list AS tables WHERE schema = 'main' AND name NOT LIKE 'sqlite%'";
        let tables: Vec<(String, bool, String)> =
            new.prepare(tables)?.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
        for (table, has_rowid, columns) in tables {
            old.map_or(Ok(()), |old| salvage(old, &new, &table, has_rowid, &columns))?;
        }
        new.execute_batch(self.tidy)?;
        new.commit()?;
        // Only the file itself is renamed, so nothing may be left in its WAL.
        Ok(db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }

    /// A copy that only this process sees, and that goes with it.
    pub(super) fn open_copy(&self, path: &Path) -> Result<Connection, StoreError> {
        let db = match self.copy(path) {
            Ok(db) => db,
            Err(newer @ StoreError::NewerFormat(_)) => return Err(newer),
            Err(_) => {
                let mut db = Connection::open_in_memory()?;
                self.migrate(&mut db).map(|()| db)?
            }
        };
        tell(format!(
            "The store {} cannot be written, so nothing from now on is saved once Sculler exits. \
             Make its folder writable or set XDG_DATA_HOME, then start Sculler again.",
            path.display()
        ));
        Ok(db)
    }

    fn copy(&self, path: &Path) -> Result<Connection, StoreError> {
        let folder = tempfile::tempdir()?;
        disk::set_mode(folder.path(), 0o700)?;
        let copy = folder.path().join("copy.db");
        for part in PARTS.iter().filter(|part| with_suffix(path, part).exists()) {
            std::io::copy(
                &mut fs::File::open(with_suffix(path, part))?,
                &mut private::open(&with_suffix(&copy, part))?,
            )?;
        }
        let db = self.connect(&copy)?;
        // With no file beside it, the open one outlives its folder.
        db.execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")?;
        Ok(db)
    }
}

/// Copies the rows that can be read. Only a failure to write is an error.
fn salvage(old: &Connection, new: &Connection, table: &str, has_rowid: bool, columns: &str) -> rusqlite::Result<()> {
    let place = if has_rowid { "rowid" } else { "1" };
    let order = if has_rowid { "ORDER BY rowid" } else { "" };
    let Ok(mut select) = old.prepare(&format!("SELECT {place}, {columns} FROM {table} WHERE {place} > ? {order}"))
    else {
        return Ok(());
    };
    let width = select.column_count() - 1;
    let mut insert =
        new.prepare(&format!("INSERT OR IGNORE INTO {table} ({columns}) VALUES ({})", vec!["?"; width].join(",")))?;
    let (mut after, mut skipped) = (0_i64, 0);
    // Past a bad page it tries further and further on, until it finds rows again.
    while skipped < 1 << 40 {
        let (mut rows, start) = (select.query([after.saturating_add(skipped)])?, after);
        loop {
            let row = match rows.next() {
                Ok(Some(row)) => row,
                Err(_) if has_rowid => break,
                Ok(None) | Err(_) => return Ok(()),
            };
            after = after.max(row.get(0)?);
            let values = (1..=width).map(|at| row.get_ref_unwrap(at));
            match insert.execute(params_from_iter(values)) {
                Err(error) if !is_bad_row(&error) => return Err(error),
                _ => {}
            }
        }
        skipped = if after > start { 1 } else { skipped + 1 + skipped / 64 };
    }
    Ok(())
}

fn is_bad_row(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch))
}
