//! The one ordered queue to the client.
//!
//! Pushing never waits, so a cancel gets through to a session whose client has stalled. It is bounded
//! because whatever produces without end waits for `room` first.

use std::sync::{Condvar, Mutex, PoisonError};

use tokio::sync::Notify;

use super::lock;
use crate::session::{Event, Live, Record, SessionId};

const HIGH_WATER_BYTES: usize = 256 * 1024;
/// Past this, a client that sends requests and reads no answers is not listened to either.
const FLOOD_BYTES: usize = 32 * 1024 * 1024;

pub enum Outgoing {
    Event(SessionId, Event),
    /// The front end's own bytes, which keep their place among the events.
    Bytes(Vec<u8>),
    /// Called by the reader once it has dealt with all that came before.
    Mark(Box<dyn FnOnce() + Send>),
}

#[derive(Default)]
pub struct Outbox {
    queue: Mutex<Queue>,
    filled: Condvar,
    emptied: Notify,
}

#[derive(Default)]
struct Queue {
    items: Vec<Outgoing>,
    bytes: usize,
    is_closed: bool,
}

impl Outbox {
    pub fn emit(&self, session: &SessionId, event: Event) {
        self.push(Outgoing::Event(session.clone(), event));
    }

    pub fn push(&self, item: Outgoing) {
        let mut queue = lock(&self.queue);
        if queue.is_closed {
            return;
        }
        queue.bytes += weight(&item);
        match queue.items.last_mut() {
            // Whatever is still here has not been taken, so the client is behind.
            Some(last) => {
                if !merge(last, &item) {
                    queue.items.push(item);
                }
            }
            None => {
                queue.items.push(item);
                drop(queue);
                self.filled.notify_one();
            }
        }
    }

    pub fn has_room(&self) -> bool {
        lock(&self.queue).bytes < HIGH_WATER_BYTES
    }

    pub async fn room(&self) {
        self.below(HIGH_WATER_BYTES).await;
    }

    pub async fn not_flooded(&self) {
        self.below(FLOOD_BYTES).await;
    }

    async fn below(&self, limit: usize) {
        loop {
            let emptied = self.emptied.notified();
            if lock(&self.queue).bytes < limit {
                return;
            }
            emptied.await;
        }
    }

    /// Blocks for the next items. `None` once the outbox is closed and empty.
    pub fn take(&self) -> Option<Vec<Outgoing>> {
        let waiting = self.filled.wait_while(lock(&self.queue), |queue| queue.items.is_empty() && !queue.is_closed);
        let mut queue = waiting.unwrap_or_else(PoisonError::into_inner);
        let items = std::mem::take(&mut queue.items);
        queue.bytes = 0;
        drop(queue);
        self.emptied.notify_waiters();
        (!items.is_empty()).then_some(items)
    }

    /// What is queued can still be taken, and nothing more is accepted.
    pub fn close(&self) {
        let mut queue = lock(&self.queue);
        (queue.is_closed, queue.bytes) = (true, 0);
        self.filled.notify_one();
        self.emptied.notify_waiters();
    }
}

fn merge(last: &mut Outgoing, next: &Outgoing) -> bool {
    let (Outgoing::Event(_, Event::Live(last)), Outgoing::Event(_, Event::Live(next))) = (last, next) else {
        return false;
    };
    match (last, next) {
        (Live::Text { message, text }, Live::Text { message: same, text: more })
        | (Live::Reasoning { message, text }, Live::Reasoning { message: same, text: more })
            if message == same =>
        {
            text.push_str(more)
        }
        (Live::Output { call, text }, Live::Output { call: same, text: more }) if call == same => text.push_str(more),
        _ => return false,
    }
    true
}

fn weight(item: &Outgoing) -> usize {
    match item {
        Outgoing::Bytes(bytes) => bytes.len(),
        Outgoing::Event(
            _,
            Event::Live(Live::Text { text, .. } | Live::Reasoning { text, .. } | Live::Output { text, .. }),
        ) => text.len(),
        Outgoing::Event(_, Event::Stored { record, .. }) => match &**record {
            Record::Result(result) => 1024 + result.output.text.len(),
            _ => 1024,
        },
        Outgoing::Event(..) | Outgoing::Mark(_) => 256,
    }
}
