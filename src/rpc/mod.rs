//! JSON-RPC over stdio, for both protocols.

mod message;
mod peer;
pub mod read;

use std::io::Write;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

pub use message::{Dialect, Error, Id, Incoming, parse};
pub use peer::{PATIENCE, PATIENCE_FOR_FILES, Peer, Unanswered};

use crate::engine::{Engine, Outbox, Outgoing};
use crate::session::{Event, SessionId};

/// How long the last answers have to be made, and then to be read.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// Each future runs up to its first await before the next message is looked at, which keeps the client's order.
pub trait Handler: Send + Sync {
    /// Sends the result itself, now or later. The caller sends an error.
    fn request(self: Arc<Self>, id: Id, method: String, params: Value) -> BoxFuture<'static, Result<(), Error>>;

    fn notification(self: Arc<Self>, method: String, params: Value) -> BoxFuture<'static, ()>;
}

/// Turns the engine's events into frames, in order, on the writer's thread.
pub trait Render: Send {
    fn event(&mut self, session: &SessionId, event: Event, out: &mut Vec<u8>);
}

/// Returns at the end of input, on a signal, when the client stops listening, or when the peer hangs up.
pub async fn serve(
    engine: &Engine,
    peer: &Peer,
    handler: Arc<dyn Handler>,
    render: Box<dyn Render>,
) -> std::io::Result<()> {
    let mut frames = read::start(peer.dialect);
    let writer_ended = start_writer(engine.outbox.clone(), render);
    let terminated = crate::host::termination()?;

    let mut handlers = JoinSet::new();
    let listen = async {
        while let Some(frame) = frames.recv().await {
            let mut handling = Box::pin(handle(peer.clone(), handler.clone(), frame));
            if (&mut handling).now_or_never().is_none() {
                handlers.spawn(handling);
            }
            while handlers.try_join_next().is_some() {}
            engine.outbox.not_flooded().await;
        }
    };
    tokio::select! {
        () = listen => {}
        () = terminated => {}
        () = writer_ended.cancelled() => {}
        () = peer.hung_up() => {}
    }
    peer.hang_up();
    let _ = timeout(LAST_WORDS, handlers.join_all()).await;
    engine.shutdown().await;
    engine.outbox.close();
    let _ = timeout(LAST_WORDS, writer_ended.cancelled()).await;
    Ok(())
}

async fn handle(peer: Peer, handler: Arc<dyn Handler>, frame: Incoming) {
    match frame {
        Incoming::Request { id, method, params } => {
            let handling = async { handler.request(id.clone(), method, params).await };
            let handled = AssertUnwindSafe(handling).catch_unwind().await;
            if let Err(error) = handled.unwrap_or_else(|_| Err(Error::new(-32603, "Internal error"))) {
                peer.send(peer.dialect.error(&id, &error));
            }
        }
        Incoming::Notification { method, params } => {
            let _ = AssertUnwindSafe(async { handler.notification(method, params).await }).catch_unwind().await;
        }
        Incoming::Response { id, result } => peer.take_answer(&id, result),
        Incoming::Invalid(id, error) => peer.send(peer.dialect.error(&id, &error)),
    }
}

/// The only writer to stdout. It has its own thread, so a client that stops reading blocks nothing else.
fn start_writer(outbox: Arc<Outbox>, mut render: Box<dyn Render>) -> CancellationToken {
    let ended = CancellationToken::new();
    let guard = ended.clone().drop_guard();
    std::thread::spawn(move || {
        let _guard = guard;
        // The standard handle buffers by line, and would write a header apart from its body.
        let Ok(mut stdout) = crate::host::raw_stdout() else {
            return outbox.close();
        };
        while let Some(items) = outbox.take() {
            let mut out = Vec::new();
            for item in items {
                match item {
                    Outgoing::Bytes(bytes) => out.extend(bytes),
                    Outgoing::Mark(reached) => reached(),
                    Outgoing::Event(session, event) => render.event(&session, event, &mut out),
                }
            }
            if stdout.write_all(&out).is_err() {
                return outbox.close();
            }
        }
    });
    ended
}
