//! Linux and macOS. `windows` has the same names.

mod attributes;
pub mod disk;
pub mod groups;
pub mod shell;

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;

/// What a program needs of the environment in order to run at all.
pub const BASIC_VARIABLES: &[&str] = &["PATH", "HOME"];

/// Listens from now on, and resolves when the process is told to stop.
pub fn termination() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

/// The controlling terminal, if this process is the one that it is talking to.
pub fn foreground_terminal() -> Option<impl Read + Send> {
    File::open("/dev/tty")
        .ok()
        .filter(|terminal| rustix::termios::tcgetpgrp(terminal) == Ok(rustix::process::getpgrp()))
}

/// Stdout without the standard handle's buffer.
pub fn raw_stdout() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}

/// Runs `work` with 8 MiB of stack, which the main thread has here.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    work()
}
