//! A buffer's text, addressed as the client counts. A copy costs nothing, and a change the logarithm of the size.

use std::borrow::Cow;
use std::time::Duration;

use ropey::Rope;
use serde::Serialize;
use serde_json::Value;
use similar::{DiffTag, TextDiff};

use crate::api::types::{Position, Range};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

impl Encoding {
    /// UTF-16 if it is listed, since a buffer's other servers most likely use it and some editors dislike a mix.
    pub fn choose(offered: &Value) -> Encoding {
        let is_offered =
            |encoding: &Encoding| offered.as_array().is_some_and(|names| names.contains(&encoding.name().into()));
        [Encoding::Utf16, Encoding::Utf8, Encoding::Utf32].into_iter().find(is_offered).unwrap_or_default()
    }

    pub fn name(self) -> &'static str {
        match self {
            Encoding::Utf8 => "utf-8",
            Encoding::Utf16 => "utf-16",
            Encoding::Utf32 => "utf-32",
        }
    }

    pub fn width(self, text: &str) -> u32 {
        let width = match self {
            Encoding::Utf8 => text.len(),
            Encoding::Utf16 => text.encode_utf16().count(),
            Encoding::Utf32 => text.chars().count(),
        };
        width as u32
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    pub range: Range,
    pub new_text: String,
}

#[derive(Clone)]
pub struct Text {
    rope: Rope,
    encoding: Encoding,
    is_lf_only: bool,
    /// What a carriage return is held as. Where it ends no line, that is a control character that the text lacks.
    stand_in: char,
}

impl PartialEq for Text {
    fn eq(&self, other: &Text) -> bool {
        if self.stand_in == other.stand_in { self.rope == other.rope } else { self.is(&other.string()) }
    }
}

impl Text {
    pub fn new(text: &str, encoding: Encoding, is_lf_only: bool) -> Text {
        let unused = ('\u{1}'..' ').filter(|c| is_lf_only && !matches!(c, '\n' | '\r')).find(|c| !text.contains(*c));
        let stand_in = unused.unwrap_or('\r');
        Text { rope: Rope::from_str(&swap(text, '\r', stand_in)), encoding, is_lf_only, stand_in }
    }

    fn shown<'a>(&self, held: impl Into<Cow<'a, str>>) -> String {
        swap(held, self.stand_in, '\r').into_owned()
    }

    fn has_stand_in(&self, text: &str) -> bool {
        self.stand_in != '\r' && text.contains(self.stand_in)
    }

    pub fn string(&self) -> String {
        self.shown(&self.rope)
    }

    pub fn is(&self, text: &str) -> bool {
        self.rope.len_bytes() == text.len() && !self.has_stand_in(text) && self.rope == swap(text, '\r', self.stand_in)
    }

    pub fn size(&self) -> usize {
        self.rope.len_bytes()
    }

    pub fn last_line(&self) -> usize {
        self.rope.len_lines() - 1
    }

    /// The last characters of a line, which may itself be huge.
    pub fn ending_of(&self, line: usize, count: usize) -> String {
        self.rope
            .get_line(line)
            .map(|line| self.shown(line.slice(line.len_chars().saturating_sub(count)..)))
            .unwrap_or_default()
    }

    pub fn slice(&self, range: Range) -> String {
        self.shown(self.rope.slice(self.span(range)))
    }

    /// Without a range, all of it.
    pub fn replace(&mut self, range: Option<Range>, text: &str) {
        match range.map(|range| self.span(range)) {
            None => *self = Text::new(text, self.encoding, self.is_lf_only),
            Some(span) if self.has_stand_in(text) => {
                let (before, after) =
                    (self.shown(self.rope.slice(..span.start)), self.shown(self.rope.slice(span.end..)));
                self.replace(None, &[&before, text, &after].concat());
            }
            Some(span) => {
                self.rope.remove(span.clone());
                self.rope.insert(span.start, &swap(text, '\r', self.stand_in));
            }
        }
    }

    fn span(&self, range: Range) -> std::ops::Range<usize> {
        let (start, end) = (self.char_at(range.start), self.char_at(range.end));
        start.min(end)..start.max(end)
    }

    /// A place past the end of its line or of the text is that end, and one inside a character is its start.
    fn char_at(&self, position: Position) -> usize {
        let Some(line) = self.rope.get_line(position.line as usize) else { return self.rope.len_chars() };
        let column = position.character as usize;
        let column = match self.encoding {
            Encoding::Utf8 => line.byte_to_char(column.min(line.len_bytes())),
            Encoding::Utf16 => line.utf16_cu_to_char(column.min(line.len_utf16_cu())),
            Encoding::Utf32 => column,
        };
        let ending = line.chars_at(line.len_chars()).reversed().take_while(|c| matches!(c, '\r' | '\n')).count();
        self.rope.line_to_char(position.line as usize) + column.min(line.len_chars() - ending)
    }

    pub fn position(&self, byte: usize) -> Position {
        let line = self.rope.byte_to_line(byte);
        let before = self.rope.byte_slice(self.rope.line_to_byte(line)..byte);
        Position { line: line as u32, character: before.chunks().map(|chunk| self.encoding.width(chunk)).sum() }
    }

    /// The smallest edits that make this `new`, in order.
    pub fn edits_to(&self, new: &str) -> Vec<Edit> {
        let edit = |(span, text): Difference| Edit {
            range: Range { start: self.position(span.start), end: self.position(span.end) },
            new_text: text.to_owned(),
        };
        differences(&self.string(), new).into_iter().map(edit).collect()
    }

    pub fn with(&self, edits: &[Edit]) -> Text {
        let mut text = self.clone();
        edits.iter().rev().for_each(|edit| text.replace(Some(edit.range), &edit.new_text));
        text
    }
}

fn swap<'a>(text: impl Into<Cow<'a, str>>, from: char, to: char) -> Cow<'a, str> {
    let text = text.into();
    if from != to && text.contains(from) { text.replace(from, to.encode_utf8(&mut [0; 4])).into() } else { text }
}

/// Bytes of the old text, and what takes their place.
type Difference<'a> = (std::ops::Range<usize>, &'a str);

/// How many bytes have to go or come to make one text the other.
pub fn distance(old: &str, new: &str) -> usize {
    differences(old, new).iter().map(|(span, text)| span.len() + text.len()).sum()
}

/// Whether `actual` lacks text other than whitespace where `requested` differs from `original`.
pub fn is_edit_damaged(original: &str, requested: &str, actual: &str) -> bool {
    let edited = differences(requested, original);
    differences(requested, actual).into_iter().any(|(span, replacement)| {
        let mut remaining = replacement.chars();
        let is_preserved = |character: char| character.is_whitespace() || remaining.any(|found| found == character);
        edited.iter().any(|(edit, _)| edit.start <= span.end && span.start <= edit.end)
            && !part(requested, span).chars().all(is_preserved)
    })
}

/// Both sides' changes to `base`, or `None` if they overlap.
pub fn merge(base: &str, one: &str, other: &str) -> Option<String> {
    let mut changes = [differences(base, one), differences(base, other)].concat();
    changes.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut merged, mut done) = (String::new(), 0);
    for (span, text) in changes {
        merged.extend([base.get(done..span.start)?, text]);
        done = span.end;
    }
    Some(merged + base.get(done..)?)
}

fn differences<'a>(old: &str, new: &'a str) -> Vec<Difference<'a>> {
    // Whole lines at both ends are set aside first, so that a large file costs little more than a small one.
    let (start, end) = shared_ends(old, new);
    let start = memchr::memrchr(b'\n', &old.as_bytes()[..start]).map_or(0, |at| at + 1);
    let end = memchr::memchr(b'\n', &old.as_bytes()[old.len() - end..]).map_or(0, |at| end - at - 1);
    let (old_middle, new_middle) = (part(old, start..old.len() - end), part(new, start..new.len() - end));
    let compared = TextDiff::configure().timeout(Duration::from_millis(200)).diff_lines(old_middle, new_middle);

    let (mut found, mut old_at, mut new_at) = (Vec::new(), start, start);
    for op in compared.ops() {
        let old_size: usize = op.old_range().filter_map(|line| compared.old_slice(line)).map(str::len).sum();
        let new_size: usize = op.new_range().filter_map(|line| compared.new_slice(line)).map(str::len).sum();
        if op.tag() != DiffTag::Equal {
            let (before, after) = (part(old, old_at..old_at + old_size), part(new, new_at..new_at + new_size));
            let (start, end) = shared_ends(before, after);
            found.push((old_at + start..old_at + old_size - end, part(after, start..new_size - end)));
        }
        (old_at, new_at) = (old_at + old_size, new_at + new_size);
    }
    found
}

fn part(text: &str, span: std::ops::Range<usize>) -> &str {
    text.get(span).unwrap_or_default()
}

/// The bytes that both have at the start and at the end, cut neither inside a character nor inside a CRLF.
fn shared_ends(old: &str, new: &str) -> (usize, usize) {
    let is_cut = |text: &str, at: usize| {
        text.is_char_boundary(at)
            && !(text.as_bytes()[..at].ends_with(b"\r") && text.as_bytes()[at..].starts_with(b"\n"))
    };
    let same = |(a, b): &(u8, u8)| a == b;
    let start = old.bytes().zip(new.bytes()).take_while(same).count();
    let start = (1..=start).rfind(|at| is_cut(old, *at) && is_cut(new, *at)).unwrap_or(0);
    let end = old.bytes().rev().zip(new.bytes().rev()).take(old.len().min(new.len()) - start).take_while(same).count();
    (start, (1..=end).rfind(|size| is_cut(old, old.len() - size) && is_cut(new, new.len() - size)).unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn edits_make_the_new_text(
            old in "[ab😀😁é\r\n\u{1}\u{2028}]{0,24}",
            new in "[ab😀😁é\r\n\u{1}\u{2028}]{0,24}",
            encoding in prop::sample::select(&[Encoding::Utf8, Encoding::Utf16, Encoding::Utf32][..]),
            is_lf_only: bool,
        ) {
            let text = Text::new(&old, encoding, is_lf_only);
            prop_assert_eq!(text.with(&text.edits_to(&new)).string(), new);
        }
    }
}
