//! Runs a stored reply's calls, and gives each its one result.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt, stream};

use super::{Flow, MAX_NUDGES, Turn};
use crate::config::Effect;
use crate::session::{Call, CallResult, Flaw, Outcome, Output, Preview, Record, Reply};
use crate::text;
use crate::tool::{Context, ToolError, ToolResult};

const MAX_UNATTENDED_LOOPS: u32 = 10;
const MAX_CONCURRENT: usize = 128;
/// How long a cancelled tool has to say how far it got.
const CANCEL_GRACE: Duration = Duration::from_secs(1);
const MAX_ERROR_BYTES: usize = 128 * 1024;

const CUT_OFF: &str = "The arguments were cut off, probably by the output limit, so the call was not run. \
    Do it in smaller pieces: write the first part of a file, then add the rest in further calls.";

impl Turn {
    pub(super) async fn settle(&mut self, reply: &Reply) -> Flow {
        self.budget_images().await?;
        self.baseline_delay = None;
        let calls: Vec<(&Call, bool)> =
            reply.calls().map(|call| Ok((call, self.is_looping(call)?))).collect::<Flow<_>>()?;
        let mut rest = calls.as_slice();
        while !rest.is_empty() {
            // A switch to plan mode binds the very next call.
            self.link.pace().await?;
            self.select().await?;
            let is_concurrent =
                |(call, _): &&(&Call, bool)| self.setup.tool(&call.name).is_some_and(|tool| tool.is_concurrent);
            let batch;
            (batch, rest) = rest.split_at(rest.iter().take_while(is_concurrent).count().max(1));
            let running: Vec<_> = batch.iter().map(|(call, is_looping)| self.settle_one(call, *is_looping)).collect();
            let ends: Vec<Flow> = stream::iter(running).buffer_unordered(MAX_CONCURRENT).collect().await;
            ends.into_iter().collect::<Flow>()?;
        }

        // A model reads before it writes, so the baseline is usually ready by the first command that waits for it.
        if self.setup.env.policy.may_edit() && self.setup.tool("bash").is_some() {
            self.baseline_delay = self.setup.env.journal.follow_soon(self.setup.env.followed_roots());
        }
        let is_all_flawed = reply.calls().all(|call| call.flaw.is_some());
        self.progress.nudges = if is_all_flawed { self.progress.nudges + 1 } else { 0 };
        match reply.calls().next().and_then(|call| call.flaw.as_ref()).filter(|_| self.progress.nudges > MAX_NUDGES) {
            Some(Flaw::CutOff) => Err(Outcome::MaxTokens),
            Some(Flaw::Malformed(_)) => {
                Err(self.model_failure("it keeps sending tool arguments that are not valid JSON").into())
            }
            None => Ok(()),
        }
    }

    /// Ends the turn if loops go on that no one is asked about.
    fn is_looping(&mut self, call: &Call) -> Flow<bool> {
        let repeats = &mut self.progress.repeats;
        let tool = self.setup.tool(&call.name).map(AsRef::as_ref);
        if call.flaw.is_some() || !repeats.is_looping(call, tool, &self.history) {
            return Ok(false);
        }
        repeats.unattended += match self.setup.env.policy.judge("doom_loop", &call.name).effect {
            Effect::Allow => 0,
            Effect::Ask => self.link.engine.approves_all.into(),
            Effect::Deny => 1,
        };
        if repeats.unattended == MAX_UNATTENDED_LOOPS {
            return Err(self.model_failure("it keeps making the same calls. To let it, allow `doom_loop`").into());
        }
        Ok(true)
    }

    async fn settle_one(&self, call: &Call, is_looping: bool) -> Flow {
        let give_up = async {
            self.link.cancel.cancelled().await;
            tokio::time::sleep(CANCEL_GRACE).await;
        };
        let result = tokio::select! {
            biased;
            result = contain_panic(self.execute(call, is_looping)) => result,
            () = give_up => Err(ToolError::Cancelled),
        };
        let (result, flow) = match result {
            Ok(output) => (CallResult { call: call.id.clone(), failed: false, output }, Ok(())),
            Err(ToolError::Failed(message)) => {
                (CallResult::failure(&call.id, text::shorten(&message, MAX_ERROR_BYTES)), Ok(()))
            }
            Err(ToolError::Yield(text)) => {
                (CallResult { call: call.id.clone(), failed: false, output: Output::text(text) }, Err(Outcome::Done))
            }
            Err(ToolError::Refused) => {
                let goes_on = self.setup.resolved.config.settings.experimental.continue_loop_on_deny;
                (
                    CallResult::failure(&call.id, "The user refused this call."),
                    if goes_on { Ok(()) } else { Err(Outcome::Refused) },
                )
            }
            // The repair at the end of the turn knows whether it had started.
            Err(ToolError::Cancelled) => return Err(Outcome::Cancelled),
        };
        self.link.record(Record::Result(result)).await?;
        flow
    }

    async fn execute(&self, call: &Call, is_looping: bool) -> ToolResult {
        let cx = Context { env: &self.setup.env, session: &self.link, call, cancel: &self.link.cancel };
        match &call.flaw {
            _ if cx.cancel.is_cancelled() => return Err(ToolError::Cancelled),
            Some(Flaw::CutOff) => return Err(CUT_OFF.into()),
            Some(Flaw::Malformed(why)) => {
                return Err(format!("The arguments are not a JSON object ({why}), so the call was not run.").into());
            }
            None => {}
        }
        if is_looping {
            let mut verdict = cx.policy().judge("doom_loop", &call.name);
            if verdict.effect != Effect::Allow {
                verdict.reason = "the model has made the same call, or round of calls, three times running".into();
            }
            cx.authorize(&[verdict], || Preview::Command(format!("{} {}", call.name, call.get_normalized_arguments())))
                .await?;
        }
        let Some(tool) = self.setup.tool(&call.name) else {
            let names: Vec<&str> = self.setup.tools.iter().map(|tool| tool.spec.name.as_str()).collect();
            let (name, agent) = (text::shorten(&call.name, 100), &self.setup.agent.name);
            return Err(format!(
                "The tool `{name}` does not exist or is denied to the {agent} agent. You have: {}.",
                names.join(", ")
            )
            .into());
        };
        tool.run(&cx).await
    }
}

async fn contain_panic(tool: impl Future<Output = ToolResult>) -> ToolResult {
    let crashed = |_| Err("The tool crashed on a bug in Sculler, and its effect is unknown.".into());
    AssertUnwindSafe(tool).catch_unwind().await.unwrap_or_else(crashed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_in_a_tool_is_a_tool_error() {
        let on_another_thread = async { crate::host::blocking(|| panic!("in blocking work")).await };
        for result in [contain_panic(async { panic!("in the tool") }).await, contain_panic(on_another_thread).await] {
            assert!(matches!(result, Err(ToolError::Failed(message)) if message.contains("crashed")));
        }
    }
}
