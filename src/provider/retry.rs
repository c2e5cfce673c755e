//! Sends a request until it succeeds or there is no point in going on.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::output_limit::find_lower_output_limit;
use super::tool_names::decode_tool_names;
use super::{
    Draft, ErrorKind, Model, Observer, Protocol, ProviderError, Request, anthropic, chat, image_load, responses, stream,
};
use crate::session::{Level, Stop};
use crate::text;

const MAX_RETRIES: u32 = 5;
const MAX_OUTPUT_REDUCTIONS: u32 = 3;
const MAX_WAIT: Duration = Duration::from_secs(120);
/// From the first failure on.
const MAX_TOTAL: Duration = Duration::from_secs(360);

/// Fills `draft` with the model's reply. If this fails or is dropped, `draft` holds the last attempt's part.
/// In every case `draft.discarded` holds the charge for the earlier attempts.
pub async fn complete(
    model: &Model,
    request: &Request<'_>,
    draft: &mut Draft,
    observer: &mut impl Observer,
) -> Result<(), ProviderError> {
    let max_output = request.max_output.min(model.accepted_output.load(Ordering::Relaxed));
    let mut request = Request { max_output, ..*request };
    let mut reduction_count = 0;
    let mut body = encode_request(model, &request)?;
    let (mut retry, mut first_failure) = (0, None);
    loop {
        draft.request_bytes = body.len() as u64;
        let Err(mut error) = stream::exchange(model, body.clone(), draft, observer).await else {
            decode_tool_names(draft, request.tools, model);
            return Ok(());
        };
        if error.kind == ErrorKind::EagerStreaming && !model.rejects_eager_streaming.swap(true, Ordering::Relaxed) {
            body = encode_request(model, &request)?;
            continue;
        }
        error.message = text::shorten(&model.secrets().strike(&error.message), 2000).into_owned();
        if image_load(request.history).0 == 0 {
            error.clear_images_of_blame();
        }
        // The provider's words can quote the prompt, so they stay out of the log.
        tracing::warn!(model = model.reference, kind = ?error.kind, retry, "request failed");
        if error.kind == ErrorKind::ContentPolicy {
            draft.stop = Some(Stop::Refusal);
            draft.refusal_explanation = Some(error.message);
            return Ok(());
        }
        if reduction_count < MAX_OUTPUT_REDUCTIONS
            && draft.blocks.is_empty()
            && let Some(limit) = find_lower_output_limit(&error, request.max_output, model.window)
        {
            let notice = format!("{}: {error}\nRetrying with an output limit of {limit} tokens.", model.reference);
            observer.notice(Level::Warning, notice);
            reduction_count += 1;
            model.accepted_output.fetch_min(limit, Ordering::Relaxed);
            request.max_output = limit;
            body = encode_request(model, &request)?;
            draft.discard_attempt(model);
            continue;
        }
        if error.kind != ErrorKind::Transient {
            return Err(error);
        }
        let wait = error.wait.unwrap_or_else(|| backoff(retry));
        if wait > MAX_WAIT {
            return Err(ProviderError {
                message: format!("{error} (it asks for a wait of {} s)", wait.as_secs()),
                ..error
            });
        }
        if retry == MAX_RETRIES || first_failure.get_or_insert_with(Instant::now).elapsed() + wait > MAX_TOTAL {
            return Err(ProviderError { message: format!("{error} (gave up after {} attempts)", retry + 1), ..error });
        }
        retry += 1;
        let again = if draft.blocks.is_empty() { "" } else { " The reply starts over." };
        let cause = error.message.trim_end_matches('.');
        let notice = format!(
            "{}: {cause}. Retrying in {:.1} s ({retry} of {MAX_RETRIES}).{again}",
            model.reference,
            wait.as_secs_f64()
        );
        observer.notice(Level::Warning, notice);
        draft.discard_attempt(model);
        tokio::time::sleep(wait).await;
    }
}

fn encode_request(model: &Model, request: &Request<'_>) -> Result<Bytes, ProviderError> {
    let body = match model.protocol {
        Protocol::Anthropic => anthropic::encode(model, request),
        Protocol::Responses => responses::encode(model, request),
        Protocol::Chat => chat::encode(model, request),
    };
    body.map(Bytes::from).map_err(|error| ProviderError::new(ErrorKind::Fatal, error.to_string()))
}

/// Half a second, doubling, less up to a quarter so that parallel sessions spread out.
fn backoff(retry: u32) -> Duration {
    let jitter = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX) / 4.0;
    Duration::from_millis(500 << retry).mul_f64(1.0 - jitter)
}
