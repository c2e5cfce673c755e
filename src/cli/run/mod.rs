//! `sculler run`: one prompt, for a terminal or a script.

mod json;
pub(super) mod prompt;
mod terminal;

use std::io::{IsTerminal, Read};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::timeout;

use super::args::RunOptions;
use super::here;
use super::output::warn;
use crate::engine::{Choice, Engine, Given, Outgoing, Session};
use crate::host;
use crate::session::{Delivery, Event, Failure, Input, Live, Outcome, Part, Record, SessionId};
use crate::text;

/// The engine refuses more than 4 MiB of text, which UTF-16 takes twice the bytes for.
const MAX_PIPED_BYTES: u64 = 8 * 1024 * 1024 + 4;

trait Display: Send {
    /// False if nobody is reading any more.
    fn event(&mut self, session: &SessionId, event: &Event) -> bool;

    fn end(&mut self, outcome: &Outcome);
}

pub async fn run(engine: Arc<Engine>, options: RunOptions) -> Result<Outcome, Failure> {
    let outcome = converse(&engine, &options).await;
    if let (Err(failure), true) = (&outcome, options.json) {
        json::end(None, &Outcome::Failed(failure.clone()));
    }
    engine.shutdown().await;
    outcome
}

async fn converse(engine: &Arc<Engine>, options: &RunOptions) -> Result<Outcome, Failure> {
    let input = Input::new(Delivery::Queue, parts(&options.prompt).await?);
    let session = open(engine, options).await?;
    let choices = [options.agent.clone().map(Choice::Agent), options.model.clone().map(Choice::Model)];
    session.configure_all(choices.into_iter().flatten().collect()).await?;
    let terminated = host::termination().map_err(Failure::internal)?;

    session.submit(input).await?;

    let display: Box<dyn Display> = match options.json {
        true => Box::new(json::Json::new(engine.clone(), session.clone())),
        false => Box::new(terminal::Terminal::new(engine.clone(), &session)),
    };
    let mut ended = follow(engine.clone(), session.clone(), display);
    tokio::select! {
        outcome = &mut ended => outcome.map_err(Failure::internal),
        () = terminated => {
            engine.close(&session.id).await;
            // The display may be waiting for the keyboard, and never get to the end.
            let _ = timeout(Duration::from_millis(200), ended).await;
            Ok(Outcome::Cancelled)
        }
    }
}

async fn open(engine: &Arc<Engine>, options: &RunOptions) -> Result<Session, Failure> {
    if options.session.is_none() && !options.resume {
        return engine.create(&here(engine)?.cwd, Given::default()).await;
    }
    let id = super::sessions::named_or_latest(engine, options.session.as_deref()).await?;
    let stored_cwd = engine.state(&id).await?.cwd;
    if stored_cwd.is_dir() {
        return engine.open(&id, None, Given::default()).await;
    }
    let cwd = here(engine)?.cwd.clone();
    let session = engine.open(&id, Some(&cwd), Given::default()).await?;
    warn(format!("{} no longer exists. Session {id} moved to {}.", stored_cwd.display(), cwd.display()));
    Ok(session)
}

async fn parts(words: &[String]) -> Result<Vec<Part>, Failure> {
    let piped = if std::io::stdin().is_terminal() { String::new() } else { read_piped().await? };
    let texts = [words.join(" "), piped].into_iter().filter(|text| !text.trim().is_empty());
    let parts: Vec<Part> = texts.map(Part::Text).collect();
    if parts.is_empty() {
        Err(Failure::invalid("Give a prompt, as in `sculler run \"fix the failing test\"`."))
    } else {
        Ok(parts)
    }
}

async fn read_piped() -> Result<String, Failure> {
    let mut reading = std::pin::pin!(host::blocking(|| {
        let mut bytes = Vec::new();
        std::io::stdin().take(MAX_PIPED_BYTES).read_to_end(&mut bytes).map(|_| text::decode(&bytes).into_owned())
    }));
    let read = match timeout(Duration::from_secs(3), &mut reading).await {
        Ok(read) => read,
        Err(_) => {
            warn("Waiting for the end of piped input. If there is none, add `< /dev/null`.");
            reading.await
        }
    };
    read.map_err(|error| Failure::invalid(format!("Cannot read the piped input: {error}")))
}

/// Shows events on a thread of its own, since a pipe or the keyboard can block, until the session has nothing left to do.
fn follow(engine: Arc<Engine>, session: Session, mut display: Box<dyn Display>) -> oneshot::Receiver<Outcome> {
    let (done, ended) = oneshot::channel();
    std::thread::spawn(move || {
        let mut outcome = Outcome::Done;
        for item in std::iter::from_fn(|| engine.outbox.take()).flatten() {
            let Outgoing::Event(source, event) = item else { continue };
            if !display.event(&source, &event) {
                session.cancel();
            }
            match event {
                // A later turn that goes well does not undo a failure, nor a refusal in a subagent.
                Event::Stored { record, .. } => {
                    if let Record::TurnEnded { outcome: latest, .. } = &*record
                        && outcome == Outcome::Done
                        && (source == session.id || *latest == Outcome::Refused)
                    {
                        outcome = latest.clone();
                    }
                }
                _ if source != session.id => {}
                Event::Live(Live::Aborted { failure, .. }) => outcome = failure.into(),
                Event::Idle => break,
                _ => {}
            }
        }
        display.end(&outcome);
        let _ = done.send(outcome);
    });
    ended
}
