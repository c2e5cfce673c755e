//! Keeps the head and tail of a flood of output, and spills a capped copy to a file.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::config::OutputLimits;
use crate::session::random_token;
use crate::text;

const MAX_SPILL_BYTES: u64 = 32 * 1024 * 1024;
const MAX_SPILL_FOLDER_BYTES: u64 = 256 * 1024 * 1024;
const MAX_SPILL_AGE: Duration = Duration::from_secs(7 * 24 * 3600);

pub struct Capture {
    limits: OutputLimits,
    folder: PathBuf,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    bytes: u64,
    lines: usize,
    /// Set once the output is past the limits, to `None` if no file could be written.
    spill: Option<Option<(PathBuf, File)>>,
}

impl Capture {
    pub fn new(limits: OutputLimits, folder: PathBuf) -> Capture {
        Capture { limits, folder, head: Vec::new(), tail: VecDeque::new(), bytes: 0, lines: 0, spill: None }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        let room = MAX_SPILL_BYTES.saturating_sub(self.bytes) as usize;
        self.bytes += chunk.len() as u64;
        self.lines += memchr::memchr_iter(b'\n', chunk).count();
        if self.spill.is_none() && (self.bytes > self.limits.max_bytes as u64 || self.lines > self.limits.max_lines) {
            self.spill = Some(open_spill(&self.folder));
            self.tail.extend(&self.head);
            write_spill(&mut self.spill, &self.head);
        }
        let head_room = self.limits.max_bytes.saturating_sub(self.head.len());
        self.head.extend(&chunk[..chunk.len().min(head_room)]);
        if self.spill.is_some() {
            write_spill(&mut self.spill, &chunk[..chunk.len().min(room)]);
            self.tail.extend(&chunk[chunk.len().saturating_sub(self.limits.max_bytes)..]);
            self.tail.drain(..self.tail.len().saturating_sub(self.limits.max_bytes));
        }
    }

    pub fn finish(mut self) -> String {
        let head = String::from_utf8_lossy(&self.head);
        let Some(spill) = self.spill else { return head.into_owned() };
        let tail = String::from_utf8_lossy(self.tail.make_contiguous());
        // A failure is usually explained at the end, so the tail gets the larger share.
        let OutputLimits { max_bytes, max_lines } = self.limits;
        let head: String = text::head(&head, max_bytes / 4).split_inclusive('\n').take(max_lines / 4).collect();
        let tail = text::tail(&tail, max_bytes * 5 / 8);
        let kept: usize = tail.split_inclusive('\n').rev().take(max_lines * 5 / 8).map(str::len).sum();
        let tail = text::tail(tail, kept);
        let cut = self.bytes.saturating_sub((head.len() + tail.len()) as u64);
        let rest = match spill {
            Some((path, _)) if self.bytes > MAX_SPILL_BYTES => format!(" The first 32 MiB are in {}", path.display()),
            Some((path, _)) => format!(" To see more, read or grep {}", path.display()),
            None => String::new(),
        };
        format!(
            "{}\n[Truncated: {cut} of {} bytes left out here.{rest}]\n{tail}",
            head.trim_end_matches('\n'),
            self.bytes
        )
    }
}

fn write_spill(spill: &mut Option<Option<(PathBuf, File)>>, bytes: &[u8]) {
    if let Some(Some((path, file))) = spill
        && file.write_all(bytes).is_err()
    {
        let _ = fs::remove_file(path);
        *spill = Some(None);
    }
}

fn open_spill(folder: &Path) -> Option<(PathBuf, File)> {
    sweep(folder);
    let path = folder.join(format!("{}.txt", random_token(10)));
    super::private::open(&path).ok().map(|file| (path, file))
}

/// Deletes old files, and the oldest of the rest until there is room for one more.
fn sweep(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries
        .filter_map(|entry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?.elapsed().unwrap_or_default(), metadata.len(), entry.path()))
        })
        .collect();
    files.sort();
    let mut total = MAX_SPILL_BYTES;
    for (age, size, path) in files {
        total += size;
        if age > MAX_SPILL_AGE || total > MAX_SPILL_FOLDER_BYTES {
            let _ = fs::remove_file(path);
        }
    }
}
