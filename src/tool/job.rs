//! Background commands and subagents, and the tool that looks after both.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{Context, Environment, Tool, ToolResult};
use crate::host::process::TerminalOutput;
use crate::host::{Folders, lock};
use crate::session::{CallKind, Card, JobState, JobStatus, Output};
use crate::text;

const MAX_UNREAD_BYTES: usize = 64 * 1024;
const MAX_RUNNING: usize = 256;
const MAX_ENDED: usize = 32;

pub struct Job {
    pub id: String,
    pub title: String,
    pub is_subagent: bool,
    pub stop: CancellationToken,
    /// How it ended, once it has.
    end: watch::Sender<Option<String>>,
    output: Mutex<TerminalOutput>,
    observer: Option<Observer>,
}

type Observer = Arc<dyn Fn(JobState) + Send + Sync>;

impl Job {
    pub fn is_running(&self) -> bool {
        self.end.borrow().is_none()
    }

    pub fn finish(&self, how: String) {
        lock(&self.output).finish_input();
        self.end.send_replace(Some(how));
        self.report();
    }

    pub fn state(&self) -> JobState {
        let status = match self.end.borrow().as_deref() {
            None => JobStatus::Running,
            Some("Exit code 0" | "completed") => JobStatus::Done,
            Some(_) if self.stop.is_cancelled() => JobStatus::Stopped,
            Some(_) => JobStatus::Failed,
        };
        JobState { id: self.id.clone(), title: self.title.clone(), is_subagent: self.is_subagent, status }
    }

    fn report(&self) {
        self.observer.iter().for_each(|observer| observer(self.state()));
    }

    pub async fn ended(&self) {
        let _ = self.end.subscribe().wait_for(Option::is_some).await;
    }

    pub(super) fn write(&self, bytes: &[u8]) {
        lock(&self.output).push_chunk(bytes, |_| {});
    }

    /// The last `MAX_UNREAD_BYTES` of the output since the previous call.
    fn take_output(&self) -> String {
        let unread = lock(&self.output).take_unread_text();
        let is_truncated = unread.is_truncated || unread.text.len() > MAX_UNREAD_BYTES;
        let notice = if is_truncated { "[Earlier output was dropped.]\n" } else { "" };
        format!("{notice}{}", text::tail(unread.text.trim_start_matches('\n'), MAX_UNREAD_BYTES))
    }

    fn status(&self) -> String {
        format!("{} ({}): {}", self.id, self.title, self.end.borrow().as_deref().unwrap_or("running"))
    }
}

/// A session's jobs.
#[derive(Default)]
pub struct Jobs {
    all: Mutex<Vec<Arc<Job>>>,
    observer: OnceLock<Observer>,
}

impl Jobs {
    /// `observer` is told when a command starts or ends.
    pub fn observe(&self, observer: Observer) {
        let _ = self.observer.set(observer);
    }

    pub fn start(&self, id: String, title: &str, is_subagent: bool) -> Result<Arc<Job>, String> {
        let mut jobs = lock(&self.all);
        let running = jobs.iter().filter(|job| job.is_running()).count();
        if running >= MAX_RUNNING {
            return Err(format!("{MAX_RUNNING} jobs are running already."));
        }
        if jobs.iter().any(|job| job.id == id && job.is_running()) {
            return Err(format!("`{id}` has just been given other work. Send this again after its report."));
        }
        let mut excess = (jobs.len() - running).saturating_sub(MAX_ENDED);
        jobs.retain(|job| {
            job.id != id && (job.is_running() || excess.checked_sub(1).map(|fewer| excess = fewer).is_none())
        });
        let (title, stop, end, output) =
            (text::headline(title, 100), Default::default(), watch::Sender::new(None), Mutex::default());
        let observer = self.observer.get().filter(|_| !is_subagent).cloned();
        let job = Arc::new(Job { id, title, is_subagent, stop, end, output, observer });
        job.report();
        jobs.push(job.clone());
        Ok(job)
    }

    pub fn all(&self) -> Vec<Arc<Job>> {
        lock(&self.all).clone()
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ManageJobs {
    action: Action,
    /// Leave out for all
    id: Option<String>,
    /// Milliseconds to wait
    timeout: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    List,
    Read,
    Wait,
    Stop,
}

impl Tool for ManageJobs {
    const NAME: &str = "job";
    const DESCRIPTION: &str = "Manage background commands and subagents. `read` gives a command's new output.";

    fn is_available(env: &Environment) -> bool {
        env.policy.offers("bash") || env.policy.offers("task")
    }

    fn card(&self, _: &Folders) -> Card {
        Card::new(
            CallKind::Other,
            format!("{:?} {}", self.action, self.id.as_deref().map_or("jobs".into(), |id| text::headline(id, 40))),
        )
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        let mut jobs = cx.env.memory.jobs.all();
        jobs.retain(|job| self.id.as_ref().is_none_or(|id| job.id == *id));
        if jobs.is_empty() {
            return if self.id.is_some() {
                Err("There is no such job.".into())
            } else {
                Ok(Output::text("There are no jobs."))
            };
        }
        if self.action == Action::Stop {
            jobs.iter().for_each(|job| job.stop.cancel());
        }
        let mut timeout_note = None;
        if matches!(self.action, Action::Wait | Action::Stop) {
            // A server never ends, so waiting for "all" means the subagents, if there are any.
            let has_subagents = jobs.iter().any(|job| job.is_subagent && job.is_running());
            let awaited = jobs.iter().filter(|job| job.is_subagent || !has_subagents || self.action == Action::Stop);
            let limit = Duration::from_millis(self.timeout.unwrap_or(if has_subagents { 600_000 } else { 60_000 }));
            let all_ended = futures_util::future::join_all(awaited.map(|job| job.ended()).collect::<Vec<_>>());
            if cx.unless_cancelled(tokio::time::timeout(limit, all_ended)).await?.is_err() {
                timeout_note = self.timeout.and_then(super::bash::format_timeout_unit_note);
            }
        }
        let report = |job: &Arc<Job>| {
            let output = if self.action == Action::List { String::new() } else { job.take_output() };
            format!("{}\n{output}", job.status()).trim_end().to_owned()
        };
        let lines: Vec<String> = jobs.iter().map(report).chain(timeout_note.map(|note| format!("[{note}]"))).collect();
        Ok(Output::text(cx.env.clip(&lines.join("\n"))))
    }
}
