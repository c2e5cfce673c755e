//! The whole agent in standard LSP, for a client that does not draw the chat.

mod chat;
mod commands;
mod file;
mod markdown;
mod offers;
mod progress;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub use commands::COMMANDS;
pub use file::session_of;

use chat::Chat;

use super::{Connection, uri};
use crate::api::types::{Envelope, Event, Snapshot};
use crate::engine::lock;
use crate::session::{Failure, SessionId};

#[derive(Default)]
pub struct Plain {
    /// The one used last comes last, and so is its folder's current one.
    chats: Mutex<Vec<Arc<Chat>>>,
    /// Commands take turns in the order in which they came, so that a cancel cannot overtake its prompt.
    order: tokio::sync::Mutex<()>,
}

impl Connection {
    fn find_chat(&self, is_wanted: impl Fn(&Chat) -> bool) -> Option<Arc<Chat>> {
        lock(&self.plain.chats).iter().rfind(|chat| is_wanted(chat)).cloned()
    }

    /// The workspace folder that holds a file, or else the one that was used last.
    fn folder_for(&self, file: Option<&Path>) -> PathBuf {
        let folders = self.api.folders();
        let holding = folders.iter().filter(|folder| file.is_some_and(|file| file.starts_with(folder)));
        let last =
            || self.find_chat(|chat| folders.is_empty() || folders.contains(&chat.cwd)).map(|chat| chat.cwd.clone());
        let known = holding.max().cloned().or_else(last).or_else(|| folders.first().cloned());
        known.or_else(|| std::env::current_dir().ok()).unwrap_or_default()
    }

    /// The chat that a document is, or else the current one of its folder.
    fn current_chat(&self, uri: Option<&str>) -> Option<Arc<Chat>> {
        let path = uri.and_then(uri::to_path);
        if let Some(session) = path.as_deref().and_then(session_of) {
            return self.find_chat(|chat| chat.session == session);
        }
        let folder = self.folder_for(path.as_deref());
        self.find_chat(|chat| chat.cwd == folder)
    }

    /// The same, made current. If there is none, `resumes` takes the folder's latest session and not a new one.
    async fn use_chat(self: &Arc<Self>, uri: Option<&str>, resumes: bool) -> Result<Arc<Chat>, Failure> {
        let path = uri.and_then(uri::to_path);
        if let Some(session) =
            self.current_chat(uri).map(|chat| chat.session.clone()).or(path.as_deref().and_then(session_of))
        {
            return self.open_chat(&session, path.filter(|path| session_of(path).is_some())).await;
        }
        let folder = self.folder_for(path.as_deref());
        if resumes {
            let latest = self.api.engine.list(Some(&folder), None).await?.0.into_iter().next();
            let latest = latest.ok_or_else(|| Failure::invalid("This folder has no session yet."))?;
            return self.open_chat(&latest.id, None).await;
        }
        self.new_chat(&folder).await
    }

    async fn new_chat(self: &Arc<Self>, folder: &Path) -> Result<Arc<Chat>, Failure> {
        self.start_chat(self.api.create(folder).await?, None)
    }

    /// `path` is for a chat file that the editor has kept open since an earlier process.
    async fn open_chat(self: &Arc<Self>, session: &SessionId, path: Option<PathBuf>) -> Result<Arc<Chat>, Failure> {
        let Some(chat) = self.find_chat(|chat| chat.session == *session) else {
            return self.start_chat(self.api.open(session).await?, path);
        };
        let mut chats = lock(&self.plain.chats);
        chats.sort_by_key(|other| Arc::ptr_eq(other, &chat));
        Ok(chat)
    }

    fn start_chat(self: &Arc<Self>, snapshot: Snapshot, path: Option<PathBuf>) -> Result<Arc<Chat>, Failure> {
        let chat = Chat::start(self, snapshot, path)?;
        lock(&self.plain.chats).push(chat.clone());
        self.refresh_lenses();
        Ok(chat)
    }

    /// Deletes the session of a chat that a rejected command created. The next sweep removes its file.
    async fn discard_chat(&self, chat: &Arc<Chat>) {
        lock(&self.plain.chats).retain(|other| !Arc::ptr_eq(other, chat));
        let _ = self.api.engine.delete(&chat.session).await;
    }

    /// For a wait that the engine knows nothing of.
    pub(super) fn show_waiting(&self, words: &str) {
        for chat in lock(&self.plain.chats).iter().filter(|chat| chat.activity.borrow().is_some()) {
            chat.activity.send_replace(Some(words.into()));
            chat.note(words);
        }
    }

    pub(super) fn mind_chats(&self, envelope: &Envelope) {
        let Some(chat) = self.find_chat(|chat| chat.session == envelope.session_id) else { return };
        chat.take(self, &envelope.event);
        if matches!(envelope.event, Event::Busy { .. } | Event::Choices { .. } | Event::Changes) {
            self.refresh_lenses();
        }
    }

    /// What the editor holds of a chat file and what the disk holds may differ.
    pub(super) fn opened_or_closed(&self, uri: &str) {
        let Some(session) = uri::to_path(uri).as_deref().and_then(session_of) else { return };
        self.find_chat(|chat| chat.session == session).inspect(|chat| chat.wake());
    }
}
