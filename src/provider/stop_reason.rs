//! Maps a provider's stop reason to a `Stop`. Compatible servers mix the names of all three protocols.

use super::{ErrorKind, ProviderError};
use crate::session::Stop;
use crate::text;

/// An unknown `reason` is an error, because the reply may be incomplete.
pub(super) fn parse_stop_reason(reason: &str) -> Result<Stop, ProviderError> {
    let normalized = reason.to_ascii_lowercase();
    let describe = || format!("the provider ended the reply with the stop reason `{}`", text::shorten(reason, 100));
    // Gemini appends a detail, as in `function_call_filter: MALFORMED_FUNCTION_CALL`.
    match normalized.split(':').next().unwrap_or_default().trim() {
        _ if normalized.contains("malformed") => Err(ProviderError::transient(describe())),
        "stop" | "end" | "end_turn" | "stop_sequence" | "eos" | "eos_token" | "complete" | "completed" | "normal" => {
            Ok(Stop::EndTurn)
        }
        "tool_use" | "tool_call" | "tool_calls" | "function_call" => Ok(Stop::ToolUse),
        "length" | "model_length" | "max_tokens" | "max_output_tokens" | "model_context_window_exceeded" => {
            Ok(Stop::MaxTokens)
        }
        "refusal"
        | "content_filter"
        | "safety"
        | "sensitive"
        | "recitation"
        | "prohibited_content"
        | "blocklist"
        | "spii"
        | "content_filtered"
        | "guardrail_intervened" => Ok(Stop::Refusal),
        "error" | "network_error" | "insufficient_system_resource" => Err(ProviderError::transient(describe())),
        _ => Err(ProviderError::new(ErrorKind::Fatal, describe())),
    }
}
