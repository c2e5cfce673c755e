//! Programs that run another command, and how to find that command.

use super::{Certainty, Command, Word};

pub enum Inner {
    Command(Command),
    Script(String),
    Opaque(&'static str),
}

const COMPUTED: &str = "what it runs is only known at run time";

pub const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh", "ash", "fish"];

/// The name, the short and the long options that take a value, and the operands before the command.
const WRAPPERS: &[(&str, &str, &[&str], usize)] = &[
    ("env", "uCa", &["unset", "chdir", "argv0"], 0),
    ("sudo", "ugCDhpRrtTU", &["user", "group", "chdir", "host", "prompt", "role", "type"], 0),
    ("doas", "uC", &[], 0),
    ("nice", "n", &["adjustment"], 0),
    ("ionice", "cnp", &["class", "classdata"], 0),
    ("nohup", "", &[], 0),
    ("time", "fo", &["format", "output"], 0),
    ("timeout", "sk", &["signal", "kill-after"], 1),
    ("xargs", "adEILnPs", &["arg-file", "delimiter", "max-args", "max-procs", "max-chars", "process-slot-var"], 0),
    ("command", "", &[], 0),
    ("builtin", "", &[], 0),
    ("exec", "a", &[], 0),
    ("coproc", "", &[], 0),
    ("stdbuf", "ioe", &["input", "output", "error"], 0),
    ("setsid", "", &[], 0),
    ("chrt", "", &[], 1),
    ("taskset", "", &[], 1),
    ("flock", "wE", &["timeout", "conflict-exit-code"], 1),
    ("chroot", "", &["userspec", "groups"], 1),
    ("unshare", "RwSG", &["root", "wd", "setuid", "setgid"], 0),
    ("strace", "eopsuaEIbOSPX", &["output"], 0),
    ("watch", "nq", &["interval"], 0),
    ("busybox", "", &[], 0),
];

pub fn is_wrapper(program: &str) -> bool {
    WRAPPERS.iter().any(|wrapper| wrapper.0 == program) || SHELLS.contains(&program) || program == "eval"
}

pub fn unwrap(command: &Command) -> Vec<Inner> {
    let Some(name) = command.words.first() else { return Vec::new() };
    let (program, arguments) = (command.program(), command.arguments());
    // `$venv/bin/pip` is judged as `pip`.
    let is_known_by_name = name.text.contains('/') && program.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
    if !name.is_literal() && !is_known_by_name {
        return vec![Inner::Opaque(COMPUTED)];
    }
    let has = |flag: &str| arguments.iter().any(|argument| argument.text == flag);
    match program {
        "{" | "}" | "!" | "if" | "then" | "while" | "until" | "for" | "do" | "case" | "function" => {
            vec![Inner::Opaque("Sculler cannot parse it")]
        }
        "alias" | "enable" | "parallel" | "script" if !arguments.is_empty() => vec![Inner::Opaque(COMPUTED)],
        "hash" if has("-p") => vec![Inner::Opaque(COMPUTED)],
        "mapfile" | "readarray" | "compgen" if has("-C") => vec![Inner::Opaque(COMPUTED)],
        "command" if arguments.first().is_some_and(|flag| flag.text.eq_ignore_ascii_case("-v")) => Vec::new(),
        "eval" => vec![script(arguments)],
        "trap" => {
            operands(arguments, "", &[]).get(..1).filter(|_| arguments.len() > 1).map(script).into_iter().collect()
        }
        "source" | "." => {
            arguments.first().filter(|file| is_stream(file)).map(|_| Inner::Opaque(COMPUTED)).into_iter().collect()
        }
        "find" => find_actions(arguments),
        _ if SHELLS.contains(&program) => shell_script(arguments).into_iter().collect(),
        _ => wrapped(program, arguments).into_iter().collect(),
    }
}

fn script(words: &[Word]) -> Inner {
    if words.iter().all(Word::is_literal) {
        Inner::Script(words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" "))
    } else {
        Inner::Opaque(COMPUTED)
    }
}

fn is_stream(file: &Word) -> bool {
    ["<(", "/dev/", "/proc/", "…"].iter().any(|start| file.text.starts_with(start)) || file.text == "-"
}

fn shell_script(arguments: &[Word]) -> Option<Inner> {
    let rest = operands(arguments, "oO", &["rcfile", "init-file"]);
    let options = &arguments[..arguments.len() - rest.len()];
    let has = |letter| {
        options.iter().any(|option| {
            !option.text.starts_with("--") && option.text.starts_with('-') && option.text.contains(letter)
        })
    };
    match rest {
        _ if options.iter().any(|option| option.text == "--version") => None,
        [text, ..] if has('c') => Some(script(std::slice::from_ref(text))),
        // An unknown word before others could turn out to be `-c`.
        [file, more @ ..]
            if !has('s') && !is_stream(file) && (file.certainty != Certainty::Dynamic || more.is_empty()) =>
        {
            None
        }
        _ => Some(Inner::Opaque("it runs a script that it reads from its input")),
    }
}

fn find_actions(arguments: &[Word]) -> Vec<Inner> {
    let actions = arguments.split(|word| ["-exec", "-execdir", "-ok", "-okdir"].contains(&word.text.as_str())).skip(1);
    let words =
        |action: &[Word]| action.iter().take_while(|word| word.text != ";" && word.text != "+").cloned().collect();
    actions
        .map(|action| Inner::Command(Command { assignments: Vec::new(), words: filled_in(words(action), "{}") }))
        .collect()
}

fn filled_in(mut words: Vec<Word>, placeholder: &str) -> Vec<Word> {
    words
        .iter_mut()
        .filter(|word| word.text.contains(placeholder))
        .for_each(|word| word.certainty = Certainty::Dynamic);
    words
}

fn wrapped(program: &str, arguments: &[Word]) -> Option<Inner> {
    let (_, short, long, skipped) = WRAPPERS.iter().find(|wrapper| wrapper.0 == program)?;
    let rest = operands(arguments, short, long);
    let options = &arguments[..arguments.len() - rest.len()];
    let splits_a_string = |option: &Word| {
        option.text.starts_with("--s")
            || (!option.text.starts_with("--") && option.text.starts_with('-') && option.text.contains('S'))
    };
    let moves = |option: &Word| option.text.starts_with("--c") || option.text.starts_with("-C");
    if program == "env" && options.iter().any(|option| splits_a_string(option) || moves(option)) {
        return Some(Inner::Opaque(COMPUTED));
    }
    let rest = rest.get(*skipped..).filter(|rest| !rest.is_empty())?;
    let assigned = rest
        .iter()
        .take_while(|word| word.text.split_once('=').is_some_and(|(name, _)| !name.contains(['/', '$'])))
        .count();
    let assignments = rest[..assigned].iter().map(|word| word.text.clone()).collect();
    let mut words = rest[assigned..].to_vec();
    match program {
        "watch" => return Some(script(rest)),
        "flock" if ["-c", "--command"].contains(&rest[0].text.as_str()) => return Some(script(&rest[1..])),
        "xargs" => match placeholder(options) {
            Some(placeholder) => words = filled_in(words, placeholder),
            None => words.push(Word::unknown()),
        },
        _ => {}
    }
    Some(Inner::Command(Command { assignments, words }))
}

/// What `xargs` replaces with its input.
fn placeholder(options: &[Word]) -> Option<&str> {
    options.iter().enumerate().find_map(|(at, option)| match option.text.strip_prefix("--replace") {
        Some(value) => Some(value.strip_prefix('=').unwrap_or("{}")),
        None if option.text.starts_with("--") => None,
        None => match option.text.strip_prefix('-')?.split_once(['I', 'i'])? {
            (_, "") if option.text.ends_with('I') => options.get(at + 1).map(|value| value.text.as_str()),
            (_, "") => Some("{}"),
            (_, value) => Some(value),
        },
    })
}

/// What follows the options. `short` and `long` are those that take a value.
pub fn operands<'a>(mut words: &'a [Word], short: &str, long: &[&str]) -> &'a [Word] {
    while let Some((word, rest)) = words.split_first()
        && let Some(option) = word.text.strip_prefix(['-', '+'])
    {
        let takes_next = match option.strip_prefix('-') {
            Some("") => return rest,
            Some(name) => long.iter().any(|known| known.starts_with(name)),
            None => option.find(|letter| short.contains(letter)).is_some_and(|at| at + 1 == option.len()),
        };
        words = rest.get(usize::from(takes_next)..).unwrap_or_default();
    }
    words
}
