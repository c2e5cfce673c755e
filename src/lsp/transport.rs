//! Joins `rpc` to tower-lsp-server's service on the way in, and to the feed on the way out.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tower_lsp_server::LspService;
use tower_lsp_server::jsonrpc::{self, Request, Response};
use tower_service::Service;

use super::server::{OWN_METHOD, Server};
use super::{Client, Connection, uri};
use crate::engine::lock;
use crate::rpc::{self, Error, Handler, Id, Render};
use crate::session::{Event, SessionId};

pub struct Transport {
    connection: Arc<Connection>,
    service: Mutex<LspService<Server>>,
}

impl Transport {
    pub fn new(connection: Arc<Connection>) -> Transport {
        Transport { service: Mutex::new(Server::service(connection.clone())), connection }
    }

    async fn call(&self, request: jsonrpc::RequestBuilder, mut params: Value) -> Option<Response> {
        uri::escape_all(&mut params);
        let handling = lock(&self.service).call(request.params(params).finish());
        handling.await.ok().flatten()
    }
}

impl Handler for Transport {
    fn request(self: Arc<Self>, id: Id, method: String, params: Value) -> BoxFuture<'static, Result<(), Error>> {
        Box::pin(async move {
            let (method, params) = match method.as_str() {
                "initialize" => {
                    let _ = self.connection.client.set(Client::of(params)?);
                    (method, json!({"capabilities": {}}))
                }
                "shutdown" => (method, Value::Null),
                _ if method.starts_with("sculler/") => (OWN_METHOD.into(), json!([method, params])),
                _ => (method, params),
            };
            let request = Request::build(method).id(rpc::parse::<jsonrpc::Id>(json!(id))?);
            let (_, result) = self.call(request, params).await.ok_or_else(Error::method_not_found)?.into_parts();
            let result = result.map_err(|error| Error::new(error.code.code() as i32, error.message))?;
            self.connection.peer.reply(&id, result);
            Ok(())
        })
    }

    fn notification(self: Arc<Self>, method: String, params: Value) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            if method == "exit" {
                self.connection.has_exited.store(true, Ordering::Relaxed);
                return self.connection.peer.hang_up();
            }
            self.call(Request::build(method), params).await;
        })
    }
}

impl Render for Arc<Connection> {
    fn event(&mut self, session: &SessionId, event: Event, out: &mut Vec<u8>) {
        self.api.feed.publish(session, event, |envelope, json| {
            out.extend(json.map(|json| self.peer.dialect.notification("sculler/event", json)).unwrap_or_default());
            self.mind_chats(envelope);
            self.mind_asks(&envelope.event);
        });
    }
}
