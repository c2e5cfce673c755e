//! Each command is a process group, which the reaper stops if Sculler cannot.

use std::collections::HashMap;
use std::io::{self, PipeWriter};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::process::{Child, Command};

use crate::host::process::{Ending, new_scratch};
use crate::host::reaper::Reaper;
use crate::host::sandbox::{Confinement, Sandboxes};
use crate::host::{blocking, lock, private};
use crate::session::random_token;

/// Every process that this one started.
pub struct Processes {
    /// The name of the variable that marks them.
    marker: String,
    scratch: PathBuf,
    sandboxes: Sandboxes,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    reaper: Option<Reaper>,
    /// The live groups of everyone who has run a command.
    owners: HashMap<String, Vec<i32>>,
}

impl Default for Processes {
    fn default() -> Processes {
        // A parent that ignores it passes that on, and then no command's exit code could be had.
        #[cfg(target_os = "linux")]
        // SAFETY: it installs no handler.
        unsafe {
            libc::signal(libc::SIGCHLD, libc::SIG_DFL)
        };
        let marker = format!("SCULLER_OWNER_{}", random_token(12).to_uppercase());
        Processes { marker, scratch: new_scratch(), sandboxes: Sandboxes::default(), state: Mutex::default() }
    }
}

impl Processes {
    /// The private temporary folder, which is every command's `TMPDIR`.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// Starts `command` in a session of its own, where it has no terminal to wait on.
    pub fn spawn(self: &Arc<Self>, command: Command, owner: &str) -> io::Result<(Child, Group)> {
        self.adopt(command, owner, |mut command| {
            // SAFETY: it makes one system call, and neither allocates nor locks.
            unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
            command.spawn().map(|child| (child.id().unwrap_or_default(), child))
        })
    }

    /// The same in a sandbox, with no input.
    pub fn spawn_confined(
        self: &Arc<Self>,
        command: Command,
        owner: &str,
        confinement: &Confinement,
        output: PipeWriter,
    ) -> io::Result<(Ending, Group)> {
        self.adopt(command, owner, |command| self.sandboxes.prepare(confinement)?.start(command.as_std(), output))
    }

    fn adopt<T>(
        self: &Arc<Self>,
        mut command: Command,
        owner: &str,
        start: impl FnOnce(Command) -> io::Result<(u32, T)>,
    ) -> io::Result<(T, Group)> {
        private::create_folder(&self.scratch)?;
        let label = format!("{owner}/{}", random_token(6));
        command.env(&self.marker, &label).env("TMPDIR", &self.scratch);
        let mut state = self.state();
        if state.reaper.is_none() {
            state.reaper = Some(Reaper::start(&self.marker, &self.scratch)?);
        }
        let (id, child) = start(command).map(|(id, child)| (id as i32, child))?;
        state.reaper.iter_mut().for_each(|reaper| reaper.tell(id));
        state.owners.entry(owner.to_owned()).or_default().push(id);
        Ok((child, Group { processes: self.clone(), id, label, is_stopped_on_drop: true }))
    }

    /// Stops all that `owner`'s commands left running.
    pub async fn stop_owner(&self, owner: &str) {
        let Some(groups) = self.state().owners.remove(owner) else { return };
        let marker = format!("{}={owner}/", self.marker);
        blocking(move || stop(&groups, &marker)).await;
    }

    pub fn stop_all(&self) {
        if let Some(reaper) = self.state().reaper.take() {
            reaper.finish();
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

/// A command's process group. Dropping it stops the command.
pub struct Group {
    processes: Arc<Processes>,
    id: i32,
    label: String,
    is_stopped_on_drop: bool,
}

impl Group {
    /// Asks its processes to stop.
    pub fn interrupt(&self) {
        signal_group(self.id, Signal::TERM);
    }

    pub fn kill(&self) {
        signal_group(self.id, Signal::KILL);
    }

    /// What is left of it then lasts as long as its owner.
    pub fn leave_running(&mut self) {
        self.is_stopped_on_drop = false;
    }

    /// An empty group must be dropped, since its number can be given to a stranger.
    pub fn has_members(&self) -> bool {
        signal_group(self.id, Signal::CONT)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let (processes, id) = (self.processes.clone(), self.id);
        let marker = format!("{}={}", processes.marker, self.label);
        let forget = move || {
            let mut state = processes.state();
            state.owners.values_mut().for_each(|groups| groups.retain(|group| *group != id));
            state.reaper.iter_mut().for_each(|reaper| reaper.tell(-id));
        };
        if self.is_stopped_on_drop {
            std::thread::spawn(move || {
                stop(&[id], &marker);
                forget();
            });
        } else {
            forget();
        }
    }
}

/// This program, out of reach of a signal to this process's group.
pub fn detached_self() -> io::Result<std::process::Command> {
    // The link still works after an upgrade has replaced the file.
    let program = if cfg!(target_os = "linux") { PathBuf::from("/proc/self/exe") } else { std::env::current_exe()? };
    let mut command = std::process::Command::new(program);
    command.arg0("sculler").process_group(0);
    Ok(command)
}

/// Stops the groups, and each process with a variable that starts with `marker`. They get a moment to clean up.
pub fn stop(groups: &[i32], marker: &str) {
    let signal_all = |signal| {
        let in_groups = groups.iter().filter(|group| signal_group(**group, signal)).count();
        in_groups + marked(marker).filter(|pid| kill_process(*pid, signal).is_ok()).count() > 0
    };
    if signal_all(Signal::TERM) {
        std::thread::sleep(Duration::from_millis(100));
        // A process may fork between being found and being killed.
        let _ = (0..3).all(|_| signal_all(Signal::KILL));
    }
}

fn signal_group(group: i32, signal: Signal) -> bool {
    group > 1 && Pid::from_raw(group).is_some_and(|pid| kill_process_group(pid, signal).is_ok())
}

fn marked(marker: &str) -> impl Iterator<Item = Pid> {
    // Anything shorter is not a marker that Sculler made, and could match every process.
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten().filter(move |_| marker.len() > 20);
    processes.filter_map(move |process| {
        let pid = Pid::from_raw(process.file_name().to_str()?.parse().ok()?)?;
        let environment = std::fs::read(process.path().join("environ")).ok()?;
        environment.split(|byte| *byte == 0).any(|variable| variable.starts_with(marker.as_bytes())).then_some(pid)
    })
}
