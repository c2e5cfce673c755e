use std::path::{Path, PathBuf};

use crate::host::Stamp;

/// The paths that a value came from, so that checking it again costs one `stat` for each.
#[derive(Default)]
pub struct Watch(Vec<(PathBuf, Option<Stamp>)>);

impl Watch {
    /// Whether the path exists.
    pub fn add(&mut self, path: &Path) -> bool {
        let stamp = Stamp::of(path);
        self.0.push((path.to_owned(), stamp));
        stamp.is_some()
    }

    pub fn is_unchanged(&self) -> bool {
        self.0.iter().all(|(path, stamp)| Stamp::of(path) == *stamp)
    }
}
