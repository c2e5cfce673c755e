//! Starts a server and negotiates the protocol version.
//!
//! `initialize` is tried first. A server that has only MCP 2026-07-28 must reject it, and is then connected with
//! `server/discover`. The opposite order would delay each older server that ignores an unknown method.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ErrorCode, ProtocolVersion};
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::{ClientLifecycleMode, ClientServiceExt, RoleClient};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, Command};
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::Spec;
use super::connection::{Listener, STARTUP_TIMEOUT};
use crate::host::http;
use crate::host::process::{Group, Processes, SearchPath, find_program};
use crate::text;

const MAX_MESSAGE_BYTES: usize = 32 * 1024 * 1024;
/// How much longer `server/discover` may take than the rejected `initialize` did.
const DISCOVER_TIMEOUT: Duration = Duration::from_secs(10);

const SSE_UNSUPPORTED: &str = "Sculler does not support the deprecated HTTP+SSE transport. Use the server's \
                               Streamable HTTP URL, which usually ends in /mcp";

pub struct StartedServer {
    pub service: RunningService<RoleClient, Listener>,
    pub process: Option<(Child, Group)>,
}

#[derive(PartialEq)]
enum StartupErrorKind {
    /// The server responded with an error, which may mean that it expects the other lifecycle.
    Rejected,
    UnsupportedVersion,
    Other,
}

struct StartupError {
    kind: StartupErrorKind,
    message: String,
}

impl From<String> for StartupError {
    fn from(message: String) -> StartupError {
        StartupError { kind: StartupErrorKind::Other, message }
    }
}

impl From<ClientInitializeError> for StartupError {
    fn from(error: ClientInitializeError) -> StartupError {
        use StartupErrorKind::{Other, Rejected, UnsupportedVersion};
        let kind = match &error {
            ClientInitializeError::JsonRpcError(error) if error.code == ErrorCode::UNSUPPORTED_PROTOCOL_VERSION => {
                UnsupportedVersion
            }
            ClientInitializeError::NoCompatibleProtocolVersion { .. } => UnsupportedVersion,
            ClientInitializeError::JsonRpcError(_) | ClientInitializeError::UncorrelatedErrorResponse { .. } => {
                Rejected
            }
            // The outer error's message contains the Rust type name of the transport.
            ClientInitializeError::TransportError { error, .. } => {
                let http_error = error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>();
                let is_rejection = matches!(http_error, Some(StreamableHttpError::UnexpectedServerResponse(_)));
                let message = match http_error {
                    Some(StreamableHttpError::Client(cause)) => http::describe_root_cause(cause),
                    _ => error.error.to_string(),
                };
                return StartupError { kind: if is_rejection { Rejected } else { Other }, message };
            }
            _ => Other,
        };
        StartupError { kind, message: error.to_string() }
    }
}

pub async fn start_server(
    spec: &Spec,
    processes: &Arc<Processes>,
    listener: Listener,
) -> Result<StartedServer, String> {
    if spec.settings.uses_sse_transport {
        return Err(SSE_UNSUPPORTED.into());
    }
    let start_time = Instant::now();
    let initialize = connect_server(spec, processes, listener.clone(), ClientLifecycleMode::Initialize);
    let initialize_error = match timeout(STARTUP_TIMEOUT, initialize).await {
        Ok(Ok(server)) => return Ok(server),
        Ok(Err(error)) if error.kind == StartupErrorKind::Other => return Err(error.message),
        Ok(Err(error)) => error,
        Err(_) => return Err(format!("it did not answer in {} s", STARTUP_TIMEOUT.as_secs())),
    };
    let lifecycle = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
    let discover = connect_server(spec, processes, listener, lifecycle);
    let url_path = spec.settings.url.as_deref().and_then(|url| url.split('?').next()).unwrap_or_default();
    match timeout(start_time.elapsed() + DISCOVER_TIMEOUT, discover).await {
        Ok(Ok(server)) => Ok(server),
        Ok(Err(error)) if error.kind == StartupErrorKind::UnsupportedVersion => Err(error.message),
        _ if url_path.trim_end_matches('/').ends_with("/sse") => {
            Err(format!("{SSE_UNSUPPORTED}. The response was: {}", initialize_error.message))
        }
        _ => Err(initialize_error.message),
    }
}

async fn connect_server(
    spec: &Spec,
    processes: &Arc<Processes>,
    listener: Listener,
    lifecycle: ClientLifecycleMode,
) -> Result<StartedServer, StartupError> {
    let Some((program, arguments)) = spec.settings.command.split_first() else {
        let url = spec.settings.url.as_ref().ok_or_else(|| "it has neither a `command` nor a `url`".to_owned())?;
        let service = listener.serve_with_lifecycle(build_http_transport(url, spec)?, lifecycle).await?;
        return Ok(StartedServer { service, process: None });
    };
    let mut command = Command::new(find_program(program));
    command.args(arguments).current_dir(spec.cwd.join(spec.settings.cwd.as_deref().unwrap_or(".")));
    SearchPath::load().await.apply_to_command(&mut command);
    for name in &spec.hidden_variables {
        command.env_remove(name);
    }
    command.envs(&spec.settings.environment).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, group) =
        processes.spawn(command, "mcp").map_err(|error| format!("cannot start {program}: {error}"))?;
    let (Some(stdout), Some(stdin), Some(stderr)) = (child.stdout.take(), child.stdin.take(), child.stderr.take())
    else {
        return Err("it has no pipes".to_owned().into());
    };
    let stderr_tail = capture_stderr_tail(stderr);
    let transport = AsyncRwTransport::new_client(stdout, stdin).with_max_line_length(MAX_MESSAGE_BYTES);
    match listener.serve_with_lifecycle(transport, lifecycle).await {
        Ok(service) => Ok(StartedServer { service, process: Some((child, group)) }),
        Err(error) => {
            let mut error = StartupError::from(error);
            if error.kind != StartupErrorKind::Other {
                // The next attempt starts a new process, which may need a lock or port that this one holds.
                group.interrupt();
                let _ = timeout(Duration::from_secs(1), child.wait()).await;
            }
            error.message += &format!(" {}", text::tail(&spec.quote(&stderr_tail.borrow()), 300));
            Err(error)
        }
    }
}

fn build_http_transport(url: &str, spec: &Spec) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
    let client = http::client(&url.parse().map_err(|_| "its `url` is not an address")?)?;
    let header =
        |(name, value): (&String, &String)| HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
    let headers: Option<HashMap<_, _>> = spec.settings.headers.iter().map(header).collect();
    let config = StreamableHttpClientTransportConfig::with_uri(url)
        .custom_headers(headers.ok_or("one of its headers is not valid")?);
    Ok(StreamableHttpClientTransport::with_client(
        client,
        config.max_sse_event_size(MAX_MESSAGE_BYTES).max_json_response_size(MAX_MESSAGE_BYTES),
    ))
}

/// Drains the server's stderr, and keeps the end of it to explain a failed start.
fn capture_stderr_tail(mut errors: ChildStderr) -> watch::Receiver<String> {
    let (words, last) = watch::channel(String::new());
    tokio::spawn(async move {
        let mut buffer = [0; 1024];
        while let Ok(count @ 1..) = errors.read(&mut buffer).await {
            words.send_modify(|words| {
                *words = text::tail(&format!("{words}{}", String::from_utf8_lossy(&buffer[..count])), 1500).into()
            });
        }
    });
    last
}
