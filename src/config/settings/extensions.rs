//! What a user adds to Sculler: commands, MCP servers, skills, references and a search service.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CommandSettings {
    /// The prompt, with `$ARGUMENTS`, `$1`, `@file` and shell splices.
    pub template: String,
    pub description: Option<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub variant: Option<String>,
    /// Runs it in a subagent. The default is true if `agent` is a subagent.
    pub subtask: Option<bool>,
}

/// A local server has a `command`, and a remote one a `url`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct McpSettings {
    /// The program and its arguments.
    pub command: Vec<String>,
    pub cwd: Option<String>,
    pub environment: IndexMap<String, String>,
    pub url: Option<String>,
    pub headers: IndexMap<String, String>,
    pub enabled: Option<bool>,
    pub disabled: bool,
    /// Milliseconds that a call may go without progress.
    pub timeout: Option<u64>,
    /// Set for a server that an ACP client declares with the deprecated HTTP+SSE transport.
    #[serde(skip)]
    pub uses_sse_transport: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SkillSettings {
    /// More folders to look for skills in.
    pub paths: Vec<String>,
}

/// Has a `path` or a `repository`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReferenceSettings {
    pub path: Option<String>,
    /// `owner/repo`, `host/path` or a git address.
    pub repository: Option<String>,
    pub branch: Option<String>,
    /// The model is told only of references that have one.
    pub description: Option<String>,
    pub hidden: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SearchSettings {
    /// `searxng`, which needs `url`, or `brave`, which needs `apiKey`.
    pub provider: Option<String>,
    pub url: Option<String>,
    pub api_key: Option<String>,
}
