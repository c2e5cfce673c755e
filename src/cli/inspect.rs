//! The commands that list what Sculler would work with: models, agents and config.

use super::args::ConfigCommand;
use super::here;
use super::output::{say, table, warn};
use crate::config::{self, Mode, Severity};
use crate::engine::{Engine, Resolved, Workspace};
use crate::session::Failure;
use crate::text;

pub async fn models(engine: &Engine, refresh: bool) -> Result<(), Failure> {
    if refresh {
        warn(format!("Fetched the catalog: {}.", text::count(engine.refresh_catalog().await?, "provider")));
    }
    let rows = here(engine)?.models().await?.into_iter().map(|model| {
        vec![
            model.reference,
            model.window.map(|window| format!("{window} tokens")).unwrap_or_default(),
            model.price.map(|(input, output)| format!("${input}/${output} per million")).unwrap_or_default(),
            model.efforts.join(" "),
            if model.is_default { "(default)".into() } else { String::new() },
        ]
    });
    table(&rows.collect::<Vec<_>>());
    Ok(())
}

pub async fn agents(workspace: &Workspace) -> Result<(), Failure> {
    let resolved = workspace.inspect().await;
    let default = resolved.agents.default_agent().map(|agent| &agent.name);
    let rows = resolved.agents.list().map(|agent| {
        let mode = match agent.mode() {
            _ if agent.is_hidden() => "hidden",
            Mode::Primary => "primary",
            Mode::Subagent => "subagent",
            Mode::All => "all",
        };
        let role = if Some(&agent.name) == default { format!("{mode}, default") } else { mode.into() };
        let description = text::headline(agent.settings.description.as_deref().unwrap_or_default(), 100);
        vec![agent.name.clone(), role, agent.settings.model.clone().unwrap_or_default(), description]
    });
    table(&rows.collect::<Vec<_>>());
    report_problems(&resolved)
}

pub async fn config(workspace: &Workspace, command: ConfigCommand) -> Result<(), Failure> {
    if let ConfigCommand::Schema = command {
        say(format!("{:#}", config::schema()));
        return Ok(());
    }
    let resolved = workspace.inspect().await;
    let config = &resolved.config;
    for entry in config.shown.iter().filter(|entry| !entry.is_under("agent.*.default_mode")) {
        say(format!("{} = {}  # {}", entry.path.join("."), entry.value, entry.origin));
    }
    for rule in &config.rules {
        say(format!("rule: {rule}{}  # {}", if rule.untrusted { ", only where it tightens" } else { "" }, rule.origin));
    }
    for rule in config.ceilings.iter().flatten() {
        say(format!("limit: {rule}  # {}", rule.origin));
    }
    if config.sources.is_empty() && config.problems.is_empty() {
        warn("There is no config, so the defaults apply.");
    }
    report_problems(&resolved)
}

fn report_problems(resolved: &Resolved) -> Result<(), Failure> {
    resolved.config.problems_of(Severity::Warning).for_each(warn);
    if resolved.config.withheld.is_some() {
        warn("Some of this checkout's config is held back. `sculler trust` shows it.");
    }
    resolved.check()
}
