//! Configured paths that match nothing.

use std::path::Path;

use super::{create_warning, find_origin};
use crate::config::{Config, ListedPath, McpSettings, PathList, Problem, resolve_skill_directories};
use crate::context::find_instruction_files;
use crate::host::Folders;
use crate::host::process::{self, SearchPath};

pub fn find_unmatched_paths(config: &Config, workspace_paths: &Folders) -> Vec<Problem> {
    let cwd = &workspace_paths.cwd;
    let has_match = |path: &ListedPath| match path.list {
        PathList::Instructions => !find_instruction_files(path, workspace_paths).is_empty(),
        PathList::Skills => resolve_skill_directories(path, cwd).any(|(directory, _)| directory.is_dir()),
    };
    let describe_path = |path: &ListedPath| {
        let mut bases = vec![cwd.display().to_string()];
        bases.extend(path.config_directory.iter().filter(|base| *base != cwd).map(|base| base.display().to_string()));
        let location =
            if Path::new(&path.pattern).is_relative() { format!(" in {}", bases.join(" or ")) } else { String::new() };
        create_warning(&path.origin, format!("`{}` matches nothing{location}", path.pattern))
    };
    let mut problems: Vec<Problem> =
        config.listed_paths.iter().filter(|path| !has_match(path)).map(describe_path).collect();

    let settings = &config.settings;
    let references =
        settings.references.iter().map(|(alias, reference)| (["references", alias, "path"], &reference.path));
    let servers = list_enabled_servers(config).map(|(name, server)| (["mcp", name, "cwd"], &server.cwd));
    for (keys, path) in references.chain(servers) {
        if let Some(path) = path.as_ref().filter(|path| !cwd.join(path).exists()) {
            problems.push(create_warning(&find_origin(config, &keys), format!("`{path}` does not exist")));
        }
    }

    if let Some(configured) = &settings.shell {
        let shell = process::shell(Some(configured));
        let origin = find_origin(config, &["shell"]);
        if shell != Path::new(configured) {
            let message = format!("`{configured}` is not a POSIX shell, so commands run in {}", shell.display());
            problems.push(create_warning(&origin, message));
        } else if shell.is_absolute() && !shell.exists() {
            problems.push(create_warning(&origin, format!("`{configured}` does not exist")));
        }
    }
    problems
}

pub fn find_missing_mcp_programs(config: &Config, cwd: &Path, search_path: &SearchPath) -> Vec<Problem> {
    let check_server = |(name, server): (&String, &McpSettings)| {
        let program = process::find_program(server.command.first()?);
        let directories = match server.environment.get("PATH") {
            _ if program.components().count() > 1 => vec![cwd.join(server.cwd.as_deref().unwrap_or("."))],
            Some(own_path) => std::env::split_paths(own_path).collect(),
            None => search_path.list_directories(),
        };
        let is_found = directories.iter().any(|directory| directory.join(&program).is_file());
        let origin = find_origin(config, &["mcp", name, "command"]);
        (!is_found).then(|| create_warning(&origin, format!("the program `{}` was not found", program.display())))
    };
    list_enabled_servers(config).filter_map(check_server).collect()
}

fn list_enabled_servers(config: &Config) -> impl Iterator<Item = (&String, &McpSettings)> {
    config.settings.mcp.iter().filter(|(_, server)| server.enabled != Some(false) && !server.disabled)
}
