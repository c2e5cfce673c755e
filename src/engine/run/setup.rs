//! The agent, model and tools of a step.

use std::sync::Arc;

use super::{Flow, Link};
use crate::agent::Agent;
use crate::config::{self, Effect, Mode};
use crate::engine::{Resolved, lock};
use crate::host::process::SearchPath;
use crate::host::resolve;
use crate::permission::Policy;
use crate::provider::{Model, Providers};
use crate::session::{Failure, Selection, ToolSpec};
use crate::text;
use crate::tool::{self, Environment, Offered};

const DEFAULT_DEPTH: u32 = 3;

pub struct Setup {
    pub resolved: Arc<Resolved>,
    /// What this was made from.
    pub selection: Selection,
    pub agent: Arc<Agent>,
    pub model: Model,
    pub variant: Option<String>,
    /// The tools that the agent may call.
    pub tools: Vec<Arc<Offered>>,
    pub prefix: Arc<Prefix>,
    pub env: Arc<Environment>,
}

/// The start of each request. A fork has its parent's, whatever it may really call.
pub struct Prefix {
    pub prompt: String,
    pub specs: Vec<ToolSpec>,
    pub spec_bytes: usize,
    pub digest: String,
}

impl Setup {
    pub async fn new(link: &Link, resolved: &Arc<Resolved>, selection: Selection) -> Flow<Arc<Setup>> {
        let session = &link.session;
        let agent = resolved.agent_in_force(&selection)?.clone();
        let forked = session.services.lineage.as_ref().filter(|lineage| lineage.is_fork).map(|lineage| &lineage.setup);
        let (reference, variant) = resolved.model_in_force(&selection, Some(&agent)).ok_or_else(Providers::no_model)?;
        let tuning = &forked.map_or(&agent, |parent| &parent.agent).settings;
        let mut model =
            link.unless_cancelled(resolved.providers.resolve(&reference, variant.as_deref(), tuning)).await??;
        model.window =
            lock(&session.workspace.windows).get(&reference).map_or(model.window, |learnt| model.window.min(*learnt));

        let env = Environment {
            session: session.id.clone(),
            config: resolved.config.clone(),
            policy: Arc::new(policy(link, resolved, &agent)?),
            toolset: agent.settings.toolset.clone(),
            servers: session.servers(),
            window: model.window,
            prefers_patches: is_trained_on_patches(&model),
            processes: link.engine.processes.clone(),
            memory: session.services.memory.clone(),
            journal: link.engine.journal(session),
            hidden_variables: [resolved.providers.key_variables(), model.key_variables.clone()].concat(),
        };
        let may_go_deeper =
            session.ancestry().count() as u32 <= resolved.config.settings.subagent_depth.unwrap_or(DEFAULT_DEPTH);
        let listed = subagents(resolved, &env.policy).filter(|agent| may_go_deeper && !agent.is_hidden());
        let listed: Vec<_> = listed
            .map(|agent| {
                (
                    agent.name.as_str(),
                    agent.settings.description.as_deref().unwrap_or("Use it only if the user names it."),
                )
            })
            .collect();
        let tools = if model.calls_tools { tool::offered(&env, &listed) } else { Vec::new() };

        if tools.iter().any(|tool| tool.spec.name == "bash") {
            SearchPath::prefetch();
        }

        let prompt = agent.build_system_prompt(lock(&session.services.client_prompt).as_ref());
        let prefix =
            forked.map_or_else(|| Arc::new(Prefix::new(&agent, &prompt, &tools)), |parent| parent.prefix.clone());
        let setup = Arc::new(Setup {
            resolved: resolved.clone(),
            selection,
            agent,
            model,
            variant,
            tools,
            prefix,
            env: Arc::new(env),
        });
        lock(&link.delegation).setup = Some(setup.clone());
        Ok(setup)
    }

    /// Models get the case of a name wrong, or put a namespace before it.
    pub fn tool(&self, name: &str) -> Option<&Arc<Offered>> {
        let exact = self.tools.iter().find(|tool| tool.spec.name == name);
        exact.or_else(|| {
            self.tools.iter().find(|tool| tool.spec.name.eq_ignore_ascii_case(name.trim_start_matches("functions.")))
        })
    }
}

impl Prefix {
    fn new(agent: &Agent, prompt: &str, tools: &[Arc<Offered>]) -> Prefix {
        let specs: Vec<ToolSpec> = tools.iter().map(|tool| tool.spec.clone()).collect();
        let encoded = serde_json::to_string(&specs).unwrap_or_default();
        let digest = text::digest(format!("{}\n{prompt}\n{encoded}", agent.name));
        Prefix { prompt: prompt.trim_end().into(), specs, spec_bytes: encoded.len(), digest }
    }
}

/// OpenAI's models from GPT-5 on, but not the open ones. A deployment may have any name, so both names count.
fn is_trained_on_patches(model: &Model) -> bool {
    let id = model.reference.split_once('/').map_or("", |(_provider, id)| id);
    [id, &model.wire_id].map(str::to_lowercase).iter().any(|id| {
        let version = id.split_once("gpt-").map(|(_, version)| version);
        version.is_some_and(|version| version.starts_with(|first| ('5'..='9').contains(&first)))
    })
}

/// The agents that the holder of `policy` may start.
pub fn subagents<'a>(resolved: &'a Resolved, policy: &'a Policy) -> impl Iterator<Item = &'a Arc<Agent>> {
    resolved
        .agents
        .list()
        .filter(|agent| agent.mode() != Mode::Primary && policy.judge("task", &agent.name).effect != Effect::Deny)
}

fn policy(link: &Link, resolved: &Resolved, agent: &Agent) -> Result<Policy, Failure> {
    let (session, state, config) = (&link.session, link.session.state(), &resolved.config);
    let rules = config::session_rules(&state.permission, &link.engine.dirs).map_err(Failure::invalid)?;
    let of = |agent: &Agent| session.workspace.policy(config, agent, &state.folders).with_session_rules(rules.clone());
    let own = resolved.agent_in_force(&state.selection)?;
    let mut policy = match &session.services.lineage {
        Some(lineage) => of(agent).under(lineage.setup.env.policy.clone()).for_subagent(),
        // A command that names another agent is no way out of plan mode.
        None if own.name != agent.name => of(agent).under(Arc::new(of(own))),
        None => of(agent),
    };
    let skills = config::skills(config, &link.engine.dirs, &state.cwd);
    policy.readable.extend(skills.into_iter().map(|skill| skill.real_folder));
    policy.readable.extend(tool::references(config, &link.engine.dirs).map(|reference| resolve(&reference.path)));
    Ok(policy)
}
