//! What the editor knows: where the user is, and which errors an edit has caused.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use super::{Flow, Turn};
use crate::config::Effect;
use crate::host::editor::Diagnostic;
use crate::host::resolve;
use crate::permission::Access;
use crate::session::{CallKind, Part, Prompt, Record, Reply};
use crate::tool;

const FOCUS_URI: &str = "editor:focus";
const MAX_SELECTED_LINES: usize = 200;
const MAX_ERRORS: usize = 20;
const ERRORS_WAIT: Duration = Duration::from_millis(1500);
const LOADING_WAIT: Duration = Duration::from_millis(500);

/// The editor's errors from a turn's first edit on, and the files that it has edited.
#[derive(Default)]
pub struct KnownErrors {
    errors: Option<Vec<Diagnostic>>,
    files: BTreeSet<PathBuf>,
}

impl Turn {
    /// Adds the active file's name and its selected lines to a prompt, unless the model has just been told the same.
    pub(super) async fn attach_focus(&self, prompt: &mut Prompt) -> Flow {
        let env = &self.setup.env;
        if self.link.session.is_subagent() || !prompt.is_model_work() {
            return Ok(());
        }
        let focus = env.journal.files.editor().and_then(|editor| editor.focus());
        let focus = focus.filter(|focus| env.folders().spell(&focus.file).is_inside && tool::may_see(&focus.file, env));
        let Some(focus) = focus else { return Ok(()) };
        let file = env.folders().spell(&focus.file);
        let mut text =
            format!("The user has {} open in the editor, which may be unrelated.", env.folders().display(&file.path));
        if let Some((first, last)) = focus.lines {
            text += &format!(" Lines {first} to {last} are selected.");
            let is_attached =
                prompt.parts.iter().any(|part| matches!(part, Part::Link { uri, .. } if uri.contains("#L")));
            let is_free = env.policy.file(Access::Read, &file).iter().all(|verdict| verdict.effect == Effect::Allow);
            if is_free && !is_attached && last.saturating_sub(first) < MAX_SELECTED_LINES {
                let read = self
                    .as_call(self.attach_card(&file.path), async |cx| tool::attach(&file.path, focus.lines, cx).await);
                text.extend(read.await?.map(|output| format!("\n{}", output.text)));
            }
        }
        let told = self.history.iter().rev().find_map(|record| {
            let Record::Prompt(prompt) = &**record else { return None };
            prompt.attached.iter().find_map(|part| match part {
                Part::Resource { uri, text } if uri == FOCUS_URI => Some(text),
                _ => None,
            })
        });
        if told != Some(&text) {
            prompt.attached.push(Part::Resource { uri: FOCUS_URI.into(), text });
        }
        Ok(())
    }

    /// Call this before a reply's calls run. What is wrong before a file's first edit is not the model's doing.
    pub(super) async fn note_known_errors(&mut self, reply: &Reply) -> Flow {
        let edits = reply.calls().filter(|call| call.card.kind == CallKind::Edit);
        let (files, known) = (edits.filter_map(|call| call.card.path.as_deref().map(resolve)), &mut self.known_errors);
        let mut first_edited: Vec<PathBuf> = files.filter(|file| known.files.insert(file.clone())).collect();
        if first_edited.is_empty() {
            return Ok(());
        }
        // An editor has no diagnostics for a file until it is asked to load it.
        first_edited.retain(|file| file.exists());
        let Some(mut now) = self.errors(&first_edited, LOADING_WAIT).await? else { return Ok(()) };
        if let Some(mut earlier) = self.known_errors.errors.take() {
            earlier.retain(|error| !first_edited.contains(&error.file));
            now.retain(|error| first_edited.contains(&error.file));
            now.extend(earlier);
        }
        self.known_errors.errors = Some(now);
        Ok(())
    }

    /// Once for each step, since errors between two edits of one step mean nothing.
    pub(super) async fn report_new_errors(&mut self, reply: &Reply) -> Flow {
        if self.known_errors.errors.is_none() {
            return Ok(());
        }
        self.catch_up();
        let edited = self.edited_files(reply);
        let Some(now) = (if edited.is_empty() { None } else { self.errors(&edited, ERRORS_WAIT).await? }) else {
            return Ok(());
        };
        let mut known = self.known_errors.errors.replace(now.clone()).unwrap_or_default();
        // Lines move, so an error is known by its file and its words.
        let is_new = |error: &Diagnostic| {
            let twin = known.iter().position(|old| old.file == error.file && old.message == error.message);
            twin.map(|at| known.swap_remove(at)).is_none()
        };
        let new: Vec<Diagnostic> = now.into_iter().filter(is_new).collect();
        match tool::describe_diagnostics(&new, &self.setup.env, MAX_ERRORS) {
            Some(lines) => Ok(self
                .link
                .record(Record::Note(format!("After your edits, the editor reports these new errors:\n{lines}")))
                .await?),
            None => Ok(()),
        }
    }

    fn edited_files(&self, reply: &Reply) -> Vec<PathBuf> {
        let since_reply = self.history.iter().rev().take_while(|record| !matches!(***record, Record::Reply(_)));
        let paths = since_reply.filter_map(|record| {
            let Record::Result(result) = &**record else { return None };
            let call = reply
                .calls()
                .find(|call| call.id == result.call && call.card.kind == CallKind::Edit && !result.failed)?;
            Some(call.card.path.iter().chain(result.output.diffs().iter().map(|diff| &diff.path)))
        });
        let real: BTreeSet<PathBuf> = paths.flatten().map(|path| resolve(path)).collect();
        real.into_iter().collect()
    }

    /// The errors of every file, once those of `edited` have had a moment to arrive.
    async fn errors(&self, edited: &[PathBuf], wait: Duration) -> Flow<Option<Vec<Diagnostic>>> {
        let Some(editor) = self.setup.env.journal.files.editor().filter(|editor| editor.has_diagnostics()) else {
            return Ok(None);
        };
        let asked = async {
            let own = if edited.is_empty() { Vec::new() } else { editor.diagnostics(edited, wait).await? };
            let others =
                editor.diagnostics(&[], Duration::ZERO).await?.into_iter().filter(|it| !edited.contains(&it.file));
            Some(own.into_iter().chain(others).filter(|it| it.is_error).collect())
        };
        self.link.unless_cancelled(asked).await
    }
}
