//! The `grep` tool. It counts the matches of every file in parallel, then formats the requested page of them.

mod content;
mod search;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::glob::search_root;
use super::{Context, Tool, ToolResult};
use crate::host::{self, Folders};
use crate::permission::Access;
use crate::session::{CallKind, Card, Output, Preview};
use crate::text;
use search::Search;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Grep {
    pattern: String,
    /// File or folder
    path: Option<String>,
    /// Glob such as *.{ts,tsx}
    include: Option<String>,
    #[serde(default)]
    ignore_case: bool,
    context: Option<usize>,
    #[serde(default)]
    include_ignored: bool,
    exclude: Option<String>,
    #[serde(rename = "type")]
    file_type: Option<String>,
    #[serde(default)]
    literal: bool,
    #[serde(default)]
    whole_word: bool,
    #[serde(default)]
    multiline: bool,
    before: Option<usize>,
    after: Option<usize>,
    #[serde(default)]
    output_mode: OutputMode,
    limit: Option<usize>,
    offset: Option<usize>,
    max_matches_per_file: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum OutputMode {
    #[default]
    Content,
    #[serde(alias = "files")]
    FilesWithMatches,
    Count,
}

impl Tool for Grep {
    const NAME: &str = "grep";
    const DESCRIPTION: &str = "Search file contents with a ripgrep regex. Skips what git ignores.";
    const IS_CONCURRENT: bool = true;
    const UNLISTED_PARAMETERS: &[&str] = &[
        "exclude",
        "type",
        "literal",
        "wholeWord",
        "multiline",
        "before",
        "after",
        "outputMode",
        "limit",
        "offset",
        "maxMatchesPerFile",
    ];

    fn card(&self, _: &Folders) -> Card {
        Card::new(CallKind::Search, format!("Search for {}", text::headline(&self.pattern, 200)))
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        let root = search_root(Self::ACTION, Some(&self.pattern), self.path.as_deref(), cx).await?;
        if !root.real.is_dir() {
            cx.authorize(&[cx.policy().file_rules(Access::Read, &root)], Preview::default).await?;
        }
        // A link can lead to an unsaved file elsewhere in the workspace.
        let is_reachable = |real: &std::path::Path| {
            real.starts_with(&root.real) || (root.real.is_dir() && cx.folders().relative(real).is_some())
        };
        let unsaved = cx.unless_cancelled(cx.env.journal.files.unsaved(is_reachable)).await?;
        let unsaved = unsaved.into_iter().map(|(file, opened)| (file.real, opened.content.bytes())).collect();
        let env = Arc::clone(cx.env);
        let cancel = cx.cancel.clone();
        let report = host::blocking(move || Search::new(&self, &root, unsaved, &env)?.run(&cancel)).await?;
        Ok(Output::text(report))
    }
}
