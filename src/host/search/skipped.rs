//! The paths that a search left out, and why.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::text;

const MAX_NAMED_PATHS: usize = 5;
const MAX_PATH_BYTES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SkipReason {
    BinaryMatch,
    ExternalLink,
    LinkLimit,
    Unreadable,
    TooLarge,
    UnreadableIndex,
    UnusableIgnoreFile,
    IgnoredTracked,
    Ignored,
    Protected,
    Binary,
    BrokenLink,
    SpecialFile,
}

impl SkipReason {
    /// Whether skipping is expected, so that it is worth reporting only when a search finds nothing.
    fn is_expected(self) -> bool {
        use SkipReason::*;
        matches!(self, Ignored | Protected | Binary | BrokenLink | SpecialFile)
    }

    fn get_description(self) -> &'static str {
        match self {
            SkipReason::BinaryMatch => "Binary files that match; give one as path to see its lines",
            SkipReason::ExternalLink => "Skipped links that lead outside the workspace; give one as path to search it",
            SkipReason::LinkLimit => "Skipped directory links over the limit; give one as path to search it",
            SkipReason::Unreadable => "Skipped because reading failed",
            SkipReason::TooLarge => "Not fully searched because a line, or with multiline the file, exceeds 32 MiB",
            SkipReason::UnreadableIndex => {
                "git ls-files failed, so tracked files that match an ignore rule were skipped in"
            }
            SkipReason::UnusableIgnoreFile => {
                "Ignore files not applied because they are links, special files, unreadable or over 4 MiB"
            }
            SkipReason::IgnoredTracked => "Tracked, but skipped by a .ignore file; set includeIgnored to true",
            SkipReason::Ignored => "Skipped as ignored; give one as path or set includeIgnored to true",
            SkipReason::Protected => "Skipped as protected",
            SkipReason::Binary => "Skipped as binary",
            SkipReason::BrokenLink => "Skipped links that are dangling or loop",
            SkipReason::SpecialFile => "Skipped pipes, sockets and devices",
        }
    }
}

#[derive(Default)]
pub struct SkippedPaths(BTreeMap<SkipReason, PathSample>);

#[derive(Default)]
struct PathSample {
    /// The first `MAX_NAMED_PATHS` paths in sort order.
    paths: BTreeSet<SkippedPath>,
    omitted_count: usize,
}

/// Sorts shallow paths first, and at each depth directories before files.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SkippedPath {
    depth: usize,
    is_file: bool,
    path: PathBuf,
}

impl SkippedPaths {
    pub fn add(&mut self, reason: SkipReason, path: &Path, is_directory: bool) {
        let sample = self.0.entry(reason).or_default();
        sample.paths.insert(SkippedPath { depth: path.iter().count(), is_file: !is_directory, path: path.to_owned() });
        if sample.paths.len() > MAX_NAMED_PATHS {
            sample.paths.pop_last();
            sample.omitted_count += 1;
        }
    }

    pub fn merge(&mut self, other: SkippedPaths) {
        for (reason, sample) in other.0 {
            self.0.entry(reason).or_default().omitted_count += sample.omitted_count;
            for skipped in sample.paths {
                self.add(reason, &skipped.path, !skipped.is_file);
            }
        }
    }

    /// Returns one line for each reason. Expected reasons are left out unless `includes_expected` is set.
    pub fn format_notes(&self, includes_expected: bool, display_path: impl Fn(&Path) -> String) -> Vec<String> {
        let format_path = |skipped: &SkippedPath| {
            let name = display_path(&skipped.path);
            format!("{}{}", text::shorten(&name, MAX_PATH_BYTES), if skipped.is_file { "" } else { "/" })
        };
        let format_note = |(reason, sample): (&SkipReason, &PathSample)| {
            let names: Vec<String> = sample.paths.iter().map(format_path).collect();
            let remainder = match sample.omitted_count {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            format!("({}: {}{remainder})", reason.get_description(), names.join(", "))
        };
        self.0.iter().filter(|(reason, _)| includes_expected || !reason.is_expected()).map(format_note).collect()
    }
}
