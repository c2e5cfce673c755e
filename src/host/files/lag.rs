//! A buffer that differs from its file holds unsaved text, or has not caught up with a command, or both.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use indexmap::IndexMap;

use crate::host::disk;
use crate::text::fingerprint;

const MAX_FILES: usize = 20_000;
const MAX_TEXT_BYTES: usize = 8 << 20;
const MAX_SPELLS: usize = 1000;
const MAX_SUPERSEDED: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Same,
    Unsaved,
    Stale,
    Conflict,
}

/// Every text here is an essence.
#[derive(Default)]
pub struct Lag {
    /// The one used last comes last.
    files: IndexMap<PathBuf, Known>,
    /// When Sculler or its commands may have written to the disk. One that goes on has no end.
    spells: VecDeque<(SystemTime, Option<SystemTime>)>,
}

#[derive(Default)]
struct Known {
    /// What the disk held before its latest change, or when the buffer last had all of it.
    base: Option<String>,
    /// What the disk has held since the buffer was last the same.
    superseded: VecDeque<u64>,
}

impl Lag {
    pub fn begin_spell(&mut self) {
        self.spells.drain(..self.spells.len().saturating_sub(MAX_SPELLS));
        self.spells.push_back((disk::file_clock(), None));
    }

    /// Only their union counts, so it does not matter which of the open ones ends.
    pub fn end_spell(&mut self) {
        if let Some((_, end)) = self.spells.iter_mut().rfind(|(_, end)| end.is_none()) {
            *end = Some(SystemTime::now());
        }
    }

    /// Notes that the disk no longer holds `text`, which a buffer may still show.
    pub fn supersede(&mut self, real: &Path, text: String) {
        let mut known = self.files.shift_remove(real).unwrap_or_default();
        known.note(&text);
        self.keep(real, Known { base: Some(text), ..known });
    }

    /// The buffer has been written to, so whatever it shows from now on is meant.
    pub fn settle(&mut self, real: &Path, disk: String) {
        self.files.shift_remove(real);
        self.keep(real, Known { superseded: [fingerprint(&disk)].into(), base: Some(disk) });
    }

    /// The same for content that is known only by its digest.
    pub fn supersede_digest(&mut self, real: &Path, digest: &str) {
        if self.files.len() < 2 * MAX_FILES {
            let known = self.files.entry(real.to_owned()).or_default();
            known.base = None;
            known.note(digest);
        }
    }

    /// For a buffer that differs from the disk, which was written at `changed`. `digest` is that of the buffer as saved.
    pub fn judge(
        &mut self,
        real: &Path,
        buffer: &str,
        digest: &str,
        disk: String,
        changed: Option<SystemTime>,
    ) -> Standing {
        let mut known = self.files.shift_remove(real).unwrap_or_default();
        let during = |time| self.spells.iter().any(|(start, end)| *start <= time && end.is_none_or(|end| time <= end));
        // Any other write is most likely the user's own save, and gets the benefit of the doubt.
        let is_ours = changed.is_some_and(during);
        let has_missed_a_write = known.base.as_ref().map_or(is_ours, |base| {
            *base != disk && distance(buffer, base) < distance(buffer, &disk) + usize::from(is_ours)
        });
        if [buffer, digest].iter().any(|text| known.superseded.contains(&fingerprint(text))) {
            known.note(&disk);
            known.note(buffer);
            self.keep(real, Known { base: Some(buffer.to_owned()), ..known });
            Standing::Stale
        } else if has_missed_a_write {
            self.keep(real, known);
            Standing::Conflict
        } else {
            self.settle(real, disk);
            Standing::Unsaved
        }
    }

    fn keep(&mut self, real: &Path, known: Known) {
        self.files.insert(real.to_owned(), known);
        self.files.drain(..self.files.len().saturating_sub(MAX_FILES));
        let mut total = 0;
        for known in self.files.values_mut().rev().skip(1) {
            total += known.base.as_ref().map_or(0, String::len);
            known.base.take_if(|_| total > MAX_TEXT_BYTES);
        }
    }
}

impl Known {
    fn note(&mut self, text: &str) {
        let hash = fingerprint(text);
        self.superseded.retain(|known| *known != hash);
        self.superseded.push_front(hash);
        self.superseded.truncate(MAX_SUPERSEDED);
    }
}

/// Typing takes a buffer only so far from the version that it was loaded from, and farther from any other.
fn distance(a: &str, b: &str) -> usize {
    let diff = similar::TextDiff::configure().timeout(Duration::from_secs(1)).diff_words(a, b);
    let changed = diff.ops().iter().filter(|step| step.tag() != similar::DiffTag::Equal);
    changed.map(|step| step.old_range().len() + step.new_range().len()).sum()
}
