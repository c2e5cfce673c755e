//! `/undo`, `/redo`, `/rewind`, `/diff` and `/fork`.

use tokio_util::sync::CancellationToken;

use super::log::Log;
use super::report;
use super::review::Diff;
use super::rewind::{self, Rewind, Scope, Target};
use crate::agent::command::{Review, split_arguments};
use crate::engine::{Engine, Session};
use crate::session::Failure;
use crate::text;

/// A reply is stored, and drawn as one message.
const MAX_SHOWN_DIFF_BYTES: usize = 100 * 1024;

/// Runs inside a turn, and returns what to tell the user. `is_idle` says that the model has nothing left to do in it.
pub async fn run_command(
    engine: &Engine,
    session: &Session,
    command: Review,
    raw: &str,
    is_idle: bool,
    cancel: &CancellationToken,
) -> Result<String, Failure> {
    let words = split_arguments(raw);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let (number, rest) = match words.first().and_then(|word| word.parse().ok()) {
        Some(number) => (Some(number), &words[1..]),
        None => (None, &words[..]),
    };
    let rewind = match (command, number, rest) {
        (Review::Diff, None, [] | ["all"]) => return diff(engine, session, None).await,
        (Review::Diff, Some(number), []) => return diff(engine, session, Some(Target::Number(number))).await,
        (Review::Diff, None, ["last"]) => return diff(engine, session, Some(Target::LastTurn)).await,
        (Review::Diff, ..) => {
            return Ok("Use `/diff` for the whole session, `/diff last`, or `/diff 3` for the turn of prompt 3.".into());
        }
        (Review::Fork, _, []) => return fork(engine, session, number).await,
        (Review::Fork, ..) => {
            return Ok("Use `/fork` for the whole conversation, or `/fork 3` for what came before prompt 3.".into());
        }
        (Review::Redo, None, []) => Some(Rewind::to(Target::Redo, Scope::Both)),
        (Review::Redo, ..) => return Ok("`/redo` takes no arguments.".into()),
        (Review::Undo, None, options) => parse(Target::LastTurn, options),
        (Review::Rewind, Some(number), options) => parse(Target::Number(number), options),
        _ => None,
    };
    match rewind {
        None => Ok(format!(
            "{}\n\n`/undo` takes back the last turn, and `/rewind 2` goes back to before prompt 2. After either, `files` or \
             `conversation` takes back only that, and `keep` with some paths leaves those alone.",
            engine.prompts(session).await?
        )),
        Some(_) if !is_idle || session.services.has_subagents() => {
            Ok("Nothing was undone, as the session is at work. Stop it first, or wait for it to end.".into())
        }
        Some(rewind) => rewind::rewind(engine, session, rewind, cancel).await.map(|outcome| outcome.message),
    }
}

fn parse(target: Target, options: &[&str]) -> Option<Rewind> {
    let (scope, options) = match options {
        ["files", rest @ ..] => (Scope::Files, rest),
        ["conversation", rest @ ..] => (Scope::Conversation, rest),
        ["both", rest @ ..] | rest => (Scope::Both, rest),
    };
    match options {
        [] => Some(Rewind::to(target, scope)),
        ["keep", paths @ ..] if !paths.is_empty() => Some(Rewind {
            keep: paths.iter().map(|path| path.trim_start_matches('@').to_owned()).collect(),
            ..Rewind::to(target, scope)
        }),
        _ => None,
    }
}

impl Engine {
    /// The conversation's prompts, as a numbered list.
    pub async fn prompts(&self, session: &Session) -> Result<String, Failure> {
        let list = report::prompts(&Log::read(self, session.state()).await?.points());
        Ok(if list.is_empty() { "There is no prompt yet.".into() } else { list })
    }
}

async fn diff(engine: &Engine, session: &Session, turn: Option<Target>) -> Result<String, Failure> {
    let Diff { text: diff, gaps } = engine.diff(session, turn).await?;
    let shown = match diff.len() {
        0 => "No file was changed.".into(),
        1..=MAX_SHOWN_DIFF_BYTES => text::fenced("diff", &diff),
        _ => format!(
            "{}\n\nThat is its first 100 KiB. `sculler diff` prints more.",
            text::fenced("diff", text::head(&diff, MAX_SHOWN_DIFF_BYTES))
        ),
    };
    Ok([shown].into_iter().chain(report::caveats(&gaps)).collect::<Vec<_>>().join("\n\n"))
}

async fn fork(engine: &Engine, session: &Session, number: Option<usize>) -> Result<String, Failure> {
    let id = engine.fork(&session.id, number.map(Target::Number)).await?;
    Ok(format!("Forked as `{id}`. It is first in the list of sessions after this one, and works on the same files."))
}
