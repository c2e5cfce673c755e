//! The parameters and results of the client's requests.

use std::path::PathBuf;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::{Ask, Envelope, Item, Job, SessionInfo, Usage, WaitingInput, wire};
use crate::config::Mode;
use crate::session::{Answer, AskId, InputId, MenuItem, Scope, SessionId};

wire! { Deserialize:
    pub struct InWorkspace {
        /// A workspace folder. Like every path here, it is absolute.
        pub cwd: PathBuf,
    }

    pub struct OfSession {
        pub session_id: SessionId,
    }

    pub struct ListParams {
        pub cwd: Option<PathBuf>,
        pub cursor: Option<String>,
    }

    pub struct HistoryParams {
        pub session_id: SessionId,
        /// The `earlier` of a snapshot or a page.
        pub before: u64,
    }

    pub struct EventsParams {
        pub session_id: SessionId,
        pub after: u64,
    }

    pub struct RenameParams {
        pub session_id: SessionId,
        pub title: String,
    }

    pub struct PromptParams {
        pub session_id: SessionId,
        /// Slash commands are ordinary text.
        pub text: String,
        #[serde(default)]
        pub attachments: Vec<Attachment>,
        /// The default is steer. When the session is idle, both start a turn.
        pub delivery: Option<PromptDelivery>,
    }

    pub enum PromptDelivery {
        Steer,
        Queue,
    }

    #[serde(tag = "type", rename_all_fields = "camelCase")]
    pub enum Attachment {
        /// The server reads it, unsaved text included. Lines are from 1, inclusive.
        File { path: PathBuf, first_line: Option<usize>, last_line: Option<usize> },
        /// Such as a file's diagnostics, or a buffer with no file.
        Text { name: String, text: String },
        /// `data` is Base64.
        Image { mime: String, data: String },
    }

    pub struct InlineEditParams {
        pub session_id: SessionId,
        pub path: PathBuf,
        /// From 1, inclusive.
        pub first_line: usize,
        pub last_line: usize,
        pub instruction: String,
    }

    pub struct ConfigureParams {
        pub session_id: SessionId,
        pub agent: Option<String>,
        pub model: Option<String>,
        pub effort: Option<String>,
    }

    pub struct CompleteParams {
        pub session_id: SessionId,
        /// The input up to the cursor.
        pub text: String,
    }

    pub struct OfInput {
        pub session_id: SessionId,
        pub input_id: InputId,
    }

    pub struct AnswerParams {
        pub ask_id: AskId,
        pub answer: Answer,
    }

    pub struct OfJob {
        /// The root's.
        pub session_id: SessionId,
        pub job_id: String,
    }

    pub struct OfAgent {
        pub cwd: PathBuf,
        pub name: String,
    }

    pub struct UpdateAgentParams {
        pub cwd: PathBuf,
        pub name: String,
        /// An agent's config keys.
        #[serde(default)]
        pub patch: Map<String, Value>,
    }

    pub struct RevokeParams {
        pub cwd: PathBuf,
        /// Without it, all.
        pub approval: Option<Scope>,
    }

    pub struct TrustParams {
        pub cwd: PathBuf,
        pub trusted: bool,
        /// From the status that the user was shown. It is needed to give trust.
        pub digest: Option<String>,
    }
}

wire! { Serialize:
    pub struct Empty {}

    pub struct Sessions {
        pub sessions: Vec<SessionInfo>,
        pub cursor: Option<String>,
    }

    pub struct Page {
        /// Oldest first.
        pub items: Vec<Item>,
        pub earlier: Option<u64>,
    }

    pub struct Events {
        #[schemars(with = "Vec<Envelope>")]
        pub events: Vec<Box<RawValue>>,
        /// They are no longer held: open the session again.
        pub reset: bool,
    }

    pub struct Submitted {
        pub input_id: InputId,
    }

    pub struct Completions {
        /// The end of the text, which an item's `label` replaces.
        pub prefix: String,
        pub items: Vec<Completion>,
    }

    pub struct Completion {
        pub label: String,
        pub kind: CompletionKind,
        pub description: Option<String>,
    }

    #[derive(Copy)]
    pub enum CompletionKind {
        Command,
        File,
        Agent,
    }

    pub struct Inputs {
        pub inputs: Vec<WaitingInput>,
    }

    pub struct Withdrawn {
        pub withdrawn: bool,
    }

    pub struct Asks {
        pub asks: Vec<Ask>,
    }

    pub struct Accepted {
        pub accepted: bool,
    }

    pub struct Jobs {
        pub jobs: Vec<Job>,
    }

    pub struct Stopped {
        pub stopped: bool,
    }

    pub struct Commands {
        pub commands: Vec<MenuItem>,
    }

    /// The counts of tokens include every subagent's.
    pub struct Spending {
        pub usage: Usage,
        pub input: u64,
        pub output: u64,
        pub cache_read: u64,
        pub cache_write: u64,
    }

    pub struct Agents {
        pub agents: Vec<Agent>,
    }

    pub struct Agent {
        pub name: String,
        pub description: Option<String>,
        pub mode: Mode,
        pub hidden: bool,
        pub color: Option<String>,
        pub model: Option<String>,
        pub variant: Option<String>,
        pub temperature: Option<f64>,
        pub steps: Option<u32>,
        pub toolset: Option<Vec<String>>,
        pub prompt: String,
    }

    pub struct Models {
        pub models: Vec<Model>,
    }

    pub struct Model {
        pub id: String,
        pub window: Option<u64>,
        /// US dollars for a million tokens.
        pub input_price: Option<f64>,
        pub output_price: Option<f64>,
        pub efforts: Vec<String>,
        pub default: bool,
    }

    pub struct Approvals {
        pub approvals: Vec<Scope>,
    }

    pub struct Revoked {
        pub revoked: usize,
    }

    pub struct Trust {
        /// The settings of the checkout that are held back until it is trusted.
        pub withheld: Vec<String>,
        pub digest: Option<String>,
    }

    pub struct McpServers {
        pub servers: Vec<McpServer>,
    }

    pub struct McpServer {
        pub name: String,
        /// Why it cannot be used now.
        pub trouble: Option<String>,
        pub tools: Vec<String>,
    }
}
