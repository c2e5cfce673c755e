//! Misspelled tool, subagent and provider names.
//!
//! An unknown name can belong to an MCP tool, another project's agent or a catalog provider, so only near misses of a
//! known name are reported.

use super::{create_warning, find_origin};
use crate::config::{Origin, Problem, USE_PROVIDER};
use crate::engine::Resolved;
use crate::permission::matches;
use crate::provider::{BUILTIN, local};
use crate::text;
use crate::tool;

pub fn find_misspelled_names(resolved: &Resolved) -> Vec<Problem> {
    let config = &resolved.config;
    let tool_names: Vec<&str> = tool::list_builtin_names().collect();
    let agent_names: Vec<&str> = resolved.agents.list().map(|agent| agent.name.as_str()).collect();
    let provider_ids: Vec<&str> = (config.settings.provider.keys().map(String::as_str))
        .chain(BUILTIN.iter().map(|provider| provider.id))
        .chain(local::list_server_ids())
        .collect();

    let mut problems = Vec::new();
    for (agent_name, agent) in &config.settings.agent {
        let origin = find_origin(config, &["agent", agent_name, "toolset"]);
        problems.extend(agent.toolset.iter().flatten().filter_map(|name| check_name(name, &tool_names, &origin)));
    }
    for rule in config.rules.iter().filter(|rule| rule.action == "task") {
        problems.extend(check_name(&rule.resource, &agent_names, &rule.origin));
    }
    for rule in config.ceilings.iter().flatten().filter(|rule| rule.action == USE_PROVIDER) {
        problems.extend(check_name(&rule.resource, &provider_ids, &rule.origin));
    }
    problems
}

fn check_name(pattern: &str, known_names: &[&str], origin: &Origin) -> Option<Problem> {
    // Short names are too close to each other: `zai` and `xai` are both providers.
    if pattern.len() <= 3 || known_names.iter().any(|name| matches(pattern, name)) {
        return None;
    }
    let intended = text::nearest(pattern, known_names.iter().copied())?;
    Some(create_warning(origin, format!("`{pattern}` matches no known name; did you mean `{intended}`?")))
}
