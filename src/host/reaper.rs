//! A small second process that stops Sculler's commands when Sculler ends, however it ends.
//!
//! It is told of each process group over a pipe, and acts when that pipe closes. A process that has
//! left its group is found by a variable that every command inherits. On Windows the system stops the
//! commands, and this only removes their temporary folder.

use std::collections::HashSet;
use std::io::{self, BufRead};
use std::path::Path;
use std::process::{Child, Stdio};

use super::os::groups;

pub const SUBCOMMAND: &str = "reap";

pub struct Reaper(Child);

impl Reaper {
    pub fn start(marker: &str, scratch: &Path) -> io::Result<Reaper> {
        let mut command = groups::detached_self()?;
        command.arg(SUBCOMMAND).arg(marker).arg(scratch).env_clear().current_dir("/");
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Reaper)
    }

    /// A negative number withdraws the group.
    #[cfg(unix)]
    pub fn tell(&mut self, group: i32) {
        if let Some(pipe) = &mut self.0.stdin {
            let _ = io::Write::write_all(pipe, format!("{group}\n").as_bytes());
        }
    }

    /// Returns when the commands are gone.
    pub fn finish(mut self) {
        drop(self.0.stdin.take());
        let _ = self.0.wait();
    }
}

/// The second process itself.
pub fn run(marker: &str, scratch: &Path) {
    let mut groups = HashSet::new();
    for group in io::stdin().lock().lines().map_while(Result::ok).filter_map(|line| line.parse::<i32>().ok()) {
        if group > 0 {
            groups.insert(group)
        } else {
            groups.remove(&-group)
        };
    }
    groups::stop(&Vec::from_iter(groups), marker);
    if scratch.file_name().is_some_and(|name| name.to_string_lossy().starts_with("sculler-")) {
        let _ = std::fs::remove_dir_all(scratch);
    }
}
