//! What a client's editor offers. A front end implements as much of it as its client has.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Location, Stamp};
use crate::session::SessionId;

#[derive(Clone, Debug)]
pub struct Buffer {
    pub text: Arc<str>,
    pub version: Option<i32>,
    /// The last version of the file that the buffer is known to have held.
    pub synced: Option<Stamp>,
    /// Whether the buffer is known not to have changed since it held that version.
    pub is_unmodified: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Written {
    Done,
    /// The buffer is no longer the one that the change was made for, and nothing was written.
    Moved,
    Declined,
    /// The editor applied the change, and the edited lines do not have the requested text.
    Mismatched,
    /// The editor did not answer, and may yet apply the change.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Saving {
    Done,
    Refused,
    /// The protocol has no way to get a buffer saved.
    Impossible,
}

/// Only `ask_to_save` may wait for the user. All else gives up on an editor that does not answer.
pub trait Editor: Send + Sync {
    /// `None` if the editor has no buffer for the file. `session` is a root session.
    fn read<'a>(&'a self, session: &'a SessionId, file: &'a Location) -> BoxFuture<'a, Option<Buffer>>;

    /// Turns `base` into `text`. Without a base the file is new to the editor.
    fn write<'a>(
        &'a self,
        session: &'a SessionId,
        file: &'a Location,
        base: Option<&'a Buffer>,
        text: &'a str,
    ) -> BoxFuture<'a, Written>;

    /// Saves these buffers if that takes no help from the user. Paths here and below are real paths.
    fn save<'a>(&'a self, _files: &'a [PathBuf]) -> BoxFuture<'a, bool> {
        Box::pin(async { false })
    }

    /// Has the user save these buffers. Dropping the future withdraws the request.
    fn ask_to_save<'a>(&'a self, _files: &'a [PathBuf]) -> BoxFuture<'a, Saving> {
        Box::pin(async { Saving::Impossible })
    }

    /// The open buffers that may differ from the disk, or `None` if the protocol does not say which are open.
    fn unsaved(&self) -> Option<Vec<PathBuf>> {
        None
    }

    /// The files that the editor has saved since then, or `None` if it does not report its saves.
    fn saves_since(&self, _: Instant) -> Option<Vec<PathBuf>> {
        None
    }

    fn focus(&self) -> Option<Focus> {
        None
    }

    /// What the editor's language servers say of these files, or of all if none is given. `None` if it cannot say.
    fn diagnostics<'a>(&'a self, _files: &'a [PathBuf], _wait: Duration) -> BoxFuture<'a, Option<Vec<Diagnostic>>> {
        Box::pin(async { None })
    }

    fn has_diagnostics(&self) -> bool {
        false
    }

    fn answers_queries(&self) -> bool {
        false
    }

    fn query<'a>(&'a self, _: Query<'a>) -> BoxFuture<'a, Result<Findings, String>> {
        Box::pin(async { Err("the editor does not offer its language servers".into()) })
    }
}

/// The active file, and its selected lines from 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Focus {
    pub file: PathBuf,
    pub lines: Option<(usize, usize)>,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub file: PathBuf,
    /// From 1.
    pub line: usize,
    pub is_error: bool,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Operation {
    GoToDefinition,
    FindReferences,
    GoToImplementation,
    Hover,
    DocumentSymbol,
    WorkspaceSymbol,
}

pub struct Query<'a> {
    pub operation: Operation,
    pub file: Option<&'a Path>,
    /// A line from 1, and its text up to the place, from which a front end counts columns as its client does.
    pub at: Option<(usize, &'a str)>,
    pub symbol: Option<&'a str>,
}

#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub places: Vec<Place>,
    pub text: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub file: PathBuf,
    /// From 1.
    pub line: usize,
    pub name: Option<String>,
    pub kind: Option<String>,
}
