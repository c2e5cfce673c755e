//! Changes a buffer by `workspace/applyEdit`, and learns from `didChange` what really became of it.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until, timeout_at};
use tower_lsp_server::ls_types::MessageType;

use super::text::{Edit, distance, is_edit_damaged, merge};
use super::{Document, Documents, Text};
use crate::api::types::Range;
use crate::engine::lock;
use crate::host::editor::Written;
use crate::lsp::Connection;
use crate::rpc::{PATIENCE_FOR_FILES, Unanswered};

/// Longer than editors hold back a change.
const QUIET: Duration = Duration::from_millis(300);
const ANNOTATION_ID: &str = "sculler";
const MAX_TAKE_BACKS: usize = 4;
const CONFIRMATION: Duration = Duration::from_secs(5);

/// Records a document's changes for as long as it lives.
struct Trail<'a>(&'a Documents, &'a str);

impl<'a> Trail<'a> {
    fn start(documents: &'a Documents, uri: &'a str) -> Trail<'a> {
        lock(&documents.state).trails.insert(uri.into(), Vec::new());
        Trail(documents, uri)
    }

    /// Returns when the text has been `wanted`, has changed and come to rest, or has not changed for `limit`.
    async fn settle(&self, wanted: &str, limit: Duration) -> Vec<Text> {
        let (mut news, end) = (self.0.news(), Instant::now() + limit);
        loop {
            let texts = lock(&self.0.state).trails.get(self.1).cloned().unwrap_or_default();
            let changed_at = self.0.get(self.1).and_then(|document| document.changed_at).filter(|_| !texts.is_empty());
            let deadline = changed_at.map_or(end, |time| end.min((time + QUIET).into()));
            if texts.iter().any(|text| text.is(wanted)) || timeout_at(deadline, news.changed()).await.is_err() {
                return texts;
            }
        }
    }
}

impl Drop for Trail<'_> {
    fn drop(&mut self) {
        lock(&self.0.state).trails.remove(self.1);
    }
}

impl Connection {
    /// Turns `base` into `text`, unless the buffer has moved on.
    pub(in crate::lsp) async fn write(&self, base: &Document, text: &str) -> Written {
        if !self.client().applies_edits() {
            return Written::Declined;
        }
        let is_guarded = self.client().version_for_edit(base.version).is_some();
        // With no version to guard it, an edit waits for a pause in the typing.
        if let Some(time) = base.changed_at.filter(|time| !is_guarded && time.elapsed() < QUIET && base.was_typed) {
            sleep_until((time + QUIET).into()).await;
        }
        let Some(base) = self.documents.get(&base.uri).filter(|now| now.text == base.text) else {
            return Written::Moved;
        };
        let edits = base.text.edits_to(text);
        if edits.is_empty() {
            return Written::Done;
        }

        let trail = Trail::start(&self.documents, &base.uri);
        let is_applied = match self.apply(&base, &edits).await {
            Ok(result) => result["applied"] == true,
            Err(Unanswered::Error(_)) => return Written::Declined,
            Err(Unanswered::Silence) => return Written::Unknown,
        };
        let texts = trail.settle(text, if is_applied { CONFIRMATION } else { QUIET }).await;
        match texts.last() {
            Some(last) if last.is(text) => self.documents.own_change(&base.uri, last),
            _ if texts.iter().any(|then| then.is(text)) => {}
            None => return if is_applied { Written::Unknown } else { Written::Declined },
            Some(_) if !is_applied => return Written::Moved,
            Some(last) => {
                // LSP4IJ says that it takes versions, and does not look at them.
                if let Some((typed, spoilt)) = misplaced(&base.text, &edits, &texts) {
                    return self.take_back(&trail, spoilt, typed).await;
                }
                let original = base.text.string();
                let now = last.string();
                let count_invalid = |text: &str| text.matches(char::REPLACEMENT_CHARACTER).count();
                if count_invalid(&now) > count_invalid(&original).max(count_invalid(text)) {
                    return Written::Mismatched;
                }
                // Neovim says that it applied an edit which it dropped as too old.
                let has_original_text = !is_edit_damaged(text, &original, &now);
                if has_original_text && distance(&original, &now) < distance(text, &now) {
                    return Written::Moved;
                }
                if landing(&edits, &texts).is_none() && is_edit_damaged(&original, text, &now) {
                    return Written::Mismatched;
                }
            }
        }
        Written::Done
    }

    async fn apply(&self, document: &Document, edits: &[Edit]) -> Result<Value, Unanswered> {
        let uri = &document.uri;
        let edit = match self.client().version_for_edit(document.version) {
            // VS Code minimises a replacement by UTF-16 code units, which splits surrogate pairs, unless it is annotated.
            Some(version) if self.client().should_annotate_edits() && has_surrogate_pairs(document, edits) => {
                let annotate =
                    |edit: &Edit| json!({"range": edit.range, "newText": edit.new_text, "annotationId": ANNOTATION_ID});
                let edits: Value = edits.iter().map(annotate).collect();
                json!({
                    "documentChanges": [{"textDocument": {"uri": uri, "version": version}, "edits": edits}],
                    "changeAnnotations": {ANNOTATION_ID: {"label": "Sculler", "needsConfirmation": false}},
                })
            }
            Some(version) => {
                json!({"documentChanges": [{"textDocument": {"uri": uri, "version": version}, "edits": edits}]})
            }
            None => json!({"changes": {uri: edits}}),
        };
        self.peer.ask_within(PATIENCE_FOR_FILES, "workspace/applyEdit", json!({"label": "Sculler", "edit": edit})).await
    }

    /// The edit that takes it back can be misplaced in turn.
    async fn take_back(&self, trail: &Trail<'_>, spoilt: &Text, typed: &Text) -> Written {
        let (mut spoilt, mut typed) = (spoilt.string(), typed.string());
        for _ in 0..MAX_TAKE_BACKS {
            let Some(document) = self.documents.get(trail.1) else { return Written::Unknown };
            let now = document.text.string();
            let Some(wanted) = merge(&spoilt, &typed, &now) else { break };
            let edits = document.text.edits_to(&wanted);
            if edits.is_empty() {
                return Written::Moved;
            }
            lock(&self.documents.state).trails.insert(document.uri.clone(), Vec::new());
            let _ = self.apply(&document, &edits).await;
            let texts = trail.settle(&wanted, CONFIRMATION).await;
            let again = match landing(&edits, &texts) {
                _ if texts.iter().any(|text| text.is(&wanted)) => return Written::Moved,
                Some((before, after)) => merge(&now, &wanted, &before.string()).map(|typed| (after.string(), typed)),
                None => None,
            };
            let Some(again) = again else { break };
            (spoilt, typed) = again;
        }
        let name = trail.1.rsplit('/').next().unwrap_or_default();
        self.tell(
            MessageType::ERROR,
            &format!("An edit met your typing in {name} and landed in the wrong place. Check that file."),
        );
        Written::Unknown
    }
}

impl Documents {
    fn own_change(&self, uri: &str, text: &Text) {
        if let Some(document) = lock(&self.state).open.get_mut(uri).filter(|document| document.text == *text) {
            document.was_typed = false;
        }
    }
}

/// Whether an edit removes or inserts a character that takes two UTF-16 code units.
fn has_surrogate_pairs(document: &Document, edits: &[Edit]) -> bool {
    let has_pair = |text: &str| text.chars().any(|character| character.len_utf16() == 2);
    edits.iter().any(|edit| has_pair(&edit.new_text) || has_pair(&document.text.slice(edit.range)))
}

/// The text just before the edits arrived and just after, if the user typed meanwhile.
fn landing<'a>(edits: &[Edit], texts: &'a [Text]) -> Option<(&'a Text, &'a Text)> {
    texts.iter().enumerate().find_map(|(at, typed)| {
        let edited = typed.with(edits);
        Some((typed, texts[at + 1..].iter().find(|later| later.size() == edited.size() && **later == edited)?))
    })
}

/// The same, if that typing moved what they were meant for.
fn misplaced<'a>(base: &Text, edits: &[Edit], texts: &'a [Text]) -> Option<(&'a Text, &'a Text)> {
    let reach = Range { end: edits.last()?.range.end, ..Range::default() };
    landing(edits, texts).filter(|(typed, _)| typed.slice(reach) != base.slice(reach))
}
