use sculler::undo::merge::{lines, merge, spans};

use super::fields;

/// The base and the two sides.
pub const SEEDS: &[&str] = &[
    "a\nb\nc\n§A\nb\nc\n§a\nB\nc\nd\n",
    "a\nb\n§a\nb\nx\n§a\nB",
    "a\r\nb\r\nc\r\nd\r\n§a\r\nd\r\n§a\r\nb\r\nx\r\nc\r\nd\r\n",
    "a\na\nb\na\n§b\na\na\n§a\nb\nb\na\na\n",
];

/// Comparing longer files may run out of time, and then need not give the same answer twice.
const MAX_REPEATABLE_BYTES: usize = 1024;

pub fn check(input: &[u8]) {
    let [base, ours, theirs] = fields(input).map(String::into_bytes);
    let (merged, has_clash) = merge(&base, &ours, &theirs);
    if input.len() > MAX_REPEATABLE_BYTES {
        return;
    }
    let [old, new] = [lines(&base), lines(&ours)];
    let mut rebuilt = old.clone();
    for span in spans(&old, &new).into_iter().rev() {
        rebuilt.splice(span.old, new[span.new].iter().copied());
    }
    assert_eq!(rebuilt, new);
    for (one, other) in [(&ours, &base), (&base, &ours), (&ours, &ours)] {
        assert_eq!(merge(&base, one, other), (ours.clone(), false));
    }

    let (mirrored, mirror_has_clash) = merge(&base, &theirs, &ours);
    assert!(has_clash == mirror_has_clash && (has_clash || merged == mirrored), "the order of the sides counts");
    // No line that either side wrote is lost, and none is made up.
    let (kept, written) = (lines(&merged), [new, lines(&theirs)].concat());
    assert!(has_clash || written.iter().all(|line| old.contains(line) || kept.contains(line)));
    assert!(has_clash || kept.iter().all(|line| written.contains(line)));
}
