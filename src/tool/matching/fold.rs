//! Text with the differences that do not count taken out, and the way back to the original.

#[derive(Clone, Copy, PartialEq)]
pub enum Tolerance {
    /// The model is never shown how a line ends, so this much still counts as exact.
    LineEnds,
    /// Also indentation, trailing space, the width of other spaces, and typographic quotes.
    Spacing,
}

pub struct Folded {
    /// With a line end before the first line, and after the last even if the original has none.
    pub text: String,
    /// Offsets here and in the original, at each place where the two fall out of step.
    marks: Vec<(usize, usize)>,
}

impl Folded {
    pub fn new(original: &str, tolerance: Tolerance) -> Folded {
        let mut folded = Folded { text: String::with_capacity(original.len() + 2), marks: vec![(0, 0)] };
        folded.text.push('\n');
        let mut at = 0;
        for (body, end) in lines(original) {
            match tolerance {
                Tolerance::LineEnds => folded.push(body, at),
                Tolerance::Spacing => folded.push_words(body, at),
            }
            if !(body.is_empty() && end.is_empty()) {
                folded.push("\n", at + body.len());
            }
            at += body.len() + end.len();
        }
        folded.push("", at);
        folded
    }

    fn push(&mut self, text: &str, origin: usize) {
        if self.marks.last().is_none_or(|(here, there)| there + (self.text.len() - here) != origin) {
            self.marks.push((self.text.len(), origin));
        }
        self.text += text;
    }

    fn push_words(&mut self, line: &str, origin: usize) {
        let (mut at, mut gap) = (origin, None);
        for piece in line.split_inclusive(|c: char| c.is_whitespace() || straight(c).is_some()) {
            let quote = piece.chars().next_back().and_then(straight);
            let word = piece.trim_end_matches(|c: char| c.is_whitespace() || straight(c).is_some());
            if !word.is_empty() || quote.is_some() {
                if let Some(gap) = gap {
                    self.push(" ", gap);
                }
                self.push(word, at);
                if let Some(quote) = quote {
                    self.push(quote, at + word.len());
                }
                gap = quote.is_none().then_some(at + word.len());
            } else if gap.is_none() && !self.text.ends_with('\n') {
                gap = Some(at);
            }
            at += piece.len();
        }
    }

    /// Where the character at `offset` begins in the original.
    pub fn origin(&self, offset: usize) -> usize {
        let (here, there) = self.marks[self.marks.partition_point(|(here, _)| *here <= offset) - 1];
        there + (offset - here)
    }

    /// The offset of the line end before the line that begins at `origin` in the original.
    pub fn before_line_at(&self, origin: usize) -> usize {
        let next = self.marks.partition_point(|(_, there)| *there < origin);
        let Some((here, there)) = self.marks[..next].last() else { return 0 };
        let limit = self.marks.get(next).map_or(self.text.len(), |(here, _)| *here);
        (here + (origin - there)).min(limit) - 1
    }
}

fn straight(quote: char) -> Option<&'static str> {
    match quote {
        '\u{2018}'..='\u{201b}' => Some("'"),
        '\u{201c}'..='\u{201f}' => Some("\""),
        _ => None,
    }
}

/// Each line and its end, which is LF, CRLF or CR. The last has no end, and may be empty.
pub fn lines(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest?;
        let (body, after) = text.split_at(memchr::memchr2(b'\n', b'\r', text.as_bytes()).unwrap_or(text.len()));
        let (end, after) = after.split_at(if after.starts_with("\r\n") { 2 } else { after.len().min(1) });
        rest = (!end.is_empty()).then_some(after);
        Some((body, end))
    })
}

/// Whitespace within a line.
pub fn is_blank(c: char) -> bool {
    c.is_whitespace() && c != '\n' && c != '\r'
}

/// The lengths in bytes of what two texts share at the start, and then of what the rest shares at the end.
pub fn shared_ends(one: &str, other: &str) -> (usize, usize) {
    fn length(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(one, other)| one == other).map(|(shared, _)| shared.len_utf8()).sum()
    }
    let start = length(one.chars().zip(other.chars()));
    (start, length(one.split_at(start).1.chars().rev().zip(other.split_at(start).1.chars().rev())))
}
