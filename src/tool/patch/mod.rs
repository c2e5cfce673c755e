pub mod parse;

use std::ops::Range;

use parse::{Action, Hunk, Section, parse};
use schemars::JsonSchema;
use serde::Deserialize;

use super::change::{Planner, Touch, change_files};
use super::draft::Draft;
use super::matching::{Match, Matcher, Reach};
use super::{Context, Tool, ToolResult};
use crate::host::{Folders, Splice};
use crate::session::{CallKind, Card};
use crate::text;

const MAX_FILES: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplyPatch {
    patch_text: String,
}

impl Tool for ApplyPatch {
    const NAME: &str = "apply_patch";
    const ACTION: &str = "edit";
    const DESCRIPTION: &str = "Create, change, move and delete files. A patch applies wholly or not at all.\n\
        *** Begin Patch\n*** Add File: path\n+line\n*** Delete File: path\n*** Update File: path\n\
        *** Move to: optional new path\n@@ optional earlier line, such as the function's first\n context\n-old\n+new\n\
        *** End Patch\n\
        Start each hunk with @@, and give enough context to match only one place.";

    fn card(&self, folders: &Folders) -> Card {
        let sections = parse(&self.patch_text).unwrap_or_default();
        let Some(first) = sections.first() else { return Card::new(CallKind::Edit, "Patch") };
        let path = folders.locate(&first.path).path;
        let more = if sections.len() > 1 { format!(" and {} more", sections.len() - 1) } else { String::new() };
        Card::new(CallKind::Edit, format!("Patch {}{more}", folders.display(&path))).at(path)
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        let sections = parse(&self.patch_text)?;
        if sections.len() > MAX_FILES {
            return Err(format!("A patch can have up to {MAX_FILES} files.").into());
        }
        change_files(sections, cx).await
    }
}

impl Planner for Vec<Section> {
    fn touches(&self) -> Vec<(&str, Touch)> {
        let mut touches = Vec::new();
        for Section { path, action } in self {
            match action {
                Action::Add(_) => touches.push((path.as_str(), Touch::Write)),
                Action::Delete => touches.push((path, Touch::Remove)),
                Action::Update { move_to, .. } => {
                    touches.push((path, Touch::Update));
                    touches.extend(move_to.iter().flat_map(|to| [(path.as_str(), Touch::Remove), (to, Touch::Write)]));
                }
            }
        }
        touches
    }

    fn plan(&self, draft: &mut Draft) -> Result<String, String> {
        let done: Result<Vec<String>, String> = self.iter().map(|section| apply(section, draft)).collect();
        done.map(|lines| lines.join("\n")).map_err(|why| format!("No file was changed. {why}"))
    }
}

fn apply(Section { path, action }: &Section, draft: &mut Draft) -> Result<String, String> {
    let name = draft.name(path);
    match action {
        Action::Add(content) => {
            let verb = if draft.exists(path) { "Replaced" } else { "Created" };
            draft.write(path, content).map(|()| format!("{verb} {name}."))
        }
        Action::Delete => draft.delete(path).map(|()| format!("Deleted {name}.")),
        Action::Update { move_to, hunks } => {
            let mut told = Vec::new();
            if !hunks.is_empty() {
                told.push(draft.update(path, |text| splices(hunks, text, &name))?);
            }
            if let Some(to) = move_to {
                draft.rename(path, to)?;
                told.push(format!("Moved {name} to {}.", draft.name(to)));
            }
            Ok(told.join(" "))
        }
    }
}

pub fn splices(hunks: &[Hunk], text: &str, name: &str) -> Result<(Vec<Splice>, String), String> {
    let (matcher, mut places, mut from) = (Matcher::new(text), Vec::new(), 0);
    for (index, hunk) in hunks.iter().enumerate() {
        let mut found = candidates(hunk, &matcher, from, text.len());
        // A second hunk under the same anchors goes on where the first ended.
        if found.is_empty() && !hunk.anchors.is_empty() && index > 0 && hunks[index - 1].anchors == hunk.anchors {
            found.extend(matcher.first(&hunk.old, from));
        }
        // Models do not always keep to the order of the file.
        if found.is_empty() && from > 0 {
            found = candidates(hunk, &matcher, 0, text.len());
        }
        let which = format!("Hunk {} of {name}", index + 1);
        match found.as_slice() {
            [] => return Err(format!("{which} was not found. {}", explain_miss(hunk, &matcher))),
            [only] if hunk.old.is_empty() && hunk.anchors.is_empty() => places.push(only.clone()),
            [only] => {
                from = only.range.end;
                places.push(only.clone());
            }
            all => {
                let (times, lines) = matcher.describe(all);
                return Err(format!(
                    "{which} matches {times} ({lines}). Add context, or an @@ line that comes before only one."
                ));
            }
        }
    }
    let edits = places.iter().zip(hunks).map(|(place, hunk)| (place, hunk.old.as_str(), hunk.new.as_str()));
    let (splices, note) = matcher.replace(edits).map_err(|why| format!("In {name}: {why}"))?;
    let lines: Vec<String> = places.iter().map(|place| matcher.line_at(place.range.start).to_string()).collect();
    let at = format!("line{} {}", if lines.len() > 1 { "s" } else { "" }, text::shorten(&lines.join(", "), 100));
    Ok((splices, format!("Edited {name} at {at}.{note}")))
}

/// The places from `from` on that a hunk may mean.
fn candidates(hunk: &Hunk, matcher: &Matcher, from: usize, end: usize) -> Vec<Match> {
    if hunk.old.is_empty() && (hunk.anchors.is_empty() || hunk.is_at_end) {
        return vec![Match::before_line(end)];
    }
    let last = if hunk.is_at_end { matcher.find(&hunk.old, from, Reach::LastLines) } else { Vec::new() };
    if !last.is_empty() {
        return last;
    }
    let Some((first, after_anchors)) = anchored(hunk, matcher, from) else {
        // An anchor may be one of the hunk's own lines. Any other is never ignored, or its twin elsewhere would change.
        let is_unbound = hunk.anchors.iter().all(|anchor| hunk.old.contains(anchor.trim()));
        return if is_unbound { matcher.find(&hunk.old, from, Reach::Lines) } else { Vec::new() };
    };
    // The anchors settle it, unless they come again and lead to another place.
    let second = anchored(hunk, matcher, after_anchors.max(first.range.end)).map(|(second, _)| second);
    [first].into_iter().chain(second).collect()
}

/// The first place after a hunk's anchors, and the end of the last anchor's line.
fn anchored(hunk: &Hunk, matcher: &Matcher, from: usize) -> Option<(Match, usize)> {
    hunk.anchors.first()?;
    let line = last_anchor(hunk, matcher, from).ok()?;
    if hunk.old.is_empty() {
        return Some((Match::before_line(line.end), line.end));
    }
    // The context may repeat the anchor's line.
    Some((matcher.first(&hunk.old, line.start)?, line.end))
}

/// The line of the last anchor, or the first anchor that is missing.
fn last_anchor<'a>(hunk: &'a Hunk, matcher: &Matcher, from: usize) -> Result<Range<usize>, &'a str> {
    hunk.anchors.iter().try_fold(from..from, |line, anchor| {
        let whole = matcher.find(&format!("{anchor}\n"), line.end, Reach::Lines).into_iter().next();
        let found = whole.or_else(|| matcher.find(anchor.trim(), line.end, Reach::Anywhere).into_iter().next());
        found.map(|found| matcher.line_around(found.range.start)).ok_or(anchor.as_str())
    })
}

fn explain_miss(hunk: &Hunk, matcher: &Matcher) -> String {
    match last_anchor(hunk, matcher, 0) {
        Err(anchor) => {
            let anchor = text::shorten(anchor.trim(), 200);
            format!(
                "Its line `@@ {anchor}` is not in the file, or not in that order. Copy a line from above the change, or leave @@ bare."
            )
        }
        Ok(line) if hunk.anchors.is_empty() || line.start == 0 => matcher.explain_miss(&hunk.old, &hunk.new),
        Ok(line) => {
            let (number, more) = (matcher.line_at(line.start), matcher.explain_miss(&hunk.old, &hunk.new));
            format!("It must come after its @@ line, which is line {number}. {more}")
        }
    }
}
