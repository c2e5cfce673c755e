//! The Language Server Protocol over stdio. Wire types stay in this module.
//!
//! tower-lsp-server routes requests, keeps the life cycle and cancels handlers. The transport is `rpc`'s, so that
//! there is one order for all that is sent, and no limit on the handlers that run at once.

mod asks;
mod client;
mod dialogs;
mod documents;
mod editor;
mod plain;
mod server;
mod transport;
mod uri;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use client::Client;
use dialogs::Dialogs;
use documents::Documents;

use crate::api::Api;
use crate::engine::Engine;
use crate::rpc::{self, Dialect, Peer};

/// What the handlers, the tasks and the writer's thread share.
struct Connection {
    api: Arc<Api>,
    peer: Peer,
    runtime: tokio::runtime::Handle,
    client: OnceLock<Client>,
    documents: Documents,
    dialogs: Dialogs,
    asks: asks::Open,
    plain: plain::Plain,
    /// Whether the client said `exit`, and `shutdown` before it.
    has_exited: AtomicBool,
    has_shut_down: AtomicBool,
}

impl Connection {
    /// Nothing that needs this runs before `initialize`.
    fn client(&self) -> &Client {
        self.client.get_or_init(Client::default)
    }
}

pub async fn serve(engine: Arc<Engine>) -> std::io::Result<()> {
    let connection = Arc::new(Connection {
        api: Api::new(engine.clone()),
        peer: Peer::new(Dialect::Lsp, engine.outbox.clone()),
        runtime: tokio::runtime::Handle::current(),
        client: OnceLock::new(),
        documents: Documents::default(),
        dialogs: Dialogs::default(),
        asks: asks::Open::default(),
        plain: plain::Plain::default(),
        has_exited: AtomicBool::new(false),
        has_shut_down: AtomicBool::new(false),
    });
    let transport = Arc::new(transport::Transport::new(connection.clone()));
    rpc::serve(&engine, &connection.peer, transport, Box::new(connection.clone())).await?;
    connection.dialogs.clean_up();
    if connection.has_exited.load(Ordering::Relaxed) && !connection.has_shut_down.load(Ordering::Relaxed) {
        return Err(std::io::Error::other("The client sent `exit` without `shutdown`."));
    }
    Ok(())
}
