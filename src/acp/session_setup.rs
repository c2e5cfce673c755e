//! `session/options`, and the `systemPrompt` and `configOptions` parameters of `session/new`, `load` and `resume`.

use std::collections::HashSet;

use agent_client_protocol_schema::v1 as acp;

use super::{Connection, convert};
use crate::agent::ClientPrompt;
use crate::engine::{Choice, Session};
use crate::session::{Failure, SessionId};

const MAX_SYSTEM_PROMPT_BYTES: usize = 256 * 1024;

impl Connection {
    pub(super) async fn get_session_options(
        &self,
        request: acp::SessionOptionsRequest,
    ) -> Result<acp::SessionOptionsResponse, Failure> {
        let session_id = request.session_id.map(|id| SessionId::from(&*id.0));
        let choices =
            self.engine.preview_choices(&request.cwd, &request.additional_directories, session_id.as_ref()).await?;
        let (modes, options) = convert::menus(&choices);
        Ok(acp::SessionOptionsResponse::new().modes(modes).config_options(options))
    }
}

/// Parsed before the session is created or opened, so that an invalid parameter has no effect.
pub struct InitialSettings {
    client_prompt: Option<ClientPrompt>,
    choices: Vec<Choice>,
}

impl InitialSettings {
    pub fn parse(
        system_prompt: Option<acp::SystemPrompt>,
        config_options: Vec<acp::InitialSessionConfigOption>,
    ) -> Result<InitialSettings, Failure> {
        let client_prompt = system_prompt.map(parse_system_prompt).transpose()?;
        Ok(InitialSettings { client_prompt, choices: parse_initial_choices(config_options)? })
    }

    pub async fn apply_to_session(self, session: &Session) {
        if let Some(client_prompt) = self.client_prompt {
            session.set_client_prompt(client_prompt);
        }
        session.apply_initial_choices(self.choices).await;
    }
}

fn parse_system_prompt(prompt: acp::SystemPrompt) -> Result<ClientPrompt, Failure> {
    let replaces_base_prompt = match prompt.mode {
        acp::SystemPromptMode::Append => false,
        acp::SystemPromptMode::Override => true,
        mode => {
            let mode = serde_json::json!(mode);
            return Err(Failure::invalid(format!("Invalid `systemPrompt.mode` {mode}: expected append or override.")));
        }
    };
    let extract_text = |block| if let acp::ContentBlock::Text(content) = block { Some(content.text) } else { None };
    let texts: Option<Vec<String>> = prompt.content.into_iter().map(extract_text).collect();
    let texts = texts.filter(|texts| !texts.is_empty()).ok_or_else(|| {
        Failure::invalid("Invalid `systemPrompt.content`: expected one or more blocks, all of type `text`.")
    })?;
    let text = texts.join("\n\n");
    if text.len() > MAX_SYSTEM_PROMPT_BYTES {
        return Err(Failure::invalid(format!(
            "`systemPrompt.content` has {} bytes, which exceeds the limit of {MAX_SYSTEM_PROMPT_BYTES}.",
            text.len()
        )));
    }
    Ok(ClientPrompt { text, replaces_base_prompt })
}

/// The protocol requires an unknown `configId` or a value of the wrong type to be ignored, and a duplicate rejected.
fn parse_initial_choices(options: Vec<acp::InitialSessionConfigOption>) -> Result<Vec<Choice>, Failure> {
    let mut seen_ids = HashSet::new();
    if let Some(duplicate) = options.iter().find(|option| !seen_ids.insert(&option.config_id)) {
        return Err(Failure::invalid(format!("`configOptions` has two entries for `{}`.", duplicate.config_id)));
    }
    Ok(options.into_iter().filter_map(|option| parse_choice(&option.config_id, option.value).ok()).collect())
}

pub fn parse_choice(id: &acp::SessionConfigId, value: acp::SessionConfigOptionValue) -> Result<Choice, Failure> {
    let acp::SessionConfigOptionValue::ValueId { value } = value else {
        return Err(Failure::invalid("No config option is a boolean."));
    };
    match &*id.0 {
        "mode" => Ok(Choice::Agent(value.to_string())),
        "model" => Ok(Choice::Model(value.to_string())),
        "effort" => Ok(Choice::Effort(value.to_string())),
        other => {
            Err(Failure::invalid(format!("There is no config option `{other}`. There are mode, model and effort.")))
        }
    }
}
