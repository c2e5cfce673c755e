//! What a session did to files, and what was taken back. These types are part of the stored format.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{CallId, Todo};

/// A file at one moment. Content is named by its SHA-256, and lies in the undo store.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Version {
    Absent,
    Folder,
    File {
        blob: String,
        mode: Option<u32>,
    },
    Link {
        blob: String,
    },
    /// Something may have been there, and this is why there is no copy.
    Uncaptured(String),
}

impl Version {
    pub fn blob(&self) -> Option<&str> {
        if let Version::File { blob, .. } | Version::Link { blob } = self { Some(blob) } else { None }
    }

    /// Whether nothing happened to the file between being this and being `next`. A new file's mode is not known in advance.
    pub fn continues_as(&self, next: &Version) -> bool {
        match (self, next) {
            (Version::File { blob, mode: None }, Version::File { blob: same, .. }) => blob == same,
            _ => self == next,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// The real path.
    pub path: PathBuf,
    pub before: Version,
    pub after: Version,
}

impl Change {
    pub fn reversed(self) -> Change {
        Change { path: self.path, before: self.after, after: self.before }
    }

    /// Whether it only makes or removes a folder.
    pub fn is_folder(&self) -> bool {
        [&self.before, &self.after].iter().all(|version| matches!(version, Version::Absent | Version::Folder))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Changed {
    pub changes: Vec<Change>,
    /// The command during which they were seen, if no tool made them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<CallId>,
    /// Whether someone else may have made them at the same moment.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_doubtful: bool,
    /// What may have changed unseen, a sentence each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
}

/// Which records of the log no longer count. The log itself only grows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Undone {
    /// By number: the records that have left the conversation, and those whose file changes were taken back.
    pub hidden: Vec<Range<u64>>,
    pub reverted: Vec<Range<u64>>,
    /// The `Rewound` records that can be redone, the next last.
    pub redo: Vec<u64>,
}

impl Undone {
    pub fn hides(&self, seq: u64) -> bool {
        self.hidden.iter().any(|range| range.contains(&seq))
    }
}

/// The part of a session's state that an undo moves.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Standpoint {
    pub undone: Undone,
    pub history_after: u64,
    pub todos: Vec<Todo>,
}

/// An undo, a rewind or a redo.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rewound {
    pub from: Standpoint,
    pub to: Standpoint,
    /// What it did to files.
    pub changes: Vec<Change>,
    pub is_redo: bool,
}
