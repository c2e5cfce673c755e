//! Verdicts on files and folders.

use std::path::{Path, PathBuf};

use super::guard;
use super::policy::{Policy, Target, Verdict, literal};
use crate::config::{Effect, PathStyle};
use crate::host::unicode_names;
use crate::host::{Location, git, resolve};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Read,
    Edit,
}

impl Policy {
    /// Every verdict that bears on reading or changing a file.
    pub fn file(&self, access: Access, location: &Location) -> Vec<Verdict> {
        self.outside(access, location).into_iter().chain([self.file_rules(access, location)]).collect()
    }

    /// The verdict on leaving the workspace for `location`, if that is what it takes.
    pub fn outside(&self, access: Access, location: &Location) -> Option<Verdict> {
        let is_free = access == Access::Read
            && self.readable.iter().any(|folder| is_within(folder, &location.real))
            && self.offers("read");
        if location.is_inside || is_free {
            return None;
        }
        let real = &location.real;
        let folder = if real.is_dir() { real } else { real.parent().unwrap_or(real) };
        let resource = folder.join("*").to_string_lossy().into_owned();
        let mut verdict =
            self.decide(Target { absolute: Some(&resource), ..Target::new("external_directory", &resource) });
        if verdict.is_default && verdict.effect == Effect::Ask {
            verdict.reason = format!("{} is outside the workspace", real.display());
        }
        let is_too_wide = self.folders.dirs.home.starts_with(folder);
        Some(verdict.scoped(literal(&folder.to_string_lossy()).filter(|_| !is_too_wide).map(|_| resource)))
    }

    /// The stricter verdict of the path as spelt and as it really is.
    pub fn file_rules(&self, access: Access, location: &Location) -> Verdict {
        let real = self.judge_unicode_forms(access, &location.real);
        if location.path == location.real {
            return real;
        }
        std::cmp::max_by_key(self.judge_unicode_forms(access, &location.path), real, |verdict| {
            (verdict.effect, !verdict.is_blanket)
        })
    }

    /// Whether an allowed search may show a file. An ask on every read does not hide it: the search has its own rule.
    pub fn may_search(&self, location: &Location) -> bool {
        let verdict = self.file_rules(Access::Read, location);
        verdict.effect == Effect::Allow || (verdict.effect == Effect::Ask && verdict.is_blanket)
    }

    /// A rule that restricts `path` in its normalized spelling also restricts the spelling on disk.
    fn judge_unicode_forms(&self, access: Access, path: &Path) -> Verdict {
        let verdict = self.spelling(access, path);
        let Some(normalized) = unicode_names::normalize_path(path) else { return verdict };
        // Rules are relative to the workspace root, so the root keeps its own spelling.
        let relative = self.folders.relative(path).and_then(unicode_names::normalize_path);
        let candidates = [Some(normalized), relative.map(|relative| self.folders.root.join(relative))];
        let verdicts = candidates.into_iter().flatten().map(|candidate| self.spelling(access, &candidate));
        let stricter = verdicts.filter(|other| !other.is_blanket && other.effect > verdict.effect);
        stricter.max_by_key(|other| other.effect).unwrap_or(verdict)
    }

    fn spelling(&self, access: Access, path: &Path) -> Verdict {
        let (style, absolute) = (PathStyle::HERE, path.to_string_lossy());
        let spelt_otherwise = || {
            let mut roots = [&self.folders.root].into_iter().chain(&self.folders.real_roots);
            roots.find_map(|root| style.below(&root.to_string_lossy(), &absolute)).map(PathBuf::from)
        };
        let inside = self.folders.relative(path).map(Path::to_owned).or_else(spelt_otherwise);
        let inside = inside.as_deref().unwrap_or(path);
        let (action, guard) = match access {
            Access::Read => ("read", guard::for_read(path, &self.secrets)),
            Access::Edit => {
                ("edit", guard::for_edit(path, inside, &self.folders.dirs).or_else(|| self.hook_guard(path)))
            }
        };
        let resource = inside.to_string_lossy();
        let verdict = self.decide(Target { action, resource: &resource, absolute: Some(&absolute), guard });
        let folder = inside.parent().filter(|folder| guard.is_none() && !folder.as_os_str().is_empty());
        verdict.scoped(match folder {
            Some(folder) => {
                literal(&folder.to_string_lossy()).map(|folder| format!("{}/*", folder.trim_end_matches('/')))
            }
            None => literal(&resource),
        })
    }

    fn hook_guard(&self, path: &Path) -> Option<guard::Guard> {
        let folder = path.parent().filter(|_| git::is_named_as_hook(path))?;
        let hook_folders = self
            .hook_folders
            .get_or_init(|| git::hook_folders(&self.folders.root).iter().map(|hooks| resolve(hooks)).collect());
        hook_folders.iter().any(|hooks| is_within(hooks, folder) && is_within(folder, hooks)).then_some(guard::HOOK)
    }

    /// The outside folders that a rule opens by name for edits, and so for commands too.
    pub fn opened_folders(&self) -> Vec<PathBuf> {
        let named = self.rules().filter(|rule| rule.action == "external_directory" && rule.effect == Effect::Allow);
        let folders = named.filter_map(|rule| literal(rule.resource.trim_end_matches('*').strip_suffix('/')?));
        let is_open = |location: &Location| {
            let sample = self.folders.locate_path(&location.real.join("file"));
            self.file(Access::Edit, &sample).iter().all(|verdict| verdict.effect == Effect::Allow)
        };
        let locations = folders.filter(|folder| folder.starts_with('/')).map(|folder| self.folders.locate(&folder));
        locations.filter(is_open).map(|location| location.real).collect()
    }
}

pub(super) fn is_within(folder: &Path, path: &Path) -> bool {
    PathStyle::HERE.below(&folder.to_string_lossy(), &path.to_string_lossy()).is_some()
}
