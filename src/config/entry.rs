//! Config as written: every file becomes a flat list of values that each remember where they came from.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value};

#[derive(Clone, Debug)]
pub struct Entry {
    pub path: Vec<String>,
    /// Never an object with keys, except for one item of a rule list.
    pub value: Value,
    pub origin: Origin,
}

impl Entry {
    pub fn keys(&self) -> Vec<&str> {
        self.path.iter().map(String::as_str).collect()
    }

    /// Whether the path starts with `pattern`, a dotted path in which `*` is any one key.
    pub fn is_under(&self, pattern: &str) -> bool {
        let mut keys = self.path.iter();
        pattern.split('.').all(|wanted| keys.next().is_some_and(|key| wanted == "*" || wanted == key))
    }

    pub fn is_under_any(&self, patterns: &[&str]) -> bool {
        patterns.iter().any(|pattern| self.is_under(pattern))
    }

    pub fn insert_into(&self, root: &mut Value) {
        let slot = self.path.iter().fold(root, |node, key| {
            if !node.is_object() {
                *node = Value::Object(Map::new());
            }
            &mut node[key]
        });
        if !(self.value.is_object() && slot.is_object()) {
            *slot = self.value.clone();
        }
    }
}

/// A file or variable, a line in it, and the key as it is spelt there.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    pub source: Arc<str>,
    pub line: usize,
    pub key: String,
}

impl Origin {
    pub fn named(source: &str) -> Origin {
        Origin { source: source.into(), ..Origin::default() }
    }

    pub fn folder(&self) -> &Path {
        Path::new(&*self.source).parent().unwrap_or(Path::new(""))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.line == 0 { write!(f, "{}", self.source) } else { write!(f, "{}:{}", self.source, self.line) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Severity {
    /// An OpenCode key that Sculler does not act on.
    Unused,
    Warning,
    /// No turn runs until it is mended: what was meant may have been a restriction.
    Error,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub severity: Severity,
    pub origin: Origin,
    pub message: String,
}

impl Problem {
    pub fn error(origin: &Origin, message: impl ToString) -> Problem {
        Problem { severity: Severity::Error, origin: origin.clone(), message: message.to_string() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.origin.key.as_str() {
            "" => write!(f, "{}: {}", self.origin, self.message),
            key => write!(f, "{}: `{key}`: {}", self.origin, self.message),
        }
    }
}

/// The order of items in these lists matters, and each item has its own line.
pub fn is_rule_list(path: &[String]) -> bool {
    path.last().is_some_and(|key| key == "permissions" || key == "policies")
}

/// Calls `found` for each value under `path`, in the order written.
pub fn flatten(path: &mut Vec<String>, value: Value, found: &mut impl FnMut(&[String], Value)) {
    match value {
        Value::Object(members) if !members.is_empty() => {
            for (key, member) in members {
                path.push(key);
                flatten(path, member, found);
                path.pop();
            }
        }
        Value::Array(items) if is_rule_list(path) => {
            for (index, item) in items.into_iter().enumerate() {
                path.push(index.to_string());
                found(path, item);
                path.pop();
            }
        }
        value => found(path, value),
    }
}
