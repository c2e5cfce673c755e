//! Cuts stdin into messages. Nothing that a client sends ends the process, except the end of input.

use std::io::{self, BufRead, Read};

use serde_json::Value;
use tokio::sync::mpsc;

use super::message::{Dialect, Error, Id, Incoming};
use crate::text;

const MAX_FRAME_BYTES: u64 = 64 * 1024 * 1024;
const LENGTH_HEADER: &[u8] = b"content-length:";

/// Reads on a thread of its own. The channel closes at the end of input.
pub fn start(dialect: Dialect) -> mpsc::Receiver<Incoming> {
    let (frames, receiver) = mpsc::channel(16);
    std::thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        let mut deliver = |frame| frames.blocking_send(frame).map_err(|_| io::ErrorKind::BrokenPipe.into());
        let next = if dialect == Dialect::Acp { read_line } else { read_with_header };
        while next(&mut stdin, &mut deliver).is_ok() {}
    });
    receiver
}

type Deliver<'a> = &'a mut dyn FnMut(Incoming) -> io::Result<()>;

fn too_large() -> Incoming {
    Incoming::Invalid(Id::Null, Error::new(-32600, "The message is larger than the limit of 64 MiB."))
}

fn read(body: &mut [u8], parse: fn(&mut [u8]) -> serde_json::Result<Value>) -> Incoming {
    match text::check_values(body) {
        Ok(()) => parse(body).map_or_else(Incoming::unreadable, Incoming::of),
        Err(cause) => Incoming::Invalid(Id::Null, Error::new(-32600, format!("The message is too large: {cause}."))),
    }
}

/// Empty for a line past the limit, which it refuses.
fn next_line(input: &mut dyn BufRead, deliver: Deliver) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    match input.take(MAX_FRAME_BYTES).read_until(b'\n', &mut line)? as u64 {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        MAX_FRAME_BYTES if !line.ends_with(b"\n") => {
            deliver(too_large())?;
            input.skip_until(b'\n').map(|_| Vec::new())
        }
        _ => Ok(line),
    }
}

pub fn read_line(input: &mut dyn BufRead, deliver: Deliver) -> io::Result<()> {
    let mut line = next_line(input, deliver)?;
    if line.trim_ascii().is_empty() {
        return Ok(());
    }
    deliver(read(&mut line, |line| serde_json::from_slice(line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line))))
}

pub fn read_with_header(input: &mut dyn BufRead, deliver: Deliver) -> io::Result<()> {
    let (mut length, mut has_header) = (None, false);
    loop {
        let line = next_line(input, deliver)?.to_ascii_lowercase();
        if line.trim_ascii().is_empty() {
            break;
        }
        has_header = true;
        // After a wrong length, the next header follows the rest of that body on one line.
        if let Some(at) = memchr::memmem::rfind(&line, LENGTH_HEADER) {
            length = String::from_utf8_lossy(&line[at + LENGTH_HEADER.len()..]).trim().parse::<u64>().ok();
        }
    }
    match length {
        None if has_header => deliver(Incoming::unreadable("there is no Content-Length")),
        None => Ok(()),
        Some(length) if length > MAX_FRAME_BYTES => {
            deliver(too_large())?;
            io::copy(&mut input.take(length), &mut io::sink()).map(drop)
        }
        Some(length) => {
            let mut body = vec![0; length as usize];
            input.read_exact(&mut body)?;
            deliver(read(&mut body, |body| {
                serde_json::from_slice(body).or_else(|_| serde_json::from_slice(mend(body)))
            }))
        }
    }
}

/// A buffer can hold a stray byte or half a surrogate pair. Losing its change would put every later position out,
/// so each is replaced by a character of the same width.
fn mend(body: &mut [u8]) -> &[u8] {
    let mut at = 0;
    while let Err(error) = str::from_utf8(&body[at..]) {
        at += error.valid_up_to();
        body[at] = b'?';
    }
    let unit = |bytes: &[u8]| u16::from_str_radix(str::from_utf8(bytes.strip_prefix(b"\\u")?.get(..4)?).ok()?, 16).ok();
    let mut at = 0;
    while let Some(next) = body.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += next;
        match unit(&body[at..]) {
            Some(0xd800..0xdc00) if matches!(unit(&body[at + 6..]), Some(0xdc00..0xe000)) => at += 6,
            Some(0xd800..0xe000) => body[at..at + 6].copy_from_slice(b"\\ufffd"),
            _ => {}
        }
        at += 2;
    }
    body
}
