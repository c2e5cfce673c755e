//! The command line.

mod args;
mod auth;
mod doctor;
mod inspect;
mod keyboard;
mod logging;
mod output;
mod rules;
mod run;
mod sessions;
mod setup;
mod undo;

use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, Parser};

use args::{Arguments, Command};
use output::{say, warn};

use crate::config::Dirs;
use crate::engine::{Engine, Workspace};
use crate::session::{Failure, FailureKind, Outcome};

pub fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Reap { marker, scratch } => {
            crate::host::reaper::run(&marker, &scratch);
            Ok(Outcome::Done)
        }
        command => start(command),
    };
    let outcome = outcome.unwrap_or_else(Outcome::Failed);
    if let Outcome::Failed(failure) = &outcome {
        warn(failure);
    }
    ExitCode::from(exit_code(&outcome))
}

fn exit_code(outcome: &Outcome) -> u8 {
    match outcome {
        Outcome::Done => 0,
        Outcome::Failed(Failure { kind: FailureKind::Provider | FailureKind::Internal, .. }) => 1,
        Outcome::Failed(_) => 2,
        Outcome::Refused => 3,
        Outcome::MaxTokens | Outcome::MaxSteps => 4,
        Outcome::Declined => 5,
        Outcome::Cancelled => 130,
    }
}

fn start(command: Command) -> Result<Outcome, Failure> {
    let dirs = Dirs::from_env().map_err(Failure::internal)?;
    logging::start(dirs.logs());
    let approves_all = match &command {
        Command::Acp { approval, .. } | Command::Lsp { approval, .. } => approval.approve_all,
        Command::Run(options) => options.approval.approve_all,
        _ => false,
    };
    // One thread is enough for the waiting, and starts faster than many. Heavy work goes to the blocking pool.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Failure::internal)?;
    let outcome = runtime.block_on(dispatch(Engine::new(dirs, approves_all), command));
    runtime.shutdown_background();
    crate::engine::take_notices().iter().for_each(warn);
    outcome
}

async fn dispatch(engine: Arc<Engine>, command: Command) -> Result<Outcome, Failure> {
    match command {
        Command::Acp { login: true, .. } => auth::login(&engine, None).await?,
        Command::Acp { .. } => crate::acp::serve(engine).await.map_err(Failure::internal)?,
        Command::Lsp { .. } => crate::lsp::serve(engine).await.map_err(Failure::internal)?,
        Command::Run(options) => return run::run(engine, options).await,
        Command::Undo(command) => return undo::run(&engine, command).await,
        Command::Auth(command) => auth::run(&engine, command).await?,
        Command::Sessions(command) => sessions::run(&engine, command).await?,
        Command::Models { refresh } => inspect::models(&engine, refresh).await?,
        Command::Agents => inspect::agents(&*here(&engine)?).await?,
        Command::Config(command) => inspect::config(&*here(&engine)?, command).await?,
        Command::Permissions(command) => rules::permissions(&*here(&engine)?, command).await?,
        Command::Trust { yes, revoke } => return rules::trust(&*here(&engine)?, yes, revoke).await,
        Command::Setup(options) => setup::run(&options).await?,
        Command::Doctor => doctor::run(&engine).await?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "sculler", &mut script);
            say(String::from_utf8_lossy(&script));
        }
        Command::Reap { .. } => {}
    }
    Ok(Outcome::Done)
}

/// The workspace of the current folder.
fn here(engine: &Engine) -> Result<Arc<Workspace>, Failure> {
    engine.workspace(
        &std::env::current_dir()
            .map_err(|error| Failure::invalid(format!("Cannot use the current folder: {error}")))?,
    )
}
