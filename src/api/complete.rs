//! Completion of `/commands`, `@agents` and `@files`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::OnceCell;

use super::Api;
use super::types::{Completion, CompletionKind, Completions};
use crate::agent::command::is_mention_delimiter;
use crate::config::Mode;
use crate::engine::lock;
use crate::host;
use crate::host::unicode_names::normalize_name;
use crate::session::{Failure, SessionId};

const MAX_ITEMS: usize = 50;
const MAX_FILES: usize = 200_000;
const MAX_WALK: Duration = Duration::from_secs(1);
/// One walk serves the keystrokes of one mention.
const KEPT_FOR: Duration = Duration::from_secs(5);

type Listing = Arc<OnceCell<Arc<Vec<String>>>>;

#[derive(Default)]
pub struct Files(Arc<Mutex<HashMap<PathBuf, Listing>>>);

impl Api {
    pub async fn complete(&self, id: &SessionId, text: &str) -> Result<Completions, Failure> {
        let session = self.root(id)?;
        let prefix = text.rsplit(is_mention_delimiter).next().unwrap_or_default().to_owned();
        let mut items = Vec::new();
        let mut offer = |sigil: char, kind, candidates: Vec<(String, Option<String>)>, typed: &str| {
            let best = best(candidates.iter().map(|(name, _)| name.as_str()), typed).into_iter();
            let best = best.map(|at| candidates[at].clone());
            items.extend(best.map(|(name, description)| Completion {
                label: if sigil == '@' && name.contains(is_mention_delimiter) {
                    format!("@\"{name}\"")
                } else {
                    format!("{sigil}{name}")
                },
                kind,
                description,
            }));
        };
        if let Some(typed) = prefix.strip_prefix('/').filter(|_| prefix == text.trim_start()) {
            let commands = session.commands().into_iter().map(|command| (command.id, command.description));
            offer('/', CompletionKind::Command, commands.collect(), typed);
        } else if let Some(typed) = prefix.strip_prefix('@') {
            let resolved = session.workspace.current();
            let agents = resolved.agents.list().filter(|agent| agent.mode() != Mode::Primary && !agent.is_hidden());
            let agents = agents.map(|agent| (agent.name.clone(), agent.settings.description.clone()));
            offer('@', CompletionKind::Agent, agents.collect(), typed);
            offer('@', CompletionKind::File, self.files.matching(&session.workspace.cwd, typed.into()).await, typed);
        }
        Ok(Completions { prefix, items })
    }
}

impl Files {
    async fn matching(&self, folder: &Path, typed: String) -> Vec<(String, Option<String>)> {
        let listing = lock(&self.0).entry(folder.into()).or_default().clone();
        let list = async || {
            let (listings, key, folder) = (self.0.clone(), folder.to_owned(), folder.to_owned());
            let names = host::blocking(move || walk(&folder)).await;
            tokio::spawn(async move {
                tokio::time::sleep(KEPT_FOR).await;
                lock(&listings).remove(&key);
            });
            Arc::new(names)
        };
        let names = listing.get_or_init(list).await.clone();
        let rank = move || {
            best(names.iter().map(String::as_str), &typed).iter().map(|at| (names[*at].clone(), None)).collect()
        };
        host::blocking(rank).await
    }
}

fn walk(folder: &Path) -> Vec<String> {
    let deadline = Instant::now() + MAX_WALK;
    let entries = host::search::walker(folder).build().take_while(|_| Instant::now() < deadline).flatten();
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    let names = files.filter_map(|file| Some(file.path().strip_prefix(folder).ok()?.to_str()?.to_owned()));
    // A quoted mention cannot contain these characters.
    names.filter(|name| !name.contains(['"', '`', '\n', '\r'])).take(MAX_FILES).collect()
}

/// The places of the names that fit: by their start, then anywhere, then by their letters in order.
fn best<'a>(names: impl Iterator<Item = &'a str>, typed: &str) -> Vec<usize> {
    let typed = normalize_name(typed).to_lowercase();
    let rank = |name: &str| {
        let name = normalize_name(name).to_lowercase();
        let mut letters = name.chars();
        let tests = [
            name.starts_with(&typed) || name.rsplit('/').next().is_some_and(|last| last.starts_with(&typed)),
            name.contains(&typed),
            typed.chars().all(|wanted| letters.any(|letter| letter == wanted)),
        ];
        tests.iter().position(|holds| *holds)
    };
    let mut ranked: Vec<_> =
        names.enumerate().filter_map(|(at, name)| Some((rank(name)?, name.matches('/').count(), name, at))).collect();
    ranked.sort_unstable();
    ranked.into_iter().take(MAX_ITEMS).map(|(.., at)| at).collect()
}
