//! A client that drives the real binary over either protocol, and checks every frame that it gets.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, sync_channel};

use serde_json::{Value, json};

use super::bridge::Bridge;
use super::reply::PATIENCE;
use super::{Buffers, eventually, lsp, schema, uri};

pub enum Wire {
    Acp,
    Lsp,
    /// LSP, for a test that is written in ACP's terms.
    Bridged(Box<Bridge>),
}

/// Gives the result for a request's parameters, or an error.
pub type Handler = Box<dyn FnMut(&Value) -> Result<Value, Value>>;

pub struct Editor {
    pub child: Child,
    pub hello: Value,
    /// The session that the helpers act on.
    pub session: String,
    /// Every frame so far, in order.
    pub frames: Vec<Value>,
    /// The results for the next asks from the agent. With none left, an ask stays unanswered.
    pub answers: VecDeque<Value>,
    /// By method. They come before all else.
    pub handlers: HashMap<&'static str, Handler>,
    /// Requests of these methods get no answer.
    pub ignored: Vec<&'static str>,
    pub buffers: Buffers,
    wire: Wire,
    pub(super) cwd: PathBuf,
    stdin: Option<ChildStdin>,
    bodies: Receiver<String>,
    translated: VecDeque<Value>,
    pending: HashMap<String, String>,
    last_id: u64,
}

pub fn choose(option: &str) -> Value {
    json!({"outcome": {"outcome": "selected", "optionId": option}})
}

impl Editor {
    pub fn start(command: Command, cwd: PathBuf, capabilities: Value) -> Editor {
        let mut editor = Editor::spawn_acp(command, cwd);
        editor.hello =
            editor.call("initialize", json!({"protocolVersion": 1, "clientCapabilities": capabilities})).unwrap();
        editor
    }

    /// Not yet initialized.
    pub fn spawn_acp(command: Command, cwd: PathBuf) -> Editor {
        Editor::spawn(command, cwd, Wire::Acp)
    }

    pub(super) fn spawn(mut command: Command, cwd: PathBuf, wire: Wire) -> Editor {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        // With no room in the channel, a test that stops asking for frames is an editor that stops reading.
        let (sender, bodies) = sync_channel(0);
        let (mut stdout, has_lines) = (BufReader::new(child.stdout.take().unwrap()), matches!(wire, Wire::Acp));
        let read = move || if has_lines { (&mut stdout).lines().next()?.ok() } else { lsp::read_frame(&mut stdout) };
        std::thread::spawn(move || std::iter::from_fn(read).try_for_each(|body| sender.send(body)));
        let (hello, session, frames, answers, handlers, ignored, buffers, translated, pending, last_id) =
            Default::default();
        let stdin = child.stdin.take();
        Editor {
            child,
            hello,
            session,
            frames,
            answers,
            handlers,
            ignored,
            buffers,
            wire,
            cwd,
            stdin,
            bodies,
            translated,
            pending,
            last_id,
        }
    }

    pub fn speaks_acp(&self) -> bool {
        matches!(self.wire, Wire::Acp)
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    /// One frame, whatever it holds.
    pub fn send_line(&mut self, body: &str) {
        let frame = match self.wire {
            Wire::Acp => format!("{body}\n"),
            _ => format!("Content-Length: {}\r\n\r\n{body}", body.len()),
        };
        self.send_bytes(frame.as_bytes());
    }

    pub fn send_message(&mut self, message: Value) {
        let message = if let Wire::Bridged(bridge) = &mut self.wire { bridge.outgoing(message) } else { message };
        if let (Some(id), Some(method)) = (message.get("id"), message["method"].as_str()) {
            self.pending.insert(id.to_string(), method.into());
        }
        self.send_line(&message.to_string());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send_message(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    pub fn send_with_id(&mut self, id: Value, method: &str, params: Value) -> Value {
        self.send_message(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        id
    }

    /// Returns the request's id.
    pub fn send(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.send_with_id(self.last_id.into(), method, params)
    }

    pub fn answer(&mut self, request: &Value, result: Value) {
        self.send_message(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
    }

    pub fn next(&mut self) -> Value {
        while self.translated.is_empty() {
            let frame = self.receive();
            self.translated.extend(if let Wire::Bridged(bridge) = &mut self.wire {
                bridge.incoming(frame)
            } else {
                vec![frame]
            });
        }
        let frame = self.translated.pop_front().unwrap();
        if let (Some(id), Some(method)) = (frame.get("id"), frame["method"].as_str()) {
            match self.serve(method, &frame["params"]) {
                Some(Ok(result)) => self.answer(&frame, result),
                Some(Err(error)) => self.send_message(json!({"jsonrpc": "2.0", "id": id, "error": error})),
                None => {}
            }
        }
        self.frames.push(frame.clone());
        frame
    }

    fn receive(&mut self) -> Value {
        let body = self
            .bodies
            .recv_timeout(PATIENCE)
            .unwrap_or_else(|error| panic!("{error}, after {:#?}", self.frames.last()));
        let frame: Value = serde_json::from_str(&body).unwrap_or_else(|_| panic!("stdout carried {body:?}"));
        let answered = frame.get("method").is_none().then(|| self.pending.remove(&frame["id"].to_string())).flatten();
        schema::check_own(&frame, answered.as_deref()).unwrap();
        if self.speaks_acp() {
            schema::check(&frame, answered.as_deref()).unwrap();
        }
        frame
    }

    fn serve(&mut self, method: &str, params: &Value) -> Option<Result<Value, Value>> {
        match self.handlers.get_mut(method) {
            Some(handler) => Some(handler(params)),
            None if self.ignored.contains(&method) => None,
            None if method.starts_with("fs/") => Some(
                self.buffers.answer(method, params).ok_or(json!({"code": -32002, "message": "Resource not found"})),
            ),
            None if ASKS.contains(&method) => self.answers.pop_front().map(Ok),
            None => self.serve_lsp(method, params).map(Ok),
        }
    }

    /// The first frame that is `wanted`, whether it has come already or not.
    pub fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        self.frames
            .iter()
            .find(|frame| wanted(frame))
            .cloned()
            .unwrap_or_else(|| std::iter::repeat_with(|| self.next()).find(&wanted).unwrap())
    }

    pub fn until_text(&mut self, words: &str) {
        self.until(|frame| frame["params"]["update"]["content"].to_string().contains(words));
    }

    pub fn next_ask(&mut self) -> Value {
        std::iter::repeat_with(|| self.next()).find(is_ask).unwrap()
    }

    pub fn response(&mut self, id: &Value) -> Result<Value, Value> {
        let frame = self.until(|frame| frame["id"] == *id && frame.get("method").is_none());
        frame.get("result").cloned().ok_or_else(|| frame["error"].clone())
    }

    pub fn call(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        let id = self.send(method, params);
        self.response(&id)
    }

    /// A request about the current session, with `params` added.
    pub fn on_session(&mut self, method: &str, mut params: Value) -> Result<Value, Value> {
        params["sessionId"] = self.session.as_str().into();
        self.call(method, params)
    }

    pub fn new_session(&mut self) -> Value {
        let created = self.call("session/new", json!({"cwd": self.cwd, "mcpServers": []})).unwrap();
        self.session = created["sessionId"].as_str().unwrap().into();
        created
    }

    pub fn load(&mut self, session: &str) -> Value {
        self.session = session.into();
        self.on_session("session/load", json!({"cwd": self.cwd, "mcpServers": []})).unwrap()
    }

    pub fn set(&mut self, option: &str, value: &str) -> Result<Value, Value> {
        self.on_session("session/set_config_option", json!({"configId": option, "value": value}))
    }

    pub fn begin(&mut self, text: &str) -> Value {
        self.send("session/prompt", json!({"sessionId": self.session, "prompt": [{"type": "text", "text": text}]}))
    }

    /// The stop reason.
    pub fn finish(&mut self, id: &Value) -> String {
        self.response(id).unwrap()["stopReason"].as_str().unwrap().into()
    }

    pub fn prompt(&mut self, text: &str) -> String {
        let id = self.begin(text);
        self.finish(&id)
    }

    /// The message of the error that the prompt ends in.
    pub fn prompt_error(&mut self, text: &str) -> String {
        let id = self.begin(text);
        self.response(&id).unwrap_err()["message"].as_str().unwrap().into()
    }

    pub fn cancel(&mut self) {
        self.notify("session/cancel", json!({"sessionId": self.session}));
    }

    pub fn updates(&self, kind: &str) -> Vec<Value> {
        self.frames
            .iter()
            .map(|frame| &frame["params"]["update"])
            .filter(|update| update["sessionUpdate"] == kind)
            .cloned()
            .collect()
    }

    pub fn chunks(&self, kind: &str) -> String {
        self.updates(kind).iter().filter_map(|update| update["content"]["text"].as_str()).collect()
    }

    pub fn text(&self) -> String {
        self.chunks("agent_message_chunk")
    }

    /// The parameters of each ask from the agent.
    pub fn asks(&self) -> Vec<Value> {
        self.frames.iter().filter(|frame| is_ask(frame)).map(|frame| frame["params"].clone()).collect()
    }

    /// Opens a file of the workspace, or replaces its buffer's text, and leaves the disk alone.
    pub fn type_in(&mut self, path: impl AsRef<Path>, text: &str) {
        let path = self.cwd.join(path);
        self.buffers.texts.insert(path.clone(), text.into());
        self.report_change(&path, json!([{"text": text}]));
    }

    pub fn buffer(&self, path: impl AsRef<Path>) -> &str {
        &self.buffers.texts[&self.cwd.join(path)]
    }

    pub fn save(&mut self, path: impl AsRef<Path>) {
        let path = self.cwd.join(path);
        std::fs::write(&path, self.buffer(&path)).unwrap();
        if !self.speaks_acp() {
            self.notify("textDocument/didSave", json!({"textDocument": {"uri": uri(&path)}}));
        }
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    pub fn wait_for_exit(&mut self) -> std::process::ExitStatus {
        eventually("the agent exits", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }
}

const ASKS: [&str; 3] = ["session/request_permission", "elicitation/create", "window/showMessageRequest"];

fn is_ask(frame: &Value) -> bool {
    ASKS.iter().any(|method| frame["method"] == *method)
}

/// Like `kill -9`.
impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
