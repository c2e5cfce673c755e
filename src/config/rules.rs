//! Permission rules in each of their spellings.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Dirs;
use super::entry::{Entry, Origin, Problem};
use super::settings::ListedRule;
use crate::text;

/// Ordered from loosest to strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Allow,
    Ask,
    Deny,
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Effect::Allow => "allow",
            Effect::Ask => "ask",
            Effect::Deny => "deny",
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub action: String,
    pub resource: String,
    pub effect: Effect,
    pub origin: Origin,
    /// The one agent that the rule is for.
    pub agent: Option<String>,
    /// From a checkout that the user has not trusted, so it counts only where it tightens.
    pub untrusted: bool,
}

impl Rule {
    pub fn new(action: &str, resource: &str, effect: Effect, origin: &Origin) -> Rule {
        let (action, resource) = (action.to_owned(), resource.to_owned());
        Rule { action, resource, effect, origin: origin.clone(), agent: None, untrusted: false }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {:?}", self.effect, self.action, self.resource)?;
        self.agent.iter().try_for_each(|agent| write!(f, " for agent {agent}"))
    }
}

/// The action of the rules that say which providers can be used.
pub const USE_PROVIDER: &str = "provider.use";

/// Any other action is taken for the name of an MCP tool.
pub const ACTIONS: &[&str] = &[
    "read",
    "edit",
    "bash",
    "grep",
    "glob",
    "list",
    "todowrite",
    "todoread",
    "task",
    "skill",
    "question",
    "webfetch",
    "websearch",
    "codesearch",
    "lsp",
    "plan_enter",
    "plan_exit",
    "repo_clone",
    "repo_overview",
    "external_directory",
    "doom_loop",
    "unsandboxed",
    "private_network",
    "job",
];

pub fn canonical_action(name: &str) -> &str {
    match name.to_ascii_lowercase().as_str() {
        "shell" => "bash",
        "ls" => "list",
        "subagent" => "task",
        "write" | "patch" | "apply_patch" | "multiedit" => "edit",
        lower => ACTIONS.iter().copied().find(|action| *action == lower).unwrap_or(name),
    }
}

pub fn is_rule(entry: &Entry) -> bool {
    entry.is_under_any(&[
        "permission",
        "permissions",
        "tools",
        "agent.*.permission",
        "agent.*.permissions",
        "agent.*.tools",
    ])
}

/// `tools` comes before `permission`, wherever the file has it.
pub fn is_tool_switch(entry: &Entry) -> bool {
    entry.is_under_any(&["tools", "agent.*.tools"])
}

/// The rule that an entry states, if it states one.
pub fn rule(entry: &Entry, dirs: &Dirs) -> Result<Option<Rule>, Problem> {
    let keys = entry.keys();
    let (agent, keys) = match keys.as_slice() {
        ["agent", name, rest @ ..] => (Some((*name).to_owned()), rest),
        all => (None, all),
    };
    let (action, resource, effect) = match (keys, &entry.value) {
        (["permissions", index], _) if index.parse::<usize>().is_ok() => {
            let listed: ListedRule = parse(entry)?;
            (listed.action, listed.resource.unwrap_or_else(|| "*".into()), listed.effect)
        }
        (_, Value::Object(_)) => return Ok(None),
        (["permission"], _) => ("*".into(), "*".into(), parse(entry)?),
        (["permission", action], _) => ((*action).into(), "*".into(), parse(entry)?),
        (["permission", action, resource], _) => ((*action).into(), (*resource).into(), parse(entry)?),
        (["tools", tool], _) => ((*tool).into(), "*".into(), if parse(entry)? { Effect::Allow } else { Effect::Deny }),
        (["tools"], _) => return Err(Problem::error(&entry.origin, "expected a map from tool to true or false")),
        (["permissions", ..], _) => {
            return Err(Problem::error(&entry.origin, "expected a list of {action, resource, effect}"));
        }
        _ => return Err(Problem::error(&entry.origin, "expected allow, ask or deny at most two keys deep")),
    };
    Ok(Some(Rule { agent, ..checked(&action, &resource, effect, entry, dirs)? }))
}

/// A policy, as a rule for a tool or for `USE_PROVIDER`.
pub fn policy(entry: &Entry, dirs: &Dirs) -> Result<Rule, Problem> {
    let listed: ListedRule = parse(entry)?;
    let resource = listed.resource.as_deref().unwrap_or("*");
    match listed.action.as_str() {
        USE_PROVIDER => Ok(Rule::new(USE_PROVIDER, resource, listed.effect, &entry.origin)),
        "tool.use" | "permission" => {
            let (action, resource) = resource.split_once(':').unwrap_or((resource, "*"));
            checked(action, resource, listed.effect, entry, dirs)
        }
        other => Err(Problem::error(&entry.origin, format!("unknown action `{other}`; use tool.use or provider.use"))),
    }
}

/// `enabled_providers` or `disabled_providers`, as rules.
pub fn provider_list(entry: &Entry) -> Result<Vec<Rule>, Problem> {
    let rule = |provider: &str, effect| Rule::new(USE_PROVIDER, provider, effect, &entry.origin);
    let names: Vec<String> = parse(entry)?;
    Ok(if entry.is_under("enabled_providers") {
        [rule("*", Effect::Deny)].into_iter().chain(names.iter().map(|name| rule(name, Effect::Allow))).collect()
    } else {
        names.iter().map(|name| rule(name, Effect::Deny)).collect()
    })
}

/// Any name may be an MCP tool's, so only a near miss of a built-in action is refused.
pub fn check_action(action: &str) -> Result<(), String> {
    let names = ACTIONS.iter().copied().chain(["shell", "write", "subagent"]);
    match text::nearest(action, names)
        .filter(|_| !ACTIONS.contains(&canonical_action(action)) && !action.contains(['*', '?']))
    {
        Some(meant) => Err(format!("unknown action `{action}`; did you mean `{meant}`?")),
        None => Ok(()),
    }
}

fn checked(action: &str, resource: &str, effect: Effect, entry: &Entry, dirs: &Dirs) -> Result<Rule, Problem> {
    let action = canonical_action(action);
    if effect != Effect::Allow {
        check_action(action).map_err(|message| Problem::error(&entry.origin, message))?;
    }
    let resource = if action == "bash" { resource.to_owned() } else { dirs.expand_home(resource) };
    Ok(Rule::new(action, &resource, effect, &entry.origin))
}

fn parse<'a, T: Deserialize<'a>>(entry: &'a Entry) -> Result<T, Problem> {
    T::deserialize(&entry.value).map_err(|error| Problem::error(&entry.origin, super::check::plain(&error.to_string())))
}
