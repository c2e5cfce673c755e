//! What passes between the server and a plugin about the editor itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wire;
use crate::host::editor::Operation;

/// Counted as LSP does, in the negotiated encoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema)]
pub struct Position {
    pub line: u32,
    pub character: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

impl Range {
    /// The first and last line that it has a part of, from 1.
    pub fn lines(self) -> (usize, usize) {
        let (start, end) = if self.start <= self.end { (self.start, self.end) } else { (self.end, self.start) };
        let first = start.line as usize + 1;
        (first, (end.line as usize + usize::from(end.character > 0)).max(first))
    }
}

wire! { Deserialize:
    /// `initializationOptions.sculler`. The result has `capabilities.experimental.sculler.version`.
    #[derive(Default)]
    pub struct ClientOptions {
        pub version: u32,
        /// The client draws the chat: it gets `sculler/event`, and no chat file, lenses, actions or completion.
        #[serde(default)]
        pub chat: bool,
        /// The client draws asks from events. Otherwise they are `window/showMessageRequest` dialogs.
        #[serde(default)]
        pub dialogs: bool,
        /// It answers `sculler/editor/save`.
        #[serde(default)]
        pub save: bool,
        /// It answers `sculler/editor/diagnostics`.
        #[serde(default)]
        pub diagnostics: bool,
        /// It answers `sculler/editor/query`.
        #[serde(default)]
        pub query: bool,
        /// Where the chat file lies, for a client that does not draw the chat.
        pub chat_folder: Option<ChatFolder>,
    }

    #[derive(Copy, PartialEq)]
    pub enum ChatFolder {
        Project,
        Outside,
    }

    /// Without a `uri`, no file is active.
    pub struct Focus {
        pub uri: Option<String>,
        pub selection: Option<Range>,
    }

    pub struct Saved {
        pub saved: bool,
    }

    pub struct Diagnostics {
        pub diagnostics: Vec<Diagnostic>,
    }

    pub struct Diagnostic {
        pub uri: String,
        pub range: Range,
        pub severity: Severity,
        pub message: String,
        pub source: Option<String>,
    }

    #[derive(PartialEq)]
    pub enum Severity {
        Error,
        Warning,
        Info,
        Hint,
    }

    pub struct Findings {
        pub places: Vec<Place>,
        /// For a hover.
        pub text: Option<String>,
    }

    pub struct Place {
        pub uri: String,
        pub range: Range,
        pub name: Option<String>,
        pub kind: Option<String>,
    }
}

wire! { Serialize:
    pub struct SaveParams {
        pub uris: Vec<String>,
    }

    pub struct DiagnosticsParams {
        /// Without it, all files.
        pub uris: Option<Vec<String>>,
        /// Wait up to this long for the diagnostics to follow an edit, then answer.
        pub wait_ms: u64,
    }

    pub struct QueryParams {
        pub operation: Operation,
        pub uri: Option<String>,
        pub position: Option<Position>,
        pub query: Option<String>,
    }
}
