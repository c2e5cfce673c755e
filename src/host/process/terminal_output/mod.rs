//! Renders a command's output as plain text: escape sequences are removed and redraws are applied.

mod escape_parser;
mod screen;

use escape_parser::EscapeParser;
use screen::Screen;

const ESCAPE: u8 = 0x1b;
const BACKSPACE: u8 = 0x08;
const BELL: u8 = 0x07;
const SHIFT_OUT: u8 = 0x0e;
const SHIFT_IN: u8 = 0x0f;

/// A streaming filter with bounded memory. The result does not depend on how the input is split into chunks.
pub struct TerminalOutput {
    decoder: encoding_rs::Decoder,
    /// Reused buffer for the decoded chunk.
    decoded: String,
    escape_parser: EscapeParser,
    screen: Screen,
}

/// Text that no earlier call has returned, or that was redrawn since.
pub struct UnreadText {
    pub text: String,
    /// Whether unread text before `text` was evicted from the buffer.
    pub is_truncated: bool,
}

impl Default for TerminalOutput {
    fn default() -> TerminalOutput {
        TerminalOutput {
            decoder: encoding_rs::UTF_8.new_decoder_without_bom_handling(),
            decoded: String::new(),
            escape_parser: EscapeParser::default(),
            screen: Screen::default(),
        }
    }
}

impl TerminalOutput {
    /// Processes `chunk`, and passes the text that is too old to be redrawn to `sink`.
    pub fn push_chunk(&mut self, chunk: &[u8], sink: impl FnOnce(&str)) {
        self.render_bytes(chunk, false);
        self.screen.evict_text(sink);
    }

    /// Ends the input, and returns all text that was not passed to a `sink`.
    pub fn finish_input(&mut self) -> &str {
        self.render_bytes(&[], true);
        self.decoder = encoding_rs::UTF_8.new_decoder_without_bom_handling();
        self.decoded = String::new();
        self.escape_parser.abort_sequence(&mut self.screen);
        self.screen.remove_erased_lines();
        self.screen.get_text()
    }

    /// Whether carriage returns replaced lines that look like content, as in a file with CR line endings.
    pub fn has_overwritten_content(&self) -> bool {
        // One such line is usual at the end of a progress display, which `Done` replaces.
        self.screen.overwritten_line_count > 1
    }

    /// Includes the current frame of a progress display.
    pub fn take_unread_text(&mut self) -> UnreadText {
        self.screen.take_unread_text(self.screen.get_text().len())
    }

    /// Stops before a progress display that is being redrawn, because an append-only view cannot retract a frame.
    pub fn take_stable_text(&mut self) -> UnreadText {
        self.screen.take_unread_text(self.screen.get_stable_length())
    }

    fn render_bytes(&mut self, bytes: &[u8], is_last: bool) {
        self.decoded.clear();
        self.decoded.reserve(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let _ = self.decoder.decode_to_string(bytes, &mut self.decoded, is_last);
        let mut remaining = self.escape_parser.continue_sequence(&self.decoded, &mut self.screen);
        while let Some(index) = find_control_byte(remaining.as_bytes()) {
            let (text, rest) = remaining.split_at(index);
            self.screen.write_text(text);
            remaining = rest.split_at(1).1;
            match rest.as_bytes()[0] {
                ESCAPE => remaining = self.escape_parser.start_sequence(remaining, &mut self.screen),
                b'\r' => self.screen.move_to_column(0),
                BACKSPACE => self.screen.move_left(1),
                _ => {}
            }
        }
        self.screen.write_text(remaining);
    }
}

/// Finds the first byte that controls a terminal. Other control characters, such as NUL, are data.
fn find_control_byte(bytes: &[u8]) -> Option<usize> {
    // Searching in blocks keeps the cost linear when one set of bytes is frequent and the other is absent.
    const BLOCK_BYTES: usize = 2048;
    bytes.chunks(BLOCK_BYTES).enumerate().find_map(|(block_index, block)| {
        let cursor_control = memchr::memchr3(ESCAPE, b'\r', BACKSPACE, block);
        let ignored = memchr::memchr3(BELL, SHIFT_OUT, SHIFT_IN, &block[..cursor_control.unwrap_or(block.len())]);
        Some(block_index * BLOCK_BYTES + ignored.or(cursor_control)?)
    })
}
