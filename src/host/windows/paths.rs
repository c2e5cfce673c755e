//! One spelling for the many that Windows accepts.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf, Prefix};

/// With no `\\?\` in front, and as Windows reads it: `..` undoes the name before it even after a link, the last name
/// loses its final dots and spaces, and `name::$DATA` is `name`.
pub fn as_opened(path: &Path) -> Cow<'_, Path> {
    let plain: PathBuf = path.components().map(plain).collect();
    std::path::absolute(&plain).unwrap_or(plain).into()
}

fn plain(part: Component) -> PathBuf {
    match part {
        Component::Prefix(prefix) => match prefix.kind() {
            Prefix::Disk(drive) | Prefix::VerbatimDisk(drive) => format!("{}:", char::from(drive)).into(),
            Prefix::VerbatimUNC(server, share) => format!(r"\\{}\{}", server.display(), share.display()).into(),
            _ => part.as_os_str().into(),
        },
        _ => {
            let typed = part.as_os_str().to_str().and_then(|name| name.split_once("::$").or(name.split_once(":$I30")));
            typed.map_or(part.as_os_str().into(), |(name, _)| name.into())
        }
    }
}

/// Git Bash spells `C:\` as `/c/`, and has the user's temporary folder at `/tmp`.
pub fn from_shell(path: String) -> PathBuf {
    let Some(rooted) = path.strip_prefix('/') else { return path.into() };
    match rooted.split_once('/').unwrap_or((rooted, "")) {
        ("tmp", rest) => std::env::temp_dir().join(rest.trim_start_matches('/')),
        (drive, rest) if matches!(drive.as_bytes(), [letter] if letter.is_ascii_alphabetic()) => {
            format!("{drive}:/{rest}").into()
        }
        _ => path.into(),
    }
}
