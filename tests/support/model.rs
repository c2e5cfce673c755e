//! A scripted provider that speaks all three protocols, refuses what the real ones refuse, and checks that
//! each request extends the one before it.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;

use super::http::{self, HttpRequest};
use super::reply::{Protocol, Reply, Then, fail, say, sse};
use super::request::Request;

const MAX_REQUESTS: usize = 300;

type Responder = Arc<dyn Fn(&Request) -> Option<Reply> + Send + Sync>;

#[derive(Default)]
struct State {
    script: VecDeque<Reply>,
    responder: Option<Responder>,
    requests: Vec<Request>,
    /// Requests before this one need not be extended.
    last_reset: usize,
    allows_resets: bool,
    faults: Vec<String>,
    title: Option<String>,
    title_requests: Vec<Request>,
}

pub struct Model {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Model {
    pub fn start() -> Model {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        Model { url: http::serve(move |request, stream| exchange(&shared, request, stream)), state }
    }

    /// The replies to the next requests. After them the model says "ok".
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state.lock().unwrap().script.extend(replies);
    }

    /// Gets the first say on each request.
    pub fn respond(&self, responder: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) {
        self.state.lock().unwrap().responder = Some(Arc::new(responder));
    }

    /// The next request may start afresh.
    pub fn expect_reset(&self) {
        let mut state = self.state.lock().unwrap();
        state.last_reset = state.requests.len();
    }

    /// For a turn with a reset in the middle of it.
    pub fn allow_resets(&self) {
        self.state.lock().unwrap().allows_resets = true;
    }

    /// Without this, a request for a title fails. Such requests are kept apart from the rest.
    pub fn give_title(&self, title: &str) {
        self.state.lock().unwrap().title = Some(title.into());
    }

    pub fn title_requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().title_requests.clone()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn last(&self) -> Request {
        self.state.lock().unwrap().requests.last().cloned().expect("the model got a request")
    }

    pub fn last_result(&self) -> String {
        self.last().results().pop().expect("the model got a tool result")
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        let faults = std::mem::take(&mut self.state.lock().unwrap().faults);
        assert!(faults.is_empty() || std::thread::panicking(), "{faults:#?}");
    }
}

fn exchange(state: &Mutex<State>, raw: HttpRequest, stream: &mut TcpStream) -> io::Result<()> {
    let protocol = match raw.path.rsplit('/').next() {
        Some("messages") => Protocol::Anthropic,
        Some("responses") => Protocol::Responses,
        Some("completions") => Protocol::Chat,
        _ => return http::respond(stream, 404, "", b""),
    };
    let request = Request { protocol, headers: raw.headers, body: serde_json::from_slice(&raw.body)? };
    stream.set_nonblocking(true)?;
    let is_abandoned = !stream.peek(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock);
    stream.set_nonblocking(false)?;
    let reply = choose(state, &request, is_abandoned);
    if let Some((status, headers, body)) = &reply.failure {
        return http::respond(
            stream,
            *status,
            &format!("content-type: application/json\r\n{headers}"),
            body.to_string().as_bytes(),
        );
    }
    stream.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/event-stream\r\n\r\n")?;
    if let Some(raw) = &reply.raw {
        return stream.write_all(raw.as_bytes());
    }
    let (head, tail) = reply.events(protocol, raw.body.len() / 4);
    for events in head.chunks(if reply.pace.is_zero() { 100 } else { 1 }) {
        std::thread::sleep(reply.pace);
        stream.write_all(sse(events).as_bytes())?;
    }
    match &reply.then {
        Then::Finish => {}
        Then::FinishAfter(gate) => assert!(gate.wait(), "the gate stayed shut"),
        Then::Drop => return Ok(()),
        Then::Stall(hung_up) => {
            while stream.write_all(b": keep-alive\n\n").is_ok() {
                std::thread::sleep(Duration::from_millis(10));
            }
            hung_up.open();
        }
    }
    stream.write_all(sse(&tail).as_bytes())
}

fn choose(state: &Mutex<State>, request: &Request, is_abandoned: bool) -> Reply {
    if request.system().starts_with("Write a title") {
        let mut state = state.lock().unwrap();
        state.title_requests.push(request.clone());
        return state.title.as_deref().map_or_else(|| fail(400, "", json!("no title")), say);
    }
    let responder = {
        let mut state = state.lock().unwrap();
        let runaway = (state.requests.len() > MAX_REQUESTS).then(|| "the script never ends".into());
        if let Some(fault) = request.fault().or(runaway) {
            state.faults.push(format!("{:?} refuses this request: {fault}", request.protocol));
            return fail(400, "", json!({"message": fault}));
        }
        // A conversation is known by its first words.
        let opening = request.user_texts().into_iter().next();
        let earlier =
            state.requests[state.last_reset..].iter().rfind(|earlier| earlier.user_texts().first() == opening.as_ref());
        // Each connection has a thread, so a cancelled request can come up after the one that followed it.
        if is_abandoned && earlier.is_some_and(|later| later.extends(request) && !request.extends(later)) {
            return say("");
        }
        if let Some(earlier) = earlier.filter(|earlier| !state.allows_resets && !request.extends(earlier)) {
            let fault = format!("this request\n{}\ndoes not extend\n{}", request.body, earlier.body);
            state.faults.push(fault);
        }
        state.requests.push(request.clone());
        state.responder.clone()
    };
    let scripted = || state.lock().unwrap().script.pop_front();
    responder.and_then(|responder| responder(request)).or_else(scripted).unwrap_or_else(|| say("ok"))
}
