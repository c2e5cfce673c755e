//! The session's log. These types are the stored format: a change to them needs a migration.

use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CallId, CallResult, Change, Changed, InputId, MessageId, Part, Reply, Rewound, SessionId, Task, Usage};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Baseline(Baseline),
    /// What changed in the system context since the baseline.
    Context {
        text: String,
        values: SourceValues,
    },
    Prompt(Prompt),
    /// Sculler's own words to the model.
    Note(String),
    Reply(Reply),
    /// From here on the call may have had an effect.
    Started(CallId),
    Result(CallResult),
    Todos(Vec<Todo>),
    Selected(Selection),
    Titled(String),
    /// Requests from here on leave this out of everything earlier.
    Shed(Shed),
    /// Requests from here on leave out the output of these calls.
    Pruned(Vec<CallId>),
    /// Requests start here.
    Compacted(Compaction),
    /// Sculler's own words to the user.
    Said {
        id: MessageId,
        text: String,
    },
    /// What a subagent, a summary or a title cost.
    Spent {
        usage: Usage,
        cost: f64,
    },
    /// The user agreed to spend up to this many dollars.
    BudgetRaised(f64),
    /// The first of a fork's own records.
    Forked,
    TaskStarted(Task),
    TaskEnded {
        child: SessionId,
        outcome: Outcome,
    },
    /// A command that could write has started. A `Changed` record follows, unless Sculler dies first.
    Watching(CallId),
    /// A root session holds its subagents' too.
    Changed(Changed),
    /// What is still pending in these files, after the user kept or reverted some hunks.
    Reviewed(Vec<Change>),
    /// What an undo or a revert is about to do to files. It keeps what they held within reach.
    Replaced(Vec<Change>),
    Rewound(Box<Rewound>),
    TurnEnded {
        inputs: Vec<InputId>,
        outcome: Outcome,
    },
}

impl Record {
    /// Whether requests after it differ from those before in more than their end.
    pub fn is_reset(&self) -> bool {
        matches!(self, Record::Baseline(_) | Record::Shed(_) | Record::Pruned(_) | Record::Compacted(_))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Compaction {
    pub summary: String,
    /// What follows the summary word for word: the user's request, the todo list and the latest steps.
    pub kept: Vec<Arc<Record>>,
}

/// The value of each context source by its key. Null marks one that has gone.
pub type SourceValues = IndexMap<String, Value>;

/// The frozen start of every request until the next baseline.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Baseline {
    /// A digest of the agent's prompt and its tools.
    pub setup: String,
    pub system: String,
    pub values: SourceValues,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prompt {
    pub input: InputId,
    pub parts: Vec<Part>,
    /// The content of what `parts` mention, for the model alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attached: Vec<Part>,
    /// What the model reads in place of a slash command. Empty for one that the model has no part in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expansion: Option<String>,
}

impl Prompt {
    pub fn plain(input: &Input) -> Prompt {
        Prompt { input: input.id.clone(), parts: input.parts.clone(), attached: Vec::new(), expansion: None }
    }

    /// The parts that go to the model, after the expansion if there is one.
    pub fn for_model(&self) -> impl Iterator<Item = &Part> {
        let skipped = self.expansion.as_ref().map_or(0, |expansion| if expansion.is_empty() { usize::MAX } else { 1 });
        self.parts.iter().skip(skipped).chain(&self.attached)
    }

    /// False for news of a job, and for a command that Sculler answers itself.
    pub fn is_model_work(&self) -> bool {
        self.is_from_user() && self.expansion.as_deref() != Some("")
    }

    pub fn is_from_user(&self) -> bool {
        !matches!(self.parts.first(), Some(Part::Report(_)))
    }

    /// For input that no read rule has judged. Its files are named, and their content is left out.
    pub fn unscreened(input: &Input) -> Prompt {
        let mut prompt = Prompt::plain(input);
        for part in &mut prompt.parts {
            if let Part::Resource { uri, .. } = part
                && (uri.starts_with("file:") || uri.starts_with('/'))
            {
                *part = Part::Link { name: uri.rsplit('/').next().unwrap_or_default().to_owned(), uri: uri.clone() };
            }
        }
        prompt
    }
}

/// Accepted input that has not reached the model yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    pub id: InputId,
    pub delivery: Delivery,
    pub parts: Vec<Part>,
}

impl Input {
    pub fn new(delivery: Delivery, parts: Vec<Part>) -> Input {
        Input { id: InputId::mint(), delivery, parts }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// Joins the running turn at its next step.
    Steer,
    /// Starts its own turn.
    Queue,
    /// Joins the running turn or the next, and starts none.
    Aside,
}

/// What the user chose. Whatever is unset follows the agent and the config.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    pub agent: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shed {
    Reasoning,
    Images,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Todo {
    pub content: String,
    pub status: String,
    pub priority: String,
}

/// How a turn ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    Cancelled,
    /// The user said no to an ask.
    Refused,
    MaxTokens,
    MaxSteps,
    /// The model or its provider would not answer.
    Declined,
    Failed(Failure),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl ToString) -> Failure {
        Failure { kind, message: message.to_string() }
    }

    pub fn invalid(message: impl ToString) -> Failure {
        Failure::new(FailureKind::Invalid, message)
    }

    pub fn internal(message: impl ToString) -> Failure {
        Failure::new(FailureKind::Internal, message)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// There is no model, or its key is missing or wrong.
    Credentials,
    Config,
    Provider,
    /// The caller asked for something that cannot be.
    Invalid,
    UnknownSession,
    Internal,
}
