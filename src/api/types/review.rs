//! The parameters and results of undo and review.

use std::path::PathBuf;

use super::wire;
use crate::session::SessionId;

wire! { Deserialize:
    pub struct RewindParams {
        pub session_id: SessionId,
        pub position: u64,
        /// The default is both.
        pub scope: Option<RewindScope>,
    }

    pub enum RewindScope {
        Both,
        Files,
        Conversation,
    }

    pub struct OfPrompt {
        pub session_id: SessionId,
        pub position: Option<u64>,
    }

    pub struct OfFile {
        pub session_id: SessionId,
        pub path: PathBuf,
    }

    pub struct OfFiles {
        pub session_id: SessionId,
        pub path: Option<PathBuf>,
    }

    pub struct OfHunks {
        pub session_id: SessionId,
        pub path: Option<PathBuf>,
        pub hunk_id: Option<String>,
    }
}

wire! { Serialize:
    pub struct Rewound {
        /// Markdown that says what was done, and what was left alone.
        pub message: String,
        /// The text of the prompt that was taken back, to put in the input again.
        pub prompt: Option<String>,
    }

    pub struct Forked {
        pub session_id: SessionId,
    }

    pub struct PendingFiles {
        pub files: Vec<PendingFile>,
    }

    /// A binary, deleted or mode-only change has no hunks, and is kept or reverted as a file.
    pub struct PendingFile {
        pub path: String,
        pub status: FileStatus,
        pub hunks: Vec<Hunk>,
    }

    pub enum FileStatus {
        Added,
        Modified,
        Deleted,
    }

    /// The `count` lines from `start`, which counts from 0, replaced the lines `removed`. `count` can be 0.
    pub struct Hunk {
        pub id: String,
        pub start: usize,
        pub count: usize,
        pub removed: Vec<String>,
    }

    pub struct Original {
        pub text: String,
    }

    pub struct UnifiedDiff {
        pub diff: String,
    }
}
