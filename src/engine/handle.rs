//! An open session, as front ends and its run see it. Each call enters the actor's mailbox before its
//! first await, so a cancel cannot overtake its prompt.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::services::Services;
use super::status::Status;
use super::{Choice, Workspace, normalize_title};
use crate::session::{Choices, Failure, FailureKind, Input, InputId, Outcome, Record, SessionId, SessionState};
use crate::tool::Job;

pub(super) type Reply<T> = oneshot::Sender<Result<T, Failure>>;

pub(super) enum Message {
    /// Answered with whether a turn was running.
    Submit {
        input: Input,
        only_if_running: bool,
        reply: Reply<bool>,
    },
    /// News of a job, which no limit on input holds back.
    Tell(Input),
    EndTask(Arc<Job>, Outcome, Option<Input>),
    /// Answered with how the last turn ended, and its last words.
    WhenIdle(Reply<(Outcome, String)>),
    Withdraw(InputId, Reply<bool>),
    Waiting(Reply<Vec<Arc<Input>>>),
    Configure(Vec<Choice>, Reply<()>),
    /// As `Configure`, without the `Choices` event.
    ConfigureSilently(Choice, Reply<()>),
    Commit(Vec<Arc<Record>>, Reply<()>),
    Recover(Reply<()>),
    /// Takes the place of a turn, until `EndTurn`. Refused while there is work.
    Reserve(Reply<CancellationToken>),
    Announce,
    /// The config has been read again. The workspace's other sessions hear of it only if it changed this one's menus.
    Reloaded,
    SetFolders(Vec<PathBuf>),
    Cancel,
    Close(Reply<()>),
    TakeInput(Reply<Vec<Arc<Input>>>),
    /// Answered with the next turn's token, if there is a next turn.
    EndTurn(Outcome, Reply<Option<CancellationToken>>),
}

#[derive(Clone)]
pub struct Session {
    pub id: SessionId,
    pub workspace: Arc<Workspace>,
    pub(super) mailbox: mpsc::UnboundedSender<Message>,
    pub(super) state: watch::Receiver<SessionState>,
    pub(super) status: watch::Receiver<Status>,
    pub(super) services: Arc<Services>,
}

impl Session {
    pub fn state(&self) -> SessionState {
        self.state.borrow().clone()
    }

    pub fn choices(&self) -> Choices {
        self.workspace.current().choices(&self.state.borrow().selection)
    }

    pub fn is_subagent(&self) -> bool {
        self.services.lineage.is_some()
    }

    /// Returns once the input is stored, with whether a turn was running. The input's end is an event.
    pub async fn submit(&self, input: Input) -> Result<bool, Failure> {
        self.call(|reply| Message::Submit { input, only_if_running: false, reply }).await
    }

    /// False, with nothing stored, if no turn is running.
    pub async fn submit_if_running(&self, input: Input) -> Result<bool, Failure> {
        self.call(|reply| Message::Submit { input, only_if_running: true, reply }).await
    }

    pub(super) fn tell(&self, news: Input) {
        let _ = self.mailbox.send(Message::Tell(news));
    }

    /// `report` is for a result that no call is waiting for.
    pub(super) fn end_task(&self, job: Arc<Job>, outcome: Outcome, report: Option<Input>) {
        let _ = self.mailbox.send(Message::EndTask(job, outcome, report));
    }

    pub(super) async fn when_idle(&self) -> Result<(Outcome, String), Failure> {
        self.call(Message::WhenIdle).await
    }

    /// False if it is too late.
    pub async fn withdraw(&self, input: InputId) -> Result<bool, Failure> {
        self.call(|reply| Message::Withdraw(input, reply)).await
    }

    pub async fn waiting(&self) -> Result<Vec<Arc<Input>>, Failure> {
        self.call(Message::Waiting).await
    }

    /// Takes effect at the next step.
    pub async fn configure(&self, choice: Choice) -> Result<(), Failure> {
        self.configure_all(vec![choice]).await
    }

    /// Applies every choice in order, or none if one is invalid.
    pub async fn configure_all(&self, choices: Vec<Choice>) -> Result<(), Failure> {
        if choices.is_empty() {
            return Ok(());
        }
        self.call(|reply| Message::Configure(choices, reply)).await
    }

    /// Applies `choices` in order and skips those that fail. Emits no event, since the caller reports the result.
    pub async fn apply_initial_choices(&self, choices: Vec<Choice>) {
        for choice in choices {
            let _ = self.call(|reply| Message::ConfigureSilently(choice, reply)).await;
        }
    }

    /// Returns the title as it was stored.
    pub async fn rename(&self, title: &str) -> Result<String, Failure> {
        let title = normalize_title(title)?;
        self.commit(vec![Arc::new(Record::Titled(title.clone()))]).await.map(|()| title)
    }

    pub fn cancel(&self) {
        let _ = self.mailbox.send(Message::Cancel);
    }

    pub(super) fn announce(&self) {
        let _ = self.mailbox.send(Message::Announce);
    }

    pub(super) fn reloaded(&self) {
        let _ = self.mailbox.send(Message::Reloaded);
    }

    /// Catches up with what other processes stored, and repairs what a dead one left.
    pub async fn recover(&self) -> Result<(), Failure> {
        self.call(Message::Recover).await
    }

    pub(super) async fn reserve(&self) -> Result<CancellationToken, Failure> {
        self.call(Message::Reserve).await
    }

    pub(super) async fn close(&self) {
        let _ = self.call(Message::Close).await;
    }

    pub(super) async fn commit(&self, records: Vec<Arc<Record>>) -> Result<(), Failure> {
        self.call(|reply| Message::Commit(records, reply)).await
    }

    pub(super) async fn take_input(&self) -> Result<Vec<Arc<Input>>, Failure> {
        self.call(Message::TakeInput).await
    }

    pub(super) async fn end_turn(&self, outcome: Outcome) -> Option<CancellationToken> {
        self.call(|reply| Message::EndTurn(outcome, reply)).await.ok().flatten()
    }

    async fn call<T>(&self, message: impl FnOnce(Reply<T>) -> Message) -> Result<T, Failure> {
        let (reply, result) = oneshot::channel();
        let _ = self.mailbox.send(message(reply));
        result
            .await
            .map_err(|_| Failure::new(FailureKind::UnknownSession, format!("The session {} is closed.", self.id)))?
    }
}
