//! Requests beside the conversation: summaries and the title.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::window::{bytes, history_tokens};
use super::{Flow, Link, Turn};
use crate::agent::Agent;
use crate::engine::{Resolved, Session};
use crate::provider::{
    self, Channel, Charge, Draft, ErrorKind, Model, Observer, ProviderError, Request, split_reference,
};
use crate::session::{
    Delivery, Failure, Input, Level, MAX_TITLE_BYTES, Outcome, Part, Prompt, Record, Reply, Stop, Usage, typed_text,
};
use crate::text::{self, estimate_tokens};

/// Reasoning counts toward the output limit, however short the answer. Anthropic recommends this much for a summary.
const MAX_SUMMARY_OUTPUT_TOKENS: u64 = 64_000;
const MAX_TITLE_OUTPUT_TOKENS: u64 = 4000;

/// Why a reply cannot serve as a summary.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(super) enum UnusableSummary {
    #[error("the model gave no summary")]
    Missing,
    #[error("the summary was cut off at the output limit")]
    Truncated,
    #[error("the provider refused to write a summary")]
    Refused,
}

enum SummaryError {
    /// Another form of the request might succeed.
    Unusable(UnusableSummary),
    Provider(ProviderError),
}

impl Turn {
    /// Has a hidden agent write about the conversation, in about `allowance` tokens.
    pub(super) async fn digest(
        &mut self,
        agent: &str,
        focus: &str,
        allowance: u64,
    ) -> Flow<Result<String, UnusableSummary>> {
        let Some(agent) = self.setup.resolved.agents.get(agent).cloned() else {
            return Ok(Ok(outline(&self.history, bytes(allowance))));
        };
        let uses_session_model = agent.settings.model.is_none();
        loop {
            self.check_budget().await?;
            match self.try_digest(&agent, focus, allowance).await? {
                Ok(summary) => return Ok(Ok(summary)),
                Err(SummaryError::Unusable(cause)) => {
                    let may_fall_back = uses_session_model && cause == UnusableSummary::Refused;
                    if !(may_fall_back && self.fall_back(&cause.to_string()).await?) {
                        return Ok(Err(cause));
                    }
                }
                Err(SummaryError::Provider(error)) => {
                    let may_fall_back =
                        uses_session_model && matches!(error.kind, ErrorKind::Transient | ErrorKind::Quota);
                    if !(may_fall_back && self.fall_back(&error.message).await?) {
                        return Err(self.model_failure(format!("the summary failed: {error}")).into());
                    }
                }
            }
        }
    }

    async fn try_digest(&self, agent: &Agent, focus: &str, allowance: u64) -> Flow<Result<String, SummaryError>> {
        let instruction = format!("{}\nUse at most {} words. {focus}", agent.prompt().trim_end(), allowance / 2);
        let key = self.link.root().id.as_str();

        // On the unchanged prefix, the provider's cache serves nearly all of it.
        let prompt_tokens = self.estimate() + estimate_tokens(instruction.len()) + 100;
        let room = self.room_for_output(prompt_tokens).min(MAX_SUMMARY_OUTPUT_TOKENS);
        if agent.settings.model.is_none() && room >= allowance.min(1000) {
            let history = [&self.history[..], &[Arc::new(Record::Note(instruction.clone()))]].concat();
            let request = Request { history: &history, ..self.pending_request(true, room) };
            let result = self.request_summary(&self.setup.model, &request).await?;
            if is_final(&result) {
                return Ok(result);
            }
        }
        let model =
            self.link.unless_cancelled(model_of(&self.setup.resolved, agent, None, &self.setup.model)).await??;
        let window = if agent.settings.model.is_none() { self.window() } else { model.window };
        let max_output = MAX_SUMMARY_OUTPUT_TOKENS.min(window / 4).min(model.max_output);
        let summarize_text = async |conversation: String| {
            let history = [user_message(text::tagged("transcript", &[], &conversation))];
            self.request_summary(&model, &without_tools(&instruction, &history, max_output, key)).await
        };
        let result = summarize_text(transcript(&self.history, bytes(window * 6 / 10))).await?;
        if is_final(&result) {
            return Ok(result);
        }
        // The last form has no tool output, in case it is some of that which the provider refuses.
        summarize_text(outline(&self.history, bytes(window * 3 / 10))).await
    }

    async fn request_summary(&self, model: &Model, request: &Request<'_>) -> Flow<Result<String, SummaryError>> {
        let link = &self.link;
        let reply = match request_reply(model, request, &link.session, Some(link), &link.cancel).await? {
            Ok(reply) => reply,
            Err(ProviderError {
                kind: ErrorKind::Overflow { .. } | ErrorKind::Media | ErrorKind::Reasoning, ..
            }) => {
                return Ok(Err(SummaryError::Unusable(UnusableSummary::Missing)));
            }
            Err(error) => return Ok(Err(SummaryError::Provider(error))),
        };
        let summary = reply.text().trim().to_owned();
        Ok(match reply.stop {
            Stop::MaxTokens => Err(SummaryError::Unusable(UnusableSummary::Truncated)),
            Stop::Refusal => Err(SummaryError::Unusable(UnusableSummary::Refused)),
            _ if summary.is_empty() || reply.calls().next().is_some() => {
                Err(SummaryError::Unusable(UnusableSummary::Missing))
            }
            _ => Ok(summary),
        })
    }

    /// Replaces the first line of the first prompt, which serves as the title meanwhile.
    pub(super) fn name_session(&mut self) {
        let (Some(opening), Some(agent)) = (self.opening.take(), self.setup.resolved.agents.get("title").cloned())
        else {
            return;
        };
        let (session, setup, closed) =
            (self.link.session.clone(), self.setup.clone(), self.link.session.services.closed.clone());
        let provisional = Some(text::headline(&opening, MAX_TITLE_BYTES));
        tokio::spawn(closed.clone().run_until_cancelled_owned(async move {
            let small = setup.resolved.config.settings.small_model.as_deref();
            let model = model_of(&setup.resolved, &agent, small, &setup.model).await.ok()?;
            let history = [user_message(text::tagged("message", &[], text::head(&opening, 2000)))];
            let max_output = model.max_output.min(MAX_TITLE_OUTPUT_TOKENS).min(model.window / 4);
            let request = without_tools(agent.prompt(), &history, max_output, session.id.as_str());
            let reply = request_reply(&model, &request, &session, None, &closed).await.ok()?.ok()?;
            (reply.stop == Stop::EndTurn && session.state().title == provisional).then_some(())?;
            session.rename(text::headline(&reply.text(), 200).trim_matches(['"', '#', '*'])).await.ok()
        }));
    }
}

/// Whether another form of the summary request would give the same `result`.
fn is_final(result: &Result<String, SummaryError>) -> bool {
    match result {
        Ok(_) => true,
        Err(SummaryError::Provider(error)) => error.kind != ErrorKind::Fatal,
        Err(SummaryError::Unusable(_)) => false,
    }
}

/// The agent's own model, else `preferred`, else the session's. Nothing goes to a provider that the user did not choose.
async fn model_of(resolved: &Resolved, agent: &Agent, preferred: Option<&str>, own: &Model) -> Result<Model, Failure> {
    let (reference, variant) = split_reference(agent.settings.model.as_deref().or(preferred).unwrap_or(&own.reference));
    resolved.providers.resolve(reference, variant.or(agent.settings.variant.as_deref()), &agent.settings).await
}

/// Requests a reply that is not stored, and charges `session` for every attempt, even if `cancel` interrupts one.
async fn request_reply(
    model: &Model,
    request: &Request<'_>,
    session: &Session,
    link: Option<&Link>,
    cancel: &CancellationToken,
) -> Flow<Result<Reply, ProviderError>> {
    struct Quiet<'a>(Option<&'a Link>);
    impl Observer for Quiet<'_> {
        async fn delta(&mut self, _: &Draft, _: Channel, _: String) {}

        fn notice(&mut self, level: Level, text: String) {
            self.0.inspect(|link| link.notice(level, text));
        }
    }

    let mut draft = Draft::new(Usage { input: history_tokens(request.history), ..Usage::default() });
    let result = cancel.run_until_cancelled(provider::complete(model, request, &mut draft, &mut Quiet(link))).await;
    if !matches!(result, Some(Ok(()))) {
        draft.discard_attempt(model);
    }
    let mut charge = draft.discarded;
    let reply = draft.finish(model);
    charge += Charge::from(&reply);
    record_charge(session.ancestry(), charge).await;
    result.map(|result| result.map(|()| reply)).ok_or(Outcome::Cancelled)
}

/// Adds `charge` to sessions that do not store the reply that caused it.
pub async fn record_charge(sessions: impl Iterator<Item = &Session>, charge: Charge) {
    if charge == Charge::default() {
        return;
    }
    let record = Arc::new(Record::Spent { usage: charge.usage, cost: charge.cost });
    for session in sessions {
        if let Err(error) = session.commit(vec![record.clone()]).await {
            tracing::warn!(session = %session.id, kind = ?error.kind, "cannot record the cost of a request");
        }
    }
}

fn without_tools<'a>(system: &'a str, history: &'a [Arc<Record>], max_output: u64, cache_key: &'a str) -> Request<'a> {
    Request { system, tools: &[], may_call_tools: false, history, settled: None, max_output, cache_key }
}

fn user_message(text: String) -> Arc<Record> {
    Arc::new(Record::Prompt(Prompt::plain(&Input::new(Delivery::Queue, vec![Part::Text(text)]))))
}

fn lines(history: &[Arc<Record>], output_bytes: usize) -> Vec<String> {
    let line = |record: &Arc<Record>| match &**record {
        Record::Compacted(compaction) => Some(format!("Earlier summary:\n{}", compaction.summary)),
        Record::Prompt(prompt) => {
            Some(format!("User: {}", prompt.expansion.clone().unwrap_or_else(|| typed_text(&prompt.parts))))
        }
        Record::Reply(reply) => {
            let calls: String = reply
                .calls()
                .map(|call| format!("\nCall: {} {}", call.name, text::shorten(&call.arguments, output_bytes.max(150))))
                .collect();
            Some(format!("Agent: {}{calls}", reply.text()))
        }
        Record::Result(result) if output_bytes > 0 => {
            Some(format!("Result: {}", text::shorten(&result.output.text, output_bytes)))
        }
        _ => None,
    };
    history.iter().filter_map(line).collect()
}

/// The conversation as plain text, with as much of each tool's output as fits.
fn transcript(history: &[Arc<Record>], max_bytes: usize) -> String {
    let fitting =
        [2000, 500, 100].into_iter().map(|size| lines(history, size).join("\n\n")).find(|text| text.len() <= max_bytes);
    fitting.unwrap_or_else(|| outline(history, max_bytes))
}

/// Needs no model. The start holds the goal and any earlier summary, and the end the state of the work.
pub(super) fn outline(history: &[Arc<Record>], max_bytes: usize) -> String {
    let whole = lines(history, 0).join("\n\n");
    let half = (max_bytes / 2).saturating_sub(10);
    if whole.len() <= max_bytes {
        whole
    } else {
        format!("{}\n[…]\n{}", text::head(&whole, half), text::tail(&whole, half))
    }
}
