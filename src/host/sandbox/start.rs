//! Starts a program inside a sandbox, in a child that borrows this process's memory until it is the program.
//!
//! The standard library forks whenever code must run before the program. That copies the page tables, and then every
//! page that this process writes faults again, which together costs more than all the rest of a step.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::fd::{AsFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use rustix::process::{WaitId, WaitIdOptions, waitid};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::linux::Sandbox;
use crate::host::process::Ending;

const STACK_BYTES: usize = 64 * 1024;

/// All that the child needs, since it may neither allocate nor lock.
struct Plan<'a> {
    sandbox: &'a Sandbox,
    words: Vec<*const c_char>,
    variables: Vec<*const c_char>,
    folder: CString,
    input: File,
    output: PipeWriter,
    failure: Option<io::Error>,
}

impl Sandbox {
    /// The program gets a session of its own, no input, and `output` for both of its streams. Returns its id.
    pub fn start(&self, command: &Command, output: PipeWriter) -> io::Result<(u32, Ending)> {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let words: Vec<CString> = words.map(|word| CString::new(word.as_bytes())).collect::<Result<_, _>>()?;
        let variables = environment(command)?;
        let mut plan = Plan {
            sandbox: self,
            words: pointers(&words),
            variables: pointers(&variables),
            folder: CString::new(command.get_current_dir().map_or(OsStr::new("."), AsRef::as_ref).as_bytes())?,
            input: File::open("/dev/null")?,
            output,
            failure: None,
        };
        // `execvpe` copies the list of words to the stack when it meets a script.
        let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / size_of::<u128>() + words.len());
        let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_PIDFD | libc::SIGCHLD;
        let mut handle: c_int = -1;
        // SAFETY: this thread sleeps until the child has become the program or ended, so the child alone uses the plan
        // and the stack. Our signal handlers, which it shares until then, only set a flag and write to a pipe.
        let id = unsafe { libc::clone(child, top.cast(), flags, (&raw mut plan).cast(), &raw mut handle) };
        let id = u32::try_from(id).map_err(|_| io::Error::last_os_error())?;
        // SAFETY: the kernel has just opened it, for us alone.
        let waiting = tokio::spawn(wait(unsafe { OwnedFd::from_raw_fd(handle) }));
        plan.failure.map_or_else(|| Ok((id, Box::pin(async { waiting.await? }) as Ending)), Err)
    }
}

extern "C" fn child(plan: *mut c_void) -> c_int {
    // SAFETY: it is the plan of the thread that sleeps in `start`.
    let plan = unsafe { &mut *plan.cast::<Plan>() };
    plan.failure = plan.carry_out().err();
    127
}

impl Plan<'_> {
    fn carry_out(&self) -> io::Result<Infallible> {
        rustix::stdio::dup2_stdin(&self.input)?;
        rustix::stdio::dup2_stdout(&self.output)?;
        rustix::stdio::dup2_stderr(&self.output)?;
        rustix::process::chdir(self.folder.as_c_str())?;
        rustix::process::setsid()?;
        self.sandbox.enter()?;
        // SAFETY: the child has its own table of handlers, and both lists end in null and outlive the call.
        unsafe {
            // Rust ignores it, and a pipeline depends on it.
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
            libc::execvpe(self.words[0], self.words.as_ptr(), self.variables.as_ptr());
        }
        Err(io::Error::last_os_error())
    }
}

fn environment(command: &Command) -> io::Result<Vec<CString>> {
    let mut all: BTreeMap<_, _> = std::env::vars_os().collect();
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => all.insert(name.into(), value.into()),
            None => all.remove(name),
        };
    }
    all.iter().map(|(name, value)| Ok(CString::new([name.as_bytes(), b"=", value.as_bytes()].concat())?)).collect()
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect()
}

async fn wait(process: OwnedFd) -> io::Result<ExitStatus> {
    // SAFETY: an `OwnedFd` stays open and the same.
    let process = unsafe { AsyncFd::register_with_interest(process, Interest::READABLE) }?;
    let status = process.async_io(Interest::READABLE, |process| {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG;
        waitid(WaitId::PidFd(process.as_fd()), options)?.ok_or(io::ErrorKind::WouldBlock.into())
    });
    let status = status.await?;
    Ok(ExitStatus::from_raw(status.terminating_signal().unwrap_or(status.exit_status().unwrap_or_default() << 8)))
}
