//! Finds the files and variables that make up a folder's config, from weakest to strongest.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::entry::{Entry, Origin, Problem};
use super::markdown::Markdown;
use super::{Dirs, flag, json, read_text, spelling, variable};

const PRODUCTS: [&str; 2] = ["opencode", "sculler"];

/// Folders of Markdown files: the folder, its section of the config, and the key for a file's body.
const MARKDOWN_FOLDERS: &[(&str, &str, &str)] = &[
    ("agent", "agent", "prompt"),
    ("agents", "agent", "prompt"),
    ("mode", "mode", "prompt"),
    ("modes", "mode", "prompt"),
    ("command", "command", "template"),
    ("commands", "command", "template"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    User,
    /// Part of the checkout.
    Project,
    /// Its restrictions hold whatever else is said.
    Binding,
}

#[derive(Clone, Debug)]
pub struct Document {
    pub source: Arc<str>,
    pub standing: Standing,
    pub entries: Vec<Entry>,
}

/// Config as written.
#[derive(Clone, Debug)]
pub struct Sources {
    pub dirs: Dirs,
    pub root: PathBuf,
    pub documents: Vec<Document>,
    /// The folders that may hold agents and the like.
    pub folders: Vec<(PathBuf, Standing)>,
    pub problems: Vec<Problem>,
}

impl Sources {
    pub fn read(dirs: &Dirs, cwd: &Path) -> Sources {
        let root = dirs.project_root(cwd);
        let mut sources = Sources { dirs: dirs.clone(), root, documents: vec![], folders: vec![], problems: vec![] };
        let twins = |suffix: &'static str| {
            let names = PRODUCTS.map(|product| format!("{}_{suffix}", product.to_uppercase()));
            names.into_iter().filter_map(|name| variable(&name).map(|value| (name, value)))
        };

        sources.file(&dirs.config_home.join("opencode/config.json"), Standing::User);
        sources.folder(&dirs.config_home.join("opencode"), Standing::User);
        sources.folder(&dirs.home.join(".opencode"), Standing::User);
        sources.folder(&dirs.config_home.join("sculler"), Standing::User);
        for (name, path) in twins("CONFIG") {
            if !sources.file(Path::new(&path), Standing::User) {
                sources.problems.push(Problem::error(&Origin::named(&name), format!("{path} does not exist")));
            }
        }
        if project_config_enabled() {
            for level in levels(&sources.root.clone(), cwd) {
                for product in PRODUCTS {
                    sources.named_files(level, product, Standing::Project);
                    sources.folder(&level.join(format!(".{product}")), Standing::Project);
                }
            }
        }
        for (_, path) in twins("CONFIG_DIR") {
            sources.folder(Path::new(&path), Standing::User);
        }
        for (name, text) in twins("CONFIG_CONTENT") {
            sources.inline(&name, &[], &text, Standing::User);
        }
        for folder in managed_folders() {
            sources.folder(&folder, Standing::Binding);
        }
        for (name, text) in twins("PERMISSION") {
            sources.inline(&name, &["permission"], &text, Standing::Binding);
        }
        sources
    }

    /// Adds JSON that is not in a file, as the value at `prefix`.
    pub fn inline(&mut self, name: &str, prefix: &[&str], text: &str, standing: Standing) {
        let source = name.into();
        let entries = json::entries(&source, prefix, text);
        self.add(source, standing, entries);
    }

    fn folder(&mut self, folder: &Path, standing: Standing) {
        if !folder.is_dir() || self.folders.iter().any(|(known, _)| known == folder) {
            return;
        }
        self.folders.push((folder.to_owned(), standing));
        PRODUCTS.iter().for_each(|product| self.named_files(folder, product, standing));
        for (name, section, body_key) in MARKDOWN_FOLDERS {
            let base = folder.join(name);
            for path in files_below(&base, |name| name.ends_with(".md")) {
                let id = path.strip_prefix(&base).unwrap_or(&path).with_extension("");
                self.load(&path, standing, |source, text| {
                    let markdown = Markdown::parse(source, text)?;
                    let id =
                        markdown.text_field("name").map_or_else(|| id.to_string_lossy().into_owned(), str::to_owned);
                    Ok(markdown.into_entries(source, section, &id, body_key))
                });
            }
        }
    }

    fn named_files(&mut self, folder: &Path, product: &str, standing: Standing) {
        for extension in ["json", "jsonc"] {
            self.file(&folder.join(format!("{product}.{extension}")), standing);
        }
    }

    fn file(&mut self, path: &Path, standing: Standing) -> bool {
        self.load(path, standing, |source, text| json::entries(source, &[], text))
    }

    /// Whether the file exists.
    fn load(
        &mut self,
        path: &Path,
        standing: Standing,
        parse: impl FnOnce(&Arc<str>, &str) -> Result<Vec<Entry>, Problem>,
    ) -> bool {
        let source: Arc<str> = path.to_string_lossy().into();
        let entries = match read_text(path) {
            Ok(text) => parse(&source, &text),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return false;
            }
            Err(error) => Err(Problem::error(&Origin::named(&source), error)),
        };
        self.add(source, standing, entries);
        true
    }

    fn add(&mut self, source: Arc<str>, standing: Standing, entries: Result<Vec<Entry>, Problem>) {
        match entries {
            Ok(entries) => self.documents.push(Document { source, standing, entries: spelling::normalize(entries) }),
            Err(problem) => self.problems.push(problem),
        }
    }
}

pub fn project_config_enabled() -> bool {
    !flag("OPENCODE_DISABLE_PROJECT_CONFIG") && !flag("SCULLER_DISABLE_PROJECT_CONFIG")
}

/// The folders from `root` down to `cwd`.
pub fn levels<'a>(root: &Path, cwd: &'a Path) -> Vec<&'a Path> {
    let mut levels: Vec<&Path> = cwd.ancestors().take_while(|folder| folder.starts_with(root)).collect();
    levels.reverse();
    levels
}

/// The files under `folder` whose name passes `wanted`, in a fixed order.
pub fn files_below(folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    // A checkout can link a folder to the whole disk.
    const MAX_VISITED: usize = 20_000;
    if !folder.is_dir() {
        return Vec::new();
    }
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).hidden(true).follow_links(true).max_depth(Some(6)).sort_by_file_name(Ord::cmp);
    let found = walk.filter_entry(|entry| entry.file_name() != "node_modules").build().take(MAX_VISITED).flatten();
    found.filter(|entry| wanted(&entry.file_name().to_string_lossy())).map(ignore::DirEntry::into_path).collect()
}

/// The variable adds a folder and takes none away, so it cannot be used to shed a restriction.
fn managed_folders() -> Vec<PathBuf> {
    let base = match std::env::consts::OS {
        "macos" => "/Library/Application Support",
        "windows" => r"C:\ProgramData",
        _ => "/etc",
    };
    let system = PRODUCTS.map(|product| Path::new(base).join(product));
    variable("SCULLER_MANAGED_DIR").map(PathBuf::from).into_iter().chain(system).collect()
}
