//! From the engine's data to the protocol's. The same code serves events and history.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use similar::ChangeTag;

use super::types::*;
use crate::session::{
    self, Call, CallId, Detail, Diff, Input, MessageId, Outcome, Part, Preview, Prompt, Record, SessionState,
    typed_text,
};

#[derive(Default)]
pub struct Transcript {
    /// The calls of the latest reply.
    pub calls: HashMap<CallId, CallItem>,
}

impl Transcript {
    /// The items that a record adds or replaces.
    pub fn items(&mut self, seq: u64, record: &Record) -> Vec<Item> {
        match record {
            Record::Prompt(prompt) if prompt.is_from_user() => vec![user(seq, prompt)],
            Record::Said { id, text } => vec![Item::Text { id: id.to_string(), text: text.clone() }],
            Record::Reply(reply) => {
                self.calls = reply.calls().map(|call| (call.id.clone(), pending(call))).collect();
                let said = |text: String| Some(text).filter(|text| !text.is_empty());
                let reasoning =
                    said(reply.reasoning()).map(|text| Item::Reasoning { id: reasoning_id(&reply.id), text });
                let text = said(reply.text()).map(|text| Item::Text { id: reply.id.to_string(), text });
                reasoning.into_iter().chain(text).chain(reply.calls().map(pending).map(Item::Call)).collect()
            }
            Record::Started(call) => self.change(call, |call| call.status = CallStatus::Running),
            Record::TaskStarted(task) => self.change(&task.call, |call| call.child_id = Some(task.child.clone())),
            Record::Result(result) => self.change(&result.call, |call| {
                let exited_badly = matches!(result.output.detail, Some(Detail::Exit { code, .. }) if code != Some(0));
                call.status = if result.failed || exited_badly { CallStatus::Failed } else { CallStatus::Done };
                call.output = session::task_words(&result.output.text).unwrap_or(&result.output.text).into();
                call.diffs = result.output.diffs().iter().map(file_diff).collect();
            }),
            Record::Compacted(compaction) => {
                vec![Item::Summary { id: format!("summary_{seq}"), text: compaction.summary.clone() }]
            }
            Record::TurnEnded { outcome: Outcome::Failed(failure), .. } => {
                vec![Item::Notice {
                    id: format!("failure_{seq}"),
                    level: NoticeLevel::Error,
                    text: failure.to_string(),
                }]
            }
            _ => Vec::new(),
        }
    }

    fn change(&mut self, id: &CallId, change: impl FnOnce(&mut CallItem)) -> Vec<Item> {
        let Some(call) = self.calls.get_mut(id) else { return Vec::new() };
        change(call);
        vec![Item::Call(call.clone())]
    }
}

pub fn reasoning_id(message: &MessageId) -> String {
    format!("{message}_thought")
}

fn user(position: u64, prompt: &Prompt) -> Item {
    let (typed, attached): (Vec<&Part>, _) = prompt.parts.iter().partition(|part| matches!(part, Part::Text(_)));
    let name = |part| typed_text(std::slice::from_ref(part));
    let text = typed.into_iter().map(name).collect::<Vec<_>>().join("\n\n");
    Item::User { id: prompt.input.to_string(), position, text, attachments: attached.into_iter().map(name).collect() }
}

fn pending(call: &Call) -> CallItem {
    CallItem {
        id: call.id.to_string(),
        tool: call.name.clone(),
        title: call.card.title.clone(),
        kind: call.card.kind,
        status: CallStatus::Pending,
        path: call.card.path.as_ref().map(|path| path.to_string_lossy().into_owned()),
        line: call.card.line,
        output: String::new(),
        diffs: Vec::new(),
        child_id: None,
    }
}

/// The library's own unified form cannot start at a line other than the first.
fn file_diff(diff: &Diff) -> FileDiff {
    let old = diff.old.as_deref().unwrap_or_default();
    let compared =
        similar::TextDiff::configure().timeout(Duration::from_millis(200)).diff_lines(old, diff.new.as_str());
    let (mut unified, mut added, mut removed) = (String::new(), 0, 0);
    for hunk in compared.grouped_ops(3) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
        let span = |start: usize, end: usize| {
            format!("{},{}", (start + diff.first_line).saturating_sub(usize::from(start == end)), end - start)
        };
        let (before, after) =
            (span(first.old_range().start, last.old_range().end), span(first.new_range().start, last.new_range().end));
        unified += &format!("@@ -{before} +{after} @@\n");
        for change in hunk.iter().flat_map(|op| compared.iter_changes(op)) {
            added += usize::from(change.tag() == ChangeTag::Insert);
            removed += usize::from(change.tag() == ChangeTag::Delete);
            unified += &format!("{}{}\n", change.tag(), change.value().trim_end_matches(['\r', '\n']));
        }
    }
    FileDiff { path: diff.path.to_string_lossy().into_owned(), unified, added, removed }
}

pub fn ask(ask: &session::Ask, source: Option<String>) -> Ask {
    let (title, subject) = match &ask.subject {
        session::Subject::Permission(permission) => {
            let (command, diffs) = match &permission.preview {
                Preview::None => (None, Vec::new()),
                Preview::Command(command) => (Some(command.clone()), Vec::new()),
                Preview::Diffs(diffs) => (None, diffs.iter().map(file_diff).collect()),
            };
            let (reasons, always) = (permission.reasons.clone(), permission.always_label());
            (ask.card.title.clone(), Subject::Permission { reasons, command, diffs, always })
        }
        session::Subject::Confirmation(confirmation) => {
            let session::Confirmation { title, body, yes, no, .. } = confirmation.clone();
            (title, Subject::Confirmation { body, yes, no })
        }
        session::Subject::Questions(questions) => {
            (ask.card.title.clone(), Subject::Questions { questions: questions.clone() })
        }
    };
    Ask { id: ask.id.clone(), session: ask.session.clone(), title, source, subject }
}

pub fn waiting(inputs: &[Arc<Input>]) -> Vec<WaitingInput> {
    let describe = |input: &Arc<Input>| WaitingInput {
        input_id: input.id.clone(),
        delivery: input.delivery,
        text: typed_text(&input.parts),
    };
    inputs.iter().map(describe).collect()
}

pub fn session_info(state: &SessionState) -> SessionInfo {
    let (id, cwd, title) = (state.id.clone(), state.cwd.clone(), state.title.clone());
    SessionInfo { id, cwd, title, updated: state.updated, cost: state.cost }
}

pub fn usage(state: &SessionState) -> Usage {
    Usage { used: state.context_tokens, size: state.window, cost: state.cost }
}
