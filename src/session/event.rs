//! What a front end hears from the engine.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Ask, AskId, CallId, Input, InputId, MessageId, Record};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Stored {
        seq: u64,
        record: Arc<Record>,
    },
    Live(Live),
    Asked(Arc<Ask>),
    AskClosed(AskId),
    /// These inputs will not run now: they were withdrawn, or wait for the next prompt.
    Shelved(Vec<InputId>),
    Choices(Arc<Choices>),
    Commands(Arc<Vec<MenuItem>>),
    /// The input that can still be withdrawn has changed.
    Waiting(Vec<Arc<Input>>),
    /// A background command has started or ended. For a subagent there are records.
    Job(JobState),
    Busy,
    /// No turn runs, none waits, and no subagent is at work.
    Idle,
}

/// Never stored.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Live {
    Text {
        message: MessageId,
        text: String,
    },
    Reasoning {
        message: MessageId,
        text: String,
    },
    /// New output from a running command.
    Output {
        call: CallId,
        text: String,
    },
    Notice {
        level: Level,
        text: String,
    },
    Title(String),
    Usage {
        used: u64,
        size: u64,
        cost: f64,
    },
    /// The store took no more records, so the turn ends without its last one.
    Aborted {
        inputs: Vec<InputId>,
        failure: super::Failure,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Warning,
}

#[derive(Clone, Debug, Serialize)]
pub struct JobState {
    pub id: String,
    pub title: String,
    pub is_subagent: bool,
    pub status: JobStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobStatus {
    Running,
    Done,
    Failed,
    Stopped,
}

/// The menus of a session, and what is in force.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Choices {
    pub agent: Menu,
    pub model: Menu,
    pub effort: Menu,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Menu {
    pub current: String,
    pub items: Vec<MenuItem>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct MenuItem {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}
