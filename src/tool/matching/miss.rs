//! What the model is told when its text is not in the file. Likeness only picks the lines to show.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::fold::{Folded, Tolerance};
use super::{Matcher, Reach};
use crate::text;

const MAX_SHOWN_LINES: usize = 12;
const MAX_SHOWN_BYTES: usize = 300;
/// A shorter text may be in the file by chance.
const MIN_TELLING_BYTES: usize = 8;

impl Matcher<'_> {
    pub fn explain_miss(&self, old: &str, new: &str) -> String {
        if new.trim().len() >= MIN_TELLING_BYTES
            && !old.contains(new.trim())
            && let [only] = self.find(new, 0, Reach::Anywhere).as_slice()
        {
            let line = self.line_at(only.range.start);
            let shown = self.excerpt(line, new.trim_end().lines().count());
            return format!("The change looks applied already, as the new text is at line {line}:\n{shown}");
        }
        let wanted = Folded::new(old.trim(), Tolerance::Spacing).text;
        let wanted: Vec<&str> = wanted.lines().skip(1).collect();
        match self.nearest_block(&wanted).or_else(|| self.nearest_line(old)) {
            Some(line) => {
                let shown = self.excerpt(line.saturating_sub(2).max(1), wanted.len() + 4);
                format!("The nearest lines are:\n{shown}")
            }
            None => "Nothing in the file is like it. Read the file and copy the text exactly.".into(),
        }
    }

    /// Lines from `first`, numbered as `read` numbers them.
    pub(super) fn excerpt(&self, first: usize, count: usize) -> String {
        let lines = (first..first + count.min(MAX_SHOWN_LINES)).map(|number| (number, self.slice(self.line(number))));
        let shown = lines.take_while(|(_, line)| !line.is_empty()).map(|(number, line)| {
            format!("{number}: {}", text::shorten(line.trim_end_matches(['\n', '\r']), MAX_SHOWN_BYTES))
        });
        shown.collect::<Vec<_>>().join("\n")
    }

    /// Where the block that shares the most whole lines with `wanted` begins, or first differs if it is long.
    fn nearest_block(&self, wanted: &[&str]) -> Option<usize> {
        let file = self.folded(Tolerance::Spacing);
        let telling = wanted.iter().enumerate().rev().filter(|(_, line)| line.contains(char::is_alphanumeric));
        let places: HashMap<&str, usize> = telling.map(|(index, line)| (*line, index)).collect();
        let mut votes: HashMap<usize, usize> = HashMap::new();
        for (index, line) in file.text.lines().skip(1).enumerate() {
            if let Some(place) = places.get(line) {
                *votes.entry(index.saturating_sub(*place)).or_default() += line.len();
            }
        }
        let (first, _) = votes.into_iter().max_by_key(|(first, votes)| (*votes, Reverse(*first)))?;
        let same = file.text.lines().skip(first + 1).zip(wanted).take_while(|(line, wanted)| line == *wanted).count();
        let shown = first + if same + 4 > MAX_SHOWN_LINES { same } else { 0 };
        let (offset, _) = file.text.match_indices('\n').nth(shown)?;
        Some(self.line_at(file.origin(offset + 1)))
    }

    /// The line that shares the most words with `wanted`.
    fn nearest_line(&self, wanted: &str) -> Option<usize> {
        let is_gap = |c: char| !c.is_alphanumeric();
        let wanted: HashSet<&str> = wanted.split(is_gap).collect();
        let scores = (1..=self.breaks.len() + 1).map(|number| {
            let shared: HashSet<&str> = self
                .slice(self.line(number))
                .split(is_gap)
                .filter(|word| !word.is_empty() && wanted.contains(word))
                .collect();
            (shared.into_iter().map(str::len).sum::<usize>(), Reverse(number))
        });
        scores.max().filter(|(score, _)| *score > 0).map(|(_, Reverse(number))| number)
    }
}
