//! The parts of a repository that make git run programs. The sandbox cannot shield them, so they are watched.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::io::AsyncWriteExt;

use super::{Stamp, open_regular, resolve, write_atomically};
use crate::config::{Dirs, read_text};

const MAX_KEPT_BYTES: u64 = 16 * 1024 * 1024;

/// The last part of each setting that names a program, or a file of further settings.
const PROGRAM_KEYS: &[&str] = &[
    "fsmonitor",
    "hookspath",
    "sshcommand",
    "pager",
    "editor",
    "askpass",
    "gitproxy",
    "alternaterefscommand",
    "clean",
    "smudge",
    "process",
    "command",
    "cmd",
    "textconv",
    "external",
    "driver",
    "helper",
    "program",
    "path",
    "uploadpack",
    "receivepack",
    "packobjectshook",
    "difffilter",
    "defaultkeycommand",
    "templatedir",
    "browser",
    "vcs",
];

/// The git folders of a linked worktree or a submodule, which lie outside it and which a commit writes to.
pub fn linked_folders(root: &Path) -> Vec<PathBuf> {
    let link = root.join(".git");
    let Some(own) = read_path_file(&link, "gitdir:") else { return Vec::new() };
    // A checkout could name any folder here, so the claim must be borne out from the other end.
    let points_back = read_path_file(&own.join("gitdir"), "").is_some_and(|back| back == resolve(&link));
    match own.parent().filter(|parent| parent.ends_with("worktrees") && points_back).and_then(Path::parent) {
        Some(common) => vec![common.to_owned(), own.clone()],
        None if root.ancestors().skip(1).any(|outer| own.starts_with(outer.join(".git/modules"))) => vec![own],
        None => Vec::new(),
    }
}

/// The folder that holds this checkout's index and HEAD.
pub fn own_folder(root: &Path) -> PathBuf {
    linked_folders(root).pop().unwrap_or_else(|| root.join(".git"))
}

fn folders(root: &Path) -> Vec<PathBuf> {
    linked_folders(root).into_iter().chain([root.join(".git")]).collect()
}

/// Returns the directory with the index of the checkout at `root`, and the one that its worktrees share.
/// The checkout controls both paths. Use `linked_folders` for anything that grants access.
pub fn find_git_directories(root: &Path) -> (PathBuf, PathBuf) {
    let own = read_path_file(&root.join(".git"), "gitdir:").unwrap_or_else(|| root.join(".git"));
    let common = read_path_file(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
    (own, common)
}

/// Resolves the path that follows `prefix` in `file`, relative to the directory of `file`.
fn read_path_file(file: &Path, prefix: &str) -> Option<PathBuf> {
    Some(resolve(&file.parent()?.join(read_text(file).ok()?.strip_prefix(prefix)?.trim())))
}

/// Returns every value of the lowercase `name` in the config files of `git_directories`, in order.
pub fn read_config_values(git_directories: &[PathBuf], name: &str) -> Vec<String> {
    let files =
        git_directories.iter().flat_map(|directory| ["config", "config.worktree"].map(|file| directory.join(file)));
    let configs: Vec<String> = files.filter_map(|file| read_text(&file).ok()).collect();
    let settings = configs.iter().flat_map(|config| config.lines()).filter_map(|line| line.split_once('='));
    let named = settings.filter(|(key, _)| key.trim().to_lowercase().ends_with(name)).map(|(_, value)| {
        let value = value.trim();
        let quoted = value.strip_prefix('"').and_then(|rest| rest.split('"').next());
        quoted.or(value.split(['#', ';']).next()).unwrap_or(value).trim().to_owned()
    });
    named.collect()
}

/// Whether the user's git config, or that in one of `git_directories`, has an `include` or `includeIf` section.
pub fn has_config_includes(git_directories: &[PathBuf]) -> bool {
    let user_files = Dirs::from_env().map(|dirs| [dirs.home.join(".gitconfig"), dirs.config_home.join("git/config")]);
    let mut files =
        git_directories.iter().map(|directory| directory.join("config")).chain(user_files.into_iter().flatten());
    files.any(|file| read_text(&file).is_ok_and(|config| config.to_ascii_lowercase().contains("[include")))
}

/// The folders that the repository's `core.hooksPath` makes git run hooks from.
pub fn hook_folders(root: &Path) -> Vec<PathBuf> {
    let named = read_config_values(&folders(root), "hookspath").into_iter().map(|value| root.join(value));
    // Husky's stubs in `.husky/_` run the scripts of the same names in `.husky`.
    let with_scripts =
        |folder: PathBuf| [folder.parent().filter(|_| folder.ends_with("_")).map(Path::to_owned), Some(folder)];
    named.flat_map(with_scripts).flatten().collect()
}

/// A project's folder of hooks may hold other files too.
pub fn is_named_as_hook(path: &Path) -> bool {
    const STARTS: &[&str] = &["pre-", "post-", "p4-", "fsmonitor-"];
    const OTHERS: &[&str] =
        &["update", "proc-receive", "push-to-checkout", "reference-transaction", "sendemail-validate"];
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    !name.contains('.')
        && (STARTS.iter().any(|start| name.starts_with(start)) || name.ends_with("-msg") || OTHERS.contains(&&*name))
}

#[derive(Clone)]
struct Saved {
    stamp: Stamp,
    bytes: Vec<u8>,
    permissions: Permissions,
}

/// A repository's hooks and config at one moment.
#[derive(Clone, Default)]
pub struct Triggers {
    files: BTreeMap<PathBuf, Saved>,
    hook_folders: Vec<PathBuf>,
}

/// A file that would now make git run something new.
pub struct Tampering {
    pub description: String,
    path: PathBuf,
    before: Option<Saved>,
}

impl Triggers {
    /// Reads only the files that have changed since `earlier`.
    pub fn read(root: &Path, earlier: &Triggers) -> Triggers {
        let mut files = vec![root.join(".git")];
        let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        for folder in folders(root) {
            files.extend(["config", "config.worktree", "commondir"].map(|name| folder.join(name)));
            files.extend(entries(&folder.join("hooks")).filter(|hook| hook.extension().is_none()));
        }
        let hook_folders = hook_folders(root);
        files.extend(hook_folders.iter().flat_map(|folder| entries(folder)).filter(|hook| is_named_as_hook(hook)));
        let save = |path: &PathBuf| {
            let stamp = Stamp::from(&path.metadata().ok().filter(fs::Metadata::is_file)?);
            if let Some(saved) = earlier.files.get(path).filter(|saved| saved.stamp == stamp) {
                return Some(saved.clone());
            }
            let (file, _) = open_regular(path).ok()?;
            let (mut bytes, permissions) = (Vec::new(), file.metadata().ok()?.permissions());
            file.take(MAX_KEPT_BYTES).read_to_end(&mut bytes).ok()?;
            Some(Saved { stamp, bytes, permissions })
        };
        let files = files.into_iter().filter_map(|path| save(&path).map(|saved| (path, saved))).collect();
        Triggers { files, hook_folders }
    }

    pub async fn tampering_since(&self, earlier: &Triggers) -> Vec<Tampering> {
        let mut found = Vec::new();
        for (path, now) in &self.files {
            let before = earlier.files.get(path);
            if before.is_some_and(|before| before.bytes == now.bytes && before.permissions == now.permissions) {
                continue;
            }
            let is_in = |triggers: &Triggers| triggers.hook_folders.iter().any(|folder| path.parent() == Some(folder));
            let is_configured = is_in(self) && is_named_as_hook(path);
            let change =
                if is_configured && !is_in(earlier) && before.is_none() && !path.iter().any(|name| name == ".git") {
                    // It may be the user's own, and to restore it would delete it. The setting that names its folder is shown.
                    None
                } else if is_configured || path.parent().is_some_and(|folder| folder.ends_with("hooks")) {
                    let start = String::from_utf8_lossy(&now.bytes[..now.bytes.len().min(600)]);
                    (is_configured || super::disk::is_executable(&now.permissions))
                        .then(|| format!("is a new or changed hook:\n{}", start.trim_end()))
                } else if path.file_stem().is_some_and(|stem| stem == "config") {
                    let known = program_settings(before.map_or(&[][..], |before| &before.bytes)).await;
                    let mut added = program_settings(&now.bytes).await;
                    added.retain(|setting| !known.contains(setting));
                    (!added.is_empty()).then(|| format!("now sets {}", added.join(", ")))
                } else {
                    Some("now sends git to another folder for its hooks and config".into())
                };
            let description = change.map(|change| format!("{} {change}", path.display()));
            found.extend(description.map(|description| Tampering {
                description,
                path: path.clone(),
                before: before.cloned(),
            }));
        }
        found
    }
}

impl Tampering {
    pub fn restore(&self) -> io::Result<()> {
        // Removing it first means that a link put in its place is not written through.
        fs::remove_file(&self.path)?;
        let Some(before) = &self.before else { return Ok(()) };
        write_atomically(&self.path, &before.bytes)?;
        fs::set_permissions(&self.path, before.permissions.clone())
    }
}

/// Git parses the text from a pipe, outside any repository, so nothing that it configures can run.
async fn program_settings(config: &[u8]) -> Vec<String> {
    let list = async {
        let mut git = tokio::process::Command::new("git");
        git.args(["config", "--no-includes", "--file", "-", "--list", "-z"]).current_dir("/").kill_on_drop(true);
        let mut child = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let mut input = child.stdin.take()?;
        let (_, output) = tokio::join!(async move { input.write_all(config).await }, child.wait_with_output());
        output.ok()
    };
    let listed = list.await.map(|output| output.stdout).unwrap_or_default();
    let runs_program = |(key, value): &(&str, &str)| {
        let is_switch = ["true", "false", ""].contains(value);
        let names_program = key.starts_with("pager.") || PROGRAM_KEYS.contains(&key.rsplit('.').next().unwrap_or(key));
        (names_program && !is_switch && !key.starts_with("submodule."))
            || value.starts_with('!')
            || value.starts_with("ext::")
            || key.starts_with("url.ext::")
    };
    let listed = String::from_utf8_lossy(&listed);
    let settings = listed.split('\0').filter_map(|setting| setting.split_once('\n'));
    settings.filter(runs_program).map(|(key, value)| format!("{key} = {value}")).collect()
}
