//! The timeouts of one model request, and the progress notices that the user gets while it is silent.

use std::pin::pin;
use std::sync::Mutex;
use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::{Draft, ErrorKind, Observer, ProviderError};
use crate::host::lock;
use crate::session::{Block, Level};

const FIRST_NOTICE_DELAY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug)]
pub struct StreamTimeouts {
    /// The longest interval between model events before the reply has any content.
    pub first_token: Duration,
    /// The longest interval between model events after that.
    pub idle: Duration,
    /// The longest duration of one attempt. No event resets it.
    pub total: Duration,
    /// Whether the model can reason before its first event, while the server sends only keep-alives.
    pub allows_hidden_reasoning: bool,
}

impl StreamTimeouts {
    /// Uses `duration` for every timeout.
    pub fn uniform(duration: Duration) -> StreamTimeouts {
        StreamTimeouts { first_token: duration, idle: duration, total: duration, allows_hidden_reasoning: false }
    }
}

/// Enforces `StreamTimeouts` on one attempt.
///
/// Every model event resets the idle timeout, even one with no text. A keep-alive proves only that the connection
/// is open, so it resets the timeout only where servers withhold output: during reasoning and tool call arguments.
pub(super) struct StreamWatchdog<'a> {
    timeouts: StreamTimeouts,
    started_at: Instant,
    last_event_at: Instant,
    /// When the last bytes arrived, keep-alives included.
    last_chunk_at: &'a Mutex<Instant>,
    last_output_at: Instant,
    /// `Draft::size` at `last_output_at`.
    output_size: usize,
    /// Measured from `last_output_at`. `None` until the first wait after new output.
    next_notice_delay: Option<Duration>,
}

impl<'a> StreamWatchdog<'a> {
    pub fn new(timeouts: StreamTimeouts, started_at: Instant, last_chunk_at: &'a Mutex<Instant>) -> Self {
        StreamWatchdog {
            timeouts,
            started_at,
            last_event_at: started_at,
            last_chunk_at,
            last_output_at: started_at,
            output_size: 0,
            next_notice_delay: None,
        }
    }

    pub fn record_model_event(&mut self, draft: &Draft) {
        self.last_event_at = Instant::now();
        if draft.size != self.output_size {
            self.output_size = draft.size;
            self.last_output_at = self.last_event_at;
            self.next_notice_delay = None;
        }
    }

    /// Awaits `future` unless a timeout expires first. Notifies `observer` at doubling intervals without output.
    pub async fn wait_for<T>(
        &mut self,
        future: impl Future<Output = T>,
        draft: &Draft,
        observer: &mut impl Observer,
    ) -> Result<T, ProviderError> {
        let idle_timeout = if draft.size == 0 { self.timeouts.first_token } else { self.timeouts.idle };
        let keep_alive_resets_timeout = match draft.blocks.last() {
            None => self.timeouts.allows_hidden_reasoning,
            Some(Block::Reasoning(_) | Block::Call(_)) => true,
            Some(Block::Text(_)) => false,
        };
        let mut future = pin!(future);
        loop {
            let last_activity_at =
                if keep_alive_resets_timeout { *lock(self.last_chunk_at) } else { self.last_event_at };
            let now = Instant::now();
            let total_remaining = self.timeouts.total.saturating_sub(now - self.started_at);
            if total_remaining.is_zero() {
                // Another attempt would be billed for as long again, so this is not retried.
                let message = format!("the reply exceeded `totalTimeout` ({:.0?})", self.timeouts.total);
                return Err(ProviderError::new(ErrorKind::Fatal, message));
            }
            let idle_remaining = idle_timeout.saturating_sub(now - last_activity_at);
            if idle_remaining.is_zero() {
                return Err(ProviderError::transient(format!("the model sent nothing for {idle_timeout:.0?}")));
            }

            let time_without_output = now - self.last_output_at;
            let notice_delay = self.next_notice_delay.get_or_insert(FIRST_NOTICE_DELAY.min(idle_timeout / 2));
            if time_without_output >= *notice_delay {
                let status = match draft.blocks.last() {
                    Some(Block::Reasoning(_)) => "The model is still reasoning",
                    _ => "Still waiting for the model",
                };
                observer.notice(Level::Info, format!("{status}, after {notice_delay:.0?}."));
                *notice_delay *= 2;
            }
            let notice_remaining = notice_delay.saturating_sub(time_without_output);
            if let Ok(value) = timeout(total_remaining.min(idle_remaining).min(notice_remaining), &mut future).await {
                return Ok(value);
            }
        }
    }
}
