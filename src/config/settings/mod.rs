//! The keys that Sculler acts on, in OpenCode 1's spelling. The doc comments become the JSON Schema.

mod extensions;
mod provider;

pub use extensions::*;
pub use provider::*;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Effect;

/// Sculler's configuration, in OpenCode's format.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The model to use, as `provider/model` with an optional `#variant`.
    pub model: Option<String>,
    /// The agent that a new session starts with.
    pub default_agent: Option<String>,
    /// Agents by name. A built-in's name patches it.
    pub agent: IndexMap<String, AgentSettings>,
    /// Providers by id. A built-in's id patches it.
    pub provider: IndexMap<String, ProviderSettings>,
    /// If given, only these providers can be used.
    pub enabled_providers: Option<Vec<String>>,
    /// These providers cannot be used.
    pub disabled_providers: Vec<String>,
    #[serde(skip_deserializing)]
    #[schemars(!skip_deserializing, flatten)]
    rules: RuleKeys,
    /// Rules that can only deny, and that nothing overrides.
    #[serde(skip_deserializing)]
    #[schemars(!skip_deserializing)]
    policies: Vec<ListedRule>,
    /// Files, globs and URLs with more instructions for the model.
    pub instructions: Vec<String>,
    /// The shell that runs commands: bash, zsh or another with POSIX syntax.
    pub shell: Option<String>,
    /// How much of a tool's output the model sees.
    pub tool_output: OutputLimits,
    pub attachment: AttachmentSettings,
    /// The model that names sessions, unless the `title` agent has its own.
    pub small_model: Option<String>,
    /// Models that take over, in this order, when the retries of the one before are spent.
    pub fallback_models: Vec<String>,
    /// US dollars that a session and its subagents may spend before the user is asked.
    pub budget: Option<f64>,
    /// Follows what commands change, so that undo covers it. The default is true.
    pub snapshot: Option<bool>,
    pub compaction: CompactionSettings,
    /// Slash commands by name.
    pub command: IndexMap<String, CommandSettings>,
    /// MCP servers by name.
    pub mcp: IndexMap<String, McpSettings>,
    pub skills: SkillSettings,
    /// Folders and repositories that the model can read, by alias.
    pub references: IndexMap<String, ReferenceSettings>,
    pub websearch: SearchSettings,
    /// How many levels of subagents there can be. The default is 3.
    pub subagent_depth: Option<u32>,
    /// How many subagents of one session run at once. The default is 8.
    pub subagent_limit: Option<std::num::NonZeroU16>,
    /// Milliseconds after which a subagent moves to the background. The default is ten minutes.
    pub subagent_timeout: Option<u64>,
    pub experimental: Experimental,
}

/// Only the schema uses these: `rules.rs` reads them in the order written.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
struct RuleKeys {
    /// What is allowed, asked about or denied. The last matching rule wins.
    permission: Option<RuleTree<RuleTree<Effect>>>,
    /// The same as `permission`, as a list.
    permissions: Vec<ListedRule>,
    /// Tools switched on or off, before `permission` applies.
    tools: IndexMap<String, bool>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
#[expect(dead_code)]
enum RuleTree<T> {
    All(Effect),
    Each(IndexMap<String, T>),
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListedRule {
    pub action: String,
    pub resource: Option<String>,
    pub effect: Effect,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AgentSettings {
    /// `provider/model`, with an optional `#variant`.
    pub model: Option<String>,
    /// A preset of the model, usually a reasoning effort.
    pub variant: Option<String>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    /// Replaces the base system prompt.
    pub prompt: Option<String>,
    /// When to use this agent.
    pub description: Option<String>,
    pub mode: Option<Mode>,
    /// The mode of a new agent that sets none. The two spellings differ on it.
    #[schemars(skip)]
    pub default_mode: Option<Mode>,
    /// Keeps the agent out of menus.
    pub hidden: Option<bool>,
    pub color: Option<String>,
    /// The most model requests for one input.
    pub steps: Option<std::num::NonZeroU32>,
    pub disable: Option<bool>,
    /// The only tools that this agent has itself. Its subagents are not limited by it.
    pub toolset: Option<Vec<String>>,
    /// Provider options, such as `reasoningEffort`.
    pub options: Map<String, Value>,
    pub headers: IndexMap<String, String>,
    /// Fields added to each request as they are.
    pub body: Map<String, Value>,
    #[serde(skip_deserializing)]
    #[schemars(!skip_deserializing, flatten)]
    rules: RuleKeys,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Primary,
    Subagent,
    All,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct OutputLimits {
    pub max_lines: usize,
    pub max_bytes: usize,
}

impl Default for OutputLimits {
    fn default() -> Self {
        OutputLimits { max_lines: 2000, max_bytes: 50 * 1024 }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AttachmentSettings {
    pub image: ImageLimits,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ImageLimits {
    /// Shrinks an image that is past the limits, rather than refusing it.
    pub auto_resize: bool,
    pub max_width: u32,
    pub max_height: u32,
    pub max_base64_bytes: usize,
}

impl Default for ImageLimits {
    fn default() -> Self {
        ImageLimits { auto_resize: true, max_width: 2000, max_height: 2000, max_base64_bytes: 5 * 1024 * 1024 }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Experimental {
    /// Lets the turn go on after the user refuses an ask.
    pub continue_loop_on_deny: bool,
    /// Milliseconds that an MCP call may take, for servers that set no `timeout`.
    pub mcp_timeout: Option<u64>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CompactionSettings {
    /// Compacts when the window is nearly full. The default is true.
    pub auto: Option<bool>,
    /// Clears old tool output first. The default is true.
    pub prune: Option<bool>,
    /// Tokens of recent steps that a summary leaves as they are.
    pub preserve_recent_tokens: Option<u64>,
    /// The part of the window that is kept free.
    pub reserved: Option<Reserve>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number of tokens, or a share such as \"15%\"")]
pub enum Reserve {
    Tokens(u64),
    Percent(String),
}

pub fn schema() -> Value {
    schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Settings>().to_value()
}
