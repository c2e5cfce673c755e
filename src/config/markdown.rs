//! Reads a Markdown file with YAML front matter.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::entry::{Entry, Origin, Problem, flatten};

/// Finding each key's line reads the lines before it, so past this many of either, a place is only roughly known.
const MAX_LOCATED: usize = 2000;

pub struct Markdown {
    pub fields: Map<String, Value>,
    pub body: String,
    /// The lines of the file up to its body.
    header: Vec<String>,
}

impl Markdown {
    pub fn parse(source: &Arc<str>, text: &str) -> Result<Markdown, Problem> {
        let fail = |line, message: String| {
            Problem::error(&Origin { source: source.clone(), line, key: String::new() }, message)
        };
        let lines: Vec<&str> = text.lines().collect();
        let is_fence = |line: &&str| line.trim() == "---";
        let open = lines.iter().position(|line| !line.trim().is_empty()).filter(|first| is_fence(&lines[*first]));
        let Some(open) = open else {
            return Ok(Markdown { fields: Map::new(), body: lines.join("\n").trim().to_owned(), header: Vec::new() });
        };
        let (before, rest) = lines.split_at(open + 1);
        let close = rest.iter().position(|line| line.trim_end() == "---");
        let close = close.ok_or_else(|| fail(open + 1, "the front matter has no closing `---`".into()))?;
        let (yaml, after) = rest.split_at(close);

        // Aliases of aliases make a few lines into millions of values.
        let options = || serde_saphyr::options! { budget: serde_saphyr::budget! { max_nodes: 20_000 } };
        let read = |yaml: &str| serde_saphyr::from_str_with_options::<Option<Map<String, Value>>>(yaml, options());
        let fields = read(&yaml.join("\n"))
            .or_else(|_| read(&yaml.iter().map(|line| quote_free_text(line)).collect::<Vec<_>>().join("\n")))
            .map_err(|error| {
                let line = error.location().map_or(1, |location| location.line() as usize);
                fail(open + 1 + line, crate::text::headline(&error.without_snippet().to_string(), 200))
            })?;
        Ok(Markdown {
            fields: fields.unwrap_or_default(),
            body: after[1..].join("\n").trim().to_owned(),
            header: before.iter().chain(yaml).map(|line| (*line).to_owned()).collect(),
        })
    }

    pub fn text_field(&self, key: &str) -> Option<&str> {
        self.fields.get(key)?.as_str()
    }

    /// The fields as entries under `section.name`, with the body as `body_key`.
    pub fn into_entries(self, source: &Arc<str>, section: &str, name: &str, body_key: &str) -> Vec<Entry> {
        let mut entries = Vec::new();
        let mut keep = |keys: &[String], value, line| {
            let path = [section, name].into_iter().map(str::to_owned).chain(keys.iter().cloned()).collect();
            entries.push(Entry { path, value, origin: Origin { source: source.clone(), line, key: keys.join(".") } });
        };
        let (lines, mut located) = (&self.header[..self.header.len().min(MAX_LOCATED)], 0);
        flatten(&mut Vec::new(), Value::Object(self.fields), &mut |keys, value| {
            located += 1;
            keep(keys, value, if located > MAX_LOCATED { 1 } else { line_of(lines, keys) });
        });
        if !self.body.is_empty() {
            keep(&[body_key.to_owned()], Value::String(self.body), self.header.len() + 2);
        }
        entries
    }
}

/// People write `description: Use when: reviewing`, which YAML refuses and OpenCode accepts.
fn quote_free_text(line: &str) -> String {
    match line.split_once(':').map(|(key, value)| (key, value.trim())) {
        Some((key, value))
            if !key.starts_with([' ', '\t', '-', '#'])
                && value.contains(':')
                && !value.starts_with(['"', '\'', '{', '[', '|', '>']) =>
        {
            format!("{key}: {}", Value::from(value))
        }
        _ => line.to_owned(),
    }
}

/// The line on which the last of `keys` appears, each being looked for after the one before.
fn line_of(lines: &[String], keys: &[String]) -> usize {
    let index = keys.iter().fold(0, |from, key| {
        let rest = lines.iter().enumerate().skip(from);
        let found = match key.parse() {
            Ok(item) => rest.filter(|(_, line)| line.trim_start().starts_with("- ")).nth(item),
            Err(_) => rest.into_iter().find(|(_, line)| {
                let after_key = line.trim_start_matches([' ', '"', '\'']).strip_prefix(key.as_str());
                after_key.is_some_and(|after| after.trim_start_matches([' ', '"', '\'']).starts_with(':'))
            }),
        };
        found.map_or(from, |(index, _)| index)
    });
    index + 1
}
