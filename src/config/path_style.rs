//! The many spellings of one path. These are pure functions of text, so every platform's rules hold on any machine.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PathStyle {
    Linux,
    /// Case does not count.
    Mac,
    /// Nor does the kind of slash, and Git Bash calls `C:\` `/c/`.
    Windows,
}

impl PathStyle {
    pub const HERE: PathStyle = if cfg!(windows) {
        PathStyle::Windows
    } else if cfg!(target_os = "macos") {
        PathStyle::Mac
    } else {
        PathStyle::Linux
    };

    /// A path from the shell, the model or a rule, in a form that the system opens.
    pub fn native(self, path: &str) -> Cow<'_, str> {
        let below_root = path.strip_prefix("/cygdrive/").or_else(|| path.strip_prefix('/'));
        match below_root.map(|rest| rest.split_once('/').unwrap_or((rest, ""))) {
            Some((drive, rest)) if self == PathStyle::Windows && is_drive_letter(drive) => {
                format!("{}:/{rest}", drive.to_uppercase()).into()
            }
            _ => path.into(),
        }
    }

    /// The same for all spellings of a path, or of a pattern for paths. Its separator is `/`.
    pub fn key(self, path: &str) -> Cow<'_, str> {
        match self {
            PathStyle::Linux => path.into(),
            PathStyle::Mac => path.to_lowercase().into(),
            PathStyle::Windows => {
                let path = self.native(path).replace('\\', "/").to_lowercase();
                let path = match ["//?/", "//./"].iter().find_map(|prefix| path.strip_prefix(prefix)) {
                    Some(rest) => rest.strip_prefix("unc/").map_or_else(|| rest.into(), |share| format!("//{share}")),
                    None => path,
                };
                path.split('/').map(windows_name).collect::<Vec<_>>().join("/").into()
            }
        }
    }

    pub fn is_absolute(self, key: &str) -> bool {
        let has_drive = || key.split_once(":/").is_some_and(|(drive, _)| is_drive_letter(drive));
        key.starts_with('/') || (self == PathStyle::Windows && has_drive())
    }

    /// The key of what follows `folder` in `path`. `None` if `path` lies elsewhere.
    pub fn below(self, folder: &str, path: &str) -> Option<String> {
        let (folder, path) = (self.key(folder), self.key(path));
        let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
        rest.strip_prefix('/').or(rest.is_empty().then_some(rest)).map(str::to_owned)
    }

    /// Whether Windows keeps the name for a device. Git Bash makes a file of it, which other programs cannot delete.
    pub fn is_reserved(self, path: &str) -> bool {
        let key = self.key(path);
        let stem = key.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default();
        let is_port = matches!(stem.as_bytes(), [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']);
        self == PathStyle::Windows && (is_port || ["nul", "con", "prn", "aux"].contains(&stem))
    }

    /// The name by which rules know the program at `path`.
    pub fn program(self, path: &str) -> &str {
        if self != PathStyle::Windows {
            return path.rsplit('/').next().unwrap_or(path);
        }
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let is_implied =
            |extension: &str| ["exe", "cmd", "bat"].iter().any(|known| extension.eq_ignore_ascii_case(known));
        name.rsplit_once('.').filter(|(_, extension)| is_implied(extension)).map_or(name, |(stem, _)| stem)
    }
}

fn is_drive_letter(text: &str) -> bool {
    matches!(text.as_bytes(), [letter] if letter.is_ascii_alphabetic())
}

/// Windows opens `a` for `a.`, for `a ` and for `a::$DATA`.
fn windows_name(name: &str) -> &str {
    let plain = name.strip_suffix("::$data").unwrap_or(name).trim_end_matches(['.', ' ']);
    if plain.is_empty() { name } else { plain }
}
