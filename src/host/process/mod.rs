//! Starts commands so that they cannot touch the protocol's pipes or outlive their owner.

mod noninteractive;
mod search_path;
mod terminal_output;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::{Instant, sleep_until};

use super::os::shell::{self, Pipe};
use super::sandbox::Confinement;
use crate::session::random_token;

pub use super::os::groups::{Group, Processes};
pub use super::os::shell::find_program;
pub use noninteractive::disable_prompts;
pub use search_path::SearchPath;
pub use terminal_output::{TerminalOutput, UnreadText};

/// How long output may still arrive after the shell has exited.
const DRAIN: Duration = Duration::from_millis(100);
/// How long a command has to clean up after it is told to stop.
const GRACE: Duration = Duration::from_millis(400);

const POSIX_SHELLS: &[&str] = &["bash", "zsh", "sh", "dash", "ksh", "ash"];

/// The shell to use. Commands are judged as POSIX shell, so a configured one with another syntax is passed over.
pub fn shell(configured: Option<&str>) -> PathBuf {
    let is_posix = |path: &&Path| shell::name(path).is_some_and(|name| POSIX_SHELLS.iter().any(|known| name == *known));
    configured.map(Path::new).filter(is_posix).map_or_else(shell::installed, PathBuf::from)
}

pub(super) fn new_scratch() -> PathBuf {
    std::env::temp_dir().join(format!("sculler-{}", random_token(8)))
}

pub type Ending = BoxFuture<'static, io::Result<ExitStatus>>;

pub struct Launch<'a> {
    /// Whose end stops what this command leaves running.
    pub owner: &'a str,
    pub shell: &'a Path,
    pub line: &'a str,
    /// The values of `$1` and on, and of `$ARGUMENTS`.
    pub arguments: Option<(&'a [String], &'a str)>,
    pub cwd: &'a Path,
    pub search_path: &'a SearchPath,
    pub hidden_variables: &'a [String],
    pub confinement: Option<Confinement>,
}

impl Processes {
    pub fn run_shell(self: &Arc<Self>, launch: Launch) -> io::Result<Running> {
        let (reader, writer) = io::pipe()?;
        let mut command = shell::command(launch.shell, launch.line, launch.arguments.map(|(each, _)| each))?;
        command.current_dir(launch.cwd).env("PWD", launch.cwd);
        disable_prompts(&mut command);
        launch.search_path.apply_to_command(&mut command);
        command.envs(launch.arguments.map(|(_, all)| ("ARGUMENTS", all)));
        for name in launch.hidden_variables {
            command.env_remove(name);
        }
        let (ending, group) = match &launch.confinement {
            Some(confinement) => self.spawn_confined(command, launch.owner, confinement, writer)?,
            None => {
                command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
                let (mut child, group) = self.spawn(command, launch.owner)?;
                (Box::pin(async move { child.wait().await }) as Ending, group)
            }
        };
        let output = Some(Pipe::new(reader)?);
        Ok(Running { ending, group: Some(group), output, buffer: vec![0; 32 * 1024], exit: None })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exit {
    pub code: Option<i32>,
    pub signal: Option<i32>,
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.code {
            Some(code) => write!(f, "Exit code {code}"),
            None => write!(f, "Killed by signal {}", self.signal.unwrap_or_default()),
        }
    }
}

pub enum Progress<'a> {
    Output(&'a [u8]),
    Exited(Exit),
}

/// A shell command, with its stdout and stderr merged.
pub struct Running {
    ending: Ending,
    group: Option<Group>,
    output: Option<Pipe>,
    buffer: Vec<u8>,
    /// How the shell ended, and when to stop waiting for its output.
    exit: Option<(Exit, Instant)>,
}

impl Running {
    /// The next output, or the end. A child that keeps the pipe open does not put the end off. Safe to cancel.
    pub async fn next(&mut self) -> Progress<'_> {
        loop {
            match (&mut self.output, self.exit) {
                (None, Some((exit, _))) => return Progress::Exited(exit),
                (output, exit) => tokio::select! {
                    biased;
                    () = sleep_until(exit.map_or_else(Instant::now, |(_, until)| until)), if exit.is_some() => {
                        // What the shell itself wrote may still be in the pipe if this process was held up.
                        self.buffer = output.as_mut().map(Pipe::take_waiting).unwrap_or_default();
                        self.let_go();
                        return Progress::Output(&self.buffer);
                    }
                    status = &mut self.ending, if exit.is_none() => {
                        let status = status.ok();
                        let exit = Exit { code: status.and_then(|s| s.code()), signal: status.and_then(shell::fatal_signal) };
                        self.exit = Some((exit, Instant::now() + DRAIN));
                    }
                    Some(read) = async { Some(output.as_mut()?.read(&mut self.buffer).await) } => match read {
                        Ok(count) if count > 0 => return Progress::Output(&self.buffer[..count]),
                        _ => self.output = None,
                    },
                },
            }
        }
    }

    /// Asks the command to stop, then makes it. Its last output goes to `sink`.
    pub async fn stop(mut self, mut sink: impl FnMut(&[u8])) {
        let Some(group) = self.group.take() else { return };
        group.interrupt();
        let drain = async {
            while let Progress::Output(bytes) = self.next().await {
                sink(bytes);
            }
        };
        if tokio::time::timeout(GRACE, drain).await.is_err() {
            group.kill();
        }
    }

    /// Leaves a background child running. Its output is thrown away, since closing the pipe would kill it.
    fn let_go(&mut self) {
        let (Some(mut output), mut group) = (self.output.take(), self.group.take()) else { return };
        group.iter_mut().for_each(Group::leave_running);
        let group = group.filter(Group::has_members);
        tokio::spawn(async move {
            let mut buffer = vec![0; 8 * 1024];
            while let Ok(1..) = output.read(&mut buffer).await {}
            drop(group);
        });
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let (Some(group), Some(_)) = (&mut self.group, self.exit) {
            group.leave_running();
        }
    }
}
