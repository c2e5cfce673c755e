//! Git Bash: finding it, handing it a line and reading its output.

mod login;

pub use login::LoginShell;

use std::ffi::OsStr;
use std::io::{self, PipeReader, Read};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use bytes::{Buf, Bytes};
use tokio::process::Command;
use tokio::sync::mpsc;

use crate::config::variable;

/// The longest value of a variable.
const MAX_LINE_UNITS: usize = 32_767;

/// Where Git Bash is, or would be. The `bash.exe` on `PATH` is often WSL's, which sees other files.
pub fn installed() -> PathBuf {
    let gits = which::which_all_global("git").into_iter().flatten();
    let around_git = gits.flat_map(|git| git.ancestors().skip(2).take(2).map(Path::to_owned).collect::<Vec<_>>());
    let usual =
        [("ProgramFiles", "Git"), ("LOCALAPPDATA", r"Programs\Git"), ("USERPROFILE", r"scoop\apps\git\current")];
    let usual = usual.into_iter().filter_map(|(base, folder)| Some(Path::new(&variable(base)?).join(folder)));
    let found = around_git.chain(usual).map(|git| git.join(r"bin\bash.exe")).find(|bash| bash.is_file());
    found.unwrap_or_else(|| r"C:\Program Files\Git\bin\bash.exe".into())
}

/// A bare name is passed over, since it may lead to WSL.
pub fn name(shell: &Path) -> Option<&OsStr> {
    shell.file_stem().filter(|_| shell.is_absolute())
}

/// `npx` and its kin are `.cmd` files, which the system does not look for by itself.
pub fn find_program(name: &str) -> PathBuf {
    which::which_global(name).unwrap_or_else(|_| name.into())
}

/// The line goes in a variable. Git Bash would halve the backslashes of an argument and cut a long one short, and so
/// run something other than what was judged.
pub fn command(shell: &Path, line: &str, parameters: Option<&[String]>) -> io::Result<Command> {
    if !shell.is_file() {
        return Err(io::Error::other(format!(
            "commands need Git Bash, and there is no {}. Install Git for Windows, or set `shell` to the full path of \
             its bash.exe",
            shell.display()
        )));
    }
    let quoted = parameters.into_iter().flatten().map(|value| format!(" '{}'", value.replace('\'', r"'\''")));
    let script = format!("unset SCULLER_LINE; set --{}; {line}", quoted.collect::<String>());
    if script.encode_utf16().count() >= MAX_LINE_UNITS {
        return Err(io::Error::other("on Windows a command must be under 32,000 characters; run it from a file"));
    }
    let mut command = Command::new(shell);
    command.args(["-c", r#"eval "$SCULLER_LINE""#]).env("SCULLER_LINE", script);
    Ok(command)
}

pub fn fatal_signal(_: ExitStatus) -> Option<i32> {
    None
}

const QUEUED_CHUNKS: usize = 4;

/// An unnamed pipe can only be read by waiting, so it has a thread.
pub struct Pipe {
    chunks: mpsc::Receiver<Bytes>,
    unread: Bytes,
}

impl Pipe {
    pub fn new(mut reader: PipeReader) -> io::Result<Pipe> {
        let (queue, chunks) = mpsc::channel(QUEUED_CHUNKS);
        std::thread::Builder::new().spawn(move || {
            let mut buffer = [0; 64 * 1024];
            while let Ok(count @ 1..) = reader.read(&mut buffer)
                && queue.blocking_send(Bytes::copy_from_slice(&buffer[..count])).is_ok()
            {}
        })?;
        Ok(Pipe { chunks, unread: Bytes::new() })
    }

    pub async fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            self.unread = self.chunks.recv().await.unwrap_or_default();
        }
        let count = self.unread.len().min(buffer.len());
        self.unread.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }

    pub fn take_waiting(&mut self) -> Vec<u8> {
        let mut bytes = std::mem::take(&mut self.unread).to_vec();
        let mut take_queued = || {
            let queued = self.chunks.len();
            bytes.extend((0..queued).flat_map(|_| self.chunks.try_recv()).flatten());
            queued
        };
        // A full queue has held the thread up, with one chunk in its hands and one more in the pipe.
        if take_queued() == QUEUED_CHUNKS {
            std::thread::sleep(Duration::from_millis(20));
            take_queued();
        }
        bytes
    }
}
