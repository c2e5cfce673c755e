//! The guarded set: what asks even when a wildcard allows it.

use std::path::Path;

use super::path::is_within;
use crate::config::{Dirs, PathStyle};

#[derive(Clone, Copy, Debug)]
pub struct Guard {
    /// A rule lifts the ask only if it has one of these in it.
    names: &'static [&'static str],
    pub reason: &'static str,
    /// Whether the command can only do its job outside the sandbox.
    pub needs_credentials: bool,
}

const fn guard(names: &'static [&'static str], reason: &'static str) -> Guard {
    Guard { names, reason, needs_credentials: false }
}

pub const UNSANDBOXED: Guard = guard(&["unsandboxed"], "it would run outside the sandbox");

pub const PRIVATE_NETWORK: Guard = guard(&["private_network"], "it is on this machine or a private network");

pub const HOOK: Guard = guard(&["hook", "husky"], "git runs it as a hook, also outside the sandbox");

impl Guard {
    pub fn is_named_by(&self, action: &str, pattern: &str) -> bool {
        let pattern = pattern.to_lowercase().replace(std::path::MAIN_SEPARATOR, "/");
        // A pattern with no wildcard names what it matches.
        (action != "*" && !pattern.contains(['*', '?']))
            || self.names.iter().any(|name| action == *name || pattern.contains(name))
    }

    const fn outside(self) -> Guard {
        Guard { needs_credentials: true, ..self }
    }
}

fn plain_name(name: &std::ffi::OsStr) -> String {
    PathStyle::HERE.key(&name.to_string_lossy()).to_lowercase()
}

pub fn for_read(path: &Path, secrets: &[std::path::PathBuf]) -> Option<Guard> {
    let name = plain_name(path.file_name()?);
    // A Python virtual environment is often called `.env`.
    if (name == ".env" || (name.starts_with(".env.") && name != ".env.example")) && !path.is_dir() {
        return Some(guard(&[".env"], "it may hold secrets"));
    }
    let names = &[".ssh", ".aws", ".gnupg", ".azure", ".kube", "gcloud", "auth.json", "opencode.json", "sculler.json"];
    secrets.iter().any(|secret| is_within(secret, path)).then_some(guard(names, "it may hold credentials"))
}

/// `inside` is the path below its workspace folder, or all of it for one outside.
pub fn for_edit(absolute: &Path, inside: &Path, dirs: &Dirs) -> Option<Guard> {
    let names: Vec<String> = inside.iter().map(plain_name).collect();
    if names.iter().any(|name| name == ".git") {
        return Some(guard(&[".git/"], "it changes git's own files"));
    }
    let in_config_folder = names.iter().position(|name| name == ".opencode" || name == ".sculler").is_some_and(|at| {
        let is_plan = names.get(at + 1).is_some_and(|folder| folder == "plans")
            && names.get(at + 2).is_none_or(|file| file.ends_with(".md"));
        !is_plan
    });
    let is_config_file = names.last().and_then(|name| name.split_once('.')).is_some_and(|(stem, extension)| {
        ["opencode", "sculler"].contains(&stem) && ["json", "jsonc"].contains(&extension)
    });
    let global = [dirs.config_home.join("opencode"), dirs.config_home.join("sculler"), dirs.data()];
    let is_config = in_config_folder || is_config_file || global.iter().any(|folder| is_within(folder, absolute));
    let names = &[".opencode", ".sculler", "opencode.json", "sculler.json", "config/opencode", "config/sculler"];
    is_config.then_some(guard(names, "it changes the agent's own config"))
}

/// `words` are a program's bare name and its arguments, with git's own options left out.
pub fn for_command(words: &[&str]) -> Option<Guard> {
    const PUBLISHES: &str = "it publishes a package, which cannot be taken back";
    // What follows one of these names files or tests.
    const CHECKERS: &[&str] =
        &["pytest", "unittest", "jest", "vitest", "mocha", "ruff", "mypy", "pyright", "black", "eslint", "prettier"];
    let (program, arguments) = words.split_first()?;
    // Git accepts any unambiguous start of a long option.
    let has_flag = |letters: &[char], long: &str| {
        arguments.iter().any(|argument| match argument.strip_prefix("--") {
            Some(name) => name.len() > 1 && long.starts_with(name),
            None => argument.starts_with('-') && argument.contains(letters),
        })
    };
    let operands: Vec<&str> = arguments.iter().copied().filter(|argument| !argument.starts_with(['-', '+'])).collect();
    let early = |word: &str| {
        !matches!(operands.first(), Some(&("test" | "add" | "install" | "grep")))
            && operands.iter().take(3).take_while(|operand| !CHECKERS.contains(operand)).any(|operand| *operand == word)
    };
    Some(match (*program, operands.as_slice()) {
        ("sudo" | "doas" | "su" | "pkexec", _) => {
            guard(&["sudo", "doas", "su ", "pkexec"], "it runs as another user").outside()
        }
        ("git", ["push" | "send-pack", ..] | ["subtree" | "lfs", "push", ..]) => {
            guard(&["push"], "a push cannot be taken back").outside()
        }
        ("git", ["clean", ..])
            if has_flag(&['x', 'X'], "")
                && !arguments.iter().any(|word| word.starts_with("-n") || *word == "--dry-run") =>
        {
            guard(&["clean"], "it deletes ignored files for good")
        }
        ("git", ["stash", "drop" | "clear", ..]) => guard(&["drop", "clear"], "it drops a stash for good"),
        ("git", ["branch", ..]) if has_flag(&['d', 'D'], "delete") => {
            guard(&["branch -d", "--delete"], "it deletes a branch")
        }
        (
            "cargo" | "npm" | "pnpm" | "yarn" | "bun" | "deno" | "poetry" | "uv" | "flit" | "hatch" | "pdm" | "vsce"
            | "lerna" | "npx",
            _,
        ) if (early("publish") || early("unpublish")) && !(*program == "cargo" && arguments.contains(&"--dry-run")) => {
            guard(&["publish"], PUBLISHES).outside()
        }
        ("twine" | "python" | "python3" | "uvx", _) if words.contains(&"twine") && early("upload") => {
            guard(&["upload"], PUBLISHES).outside()
        }
        ("gem" | "docker" | "podman" | "helm", ["push", ..] | ["image", "push", ..])
        | ("dotnet", ["nuget", "push", ..]) => guard(&["push"], PUBLISHES).outside(),
        ("mvn", _) if operands.contains(&"deploy") => guard(&["deploy"], PUBLISHES).outside(),
        _ => return None,
    })
}
