//! Compares an editor's text after an edit with the text that was requested.
//!
//! A formatter or the user can change the text in almost any way, so this detects only what neither would do. All text
//! is normalized by `style::essence`.

use std::time::Duration;

use similar::TextDiff;

const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq)]
pub enum Verification {
    /// The requested text, possibly formatted or with the user's typing.
    Accepted,
    /// The editor acknowledged the edit and still has the old text.
    Unchanged,
    /// The editor lost the end of the text.
    Truncated,
    Corrupted(Repair),
}

/// Both texts keep every change other than the corruption.
#[derive(Debug, PartialEq)]
pub struct Repair {
    pub without_corruption: String,
    pub repaired: String,
}

pub fn verify_edit(original: &str, requested: &str, actual: &str) -> Verification {
    if actual == requested {
        return Verification::Accepted;
    }
    if actual == original {
        return Verification::Unchanged;
    }
    if requested.strip_prefix(actual).is_some_and(|lost| lost.contains(char::is_alphanumeric)) {
        return Verification::Truncated;
    }
    plan_repair(requested, actual).map_or(Verification::Accepted, Verification::Corrupted)
}

/// Finds the characters that became U+FFFD, as half of a surrogate pair does, or `?`, as in a lossy conversion.
fn plan_repair(requested: &str, actual: &str) -> Option<Repair> {
    let has_gained = |marker: char| actual.matches(marker).count() > requested.matches(marker).count();
    if !has_gained(char::REPLACEMENT_CHARACTER) && !has_gained('?') {
        return None;
    }
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_chars(requested, actual);
    let mut repair = Repair { without_corruption: String::new(), repaired: String::new() };
    for operation in diff.ops() {
        let expected: String = operation.old_range().filter_map(|index| diff.old_slice(index)).collect();
        let found: String = operation.new_range().filter_map(|index| diff.new_slice(index)).collect();
        // A conversion replaces no ASCII character, unlike a formatter that rewrites `a["é"] && a["é"].b` with `?.`.
        let is_non_ascii = !expected.is_empty() && expected.bytes().all(|byte| !byte.is_ascii());
        let is_marker = |character| character == char::REPLACEMENT_CHARACTER || character == '?' && is_non_ascii;
        if expected != found && found.contains(is_marker) {
            // Text that was typed next to the corrupted characters stays on its side of them.
            let (prefix, rest) = found.split_at(found.find(is_marker).unwrap_or_default());
            let suffix = rest.replace(is_marker, "");
            repair.without_corruption.extend([prefix, &suffix]);
            repair.repaired.extend([prefix, &expected, &suffix]);
        } else {
            repair.without_corruption += &found;
            repair.repaired += &found;
        }
    }
    (repair.repaired != actual).then_some(repair)
}
