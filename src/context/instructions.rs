//! `AGENTS.md` and its kin: the user's, the project's, those that the config lists, and those of folders that were read.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Loaded, Scene, Source, Watch};
use crate::config::{self, Effect, ListedPath, PathList, flag};
use crate::host::{Folders, search};
use crate::permission::Access;
use crate::text;

const MAX_FILE_BYTES: usize = 64 * 1024;
const MAX_VISITED: usize = 200_000;
const MAX_FILES: usize = 64;

/// The text of each file by its path.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Instructions(IndexMap<String, String>);

impl Source for Instructions {
    const KEY: &str = "instructions";

    fn load(scene: &Scene, known: Option<&Instructions>, watch: &mut Watch) -> Loaded<Instructions> {
        let mut files = IndexMap::new();
        for path in paths(scene, known, watch).into_iter().take(MAX_FILES) {
            match config::read_text(&path) {
                Ok(text) if text.trim().is_empty() => {}
                Ok(text) => drop(files.insert(path.display().to_string(), capped(&text))),
                Err(error) => return Loaded::Unavailable(format!("cannot read {}: {error}", path.display())),
            }
        }
        for (url, text) in scene.fetched {
            files.extend(
                text.as_deref().map(capped).or_else(|| known?.0.get(url).cloned()).map(|text| (url.clone(), text)),
            );
        }
        if files.is_empty() { Loaded::Absent } else { Loaded::Present(Instructions(files)) }
    }

    fn revision(scene: &Scene) -> u64 {
        scene.env.memory.lock().folders.len() as u64
    }

    fn first(&self) -> String {
        let files: Vec<String> = self.0.iter().map(render).collect();
        format!("Follow these instructions. Where they differ, the one nearest a file wins.\n{}", files.join("\n"))
    }

    fn changed(&self, old: &Instructions) -> String {
        let changed = self.0.iter().filter(|(path, text)| old.0.get(*path) != Some(text)).map(|file| {
            let news = if old.0.contains_key(file.0) { "have changed, and now read" } else { "also apply" };
            format!("These instructions {news}:\n{}", render(file))
        });
        changed
            .chain(old.0.keys().filter(|path| !self.0.contains_key(*path)).map(withdrawn))
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn removed(&self) -> String {
        self.0.keys().map(withdrawn).collect::<Vec<_>>().join("\n")
    }
}

fn render((path, text): (&String, &String)) -> String {
    text::tagged("instructions", &[("from", path)], text)
}

fn withdrawn(path: &String) -> String {
    format!("The instructions from {path} no longer apply.")
}

fn capped(text: &str) -> String {
    let text = text.trim().replace("\r\n", "\n");
    if text.len() <= MAX_FILE_BYTES {
        text
    } else {
        format!("{}\n[Cut short. Read the file for the rest.]", text::head(&text, MAX_FILE_BYTES))
    }
}

fn paths(scene: &Scene, known: Option<&Instructions>, watch: &mut Watch) -> Vec<PathBuf> {
    let (env, folders) = (scene.env, scene.env.folders());
    let dirs = &folders.dirs;
    let reads_claude = !flag("OPENCODE_DISABLE_CLAUDE_CODE") && !flag("OPENCODE_DISABLE_CLAUDE_CODE_PROMPT");
    let mut first_of = |candidates: Vec<PathBuf>| {
        let wanted = |path: &PathBuf| reads_claude || !path.ends_with("CLAUDE.md");
        candidates.into_iter().filter(wanted).find(|path| watch.add(path) && !path.is_dir())
    };
    let global = ["sculler", "opencode"].map(|product| dirs.config_home.join(product).join("AGENTS.md"));
    let mut paths: Vec<PathBuf> =
        first_of([&global[..], &[dirs.home.join(".claude/CLAUDE.md")]].concat()).into_iter().collect();

    let mut project = Vec::new();
    if config::project_config_enabled() {
        let mut places = env.memory.lock().folders.clone();
        places.extend(
            known
                .iter()
                .flat_map(|known| known.0.keys())
                .filter_map(|path| Path::new(path).parent().map(Path::to_owned)),
        );
        let levels = places.iter().chain([&folders.cwd]).flat_map(|place| config::levels(&folders.root, place));
        for level in levels.collect::<std::collections::BTreeSet<_>>() {
            project.extend(first_of(["AGENTS.md", "CLAUDE.md", "CONTEXT.md"].map(|name| level.join(name)).into()));
        }
    }
    // A checkout chooses these names and where they lead, so they get no further than the read tool would.
    let is_readable = |path: &PathBuf, is_chosen: bool| {
        let location = folders.locate_path(path);
        let verdicts = env.policy.file(Access::Read, &location);
        let is_denied =
            (is_chosen || path.is_symlink()) && verdicts.iter().any(|verdict| verdict.effect == Effect::Deny);
        !is_denied
            && (config::is_ordinary_file(&folders.root, path)
                || verdicts.iter().all(|verdict| verdict.effect == Effect::Allow))
    };
    paths.extend(project.into_iter().filter(|path| is_readable(path, false)));

    for listed in env.config.get_listed_paths(PathList::Instructions) {
        let is_unrestricted = listed.pattern.starts_with('/') || listed.pattern.contains("..");
        let in_user_config = match_in_user_config(listed, watch);
        let in_project = match_in_project(listed, folders, watch).into_iter();
        paths.extend(in_user_config);
        paths.extend(in_project.filter(|path| is_unrestricted || is_readable(path, true)));
    }
    paths.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

/// The files that an item of `instructions` matches, before permission rules are applied.
pub fn find_instruction_files(listed: &ListedPath, workspace_paths: &Folders) -> Vec<PathBuf> {
    let mut watch = Watch::default();
    [match_in_user_config(listed, &mut watch), match_in_project(listed, workspace_paths, &mut watch)].concat()
}

/// Matches relative to the user's own config file. Ignore files do not apply, and symlinks are followed, because
/// config directories are often managed as dotfiles.
fn match_in_user_config(listed: &ListedPath, watch: &mut Watch) -> Vec<PathBuf> {
    let Some(directory) = listed.config_directory.as_ref().filter(|_| !listed.is_from_project) else {
        return Vec::new();
    };
    matching(&directory.join(&listed.pattern), watch, |directory, _| config::files_below(directory, |_| true))
}

/// Matches relative to each directory from the repository root to `cwd`, and to a project's config file.
fn match_in_project(listed: &ListedPath, workspace_paths: &Folders, watch: &mut Watch) -> Vec<PathBuf> {
    let mut bases = config::levels(&workspace_paths.root, &workspace_paths.cwd);
    let config_directory = listed.config_directory.as_deref().filter(|_| listed.is_from_project);
    bases.extend(config_directory.filter(|directory| !bases.contains(directory)));
    let list_files = |directory: &Path, max_depth| {
        let walk = search::walker(directory).max_depth(max_depth).sort_by_file_name(Ord::cmp).build();
        walk.take(MAX_VISITED).flatten().map(ignore::DirEntry::into_path)
    };
    bases.into_iter().flat_map(|base| matching(&base.join(&listed.pattern), watch, list_files)).collect()
}

/// `list_files` gets the directory before the first wildcard of `pattern`, and the maximum depth of a match.
fn matching<Files: IntoIterator<Item = PathBuf>>(
    pattern: &Path,
    watch: &mut Watch,
    list_files: impl Fn(&Path, Option<usize>) -> Files,
) -> Vec<PathBuf> {
    let is_plain = |part: &std::path::Component| !part.as_os_str().to_string_lossy().contains(['*', '?', '[', '{']);
    let folder: PathBuf = pattern.components().take_while(is_plain).collect();
    let rest = pattern.strip_prefix(&folder).unwrap_or(pattern).to_string_lossy();
    if rest.is_empty() {
        return Vec::from_iter((watch.add(&folder) && folder.is_file()).then_some(folder));
    }
    let Ok(glob) = search::glob(&format!("./{rest}")) else { return Vec::new() };
    let depth = (!rest.contains("**")).then(|| rest.split('/').count());
    let walk = list_files(&folder, depth).into_iter();
    let found =
        walk.filter(|path| path.strip_prefix(&folder).is_ok_and(|below| glob.is_match(below)) && path.is_file());
    found.take(MAX_FILES).filter(|path| watch.add(path)).collect()
}
