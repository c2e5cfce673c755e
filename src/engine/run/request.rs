//! One model request, with recovery from the refusals that would otherwise kill a session for good.

use super::compact::RequestSize;
use super::side::record_charge;
use super::{Flow, Turn};
use crate::engine::lock;
use crate::provider::{self, Charge, Draft, ErrorKind, Protocol, ProviderError, Request, split_reference};
use crate::session::{
    Block, CallKind, Card, Confirmation, Failure, FailureKind, Level, Outcome, Record, Reply, Shed, Stop, Subject,
    Usage,
};
use crate::text;

/// Providers refuse a request of about 32 MB, or with more than 100 images.
const MAX_IMAGE_BYTES: usize = 24 * 1024 * 1024;
const MAX_IMAGES: usize = 90;
const MAX_OVERFLOWS: usize = 4;

impl Turn {
    /// Returns the reply once it is stored.
    pub(super) async fn request(&mut self, may_call_tools: bool) -> Flow<Reply> {
        let mut refusals = Vec::new();
        loop {
            let RequestSize { prompt_tokens, max_output } = self.fit().await?;
            self.check_budget().await?;
            self.catch_up();
            let prefix = {
                let state = self.link.session.state.borrow();
                state.history_after..state.seq
            };
            lock(&self.link.delegation).prefix = prefix;

            // A fallback replaces `self.setup`, and this attempt is billed at its own model's prices.
            let setup = self.setup.clone();
            let mut draft = Draft::new(self.estimate_prompt_usage(prompt_tokens));
            let request = self.pending_request(may_call_tools, max_output);
            let mut observer = &self.link;
            let completion = provider::complete(&setup.model, &request, &mut draft, &mut observer);
            let result = self.link.unless_cancelled(completion).await;
            self.charge_discarded_attempts(&mut draft).await;

            let error = match result {
                Ok(Ok(())) if draft.stop == Some(Stop::Refusal) => {
                    let cause = describe_refusal(&draft);
                    if self.fall_back(&cause).await? {
                        draft.discard_attempt(&setup.model);
                        self.charge_discarded_attempts(&mut draft).await;
                        continue;
                    }
                    let consequence = "Later requests leave out this prompt and the replies to it.";
                    self.link.notice(Level::Warning, format!("{}: {cause}\n{consequence}", setup.model.reference));
                    return self.store(draft.finish(&setup.model)).await;
                }
                Ok(Ok(())) => {
                    self.warn_of_truncation(draft.usage);
                    return self.store(draft.finish(&setup.model)).await;
                }
                Ok(Err(error)) => error,
                Err(outcome) => return self.keep_partial(draft).await.and(Err(outcome)),
            };
            if !self.recover(&error, &refusals).await? {
                return self.keep_partial(draft).await.and(Err(self.failure(error).into()));
            }
            draft.discard_attempt(&setup.model);
            self.charge_discarded_attempts(&mut draft).await;
            refusals.push(error.kind);
        }
    }

    async fn charge_discarded_attempts(&self, draft: &mut Draft) {
        record_charge(self.link.session.ancestry(), std::mem::take(&mut draft.discarded)).await;
    }

    pub(super) fn pending_request(&self, may_call_tools: bool, max_output: u64) -> Request<'_> {
        let system = self.baseline().map_or("", |baseline| &baseline.system);
        Request {
            system,
            tools: &self.setup.prefix.specs,
            may_call_tools,
            history: &self.history,
            settled: Some(&self.settled),
            max_output,
            cache_key: self.link.root().id.as_str(),
        }
    }

    /// Changes something so that the request is worth sending again. False if nothing can be changed.
    async fn recover(&mut self, error: &ProviderError, earlier: &[ErrorKind]) -> Flow<bool> {
        let settings = &self.setup.resolved.config.settings;
        // With no image to blame, a request that is too large has too much text.
        let is_all_text = error.is_too_large() && provider::image_load(&self.history).0 == 0;
        let (shed, what) = match if is_all_text { ErrorKind::Overflow { window: None } } else { error.kind } {
            ErrorKind::Reasoning if !earlier.contains(&error.kind) => (Shed::Reasoning, "the earlier reasoning"),
            ErrorKind::Media if !earlier.contains(&error.kind) => (Shed::Images, "the images"),
            ErrorKind::Overflow { window }
                if earlier.len() < MAX_OVERFLOWS && settings.compaction.auto != Some(false) =>
            {
                match window.filter(|window| (1..self.window()).contains(window)) {
                    Some(real) => {
                        lock(&self.link.session.workspace.windows).insert(self.setup.model.reference.clone(), real);
                        self.rebuild(self.setup.selection.clone()).await?;
                    }
                    // The estimate was too low, so it is the estimate that the window is measured in.
                    None => self.refused_above = self.window().min(self.estimate()) * 95 / 100,
                }
                return self.reconcile().await.map(|()| true);
            }
            ErrorKind::Transient | ErrorKind::Quota => return self.fall_back(&error.message).await,
            _ => return Ok(false),
        };
        self.link.notice(
            Level::Warning,
            format!("The provider refused {what}, so the request is sent again without. {error}"),
        );
        self.link.record(Record::Shed(shed)).await?;
        Ok(true)
    }

    /// The next of the fallback models takes over for the rest of the turn.
    pub(super) async fn fall_back(&mut self, cause: &str) -> Flow<bool> {
        let (resolved, failed) = (self.setup.resolved.clone(), self.setup.model.reference.clone());
        self.failed_models.push(failed.clone());
        let mut candidates =
            resolved.config.settings.fallback_models.iter().map(|reference| split_reference(reference));
        let next = candidates.find(|(model, _)| {
            !self.failed_models.iter().any(|failed| failed == model) && resolved.providers.check(model).is_ok()
        });
        let Some((model, variant)) = next else { return Ok(false) };
        self.link.notice(Level::Warning, format!("{failed}: {cause}\nFalling back to {model} for this turn."));
        (self.overrides.model, self.overrides.effort) = (Some(model.into()), variant.map(Into::into));
        self.select().await?;
        self.reconcile().await.map(|()| true)
    }

    /// Asks before a request that would take the whole tree over its budget.
    pub(super) async fn check_budget(&self) -> Flow {
        let (Some(budget), root) = (self.setup.resolved.config.settings.budget, self.link.root()) else {
            return Ok(());
        };
        let _one_at_a_time = self.link.unless_cancelled(root.services.budget_gate.lock()).await?;
        let state = root.state();
        let next = self.setup.model.cost(self.estimate_prompt_usage(self.estimate()));
        let limit = state.budget.unwrap_or(0.0).max(budget);
        if state.cost + next <= limit {
            return Ok(());
        }
        let raised = state.cost + next + budget;
        let subject = Subject::Confirmation(Confirmation {
            title: "Go over the budget?".into(),
            body: format!(
                "This session and its subagents have cost ${:.2}. The next request would take that past ${limit:.2}.",
                state.cost
            ),
            yes: format!("Go on, up to ${raised:.2}"),
            no: "Stop".into(),
            unattended: "Stopped. To go on, raise `budget` in the config.".into(),
        });
        if self.link.ask_user(None, Card::default(), subject).await.is_yes() {
            return Ok(root.commit(vec![Record::BudgetRaised(raised).into()]).await?);
        }
        if root.id != self.link.session.id {
            root.cancel();
        }
        Err(Outcome::Refused)
    }

    /// Makes room before more images arrive, so that the newest are never the ones to go.
    pub(super) async fn budget_images(&mut self) -> Flow {
        self.catch_up();
        let (count, bytes) = provider::image_load(&self.history);
        if count > MAX_IMAGES || bytes > MAX_IMAGE_BYTES {
            self.link.notice(
                Level::Info,
                "Earlier images are left out from here on, to keep requests within the provider's size limit.",
            );
            self.link.record(Record::Shed(Shed::Images)).await?;
        }
        Ok(())
    }

    /// Some local servers cut a prompt that is too long, and say nothing.
    fn warn_of_truncation(&self, usage: Option<Usage>) {
        let (model, counted) = (&self.setup.model, usage.map_or(0, |usage| usage.input));
        if model.is_local
            && model.protocol == Protocol::Chat
            && (1000..50_000).contains(&counted)
            && counted * 2 < self.estimate()
            && self.link.session.workspace.is_news(&format!("{} cuts prompts", model.reference))
        {
            let sent = self.estimate();
            let advice = "Raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH), and set the model's `limit.context` to match.";
            self.link.notice(
                Level::Warning,
                format!("The server counted {counted} tokens of about {sent}, so it seems to cut the prompt. {advice}"),
            );
        }
    }

    pub(super) async fn store(&self, mut reply: Reply) -> Flow<Reply> {
        for block in &mut reply.blocks {
            let Block::Call(call) = block else { continue };
            let card =
                self.setup.tool(&call.name).and_then(|tool| tool.card(&call.arguments, self.setup.env.folders()));
            call.card = card.unwrap_or_else(|| Card::new(CallKind::Other, text::headline(&call.name, 100)));
        }
        let (stored, ()) = tokio::join!(
            self.link.record(Record::Reply(reply.clone())),
            record_charge(self.link.session.ancestry().skip(1), Charge::from(&reply))
        );
        Ok(stored.map(|()| reply)?)
    }

    /// What the user has read stays in the conversation.
    async fn keep_partial(&self, mut draft: Draft) -> Flow {
        draft.stop = Some(Stop::Interrupted);
        if draft.blocks.is_empty() && draft.usage.is_none() {
            Ok(())
        } else {
            self.store(draft.finish(&self.setup.model)).await.map(drop)
        }
    }

    pub(super) fn model_failure(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::new(FailureKind::Provider, format!("{}: {cause}", self.setup.model.reference))
    }

    fn failure(&self, error: ProviderError) -> Failure {
        match error.kind {
            ErrorKind::Credentials => Failure {
                kind: FailureKind::Credentials,
                ..self.model_failure(format!("{error}\nCheck the key with `sculler auth list` and `sculler doctor`."))
            },
            _ => self.model_failure(error),
        }
    }
}

fn describe_refusal(draft: &Draft) -> String {
    match &draft.refusal_explanation {
        Some(explanation) => format!("the provider refused the request: {}", text::shorten(explanation, 2000)),
        None => "the provider refused the request, and gave no explanation.".into(),
    }
}
