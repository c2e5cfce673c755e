//! Comparing and merging files by lines. They stay bytes, so no encoding or line end is touched.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

/// Past this a comparison gets coarser, and stays correct.
const MAX_TIME: Duration = Duration::from_secs(2);

/// A run of lines, and the run that took its place.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

pub fn is_text(bytes: &[u8]) -> bool {
    memchr::memchr(0, bytes).is_none()
}

pub fn spans(old: &[&[u8]], new: &[&[u8]]) -> Vec<Span> {
    let steps = similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + MAX_TIME));
    let (mut spans, mut at): (Vec<Span>, _) = (Vec::new(), (0, 0));
    for step in steps {
        let span = Span { old: at.0..at.0 + step.old_range().len(), new: at.1..at.1 + step.new_range().len() };
        at = (span.old.end, span.new.end);
        match spans.last_mut().filter(|last| last.old.end == span.old.start && last.new.end == span.new.start) {
            _ if step.tag() == DiffTag::Equal => {}
            Some(last) => (last.old.end, last.new.end) = at,
            None => spans.push(span),
        }
    }
    spans
}

/// Both sides' changes to `base`, and whether any clashed. There, `theirs` stands. Changes to neighbouring lines do not clash.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> (Vec<u8>, bool) {
    let (base, sides) = (lines(base), [lines(ours), lines(theirs)]);
    let mut changes: Vec<(Span, usize)> =
        (0..2).flat_map(|side| spans(&base, &sides[side]).into_iter().map(move |span| (span, side))).collect();
    changes.sort_by_key(|(span, _)| (span.old.start, span.old.end));

    let (mut merged, mut done, mut has_clash) = (Vec::new(), 0, false);
    let mut rest = changes.as_slice();
    while let [(first, _), others @ ..] = rest {
        let mut region = first.old.clone();
        let joins = |(next, _): &&(Span, usize)| {
            let overlaps = next.old.start < region.end || next.old == region;
            region.end = if overlaps { region.end.max(next.old.end) } else { region.end };
            overlaps
        };
        let group;
        (group, rest) = rest.split_at(1 + others.iter().take_while(joins).count());
        let text_of = |side: usize| {
            let mut own = group.iter().filter(|(_, of)| *of == side).map(|(span, _)| span);
            let first = own.next()?;
            let last = own.next_back().unwrap_or(first);
            Some(
                &sides[side]
                    [first.new.start - (first.old.start - region.start)..last.new.end + (region.end - last.old.end)],
            )
        };
        let (ours, theirs) = (text_of(0), text_of(1));
        has_clash |= ours.zip(theirs).is_some_and(|(ours, theirs)| ours != theirs);
        merged.extend(&base[done..region.start]);
        merged.extend(theirs.or(ours).unwrap_or_default());
        done = region.end;
    }
    merged.extend(&base[done..]);
    // A last line that has no line end would swallow what the other side put after it.
    has_clash |= merged.iter().rev().skip(1).any(|line: &&[u8]| !line.ends_with(b"\n"));
    (merged.concat(), has_clash)
}

/// `written` with what a formatter made of it on saving. A run of lines that gained a letter or digit may be the user's
/// typing, and is left out.
pub fn formatting(written: &[u8], saved: &[u8]) -> Vec<u8> {
    let tally = |bytes: &[u8]| {
        let mut tally = [0usize; 256];
        let letters = bytes.iter().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
        letters.for_each(|byte| tally[usize::from(byte.to_ascii_lowercase())] += 1);
        tally
    };
    let gains = |old: &[u8], new: &[u8]| tally(old).into_iter().zip(tally(new)).any(|(before, after)| after > before);
    if !gains(written, saved) {
        return saved.to_owned();
    }
    let (old, new) = (lines(written), lines(saved));
    let (mut formatted, mut done) = (Vec::new(), 0);
    for span in spans(&old, &new) {
        let [before, after] = [&old[span.old.clone()], &new[span.new]].map(<[_]>::concat);
        formatted.extend([old[done..span.old.start].concat(), if gains(&before, &after) { before } else { after }]);
        done = span.old.end;
    }
    [formatted.concat(), old[done..].concat()].concat()
}

/// Whether `ours` has been saved in another encoding since `base`, so that lines of `theirs` would not fit into it.
pub fn is_recoded(base: &[u8], ours: &[u8], theirs: &[u8]) -> bool {
    let [base, ours, theirs] =
        [base, ours, theirs].map(|bytes| (!bytes.is_ascii()).then(|| str::from_utf8(bytes).is_ok()));
    base != ours && ours.zip(theirs).is_some_and(|(ours, theirs)| ours != theirs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_changes_to_the_same_lines_clash() {
        let cases = [
            ("a b c", "A b c", "a B c", Some("A B c")),
            ("a b", "a b x", "a", Some("a x")),
            ("a b", "x a b", "A b", Some("x A b")),
            ("a b c", "a X c d", "a X c", Some("a X c d")),
            ("a b c", "a X c", "a Y c", None),
            ("a b c", "a b x c", "a", None),
            ("a c", "a x c", "a y c", None),
        ];
        let file = |words: &str| (words.replace(' ', "\n") + "\n").into_bytes();
        for (base, ours, theirs, expected) in cases {
            let (merged, has_clash) = merge(&file(base), &file(ours), &file(theirs));
            assert_eq!((!has_clash).then_some(merged), expected.map(file), "{base} / {ours} / {theirs}");
        }
        assert!(merge(b"a\nb\n", b"a\nb\nx\n", b"a\nB").1);
    }
}
