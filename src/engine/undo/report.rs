//! What the user is told of an undo, in Markdown.

use super::log::Point;
use crate::host::Folders;
use crate::session::{Change, Failure, Version, typed_text};
use crate::text;
use crate::undo::Restored;

const MAX_LISTED: usize = 40;

pub fn capped(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MAX_LISTED {
        let more = lines.split_off(MAX_LISTED - 1).len();
        lines.push(format!("and {more} more"));
    }
    lines
}

fn section(heading: &str, lines: Vec<String>) -> Option<String> {
    (!lines.is_empty()).then(|| format!("{heading}\n- {}", capped(lines).join("\n- ")))
}

pub fn outcome(heading: String, restored: &Restored, gaps: &[String], folders: &Folders) -> String {
    let name = |path: &std::path::Path| text::code(&folders.show(path));
    let (removed, put_back): (Vec<&Change>, _) = restored
        .changes
        .iter()
        .filter(|change| !change.is_folder())
        .partition(|change| change.after == Version::Absent);
    let files = |verb: &str, changes: Vec<&Change>| {
        section(
            &format!("{verb} {}:", text::count(changes.len(), "file")),
            changes.iter().map(|change| name(&change.path)).collect(),
        )
    };
    let skipped = restored.skipped.iter().map(|(path, why)| format!("{}: {}.", name(path), text::inert(why))).collect();
    let sections = [
        Some(heading),
        files("Restored", put_back),
        files("Removed", removed),
        section(
            "Save these, as only the editor has the change:",
            restored.unsaved.iter().map(|path| name(path)).collect(),
        ),
        section("Left alone:", skipped),
        caveats(gaps),
    ];
    sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

pub fn caveats(gaps: &[String]) -> Option<String> {
    section("Mind that:", gaps.iter().map(|gap| text::inert(gap)).collect())
}

pub fn prompts(points: &[Point]) -> String {
    let line = |(point, number): (&Point, usize)| {
        format!("{number}. {}", text::code(&text::headline(&typed_text(&point.prompt.parts), 100)))
    };
    points.iter().zip(1..).skip(points.len().saturating_sub(200)).map(line).collect::<Vec<_>>().join("\n")
}

pub fn numbered<'a>(points: &[Point<'a>], number: usize) -> Result<Point<'a>, Failure> {
    let unknown = || {
        Failure::invalid(format!(
            "There is no prompt {number}: the conversation has {}.",
            text::count(points.len(), "prompt")
        ))
    };
    number.checked_sub(1).and_then(|at| points.get(at)).copied().ok_or_else(unknown)
}
