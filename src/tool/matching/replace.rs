//! Turns a match and its new text into the smallest splices, in the file's own style.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

use super::fold::{is_blank, lines, shared_ends};
use super::indent::{self, Mapping};
use super::{Match, Matcher};
use crate::host::Splice;

/// What had to give for the new text to fit, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    Inexact,
    Reindented,
}

impl Matcher<'_> {
    /// Takes each match with its old and new text. Returns splices in order, and a note for the model.
    pub fn replace<'b>(
        &self,
        edits: impl Iterator<Item = (&'b Match, &'b str, &'b str)>,
    ) -> Result<(Vec<Splice>, &'static str), String> {
        let (mut splices, mut worst) = (Vec::new(), Fit::Exact);
        for (found, old, new) in edits {
            let (range, text, fit) = self.fit(found, old, new).ok_or_else(|| {
                let shown = self.excerpt(self.line_at(found.range.start), lines(old.trim_end()).count());
                format!("The text is there with other indentation, which the new text cannot be fitted to. Copy it from these lines:\n{shown}")
            })?;
            splices.extend(self.rewrite(range, &text));
            worst = worst.max(fit);
        }
        splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        if let Some(pair) = splices.windows(2).find(|pair| pair[0].range.end > pair[1].range.start) {
            return Err(format!("Two changes overlap at line {}.", self.line_at(pair[1].range.start)));
        }
        let note = match worst {
            Fit::Exact => "",
            Fit::Inexact => {
                " The match was inexact: the file differs in whitespace or quotes, and keeps its own where you changed nothing."
            }
            Fit::Reindented => {
                " The match was inexact: the file is indented differently, and the new text was re-indented to fit."
            }
        };
        Ok((splices, note))
    }

    /// Splices that make `range` read as `new`. Lines that stay keep their bytes, and new ones end as their neighbours do.
    pub fn rewrite(&self, range: Range<usize>, new: &str) -> Vec<Splice> {
        let [old, new] = [self.slice(range.clone()), new].map(|text| lines(text).collect::<Vec<_>>());
        let (mut splices, mut at) = (Vec::new(), range.start);
        for (tag, old_lines, new_lines) in compare(&old, &new).iter().map(DiffOp::as_tag_tuple) {
            let (old, start) = (&old[old_lines], at);
            at += old.iter().map(|(body, end)| body.len() + end.len()).sum::<usize>();
            if tag == DiffTag::Equal {
                continue;
            }
            let mut text = String::new();
            for (index, (body, end)) in new[new_lines].iter().enumerate() {
                let replaced = old.get(index).map(|(_, end)| *end).filter(|end| !end.is_empty());
                let usual = || self.line_end_at(at.saturating_sub(1).max(start));
                text += body;
                // A lone CR that the model wrote is meant.
                text += if end.ends_with('\n') { replaced.or_else(usual).unwrap_or(end) } else { end };
            }
            let (head, tail) = shared_ends(self.slice(start..at), &text);
            let text = text.get(head..text.len() - tail).unwrap_or_default().to_owned();
            splices.push(Splice { range: start + head..at - tail, text });
        }
        splices.retain(|splice| !(splice.range.is_empty() && splice.text.is_empty()));
        splices
    }

    /// How the line around `offset` ends, or else the one before it.
    fn line_end_at(&self, offset: usize) -> Option<&str> {
        let at = *self.breaks.get(self.line_at(offset) - 1).or(self.breaks.last())?;
        Some(if self.slice(0..at + 1).ends_with("\r\n") { "\r\n" } else { self.slice(at..at + 1) })
    }

    /// The range to replace and the text for it. `None` if the indentation cannot be carried over.
    fn fit(&self, found: &Match, old: &str, new: &str) -> Option<(Range<usize>, String, Fit)> {
        let Range { start, end } = found.range;
        let before = self.slice(0..start);
        let is_line_start = |before: &str| before.is_empty() || before.ends_with(['\n', '\r']);
        if old.is_empty() && !is_line_start(before) {
            return Some((start..end, format!("\n{}", without_line_end(new)), Fit::Exact));
        }
        let lacks_end = old.ends_with(['\n', '\r']) && !self.slice(start..end).ends_with(['\n', '\r']);
        let (old, new) = if lacks_end { (without_line_end(old), without_line_end(new)) } else { (old, new) };
        let as_written = || Some((start..end, new.to_owned(), if found.is_exact { Fit::Exact } else { Fit::Inexact }));

        let (own_indent, words) = indent::split(lines(old).next()?.0);
        if found.is_exact && (own_indent.is_empty() || words.is_empty() || is_line_start(before)) {
            return as_written();
        }
        let margin = before.trim_end_matches(is_blank);
        let begins_line = is_line_start(margin) && !words.is_empty();
        let is_fragment = own_indent.is_empty() && lines(old.trim_end()).count() == 1 && !found.is_whole_lines;
        if begins_line && !is_fragment {
            let range = margin.len()..end;
            if let Some((text, mapping)) = self.carry_over(range.clone(), old, new, 0) {
                // A patch's context that lacks its leading space says nothing of how the added lines are indented.
                let is_doubtful = found.is_whole_lines && mapping.adds_one_space();
                return (!is_doubtful).then(|| (range, text, fit_of(&mapping)));
            }
        }
        if found.is_exact {
            return as_written();
        }
        // The model began at the first word, so only the later lines say how it indents.
        let skipped = usize::from(!(found.is_whole_lines || begins_line && !own_indent.is_empty()));
        let (text, mapping) = self.carry_over(start..end, old, new, skipped)?;
        (!begins_line || !mapping.changes_depth()).then(|| (start..end, text, fit_of(&mapping)))
    }

    /// Makes the change from `old` to `new` in the file's own text. The first `skipped` lines have no indentation.
    fn carry_over(&self, range: Range<usize>, old: &str, new: &str, skipped: usize) -> Option<(String, Mapping)> {
        let written = format!("{old}\n{new}");
        let [file, old, new] = [self.slice(range), old, new].map(|text| lines(text).collect::<Vec<_>>());
        let pairs = old.iter().zip(&file).skip(skipped).filter(|((line, _), _)| !line.trim().is_empty());
        let pairs: Vec<_> = pairs.map(|(old, file)| (indent::split(old.0).0, indent::split(file.0).0)).collect();
        let mapping = Mapping::between(&pairs, &written, *self.unit.get_or_init(|| indent::unit(self.text)))?;

        let mut text = String::new();
        for (tag, old_lines, new_lines) in compare(&old, &new).iter().map(DiffOp::as_tag_tuple) {
            for (step, index) in new_lines.enumerate() {
                let (line, end) = new[index];
                let counterpart = Some(old_lines.start + step).filter(|index| old_lines.contains(index));
                let counterpart = counterpart.and_then(|index| Some((old[index].0, file.get(index)?.0)));
                let (indent, words) = indent::split(line);
                match counterpart {
                    Some((old, file)) if tag == DiffTag::Equal || old == line => text += file,
                    _ if line.is_empty() || words.is_empty() && !end.is_empty() => text += line,
                    _ => {
                        text += &if index < skipped { indent.to_owned() } else { mapping.apply(indent)? };
                        let (old, file) = counterpart.unwrap_or_default();
                        text += &change_within_line(indent::split(file).1, indent::split(old).1, words);
                    }
                }
                text += end;
            }
        }
        Some((text, mapping))
    }
}

fn fit_of(mapping: &Mapping) -> Fit {
    if *mapping == Mapping::default() { Fit::Inexact } else { Fit::Reindented }
}

fn without_line_end(text: &str) -> &str {
    let text = text.strip_suffix('\n').unwrap_or(text);
    text.strip_suffix('\r').unwrap_or(text)
}

/// Compares lines, whatever they end in. Past the deadline the changes that it reports are only coarser.
fn compare<'a>(old: &[(&'a str, &str)], new: &[(&'a str, &str)]) -> Vec<DiffOp> {
    if old.len() == 1 || new.len() == 1 {
        return vec![DiffOp::Replace { old_index: 0, old_len: old.len(), new_index: 0, new_len: new.len() }];
    }
    let [old, new] =
        [old, new].map(|lines| lines.iter().map(|(body, end)| (*body, end.is_empty())).collect::<Vec<_>>());
    similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(Instant::now() + Duration::from_secs(1)))
}

/// `new`, with the file's own spaces and quotes in the start and the end that it shares with `old`.
fn change_within_line(file: &str, old: &str, new: &str) -> String {
    let is_mark = |c: char| !c.is_whitespace();
    let (head, tail) = shared_ends(old, new);
    // A gap at the edge of the change is shared only if all of it is.
    let keeps_gap_before = [old, new].iter().all(|line| line.split_at(head).1.starts_with(is_mark));
    let keeps_gap_after = [old, new].iter().all(|line| line.split_at(line.len() - tail).0.ends_with(is_mark));
    let (head, tail) = (new.split_at(head).0, new.split_at(new.len() - tail).1);
    let head = if keeps_gap_before { head } else { head.trim_end() };
    let tail = if keeps_gap_after { tail } else { tail.trim_start() };

    // `file` and `old` have as many marks as each other, and differ only in the gaps between them and in quotes.
    let marks = || file.char_indices().filter(|(_, c)| is_mark(*c)).map(|(at, c)| at..at + c.len_utf8());
    let (in_head, in_tail) = (head.matches(is_mark).count(), tail.matches(is_mark).count());
    let head_end = match head.ends_with(char::is_whitespace) {
        true => marks().nth(in_head).map_or(file.len(), |mark| mark.start),
        false => marks().take(in_head).last().map_or(0, |mark| mark.end),
    };
    let tail_start = match tail.starts_with(char::is_whitespace) {
        true => marks().nth_back(in_tail).map_or(0, |mark| mark.end),
        false => marks().rev().take(in_tail).last().map_or(file.len(), |mark| mark.start),
    };
    let middle = new.get(head.len()..new.len() - tail.len()).unwrap_or_default();
    [file.split_at(head_end).0, middle, file.split_at(tail_start.max(head_end)).1].concat()
}
