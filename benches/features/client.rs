//! The same few actions through each interface.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

use crate::model::has;
use crate::scene::Scene;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Face {
    Acp,
    Lsp,
    Cli,
}

pub struct Client<'a> {
    scene: &'a Scene,
    /// The command line has none: each action is a process of its own.
    server: Option<(Child, BufReader<ChildStdout>)>,
    pub session: String,
    /// When each streamed "tick" came.
    pub ticks: Vec<Instant>,
    last_id: u64,
}

impl<'a> Client<'a> {
    pub fn connect(scene: &'a Scene) -> Client<'a> {
        let mut client = Client { scene, server: None, session: String::new(), ticks: Vec::new(), last_id: 0 };
        let (command, hello) = match scene.face {
            Face::Cli => return client,
            Face::Acp => ("acp", json!({"protocolVersion": 1, "clientCapabilities": {"elicitation": {"form": {}}}})),
            Face::Lsp => {
                let options = json!({"sculler": {"version": 1, "chat": true, "dialogs": true, "query": true}});
                ("lsp", json!({"capabilities": {"workspace": {"applyEdit": true}}, "initializationOptions": options}))
            }
        };
        let mut child = scene.sculler(&[command]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::with_capacity(1 << 16, child.stdout.take().unwrap());
        client.server = Some((child, stdout));
        client.call("initialize", hello);
        if scene.face == Face::Lsp {
            client.notify("initialized", json!({}));
        }
        client
    }

    pub fn start(scene: &'a Scene) -> Client<'a> {
        let mut client = Client::connect(scene);
        client.create();
        client
    }

    pub fn create(&mut self) {
        let cwd = &self.scene.workspace;
        let id = match self.scene.face {
            Face::Acp => self.call("session/new", json!({"cwd": cwd, "mcpServers": []}))["sessionId"].take(),
            Face::Lsp => self.call("sculler/session/create", json!({"cwd": cwd}))["session"]["id"].take(),
            Face::Cli => "".into(),
        };
        self.session = id.as_str().unwrap().into();
    }

    /// Shows what the interface shows of a stored session.
    pub fn open(&mut self, id: &str) {
        self.session = id.into();
        match self.scene.face {
            Face::Acp => {
                drop(self.call("session/load", json!({"sessionId": id, "cwd": self.scene.workspace, "mcpServers": []})))
            }
            Face::Lsp => drop(self.call("sculler/session/open", json!({"sessionId": id}))),
            Face::Cli => drop(self.run(&["sessions", "show", id])),
        }
    }

    /// How many sessions the first page has. The command line has no pages.
    pub fn list(&mut self) -> usize {
        let method = match self.scene.face {
            Face::Acp => "session/list",
            Face::Lsp => "sculler/session/list",
            Face::Cli => return self.run(&["sessions", "list"]).lines().count(),
        };
        self.call(method, json!({"cwd": self.scene.workspace}))["sessions"].as_array().unwrap().len()
    }

    /// Returns when the turn has ended.
    pub fn prompt(&mut self, text: &str) {
        let session = self.session.clone();
        match self.scene.face {
            Face::Acp => drop(
                self.call("session/prompt", json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]})),
            ),
            Face::Lsp => {
                self.request("sculler/session/prompt", json!({"sessionId": session, "text": text}));
                let end = self.until(|frame| has(frame, "\"turnEnded\"") && has(frame, &session));
                assert_eq!(end["params"]["event"]["outcome"], "done", "{end}");
            }
            Face::Cli if session.is_empty() => {
                let first: Value =
                    serde_json::from_str(self.run(&["run", "--json", text]).lines().next().unwrap()).unwrap();
                self.session = first["id"].as_str().unwrap().into();
            }
            Face::Cli => drop(self.run(&["run", "--json", "--session", &session, text])),
        }
    }

    pub fn undo(&mut self) {
        match (self.scene.face, self.session.clone()) {
            (Face::Acp, _) => self.prompt("/undo"),
            (Face::Lsp, session) => drop(self.call("sculler/session/undo", json!({"sessionId": session}))),
            (Face::Cli, session) => drop(self.run(&["undo", "--yes", "--session", &session])),
        }
    }

    pub fn run(&mut self, arguments: &[&str]) -> String {
        let mut child = self.scene.sculler(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = String::new();
        for line in BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap) {
            self.note_ticks(line.as_bytes());
            output.extend([&line, "\n"]);
        }
        assert!(child.wait().unwrap().success(), "{arguments:?}: {:?}", output.lines().last());
        output
    }

    fn note_ticks(&mut self, bytes: &[u8]) {
        self.ticks.extend(std::iter::repeat_n(Instant::now(), memchr::memmem::find_iter(bytes, b"tick").count()));
    }

    /// A figure of the server from a file in `/proc`.
    pub fn figure(&self, file: &str, label: &str) -> f64 {
        let text = std::fs::read_to_string(format!("/proc/{}/{file}", self.server.as_ref().unwrap().0.id())).unwrap();
        text.split_once(label).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    }

    /// The processor time of all its threads so far, in milliseconds.
    pub fn processor_time(&self) -> f64 {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.server.as_ref().unwrap().0.id())).unwrap();
        let stats = threads.filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
        stats.map(|stat| stat.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6).sum()
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    fn request(&mut self, method: &str, params: Value) -> String {
        self.last_id += 1;
        let id = format!("bench-{}-", self.last_id);
        self.send(json!({"id": id, "method": method, "params": params}));
        id
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params);
        let mut response = self.until(|frame| has(frame, &id));
        assert!(response.get("result").is_some(), "{method}: {response}");
        response["result"].take()
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        let frame = if self.scene.face == Face::Acp {
            body + "\n"
        } else {
            format!("Content-Length: {}\r\n\r\n{body}", body.len())
        };
        self.server.as_mut().unwrap().0.stdin.as_mut().unwrap().write_all(frame.as_bytes()).unwrap();
    }

    /// Parses only the frame that is `wanted`, and those that need an answer.
    fn until(&mut self, wanted: impl Fn(&[u8]) -> bool) -> Value {
        const QUESTIONS: [&str; 4] =
            ["session/request_permission", "elicitation/create", "sculler/editor/", "\"type\":\"ask\""];
        loop {
            let (stdout, mut frame) = (&mut self.server.as_mut().unwrap().1, Vec::new());
            assert!(stdout.read_until(b'\n', &mut frame).unwrap() > 0, "the server has gone");
            if let Some(length) = frame.strip_prefix(b"Content-Length: ") {
                frame = vec![0; String::from_utf8_lossy(length).trim().parse::<usize>().unwrap() + 2];
                stdout.read_exact(&mut frame).unwrap();
            }
            self.note_ticks(&frame);
            if wanted(&frame) {
                return serde_json::from_slice(&frame).unwrap();
            }
            if QUESTIONS.iter().any(|mark| has(&frame[..frame.len().min(200)], mark)) {
                self.answer(&serde_json::from_slice(&frame).unwrap());
            }
        }
    }

    fn answer(&mut self, request: &Value) {
        let (ask, size) = (&request["params"]["event"]["ask"], self.scene.size);
        let result = match request["method"].as_str().unwrap() {
            "sculler/event" => {
                let answer = if ask["subject"]["type"] == "questions" {
                    json!({"chosen": vec![["Agreed"]; size]})
                } else {
                    json!("once")
                };
                return drop(self.request("sculler/ask/answer", json!({"askId": ask["id"], "answer": answer})));
            }
            "elicitation/create" => json!({"action": "accept", "content": {"q0": "Agreed"}}),
            "sculler/editor/query" => {
                let at = |line: usize| json!({"line": line, "character": 0});
                let place =
                    |line| json!({"uri": request["params"]["uri"], "range": {"start": at(line), "end": at(line)}});
                json!({"places": (0..size).map(place).collect::<Vec<_>>()})
            }
            _ => json!({"outcome": {"outcome": "selected", "optionId": "once"}}),
        };
        self.send(json!({"id": request["id"], "result": result}));
    }
}

impl Drop for Client<'_> {
    fn drop(&mut self) {
        if let Some((mut child, stdout)) = self.server.take() {
            drop((child.stdin.take(), stdout));
            child.wait().unwrap();
        }
    }
}
