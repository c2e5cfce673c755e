//! The Agent Client Protocol, version 1, over stdio. Wire types stay in this module.

mod asks;
mod auth;
mod children;
mod convert;
mod files;
mod methods;
mod relay;
mod replay;
mod session_setup;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use agent_client_protocol_schema::v1::{AuthStatusResponse, ClientCapabilities};

use relay::Relay;

use crate::api::Api;
use crate::engine::Engine;
use crate::rpc::{self, Dialect, Id, Peer};
use crate::session::{AskId, InputId, SessionId};

const WIRE: Dialect = Dialect::Acp;

/// What the handlers and the writer's thread share.
struct Connection {
    engine: Arc<Engine>,
    peer: Peer,
    api: OnceLock<Arc<Api>>,
    client: OnceLock<ClientCapabilities>,
    /// The `session/prompt` requests that wait for their input's end.
    prompts: Mutex<HashMap<InputId, (Id, SessionId)>>,
    /// The latest request for each ask that is with the client.
    asks: Mutex<HashMap<AskId, i64>>,
    is_zed: OnceLock<bool>,
    /// The last authentication status that the client received.
    reported_auth_status: Mutex<Option<AuthStatusResponse>>,
}

impl Connection {
    fn is_zed(&self) -> bool {
        self.is_zed.get() == Some(&true)
    }

    fn client_has(&self, capability: impl FnOnce(&ClientCapabilities) -> bool) -> bool {
        self.client.get().is_some_and(capability)
    }

    fn client_has_extension(&self, name: &str) -> bool {
        self.client_has(|client| {
            client.meta.as_ref().and_then(|meta| meta.get(name)).is_some_and(|value| *value == true)
        })
    }
}

pub async fn serve(engine: Arc<Engine>) -> std::io::Result<()> {
    let (api, client, prompts, asks, is_zed) = Default::default();
    let peer = Peer::new(WIRE, engine.outbox.clone());
    let connection = Arc::new(Connection {
        engine,
        peer,
        api,
        client,
        prompts,
        asks,
        is_zed,
        reported_auth_status: Mutex::default(),
    });
    let relay = Box::new(Relay::new(connection.clone()));
    rpc::serve(&connection.engine, &connection.peer, connection.clone(), relay).await
}
