//! The fold of a session's log: all that is needed to open it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{CallId, InputId, Live, Parentage, Record, Selection, SessionId, Todo, Undone, Usage, typed_text};
use crate::text;

pub const MAX_TITLE_BYTES: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SessionState {
    pub id: SessionId,
    pub cwd: PathBuf,
    /// More workspace folders, from the editor.
    pub folders: Vec<PathBuf>,
    /// The session's own rules, as the client wrote them.
    pub permission: serde_json::Value,
    pub parentage: Option<Parentage>,
    /// `None` until the first prompt.
    pub title: Option<String>,
    /// Milliseconds since the Unix epoch.
    pub created: i64,
    pub updated: i64,
    /// The sequence number of the last record.
    pub seq: u64,
    /// Requests need only the records after this one.
    pub history_after: u64,
    pub selection: Selection,
    pub todos: Vec<Todo>,
    /// These two include every subagent's.
    pub usage: Usage,
    pub cost: f64,
    /// What the user has agreed to spend, once past the configured budget.
    pub budget: Option<f64>,
    /// The size of the last request and its reply.
    pub context_tokens: u64,
    pub window: u64,
    /// Inputs whose turn has not ended.
    pub open_inputs: Vec<InputId>,
    pub open_calls: Vec<OpenCall>,
    /// Children whose work has not ended.
    pub open_tasks: Vec<SessionId>,
    #[serde(default)]
    pub undone: Undone,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenCall {
    pub id: CallId,
    pub started: bool,
}

impl SessionState {
    pub fn new(cwd: PathBuf, folders: Vec<PathBuf>) -> SessionState {
        let now = jiff::Timestamp::now().as_millisecond();
        SessionState {
            id: SessionId::mint(),
            cwd,
            folders,
            permission: serde_json::Value::Null,
            parentage: None,
            title: None,
            history_after: 0,
            budget: None,
            window: 0,
            open_tasks: Vec::new(),
            undone: Undone::default(),
            created: now,
            updated: now,
            seq: 0,
            selection: Selection::default(),
            todos: Vec::new(),
            usage: Usage::default(),
            cost: 0.0,
            context_tokens: 0,
            open_inputs: Vec::new(),
            open_calls: Vec::new(),
        }
    }

    pub fn updated_at(&self) -> jiff::Timestamp {
        jiff::Timestamp::from_millisecond(self.updated).unwrap_or_default()
    }

    pub fn usage_event(&self) -> Live {
        Live::Usage { used: self.context_tokens, size: self.window, cost: self.cost }
    }

    pub fn apply(&mut self, record: &Record) {
        self.seq += 1;
        match record {
            Record::Prompt(prompt) => {
                self.open_inputs.push(prompt.input.clone());
                if prompt.is_model_work() {
                    self.undone.redo.clear();
                    self.title.get_or_insert_with(|| text::headline(&typed_text(&prompt.parts), MAX_TITLE_BYTES));
                }
            }
            Record::Reply(reply) => {
                self.open_calls.extend(reply.calls().map(|call| OpenCall { id: call.id.clone(), started: false }));
                self.cost += reply.cost;
                self.window = reply.window;
                if let Some(usage) = reply.usage {
                    self.usage += usage;
                    self.context_tokens = usage.input.saturating_add(usage.output);
                }
            }
            Record::Started(id) => {
                self.open_calls.iter_mut().filter(|call| call.id == *id).for_each(|call| call.started = true);
            }
            Record::Result(result) => self.open_calls.retain(|call| call.id != result.call),
            Record::Todos(todos) => self.todos.clone_from(todos),
            Record::Selected(selection) => self.selection.clone_from(selection),
            Record::Titled(title) => self.title = Some(title.clone()),
            Record::TurnEnded { inputs, .. } => self.open_inputs.retain(|input| !inputs.contains(input)),
            Record::Compacted(_) => {
                self.history_after = self.seq - 1;
                self.undone.redo.clear();
            }
            Record::Rewound(rewound) => {
                let to = rewound.to.clone();
                (self.undone, self.history_after, self.todos) = (to.undone, to.history_after, to.todos);
                self.undone.redo.extend((!rewound.is_redo).then_some(self.seq));
            }
            Record::Spent { usage, cost } => {
                self.usage += *usage;
                self.cost += cost;
            }
            Record::BudgetRaised(dollars) => self.budget = Some(*dollars),
            Record::TaskStarted(task) => self.open_tasks.push(task.child.clone()),
            Record::TaskEnded { child, .. } => self.open_tasks.retain(|open| open != child),
            Record::Baseline(_)
            | Record::Context { .. }
            | Record::Note(_)
            | Record::Shed(_)
            | Record::Pruned(_)
            | Record::Said { .. }
            | Record::Watching(_)
            | Record::Changed(_)
            | Record::Reviewed(_)
            | Record::Replaced(_)
            | Record::Forked => {}
        }
    }
}
