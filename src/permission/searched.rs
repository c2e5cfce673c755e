//! The protected files that a recursive `grep` or `rg` would show.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use ignore::types::TypesBuilder;

use super::path::Access;
use super::policy::{Policy, Verdict};
use super::shell::Search;
use super::wildcard::matches;
use crate::config::Effect;
use crate::host::search::MAX_IGNORE_BYTES;
use crate::host::{Location, resolve};

/// Looked at first, so that one huge directory cannot use up the entries.
const SHALLOW_DEPTH: usize = 3;
const MAX_NAMED: usize = 5;

impl Policy {
    /// Whether any rule denies or asks for a read.
    pub fn has_read_restrictions(&self) -> bool {
        self.rules().any(|rule| rule.effect != Effect::Allow && matches(&rule.action, "read"))
    }

    /// Each walk takes at most half of `entries_left`, which leaves some for the folders after it.
    pub(super) fn searched_files(
        &self,
        search: &Search,
        directory: &Location,
        entries_left: &mut usize,
    ) -> Vec<Verdict> {
        let has_rules = self.has_read_restrictions();
        let mut verdicts: Vec<Verdict> = Vec::new();
        let mut reported_paths = HashSet::new();
        for depth in [Some(SHALLOW_DEPTH), None] {
            for entry in walk_entries(search, directory, depth).take(*entries_left / 2) {
                *entries_left -= 1;
                let is_new = depth.is_some() || entry.depth() > SHALLOW_DEPTH;
                let is_dotfile = entry.file_name().as_encoded_bytes().starts_with(b".");
                let may_be_protected = has_rules || is_dotfile || entry.path_is_symlink();
                if !(is_new && may_be_protected && entry.file_type().is_some_and(|kind| kind.is_file())) {
                    continue;
                }
                let path = directory.path.join(entry.path().strip_prefix(&directory.real).unwrap_or(entry.path()));
                let real = if search.follows_links { resolve(entry.path()) } else { entry.into_path() };
                let location = Location { path, real, ..*directory };
                if self.may_search(&location) || !reported_paths.insert(location.real.clone()) {
                    continue;
                }
                let mut verdict = self.file_rules(Access::Read, &location);
                verdict.reason += ", and the search would read it. Leave it out, or use the grep tool";
                match verdict.effect {
                    Effect::Deny => return vec![verdict],
                    _ if verdicts.len() < MAX_NAMED => verdicts.push(verdict),
                    // An "always" for the files that are named must not pass for one that covers the rest.
                    _ => verdicts[0].scope = None,
                }
            }
        }
        verdicts
    }
}

/// Yields the entries that the command would read. Ignore files apply as in ripgrep, not as in git.
/// If one of them cannot be read safely, a second walk follows that applies none.
fn walk_entries(search: &Search, root: &Location, max_depth: Option<usize>) -> impl Iterator<Item = ignore::DirEntry> {
    let applies_ignore_files = !search.reads_ignored && root.real.ancestors().all(has_readable_ignore_files);
    let needs_second_walk = Arc::new(AtomicBool::new(false));
    let walk = |applies_ignore_files: bool| {
        let needs_second_walk = Arc::clone(&needs_second_walk);
        let mut builder = walker(search, root, applies_ignore_files);
        builder.max_depth(max_depth).filter_entry(move |entry| {
            // Some packages ship a `.env`, and it is no secret of the user's.
            if entry.file_name() == ".git" || entry.file_name() == "node_modules" {
                return false;
            }
            let reads_ignore_files = applies_ignore_files && entry.file_type().is_some_and(|kind| kind.is_dir());
            let is_readable = !reads_ignore_files || has_readable_ignore_files(entry.path());
            needs_second_walk.fetch_or(!is_readable, Ordering::Relaxed);
            is_readable
        });
        builder
    };
    let first_walk = walk(applies_ignore_files).build();
    let second_walk = std::iter::once(walk(false)).filter(move |_| needs_second_walk.load(Ordering::Relaxed));
    first_walk.chain(second_walk.flat_map(|builder| builder.build())).flatten()
}

/// The `ignore` crate opens these files unchecked, and a checkout can make one a link to a device or to stdin.
fn has_readable_ignore_files(directory: &Path) -> bool {
    let names = [".gitignore", ".ignore", ".rgignore", ".git/info/exclude"];
    names.into_iter().map(|name| directory.join(name)).all(|path| {
        let Ok(file) = path.metadata() else { return true };
        file.is_dir() || (file.is_file() && file.len() <= MAX_IGNORE_BYTES) || resolve(&path) == Path::new("/dev/null")
    })
}

/// A filter that cannot be understood leaves nothing out.
fn walker(search: &Search, directory: &Location, applies_ignore_files: bool) -> WalkBuilder {
    let mut walker = WalkBuilder::new(&directory.real);
    walker.standard_filters(applies_ignore_files).hidden(!search.reads_hidden).follow_links(search.follows_links);
    if applies_ignore_files {
        walker.add_custom_ignore_filename(".rgignore");
    }
    let mut globs = OverrideBuilder::new(&directory.real);
    if search.globs.iter().all(|glob| !glob.contains('$') && globs.add(glob).is_ok())
        && let Ok(globs) = globs.build()
    {
        walker.overrides(globs);
    }
    if !search.types.is_empty() {
        let mut types = TypesBuilder::new();
        search.types.iter().fold(types.add_defaults(), |types, name| types.select(name));
        if let Ok(types) = types.build() {
            walker.types(types);
        }
    }
    walker
}
