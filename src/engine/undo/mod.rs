//! Undo, redo, rewind, fork and review.

mod commands;
mod fork;
mod log;
mod report;
mod review;
mod rewind;

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::sync::{mpsc, oneshot};

pub(super) use commands::run_command;
pub use review::{Hunk, PendingFile, Selector, Status};
pub use rewind::{Outcome, Rewind, Scope, Target};

use super::handle::Message;
use super::{Engine, Outbox, Session, run, unknown_session};
use crate::host::content::Content;
use crate::host::files::Files;
use crate::host::{Folders, blocking};
use crate::session::{self, Change, Changed, Event, Failure, Level, Live, Record, SessionId, Version};
use crate::store::Store;
use crate::undo::{Journal, Recorder};

pub const RETENTION_DAYS: u32 = crate::undo::RETENTION_DAYS as u32;

struct ToLog {
    session: SessionId,
    mailbox: mpsc::UnboundedSender<Message>,
    outbox: Arc<Outbox>,
    store: Store,
}

impl Recorder for ToLog {
    fn record(&self, record: Record) -> BoxFuture<'static, Result<(), Failure>> {
        let ((reply, result), session) = (oneshot::channel(), self.session.clone());
        let _ = self.mailbox.send(Message::Commit(vec![Arc::new(record)], reply));
        Box::pin(async move { result.await.map_err(|_| unknown_session(&session))? })
    }

    fn retract(&self, changes: Vec<Change>) -> BoxFuture<'_, Result<(), Failure>> {
        Box::pin(async move {
            let marks = self.store.marks(&self.session, &["prompt", "changed"]).await.unwrap_or_default();
            let is_original = |record: &Record| matches!(record, Record::Changed(changed) if changed.changes.last() == changes.last());
            let has_later_prompt = marks
                .iter()
                .rev()
                .take_while(|(_, record)| !is_original(record))
                .any(|(_, record)| matches!(&**record, Record::Prompt(prompt) if prompt.is_model_work()));
            let changes = changes.into_iter().rev().map(Change::reversed).collect();
            // A write can outlive a cancelled turn. As a change of the next turn, its inverse would make an undo of that
            // turn apply the write. A `Replaced` record belongs to no turn.
            let record = match has_later_prompt {
                true => Record::Replaced(changes),
                false => Record::Changed(Changed { changes, ..Changed::default() }),
            };
            self.record(record).await
        })
    }

    fn warn(&self, text: String) {
        self.outbox.emit(&self.session, Event::Live(Live::Notice { level: Level::Warning, text }));
    }
}

impl Engine {
    /// A subagent shares its root's.
    pub(super) fn journal(&self, session: &Session) -> Arc<Journal> {
        let root = session.ancestry().last().unwrap_or(session);
        let create = || {
            let files = Files { overlay: self.overlay.clone(), session: root.id.clone() };
            let recorder = ToLog {
                session: root.id.clone(),
                mailbox: root.mailbox.clone(),
                outbox: self.outbox.clone(),
                store: self.store.clone(),
            };
            Arc::new(Journal::new(self.undo.clone(), files, Box::new(recorder)))
        };
        root.services.journal.get_or_init(create).clone()
    }

    fn folders(&self, session: &Session) -> Folders {
        let state = session.state.borrow();
        Folders::new(&self.dirs, &state.cwd, &state.folders)
    }

    /// Undoes or redoes, between turns. It may raise an ask.
    pub async fn rewind(self: &Arc<Self>, session: &Session, rewind: Rewind) -> Result<Outcome, Failure> {
        let (engine, session) = (self.clone(), root(session)?.clone());
        // A task of its own, so that a caller who goes away leaves neither half an undo nor a reserved session.
        let work = tokio::spawn(async move {
            let cancel = session.reserve().await?;
            let outcome = rewind::rewind(&engine, &session, rewind, &cancel).await;
            let next = session.end_turn(session::Outcome::Done).await;
            tokio::spawn(run::run(engine, session, next));
            outcome
        });
        work.await.map_err(Failure::internal)?
    }

    /// Each version of a file that an undo, a redo or a revert has replaced, oldest first.
    pub async fn replaced(&self, session: &SessionId) -> Result<Vec<(PathBuf, Version)>, Failure> {
        let marks = self.store.marks(session, &["replaced"]).await?;
        let changes = marks
            .iter()
            .flat_map(|(_, record)| if let Record::Replaced(changes) = &**record { &changes[..] } else { &[] });
        let files = changes.filter(|change| matches!(change.before, Version::File { .. }));
        Ok(files.map(|change| (change.path.clone(), change.before.clone())).collect())
    }

    pub async fn content_of(&self, version: Version) -> Result<Vec<u8>, Failure> {
        let undo = self.undo.clone();
        match blocking(move || undo.load(&version)).await {
            Ok(Content::File { bytes, .. }) => Ok(Arc::unwrap_or_clone(bytes)),
            Ok(_) => Err(Failure::invalid("That is not a file.")),
            Err(why) => Err(Failure::invalid(format!("That version cannot be had: {why}."))),
        }
    }

    /// Drops the copies that are older than `days`. Returns the undo store's size before and after.
    pub async fn collect_garbage(&self, days: u32) -> Result<(u64, u64), Failure> {
        self.undo.collect(days).await
    }
}

fn root(session: &Session) -> Result<&Session, Failure> {
    if session.is_subagent() {
        Err(Failure::invalid("A subagent's changes belong to the session that started it."))
    } else {
        Ok(session)
    }
}
