//! What went wrong with a request, and whether anything can be done about it.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ProviderError {
    pub kind: ErrorKind,
    /// The provider's own words, where it gave any.
    pub message: String,
    /// How long it asks to be left alone.
    pub wait: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorKind {
    Transient,
    /// The account is out of money, or the prompt is past its allowance.
    Quota,
    Credentials,
    /// The prompt is too long, and the message may say what would fit.
    Overflow {
        window: Option<u64>,
    },
    /// Replayed reasoning was refused.
    Reasoning,
    /// An image was refused, or the request has too many bytes.
    Media,
    /// A gateway rejected the `eager_input_streaming` field of a tool.
    EagerStreaming,
    /// A refusal that the provider reports as an error instead of a stop reason.
    ContentPolicy,
    Fatal,
}

/// Waiting does not help with these, whatever their status.
const OUT_OF_QUOTA: &[&str] = &[
    "insufficient_quota",
    "spend_limit_reached",
    "billing_error",
    "exceeded your current quota",
    "credit balance",
    "insufficient balance",
    "insufficient credits",
    "api usage limits",
    "usage limit reached",
    "usagelimiterror",
    "usage_limit_",
    "out of budget",
    "budget has been exceeded",
];
/// Values of an error's `code` or `type`. They must match exactly, because an error body can quote the prompt.
const CONTENT_POLICY_CODES: &[&str] = &[
    "content_filter",
    "content_policy_violation",
    "cyber_policy",
    "bio_policy",
    "misalignment_policy_violation",
    "data_inspection_failed",
];
/// The start of the message, for DeepSeek and OpenAI errors whose code is not specific.
const CONTENT_POLICY_MESSAGES: &[&str] = &["Content Exists Risk", "Invalid prompt: your prompt was flagged"];
/// llama.cpp answers these with a 500.
const CLIENT_MISTAKES: &[&str] = &["--jinja", "jinja exception"];
const RATE_LIMITED: &[&str] = &["rate limit", "rate_limit", "too many requests", "per minute"];
const OVERFLOW: &[&str] = &[
    "prompt is too long",
    "context_length_exceeded",
    "exceeds the context window",
    "maximum context length",
    "reduce the length of the messages",
    "maximum prompt length",
    "exceeded model token limit",
    "input token count",
    "exceed_context_size_error",
    "exceeds the available context size",
    "greater than the context length",
    "prompt too long",
    "exceed context limit",
    "context length exceeded",
    "context window exceed",
    "context_window_exceeded",
    "longer than the model's context length",
    "maximum allowed input length",
    "range of input length should be",
    "prompt exceeds max length",
    "input is too long",
    "prompt token count of",
    "configured context size is",
    "token limit exceeded",
    "decoded body exceeds",
];
const BAD_REASONING: &[&str] = &[
    "signature",
    "bound to a different conversation",
    "invalid_encrypted_content",
    "required following item",
    "items are not persisted",
    "`thinking`",
    "redacted_thinking",
];
const TRANSIENT: &[&str] =
    &["overloaded", "api_error", "server_error", "timeout", "timed out", "slow_down", "unavailable", "tool_use_failed"];

impl ProviderError {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> ProviderError {
        ProviderError { kind, message: message.into(), wait: None }
    }

    pub fn transient(message: impl Into<String>) -> ProviderError {
        ProviderError::new(ErrorKind::Transient, message)
    }

    pub fn garbled(error: serde_json::Error) -> ProviderError {
        ProviderError::transient(format!("the stream is not valid ({error})"))
    }

    pub fn from_response(status: u16, headers: &HeaderMap, body: &str) -> ProviderError {
        let json = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body.trim()));
        let mut error = ProviderError::classify(Some(status), &json);
        error.message = format!("HTTP {status}: {}", error.message);
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        match (header("x-should-retry"), error.kind) {
            (Some("false"), ErrorKind::Transient) => error.kind = ErrorKind::Fatal,
            (Some("true"), ErrorKind::Fatal) => error.kind = ErrorKind::Transient,
            _ => {}
        }
        let seconds = |text: &str, unit: f64| Duration::try_from_secs_f64(text.trim().parse::<f64>().ok()? * unit).ok();
        let until = |date: &str| {
            Some(httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).unwrap_or_default())
        };
        error.wait = (header("retry-after-ms").and_then(|millis| seconds(millis, 0.001)))
            .or_else(|| header("retry-after").and_then(|after| seconds(after, 1.0).or_else(|| until(after))))
            .or(error.wait);
        error
    }

    /// Whether it is the bytes of the request that were refused, whatever they hold.
    pub fn is_too_large(&self) -> bool {
        self.kind == ErrorKind::Media && self.message.starts_with("HTTP 413")
    }

    /// A message can speak of images though the request had none.
    pub(super) fn clear_images_of_blame(&mut self) {
        if self.kind == ErrorKind::Media && !self.is_too_large() {
            self.kind = if self.message.starts_with("HTTP 500") { ErrorKind::Transient } else { ErrorKind::Fatal };
        }
    }

    /// An error that arrived under HTTP 200.
    pub fn from_event(event: &Value) -> ProviderError {
        let error = event.get("error").unwrap_or(event);
        let status =
            ["code", "status_code"].iter().find_map(|key| error[key].as_u64()).filter(|code| (400..600).contains(code));
        ProviderError::classify(status.map(|status| status as u16), event)
    }

    fn classify(status: Option<u16>, body: &Value) -> ProviderError {
        let body = body.get(0).unwrap_or(body);
        let error = &body["error"];
        let places = [&error["metadata"]["raw"], &error["message"], error, &body["message"], &body["detail"], body];
        let message = places.iter().find_map(|place| place.as_str()).map_or_else(|| body.to_string(), str::to_owned);
        let all = body.to_string().to_lowercase();
        let wait = stated_wait(&all);
        let mut codes = [error, body].into_iter().flat_map(|object| [&object["code"], &object["type"]]);
        let violates_policy = codes.any(|code| CONTENT_POLICY_CODES.iter().any(|known| code == known))
            || CONTENT_POLICY_MESSAGES.iter().any(|start| message.starts_with(start));
        let kind = match status {
            Some(400 | 403) | None if violates_policy => ErrorKind::ContentPolicy,
            // Gemini words its per-minute limit like an empty account, but says when to come back.
            Some(429) if wait.is_some() => ErrorKind::Transient,
            _ if mentions(&all, OUT_OF_QUOTA) => ErrorKind::Quota,
            Some(402) => ErrorKind::Quota,
            Some(413) if mentions(&all, RATE_LIMITED) => ErrorKind::Quota,
            _ if mentions(&all, CLIENT_MISTAKES) => ErrorKind::Fatal,
            Some(429) => ErrorKind::Transient,
            _ if mentions(&all, RATE_LIMITED) => ErrorKind::Transient,
            _ if mentions(&all, OVERFLOW) => {
                ErrorKind::Overflow { window: error["n_ctx"].as_u64().or_else(|| stated_window(&all)) }
            }
            Some(401) => ErrorKind::Credentials,
            Some(400 | 422) if all.contains("eager_input_streaming") => ErrorKind::EagerStreaming,
            Some(400 | 403) if mentions(&all, &["api key", "api_key", "invalid auth key"]) => ErrorKind::Credentials,
            Some(400 | 404) | None if mentions(&all, BAD_REASONING) => ErrorKind::Reasoning,
            Some(413) => ErrorKind::Media,
            Some(400 | 404 | 422 | 500) | None if mentions(&all, &["image", "multimodal"]) => ErrorKind::Media,
            Some(408 | 409 | 500..) => ErrorKind::Transient,
            Some(400) if all.contains("tool_use_failed") => ErrorKind::Transient,
            None if mentions(&all, TRANSIENT) => ErrorKind::Transient,
            _ => ErrorKind::Fatal,
        };
        ProviderError { kind, message, wait }
    }
}

fn mentions(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// "try again in 1m23.45s".
fn stated_wait(text: &str) -> Option<Duration> {
    let after = ["try again in ", "retry in "].iter().find_map(|phrase| Some(text.split_once(phrase)?.1))?;
    let span = after.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').next()?.trim_end_matches('.');
    span.parse::<jiff::SignedDuration>().ok()?.try_into().ok()
}

fn stated_window(text: &str) -> Option<u64> {
    let before_number = [
        "tokens > ",
        "maximum context length is ",
        "maximum prompt length is ",
        "model with ",
        "context size (",
        "tokens allowed (",
        "model token limit: ",
        "maximum context length of ",
        "context length (",
        "maximum allowed input length of ",
        "exceeds the limit of ",
        "input length should be [1, ",
        "configured context size is ",
        " > ",
    ];
    before_number.iter().find_map(|phrase| {
        let number = text.split_once(phrase)?.1.split(|c: char| !c.is_ascii_digit() && c != ',').next()?;
        number.replace(',', "").parse().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::ErrorKind::*;
    use super::*;

    #[test]
    fn errors_are_told_apart() {
        let window = |size| Overflow { window: Some(size) };
        let cases = [
            (429, r#"{"error":{"message":"Slow down","type":"rate_limit_error"}}"#, Transient, "Slow down"),
            (429, r#"{"error":{"message":"No money","code":"insufficient_quota"}}"#, Quota, "No money"),
            (
                429,
                r#"{"error":{"message":"Cap","details":{"error_code":"enforced_spend_limit_reached"}}}"#,
                Quota,
                "Cap",
            ),
            (413, r#"{"error":{"message":"Request too large on tokens per minute (TPM)"}}"#, Quota, "TPM"),
            (413, r#"{"error":{"type":"request_too_large","message":"Too big"}}"#, Media, "Too big"),
            (529, "<html>busy</html>", Transient, "busy"),
            (500, r#"{"error":{"message":"tools param requires --jinja flag"}}"#, Fatal, "--jinja"),
            (400, r#"{"error":"Incorrect API key provided"}"#, Credentials, "Incorrect"),
            (401, r#"{"detail":"Unauthorized"}"#, Credentials, "Unauthorized"),
            (400, r#"{"error":{"message":"prompt is too long: 210 tokens > 200 maximum"}}"#, window(200), "too long"),
            (400, r#"{"message":"too large for model with 32768 maximum context length"}"#, window(32768), "large"),
            (400, r#"{"error":{"type":"exceed_context_size_error","n_ctx":8192,"message":"no"}}"#, window(8192), "no"),
            (400, r#"[{"error":{"message":"missing a thought_signature"}}]"#, Reasoning, "missing"),
            (
                400,
                r#"{"error":{"message":"Provider error","metadata":{"raw":"upstream words"}}}"#,
                Fatal,
                "upstream words",
            ),
        ];
        for (status, body, kind, words) in cases {
            let error = ProviderError::from_response(status, &HeaderMap::new(), body);
            assert_eq!(error.kind, kind, "{body}");
            assert!(error.message.contains(words) && !error.message.contains('{'), "{error}");
        }
    }

    #[test]
    fn a_wait_is_read_from_the_message() {
        assert_eq!(stated_wait("please try again in 1m23.45s. visit"), Some(Duration::from_millis(83_450)));
        assert_eq!(stated_wait("try again in 20ms\""), Some(Duration::from_millis(20)));
        assert_eq!(stated_wait("try again in a while"), None);
    }
}
