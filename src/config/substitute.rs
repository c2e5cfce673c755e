//! `{env:NAME}` and `{file:path}`. They are replaced after parsing, so what they hold stays text.

use std::borrow::Cow;
use std::path::PathBuf;

use serde_json::Value;

use super::entry::{Entry, Problem};
use super::{Dirs, read_text};

/// Marks a reference that stood outside quotes, whose value is JSON.
const BARE: char = '\u{e000}';

#[derive(Debug)]
pub enum Reference {
    Variable(String),
    File(PathBuf),
}

/// Turns `"timeout": {env:T}` into something that parses.
pub fn quote_bare_references(text: &str) -> Cow<'_, str> {
    let mut pieces = text.split("{env:");
    let mut quoted = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let before_colon = quoted.trim_end().strip_suffix(':').map(str::trim_end);
        let follows_key = before_colon.is_some_and(|before| before.ends_with('"') && !before.ends_with("\\\""));
        quoted += &match piece.split_once('}') {
            Some((name, rest)) if follows_key => format!("\"{BARE}{{env:{name}}}\"{rest}"),
            _ => format!("{{env:{piece}"),
        };
    }
    quoted.into()
}

/// What substituting `entry` would read.
pub fn references(entry: &Entry, dirs: &Dirs) -> Vec<Reference> {
    let mut found = Vec::new();
    let _ = replace(&mut entry.clone(), dirs, &mut |reference| {
        found.push(reference);
        Ok(String::new())
    });
    found
}

/// Returns what it read.
pub fn substitute(entry: &mut Entry, dirs: &Dirs) -> Result<Vec<Reference>, Problem> {
    let mut read = Vec::new();
    let replaced = replace(entry, dirs, &mut |reference| {
        let value = match &reference {
            Reference::Variable(name) => std::env::var(name).unwrap_or_default(),
            Reference::File(path) => match read_text(path) {
                Ok(text) => text.trim().to_owned(),
                Err(error) => return Err(format!("cannot read {}: {error}", path.display())),
            },
        };
        read.push(reference);
        Ok(value)
    });
    replaced.map(|()| read).map_err(|message| Problem::error(&entry.origin, message))
}

type Lookup<'a> = dyn FnMut(Reference) -> Result<String, String> + 'a;

fn replace(entry: &mut Entry, dirs: &Dirs, lookup: &mut Lookup) -> Result<(), String> {
    // OpenCode leaves Markdown as it is, and prompts there do speak of `{file:…}`.
    if entry.origin.source.ends_with(".md") {
        return Ok(());
    }
    let folder = entry.origin.folder();
    let mut expand = |text: &mut String| {
        *text = expand(text, "{env:", &mut |name| lookup(Reference::Variable(name.to_owned())))?;
        *text = expand(text, "{file:", &mut |path| lookup(Reference::File(folder.join(dirs.expand_home(path)))))?;
        Ok(())
    };
    entry.path.iter_mut().try_for_each(&mut expand)?;
    each_string(&mut entry.value, &mut expand)?;
    if let Some(json) = entry.value.as_str().and_then(|text| text.strip_prefix(BARE)) {
        entry.value = serde_json::from_str(json).unwrap_or_else(|_| json.into());
    }
    Ok(())
}

fn expand(text: &str, opening: &str, lookup: &mut dyn FnMut(&str) -> Result<String, String>) -> Result<String, String> {
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once(opening)
        && let Some((name, after)) = after.split_once('}')
    {
        done = done + before + &lookup(name)?;
        rest = after;
    }
    Ok(done + rest)
}

fn each_string(value: &mut Value, visit: &mut dyn FnMut(&mut String) -> Result<(), String>) -> Result<(), String> {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().try_for_each(|item| each_string(item, visit)),
        Value::Object(members) => members.values_mut().try_for_each(|member| each_string(member, visit)),
        _ => Ok(()),
    }
}
