//! Keeps a session's chat file up to date, in the editor if it is open there and else on the disk.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, watch};
use tower_lsp_server::ls_types::MessageType;

use super::file::{self, EMPTY_DRAFT};
use super::markdown::Markdown;
use super::progress;
use crate::api::types::{Event, Item, NoticeLevel, Snapshot};
use crate::engine::lock;
use crate::host::editor::Written;
use crate::host::{self, private};
use crate::lsp::Connection;
use crate::session::{Failure, SessionId};
use crate::text;

/// The least time between two edits of the file.
const BATCH: Duration = Duration::from_millis(60);
const LOADING_TIME: Duration = Duration::from_secs(1);

pub struct Chat {
    pub session: SessionId,
    pub cwd: PathBuf,
    pub path: PathBuf,
    /// What it is doing, while it is at work.
    pub activity: watch::Sender<Option<String>>,
    /// The files that have been found to have no hunks since the last change.
    pub unchanged: Mutex<HashSet<PathBuf>>,
    state: Mutex<State>,
    stale: Notify,
    writing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    markdown: Markdown,
    /// How much of it the file has, and when the buffer that has it was opened.
    written: usize,
    buffer: Option<Instant>,
    /// What is still to be taken from the start of the draft, and to be added to its end.
    sent: String,
    added: String,
    last_words: String,
}

impl Chat {
    pub fn start(
        connection: &Arc<Connection>,
        snapshot: Snapshot,
        path: Option<PathBuf>,
    ) -> Result<Arc<Chat>, Failure> {
        let (markdown, session) = (Markdown::of(&snapshot), snapshot.session);
        let path = path.map_or_else(|| connection.chat_path(&session.cwd, &session.id), |path| host::resolve(&path));
        if connection.documents.of_file(&path).is_none() {
            let old = file::read(&path);
            let new = file::join(&markdown.text, file::split(&old).map_or(EMPTY_DRAFT, |(_, draft)| draft));
            private::replace(&path, new.as_bytes())
                .map_err(|error| Failure::internal(format!("Cannot write {}: {error}", path.display())))?;
        }
        let state = Mutex::new(State { written: markdown.text.len(), markdown, ..State::default() });
        let (activity, unchanged, stale, writing) = Default::default();
        let chat =
            Arc::new(Chat { session: session.id, cwd: session.cwd, path, activity, unchanged, state, stale, writing });
        tokio::spawn(chat.clone().keep_fresh(connection.clone()));
        tokio::spawn(progress::report(connection.clone(), chat.clone()));
        Ok(chat)
    }

    pub fn wake(&self) {
        self.stale.notify_one();
    }

    pub fn take(&self, connection: &Connection, event: &Event) {
        progress::follow(&self.activity, event);
        let mut state = lock(&self.state);
        let before = state.markdown.text.len();
        state.markdown.take(event);
        if state.markdown.text.len() > before {
            self.wake();
        }
        // Whoever does not have the chat open still hears how it went.
        let tell = |kind, words: &str| {
            if !words.is_empty() && connection.documents.of_file(&self.path).is_none() {
                connection.tell(kind, words);
            }
        };
        match event {
            Event::Changes => lock(&self.unchanged).clear(),
            Event::Item { item: Item::Text { text, .. } } => state.last_words = text::shorten(text, 500).into_owned(),
            Event::Item { item: Item::Notice { level: NoticeLevel::Error, text, .. } } => {
                tell(MessageType::ERROR, text)
            }
            Event::TurnEnded { .. } => tell(MessageType::INFO, &std::mem::take(&mut state.last_words)),
            _ => {}
        }
    }

    pub fn note(&self, words: &str) {
        lock(&self.state).markdown.note(words);
        self.wake();
    }

    pub fn add_to_draft(&self, words: &str) {
        lock(&self.state).added += words;
        self.wake();
    }

    /// The whole draft, and the part of it that has not been sent.
    pub fn draft(&self, connection: &Connection) -> Option<(String, String)> {
        let buffer = connection.documents.of_file(&self.path);
        let text = buffer.map_or_else(|| file::read(&self.path), |document| document.text.string());
        let draft = file::split(&text)?.1.trim_end();
        Some((draft.into(), draft.strip_prefix(&lock(&self.state).sent).unwrap_or(draft).trim().into()))
    }

    pub fn mark_sent(&self, draft: String) {
        lock(&self.state).sent = draft;
        self.wake();
    }

    /// The disk holds still while the editor loads the file, or its buffer would start out behind.
    pub async fn show(&self, connection: &Connection) {
        let (_writing, is_open) =
            (self.writing.lock().await, |_: &()| connection.documents.of_file(&self.path).is_some());
        if !is_open(&()) {
            self.flush(connection).await;
        }
        if connection.show(&self.path).await {
            let _ = tokio::time::timeout(LOADING_TIME, connection.documents.news().wait_for(is_open)).await;
        }
    }

    async fn keep_fresh(self: Arc<Self>, connection: Arc<Connection>) {
        loop {
            self.stale.notified().await;
            let writing = self.writing.lock().await;
            self.flush(&connection).await;
            drop(writing);
            tokio::time::sleep(BATCH).await;
        }
    }

    async fn flush(&self, connection: &Connection) {
        let document = connection.documents.of_file(&self.path).filter(|_| connection.client().applies_edits());
        let old = document.as_ref().map_or_else(|| file::read(&self.path), |document| document.text.string());
        let buffer = document.as_ref().map(|document| document.opened_at);
        let (new, written, sent, added) = {
            let state = lock(&self.state);
            (state.update(&old, buffer), state.markdown.text.len(), state.sent.clone(), state.added.len())
        };
        let outcome = match &document {
            _ if new == old => Written::Done,
            Some(document) => connection.write(document, &new).await,
            None => private::replace(&self.path, new.as_bytes()).map_or(Written::Declined, |()| Written::Done),
        };
        match outcome {
            Written::Moved => self.wake(),
            // The next event tries again.
            Written::Declined => {}
            Written::Done | Written::Mismatched | Written::Unknown => {
                let mut state = lock(&self.state);
                (state.written, state.buffer) = (written, buffer);
                state.added.drain(..added);
                // More may have been sent meanwhile, with this at its start.
                state.sent = state.sent.strip_prefix(&sent).unwrap_or(&state.sent).into();
            }
        }
    }
}

impl State {
    /// Takes nothing from the file but a draft that has been sent.
    fn update(&self, old: &str, buffer: Option<Instant>) -> String {
        let (head, draft) = file::split(old).unwrap_or((old.trim_end(), EMPTY_DRAFT));
        // A buffer starts as the disk was at some time, and the disk misses what a buffer did not save.
        let is_other_copy = buffer.is_none() || buffer != self.buffer;
        let known = if is_other_copy && self.markdown.text.starts_with(head) { head.len() } else { self.written };
        let mut draft = match draft.strip_prefix(&self.sent).filter(|_| !self.sent.is_empty()) {
            Some(rest) if rest.trim().is_empty() => EMPTY_DRAFT.to_owned(),
            Some(rest) if rest.starts_with('\n') => rest.to_owned(),
            Some(rest) => format!("\n{rest}"),
            None => draft.to_owned(),
        };
        if !self.added.is_empty() {
            draft = format!("{}\n{}\n", draft.trim_end(), self.added);
        }
        file::join(&format!("{head}{}", self.markdown.text.split_at(known).1), &draft)
    }
}
