//! The chat file: where it lies, and its two parts. The transcript is Sculler's, and the draft is the user's.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::api::types::ChatFolder;
use crate::engine::Engine;
use crate::host::{self, private};
use crate::lsp::Connection;
use crate::session::{FailureKind, SessionId};
use crate::text;

pub const MARKER: &str = "<!-- Type below this line, then choose Send from the code lenses or code actions. -->";
pub const EMPTY_DRAFT: &str = "\n\n";
const MAX_BYTES: u64 = 64 * 1024 * 1024;
const UNUSED_FOR: Duration = Duration::from_secs(24 * 3600);

/// The session whose chat file this is.
pub fn session_of(path: &Path) -> Option<SessionId> {
    let token = path.file_name()?.to_str()?.strip_prefix("sculler-chat-")?.strip_suffix(".md")?;
    Some(format!("ses_{token}").as_str().into())
}

/// The transcript and the draft. `None` if the user has deleted the line between them.
pub fn split(text: &str) -> Option<(&str, &str)> {
    let (head, draft) = text.rsplit_once(MARKER)?;
    Some((head.strip_suffix("\n\n").unwrap_or(head.trim_end_matches(['\r', '\n'])), draft))
}

pub fn join(head: &str, draft: &str) -> String {
    format!("{head}\n\n{MARKER}{draft}")
}

/// Empty if it is not there.
pub fn read(path: &Path) -> String {
    let mut bytes = Vec::new();
    let _ = host::open_regular(path).and_then(|(file, _)| file.take(MAX_BYTES).read_to_end(&mut bytes));
    text::decode(&bytes).into_owned()
}

impl Connection {
    /// A real path. Where the project cannot hold the file, it lies outside.
    pub(super) fn chat_path(&self, cwd: &Path, session: &SessionId) -> PathBuf {
        let in_project =
            (self.client().chat_folder() == ChatFolder::Project).then(|| ignored_folder(cwd).ok()).flatten();
        let folder = in_project.unwrap_or_else(|| host::resolve(&self.api.engine.dirs.data().join("chat")));
        tokio::spawn(sweep(self.api.engine.clone(), folder.clone()));
        folder.join(format!("sculler-chat-{}.md", session.as_str().trim_start_matches("ses_")))
    }
}

fn ignored_folder(cwd: &Path) -> io::Result<PathBuf> {
    let folder = host::resolve(cwd).join(".sculler/chat");
    // A checkout could lead the conversation anywhere by a link.
    if host::resolve(&folder) != folder {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    std::fs::create_dir_all(&folder)?;
    let ignore = folder.join(".gitignore");
    if read(&ignore) != "*\n" {
        private::replace(&ignore, b"*\n")?;
    }
    Ok(folder)
}

/// Removes the files of sessions that were deleted or never used, unless there is a draft in them.
async fn sweep(engine: Arc<Engine>, folder: PathBuf) {
    for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        let Some(session) = session_of(&path) else { continue };
        let is_left_over = match engine.state(&session).await {
            Ok(state) => {
                let age = jiff::Timestamp::now().duration_since(state.updated_at());
                state.seq == 0 && age.unsigned_abs() > UNUSED_FOR
            }
            Err(failure) => failure.kind == FailureKind::UnknownSession,
        };
        if is_left_over && split(&read(&path)).is_some_and(|(_, draft)| draft.trim().is_empty()) {
            let _ = std::fs::remove_file(path);
        }
    }
}
