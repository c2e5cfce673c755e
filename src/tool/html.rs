//! Turns a page into Markdown in bounded time.

use std::time::{Duration, Instant};

use htmd::options::{NestingDepthLimit, Options};
use html5ever::tendril::TendrilSink;
use markup5ever_rcdom::RcDom;

use crate::text;

/// The converter recurses, and the parser's time for a tag grows with its depth.
const MAX_DEPTH: usize = 150;
const MAX_TIME: Duration = Duration::from_secs(10);
const PIECE_BYTES: usize = 8 * 1024;

pub fn markdown(mut html: &str) -> Result<String, String> {
    let refusal = |why| format!("The page {why} to convert. Fetch it with format html.");
    let too_deep = || refusal("is nested too deeply");
    let (mut parser, start) = (html5ever::parse_document(RcDom::default(), Default::default()), Instant::now());
    let document = parser.tokenizer.sink.sink.document.clone();
    while !html.is_empty() {
        let piece;
        (piece, html) = html.split_at(text::head(html, PIECE_BYTES).len());
        parser.process(piece.into());
        let mut open = std::iter::successors(Some(document.clone()), |node| node.children.borrow().last().cloned());
        if open.nth(2 * MAX_DEPTH).is_some() {
            return Err(too_deep());
        }
        if start.elapsed() > MAX_TIME {
            return Err(refusal("takes too long"));
        }
    }
    let options = Options { nesting_depth_limit: NestingDepthLimit::Error(MAX_DEPTH), ..Options::default() };
    let converter = htmd::HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(vec!["head", "script", "style", "noscript", "svg", "nav"]);
    converter.build().convert(&parser.finish().document).map_err(|_| too_deep())
}
