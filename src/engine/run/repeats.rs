//! Notices a model that goes round in circles.

use std::sync::Arc;

use serde_json::Value;

use crate::session::{Call, CallId, CallKind, Record};
use crate::text;
use crate::tool::Offered;

const ROUNDS: usize = 3;
const MAX_CALLS_IN_A_ROUND: usize = 16;

#[derive(Default)]
pub struct Repeats {
    /// The latest calls since the user last spoke or a loop was found.
    latest: Vec<Made>,
    /// The loops that nobody has looked at, since the last call of another kind.
    pub unattended: u32,
    last_loop: Vec<u64>,
}

struct Made {
    id: CallId,
    print: u64,
    is_edit: bool,
}

impl Repeats {
    /// True for the call that completes a third round of the same calls.
    /// `tool` is `None` if the agent has no tool of that name.
    pub fn is_looping(&mut self, call: &Call, tool: Option<&Offered>, history: &[Arc<Record>]) -> bool {
        // Normalization drops labels such as `description`, which a model words anew each time.
        let print = match tool {
            Some(tool) => text::fingerprint((&tool.spec.name, tool.normalize_arguments(&call.arguments).value)),
            None => text::fingerprint((&call.name, serde_json::from_str::<Value>(&call.arguments).ok())),
        };
        if !self.last_loop.contains(&print) {
            self.unattended = 0;
        }
        self.latest.drain(..self.latest.len().saturating_sub(ROUNDS * MAX_CALLS_IN_A_ROUND - 1));
        self.latest.push(Made { id: call.id.clone(), print, is_edit: call.card.kind == CallKind::Edit });

        let output = |call: &CallId| {
            history.iter().rev().find_map(|record| match &**record {
                Record::Result(result) if result.call == *call => Some(&result.output.text),
                _ => None,
            })
        };
        let repeats = |length: &usize| {
            let rounds = &self.latest[self.latest.len() - ROUNDS * length..];
            let pairs = || rounds.iter().zip(&rounds[*length..]);
            // Waiting and then looking at a job that moves on is no loop.
            pairs().all(|(one, next)| one.print == next.print)
                && (*length == 1
                    || rounds.iter().any(|call| call.is_edit)
                    || pairs().take(*length).all(|(one, next)| output(&one.id) == output(&next.id)))
        };
        let Some(length) = (1..=self.latest.len() / ROUNDS).find(repeats) else { return false };
        self.last_loop = self.latest.drain(..).rev().take(length).map(|call| call.print).collect();
        true
    }
}
