//! An editor shows a file's text, and may leave out its byte order mark and its carriage returns.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, DiffableStr, capture_diff_slices_deadline};

use crate::host::{Splice, TextFile};

const MARK: &str = "\u{feff}";
const MAX_TIME: Duration = Duration::from_secs(1);

/// The same for a file and for a buffer that shows it.
pub fn essence(text: &str) -> String {
    text.strip_prefix(MARK).unwrap_or(text).replace("\r\n", "\n").replace('\r', "\n")
}

/// Empty for a binary file.
pub fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    let decoded = || TextFile::decode(bytes.to_vec().into()).map(|file| file.text).unwrap_or_default();
    str::from_utf8(bytes).map_or_else(|_| decoded().into(), Into::into)
}

pub fn essence_of_bytes(bytes: &[u8]) -> String {
    essence(&text_of(bytes))
}

/// The text of a file that any editor would save as the same bytes.
pub fn plain(bytes: &[u8]) -> Option<&str> {
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))?;
    (!text.contains('\r') || has_only_crlf(text)).then_some(text)
}

fn has_only_crlf(text: &str) -> bool {
    let pairs = text.matches("\r\n").count();
    pairs > 0 && text.matches(['\r', '\n']).count() == 2 * pairs
}

/// A buffer's text, as it would be saved over `disk`. `None` if the file's encoding cannot hold it.
pub fn as_saved(buffer: &str, disk: &[u8]) -> Option<Vec<u8>> {
    let Some(disk) = plain(disk) else { return spliced_into(buffer, disk) };
    let mark = if disk.starts_with(MARK) && !buffer.starts_with(MARK) { MARK } else { "" };
    Some([mark, &with_line_ends_of(disk, buffer)].concat().into_bytes())
}

fn with_line_ends_of<'a>(disk: &str, buffer: &'a str) -> Cow<'a, str> {
    if has_only_crlf(disk) && !buffer.contains('\r') { buffer.replace('\n', "\r\n").into() } else { buffer.into() }
}

/// The lines that the buffer has not changed keep their bytes.
fn spliced_into(buffer: &str, disk: &[u8]) -> Option<Vec<u8>> {
    let file = TextFile::decode(disk.to_vec().into()).ok()?;
    let text = with_line_ends_of(&file.text, buffer.strip_prefix(MARK).unwrap_or(buffer));
    let [old, new] = [&*file.text, &text].map(|text| text.tokenize_lines());
    let [old_essences, new_essences] = [&old, &new].map(|lines| Vec::from_iter(lines.iter().map(|line| essence(line))));
    let steps =
        capture_diff_slices_deadline(Algorithm::Myers, &old_essences, &new_essences, Some(Instant::now() + MAX_TIME));
    let (mut splices, mut at) = (Vec::new(), 0);
    for step in steps {
        let start = at;
        at += old[step.old_range()].iter().map(|line| line.len()).sum::<usize>();
        splices.extend(
            (step.tag() != DiffTag::Equal).then(|| Splice { range: start..at, text: new[step.new_range()].concat() }),
        );
    }
    let (_, bytes) = file.spliced(&splices).ok()?;
    // The encoding is guessed anew from the bytes.
    (essence_of_bytes(&bytes) == essence(buffer)).then_some(bytes)
}

/// A file's new text, as the editor would show it that shows `old` as `buffer`.
pub fn as_shown(new: &str, old: &[u8], buffer: &str) -> String {
    let new = if buffer.starts_with(MARK) { new } else { new.strip_prefix(MARK).unwrap_or(new) };
    if old.contains(&b'\r') && !buffer.contains('\r') { new.replace("\r\n", "\n") } else { new.to_owned() }
}

/// Gives normalized text the byte order mark and line endings of `buffer`.
pub fn restore_style(normalized: &str, buffer: &str) -> String {
    let mark = if buffer.starts_with(MARK) { MARK } else { "" };
    [mark, &with_line_ends_of(buffer, normalized)].concat()
}
