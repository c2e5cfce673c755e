//! A capped cache of other people's repositories. Git only ever clones into it and never works inside
//! it, so a clone's own config and hooks cannot run.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use url::Url;

use super::process::Processes;
use crate::config::{Dirs, read_text};
use crate::text;

const MAX_CLONE_BYTES: u64 = 1024 * 1024 * 1024;
const MAX_CACHE_BYTES: u64 = 4 * MAX_CLONE_BYTES;
const MAX_TIME: Duration = Duration::from_secs(300);
pub const FRESH_FOR: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone)]
pub struct Repository {
    address: String,
    branch: Option<String>,
    /// Set for a repository on this machine.
    pub local: Option<PathBuf>,
    /// Where its clone is, or will be.
    pub path: PathBuf,
}

impl Repository {
    /// `name` is `owner/repo`, `host/path`, a URL, `user@host:path` or an absolute path.
    pub fn new(name: &str, branch: Option<&str>, dirs: &Dirs) -> Result<Repository, String> {
        let name = dirs.expand_home(name.trim().trim_end_matches('/'));
        let address = match name.split_once('/') {
            Some(("", _)) => format!("file://{name}"),
            _ if name.contains(':') => name.clone(),
            Some((host, _)) if host.contains('.') => format!("https://{name}"),
            _ => format!("https://github.com/{name}"),
        };
        let is_scp = !address.contains("://") && !address.contains("::");
        let url =
            Url::parse(&if is_scp { format!("ssh://{}", address.replacen(':', "/", 1)) } else { address.clone() }).ok();
        let url = url.filter(|url| {
            ["https", "http", "ssh", "git", "file"].contains(&url.scheme())
                && name.contains('/')
                && !name.starts_with(['-', '.'])
        });
        let url = url.ok_or_else(|| {
            format!("`{name}` is not a repository. Give owner/repo, a git address or an absolute path.")
        })?;
        let branch = branch.filter(|branch| !branch.is_empty());
        let label: String = url
            .path()
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .chars()
            .filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c))
            .take(40)
            .collect();
        let identity = text::digest(format!("{}@{branch:?}", address.trim_end_matches(".git")));
        Ok(Repository {
            path: dirs.clones().join(format!("{label}-{}", text::head(&identity, 10))),
            local: (url.scheme() == "file").then(|| url.to_file_path().unwrap_or_else(|()| url.path().into())),
            branch: branch.map(Into::into),
            address,
        })
    }

    /// `None` if it has not been cloned.
    pub fn age(&self) -> Option<Duration> {
        Some(self.path.join(".git").metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default())
    }

    pub fn head(&self) -> Option<String> {
        let git = self.path.join(".git");
        let head = read_text(&git.join("HEAD")).ok()?;
        Some(
            head.strip_prefix("ref: ")
                .map_or(Ok(head.clone()), |name| read_text(&git.join(name.trim())))
                .ok()?
                .trim()
                .to_owned(),
        )
    }

    /// Clones it afresh beside the old clone, then swaps the two.
    pub async fn fetch(&self, processes: &Arc<Processes>, owner: &str) -> Result<(), String> {
        let cache = self.path.parent().unwrap_or(&self.path).to_owned();
        super::private::create_folder(&cache).map_err(|error| error.to_string())?;
        let staging = tempfile::Builder::new().prefix(".new-").tempdir_in(&cache).map_err(|error| error.to_string())?;
        let fresh = staging.path().join("clone");
        let mut git = tokio::process::Command::new("git");
        git.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "protocol.ext.allow=never"]);
        git.args([
            "clone",
            "--quiet",
            "--depth=1",
            "--template=",
            "--no-recurse-submodules",
            "--config=core.symlinks=false",
        ]);
        git.args(self.branch.iter().map(|branch| format!("--branch={branch}")))
            .arg("--")
            .arg(&self.address)
            .arg(&fresh);
        super::process::disable_prompts(&mut git);
        git.env("GIT_LFS_SKIP_SMUDGE", "1").current_dir("/");
        git.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        let (child, _group) = processes.spawn(git, owner).map_err(|error| format!("cannot run git: {error}"))?;

        let (mut cloning, start) = (std::pin::pin!(child.wait_with_output()), Instant::now());
        let output = loop {
            if let Ok(output) = tokio::time::timeout(Duration::from_secs(2), &mut cloning).await {
                break output.map_err(|error| error.to_string())?;
            }
            let growing = fresh.clone();
            if start.elapsed() > MAX_TIME || super::blocking(move || size(&growing)).await > MAX_CLONE_BYTES {
                return Err("it is past the limits of five minutes and 1 GiB".into());
            }
        };
        if !output.status.success() {
            return Err(text::shorten(String::from_utf8_lossy(&output.stderr).trim(), 1000).into_owned());
        }
        let path = self.path.clone();
        let swap = move || {
            let _ = std::fs::rename(&path, staging.path().join("old"));
            std::fs::rename(&fresh, &path).map(|()| evict(&cache))
        };
        super::blocking(swap).await.map_err(|error| error.to_string())
    }
}

fn size(folder: &Path) -> u64 {
    let files = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
}

/// Removes the oldest clones past the cap, and what a killed clone left behind.
fn evict(cache: &Path) {
    let entries = cache.read_dir().into_iter().flatten().flatten();
    let mut clones: Vec<(Duration, PathBuf)> = entries
        .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default(), entry.path())))
        .collect();
    clones.sort();
    let mut total = 0;
    for (age, path) in clones {
        total += size(&path);
        let is_staging = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".new-"));
        if if is_staging { age > FRESH_FOR } else { total > MAX_CACHE_BYTES } {
            let _ = std::fs::remove_dir_all(path);
        }
    }
}
