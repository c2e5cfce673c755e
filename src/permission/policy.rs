//! The layers of rules, and how they give one verdict.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock, OnceLock, PoisonError, RwLock};

use super::guard::Guard;
use super::wildcard::{matches, matches_path};
use crate::config::{Config, Effect, Origin, PathStyle, Rule};
use crate::host::{Folders, resolve, sandbox};
use crate::session::Scope;

static DEFAULTS: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let origin = Origin::named(DEFAULTS_SOURCE);
    let asked =
        ["external_directory", "doom_loop", "unsandboxed", "private_network"].map(|action| (action, Effect::Ask));
    let denied =
        ["question", "plan_enter", "plan_exit", "repo_clone", "repo_overview"].map(|action| (action, Effect::Deny));
    let all = [("*", Effect::Allow)].into_iter().chain(asked).chain(denied);
    all.map(|(action, effect)| Rule::new(action, "*", effect, &origin)).collect()
});

const DEFAULTS_SOURCE: &str = "the defaults";

/// Stands for a resource that no rule has in mind.
const ANYTHING: &str = "\u{1}";

/// A project's "always" approvals, shared by the turns that are running in it.
#[derive(Clone, Debug, Default)]
pub struct Approvals(Arc<RwLock<Vec<Scope>>>);

impl Approvals {
    pub fn set(&self, scopes: Vec<Scope>) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = scopes;
    }

    fn find(&self, target: &Target) -> Option<Scope> {
        let scopes = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let mut covering =
            scopes.iter().filter(|scope| scope.action == target.action && target.is_covered_by(&scope.resource));
        covering
            .find(|scope| target.guard.is_none_or(|guard| guard.is_named_by(&scope.action, &scope.resource)))
            .cloned()
    }
}

#[derive(Clone, Debug)]
pub struct Verdict {
    pub effect: Effect,
    pub action: String,
    pub resource: String,
    /// Why, as the end of a sentence.
    pub reason: String,
    /// The pattern that "always" would save. `None` if there is none that means only this.
    pub scope: Option<String>,
    /// Whether no rule of the user's or the agent's had a say.
    pub is_default: bool,
    /// Whether any other resource would have been treated alike, as neither a guard nor a pattern singles this one out.
    pub is_blanket: bool,
}

impl Verdict {
    pub fn ask(action: &str, resource: &str, reason: impl Into<String>) -> Verdict {
        let (action, resource) = (action.to_owned(), resource.to_owned());
        Verdict {
            effect: Effect::Ask,
            action,
            resource,
            reason: reason.into(),
            scope: None,
            is_default: true,
            is_blanket: false,
        }
    }

    pub fn scoped(self, scope: Option<String>) -> Verdict {
        Verdict { scope, ..self }
    }

    pub fn explain(&self) -> String {
        format!("{} `{}`: {}", self.action, crate::text::shorten(&self.resource, 300), self.reason)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub action: &'a str,
    /// For a path in the workspace, its relative form.
    pub resource: &'a str,
    /// Set for a path.
    pub absolute: Option<&'a str>,
    pub guard: Option<Guard>,
}

impl<'a> Target<'a> {
    pub fn new(action: &'a str, resource: &'a str) -> Target<'a> {
        Target { action, resource, absolute: None, guard: None }
    }

    fn is_covered_by(&self, pattern: &str) -> bool {
        match self.absolute {
            Some(absolute) => matches_path(PathStyle::HERE, pattern, self.resource, absolute),
            None => matches(pattern, self.resource),
        }
    }

    fn matches(&self, rule: &Rule) -> bool {
        matches(&rule.action, self.action) && self.is_covered_by(&rule.resource)
    }
}

/// All that decides for one agent in one turn.
#[derive(Clone, Debug)]
pub struct Policy {
    pub folders: Arc<Folders>,
    /// Folders outside the workspace that can be read without an ask.
    pub readable: Vec<PathBuf>,
    /// Files and folders that may hold keys.
    pub secrets: Vec<PathBuf>,
    pub(super) hook_folders: OnceLock<Vec<PathBuf>>,
    builtin: Vec<Rule>,
    global: Vec<Rule>,
    own: Vec<Rule>,
    session: Vec<Rule>,
    /// The policy of the session that started this one, or of the agent that a command has stepped in for.
    parent: Option<Arc<Policy>>,
    ceilings: Vec<Vec<Rule>>,
    approvals: Approvals,
}

impl Policy {
    pub fn new(folders: Arc<Folders>, config: &Config, agent: &str, builtin: &[Rule], approvals: Approvals) -> Policy {
        let for_agent = |rules: &[Rule], agent: Option<&str>| -> Vec<Rule> {
            rules.iter().filter(|rule| rule.agent.as_deref() == agent).cloned().collect()
        };
        let ceiling = |rules: &Vec<Rule>| [for_agent(rules, None), for_agent(rules, Some(agent))].concat();
        // Hiding a file of the workspace would hide every file that is later created beside it.
        let key_files =
            config.key_files.iter().map(|file| resolve(file)).filter(|file| folders.relative(file).is_none());
        Policy {
            readable: vec![resolve(&folders.dirs.spill()), resolve(&folders.dirs.clones())],
            secrets: sandbox::credential_paths(&folders.dirs)
                .into_iter()
                .chain(key_files)
                .chain(stores(&folders))
                .collect(),
            hook_folders: OnceLock::new(),
            builtin: builtin.to_vec(),
            global: for_agent(&config.rules, None),
            own: for_agent(&config.rules, Some(agent)),
            session: Vec::new(),
            parent: None,
            ceilings: config.ceilings.iter().map(ceiling).collect(),
            approvals,
            folders,
        }
    }

    pub fn with_session_rules(self, session: Vec<Rule>) -> Policy {
        Policy { session, ..self }
    }

    /// Takes on `parent`'s limits as a ceiling.
    pub fn under(self, parent: Arc<Policy>) -> Policy {
        Policy { parent: Some(parent), ..self }
    }

    /// Denies a subagent what is for the user's own session, unless its agent names it.
    pub fn for_subagent(mut self) -> Policy {
        let origin = Origin::named("the limits of a subagent");
        let is_named =
            |action: &&str| self.builtin.iter().chain(&self.own).any(|rule| rule.action == *action && !rule.untrusted);
        let denied: Vec<&str> = ["task", "todowrite", "question"]
            .into_iter()
            .filter(|action| !is_named(action))
            .chain(["plan_enter", "plan_exit"])
            .collect();
        self.ceilings.push(denied.into_iter().map(|action| Rule::new(action, "*", Effect::Deny, &origin)).collect());
        self
    }

    /// The verdict on reaching a host of this machine or its network.
    pub fn private_host(&self, host: &str) -> Verdict {
        self.decide(Target { guard: Some(super::guard::PRIVATE_NETWORK), ..Target::new("private_network", host) })
            .scoped(literal(host))
    }

    /// The verdict on something that is neither a path nor a command. "Always" covers that same resource.
    pub fn judge(&self, action: &str, resource: &str) -> Verdict {
        let scope = if resource == "*" { Some("*".into()) } else { literal(resource) };
        self.decide(Target::new(action, resource)).scoped(scope)
    }

    /// False if `action` is denied for every resource.
    pub fn offers(&self, action: &str) -> bool {
        let patterns = self.rules().filter(|rule| rule.effect != Effect::Deny && matches(&rule.action, action));
        let mut samples = [ANYTHING].into_iter().chain(patterns.map(|rule| rule.resource.as_str()));
        samples.any(|sample| self.decide(Target::new(action, sample)).effect != Effect::Deny)
    }

    /// Whether commands may write. False for an agent whose edits are denied, with or without exceptions.
    pub fn may_edit(&self) -> bool {
        let target = Target::new("edit", ANYTHING);
        let denies = |policy: &Policy| {
            policy.builtin.iter().rfind(|rule| target.matches(rule)).is_some_and(|rule| rule.effect == Effect::Deny)
        };
        match self.decide(target).effect {
            Effect::Allow => true,
            // A script's writes cannot be asked about, so an agent that is read-only by design stays so.
            Effect::Ask => !self.lineage().any(denies),
            Effect::Deny => false,
        }
    }

    pub(super) fn rules(&self) -> impl Iterator<Item = &Rule> {
        let layers = self.lineage().flat_map(|policy| {
            [&policy.builtin, &policy.global, &policy.own, &policy.session].into_iter().chain(&policy.ceilings)
        });
        layers.flatten()
    }

    fn lineage(&self) -> impl Iterator<Item = &Policy> {
        std::iter::successors(Some(self), |policy| policy.parent.as_deref())
    }

    /// The rule with which this policy binds those under it. A blanket rule on one of its own tools binds nobody else.
    fn bequest(&self, target: &Target) -> Option<&Rule> {
        let binds = |rule: &&Rule| {
            ["edit", "external_directory"].contains(&target.action)
                || rule.resource != "*"
                || (rule.effect == Effect::Deny && self.session.contains(rule))
        };
        [self.last_match(target, true), self.last_match(target, false)]
            .into_iter()
            .filter(binds)
            .max_by_key(|rule| rule.effect)
    }

    pub(super) fn decide(&self, target: Target) -> Verdict {
        let ceilings = self.ceilings.iter().filter_map(|rules| rules.iter().rfind(|rule| target.matches(rule)));
        let ceilings = ceilings.chain(self.lineage().skip(1).filter_map(|ancestor| ancestor.bequest(&target)));
        // An untrusted rule counts only if the outcome is stricter with it than without.
        let rule = ceilings
            .chain([self.last_match(&target, true), self.last_match(&target, false)])
            .max_by_key(|rule| (rule.effect, rule.effect == Effect::Ask && !is_blanket(rule)));
        let rule = rule.unwrap_or(&DEFAULTS[0]);
        let is_default = &*rule.origin.source == DEFAULTS_SOURCE;
        let (mut effect, mut reason) = (rule.effect, format!("the rule `{rule}` from {}", rule.origin));

        if let Some(guard) = target.guard {
            let mut own_rules = self.global.iter().chain(&self.own).chain(&self.session).filter(|rule| !rule.untrusted);
            let naming =
                own_rules.rfind(|rule| target.matches(rule) && guard.is_named_by(&rule.action, &rule.resource));
            let is_lifted = naming.is_some_and(|rule| rule.effect == Effect::Allow);
            if (effect == Effect::Allow && !is_lifted) || (effect == Effect::Ask && is_default) {
                (effect, reason) = (Effect::Ask, guard.reason.to_owned());
            }
        }
        if effect == Effect::Ask
            && let Some(approval) = self.approvals.find(&target)
        {
            (effect, reason) = (Effect::Allow, format!("you approved `{}` for this project", approval.resource));
        }
        Verdict {
            effect,
            action: target.action.into(),
            resource: target.resource.into(),
            reason,
            scope: None,
            is_default,
            is_blanket: is_blanket(rule) && target.guard.is_none(),
        }
    }

    fn last_match(&self, target: &Target, with_untrusted: bool) -> &Rule {
        fn last<'a>(rules: &'a [Rule], target: &Target, with_untrusted: bool) -> Option<&'a Rule> {
            rules.iter().rfind(|rule| (with_untrusted || !rule.untrusted) && target.matches(rule))
        }
        let [default, builtin, global, own, session] =
            [&*DEFAULTS, &self.builtin, &self.global, &self.own, &self.session]
                .map(|rules| last(rules, target, with_untrusted));
        let default = default.unwrap_or(&DEFAULTS[0]);
        let ceiling = builtin.filter(|rule| rule.effect == Effect::Deny);
        let builtin = builtin.filter(|_| default.effect != Effect::Ask);
        session
            .filter(|_| own.is_some() || ceiling.is_none())
            .or(own)
            .or(ceiling)
            .or(global)
            .or(builtin)
            .unwrap_or(default)
    }
}

fn is_blanket(rule: &Rule) -> bool {
    rule.resource.bytes().all(|byte| byte == b'*')
}

/// The stores hold whatever sessions have read and changed, protected files too. Saved tool output was already shown.
fn stores(folders: &Folders) -> Vec<PathBuf> {
    let (dirs, data) = (&folders.dirs, resolve(&folders.dirs.data()));
    // To hide them there would hide each new file in the folders above them from the command that creates it.
    if folders.real_roots.iter().chain(sandbox::temporary_folders()).any(|folder| data.starts_with(folder)) {
        return Vec::new();
    }
    let present = dirs.data().read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    present.filter(|path| *path != dirs.spill() && *path != dirs.undo()).chain([dirs.undo()]).collect()
}

/// `text` as a pattern that matches only itself.
pub(super) fn literal(text: &str) -> Option<String> {
    (!text.contains(['*', '?'])).then(|| text.to_owned())
}
