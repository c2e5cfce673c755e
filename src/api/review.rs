//! The methods for undo and review.

use tokio_util::sync::CancellationToken;

use super::types::*;
use super::{Api, Table};
use crate::engine::undo::{self, Rewind, Selector, Target};
use crate::session::{Failure, SessionId};

pub fn declare(table: &mut impl Table) {
    table.add(
        "sculler/session/undo",
        "Like redo and rewind, it needs an idle session, may raise an ask, and brings `reset` and `changes` events.",
        |api, OfSession { session_id }| async move { api.rewind(&session_id, Target::LastTurn, None).await },
    );
    table.add("sculler/session/redo", "", |api, OfSession { session_id }| async move {
        api.rewind(&session_id, Target::Redo, None).await
    });
    table.add("sculler/session/rewind", "Goes back to before the prompt at `position`.", |api, params| async move {
        let RewindParams { session_id, position, scope } = params;
        api.rewind(&session_id, Target::Position(position), scope).await
    });
    table.add(
        "sculler/session/fork",
        "A new session with the conversation before the prompt at `position`, or all of it. Open it next.",
        |api, OfPrompt { session_id, position }| async move {
            Ok(Forked { session_id: api.engine.fork(&session_id, position.map(Target::Position)).await? })
        },
    );
    table.add(
        "sculler/review/list",
        "What is neither kept nor reverted, against the editor's text. Ask again on `changes`, and after typing in such a file.",
        |api, OfFiles { session_id, path }| async move {
            let files = api.engine.pending(&api.root(&session_id)?, absolute(path)?.as_deref()).await?;
            Ok(PendingFiles { files: files.into_iter().map(pending_file).collect() })
        },
    );
    table.add(
        "sculler/review/keep",
        "One hunk, one file or all. A hunk id that is out of date is error -32602.",
        |api, params| async move { api.decide(params, false).await },
    );
    table.add("sculler/review/revert", "The same, and the model is told.", |api, params| async move {
        api.decide(params, true).await
    });
    table.add(
        "sculler/review/original",
        "The file without its pending hunks.",
        |api, OfFile { session_id, path }| async move {
            let path = absolute(Some(path))?.unwrap_or_default();
            Ok(Original { text: api.engine.original(&api.root(&session_id)?, &path).await? })
        },
    );
    table.add(
        "sculler/review/diff",
        "A unified diff of the turn of the prompt at `position`, or of the whole session.",
        |api, OfPrompt { session_id, position }| async move {
            Ok(UnifiedDiff {
                diff: api.engine.diff(&api.root(&session_id)?, position.map(Target::Position)).await?.text,
            })
        },
    );
}

impl Api {
    pub async fn rewind(&self, id: &SessionId, target: Target, scope: Option<RewindScope>) -> Result<Rewound, Failure> {
        let scope = match scope {
            Some(RewindScope::Files) => undo::Scope::Files,
            Some(RewindScope::Conversation) => undo::Scope::Conversation,
            Some(RewindScope::Both) | None => undo::Scope::Both,
        };
        let outcome = self.engine.rewind(&self.root(id)?, Rewind::to(target, scope)).await?;
        Ok(Rewound { message: outcome.message, prompt: outcome.prompt })
    }

    pub async fn decide(&self, params: OfHunks, reverts: bool) -> Result<Empty, Failure> {
        let (engine, session) = (self.engine.clone(), self.root(&params.session_id)?);
        let selector = Selector { path: absolute(params.path)?, hunk: params.hunk_id };
        let cancel = CancellationToken::new();
        let _cancel_on_drop = cancel.clone().drop_guard();
        // A task of its own, so that a cancelled request leaves nothing half done.
        let deciding = tokio::spawn(async move {
            if reverts {
                engine.revert(&session, selector, &cancel).await
            } else {
                engine.keep(&session, selector).await
            }
        });
        deciding.await.map_err(Failure::internal)?.map(|()| Empty {})
    }
}

fn absolute(path: Option<std::path::PathBuf>) -> Result<Option<std::path::PathBuf>, Failure> {
    match path {
        Some(path) if path.is_relative() => {
            Err(Failure::invalid(format!("{} is not an absolute path.", path.display())))
        }
        path => Ok(path),
    }
}

fn pending_file(file: undo::PendingFile) -> PendingFile {
    let status = match file.status {
        undo::Status::Added => FileStatus::Added,
        undo::Status::Modified => FileStatus::Modified,
        undo::Status::Deleted => FileStatus::Deleted,
    };
    let hunk = |undo::Hunk { id, start, count, removed }| Hunk { id, start, count, removed };
    PendingFile {
        path: file.path.to_string_lossy().into_owned(),
        status,
        hunks: file.hunks.into_iter().map(hunk).collect(),
    }
}
