//! The client's requests and notifications. None awaits before it has changed the documents.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::{Value, json};
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::*;
use tower_lsp_server::{LanguageServer, LspService};

use super::editor::Buffers;
use super::{Connection, plain, uri};
use crate::api::{self, types};
use crate::rpc;

/// Every `sculler/…` request goes through the service under this name, as its method and parameters.
pub const OWN_METHOD: &str = "sculler/*";

pub struct Server(Arc<Connection>);

impl Server {
    pub fn service(connection: Arc<Connection>) -> LspService<Server> {
        let builder = LspService::build(|_| Server(connection))
            .custom_method(OWN_METHOD, Server::own_method)
            .custom_method("sculler/editor/focus", Server::focus)
            .custom_method("window/workDoneProgress/cancel", Server::cancel_progress);
        builder.finish().0
    }

    async fn own_method(&self, (method, params): (String, Value)) -> Result<Value> {
        self.0.api.call(&method, params).await.map_err(error)
    }

    async fn focus(&self, focus: types::Focus) {
        self.0.documents.set_focus(focus);
    }

    async fn cancel_progress(&self, params: WorkDoneProgressCancelParams) {
        if let NumberOrString::String(token) = params.token {
            self.0.cancel_progress(&token);
        }
    }
}

fn error(error: rpc::Error) -> Error {
    Error { code: i64::from(error.code).into(), message: error.message.into(), data: None }
}

impl LanguageServer for Server {
    async fn initialize(&self, _: InitializeParams) -> Result<InitializeResult> {
        let (api, client) = (&self.0.api, self.0.client());
        api.set_folders(client.folders.clone());
        let _ = api.engine.editor.set(Arc::new(Buffers(self.0.clone())));
        if client.options.chat || client.options.dialogs {
            api.feed.listen();
        }
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            save: Some(TextDocumentSyncSaveOptions::Supported(true)),
            ..Default::default()
        };
        let folders =
            WorkspaceFoldersServerCapabilities { supported: Some(true), change_notifications: Some(OneOf::Left(true)) };
        let capabilities = ServerCapabilities {
            position_encoding: Some(PositionEncodingKind::new(client.encoding.name())),
            text_document_sync: Some(sync.into()),
            workspace: Some(WorkspaceServerCapabilities { workspace_folders: Some(folders), file_operations: None }),
            experimental: Some(json!({"sculler": {"version": api::VERSION}})),
            ..if client.options.chat { Default::default() } else { plain_capabilities() }
        };
        let server_info = Some(ServerInfo { name: "sculler".into(), version: Some(env!("CARGO_PKG_VERSION").into()) });
        Ok(InitializeResult { capabilities, server_info, ..Default::default() })
    }

    async fn shutdown(&self) -> Result<()> {
        self.0.has_shut_down.store(true, Ordering::Relaxed);
        self.0.api.engine.shutdown().await;
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let TextDocumentItem { uri, version, text, .. } = params.text_document;
        self.0.documents.open(uri.as_str(), version, &text, self.0.client());
        self.0.opened_or_closed(uri.as_str());
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let changes = params.content_changes.iter().map(|change| (change.range.map(range), change.text.as_str()));
        self.0.documents.change(params.text_document.uri.as_str(), params.text_document.version, changes);
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        self.0.documents.save(params.text_document.uri.as_str());
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.0.documents.close(params.text_document.uri.as_str());
        self.0.opened_or_closed(params.text_document.uri.as_str());
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        let paths = |folders: &[WorkspaceFolder]| -> Vec<_> {
            folders.iter().filter_map(|folder| uri::to_path(folder.uri.as_str())).collect()
        };
        let (added, removed, mut folders) =
            (paths(&params.event.added), paths(&params.event.removed), self.0.api.folders());
        folders.retain(|folder| !added.contains(folder) && !removed.contains(folder));
        self.0.api.set_folders([folders, added].concat());
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        self.0.execute(&params.command, params.arguments).map(|()| None).map_err(error)
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        Ok(Some(self.0.lenses(params.text_document.uri.as_str()).await))
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        Ok(Some(self.0.actions(params.text_document.uri.as_str(), range(params.range), params.context).await))
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        let TextDocumentPositionParams { text_document, position: at } = params.text_document_position;
        Ok(self.0.completions(text_document.uri.as_str(), position(at)).await.map(CompletionResponse::List))
    }

    // Clients send these unasked, and the defaults would log a warning for each.
    async fn did_change_configuration(&self, _: DidChangeConfigurationParams) {}

    async fn did_change_watched_files(&self, _: DidChangeWatchedFilesParams) {}
}

fn plain_capabilities() -> ServerCapabilities {
    let commands = plain::COMMANDS.iter().map(|(name, _)| name.to_string()).collect();
    ServerCapabilities {
        execute_command_provider: Some(ExecuteCommandOptions { commands, ..Default::default() }),
        code_lens_provider: Some(CodeLensOptions { resolve_provider: Some(false) }),
        code_action_provider: Some(true.into()),
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some(vec!["/".into(), "@".into()]),
            ..Default::default()
        }),
        ..Default::default()
    }
}

fn position(Position { line, character }: Position) -> types::Position {
    types::Position { line, character }
}

fn range(Range { start, end }: Range) -> types::Range {
    types::Range { start: position(start), end: position(end) }
}
