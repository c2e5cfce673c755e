//! Walks a directory as git sees it.

mod ignore_rules;
mod path_filter;
mod reader;
mod scan;
mod skipped;
mod tracked;

use std::path::Path;
use std::sync::Mutex;

use globset::{GlobBuilder, GlobMatcher};
use ignore::{DirEntry, WalkBuilder};

pub use ignore_rules::{IgnoreFilter, MAX_IGNORE_BYTES};
pub use path_filter::{PathFilter, PatternError, split_patterns};
pub use reader::SmallFiles;
pub use scan::{Entry, Scan, ScanResult, StopReason};
pub use skipped::{SkipReason, SkippedPaths};

use super::lock;

/// A pattern as ripgrep reads it: without a slash it matches a name at any depth.
pub fn glob(pattern: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(parse_glob(pattern, false)?.compile_matcher())
}

fn parse_glob(pattern: &str, ignores_case: bool) -> Result<globset::Glob, globset::Error> {
    let anchored =
        if pattern.contains('/') { pattern.trim_start_matches("./").to_owned() } else { format!("**/{pattern}") };
    GlobBuilder::new(&anchored).literal_separator(true).empty_alternates(true).case_insensitive(ignores_case).build()
}

/// Hidden files are included. Ignored ones and `.git` are not, and links are not followed.
pub fn walker(directory: &Path) -> WalkBuilder {
    let filter = Mutex::new(IgnoreFilter::for_search(directory, &[]));
    let mut walker = WalkBuilder::new(directory);
    walker.standard_filters(false).filter_entry(move |entry| {
        !is_git(entry.path()) && !lock(&filter).is_ignored(entry.path(), is_directory(entry))
    });
    walker
}

fn is_directory(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

/// Taking every path apart would cost as much as searching a small file.
fn is_git(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b".git") && path.ends_with(".git")
}
