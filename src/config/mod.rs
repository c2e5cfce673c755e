//! Config as written, in either of OpenCode's spellings, resolved once into `Config`.

mod check;
mod dirs;
mod entry;
mod json;
mod listed_paths;
mod markdown;
mod numbers;
mod path_style;
mod rules;
mod secrets;
mod settings;
mod skills;
mod sources;
mod spelling;
mod substitute;
mod trust;

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

pub use dirs::{Dirs, flag, variable};
pub use entry::{Entry, Origin, Problem, Severity};
pub use listed_paths::{ListedPath, PathList};
pub use markdown::Markdown;
pub use path_style::PathStyle;
pub use rules::{ACTIONS, Effect, Rule, USE_PROVIDER, canonical_action, check_action};
pub use secrets::{is_long_enough_for_a_key, names_a_secret, secret_words, without_scheme};
pub use settings::*;
pub use skills::{Skill, resolve_skill_directories, skill_folders, skills};
pub use sources::{Sources, Standing, files_below, levels, project_config_enabled};
use substitute::Reference;
pub use trust::{TrustRequest, is_ordinary_file};

const MAX_FILE_BYTES: u64 = 4 * 1024 * 1024;

/// Lists that grow from layer to layer. Any other list is replaced.
const ACCUMULATING: &[&str] = &["instructions", "skills.paths"];

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub settings: Settings,
    /// The user's rules, global and for one agent, in the order in which they apply.
    pub rules: Vec<Rule>,
    /// Lists of rules that are each judged alone, and that no other rule can loosen.
    pub ceilings: Vec<Vec<Rule>>,
    /// The values behind `settings`, with secrets hidden.
    pub shown: Vec<Entry>,
    pub problems: Vec<Problem>,
    pub listed_paths: Vec<ListedPath>,
    /// The files and variables that were read.
    pub sources: Vec<String>,
    pub folders: Vec<(PathBuf, Standing)>,
    /// Files and variables that hold a provider's key.
    pub key_files: Vec<PathBuf>,
    pub key_variables: Vec<String>,
    /// What the checkout wants and has not been given.
    pub withheld: Option<TrustRequest>,
    pub is_trusted: bool,
    pub found_skills: skills::FoundSkills,
}

impl Config {
    /// `withheld` is what the checkout wants, if it is not trusted.
    pub fn resolve(sources: Sources, withheld: Option<TrustRequest>, is_trusted: bool) -> Config {
        let mut config = Config { problems: sources.problems.clone(), withheld, is_trusted, ..Config::default() };
        let mut merged = Value::Object(serde_json::Map::new());
        for document in &sources.documents {
            let untrusted = document.standing == Standing::Project && !is_trusted;
            let mut entries: Vec<&Entry> =
                document.entries.iter().filter(|entry| !(untrusted && sources.holds_back(document, entry))).collect();
            entries.sort_by_key(|entry| !rules::is_tool_switch(entry));

            let mut layer = Layer::default();
            for entry in entries {
                if let Err(problem) = config.take(entry, document.standing, &sources.dirs, &mut layer, &mut merged) {
                    config.problems.push(problem);
                }
            }
            layer.rules.iter_mut().for_each(|rule| rule.untrusted = untrusted);
            if document.standing == Standing::Binding {
                config.ceilings.push(layer.rules.clone());
            }
            config.add_rules(layer.rules);
            config.ceilings.push(layer.policies);
            config.sources.push(document.source.to_string());
        }
        config.ceilings.retain(|rules| !rules.is_empty());
        match Settings::deserialize(&merged) {
            Ok(settings) => config.settings = settings,
            Err(error) => config.problems.push(Problem::error(&Origin::named("config"), error)),
        }
        let mut seen = HashSet::new();
        config.problems.retain(|problem| seen.insert((problem.origin.source.clone(), problem.origin.key.clone())));
        config.folders = sources.folders;
        config
    }

    pub fn problems_of(&self, severity: Severity) -> impl Iterator<Item = &Problem> {
        self.problems.iter().filter(move |problem| problem.severity == severity)
    }

    /// As maps are merged key by key, a key that is set again keeps its place, and the narrower rules after it still hold.
    fn add_rules(&mut self, rules: Vec<Rule>) {
        let earlier = self.rules.len();
        for rule in rules {
            let is_in_map = !rule.origin.key.split('.').any(|key| key == "permissions");
            let same = |old: &&mut Rule| old.origin.key == rule.origin.key && old.agent == rule.agent && !old.untrusted;
            match self.rules[..earlier].iter_mut().rfind(same).filter(|_| is_in_map && !rule.untrusted) {
                Some(old) => *old = rule,
                None => self.rules.push(rule),
            }
        }
    }

    fn take(
        &mut self,
        written: &Entry,
        standing: Standing,
        dirs: &Dirs,
        layer: &mut Layer,
        merged: &mut Value,
    ) -> Result<(), Problem> {
        let mut entry = written.clone();
        // What a key that does nothing refers to is never read.
        check::check_used(&entry)?;
        let references = substitute::substitute(&mut entry, dirs)?;
        if rules::is_rule(&entry) {
            layer.rules.extend(rules::rule(&entry, dirs)?);
            // Rules are stored apart from `Settings`, but an agent that has only rules must exist too.
            if entry.is_under("agent") {
                entry.path.truncate(2);
                entry.value = Value::Object(serde_json::Map::new());
                entry.insert_into(merged);
            }
        } else if entry.is_under("policies") {
            layer.policies.push(rules::policy(&entry, dirs)?);
        } else if entry.is_under_any(&["enabled_providers", "disabled_providers"]) {
            self.ceilings.push(rules::provider_list(&entry)?);
        } else if check::check(&mut entry)? {
            if let (true, Value::String(path)) = (entry.is_under("references.*.path"), &mut entry.value) {
                *path = entry.origin.folder().join(dirs.expand_home(path)).to_string_lossy().into_owned();
            }
            self.listed_paths.extend(listed_paths::collect_listed_paths(&entry, standing, dirs));
            let mut shown = entry.clone();
            for reference in &references {
                if let Reference::Variable(name) = reference
                    && variable(name).is_none()
                {
                    let message = format!("{name} is not set, so it stands for nothing");
                    self.problems.push(Problem { severity: Severity::Unused, origin: entry.origin.clone(), message });
                }
            }
            if secrets::is_secret(&entry) {
                shown.value = secrets::HIDDEN.into();
                self.note_key_source(&entry, references);
            } else if !references.is_empty() {
                shown.value = written.value.clone();
            }
            secrets::hide_words(&mut shown.value);
            self.merge(entry, shown, merged);
        }
        Ok(())
    }

    fn merge(&mut self, mut entry: Entry, shown: Entry, merged: &mut Value) {
        let earlier = entry.path.iter().fold(&*merged, |node, key| &node[key]);
        match (earlier.as_array(), entry.is_under_any(ACCUMULATING), &mut entry.value) {
            (Some(earlier), true, Value::Array(items)) => {
                items.retain(|item| !earlier.contains(item));
                items.splice(..0, earlier.iter().cloned());
            }
            _ if !earlier.is_null() => self.shown.retain(|old| old.path != entry.path),
            _ => {}
        }
        entry.insert_into(merged);
        self.shown.push(shown);
    }

    fn note_key_source(&mut self, entry: &Entry, references: Vec<Reference>) {
        if !entry.is_under_any(&["provider", "agent", "websearch"]) {
            return;
        }
        if references.is_empty() {
            match Path::new(&*entry.origin.source) {
                file if file.exists() => self.key_files.push(file.to_owned()),
                _ => self.key_variables.push(entry.origin.source.to_string()),
            }
        }
        // A header can be built from `$USER`, which commands still need.
        let is_key = !entry.path.iter().any(|key| key == "headers") || secrets::has_secret_name(entry);
        for reference in references.into_iter().filter(|_| is_key) {
            match reference {
                Reference::Variable(name) => self.key_variables.push(name),
                Reference::File(path) => self.key_files.push(path),
            }
        }
    }
}

#[derive(Default)]
struct Layer {
    rules: Vec<Rule>,
    policies: Vec<Rule>,
}

/// The rules that a client gives one session, in the form of the `permission` key.
pub fn session_rules(permission: &Value, dirs: &Dirs) -> Result<Vec<Rule>, Problem> {
    let entries = json::entries(&"the session".into(), &["permission"], &permission.to_string())?;
    entries
        .iter()
        .filter(|entry| !entry.value.is_null())
        .filter_map(|entry| rules::rule(entry, dirs).transpose())
        .collect()
}

/// Reads a small text file that a person wrote. A pipe or a device is refused, because reading it could never end.
pub fn read_text(path: &Path) -> io::Result<String> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(io::Error::other("larger than the limit of 4 MiB"));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    std::fs::File::open(path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(crate::text::decode(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}
