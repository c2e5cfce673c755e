//! Reads JSON with comments into entries.

use std::sync::Arc;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};

use super::entry::{Entry, Origin, Problem, is_rule_list};
use super::substitute::quote_bare_references;

/// Reads `text` as the value of the key at `prefix`.
pub fn entries(source: &Arc<str>, prefix: &[&str], text: &str) -> Result<Vec<Entry>, Problem> {
    let at_line = |line| Origin { source: source.clone(), line, key: String::new() };
    let text = quote_bare_references(text);
    let parsed = jsonc_parser::parse_to_ast(&text, &CollectOptions::default(), &ParseOptions::default())
        .map_err(|error| Problem::error(&at_line(error.line_display()), error.kind()))?;
    let mut reader = Reader {
        source,
        line_ends: memchr::memchr_iter(b'\n', text.as_bytes()).collect(),
        path: prefix.iter().map(|key| (*key).to_owned()).collect(),
        entries: Vec::new(),
    };
    match parsed.value {
        Some(node) if prefix.is_empty() && node.as_object().is_none() => {
            return Err(Problem::error(&at_line(1), "expected an object, such as {\"model\": \"…\"}"));
        }
        Some(node) => reader.read(node),
        None => {}
    }
    Ok(reader.entries)
}

struct Reader<'a> {
    source: &'a Arc<str>,
    line_ends: Vec<usize>,
    path: Vec<String>,
    entries: Vec<Entry>,
}

impl Reader<'_> {
    fn read(&mut self, node: Node) {
        match node {
            Node::Object(object) if !object.properties.is_empty() || self.path.is_empty() => {
                for property in object.properties {
                    self.path.push(property.name.into_string());
                    self.read(property.value);
                    self.path.pop();
                }
            }
            Node::Array(array) if is_rule_list(&self.path) => {
                for (index, element) in array.elements.into_iter().enumerate() {
                    self.path.push(index.to_string());
                    self.keep(element);
                    self.path.pop();
                }
            }
            node => self.keep(node),
        }
    }

    fn keep(&mut self, node: Node) {
        let line = self.line_ends.partition_point(|end| *end < node.start()) + 1;
        let origin = Origin { source: self.source.clone(), line, key: self.path.join(".") };
        self.entries.push(Entry { path: self.path.clone(), value: node.into(), origin });
    }
}
