//! What the client said of itself. It is read leniently: one odd capability must not fail the handshake.

use std::path::PathBuf;

use serde_json::Value;

use super::documents::Encoding;
use super::uri;
use crate::api::VERSION;
use crate::api::types::{ChatFolder, ClientOptions};
use crate::rpc::{self, Error};

#[derive(Default)]
pub struct Client {
    pub options: ClientOptions,
    pub encoding: Encoding,
    pub folders: Vec<PathBuf>,
    /// In lower case.
    name: String,
    capabilities: Value,
}

impl Client {
    pub fn of(mut params: Value) -> Result<Client, Error> {
        let mut take = |pointer| params.pointer_mut(pointer).map(Value::take).unwrap_or_default();
        let options: Option<ClientOptions> = rpc::parse(take("/initializationOptions/sculler"))?;
        if let Some(options) = options.as_ref().filter(|options| options.version != VERSION) {
            let (theirs, older) = (options.version, if options.version > VERSION { "Sculler" } else { "the plugin" });
            let advice =
                format!("The plugin speaks version {theirs} of the protocol, and Sculler {VERSION}. Update {older}.");
            return Err(Error::invalid_params(advice));
        }
        let capabilities = take("/capabilities");
        let listed = params["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
        let mut folders: Vec<PathBuf> = listed.filter_map(|address| uri::to_path(address.as_str()?)).collect();
        if folders.is_empty() {
            let root = params["rootUri"].as_str().and_then(uri::to_path);
            folders.extend(root.or_else(|| params["rootPath"].as_str().map(PathBuf::from)));
        }
        Ok(Client {
            options: options.unwrap_or_default(),
            encoding: Encoding::choose(&capabilities["general"]["positionEncodings"]),
            folders,
            name: params["clientInfo"]["name"].as_str().unwrap_or_default().to_lowercase(),
            capabilities,
        })
    }

    fn has(&self, pointer: &str) -> bool {
        self.capabilities.pointer(pointer).is_some_and(|value| !value.is_null() && *value != false)
    }

    fn is_plugin(&self) -> bool {
        self.options.chat || self.options.dialogs || self.options.save
    }

    pub fn applies_edits(&self) -> bool {
        self.has("/workspace/applyEdit") || self.is_plugin()
    }

    /// The version to name in an edit, if the client checks versions.
    pub fn version_for_edit(&self, version: i32) -> Option<i32> {
        // Neovim checks them without saying so. It skips the check for 0, which its first change takes past 1.
        if self.name == "neovim" {
            return Some(version.max(1));
        }
        self.has("/workspace/workspaceEdit/documentChanges").then_some(version)
    }

    pub fn should_annotate_edits(&self) -> bool {
        // Neovim applies edits as sent, and shows a message for each annotated one.
        self.name != "neovim" && self.has("/workspace/workspaceEdit/changeAnnotationSupport")
    }

    /// The protocol says that a lone carriage return ends a line, and these editors do not count so.
    pub fn ends_lines_at_lf_only(&self) -> bool {
        ["neovim", "helix", "eglot", "emacs"].contains(&self.name.as_str())
    }

    pub fn reports_saves(&self) -> bool {
        self.has("/textDocument/synchronization/didSave") || self.is_plugin()
    }

    pub fn chat_folder(&self) -> ChatFolder {
        // These choose a file's server by its project, so one outside would get another process or none.
        const BY_PROJECT: &[&str] = &["neovim", "helix", "eglot", "emacs", "sublime", "kate", "intellij", "jetbrains"];
        let is_by_project = BY_PROJECT.iter().any(|name| self.name.contains(name));
        self.options.chat_folder.unwrap_or(if is_by_project { ChatFolder::Project } else { ChatFolder::Outside })
    }

    pub fn shows_progress(&self) -> bool {
        self.has("/window/workDoneProgress")
    }

    pub fn refreshes_lenses(&self) -> bool {
        self.has("/workspace/codeLens/refreshSupport") && !self.options.chat
    }

    pub fn takes_action_literals(&self) -> bool {
        self.has("/textDocument/codeAction/codeActionLiteralSupport")
    }

    pub fn shows_documents(&self) -> bool {
        // Helix does, without saying so.
        self.has("/window/showDocument/support") || self.name == "helix"
    }
}
