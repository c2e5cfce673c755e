use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{Context, Environment, Tool, ToolError, ToolResult};
use crate::config::Effect;
use crate::host::search::{Entry, PathFilter, PatternError, Scan, ScanResult, StopReason, split_patterns};
use crate::host::{self, Folders, Location};
use crate::permission::{Access, Policy};
use crate::session::{CallKind, Card, Output, Preview};
use crate::text;

const DEFAULT_PAGE_SIZE: usize = 100;
const MAX_PAGE_SIZE: usize = 1000;
/// More are collected than shown, so that the same search gives the same answer.
pub const MAX_COLLECTED: usize = 10_000;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Glob {
    pattern: String,
    path: Option<String>,
    #[serde(default)]
    include_ignored: bool,
    #[serde(default)]
    ignore_case: bool,
    exclude: Option<String>,
    limit: Option<usize>,
}

impl Tool for Glob {
    const NAME: &str = "glob";
    const DESCRIPTION: &str = "Find files by a pattern such as src/**/*.rs. Skips what git ignores.";
    const IS_CONCURRENT: bool = true;
    const UNLISTED_PARAMETERS: &[&str] = &["includeIgnored", "ignoreCase", "exclude", "limit"];

    fn card(&self, _: &Folders) -> Card {
        Card::new(CallKind::Search, format!("Find {}", text::headline(&self.pattern, 200)))
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        let (start, pattern) = self.split_start_directory(cx.folders());
        let root = search_root(Self::ACTION, Some(&self.pattern), start.to_str(), cx).await?;
        if !root.real.is_dir() {
            return Err(format!("`path` {} is not a directory.", cx.folders().display(&root.path)).into());
        }
        let env = Arc::clone(cx.env);
        let cancel = cx.cancel.clone();
        let report = host::blocking(move || self.find_paths(&root, &pattern, &env, &cancel)).await;
        Ok(Output::text(report.map_err(|error| error.to_string())?))
    }
}

impl Glob {
    /// Returns the directory to walk, which includes the directories before the first wildcard, and the remaining pattern.
    fn split_start_directory(&self, folders: &Folders) -> (PathBuf, String) {
        let mut start = PathBuf::from(self.path.as_deref().unwrap_or("."));
        let mut pattern = folders.dirs.expand_home(&self.pattern);
        // The name of the working directory may itself contain glob characters.
        if let Ok(relative) = Path::new(&pattern).strip_prefix(&folders.cwd) {
            start = folders.cwd.clone();
            pattern = format!("./{}", relative.to_string_lossy().replace(MAIN_SEPARATOR, "/"));
        }
        let is_relative = Path::new(&pattern).is_relative() && !pattern.starts_with("../");
        if pattern.starts_with('!') || (is_relative && (self.ignore_case || split_patterns(&pattern).len() > 1)) {
            return (start, pattern);
        }
        let literal = pattern.split(['*', '?', '[', '{']).next().unwrap_or_default();
        let (directory, remainder) = pattern.split_at(literal.rfind('/').map_or(0, |index| index + 1));
        match remainder {
            _ if directory.is_empty() => (start, remainder.to_owned()),
            "" => (start.join(directory), "**".to_owned()),
            _ => (start.join(directory), format!("./{remainder}")),
        }
    }

    fn find_paths(
        &self,
        root: &Location,
        pattern: &str,
        env: &Environment,
        cancel: &CancellationToken,
    ) -> Result<String, PatternError> {
        let folders = env.folders();
        let mut filter = PathFilter::new(root, folders, self.ignore_case);
        filter.include(pattern, false)?;
        self.exclude.iter().try_for_each(|list| filter.exclude(list))?;
        let scan = Scan {
            root,
            folders,
            filter: &filter,
            includes_ignored: self.include_ignored,
            reads_content: false,
            max_results: MAX_COLLECTED,
            may_read_external: &|location| may_read_external(&env.policy, location),
            cancel,
        };
        let mut result = scan.run(|| |entry: &Entry| Ok(Some(entry.is_directory)));
        // Directories are shown only if the pattern ends with a slash or matches no file.
        let shows_directories = pattern.ends_with('/') || result.items.iter().all(|(_, is_directory)| *is_directory);
        result.items.retain(|(_, is_directory)| *is_directory == shows_directories);

        let suffix = if shows_directories { "/" } else { "" };
        let page = result.items.iter().take(to_page_size(self.limit));
        let mut lines: Vec<String> = page.map(|(location, _)| folders.display(&location.path) + suffix).collect();
        match result.items.len() {
            total if total > lines.len() || result.stop_reason.is_some() => {
                lines.push(format!("({} of at least {total}. Narrow the pattern or path.)", lines.len()))
            }
            0 => lines.push("No files match.".into()),
            _ => {}
        }
        lines.extend(format_scan_notes(&result, shows_directories, folders));
        Ok(env.clip(&lines.join("\n")))
    }
}

/// Returns the number of results to show for `limit`. As in other agents, 0 means as many as possible.
pub fn to_page_size(limit: Option<usize>) -> usize {
    match limit {
        None => DEFAULT_PAGE_SIZE,
        Some(0) => MAX_PAGE_SIZE,
        Some(limit) => limit.min(MAX_PAGE_SIZE),
    }
}

/// A search follows a link out of the workspace only where that needs no permission request.
pub fn may_read_external(policy: &Policy, location: &Location) -> bool {
    policy.outside(Access::Read, location).is_none_or(|verdict| verdict.effect == Effect::Allow)
}

/// Returns the lines that say what a scan did not cover. Ignored and binary files are named only if `is_empty`.
pub fn format_scan_notes<T>(result: &ScanResult<T>, is_empty: bool, folders: &Folders) -> Vec<String> {
    let mut notes = result.skipped.format_notes(is_empty, |path| folders.show(path));
    if result.stop_reason == Some(StopReason::Timeout) {
        notes.insert(0, "(The search timed out after 30 s and is incomplete. Narrow the path.)".into());
    }
    notes
}

/// Where a search starts, once it is allowed. Rules judge `resource`, or else the path.
pub async fn search_root(
    action: &str,
    resource: Option<&str>,
    path: Option<&str>,
    cx: &Context<'_>,
) -> Result<Location, ToolError> {
    let root = cx.folders().locate(path.unwrap_or("."));
    let own = cx.policy().judge(action, resource.unwrap_or(&cx.folders().display(&root.path))).scoped(Some("*".into()));
    let verdicts: Vec<_> = cx.policy().outside(Access::Read, &root).into_iter().chain([own]).collect();
    cx.authorize(&verdicts, Preview::default).await?;
    if root.real.exists() { Ok(root) } else { Err(super::read::not_found(&root, cx.folders()).into()) }
}
