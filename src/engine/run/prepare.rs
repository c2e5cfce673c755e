//! The start of a turn: config, trust, history, and what the model is told of its surroundings.

use std::sync::Arc;

use futures_util::future::join_all;

use super::{Flow, Link, Setup, Turn};
use crate::config::{Severity, TrustRequest};
use crate::context::{Scene, SystemContext};
use crate::engine::{Choice, Resolved, lock, take_notices};
use crate::session::{
    Baseline, CallKind, Card, Confirmation, Failure, FailureKind, InputId, Level, Outcome, Parentage, Record,
    Selection, SessionState, SourceValues, Subject,
};

impl Turn {
    pub(super) async fn begin(link: Link) -> Flow<Turn> {
        let (history, resolved) =
            link.unless_cancelled(async { tokio::join!(load_history(&link), resolve(&link)) }).await?;
        let (history, resolved) = (history?, resolved?);
        let session = &link.session;

        // The agent is pinned, so that a later change of default cannot hand the session to a freer one.
        if session.state.borrow().selection.agent.is_none() {
            session.configure(Choice::DefaultAgent).await?;
        }
        let selection = session.state().selection;
        let progress = std::mem::take(&mut *lock(&session.services.progress));
        Ok(Turn {
            setup: Setup::new(&link, &resolved, selection.clone()).await?,
            fetched: link.unless_cancelled(session.workspace.fetched_instructions(&resolved)).await?,
            context: SystemContext::restore(&told(&history)),
            overrides: Selection::default(),
            failed_models: Vec::new(),
            refused_above: u64::MAX,
            opening: None,
            has_replied: false,
            known_errors: Default::default(),
            settled: Default::default(),
            baseline_delay: None,
            progress,
            link,
            selection,
            history,
        })
    }

    /// Follows a change of agent, model or effort. Whether there was one.
    pub(super) async fn select(&mut self) -> Flow<bool> {
        let own = self.link.session.state.borrow().selection.clone();
        if own != std::mem::replace(&mut self.selection, own.clone()) {
            self.overrides = Selection::default();
        }
        let over = self.overrides.clone();
        let effort = if over.model.is_some() { over.effort } else { over.effort.or(own.effort) };
        let wanted = Selection { agent: over.agent.or(own.agent), model: over.model.or(own.model), effort };
        if wanted == self.setup.selection { Ok(false) } else { self.rebuild(wanted).await.map(|()| true) }
    }

    pub(super) async fn rebuild(&mut self, selection: Selection) -> Flow {
        // A choice made in mid-turn may have been checked against a newer config.
        let is_child = self.link.session.is_subagent();
        let newest = Some(self.link.session.workspace.current()).filter(|newest| !is_child && newest.check().is_ok());
        self.setup = Setup::new(&self.link, &newest.unwrap_or_else(|| self.setup.resolved.clone()), selection).await?;
        (self.refused_above, self.settled) = (u64::MAX, Default::default());
        self.context.invalidate();
        Ok(())
    }

    /// After an undo or a redo.
    pub(super) async fn reload_history(&mut self) -> Flow {
        self.link.take_fresh();
        self.history = load_history(&self.link).await?;
        self.context = SystemContext::restore(&told(&self.history));
        self.reconcile().await
    }

    pub(super) fn catch_up(&mut self) {
        append(&mut self.history, self.link.take_fresh());
    }

    pub(super) fn baseline(&self) -> Option<&Baseline> {
        self.history
            .iter()
            .rev()
            .find_map(|record| if let Record::Baseline(baseline) = &**record { Some(baseline) } else { None })
    }

    /// Appends what has changed, or starts a new baseline if the old one cannot serve.
    pub(super) async fn reconcile(&mut self) -> Flow {
        self.catch_up();
        let scene = Scene { env: &self.setup.env, fetched: &self.fetched };
        let record = if self.context.is_intact
            && self.baseline().is_some_and(|baseline| baseline.setup == self.setup.prefix.digest)
        {
            self.context.reconcile(&scene).map(|update| Record::Context { text: update.text, values: update.values })
        } else {
            let first = self.context.initialize(&scene).map_err(|blocked| {
                let causes: Vec<String> = blocked.iter().map(|(key, cause)| format!("{key}: {cause}")).collect();
                Failure::new(FailureKind::Config, format!("Cannot load the model's context.\n{}", causes.join("\n")))
            })?;
            let system = format!("{}\n\n{}", self.setup.prefix.prompt, first.text);
            Some(Record::Baseline(Baseline { setup: self.setup.prefix.digest.clone(), system, values: first.values }))
        };
        if let Some(record) = record {
            self.link.record(record).await?;
            self.catch_up();
        }
        Ok(())
    }
}

/// The records since the last compaction, after those of the parent if this is a fork.
async fn load_history(link: &Link) -> Result<Vec<Arc<Record>>, Failure> {
    let (state, store, mut history) = (link.session.state(), &link.engine.store, Vec::new());
    let mut read = async |of: &SessionState, after: u64, limit: u32| {
        let numbered = (after + 1..).zip(store.records(&of.id, after, limit).await?);
        append(&mut history, numbered.filter(|(seq, _)| !of.undone.hides(*seq)).map(|(_, record)| record).collect());
        Ok::<_, Failure>(())
    };
    if let (Some(Parentage { forked: Some(range), .. }), Some(lineage), 0) =
        (&state.parentage, &link.session.services.lineage, state.history_after)
    {
        read(&lineage.parent.state(), range.start, (range.end - range.start) as u32).await?;
    }
    read(&state, state.history_after, u32::MAX).await?;
    Ok(history)
}

fn append(history: &mut Vec<Arc<Record>>, records: Vec<Arc<Record>>) {
    for record in records {
        match &*record {
            Record::Compacted(compaction) => *history = [std::slice::from_ref(&record), &compaction.kept].concat(),
            Record::TurnEnded { inputs, outcome: Outcome::Declined } => remove_refused_turn(history, inputs),
            _ => history.push(record),
        }
    }
}

/// Removes the prompts in `inputs` and the conversation after them, because the provider would refuse them again.
fn remove_refused_turn(history: &mut Vec<Arc<Record>>, inputs: &[InputId]) {
    let is_refused_prompt =
        |record: &Record| matches!(record, Record::Prompt(prompt) if inputs.contains(&prompt.input));
    let Some(start) = history.iter().position(|record| is_refused_prompt(record)) else { return };
    let mut refused_turn = history.split_off(start);
    let has_tool_calls = refused_turn.iter().any(|record| matches!(**record, Record::Result(_)));
    let has_reports =
        refused_turn.iter().any(|record| matches!(&**record, Record::Prompt(prompt) if !prompt.is_from_user()));
    // The system context and the resets still apply to the rest of the history.
    refused_turn.retain(|record| record.is_reset() || matches!(**record, Record::Context { .. }));
    history.append(&mut refused_turn);
    if has_tool_calls {
        let note = "A request that the provider refused was removed here. Its tool calls may have changed files.";
        history.push(Arc::new(Record::Note(note.into())));
    }
    // Otherwise the model would wait for a report that has already been delivered.
    if has_reports {
        let note = "The report of a background job or subagent was removed here, with a request that the provider \
                    refused. It will not be sent again.";
        history.push(Arc::new(Record::Note(note.into())));
    }
}

/// The values of the context's sources as the model last heard them.
fn told(history: &[Arc<Record>]) -> SourceValues {
    let start = history.iter().rposition(|record| matches!(**record, Record::Baseline(_))).unwrap_or(0);
    let updates = history[start..].iter().filter_map(|record| match &**record {
        Record::Baseline(Baseline { values, .. }) | Record::Context { values, .. } => Some(values.clone()),
        _ => None,
    });
    updates.flatten().collect()
}

/// Reads the config for this turn, and asks once about a checkout that wants more than it has.
async fn resolve(link: &Link) -> Flow<Arc<Resolved>> {
    if let Some(lineage) = &link.session.services.lineage {
        return Ok(lineage.setup.resolved.clone());
    }
    let (workspace, selection) = (&link.session.workspace, link.session.state().selection);
    let models = Vec::from_iter(selection.model.as_deref());
    let (approvals, mut resolved) = tokio::join!(workspace.approvals(), workspace.reload(&models));
    approvals.and(resolved.check())?;
    if let Some(request) = resolved.config.withheld.as_ref().filter(|request| workspace.is_news(&request.digest)) {
        // A cancel is not an answer, so the next turn asks again.
        let unanswered = Unanswered(link, &request.digest);
        let answer = link.ask_user(None, Card::new(CallKind::Other, "Trust"), trust_subject(request)).await;
        drop(unanswered);
        if answer.is_yes() {
            workspace.trust(&request.digest).await?;
            resolved = workspace.reload(&models).await;
            resolved.check()?;
        }
    }
    link.engine.provide(&link.session, &resolved);
    let servers = link.session.servers();
    let settled = join_all(servers.iter().map(|server| server.settle()).collect::<Vec<_>>());
    tokio::join!(settled, workspace.fetched_instructions(&resolved));
    link.session.reloaded();

    let mut warnings: Vec<String> = resolved.config.problems_of(Severity::Warning).map(ToString::to_string).collect();
    warnings.append(&mut lock(&workspace.troubles));
    warnings.splice(..0, take_notices());
    for server in &servers {
        let troubles = server.trouble().into_iter().chain(
            server.catalog().warnings.iter().map(|warning| format!("has a fault: {warning}")).collect::<Vec<_>>(),
        );
        warnings.extend(troubles.map(|trouble| format!("The MCP server `{}` {trouble}.", server.spec.name)));
    }
    warnings
        .iter()
        .filter(|warning| workspace.is_news(warning))
        .take(10)
        .for_each(|warning| link.notice(Level::Warning, warning));
    if link.cancel.is_cancelled() { Err(Outcome::Cancelled) } else { Ok(resolved) }
}

struct Unanswered<'a>(&'a Link, &'a str);

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if self.0.cancel.is_cancelled() {
            self.0.session.workspace.forget(self.1);
        }
    }
}

fn trust_subject(request: &TrustRequest) -> Subject {
    Subject::Confirmation(Confirmation {
        title: "Trust this project's config?".into(),
        body: format!(
            "These settings could run a program, send your key elsewhere or loosen a rule:\n\n{}\n\nA rule that only tightens applies either way.",
            request.wants.join("\n")
        ),
        yes: "Trust it".into(),
        no: "Go on without them".into(),
        unattended: "Going on without them. To apply them, run `sculler trust`.".into(),
    })
}
