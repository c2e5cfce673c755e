//! Finding the shell, handing it a line and reading its output.

mod login;

pub use login::LoginShell;

use std::ffi::OsStr;
use std::io::{self, PipeReader};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::Command;

pub fn installed() -> PathBuf {
    let bash = ["/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"].into_iter().find(|path| Path::new(path).exists());
    bash.unwrap_or("/bin/sh").into()
}

/// What kind of shell a configured path is.
pub fn name(shell: &Path) -> Option<&OsStr> {
    shell.file_name()
}

/// What to start for a program that the user names.
pub fn find_program(name: &str) -> PathBuf {
    name.into()
}

/// `parameters` are the values of `$1` and on.
pub fn command(shell: &Path, line: &str, parameters: Option<&[String]>) -> io::Result<Command> {
    let mut command = Command::new(shell);
    command.arg("-c").arg(line);
    if let Some(parameters) = parameters {
        command.arg("sculler").args(parameters);
    }
    Ok(command)
}

pub fn fatal_signal(status: ExitStatus) -> Option<i32> {
    status.signal()
}

pub struct Pipe(pipe::Receiver);

impl Pipe {
    pub fn new(reader: PipeReader) -> io::Result<Pipe> {
        pipe::Receiver::from_owned_fd(reader.into()).map(Pipe)
    }

    /// Safe to cancel.
    pub async fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).await
    }

    /// All that has been written so far.
    pub fn take_waiting(&mut self) -> Vec<u8> {
        let mut bytes = vec![0; rustix::io::ioctl_fionread(&self.0).unwrap_or(0) as usize];
        let count = rustix::io::read(&self.0, &mut bytes[..]).unwrap_or(0);
        bytes.truncate(count);
        bytes
    }
}
