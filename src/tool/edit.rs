use schemars::JsonSchema;
use serde::Deserialize;

use super::change::{Planner, Touch, change_files};
use super::draft::Draft;
use super::matching::{Matcher, Reach};
use super::{Context, Tool, ToolResult};
use crate::host::{Folders, Splice};
use crate::session::{CallKind, Card};
use crate::text;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    file_path: String,
    #[schemars(required)]
    old_string: Option<String>,
    #[schemars(required)]
    new_string: Option<String>,
    #[serde(default)]
    replace_all: bool,
    expected_replacements: Option<usize>,
    #[serde(default)]
    edits: Vec<Replacement>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Replacement {
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
    expected_replacements: Option<usize>,
    file_path: Option<String>,
}

impl Tool for Edit {
    const NAME: &str = "edit";
    const DESCRIPTION: &str = "Replace text in a file. oldString must match exactly, indentation included, and only \
        once unless replaceAll is set: add nearby lines to make it unique.";
    const UNLISTED_PARAMETERS: &[&str] = &["expectedReplacements", "edits"];

    fn card(&self, folders: &Folders) -> Card {
        let path = folders.locate(&self.file_path).path;
        Card::new(CallKind::Edit, format!("Edit {}", folders.display(&path))).at(path)
    }

    async fn run(mut self, cx: &Context<'_>) -> ToolResult {
        match (self.old_string.take(), self.new_string.take()) {
            (Some(old_string), Some(new_string)) if self.edits.is_empty() || old_string != new_string => {
                let expected_replacements = self.expected_replacements;
                let replacement =
                    Replacement { old_string, new_string, replace_all: None, expected_replacements, file_path: None };
                self.edits.insert(0, replacement);
            }
            (Some(_), Some(_)) | (None, None) if !self.edits.is_empty() => {}
            (None, _) => return Err("Invalid arguments for edit: missing field `oldString`".into()),
            (Some(_), _) => return Err("Invalid arguments for edit: missing field `newString`".into()),
        }
        for replacement in &mut self.edits {
            if replacement.old_string == replacement.new_string {
                return Err("oldString and newString are the same.".into());
            }
            if let Some(other_path) = replacement.file_path.as_ref().filter(|path| **path != self.file_path) {
                return Err(format!("An item of `edits` has the filePath {other_path}. Edit one file per call.").into());
            }
            replacement.replace_all.get_or_insert(self.replace_all);
            replacement.expected_replacements = replacement.expected_replacements.or(self.expected_replacements);
        }
        change_files(self, cx).await
    }
}

impl Planner for Edit {
    fn touches(&self) -> Vec<(&str, Touch)> {
        vec![(&self.file_path, Touch::Update)]
    }

    fn plan(&self, draft: &mut Draft) -> Result<String, String> {
        let apply = |(index, replacement): (usize, &Replacement)| {
            replacement.apply_to_draft(&self.file_path, draft).map_err(|error| match self.edits.len() {
                1 => error,
                count => format!("Edit {} of {count} failed, so none was made. {error}", index + 1),
            })
        };
        Ok(self.edits.iter().enumerate().map(apply).collect::<Result<Vec<_>, _>>()?.join("\n"))
    }
}

impl Replacement {
    fn apply_to_draft(&self, path: &str, draft: &mut Draft) -> Result<String, String> {
        let name = draft.name(path);
        if self.old_string.is_empty() {
            if !draft.is_empty(path) {
                return Err(format!("oldString is empty, which creates a file, but {name} exists."));
            }
            draft.write(path, &self.new_string)?;
            return Ok(format!("Created {name}."));
        }
        draft.update(path, |text| self.splices(text, &name))
    }

    fn splices(&self, text: &str, name: &str) -> Result<(Vec<Splice>, String), String> {
        let (matcher, old, new) = (Matcher::new(text), &self.old_string, &self.new_string);
        let expected_count = self.expected_replacements.filter(|count| *count > 0);
        let replaces_all = self.replace_all == Some(true) || expected_count.is_some_and(|count| count > 1);
        let found = matcher.find(old, 0, if replaces_all { Reach::Every } else { Reach::Anywhere });
        let summary = match found.as_slice() {
            [] => return Err(format!("oldString was not found in {name}. {}", matcher.explain_miss(old, new))),
            all if let Some(count) = expected_count.filter(|count| *count != all.len()) => {
                let actual = text::count(all.len(), "time");
                return Err(format!("expectedReplacements is {count}, but oldString occurs {actual} in {name}."));
            }
            [only] => format!("Edited {name} at line {}.", matcher.line_at(only.range.start)),
            all if replaces_all => format!("Replaced {} occurrences in {name}.", all.len()),
            all => {
                let (times, lines) = matcher.describe(all);
                return Err(format!(
                    "oldString occurs {times} in {name} ({lines}). Add nearby lines, or set replaceAll."
                ));
            }
        };
        let replaced = matcher.replace(found.iter().map(|found| (found, old.as_str(), new.as_str())));
        let (splices, note) = replaced.map_err(|why| format!("{name} was not changed. {why}"))?;
        if splices.is_empty() {
            return Err(format!("This changes nothing: {name} already reads so, and keeps its own line ends."));
        }
        Ok((splices, summary + note))
    }
}
