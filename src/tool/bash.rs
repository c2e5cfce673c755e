use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::{Instant, sleep_until};

use super::before_command::{follow, out_of_sight, save_edits};
use super::git_check::check_git;
use super::{Context, Tool, ToolError, ToolResult};
use crate::host::Folders;
use crate::host::git::Triggers;
use crate::host::process::{self, Exit, Launch, Progress, Running, SearchPath, TerminalOutput, UnreadText};
use crate::host::sandbox::Confinement;
use crate::permission::{CommandReview, Containment};
use crate::session::{CallKind, Card, Detail, Live, Output, Preview};
use crate::text;

const DEFAULT_TIMEOUT_MS: u64 = 120_000;
const MAX_TIMEOUT_MS: u64 = 24 * 3600 * 1000;
/// Linux passes no longer an argument.
const MAX_COMMAND_BYTES: usize = 128 * 1024 - 1;
const LIVE_INTERVAL: Duration = Duration::from_millis(50);
const MAX_LIVE_BYTES: usize = 32 * 1024;
const OVERWRITE_NOTE: &str = r"[Carriage returns overwrote lines of this output. To see them, pipe it to tr '\r' '\n']";

const REFUSALS: &[&str] = &["permission denied", "eacces", "operation not permitted", "no new privileges"];

#[derive(Default, Deserialize, JsonSchema)]
pub struct Bash {
    command: String,
    /// Milliseconds, default 120000
    timeout: Option<u64>,
    workdir: Option<String>,
    /// For servers and watchers: return a job id at once
    #[serde(default)]
    background: bool,
    /// Ask the user to run it outside the sandbox
    #[serde(default)]
    unsandboxed: bool,
    #[serde(skip)]
    arguments: Option<(Vec<String>, String)>,
}

impl Tool for Bash {
    const NAME: &str = "bash";
    const DESCRIPTION: &str = "Run a command in a fresh shell with no stdin: `cd` and variables do not carry over. \
        Returns stdout and stderr together, and the exit code.";

    fn card(&self, _: &Folders) -> Card {
        Card::new(CallKind::Execute, text::shorten(self.command.trim(), 1000))
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        if self.command.len() > MAX_COMMAND_BYTES || self.command.contains('\0') {
            return Err(
                "A command must be under 128 KiB, with no NUL in it. Write a script to a file and run that.".into()
            );
        }
        let cwd = cx.folders().locate(self.workdir.as_deref().unwrap_or("."));
        let review = cx.policy().command(&self.command, &cwd, Containment::here(self.unsandboxed));
        cx.authorize(&review.verdicts, || Preview::Command(self.command.clone())).await?;
        if !cwd.real.is_dir() {
            return Err(format!("The folder {} does not exist.", cwd.path.display()).into());
        }
        let search_path = cx.unless_cancelled(SearchPath::load()).await?;
        let triggers = match &*cx.env.memory.lock() {
            memory if memory.has_unwatched_commands => memory.git.clone(),
            memory => Triggers::read(&cx.folders().root, &memory.git),
        };
        let unsaved = save_edits(cx).await?;
        cx.begin().await?;
        if review.may_write && cx.policy().may_edit() {
            follow(out_of_sight(&review), self.background, cx).await?;
        }

        let is_sandboxed = review.is_sandboxed;
        let launch = Launch {
            owner: cx.env.session.as_str(),
            shell: &process::shell(cx.env.config.settings.shell.as_deref()),
            line: &self.command,
            arguments: self.arguments.as_ref().map(|(each, all)| (each.as_slice(), all.as_str())),
            cwd: &cwd.path,
            search_path: &search_path,
            hidden_variables: &cx.env.hidden_variables,
            confinement: is_sandboxed.then(|| self.confinement(review, cx).with_search_path(search_path.clone())),
        };
        let running = match cx.env.processes.run_shell(launch) {
            Ok(running) => running,
            Err(error) => {
                cx.env.journal.finish(&cx.call.id).await;
                return Err(format!("Cannot start the shell: {error}").into());
            }
        };
        if self.background {
            let mut memory = cx.env.memory.lock();
            (memory.git, memory.has_unwatched_commands) = (triggers, true);
            let note = unsaved.map(|note| format!("\n[{note}]")).unwrap_or_default();
            return in_background(running, &self.command, cx).map(|started| Output::text(started + &note));
        }
        let timeout = self.timeout.filter(|millis| *millis > 0).unwrap_or(DEFAULT_TIMEOUT_MS).min(MAX_TIMEOUT_MS);
        let (output, exit) = watch(running, Duration::from_millis(timeout), cx).await;
        cx.env.journal.finish(&cx.call.id).await;

        let mut notes = vec![match exit {
            Some(exit) => exit.to_string(),
            None if cx.cancel.is_cancelled() => "Interrupted by the user; its effect is unknown".into(),
            None => format!("Timed out after {timeout} ms and was stopped; set a larger timeout if it needs longer"),
        }];
        if exit.is_none() && !cx.cancel.is_cancelled() {
            notes.extend(format_timeout_unit_note(timeout));
        }
        let output_end = text::tail(&output, 4096).to_lowercase();
        if is_sandboxed && REFUSALS.iter().any(|refusal| output_end.contains(refusal)) {
            notes.push(sandbox_note(cx.policy().may_edit()).into());
        }
        notes.extend(unsaved);
        notes.extend(check_git(triggers, cx).await);
        let notes: Vec<String> = notes.iter().map(|note| format!("[{note}]")).collect();
        let text =
            format!("{}\n{}", output.trim_end_matches('\n'), notes.join("\n")).trim_start_matches('\n').to_owned();
        match exit {
            Some(Exit { code, signal }) => {
                Ok(Output { detail: Some(Detail::Exit { code, signal }), ..Output::text(text) })
            }
            None => Err(text.into()),
        }
    }
}

/// Returns a note for a `timeout` so short that it was probably meant as seconds.
pub fn format_timeout_unit_note(timeout_ms: u64) -> Option<String> {
    (1..1000)
        .contains(&timeout_ms)
        .then(|| format!("`timeout` is in milliseconds: for {timeout_ms} seconds, set it to {}", timeout_ms * 1000))
}

/// Runs a slash command's splice, under the rules for the tool. The arguments are its parameters.
pub async fn splice(line: &str, each: &[String], all: &str, cx: &Context<'_>) -> Result<String, ToolError> {
    let arguments = Some((each.to_vec(), all.to_owned()));
    let output = Bash { command: line.into(), arguments, ..Bash::default() }.run(cx).await?.text;
    Ok(output.strip_suffix("[Exit code 0]").unwrap_or(&output).trim_end().to_owned())
}

fn in_background(mut running: Running, title: &str, cx: &Context) -> Result<String, ToolError> {
    let job = cx.env.memory.jobs.start(format!("job_{}", cx.call.id), title, false)?;
    let started = format!("Started as {}. You will be told when it exits.", job.id);
    let (tell, journal, call) = (cx.session.messenger(), cx.env.journal.clone(), cx.call.id.clone());
    tokio::spawn(async move {
        let end = loop {
            match job.stop.run_until_cancelled(running.next()).await {
                Some(Progress::Output(bytes)) => job.write(bytes),
                Some(Progress::Exited(exit)) => break exit.to_string(),
                None => {
                    running.stop(|bytes| job.write(bytes)).await;
                    journal.finish(&call).await;
                    return job.finish("stopped".into());
                }
            }
        };
        journal.finish(&call).await;
        tell(format!("{} ({}) has ended. {end}. The job tool has its output.", job.id, job.title));
        job.finish(end);
    });
    Ok(started)
}

impl Bash {
    fn confinement(&self, review: CommandReview, cx: &Context) -> Confinement {
        let (policy, scratch) = (cx.policy(), cx.env.processes.scratch());
        if !policy.may_edit() {
            return Confinement::read_only(scratch, policy.secrets.clone());
        }
        let granted = [review.outside_writes, policy.opened_folders()].concat();
        Confinement::workspace(cx.folders(), &self.command, granted, policy.secrets.clone())
    }
}

fn sandbox_note(may_edit: bool) -> &'static str {
    if may_edit {
        "The sandbox may be the cause: commands can write only to the workspace, temporary folders and package caches, \
         and cannot read credentials. If the task needs more, repeat the call with unsandboxed: true, which asks the user."
    } else {
        "The sandbox may be the cause: this agent may not edit, so its commands can write only to $TMPDIR and have no network."
    }
}

/// The output, and how the command ended unless it had to be stopped.
async fn watch(mut running: Running, timeout: Duration, cx: &Context<'_>) -> (String, Option<Exit>) {
    let mut capture = cx.env.capture();
    let deadline = Instant::now() + timeout;
    // A quick command shows nothing live: its result follows at once.
    let mut next_show = Instant::now() + LIVE_INTERVAL;
    let mut has_shown = false;
    let mut has_new_output = false;
    let mut output = TerminalOutput::default();
    let show_text = |unread: UnreadText| {
        let text = text::tail(&unread.text, MAX_LIVE_BYTES).to_owned();
        !text.is_empty() && cx.session.show(Live::Output { call: cx.call.id.clone(), text })
    };
    let exit = loop {
        tokio::select! {
            biased;
            () = cx.cancel.cancelled() => break None,
            () = sleep_until(deadline) => break None,
            () = sleep_until(next_show), if has_new_output => {
                has_shown |= show_text(output.take_stable_text());
                has_new_output = false;
                next_show = Instant::now() + LIVE_INTERVAL;
            }
            progress = running.next() => match progress {
                Progress::Exited(exit) => break Some(exit),
                Progress::Output(bytes) => {
                    output.push_chunk(bytes, |text| capture.push(text.as_bytes()));
                    has_new_output = true;
                }
            },
        }
    };
    if exit.is_none() {
        running.stop(|bytes| output.push_chunk(bytes, |text| capture.push(text.as_bytes()))).await;
    }
    capture.push(output.finish_input().as_bytes());
    if has_shown {
        show_text(output.take_unread_text());
    }
    let mut text = capture.finish();
    if output.has_overwritten_content() {
        text = format!("{}\n{OVERWRITE_NOTE}", text.trim_end_matches('\n'));
    }
    (text, exit)
}
