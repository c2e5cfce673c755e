//! Agents: the built-in ones, patched and joined by those of the config.

mod builtin;
pub mod command;

use std::sync::Arc;

use indexmap::IndexMap;

use crate::config::{AgentSettings, Config, Mode, Rule};

#[derive(Clone, Debug)]
pub struct Agent {
    pub name: String,
    pub settings: AgentSettings,
    /// A built-in agent's own rules. The user's rules for it are in the config.
    pub rules: Vec<Rule>,
}

/// System-level instructions that a client supplies for one session.
#[derive(Clone, Debug)]
pub struct ClientPrompt {
    pub text: String,
    pub replaces_base_prompt: bool,
}

impl Agent {
    pub fn mode(&self) -> Mode {
        self.settings.mode.or(self.settings.default_mode).unwrap_or(Mode::All)
    }

    pub fn prompt(&self) -> &str {
        self.settings.prompt.as_deref().unwrap_or(builtin::BASE_PROMPT)
    }

    /// The agent's prompt combined with `client_prompt`. What an agent adds to the base prompt is always kept.
    pub fn build_system_prompt(&self, client_prompt: Option<&ClientPrompt>) -> String {
        let sections = match client_prompt {
            None => return self.prompt().into(),
            Some(ClientPrompt { text, replaces_base_prompt: false }) => [self.prompt(), text],
            Some(ClientPrompt { text, replaces_base_prompt: true }) => {
                [text, self.prompt().strip_prefix(builtin::BASE_PROMPT).unwrap_or(self.prompt())]
            }
        };
        sections.map(str::trim).join("\n\n")
    }

    pub fn is_hidden(&self) -> bool {
        self.settings.hidden == Some(true)
    }

    /// Whether the user can pick it for a session.
    pub fn is_selectable(&self) -> bool {
        self.mode() != Mode::Subagent && !self.is_hidden()
    }

    fn patch(&mut self, patch: &AgentSettings) {
        let own = std::mem::replace(&mut self.settings, patch.clone());
        let settings = &mut self.settings;
        settings.mode = settings.mode.or(own.mode);
        settings.hidden = settings.hidden.or(own.hidden);
        settings.prompt = settings.prompt.take().or(own.prompt);
        settings.description = settings.description.take().or(own.description);
        settings.toolset = settings.toolset.take().or(own.toolset);
    }
}

/// A workspace's agents, without the disabled ones.
#[derive(Debug)]
pub struct Registry {
    agents: IndexMap<String, Arc<Agent>>,
    preferred: Option<String>,
}

impl Registry {
    pub fn new(config: &Config) -> Registry {
        let mut agents: IndexMap<String, Agent> =
            builtin::all().into_iter().map(|agent| (agent.name.clone(), agent)).collect();
        for (name, settings) in &config.settings.agent {
            let blank = || Agent { name: name.clone(), settings: AgentSettings::default(), rules: Vec::new() };
            agents.entry(name.clone()).or_insert_with(blank).patch(settings);
        }
        let enabled = agents.into_iter().filter(|(_, agent)| agent.settings.disable != Some(true));
        Registry {
            agents: enabled.map(|(name, agent)| (name, Arc::new(agent))).collect(),
            preferred: config.settings.default_agent.clone(),
        }
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Agent>> {
        self.agents.get(name)
    }

    pub fn list(&self) -> impl Iterator<Item = &Arc<Agent>> {
        self.agents.values()
    }

    /// The configured `default_agent`, with no fallback because another agent could have more permissions.
    /// If none is configured: `build`, else the first agent that can be selected.
    pub fn default_agent(&self) -> Option<&Arc<Agent>> {
        match &self.preferred {
            Some(name) => self.get(name).filter(|agent| agent.is_selectable()),
            None => self.get("build").into_iter().chain(self.list()).find(|agent| agent.is_selectable()),
        }
    }
}
