//! Finds valid config that has no effect. Only `sculler doctor` runs these checks, so a turn does not pay for them.

mod agents;
mod names;
mod paths;
mod providers;
mod rules;

use crate::config::{Config, Origin, Problem, Severity};
use crate::engine::{Engine, Resolved, Workspace};
use crate::host::Folders;
use crate::host::process::SearchPath;

impl Engine {
    pub async fn audit_config(&self, workspace: &Workspace, resolved: &Resolved) -> Vec<Problem> {
        let config = &resolved.config;
        let workspace_paths = Folders::new(&self.dirs, &workspace.cwd, &[]);
        let mut problems = rules::find_shadowed_rules(config);
        problems.extend(rules::find_unmatchable_path_rules(config, &workspace_paths));
        problems.extend(rules::find_malformed_resource_rules(config));
        problems.extend(paths::find_unmatched_paths(config, &workspace_paths));
        if !config.settings.mcp.is_empty() {
            let search_path = SearchPath::load().await;
            problems.extend(paths::find_missing_mcp_programs(config, &workspace.cwd, &search_path));
        }
        problems.extend(providers::find_unusable_models(resolved, &self.dirs).await);
        problems.extend(agents::find_agent_problems(workspace, resolved));
        problems.extend(names::find_misspelled_names(resolved));
        problems
    }
}

fn create_warning(origin: &Origin, message: String) -> Problem {
    Problem { severity: Severity::Warning, origin: origin.clone(), message }
}

/// The file and line that last set a value at or under `keys`.
fn find_origin(config: &Config, keys: &[&str]) -> Origin {
    let entry = config.shown.iter().rfind(|entry| entry.keys().starts_with(keys));
    Origin { key: keys.join("."), ..entry.map_or_else(|| Origin::named("config"), |entry| entry.origin.clone()) }
}
