//! The items of `instructions` and `skills.paths`, each with the config file that lists it.

use std::path::{Path, PathBuf};

use super::trust::stays_in_project;
use super::{Config, Dirs, Entry, Origin, Standing};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PathList {
    Instructions,
    Skills,
}

#[derive(Clone, Debug)]
pub struct ListedPath {
    pub list: PathList,
    /// A path or glob, with `~` expanded.
    pub pattern: String,
    pub origin: Origin,
    /// For a relative `pattern` in a config file, that file's directory.
    pub config_directory: Option<PathBuf>,
    /// Whether the config file is part of the checkout.
    pub is_from_project: bool,
    /// Whether `pattern` is written as a path below the directory that it is resolved against.
    pub is_contained: bool,
}

impl Config {
    pub fn get_listed_paths(&self, list: PathList) -> impl Iterator<Item = &ListedPath> {
        self.listed_paths.iter().filter(move |path| path.list == list)
    }
}

/// The paths in `entry`, without URLs. Empty unless `entry` is one of the two lists.
pub(super) fn collect_listed_paths(entry: &Entry, standing: Standing, dirs: &Dirs) -> Vec<ListedPath> {
    let list = match entry {
        _ if entry.is_under("instructions") => PathList::Instructions,
        _ if entry.is_under("skills.paths") => PathList::Skills,
        _ => return Vec::new(),
    };
    let is_file = Path::new(&*entry.origin.source).is_file();
    let source = std::path::absolute(&*entry.origin.source).ok().filter(|_| is_file);
    let items = entry.value.as_array().into_iter().flatten().filter_map(|item| item.as_str());
    let convert_item = |item: &str| {
        let pattern = dirs.expand_home(item);
        let config_directory = source.as_deref().and_then(Path::parent).filter(|_| Path::new(&pattern).is_relative());
        ListedPath {
            list,
            origin: entry.origin.clone(),
            config_directory: config_directory.map(Path::to_owned),
            is_from_project: standing == Standing::Project,
            is_contained: stays_in_project(item),
            pattern,
        }
    };
    items.filter(|item| !item.contains("://")).map(convert_item).collect()
}
