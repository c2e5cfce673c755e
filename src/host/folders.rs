//! The workspace's folders, and where a path really leads.

use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};

use super::{disk, unicode_names};
use crate::config::Dirs;

#[derive(Clone, Debug)]
pub struct Folders {
    pub dirs: Dirs,
    /// The session's folder, as the editor spells it.
    pub cwd: PathBuf,
    /// The repository around it, or the folder itself.
    pub root: PathBuf,
    /// The real paths of the root and then of any further folders.
    pub real_roots: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Location {
    /// Absolute and without `..`, but with its links as spelt.
    pub path: PathBuf,
    pub real: PathBuf,
    pub is_inside: bool,
}

impl Folders {
    pub fn new(dirs: &Dirs, cwd: &Path, more: &[PathBuf]) -> Folders {
        let root = dirs.project_root(cwd);
        let real_roots = [&root].into_iter().chain(more).map(|folder| resolve(folder)).collect();
        Folders { dirs: dirs.clone(), cwd: cwd.to_owned(), root, real_roots }
    }

    /// Locates a `path` that a model or user typed. A name that does not exist resolves to its only Unicode variant.
    pub fn locate(&self, path: &str) -> Location {
        self.locate_path(&self.find_stored_path(&self.cwd, path))
    }

    /// Locates `path` exactly as spelled, as a shell would.
    pub fn locate_from(&self, base: &Path, path: &str) -> Location {
        self.locate_path(&self.to_absolute_path(base, path))
    }

    /// Returns `path` as an absolute path, with each name in the Unicode spelling that it has on disk.
    /// An ambiguous `path` keeps its spelling.
    pub fn find_stored_path(&self, base: &Path, path: &str) -> PathBuf {
        let absolute = self.to_absolute_path(base, path);
        unicode_names::find_stored_path(&absolute).unwrap_or(absolute)
    }

    fn to_absolute_path(&self, base: &Path, path: &str) -> PathBuf {
        base.join(disk::from_shell(self.dirs.expand_home(path)))
    }

    pub fn locate_path(&self, absolute: &Path) -> Location {
        let real = resolve(absolute);
        // After a link, `..` does not undo the name before it, so only the real path says where it leads.
        let has_parent_step = absolute.components().any(|part| part == Component::ParentDir);
        let path = match real.strip_prefix(&self.real_roots[0]) {
            _ if !has_parent_step => absolute.components().collect(),
            Ok(inside) => self.root.components().chain(inside.components()).collect(),
            Err(_) => real.clone(),
        };
        Location { path, is_inside: self.real_roots.iter().any(|root| real.starts_with(root)), real }
    }

    /// The path below the workspace folder that holds it.
    pub fn relative<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        [&self.root].into_iter().chain(&self.real_roots).find_map(|root| path.strip_prefix(root).ok())
    }

    /// A real path, as the editor would spell it. Its last part is not followed.
    pub fn spell(&self, real: &Path) -> Location {
        let inside = real.strip_prefix(&self.real_roots[0]);
        let path = inside
            .map_or_else(|_| real.to_owned(), |inside| self.root.components().chain(inside.components()).collect());
        Location { path, real: real.to_owned(), is_inside: self.real_roots.iter().any(|root| real.starts_with(root)) }
    }

    pub fn show(&self, real: &Path) -> String {
        self.display(&self.spell(real).path)
    }

    /// How the model and the user are shown a path: from the session's folder where it lies within.
    pub fn display(&self, path: &Path) -> String {
        match path.strip_prefix(&self.cwd) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".into(),
            // A leading `~` would be read back as the home folder.
            Ok(inside) if inside.starts_with("~") => format!("./{}", inside.display()),
            Ok(inside) => inside.to_string_lossy().replace(MAIN_SEPARATOR, "/"),
            Err(_) => path.display().to_string(),
        }
    }
}

/// Follows every link and `..` in an absolute path, whether or not its end exists.
pub fn resolve(path: &Path) -> PathBuf {
    const MAX_LINKS: u32 = 40;
    fn walk(mut real: PathBuf, rest: &Path, links: &mut u32) -> PathBuf {
        for part in rest.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => {
                    real.pop();
                }
                Component::Prefix(_) | Component::RootDir => real.push(part),
                Component::Normal(_) => {
                    real.push(part);
                    if *links < MAX_LINKS
                        && let Ok(target) = real.read_link()
                    {
                        *links += 1;
                        real.pop();
                        real = walk(real, &target, links);
                    }
                }
            }
        }
        real
    }
    let real = walk(PathBuf::new(), &disk::as_opened(path), &mut 0);
    if cfg!(target_os = "linux") { real } else { as_stored(real) }
}

/// Where several spellings name one file, as when case is ignored, the one that the disk has for the part that exists.
fn as_stored(real: PathBuf) -> PathBuf {
    let stored = real.ancestors().find_map(|start| {
        let (stored, rest) = (start.canonicalize().ok()?, real.strip_prefix(start).ok()?);
        Some(disk::as_opened(&stored).components().chain(rest.components()).collect())
    });
    stored.unwrap_or(real)
}
