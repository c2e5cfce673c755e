//! `plan_enter` and `plan_exit`: the model proposes a change of agent, and the user decides.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Tool, ToolResult};
use crate::config::{files_below, read_text};
use crate::host::Folders;
use crate::session::{CallKind, Card, Confirmation, Output, Subject};

#[derive(Deserialize, JsonSchema)]
pub struct PlanEnter {}

impl Tool for PlanEnter {
    const NAME: &str = "plan_enter";
    const DESCRIPTION: &str = "Propose read-only plan mode, for a large or unclear change that should be agreed first.";

    fn card(&self, _: &Folders) -> Card {
        Card::new(CallKind::SwitchMode, "Switch to plan mode")
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        let body = "The model would like to work out a plan before it changes anything.";
        propose(Self::ACTION, "plan", "Switch to plan mode?", body.into(), cx).await?;
        Ok(Output::text("The user agreed. You are now in plan mode."))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct PlanExit {
    /// The plan in Markdown. Leave it out to show the newest plan file
    plan: Option<String>,
}

impl Tool for PlanExit {
    const NAME: &str = "plan_exit";
    const DESCRIPTION: &str = "Show the user the finished plan and ask to start building it.";

    fn card(&self, _: &Folders) -> Card {
        Card::new(CallKind::SwitchMode, "Leave plan mode")
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        let plan = self.plan.filter(|plan| !plan.trim().is_empty()).or_else(|| newest_plan(cx.folders()));
        let body = plan.unwrap_or_else(|| "The model wrote no plan file. Its plan is in the conversation.".into());
        propose(Self::ACTION, "build", "Leave plan mode and build this?", body, cx).await?;
        Ok(Output::text("The user approved the plan. You can edit now: carry it out."))
    }
}

async fn propose(
    action: &str,
    agent: &str,
    title: &str,
    body: String,
    cx: &Context<'_>,
) -> Result<(), super::ToolError> {
    Context::refuse_denied(&[cx.policy().judge(action, "*")])?;
    let confirmation = Confirmation {
        title: title.into(),
        body,
        yes: format!("Yes, switch to {agent}"),
        no: "No".into(),
        unattended: format!("To switch, run again with `--continue --agent {agent}`."),
    };
    cx.accept(cx.session.ask(cx.call, Subject::Confirmation(confirmation)).await)?;
    Ok(cx.session.switch_agent(agent).await?)
}

fn newest_plan(folders: &Folders) -> Option<String> {
    let places = [&folders.cwd, &folders.root]
        .into_iter()
        .flat_map(|base| [".sculler/plans", ".opencode/plans"].map(|plans| base.join(plans)));
    let plans = places.flat_map(|folder| files_below(&folder, |name| name.ends_with(".md")));
    let newest = plans.min_by_key(|plan| Reverse(plan.metadata().and_then(|metadata| metadata.modified()).ok()))?;
    Some(format!("{}\n\n{}", folders.display(&newest), read_text(&newest).ok()?))
}
