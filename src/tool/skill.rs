use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Tool, ToolResult};
use crate::config::{Skill, files_below};
use crate::host::Folders;
use crate::session::{CallKind, Card, Output, Preview};
use crate::text;

const MAX_LISTED_FILES: usize = 10;

#[derive(Deserialize, JsonSchema)]
pub struct LoadSkill {
    name: String,
}

impl Tool for LoadSkill {
    const NAME: &str = "skill";
    const DESCRIPTION: &str = "Load the instructions of a skill from <available_skills>.";
    const IS_CONCURRENT: bool = true;
    const IS_LASTING: bool = true;

    fn card(&self, _: &Folders) -> Card {
        Card::new(CallKind::Read, format!("Load the skill {}", text::headline(&self.name, 100)))
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        cx.authorize(&[cx.policy().judge(Self::ACTION, &self.name)], Preview::default).await?;
        let skills = cx.env.listed_skills();
        let Some(skill) = skills.iter().find(|skill| skill.name == self.name) else {
            let names: Vec<&str> = skills.iter().map(|skill| skill.name.as_str()).take(100).collect();
            return Err(format!(
                "There is no such skill. There are: {}.",
                if names.is_empty() { "none".into() } else { names.join(", ") }
            )
            .into());
        };
        Ok(Output::text(cx.env.clip(&with_surroundings(skill, &skill.body()?))))
    }
}

/// The skill's body, with where it lives and what lies beside it.
pub fn with_surroundings(skill: &Skill, body: &str) -> String {
    let beside = if skill.path.ends_with("SKILL.md") {
        files_below(skill.folder(), |name| name != "SKILL.md")
    } else {
        Vec::new()
    };
    let files: String = beside.iter().take(MAX_LISTED_FILES).map(|file| format!("\n{}", file.display())).collect();
    format!(
        "{}\nIts paths start at {}.{files}",
        text::tagged("skill", &[("name", &skill.name)], body),
        skill.folder().display()
    )
}
