//! The only writer of a session's state. It commits before it tells anyone, and never waits for the client.

use std::sync::Arc;

use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::handle::{Message, Reply};
use super::inbox::Inbox;
use super::repair::{repair, repair_tasks};
use super::services::Services;
use super::status::Status;
use super::{Choice, Engine, Session, Workspace, is_same_directory, run, running_elsewhere, unknown_session};
use crate::session::{
    Choices, Delivery, Event, Failure, Input, InputId, Level, Live, MenuItem, Outcome, Prompt, Record, SessionState,
};
use crate::store::{Commit, SessionLock};
use crate::text;

pub fn spawn(engine: Arc<Engine>, state: SessionState, workspace: Arc<Workspace>, services: Services) -> Session {
    let (mailbox, messages) = mpsc::unbounded_channel();
    let id = state.id.clone();
    let (state, published) = watch::channel(state);
    let (status, published_status) = watch::channel(Status::default());
    let (outbox, owner) = (engine.outbox.clone(), id.clone());
    services.memory.jobs.observe(Arc::new(move |job| outbox.emit(&owner, Event::Job(job))));
    let session =
        Session { id, workspace, mailbox, state: published, status: published_status, services: Arc::new(services) };
    let announced = (if session.is_subagent() { Choices::default() } else { session.choices() }, Vec::new());
    let (inbox, claim, turn, closing, idlers) = Default::default();
    let last = (Outcome::Done, String::new());
    let actor =
        Actor { engine, session: session.clone(), state, announced, inbox, claim, turn, closing, idlers, last, status };
    tokio::spawn(actor.serve(messages));
    session
}

struct Actor {
    engine: Arc<Engine>,
    session: Session,
    state: watch::Sender<SessionState>,
    /// The menus as the client last heard of them.
    announced: (Choices, Vec<MenuItem>),
    inbox: Inbox,
    /// Held only while there is work, so that two editors can take turns with one session.
    /// A subagent has no lock of its own: its root's covers it.
    claim: Option<Option<SessionLock>>,
    /// Cancels the running turn.
    turn: Option<CancellationToken>,
    closing: Option<Reply<()>>,
    idlers: Vec<Reply<(Outcome, String)>>,
    /// How the last turn ended, and the last words of the model.
    last: (Outcome, String),
    status: watch::Sender<Status>,
}

impl Actor {
    async fn serve(mut self, mut messages: mpsc::UnboundedReceiver<Message>) {
        while let Some(message) = messages.recv().await {
            self.handle(message).await;
            if self.publish_status() {
                continue;
            }
            self.claim = None;
            self.idlers.drain(..).for_each(|reply| drop(reply.send(Ok(self.last.clone()))));
            if let Some(reply) = self.closing.take() {
                self.session.services.stop();
                return drop(reply.send(Ok(())));
            }
        }
    }

    async fn handle(&mut self, message: Message) {
        match message {
            Message::Submit { only_if_running: true, reply, .. } if !self.is_running() => drop(reply.send(Ok(false))),
            Message::Submit { input, reply, .. } => {
                drop(reply.send(self.submit(input).await));
                // The client must learn the input's id before it hears of its end, and a commit does not always have to wait.
                // On the one thread, this lets the task that answers the client run first.
                tokio::task::yield_now().await;
            }
            Message::Tell(news) => drop(self.accept(Commit { accepted: Some(news.into()), ..Commit::default() }).await),
            Message::EndTask(job, outcome, report) => {
                // Whoever stopped a child does not want it to wake its parent.
                let is_stopped = job.stop.is_cancelled() || outcome == Outcome::Cancelled;
                let report = report
                    .map(|report| if is_stopped { Input { delivery: Delivery::Aside, ..report } } else { report });
                let how = if outcome == Outcome::Done { "completed" } else { "ended early" };
                let ended = Record::TaskEnded { child: job.id.as_str().into(), outcome };
                let _ = self
                    .accept(Commit { records: vec![ended.into()], accepted: report.map(Arc::new), ..Commit::default() })
                    .await;
                job.finish(how.into());
            }
            Message::WhenIdle(reply) => self.idlers.push(reply),
            Message::Withdraw(input, reply) => drop(reply.send(self.withdraw(input).await)),
            Message::Waiting(reply) => drop(reply.send(Ok(self.inbox.waiting()))),
            Message::Configure(choices, reply) => {
                drop(reply.send(self.configure(choices).await.inspect(|()| _ = self.announce())))
            }
            Message::ConfigureSilently(choice, reply) => {
                let result = self.configure(vec![choice]).await;
                self.announced.0 = self.session.choices();
                drop(reply.send(result))
            }
            Message::Commit(records, reply) => {
                drop(reply.send(self.commit(Commit { records, ..Commit::default() }).await))
            }
            Message::Recover(reply) => drop(reply.send(self.try_claim().await.map(drop))),
            Message::Reserve(reply) => drop(reply.send(self.reserve().await)),
            Message::Announce => _ = self.announce(),
            Message::Reloaded => {
                if self.announce() {
                    self.engine.announce(&self.session.workspace);
                }
            }
            Message::SetFolders(folders) => self.state.send_modify(|state| state.folders = folders),
            Message::Cancel => self.cancel(),
            Message::Close(reply) => {
                self.cancel();
                self.closing = Some(reply);
            }
            Message::TakeInput(reply) => {
                if self.is_running() {
                    self.inbox.take_steers();
                }
                drop(reply.send(Ok(self.inbox.due())));
            }
            Message::EndTurn(outcome, reply) => {
                self.end_turn(outcome).await;
                drop(reply.send(Ok(self.turn.clone())));
            }
        }
    }

    /// Whether there is work.
    fn publish_status(&self) -> bool {
        let is_busy = self.turn.is_some() || self.session.services.has_subagents();
        let waiting = self.inbox.waiting();
        let before = self.status.send_replace(Status { is_busy, waiting: waiting.clone() });
        if !waiting.iter().map(|input| &input.id).eq(before.waiting.iter().map(|input| &input.id)) {
            self.emit(Event::Waiting(waiting));
        }
        if is_busy != before.is_busy {
            self.emit(if is_busy { Event::Busy } else { Event::Idle });
        }
        is_busy
    }

    fn is_running(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| !turn.is_cancelled())
    }

    async fn submit(&mut self, input: Input) -> Result<bool, Failure> {
        if self.closing.is_some() {
            return Err(unknown_session(&self.session.id));
        }
        let limits = self.session.workspace.current().config.settings.attachment.image;
        let input = Arc::new(self.inbox.admit(input, limits).await?);
        let was_running = self.is_running();
        self.accept(Commit { accepted: Some(input), ..Commit::default() }).await.map(|()| was_running)
    }

    /// Commits, and starts a run if there is input for one.
    async fn accept(&mut self, commit: Commit) -> Result<(), Failure> {
        self.commit(commit).await?;
        if self.turn.is_none() && self.begin_turn() {
            tokio::spawn(run::run(self.engine.clone(), self.session.clone(), self.turn.clone()));
        }
        Ok(())
    }

    async fn reserve(&mut self) -> Result<CancellationToken, Failure> {
        if self.turn.is_some() || self.session.services.has_subagents() {
            return Err(Failure::invalid("The session is at work. Stop it first, or wait for it to end."));
        }
        self.claim().await?;
        Ok(self.turn.insert(CancellationToken::new()).clone())
    }

    fn begin_turn(&mut self) -> bool {
        self.turn = (self.closing.is_none() && self.inbox.begin_turn()).then(CancellationToken::new);
        self.turn.is_some()
    }

    async fn withdraw(&mut self, id: InputId) -> Result<bool, Failure> {
        if !self.inbox.waiting().iter().any(|input| input.id == id) {
            return Ok(false);
        }
        self.commit(Commit { settled: vec![id.clone()], ..Commit::default() }).await?;
        self.emit(Event::Shelved(vec![id]));
        Ok(true)
    }

    async fn configure(&mut self, choices: Vec<Choice>) -> Result<(), Failure> {
        self.claim().await?;
        let workspace = &self.session.workspace;
        let mut selection = self.state.borrow().selection.clone();
        for choice in choices {
            // The config may have gained the agent or model since it was last read.
            selection = match workspace.current().choose(&selection, &choice) {
                Ok(selection) => selection,
                Err(_) => workspace.reload(&Vec::from_iter(choice.model())).await.choose(&selection, &choice)?,
            };
        }
        self.commit(Commit { records: vec![Arc::new(Record::Selected(selection))], ..Commit::default() }).await?;
        Ok(())
    }

    /// Whether a menu has changed.
    fn announce(&mut self) -> bool {
        let (choices, commands) = (self.session.choices(), self.session.commands());
        if choices != self.announced.0 {
            self.emit(Event::Choices(Arc::new(choices.clone())));
        }
        if commands != self.announced.1 {
            self.emit(Event::Commands(Arc::new(commands.clone())));
        }
        std::mem::replace(&mut self.announced, (choices, commands)) != self.announced
    }

    fn cancel(&mut self) {
        self.turn.iter().for_each(CancellationToken::cancel);
        self.session.services.memory.jobs.all().iter().filter(|job| job.is_subagent).for_each(|job| job.stop.cancel());
        let shelved = self.inbox.shelve();
        if !shelved.is_empty() {
            let text =
                format!("Kept {}, to be sent along with your next one.", text::count(shelved.len(), "waiting prompt"));
            self.emit(Event::Live(Live::Notice { level: Level::Info, text }));
            self.emit(Event::Shelved(shelved));
        }
    }

    /// Ends the turn and begins the next if any input is left, as one decision.
    async fn end_turn(&mut self, outcome: Outcome) {
        let outcome =
            if self.turn.as_ref().is_some_and(CancellationToken::is_cancelled) { Outcome::Cancelled } else { outcome };
        // Input that the turn took and never reached still joins the conversation.
        let prompt = |input: Arc<Input>| Record::Prompt(Prompt::unscreened(&input));
        let unsent: Vec<Record> = self.inbox.due().into_iter().map(prompt).collect();
        let mut state = self.state.borrow().clone();
        unsent.iter().for_each(|record| state.apply(record));
        self.last.0 = outcome.clone();
        let mut records = repair(&state, outcome);
        records.splice(state.open_calls.len()..state.open_calls.len(), unsent);

        match self.commit(Commit { records: records.into_iter().map(Arc::new).collect(), ..Commit::default() }).await {
            Ok(()) => {
                self.begin_turn();
            }
            // The store has the turn as still open, and the next claim repairs it like a crash.
            Err(failure) => {
                (self.turn, self.last.0) = (None, failure.clone().into());
                let inputs = state.open_inputs.into_iter().chain(self.inbox.shelve()).collect();
                self.emit(Event::Live(Live::Aborted { inputs, failure }));
            }
        }
    }

    async fn claim(&mut self) -> Result<(), Failure> {
        // Another process lets go just after it tells its client that the turn has ended.
        for pause in [1, 10, 100, 400, 0] {
            if self.try_claim().await? {
                return Ok(());
            }
            tokio::time::sleep(std::time::Duration::from_millis(pause)).await;
        }
        Err(running_elsewhere())
    }

    /// Takes the lock, catches up with what other processes stored, and repairs what a dead one left.
    async fn try_claim(&mut self) -> Result<bool, Failure> {
        if self.claim.is_some() {
            return Ok(true);
        }
        let (id, store) = (&self.session.id, &self.engine.store);
        let lock = if self.session.is_subagent() { None } else { store.try_lock(id)? };
        if lock.is_none() && !self.session.is_subagent() {
            return Ok(false);
        }
        let (stored, waiting) = store.load(id).await?.ok_or_else(|| unknown_session(id))?;
        if !self.session.is_subagent() && !is_same_directory(&stored.cwd, &self.session.workspace.cwd) {
            let cwd = stored.cwd.display();
            return Err(Failure::invalid(format!("Session `{id}` was moved to {cwd}. Open it again there.")));
        }
        let crash = Failure::internal("Sculler stopped in the middle of this turn.");
        let records = [repair(&stored, crash.into()), repair_tasks(&stored)].concat();
        self.state.send_modify(|state| {
            *state = SessionState { cwd: state.cwd.clone(), folders: state.folders.clone(), ..stored }
        });
        self.inbox = Inbox::restore(waiting);
        if !records.is_empty() {
            // No client has seen these calls running, so none is told that they stopped.
            self.write(Commit { records: records.into_iter().map(Arc::new).collect(), ..Commit::default() }).await?;
        }
        self.claim = Some(lock);
        Ok(true)
    }

    async fn commit(&mut self, commit: Commit) -> Result<(), Failure> {
        self.claim().await?;
        let (records, first) = (commit.records.clone(), self.state.borrow().seq + 1);
        let before = self.session.state();
        self.write(commit).await?;
        for (seq, record) in (first..).zip(records) {
            let words = match &*record {
                _ if !self.session.is_subagent() => String::new(),
                Record::Reply(reply) => reply.text(),
                Record::Said { text, .. } => text.clone(),
                _ => String::new(),
            };
            if !words.trim().is_empty() {
                self.last.1 = words;
            }
            self.emit(Event::Stored { seq, record });
        }
        let now = self.state.borrow();
        if let Some(title) = now.title.clone().filter(|_| now.title != before.title) {
            self.emit(Event::Live(Live::Title(title)));
        }
        if (now.usage, now.window) != (before.usage, before.window) && now.window > 0 {
            self.emit(Event::Live(now.usage_event()));
        }
        Ok(())
    }

    async fn write(&mut self, mut commit: Commit) -> Result<(), Failure> {
        // A rejected undo ends with an empty commit, which must not make this the most recent session.
        if commit.records.is_empty() && commit.accepted.is_none() && commit.settled.is_empty() {
            return Ok(());
        }
        let mut state = self.state.borrow().clone();
        state.updated = jiff::Timestamp::now().as_millisecond();
        for record in &commit.records {
            state.apply(record);
            if let Record::Prompt(prompt) = &**record {
                commit.settled.push(prompt.input.clone());
            }
        }
        let (accepted, settled) = (commit.accepted.clone(), commit.settled.clone());
        self.engine
            .store
            .commit(state.clone(), commit)
            .await
            .inspect_err(|failure| tracing::error!(%failure, "commit failed"))?;
        self.state.send_replace(state);
        self.inbox.remove(&settled);
        accepted.into_iter().for_each(|input| self.inbox.push(input));
        Ok(())
    }

    fn emit(&self, event: Event) {
        self.engine.outbox.emit(&self.session.id, event);
    }
}
