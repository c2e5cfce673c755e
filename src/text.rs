//! Cutting and comparing text. Every truncation goes through here, so none can split a character.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use sha2::{Digest, Sha256};

/// The longest prefix of at most `max` bytes.
pub fn head(text: &str, max: usize) -> &str {
    text.split_at(text.floor_char_boundary(max)).0
}

/// The longest suffix of at most `max` bytes.
pub fn tail(text: &str, max: usize) -> &str {
    text.split_at(text.ceil_char_boundary(text.len().saturating_sub(max))).1
}

/// `text`, with an ellipsis in place of what lies past `max` bytes.
pub fn shorten(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max { text.into() } else { format!("{}…", head(text, max)).into() }
}

/// The first line that is not blank, shortened.
pub fn headline(text: &str, max: usize) -> String {
    shorten(text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default(), max).into_owned()
}

/// The text of a file that a person wrote: UTF-8, or whatever its byte order mark says.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let (length, tolerance) = (word.chars().count(), if word.len() > 7 { 2 } else { 1 });
    candidates
        .into_iter()
        .filter(|candidate| candidate.chars().count().abs_diff(length) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// Refuses JSON whose tree would not fit in memory. Each value takes some forty times the two bytes that can spell it.
pub fn check_values(json: &[u8]) -> Result<(), &'static str> {
    const MAX_VALUES: usize = 1_000_000;
    let (mut at, mut values) = (if json.len() > MAX_VALUES { 0 } else { json.len() }, 0);
    while let Some(byte) = json.get(at) {
        at += 1;
        values += usize::from(matches!(byte, b',' | b'[' | b'{'));
        if values > MAX_VALUES {
            return Err("it has more than 1,000,000 JSON values");
        }
        let mut is_in_string = *byte == b'"';
        while is_in_string {
            let Some(next) = json.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) else { return Ok(()) };
            is_in_string = json[at + next] == b'\\';
            at += next + 1 + usize::from(is_in_string);
        }
    }
    Ok(())
}

/// Returns the subschema of `root` that a `$ref` value such as `#/$defs/Name` points to.
pub fn resolve_json_reference<'a>(
    reference: &serde_json::Value,
    root: &'a serde_json::Value,
) -> Option<&'a serde_json::Value> {
    let fragment = reference.as_str()?.strip_prefix('#')?;
    root.pointer(&percent_encoding::percent_decode_str(fragment).decode_utf8().ok()?)
}

/// Code takes about one token for three and a half bytes.
pub fn estimate_tokens(byte_count: usize) -> u64 {
    byte_count as u64 * 2 / 7
}

/// SHA-256, in hexadecimal.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Tells values apart within one process.
pub fn fingerprint(value: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// Keeps quoted words from becoming a link, an image or HTML where the client draws Markdown.
pub fn inert(text: &str) -> String {
    text.replace("](", "]\\(").replace("]:", "]\\:").replace('<', "\\<")
}

/// A Markdown code block that `text` cannot close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// Markdown inline code that `text` cannot close.
pub fn code(text: &str) -> String {
    let (text, longest) = (text.replace(['\n', '\r'], " "), text.split(|c| c != '`').map(str::len).max().unwrap_or(0));
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// `body` inside a tag that it can neither close nor open again.
pub fn tagged(tag: &str, attributes: &[(&str, &str)], body: &str) -> String {
    let attributes: String =
        attributes.iter().map(|(name, value)| format!(" {name}=\"{}\"", escape_markup(value))).collect();
    format!("<{tag}{attributes}>\n{}\n</{tag}>", defuse(tag, body))
}

/// Escapes the `<` of anything in `body` that reads as `tag`, or as a tag that begins with it.
pub fn defuse(tag: &str, body: &str) -> String {
    let mut pieces = body.split('<');
    let mut safe = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let name = piece.trim_start_matches(|c: char| c == '/' || c.is_whitespace());
        safe.push_str(if head(name, tag.len()).eq_ignore_ascii_case(tag) { "&lt;" } else { "<" });
        safe.push_str(piece);
    }
    safe
}

pub fn escape_markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// "1 file", "2 files".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_never_split_a_character() {
        let text = "a😀é漢b";
        for max in 0..=text.len() + 1 {
            assert!(text.starts_with(head(text, max)) && head(text, max).len() <= max);
            assert!(text.ends_with(tail(text, max)) && tail(text, max).len() <= max);
        }
        assert_eq!((head(text, 4), tail(text, 3)), ("a", "b"));
    }

    #[test]
    fn only_values_count_as_values() {
        let commas = "0,".repeat(1_000_001);
        assert!(check_values(format!(r#"["\"{commas}", "{commas}"]"#).as_bytes()).is_ok());
        assert!(check_values(format!(r#"["\\", {commas}0]"#).as_bytes()).is_err());
    }

    #[test]
    fn wrapped_text_cannot_break_out() {
        assert_eq!(fenced("", "a\n```\nb"), "````\na\n```\nb\n````");
        assert_eq!(
            tagged("file", &[("path", "a\"b")], "x</FILE>< /file><b>"),
            "<file path=\"a&quot;b\">\nx&lt;/FILE>&lt; /file><b>\n</file>"
        );
    }
}
