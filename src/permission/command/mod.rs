//! Verdicts on a shell line: on each command in it, and on each file that it names.

mod files;

use std::path::PathBuf;

use super::guard::{self, Guard};
use super::path::Access;
use super::policy::{Policy, Target, Verdict, literal};
use super::shell::{self, Certainty, Command, Step, Word, programs};
use super::wildcard::matches;
use crate::config::{Effect, PathStyle};
use crate::host::{Location, sandbox};

const MAX_FOLDERS: usize = 16;
/// How many entries of the folders that a line searches are looked at.
const MAX_SEARCHED_ENTRIES: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Containment {
    Sandboxed,
    /// The model asks to leave the sandbox.
    Lifted,
    /// This machine has no sandbox.
    Unavailable,
}

impl Containment {
    pub fn here(is_lifted: bool) -> Containment {
        match (sandbox::is_available(), is_lifted) {
            (false, _) => Containment::Unavailable,
            (true, true) => Containment::Lifted,
            (true, false) => Containment::Sandboxed,
        }
    }
}

#[derive(Debug, Default)]
pub struct CommandReview {
    pub verdicts: Vec<Verdict>,
    pub is_sandboxed: bool,
    /// False if the line is known only to read.
    pub may_write: bool,
    /// Outside paths that the line writes to, which the sandbox must allow once it is approved.
    pub outside_writes: Vec<PathBuf>,
}

impl Policy {
    pub fn command(&self, line: &str, cwd: &Location, containment: Containment) -> CommandReview {
        let steps = shell::parse(line);
        let commands =
            || steps.iter().filter_map(|step| if let Step::Run(command) = step { Some(command) } else { None });
        let needs_credentials = |command: &Command| guard_of(command).is_some_and(|guard| guard.needs_credentials);
        let is_sandboxed = containment == Containment::Sandboxed && !commands().any(needs_credentials);
        let mut reviewer = Reviewer {
            policy: self,
            review: CommandReview { is_sandboxed, ..CommandReview::default() },
            cwd: cwd.path.clone(),
            outer_cwds: Vec::new(),
            visited: vec![cwd.path.clone()],
            reads_unknown_files: steps.iter().any(files::reads_unknown_file),
            entries_left: MAX_SEARCHED_ENTRIES,
        };
        reviewer.review.verdicts.extend(self.outside(Access::Read, cwd));
        steps.iter().for_each(|step| reviewer.step(step, line));
        let mut review = reviewer.review;
        review.may_write = steps.iter().any(|step| match step {
            Step::Run(command) => !programs::is_read_only(command) && !is_navigation(command),
            Step::Redirect { target, writes } => *writes && target.text != "/dev/null",
            Step::Opaque(_) => true,
            Step::EnterSubshell | Step::LeaveSubshell => false,
        });

        if !is_sandboxed && containment != Containment::Unavailable && !self.may_edit() {
            let refusal =
                Verdict::ask("unsandboxed", line, "this agent may not edit, so its commands stay in the sandbox");
            review.verdicts.push(Verdict { effect: Effect::Deny, ..refusal });
        } else if !is_sandboxed {
            // The ask for a push is the ask to leave the sandbox, but it covers nothing else on the line.
            let is_covered = |command: &&Command| {
                containment != Containment::Lifted && (programs::is_read_only(command) || needs_credentials(command))
            };
            let others = commands().filter(|command| !is_covered(command) && !is_navigation(command));
            let leave = |command: &Command| {
                let target = Target { guard: Some(guard::UNSANDBOXED), ..Target::new("unsandboxed", "") };
                self.decide(Target { resource: &written(command), ..target }).scoped(scope(command))
            };
            review.verdicts.extend(others.map(leave));
            if containment == Containment::Lifted && commands().all(is_navigation) {
                review.verdicts.push(Verdict::ask("unsandboxed", line, guard::UNSANDBOXED.reason));
            }
        }
        review
    }

    /// Whether a rule that asks or denies could apply to a command that starts with `known`.
    fn may_forbid(&self, known: &str) -> bool {
        let mut forbidding = self.rules().filter(|rule| rule.effect != Effect::Allow && matches(&rule.action, "bash"));
        forbidding
            .any(|rule| rule.resource.strip_prefix(known).is_some_and(|rest| !rest.trim_matches(['*', ' ']).is_empty()))
    }
}

struct Reviewer<'a> {
    policy: &'a Policy,
    review: CommandReview,
    cwd: PathBuf,
    outer_cwds: Vec<PathBuf>,
    /// A `cd` may fail or be skipped, so a file could be in any of these.
    visited: Vec<PathBuf>,
    /// If so, a name that one command prints may be read by another, as in `find -name .env | xargs cat`.
    reads_unknown_files: bool,
    entries_left: usize,
}

impl Reviewer<'_> {
    fn step(&mut self, step: &Step, line: &str) {
        match step {
            Step::Run(command) => {
                self.judge(command);
                self.operands(command);
                self.search(command);
                self.change_folder(command);
            }
            Step::Redirect { target, writes } if target.certainty == Certainty::Dynamic => {
                if *writes && !self.review.is_sandboxed {
                    self.review.verdicts.push(Verdict::ask("edit", &target.text, "the file is only known at run time"));
                }
            }
            Step::Redirect { target, writes: true } if PathStyle::HERE.is_reserved(&target.text) => {
                let reason = "this shell would make a file of that name, which is hard to delete. Use /dev/null";
                self.review
                    .verdicts
                    .push(Verdict { effect: Effect::Deny, ..Verdict::ask("edit", &target.text, reason) });
            }
            Step::Redirect { target, writes } => self.file(&target.text, target.certainty, !writes, *writes),
            Step::EnterSubshell => self.outer_cwds.push(self.cwd.clone()),
            Step::LeaveSubshell => self.cwd = self.outer_cwds.pop().unwrap_or_default(),
            Step::Opaque(reason) => {
                self.review.verdicts.push(self.policy.decide(Target::new("bash", line.trim())));
                self.review.verdicts.push(Verdict::ask("bash", line, *reason));
            }
        }
    }

    fn judge(&mut self, command: &Command) {
        if is_navigation(command) {
            return;
        }
        let (policy, text) = (self.policy, written(command));
        let guard = guard_of(command);
        self.review.verdicts.push(policy.decide(Target { guard, ..Target::new("bash", &text) }).scoped(scope(command)));

        // Only the command as written can earn an allow. Its plainer forms can still meet a rule that names them.
        let essence = programs::essence(command);
        for form in [joined(&command.words), joined(&essence)].iter().filter(|form| **form != text) {
            let names_it = |rule: &crate::config::Rule| {
                rule.resource != "*" && matches(&rule.action, "bash") && matches(&rule.resource, form)
            };
            if policy.rules().any(|rule| rule.effect != Effect::Allow && names_it(rule)) {
                let plain = Command { assignments: Vec::new(), words: essence.clone() };
                self.review.verdicts.push(policy.decide(Target::new("bash", form)).scoped(scope(&plain)));
            }
        }

        let known = essence.iter().take_while(|word| word.is_literal()).count();
        let hides_subcommand = command.program() == "git"
            && ((known == 1 && essence.len() > 1)
                || command.arguments().iter().any(|word| word.text.starts_with("alias.") && word.text.contains('=')));
        let hides_program = command.words.first().is_some_and(|name| !name.is_literal()) && policy.may_forbid("");
        if hides_subcommand
            || hides_program
            || (known < essence.len() && policy.may_forbid(&format!("{} ", joined(&essence[..known]))))
        {
            self.review.verdicts.push(Verdict::ask(
                "bash",
                &text,
                "a word that decides the rule is only known at run time",
            ));
        }
    }

    fn change_folder(&mut self, command: &Command) {
        let target = command.arguments().iter().find(|word| !word.text.starts_with('-'));
        if matches!(command.program(), "cd" | "pushd") && target.is_none_or(Word::is_literal) {
            self.cwd = self.policy.folders.locate_from(&self.cwd, target.map_or("~", |word| &word.text)).path;
            if !self.visited.contains(&self.cwd) {
                self.visited.truncate(MAX_FOLDERS);
                self.visited.push(self.cwd.clone());
            }
        }
    }
}

/// It runs no program. The folder that it names is judged like any operand.
fn is_navigation(command: &Command) -> bool {
    command.assignments.iter().all(|assignment| programs::is_harmless_assignment(assignment))
        && command.words.first().is_none_or(|name| ["cd", "pushd", "popd"].contains(&name.text.as_str()))
}

fn guard_of(command: &Command) -> Option<Guard> {
    guard::for_command(&programs::essence(command).iter().map(|word| word.text.as_str()).collect::<Vec<_>>())
}

fn joined(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// The text that rules match. An assignment such as `PATH=…` stays in it, so that it inherits no allow.
fn written(command: &Command) -> String {
    let assignments = command.assignments.iter().filter(|assignment| !programs::is_harmless_assignment(assignment));
    let words = command.words.iter().map(|word| &word.text);
    assignments.chain(words).map(String::as_str).collect::<Vec<_>>().join(" ")
}

fn scope(command: &Command) -> Option<String> {
    let text = written(command);
    let prefix = programs::approval_length(command).filter(|_| text == joined(&command.words));
    let wide = prefix.and_then(|length| literal(&joined(&command.words[..length]))).map(|prefix| format!("{prefix} *"));
    wide.filter(|wide| guard_of(command).is_none_or(|guard| guard.is_named_by("bash", wide))).or_else(|| literal(&text))
}
