//! The tables of the session store.

use super::database::Format;

pub const FORMAT: Format = Format { migrations: MIGRATIONS, tidy: TIDY };

/// Step N takes the format from version N to N + 1. A released step never changes.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE sessions (
        key INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        parent TEXT REFERENCES sessions (id) ON DELETE CASCADE,
        cwd TEXT NOT NULL,
        updated INTEGER NOT NULL,
        title TEXT,
        state TEXT NOT NULL
    ) STRICT;
    CREATE INDEX sessions_by_parent ON sessions (parent, updated);
    CREATE TABLE records (
        session INTEGER NOT NULL REFERENCES sessions (key) ON DELETE CASCADE,
        seq INTEGER NOT NULL,
        body TEXT NOT NULL,
        UNIQUE (session, seq)
    ) STRICT;
    CREATE TABLE inbox (
        key INTEGER PRIMARY KEY,
        session INTEGER NOT NULL REFERENCES sessions (key) ON DELETE CASCADE,
        id TEXT NOT NULL,
        body TEXT NOT NULL
    ) STRICT;
    CREATE TABLE approvals (
        project TEXT NOT NULL,
        action TEXT NOT NULL,
        resource TEXT NOT NULL,
        PRIMARY KEY (project, action, resource)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE trust (
        project TEXT NOT NULL,
        digest TEXT NOT NULL,
        PRIMARY KEY (project, digest)
    ) STRICT, WITHOUT ROWID;
", "
    ALTER TABLE records ADD COLUMN kind TEXT AS (substr(body, 3, instr(substr(body, 3, 32), '\"') - 1));
    CREATE INDEX records_by_kind ON records (session, kind, seq) WHERE kind NOT IN ('reply', 'started', 'result', 'spent');
"];

/// A session is carried over whole or not at all, since a hole could part a call from its result.
const TIDY: &str = "
    DELETE FROM records WHERE NOT json_valid(body) OR session NOT IN (SELECT key FROM sessions);
    DELETE FROM inbox WHERE NOT json_valid(body) OR session NOT IN (SELECT key FROM sessions);
    DELETE FROM sessions WHERE parent IS NOT NULL AND parent NOT IN (SELECT id FROM sessions);
    DELETE FROM sessions
    WHERE iif(json_valid(state), state ->> 'seq', NULL) IS NOT (SELECT count(*) FROM records WHERE session = sessions.key);
";
