//! Decides which paths are ignored, as git does: rules end at the repository root and never hide a tracked file.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use ignore::gitignore::{self, Gitignore, GitignoreBuilder};

use super::skipped::{SkipReason, SkippedPaths};
use super::tracked::TrackedPaths;
use crate::host::{git, git_objects, lock, open_regular, resolve};

pub const MAX_IGNORE_BYTES: u64 = 4 * 1024 * 1024;
const GIT_CONFIG_TIMEOUT: Duration = Duration::from_secs(2);

/// Loads the ignore files of a directory when a path in it is first tested. Give each thread its own clone.
#[derive(Clone)]
pub struct IgnoreFilter {
    shared: Arc<SharedState>,
    /// The directory of the previous path, which saves the lookup for its siblings.
    current_directory: PathBuf,
    current_rules: Arc<DirectoryRules>,
}

struct SharedState {
    reads_dot_ignore: bool,
    rules_by_directory: Mutex<HashMap<PathBuf, Arc<DirectoryRules>>>,
    warnings: Mutex<SkippedPaths>,
}

/// The rules that apply to the entries of one directory. In each list, later matchers take precedence.
#[derive(Clone, Default)]
struct DirectoryRules {
    /// From `.ignore` files, which take precedence over git's rules and apply to tracked files too.
    search_matchers: Vec<Arc<Gitignore>>,
    git_matchers: Vec<Arc<Gitignore>>,
    repository: Option<Arc<Repository>>,
    /// Whether git ignores the directory itself, so that only tracked entries are visible.
    is_excluded: bool,
}

struct Repository {
    root: PathBuf,
    index_path: PathBuf,
    /// Loaded when a rule first matches. `None` if git failed.
    tracked_paths: OnceLock<Option<Arc<TrackedPaths>>>,
}

impl IgnoreFilter {
    /// For the paths below `start`. Rules come from the enclosing repository, or else from the one of
    /// `workspace_roots` that contains `start`. A repository in the home directory does not enclose other projects.
    pub fn for_search(start: &Path, workspace_roots: &[PathBuf]) -> IgnoreFilter {
        let home = std::env::home_dir().map(|home| resolve(&home));
        let mut candidates =
            start.ancestors().take_while(|path| Some(*path) != home.as_deref() && path.parent().is_some());
        let repository_root = candidates.find(|path| path.join(".git").exists());
        let workspace_root = workspace_roots.iter().map(PathBuf::as_path).find(|root| start.starts_with(root));
        IgnoreFilter::new(repository_root.or(workspace_root).unwrap_or(start), start, true)
    }

    /// For the paths below `root`, with git's rules only and none from above `root`.
    pub fn for_git(root: &Path) -> IgnoreFilter {
        IgnoreFilter::new(root, root, false)
    }

    fn new(top: &Path, start: &Path, reads_dot_ignore: bool) -> IgnoreFilter {
        let shared = SharedState { reads_dot_ignore, rules_by_directory: Mutex::default(), warnings: Mutex::default() };
        let mut directory = top.to_owned();
        let mut rules = shared.load_rules(Arc::default(), top, false);
        for name in start.strip_prefix(top).into_iter().flatten() {
            directory.push(name);
            // A search that starts in an ignored directory is meant to see its contents.
            if rules.match_search_rules(&directory, true).unwrap_or_else(|| rules.match_git_rules(&directory, true)) {
                rules = Arc::new(DirectoryRules { repository: rules.repository.clone(), ..DirectoryRules::default() });
            }
            rules = shared.load_rules(rules, &directory, false);
        }
        lock(&shared.rules_by_directory).insert(start.to_owned(), Arc::clone(&rules));
        IgnoreFilter { shared: Arc::new(shared), current_directory: start.to_owned(), current_rules: rules }
    }

    /// `path` must be below the directory that the filter was created for.
    pub fn is_ignored(&mut self, path: &Path, is_directory: bool) -> bool {
        let Some(parent) = path.parent() else { return false };
        if parent.as_os_str() != self.current_directory.as_os_str() {
            self.current_rules = self.shared.get_rules(parent);
            parent.clone_into(&mut self.current_directory);
        }
        let rules = &self.current_rules;
        let is_tracked =
            || rules.repository.as_ref().is_some_and(|repository| self.shared.is_tracked(repository, path));
        let Some(is_ignored) = rules.match_search_rules(path, is_directory) else {
            return rules.match_git_rules(path, is_directory) && !is_tracked();
        };
        if is_ignored && is_tracked() {
            lock(&self.shared.warnings).add(SkipReason::IgnoredTracked, path, is_directory);
        }
        is_ignored
    }

    /// Takes the ignore files and repositories that could not be read so far, and the tracked paths that were ignored.
    pub fn take_warnings(&self) -> SkippedPaths {
        std::mem::take(&mut lock(&self.shared.warnings))
    }
}

impl DirectoryRules {
    /// `Some(true)` if a `.ignore` file hides `path`, and `Some(false)` if one includes it with `!`.
    fn match_search_rules(&self, path: &Path, is_directory: bool) -> Option<bool> {
        match_last_rule(&self.search_matchers, path, is_directory)
    }

    fn match_git_rules(&self, path: &Path, is_directory: bool) -> bool {
        self.is_excluded || match_last_rule(&self.git_matchers, path, is_directory) == Some(true)
    }
}

fn match_last_rule(matchers: &[Arc<Gitignore>], path: &Path, is_directory: bool) -> Option<bool> {
    let mut results = matchers.iter().rev().map(|matcher| matcher.matched(path, is_directory));
    results.find(|result| !result.is_none()).map(|result| result.is_ignore())
}

impl SharedState {
    fn get_rules(&self, directory: &Path) -> Arc<DirectoryRules> {
        if let Some(rules) = lock(&self.rules_by_directory).get(directory) {
            return Arc::clone(rules);
        }
        let Some(parent) = directory.parent() else { return Arc::default() };
        let inherited = self.get_rules(parent);
        let is_excluded =
            inherited.match_search_rules(directory, true).unwrap_or_else(|| inherited.match_git_rules(directory, true));
        let rules = self.load_rules(inherited, directory, is_excluded);
        Arc::clone(lock(&self.rules_by_directory).entry(directory.to_owned()).or_insert(rules))
    }

    fn load_rules(&self, mut rules: Arc<DirectoryRules>, directory: &Path, is_excluded: bool) -> Arc<DirectoryRules> {
        if directory.join(".git").exists() {
            let (own_directory, common_directory) = git::find_git_directories(directory);
            let index_path = own_directory.join("index");
            let info_exclude = common_directory.join("info/exclude");
            let git_directories = [common_directory, own_directory];
            // Only git can evaluate `includeIf`. `for_git` runs on every step, so it does not start a process.
            let excludes_file = (self.reads_dot_ignore && git::has_config_includes(&git_directories))
                .then(|| git_objects::query_excludes_file(directory, GIT_CONFIG_TIMEOUT))
                .flatten()
                .or_else(|| find_excludes_file(directory, &git_directories));
            let files = excludes_file.into_iter().chain([info_exclude]);
            let repository = Repository { root: directory.to_owned(), index_path, tracked_paths: OnceLock::new() };
            rules = Arc::new(DirectoryRules {
                search_matchers: rules.search_matchers.clone(),
                git_matchers: files.filter_map(|file| self.load_matcher(directory, &file)).collect(),
                repository: Some(Arc::new(repository)),
                is_excluded: false,
            });
        } else if rules.is_excluded != is_excluded {
            Arc::make_mut(&mut rules).is_excluded = is_excluded;
        }
        let gitignore_path = directory.join(".gitignore");
        match gitignore_path.symlink_metadata() {
            // Git does not read a `.gitignore` that is a symbolic link.
            Ok(metadata) if metadata.is_symlink() => self.warn(SkipReason::UnusableIgnoreFile, &gitignore_path),
            Ok(_) => Arc::make_mut(&mut rules).git_matchers.extend(self.load_matcher(directory, &gitignore_path)),
            Err(_) => {}
        }
        if self.reads_dot_ignore
            && let Some(matcher) = self.load_matcher(directory, &directory.join(".ignore"))
        {
            Arc::make_mut(&mut rules).search_matchers.push(matcher);
        }
        rules
    }

    /// Compiles the patterns in `file`, relative to `directory`.
    fn load_matcher(&self, directory: &Path, file: &Path) -> Option<Arc<Gitignore>> {
        if file.metadata().ok()?.is_dir() {
            return None;
        }
        let matcher = parse_ignore_file(directory, file);
        if matcher.is_err() && resolve(file) != Path::new("/dev/null") {
            self.warn(SkipReason::UnusableIgnoreFile, file);
        }
        matcher.ok().filter(|matcher| !matcher.is_empty()).map(Arc::new)
    }

    fn is_tracked(&self, repository: &Repository, path: &Path) -> bool {
        let tracked_paths = repository.tracked_paths.get_or_init(|| {
            let result = TrackedPaths::load(&repository.root, &repository.index_path);
            result.inspect_err(|_| self.warn(SkipReason::UnreadableIndex, &repository.root)).ok()
        });
        let relative_path = path.strip_prefix(&repository.root).unwrap_or(path);
        tracked_paths.as_ref().is_some_and(|paths| paths.contains(relative_path))
    }

    fn warn(&self, reason: SkipReason, path: &Path) {
        lock(&self.warnings).add(reason, path, false);
    }
}

/// Returns `core.excludesFile` from the repository's config, or else from the user's.
fn find_excludes_file(root: &Path, git_directories: &[PathBuf]) -> Option<PathBuf> {
    let Some(value) = git::read_config_values(git_directories, "excludesfile").pop() else {
        return gitignore::gitconfig_excludes_path().map(|path| root.join(path));
    };
    match value.strip_prefix("~/") {
        Some(relative_path) => Some(std::env::home_dir()?.join(relative_path)),
        None => Some(root.join(value)),
    }
}

/// Fails, without blocking, for a pipe, a device or a file over `MAX_IGNORE_BYTES`.
fn parse_ignore_file(directory: &Path, path: &Path) -> io::Result<Gitignore> {
    let (file, stamp) = open_regular(path)?;
    if stamp.size > MAX_IGNORE_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut bytes = Vec::new();
    file.take(MAX_IGNORE_BYTES).read_to_end(&mut bytes)?;
    let mut builder = GitignoreBuilder::new(directory);
    for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
        // Braces are literal in git, and alternatives in the `ignore` crate.
        let line = line.replace("\\{", "{").replace("\\}", "}").replace('{', "\\{").replace('}', "\\}");
        // In git too, an invalid pattern matches nothing.
        let _ = builder.add_line(None, &line);
    }
    builder.build().map_err(io::Error::other)
}
