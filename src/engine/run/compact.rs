//! Makes room: first by clearing old tool output, and if that is not enough by a summary.

use std::sync::Arc;

use super::side::outline;
use super::window::{bytes, history_tokens, record_tokens};
use super::{Flow, Turn};
use crate::provider::pruned_calls;
use crate::session::{CallId, Compaction, Level, Part, Prompt, Record, Shed};
use crate::text;

/// A request with less room than this for its reply is not worth sending.
const MIN_OUTPUT: u64 = 256;
const MAX_PROTECTED_OUTPUT: u64 = 40_000;
const MAX_KEPT: u64 = 15_000;
/// The length that the model is asked for. A longer summary is kept whole if the context window has room.
const REQUESTED_SUMMARY_TOKENS: u64 = 8000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CompactionTrigger {
    /// The context window is nearly full.
    Automatic,
    /// The user ran `/compact`.
    Manual,
}

pub(super) struct RequestSize {
    /// An estimate.
    pub prompt_tokens: u64,
    pub max_output: u64,
}

impl Turn {
    /// Compacts if the pending request calls for it, and returns the size of the request after that.
    pub(super) async fn fit(&mut self) -> Flow<RequestSize> {
        self.catch_up();
        let settings = self.setup.resolved.config.settings.compaction.clone();
        let mut estimate = self.estimate();
        if settings.auto == Some(false) {
            return Ok(RequestSize {
                prompt_tokens: estimate,
                max_output: self.room_for_output(estimate).max(MIN_OUTPUT),
            });
        }
        if estimate > self.threshold() {
            if !(settings.prune != Some(false) && self.prune().await?) {
                self.compact_if_worthwhile().await?;
            }
            estimate = self.estimate();
        }
        let room = self.room_for_output(estimate);
        if room >= MIN_OUTPUT.min(self.setup.model.max_output) {
            return Ok(RequestSize { prompt_tokens: estimate, max_output: room });
        }
        let (window, fixed, request) = (self.window(), self.fixed_tokens(), history_tokens(&self.kept(0)));
        let cause = format!(
            "its window of {window} tokens is full, and compacting would gain too little: the instructions and tools take about {fixed}, \
             and the request itself {request}. Shorten them, or use a model with a larger window"
        );
        Err(self.model_failure(cause).into())
    }

    /// Each summary costs a request, so one is made only if it leaves room for real work.
    async fn compact_if_worthwhile(&mut self) -> Flow {
        let wanted = self.setup.resolved.config.settings.compaction.preserve_recent_tokens;
        let is_worthwhile = |keep: &u64| {
            let kept = history_tokens(&self.kept(*keep));
            self.fixed_tokens() + kept + self.window() / 10 < self.threshold()
                && history_tokens(&self.history).saturating_sub(kept) > self.window() / 20
        };
        match [wanted.unwrap_or(MAX_KEPT).min(self.threshold() / 4), 0].into_iter().find(is_worthwhile) {
            Some(keep) => self.compact(CompactionTrigger::Automatic, keep, "").await,
            None => Ok(()),
        }
    }

    /// False, with nothing changed, if this would not be enough: the summary is cheaper on an untouched prefix.
    async fn prune(&mut self) -> Flow<bool> {
        let pruned = pruned_calls(&self.history);
        let last_reply = self.history.iter().rposition(|record| matches!(**record, Record::Reply(_))).unwrap_or(0);
        let calls = self
            .history
            .iter()
            .filter_map(|record| if let Record::Reply(reply) = &**record { Some(reply.calls()) } else { None });
        let lasting: Vec<&CallId> = calls
            .flatten()
            .filter(|call| self.setup.tool(&call.name).is_some_and(|tool| tool.is_lasting))
            .map(|call| &call.id)
            .collect();

        let (mut newer, mut freed, mut cleared) = (0, 0, Vec::new());
        for (at, record) in self.history.iter().enumerate().rev() {
            let (Record::Result(result), size) = (&**record, record_tokens(record, &pruned)) else { continue };
            newer += size;
            if at < last_reply
                && newer > MAX_PROTECTED_OUTPUT.min(self.threshold() / 4)
                && size > 100
                && !lasting.contains(&&result.call)
            {
                freed += size - 40;
                cleared.push(result.call.clone());
            }
        }
        if self.estimate().saturating_sub(freed) > self.threshold() * 7 / 10 {
            return Ok(false);
        }
        self.link.notice(
            Level::Info,
            format!("Cleared the output of {} to make room.", text::count(cleared.len(), "old call")),
        );
        self.link.record(Record::Pruned(cleared)).await?;
        self.catch_up();
        Ok(true)
    }

    /// `keep` is how many tokens of the latest steps stay as they are, and `focus` what the user wants kept.
    pub(super) async fn compact(&mut self, trigger: CompactionTrigger, keep: u64, focus: &str) -> Flow {
        self.link.notice(Level::Info, "Summarising the conversation to make room.");
        let kept = self.kept(keep);
        let free_tokens = self.threshold().saturating_sub(self.fixed_tokens() + history_tokens(&kept));
        let max_summary_tokens = (free_tokens / 2).max(MIN_OUTPUT);
        let allowance = max_summary_tokens.min(REQUESTED_SUMMARY_TOKENS);
        let summary = match self.digest("compaction", focus, allowance).await? {
            Ok(summary) => text::shorten(&summary, bytes(max_summary_tokens)).into_owned(),
            Err(cause) if trigger == CompactionTrigger::Manual => {
                return Err(self.model_failure(format!("{cause}. The conversation is unchanged.")).into());
            }
            // The session cannot continue without compaction.
            Err(cause) => {
                let notice = format!("An outline of the conversation stands in for a summary, because {cause}.");
                self.link.notice(Level::Warning, notice);
                // `kept` has the open prompts. A copy in the outline could not be removed if the provider refuses them.
                let open_inputs = self.link.session.state().open_inputs;
                let is_open_prompt = |record: &Record| match record {
                    Record::Prompt(prompt) => prompt.is_model_work() && open_inputs.contains(&prompt.input),
                    _ => false,
                };
                let records: Vec<_> = self.history.iter().filter(|record| !is_open_prompt(record)).cloned().collect();
                outline(&records, bytes(allowance))
            }
        };
        self.link.record(Record::Compacted(Compaction { summary, kept })).await?;
        // With no baseline left in the history, this freezes a new one.
        self.reconcile().await
    }

    /// The user's request, the todo list, and as many whole steps from the end as fit in `budget`.
    fn kept(&self, budget: u64) -> Vec<Arc<Record>> {
        let (state, pruned) = (self.link.session.state(), pruned_calls(&self.history));
        let (mut start, mut size) = (self.history.len(), 0);
        for (at, record) in self.history.iter().enumerate().rev() {
            size += record_tokens(record, &pruned);
            if size > budget || matches!(**record, Record::Compacted(_)) {
                break;
            }
            if matches!(**record, Record::Reply(_) | Record::Prompt(_)) {
                start = at;
            }
        }
        let is_request = |record: &Record| matches!(record, Record::Prompt(prompt) if prompt.is_model_work());
        let latest = self.history.iter().rposition(|record| is_request(record));
        let last_reply = self.history.iter().rposition(|record| matches!(**record, Record::Reply(_)));
        let is_pinned = |(at, record): &(usize, &Arc<Record>)| match &***record {
            Record::Prompt(prompt) => {
                is_request(record) && (Some(*at) == latest || state.open_inputs.contains(&prompt.input))
            }
            // Without its answer, a finished request would look as if it were still to do.
            Record::Reply(reply) => {
                Some(*at) == last_reply
                    && Some(*at) > latest
                    && reply.calls().next().is_none()
                    && record_tokens(record, &pruned) < self.threshold() / 10
            }
            _ => false,
        };
        let pinned = self.history[..start].iter().enumerate().filter(is_pinned).map(|(_, record)| record.clone());
        let unseen = &self.history[last_reply.unwrap_or(0).min(start)..start];
        let pinned = pinned.chain(shortened_reports(unseen, bytes(self.threshold() / 5)));

        let todos: String = state.todos.iter().map(|todo| format!("\n- [{}] {}", todo.status, todo.content)).collect();
        let todos = (!todos.is_empty()).then(|| Arc::new(Record::Note(format!("Your todo list:{todos}"))));
        let is_conversation = |record: &&Arc<Record>| {
            matches!(
                ***record,
                Record::Prompt(_)
                    | Record::Note(_)
                    | Record::Reply(_)
                    | Record::Result(_)
                    | Record::TurnEnded { .. }
                    | Record::Pruned(_)
                    | Record::Shed(Shed::Images)
            )
        };
        todos.into_iter().chain(pinned).chain(self.history[start..].iter().filter(is_conversation).cloned()).collect()
    }
}

/// The background reports among `records`, each with an equal share of `max_bytes`.
fn shortened_reports(records: &[Arc<Record>], max_bytes: usize) -> Vec<Arc<Record>> {
    let reports: Vec<(&Prompt, &String)> = records
        .iter()
        .filter_map(|record| {
            let Record::Prompt(prompt) = &**record else { return None };
            if let [Part::Report(report)] = &prompt.parts[..] { Some((prompt, report)) } else { None }
        })
        .collect();
    let share = (max_bytes / reports.len().max(1)).max(200);
    let shorten = |(prompt, report): (&Prompt, &String)| {
        let cut = "[Cut to fit the window. For the rest, ask the subagent again by its task_id.]";
        let report = if report.len() <= share {
            report.clone()
        } else {
            format!("{}\n{cut}\n{}", text::head(report, share * 3 / 4), text::tail(report, share / 4))
        };
        Arc::new(Record::Prompt(Prompt { parts: vec![Part::Report(report)], ..prompt.clone() }))
    };
    reports.into_iter().map(shorten).collect()
}
