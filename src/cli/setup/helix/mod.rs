//! Helix's `languages.toml`. A language's list of servers replaces the default one, and there is no list for all
//! languages. So each list is written out whole, with Sculler last: Helix asks the first server that has a feature.

mod installed;

use indexmap::IndexSet;
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike, Value, value};

use super::line_after;
use crate::cli::output::warn;
use crate::text;
use installed::Helix;

const SERVER: &str = "sculler";
const LIST: &str = "language-servers";
/// The chat is a Markdown file.
const CHAT: &str = "markdown";
const COMMON: &[&str] = &[
    "bash",
    "c",
    "c-sharp",
    "cpp",
    "css",
    "go",
    "html",
    "java",
    "javascript",
    "jsx",
    "kotlin",
    "lua",
    "php",
    "python",
    "ruby",
    "rust",
    "swift",
    "tsx",
    "typescript",
    "zig",
];
/// Their default lists switch off some features of a server, which `hx --health` does not tell.
const FILTERED: &[&str] = &["gjs", "gts", "pkgbuild"];

/// The servers that each language has now: the user's own list, or else the installed Helix's.
pub async fn server_lists(text: &str, chosen: &[String]) -> Result<Vec<(String, Array)>, String> {
    let mut document = parse(text)?;
    let entries = entries(&mut document);
    let own_list = |language: &str| {
        entries
            .iter()
            .filter(|entry| name(&***entry) == Some(language))
            .filter_map(|entry| entry.get(LIST)?.as_array())
            .next_back()
    };
    let mut languages = IndexSet::from([CHAT]);
    languages.extend(chosen.iter().map(String::as_str));
    if chosen.is_empty() {
        languages.extend(COMMON);
        languages.extend(entries.iter().filter_map(|entry| name(&**entry).filter(|_| entry.contains_key(LIST))));
    }

    let (helix, mut lists, mut unknown) = (Helix::find().await, Vec::new(), Vec::new());
    for language in languages {
        let is_chosen = chosen.iter().any(|name| name == language);
        let list = match (own_list(language), &helix) {
            // The user wants no server there.
            (Some(own), _) if own.is_empty() && !is_chosen && language != CHAT => continue,
            (Some(own), _) => Ok(own.clone()),
            _ if FILTERED.contains(&language) => Err("Helix does not tell which features their servers have"),
            (None, Some(helix)) => {
                helix.servers(language).await.map(Array::from_iter).ok_or("Helix does not know them")
            }
            (None, None) => Err("Helix 25.07 or later, which could name their servers, is not on the PATH"),
        };
        match list {
            Ok(list) => lists.push((language.to_owned(), list)),
            Err(why) if is_chosen => return Err(cannot_add(&[language], why)),
            Err(why) => unknown.push((language, why)),
        }
    }
    if let Some((_, why)) = unknown.first() {
        warn(format!("Note: {}", cannot_add(&unknown.iter().map(|(language, _)| *language).collect::<Vec<_>>(), why)));
    }
    Ok(lists)
}

fn cannot_add(languages: &[&str], why: &str) -> String {
    format!(
        "Sculler cannot be added to these languages, as {why}: {}. Give each a `{LIST}` list with its usual servers, \
         and run this again.",
        languages.join(", ")
    )
}

pub fn merge(text: &str, binary: &str, lists: Vec<(String, Array)>) -> Result<String, String> {
    let mut document = parse(text)?;
    let server = table_at(table_at(document.as_table_mut(), "language-server")?, SERVER)?;
    if server.get("command").and_then(Item::as_str) != Some(binary) {
        set(server, "command", binary.into());
    }
    if server.get("args").and_then(|args| args.get(0)?.as_str()) != Some("lsp") {
        set(server, "args", Array::from_iter(["lsp"]).into());
    }
    for (language, mut list) in lists {
        add_server(&mut list);
        set_list(&mut document, &language, list)?;
    }
    let merged = document.to_string();
    // toml_edit writes bare line feeds.
    Ok(if text.contains("\r\n") { merged.replace("\r\n", "\n").replace('\n', "\r\n") } else { merged })
}

fn parse(text: &str) -> Result<DocumentMut, String> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        let line = line_after(text::head(text, error.span().map_or(0, |span| span.start)));
        format!("line {line}: {}.", error.message())
    })
}

fn name(entry: &dyn TableLike) -> Option<&str> {
    entry.get("name")?.as_str()
}

fn entries(document: &mut DocumentMut) -> Vec<&mut dyn TableLike> {
    match document.get_mut("language") {
        Some(Item::ArrayOfTables(tables)) => tables.iter_mut().map(|table| table as _).collect(),
        Some(Item::Value(Value::Array(array))) => {
            array.iter_mut().filter_map(Value::as_inline_table_mut).map(|table| table as _).collect()
        }
        _ => Vec::new(),
    }
}

fn table_at<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike, String> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, table.into());
    }
    parent.get_mut(key).and_then(Item::as_table_like_mut).ok_or_else(|| format!("`{key}` should be a table."))
}

/// Keeps the comments around the key and its value.
fn set(table: &mut dyn TableLike, key: &str, mut new: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => drop(table.insert(key, value(new))),
    }
}

fn add_server(list: &mut Array) {
    let is_ours = |server: &Value| server.as_str().or_else(|| name(server.as_inline_table()?)) == Some(SERVER);
    if list.iter().any(is_ours) {
        return;
    }
    let before_last = list.iter().last().and_then(|last| last.decor().prefix()?.as_str());
    let indent = before_last.and_then(|space| space.rsplit_once('\n')).map(|(_, indent)| indent.to_owned());
    // What lies between the last server and the bracket: a comment in it stays with that server.
    let mut gap = String::new();
    if let Some(last) = list.iter_mut().last() {
        gap += last.decor().suffix().and_then(|suffix| suffix.as_str()).unwrap_or_default();
        last.decor_mut().set_suffix("");
    }
    gap += list.trailing().as_str().unwrap_or_default();
    let (comments, closing) = gap.split_at(gap.rfind('\n').unwrap_or(0));
    let prefix = match indent {
        None if comments.is_empty() => if list.is_empty() { "" } else { " " }.to_owned(),
        indent => format!("{comments}\n{}", indent.as_deref().unwrap_or("  ")),
    };
    list.push_formatted(Value::from(SERVER).decorated(prefix, ""));
    list.set_trailing(closing);
}

/// Of a language that is repeated, the last list counts.
fn set_list(document: &mut DocumentMut, language: &str, list: Array) -> Result<(), String> {
    let same = entries(document).into_iter().filter(|entry| name(&**entry) == Some(language));
    if let Some(entry) = same.max_by_key(|entry| entry.contains_key(LIST)) {
        set(entry, LIST, list.into());
        return Ok(());
    }
    let entry = InlineTable::from_iter([("name", Value::from(language)), (LIST, list.into())]);
    match document.entry("language").or_insert(ArrayOfTables::new().into()) {
        Item::ArrayOfTables(tables) => tables.push(entry.into_table()),
        Item::Value(Value::Array(array)) => array.push(entry),
        _ => return Err("`language` should be a list of tables.".into()),
    }
    Ok(())
}
