//! One `grep` call, after its permission checks.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::content::{ContentSearcher, Line, Pattern};
use super::{Grep, OutputMode};
use crate::host::search::{Entry, PathFilter, PatternError, Scan, ScanResult, SkipReason, SmallFiles, StopReason};
use crate::host::{Location, TextFile};
use crate::text;
use crate::tool::Environment;
use crate::tool::glob::{MAX_COLLECTED, format_scan_notes, may_read_external, to_page_size};

const MAX_LINE_BYTES: usize = 400;
const MAX_CONTEXT_LINES: usize = 200;

pub struct Search<'a> {
    options: &'a Grep,
    root: &'a Location,
    /// The editor's unsaved text, by real path.
    unsaved: BTreeMap<PathBuf, Arc<Vec<u8>>>,
    env: &'a Environment,
    pattern: Pattern,
    has_read_restrictions: bool,
    /// The first result to show and the one after the last. A result is a match in content mode, and otherwise a file.
    page: std::ops::Range<usize>,
}

impl<'a> Search<'a> {
    pub fn new(
        options: &'a Grep,
        root: &'a Location,
        unsaved: BTreeMap<PathBuf, Arc<Vec<u8>>>,
        env: &'a Environment,
    ) -> Result<Search<'a>, String> {
        let pattern = Pattern::compile(options).map_err(|error| {
            format!("The pattern is not a valid regex: {error}\nTo search for this exact text, set literal to true.")
        })?;
        let offset = options.offset.unwrap_or(0);
        let page = offset..offset.saturating_add(to_page_size(options.limit));
        Ok(Search {
            options,
            root,
            unsaved,
            env,
            pattern,
            has_read_restrictions: env.policy.has_read_restrictions(),
            page,
        })
    }

    pub fn run(&self, cancel: &CancellationToken) -> Result<String, String> {
        let filter = self.build_filter().map_err(|error| error.to_string())?;
        let options = self.options;
        // Pages are consistent with each other only if every matching file is known.
        let is_paged =
            options.limit.is_some() || options.offset.is_some() || options.output_mode != OutputMode::Content;
        let scan = Scan {
            root: self.root,
            folders: self.env.folders(),
            filter: &filter,
            includes_ignored: options.include_ignored,
            reads_content: true,
            max_results: if is_paged { MAX_COLLECTED } else { self.page.end + 1 },
            may_read_external: &|location| may_read_external(&self.env.policy, location),
            cancel,
        };
        let mut result = scan.run(|| {
            let mut searcher = ContentSearcher::new(&self.pattern, 0, 0);
            let mut reader = SmallFiles::default();
            move |entry: &Entry| self.count_matches(entry.real_path, || entry.to_location(), &mut searcher, &mut reader)
        });
        self.search_new_buffers(&filter, &mut result);

        let (mut report, is_truncated) = self.format_page(&result.items);
        let mut notes = format_scan_notes(&result, result.items.is_empty(), self.env.folders());
        if is_truncated || result.stop_reason == Some(StopReason::ResultLimit) {
            notes.insert(0, "(The search stopped early. Narrow the pattern, path or include.)".into());
        }
        if result.items.is_empty() {
            let summary = match result.stop_reason {
                Some(_) => "No matches so far.",
                None if !result.has_selected_entry && !filter.is_empty() => {
                    "No file was searched: none passes include, exclude and type."
                }
                None => "No matches. Protected files are not searched.",
            };
            notes.insert(0, summary.into());
            if !options.literal && options.pattern.contains(r"\|") {
                notes
                    .insert(1, r"(In this regex syntax, `\|` is a literal bar. For alternatives, write `a|b`.)".into());
            }
        } else if report.is_empty() {
            notes.insert(0, format!("offset {} is past the last result.", self.page.start));
        }
        report += &notes.join("\n");
        Ok(report)
    }

    fn build_filter(&self) -> Result<PathFilter, PatternError> {
        let mut filter = PathFilter::new(self.root, self.env.folders(), false);
        self.options.include.iter().try_for_each(|list| filter.include(list, true))?;
        self.options.exclude.iter().try_for_each(|list| filter.exclude(list))?;
        self.options.file_type.iter().try_for_each(|list| filter.require_types(list))?;
        Ok(filter)
    }

    /// Adds the matches in editor buffers that have no file on disk yet.
    fn search_new_buffers(&self, filter: &PathFilter, result: &mut ScanResult<usize>) {
        for real_path in self.unsaved.keys().filter(|path| !path.exists()) {
            let Ok(relative_path) = real_path.strip_prefix(&self.root.real) else { continue };
            if !filter.is_selected(relative_path) {
                continue;
            }
            result.has_selected_entry = true;
            let location = Location { path: self.root.path.join(relative_path), real: real_path.clone(), ..*self.root };
            let mut searcher = ContentSearcher::new(&self.pattern, 0, 0);
            let count = self.count_matches(real_path, || location.clone(), &mut searcher, &mut SmallFiles::default());
            result.items.extend(count.ok().flatten().map(|count| (location, count)));
        }
    }

    fn read_start<'b>(
        &'b self,
        real_path: &Path,
        reader: &'b mut SmallFiles,
    ) -> Result<(&'b [u8], Option<File>), SkipReason> {
        match self.unsaved.get(real_path) {
            Some(text) => Ok((text, None)),
            None => reader.read_start(real_path).map_err(|_| SkipReason::Unreadable),
        }
    }

    /// Counts no further than the output needs. Returns `None` for a file without matches.
    fn count_matches(
        &self,
        real_path: &Path,
        get_location: impl Fn() -> Location,
        searcher: &mut ContentSearcher,
        reader: &mut SmallFiles,
    ) -> Result<Option<usize>, SkipReason> {
        let is_root = real_path.as_os_str() == self.root.real.as_os_str();
        let is_protected = || !is_root && !self.env.policy.may_search(&get_location());
        // Evaluating the policy for every file is slow, so without read rules only dotfiles are checked before the search.
        let is_dotfile = real_path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        if (self.has_read_restrictions || is_dotfile) && is_protected() {
            return Err(SkipReason::Protected);
        }
        let (start, remainder) = self.read_start(real_path, reader)?;
        let is_binary = !is_root && TextFile::is_binary(start);
        if is_binary && remainder.is_some() {
            return Err(SkipReason::Binary);
        }
        let max_count = match self.options.output_mode {
            OutputMode::Content => self.page.end.saturating_add(1),
            OutputMode::FilesWithMatches => 1,
            OutputMode::Count => usize::MAX,
        };
        let max_count =
            max_count.min(self.options.max_matches_per_file.filter(|count| *count > 0).unwrap_or(usize::MAX));
        let mut count = 0;
        let outcome = searcher.search(start, remainder, |_, _| {
            count += 1;
            count < max_count
        });
        // The result for a protected file must not depend on the pattern, or its content could be guessed.
        if (count > 0 || outcome.is_err()) && is_protected() {
            return if is_binary { Err(SkipReason::Binary) } else { Ok(None) };
        }
        outcome?;
        match (is_binary, count) {
            (true, 0) => Err(SkipReason::Binary),
            (true, _) => Err(SkipReason::BinaryMatch),
            (false, _) => Ok((count > 0).then_some(count)),
        }
    }

    /// Returns the text of `self.page`, and whether more results follow it.
    fn format_page(&self, files: &[(Location, usize)]) -> (String, bool) {
        let max_bytes = self.env.limits().max_bytes;
        let mut report = String::new();
        let mut result_count = 0;
        for (location, match_count) in files {
            let first_index = result_count;
            result_count += if self.options.output_mode == OutputMode::Content { *match_count } else { 1 };
            if first_index >= self.page.end || report.len() >= max_bytes {
                return (report, true);
            }
            if result_count <= self.page.start {
                continue;
            }
            let name = self.env.folders().display(&location.path);
            match self.options.output_mode {
                OutputMode::FilesWithMatches => report += &format!("{name}\n"),
                OutputMode::Count => report += &format!("{name}: {match_count}\n"),
                OutputMode::Content => {
                    report += &format!("{name}:\n");
                    let indices =
                        self.page.start.saturating_sub(first_index)..(self.page.end - first_index).min(*match_count);
                    if self.format_matches(&location.real, indices, &mut report).is_err() {
                        report += "  (Reading the file failed.)\n";
                    }
                }
            }
        }
        let is_truncated = result_count > self.page.end || report.len() >= max_bytes;
        (report, is_truncated)
    }

    /// Appends the matches of one file whose index is in `indices`, with their context lines.
    fn format_matches(
        &self,
        real_path: &Path,
        indices: std::ops::Range<usize>,
        report: &mut String,
    ) -> Result<(), SkipReason> {
        let [lines_before, lines_after] = [self.options.before, self.options.after]
            .map(|line_count| line_count.or(self.options.context).unwrap_or(0).min(MAX_CONTEXT_LINES));
        let max_bytes = self.env.limits().max_bytes;
        let mut reader = SmallFiles::default();
        let (start, remainder) = self.read_start(real_path, &mut reader)?;
        let mut match_count = 0;
        let mut last_match_line = 0;
        ContentSearcher::new(&self.pattern, lines_before, lines_after).search(start, remainder, |first_line, line| {
            let (bytes, separator) = match line {
                Line::Match(bytes) => (bytes, ':'),
                Line::Context(bytes) => (bytes, '-'),
            };
            let is_match = separator == ':';
            if match_count == indices.end && (is_match || first_line > last_match_line + lines_after as u64) {
                return false;
            }
            let is_shown = match_count >= indices.start;
            match_count += usize::from(is_match);
            for (number, text) in (first_line..).zip(String::from_utf8_lossy(bytes).lines()) {
                if is_match {
                    last_match_line = number;
                }
                if is_shown && report.len() < max_bytes {
                    let text = text::shorten(text.trim_end(), MAX_LINE_BYTES).replace('\0', "\u{fffd}");
                    let _ = writeln!(report, "  {number}{separator} {text}");
                }
            }
            report.len() < max_bytes && (match_count < indices.end || lines_after > 0)
        })
    }
}
