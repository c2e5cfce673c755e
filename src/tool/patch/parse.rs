//! The patch format of OpenAI's models.

use crate::text;

#[derive(Debug, PartialEq)]
pub struct Section {
    pub path: String,
    pub action: Action,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    Add(String),
    Delete,
    Update { move_to: Option<String>, hunks: Vec<Hunk> },
}

/// Every line of `old` and `new` has its line end.
#[derive(Debug, Default, PartialEq)]
pub struct Hunk {
    /// Lines that come before it, the outermost first.
    pub anchors: Vec<String>,
    pub old: String,
    pub new: String,
    pub is_at_end: bool,
}

impl Hunk {
    fn is_empty(&self) -> bool {
        self.old.is_empty() && self.new.is_empty()
    }
}

pub fn parse(patch: &str) -> Result<Vec<Section>, String> {
    let lines: Vec<&str> = patch.lines().collect();
    // What lies outside the markers, such as a heredoc or a code fence, is only wrapping.
    let begin = lines.iter().position(|line| line.trim() == "*** Begin Patch");
    let begin = begin.ok_or("The patch must start with the line `*** Begin Patch`.")?;
    let end = lines.iter().rposition(|line| line.trim() == "*** End Patch").filter(|end| *end > begin);
    let end = end.ok_or("The patch must end with the line `*** End Patch`.")?;
    if let Some(stray) = lines[..begin].iter().chain(&lines[end..]).find(|line| header(line).is_some()) {
        return Err(format!("`{}` lies outside `*** Begin Patch` and `*** End Patch`.", text::shorten(stray, 200)));
    }

    let (mut sections, mut blanks) = (Vec::<Section>::new(), 0);
    for (index, line) in lines.iter().enumerate().take(end).skip(begin + 1) {
        let fault =
            |expected| format!("Line {} of the patch is `{}`, but {expected}.", index + 1, text::shorten(line, 200));
        if line.is_empty() {
            blanks += 1;
            continue;
        }
        let blanks = std::mem::take(&mut blanks);
        match (header(line), sections.last_mut()) {
            (Some(section), _) if section.path.is_empty() => return Err(fault("it needs a path")),
            (Some(section), _) => sections.push(section),
            _ if ["*** Begin Patch", "*** End Patch"].contains(&line.trim_end()) => {}
            (None, Some(Section { action: Action::Add(content), .. })) => {
                let added =
                    line.strip_prefix('+').ok_or_else(|| fault("each line of an added file starts with `+`"))?;
                content.extend([&"\n".repeat(blanks), added, "\n"]);
            }
            (None, Some(Section { action: Action::Update { move_to, hunks }, .. })) => {
                match line.strip_prefix("*** Move to:").map(str::trim) {
                    Some(path) if path.is_empty() || move_to.is_some() => {
                        return Err(fault("a file moves to one path"));
                    }
                    Some(path) => *move_to = Some(path.into()),
                    None => extend(hunks, line, blanks).map_err(fault)?,
                }
            }
            _ => return Err(fault("`*** Add File:`, `*** Update File:` or `*** Delete File:` must come next")),
        }
    }
    for Section { path, action } in &mut sections {
        if let Action::Update { move_to, hunks } = action {
            hunks.retain(|hunk| !hunk.is_empty());
            if move_to.is_none() && hunks.iter().all(|hunk| hunk.old == hunk.new) {
                return Err(format!("The update of {path} changes nothing. Mark lines with `-` and `+`."));
            }
        }
    }
    if sections.is_empty() { Err("The patch names no file.".into()) } else { Ok(sections) }
}

fn header(line: &str) -> Option<Section> {
    let (kind, path) = line.strip_prefix("*** ")?.split_once(" File:")?;
    let action = match kind {
        "Add" => Action::Add(String::new()),
        "Delete" => Action::Delete,
        "Update" => Action::Update { move_to: None, hunks: Vec::new() },
        _ => return None,
    };
    Some(Section { path: path.trim().into(), action })
}

/// Adds a line to an update. The `blanks` before it are context whose leading space was left out.
fn extend(hunks: &mut Vec<Hunk>, line: &str, blanks: usize) -> Result<(), &'static str> {
    let anchor = line.strip_prefix("@@");
    if hunks.last().is_none_or(|last| last.is_at_end || anchor.is_some() && !last.is_empty()) {
        hunks.push(Hunk::default());
    }
    let Some(hunk) = hunks.last_mut() else { return Ok(()) };
    if let Some(anchor) = anchor {
        // A unified diff's line numbers say nothing that can be trusted.
        let anchor = anchor.strip_prefix(" -").and_then(|rest| rest.split_once("@@")).map_or(anchor, |(_, rest)| rest);
        let anchor = anchor.trim_end().trim_end_matches(" @@");
        hunk.anchors
            .extend(Some(anchor.strip_prefix(' ').unwrap_or(anchor).to_owned()).filter(|anchor| !anchor.is_empty()));
        return Ok(());
    }
    let blanks = "\n".repeat(if hunk.is_empty() { 0 } else { blanks });
    let (old, new) = match line.split_at_checked(1) {
        Some((" ", kept)) => (Some(kept), Some(kept)),
        Some(("-", removed)) => (Some(removed), None),
        Some(("+", added)) => (None, Some(added)),
        _ if line.trim_end() == "*** End of File" => {
            hunk.is_at_end = true;
            return Ok(());
        }
        _ if line.starts_with("\\ No newline") => return Ok(()),
        _ => return Err("each line of a hunk starts with a space, `-` or `+`"),
    };
    for (text, line) in [(&mut hunk.old, old), (&mut hunk.new, new)] {
        *text += &blanks;
        text.extend(line.into_iter().flat_map(|line| [line, "\n"]));
    }
    Ok(())
}
