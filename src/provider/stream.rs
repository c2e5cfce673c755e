//! One request: sends it, and folds its event stream into a draft without ever waiting for ever.

use std::pin::pin;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{FutureExt, Stream, StreamExt, stream};
use sse_stream::SseStream;
use tokio::time::{Instant, timeout};

use super::timeouts::StreamWatchdog;
use super::{Draft, ErrorKind, Model, Observer, Protocol, ProviderError, StreamTimeouts, anthropic, chat, responses};
use crate::host::{http, lock};
use crate::text;

const MAX_STREAM_BYTES: usize = 128 * 1024 * 1024;
const MAX_EVENT_BYTES: usize = 16 * 1024 * 1024;
const MAX_REPLY_BYTES: usize = 8 * 1024 * 1024;
const MAX_ERROR_BYTES: usize = 1024 * 1024;

#[derive(PartialEq)]
pub(super) enum Flow {
    Continue,
    /// The event came from the server, not from the model.
    KeepAlive,
    Done,
}

pub(super) trait Decoder: Send {
    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, ProviderError>;

    /// The stream closed without its last event. Whether the reply is whole all the same.
    fn closed(&mut self, _: &mut Draft) -> bool {
        false
    }
}

pub(super) async fn exchange(
    model: &Model,
    body: Bytes,
    draft: &mut Draft,
    observer: &mut impl Observer,
) -> Result<(), ProviderError> {
    let client = http::client(&model.url).map_err(|cause| ProviderError::new(ErrorKind::Fatal, cause))?;
    let send = client.post(model.url.clone()).headers(model.headers.clone()).body(body).send();
    let started_at = Instant::now();
    let last_chunk_at = Mutex::new(started_at);
    let mut watchdog = StreamWatchdog::new(model.timeouts, started_at, &last_chunk_at);
    let response = watchdog.wait_for(send, draft, observer).await?.map_err(|error| {
        let kind = if http::is_certificate_error(&error) { ErrorKind::Fatal } else { ErrorKind::Transient };
        let origin = model.url.origin().ascii_serialization();
        ProviderError::new(kind, format!("cannot reach {origin}: {}", http::describe(error)))
    })?;

    let status = response.status();
    tracing::debug!(model = model.reference, server = model.url.origin().ascii_serialization(), %status, "answered");
    if !status.is_success() {
        return Err(read_error(response).await);
    }
    let content_type = response.headers().get("content-type").and_then(|value| value.to_str().ok());
    let content_type = content_type.unwrap_or_default().to_owned();
    if content_type.starts_with("application/json") || content_type.starts_with("text/html") {
        let mut error = read_error(response).await;
        error.message = format!("the server answered with {content_type}, not an event stream. {}", error.message);
        return Err(error);
    }
    let mut body = Box::pin(response.bytes_stream());
    let timeouts =
        StreamTimeouts { total: model.timeouts.total.saturating_sub(started_at.elapsed()), ..model.timeouts };
    fold(model.protocol, body.as_mut().map(|chunk| chunk.map_err(http::describe)), timeouts, draft, observer).await?;
    // Only a connection that was read to its end is used again.
    tokio::spawn(timeout(Duration::from_secs(1), body.take(16).count()));
    Ok(())
}

/// Reads and classifies a response that is not an event stream.
pub(super) async fn read_error(response: reqwest::Response) -> ProviderError {
    let status = response.status().as_u16();
    let headers = response.headers().clone();
    let body = timeout(Duration::from_secs(20), http::read_capped(response, MAX_ERROR_BYTES)).await;
    let body = body.ok().and_then(Result::ok).unwrap_or_default();
    ProviderError::from_response(status, &headers, &String::from_utf8_lossy(&body))
}

/// After an error, `draft` holds what had arrived.
pub async fn fold(
    protocol: Protocol,
    body: impl Stream<Item = Result<Bytes, String>> + Send,
    timeouts: StreamTimeouts,
    draft: &mut Draft,
    observer: &mut impl Observer,
) -> Result<(), ProviderError> {
    let mut decoder: Box<dyn Decoder> = match protocol {
        Protocol::Anthropic => Box::<anthropic::Events>::default(),
        Protocol::Responses => Box::<responses::Events>::default(),
        Protocol::Chat => Box::<chat::Events>::default(),
    };
    let (mut received, since_event) = (0, AtomicUsize::new(0));
    let started_at = Instant::now();
    let last_chunk_at = Mutex::new(started_at);
    // Some servers leave out the blank line after their last event.
    let body = body.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))])).map(|chunk| {
        let chunk = chunk.map_err(broken)?;
        *lock(&last_chunk_at) = Instant::now();
        received += chunk.len();
        match since_event.fetch_add(chunk.len(), Ordering::Relaxed) {
            _ if received > MAX_STREAM_BYTES => Err(too_long("the stream is longer than 128 MiB")),
            size if size > MAX_EVENT_BYTES => Err(too_long("an event in the stream is longer than 16 MiB")),
            _ => Ok(chunk),
        }
    });
    let mut events = pin!(SseStream::from_bytes_stream(body.flat_map(|chunk| stream::iter(lines(chunk)))));
    let mut watchdog = StreamWatchdog::new(timeouts, started_at, &last_chunk_at);

    let result = loop {
        let event = match events.next().now_or_never() {
            Some(event) => event,
            None => {
                show(draft, observer).await;
                watchdog.wait_for(events.next(), draft, observer).await?
            }
        };
        since_event.store(0, Ordering::Relaxed);
        let flow = match event {
            Some(Ok(event)) => event.data.filter(|data| !data.trim().is_empty()).map_or(Ok(Flow::KeepAlive), |data| {
                text::check_values(data.as_bytes())
                    .map_err(|cause| too_long(&format!("an event in the stream is too large: {cause}")))?;
                decoder.event(&data, draft)
            }),
            _ if decoder.closed(draft) => Ok(Flow::Done),
            Some(Err(sse_stream::Error::Body(error))) => Err(error.downcast().map_or_else(broken, |own| *own)),
            Some(Err(error)) => Err(broken(error)),
            None => Err(ProviderError::transient("the stream ended before the reply did")),
        };
        match flow {
            Ok(_) if draft.size > MAX_REPLY_BYTES => {
                // What is kept of a failed reply goes into every later request.
                (draft.blocks, draft.unseen) = Default::default();
                break Err(too_long("the reply is longer than 8 MiB"));
            }
            Ok(Flow::Continue) => watchdog.record_model_event(draft),
            Ok(Flow::KeepAlive) => {}
            Ok(Flow::Done) => break draft.stop_error.take().map_or(Ok(()), Err),
            Err(error) => break Err(error),
        }
    };
    show(draft, observer).await;
    draft.settle();
    result
}

/// The parser reports a bad line ahead of the good events that came with it, so it gets one line at a time.
fn lines(chunk: Result<Bytes, ProviderError>) -> impl Iterator<Item = Result<Bytes, ProviderError>> {
    let mut rest = Some(chunk);
    std::iter::from_fn(move || match &mut rest {
        Some(Ok(bytes)) if bytes.is_empty() => None,
        Some(Ok(bytes)) => {
            Some(Ok(bytes.split_to(memchr::memchr2(b'\n', b'\r', bytes).map_or(bytes.len(), |at| at + 1))))
        }
        _ => rest.take(),
    })
}

fn broken(cause: impl std::fmt::Display) -> ProviderError {
    ProviderError::transient(format!("the stream broke off ({cause})"))
}

/// Another attempt would cost as much again.
fn too_long(message: &str) -> ProviderError {
    ProviderError::new(ErrorKind::Fatal, message)
}

async fn show(draft: &mut Draft, observer: &mut impl Observer) {
    for (channel, text) in std::mem::take(&mut draft.unseen) {
        observer.delta(draft, channel, text).await;
    }
}
