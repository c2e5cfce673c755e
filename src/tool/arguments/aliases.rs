//! The parameter names of other agents' tools. Case, `_` and `-` do not count, so `file_path` needs no entry.

use serde_json::Value;

use super::coercion::{parse_json_text, to_boolean, to_number};
use Mapping::*;

/// A name may have several entries. Each applies in any object of the arguments that has its target parameter.
pub type Alias = (&'static [&'static str], Mapping);

pub enum Mapping {
    Rename(&'static str),
    /// A rename that is ignored, instead of being a conflict, if the target is given too.
    Fallback(&'static str),
    /// A rename with a conversion, which returns `None` for an invalid value.
    Convert(&'static str, fn(&Value) -> Option<Value>),
    /// Describes the call and requests no behavior.
    Label,
    /// A switch for which the tool always behaves as this value says. The other value is reported as ignored.
    Always(bool),
    /// A parameter that is unsafe to ignore. Unless it is false or empty, the call fails with this advice.
    Reject(&'static str),
}

pub const COMMON_ALIASES: &[Alias] = &[
    (&["path", "file", "filename", "target_file", "absolute_path"], Rename("filePath")),
    (&["dir_path", "directory", "dir", "target_directory", "relative_workspace_path", "file_path"], Rename("path")),
    (&["paths", "target_directories"], Convert("path", take_only_item)),
    (&["-i", "case_insensitive"], Rename("ignoreCase")),
    (&["case_sensitive"], Convert("ignoreCase", negate_boolean)),
    (&["no_ignore"], Rename("includeIgnored")),
    (&["respect_git_ignore"], Convert("includeIgnored", negate_boolean)),
    (&["head_limit", "max_results", "total_max_matches"], Rename("limit")),
    (&["run_in_background", "is_background"], Rename("background")),
    (&["description", "explanation", "justification", "instruction", "reason"], Label),
    (&["dry_run"], Reject("There is no dry run")),
];

pub fn get_aliases(tool_name: &str) -> &'static [Alias] {
    match tool_name {
        "read" => &[
            (&["start_line", "start_line_one_indexed"], Rename("offset")),
            (&["end_line_one_indexed_inclusive"], Rename("endLine")),
            (&["view_range"], Convert("offset", get_range_start)),
            (&["view_range"], Convert("endLine", get_range_end)),
            (&["should_read_entire_file"], Always(false)),
        ],
        "write" => &[
            (&["contents", "file_text", "text"], Rename("content")),
            (&["append"], Reject("Use edit to add text to a file")),
        ],
        "edit" => &[
            (&["oldText", "old_str"], Rename("oldString")),
            (&["newText", "new_str"], Rename("newString")),
            (&["allow_multiple"], Rename("replaceAll")),
        ],
        "apply_patch" => &[(&["patch", "input"], Rename("patchText"))],
        "bash" => &[
            (&["command", "cmd"], Convert("command", to_command_line)),
            (&["cwd", "working_directory", "dir_path", "directory"], Rename("workdir")),
            (&["timeout_ms"], Rename("timeout")),
            (&["timeout_seconds", "timeout_secs", "timeout_sec"], Convert("timeout", to_milliseconds)),
            (&["dangerouslyDisableSandbox", "with_escalated_permissions"], Rename("unsandboxed")),
            (&["sandbox_permissions"], Convert("unsandboxed", is_escalation)),
            (&["env", "environment"], Reject("Set the variables in the command, as in `export NAME=value; command`")),
            (&["stdin"], Reject("Use a pipe or a here-document in the command")),
        ],
        "grep" => &[
            (&["query", "regex"], Rename("pattern")),
            (&["include", "glob", "include_pattern"], Convert("include", join_patterns)),
            (&["exclude"], Convert("exclude", join_patterns)),
            (&["-A", "after_context"], Rename("after")),
            (&["-B", "before_context"], Rename("before")),
            (&["-C", "context_lines"], Rename("context")),
            (&["-F", "fixed_strings"], Rename("literal")),
            (&["-U"], Rename("multiline")),
            (&["-w"], Rename("wholeWord")),
            (&["-l", "names_only", "files_with_matches"], Convert("outputMode", to_files_mode)),
            (&["-c", "count"], Convert("outputMode", to_count_mode)),
            (&["-n", "-r", "hidden"], Always(true)),
        ],
        "glob" => &[
            (&["pattern", "glob_pattern", "glob"], Convert("pattern", join_patterns)),
            (&["exclude", "ignore"], Convert("exclude", join_patterns)),
            (&["hidden"], Always(true)),
        ],
        "list" => &[
            (&["ignore_globs", "exclude"], Rename("ignore")),
            (&["file_filtering_options"], Convert("includeIgnored", is_git_ignore_disabled)),
        ],
        "todowrite" => &[
            (&["plan"], Rename("todos")),
            (&["step"], Rename("content")),
            (&["description"], Fallback("content")),
            (&["id", "activeForm"], Label),
            (&["merge"], Reject("Send the whole list")),
        ],
        "question" => &[(&["multiSelect", "allow_multiple"], Rename("multiple")), (&["id"], Label)],
        "task" => &[(&["agent", "agent_type"], Rename("subagent_type")), (&["resume", "sessionID"], Rename("task_id"))],
        "skill" => &[(&["id", "skill"], Rename("name"))],
        "job" => &[
            (&["job_id", "task_id", "bash_id", "shell_id"], Rename("id")),
            (&["timeout_ms"], Rename("timeout")),
            (&["timeout_seconds", "timeout_secs", "timeout_sec"], Convert("timeout", to_milliseconds)),
        ],
        "webfetch" => &[
            (&["timeout_seconds", "timeout_secs", "timeout_sec"], Rename("timeout")),
            (&["timeout_ms"], Convert("timeout", to_seconds)),
        ],
        "websearch" => &[(&["search_term"], Rename("query")), (&["max_results", "limit"], Rename("numResults"))],
        _ => &[],
    }
}

fn negate_boolean(value: &Value) -> Option<Value> {
    to_boolean(value).map(|is_set| (!is_set).into())
}

fn to_milliseconds(seconds: &Value) -> Option<Value> {
    to_number(seconds).map(|seconds| (seconds * 1000.0).ceil().into())
}

fn to_seconds(milliseconds: &Value) -> Option<Value> {
    to_number(milliseconds).map(|milliseconds| (milliseconds / 1000.0).ceil().into())
}

fn to_files_mode(value: &Value) -> Option<Value> {
    Some(to_boolean(value)?.then_some("files_with_matches").into())
}

fn to_count_mode(value: &Value) -> Option<Value> {
    Some(to_boolean(value)?.then_some("count").into())
}

fn is_escalation(value: &Value) -> Option<Value> {
    match value.as_str()? {
        "require_escalated" => Some(true.into()),
        "use_default" => Some(false.into()),
        _ => None,
    }
}

fn is_git_ignore_disabled(options: &Value) -> Option<Value> {
    options.as_object()?.get("respect_git_ignore").map_or(Some(Value::Null), negate_boolean)
}

/// Reads an array, or a string that contains one.
fn to_items(value: &Value) -> Option<Vec<Value>> {
    serde_json::from_value(parse_json_text(value).unwrap_or_else(|| value.clone())).ok()
}

fn to_strings(value: &Value) -> Option<Vec<String>> {
    to_items(value)?.iter().map(|item| item.as_str().map(str::to_owned)).collect()
}

fn get_range_start(range: &Value) -> Option<Value> {
    to_items(range)?.first().cloned()
}

/// An end of -1 means the end of the file.
fn get_range_end(range: &Value) -> Option<Value> {
    to_items(range)?.get(1).map(|end| if *end == -1 { Value::Null } else { end.clone() })
}

fn take_only_item(value: &Value) -> Option<Value> {
    match to_strings(value) {
        Some(items) if items.len() > 1 => None,
        Some(mut items) => Some(items.pop().into()),
        None => Some(value.clone()),
    }
}

fn join_patterns(value: &Value) -> Option<Value> {
    Some(to_strings(value).map_or_else(|| value.clone(), |patterns| patterns.join(",").into()))
}

/// Converts an argument vector to a command line. `["bash", "-lc", script]` becomes `script`.
fn to_command_line(value: &Value) -> Option<Value> {
    // The string `[ "word" ]` is a shell test as well as JSON.
    let Some(argv) = to_strings(value).filter(|argv| value.is_array() || argv.len() > 1) else {
        return Some(value.clone());
    };
    let argv: Vec<&str> = argv.iter().map(String::as_str).collect();
    Some(match argv.as_slice() {
        [] => return None,
        ["bash" | "sh" | "/bin/bash" | "/bin/sh", "-c" | "-lc", script] | [script] => (*script).into(),
        _ => argv.into_iter().map(quote_word).collect::<Vec<_>>().join(" ").into(),
    })
}

fn quote_word(word: &str) -> String {
    let is_plain =
        !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./:,+".contains(&byte));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
