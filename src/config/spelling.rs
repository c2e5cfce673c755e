//! Rewrites OpenCode 2's spelling, and OpenCode 1's older one, into the one that `Settings` has.

use serde_json::Value;

use super::entry::{Entry, flatten};

/// Each applies to the result of those before it. `*` stands for a name, and keeps its place.
const RENAMES: &[(&str, &str)] = &[
    ("agents", "agent"),
    ("mode", "agent"),
    ("agent.*.system", "agent.*.prompt"),
    ("agent.*.disabled", "agent.*.disable"),
    ("agent.*.maxSteps", "agent.*.steps"),
    ("agent.*.request.headers", "agent.*.headers"),
    ("agent.*.request.body", "agent.*.body"),
    ("providers", "provider"),
    ("provider.*.package", "provider.*.npm"),
    ("provider.*.settings", "provider.*.options"),
    ("provider.*.headers", "provider.*.options.headers"),
    ("provider.*.models.*.modelID", "provider.*.models.*.id"),
    ("provider.*.models.*.package", "provider.*.models.*.provider.npm"),
    ("provider.*.models.*.settings", "provider.*.models.*.options"),
    ("provider.*.models.*.capabilities.tools", "provider.*.models.*.tool_call"),
    ("provider.*.models.*.capabilities", "provider.*.models.*.modalities"),
    ("provider.*.models.*.cost.cache.read", "provider.*.models.*.cost.cache_read"),
    ("provider.*.models.*.cost.cache.write", "provider.*.models.*.cost.cache_write"),
    ("media", "attachment"),
    ("snapshots", "snapshot"),
    ("experimental.policies", "policies"),
    ("experimental.subagent_depth", "subagent_depth"),
    ("commands", "command"),
    ("command.*.subagent", "command.*.subtask"),
    ("mcp.servers", "mcp"),
    ("mcp.*.timeout.execution", "mcp.*.timeout"),
    ("reference", "references"),
    ("compaction.keep.tokens", "compaction.preserve_recent_tokens"),
    ("compaction.buffer", "compaction.reserved"),
];

/// An agent that has one of these is in the second spelling.
const SECOND_SPELLING: &[&str] =
    &["agents.*", "agent.*.permissions", "agent.*.request", "agent.*.system", "agent.*.disabled"];

/// Rewrites the entries of one file. Where it has both spellings of a key, the second comes last and so wins.
pub fn normalize(entries: Vec<Entry>) -> Vec<Entry> {
    let (mut first, mut second) = (Vec::new(), Vec::new());
    let mut modes: Vec<Entry> = Vec::new();
    for mut entry in join_model_references(entries) {
        if entry.value.is_null() {
            continue;
        }
        let is_primary = entry.is_under("mode.*") || entry.is_under_any(SECOND_SPELLING);
        if is_primary && !modes.iter().any(|mode| mode.path[1] == entry.path[1]) {
            let path = vec!["agent".into(), entry.path[1].clone(), "default_mode".into()];
            modes.push(Entry { path, value: "primary".into(), origin: entry.origin.clone() });
        }
        let written = entry.path.clone();
        RENAMES.iter().for_each(|(from, to)| rename(&mut entry, from, to));
        let list = if entry.path == written { &mut first } else { &mut second };
        match (entry.keys().as_slice(), &entry.value) {
            (["provider", _, "models", _, "variants"], Value::Array(variants)) => {
                list.extend(name_variants(&entry, variants))
            }
            (["skills"], Value::Array(_)) => list.push(one_deeper(entry, "paths")),
            (["references", _], Value::String(place)) => {
                let key = if place.starts_with(['.', '/', '~']) { "path" } else { "repository" };
                list.push(one_deeper(entry, key));
            }
            _ => list.push(entry),
        }
    }
    [modes, first, second].concat()
}

fn one_deeper(mut entry: Entry, key: &str) -> Entry {
    entry.path.push(key.into());
    entry
}

fn rename(entry: &mut Entry, from: &str, to: &str) {
    if entry.is_under(from) {
        let renamed: Vec<String> = to
            .split('.')
            .enumerate()
            .map(|(at, key)| if key == "*" { &entry.path[at] } else { key }.to_owned())
            .collect();
        entry.path.splice(..from.split('.').count(), renamed);
    }
}

/// `{"providerID": "a", "model": "b", "variant": "c"}` becomes `"a/b#c"`.
fn join_model_references(mut entries: Vec<Entry>) -> Vec<Entry> {
    let starts = |entry: &Entry| entry.is_under_any(&["model.providerID", "*.*.model.providerID"]);
    while let Some(at) = entries.iter().position(starts) {
        let mut joined = entries.remove(at);
        joined.path.pop();
        let mut take = |keys: &[&str]| {
            let found = entries.iter().position(|entry| {
                entry
                    .path
                    .split_last()
                    .is_some_and(|(key, parent)| parent == joined.path && keys.contains(&key.as_str()))
            });
            found.and_then(|at| entries.remove(at).value.as_str().map(str::to_owned))
        };
        let model = take(&["model", "modelID", "id"]).unwrap_or_default();
        let variant = take(&["variant"]).map(|variant| format!("#{variant}")).unwrap_or_default();
        joined.value = format!("{}/{model}{variant}", joined.value.as_str().unwrap_or_default()).into();
        entries.push(joined);
    }
    entries
}

/// `[{"id": "x", "settings": {…}, "body": {…}}]` becomes `{"x": {…, "body": {…}}}`.
fn name_variants(entry: &Entry, variants: &[Value]) -> Vec<Entry> {
    let mut entries = Vec::new();
    for variant in variants {
        let mut options = variant["settings"].as_object().cloned().unwrap_or_default();
        options.extend(variant.get("body").map(|body| ("body".to_owned(), body.clone())));
        let mut path = entry.path.clone();
        path.push(variant["id"].as_str().unwrap_or_default().to_owned());
        flatten(&mut path, Value::Object(options), &mut |path, value| {
            entries.push(Entry { path: path.to_vec(), value, origin: entry.origin.clone() });
        });
    }
    entries
}
