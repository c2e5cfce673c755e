//! Logging in. The key is typed into `sculler auth login`, so it never passes through the client.

use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use serde_json::{Value, json};

use super::{Connection, convert};
use crate::engine::{Resolved, lock};
use crate::session::{Failure, Selection};

const LOGIN: &str = "login";

impl Connection {
    pub(super) fn auth_method(&self) -> acp::AuthMethod {
        let (name, description) = ("Add an API key", "Run `sculler auth login` in a terminal.");
        if self.client_has(|client| client.auth.terminal) {
            // A client adds these to the arguments that it starts the agent with.
            let method =
                acp::AuthMethodTerminal::new(LOGIN, name).description(description).args(vec!["--login".into()]);
            return acp::AuthMethod::Terminal(method);
        }
        let program = std::env::current_exe().ok().filter(|_| self.client_has_extension("terminal-auth"));
        let meta = program.map(|program| {
            convert::meta(
                "terminal-auth",
                json!({"label": name, "command": program.to_string_lossy(), "args": ["auth", "login"]}),
            )
        });
        acp::AuthMethod::Agent(acp::AuthMethodAgent::new(LOGIN, name).description(description).meta(meta))
    }

    pub(super) async fn authenticate(&self, request: acp::AuthenticateRequest) -> Result<Value, Failure> {
        if request.method_id.to_string() != LOGIN {
            return Err(Failure::invalid(format!("The only way to log in is `{LOGIN}`.")));
        }
        self.own_config().await?.check_model().map(|()| json!({}))
    }

    pub(super) async fn auth_status(&self) -> Result<acp::AuthStatusResponse, Failure> {
        let resolved = self.own_config().await?;
        let keys = resolved.key_sources();
        let state = match resolved.check_model() {
            Err(_) => acp::AuthState::Unauthenticated,
            Ok(()) if keys.is_empty() => acp::AuthState::NotRequired,
            Ok(()) => acp::AuthState::Authenticated,
        };
        let default_model = resolved.choices(&Selection::default()).model.current;
        let accounts = keys.into_iter().map(|(provider, source)| {
            let is_active = default_model.split('/').next() == Some(&provider);
            acp::AuthAccount::new(provider).description(format!("Key from {source}")).active(is_active)
        });
        let status = acp::AuthStatusResponse::new(state).accounts(accounts.collect());
        *lock(&self.reported_auth_status) = Some(status.clone());
        Ok(status)
    }

    pub(super) async fn send_auth_status_update(&self) {
        self.send_auth_status_if_different(None).await;
    }

    /// Reports a login or logout in another process, such as a terminal login, to a client that holds a status.
    pub(super) async fn refresh_auth_status(&self) {
        let reported = lock(&self.reported_auth_status).clone();
        if reported.is_some() {
            self.send_auth_status_if_different(reported).await;
        }
    }

    async fn send_auth_status_if_different(&self, previous: Option<acp::AuthStatusResponse>) {
        if let Some(status) = self.auth_status().await.ok().filter(|status| Some(status) != previous.as_ref()) {
            let update = acp::AuthStatusUpdateNotification::new(status.state).accounts(status.accounts);
            self.peer.notify("auth/status_update", update);
        }
    }

    /// These requests name no session, so the folder that the editor started Sculler in stands for one.
    async fn own_config(&self) -> Result<Arc<Resolved>, Failure> {
        let cwd = std::env::current_dir().map_err(Failure::internal)?;
        Ok(self.engine.workspace(&cwd)?.reload(&[]).await)
    }
}
