//! A conversation as Markdown that only ever grows at its end.

use std::collections::HashMap;

use crate::api::types::{Ask, CallItem, CallStatus, Channel, Ending, Event, Item, Snapshot};
use crate::lsp::asks::{evidence, patch};
use crate::session::{CallKind, Todo};
use crate::text;

const MAX_QUOTED_BYTES: usize = 16 * 1024;
/// With these, a preview would fetch something.
const LOADING_TAGS: &[&str] = &[
    "<img", "<image", "<video", "<audio", "<source", "<iframe", "<object", "<embed", "<link", "<style", "<svg",
    "<script",
];

#[derive(Default)]
pub struct Markdown {
    pub text: String,
    is_replying: bool,
    is_in_list: bool,
    /// The id of the text that was streamed last.
    streamed: String,
    /// The marks of the code block that is open.
    fence: Option<String>,
    running: HashMap<String, CallStatus>,
    /// The diff that the user was last asked about, and the todo list as last shown.
    asked: String,
    todos: Vec<String>,
}

impl Markdown {
    pub fn of(snapshot: &Snapshot) -> Markdown {
        let mut markdown = Markdown { text: "# Sculler".into(), ..Markdown::default() };
        if snapshot.earlier.is_some() {
            markdown.note(&format!("`sculler sessions show {}` prints the earlier messages.", snapshot.session.id));
        }
        snapshot.items.iter().for_each(|item| markdown.item(item));
        markdown
    }

    pub fn take(&mut self, event: &Event) {
        match event {
            Event::Item { item } => self.item(item),
            Event::Delta { id, channel: Channel::Text, text } => {
                if self.streamed != *id {
                    self.begin_reply(false);
                    self.streamed.clone_from(id);
                }
                self.push(text);
            }
            Event::Ask { ask } => self.ask(ask),
            Event::Busy { busy: false } => self.running.clear(),
            Event::Todos { todos } => self.todos(todos),
            Event::TurnEnded { outcome, .. } => match outcome {
                Ending::Cancelled => self.note("Stopped."),
                Ending::MaxTokens => self.note("The reply was cut off by the model's output limit."),
                Ending::MaxSteps => self.note("The agent reached its step limit."),
                Ending::Declined => self.note("The model declined to answer."),
                Ending::Done | Ending::Refused | Ending::Failed => {}
            },
            _ => {}
        }
    }

    pub fn note(&mut self, words: &str) {
        self.begin_block(false);
        self.push(&format!("> {}", text::shorten(words.trim(), MAX_QUOTED_BYTES).replace('\n', "\n> ")));
    }

    fn item(&mut self, item: &Item) {
        match item {
            Item::User { text, attachments, .. } => {
                self.block("## You");
                self.is_replying = false;
                self.block(text);
                if !attachments.is_empty() {
                    self.note(&format!("With {}", attachments.join(", ")));
                }
            }
            Item::Text { id, text } if self.streamed != *id => {
                self.begin_reply(false);
                self.push(text);
            }
            Item::Call(call) => self.call(call),
            Item::Notice { text, .. } => self.note(text),
            Item::Summary { .. } => self.note("The conversation so far was summarised."),
            Item::Text { .. } | Item::Reasoning { .. } => {}
        }
    }

    fn call(&mut self, call: &CallItem) {
        let earlier = self.running.insert(call.id.clone(), call.status);
        if call.status == CallStatus::Pending || earlier == Some(call.status) {
            return;
        }
        if earlier.is_none_or(|status| status == CallStatus::Pending) {
            self.entry(&format!("{}{}", if call.kind == CallKind::Execute { "$ " } else { "" }, call.title));
        }
        let changes = patch(&call.diffs);
        if call.status == CallStatus::Failed {
            let last_words = call.output.trim_end().lines().last().unwrap_or_default();
            self.entry(&format!("{} failed: {last_words}", text::headline(&call.title, 40)));
        } else if !changes.is_empty() && changes != self.asked {
            self.quote("diff", &changes);
        }
    }

    fn ask(&mut self, ask: &Ask) {
        self.begin_reply(false);
        self.push(&format!("**Asking you:** {}", text::headline(&ask.title, 200)));
        if let Some((language, whole)) = evidence(&ask.subject) {
            self.block(&text::fenced(language, &whole));
            self.asked = whole;
        }
    }

    fn todos(&mut self, todos: &[Todo]) {
        let contents: Vec<String> = todos.iter().map(|todo| todo.content.clone()).collect();
        if !contents.is_empty() && std::mem::replace(&mut self.todos, contents.clone()) != contents {
            let line =
                |todo: &Todo| format!("- [{}] {}", if todo.status == "completed" { 'x' } else { ' ' }, todo.content);
            self.block(&todos.iter().map(line).collect::<Vec<_>>().join("\n"));
        }
    }

    fn entry(&mut self, words: &str) {
        self.begin_reply(true);
        self.push(&format!("- {}", text::code(&text::headline(words, 300))));
    }

    fn quote(&mut self, language: &str, words: &str) {
        self.block(&text::fenced(language, &text::shorten(words, MAX_QUOTED_BYTES)));
    }

    fn block(&mut self, words: &str) {
        self.begin_block(false);
        self.push(words);
    }

    fn begin_reply(&mut self, is_entry: bool) {
        if !std::mem::replace(&mut self.is_replying, true) {
            self.block("## Sculler");
        }
        self.begin_block(is_entry);
    }

    fn begin_block(&mut self, is_entry: bool) {
        if !self.text.ends_with('\n') {
            self.push("\n");
        }
        if let Some(fence) = self.fence.take() {
            self.text += &format!("{fence}\n");
        }
        if !(std::mem::replace(&mut self.is_in_list, is_entry) && is_entry) {
            self.text.push('\n');
        }
    }

    /// Outside code blocks, a backslash spoils whatever would load an image. Editors would rewrite a control character.
    fn push(&mut self, words: &str) {
        for c in words.chars().filter(|c| !c.is_control() || matches!(c, '\n' | '\t')) {
            let completes = |opening: &str| {
                let (start, last) = opening.split_at(opening.len() - 1);
                last.starts_with(c.to_ascii_lowercase())
                    && text::tail(&self.text, start.len()).eq_ignore_ascii_case(start)
            };
            if c == '\n' {
                self.mind_fence();
            } else if self.fence.is_none() && (completes("![") || LOADING_TAGS.iter().any(|tag| completes(tag))) {
                self.text.push('\\');
            }
            self.text.push(c);
        }
    }

    fn mind_fence(&mut self) {
        let line = self.text.rsplit('\n').next().unwrap_or_default().trim();
        let rest = line.trim_start_matches(if line.starts_with('~') { '~' } else { '`' });
        let marks = text::head(line, line.len() - rest.len());
        match &self.fence {
            Some(open) if marks.starts_with(open) && rest.is_empty() => self.fence = None,
            None if marks.len() >= 3 && !rest.contains('`') => self.fence = Some(marks.into()),
            _ => {}
        }
    }
}
