//! Gives what changed in a workspace folder to the sessions whose commands were running then.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Journal;
use super::blobs::{self, Blobs};
use super::tree::{TooMuch, Tree};
use crate::config::{Dirs, read_text};
use crate::host::{git, lock, resolve, sandbox};
use crate::session::{CallId, Change, Changed};

/// In more time than this, a file may well have been changed by something that the editor does not report.
const A_MOMENT: Duration = Duration::from_millis(1500);

pub struct Tracker {
    root: PathBuf,
    /// Kept apart from the tree, so that a tool's write never waits for a baseline.
    commands: Mutex<Vec<Command>>,
    state: Mutex<State>,
}

struct State {
    /// The error says why the folder is not followed.
    tree: Result<Tree, &'static str>,
    /// The time of the last look, by both clocks.
    looked: (Instant, i64),
}

#[derive(Clone)]
struct Command {
    id: CallId,
    journal: Arc<Journal>,
    is_background: bool,
    head: Option<String>,
}

impl Tracker {
    pub fn new(root: &Path, dirs: &Dirs) -> Tracker {
        let own = [dirs.data(), dirs.logs(), dirs.cache()].into_iter().chain(sandbox::credential_paths(dirs));
        let excluded = own.filter_map(|path| Some(resolve(&path).strip_prefix(root).ok()?.to_owned())).collect();
        let tree = match resolve(&dirs.home).starts_with(root) {
            true => Err("it holds the home folder"),
            false => Ok(Tree::new(root.to_owned(), excluded)),
        };
        let state = Mutex::new(State { tree, looked: (Instant::now(), blobs::now()) });
        Tracker { root: root.to_owned(), commands: Mutex::default(), state }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn has_commands(&self) -> bool {
        !lock(&self.commands).is_empty()
    }

    pub fn look(&self, blobs: &Blobs) {
        self.catch_up(&mut lock(&self.state), blobs);
    }

    /// What changed before now is not this command's doing.
    pub fn begin(&self, id: &CallId, journal: &Arc<Journal>, is_background: bool, blobs: &Blobs) {
        let mut state = lock(&self.state);
        self.catch_up(&mut state, blobs);
        // The wait for a baseline is no part of the command.
        state.looked.0 = Instant::now();
        lock(&self.commands).push(Command {
            id: id.clone(),
            journal: journal.clone(),
            is_background,
            head: self.head(),
        });
    }

    /// Returns what the command may have changed unseen.
    pub fn end(&self, id: &CallId, blobs: &Blobs) -> Vec<String> {
        let mut state = lock(&self.state);
        self.catch_up(&mut state, blobs);
        let command = lock(&self.commands).extract_if(.., |command| command.id == *id).last();
        let unfollowed = state
            .tree
            .as_ref()
            .err()
            .map(|why| format!("What commands changed in {} is not covered: {why}.", self.root.display()));
        let has_moved_head = command.is_some_and(|command| command.head != self.head());
        unfollowed
            .into_iter()
            .chain(
                has_moved_head
                    .then(|| "A command moved git's HEAD. Commits, branches and the index stay as they are.".into()),
            )
            .collect()
    }

    /// The branch and its commit.
    fn head(&self) -> Option<String> {
        let head = read_text(&git::own_folder(&self.root).join("HEAD")).ok()?;
        let common = git::linked_folders(&self.root).into_iter().next().unwrap_or_else(|| self.root.join(".git"));
        let commit = head.strip_prefix("ref: ").and_then(|branch| read_text(&common.join(branch.trim())).ok());
        Some(head + &commit.unwrap_or_default())
    }

    fn catch_up(&self, state: &mut State, blobs: &Blobs) {
        let Ok(tree) = &mut state.tree else { return };
        let commands = lock(&self.commands).clone();
        let (since, since_ms) = std::mem::replace(&mut state.looked, (Instant::now(), blobs::now()));
        let took = since.elapsed();
        let mut changes = match tree.look(blobs, !commands.is_empty()) {
            Ok(changes) if changes.is_empty() => return,
            Ok(changes) => changes,
            Err(TooMuch) => return state.tree = Err("it has too many files"),
        };
        let by_tools = blobs.writes_since(since_ms).unwrap_or_default();
        changes.retain(|change| {
            !by_tools.contains(&(change.path.clone(), change.after.blob().unwrap_or_default().to_owned()))
        });

        let head = self.head();
        let is_unsure = took > A_MOMENT || commands.iter().any(|command| command.is_background || command.head != head);
        let is_first_of_its_session =
            |at: &usize| !commands[..*at].iter().any(|other| Arc::ptr_eq(&other.journal, &commands[*at].journal));
        let journals: Vec<_> =
            (0..commands.len()).filter(is_first_of_its_session).map(|at| &commands[at].journal).collect();
        for journal in &journals {
            let saves = journal.files.editor().and_then(|editor| editor.saves_since(since));
            let is_saved = |change: &Change| saves.as_ref().is_some_and(|saves| saves.contains(&change.path));
            let (saved, changes): (Vec<Change>, Vec<Change>) = changes.iter().cloned().partition(is_saved);
            let left = |change: &Change| {
                format!("{} was saved in the editor while a command ran, so it counts as yours.", change.path.display())
            };
            let is_doubtful = saves.is_none() || journals.len() > 1 || is_unsure;
            journal.observed(Changed { changes, command: None, is_doubtful, gaps: saved.iter().map(left).collect() });
        }
    }
}
