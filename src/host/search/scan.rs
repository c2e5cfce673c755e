//! Visits the files below a directory in parallel, follows permitted links, and records what it skips.

use std::borrow::Cow;
use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use ignore::{DirEntry, WalkBuilder, WalkState};
use tokio_util::sync::CancellationToken;

use super::{IgnoreFilter, PathFilter, SkipReason, SkippedPaths, is_directory, is_git};
use crate::host::{Folders, Location, lock, resolve};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_DIRECTORY_LINKS: usize = 100;

pub struct Scan<'a> {
    pub root: &'a Location,
    pub folders: &'a Folders,
    pub filter: &'a PathFilter,
    pub includes_ignored: bool,
    /// If set, the visitor gets regular files only, and the target of a link to a file.
    /// Otherwise it gets every entry, including directories and the links themselves.
    pub reads_content: bool,
    /// The scan stops when the visitor has returned this many values.
    pub max_results: usize,
    /// Whether a link may be followed to a location outside both `root` and the workspace.
    pub may_read_external: &'a (dyn Fn(&Location) -> bool + Sync),
    pub cancel: &'a CancellationToken,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StopReason {
    ResultLimit,
    /// `TIMEOUT` expired or the turn was cancelled.
    Timeout,
}

pub struct ScanResult<T> {
    /// Sorted by path. A file that several paths lead to appears once.
    pub items: Vec<(Location, T)>,
    pub skipped: SkippedPaths,
    /// `None` if the scan is complete.
    pub stop_reason: Option<StopReason>,
    /// Whether any entry passed the filter.
    pub has_selected_entry: bool,
}

/// A directory or file that the scan starts from: the search root, or the target of a link below it.
#[derive(Clone)]
struct Subtree {
    location: Location,
    /// Relative to the search root.
    relative_path: PathBuf,
    /// The real paths of the links that were followed to get here.
    followed_links: Vec<PathBuf>,
}

pub struct Entry<'a> {
    pub real_path: &'a Path,
    pub is_directory: bool,
    subtree: &'a Subtree,
}

impl Entry<'_> {
    /// Returns the location as spelled from the search root, through any links.
    pub fn to_location(&self) -> Location {
        let start = &self.subtree.location;
        let path = start.path.components().chain(self.get_path_in_subtree().components()).collect();
        Location { path, real: self.real_path.to_owned(), is_inside: start.is_inside }
    }

    fn get_path_in_subtree(&self) -> &Path {
        self.real_path.strip_prefix(&self.subtree.location.real).unwrap_or(self.real_path)
    }

    fn get_relative_path(&self) -> Cow<'_, Path> {
        match self.subtree.followed_links.is_empty() {
            true => self.get_path_in_subtree().into(),
            false => self.subtree.relative_path.iter().chain(self.get_path_in_subtree()).collect::<PathBuf>().into(),
        }
    }
}

struct SharedState<T> {
    /// Each result, after the number of links that were followed to it.
    items: Mutex<Vec<(usize, Location, T)>>,
    skipped: Arc<Mutex<SkippedPaths>>,
    directory_links: Mutex<Vec<Subtree>>,
    stop_reason: Mutex<Option<StopReason>>,
    has_selected_entry: AtomicBool,
    deadline: Instant,
}

impl<T> SharedState<T> {
    fn record_skip(&self, reason: SkipReason, entry: &Entry) {
        lock(&self.skipped).add(reason, &entry.to_location().path, entry.is_directory);
    }

    fn stop_scan(&self, reason: StopReason) -> WalkState {
        *lock(&self.stop_reason) = Some(reason);
        WalkState::Quit
    }
}

impl Scan<'_> {
    /// Calls `create_visitor` once for each thread, and each visitor on the entries that pass the filter.
    pub fn run<T, V>(&self, create_visitor: impl Fn() -> V) -> ScanResult<T>
    where
        T: Send,
        V: FnMut(&Entry) -> Result<Option<T>, SkipReason> + Send,
    {
        let state = SharedState {
            items: Mutex::default(),
            skipped: Arc::default(),
            directory_links: Mutex::default(),
            stop_reason: Mutex::default(),
            has_selected_entry: AtomicBool::new(false),
            deadline: Instant::now() + TIMEOUT,
        };
        let root = Subtree { location: self.root.clone(), relative_path: PathBuf::new(), followed_links: Vec::new() };
        let mut pending = VecDeque::from([root]);
        let mut subtree_count = 0;
        while lock(&state.stop_reason).is_none()
            && let Some(subtree) = pending.pop_front()
        {
            if subtree_count > MAX_DIRECTORY_LINKS {
                lock(&state.skipped).add(SkipReason::LinkLimit, &subtree.location.path, true);
                continue;
            }
            subtree_count += 1;
            self.walk_subtree(&subtree, &state, &create_visitor);
            let mut links = std::mem::take(&mut *lock(&state.directory_links));
            links.sort_unstable_by(|a, b| a.relative_path.cmp(&b.relative_path));
            pending.extend(links);
        }

        let mut items = state.items.into_inner().unwrap_or_else(PoisonError::into_inner);
        items.sort_unstable_by(|a, b| (a.0, &a.1.path).cmp(&(b.0, &b.1.path)));
        let mut real_paths = HashSet::new();
        items.retain(|(_, location, _)| real_paths.insert(location.real.clone()));
        items.sort_by(|a, b| a.1.path.cmp(&b.1.path));
        ScanResult {
            items: items.into_iter().map(|(_, location, value)| (location, value)).collect(),
            skipped: std::mem::take(&mut lock(&state.skipped)),
            stop_reason: *lock(&state.stop_reason),
            has_selected_entry: state.has_selected_entry.into_inner(),
        }
    }

    fn walk_subtree<T, V>(&self, subtree: &Subtree, state: &SharedState<T>, create_visitor: &impl Fn() -> V)
    where
        T: Send,
        V: FnMut(&Entry) -> Result<Option<T>, SkipReason> + Send,
    {
        let start = &subtree.location.real;
        let ignore_filter = (!self.includes_ignored && start.is_dir())
            .then(|| IgnoreFilter::for_search(start, &self.folders.real_roots));
        build_walker(subtree, ignore_filter.clone(), Arc::clone(&state.skipped)).build_parallel().run(|| {
            let mut visitor = create_visitor();
            let mut ignore_filter = ignore_filter.clone();
            let mut entry_count = 0u32;
            Box::new(move |result| {
                // Checking on every entry would make the threads contend for the token's lock.
                if entry_count.is_multiple_of(16) && (self.cancel.is_cancelled() || Instant::now() > state.deadline) {
                    return state.stop_scan(StopReason::Timeout);
                }
                entry_count = entry_count.wrapping_add(1);
                match result {
                    Ok(entry) => self.process_entry(&entry, subtree, ignore_filter.as_mut(), state, &mut visitor),
                    Err(error) => {
                        let real_path = get_error_path(&error).unwrap_or(start);
                        let entry = Entry { real_path, is_directory: real_path.is_dir(), subtree };
                        state.record_skip(SkipReason::Unreadable, &entry);
                        WalkState::Continue
                    }
                }
            })
        });
        if let Some(ignore_filter) = ignore_filter {
            lock(&state.skipped).merge(ignore_filter.take_warnings());
        }
    }

    fn process_entry<T>(
        &self,
        walked: &DirEntry,
        subtree: &Subtree,
        ignore_filter: Option<&mut IgnoreFilter>,
        state: &SharedState<T>,
        visitor: &mut impl FnMut(&Entry) -> Result<Option<T>, SkipReason>,
    ) -> WalkState {
        let is_link = walked.path_is_symlink();
        let is_directory = is_directory(walked) || (is_link && walked.path().is_dir());
        let entry = Entry { real_path: walked.path(), is_directory, subtree };
        if walked.depth() == 0 && is_directory {
            return WalkState::Continue;
        }
        // A file that is itself the search root is searched whatever the filter says.
        let is_selected =
            walked.depth() == 0 || self.filter.is_empty() || self.filter.is_selected(&entry.get_relative_path());
        if !is_selected && (!is_directory || self.filter.is_excluded(&entry.get_relative_path())) {
            return WalkState::Skip;
        }
        // `build_walker` has already tested real directories.
        if (is_link || !is_directory) && ignore_filter.is_some_and(|filter| filter.is_ignored(walked.path(), false)) {
            state.record_skip(SkipReason::Ignored, &entry);
            return WalkState::Continue;
        }
        if is_link && (is_directory || self.reads_content) {
            match self.resolve_link(&entry) {
                Ok(target) if is_directory => lock(&state.directory_links).push(target),
                Ok(target) => {
                    let entry = Entry { real_path: &target.location.real, is_directory, subtree: &target };
                    return self.visit_entry(&entry, entry.real_path.is_file(), state, visitor);
                }
                Err(reason) => state.record_skip(reason, &entry),
            }
        }
        if !is_selected || (self.reads_content && (is_directory || is_link)) {
            return WalkState::Continue;
        }
        self.visit_entry(&entry, walked.file_type().is_some_and(|kind| kind.is_file()), state, visitor)
    }

    fn visit_entry<T>(
        &self,
        entry: &Entry,
        is_regular_file: bool,
        state: &SharedState<T>,
        visitor: &mut impl FnMut(&Entry) -> Result<Option<T>, SkipReason>,
    ) -> WalkState {
        if !state.has_selected_entry.load(Ordering::Relaxed) {
            state.has_selected_entry.store(true, Ordering::Relaxed);
        }
        let link_count = entry.subtree.followed_links.len();
        let result = match () {
            // A rule can permit a link's target and still deny a directory below it.
            () if link_count > 0 && !self.may_read(&entry.to_location()) => Ok(None),
            () if self.reads_content && !is_regular_file => Err(SkipReason::SpecialFile),
            () => visitor(entry),
        };
        match result {
            Ok(None) => {}
            Ok(Some(value)) => {
                let mut items = lock(&state.items);
                items.push((link_count, entry.to_location(), value));
                if items.len() >= self.max_results {
                    return state.stop_scan(StopReason::ResultLimit);
                }
            }
            Err(reason) => state.record_skip(reason, entry),
        }
        WalkState::Continue
    }

    fn resolve_link(&self, link: &Entry) -> Result<Subtree, SkipReason> {
        let mut followed_links = link.subtree.followed_links.clone();
        followed_links.push(link.real_path.to_owned());
        let target = resolve(link.real_path);
        if !link.real_path.exists() || followed_links.iter().any(|followed| followed.starts_with(&target)) {
            return Err(SkipReason::BrokenLink);
        }
        let location = Location { path: link.to_location().path, ..self.folders.spell(&target) };
        if !self.may_read(&location) {
            return Err(SkipReason::ExternalLink);
        }
        Ok(Subtree { location, relative_path: link.get_relative_path().into_owned(), followed_links })
    }

    fn may_read(&self, location: &Location) -> bool {
        location.is_inside || location.real.starts_with(&self.root.real) || (self.may_read_external)(location)
    }
}

/// The walker drops ignored directories before it opens them. Files are tested by the visitors, which need no lock.
fn build_walker(
    subtree: &Subtree,
    ignore_filter: Option<IgnoreFilter>,
    skipped: Arc<Mutex<SkippedPaths>>,
) -> WalkBuilder {
    let mut builder = WalkBuilder::new(&subtree.location.real);
    let subtree = subtree.clone();
    builder.standard_filters(false).filter_entry(move |walked| {
        if is_git(walked.path()) {
            return false;
        }
        let is_ignored = is_directory(walked)
            && ignore_filter.clone().is_some_and(|mut filter| filter.is_ignored(walked.path(), true));
        if is_ignored {
            let entry = Entry { real_path: walked.path(), is_directory: true, subtree: &subtree };
            lock(&skipped).add(SkipReason::Ignored, &entry.to_location().path, true);
        }
        !is_ignored
    });
    builder
}

fn get_error_path(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithPath { path, .. } => Some(path),
        ignore::Error::WithDepth { err, .. } => get_error_path(err),
        _ => None,
    }
}
