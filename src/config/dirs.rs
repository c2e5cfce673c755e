//! Where things live.

use std::io;
use std::path::{Path, PathBuf};

use etcetera::base_strategy::{BaseStrategy, Xdg};

use super::PathStyle;

/// The XDG base folders, on every platform, as OpenCode has them.
#[derive(Clone, Debug)]
pub struct Dirs {
    pub home: PathBuf,
    pub config_home: PathBuf,
    pub data_home: PathBuf,
    pub state_home: PathBuf,
    pub cache_home: PathBuf,
}

impl Dirs {
    pub fn from_env() -> io::Result<Dirs> {
        let xdg = Xdg::new().map_err(io::Error::other)?;
        Ok(Dirs {
            home: xdg.home_dir().to_owned(),
            config_home: xdg.config_dir(),
            data_home: xdg.data_dir(),
            state_home: xdg.state_dir().unwrap_or_else(|| xdg.data_dir()),
            cache_home: xdg.cache_dir(),
        })
    }

    pub fn data(&self) -> PathBuf {
        self.data_home.join("sculler")
    }

    pub fn logs(&self) -> PathBuf {
        self.state_home.join("sculler")
    }

    pub fn cache(&self) -> PathBuf {
        self.cache_home.join("sculler")
    }

    pub fn undo(&self) -> PathBuf {
        self.data().join("undo")
    }

    pub fn spill(&self) -> PathBuf {
        self.data().join("tool-output")
    }

    pub fn clones(&self) -> PathBuf {
        self.cache().join("repos")
    }

    /// Replaces a leading `~` or `$HOME`, and on Windows a leading `/c/`.
    pub fn expand_home(&self, path: &str) -> String {
        let rest = ["~", "$HOME", "${HOME}"].iter().find_map(|prefix| path.strip_prefix(prefix));
        match rest {
            Some(rest) if rest.is_empty() || rest.starts_with(std::path::is_separator) => {
                format!("{}{rest}", self.home.display())
            }
            _ => PathStyle::HERE.native(path).into_owned(),
        }
    }

    /// The root of the repository around `cwd`, or else `cwd`. A home folder kept in git is not a project.
    pub fn project_root(&self, cwd: &Path) -> PathBuf {
        let mut candidates = cwd.ancestors().take_while(|folder| *folder != self.home && folder.parent().is_some());
        candidates.find(|folder| folder.join(".git").exists()).unwrap_or(cwd).to_owned()
    }
}

/// A variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// A variable that is set to something other than `0` or `false`.
pub fn flag(name: &str) -> bool {
    variable(name).is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
}
