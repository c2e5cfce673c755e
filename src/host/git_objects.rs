//! Reads a repository's index and objects. It writes nothing, and runs nothing that the repository configures.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use super::{disk, git};

const MAX_TIME: Duration = Duration::from_secs(60);

/// A file as it was when git last compared it with its object.
pub struct Indexed<'a> {
    pub path: &'a str,
    pub object: &'a str,
    pub size: u64,
    pub changed: SystemTime,
}

/// Leaves out files that a filter converts, and those changed so soon after that their time proves nothing.
pub fn each_indexed(root: &Path, mut visit: impl FnMut(Indexed)) -> io::Result<()> {
    let written = git::own_folder(root).join("index").metadata()?.modified()?;
    run(root, &["ls-files", "--stage", "--debug", "-z", "--", ":(attr:!filter)"], Vec::new(), |output| {
        let (mut head, mut facts) = (Vec::new(), String::new());
        while output.read_until(0, &mut head)? > 0 {
            for _ in 0..5 {
                output.read_line(&mut facts)?;
            }
            parse(&head, &facts).filter(|file| file.changed < written).into_iter().for_each(&mut visit);
            head.clear();
            facts.clear();
        }
        Ok(())
    })
}

fn parse<'a>(head: &'a [u8], facts: &str) -> Option<Indexed<'a>> {
    let (entry, path) = str::from_utf8(head).ok()?.strip_suffix('\0')?.split_once('\t')?;
    let object = entry.strip_prefix("100")?.strip_suffix(" 0")?.split(' ').nth(1)?;
    let fact = |name: &str| facts.split_once(name)?.1.split_ascii_whitespace().next();
    let (seconds, nanoseconds) = fact(disk::INDEXED_TIME)?.split_once(':')?;
    let changed = disk::time(seconds.parse().ok()?, nanoseconds.parse().ok()?);
    Some(Indexed { path, object, size: fact("size:")?.parse().ok()?, changed })
}

/// The size of each object, in order. One that is missing has none.
pub fn sizes(root: &Path, objects: impl Iterator<Item = String>) -> io::Result<Vec<Option<u64>>> {
    run(root, &["cat-file", "--batch-check=%(objectsize)", "--buffer"], lines(objects), |output| {
        output.lines().map(|line| Ok(line?.parse().ok())).collect()
    })
}

/// The content of each object, in order.
pub fn each_content(
    root: &Path,
    objects: impl Iterator<Item = String>,
    mut visit: impl FnMut(Option<Vec<u8>>),
) -> io::Result<()> {
    run(root, &["cat-file", "--batch=%(objectsize)", "--buffer"], lines(objects), |output| {
        let mut head = String::new();
        while output.read_line(&mut head)? > 0 {
            let read = |size: u64| {
                let mut bytes = Vec::new();
                output.take(size + 1).read_to_end(&mut bytes).ok()?;
                bytes.pop().filter(|_| bytes.len() as u64 == size).map(|_| bytes)
            };
            visit(std::mem::take(&mut head).trim_end().parse().ok().and_then(read));
        }
        Ok(())
    })
}

fn lines(objects: impl Iterator<Item = String>) -> Vec<u8> {
    objects.flat_map(|object| (object + "\n").into_bytes()).collect()
}

/// Returns every path in the index, each followed by NUL, sorted bytewise. Fails if git does, or after `timeout`.
pub fn list_tracked_paths(root: &Path, timeout: Duration) -> io::Result<Vec<u8>> {
    read_output(build_command(root, &["ls-files", "--cached", "-z"]), timeout)
}

/// Returns `core.excludesFile` as git resolves it. `None` if it is unset, if git fails, or after `timeout`.
pub fn query_excludes_file(root: &Path, timeout: Duration) -> Option<PathBuf> {
    let mut command = build_command(root, &["config", "--path", "--null", "--get", "core.excludesFile"]);
    command.envs(std::env::var_os("XDG_CONFIG_HOME").map(|value| ("XDG_CONFIG_HOME", value)));
    let output = read_output(command, timeout).ok()?;
    Some(root.join(str::from_utf8(&output).ok()?.strip_suffix('\0')?))
}

fn read_output(mut command: Command, timeout: Duration) -> io::Result<Vec<u8>> {
    let mut child = command.spawn()?;
    let mut stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        sender.send(stdout.read_to_end(&mut bytes).map(|_| bytes))
    });
    let output = receiver.recv_timeout(timeout);
    if output.is_err() {
        child.kill()?;
    }
    let status = child.wait()?;
    match output {
        Ok(bytes) if status.success() => bytes,
        _ => Err(io::Error::other(format!("git failed with {status}"))),
    }
}

fn build_command(root: &Path, arguments: &[&str]) -> Command {
    let mut git = Command::new("git");
    git.env_clear().envs(super::os::BASIC_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    // A partial clone would fetch a missing object, through whatever its config names.
    git.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "none")]);
    git.args(["--git-dir=.git", "--work-tree=.", "--no-replace-objects", "-c", "core.fsmonitor="]);
    git.args(arguments).current_dir(root).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    git
}

fn run<T>(
    root: &Path,
    arguments: &[&str],
    input: Vec<u8>,
    read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
) -> io::Result<T> {
    let mut child = build_command(root, arguments).spawn()?;
    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let (reading, has_read) = std::sync::mpsc::channel::<()>();
    std::thread::scope(|threads| {
        threads.spawn(move || stdin.write_all(&input));
        threads.spawn(move || {
            let _ = has_read.recv_timeout(MAX_TIME);
            child.kill().and_then(|()| child.wait())
        });
        let _reading = reading;
        read(&mut BufReader::with_capacity(64 * 1024, stdout))
    })
}

/// The files that git tracks though a rule ignores them.
pub fn tracked_though_ignored(root: &Path) -> io::Result<Vec<String>> {
    run(root, &["ls-files", "--cached", "--ignored", "--exclude-standard", "-z"], Vec::new(), |output| {
        Ok(output.split(0).map_while(Result::ok).filter_map(|path| String::from_utf8(path).ok()).collect())
    })
}
