//! The client, as something to send to and to ask. A late, second or missing answer does no harm.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{Dialect, Error, Id, parse};
use crate::engine::{Outbox, Outgoing, lock};

/// How long an editor has to answer what needs no person.
pub const PATIENCE: Duration = Duration::from_secs(10);
/// An editor may have to load or format a file first, and giving up on it costs more than waiting.
pub const PATIENCE_FOR_FILES: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum Unanswered {
    #[error("the editor answered with an error: {}", .0.message)]
    Error(Error),
    #[error("the editor did not answer")]
    Silence,
}

type Listener = Box<dyn FnOnce(Result<Value, Error>) + Send>;

#[derive(Clone)]
pub struct Peer {
    pub dialect: Dialect,
    outbox: Arc<Outbox>,
    requests: Arc<Requests>,
}

#[derive(Default)]
struct Requests {
    last_id: AtomicI64,
    open: Mutex<HashMap<i64, Listener>>,
    hung_up: CancellationToken,
}

impl Peer {
    pub fn new(dialect: Dialect, outbox: Arc<Outbox>) -> Peer {
        Peer { dialect, outbox, requests: Arc::default() }
    }

    pub fn send(&self, frame: Vec<u8>) {
        if !frame.is_empty() {
            self.outbox.push(Outgoing::Bytes(frame));
        }
    }

    pub fn notify(&self, method: &str, params: impl Serialize) {
        self.send(self.dialect.notification(method, params));
    }

    pub fn reply(&self, id: &Id, result: impl Serialize) {
        self.send(self.dialect.result(id, result));
    }

    /// Waits for as long as the client is there. Dropping the future withdraws the request.
    pub async fn ask<T: DeserializeOwned>(&self, method: &str, params: impl Serialize) -> Result<T, Unanswered> {
        struct Withdraw<'a>(&'a Peer, i64);
        impl Drop for Withdraw<'_> {
            fn drop(&mut self) {
                self.0.send(self.0.withdraw(self.1));
            }
        }

        let (reply, answer) = oneshot::channel();
        let (id, frame) = self.prepare(method, params, Box::new(|result| drop(reply.send(result))));
        let _withdraw = Withdraw(self, id);
        self.send(frame);
        let answer = self.requests.hung_up.run_until_cancelled(answer).await.and_then(Result::ok);
        let result = answer.ok_or(Unanswered::Silence)?.map_err(Unanswered::Error)?;
        parse(result).map_err(Unanswered::Error)
    }

    pub async fn ask_within<T: DeserializeOwned>(
        &self,
        limit: Duration,
        method: &str,
        params: impl Serialize,
    ) -> Result<T, Unanswered> {
        tokio::time::timeout(limit, self.ask(method, params)).await.unwrap_or(Err(Unanswered::Silence))
    }

    /// A request's id and frame, for a caller that has to put the frame in its place among the events.
    pub fn prepare(&self, method: &str, params: impl Serialize, listener: Listener) -> (i64, Vec<u8>) {
        let id = self.requests.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        lock(&self.requests.open).insert(id, listener);
        (id, self.dialect.request(id, method, params))
    }

    /// The frame that withdraws a request, which is empty if it has been answered.
    pub fn withdraw(&self, id: i64) -> Vec<u8> {
        let listener = lock(&self.requests.open).remove(&id);
        listener.map(|_| self.dialect.withdrawal(id)).unwrap_or_default()
    }

    pub(super) fn take_answer(&self, id: &Id, result: Result<Value, Error>) {
        let listener = if let Id::Number(id) = id { lock(&self.requests.open).remove(id) } else { None };
        if let Some(listener) = listener {
            listener(result);
        }
    }

    /// Ends the conversation, and every wait for an answer.
    pub fn hang_up(&self) {
        self.requests.hung_up.cancel();
    }

    pub(super) async fn hung_up(&self) {
        self.requests.hung_up.cancelled().await;
    }
}
