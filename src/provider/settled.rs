//! Keeps the JSON of a conversation's earlier messages, so that a step encodes only its own.

use std::sync::{Arc, Mutex};

use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

use super::adapt::{Message, adapt};
use super::{Model, Request};
use crate::host::lock;
use crate::session::Record;

/// The latest messages can still gain a result, or lose a mark for the cache.
const UNSETTLED: usize = 4;
/// For the fields, the tools and the latest messages.
const SPARE_BYTES: usize = 64 * 1024;

/// It serves one model.
#[derive(Default)]
pub struct Settled(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    history: Vec<Arc<Record>>,
    /// How many of the history's messages the items stand for.
    messages: usize,
    items: Arc<Vec<Box<RawValue>>>,
}

/// A request's messages, as the items of one protocol.
pub(super) struct Items<T> {
    pub first: Option<T>,
    settled: Arc<Vec<Box<RawValue>>>,
    pub latest: Vec<T>,
}

impl<T: Serialize> Items<T> {
    /// `convert` adds the items for one message, which must depend on nothing but it and the model.
    pub fn of<'a>(
        model: &'a Model,
        request: &Request<'a>,
        convert: impl Fn(Message<'a>, &mut Vec<T>),
    ) -> serde_json::Result<Items<T>> {
        let unkept = Settled::default();
        let kept = &mut *lock(&request.settled.unwrap_or(&unkept).0);
        if !kept.leads_to(request.history) {
            *kept = Kept::default();
        }
        kept.history.extend_from_slice(&request.history[kept.history.len()..]);

        let (messages, mut latest) = (adapt(request.history, model), Vec::new());
        let settled = messages.len().saturating_sub(UNSETTLED);
        for (at, message) in messages.into_iter().enumerate().skip(kept.messages) {
            convert(message, &mut latest);
            if at < settled {
                let items: Vec<_> = latest.drain(..).map(|item| to_raw_value(&item)).collect::<Result<_, _>>()?;
                Arc::make_mut(&mut kept.items).extend(items);
                kept.messages = at + 1;
            }
        }
        Ok(Items { first: None, settled: kept.items.clone(), latest })
    }

    /// The JSON of a body that holds these items.
    pub fn within(&self, body: &impl Serialize) -> serde_json::Result<Vec<u8>> {
        let size: usize = self.settled.iter().map(|item| item.get().len() + 1).sum();
        let mut json = Vec::with_capacity(size + SPARE_BYTES);
        serde_json::to_writer(&mut json, body).map(|()| json)
    }
}

impl Kept {
    fn leads_to(&self, history: &[Arc<Record>]) -> bool {
        history.split_at_checked(self.history.len()).is_some_and(|(earlier, added)| {
            earlier.iter().zip(&self.history).all(|(now, then)| Arc::ptr_eq(now, then))
                && !added.iter().any(|record| record.is_reset())
        })
    }
}

impl<T: Serialize> Serialize for Items<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeSeq;
        let mut list = serializer.serialize_seq(None)?;
        self.first.iter().try_for_each(|item| list.serialize_element(item))?;
        self.settled.iter().try_for_each(|item| list.serialize_element(item))?;
        self.latest.iter().try_for_each(|item| list.serialize_element(item))?;
        list.end()
    }
}
