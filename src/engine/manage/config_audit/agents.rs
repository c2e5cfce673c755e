//! Agent settings that leave Sculler unable to edit, or that refer to no agent.

use super::{create_warning, find_origin};
use crate::agent::Agent;
use crate::config::{Effect, Mode, Origin, Problem};
use crate::engine::{Resolved, Workspace};
use crate::permission::{Policy, matches};
use crate::text;

pub fn find_agent_problems(workspace: &Workspace, resolved: &Resolved) -> Vec<Problem> {
    let config = &resolved.config;
    let mut problems = Vec::new();
    if !resolved.agents.list().any(|agent| agent.is_selectable() && can_edit(workspace, resolved, agent)) {
        let message = "no agent can edit files: each one is disabled, is denied `edit`, or has no editing tool in \
                       its `toolset`. `sculler permissions explain edit <path>` shows the rule that applies";
        problems.push(create_warning(&Origin::named("config"), message.into()));
    }
    for (name, command) in &config.settings.command {
        if let Some(agent) = command.agent.as_ref().filter(|agent| resolved.agents.get(agent).is_none()) {
            let origin = find_origin(config, &["command", name, "agent"]);
            problems.push(create_warning(&origin, format!("the agent `{agent}` is not defined or is disabled")));
        }
    }
    // Rules under a misspelled name define a new agent, and leave the intended one unrestricted.
    for agent in resolved.agents.list().filter(|agent| agent.settings.prompt.is_none()) {
        let other_names =
            resolved.agents.list().filter(|other| other.settings.prompt.is_some()).map(|other| &*other.name);
        let rule = config.rules.iter().find(|rule| rule.agent.as_ref() == Some(&agent.name));
        if let Some((rule, intended)) = rule.zip(text::nearest(&agent.name, other_names)) {
            let message = format!("this rule applies to a new agent `{}`; did you mean `{intended}`?", agent.name);
            problems.push(create_warning(&rule.origin, message));
        }
    }
    problems
}

/// Whether `agent` can edit a file other than a plan, itself or through a subagent.
fn can_edit(workspace: &Workspace, resolved: &Resolved, agent: &Agent) -> bool {
    let policy = build_policy(workspace, resolved, agent);
    let can_delegate_edits = |subagent: &Agent| {
        subagent.mode() != Mode::Primary
            && policy.judge("task", &subagent.name).effect != Effect::Deny
            && has_editing_tool(subagent)
            && build_policy(workspace, resolved, subagent).offers("edit")
    };
    policy.offers("edit")
        && (has_editing_tool(agent)
            || (has_tool(agent, "task") && resolved.agents.list().any(|subagent| can_delegate_edits(subagent))))
}

/// The policy of `agent` without the built-in rules that allow plan files.
fn build_policy(workspace: &Workspace, resolved: &Resolved, agent: &Agent) -> Policy {
    let mut agent = agent.clone();
    agent.rules.retain(|rule| rule.action != "edit" || rule.effect == Effect::Deny);
    workspace.policy(&resolved.config, &agent, &[])
}

fn has_editing_tool(agent: &Agent) -> bool {
    ["edit", "write", "apply_patch"].iter().any(|tool| has_tool(agent, tool))
}

fn has_tool(agent: &Agent, tool: &str) -> bool {
    agent.settings.toolset.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| matches(pattern, tool)))
}
