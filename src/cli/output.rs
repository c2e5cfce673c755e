//! Writing to a terminal or a pipe.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::time::Duration;

use console::style;

use crate::session::Diff;

/// A line on stdout. A closed pipe is an ordinary way for the reader to say that it has had enough.
pub fn say(line: impl Display) {
    print(&format!("{line}\n"));
}

/// False if nobody is reading any more.
pub fn print(text: &str) -> bool {
    let mut stdout = std::io::stdout().lock();
    let text = if stdout.is_terminal() { harmless(text) } else { text.into() };
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).is_ok()
}

/// A line on stderr.
pub fn warn(line: impl Display) {
    styled(harmless(&line.to_string()));
}

/// A line on stderr whose escapes are Sculler's own.
pub fn styled(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Keeps text from a model, a file or a command from steering the terminal or hiding part of itself.
pub fn harmless(text: &str) -> Cow<'_, str> {
    let is_harmful = |c: char| {
        (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if text.contains(is_harmful) {
        text.replace("\r\n", "\n").replace(is_harmful, "\u{fffd}").into()
    } else {
        text.into()
    }
}

pub fn table(rows: &[Vec<String>]) {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    for row in rows {
        let cells: Vec<String> = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        say(cells.join("  ").trim_end());
    }
}

/// The changed lines with some around them, each with its number.
pub fn diff_lines(diff: &Diff) -> Vec<(similar::ChangeTag, String)> {
    let old = diff.old.as_deref().unwrap_or_default();
    let compared = similar::TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(old, diff.new.as_str());
    let changes =
        compared.grouped_ops(2).into_iter().flatten().flat_map(|op| compared.iter_changes(&op).collect::<Vec<_>>());
    let line = |change: similar::Change<&str>| {
        let number = change.new_index().or(change.old_index()).unwrap_or(0) + diff.first_line;
        (change.tag(), format!("{number:>5} {}{}", change.tag(), change.value().trim_end_matches(['\r', '\n'])))
    };
    changes.map(line).collect()
}

pub fn show_diffs(diffs: &[Diff]) {
    for diff in diffs {
        if diffs.len() > 1 {
            warn(diff.path.display());
        }
        show_diff(diff);
    }
}

fn show_diff(diff: &Diff) {
    for (tag, line) in diff_lines(diff) {
        let line = style(harmless(&line)).for_stderr();
        styled(match tag {
            similar::ChangeTag::Insert => line.green(),
            similar::ChangeTag::Delete => line.red(),
            similar::ChangeTag::Equal => line.dim(),
        });
    }
}
