//! Which files a recursive search reads.

use super::{Command, Word};

#[derive(Debug, Default)]
pub struct Search<'a> {
    /// Where it starts. With none, that is the current folder.
    pub starts: Vec<&'a Word>,
    /// As ripgrep takes them: a `!` leaves out, and any other leaves out the rest.
    pub globs: Vec<String>,
    /// Ripgrep's file types.
    pub types: Vec<&'a str>,
    pub reads_hidden: bool,
    pub reads_ignored: bool,
    pub follows_links: bool,
}

/// The short options of `grep` and `rg` whose value is the next word. Grep's `-r`, `-E` and `-T` take none.
const GREP_VALUES: &str = "ABCDdefm";
const RG_VALUES: &str = "ABCEMTdefgjmrt";
const LONG_VALUES: &[&str] = &[
    "include",
    "exclude",
    "exclude-dir",
    "glob",
    "iglob",
    "type",
    "type-not",
    "regexp",
    "file",
    "context",
    "after-context",
    "before-context",
    "max-count",
    "max-depth",
    "directories",
    "replace",
    "sort",
];

/// `None` for a command that is no search, or that shows only the names of the files that it would search.
pub fn search(command: &Command) -> Option<Search<'_>> {
    let is_grep = ["grep", "egrep", "fgrep"].contains(&command.program());
    if !is_grep && command.program() != "rg" {
        return None;
    }
    let (options, mut operands) = split(command.arguments(), if is_grep { GREP_VALUES } else { RG_VALUES });
    let count = |names: &[&str]| options.iter().filter(|(name, _)| names.contains(name)).count();
    let is_recursive = if is_grep {
        count(&["r", "R", "recursive", "dereference-recursive"]) > 0
            || options.iter().any(|option| matches!(option, ("d" | "directories", "recurse")))
    } else {
        count(&["files", "type-list", "version", "help"]) == 0
    };
    if !is_recursive {
        return None;
    }
    if count(&["e", "f", "regexp", "file"]) == 0 && !operands.is_empty() {
        operands.remove(0);
    }
    let unrestricted = count(&["u", "unrestricted"]);
    let mut search = Search {
        starts: operands,
        reads_hidden: is_grep || unrestricted > 1 || count(&[".", "hidden"]) > 0,
        reads_ignored: is_grep || unrestricted > 0 || options.iter().any(|(name, _)| name.starts_with("no-ignore")),
        follows_links: count(if is_grep { &["R", "dereference-recursive"] } else { &["L", "follow"] }) > 0,
        ..Search::default()
    };
    for (name, value) in options {
        match name {
            "include" | "g" | "glob" | "iglob" => search.globs.push(value.into()),
            "exclude" => search.globs.push(format!("!{value}")),
            "exclude-dir" => search.globs.push(format!("!{}/", value.trim_end_matches('/'))),
            "t" | "type" => search.types.push(value),
            _ => {}
        }
    }
    Some(search)
}

/// Each option's name and value, and the operands.
fn split<'a>(words: &'a [Word], short_values: &str) -> (Vec<(&'a str, &'a str)>, Vec<&'a Word>) {
    let (mut options, mut operands, mut words) = (Vec::new(), Vec::new(), words.iter());
    while let Some(word) = words.next() {
        let mut next = || words.next().map_or("", |value| value.text.as_str());
        match (word.text.strip_prefix("--"), word.text.strip_prefix('-')) {
            (Some(""), _) => break,
            (Some(long), _) => options.push(match long.split_once('=') {
                Some(option) => option,
                None => (long, if LONG_VALUES.contains(&long) { next() } else { "" }),
            }),
            (_, Some(mut letters)) => {
                while let Some((letter, rest)) = letters.split_at_checked(1) {
                    if short_values.contains(letter) {
                        options.push((letter, if rest.is_empty() { next() } else { rest }));
                        break;
                    }
                    options.push((letter, ""));
                    letters = rest;
                }
            }
            _ => operands.push(word),
        }
    }
    operands.extend(words);
    (options, operands)
}
