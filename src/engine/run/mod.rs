//! A session's run: the outer loop takes turns, and the inner loop takes steps.

mod command;
mod compact;
mod delegate;
mod link;
mod prepare;
mod promote;
mod repeats;
mod request;
mod settle;
mod setup;
mod side;
mod surroundings;
mod window;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use delegate::Lineage;
use link::Link;
use setup::Setup;

use super::{Engine, Session, lock, take_notices};
use crate::context::SystemContext;
use crate::host;
use crate::provider::Settled;
use crate::session::{Event, Failure, Level, Live, Outcome, Record, Reply, Selection, Stop};

/// How often in a row a model is prompted again after a reply that went nowhere.
const MAX_NUDGES: u32 = 2;
/// After this an idle session lets go of the workspace's baseline.
const LONG_REST: Duration = Duration::from_secs(30 * 60);

const WRAP_UP: &str =
    "This is your last step, and tools are switched off. Say what you did, what is left, and what you would do next.";

pub async fn run(engine: Arc<Engine>, session: Session, mut next: Option<CancellationToken>) {
    while let Some(cancel) = next {
        lock(&session.services.resting).take().inspect(CancellationToken::cancel);
        let link = Link::new(engine.clone(), session.clone(), cancel);
        let turn = async {
            let mut turn = Turn::begin(link).await?;
            let end = turn.steps().await;
            *lock(&session.services.progress) = turn.progress;
            end
        };
        let outcome = match AssertUnwindSafe(Box::pin(turn)).catch_unwind().await {
            Ok(Ok(())) => Outcome::Done,
            Ok(Err(outcome)) => outcome,
            Err(_) => {
                Failure::internal("Sculler hit a bug, which ended this turn. `sculler doctor` shows where the log is.")
                    .into()
            }
        };
        engine.journal(&session).end_turn(&session.id).await;
        for text in take_notices() {
            let notice = Live::Notice { level: Level::Warning, text };
            engine.outbox.emit(session.root_id(), Event::Live(notice));
        }
        next = session.end_turn(outcome).await;
    }
    if !session.is_subagent() {
        rest(&engine, &session).await;
    }
}

/// Gives back what a session no longer needs, unless more work comes first.
async fn rest(engine: &Engine, session: &Session) {
    let resting = session.services.closed.child_token();
    lock(&session.services.resting).replace(resting.clone()).inspect(CancellationToken::cancel);
    let idle = async {
        host::release_memory();
        tokio::time::sleep(LONG_REST).await;
        engine.journal(session).rest();
        host::release_memory();
    };
    resting.run_until_cancelled(idle).await;
}

/// `Err` ends the turn.
type Flow<T = ()> = Result<T, Outcome>;

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Outcome {
        Outcome::Failed(failure)
    }
}

struct Turn {
    link: Link,
    setup: Arc<Setup>,
    /// The session's own selection as last seen, and what a command or a fallback lays over it for this turn.
    selection: Selection,
    overrides: Selection,
    failed_models: Vec<String>,
    /// An estimated size that the provider has refused, though the window should have held it.
    refused_above: u64,
    /// The session's first prompt, until a title has been asked for.
    opening: Option<String>,
    has_replied: bool,
    known_errors: surroundings::KnownErrors,
    fetched: Vec<(String, Option<String>)>,
    context: SystemContext,
    history: Vec<Arc<Record>>,
    settled: Settled,
    /// Dropping it puts off the baseline for undo, if that has not begun.
    baseline_delay: Option<DropGuard>,
    progress: Progress,
}

/// What has happened since the user last spoke. It outlives a turn, or background reports could keep a model going for ever.
#[derive(Default)]
pub struct Progress {
    steps: u32,
    nudges: u32,
    repeats: repeats::Repeats,
    has_spoken: bool,
}

impl Turn {
    async fn steps(&mut self) -> Flow {
        let mut needs_reply = false;
        loop {
            let inputs = self.link.session.take_input().await?;
            if inputs.is_empty() && !needs_reply {
                return Ok(());
            }
            self.link.pace().await?;
            self.select().await?;
            self.reconcile().await?;
            needs_reply = self.promote(inputs, needs_reply).await?;
            if !needs_reply {
                continue;
            }

            self.progress.steps += 1;
            let is_last = self.setup.agent.settings.steps.is_some_and(|limit| self.progress.steps >= limit.get());
            if is_last {
                self.fit().await?;
                self.link.record(Record::Note(WRAP_UP.into())).await?;
            }
            // A local server may take one request at a time, and the user's comes first.
            if !self.setup.model.is_local {
                self.name_session();
            }
            let reply = self.request(!is_last).await?;
            self.has_replied = true;
            self.progress.has_spoken |= !reply.text().trim().is_empty();
            self.name_session();
            if reply.stop == Stop::Refusal {
                return Err(Outcome::Declined);
            }
            let has_calls = reply.calls().next().is_some();
            if is_last && (has_calls || self.progress.steps > 1) {
                return Err(Outcome::MaxSteps);
            }
            needs_reply = if has_calls {
                self.note_known_errors(&reply).await?;
                self.settle(&reply).await?;
                self.report_new_errors(&reply).await.map(|()| true)?
            } else {
                !is_last && self.nudge(&reply).await?
            };
        }
    }

    /// Judges a reply with no calls. True if the model has been prompted to try again.
    async fn nudge(&mut self, reply: &Reply) -> Flow<bool> {
        let (text, reasoning) = (reply.text(), reply.reasoning());
        let is_silent = text.trim().is_empty();
        let note = match reply.stop {
            Stop::MaxTokens => return Err(Outcome::MaxTokens),
            _ if has_call_markup(&text) || (is_silent && has_call_markup(&reasoning)) => {
                "Your reply has a tool call written out as text, so it was not run. Make it as a real tool call."
            }
            _ if is_silent && (!reasoning.trim().is_empty() || reply.stop == Stop::ToolUse) => {
                "Your reply had no answer and no tool call. Call a tool, or answer the user."
            }
            _ => {
                if !self.progress.has_spoken {
                    self.link.notice(Level::Warning, "The model sent an empty reply.");
                }
                return Ok(false);
            }
        };
        self.progress.nudges += 1;
        if self.progress.nudges > MAX_NUDGES {
            self.link.notice(Level::Warning, "The model keeps giving neither an answer nor a real tool call. Its server may need a tool-call parser.");
            return Ok(false);
        }
        self.link.record(Record::Note(note.into())).await?;
        Ok(true)
    }
}

/// Markup that is quoted as code is being talked about, not used.
fn has_call_markup(text: &str) -> bool {
    const MARKUP: &[&str] =
        &["<tool_call>", "<function=", "<function_calls>", "[TOOL_CALLS]", "<|tool_call", "<｜tool▁call"];
    text.split('`').step_by(2).any(|prose| MARKUP.iter().any(|markup| prose.contains(markup)))
}
