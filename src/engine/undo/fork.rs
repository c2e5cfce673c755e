//! A new session that starts with a copy of another's conversation.

use std::sync::Arc;

use super::log::Log;
use super::rewind::Target;
use crate::engine::Engine;
use crate::engine::repair::repair;
use crate::session::{Changed, Failure, MAX_TITLE_BYTES, Outcome, Record, SessionId, SessionState, Usage};
use crate::store::Commit;
use crate::text;

impl Engine {
    /// Takes all before that prompt, or else all. The files are shared, and stay the original's to undo.
    pub async fn fork(&self, id: &SessionId, before: Option<Target>) -> Result<SessionId, Failure> {
        let source = self.root_state(id).await?;
        let end = match before {
            Some(target) => Log::read(self, source.clone()).await?.point(target)?.position,
            None => source.seq + 1,
        };
        let mut state = SessionState {
            permission: source.permission.clone(),
            ..SessionState::new(source.cwd.clone(), source.folders.clone())
        };
        self.store.create(state.clone()).await?;
        let mut seq = 0;
        while seq + 1 < end {
            let page = self.history(id, seq).await?;
            let numbered =
                (seq + 1..end).zip(&page).filter(|(seq, record)| !source.undone.hides(*seq) && is_conversation(record));
            let records = numbered.map(|(_, record)| record.clone()).collect();
            self.extend(&mut state, records).await?;
            seq += (page.len() as u64).max(1);
        }
        let title = format!("Fork of {}", source.title.as_deref().unwrap_or("an empty session"));
        let gaps = vec![format!("What was changed before the fork is for the session {id} to undo.")];
        let own = [
            Record::Changed(Changed { gaps, ..Changed::default() }),
            Record::Selected(source.selection),
            Record::Titled(text::headline(&title, MAX_TITLE_BYTES)),
        ];
        let records = repair(&state, Outcome::Done).into_iter().chain(own).map(Arc::new).collect();
        self.extend(&mut state, records).await.map(|()| state.id)
    }

    async fn extend(&self, state: &mut SessionState, records: Vec<Arc<Record>>) -> Result<(), Failure> {
        records.iter().for_each(|record| state.apply(record));
        (state.usage, state.cost) = (Usage::default(), 0.0);
        // With no title it is not listed, so a fork that was cut short is never offered.
        let title = state.title.clone().filter(|_| records.iter().any(|record| matches!(**record, Record::Titled(_))));
        self.store.commit(SessionState { title, ..state.clone() }, Commit { records, ..Commit::default() }).await
    }
}

fn is_conversation(record: &Record) -> bool {
    use Record::*;
    !matches!(
        record,
        Watching(_)
            | Changed(_)
            | Reviewed(_)
            | Replaced(_)
            | Rewound(_)
            | Spent { .. }
            | BudgetRaised(_)
            | Titled(_)
            | TaskStarted(_)
            | TaskEnded { .. }
    )
}
