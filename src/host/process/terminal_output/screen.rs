//! The most recent output as editable text with a cursor. Lines do not wrap, and each character is one column.

use super::UnreadText;

/// How much text stays available for redraws and for `take_unread_text` after an eviction.
const RETAINED_BYTES: usize = 64 * 1024;
/// The cursor moves at most this many lines above the end, as it cannot leave the screen of a terminal.
const SCREEN_LINE_COUNT: usize = 100;
/// Limits the padding that one cursor movement adds.
const MAX_PADDING_COLUMNS: usize = 256;

/// All offsets are byte offsets into `text`.
#[derive(Default)]
pub struct Screen {
    text: String,
    cursor: usize,
    saved_cursor: Option<usize>,
    redraw: Option<Redraw>,
    /// The text before this offset was returned by `take_unread_text` and has not changed since.
    read_offset: usize,
    is_unread_text_evicted: bool,
    /// Whether the last text returned by `take_unread_text` ended without a newline.
    is_reader_inside_line: bool,
    is_read_text_modified: bool,
    /// How many times the last line was replaced by text that does not look like its next frame.
    pub overwritten_line_count: usize,
}

/// A region that the cursor moved back into, and that is likely to be drawn again.
#[derive(Clone, Copy)]
struct Redraw {
    start: usize,
    /// How many lines the cursor is above the end of the region. A newline at 0 ends the redraw.
    remaining_line_count: usize,
}

impl Screen {
    pub fn get_text(&self) -> &str {
        &self.text
    }

    pub fn get_stable_length(&self) -> usize {
        self.redraw.map_or(self.text.len(), |redraw| redraw.start)
    }

    /// Returns the unread text before the offset `end`, and marks it as read.
    pub fn take_unread_text(&mut self, end: usize) -> UnreadText {
        let mut text = self.text.get(self.read_offset..end).unwrap_or_default().to_owned();
        if !text.is_empty() {
            if std::mem::take(&mut self.is_read_text_modified) && self.is_reader_inside_line {
                text.insert(0, '\n');
            }
            self.is_reader_inside_line = !text.ends_with('\n');
            self.read_offset = end;
        }
        UnreadText { text, is_truncated: std::mem::take(&mut self.is_unread_text_evicted) }
    }

    /// Passes all but the last `RETAINED_BYTES` to `sink`, once the text has twice that size.
    pub fn evict_text(&mut self, sink: impl FnOnce(&str)) {
        if self.text.len() < 2 * RETAINED_BYTES {
            return;
        }
        let evicted = crate::text::head(&self.text, self.text.len() - RETAINED_BYTES);
        let length = evicted.len();
        sink(evicted);
        self.text.drain(..length);
        self.is_unread_text_evicted |= self.read_offset < length;
        self.saved_cursor = self.saved_cursor.and_then(|offset| offset.checked_sub(length));
        let redraw_start = self.redraw.as_mut().map(|redraw| &mut redraw.start);
        let offsets = [Some(&mut self.cursor), Some(&mut self.read_offset), redraw_start];
        offsets.into_iter().flatten().for_each(|offset| *offset = offset.saturating_sub(length));
    }

    /// Writes `text`, which may contain newlines, at the cursor.
    pub fn write_text(&mut self, mut text: &str) {
        while !text.is_empty() && (self.cursor < self.text.len() || self.redraw.is_some()) {
            let (line, rest) = text.split_once('\n').map_or((text, None), |(line, rest)| (line, Some(rest)));
            self.overwrite_characters(line);
            let Some(rest) = rest else { return };
            self.move_to_next_line();
            text = rest;
        }
        if !text.is_empty() {
            self.text.push_str(text);
            self.cursor = self.text.len();
        }
    }

    pub fn move_to_column(&mut self, column: usize) {
        self.cursor = self.find_line_start(self.cursor);
        self.begin_redraw(0);
        self.move_right(column);
    }

    pub fn move_left(&mut self, column_count: usize) {
        let preceding = self.text.split_at(self.cursor).0.chars().rev().take_while(|character| *character != '\n');
        self.cursor -= preceding.take(column_count).map(char::len_utf8).sum::<usize>();
        self.begin_redraw(0);
    }

    pub fn move_right(&mut self, column_count: usize) {
        let end = self.find_column_offset(column_count);
        let moved_count = self.text.get(self.cursor..end).unwrap_or_default().chars().count();
        self.cursor = end;
        if moved_count < column_count {
            self.overwrite_characters(&" ".repeat((column_count - moved_count).min(MAX_PADDING_COLUMNS)));
        }
    }

    pub fn move_up(&mut self, line_count: usize) {
        let column = self.get_column();
        let line_count = line_count.min(SCREEN_LINE_COUNT.saturating_sub(self.count_lines_below()));
        let mut moved_count = 0;
        self.cursor = self.find_line_start(self.cursor);
        while moved_count < line_count && self.cursor > 0 {
            self.cursor = self.find_line_start(self.cursor - 1);
            moved_count += 1;
        }
        self.begin_redraw(moved_count);
        self.cursor = self.find_column_offset(column);
    }

    /// Stops at the last line.
    pub fn move_down(&mut self, line_count: usize) {
        let column = self.get_column();
        for _ in 0..line_count {
            if self.find_line_end() == self.text.len() {
                break;
            }
            self.move_to_next_line();
        }
        self.cursor = self.find_line_start(self.cursor);
        self.cursor = self.find_column_offset(column);
    }

    pub fn save_cursor(&mut self) {
        self.saved_cursor = Some(self.cursor);
    }

    pub fn restore_cursor(&mut self) {
        let Some(saved_cursor) = self.saved_cursor else { return };
        let target = self.text.floor_char_boundary(saved_cursor);
        let line_count = self.text.get(target..self.cursor).unwrap_or_default().matches('\n').count();
        if self.count_lines_below() + line_count <= SCREEN_LINE_COUNT {
            self.cursor = target;
            self.begin_redraw(line_count);
        }
    }

    pub fn erase_to_line_end(&mut self) {
        self.replace_to_offset(self.find_line_end(), "");
    }

    pub fn erase_line(&mut self) {
        self.move_to_column(0);
        self.erase_to_line_end();
    }

    pub fn erase_to_screen_end(&mut self) {
        self.replace_to_offset(self.text.len(), "");
    }

    /// Removes the empty lines that a shrinking display left below the cursor.
    pub fn remove_erased_lines(&mut self) {
        self.text.truncate(self.cursor.max(self.text.trim_end_matches('\n').len()));
    }

    /// Handles a screen clear or an absolute cursor position. Earlier text is kept, as in a scrollback buffer.
    pub fn start_new_page(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self.cursor = self.text.len();
        self.redraw = None;
    }

    /// Text at column 0 replaces the whole line, so that a short frame keeps no suffix of a longer one.
    fn overwrite_characters(&mut self, characters: &str) {
        if characters.is_empty() {
            return;
        }
        let is_line_start = self.cursor == 0 || self.text.as_bytes()[self.cursor - 1] == b'\n';
        let end =
            if is_line_start { self.find_line_end() } else { self.find_column_offset(characters.chars().count()) };
        if is_line_start && self.cursor < end && end == self.text.len() {
            let previous_line = self.text.split_at(self.cursor).1;
            let is_next_frame =
                previous_line.contains('%') || take_leading_letters(previous_line).eq(take_leading_letters(characters));
            // On a dumb terminal, git clears a line by writing spaces over it.
            let is_clearing = previous_line.trim().is_empty() || characters.trim().is_empty();
            self.overwritten_line_count += usize::from(!is_next_frame && !is_clearing);
        }
        self.replace_to_offset(end, characters);
    }

    /// Replaces the text from the cursor to the offset `end`, and moves the cursor past `replacement`.
    fn replace_to_offset(&mut self, end: usize, replacement: &str) {
        if self.cursor < self.read_offset && (end > self.cursor || !replacement.is_empty()) {
            self.read_offset = self.find_line_start(self.cursor);
            self.is_read_text_modified = true;
        }
        self.text.replace_range(self.cursor..end, replacement);
        self.cursor += replacement.len();
    }

    fn move_to_next_line(&mut self) {
        let line_end = self.find_line_end();
        if line_end == self.text.len() {
            self.text.push('\n');
        }
        self.cursor = line_end + 1;
        self.redraw = self.redraw.and_then(|redraw| {
            Some(Redraw { remaining_line_count: redraw.remaining_line_count.checked_sub(1)?, ..redraw })
        });
    }

    /// Extends the redraw region to the cursor's line, after the cursor moved up by `line_count` lines.
    fn begin_redraw(&mut self, line_count: usize) {
        let line_start = self.find_line_start(self.cursor);
        let redraw = self.redraw.get_or_insert(Redraw { start: line_start, remaining_line_count: 0 });
        redraw.start = redraw.start.min(line_start);
        redraw.remaining_line_count += line_count;
    }

    fn count_lines_below(&self) -> usize {
        self.redraw.map_or(0, |redraw| redraw.remaining_line_count)
    }

    fn get_column(&self) -> usize {
        self.text.get(self.find_line_start(self.cursor)..self.cursor).unwrap_or_default().chars().count()
    }

    /// The offset `column_count` characters after the cursor, or the end of the line if that is nearer.
    fn find_column_offset(&self, column_count: usize) -> usize {
        let following = self.text.split_at(self.cursor).1.chars().take_while(|character| *character != '\n');
        self.cursor + following.take(column_count).map(char::len_utf8).sum::<usize>()
    }

    fn find_line_start(&self, offset: usize) -> usize {
        memchr::memrchr(b'\n', &self.text.as_bytes()[..offset]).map_or(0, |index| index + 1)
    }

    fn find_line_end(&self) -> usize {
        memchr::memchr(b'\n', &self.text.as_bytes()[self.cursor..]).map_or(self.text.len(), |index| self.cursor + index)
    }
}

/// The frames of a progress line differ in digits and symbols, but usually start with the same letters.
fn take_leading_letters(line: &str) -> impl Iterator<Item = char> {
    line.chars().filter(|character| character.is_alphabetic()).take(3)
}
