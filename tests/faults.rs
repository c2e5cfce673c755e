//! Crashes, bad surroundings, crowds, long runs and limits. `SCULLER_FAULTS=long` picks the long forms, and
//! `SCULLER_SEED` another seed.

mod crashes;
mod crowds;
mod editors;
mod formats;
mod limits;
mod machine;
mod providers;
mod secrets;
mod soak;
mod stores;

use std::io::Write;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use crate::support::*;

fn size<T>(quick: T, long: T) -> T {
    if std::env::var("SCULLER_FAULTS").is_ok_and(|form| form == "long") { long } else { quick }
}

struct Dice(u64);

impl Dice {
    fn new() -> Dice {
        let seed = std::env::var("SCULLER_SEED").map_or(1, |seed| seed.parse().unwrap());
        eprintln!("SCULLER_SEED={seed}");
        Dice(seed)
    }

    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }
}

fn data(world: &World) -> PathBuf {
    world.home.join(".local/share/sculler")
}

fn database(world: &World) -> PathBuf {
    data(world).join("sculler.db")
}

/// Every file and folder below `folder`, and itself.
fn all_below(folder: &Path) -> Vec<PathBuf> {
    ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten().map(|entry| entry.into_path()).collect()
}

fn column<T: rusqlite::types::FromSql>(db: &Connection, sql: &str) -> Vec<T> {
    db.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// Opens a copy, so that whatever a crash left is still there for Sculler to meet. It must be sound.
fn sound_copy(path: &Path) -> (Connection, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    for end in ["db", "db-wal", "db-journal"].into_iter().filter(|end| path.with_extension(end).exists()) {
        std::fs::copy(path.with_extension(end), folder.path().join("copy").with_extension(end)).unwrap();
    }
    let db = Connection::open(folder.path().join("copy.db")).unwrap();
    assert_eq!(column::<String>(&db, "PRAGMA integrity_check"), ["ok"], "{path:?}");
    assert_eq!(column::<String>(&db, "PRAGMA foreign_key_check"), [""; 0], "{path:?}");
    (db, folder)
}

/// Points the mock provider at a server of the test's own, with `more` laid over its config.
fn use_server(world: &World, url: &str, mut more: Value) {
    more["provider"]["mock"]["options"]["baseURL"] = format!("{url}/v1").into();
    more["agent"]["title"]["disable"] = true.into();
    world.configure(more);
}

const STREAM_HEAD: &[u8] = b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/event-stream\r\n\r\n";

fn stream_of(reply: &Reply, protocol: Protocol, input_tokens: usize) -> String {
    let (head, tail) = reply.events(protocol, input_tokens);
    sse(&head) + &sse(&tail)
}

/// A model that keeps nothing and takes any number of requests. It still refuses what the real ones refuse.
fn lean_model(protocol: Protocol, answer: impl Fn(&Request) -> String + Send + Sync + 'static) -> String {
    raw_model(protocol, move |request, stream| stream.write_all(answer(request).as_bytes()))
}

fn raw_model(
    protocol: Protocol,
    answer: impl Fn(&Request, &mut std::net::TcpStream) -> std::io::Result<()> + Send + Sync + 'static,
) -> String {
    http::serve(move |raw, stream| {
        let request = Request { protocol, headers: raw.headers, body: serde_json::from_slice(&raw.body)? };
        match request.fault() {
            Some(fault) => http::respond(stream, 422, "", format!("The mock refuses this: {fault}").as_bytes()),
            None => stream.write_all(STREAM_HEAD).and_then(|()| answer(&request, stream)),
        }
    })
}

/// What the user last said, in however many pieces, and how many results have come since.
fn progress(request: &Request) -> (String, usize) {
    let mut items = request.items();
    let since = items.split_off(items.iter().rposition(|item| matches!(item, Item::User(_))).unwrap() + 1);
    let said = items.iter().rev().map_while(|item| if let Item::User(text) = item { Some(&**text) } else { None });
    (said.collect(), since.iter().filter(|item| matches!(item, Item::Result { .. })).count())
}

fn is_for_summary(request: &Request) -> bool {
    request.last_said().contains("Use at most") || request.tools().is_empty()
}

fn approving(world: &World) -> Editor {
    Editor::start(world.sculler(&["acp", "--approve-all"]), world.workspace.clone(), json!({}))
}

/// Runs the test's cases side by side, since most of their time is spent waiting.
fn side_by_side<T: Send>(cases: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    std::thread::scope(|threads| {
        for case in cases {
            threads.spawn(|| test(case));
        }
    });
}
