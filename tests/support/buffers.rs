//! The test editor's open files.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

/// Gives an ACP client the `fs` capabilities.
pub fn with_buffers() -> Value {
    json!({"fs": {"readTextFile": true, "writeTextFile": true}})
}

#[derive(Default)]
pub struct Buffers {
    pub texts: HashMap<PathBuf, String>,
    /// Whether a write reaches the disk too, as Zed's does.
    pub saves_on_write: bool,
    pub declined: HashSet<PathBuf>,
    /// The path of each write, in order.
    pub written: Vec<PathBuf>,
    /// On LSP: what the user makes of a buffer while the next edit is on its way to it.
    pub before_next_edit: Option<fn(&str) -> String>,
    /// What the user or a formatter makes of it before the editor saves and answers.
    pub after_next_edit: Option<fn(&str) -> String>,
    pub ignores_versions: bool,
    pub(super) versions: HashMap<PathBuf, i64>,
}

impl Buffers {
    /// The result of an `fs/*` request. A file that is not open is read from the disk.
    pub fn answer(&mut self, method: &str, params: &Value) -> Option<Value> {
        let path = Path::new(params["path"].as_str().unwrap());
        if self.declined.contains(path) {
            return None;
        }
        if method == "fs/read_text_file" {
            let text = self.texts.get(path).cloned().or_else(|| std::fs::read_to_string(path).ok())?;
            return Some(json!({"content": text}));
        }
        let text = params["content"].as_str().unwrap();
        let text = &self.after_next_edit.take().unwrap_or(str::to_owned)(text);
        if self.saves_on_write {
            std::fs::create_dir_all(path.parent()?).and_then(|()| std::fs::write(path, text)).ok()?;
        }
        if !self.saves_on_write || self.texts.contains_key(path) {
            self.texts.insert(path.into(), text.into());
        }
        self.written.push(path.into());
        Some(json!({}))
    }
}
