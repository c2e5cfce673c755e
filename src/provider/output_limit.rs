//! Finds an output limit that a provider accepts, after it has rejected a larger one.
//!
//! Providers count the requested limit against credit and tokens per minute, and a gateway can allow less than its model.

use super::{ErrorKind, ProviderError};

/// For an error that states no maximum. Most clients request this much, so most servers accept it.
const COMMON_OUTPUT_TOKENS: u64 = 32_000;
/// Below this, replies would be cut off, so the error is reported instead.
const MIN_OUTPUT_TOKENS: u64 = 4096;

const OUTPUT_LIMIT_TERMS: &[&str] = &[
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "maxoutputtokens",
    "max_new_tokens",
    "in the completion",
    "in the output",
];
const MAXIMUM_PREFIXES: &[&str] = &["at most ", "<= ", "less than or equal to ", "[1, ", " > "];

/// Returns a limit below `requested_tokens` to resend with, or `None` if a lower limit would not resolve `error`.
pub(super) fn find_lower_output_limit(error: &ProviderError, requested_tokens: u64, window: u64) -> Option<u64> {
    let message = error.message.to_lowercase();
    let parse_number_after = |prefix: &str| -> Option<u64> {
        let mut numbers = message.split_once(prefix)?.1.trim_start_matches('`').split(|c: char| !c.is_ascii_digit());
        numbers.next()?.parse().ok()
    };
    let is_lower = |limit: &u64| (MIN_OUTPUT_TOKENS..requested_tokens).contains(limit);
    // The next request has a longer prompt and less credit, so it needs a margin.
    let subtract_margin = |tokens: u64| tokens / 10 * 9;

    let limit = if let Some(affordable_tokens) = parse_number_after("can only afford ") {
        subtract_margin(affordable_tokens)
    } else if message.contains("request too large") && message.contains("(tpm)") {
        let excess_tokens = parse_number_after(", requested ")?.checked_sub(parse_number_after(": limit ")?)?;
        // The steps of a turn share one minute's tokens.
        subtract_margin(requested_tokens.checked_sub(excess_tokens)?).min(COMMON_OUTPUT_TOKENS)
    } else if OUTPUT_LIMIT_TERMS.iter().any(|term| message.contains(term)) {
        match error.kind {
            ErrorKind::Fatal => {
                let stated_maximum = MAXIMUM_PREFIXES.iter().copied().filter_map(parse_number_after).find(is_lower);
                stated_maximum.unwrap_or(COMMON_OUTPUT_TOKENS)
            }
            // The caller adopts a smaller stated window, which lowers the output limit too.
            ErrorKind::Overflow { window: stated } if stated.is_none_or(|size| size >= window) => COMMON_OUTPUT_TOKENS,
            _ => return None,
        }
    } else {
        return None;
    };
    Some(limit).filter(is_lower)
}
