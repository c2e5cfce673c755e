//! Every open ask. Each closes exactly once: by its first answer, or as a refusal when its asker goes away.

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use tokio::sync::oneshot;

use super::{Outbox, lock};
use crate::session::{Answer, Ask, AskId, Event, SessionId, Subject};

type OpenAsk = (Arc<Ask>, oneshot::Sender<Answer>);

pub struct Asks {
    open: Mutex<IndexMap<AskId, OpenAsk>>,
    outbox: Arc<Outbox>,
    approves_all: bool,
}

impl Asks {
    pub(super) fn new(outbox: Arc<Outbox>, approves_all: bool) -> Asks {
        Asks { open: Mutex::default(), outbox, approves_all }
    }

    pub(super) async fn ask(&self, ask: Ask) -> Answer {
        struct Withdraw<'a>(&'a Asks, AskId);
        impl Drop for Withdraw<'_> {
            fn drop(&mut self) {
                self.0.answer(&self.1, Answer::Refuse);
            }
        }

        if self.approves_all && matches!(ask.subject, Subject::Permission(_)) {
            return Answer::Once;
        }
        let (ask, (reply, answer)) = (Arc::new(ask), oneshot::channel());
        let _withdraw = Withdraw(self, ask.id.clone());
        lock(&self.open).insert(ask.id.clone(), (ask.clone(), reply));
        self.outbox.emit(&ask.session, Event::Asked(ask.clone()));
        answer.await.unwrap_or(Answer::Refuse)
    }

    /// False if the ask has closed already.
    pub fn answer(&self, id: &AskId, answer: Answer) -> bool {
        let Some((ask, reply)) = lock(&self.open).shift_remove(id) else { return false };
        self.outbox.emit(&ask.session, Event::AskClosed(ask.id.clone()));
        let _ = reply.send(answer);
        true
    }

    pub fn is_open(&self, id: &AskId) -> bool {
        lock(&self.open).contains_key(id)
    }

    /// Oldest first.
    pub fn list(&self) -> Vec<Arc<Ask>> {
        lock(&self.open).values().map(|(ask, _)| ask.clone()).collect()
    }

    /// Gives `answer` to the session's open asks that `applies` to.
    pub(super) fn answer_others(&self, session: &SessionId, answer: &Answer, applies: impl Fn(&Ask) -> bool) {
        for ask in self.list().iter().filter(|ask| ask.session == *session && applies(ask)) {
            self.answer(&ask.id, answer.clone());
        }
    }
}
