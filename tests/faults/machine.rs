//! What a test asks of Linux: mounts of its own, and facts about processes.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use super::*;

/// A mount namespace, which ends with the test.
pub struct Mounts<'a> {
    world: &'a World,
    holder: Child,
}

impl<'a> Mounts<'a> {
    /// `script` mounts something on `$DATA`. `None`, with a message, where this machine does not allow that.
    pub fn new(world: &'a World, script: &str) -> Option<Mounts<'a>> {
        let script = format!("DATA=~/.local/share/sculler; mkdir -p $DATA; {script}; echo ready; cat");
        let mut command = world.program("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-ec", &script]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mounts = command.spawn().ok().and_then(|holder| {
            let mut mounts = Mounts { world, holder };
            BufReader::new(mounts.holder.stdout.take()?).lines().next().map(|_| mounts)
        });
        if mounts.is_none() {
            // Past the test harness, which would swallow it.
            let _ = writeln!(std::io::stderr(), "SKIPPED, as this machine cannot run: {script}");
        }
        mounts
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = self.world.program("nsenter");
        command.args(["--user", "--mount", "--preserve-credentials", "--target", &self.holder.id().to_string()]);
        command.args(["sh", "-c", "cd \"$0\" && exec \"$@\""]).arg(&self.world.workspace).args(words);
        command
    }

    pub fn connect(&self) -> Editor {
        Editor::start(self.command(&[&binary(), "acp"]), self.world.workspace.clone(), json!({}))
    }

    /// All that the script prints.
    pub fn shell(&self, script: &str) -> String {
        let script = format!("DATA=~/.local/share/sculler; exec 2>&1; {script}");
        String::from_utf8(self.command(&["sh", "-c", &script]).output().unwrap().stdout).unwrap()
    }
}

impl Drop for Mounts<'_> {
    fn drop(&mut self) {
        drop(self.holder.stdin.take());
        self.holder.wait().unwrap();
    }
}

/// The command lines of the living processes that were started in this world.
pub fn processes_of(world: &World) -> Vec<String> {
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let own = processes.filter_map(|process| {
        let read = |name| Some(String::from_utf8_lossy(&std::fs::read(process.path().join(name)).ok()?).into_owned());
        let (line, variables) = (read("cmdline")?, read("environ")?);
        [&line, &variables].iter().any(|text| text.contains(world.root.to_str().unwrap())).then_some(line)
    });
    own.collect()
}

#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    pub heap_kib: usize,
    pub threads: usize,
    pub descriptors: usize,
}

pub fn footprint(editor: &Editor) -> Footprint {
    let folder = PathBuf::from(format!("/proc/{}", editor.child.id()));
    let status = std::fs::read_to_string(folder.join("status")).unwrap();
    let field = |name| status.split_once(name).unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
    let descriptors = folder.join("fd").read_dir().unwrap().count();
    Footprint { heap_kib: field("RssAnon:"), threads: field("Threads:"), descriptors }
}
