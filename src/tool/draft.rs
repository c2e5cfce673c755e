//! The files of one call as they would be, changed in memory one step after another.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::Environment;
use super::matching::Matcher;
use crate::host::content::Content;
use crate::host::files::Opened;
use crate::host::unicode_names;
use crate::host::{Folders, Location, Splice, TextFile};
use crate::session::Diff;
use crate::text;

/// A file up to this size is shown whole in a diff.
const WHOLE_DIFF_BYTES: usize = 32 * 1024;
const CONTEXT_LINES: usize = 3;

pub struct Change {
    pub location: Location,
    pub before: Opened,
    pub after: Content,
    /// Whether the model has seen all of the old content, and whether it knows all of the new.
    pub was_known: bool,
    pub is_known: bool,
    /// Whether the content is deleted, and does not live on under another name.
    pub is_discarded: bool,
    /// The real path of the file that was moved here.
    pub move_source: Option<PathBuf>,
}

pub struct Draft<'a> {
    env: &'a Environment,
    /// The real path of each path as the model spelt it, and of whether that means a link itself.
    spellings: &'a BTreeMap<(String, bool), PathBuf>,
    files: BTreeMap<&'a Path, Change>,
}

impl<'a> Draft<'a> {
    pub fn new(
        env: &'a Environment,
        spellings: &'a BTreeMap<(String, bool), PathBuf>,
        files: impl Iterator<Item = (&'a Location, &'a Opened)>,
    ) -> Draft<'a> {
        let files = files.map(|(location, before)| {
            let is_seen = |stamp| env.memory.lock().has_seen_whole(&location.real, stamp);
            let is_known = before.content.bytes().is_empty() || before.stamp.is_some_and(is_seen);
            let (before, after) = (before.clone(), before.content.clone());
            let change = Change {
                location: location.clone(),
                before,
                after,
                was_known: is_known,
                is_known,
                is_discarded: false,
                move_source: None,
            };
            (location.real.as_path(), change)
        });
        Draft { env, spellings, files: files.collect() }
    }

    pub fn name(&self, path: &str) -> String {
        self.env.folders().display(&self.env.folders().locate(path).path)
    }

    pub fn exists(&self, path: &str) -> bool {
        self.files[self.real(path, false)].after != Content::Absent
    }

    pub fn is_empty(&self, path: &str) -> bool {
        self.files[self.real(path, false)].after.bytes().is_empty()
    }

    /// Changes the text of a file that exists. `edit` gives the splices, and something more to return.
    pub fn update<T>(
        &mut self,
        path: &str,
        edit: impl FnOnce(&str) -> Result<(Vec<Splice>, T), String>,
    ) -> Result<T, String> {
        let env = self.env;
        let file = self.followed(path)?;
        file.require(env)?;
        file.splice(env, |file| edit(&file.text))
    }

    /// Creates a file or replaces its text. Lines that stay keep their bytes.
    pub fn write(&mut self, path: &str, text: &str) -> Result<(), String> {
        let env = self.env;
        let file = self.followed(path)?;
        // To delete a file and add it again is to replace it.
        if std::mem::take(&mut file.is_discarded) {
            file.after = file.before.content.clone();
        }
        file.require_known(env)?;
        file.splice(env, |file| {
            let text = text.strip_prefix('\u{feff}').filter(|_| file.has_bom()).unwrap_or(text);
            Ok((Matcher::new(&file.text).rewrite(0..file.text.len(), text), ()))
        })
    }

    pub fn delete(&mut self, path: &str) -> Result<(), String> {
        let env = self.env;
        let file = self.file(path, true);
        file.require(env)?;
        (file.after, file.is_discarded) = (Content::Absent, true);
        Ok(())
    }

    pub fn rename(&mut self, from: &str, to: &str) -> Result<(), String> {
        let env = self.env;
        let target = self.followed(to)?;
        let (real, stamp) = (target.location.real.clone(), target.before.stamp);
        let source = self.file(from, true);
        source.require(env)?;
        match source.after {
            Content::Link(_) => {
                return Err(failure(env, &source.location, "it is a symbolic link; move it with the shell"));
            }
            _ if from != to && unicode_names::normalize_name(from) == unicode_names::normalize_name(to) => {
                return Err(failure(
                    env,
                    &source.location,
                    "the names differ only in Unicode form; move it with the shell",
                ));
            }
            _ if source.location.real == real => return Ok(()),
            // Where case does not count, removing the old name would remove the new.
            _ if stamp.is_some() && stamp == source.before.stamp => {
                return Err(failure(env, &source.location, "both names are the same file; move it with the shell"));
            }
            _ => {}
        }
        let content = std::mem::replace(&mut source.after, Content::Absent);
        let is_known = std::mem::replace(&mut source.is_known, true);
        let move_source = source.move_source.take().unwrap_or_else(|| source.location.real.clone());
        let target = self.file(to, false);
        target.require_known(env)?;
        (target.after, target.is_known) = (content, is_known);
        target.move_source = Some(move_source);
        Ok(())
    }

    /// Deletions come last, so that a crash in the middle of a move leaves both files.
    pub fn into_changes(self) -> Vec<Change> {
        let mut changes: Vec<Change> =
            self.files.into_values().filter(|file| file.after != file.before.content).collect();
        changes.sort_by_key(|change| change.after == Content::Absent);
        changes
    }

    fn real(&self, path: &str, is_unfollowed: bool) -> &'a Path {
        &self.spellings[&(path.to_owned(), is_unfollowed)]
    }

    fn file(&mut self, path: &str, is_unfollowed: bool) -> &mut Change {
        let real = self.real(path, is_unfollowed);
        self.files.get_mut(real).expect("every spelling has its file")
    }

    fn followed(&mut self, path: &str) -> Result<&mut Change, String> {
        let location = self.env.folders().locate(path);
        // Creating the file would add one more name that looks the same.
        unicode_names::find_stored_path(&location.path).map_err(|error| failure(self.env, &location, error))?;
        let unresolved_path = location.path;
        let is_link_on_the_way = |file: &&Change| {
            matches!(file.before.content, Content::Link(_))
                && (unresolved_path.starts_with(&file.location.path) || file.location.real == self.real(path, false))
        };
        match self.files.values().find(is_link_on_the_way) {
            Some(link) => {
                Err(failure(self.env, &link.location, "it is a symbolic link that loops, is new or is being removed"))
            }
            None => Ok(self.file(path, false)),
        }
    }
}

impl Change {
    fn require(&self, env: &Environment) -> Result<(), String> {
        if self.after == Content::Absent { Err(super::read::not_found(&self.location, env.folders())) } else { Ok(()) }
    }

    fn require_known(&self, env: &Environment) -> Result<(), String> {
        if self.is_known {
            return Ok(());
        }
        let name = env.folders().display(&self.location.path);
        Err(format!("{name} has content that you have not seen. Read all of it first, or change only part of it."))
    }

    fn splice<T>(
        &mut self,
        env: &Environment,
        edit: impl FnOnce(&TextFile) -> Result<(Vec<Splice>, T), String>,
    ) -> Result<T, String> {
        let mode = self.after.mode();
        if mode.is_some_and(|mode| mode & 0o222 == 0) {
            return Err(failure(env, &self.location, "the file is read-only"));
        }
        let file = TextFile::decode(self.after.bytes()).map_err(|error| failure(env, &self.location, error))?;
        let (splices, more) = edit(&file)?;
        let (_, bytes) = file.spliced(&splices).map_err(|error| failure(env, &self.location, error))?;
        self.after = Content::File { bytes: bytes.into(), mode };
        Ok(more)
    }

    pub fn diff(&self) -> Diff {
        let shown = |content: &Content| match content {
            Content::Link(target) => format!("(A link to {}.)\n", target.display()),
            _ => TextFile::decode(content.bytes()).map_or_else(|_| "(A binary file.)\n".into(), |file| file.text),
        };
        let (old, new) = (shown(&self.before.content), shown(&self.after));
        let line_break = char::from(TextFile::line_break(old.as_bytes()));
        let (mut start, mut end) = (0, 0);
        if old.len() > WHOLE_DIFF_BYTES {
            fn shared<'a>(old: impl Iterator<Item = &'a str>, new: impl Iterator<Item = &'a str>) -> usize {
                let same: Vec<usize> =
                    old.zip(new).take_while(|(old, new)| old == new).map(|(line, _)| line.len()).collect();
                same.iter().rev().skip(CONTEXT_LINES).sum()
            }
            start = shared(old.split_inclusive(line_break), new.split_inclusive(line_break));
            let [old, new] = [&old, &new].map(|text| text.split_at(start).1.split_inclusive(line_break).rev());
            end = shared(old, new);
        }
        let middle = |text: &str| text.get(start..text.len() - end).unwrap_or_default().to_owned();
        Diff {
            path: self.location.path.clone(),
            old: (self.before.content != Content::Absent).then(|| middle(&old)),
            new: middle(&new),
            first_line: text::head(&old, start).matches(line_break).count() + 1,
        }
    }
}

pub fn failure(env: &Environment, location: &Location, cause: impl Display) -> String {
    format!("Cannot change {}: {cause}.", env.folders().display(&location.path))
}

/// Where `path` lies if a link at its end is not followed.
pub fn unfollowed(path: &str, folders: &Folders) -> Location {
    let unresolved_path: PathBuf = folders.find_stored_path(&folders.cwd, path).components().collect();
    let Some((folder, name)) =
        unresolved_path.parent().zip(unresolved_path.file_name()).filter(|_| unresolved_path.is_symlink())
    else {
        return folders.locate(path);
    };
    let folder = folders.locate_path(folder);
    Location { path: folder.path.join(name), real: folder.real.join(name), ..folder }
}
