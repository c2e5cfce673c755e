use std::borrow::Cow;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::change::{Planner, Touch, change_files};
use super::draft::Draft;
use super::{Context, Tool, ToolResult};
use crate::host::Folders;
use crate::session::{CallKind, Card};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Write {
    file_path: String,
    #[schemars(with = "String")]
    content: Value,
}

impl Tool for Write {
    const NAME: &str = "write";
    const ACTION: &str = "edit";
    const DESCRIPTION: &str = "Create a file and its folders, or replace a file that you have read in full.";

    fn card(&self, folders: &Folders) -> Card {
        let path = folders.locate(&self.file_path).path;
        Card::new(CallKind::Edit, format!("Write {}", folders.display(&path))).at(path)
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        change_files(self, cx).await
    }
}

impl Planner for Write {
    fn touches(&self) -> Vec<(&str, Touch)> {
        vec![(&self.file_path, Touch::Write)]
    }

    fn plan(&self, draft: &mut Draft) -> Result<String, String> {
        let verb = if draft.exists(&self.file_path) { "Replaced" } else { "Created" };
        draft.write(&self.file_path, &self.format_content()?)?;
        Ok(format!("{verb} {}.", draft.name(&self.file_path)))
    }
}

impl Write {
    /// Returns the text to write. Models often send the content of a JSON file as a JSON value.
    fn format_content(&self) -> Result<Cow<'_, str>, String> {
        let file_name = self.file_path.rsplit(std::path::is_separator).next().unwrap_or_default();
        let is_json = match &self.content {
            Value::String(text) => return Ok(text.into()),
            Value::Object(_) => true,
            // In any other file, an array could as well be a list of lines.
            _ => file_name.to_ascii_lowercase().contains(".json"),
        };
        if !is_json {
            return Err(format!("`content` must be a string, because {file_name} is not a JSON file."));
        }
        Ok(format!("{:#}\n", self.content).into())
    }
}
