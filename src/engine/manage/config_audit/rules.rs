//! Permission rules that can never apply.

use std::path::Path;

use super::create_warning;
use crate::config::{Config, Problem, Rule};
use crate::host::Folders;
use crate::permission::matches;

/// The last matching rule wins, so a rule is shadowed by a later one that matches all of its resources.
pub fn find_shadowed_rules(config: &Config) -> Vec<Problem> {
    let check_rule = |(index, rule): (usize, &Rule)| {
        // A managed rule also applies as a ceiling, which only its own file can override.
        let is_ceiling = config.ceilings.iter().any(|ceiling| ceiling.contains(rule));
        let winner = config.rules[index + 1..].iter().rfind(|later| {
            later.agent == rule.agent
                && (!later.untrusted || later.effect > rule.effect || later.origin.source == rule.origin.source)
                && (!is_ceiling || later.origin.source == rule.origin.source)
                && includes_pattern(&later.action, &rule.action)
                && includes_pattern(&later.resource, &rule.resource)
        });
        let winner = winner.filter(|winner| winner.effect != rule.effect)?;
        let message = format!(
            "the rule `{rule}` never applies: it is shadowed by the later rule `{winner}` at {}. The last matching \
             rule wins, so put the more specific rule last",
            winner.origin
        );
        Some(create_warning(&rule.origin, message))
    };
    config.rules.iter().enumerate().filter_map(check_rule).collect()
}

/// Whether `outer` matches every text that `inner` matches. It can return a false negative, but no false positive.
fn includes_pattern(outer: &str, inner: &str) -> bool {
    // A `?` in `outer` would match the character `*` in `inner`, but not every text that the `*` stands for.
    let is_comparable = !outer.contains('?') || !inner.contains('*');
    let includes_bare_command = inner.strip_suffix(" *").is_none_or(|command| matches(outer, command));
    outer == inner || (is_comparable && includes_bare_command && matches(outer, inner))
}

/// A rule for a file that does not exist yet is valid, so only patterns that miss their evident target are reported.
pub fn find_unmatchable_path_rules(config: &Config, workspace_paths: &Folders) -> Vec<Problem> {
    let check_rule = |rule: &Rule| {
        let pattern = rule.resource.as_str();
        let literal_prefix = pattern.split(['*', '?']).next().unwrap_or_default();
        let exists_in_root = |path: &str| !path.is_empty() && workspace_paths.root.join(path).exists();
        let braced = pattern.split_once('{').and_then(|(_, rest)| rest.split_once('}'));
        let correction = if braced.is_some_and(|(alternatives, _)| alternatives.contains(',')) {
            "braces are not expanded, so write one rule for each alternative".to_owned()
        } else if has_character_class(pattern) {
            "brackets match only themselves, so use `?` or write one rule for each character".to_owned()
        } else if cfg!(unix) && pattern.contains("\\*") {
            format!("`\\` is not a path separator, so write `{}`", pattern.replace('\\', "/"))
        } else if pattern.starts_with('!') {
            "`!` does not negate a pattern, so write a later rule for the exception".to_owned()
        } else if pattern.ends_with('/') || (literal_prefix == pattern && workspace_paths.root.join(pattern).is_dir()) {
            format!("for the files in that directory, write `{}/*`", pattern.trim_end_matches('/'))
        } else if !Path::new(literal_prefix).exists() && literal_prefix.strip_prefix('/').is_some_and(exists_in_root) {
            format!("a leading `/` is the filesystem root, so write `{}`", pattern.trim_start_matches('/'))
        } else {
            return None;
        };
        Some(create_warning(&rule.origin, format!("the pattern `{pattern}` matches no file: {correction}")))
    };
    config.rules.iter().filter(|rule| matches!(rule.action.as_str(), "read" | "edit")).filter_map(check_rule).collect()
}

/// Detects `*.[ch]` and `[0-9]`, but not a real name such as `[id]` or `[user-id]`.
fn has_character_class(pattern: &str) -> bool {
    let is_range = |bytes: &[u8]| matches!(bytes, [b'[', _, b'-', _, b']']);
    pattern.contains("*.[") || pattern.as_bytes().windows(5).any(is_range)
}

/// Finds `external_directory` and `bash` patterns whose form does not fit the resources of that action.
pub fn find_malformed_resource_rules(config: &Config) -> Vec<Problem> {
    let check_rule = |rule: &Rule| {
        let pattern = rule.resource.as_str();
        let correction = match rule.action.as_str() {
            // The resource is always `<directory>/*`.
            "external_directory" if !pattern.contains(['*', '?']) => format!("{}/*", pattern.trim_end_matches('/')),
            // `:*` is Claude Code's prefix syntax. After other words it can be intended, as in `npm run test:*`.
            "bash" => {
                let command = pattern.strip_suffix(":*")?;
                (!command.trim_start_matches("git ").contains([' ', '*'])).then(|| format!("{command} *"))?
            }
            _ => return None,
        };
        Some(create_warning(&rule.origin, format!("the pattern `{pattern}` matches nothing: write `{correction}`")))
    };
    config.rules.iter().filter_map(check_rule).collect()
}
