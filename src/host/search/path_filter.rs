//! Selects paths by the glob patterns that a model writes.

use std::collections::BTreeSet;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use globset::{GlobSet, GlobSetBuilder};
use ignore::types::TypesBuilder;

use super::parse_glob;
use crate::host::unicode_names::normalize_name;
use crate::host::{Folders, Location};

const MAX_VARIANTS: usize = 81;
const MAX_PATTERN_BYTES: usize = 4096;

#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error("Invalid glob: {0}")]
    Syntax(#[from] globset::Error),
    #[error("The glob `{0}` is outside the searched directory. Give its directory as `path`.")]
    OutsideRoot(String),
    #[error("The glob has {0} bytes, over the limit of {MAX_PATTERN_BYTES}.")]
    TooLong(usize),
}

/// Tests paths relative to the search root. The default selects every path.
#[derive(Default)]
pub struct PathFilter {
    /// A path must match each of these.
    required: Vec<PatternSet>,
    excluded: Vec<PatternSet>,
    /// The path from the working directory to the search root, if that is a subdirectory.
    root_from_cwd: Option<PathBuf>,
    /// The spellings of the search root and the working directory, with which an absolute pattern may start.
    base_directories: Vec<PathBuf>,
    ignores_case: bool,
}

struct PatternSet {
    all: GlobSet,
    /// The patterns that may be written relative to the working directory.
    anchored: GlobSet,
}

impl PathFilter {
    pub fn new(root: &Location, folders: &Folders, ignores_case: bool) -> PathFilter {
        let root_from_cwd = root.path.strip_prefix(&folders.cwd).ok().filter(|path| !path.as_os_str().is_empty());
        let mut base_directories = vec![root.path.clone(), root.real.clone()];
        base_directories.extend(root_from_cwd.map(|_| folders.cwd.clone()));
        PathFilter {
            root_from_cwd: root_from_cwd.map(Path::to_owned),
            base_directories,
            ignores_case,
            ..Self::default()
        }
    }

    /// Requires a match of one pattern in `list`, and excludes those that start with `!`.
    /// With `includes_descendants`, a pattern that names a directory selects the files below it.
    pub fn include(&mut self, list: &str, includes_descendants: bool) -> Result<(), PatternError> {
        let mut patterns = split_patterns(list);
        for negated in patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')) {
            self.exclude(negated)?;
        }
        patterns.retain(|pattern| !pattern.starts_with('!'));
        if patterns.is_empty() {
            return Ok(());
        }
        let names_directory =
            |pattern: &str| includes_descendants && !pattern.rsplit('/').next().unwrap_or(pattern).contains(['*', '?']);
        self.required.push(self.compile_patterns(&patterns, list, names_directory)?);
        Ok(())
    }

    /// Excludes every path that matches a pattern in `list`, and the paths below it.
    pub fn exclude(&mut self, list: &str) -> Result<(), PatternError> {
        let patterns: Vec<&str> = split_patterns(list).iter().map(|pattern| pattern.trim_start_matches('!')).collect();
        self.excluded.push(self.compile_patterns(&patterns, list, |pattern| !pattern.ends_with("/*"))?);
        Ok(())
    }

    /// Requires one of the comma-separated ripgrep file types in `list`. An unknown type is read as an extension.
    pub fn require_types(&mut self, list: &str) -> Result<(), PatternError> {
        let definitions = TypesBuilder::new().add_defaults().definitions();
        let list_globs = |name: &str| match definitions.iter().find(|type_| type_.name().eq_ignore_ascii_case(name)) {
            Some(definition) => definition.globs().to_vec(),
            None => vec![format!("*.{}", name.trim_start_matches(['*', '.']))],
        };
        let globs: Vec<String> = split_patterns(list).into_iter().flat_map(list_globs).collect();
        self.include(&globs.join(","), false)
    }

    pub fn is_empty(&self) -> bool {
        self.required.is_empty() && self.excluded.is_empty()
    }

    pub fn is_selected(&self, relative_path: &Path) -> bool {
        self.required.iter().all(|patterns| self.is_match(patterns, relative_path)) && !self.is_excluded(relative_path)
    }

    pub fn is_excluded(&self, relative_path: &Path) -> bool {
        self.excluded.iter().any(|patterns| self.is_match(patterns, relative_path))
    }

    fn is_match(&self, patterns: &PatternSet, relative_path: &Path) -> bool {
        let matches_from_cwd = |root: &PathBuf| match_spellings(&patterns.anchored, &root.join(relative_path));
        match_spellings(&patterns.all, relative_path)
            || (!patterns.anchored.is_empty() && self.root_from_cwd.as_ref().is_some_and(matches_from_cwd))
    }

    fn compile_patterns(
        &self,
        patterns: &[&str],
        list: &str,
        names_directory: impl Fn(&str) -> bool,
    ) -> Result<PatternSet, PatternError> {
        if list.len() > MAX_PATTERN_BYTES {
            return Err(PatternError::TooLong(list.len()));
        }
        let mut all = GlobSetBuilder::new();
        let mut anchored = GlobSetBuilder::new();
        // A file name can contain the separators of a list, so the unsplit list is one more pattern.
        let unsplit = (patterns.len() > 1).then_some(list);
        for pattern in patterns.iter().copied().chain(unsplit) {
            let relative_pattern = self.to_relative_pattern(pattern.trim_end_matches('/'))?;
            let mut variants = list_variants(&relative_pattern);
            variants.extend(translate_glob_dialects(&relative_pattern).iter().flat_map(|glob| list_variants(glob)));
            let mut has_valid_variant = false;
            for variant in &variants {
                let Ok(glob) = parse_glob(variant, self.ignores_case) else { continue };
                has_valid_variant = true;
                let descendants = parse_glob(&format!("./{}/**", glob.glob()), self.ignores_case).ok();
                for glob in descendants.filter(|_| names_directory(pattern)).into_iter().chain([glob]) {
                    if may_start_at_cwd(variant) {
                        anchored.add(glob.clone());
                    }
                    all.add(glob);
                }
            }
            if !has_valid_variant {
                parse_glob(&relative_pattern, self.ignores_case)?;
            }
        }
        Ok(PatternSet { all: all.build()?, anchored: anchored.build()? })
    }

    fn to_relative_pattern(&self, pattern: &str) -> Result<String, PatternError> {
        let path = Path::new(pattern);
        if let Some(relative) = self.base_directories.iter().find_map(|base| path.strip_prefix(base).ok()) {
            return Ok(format!("./{}", relative.to_string_lossy().replace(MAIN_SEPARATOR, "/")));
        }
        if path.starts_with("..") {
            return Err(PatternError::OutsideRoot(pattern.to_owned()));
        }
        // As in ripgrep, a leading slash anchors the pattern at the search root.
        Ok(if pattern.starts_with('/') { format!(".{pattern}") } else { pattern.to_owned() })
    }
}

/// A leading `*` could match the search root itself, which would shift the pattern by one directory level.
fn may_start_at_cwd(pattern: &str) -> bool {
    let first_component = pattern.trim_start_matches("./").split_once('/').map(|(first, _)| first);
    first_component.is_some_and(|first| first == "**" || !first.contains(['*', '?']))
}

fn match_spellings(globs: &GlobSet, path: &Path) -> bool {
    if globs.is_match(path) {
        return true;
    }
    let Some(name) = path.to_str().filter(|name| !name.is_ascii()) else { return false };
    let normalized = normalize_name(name);
    // `?` matches one byte in `globset`, so each non-ASCII character is also tried as a single byte.
    globs.is_match(&*normalized) || globs.is_match(normalized.replace(|character: char| !character.is_ascii(), "\x1a"))
}

/// Splits `list` at commas outside braces and brackets, and at spaces if every part has a wildcard or a `!`.
pub fn split_patterns(list: &str) -> Vec<&str> {
    let parts = split_outside_groups(list, ',').into_iter().flat_map(|part| {
        let words = split_outside_groups(part, ' ');
        if words.iter().all(|word| word.contains(['*', '!'])) { words } else { vec![part] }
    });
    parts.collect()
}

fn split_outside_groups(list: &str, separator: char) -> Vec<&str> {
    let mut depth = 0usize;
    let is_separator = |character: char| {
        match character {
            '{' | '[' => depth += 1,
            '}' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == separator && depth == 0
    };
    list.split(is_separator).map(str::trim_ascii).filter(|part| !part.is_empty()).collect()
}

/// Rewrites syntax that `globset` would match literally: `@(a|b)`, `+(a|b)`, `?(a)`, `a|b`, `{a, b}` and `src/**.ts`.
/// Returns `None` if `pattern` has none of these.
fn translate_glob_dialects(pattern: &str) -> Option<String> {
    let mut glob = pattern.replace(", ", ",").replace("/**.", "/**/*.");
    for (opener, closer) in [("@(", "}"), ("+(", "}"), ("?(", ",}")] {
        while let Some((prefix, remainder)) = glob.split_once(opener)
            && let Some((alternatives, suffix)) = remainder.split_once(')')
        {
            glob = format!("{prefix}{{{}{closer}{suffix}", alternatives.replace('|', ","));
        }
    }
    if glob.contains('|') {
        glob = format!("{{{}}}", glob.replace('|', ","));
    }
    (glob != pattern).then_some(glob)
}

/// Returns `pattern` with the brackets and braces of each component read as glob syntax and as literal text,
/// so that it matches real names such as `[id]` and `{{name}}`.
fn list_variants(pattern: &str) -> BTreeSet<String> {
    let mut combinations: Vec<Vec<String>> = vec![Vec::new()];
    for component in pattern.split('/') {
        let readings = BTreeSet::from(list_readings(component));
        let extend = |start: &Vec<String>, reading: &String| [start.as_slice(), std::slice::from_ref(reading)].concat();
        let extended = combinations.iter().flat_map(|start| readings.iter().map(move |reading| extend(start, reading)));
        combinations = extended.take(MAX_VARIANTS).collect();
    }
    let variants = combinations.iter().map(|components| components.join("/")).chain(list_readings(pattern));
    variants.flat_map(|variant| [normalize_name(&variant).into_owned(), variant]).collect()
}

/// Returns `text` unchanged, with literal brackets, and with literal brackets and braces.
fn list_readings(text: &str) -> [String; 3] {
    ["", "[]", "[]{}"].map(|literals| {
        let escape = |character: char| match literals.contains(character) {
            true => format!("[{character}]"),
            false => character.to_string(),
        };
        text.chars().map(escape).collect()
    })
}
