//! The test editor as an LSP client.

use std::io::BufRead;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use url::Url;

use super::Editor;

pub fn uri(path: &Path) -> String {
    Url::from_file_path(path).unwrap().into()
}

pub fn path_of(uri: &Value) -> PathBuf {
    Url::parse(uri.as_str().unwrap()).unwrap().to_file_path().unwrap()
}

pub fn range((line, character): (u32, u32), (last_line, last_character): (u32, u32)) -> Value {
    json!({"start": {"line": line, "character": character}, "end": {"line": last_line, "character": last_character}})
}

/// The parameters of `initialize` from a client that has all that Sculler can use.
pub fn capable() -> Value {
    json!({"capabilities": {
        "workspace": {"applyEdit": true, "workspaceEdit": {"documentChanges": true}, "codeLens": {"refreshSupport": true}},
        "textDocument": {"synchronization": {"didSave": true}, "codeLens": {}, "codeAction": {"codeActionLiteralSupport": {}}},
        "window": {"showDocument": {"support": true}, "workDoneProgress": true},
    }})
}

/// The same from a plugin that draws chat and dialogs and saves, with `options` laid over that.
pub fn as_plugin(options: Value) -> Value {
    let (mut hello, mut all) = (capable(), json!({"version": 1, "chat": true, "dialogs": true, "save": true}));
    all.as_object_mut().unwrap().extend(options.as_object().unwrap().clone());
    hello["initializationOptions"] = json!({"sculler": all});
    hello
}

pub fn read_frame(stdout: &mut impl BufRead) -> Option<String> {
    let mut header = String::new();
    stdout.read_line(&mut header).and_then(|_| stdout.read_line(&mut header)).ok().filter(|size| *size > 0)?;
    let length = header.strip_prefix("Content-Length: ").and_then(|rest| rest.strip_suffix("\r\n\r\n"));
    let mut body = vec![0; length.unwrap_or_else(|| panic!("stdout carried {header:?}")).parse().unwrap()];
    stdout.read_exact(&mut body).ok()?;
    Some(String::from_utf8(body).unwrap())
}

impl Editor {
    pub fn initialize(&mut self, mut hello: Value) {
        if hello.get("workspaceFolders").is_none() {
            hello["rootUri"] = uri(&self.cwd).into();
        }
        self.hello = self.call("initialize", hello).unwrap();
        self.notify("initialized", json!({}));
    }

    /// Creates a session by the plugins' protocol, and returns its snapshot.
    pub fn create(&mut self) -> Value {
        let snapshot = self.call("sculler/session/create", json!({"cwd": self.cwd})).unwrap();
        self.session = snapshot["session"]["id"].as_str().unwrap().into();
        snapshot
    }

    /// Returns the input's id.
    pub fn submit(&mut self, text: &str) -> Value {
        self.on_session("sculler/session/prompt", json!({"text": text})).unwrap()["inputId"].clone()
    }

    /// The `turnEnded` event.
    pub fn ended(&mut self, input: &Value) -> Value {
        self.until_event(|event| event["inputIds"].as_array().is_some_and(|inputs| inputs.contains(input)))
    }

    pub fn turn(&mut self, text: &str) -> Value {
        let input = self.submit(text);
        self.ended(&input)
    }

    pub fn until_event(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        let is_wanted = |frame: &Value| frame["method"] == "sculler/event" && wanted(&frame["params"]["event"]);
        self.until(is_wanted)["params"]["event"].clone()
    }

    /// The parameters of each request or notification of this method so far.
    pub fn received(&self, method: &str) -> Vec<Value> {
        self.frames.iter().filter(|frame| frame["method"] == method).map(|frame| frame["params"].clone()).collect()
    }

    /// Reads frames until the editor's state is as wanted.
    pub fn until_state(&mut self, holds: impl Fn(&Editor) -> bool) {
        while !holds(self) {
            self.next();
        }
    }

    /// `changes` are LSP's, and have been made to the buffer already.
    pub(super) fn report_change(&mut self, path: &Path, changes: Value) {
        if self.speaks_acp() {
            return;
        }
        let version = *self.buffers.versions.entry(path.into()).and_modify(|version| *version += 1).or_insert(1);
        let mut document = json!({"uri": uri(path), "version": version});
        if version > 1 {
            return self.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": changes}));
        }
        (document["languageId"], document["text"]) = ("plaintext".into(), self.buffers.texts[path].as_str().into());
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    /// Answers what an editor answers with no help from its user.
    pub(super) fn serve_lsp(&mut self, method: &str, params: &Value) -> Option<Value> {
        Some(match method {
            "workspace/applyEdit" => json!({"applied": self.apply(&params["edit"])}),
            "sculler/editor/save" => {
                params["uris"].as_array().unwrap().iter().for_each(|uri| self.save(path_of(uri)));
                json!({"saved": true})
            }
            "window/showDocument" => {
                let path = path_of(&params["uri"]);
                if !self.buffers.texts.contains_key(&path) {
                    self.type_in(&path, &std::fs::read_to_string(&path).unwrap());
                }
                json!({"success": true})
            }
            "window/workDoneProgress/create" | "workspace/codeLens/refresh" => Value::Null,
            _ => return None,
        })
    }

    fn apply(&mut self, edit: &Value) -> bool {
        let (uri, version, edits) = match edit["changes"].as_object().and_then(|changes| changes.iter().next()) {
            Some((uri, edits)) => (json!(uri), None, edits),
            None => {
                let change = &edit["documentChanges"][0];
                (change["textDocument"]["uri"].clone(), change["textDocument"]["version"].as_i64(), &change["edits"])
            }
        };
        let path = path_of(&uri);
        if let Some(typing) = self.buffers.before_next_edit.take() {
            self.type_in(&path, &typing(&self.buffers.texts[&path]));
        }
        let version = version.filter(|_| !self.buffers.ignores_versions);
        if self.buffers.declined.contains(&path) || version.is_some_and(|named| named != self.buffers.versions[&path]) {
            return false;
        }
        let encoding = self.hello["capabilities"]["positionEncoding"].as_str().unwrap();
        let (text, mut changes) = (self.buffers.texts.get_mut(&path).unwrap(), Vec::new());
        for edit in edits.as_array().unwrap().iter().rev() {
            let [start, end] = ["start", "end"].map(|end| offset(text, &edit["range"][end], encoding));
            text.replace_range(start..end, edit["newText"].as_str().unwrap());
            changes.push(json!({"range": edit["range"], "text": edit["newText"]}));
        }
        self.report_change(&path, changes.into());
        if let Some(typing) = self.buffers.after_next_edit.take() {
            self.type_in(&path, &typing(&self.buffers.texts[&path]));
        }
        if self.buffers.saves_on_write {
            self.save(&path);
        }
        self.buffers.written.push(path);
        true
    }
}

fn offset(text: &str, position: &Value, encoding: &str) -> usize {
    let [line, character] = ["line", "character"].map(|key| position[key].as_u64().unwrap() as usize);
    let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
    let mut column = 0;
    let before = text.split_at(start).1.chars().take_while(|c| {
        column += match encoding {
            "utf-8" => c.len_utf8(),
            "utf-16" => c.len_utf16(),
            _ => 1,
        };
        column <= character && *c != '\n'
    });
    start + before.map(char::len_utf8).sum::<usize>()
}
