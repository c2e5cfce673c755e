//! The tools. Each is one file that declares its name, parameters, permission and display.

mod arguments;
mod bash;
mod before_command;
mod change;
mod context;
mod draft;
mod edit;
mod environment;
mod git_check;
mod glob;
mod grep;
mod html;
mod job;
mod list;
mod lsp;
pub mod matching;
mod mcp;
pub mod patch;
mod plan;
mod question;
mod read;
mod repo;
mod schema;
mod skill;
mod task;
mod todowrite;
mod webfetch;
mod websearch;
mod write;

use std::marker::PhantomData;
use std::sync::{Arc, LazyLock};

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use arguments::Arguments;
pub use bash::splice;
pub use context::{Context, Session};
pub use environment::{Environment, Memory, references};
pub use job::Job;
pub use lsp::{describe_diagnostics, may_see};
pub use mcp::{capped, is_deferred, server_tools};
pub use read::attach;
pub use skill::with_surroundings;
pub use task::Delegate;

use crate::host::Folders;
use crate::session::{Card, Failure, Output, ToolSpec};

#[derive(Debug)]
pub enum ToolError {
    /// The model is told, and the turn goes on.
    Failed(String),
    /// The user said no, which ends the turn.
    Refused,
    /// The model is told, and the turn ends so that the user can speak.
    Yield(String),
    Cancelled,
}

impl From<String> for ToolError {
    fn from(message: String) -> ToolError {
        ToolError::Failed(message)
    }
}

impl From<&str> for ToolError {
    fn from(message: &str) -> ToolError {
        ToolError::Failed(message.into())
    }
}

impl From<Failure> for ToolError {
    fn from(failure: Failure) -> ToolError {
        ToolError::Failed(failure.message)
    }
}

pub type ToolResult = Result<Output, ToolError>;

/// A tool is its parameters.
trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const DESCRIPTION: &str;
    /// The action that permission rules know it by.
    const ACTION: &str = Self::NAME;
    /// Whether it may run together with its neighbours in a reply.
    const IS_CONCURRENT: bool = false;
    /// Whether its output is costly to get again, and so is never cleared to save room.
    const IS_LASTING: bool = false;
    /// Parameters that are accepted but left out of the schema in each request, to keep it small.
    const UNLISTED_PARAMETERS: &[&str] = &[];

    fn is_available(_: &Environment) -> bool {
        true
    }

    fn card(&self, folders: &Folders) -> Card;

    fn run(self, cx: &Context) -> impl Future<Output = ToolResult> + Send;
}

/// A tool as the engine holds it.
pub struct Offered {
    pub spec: ToolSpec,
    pub action: String,
    pub is_concurrent: bool,
    pub is_lasting: bool,
    is_available: fn(&Environment) -> bool,
    handler: Box<dyn Handler>,
}

trait Handler: Send + Sync {
    /// Returns the schema of every accepted parameter, or `None` if the tool validates its own arguments.
    fn get_full_schema(&self) -> Option<&Value> {
        None
    }

    fn card(&self, arguments: Value, folders: &Folders) -> Option<Card>;

    fn run<'a>(&'a self, arguments: Value, cx: &'a Context) -> BoxFuture<'a, ToolResult>;
}

struct Typed<T> {
    full_schema: Value,
    tool: PhantomData<fn() -> T>,
}

impl<T: Tool> Handler for Typed<T> {
    fn get_full_schema(&self) -> Option<&Value> {
        Some(&self.full_schema)
    }

    fn card(&self, arguments: Value, folders: &Folders) -> Option<Card> {
        serde_json::from_value::<T>(arguments).ok().map(|tool| tool.card(folders))
    }

    fn run<'a>(&'a self, arguments: Value, cx: &'a Context) -> BoxFuture<'a, ToolResult> {
        let tool: Result<T, _> = serde_path_to_error::deserialize(arguments);
        Box::pin(
            async move { tool.map_err(|error| format!("Invalid arguments for {}: {error}", T::NAME))?.run(cx).await },
        )
    }
}

impl Offered {
    fn of<T: Tool>() -> Offered {
        let full_schema = schema::of::<T>();
        let parameters = schema::remove_properties(full_schema.clone(), T::UNLISTED_PARAMETERS);
        let spec = ToolSpec { name: T::NAME.into(), description: T::DESCRIPTION.into(), parameters };
        Offered {
            spec,
            action: T::ACTION.into(),
            is_concurrent: T::IS_CONCURRENT,
            is_lasting: T::IS_LASTING,
            is_available: T::is_available,
            handler: Box::new(Typed::<T> { full_schema, tool: PhantomData }),
        }
    }

    /// The only reader of a call's JSON `text`: the tool, its display and loop detection all use the result.
    pub fn normalize_arguments(&self, text: &str) -> Arguments {
        match self.handler.get_full_schema() {
            Some(schema) => Arguments::normalize(&self.spec.name, text, schema),
            None => Arguments::pass_through(text, &self.spec.parameters),
        }
    }

    /// `None` if the arguments do not fit.
    pub fn card(&self, arguments: &str, folders: &Folders) -> Option<Card> {
        let arguments = Some(self.normalize_arguments(arguments)).filter(|arguments| arguments.error.is_none())?;
        let normalized_arguments = arguments.is_converted.then(|| arguments.value.to_string());
        Some(Card { normalized_arguments, ..self.handler.card(arguments.value, folders)? })
    }

    pub async fn run(&self, cx: &Context<'_>) -> ToolResult {
        let arguments = self.normalize_arguments(&cx.call.arguments);
        let note = self.handler.get_full_schema().and_then(|schema| arguments.format_note(schema));
        let mut result = match arguments.error {
            Some(error) => Err(format!("Invalid arguments for {}: {error}.", self.spec.name).into()),
            None => self.handler.run(arguments.value, cx).await,
        };
        if let Some(note) = note
            && let Ok(Output { text, .. }) | Err(ToolError::Failed(text) | ToolError::Yield(text)) = &mut result
        {
            *text = format!("{}\n{note}", text.trim_end_matches('\n'));
        }
        result
    }
}

/// The tools that an agent has, in a fixed order. `subagents` are those that it may start, by name and description.
pub fn offered(env: &Environment, subagents: &[(&str, &str)]) -> Vec<Arc<Offered>> {
    let task = (!subagents.is_empty()).then(|| Arc::new(task::offer(subagents.iter().copied())));
    let own =
        builtin().iter().cloned().chain(task).filter(|tool| {
            (tool.is_available)(env) && env.has_tool(&tool.spec.name) && env.policy.offers(&tool.action)
        });
    own.chain(mcp::offer(env).into_iter().map(Arc::new)).collect()
}

pub fn list_builtin_names<'a>() -> impl Iterator<Item = &'a str> {
    builtin().iter().map(|tool| tool.spec.name.as_str()).chain(["task"])
}

fn builtin() -> &'static [Arc<Offered>] {
    static TOOLS: LazyLock<Vec<Arc<Offered>>> = LazyLock::new(|| {
        let tools = [
            Offered::of::<read::Read>(),
            Offered::of::<edit::Edit>(),
            Offered::of::<write::Write>(),
            Offered::of::<patch::ApplyPatch>(),
            Offered::of::<bash::Bash>(),
            Offered::of::<grep::Grep>(),
            Offered::of::<glob::Glob>(),
            Offered::of::<list::List>(),
            Offered::of::<lsp::Lsp>(),
            Offered::of::<todowrite::TodoWrite>(),
            Offered::of::<question::AskQuestions>(),
            Offered::of::<skill::LoadSkill>(),
            Offered::of::<webfetch::WebFetch>(),
            Offered::of::<websearch::WebSearch>(),
            Offered::of::<repo::RepoClone>(),
            Offered::of::<repo::RepoOverview>(),
            Offered::of::<mcp::ListResources>(),
            Offered::of::<mcp::ReadResource>(),
            Offered::of::<job::ManageJobs>(),
            Offered::of::<plan::PlanEnter>(),
            Offered::of::<plan::PlanExit>(),
        ];
        tools.map(Arc::new).into()
    });
    &TOOLS
}
