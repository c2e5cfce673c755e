//! Sessions, their records and their inboxes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use serde::de::DeserializeOwned;

use super::{Store, StoreError};
use crate::host::resolve;
use crate::session::{Failure, Input, InputId, Record, SessionId, SessionState};

/// Changes that reach the store together or not at all.
#[derive(Clone, Default)]
pub struct Commit {
    pub records: Vec<Arc<Record>>,
    pub accepted: Option<Arc<Input>>,
    /// Inputs that leave the inbox.
    pub settled: Vec<InputId>,
}

#[derive(Clone, Default)]
pub struct ListQuery {
    pub cwd: Option<PathBuf>,
    /// The time and id of the last session of the page before.
    pub before: Option<(i64, String)>,
    pub limit: u32,
    /// Sessions with no prompt are left out, except these.
    pub also: Vec<SessionId>,
}

impl Store {
    pub async fn create(&self, state: SessionState) -> Result<(), Failure> {
        self.write(move |db| {
            let mut insert =
                db.prepare_cached("INSERT INTO sessions (parent, id, cwd, updated, state) VALUES (?, ?, ?, ?, ?)")?;
            insert.execute(params![
                state.parentage.as_ref().map(|parentage| parentage.parent.as_str()),
                state.id.as_str(),
                resolve(&state.cwd).to_string_lossy(),
                state.updated,
                serde_json::to_string(&state)?
            ])?;
            Ok(())
        })
        .await
    }

    /// `state` has the commit's records folded in already.
    pub async fn commit(&self, state: SessionState, commit: Commit) -> Result<(), Failure> {
        self.write(move |db| {
            let mut update =
                db.prepare_cached("UPDATE sessions SET updated = ?, title = ?, state = ? WHERE id = ? RETURNING key")?;
            let row = params![state.updated, state.title, serde_json::to_string(&state)?, state.id.as_str()];
            let key: i64 = update.query_row(row, |row| row.get(0)).optional()?.ok_or(StoreError::SessionGone)?;
            let first = state.seq as i64 + 1 - commit.records.len() as i64;
            for (seq, record) in (first..).zip(&commit.records) {
                let mut insert = db.prepare_cached("INSERT INTO records (session, seq, body) VALUES (?, ?, ?)")?;
                insert.execute(params![key, seq, serde_json::to_string(record)?])?;
            }
            if let Some(input) = &commit.accepted {
                let mut insert = db.prepare_cached("INSERT INTO inbox (session, id, body) VALUES (?, ?, ?)")?;
                insert.execute(params![key, input.id.as_str(), serde_json::to_string(input)?])?;
            }
            for input in &commit.settled {
                db.prepare_cached("DELETE FROM inbox WHERE session = ? AND id = ?")?
                    .execute(params![key, input.as_str()])?;
            }
            Ok(())
        })
        .await
    }

    /// Moves a session and its subagents. The caller holds the session's lock.
    pub async fn set_working_directory(&self, id: &SessionId, cwd: &Path) -> Result<(), Failure> {
        let id = id.clone();
        let cwd = cwd.to_owned();
        let update = "
            WITH RECURSIVE tree (id) AS (SELECT ?1 UNION SELECT sessions.id FROM sessions JOIN tree ON parent = tree.id)
            UPDATE sessions SET cwd = ?2, state = json_set(state, '$.cwd', ?3) WHERE id IN tree AND json_valid(state)";
        self.write(move |db| {
            db.execute(update, params![id.as_str(), resolve(&cwd).to_string_lossy(), cwd.to_string_lossy()])?;
            Ok(())
        })
        .await
    }

    /// The session's row, and its waiting input.
    pub async fn load(&self, id: &SessionId) -> Result<Option<(SessionState, Vec<Input>)>, Failure> {
        let id = id.clone();
        self.call(move |db| {
            let state = select(db, "SELECT state FROM sessions WHERE id = ?", [id.as_str()])?.pop();
            let waiting = "SELECT body FROM inbox WHERE session = (SELECT key FROM sessions WHERE id = ?) ORDER BY key";
            let inbox = select(db, waiting, [id.as_str()])?;
            Ok(state.map(|state| (state, inbox)))
        })
        .await
    }

    /// Up to `limit` records, from number `after + 1` on. Numbers have no gaps.
    pub async fn records(&self, id: &SessionId, after: u64, limit: u32) -> Result<Vec<Arc<Record>>, Failure> {
        let id = id.clone();
        let page = "SELECT body FROM records WHERE session = (SELECT key FROM sessions WHERE id = ?) AND seq > ? ORDER BY seq LIMIT ?";
        self.call(move |db| select(db, page, params![id.as_str(), after as i64, limit])).await
    }

    /// The records of these kinds with their numbers, found without reading the conversation between them.
    pub async fn marks(&self, id: &SessionId, kinds: &'static [&str]) -> Result<Vec<(u64, Arc<Record>)>, Failure> {
        let id = id.clone();
        let marks = "
            SELECT '[' || seq || ',' || body || ']' FROM records INDEXED BY records_by_kind
            WHERE session = (SELECT key FROM sessions WHERE id = ?) AND kind IN (SELECT value FROM json_each(?))
                AND kind NOT IN ('reply', 'started', 'result', 'spent')";
        self.call(move |db| {
            let mut marks: Vec<(u64, _)> = select(db, marks, params![id.as_str(), serde_json::to_string(kinds)?])?;
            marks.sort_by_key(|(seq, _)| *seq);
            Ok(marks)
        })
        .await
    }

    /// Oldest first.
    pub async fn children(&self, id: &SessionId) -> Result<Vec<SessionState>, Failure> {
        let id = id.clone();
        self.call(move |db| select(db, "SELECT state FROM sessions WHERE parent = ? ORDER BY key", [id.as_str()])).await
    }

    /// Newest first. A session whose row is damaged does not hide the others.
    ///
    /// `state.cwd` decides which directory lists a session. The `cwd` column only preselects rows: it has the real path,
    /// or in a row from release 0.2 the path that the session was created with.
    pub async fn list(&self, query: ListQuery) -> Result<Vec<SessionState>, Failure> {
        let page = "
            SELECT state FROM sessions
            WHERE parent IS NULL AND (?1 IS NULL OR cwd = ?1 OR instr(state, ?5)) AND (updated, id) < (?2, ?3)
                AND (title IS NOT NULL OR id IN (SELECT value FROM json_each(?4)))
            ORDER BY updated DESC, id DESC";
        self.call(move |db| {
            let real_cwd = query.cwd.as_deref().map(resolve);
            let cwd = real_cwd.as_ref().map(|cwd| cwd.to_string_lossy());
            let cwd_json = serde_json::to_string(&query.cwd.as_ref().map(|cwd| cwd.to_string_lossy()))?;
            let is_listed = |state: &SessionState| {
                query.cwd.as_ref().is_none_or(|cwd| *cwd == state.cwd) || Some(resolve(&state.cwd)) == real_cwd
            };
            let (updated, id) = query.before.clone().unwrap_or((i64::MAX, String::new()));
            let mut statement = db.prepare_cached(page)?;
            let bounds = params![cwd, updated, id, serde_json::to_string(&query.also)?, cwd_json];
            let states =
                statement.query_map(bounds, |row| Ok(parse(row).ok().filter(is_listed)))?.filter_map(Result::transpose);
            Ok(states.take(query.limit as usize).collect::<Result<_, _>>()?)
        })
        .await
    }

    /// Gives the space back to the file system. Whether there was such a session.
    pub async fn delete(&self, id: &SessionId) -> Result<bool, Failure> {
        let (id, lock) = (id.clone(), self.lock_path(id));
        let deleted = self.erase(move |db| Ok(db.execute("DELETE FROM sessions WHERE id = ?", [id.as_str()])?)).await?;
        let _ = std::fs::remove_file(lock);
        self.call(|db| super::shrink(db)).await.map(|()| deleted > 0)
    }
}

/// The rows of a query whose one column is JSON.
pub(super) fn select<T: DeserializeOwned>(
    db: &Connection,
    sql: &str,
    params: impl Params,
) -> Result<Vec<T>, StoreError> {
    db.prepare_cached(sql)?.query_and_then(params, parse)?.collect()
}

fn parse<T: DeserializeOwned>(row: &Row) -> Result<T, StoreError> {
    Ok(serde_json::from_slice(row.get_ref(0)?.as_bytes().map_err(rusqlite::Error::from)?)?)
}
