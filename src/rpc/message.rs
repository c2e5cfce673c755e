//! What is in a frame.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::session::{Failure, FailureKind};

/// How the two protocols differ at this level.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// One message to a line.
    Acp,
    /// Each message follows a `Content-Length` header.
    Lsp,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Id {
    Null,
    Number(i64),
    Text(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    pub code: i32,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<Value>>,
}

impl Error {
    pub const METHOD_NOT_FOUND: i32 = -32601;

    pub fn new(code: i32, message: impl ToString) -> Error {
        Error { code, message: message.to_string(), data: None }
    }

    pub fn invalid_params(message: impl ToString) -> Error {
        Error::new(-32602, message)
    }

    pub fn method_not_found() -> Error {
        Error::new(Error::METHOD_NOT_FOUND, "Method not found")
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Error {
        let code = match failure.kind {
            FailureKind::Credentials => -32000,
            FailureKind::UnknownSession => -32002,
            FailureKind::Invalid => -32602,
            FailureKind::Config | FailureKind::Provider | FailureKind::Internal => -32603,
        };
        Error::new(code, failure.message)
    }
}

/// Reads parameters. The error names the field that is wrong.
pub fn parse<T: DeserializeOwned>(params: Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(params).map_err(|error| Error::invalid_params(format!("Invalid params: {error}")))
}

/// Parameters that are missing or null are an empty object.
pub enum Incoming {
    Request { id: Id, method: String, params: Value },
    Notification { method: String, params: Value },
    Response { id: Id, result: Result<Value, Error> },
    Invalid(Id, Error),
}

impl Incoming {
    pub fn unreadable(cause: impl std::fmt::Display) -> Incoming {
        Incoming::Invalid(Id::Null, Error::new(-32700, format!("Parse error: {cause}")))
    }

    pub fn of(message: Value) -> Incoming {
        let invalid = |id: Option<Id>| Incoming::Invalid(id.unwrap_or(Id::Null), Error::new(-32600, "Invalid request"));
        let Value::Object(mut message) = message else { return invalid(None) };
        let Ok(id) = message.get("id").map(Id::deserialize).transpose() else { return invalid(None) };
        let params = message.remove("params").filter(|params| !params.is_null());
        let params = params.unwrap_or_else(|| Value::Object(Default::default()));
        let error = message.remove("error").filter(|error| !error.is_null());
        match (id, message.remove("method"), error, message.remove("result")) {
            (Some(id), Some(Value::String(method)), ..) => Incoming::Request { id, method, params },
            (None, Some(Value::String(method)), ..) => Incoming::Notification { method, params },
            (Some(id), None, Some(error), _) => {
                Incoming::Response { id, result: Err(parse(error).unwrap_or_else(|unreadable| unreadable)) }
            }
            (Some(id), None, None, Some(result)) => Incoming::Response { id, result: Ok(result) },
            (id, ..) => invalid(id),
        }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Outgoing<'a, T> {
    Request {
        jsonrpc: &'a str,
        id: i64,
        method: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        params: Option<T>,
    },
    Notification {
        jsonrpc: &'a str,
        method: &'a str,
        params: T,
    },
    Result {
        jsonrpc: &'a str,
        id: &'a Id,
        result: T,
    },
    Error {
        jsonrpc: &'a str,
        id: &'a Id,
        error: T,
    },
}

const VERSION: &str = "2.0";

impl Dialect {
    pub(super) fn request(self, id: i64, method: &str, params: impl Serialize) -> Vec<u8> {
        let params = serde_json::to_value(params).map(|params| Some(params).filter(|params| !params.is_null()));
        self.frame(
            params.and_then(|params| serde_json::to_vec(&Outgoing::Request { jsonrpc: VERSION, id, method, params })),
        )
    }

    pub fn notification(self, method: &str, params: impl Serialize) -> Vec<u8> {
        self.frame(serde_json::to_vec(&Outgoing::Notification { jsonrpc: VERSION, method, params }))
    }

    pub fn result(self, id: &Id, result: impl Serialize) -> Vec<u8> {
        self.frame(serde_json::to_vec(&Outgoing::Result { jsonrpc: VERSION, id, result }))
    }

    pub fn error(self, id: &Id, error: &Error) -> Vec<u8> {
        self.frame(serde_json::to_vec(&Outgoing::Error { jsonrpc: VERSION, id, error }))
    }

    pub(super) fn withdrawal(self, id: i64) -> Vec<u8> {
        let (method, key) = match self {
            Dialect::Acp => ("$/cancel_request", "requestId"),
            Dialect::Lsp => ("$/cancelRequest", "id"),
        };
        self.notification(method, serde_json::json!({key: id}))
    }

    fn frame(self, body: serde_json::Result<Vec<u8>>) -> Vec<u8> {
        // Only a path that is not UTF-8 could fail here, and the engine accepts none.
        let Ok(mut body) = body.inspect_err(|error| tracing::error!(%error, "frame lost")) else { return Vec::new() };
        match self {
            Dialect::Acp => body.push(b'\n'),
            Dialect::Lsp => drop(body.splice(..0, format!("Content-Length: {}\r\n\r\n", body.len()).into_bytes())),
        }
        body
    }
}
