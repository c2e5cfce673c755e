//! A model that answers at once. It parses nothing, and its replies are made before the clock starts.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::http;
use crate::reply::{Protocol, Reply, say, sse};

type Responder = Arc<dyn Fn(&[u8]) -> Option<Reply> + Send + Sync>;

#[derive(Default)]
pub struct Log {
    /// When each request had arrived, and when its reply had been sent.
    pub exchanges: Vec<(Instant, Instant)>,
    /// When each delta of a paced reply was sent.
    pub deltas: Vec<Instant>,
    pub last_request: Vec<u8>,
    script: VecDeque<(Vec<String>, std::time::Duration)>,
    responder: Option<Responder>,
}

pub struct Model {
    pub url: String,
    pub protocol: Protocol,
    pub log: Arc<Mutex<Log>>,
}

pub fn has(bytes: &[u8], part: &str) -> bool {
    memchr::memmem::find(bytes, part.as_bytes()).is_some()
}

fn render(reply: &Reply, protocol: Protocol) -> (Vec<String>, std::time::Duration) {
    let (head, tail) = reply.events(protocol, 100);
    let pieces = head.chunks(if reply.pace.is_zero() { usize::MAX } else { 1 }).map(sse);
    (pieces.chain([sse(&tail)]).collect(), reply.pace)
}

impl Model {
    pub fn start(protocol: Protocol) -> Model {
        let log = Arc::<Mutex<Log>>::default();
        let shared = log.clone();
        let url = http::serve(move |request, stream| {
            let arrived = Instant::now();
            if !request.headers.contains_key("content-length") {
                return http::respond(stream, 404, "", b"");
            }
            let is_title = request.body.len() < 10_000 && has(&request.body, "Write a title");
            let responder = shared.lock().unwrap().responder.clone().filter(|_| !is_title);
            let given = responder.and_then(|responder| responder(&request.body)).map(|reply| render(&reply, protocol));
            let scripted = || if is_title { None } else { shared.lock().unwrap().script.pop_front() };
            let (pieces, pace) = given.or_else(scripted).unwrap_or_else(|| render(&say("ok"), protocol));
            stream.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/event-stream\r\n\r\n")?;
            let (last, earlier) = pieces.split_last().expect("a reply has an end");
            for piece in earlier {
                std::thread::sleep(pace);
                shared.lock().unwrap().deltas.extend(piece.contains("tick").then(Instant::now));
                stream.write_all(piece.as_bytes())?;
            }
            if !is_title {
                let mut log = shared.lock().unwrap();
                log.exchanges.push((arrived, Instant::now()));
                log.last_request = request.body;
            }
            stream.write_all(last.as_bytes())
        });
        Model { url, protocol, log }
    }

    /// Forgets what has passed so far.
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        let script = replies.into_iter().map(|reply| render(&reply, self.protocol)).collect();
        *self.log.lock().unwrap() = Log { script, ..Log::default() };
    }

    pub fn respond(&self, responder: impl Fn(&[u8]) -> Option<Reply> + Send + Sync + 'static) {
        self.log.lock().unwrap().responder = Some(Arc::new(responder));
    }

    /// A figure counts only if the work was done.
    #[track_caller]
    pub fn expect(&self, part: &str) {
        let request = &self.log.lock().unwrap().last_request;
        let end = String::from_utf8_lossy(&request[request.len().saturating_sub(9000)..]);
        assert!(has(request, part), "the model was not told {part:?}, but:\n{end}");
    }
}
