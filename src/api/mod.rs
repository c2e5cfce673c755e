//! Sculler's own methods, declared once. A front end serves them under its own prefix.

mod complete;
mod feed;
mod history;
mod items;
mod methods;
mod review;
mod sessions;
pub mod types;
mod workspace;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use futures_util::future::BoxFuture;
use jsonrpsee::RpcModule;
use jsonrpsee::types::ErrorObjectOwned;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use feed::Feed;
pub use methods::declare;

use crate::engine::{Engine, Given, lock};
use crate::rpc::{self, Error};
use crate::session::Failure;

/// It goes up only for a change that breaks a client.
pub const VERSION: u32 = 1;

/// What `declare` fills: the table that is served, or a description of it.
pub trait Table {
    fn add<P, R, F>(&mut self, name: &'static str, about: &'static str, handler: fn(Arc<Api>, P) -> F)
    where
        P: DeserializeOwned + JsonSchema + 'static,
        R: Serialize + JsonSchema + 'static,
        F: Future<Output = Result<R, Failure>> + Send + 'static;
}

pub struct Api {
    pub engine: Arc<Engine>,
    pub feed: Feed,
    /// The editor's workspace folders, where the protocol names them once for all sessions.
    folders: Mutex<Vec<PathBuf>>,
    files: complete::Files,
    table: OnceLock<RpcModule<Api>>,
}

impl Api {
    pub fn new(engine: Arc<Engine>) -> Arc<Api> {
        let (folders, files, table) = Default::default();
        Arc::new(Api { feed: Feed::new(&engine), engine, folders, files, table })
    }

    pub async fn call(self: &Arc<Self>, method: &str, params: Value) -> Result<Value, Error> {
        #[derive(Deserialize)]
        struct Response {
            #[serde(default)]
            result: Value,
            error: Option<Error>,
        }

        let table = self.table.get_or_init(|| {
            let mut table = RpcModule::from_arc(self.clone());
            declare(&mut table);
            table
        });
        let request = json!({"jsonrpc": "2.0", "id": 0, "method": method, "params": params}).to_string();
        let response = table.raw_json_request(&request, 1).await;
        let response = response.and_then(|(response, _)| serde_json::from_str::<Response>(response.get()));
        let Response { result, error } = response.map_err(|error| Error::new(-32600, error))?;
        error.map_or(Ok(result), Err)
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        lock(&self.folders).clone()
    }

    pub fn set_folders(&self, folders: Vec<PathBuf>) {
        *lock(&self.folders) = folders;
        for session in self.engine.open_sessions().iter().filter(|session| !session.is_subagent()) {
            session.set_folders(self.given(&session.workspace.cwd).folders);
        }
    }

    /// A session may work in all of the editor's folders, if its own is one of them.
    fn given(&self, cwd: &Path) -> Given {
        let mut folders = self.folders();
        let belongs = folders.iter().any(|folder| cwd.starts_with(folder));
        folders.retain(|folder| belongs && folder != cwd && folder.is_dir());
        Given { folders, ..Given::default() }
    }
}

type Erased = dyn Fn(Arc<Api>, Value) -> Result<BoxFuture<'static, Result<Value, Failure>>, Error> + Send + Sync;

impl Table for RpcModule<Api> {
    fn add<P, R, F>(&mut self, name: &'static str, _: &'static str, handler: fn(Arc<Api>, P) -> F)
    where
        P: DeserializeOwned + 'static,
        R: Serialize + 'static,
        F: Future<Output = Result<R, Failure>> + Send + 'static,
    {
        let erased: Arc<Erased> = Arc::new(move |api, params| {
            let handling = handler(api, rpc::parse(params)?);
            Ok(Box::pin(async move { serde_json::to_value(handling.await?).map_err(Failure::internal) }))
        });
        register(self, name, erased);
    }
}

/// Not generic, so that the binary holds jsonrpsee's plumbing once.
fn register(table: &mut RpcModule<Api>, name: &'static str, handler: Arc<Erased>) {
    let registered = table.register_async_method(name, move |params, api, _| {
        let handling = handler(api, params.parse().unwrap_or_default());
        async move {
            let result = async { Ok::<_, Error>(handling?.await?) }.await;
            result.map_err(|error| ErrorObjectOwned::owned(error.code, error.message, None::<()>))
        }
    });
    registered.expect("each method is declared once");
}
