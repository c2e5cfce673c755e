//! Undo, redo, rewind, diff, fork and recovery, from the command line.

use std::io::Write;
use std::sync::Arc;

use super::args::{Taking, UndoCommand, Which};
use super::keyboard::Keyboard;
use super::output::{print, say, table, warn};
use super::run::prompt;
use crate::engine::undo::{Rewind, Scope, Target};
use crate::engine::{Engine, Outgoing, Session};
use crate::session::{Event, Failure, Outcome};

pub async fn run(engine: &Arc<Engine>, command: UndoCommand) -> Result<Outcome, Failure> {
    let outcome = dispatch(engine, command).await;
    engine.shutdown().await;
    outcome
}

async fn dispatch(engine: &Arc<Engine>, command: UndoCommand) -> Result<Outcome, Failure> {
    match command {
        UndoCommand::Undo { which, taking } => return rewind(engine, which, taking.of(Target::LastTurn)).await,
        UndoCommand::Redo { which } => return rewind(engine, which, Rewind::to(Target::Redo, Scope::Both)).await,
        UndoCommand::Rewind { which, prompt: Some(number), taking } => {
            return rewind(engine, which, taking.of(Target::Number(number))).await;
        }
        UndoCommand::Rewind { which, prompt: None, .. } => say(engine.prompts(&open(engine, which).await?).await?),
        UndoCommand::Diff { which, prompt, last } => {
            let session = open(engine, which).await?;
            let turn = prompt.map(Target::Number).or(last.then_some(Target::LastTurn));
            print(&engine.diff(&session, turn).await?.text);
        }
        UndoCommand::Fork { which, prompt } => {
            let session = open(engine, which).await?;
            say(engine.fork(&session.id, prompt.map(Target::Number)).await?);
        }
        UndoCommand::Recover { which, number } => recover(engine, &open(engine, which).await?, number).await?,
        UndoCommand::Gc { older_than } => {
            let (before, after) = engine.collect_garbage(older_than).await?;
            say(format!(
                "The undo store went from {} to {}.",
                indicatif::HumanBytes(before),
                indicatif::HumanBytes(after)
            ));
        }
    }
    Ok(Outcome::Done)
}

impl Taking {
    fn of(self, target: Target) -> Rewind {
        let scope = match (self.files, self.conversation) {
            (true, false) => Scope::Files,
            (false, true) => Scope::Conversation,
            _ => Scope::Both,
        };
        Rewind { target, scope, keep: self.keep, is_confirmed: self.yes }
    }
}

async fn open(engine: &Arc<Engine>, which: Which) -> Result<Session, Failure> {
    engine.open_for_review(&super::sessions::named_or_latest(engine, which.session.as_deref()).await?).await
}

async fn rewind(engine: &Arc<Engine>, which: Which, rewind: Rewind) -> Result<Outcome, Failure> {
    let (session, asker) = (open(engine, which).await?, engine.clone());
    std::thread::spawn(move || {
        for item in std::iter::from_fn(|| asker.outbox.take()).flatten() {
            let Outgoing::Event(_, Event::Asked(ask)) = item else { continue };
            let answer = match Keyboard::open() {
                Some(mut keyboard) => prompt::ask(&ask, &mut keyboard),
                None => {
                    let (answer, advice) = prompt::unattended(&ask);
                    warn(advice);
                    answer
                }
            };
            asker.asks.answer(&ask.id, answer);
        }
    });
    let outcome = engine.rewind(&session, rewind).await?;
    say(outcome.message.replace("`/undo keep ", "`sculler undo --keep ").replace("`/redo`", "`sculler redo`"));
    Ok(if outcome.is_whole { Outcome::Done } else { Outcome::Refused })
}

async fn recover(engine: &Engine, session: &Session, number: Option<usize>) -> Result<(), Failure> {
    let versions = engine.replaced(&session.id).await?;
    let Some(number) = number else {
        if versions.is_empty() {
            warn("No undo or revert has replaced a file in this session.");
        }
        table(
            &versions
                .iter()
                .zip(1..)
                .map(|((path, _), number): (_, usize)| vec![number.to_string(), path.display().to_string()])
                .collect::<Vec<_>>(),
        );
        return Ok(());
    };
    let (_, version) = number
        .checked_sub(1)
        .and_then(|at| versions.get(at))
        .ok_or_else(|| Failure::invalid("`sculler recover` lists no such number."))?;
    let bytes = engine.content_of(version.clone()).await?;
    if std::io::IsTerminal::is_terminal(&std::io::stdout()) {
        print(&String::from_utf8_lossy(&bytes));
        return Ok(());
    }
    std::io::stdout().write_all(&bytes).and_then(|()| std::io::stdout().flush()).map_err(Failure::internal)
}
