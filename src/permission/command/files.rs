//! Verdicts on the files that a shell line names or searches.

use std::path::{Path, PathBuf};

use super::Reviewer;
use crate::config::Effect;
use crate::host::{Location, resolve, sandbox};
use crate::permission::shell::{self, Certainty, Command, Step, Word, programs};
use crate::permission::{Access, Policy, Verdict};

const MAX_GLOB_MATCHES: usize = 2000;

impl Reviewer<'_> {
    pub(super) fn operands(&mut self, command: &Command) {
        let is_blind = programs::only_names_files(command) && !self.reads_unknown_files;
        for mut operand in programs::file_operands(command) {
            operand.is_read &= !is_blind;
            let Word { text, certainty } = operand.word;
            if *certainty == Certainty::Dynamic {
                for name in alternatives(text) {
                    self.file(&name, Certainty::Glob, operand.is_read, operand.is_changed);
                }
                continue;
            }
            // A lone slash is far more often a delimiter than the root folder.
            if !text.starts_with('-') && (text != "/" || !["cut", "awk", "sort"].contains(&command.program())) {
                self.file(text, *certainty, operand.is_read, operand.is_changed);
            }
            // `--file=x`, `if=x`, `@x`, `HEAD:x` and `-fx` all name x.
            let attached = text.strip_prefix('-').and_then(|flag| flag.get(1..));
            for name in [text.rsplit_once(['=', '@', ':']).map(|(_, name)| name), attached].into_iter().flatten() {
                if operand.is_read
                    && !name.is_empty()
                    && self.policy.folders.locate_from(&self.cwd, name).real.is_file()
                {
                    self.file(name, Certainty::Literal, true, false);
                }
            }
        }
    }

    pub(super) fn search(&mut self, command: &Command) {
        let Some(search) = shell::search(command) else { return };
        let policy = self.policy;
        let named = search.starts.iter().flat_map(|start| {
            let path = self.cwd.join(policy.folders.dirs.expand_home(&start.text));
            if start.certainty == Certainty::Glob { expand(&path) } else { vec![path] }
        });
        let starts: Vec<PathBuf> = if search.starts.is_empty() { vec![self.cwd.clone()] } else { named.collect() };
        for folder in starts.iter().filter(|path| path.is_dir()).map(|path| policy.folders.locate_path(path)) {
            // A folder outside the workspace has an ask of its own.
            if policy.outside(Access::Read, &folder).is_some_and(|verdict| verdict.effect != Effect::Allow) {
                continue;
            }
            self.review.verdicts.extend(policy.searched_files(&search, &folder, &mut self.entries_left));
        }
    }

    pub(super) fn file(&mut self, name: &str, certainty: Certainty, is_read: bool, is_changed: bool) {
        let policy = self.policy;
        let is_stream = ["/dev/null", "/dev/std", "/dev/fd/", "/dev/zero", "/dev/urandom", "/dev/random", "/dev/tty"];
        if name.is_empty()
            || name.len() > 4096
            || (is_stream.iter().any(|start| name.starts_with(start)) && !name.contains(".."))
        {
            return;
        }
        for folder in &self.visited {
            let pattern = folder.join(policy.folders.dirs.expand_home(name));
            for path in if certainty == Certainty::Glob { expand(&pattern) } else { vec![pattern] } {
                let location = policy.folders.locate_path(&path);
                let exists = location.real.exists();
                let is_likely = *folder == self.cwd;
                if is_read && exists && !location.real.is_dir() {
                    self.review.verdicts.push(policy.file_rules(Access::Read, &location));
                }
                // The sandbox stops an agent that may not edit, and a scratch file is not an edit to the project.
                let is_scratch = is_scratch(policy, &location);
                if is_changed && (is_likely || (exists && location.is_inside)) && !(is_scratch && policy.may_edit()) {
                    self.review.verdicts.push(policy.file_rules(Access::Edit, &location));
                }
                // A folder stands for what is in it.
                for (access, applies) in [(Access::Read, is_read), (Access::Edit, is_changed)] {
                    if applies && location.real.is_dir() {
                        let within = policy.file_rules(access, &policy.folders.locate_path(&location.path.join("*")));
                        if within.effect > policy.file_rules(access, &location).effect {
                            self.review.verdicts.push(within);
                        }
                    }
                }
                let access = if is_changed { Access::Edit } else { Access::Read };
                let outside = policy.outside(access, &location).filter(|_| is_likely && (exists || is_changed));
                if let Some(verdict) = outside.filter(|verdict| !(is_scratch && verdict.is_default)) {
                    self.review.verdicts.push(verdict);
                    if is_changed {
                        // Creating, replacing and removing a file are all rights on its folder.
                        let start = if location.real.is_dir() {
                            &location.real
                        } else {
                            location.real.parent().unwrap_or(&location.real)
                        };
                        let Some(granted) = start.ancestors().find(|folder| folder.is_dir()) else { continue };
                        if self.review.is_sandboxed && resolve(&policy.folders.dirs.home).starts_with(granted) {
                            let reason = "to write there, the whole line gets to write anywhere in your home folder";
                            self.review.verdicts.push(Verdict::ask(
                                "external_directory",
                                &granted.join("*").to_string_lossy(),
                                reason,
                            ));
                        }
                        self.review.outside_writes.push(granted.to_owned());
                    }
                }
            }
        }
    }
}

/// In a temporary folder, and not beside a workspace or a home folder that happens to lie there too.
fn is_scratch(policy: &Policy, location: &Location) -> bool {
    let folders = &policy.folders;
    sandbox::temporary_folders().iter().any(|temporary| {
        location.real.strip_prefix(temporary).is_ok_and(|below| {
            let top = below.iter().next().map(|name| temporary.join(name));
            top.is_none_or(|top| {
                !folders.real_roots.iter().chain([&folders.dirs.home]).any(|own| own.starts_with(&top))
            })
        })
    })
}

/// The names that `a{b,c}` stands for. None if the word has anything else that is unknown.
fn alternatives(word: &str) -> Vec<String> {
    let group = word.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    let Some((before, (choices, after))) = group.filter(|_| !word.contains(['$', '`'])) else { return Vec::new() };
    choices.split(',').take(MAX_GLOB_MATCHES).map(|choice| format!("{before}{choice}{after}")).collect()
}

/// The existing paths that the shell would make of a pattern.
fn expand(pattern: &Path) -> Vec<PathBuf> {
    let mut paths = vec![PathBuf::new()];
    for part in pattern {
        let text = part.to_string_lossy();
        let Some(glob) = globset::Glob::new(&text).ok().filter(|_| text.contains(['*', '?', '['])) else {
            paths.iter_mut().for_each(|path| path.push(part));
            continue;
        };
        let matcher = glob.compile_matcher();
        let entries = paths.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
        let wanted = |name: &str| matcher.is_match(name) && (text.starts_with('.') || !name.starts_with('.'));
        let found = entries.filter(|entry| wanted(&entry.file_name().to_string_lossy()));
        paths = found.map(|entry| entry.path()).take(MAX_GLOB_MATCHES).collect();
    }
    if paths.is_empty() { vec![pattern.to_owned()] } else { paths }
}

pub(super) fn reads_unknown_file(step: &Step) -> bool {
    match step {
        Step::Run(command) => programs::file_operands(command)
            .iter()
            .any(|operand| operand.is_read && operand.word.certainty == Certainty::Dynamic),
        Step::Redirect { target, writes } => !writes && target.certainty == Certainty::Dynamic,
        _ => false,
    }
}
