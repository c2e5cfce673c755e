//! What a running tool can reach.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::{Delegate, Environment, ToolError, ToolResult};
use crate::config::Effect;
use crate::host::Folders;
use crate::permission::{Policy, Verdict};
use crate::session::{Answer, Call, Failure, Live, Permission, Preview, Record, Scope, Subject};

/// The engine's side of a call.
pub trait Session: Send + Sync {
    /// Closes as a refusal if the turn is cancelled.
    fn ask<'a>(&'a self, call: &'a Call, subject: Subject) -> BoxFuture<'a, Answer>;

    fn commit(&self, record: Record) -> BoxFuture<'_, Result<(), Failure>>;

    /// False, with nothing shown, while the client is behind.
    fn show(&self, live: Live) -> bool;

    fn switch_agent<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<(), Failure>>;

    fn delegate<'a>(&'a self, task: Delegate, cx: &'a Context) -> BoxFuture<'a, ToolResult>;

    /// A way to tell the model something after the call has ended. It starts no turn.
    fn messenger(&self) -> Box<dyn FnOnce(String) + Send>;
}

pub struct Context<'a> {
    pub env: &'a Arc<Environment>,
    pub session: &'a dyn Session,
    pub call: &'a Call,
    pub cancel: &'a CancellationToken,
}

impl Context<'_> {
    pub fn policy(&self) -> &Policy {
        &self.env.policy
    }

    pub fn folders(&self) -> &Folders {
        self.env.folders()
    }

    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, ToolError> {
        self.cancel.run_until_cancelled(work).await.ok_or(ToolError::Cancelled)
    }

    pub fn refuse_denied(verdicts: &[Verdict]) -> Result<(), ToolError> {
        match verdicts.iter().find(|verdict| verdict.effect == Effect::Deny) {
            Some(denied) => Err(format!("Denied: {}. Do not try another way of doing this.", denied.explain()).into()),
            None => Ok(()),
        }
    }

    /// Returns once every verdict allows the call, or the user has. All that must be asked is asked at once.
    pub async fn authorize(&self, verdicts: &[Verdict], preview: impl FnOnce() -> Preview) -> Result<(), ToolError> {
        const MAX_REASONS: usize = 20;
        Self::refuse_denied(verdicts)?;
        let asks = || verdicts.iter().filter(|verdict| verdict.effect == Effect::Ask);
        if asks().next().is_none() {
            return Ok(());
        }
        let (mut reasons, mut scopes) = (Vec::new(), Vec::new());
        for verdict in asks() {
            let scope = verdict.scope.clone().map(|resource| Scope { action: verdict.action.clone(), resource });
            scopes.extend(scope.filter(|scope| !scopes.contains(scope)));
            reasons.extend(Some(verdict.explain()).filter(|reason| !reasons.contains(reason)));
        }
        if reasons.len() > MAX_REASONS {
            let more = reasons.split_off(MAX_REASONS).len();
            reasons.push(format!("and {more} more"));
        }
        let lasting = asks().all(|verdict| verdict.scope.is_some()) && scopes.len() <= MAX_REASONS;
        let answer = self
            .session
            .ask(self.call, Subject::Permission(Permission { reasons, preview: preview(), scopes, lasting }))
            .await;
        self.accept(answer)
    }

    pub fn accept(&self, answer: Answer) -> Result<(), ToolError> {
        match answer {
            _ if self.cancel.is_cancelled() => Err(ToolError::Cancelled),
            Answer::Once | Answer::Always => Ok(()),
            Answer::Redirect(message) => Err(format!("The user refused this call, and said: {message}").into()),
            _ => Err(ToolError::Refused),
        }
    }

    /// Call this just before the first effect, so that after a crash the model is told that there may have been one.
    pub async fn begin(&self) -> Result<(), ToolError> {
        if self.cancel.is_cancelled() {
            return Err(ToolError::Cancelled);
        }
        Ok(self.session.commit(Record::Started(self.call.id.clone())).await?)
    }
}
