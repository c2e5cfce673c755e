//! Parses escape sequences with `vte`, and applies those that move the cursor or erase text.

use super::ESCAPE;
use super::screen::Screen;

/// A longer sequence is treated as unterminated.
const MAX_SEQUENCE_BYTES: usize = 8 * 1024;
/// The characters after ESC that start a control string: OSC, DCS, SOS, PM and APC.
const STRING_INTRODUCERS: [char; 5] = [']', 'P', 'X', '^', '_'];

#[derive(Default)]
pub struct EscapeParser {
    parser: vte::Parser,
    is_in_sequence: bool,
    /// The characters of the current sequence, after ESC.
    sequence: String,
}

impl EscapeParser {
    /// Parses the sequence whose ESC precedes `input`. Returns the input after the sequence.
    pub fn start_sequence<'a>(&mut self, input: &'a str, screen: &mut Screen) -> &'a str {
        self.is_in_sequence = true;
        self.sequence.clear();
        self.parser.advance(&mut Dispatcher { screen, state: SequenceState::Incomplete }, &[ESCAPE]);
        self.continue_sequence(input, screen)
    }

    /// Consumes the rest of the current sequence, if there is one. Returns the input after it.
    pub fn continue_sequence<'a>(&mut self, mut input: &'a str, screen: &mut Screen) -> &'a str {
        while self.is_in_sequence
            && let Some(character) = input.chars().next()
        {
            let is_valid = !matches!(character, '\n' | '\r')
                && self.sequence.len() < MAX_SEQUENCE_BYTES
                && (character.is_ascii() || self.sequence.starts_with(STRING_INTRODUCERS));
            let (encoded, rest) = input.split_at(character.len_utf8());
            let mut dispatcher = Dispatcher { screen, state: SequenceState::Incomplete };
            if is_valid {
                self.parser.advance(&mut dispatcher, encoded.as_bytes());
            }
            if !is_valid || dispatcher.state == SequenceState::Malformed {
                self.abort_sequence(screen);
                break;
            }
            self.is_in_sequence = dispatcher.state == SequenceState::Incomplete;
            if encoded.as_bytes() == [ESCAPE] {
                self.sequence.clear();
            } else {
                self.sequence.push(character);
            }
            input = rest;
        }
        input
    }

    /// Ends an unterminated sequence. The payload of a control string becomes text, since it may be real output.
    pub fn abort_sequence(&mut self, screen: &mut Screen) {
        if std::mem::take(&mut self.is_in_sequence) {
            self.parser = vte::Parser::new();
            let payload = self.sequence.strip_prefix(STRING_INTRODUCERS).unwrap_or_default();
            screen.write_text(&payload.replace(|character: char| character.is_control() && character != '\t', ""));
        }
    }
}

#[derive(PartialEq)]
enum SequenceState {
    Incomplete,
    Complete,
    /// The parser discarded the sequence, and the current character is ordinary text.
    Malformed,
}

struct Dispatcher<'a> {
    screen: &'a mut Screen,
    state: SequenceState,
}

impl vte::Perform for Dispatcher<'_> {
    fn print(&mut self, _: char) {
        self.state = SequenceState::Malformed;
    }

    fn osc_dispatch(&mut self, _: &[&[u8]], is_bell_terminated: bool) {
        // The other terminator, `ESC \`, ends in `esc_dispatch`.
        if is_bell_terminated {
            self.state = SequenceState::Complete;
        }
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _: bool, action: u8) {
        self.state = SequenceState::Complete;
        match (intermediates, action) {
            ([], b'7') => self.screen.save_cursor(),
            ([], b'8') => self.screen.restore_cursor(),
            ([], b'M') => self.screen.move_up(1),
            ([], b'c') => self.screen.start_new_page(),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, parameters: &vte::Params, intermediates: &[u8], _: bool, action: char) {
        self.state = SequenceState::Complete;
        if !intermediates.is_empty() {
            return;
        }
        let parameter = parameters.iter().flatten().next().map_or(0, |value| usize::from(*value));
        let count = parameter.max(1);
        let screen = &mut *self.screen;
        match (action, parameter) {
            ('A', _) => screen.move_up(count),
            ('B', _) => screen.move_down(count),
            ('C', _) => screen.move_right(count),
            ('D', _) => screen.move_left(count),
            ('E', _) => {
                screen.move_to_column(0);
                screen.move_down(count);
            }
            ('F', _) => {
                screen.move_to_column(0);
                screen.move_up(count);
            }
            ('G', _) => screen.move_to_column(count - 1),
            ('K', 0) => screen.erase_to_line_end(),
            ('K', _) => screen.erase_line(),
            ('J', 0) => screen.erase_to_screen_end(),
            ('J' | 'H' | 'f', _) => screen.start_new_page(),
            ('s', _) => screen.save_cursor(),
            ('u', _) => screen.restore_cursor(),
            _ => {}
        }
    }
}
