//! A turn's line to its actor, the client and the user.

use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::Flow;
use super::delegate::Delegation;
use crate::engine::{Choice, Engine, Session, lock};
use crate::provider::{Channel, Draft, Observer};
use crate::session::{Answer, Ask, AskId, Call, CallId, Card, Event, Failure, Level, Live, Outcome, Record, Subject};
use crate::tool;

pub struct Link {
    pub engine: Arc<Engine>,
    pub session: Session,
    pub cancel: CancellationToken,
    pub delegation: Mutex<Delegation>,
    /// Makes parallel `task` calls queue for a subagent slot in the order of the calls.
    pub subagent_start_order: tokio::sync::Mutex<()>,
    /// Committed, and not yet in the turn's copy of the history.
    fresh: Mutex<Vec<Arc<Record>>>,
}

impl Link {
    pub fn new(engine: Arc<Engine>, session: Session, cancel: CancellationToken) -> Link {
        Link {
            engine,
            session,
            cancel,
            delegation: Mutex::default(),
            subagent_start_order: Default::default(),
            fresh: Mutex::default(),
        }
    }

    pub fn root(&self) -> &Session {
        self.session.ancestry().last().unwrap_or(&self.session)
    }

    pub async fn record(&self, record: Record) -> Result<(), Failure> {
        let record = Arc::new(record);
        self.session.commit(vec![record.clone()]).await?;
        lock(&self.fresh).push(record);
        Ok(())
    }

    pub fn take_fresh(&self) -> Vec<Arc<Record>> {
        std::mem::take(&mut lock(&self.fresh))
    }

    pub fn live(&self, live: Live) {
        self.engine.outbox.emit(&self.session.id, Event::Live(live));
    }

    pub fn notice(&self, level: Level, text: impl Into<String>) {
        self.live(Live::Notice { level, text: text.into() });
    }

    /// A cancel wins even if the work is ready too.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Flow<T> {
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(Outcome::Cancelled),
            value = work => Ok(value),
        }
    }

    /// Waits for a client that is behind.
    pub async fn pace(&self) -> Flow {
        self.unless_cancelled(self.engine.outbox.room()).await
    }

    pub async fn ask_user(&self, call: Option<CallId>, card: Card, subject: Subject) -> Answer {
        let scopes = match &subject {
            Subject::Permission(permission) if permission.lasting => permission.scopes.clone(),
            _ => Vec::new(),
        };
        let ask = Ask { id: AskId::mint(), session: self.session.id.clone(), call, card, subject };
        let answer = self.unless_cancelled(self.engine.asks.ask(ask)).await.unwrap_or(Answer::Refuse);
        let covered = |other: &Ask| match &other.subject {
            Subject::Permission(other) => other.lasting && other.scopes.iter().all(|scope| scopes.contains(scope)),
            _ => false,
        };
        match answer {
            Answer::Always if !scopes.is_empty() => match self.session.workspace.approve(scopes.clone()).await {
                Ok(()) => self.engine.asks.answer_others(&self.session.id, &Answer::Once, covered),
                Err(failure) => self.notice(Level::Warning, format!("The approval holds only this once. {failure}")),
            },
            Answer::Refuse => self.engine.asks.answer_others(&self.session.id, &Answer::Refuse, |_| true),
            _ => {}
        }
        answer
    }
}

impl tool::Session for Link {
    fn ask<'a>(&'a self, call: &'a Call, subject: Subject) -> BoxFuture<'a, Answer> {
        Box::pin(self.ask_user(Some(call.id.clone()), call.card.clone(), subject))
    }

    fn commit(&self, record: Record) -> BoxFuture<'_, Result<(), Failure>> {
        Box::pin(self.record(record))
    }

    fn show(&self, live: Live) -> bool {
        self.engine.outbox.has_room().then(|| self.live(live)).is_some()
    }

    fn switch_agent<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(self.session.configure(Choice::Agent(name.into())))
    }

    fn delegate<'a>(&'a self, task: tool::Delegate, cx: &'a tool::Context) -> BoxFuture<'a, tool::ToolResult> {
        Box::pin(self.delegate_task(task, cx))
    }

    fn messenger(&self) -> Box<dyn FnOnce(String) + Send> {
        let session = self.session.clone();
        Box::new(move |news| session.tell_aside(news))
    }
}

impl Observer for &Link {
    async fn delta(&mut self, draft: &Draft, channel: Channel, text: String) {
        let message = draft.id.clone();
        self.live(match channel {
            Channel::Text => Live::Text { message, text },
            Channel::Reasoning => Live::Reasoning { message, text },
        });
        self.engine.outbox.room().await;
    }

    fn notice(&mut self, level: Level, text: String) {
        Link::notice(self, level, text);
    }
}
