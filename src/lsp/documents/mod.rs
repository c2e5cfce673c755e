//! The client's open buffers.

mod text;
mod write;

use std::collections::{HashMap, VecDeque};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use tokio::sync::watch;

pub use text::{Encoding, Text};

use super::{Client, uri};
use crate::api::types::{self, Range};
use crate::engine::lock;
use crate::host::{self, Stamp, editor::Focus};

const MAX_SAVES: usize = 10_000;
const MAX_TRAIL: usize = 256;

#[derive(Clone)]
pub struct Document {
    pub uri: String,
    /// Its real path, if it is a file.
    pub path: Option<PathBuf>,
    pub text: Text,
    pub version: i32,
    pub may_be_unsaved: bool,
    /// The last version of the file that it was seen to equal.
    pub synced: Option<Stamp>,
    /// Whether it has not changed since it equalled that version.
    pub is_unmodified: bool,
    pub opened_at: Instant,
    changed_at: Option<Instant>,
    /// Whether that change was the user's.
    was_typed: bool,
}

#[derive(Default)]
pub struct Documents {
    state: Mutex<State>,
    /// Wakes whoever waits for a change, a save, an opening or a closing.
    news: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    open: HashMap<String, Document>,
    /// The text after each change, for the documents that an edit is on its way to.
    trails: HashMap<String, Vec<Text>>,
    saves: VecDeque<(Instant, PathBuf)>,
    focus: Option<Focus>,
}

impl Documents {
    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut lock(&self.state));
        self.news.send_replace(());
    }

    pub fn open(&self, uri: &str, version: i32, text: &str, client: &Client) {
        let (path, text) = (real_path(uri), Text::new(text, client.encoding, client.ends_lines_at_lf_only()));
        // After a restart of the server, a buffer is opened with whatever it holds.
        let mut document = Document {
            uri: uri.into(),
            path,
            text,
            version,
            may_be_unsaved: true,
            synced: None,
            is_unmodified: false,
            opened_at: Instant::now(),
            changed_at: None,
            was_typed: false,
        };
        document.note_if_synced();
        document.may_be_unsaved = document.synced.is_none();
        self.update(|state| drop(state.open.insert(uri.into(), document)));
    }

    pub fn change<'a>(&self, uri: &str, version: i32, changes: impl Iterator<Item = (Option<Range>, &'a str)>) {
        self.update(|state| {
            let Some(document) = state.open.get_mut(uri) else { return };
            (document.version, document.may_be_unsaved, document.changed_at) = (version, true, Some(Instant::now()));
            document.was_typed = true;
            document.is_unmodified = false;
            for (range, text) in changes {
                document.text.replace(range, text);
                if let Some(trail) = state.trails.get_mut(uri) {
                    trail.truncate(MAX_TRAIL);
                    trail.push(document.text.clone());
                }
            }
            // A reload comes as a change.
            document.note_if_synced();
        });
    }

    pub fn save(&self, uri: &str) {
        let path = real_path(uri);
        self.update(|state| {
            if let Some(document) = state.open.get_mut(uri) {
                (document.may_be_unsaved, document.path) = (false, path.clone());
                document.note_if_synced();
            }
            state.saves.drain(..state.saves.len().saturating_sub(MAX_SAVES));
            state.saves.extend(path.map(|path| (Instant::now(), path)));
        });
    }

    pub fn close(&self, uri: &str) {
        self.update(|state| drop(state.open.remove(uri)));
    }

    pub fn get(&self, uri: &str) -> Option<Document> {
        lock(&self.state).open.get(uri).cloned()
    }

    /// Of two buffers that links lead to one file, the one with the user's latest work.
    pub fn of_file(&self, real: &Path) -> Option<Document> {
        let state = lock(&self.state);
        let buffers = state.open.values().filter(|document| document.path.as_deref() == Some(real));
        buffers.max_by_key(|document| (document.may_be_unsaved, document.changed_at, &document.uri)).cloned()
    }

    /// As the client spells it, if it is open.
    pub fn uri_of(&self, path: &Path) -> String {
        self.of_file(&host::resolve(path)).map_or_else(|| uri::of_path(path), |document| document.uri)
    }

    pub fn unsaved(&self) -> Vec<PathBuf> {
        let state = lock(&self.state);
        let unsaved = state.open.values().filter(|document| document.may_be_unsaved);
        let mut paths: Vec<PathBuf> = unsaved.filter_map(|document| document.path.clone()).collect();
        paths.sort();
        paths.dedup();
        paths
    }

    pub fn saves_since(&self, start: Instant) -> Vec<PathBuf> {
        lock(&self.state).saves.iter().filter(|(time, _)| *time >= start).map(|(_, path)| path.clone()).collect()
    }

    pub fn set_focus(&self, focus: types::Focus) {
        let lines = focus.selection.filter(|range| range.start != range.end).map(Range::lines);
        lock(&self.state).focus = focus.uri.as_deref().and_then(real_path).map(|file| Focus { file, lines });
    }

    pub fn focus(&self) -> Option<Focus> {
        lock(&self.state).focus.clone()
    }

    pub fn news(&self) -> watch::Receiver<()> {
        self.news.subscribe()
    }
}

impl Document {
    /// The file is read only if it is a new version of the right size, give or take a byte order mark.
    fn note_if_synced(&mut self) {
        let stamp = self.path.as_deref().and_then(Stamp::of);
        let fits = stamp.is_some_and(|stamp| [0, 3].map(|mark| (self.text.size() + mark) as u64).contains(&stamp.size));
        if fits && stamp != self.synced && self.is_on_disk() {
            self.synced = stamp;
            self.is_unmodified = true;
        }
    }

    pub fn is_on_disk(&self) -> bool {
        let read = |path: &PathBuf| {
            let mut bytes = Vec::new();
            host::open_regular(path).ok()?.0.take(self.text.size() as u64 + 4).read_to_end(&mut bytes).ok()?;
            String::from_utf8(bytes).ok()
        };
        let disk = self.path.as_ref().and_then(read);
        disk.is_some_and(|disk| self.text.is(disk.strip_prefix('\u{feff}').unwrap_or(&disk)))
    }
}

pub fn real_path(uri: &str) -> Option<PathBuf> {
    uri::to_path(uri).map(|path| host::resolve(&path))
}
