//! Code lenses, code actions and completion. Whatever is a lens is an action too, for a client with no lenses.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};
use tower_lsp_server::ls_types::{self as lsp, CodeActionKind, CodeActionOrCommand, CodeActionTriggerKind};

use super::chat::Chat;
use super::commands::{COMMANDS, Command};
use super::{file, session_of};
use crate::api::types::{CompletionKind, Position, Range};
use crate::engine::lock;
use crate::engine::undo::Hunk;
use crate::lsp::documents::Document;
use crate::lsp::{Connection, uri};
use crate::text;

const MAX_SCANNED_LINES: u32 = 200;
const MAX_DIAGNOSTICS: usize = 20;
const MAX_HUNKS: usize = 200;

fn offer(title: impl Into<String>, command: Command, argument: Value) -> lsp::Command {
    let name = COMMANDS.iter().find(|(_, known)| *known == command).map_or("", |(name, _)| name);
    lsp::Command::new(title.into(), name.into(), Some(vec![argument]))
}

fn is_chat(address: &str) -> bool {
    uri::to_path(address).as_deref().and_then(session_of).is_some()
}

impl Connection {
    fn chat_offers(&self, address: &str) -> Vec<lsp::Command> {
        let session = self.current_chat(Some(address)).and_then(|chat| self.api.root(&chat.session).ok());
        let choices = session.as_ref().map(|session| session.choices()).unwrap_or_default();
        let menu =
            |name: &str, current: &str| if current.is_empty() { name.into() } else { format!("{name}: {current}") };
        let mut offers: Vec<(String, Command)> = match session.as_ref().is_some_and(|session| session.status().is_busy)
        {
            true => vec![("Send to steer".into(), Command::Send), ("Stop".into(), Command::Cancel)],
            false => vec![("Send".into(), Command::Send), ("Undo".into(), Command::Undo)],
        };
        let can_redo = session.is_some_and(|session| !session.state().undone.redo.is_empty());
        offers.extend(can_redo.then(|| ("Redo".into(), Command::Redo)));
        offers.push((menu("Agent", &choices.agent.current), Command::Agent));
        offers.push((menu("Model", &choices.model.current), Command::Model));
        offers.extend(
            (choices.effort.items.len() > 1).then(|| (menu("Effort", &choices.effort.current), Command::Effort)),
        );
        offers.extend([
            ("Changes".into(), Command::Diff),
            ("Sessions".into(), Command::Sessions),
            ("New chat".into(), Command::NewChat),
        ]);
        offers.into_iter().map(|(title, command)| offer(title, command, json!({"uri": address}))).collect()
    }

    fn dialog_offers(&self) -> Vec<lsp::Command> {
        let Some((dialog, buttons)) = self.dialogs.unshown() else { return Vec::new() };
        let button = |(at, title)| offer(title, Command::Choose, json!({"dialog": dialog, "button": at}));
        buttons.into_iter().enumerate().map(button).collect()
    }

    async fn hunks(&self, address: &str) -> Vec<Hunk> {
        self.chat_with_hunks(address).await.map(|(_, hunks)| hunks).unwrap_or_default()
    }

    /// A session can change the files of any folder, so each folder's current one is asked, the file's own first.
    pub(super) async fn chat_with_hunks(&self, address: &str) -> Option<(Arc<Chat>, Vec<Hunk>)> {
        let path = uri::to_path(address)?;
        let others = self.api.folders().into_iter().filter_map(|folder| self.find_chat(|chat| chat.cwd == folder));
        for chat in self.current_chat(Some(address)).into_iter().chain(others) {
            match self.hunks_of(&chat, path.clone()).await {
                hunks if hunks.is_empty() => {}
                hunks => return Some((chat, hunks)),
            }
        }
        None
    }

    /// For a file that the session has not changed, this asks the engine once and then remembers.
    async fn hunks_of(&self, chat: &Chat, path: PathBuf) -> Vec<Hunk> {
        let is_unchanged = lock(&chat.unchanged).contains(&path);
        let Some(session) = self.api.root(&chat.session).ok().filter(|_| !is_unchanged) else { return Vec::new() };
        let seq = session.state().seq;
        let pending = self.api.engine.pending(&session, Some(&path)).await.ok().and_then(|mut files| files.pop());
        if pending.is_none() && session.state().seq == seq {
            lock(&chat.unchanged).insert(path);
        }
        pending.map(|file| file.hunks).unwrap_or_default()
    }

    pub(in crate::lsp) async fn lenses(&self, address: &str) -> Vec<lsp::CodeLens> {
        let lens = |line: usize, command| {
            let start = lsp::Position::new(line as u32, 0);
            lsp::CodeLens { range: lsp::Range::new(start, start), command: Some(command), data: None }
        };
        if is_chat(address) {
            let text = self.documents.get(address).map(|document| document.text.string());
            let text = text.or_else(|| uri::to_path(address).as_deref().map(file::read)).unwrap_or_default();
            let line = text.rsplit_once(file::MARKER).map_or(0, |(head, _)| head.matches('\n').count());
            return self
                .dialog_offers()
                .into_iter()
                .chain(self.chat_offers(address))
                .map(|offer| lens(line, offer))
                .collect();
        }
        let hunks = self.hunks(address).await;
        let last_line = self.documents.get(address).map_or(usize::MAX, |document| document.text.last_line());
        let lenses = |hunk: &Hunk| hunk_offers(address, hunk, "").map(|offer| lens(hunk.start.min(last_line), offer));
        hunks.iter().take(MAX_HUNKS).flat_map(lenses).collect()
    }

    pub(in crate::lsp) async fn actions(
        &self,
        address: &str,
        range: Range,
        context: lsp::CodeActionContext,
    ) -> Vec<CodeActionOrCommand> {
        let is_wanted = |kind: &CodeActionKind| {
            let covers =
                |wanted: &CodeActionKind| format!("{}.", kind.as_str()).starts_with(&format!("{}.", wanted.as_str()));
            context.only.as_ref().is_none_or(|only| only.is_empty() || only.iter().any(covers))
        };
        let mut offers =
            self.dialog_offers().into_iter().map(|offer| (CodeActionKind::QUICKFIX, offer)).collect::<Vec<_>>();
        let others = if is_chat(address) {
            self.chat_offers(address)
        } else {
            offers
                .extend(fix_offer(address, range, &context.diagnostics).map(|offer| (CodeActionKind::QUICKFIX, offer)));
            self.code_offers(address, range, context.trigger_kind != Some(CodeActionTriggerKind::AUTOMATIC)).await
        };
        offers.extend(others.into_iter().map(|offer| (CodeActionKind::REFACTOR, offer)));
        let action = |(kind, command): (CodeActionKind, lsp::Command)| match self.client().takes_action_literals() {
            true => lsp::CodeAction {
                title: command.title.clone(),
                kind: Some(kind),
                command: Some(command),
                ..Default::default()
            }
            .into(),
            false => command.into(),
        };
        offers.into_iter().filter(|(kind, _)| is_wanted(kind)).map(action).collect()
    }

    /// A bare cursor that merely moved gets nothing, so that the editor's light bulb stays off.
    async fn code_offers(&self, address: &str, range: Range, is_invoked: bool) -> Vec<lsp::Command> {
        let mut offers =
            Vec::from_iter(self.documents.get(address).and_then(|document| comment_offer(&document, range)));
        let (first, last) = range.lines();
        for hunk in self
            .hunks(address)
            .await
            .iter()
            .filter(|hunk| hunk.start < last && first <= hunk.start + hunk.count.max(1))
            .take(1)
        {
            offers.extend(hunk_offers(address, hunk, "Sculler: "));
        }
        if range.start != range.end {
            let ask =
                |title, text: &str| offer(title, Command::Ask, json!({"text": text, "uri": address, "range": range}));
            offers.push(ask("Sculler: Explain", "Explain this code."));
            offers.push(ask(
                "Sculler: Write tests",
                "Write tests for this code, in the way that this project writes its tests.",
            ));
            offers.push(offer("Sculler: Add to chat", Command::AddToChat, json!({"uri": address, "range": range})));
        }
        if is_invoked {
            let is_busy = self.current_chat(Some(address)).is_some_and(|chat| chat.activity.borrow().is_some());
            offers.extend(is_busy.then(|| offer("Sculler: Stop", Command::Cancel, json!({"uri": address}))));
            offers.push(offer("Sculler: Open chat", Command::Chat, json!({"uri": address})));
        }
        offers
    }

    pub(in crate::lsp) async fn completions(
        self: &Arc<Self>,
        address: &str,
        at: Position,
    ) -> Option<lsp::CompletionList> {
        let document = self.documents.get(address).filter(|_| is_chat(address))?;
        let before = document.text.slice(Range { end: at, ..Range::default() });
        let typed = file::split(&before)?.1;
        let chat = {
            let _in_order = self.plain.order.lock().await;
            self.use_chat(Some(address), false).await.ok()?
        };
        let found = self.api.complete(&chat.session, typed).await.ok()?;
        let start = at.character.saturating_sub(self.client().encoding.width(&found.prefix));
        let range = lsp::Range::new(lsp::Position::new(at.line, start), lsp::Position::new(at.line, at.character));
        let items = found.items.into_iter().enumerate().map(|(rank, item)| lsp::CompletionItem {
            kind: Some(match item.kind {
                CompletionKind::Command => lsp::CompletionItemKind::KEYWORD,
                CompletionKind::File => lsp::CompletionItemKind::FILE,
                CompletionKind::Agent => lsp::CompletionItemKind::MODULE,
            }),
            text_edit: Some(lsp::TextEdit::new(range, item.label.clone()).into()),
            sort_text: Some(format!("{rank:03}")),
            detail: item.description,
            label: item.label,
            ..Default::default()
        });
        Some(lsp::CompletionList { is_incomplete: true, items: items.collect() })
    }
}

fn hunk_offers(address: &str, hunk: &Hunk, prefix: &str) -> [lsp::Command; 2] {
    let suffix = if prefix.is_empty() { "" } else { " this change" };
    [("Keep", Command::Keep), ("Revert", Command::Revert)].map(|(verb, command)| {
        offer(format!("{prefix}{verb}{suffix}"), command, json!({"uri": address, "hunk": hunk.id}))
    })
}

fn fix_offer(address: &str, selected: Range, diagnostics: &[lsp::Diagnostic]) -> Option<lsp::Command> {
    let line = |found: &lsp::Diagnostic| {
        format!("Line {}: {}", found.range.start.line + 1, text::shorten(&found.message, 1000))
    };
    let listed = diagnostics.iter().take(MAX_DIAGNOSTICS).map(line).collect::<Vec<_>>().join("\n");
    let mut argument = json!({"text": "Find what is wrong with this code, and fix it.", "uri": address, "range": selected, "quiet": true});
    if !listed.is_empty() {
        (argument["text"], argument["diagnostics"]) =
            ("Fix the problems that the editor reports here.".into(), listed.into());
    }
    (!diagnostics.is_empty() || selected.start != selected.end).then(|| offer("Sculler: Fix", Command::Ask, argument))
}

fn comment_offer(document: &Document, range: Range) -> Option<lsp::Command> {
    let whole =
        |line: u32| Range { start: Position { line, character: 0 }, end: Position { line, character: u32::MAX } };
    let is_request = |line: &Range| {
        let ending = document.text.ending_of(line.start.line as usize, 20);
        let words = ending.trim_end_matches(|c: char| c.is_whitespace() || "*/->}#)\"".contains(c)).strip_suffix("AI!");
        words.is_some_and(|words| !words.ends_with(char::is_alphanumeric))
    };
    let last = (range.lines().1 as u32 - 1).min(range.start.line.saturating_add(MAX_SCANNED_LINES));
    let line = (range.start.line..=last).map(whole).find(is_request)?;
    let name = document.path.as_deref().and_then(Path::file_name).unwrap_or_default().display();
    let text = format!("Do what the comment on line {} of {name} asks, then remove that comment.", line.start.line + 1);
    Some(offer(
        "Sculler: Do this",
        Command::Ask,
        json!({"text": text, "uri": document.uri, "range": line, "quiet": true}),
    ))
}
