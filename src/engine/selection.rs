//! Which agent, model and effort are in force. The menus and the run both get their answer here.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Engine, Resolved};
use crate::agent::Agent;
use crate::provider::split_reference;
use crate::session::{Choices, Failure, FailureKind, Menu, MenuItem, Selection, SessionId};

/// The effort that leaves the choice to the agent and the provider.
const DEFAULT_EFFORT: &str = "default";

#[derive(Clone, Debug)]
pub enum Choice {
    Agent(String),
    /// Makes the agent that is in force the session's own.
    DefaultAgent,
    /// `provider/model`, with an optional `#variant`.
    Model(String),
    Effort(String),
}

impl Choice {
    pub(super) fn model(&self) -> Option<&str> {
        if let Choice::Model(model) = self { Some(model) } else { None }
    }
}

impl Engine {
    /// The menus that a new session, or the stored session `session_id`, would have in `cwd`. Opens no session.
    pub async fn preview_choices(
        &self,
        cwd: &Path,
        additional_directories: &[PathBuf],
        session_id: Option<&SessionId>,
    ) -> Result<Choices, Failure> {
        let workspace = self.workspace(cwd)?;
        super::checked_folders(additional_directories)?;
        let selection = match session_id {
            Some(session_id) => self.root_state(session_id).await?.selection,
            None => Selection::default(),
        };
        Ok(workspace.reload(&Vec::from_iter(selection.model.as_deref())).await.choices(&selection))
    }
}

impl Resolved {
    pub fn agent(&self, name: &str) -> Result<&Arc<Agent>, Failure> {
        self.agents.get(name).ok_or_else(|| self.unselectable(name))
    }

    pub(super) fn selectable_agent(&self, name: &str) -> Result<&Arc<Agent>, Failure> {
        self.agents.get(name).filter(|agent| agent.is_selectable()).ok_or_else(|| self.unselectable(name))
    }

    /// Fails if `default_agent` names an agent that cannot be selected, or if no agent can.
    pub fn get_default_agent(&self) -> Result<&Arc<Agent>, Failure> {
        self.agents.default_agent().ok_or_else(|| {
            let settings = &self.config.settings;
            let Some(name) = &settings.default_agent else {
                return Failure::invalid("The config leaves no agent that can be selected.");
            };
            let cause = match self.agents.get(name) {
                Some(agent) if agent.is_hidden() => "is hidden",
                Some(_) => "is a subagent",
                None if settings.agent.contains_key(name) => "is disabled",
                None => "is not defined",
            };
            let names = self.list_selectable_names();
            let message = format!("`default_agent` is `{name}`, which {cause}. Correct it, or select one of: {names}.");
            Failure::new(FailureKind::Config, message)
        })
    }

    fn list_selectable_names(&self) -> String {
        let selectable = self.agents.list().filter(|agent| agent.is_selectable());
        selectable.map(|agent| agent.name.as_str()).collect::<Vec<_>>().join(", ")
    }

    fn unselectable(&self, name: &str) -> Failure {
        Failure::invalid(format!(
            "There is no agent `{name}` to select. Pick one of: {}.",
            self.list_selectable_names()
        ))
    }

    /// A chosen agent that has gone is an error, because any stand-in could be allowed more.
    pub fn agent_in_force(&self, selection: &Selection) -> Result<&Arc<Agent>, Failure> {
        match &selection.agent {
            Some(name) => self.agent(name),
            None => self.get_default_agent(),
        }
    }

    /// The model and its variant: the user's choice, else the agent's, else the default.
    pub(super) fn model_in_force(
        &self,
        selection: &Selection,
        agent: Option<&Agent>,
    ) -> Option<(String, Option<String>)> {
        let settings = agent.map(|agent| &agent.settings);
        let agents_model = settings.and_then(|settings| settings.model.clone());
        let reference =
            selection.model.clone().or_else(|| agents_model.clone()).or_else(|| self.providers.default_model())?;
        let (model, variant) = split_reference(&reference);
        let fits = |variant: &String| {
            agents_model.as_ref() == Some(&reference) || self.providers.efforts(model).contains(variant)
        };
        let agents_variant = || settings?.variant.clone().filter(fits);
        Some((
            model.to_owned(),
            selection.effort.clone().or_else(|| variant.map(str::to_owned)).or_else(agents_variant),
        ))
    }

    pub(super) fn choose(&self, selection: &Selection, choice: &Choice) -> Result<Selection, Failure> {
        let mut next = selection.clone();
        match choice {
            Choice::Agent(name) => {
                if self.selectable_agent(name)?.settings.model.is_some() {
                    (next.model, next.effort) = (None, None);
                }
                next.agent = Some(name.clone());
            }
            Choice::DefaultAgent => next.agent = Some(self.agent_in_force(selection)?.name.clone()),
            Choice::Model(reference) => {
                let (model, variant) = split_reference(reference);
                self.providers.check(model)?;
                let kept = next.effort.filter(|effort| self.providers.efforts(model).contains(effort));
                (next.model, next.effort) = (Some(model.to_owned()), variant.map(str::to_owned).or(kept));
            }
            Choice::Effort(effort) => next.effort = Some(effort.clone()).filter(|effort| effort != DEFAULT_EFFORT),
        }
        if let Some((model, Some(variant))) =
            self.model_in_force(&next, self.agent_in_force(&next).ok().map(|agent| &**agent))
            && next.effort != selection.effort
        {
            self.providers.check_variant(&model, &variant)?;
        }
        Ok(next)
    }

    pub fn choices(&self, selection: &Selection) -> Choices {
        let agent = self.agent_in_force(selection).ok();
        let (model, variant) = self.model_in_force(selection, agent.map(|agent| &**agent)).unwrap_or_default();
        let plain = |id: String| MenuItem { id, description: None };
        let agents = self.agents.list().filter(|agent| agent.is_selectable());
        let agents =
            agents.map(|agent| MenuItem { id: agent.name.clone(), description: agent.settings.description.clone() });
        let efforts = [DEFAULT_EFFORT.to_owned()].into_iter().chain(self.providers.efforts(&model)).map(plain);
        let agent_name =
            selection.agent.as_ref().or(agent.map(|agent| &agent.name)).or(self.config.settings.default_agent.as_ref());
        Choices {
            agent: menu(agent_name.cloned().unwrap_or_default(), agents),
            effort: menu(variant.unwrap_or_else(|| DEFAULT_EFFORT.into()), efforts),
            model: menu(model, self.providers.listed().into_iter().map(plain)),
        }
    }
}

fn menu(current: String, items: impl Iterator<Item = MenuItem>) -> Menu {
    let mut items: Vec<MenuItem> = items.collect();
    if !current.is_empty() && !items.iter().any(|item| item.id == current) {
        items.insert(0, MenuItem { id: current.clone(), description: None });
    }
    Menu { current, items }
}
