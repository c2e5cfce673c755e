//! The client, as the engine sees it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use tokio::time::timeout;

use super::documents::real_path;
use super::{Connection, plain};
use crate::api::types::{self, DiagnosticsParams, Position, QueryParams, SaveParams, Saved, Severity};
use crate::host::Location;
use crate::host::editor::{Buffer, Diagnostic, Editor, Findings, Focus, Place, Query, Saving, Written};
use crate::rpc::{PATIENCE, PATIENCE_FOR_FILES};
use crate::session::SessionId;
use crate::text;

/// For what the client has done and not yet told of.
const GRACE: Duration = Duration::from_secs(1);

pub struct Buffers(pub Arc<Connection>);

impl Buffers {
    fn uris(&self, files: &[PathBuf]) -> Vec<String> {
        files.iter().map(|file| self.0.documents.uri_of(file)).collect()
    }

    fn is_unsaved(&self, file: &Path) -> bool {
        self.0.documents.of_file(file).is_some_and(|document| document.may_be_unsaved && !document.is_on_disk())
    }

    /// It looks at the disk now and then, for a client that sends no `didSave`.
    async fn until_saved(&self, files: &[PathBuf]) {
        let (mut news, documents) = (self.0.documents.news(), &self.0.documents);
        while files.iter().any(|file| self.is_unsaved(file)) {
            let told = news.wait_for(|()| !documents.unsaved().iter().any(|file| files.contains(file)));
            let _ = timeout(GRACE / 2, told).await;
        }
    }
}

impl Editor for Buffers {
    fn read<'a>(&'a self, _: &'a SessionId, file: &'a Location) -> BoxFuture<'a, Option<Buffer>> {
        Box::pin(async {
            let document = self.0.documents.of_file(&file.real)?;
            Some(Buffer {
                text: document.text.string().into(),
                version: Some(document.version),
                synced: document.synced,
                is_unmodified: document.is_unmodified,
            })
        })
    }

    fn write<'a>(
        &'a self,
        _: &'a SessionId,
        file: &'a Location,
        base: Option<&'a Buffer>,
        text: &'a str,
    ) -> BoxFuture<'a, Written> {
        Box::pin(async move {
            match self.0.documents.of_file(&file.real) {
                None if base.is_none() => Written::Declined,
                Some(document) if base.is_some_and(|base| document.text.is(&base.text)) => {
                    self.0.write(&document, text).await
                }
                // It was typed in, opened or closed.
                _ => Written::Moved,
            }
        })
    }

    fn save<'a>(&'a self, files: &'a [PathBuf]) -> BoxFuture<'a, bool> {
        Box::pin(async {
            if !self.0.client().options.save {
                return false;
            }
            let answer = self.0.peer.ask_within(
                PATIENCE_FOR_FILES,
                "sculler/editor/save",
                SaveParams { uris: self.uris(files) },
            );
            answer.await.is_ok_and(|Saved { saved }| saved)
        })
    }

    fn ask_to_save<'a>(&'a self, files: &'a [PathBuf]) -> BoxFuture<'a, Saving> {
        Box::pin(async {
            let unsaved = files.iter().filter(|file| self.is_unsaved(file)).filter_map(|file| file.file_name());
            let names = unsaved.map(|name| name.to_string_lossy()).collect::<Vec<_>>().join(", ");
            let names = text::inert(&text::shorten(&names, 300));
            let message = format!("Save {names} to continue. Sculler needs the file on disk to match the editor.");
            let refused = async {
                // In some editors nothing can be saved while a dialog is up.
                match self.0.choose(&message, &["Wait while I save".into(), "Skip this step".into()]).await {
                    Some(0) => {
                        self.0.show_waiting(&format!("Waiting for you to save {names}"));
                        std::future::pending().await
                    }
                    Some(_) => {}
                    None => tokio::time::sleep(GRACE).await,
                }
            };
            tokio::select! {
                biased;
                () = self.until_saved(files) => Saving::Done,
                () = refused => Saving::Refused,
            }
        })
    }

    fn unsaved(&self) -> Option<Vec<PathBuf>> {
        Some(self.0.documents.unsaved().into_iter().filter(|file| plain::session_of(file).is_none()).collect())
    }

    fn saves_since(&self, start: Instant) -> Option<Vec<PathBuf>> {
        self.0.client().reports_saves().then(|| self.0.documents.saves_since(start))
    }

    fn focus(&self) -> Option<Focus> {
        self.0.documents.focus()
    }

    fn diagnostics<'a>(&'a self, files: &'a [PathBuf], wait: Duration) -> BoxFuture<'a, Option<Vec<Diagnostic>>> {
        Box::pin(async move {
            self.has_diagnostics().then_some(())?;
            let uris = Some(self.uris(files)).filter(|uris| !uris.is_empty());
            let params = DiagnosticsParams { uris, wait_ms: wait.as_millis() as u64 };
            let answer: types::Diagnostics =
                self.0.peer.ask_within(wait + GRACE, "sculler/editor/diagnostics", params).await.ok()?;
            let serious = answer
                .diagnostics
                .into_iter()
                .filter(|found| matches!(found.severity, Severity::Error | Severity::Warning));
            let convert = |found: types::Diagnostic| {
                let (line, is_error) = (found.range.lines().0, found.severity == Severity::Error);
                Some(Diagnostic { file: real_path(&found.uri)?, line, is_error, message: found.message })
            };
            Some(serious.filter_map(convert).collect())
        })
    }

    fn has_diagnostics(&self) -> bool {
        self.0.client().options.diagnostics
    }

    fn answers_queries(&self) -> bool {
        self.0.client().options.query
    }

    fn query<'a>(&'a self, query: Query<'a>) -> BoxFuture<'a, Result<Findings, String>> {
        Box::pin(async move {
            let position = |(line, before): (usize, &str)| Position {
                line: line.saturating_sub(1) as u32,
                character: self.0.client().encoding.width(before),
            };
            let params = QueryParams {
                operation: query.operation,
                uri: query.file.map(|file| self.0.documents.uri_of(file)),
                position: query.at.map(position),
                query: query.symbol.map(Into::into),
            };
            let answer = self.0.peer.ask_within(2 * PATIENCE, "sculler/editor/query", params).await;
            let types::Findings { places, text } = answer.map_err(|cause| cause.to_string())?;
            let convert = |types::Place { uri, range, name, kind }| {
                Some(Place { file: real_path(&uri)?, line: range.lines().0, name, kind })
            };
            Ok(Findings { places: places.into_iter().filter_map(convert).collect(), text })
        })
    }
}
