//! Finds the text that the model means: exactly, or else apart from whitespace and quotes. Never by similarity.

mod fold;
mod indent;
mod miss;
mod replace;

use std::cell::OnceCell;
use std::ops::Range;

use fold::{Folded, Tolerance, is_blank, lines};

use crate::host::TextFile;

/// A search for one place stops after this many.
const MAX_COUNTED: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Overlapping places too, since they make a match ambiguous.
    Anywhere,
    /// Every place, with no overlap.
    Every,
    Lines,
    /// Whole lines that end the file.
    LastLines,
}

#[derive(Clone)]
pub struct Match {
    pub range: Range<usize>,
    is_exact: bool,
    is_whole_lines: bool,
}

impl Match {
    /// The empty place before the line at `offset`, or at the end of the text.
    pub fn before_line(offset: usize) -> Match {
        Match { range: offset..offset, is_exact: true, is_whole_lines: true }
    }
}

pub struct Matcher<'a> {
    text: &'a str,
    /// The offset of each byte by which lines are numbered.
    breaks: Vec<usize>,
    folded: [OnceCell<Folded>; 2],
    unit: OnceCell<Option<&'static str>>,
}

impl<'a> Matcher<'a> {
    pub fn new(text: &'a str) -> Matcher<'a> {
        let breaks = memchr::memchr_iter(TextFile::line_break(text.as_bytes()), text.as_bytes()).collect();
        Matcher { text, breaks, folded: Default::default(), unit: OnceCell::new() }
    }

    /// The exact matches from the line that begins at `from`, or the inexact ones if there is none.
    pub fn find(&self, wanted: &str, from: usize, reach: Reach) -> Vec<Match> {
        let exact = self.search(wanted, from, reach, Tolerance::LineEnds);
        if exact.is_empty() && !wanted.trim().is_empty() {
            self.search(wanted, from, reach, Tolerance::Spacing)
        } else {
            exact
        }
    }

    /// The first whole lines that match. An exact match yields only to an earlier one that is indented alike.
    pub fn first(&self, wanted: &str, from: usize) -> Option<Match> {
        let best = self.find(wanted, from, Reach::Lines).into_iter().next()?;
        let indents = |text| lines(text).map(|(line, _)| indent::split(line)).filter(|(_, rest)| !rest.is_empty());
        let is_indented_alike = |found: &Match| {
            indents(self.slice(found.range.clone())).zip(indents(wanted)).all(|(file, model)| file.0 == model.0)
        };
        let inexact = self.search(wanted, from, Reach::Lines, Tolerance::Spacing).into_iter();
        inexact.take_while(|found| found.range.start < best.range.start).find(is_indented_alike).or(Some(best))
    }

    /// From 1.
    pub fn line_at(&self, offset: usize) -> usize {
        self.breaks.partition_point(|at| *at < offset) + 1
    }

    /// The line around `offset`, with its end.
    pub fn line_around(&self, offset: usize) -> Range<usize> {
        self.line(self.line_at(offset))
    }

    /// How often and where something was found.
    pub fn describe(&self, found: &[Match]) -> (String, String) {
        let mut lines: Vec<String> =
            found.iter().take(10).map(|found| self.line_at(found.range.start).to_string()).collect();
        lines.dedup();
        let more = if found.len() == MAX_COUNTED { " or more" } else { "" };
        let how = if found.iter().all(|found| found.is_exact) { "" } else { ", apart from whitespace and quotes" };
        (format!("{}{more} times", found.len()), format!("lines {}{how}", lines.join(", ")))
    }

    fn line(&self, number: usize) -> Range<usize> {
        let after = |lines: usize| self.breaks.get(lines - 1).map_or(self.text.len(), |at| at + 1);
        (if number > 1 { after(number - 1) } else { 0 })..after(number)
    }

    fn slice(&self, range: Range<usize>) -> &'a str {
        self.text.get(range).unwrap_or_default()
    }

    fn folded(&self, tolerance: Tolerance) -> &Folded {
        self.folded[tolerance as usize].get_or_init(|| Folded::new(self.text, tolerance))
    }

    fn search(&self, wanted: &str, from: usize, reach: Reach, tolerance: Tolerance) -> Vec<Match> {
        let (file, is_exact) = (self.folded(tolerance), tolerance == Tolerance::LineEnds);
        let is_whole_lines = matches!(reach, Reach::Lines | Reach::LastLines);
        // What is indented, or is whole lines, is sought together with the line end before it.
        let lead = usize::from(is_whole_lines || (!is_exact && wanted.starts_with(is_blank)));
        let needle = Folded::new(wanted, tolerance).text;
        let needle = &needle.as_bytes()[1 - lead..needle.len() - usize::from(!wanted.ends_with(['\n', '\r']))];
        let (finder, haystack) = (memchr::memmem::Finder::new(needle), file.text.as_bytes());

        let mut next = file.before_line_at(from) + 1 - lead;
        if reach == Reach::LastLines {
            next = next.max(haystack.len().saturating_sub(needle.len()));
        }
        let mut found: Vec<Match> = Vec::new();
        while (reach == Reach::Every || found.len() < MAX_COUNTED)
            && needle.len() > lead
            && let Some(at) = haystack.get(next..).and_then(|rest| finder.find(rest)).map(|at| next + at)
        {
            next = at + 1;
            let Some(range) = self.original(file, at + lead..at + needle.len(), wanted, is_exact, lead == 1) else {
                continue;
            };
            // The line end that the last line lacks is there only for whole lines and inexact matches.
            let lacks_end = wanted.ends_with(['\n', '\r']) && !self.slice(range.clone()).ends_with(['\n', '\r']);
            if lacks_end && is_exact && !is_whole_lines {
                continue;
            }
            if reach == Reach::Every {
                next = at + needle.len() - lead;
                if found.last().is_some_and(|last| last.range.end > range.start) {
                    continue;
                }
            }
            found.push(Match { range, is_exact, is_whole_lines });
        }
        found
    }

    /// What a stretch of the folded text is in the file. `None` if an inexact match would split a word.
    fn original(
        &self,
        file: &Folded,
        stretch: Range<usize>,
        wanted: &str,
        is_exact: bool,
        is_led: bool,
    ) -> Option<Range<usize>> {
        let last = file.origin(file.text.floor_char_boundary(stretch.end - 1));
        let rest = self.slice(last..self.text.len());
        let mut end = last + if rest.starts_with("\r\n") { 2 } else { rest.chars().next().map_or(0, char::len_utf8) };
        let mut start = file.origin(stretch.start);
        if is_exact {
            return Some(start..end);
        }
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let splits_word =
            |at: usize| self.slice(0..at).ends_with(is_word) && self.slice(at..self.text.len()).starts_with(is_word);
        if splits_word(start) || splits_word(end) {
            return None;
        }
        if is_led {
            start = self.slice(0..start).trim_end_matches(is_blank).len();
        }
        if lines(wanted).last().is_some_and(|(line, _)| line.ends_with(is_blank)) {
            end += indent::split(self.slice(end..self.text.len())).0.len();
        }
        Some(start..end)
    }
}
