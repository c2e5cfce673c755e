//! Finds skills where OpenCode and Claude Code keep them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use super::trust::is_ordinary_real_file;
use super::{
    Config, Dirs, ListedPath, Markdown, PathList, Standing, files_below, flag, levels, project_config_enabled,
    read_text,
};
use crate::text;

#[derive(Clone, Debug)]
pub struct Skill {
    pub name: String,
    /// `None` for one that the model is not told of.
    pub description: Option<String>,
    pub path: PathBuf,
    pub real_folder: PathBuf,
}

impl Skill {
    pub fn body(&self) -> Result<String, String> {
        let text = read_text(&self.path).map_err(|error| error.to_string())?;
        Ok(Markdown::parse(&self.path.to_string_lossy().into(), &text).map_err(|problem| problem.to_string())?.body)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

/// From weakest to strongest.
pub fn skill_folders(config: &Config, dirs: &Dirs, cwd: &Path) -> Vec<(PathBuf, Standing)> {
    let project = if project_config_enabled() { levels(&dirs.project_root(cwd), cwd) } else { Vec::new() };
    let bases = [(dirs.home.as_path(), Standing::User)]
        .into_iter()
        .chain(project.into_iter().map(|level| (level, Standing::Project)));
    let is_wanted = |tool: &&str| {
        let skips_claude = flag("OPENCODE_DISABLE_CLAUDE_CODE") || flag("OPENCODE_DISABLE_CLAUDE_CODE_SKILLS");
        !flag("OPENCODE_DISABLE_EXTERNAL_SKILLS") && (*tool != ".claude" || !skips_claude)
    };
    let shared = bases.flat_map(|(base, standing)| {
        [".claude", ".agents"].into_iter().filter(is_wanted).map(move |tool| (base.join(tool).join("skills"), standing))
    });
    let own = config
        .folders
        .iter()
        .flat_map(|(folder, standing)| ["skill", "skills"].map(|name| (folder.join(name), *standing)));
    let listed = config.get_listed_paths(PathList::Skills).flat_map(|path| resolve_skill_directories(path, cwd));
    shared.chain(own).chain(listed).collect()
}

/// The directories that an item of `skills.paths` refers to: relative to its config file, and relative to `cwd`.
pub fn resolve_skill_directories(path: &ListedPath, cwd: &Path) -> impl Iterator<Item = (PathBuf, Standing)> + use<> {
    let get_standing = |is_in_project| if is_in_project { Standing::Project } else { Standing::User };
    let config_directory = path.config_directory.as_ref().filter(|directory| *directory != cwd);
    let beside_config = config_directory
        .map(|directory| (directory.join(&path.pattern), get_standing(path.is_from_project && path.is_contained)));
    beside_config.into_iter().chain([(cwd.join(&path.pattern), get_standing(path.is_contained))])
}

/// The skills as last found. A config is read anew for each turn, and within one they are looked for again only when
/// a folder of skills gains or loses an entry.
#[derive(Clone, Debug, Default)]
pub struct FoundSkills(Arc<Mutex<Option<Found>>>);

type Found = (Vec<(PathBuf, Option<SystemTime>)>, Vec<Skill>);

/// In order of name. Where two have one name, the stronger folder wins.
pub fn skills(config: &Config, dirs: &Dirs, cwd: &Path) -> Vec<Skill> {
    let folders = skill_folders(config, dirs, cwd);
    let times = folders
        .iter()
        .map(|(folder, _)| (folder.clone(), folder.metadata().and_then(|facts| facts.modified()).ok()))
        .collect();
    let mut found = config.found_skills.0.lock().unwrap_or_else(PoisonError::into_inner);
    found.take_if(|(then, _)| *then != times);
    found.get_or_insert_with(|| (times, find(folders, config, &dirs.project_root(cwd)))).1.clone()
}

fn find(folders: Vec<(PathBuf, Standing)>, config: &Config, root: &Path) -> Vec<Skill> {
    let (mut found, real_root) = (BTreeMap::new(), root.canonicalize().unwrap_or_else(|_| root.to_owned()));
    for (folder, standing) in folders {
        let files = files_below(&folder, |name| name.ends_with(".md")).into_iter();
        let files = files.filter(|path| {
            path.ends_with("SKILL.md") || (path.parent() == Some(&folder) && !path.ends_with("README.md"))
        });
        let is_held = standing == Standing::Project && !config.is_trusted;
        let skills = files.filter_map(|path| {
            let real = path.canonicalize().ok().filter(|real| !is_held || is_ordinary_real_file(&real_root, real))?;
            describe(path, &real)
        });
        found.extend(skills.map(|skill| (skill.name.clone(), skill)));
    }
    found.into_values().collect()
}

/// Each file is parsed once for as long as it stays the same.
fn describe(path: PathBuf, real: &Path) -> Option<Skill> {
    type Version = (SystemTime, u64);
    static KNOWN: Mutex<BTreeMap<OsString, (Version, Skill)>> = Mutex::new(BTreeMap::new());
    let version = path.metadata().and_then(|metadata| Ok((metadata.modified()?, metadata.len()))).ok()?;
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, skill)) = known.get(path.as_os_str()).filter(|(then, _)| *then == version) {
        return Some(skill.clone());
    }
    let markdown = Markdown::parse(&"skill".into(), &read_text(&path).ok()?).ok()?;
    let own_name = if path.ends_with("SKILL.md") { path.parent()?.file_name()? } else { path.file_stem()? };
    let name = text::headline(markdown.text_field("name").unwrap_or(&own_name.to_string_lossy()), 100);
    let is_listed = markdown.fields.get("disable-model-invocation").is_none_or(|hidden| *hidden != true);
    let description = markdown
        .text_field("description")
        .filter(|_| is_listed)
        .map(|words| text::shorten(words.trim(), 1024).into_owned());
    let real_folder = if path.is_symlink() { path.parent()?.canonicalize().ok()? } else { real.parent()?.to_owned() };
    let skill = Skill { name, description, path: path.clone(), real_folder };
    known.insert(path.into(), (version, skill.clone()));
    Some(skill)
}
