//! Messages, choices and documents for the user, in standard LSP.

use std::path::Path;
use std::sync::Mutex;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::oneshot;
use tower_lsp_server::ls_types::MessageType;

use super::Connection;
use crate::engine::lock;
use crate::host::private;
use crate::rpc::{Error, PATIENCE, Unanswered};
use crate::session::{Failure, random_token};
use crate::text;

#[derive(Default)]
pub struct Dialogs {
    /// Holds what was written only to be shown.
    folder: Mutex<Option<TempDir>>,
    /// Those that the client could not show. Their buttons are offered as code actions.
    unshown: Mutex<Vec<Unshown>>,
}

struct Unshown {
    id: String,
    buttons: Vec<String>,
    reply: oneshot::Sender<usize>,
}

impl Dialogs {
    /// The id and buttons of the latest that is still open.
    pub fn unshown(&self) -> Option<(String, Vec<String>)> {
        let mut unshown = lock(&self.unshown);
        unshown.retain(|dialog| !dialog.reply.is_closed());
        unshown.last().map(|dialog| (dialog.id.clone(), dialog.buttons.clone()))
    }

    pub fn clean_up(&self) {
        lock(&self.folder).take();
    }
}

impl Connection {
    pub(super) fn tell(&self, kind: MessageType, message: &str) {
        self.peer
            .notify("window/showMessage", json!({"type": kind, "message": text::inert(&text::shorten(message, 2000))}));
    }

    /// The button that was chosen, or `None` if the dialog was dismissed. Dropping the future withdraws it.
    pub(super) async fn choose(&self, message: &str, buttons: &[String]) -> Option<usize> {
        // Only a title comes back, so no two may be the same.
        let titles = buttons.iter().enumerate().map(|(at, title)| match buttons[..at].contains(title) {
            true => format!("{title} ({})", at + 1),
            false => title.clone(),
        });
        let titles: Vec<String> = titles.collect();
        let actions: Vec<Value> = titles.iter().map(|title| json!({"title": title})).collect();
        let params = json!({"type": MessageType::INFO, "message": message, "actions": actions});
        match self.peer.ask::<Value>("window/showMessageRequest", params).await {
            Ok(chosen) => titles.iter().position(|title| chosen["title"] == *title),
            Err(Unanswered::Error(error)) if error.code == Error::METHOD_NOT_FOUND && !self.client().options.chat => {
                self.choose_by_action(message, titles).await
            }
            Err(_) => None,
        }
    }

    async fn choose_by_action(&self, message: &str, titles: Vec<String>) -> Option<usize> {
        let (subject, count, (reply, chosen)) = (text::headline(message, 100), titles.len(), oneshot::channel());
        let buttons =
            titles.into_iter().chain(["Dismiss".into()]).map(|title| format!("{title} · {subject}")).collect();
        lock(&self.dialogs.unshown).push(Unshown { id: random_token(8), buttons, reply });
        self.peer.notify(
            "window/showMessage",
            json!({"type": MessageType::WARNING, "message": format!("{subject} (Answer with a code action.)")}),
        );
        self.refresh_lenses();
        let chosen = chosen.await.ok().filter(|at| *at < count);
        self.refresh_lenses();
        chosen
    }

    pub(super) fn press(&self, dialog: Option<&str>, button: Option<usize>) -> Result<(), Failure> {
        let dialog = lock(&self.dialogs.unshown).extract_if(.., |open| Some(open.id.as_str()) == dialog).next();
        let pressed = dialog.and_then(|dialog| dialog.reply.send(button?).ok());
        pressed.ok_or_else(|| Failure::invalid("That question is no longer open."))
    }

    pub(super) fn refresh_lenses(&self) {
        if self.client().refreshes_lenses() {
            let peer = self.peer.clone();
            self.runtime
                .spawn(async move { peer.ask_within::<Value>(PATIENCE, "workspace/codeLens/refresh", ()).await });
        }
    }

    pub(super) async fn show_text(&self, name: &str, content: &str) {
        let write = || {
            let (cache, mut folder) = (self.api.engine.dirs.cache(), lock(&self.dialogs.folder));
            private::create_folder(&cache)?;
            let made = folder.take().map_or_else(|| TempDir::with_prefix_in("shown-", cache), Ok)?;
            // Each name is used once, since an editor would keep showing its old buffer.
            let path = folder.insert(made).path().join(format!("{}-{name}", random_token(6)));
            private::replace(&path, content.as_bytes()).map(|()| path)
        };
        match write() {
            Ok(path) => drop(self.show(&path).await),
            Err(error) => self.tell(MessageType::ERROR, &format!("Cannot write a file to show: {error}")),
        }
    }

    /// Whether the editor did. If not, the user is told what to open.
    pub(super) async fn show(&self, path: &Path) -> bool {
        let params = json!({"uri": self.documents.uri_of(path), "takeFocus": true});
        let is_shown = self.client().shows_documents()
            && self
                .peer
                .ask_within::<Value>(PATIENCE, "window/showDocument", params)
                .await
                .is_ok_and(|result| result["success"] == true);
        if !is_shown {
            self.tell(MessageType::INFO, &format!("Open {}", path.display()));
        }
        is_shown
    }
}
