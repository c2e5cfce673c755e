//! What a checkout's config may do before the user trusts it.

use std::path::{Component, Path};

use super::check;
use super::entry::Entry;
use super::rules::{self, Effect};
use super::secrets;
use super::sources::{Document, Sources, Standing};
use super::substitute::{Reference, references};
use crate::text;

/// Words for the model, and restrictions. Whatever is not listed here or below needs trust.
const HARMLESS: &[&str] = &[
    "model",
    "policies",
    "enabled_providers",
    "disabled_providers",
    "agent.*.prompt",
    "agent.*.description",
    "agent.*.color",
    "agent.*.model",
    "agent.*.variant",
    "agent.*.temperature",
    "agent.*.top_p",
    "agent.*.default_mode",
    "agent.*.options.reasoningEffort",
    "agent.*.options.textVerbosity",
    "tool_output",
    "command",
    "compaction",
    "small_model",
];

/// Harmless unless they override what the user set.
const HARMLESS_IF_UNSET: &[&str] = &[
    "default_agent",
    "agent.*.steps",
    "agent.*.toolset",
    "agent.*.mode",
    "agent.*.hidden",
    "agent.*.disable",
    "budget",
];

const KEYS: &[&str] = &[
    "provider.*.options.apiKey",
    "provider.*.options.authToken",
    "provider.*.options.headers",
    "mcp.*.headers",
    "websearch.apiKey",
];

/// What a checkout wants and is not given until the user agrees.
#[derive(Clone, Debug, PartialEq)]
pub struct TrustRequest {
    /// One line for each setting, with its file and line.
    pub wants: Vec<String>,
    /// Trust is saved under this, so a change to what is wanted asks again.
    pub digest: String,
}

impl Sources {
    pub fn trust_request(&self) -> Option<TrustRequest> {
        let (mut wants, mut content, mut is_needed) = (Vec::new(), String::new(), false);
        for document in self.documents.iter().filter(|document| document.standing == Standing::Project) {
            for entry in &document.entries {
                let is_held = self.holds_back(document, entry);
                // Rules are listed whole because their order decides what they loosen.
                if is_held || rules::is_rule(entry) {
                    is_needed |= is_held || self.may_loosen(entry);
                    let file = Path::new(&*document.source);
                    let file = file.strip_prefix(&self.root).unwrap_or(file).display();
                    let key = entry.path.join(".");
                    content += &format!("{file} {} = {}\n", key.escape_debug(), entry.value);
                    // Whatever a value could do must be seen, so only what is merely sent as a key is hidden.
                    let is_key = entry.value.is_string()
                        && references(entry, &self.dirs).is_empty()
                        && entry.is_under_any(KEYS)
                        && secrets::has_secret_name(entry);
                    let value = if is_key { secrets::HIDDEN.into() } else { entry.value.to_string() };
                    wants.push(format!("{file}:{}: {} = {value}", entry.origin.line, key.escape_debug()));
                }
            }
        }
        is_needed.then(|| TrustRequest { wants, digest: text::digest(content) })
    }

    /// Whether an entry of the checkout is left out until it is trusted.
    pub(super) fn holds_back(&self, document: &Document, entry: &Entry) -> bool {
        let reaches_out = !self.is_ordinary_file(Path::new(&*document.source))
            || references(entry, &self.dirs).iter().any(|reference| match reference {
                Reference::Variable(_) => true,
                Reference::File(path) => !self.is_ordinary_file(path),
            });
        if rules::is_rule(entry) || entry.is_under_any(HARMLESS) {
            return reaches_out;
        }
        // A key that does nothing, or a mistake, is reported rather than held.
        let mut entry = entry.clone();
        check::check_used(&entry).is_ok()
            && (reaches_out || (check::check(&mut entry) == Ok(true) && !self.is_harmless(&entry)))
    }

    fn is_harmless(&self, entry: &Entry) -> bool {
        if entry.is_under_any(HARMLESS) || entry.value.is_object() {
            return true;
        }
        if entry.is_under_any(&["mcp.*.enabled", "mcp.*.disabled"]) {
            return entry.value == entry.is_under("mcp.*.disabled");
        }
        if entry.is_under_any(&["instructions", "skills.paths"]) {
            let mut paths = entry.value.as_array().into_iter().flatten().filter_map(|path| path.as_str());
            return paths.all(|path| stays_in_project(path) && !path.contains("://"));
        }
        // Hiding the user's default agent would put another in its place.
        let overrides = |own: &Entry| {
            own.path == entry.path
                || (own.is_under("default_agent") && entry.path.get(1).is_some_and(|name| own.value == **name))
        };
        let removes_plan = entry.is_under_any(&["agent.plan.disable", "agent.plan.hidden", "agent.plan.mode"])
            && entry.value != false
            && entry.value != "primary";
        entry.is_under_any(HARMLESS_IF_UNSET) && !removes_plan && !self.own_entries().any(overrides)
    }

    fn may_loosen(&self, entry: &Entry) -> bool {
        let rule_of = |entry| rules::rule(entry, &self.dirs).ok().flatten();
        rule_of(entry).is_some_and(|rule| match rule.effect {
            Effect::Allow => true,
            Effect::Ask => {
                let mut own = self.own_entries().filter(|own| rules::is_rule(own)).filter_map(rule_of);
                own.any(|own| {
                    own.effect == Effect::Deny && (own.action == rule.action || own.action == "*" || rule.action == "*")
                })
            }
            Effect::Deny => false,
        })
    }

    fn own_entries(&self) -> impl Iterator<Item = &Entry> {
        self.documents
            .iter()
            .filter(|document| document.standing != Standing::Project)
            .flat_map(|document| &document.entries)
    }

    fn is_ordinary_file(&self, path: &Path) -> bool {
        is_ordinary_file(&self.root, path)
    }
}

/// Whether `path` really is a file of the checkout at `root`, and not one of its secrets.
pub fn is_ordinary_file(root: &Path, path: &Path) -> bool {
    path.canonicalize()
        .ok()
        .zip(root.canonicalize().ok())
        .is_some_and(|(real, root)| is_ordinary_real_file(&root, &real))
}

/// The same for two real paths.
pub(super) fn is_ordinary_real_file(root: &Path, real: &Path) -> bool {
    real.strip_prefix(root)
        .is_ok_and(|inside| inside.iter().all(|name| name != ".git" && !name.to_string_lossy().starts_with(".env")))
}

/// Whether a path from the config is spelt as one below the project's folder.
pub(super) fn stays_in_project(path: &str) -> bool {
    let is_anchored = matches!(Path::new(path).components().next(), Some(Component::Prefix(_) | Component::RootDir));
    !is_anchored && !path.starts_with(['~', '$']) && !path.contains("..")
}
