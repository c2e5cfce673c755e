use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::glob::{search_root, to_page_size};
use super::{Context, Tool, ToolResult};
use crate::host::search::{IgnoreFilter, PathFilter, PatternError, SkipReason, SkippedPaths};
use crate::host::{self, Folders, Location};
use crate::session::{CallKind, Card, Output};

const DEFAULT_MAX_ENTRIES: usize = 200;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct List {
    path: Option<String>,
    /// Globs to leave out
    #[serde(default)]
    ignore: Vec<String>,
    #[serde(default)]
    include_ignored: bool,
    depth: Option<usize>,
    limit: Option<usize>,
}

impl Tool for List {
    const NAME: &str = "list";
    const DESCRIPTION: &str = "Show a folder as a tree.";
    const IS_CONCURRENT: bool = true;
    const UNLISTED_PARAMETERS: &[&str] = &["includeIgnored", "depth", "limit"];

    fn card(&self, folders: &Folders) -> Card {
        let path = folders.locate(self.path.as_deref().unwrap_or(".")).path;
        Card::new(CallKind::Search, format!("List {}", folders.display(&path)))
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        let root = search_root(Self::ACTION, None, self.path.as_deref(), cx).await?;
        if !root.real.is_dir() {
            return Err(format!("{} is not a folder.", cx.folders().display(&root.path)).into());
        }
        let env = Arc::clone(cx.env);
        let report = host::blocking(move || {
            let folders = env.folders();
            let mut filter = PathFilter::new(&root, folders, false);
            self.ignore.iter().try_for_each(|pattern| filter.exclude(pattern))?;
            Ok(env.clip(&format!("{}/\n{}", folders.display(&root.path), self.format_tree(&root, &filter, folders))))
        });
        Ok(Output::text(report.await.map_err(|error: PatternError| error.to_string())?))
    }
}

impl List {
    pub fn with_depth(depth: usize) -> List {
        List { depth: Some(depth), ..List::default() }
    }

    /// Goes level by level, so that one deep directory cannot crowd out the top of the tree. Links are not followed.
    pub fn format_tree(&self, root: &Location, filter: &PathFilter, folders: &Folders) -> String {
        let max_entries = if self.limit.is_some() { to_page_size(self.limit) } else { DEFAULT_MAX_ENTRIES };
        let max_depth = self.depth.filter(|depth| *depth > 0).unwrap_or(usize::MAX);
        let mut ignore_filter = IgnoreFilter::for_search(&root.real, &folders.real_roots);
        let mut skipped = SkippedPaths::default();
        let mut entries: Vec<(PathBuf, String)> = Vec::new();
        let mut pending = VecDeque::from([PathBuf::new()]);
        while entries.len() <= max_entries
            && let Some(directory) = pending.pop_front()
        {
            let Ok(children) = root.real.join(&directory).read_dir() else {
                skipped.add(SkipReason::Unreadable, &root.path.join(&directory), true);
                continue;
            };
            let mut children: Vec<_> = children.flatten().filter(|child| child.file_name() != ".git").collect();
            children.sort_by_cached_key(|child| child.file_name());
            for child in children {
                let relative_path = directory.join(child.file_name());
                let is_directory = child.file_type().is_ok_and(|kind| kind.is_dir());
                if filter.is_excluded(&relative_path) {
                    continue;
                }
                if !self.include_ignored && ignore_filter.is_ignored(&child.path(), is_directory) {
                    skipped.add(SkipReason::Ignored, &root.path.join(relative_path), is_directory);
                    continue;
                }
                if is_directory && relative_path.iter().count() < max_depth {
                    pending.push_back(relative_path.clone());
                }
                let suffix = match child.file_type() {
                    Ok(kind) if kind.is_symlink() => format_link_target(&child.path()),
                    _ if is_directory => "/".to_owned(),
                    _ => String::new(),
                };
                entries.push((relative_path, suffix));
            }
        }
        skipped.merge(ignore_filter.take_warnings());
        let mut notes = skipped.format_notes(true, |path| folders.show(path));
        if entries.len() > max_entries {
            notes.insert(0, "(Cut short. List a subfolder to see more.)".into());
        }
        entries.truncate(max_entries);
        entries.sort();
        let format_line = |(path, suffix): &(PathBuf, String)| {
            format!("{}{}{suffix}\n", "  ".repeat(path.iter().count()), path.file_name().unwrap_or_default().display())
        };
        entries.iter().map(format_line).collect::<String>() + &notes.join("\n")
    }
}

fn format_link_target(link: &Path) -> String {
    link.read_link().map(|target| format!(" -> {}", target.display())).unwrap_or_default()
}
