//! A session as a client draws it.

use std::path::PathBuf;

use super::wire;
use crate::session::{
    AskId, CallKind, Choices, Delivery, FailureKind, InputId, JobStatus, MenuItem, Outcome, Question, SessionId, Todo,
};

wire! { Serialize:
    /// `seq` counts 1, 2, 3 for each session, for as long as the server runs. A subagent's items come under its own id.
    pub struct Envelope {
        pub session_id: SessionId,
        pub seq: u64,
        pub event: Event,
    }

    /// It holds every event up to `seq` and none after. Hold those that come while you wait, then apply any past `seq`.
    pub struct Snapshot {
        pub session: SessionInfo,
        pub seq: u64,
        pub busy: bool,
        /// The latest page, with the text that is streaming now.
        pub items: Vec<Item>,
        pub earlier: Option<u64>,
        pub choices: Choices,
        pub commands: Vec<MenuItem>,
        pub usage: Usage,
        pub todos: Vec<Todo>,
        pub waiting: Vec<WaitingInput>,
        pub asks: Vec<Ask>,
        pub jobs: Vec<Job>,
    }

    #[serde(tag = "type", rename_all_fields = "camelCase")]
    pub enum Event {
        /// Replaces the item with this id, or else is appended.
        Item { item: Item },
        /// Appends to the `text` of a text or reasoning item, which it creates if need be, or to a call's `output`.
        Delta { id: String, channel: Channel, text: String },
        Busy { busy: bool },
        /// A failure also comes as a notice item. For `credentials`, offer to run `sculler auth login` in a terminal.
        TurnEnded { input_ids: Vec<InputId>, outcome: Ending, error: Option<String>, error_kind: Option<FailureKind> },
        Waiting { inputs: Vec<WaitingInput> },
        Todos { todos: Vec<Todo> },
        Usage { usage: Usage },
        Title { title: String },
        Choices { choices: Choices },
        Commands { commands: Vec<MenuItem> },
        /// The asks and jobs of subagents come on the root session.
        Ask { ask: Ask },
        AskClosed { ask_id: AskId },
        /// Replaces the job with this id, or adds it.
        Job { job: Job },
        /// The pending hunks may have changed.
        Changes,
        /// An undo, redo or rewind changed the history: open the session again.
        Reset,
    }

    #[derive(Copy, PartialEq)]
    pub enum Channel {
        Text,
        Reasoning,
        Output,
    }

    #[derive(Copy, PartialEq)]
    pub enum Ending {
        Done,
        Cancelled,
        Refused,
        #[serde(rename = "max_tokens")]
        MaxTokens,
        #[serde(rename = "max_steps")]
        MaxSteps,
        Declined,
        Failed,
    }

    #[serde(tag = "type")]
    pub enum Item {
        /// `position` names this prompt to rewind, fork and diff.
        User { id: String, position: u64, text: String, attachments: Vec<String> },
        /// Markdown, from the model or from Sculler itself.
        Text { id: String, text: String },
        Reasoning { id: String, text: String },
        Call(CallItem),
        Notice { id: String, level: NoticeLevel, text: String },
        /// What a compaction wrote.
        Summary { id: String, text: String },
    }

    #[schemars(inline)]
    pub struct CallItem {
        pub id: String,
        pub tool: String,
        pub title: String,
        pub kind: CallKind,
        pub status: CallStatus,
        pub path: Option<String>,
        pub line: Option<u32>,
        pub output: String,
        pub diffs: Vec<FileDiff>,
        pub child_id: Option<SessionId>,
    }

    #[derive(Copy, PartialEq)]
    pub enum CallStatus {
        Pending,
        Running,
        Done,
        Failed,
    }

    #[derive(Copy, PartialEq)]
    pub enum NoticeLevel {
        Info,
        Warning,
        Error,
    }

    pub struct FileDiff {
        pub path: String,
        /// The hunks alone, from the first `@@` on.
        pub unified: String,
        pub added: usize,
        pub removed: usize,
    }

    pub struct Ask {
        pub id: AskId,
        pub session: SessionId,
        pub title: String,
        /// The subagent that asks, as "explore: find the parser".
        pub source: Option<String>,
        pub subject: Subject,
    }

    #[serde(tag = "type")]
    pub enum Subject {
        /// `always` is that button's label, if it is on offer.
        Permission { reasons: Vec<String>, command: Option<String>, diffs: Vec<FileDiff>, always: Option<String> },
        /// Answer "once" for yes and "refuse" for no. `body` is plain text.
        Confirmation { body: String, yes: String, no: String },
        Questions { questions: Vec<Question> },
    }

    pub struct Job {
        /// A subagent's is its session's.
        pub id: String,
        /// The session that started it.
        pub parent_id: SessionId,
        pub kind: JobKind,
        pub title: String,
        pub agent: Option<String>,
        pub status: JobStatus,
        /// The title of its latest call.
        pub activity: Option<String>,
    }

    #[derive(Copy, PartialEq)]
    pub enum JobKind {
        Subagent,
        Command,
    }

    pub struct WaitingInput {
        pub input_id: InputId,
        pub delivery: Delivery,
        pub text: String,
    }

    pub struct SessionInfo {
        pub id: SessionId,
        pub cwd: PathBuf,
        pub title: Option<String>,
        /// Milliseconds since 1970.
        pub updated: i64,
        pub cost: f64,
    }

    /// Tokens in the window, the window's size (0 until known), and US dollars.
    pub struct Usage {
        pub used: u64,
        pub size: u64,
        pub cost: f64,
    }
}

impl Item {
    pub fn id(&self) -> &str {
        match self {
            Item::User { id, .. }
            | Item::Text { id, .. }
            | Item::Reasoning { id, .. }
            | Item::Call(CallItem { id, .. })
            | Item::Notice { id, .. }
            | Item::Summary { id, .. } => id,
        }
    }
}

impl From<&Outcome> for Ending {
    fn from(outcome: &Outcome) -> Ending {
        match outcome {
            Outcome::Done => Ending::Done,
            Outcome::Cancelled => Ending::Cancelled,
            Outcome::Refused => Ending::Refused,
            Outcome::MaxTokens => Ending::MaxTokens,
            Outcome::MaxSteps => Ending::MaxSteps,
            Outcome::Declined => Ending::Declined,
            Outcome::Failed(_) => Ending::Failed,
        }
    }
}
