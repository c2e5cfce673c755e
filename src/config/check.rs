//! Checks one entry at a time against `Settings`, so that a mistake has a line and a key.

use std::sync::LazyLock;

use serde_json::Value;

use super::entry::{Entry, Problem, Severity};
use super::numbers;
use super::rules::{ACTIONS, canonical_action};
use super::settings::{Settings, schema};
use crate::text;

/// OpenCode's keys that Sculler does not act on.
const UNUSED: &[&str] = &[
    "plugin",
    "plugins",
    "theme",
    "keybinds",
    "tui",
    "layout",
    "server",
    "share",
    "autoshare",
    "autoupdate",
    "update",
    "username",
    "logLevel",
    "enterprise",
    "formatter",
    "lsp",
    "watcher",
    "warming",
    "worktree",
    "skills.urls",
    "mcp.timeout",
    "mcp.*.oauth",
    "mcp.*.codemode",
    "mcp.*.protocol",
    "mcp.*.timeout.*",
    "compaction.tail_turns",
];

/// Other keys in these places are OpenCode's or the AI SDK's, and too many to list.
const OPEN_SECTIONS: &[&str] = &["experimental.*", "provider.*.options.*"];

/// These describe and do nothing, in OpenCode too.
const DESCRIPTIVE: &[&str] = &[
    "$schema",
    "agent.*.name",
    "command.*.name",
    "command.*.argument-hint",
    "mcp.*.type",
    "provider.*.id",
    "provider.*.doc",
    "provider.*.models.*.family",
    "provider.*.models.*.release_date",
    "provider.*.models.*.status",
    "provider.*.models.*.modalities.output",
];

/// Losing one of these to a slip of the finger would loosen something.
const RESTRICTING: &[&str] = &[
    "permission",
    "permissions",
    "policies",
    "tools",
    "toolset",
    "agent",
    "agents",
    "disable",
    "disabled",
    "steps",
    "default_agent",
    "enabled_providers",
    "disabled_providers",
    "whitelist",
    "blacklist",
    "baseURL",
    "budget",
    "enabled",
];

/// Spellings that `spelling.rs` rewrites, which the schema therefore lacks.
const ALIASES: &[&str] = &["agents", "providers", "system", "disabled", "request", "package", "settings"];

/// Whether to keep the entry. An agent's unknown key is moved to its provider options.
pub fn check(entry: &mut Entry) -> Result<bool, Problem> {
    if entry.is_under_any(DESCRIPTIVE) {
        return Ok(false);
    }
    check_used(entry)?;
    let unknown_depth = check_type(entry)?;
    if entry.is_under("websearch.provider") && entry.value != "searxng" && entry.value != "brave" {
        return Err(about_key(entry, 2, Severity::Warning, "expected searxng or brave, so there is no web search"));
    }
    // An unknown key inside a list's item is left alone.
    let Some(depth) = unknown_depth.filter(|depth| *depth <= entry.path.len()) else { return Ok(true) };

    let key = &entry.path[depth - 1];
    // A wrong indentation in front matter moves a rule out of `permission`, where it would become a provider option.
    let is_restriction = entry.value == "deny" || entry.value == "ask";
    if entry.is_under("agent.*.*") && depth == 3 && is_restriction && ACTIONS.contains(&canonical_action(key)) {
        return Err(about_key(entry, depth, Severity::Error, "this rule must be nested under `permission`"));
    }
    let known = keys_at(&entry.path[..depth - 1]);
    let others = if depth == 1 { UNUSED } else { &[] };
    match text::nearest(
        key,
        known.into_iter().chain(ALIASES.iter().chain(others).copied()).filter(|known| known != key && key != "top_k"),
    ) {
        Some(meant) => {
            let severity = if RESTRICTING.contains(&meant) { Severity::Error } else { Severity::Warning };
            Err(about_key(entry, depth, severity, &format!("unknown key; did you mean `{meant}`?")))
        }
        None if entry.is_under("agent.*.*") && depth == 3 => {
            entry.path.insert(2, "options".into());
            Ok(true)
        }
        None if entry.is_under_any(OPEN_SECTIONS) => Err(unused(entry, depth)),
        None => Err(about_key(entry, depth, Severity::Warning, "unknown key")),
    }
}

/// Converts the numbers in `entry` to the form that its key expects. Returns the depth of an unknown key, if any.
fn check_type(entry: &mut Entry) -> Result<Option<usize>, Problem> {
    let deserialize_entry = |entry: &Entry| {
        let mut root = Value::Null;
        entry.insert_into(&mut root);
        let mut unknown_depth = None;
        serde_ignored::deserialize::<_, _, Settings>(&root, |path| unknown_depth = Some(depth(&path)))
            .map(|_| unknown_depth)
            .map_err(|error| Problem::error(&entry.origin, plain(&error.to_string())))
    };
    numbers::convert_integral_floats(&mut entry.value);
    let result = deserialize_entry(entry);
    // `compaction.reserved` accepts any string, as a percentage.
    if result.is_ok() && !entry.is_under("compaction.reserved") {
        return result;
    }
    entry.value = numbers::parse_numeric_strings(&entry.value);
    deserialize_entry(entry)
}

pub fn check_used(entry: &Entry) -> Result<(), Problem> {
    // OpenCode also has `"websearch": false`.
    let is_switch = entry.path == ["websearch"];
    let pattern = UNUSED.iter().find(|pattern| entry.is_under(pattern)).or(is_switch.then_some(&"websearch"));
    pattern.map_or(Ok(()), |pattern| Err(unused(entry, pattern.split('.').count())))
}

fn unused(entry: &Entry, depth: usize) -> Problem {
    about_key(entry, depth, Severity::Unused, "Sculler does not act on this key")
}

/// A problem with the key at `depth`, and so with everything under it.
fn about_key(entry: &Entry, depth: usize, severity: Severity, message: &str) -> Problem {
    let mut origin = entry.origin.clone();
    let below: String = entry.path[depth..].iter().map(|key| format!(".{key}")).collect();
    origin.key = origin.key.strip_suffix(&below).unwrap_or(&origin.key).to_owned();
    Problem { severity, origin, message: message.to_owned() }
}

/// Serde names Rust's types and quotes the value, which could be a key.
pub fn plain(message: &str) -> String {
    let Some((_, expected)) = message.strip_prefix("invalid ").and_then(|rest| rest.rsplit_once(", expected ")) else {
        return message.to_owned();
    };
    let expected = match expected {
        "a sequence" => "a list",
        "a map" => "an object",
        "f64" => "a number",
        "u16" | "u32" | "u64" | "usize" => "a whole number",
        "a nonzero u16" => "a whole number from 1 to 65535",
        "a nonzero u32" => "a whole number above 0",
        other if other.starts_with("struct ") => "an object",
        other => other,
    };
    format!("expected {expected}")
}

fn depth(path: &serde_ignored::Path) -> usize {
    use serde_ignored::Path::*;
    match path {
        Root => 0,
        Seq { parent, .. } | Map { parent, .. } => depth(parent) + 1,
        Some { parent } | NewtypeStruct { parent } | NewtypeVariant { parent } => depth(parent),
    }
}

/// The keys that the schema has for the object at `path`.
fn keys_at(path: &[String]) -> Vec<&'static str> {
    static SCHEMA: LazyLock<Value> = LazyLock::new(schema);
    fn definition(node: &'static Value) -> &'static Value {
        let reference = [node, &node["allOf"][0], &node["anyOf"][0]].into_iter().find_map(|node| node["$ref"].as_str());
        reference.and_then(|pointer| SCHEMA.pointer(pointer.trim_start_matches('#'))).unwrap_or(node)
    }
    let object = path
        .iter()
        .fold(&*SCHEMA, |node, key| definition(node["properties"].get(key).unwrap_or(&node["additionalProperties"])));
    object["properties"].as_object().map(|keys| keys.keys().map(String::as_str).collect()).unwrap_or_default()
}
