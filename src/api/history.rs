//! The stored conversation, a page at a time from its end.

use std::collections::VecDeque;

use indexmap::IndexMap;

use super::Api;
use super::items::Transcript;
use super::types::{Item, Page};
use crate::session::{Failure, Record, SessionState};

/// The size of the engine's own pages.
const PAGE_RECORDS: u64 = 100;

impl Api {
    /// `notices` were never stored. Each comes with the number of the record that it followed.
    pub(super) async fn page(
        &self,
        state: &SessionState,
        before: u64,
        notices: &[(u64, Item)],
    ) -> Result<Page, Failure> {
        let (mut unread, mut records, mut earlier) = (before.saturating_sub(1).min(state.seq), VecDeque::new(), None);
        while unread > 0 && earlier.is_none() {
            let after = unread.saturating_sub(PAGE_RECORDS);
            let read = self.engine.history(&state.id, after).await?;
            let shown = (after + 1..=unread).zip(read).filter(|(seq, _)| !state.undone.hides(*seq));
            records = shown.chain(records).collect();
            unread = after;
            // A page starts where no call is open, so that none is parted from its result.
            let start = records.iter().position(|(_, record)| matches!(**record, Record::Prompt(_) | Record::Reply(_)));
            if let Some(start) = start.filter(|_| unread > PAGE_RECORDS / 2) {
                records.drain(..start);
                earlier = Some(records[0].0);
            }
        }

        let (mut transcript, mut items) = (Transcript::default(), IndexMap::new());
        for (seq, record) in records {
            let following = notices.iter().filter(|(after, _)| *after == seq).map(|(_, notice)| notice.clone());
            let made = transcript.items(seq, &record).into_iter().chain(following);
            items.extend(made.map(|item| (item.id().to_owned(), item)));
        }
        Ok(Page { items: items.into_values().collect(), earlier })
    }
}
