//! Searches the content of one file, in whatever encoding `read` would display it.

use std::io::{self, Read};

use grep_regex::{ErrorKind, RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};

use super::Grep;
use crate::host::search::SkipReason;
use crate::host::{self, TextFile};

const MAX_BUFFER_BYTES: usize = 32 * 1024 * 1024;

#[derive(Clone)]
pub struct Pattern {
    matcher: RegexMatcher,
    is_multiline: bool,
    /// Whether CRLF is converted to LF before matching, so that `\n` matches either.
    normalizes_line_endings: bool,
}

impl Pattern {
    pub fn compile(options: &Grep) -> Result<Pattern, grep_regex::Error> {
        let mut builder = RegexMatcherBuilder::new();
        builder.multi_line(true).crlf(true).case_insensitive(options.ignore_case).fixed_strings(options.literal);
        builder.word(options.whole_word).dot_matches_new_line(options.multiline);
        if !options.multiline {
            match builder.line_terminator(Some(b'\n')).build(&options.pattern) {
                // A pattern that contains a line break is searched across lines.
                Err(error) if matches!(error.kind(), ErrorKind::NotAllowed(_)) => {}
                result => return Ok(Pattern { matcher: result?, is_multiline: false, normalizes_line_endings: false }),
            }
        }
        let matcher = builder.line_terminator(None).build(&options.pattern)?;
        let normalizes_line_endings = !options.pattern.contains('\r') && !options.pattern.contains("\\r");
        Ok(Pattern { matcher, is_multiline: true, normalizes_line_endings })
    }
}

pub enum Line<'a> {
    /// One match, which spans several lines in a multiline search.
    Match(&'a [u8]),
    Context(&'a [u8]),
}

pub struct ContentSearcher {
    pattern: Pattern,
    searcher: Searcher,
}

impl ContentSearcher {
    pub fn new(pattern: &Pattern, lines_before: usize, lines_after: usize) -> ContentSearcher {
        let mut builder = SearcherBuilder::new();
        builder.heap_limit(Some(MAX_BUFFER_BYTES)).multi_line(pattern.is_multiline);
        builder.before_context(lines_before).after_context(lines_after);
        ContentSearcher { pattern: pattern.clone(), searcher: builder.build() }
    }

    /// Searches `start` followed by `remainder`. Calls `on_line` with each line and its number until it returns false.
    pub fn search(
        &mut self,
        start: &[u8],
        remainder: Option<impl Read>,
        on_line: impl FnMut(u64, Line) -> bool,
    ) -> Result<(), SkipReason> {
        self.search_decoded(start, remainder, LineSink(on_line)).map_err(|error| match error.kind() {
            // `grep_searcher` reports an exceeded heap limit as `Other`.
            io::ErrorKind::FileTooLarge | io::ErrorKind::Other => SkipReason::TooLarge,
            _ => SkipReason::Unreadable,
        })
    }

    fn search_decoded(
        &mut self,
        start: &[u8],
        remainder: Option<impl Read>,
        sink: impl Sink<Error = io::Error>,
    ) -> io::Result<()> {
        let Pattern { matcher, is_multiline, normalizes_line_endings } = &self.pattern;
        let has_converted_line_endings =
            TextFile::line_break(start) == b'\r' || (*normalizes_line_endings && start.contains(&b'\r'));
        let is_plain_text =
            !has_converted_line_endings && encoding_rs::Encoding::utf8_valid_up_to(start) == start.len();
        let input: Box<dyn Read> = match remainder {
            None if is_plain_text => return self.searcher.search_slice(matcher, start, sink),
            None => Box::new(start),
            Some(remainder) => Box::new(start.chain(remainder)),
        };
        if TextFile::is_binary(start) {
            return self.searcher.search_reader(matcher, input, sink);
        }
        let (text, line_break) = host::stream_text(input)?;
        if line_break == b'\n' && !is_multiline {
            return self.searcher.search_reader(matcher, text, sink);
        }
        let mut bytes = Vec::new();
        if text.take(MAX_BUFFER_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_BUFFER_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let text = String::from_utf8_lossy(&bytes);
        let text = match line_break {
            b'\r' => text.replace('\r', "\n").into(),
            _ if *normalizes_line_endings => text.replace("\r\n", "\n").into(),
            _ => text,
        };
        self.searcher.search_slice(matcher, text.as_bytes(), sink)
    }
}

struct LineSink<F>(F);

impl<F: FnMut(u64, Line) -> bool> Sink for LineSink<F> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        Ok(self.0(found.line_number().unwrap_or_default(), Line::Match(found.bytes())))
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext) -> io::Result<bool> {
        Ok(self.0(context.line_number().unwrap_or_default(), Line::Context(context.bytes())))
    }
}
