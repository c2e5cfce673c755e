//! The client's requests and notifications.

use std::sync::Arc;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1 as acp;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde_json::{Value, json};

use super::files::Files;
use super::session_setup::{InitialSettings, parse_choice};
use super::{Connection, convert};
use crate::api::Api;
use crate::engine::{Choice, Given, Session, lock};
use crate::rpc::{Error, Handler, Id, parse};
use crate::session::{Delivery, Event, Failure, Input, SessionId};

type Handled<T = ()> = Result<T, Error>;

impl Handler for Connection {
    fn request(self: Arc<Self>, id: Id, method: String, params: Value) -> BoxFuture<'static, Handled> {
        Box::pin(async move { self.answer(&id, &method, params).await })
    }

    fn notification(self: Arc<Self>, method: String, params: Value) -> BoxFuture<'static, ()> {
        Box::pin(async move { self.take_note(&method, params).await })
    }
}

impl Connection {
    async fn answer(&self, id: &Id, method: &str, params: Value) -> Handled {
        let session_id = params["sessionId"].as_str().map(SessionId::from);
        let fail = |failure| convert::error(failure, session_id.as_ref());
        let stored = || session_id.clone().ok_or_else(|| Error::invalid_params("`sessionId` is missing."));
        let open = || match self.engine.session(&stored()?).map_err(fail)? {
            session if session.is_subagent() => {
                Err(Error::invalid_params("A subagent's session can only be cancelled."))
            }
            session => Ok(session),
        };
        match method {
            "initialize" => self.reply(id, self.initialize(parse(params)?)),
            "authenticate" => {
                self.reply(id, self.authenticate(parse(params)?).await.map_err(fail)?)?;
                self.send_auth_status_update().await;
                Ok(())
            }
            "auth/status" => self.reply(id, self.auth_status().await.map_err(fail)?),
            "logout" => {
                self.reply(id, self.engine.forget_keys(None).map(|_| json!({})).map_err(fail)?)?;
                self.send_auth_status_update().await;
                Ok(())
            }
            "session/options" => self.reply(id, self.get_session_options(parse(params)?).await.map_err(fail)?),
            "session/new" => {
                let permission = params["_meta"]["permission"].clone();
                let request: acp::NewSessionRequest = parse(params)?;
                let settings = InitialSettings::parse(request.system_prompt, request.config_options).map_err(fail)?;
                let given = Given { permission, ..convert::given(request.additional_directories, request.mcp_servers) };
                let session = self.engine.create(&request.cwd, given).await.map_err(fail)?;
                settings.apply_to_session(&session).await;
                let (modes, options) = convert::menus(&session.choices());
                self.reply(
                    id,
                    acp::NewSessionResponse::new(session.id.to_string()).modes(modes).config_options(options),
                )?;
                self.announce_commands(&session)?;
                self.refresh_auth_status().await;
                Ok(())
            }
            "session/load" | "session/resume" => {
                let request: acp::ResumeSessionRequest = parse(params)?;
                let settings = InitialSettings::parse(request.system_prompt, request.config_options).map_err(fail)?;
                let given = convert::given(request.additional_directories, request.mcp_servers);
                let session = self.engine.open(&stored()?, Some(&request.cwd), given).await.map_err(fail)?;
                settings.apply_to_session(&session).await;
                if method == "session/load" {
                    self.replay(&session).await.map_err(fail)?;
                }
                let (modes, options) = convert::menus(&session.choices());
                self.reply(id, acp::LoadSessionResponse::new().modes(modes).config_options(options))?;
                self.announce_commands(&session)?;
                self.refresh_auth_status().await;
                Ok(())
            }
            "session/list" => {
                let request: acp::ListSessionsRequest = parse(params)?;
                let (mut page, next) =
                    self.engine.list(request.cwd.as_deref(), request.cursor.as_deref()).await.map_err(fail)?;
                // Zed would list the empty session under its own panel.
                page.retain(|session| session.title.is_some() || !self.is_zed());
                self.reply(
                    id,
                    acp::ListSessionsResponse::new(page.into_iter().map(convert::session_info).collect())
                        .next_cursor(next),
                )
            }
            "session/close" => {
                match self.engine.session(&stored()?) {
                    Ok(child) if child.is_subagent() => child.cancel(),
                    _ => self.engine.close(&stored()?).await,
                }
                self.reply(id, json!({}))
            }
            "session/delete" => self.reply(id, self.engine.delete(&stored()?).await.map(|_| json!({})).map_err(fail)?),
            "session/set_title" => {
                let request: acp::SetSessionTitleRequest = parse(params)?;
                self.engine.check_renamable(&stored()?, &request.title).await.map_err(fail)?;
                let session = match open() {
                    Ok(session) => session,
                    Err(_) => self.engine.open(&stored()?, None, Given::default()).await.map_err(fail)?,
                };
                self.reply(id, acp::SetSessionTitleResponse::new(session.rename(&request.title).await.map_err(fail)?))
            }
            "session/set_mode" => {
                let request: acp::SetSessionModeRequest = parse(params)?;
                open()?.configure(Choice::Agent(request.mode_id.to_string())).await.map_err(fail)?;
                self.reply(id, json!({}))
            }
            "session/set_config_option" => {
                let session = open()?;
                let request: acp::SetSessionConfigOptionRequest = parse(params)?;
                session
                    .configure(parse_choice(&request.config_id, request.value).map_err(fail)?)
                    .await
                    .map_err(fail)?;
                self.reply(id, acp::SetSessionConfigOptionResponse::new(convert::menus(&session.choices()).1))
            }
            "session/prompt" => self.prompt(id, &open()?, input(Delivery::Queue, params)?).await.map_err(fail),
            "_session/steering" => {
                let needs_turn = params["_meta"]["steering"]["idleBehavior"] == "promptRequired";
                let (session, steer) = (open()?, input(Delivery::Steer, params)?);
                let was_running =
                    if needs_turn { session.submit_if_running(steer).await } else { session.submit(steer).await };
                let outcome = match (was_running.map_err(fail)?, needs_turn) {
                    (true, _) => "injected",
                    (false, true) => "promptRequired",
                    (false, false) => "startedNewTurn",
                };
                self.reply(id, json!({"outcome": outcome}))
            }
            _ if method.starts_with("_sculler/") => {
                let api = self.api.get_or_init(|| Api::new(self.engine.clone()));
                self.reply(id, api.call(method.trim_start_matches('_'), params).await?)
            }
            _ => Err(Error::method_not_found()),
        }
    }

    async fn take_note(&self, method: &str, params: Value) {
        match method {
            "session/cancel" => {
                let session = self.engine.session(&params["sessionId"].as_str().unwrap_or_default().into());
                session.iter().for_each(Session::cancel);
            }
            "$/cancel_request" => {
                let Ok(request_id) = parse::<Id>(params["requestId"].clone()) else { return };
                let prompt = lock(&self.prompts)
                    .iter()
                    .find(|(_, (id, _))| *id == request_id)
                    .map(|(input, (_, session))| (input.clone(), session.clone()));
                let Some((input, Ok(session))) = prompt.map(|(input, session)| (input, self.engine.session(&session)))
                else {
                    return;
                };
                // A prompt that is still queued goes alone, without stopping the one that runs.
                if session.withdraw(input.clone()).await == Ok(false) && lock(&self.prompts).contains_key(&input) {
                    session.cancel();
                }
            }
            _ => {}
        }
    }

    fn reply(&self, id: &Id, result: impl Serialize) -> Handled {
        self.peer.reply(id, result);
        Ok(())
    }

    /// Zed drops an update that comes right after the response, so the list goes out twice.
    fn announce_commands(&self, session: &Session) -> Handled {
        let (outbox, session) = (self.engine.outbox.clone(), session.clone());
        let announce = move || outbox.emit(&session.id, Event::Commands(session.commands().into()));
        announce();
        tokio::spawn(async move {
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
            announce();
        });
        Ok(())
    }

    fn initialize(&self, request: acp::InitializeRequest) -> acp::InitializeResponse {
        let is_zed = request.client_info.is_some_and(|client| client.name.eq_ignore_ascii_case("zed"));
        let _ = self.is_zed.set(is_zed);
        let offered = request.client_capabilities.fs.clone();
        if offered.read_text_file || offered.write_text_file {
            let _ = self.engine.editor.set(Arc::new(Files { peer: self.peer.clone(), offered }));
        }
        let _ = self.client.set(request.client_capabilities);
        let prompt_modes = acp::SessionSystemPromptModeCapabilities::new()
            .override_(acp::SessionSystemPromptOverrideCapabilities::new());
        let sessions = acp::SessionCapabilities::new()
            .options(acp::SessionOptionsCapabilities::new())
            .system_prompt(acp::SessionSystemPromptCapabilities::new().mode(prompt_modes))
            .list(acp::SessionListCapabilities::new())
            .resume(acp::SessionResumeCapabilities::new())
            .close(acp::SessionCloseCapabilities::new())
            .delete(acp::SessionDeleteCapabilities::new())
            .title(acp::SessionTitleCapabilities::new())
            .additional_directories(acp::SessionAdditionalDirectoriesCapabilities::new());
        let capabilities = acp::AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(acp::PromptCapabilities::new().image(true).embedded_context(true))
            .mcp_capabilities(acp::McpCapabilities::new().http(true))
            .session_capabilities(sessions)
            .auth(
                acp::AgentAuthCapabilities::new()
                    .status(acp::AuthStatusCapabilities::new())
                    .logout(acp::LogoutCapabilities::new()),
            );
        acp::InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .auth_methods(vec![self.auth_method()])
            .meta(convert::meta("steering", json!({"supported": true})))
            .agent_info(acp::Implementation::new("sculler", env!("CARGO_PKG_VERSION")).title("Sculler"))
    }

    async fn prompt(&self, id: &Id, session: &Session, input: Input) -> Result<(), Failure> {
        let input_id = input.id.clone();
        lock(&self.prompts).insert(input_id.clone(), (id.clone(), session.id.clone()));
        session.submit(input).await.map(drop).inspect_err(|_| drop(lock(&self.prompts).remove(&input_id)))
    }
}

fn input(delivery: Delivery, params: Value) -> Handled<Input> {
    let request: acp::PromptRequest = parse(params)?;
    let parts = request.prompt.into_iter().map(convert::part).collect::<Result<_, _>>();
    Ok(Input::new(delivery, parts.map_err(|failure| convert::error(failure, None))?))
}
