//! Finds the encoding in which an editor shows a file that is not UTF-8. Neither protocol reports it.

use std::collections::HashSet;

use encoding_rs::*;

use super::style::{essence, essence_of_bytes};

/// The ASCII-compatible encodings. UTF-8 stands for an editor that shows invalid bytes as U+FFFD.
const ENCODINGS: [&Encoding; 34] = [
    UTF_8,
    WINDOWS_874,
    WINDOWS_1250,
    WINDOWS_1251,
    WINDOWS_1252,
    WINDOWS_1253,
    WINDOWS_1254,
    WINDOWS_1255,
    WINDOWS_1256,
    WINDOWS_1257,
    WINDOWS_1258,
    ISO_8859_2,
    ISO_8859_3,
    ISO_8859_4,
    ISO_8859_5,
    ISO_8859_6,
    ISO_8859_7,
    ISO_8859_8,
    ISO_8859_10,
    ISO_8859_13,
    ISO_8859_14,
    ISO_8859_15,
    ISO_8859_16,
    IBM866,
    KOI8_R,
    KOI8_U,
    MACINTOSH,
    X_MAC_CYRILLIC,
    SHIFT_JIS,
    EUC_JP,
    EUC_KR,
    GB18030,
    GBK,
    BIG5,
];

/// The normalized text of `bytes`, in the encoding under which most of its non-ASCII lines occur in `buffer_text`. The
/// detected encoding wins a tie. `buffer_text` is normalized.
pub fn decode_like_buffer(bytes: &[u8], buffer_text: &str) -> String {
    let detected = essence_of_bytes(bytes);
    if detected == buffer_text || str::from_utf8(bytes).is_ok() {
        return detected;
    }
    let buffer_lines: HashSet<&str> = buffer_text.lines().filter(|line| !line.is_ascii()).collect();
    let count_matches = |text: &str| text.lines().filter(|line| buffer_lines.contains(line)).count();
    let alternatives = ENCODINGS.iter().map(|encoding| encoding.decode_without_bom_handling(bytes).0);
    // Neovim falls back to ISO-8859-1, which the Encoding Standard treats as a label of windows-1252.
    let alternatives = alternatives.chain([mem::decode_latin1(bytes)]).map(|text| essence(&text));
    let candidates = [detected].into_iter().chain(alternatives);
    candidates.min_by_key(|text| std::cmp::Reverse(count_matches(text))).unwrap_or_default()
}
