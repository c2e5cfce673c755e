use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Offered, Tool, ToolResult};
use crate::host::Folders;
use crate::session::{CallKind, Card};
use crate::text;

#[derive(Deserialize, JsonSchema)]
pub struct Delegate {
    /// 3 to 5 words
    pub description: String,
    pub prompt: String,
    pub subagent_type: String,
    /// Continue or steer this subagent
    pub task_id: Option<String>,
    /// Return at once; the result comes later
    #[serde(default)]
    pub background: bool,
    /// Give it this whole conversation
    #[serde(default)]
    pub fork: bool,
    /// The slash command that started it.
    pub command: Option<String>,
}

impl Tool for Delegate {
    const NAME: &str = "task";
    const DESCRIPTION: &str = "Hand a self-contained job to a subagent. It sees only your prompt, and only you see its \
        answer. Calls in one reply run in parallel: give them different files. Types:";
    const IS_CONCURRENT: bool = true;
    const IS_LASTING: bool = true;
    const UNLISTED_PARAMETERS: &[&str] = &["command"];

    fn card(&self, _: &Folders) -> Card {
        let command = self.command.as_ref().map(|command| format!(" ({command})")).unwrap_or_default();
        Card::new(
            CallKind::Think,
            text::headline(&format!("{}: {}{command}", self.subagent_type, self.description), 200),
        )
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        cx.session.delegate(self, cx).await
    }
}

/// The tool, for a caller that may use these agents, each given by name and description.
pub fn offer<'a>(agents: impl Iterator<Item = (&'a str, &'a str)>) -> Offered {
    let mut tool = Offered::of::<Delegate>();
    tool.spec
        .description
        .extend(agents.map(|(name, description)| format!("\n- {name}: {}", text::shorten(description, 1000))));
    tool
}
