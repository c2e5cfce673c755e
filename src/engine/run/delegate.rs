//! Subagents. A child is an ordinary session, opened for one piece of work and closed after it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::setup::subagents;
use super::{Link, Setup};
use crate::engine::services::Services;
use crate::engine::{Engine, Session, lock};
use crate::provider::split_reference;
use crate::session::{
    CallId, Delivery, Input, Outcome, Output, Parentage, Part, Preview, Record, Selection, SessionId, SessionState,
    Task, task_report,
};
use crate::text;
use crate::tool::{Context, Delegate, Job, ToolError, ToolResult};

const DEFAULT_LIMIT: u16 = 8;
const DEFAULT_TIMEOUT_MS: u64 = 600_000;
const CLOSING_TIME: Duration = Duration::from_secs(1);

const FORK_BRIEF: &str = "You are now a subagent, forked from the conversation above. Do only this task, start no subagent, \
    and end with a report: it is all that the other agent will see.";

/// What a child has from the session that started it.
pub struct Lineage {
    pub parent: Session,
    pub setup: Arc<Setup>,
    pub is_fork: bool,
}

/// What a turn's `task` calls need to know of it.
#[derive(Default)]
pub struct Delegation {
    pub setup: Option<Arc<Setup>>,
    /// The records of the last request.
    pub prefix: Range<u64>,
    /// The calls that the user made through a command or a mention, and the model that each asks for.
    pub by_user: HashMap<CallId, Option<String>>,
}

impl Link {
    pub(super) async fn delegate_task(&self, task: Delegate, cx: &Context<'_>) -> ToolResult {
        let setup = lock(&self.delegation).setup.clone().ok_or("No turn is running.")?;
        let earlier = match task.task_id.as_deref().filter(|id| !id.is_empty()) {
            Some(id) => Some(self.own_child(&id.into()).await?),
            None => None,
        };
        let agent = earlier
            .as_ref()
            .and_then(|child| child.selection.agent.clone())
            .unwrap_or_else(|| task.subagent_type.clone());
        self.authorize_agent(&agent, &setup, &task, cx).await?;

        let mut prompt = task.prompt.clone();
        if let Some(child) = &earlier
            && self.steer_child(&child.id, &prompt, cx).await?
        {
            return Ok(Output::text(task_report(&child.id, None)));
        }
        let is_new = earlier.is_none();
        let state = match earlier {
            Some(state) => state,
            None => self.new_child(&agent, &task, &setup, cx)?,
        };
        let is_fork = state.parentage.as_ref().is_some_and(|parentage| parentage.forked.is_some());
        if is_new && is_fork {
            prompt = format!("{}\n{prompt}", text::tagged("system-reminder", &[], FORK_BRIEF));
        }
        let store_start = async {
            if is_new {
                self.engine.store.create(state.clone()).await?;
            }
            cx.begin().await
        };
        // The writes of parallel calls can finish in any order. The lock is first-in, first-out, and restores theirs.
        let (start_order_guard, stored) = tokio::join!(biased; self.subagent_start_order.lock(), store_start);
        stored?;
        let job = self.session.services.memory.jobs.start(state.id.to_string(), &cx.call.card.title, true)?;
        if cx.cancel.is_cancelled() {
            job.stop.cancel();
        }
        let started = Task {
            child: state.id.clone(),
            call: cx.call.id.clone(),
            agent,
            title: text::headline(&task.description, 100),
            prompt: task.prompt,
        };
        let lineage = Lineage { parent: self.session.clone(), setup: setup.clone(), is_fork };
        let child = self.engine.start(state, self.session.workspace.clone(), Services::for_child(lineage));
        let (id, (began, has_begun), (done, mut report)) = (child.id.clone(), oneshot::channel(), oneshot::channel());
        let work = Work {
            engine: self.engine.clone(),
            parent: self.session.clone(),
            setup: setup.clone(),
            child,
            job,
            opens_fork: is_new && is_fork,
        };
        tokio::spawn(work.supervise(started, prompt, began, done));
        drop(start_order_guard);

        // A child's time counts from when it gets a slot.
        let limit =
            Duration::from_millis(setup.resolved.config.settings.subagent_timeout.unwrap_or(DEFAULT_TIMEOUT_MS));
        let mut end = None;
        if !task.background {
            let _ = has_begun.await;
            end = tokio::time::timeout(limit, &mut report).await.ok().and_then(Result::ok);
        }
        // Closing first means that the report goes either here or to the inbox, and never to both.
        report.close();
        match end.or_else(|| report.try_recv().ok()) {
            Some((Outcome::Done | Outcome::MaxSteps, text)) => Ok(Output::text(text)),
            Some((_, text)) => Err(text.into()),
            None => Ok(Output::text(task_report(&id, None))),
        }
    }

    async fn own_child(&self, id: &SessionId) -> Result<SessionState, ToolError> {
        let state = self.engine.state(id).await.ok();
        let own =
            state.filter(|state| state.parentage.as_ref().is_some_and(|parentage| parentage.parent == self.session.id));
        Ok(own.ok_or_else(|| {
            format!(
                "You have no subagent with the task_id `{}`. Leave it out to start a new one.",
                text::shorten(id.as_str(), 60)
            )
        })?)
    }

    async fn authorize_agent(
        &self,
        agent: &str,
        setup: &Setup,
        task: &Delegate,
        cx: &Context<'_>,
    ) -> Result<(), ToolError> {
        let verdict = cx.policy().judge("task", agent);
        if lock(&self.delegation).by_user.contains_key(&cx.call.id) {
            setup.resolved.agent(agent)?;
            return Context::refuse_denied(&[verdict]);
        }
        let usable = || subagents(&setup.resolved, cx.policy());
        if !usable().any(|known| known.name == agent) {
            let names: Vec<&str> =
                usable().filter(|known| !known.is_hidden()).map(|known| known.name.as_str()).collect();
            return Err(format!(
                "`{}` is not a subagent that you may use. Use one of: {}.",
                text::shorten(agent, 60),
                names.join(", ")
            )
            .into());
        }
        cx.authorize(&[verdict], || Preview::Command(task.prompt.clone())).await
    }

    /// True if the child is at work and has taken the prompt. Otherwise it is closed when this returns.
    async fn steer_child(&self, id: &SessionId, prompt: &str, cx: &Context<'_>) -> Result<bool, ToolError> {
        let steer = Input::new(Delivery::Steer, vec![Part::Text(prompt.into())]);
        if let Ok(child) = self.engine.session(id)
            && child.submit_if_running(steer).await.unwrap_or(false)
        {
            return Ok(true);
        }
        let jobs = self.session.services.memory.jobs.all();
        // One that is closing is gone in a moment. One that waits for a slot or for its own children is not.
        if let Some(job) = jobs.iter().find(|job| job.id == id.as_str() && job.is_running())
            && cx.unless_cancelled(tokio::time::timeout(CLOSING_TIME, job.ended())).await?.is_err()
        {
            return Err("That subagent is waiting for other work, and has not been given this prompt. Send it again after its report.".into());
        }
        Ok(false)
    }

    fn new_child(&self, agent: &str, task: &Delegate, setup: &Setup, cx: &Context) -> Result<SessionState, ToolError> {
        if task.fork && self.session.services.lineage.as_ref().is_some_and(|lineage| lineage.is_fork) {
            return Err("A fork cannot fork.".into());
        }
        let delegation = lock(&self.delegation);
        let has_own_model = !task.fork && setup.resolved.agent(agent)?.settings.model.is_some();
        let (model, effort) = match delegation.by_user.get(&cx.call.id).and_then(Option::as_deref).map(split_reference)
        {
            Some((model, variant)) => (Some(model.to_owned()), variant.map(Into::into)),
            None if has_own_model => (None, None),
            None => (Some(setup.model.reference.clone()), setup.variant.clone()),
        };
        let parent = self.session.state();
        Ok(SessionState {
            parentage: Some(Parentage { parent: parent.id, forked: task.fork.then(|| delegation.prefix.clone()) }),
            title: Some(text::headline(&cx.call.card.title, 100)),
            selection: Selection { agent: Some(agent.into()), model, effort },
            ..SessionState::new(parent.cwd, parent.folders)
        })
    }
}

struct Work {
    engine: Arc<Engine>,
    parent: Session,
    setup: Arc<Setup>,
    child: Session,
    job: Arc<Job>,
    opens_fork: bool,
}

impl Work {
    /// Sees one piece of work through, whether or not the call that started it still waits.
    async fn supervise(
        self,
        task: Task,
        prompt: String,
        began: oneshot::Sender<()>,
        caller: oneshot::Sender<(Outcome, String)>,
    ) {
        let (outcome, answer) = self.run(task, prompt, began).await.unwrap_or_else(|outcome| (outcome, String::new()));
        self.engine.close(&self.child.id).await;
        let report = task_report(&self.child.id, Some((&outcome, &self.setup.env.clip(&answer))));
        let unheard = caller
            .send((outcome.clone(), report))
            .err()
            .map(|(_, report)| Input::new(Delivery::Steer, vec![Part::Report(report)]));
        self.parent.end_task(self.job, outcome, unheard);
    }

    async fn run(&self, task: Task, prompt: String, began: oneshot::Sender<()>) -> Result<(Outcome, String), Outcome> {
        let limit = self.setup.resolved.config.settings.subagent_limit.map_or(DEFAULT_LIMIT, Into::into);
        let slot = self.parent.services.slots(limit).acquire_owned();
        let (started, slot) = tokio::join!(
            self.parent.commit(vec![Arc::new(Record::TaskStarted(task))]),
            self.job.stop.run_until_cancelled(slot)
        );
        let _slot = started.map(|()| slot)?.ok_or(Outcome::Cancelled)?;
        let _ = began.send(());
        if self.opens_fork {
            self.child.commit(vec![Arc::new(Record::Forked)]).await?;
        }
        self.child.submit(Input::new(Delivery::Queue, vec![Part::Text(prompt)])).await?;
        let mut idle = std::pin::pin!(self.child.when_idle());
        let end = match self.job.stop.run_until_cancelled(&mut idle).await {
            Some(end) => end,
            None => {
                self.child.cancel();
                idle.await.map(|(_, words)| (Outcome::Cancelled, words))
            }
        };
        end.map_err(|_| Outcome::Cancelled)
    }
}
