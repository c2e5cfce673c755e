//! `workspace/executeCommand`. Each returns at once, and says by a message if it then fails.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp_server::ls_types::MessageType;

use super::chat::Chat;
use super::session_of;
use crate::api::types::{Attachment, ConfigureParams, OfHunks, PromptParams, Range};
use crate::engine::undo::Target;
use crate::lsp::{Connection, uri};
use crate::rpc::{self, Error};
use crate::session::{Failure, Menu};
use crate::text;

const MAX_BUTTONS: usize = 8;
const MAX_PASTED_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Command {
    Ask,
    Send,
    Cancel,
    Undo,
    Redo,
    Chat,
    NewChat,
    Sessions,
    AddToChat,
    Agent,
    Model,
    Effort,
    Keep,
    Revert,
    Diff,
    Choose,
}

pub const COMMANDS: [(&str, Command); 16] = [
    ("sculler.ask", Command::Ask),
    ("sculler.send", Command::Send),
    ("sculler.cancel", Command::Cancel),
    ("sculler.undo", Command::Undo),
    ("sculler.redo", Command::Redo),
    ("sculler.chat", Command::Chat),
    ("sculler.newChat", Command::NewChat),
    ("sculler.sessions", Command::Sessions),
    ("sculler.addToChat", Command::AddToChat),
    ("sculler.agent", Command::Agent),
    ("sculler.model", Command::Model),
    ("sculler.effort", Command::Effort),
    ("sculler.keep", Command::Keep),
    ("sculler.revert", Command::Revert),
    ("sculler.diff", Command::Diff),
    ("sculler.choose", Command::Choose),
];

/// The one argument of any command.
#[derive(Deserialize)]
struct Argument {
    text: Option<String>,
    uri: Option<String>,
    range: Option<Range>,
    diagnostics: Option<String>,
    /// The chat is not brought to the front.
    #[serde(default)]
    quiet: bool,
    hunk: Option<String>,
    dialog: Option<String>,
    button: Option<usize>,
    #[serde(flatten)]
    unknown: serde_json::Map<String, Value>,
}

impl Connection {
    pub(in crate::lsp) fn execute(self: &Arc<Self>, name: &str, arguments: Vec<Value>) -> Result<(), Error> {
        let known = COMMANDS.iter().find(|(known, _)| *known == name && !self.client().options.chat);
        let (_, command) = *known.ok_or_else(|| Error::invalid_params(format!("There is no command `{name}`.")))?;
        let argument = match arguments.into_iter().next() {
            Some(Value::String(text)) => json!({"text": text}),
            None | Some(Value::Null) => json!({}),
            Some(argument) => argument,
        };
        let argument: Argument = rpc::parse(argument)?;
        self.validate_argument(command, &argument).map_err(Error::invalid_params)?;
        let connection = self.clone();
        tokio::spawn(async move {
            if let Err(failure) = connection.run(command, argument).await {
                connection.tell(MessageType::ERROR, &failure.message);
            }
        });
        Ok(())
    }

    /// Runs before the command can open or create a session, so that a rejected command has no side effect.
    fn validate_argument(&self, command: Command, argument: &Argument) -> Result<(), String> {
        let non_file_uri = argument.uri.as_deref().filter(|uri| uri::to_path(uri).is_none());
        match (command, non_file_uri) {
            (Command::Ask, _) if argument.text.as_ref().is_none_or(|text| text.trim().is_empty()) => {
                Err(r#"`sculler.ask` takes one argument, such as {"text": "Fix the test"}."#.into())
            }
            (Command::Ask, Some(uri)) if self.documents.get(uri).is_none() => {
                Err(format!("Invalid `uri` {uri:?}: expected a `file:` URI or an open document."))
            }
            (Command::AddToChat, _) if argument.uri.is_none() => Err("`sculler.addToChat` needs a `uri`.".into()),
            (Command::Keep | Command::Revert, Some(uri)) => {
                Err(format!("Invalid `uri` {uri:?}: expected a `file:` URI."))
            }
            (Command::Keep | Command::Revert, None)
                if argument.uri.is_none()
                    && argument.hunk.is_none()
                    && (argument.text.is_some() || argument.range.is_some() || !argument.unknown.is_empty()) =>
            {
                Err(r#"Invalid argument: expected {"uri": "file:///…"} for one file, or no argument for all."#.into())
            }
            _ => Ok(()),
        }
    }

    async fn run(self: &Arc<Self>, command: Command, argument: Argument) -> Result<(), Failure> {
        let (in_order, uri) = (self.plain.order.lock().await, argument.uri.as_deref());
        let folder = self.current_chat(uri).map(|chat| chat.cwd.clone());
        let folder = folder.unwrap_or_else(|| self.folder_for(uri.and_then(uri::to_path).as_deref()));
        // Unless `uri` names a chat file, `use_chat` creates a session when there is no current one.
        let is_new_session = self.current_chat(uri).is_none()
            && uri.and_then(uri::to_path).is_none_or(|path| session_of(&path).is_none());
        let chat = match command {
            Command::Choose => return self.press(argument.dialog.as_deref(), argument.button),
            Command::Cancel => {
                return self
                    .current_chat(uri)
                    .map_or(Ok(()), |chat| self.api.root(&chat.session).map(|session| session.cancel()));
            }
            Command::Sessions => {
                drop(in_order);
                return self.reopen(&folder).await;
            }
            Command::NewChat => self.new_chat(&folder).await?,
            Command::Keep | Command::Revert
                if let Some(uri) = uri
                    && let Some((chat, _)) = self.chat_with_hunks(uri).await =>
            {
                chat
            }
            Command::Undo | Command::Redo | Command::Keep | Command::Revert | Command::Diff => {
                self.use_chat(uri, true).await?
            }
            _ => self.use_chat(uri, false).await?,
        };
        let result = match command {
            Command::Ask => self.ask(&chat, &argument).await,
            Command::Send => self.send(&chat).await,
            Command::AddToChat => {
                chat.add_to_draft(&self.quotation(&chat, &argument));
                Ok(())
            }
            Command::Agent | Command::Model | Command::Effort if argument.text.is_some() => {
                self.switch(&chat, command, argument.text.clone()).await
            }
            _ => Ok(()),
        };
        if result.is_err() && is_new_session {
            self.discard_chat(&chat).await;
        }
        result?;
        // What follows may wait for the user.
        drop(in_order);
        match command {
            Command::Ask | Command::AddToChat | Command::Chat | Command::NewChat if !argument.quiet => {
                chat.show(self).await
            }
            Command::Undo => self.rewind(&chat, Target::LastTurn).await?,
            Command::Redo => self.rewind(&chat, Target::Redo).await?,
            Command::Agent | Command::Model | Command::Effort if argument.text.is_none() => {
                self.switch(&chat, command, None).await?
            }
            Command::Keep | Command::Revert => {
                let path = uri.and_then(uri::to_path);
                let hunks = OfHunks { session_id: chat.session.clone(), path, hunk_id: argument.hunk };
                self.api.decide(hunks, command == Command::Revert).await?;
            }
            Command::Diff => match self.api.engine.diff(&self.api.root(&chat.session)?, None).await? {
                diff if diff.text.is_empty() => self.tell(MessageType::INFO, "This session has changed nothing."),
                diff => self.show_text("session.diff", &diff.text).await,
            },
            _ => {}
        }
        Ok(())
    }

    async fn submit(&self, chat: &Chat, text: String, attachments: Vec<Attachment>) -> Result<(), Failure> {
        self.api
            .prompt(PromptParams { session_id: chat.session.clone(), text, attachments, delivery: None })
            .await
            .map(drop)
    }

    async fn ask(&self, chat: &Chat, argument: &Argument) -> Result<(), Failure> {
        let (first_line, last_line) = argument.range.map(Range::lines).unzip();
        let source = argument.uri.as_deref().and_then(|address| match uri::to_path(address) {
            Some(path) => session_of(&path).is_none().then_some(Attachment::File { path, first_line, last_line }),
            None => Some(Attachment::Text { name: address.into(), text: self.selection(argument)? }),
        });
        let diagnostics =
            argument.diagnostics.clone().map(|text| Attachment::Text { name: "diagnostics".into(), text });
        self.submit(chat, argument.text.clone().unwrap_or_default(), source.into_iter().chain(diagnostics).collect())
            .await
    }

    async fn send(&self, chat: &Chat) -> Result<(), Failure> {
        chat.wake();
        let lost =
            || Failure::invalid("The line that marks where to type was gone, and is back at the end. Type below it.");
        let (draft, unsent) = chat.draft(self).ok_or_else(lost)?;
        if unsent.is_empty() {
            return Err(Failure::invalid("There is nothing to send. Type at the end of the chat file."));
        }
        self.submit(chat, unsent, Vec::new()).await.map(|()| chat.mark_sent(draft))
    }

    fn selection(&self, argument: &Argument) -> Option<String> {
        let text = self.documents.get(argument.uri.as_deref()?)?.text;
        Some(argument.range.map_or_else(|| text.string(), |range| text.slice(range)))
    }

    fn quotation(&self, chat: &Chat, argument: &Argument) -> String {
        let address = argument.uri.as_deref().unwrap_or_default();
        let name = uri::to_path(address)
            .map_or(address.into(), |path| path.strip_prefix(&chat.cwd).unwrap_or(&path).display().to_string());
        let Some((first, last)) = argument.range.map(Range::lines) else { return format!("@{name}\n") };
        let selected = self.selection(argument).filter(|selected| selected.len() <= MAX_PASTED_BYTES);
        let quoted = selected.map(|selected| format!(":\n{}", text::fenced("", &selected))).unwrap_or_default();
        format!("{name}, lines {first} to {last}{quoted}\n")
    }

    async fn rewind(&self, chat: &Chat, target: Target) -> Result<(), Failure> {
        let rewound = self.api.rewind(&chat.session, target, None).await?;
        chat.note(&rewound.message);
        self.tell(MessageType::INFO, &rewound.message);
        Ok(())
    }

    async fn switch(&self, chat: &Chat, command: Command, named: Option<String>) -> Result<(), Failure> {
        let choices = self.api.root(&chat.session)?.choices();
        let mut params = ConfigureParams { session_id: chat.session.clone(), agent: None, model: None, effort: None };
        let (what, Menu { current, items }, chosen) = match command {
            Command::Agent => ("agent", choices.agent, &mut params.agent),
            Command::Model => ("model", choices.model, &mut params.model),
            _ => ("effort", choices.effort, &mut params.effort),
        };
        let ids: Vec<String> = items.into_iter().map(|item| item.id).collect();
        *chosen = match named {
            None if ids.is_empty() => return Err(Failure::invalid("There is no model yet. Run `sculler auth login`.")),
            None => self
                .pick(&format!("The {what} is {}. Switch to:", text::inert(&current)), &ids)
                .await
                .map(|at| ids[at].clone()),
            named => named,
        };
        self.api.configure(params).await.map(drop)
    }

    async fn reopen(self: &Arc<Self>, folder: &std::path::Path) -> Result<(), Failure> {
        let mut sessions = self.api.engine.list(Some(folder), None).await?.0;
        sessions.retain(|session| session.title.is_some());
        let titles: Vec<String> = sessions.iter().filter_map(|session| session.title.clone()).collect();
        if titles.is_empty() {
            return Err(Failure::invalid("This folder has no session yet."));
        }
        let Some(chosen) = self.pick("Reopen a session:", &titles).await else { return Ok(()) };
        let chat = {
            let _in_order = self.plain.order.lock().await;
            self.open_chat(&sessions[chosen].id, None).await?
        };
        chat.show(self).await;
        Ok(())
    }

    /// A dialog has room for only a few buttons, so a long list comes in pages.
    async fn pick(&self, message: &str, names: &[String]) -> Option<usize> {
        for (number, page) in names.chunks(MAX_BUTTONS).enumerate().cycle() {
            let more = (names.len() > MAX_BUTTONS).then(|| "More…".to_owned());
            let chosen = self.choose(message, &page.iter().cloned().chain(more).collect::<Vec<_>>()).await?;
            if chosen < page.len() {
                return Some(number * MAX_BUTTONS + chosen);
            }
        }
        None
    }
}
