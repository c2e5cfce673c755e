//! What is known about particular programs.

use super::wrappers::{is_wrapper, operands};
use super::{Command, Word};
use crate::config::PathStyle;

/// They change nothing and run nothing, whatever their arguments.
const READ_ONLY: &[&str] = &[
    "ls", "cat", "head", "tail", "wc", "grep", "egrep", "fgrep", "pwd", "echo", "which", "stat", "du", "df", "diff",
    "cmp", "cut", "tr", "nl", "true", "false", ":", "[", "basename", "dirname", "realpath", "readlink", "whoami", "id",
    "uname", "sleep", "seq", "cd", "pushd", "popd",
];

/// Their arguments are words, not files to open.
const TEXT_ONLY: &[&str] =
    &["echo", "printf", "tr", "basename", "dirname", "which", "type", "seq", "sleep", "expr", "test"];

/// They change every file that they are given.
const CHANGE_ALL: &[&str] = &["rm", "rmdir", "unlink", "shred", "mv", "touch", "mkdir", "tee", "truncate"];
/// They change all but their first operand, which is a mode or an owner.
const CHANGE_REST: &[&str] = &["chmod", "chown", "chgrp"];
const CHANGE_LAST: &[&str] = &["cp", "ln", "install"];
/// They do not show or move a file's content.
const CONTENT_BLIND: &[&str] =
    &["ls", "stat", "du", "rm", "rmdir", "unlink", "touch", "mkdir", "tee", "chmod", "chown", "cd", "pushd"];

const WITH_SUBCOMMANDS: &[&str] = &[
    "git",
    "cargo",
    "npm",
    "pnpm",
    "yarn",
    "bun",
    "deno",
    "go",
    "make",
    "cmake",
    "pip",
    "pip3",
    "poetry",
    "uv",
    "docker",
    "podman",
    "kubectl",
    "helm",
    "terraform",
    "brew",
    "mvn",
    "gradle",
    "gradlew",
    "systemctl",
    "dotnet",
    "bundle",
    "gem",
    "composer",
    "rustup",
    "apt",
    "apt-get",
    "npx",
    "uvx",
    "just",
    "mix",
    "swift",
    "zig",
    "gh",
    "aws",
    "az",
    "gcloud",
];
/// These subcommands, and all those of the cloud tools, say little until the word after them.
const GROUPS: &[&str] =
    &["run", "exec", "x", "dlx", "task", "compose", "container", "image", "stash", "remote", "config", "branch"];
/// A wildcard after one of these would approve anything at all.
const UNBOUNDED: &[&str] =
    &["python", "python3", "node", "ruby", "perl", "php", "rm", "dd", "find", "awk", "ssh", "source", "."];

/// Setting one of these cannot change which program runs or what it loads.
const HARMLESS_VARIABLES: &[&str] = &[
    "CI",
    "NO_COLOR",
    "FORCE_COLOR",
    "RUST_BACKTRACE",
    "RUST_LOG",
    "LANG",
    "LC_ALL",
    "TZ",
    "NODE_ENV",
    "PYTHONUNBUFFERED",
];

pub fn is_harmless_assignment(assignment: &str) -> bool {
    let name = assignment.split(['=', '+', '[']).next().unwrap_or_default();
    // Lower-case names are the script's own, apart from a few that programs read.
    let is_local =
        !name.contains(char::is_uppercase) && name != "path" && !name.ends_with("_proxy") && !name.starts_with("npm_");
    is_local || HARMLESS_VARIABLES.contains(&name)
}

pub fn is_read_only(command: &Command) -> bool {
    let has_none = |starts: &[&str]| {
        command
            .arguments()
            .iter()
            .all(|word| word.is_literal() && !starts.iter().any(|start| word.text.starts_with(start)))
    };
    command.assignments.iter().all(|assignment| is_harmless_assignment(assignment))
        && command.words.first().is_none_or(|name| match name.text.as_str() {
            "find" => has_none(&["-exec", "-ok", "-delete", "-fprint", "-fls"]),
            "rg" => has_none(&["--pre", "--hostname-bin"]),
            name => READ_ONLY.contains(&name),
        })
}

/// The program's bare name and its arguments, without the options that git takes before its subcommand.
pub fn essence(command: &Command) -> Vec<Word> {
    let arguments = match command.program() {
        "git" => operands(command.arguments(), "Cc", &["git-dir", "work-tree", "namespace", "config-env"]),
        _ => command.arguments(),
    };
    [Word { text: PathStyle::HERE.key(command.program()).into(), ..Word::default() }]
        .into_iter()
        .chain(arguments.iter().cloned())
        .collect()
}

/// How a command may use one of its arguments.
pub struct Operand<'a> {
    pub word: &'a Word,
    pub is_read: bool,
    pub is_changed: bool,
}

pub fn file_operands(command: &Command) -> Vec<Operand<'_>> {
    let program = command.program();
    // A wrapper's own command is judged by itself.
    if TEXT_ONLY.contains(&program)
        || (is_wrapper(program) && !super::wrappers::SHELLS.contains(&program) && program != "xargs")
    {
        return Vec::new();
    }
    let arguments = command.arguments();
    let is_flag = |word: &Word| word.text.starts_with('-');
    let count = arguments.iter().filter(|word| !is_flag(word)).count();
    let is_in_place = program == "sed"
        && arguments.iter().any(|word| word.text.starts_with("-i") || word.text.starts_with("--in-place"));
    let mut position = 0;
    let describe = |word| {
        position += usize::from(!is_flag(word));
        let is_changed = !is_flag(word)
            && (CHANGE_ALL.contains(&program)
                || is_in_place
                || (position > 1 && CHANGE_REST.contains(&program))
                || (position > 1 && position == count && CHANGE_LAST.contains(&program)));
        let is_only_target = is_changed && CHANGE_LAST.contains(&program);
        Operand { word, is_changed, is_read: !CONTENT_BLIND.contains(&program) && !is_only_target }
    };
    let patterns = pattern_positions(program, arguments);
    arguments
        .iter()
        .map(describe)
        .enumerate()
        .filter(|(at, _)| patterns.binary_search(at).is_err() && !is_exclusion(program, arguments, *at))
        .map(|(_, operand)| operand)
        .collect()
}

/// Whether it prints the names of the files that it is given, or finds, and never their content.
pub fn only_names_files(command: &Command) -> bool {
    match command.program() {
        "find" => command.arguments().iter().all(|word| word.text != "-files0-from"),
        "git" => essence(command).get(1).is_some_and(|subcommand| {
            ["check-ignore", "check-attr", "ls-files", "status", "rm"].contains(&subcommand.text.as_str())
                && command.arguments().iter().all(|word| !word.text.contains("-from"))
        }),
        _ => false,
    }
}

/// Whether the argument at `at` names what is to be left out.
fn is_exclusion(program: &str, arguments: &[Word], at: usize) -> bool {
    let follows_option = at > 0 && arguments[at - 1].text == "--exclude" && ["tar", "rsync"].contains(&program);
    follows_option || ["--exclude=", "--exclude-dir="].iter().any(|option| arguments[at].text.starts_with(option))
}

/// The arguments that are surely a pattern or a script, however much they look like a path.
fn pattern_positions(program: &str, arguments: &[Word]) -> Vec<usize> {
    let is_first = match program {
        "grep" | "egrep" | "fgrep" | "rg" | "sed" => !arguments.iter().any(|word| match word.text.strip_prefix("--") {
            Some(name) => name.is_empty() || ["reg", "exp", "fil", "ign"].iter().any(|start| name.starts_with(start)),
            None => word.text.starts_with('-') && word.text.contains(['e', 'f']),
        }),
        _ => return Vec::new(),
    };
    let follows = |at: usize, flag: &str| at > 0 && arguments[at - 1].text == flag;
    let mut operands = (0..arguments.len()).filter(|at| !arguments[*at].text.starts_with('-'));
    if is_first {
        // BSD's `sed -i ""` has an empty suffix before the script.
        Vec::from_iter(operands.find(|at| !(program == "sed" && follows(*at, "-i") && arguments[*at].text.is_empty())))
    } else {
        operands.filter(|at| follows(*at, "-e")).collect()
    }
}

/// How many leading words an "always" approval keeps before its wildcard. `None` means the whole command.
pub fn approval_length(command: &Command) -> Option<usize> {
    let program = command.program();
    let word = |at: usize| command.words.get(at).filter(|word| word.is_literal() && !word.text.starts_with('-'));
    if program.starts_with("python") && command.words.get(1).is_some_and(|flag| flag.text == "-m") {
        return word(2).map(|_| 3);
    }
    if UNBOUNDED.contains(&program) || is_wrapper(program) || command.words.is_empty() {
        return None;
    }
    if !WITH_SUBCOMMANDS.contains(&program) {
        return Some(1);
    }
    let is_group = GROUPS.contains(&word(1)?.text.as_str()) || ["gh", "aws", "az", "gcloud"].contains(&program);
    if is_group { word(2).map(|_| 3) } else { Some(2) }
}
