//! Asks the language servers that the editor already runs.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Environment, Tool, ToolError, ToolResult};
use crate::host::editor::{self, Diagnostic, Findings, Query};
use crate::host::{Folders, Location, TextFile};
use crate::permission::Access;
use crate::session::{CallKind, Card, Output, Preview};
use crate::text;

const MAX_SHOWN: usize = 100;
const NO_PROBLEMS: &str = "The editor reports no problems. It knows only of files that a language server has checked, \
    so name a file that it may not have open, or run the project's own checks.";
const DIAGNOSTICS_WAIT: Duration = Duration::from_secs(2);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Lsp {
    operation: Operation,
    file_path: Option<String>,
    /// From 1
    line: Option<usize>,
    /// From 1. Or give the name on that line as query
    character: Option<usize>,
    /// A symbol's name
    query: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Operation {
    GoToDefinition,
    FindReferences,
    GoToImplementation,
    Hover,
    DocumentSymbol,
    WorkspaceSymbol,
    Diagnostics,
}

impl Tool for Lsp {
    const NAME: &str = "lsp";
    const DESCRIPTION: &str = "Ask the editor's language servers. documentSymbol needs filePath, workspaceSymbol needs \
        query, diagnostics takes an optional filePath, and the others need filePath, line, and query or character.";
    const IS_CONCURRENT: bool = true;

    fn is_available(env: &Environment) -> bool {
        env.journal.files.editor().is_some_and(|editor| editor.answers_queries())
    }

    fn card(&self, folders: &Folders) -> Card {
        let path = self.file_path.as_deref().map(|path| folders.locate(path).path);
        let subject = self.query.clone().or(path.as_ref().map(|path| folders.display(path))).unwrap_or_default();
        let verb = match self.operation {
            Operation::GoToDefinition => "Find the definition:",
            Operation::FindReferences => "Find references:",
            Operation::GoToImplementation => "Find implementations:",
            Operation::Hover => "Look up",
            Operation::DocumentSymbol | Operation::WorkspaceSymbol => "List symbols:",
            Operation::Diagnostics => "Check for problems",
        };
        Card { path, ..Card::new(CallKind::Search, text::headline(&format!("{verb} {subject}"), 200)) }
    }

    async fn run(self, cx: &Context<'_>) -> ToolResult {
        let editor = cx.env.journal.files.editor().ok_or("No editor is connected.")?;
        let file = self.file_path.as_deref().filter(|path| !path.is_empty()).map(|path| cx.folders().locate(path));
        let mut verdicts = file.as_ref().map(|file| cx.policy().file(Access::Read, file)).unwrap_or_default();
        verdicts.push(cx.policy().judge(Self::ACTION, "*"));
        cx.authorize(&verdicts, Preview::default).await?;

        if let Some(file) = &file
            && !file.real.is_file()
            && cx.env.journal.files.open_buffer(file).await.is_none()
        {
            return Err(format!("{} is not a file.", cx.folders().display(&file.path)).into());
        }
        let name = self.query.as_deref().filter(|name| !name.is_empty());
        let operation = match self.operation {
            Operation::GoToDefinition => editor::Operation::GoToDefinition,
            Operation::FindReferences => editor::Operation::FindReferences,
            Operation::GoToImplementation => editor::Operation::GoToImplementation,
            Operation::Hover => editor::Operation::Hover,
            Operation::DocumentSymbol => editor::Operation::DocumentSymbol,
            Operation::WorkspaceSymbol => editor::Operation::WorkspaceSymbol,
            Operation::Diagnostics => {
                let files = Vec::from_iter(file.map(|file| file.real));
                let found = cx.unless_cancelled(editor.diagnostics(&files, DIAGNOSTICS_WAIT)).await?;
                let lines = describe_diagnostics(&found.ok_or("The editor gave no diagnostics.")?, cx.env, MAX_SHOWN);
                return Ok(Output::text(lines.map_or(NO_PROBLEMS.into(), |lines| cx.env.clip(&lines))));
            }
        };
        let at = match (self.operation, &file, self.line) {
            (Operation::WorkspaceSymbol, ..) if name.is_none() => return Err("This operation needs query.".into()),
            (Operation::WorkspaceSymbol, ..) | (Operation::DocumentSymbol, Some(_), _) => None,
            (_, None, _) => return Err("This operation needs filePath.".into()),
            (_, Some(_), None) => return Err("This operation needs line.".into()),
            (_, Some(file), Some(line)) => Some((line, self.start_of_line(file, line, cx).await?)),
        };
        let at = at.as_ref().map(|(line, start)| (*line, start.as_str()));
        let query = Query { operation, file: file.as_ref().map(|file| &*file.real), at, symbol: self.query.as_deref() };
        let findings = cx
            .unless_cancelled(editor.query(query))
            .await?
            .map_err(|why| format!("Cannot look that up: {}.", why.trim_end_matches('.')))?;
        Ok(Output::text(cx.env.clip(&cx.unless_cancelled(describe(findings, cx.env)).await?)))
    }
}

impl Lsp {
    /// The line's text up to the place that is meant. Models count columns badly, so a name outranks one.
    async fn start_of_line(&self, file: &Location, number: usize, cx: &Context<'_>) -> Result<String, ToolError> {
        let text =
            text_of(file, cx.env).await.ok_or_else(|| format!("Cannot read {}.", cx.folders().display(&file.path)))?;
        let line = number.checked_sub(1).and_then(|at| text.lines().nth(at)).ok_or("The file has no such line.")?;
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let named = self.query.as_deref().filter(|name| !name.is_empty()).and_then(|name| {
            let is_whole = |at: &usize| {
                !line.split_at(*at).0.ends_with(is_word) && !line.split_at(at + name.len()).1.starts_with(is_word)
            };
            line.match_indices(name).map(|(at, _)| at).find(is_whole)
        });
        match (named, self.character) {
            (Some(at), _) => Ok(text::head(line, at).to_owned()),
            (None, Some(character)) if self.query.as_deref().is_none_or(str::is_empty) => {
                Ok(line.chars().take(character.saturating_sub(1)).collect())
            }
            (None, _) => Err(format!(
                "Give as query a name on that line, or only character: {}",
                text::shorten(line.trim(), 200)
            )
            .into()),
        }
    }
}

async fn text_of(file: &Location, env: &Environment) -> Option<String> {
    let opened = env.journal.files.open(file).await.ok().filter(|opened| opened.stamp.is_some())?;
    TextFile::decode(opened.content.bytes()).ok().map(|file| file.text)
}

/// A place outside the workspace is named, and one in a protected file is left out.
async fn describe(findings: Findings, env: &Environment) -> String {
    let mut texts: HashMap<PathBuf, Option<String>> = HashMap::new();
    let mut lines = Vec::from_iter(findings.text.filter(|text| !text.trim().is_empty()));
    let mut places = findings.places;
    places.retain(|place| may_see(&place.file, env));
    for place in places.iter().take(MAX_SHOWN) {
        let file = env.folders().locate_path(&place.file);
        let what = match &place.name {
            Some(name) => format!("{} {name}", place.kind.as_deref().unwrap_or_default()),
            None if file.is_inside => {
                if !texts.contains_key(&file.real) {
                    texts.insert(file.real.clone(), text_of(&file, env).await);
                }
                texts[&file.real]
                    .as_deref()
                    .and_then(|text| text.lines().nth(place.line.saturating_sub(1)))
                    .unwrap_or_default()
                    .to_owned()
            }
            None => String::new(),
        };
        lines.push(format!("{}:{}: {}", env.folders().show(&file.real), place.line, text::shorten(what.trim(), 200)));
    }
    lines.extend((places.len() > MAX_SHOWN).then(|| format!("({MAX_SHOWN} of {}.)", places.len())));
    if lines.is_empty() {
        "Nothing was found. No language server may be running for this; try grep.".into()
    } else {
        lines.join("\n")
    }
}

pub fn may_see(file: &Path, env: &Environment) -> bool {
    env.policy.may_search(&env.folders().locate_path(file))
}

/// Errors first. `None` if there is none that the model may see.
pub fn describe_diagnostics(found: &[Diagnostic], env: &Environment, most: usize) -> Option<String> {
    let mut found: Vec<_> =
        found.iter().filter(|it| env.folders().spell(&it.file).is_inside && may_see(&it.file, env)).collect();
    found.sort_by_key(|it| (!it.is_error, &it.file, it.line));
    let line = |it: &&Diagnostic| {
        let level = if it.is_error { "error" } else { "warning" };
        format!("{}:{}: {level}: {}", env.folders().show(&it.file), it.line, text::shorten(it.message.trim(), 400))
    };
    let more = (found.len() > most).then(|| format!("(And {} more.)", found.len() - most));
    (!found.is_empty()).then(|| found.iter().take(most).map(line).chain(more).collect::<Vec<_>>().join("\n"))
}
