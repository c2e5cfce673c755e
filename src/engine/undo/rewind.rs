//! Goes back to a prompt, and forward again.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::log::{Effects, Log};
use super::report;
use crate::engine::{Engine, Session};
use crate::host::Folders;
use crate::session::{
    Ask, AskId, CallKind, Card, Change, Changed, Confirmation, Failure, Record, Rewound, Standpoint, Subject, Version,
    typed_text,
};
use crate::text;
use crate::undo::{Chains, Restored, Tie, chains};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    LastTurn,
    /// The prompt at this position in the log.
    Position(u64),
    /// The conversation's prompt with this number, from 1.
    Number(usize),
    Redo,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Scope {
    #[default]
    Both,
    Files,
    Conversation,
}

pub struct Rewind {
    pub target: Target,
    pub scope: Scope,
    /// Files and folders to leave as they are.
    pub keep: Vec<String>,
    pub is_confirmed: bool,
}

impl Rewind {
    pub fn to(target: Target, scope: Scope) -> Rewind {
        Rewind { target, scope, keep: Vec::new(), is_confirmed: false }
    }
}

pub struct Outcome {
    /// Markdown.
    pub message: String,
    /// What the user had typed, if it has left the conversation.
    pub prompt: Option<String>,
    /// False if there was nothing to do, the user said no, or a file had to be left alone.
    pub is_whole: bool,
}

impl Outcome {
    fn nothing(message: &str) -> Outcome {
        Outcome { message: message.into(), prompt: None, is_whole: false }
    }
}

/// The caller holds the session, and no subagent is at work.
pub(super) async fn rewind(
    engine: &Engine,
    session: &Session,
    rewind: Rewind,
    cancel: &CancellationToken,
) -> Result<Outcome, Failure> {
    let (log, folders) = (Log::read(engine, session.state()).await?, engine.folders(session));
    let point = match rewind.target {
        Target::Redo => return redo(engine, session, &log, &folders, cancel).await,
        Target::LastTurn if log.last_turn().is_none() => return Ok(Outcome::nothing("There is nothing to undo.")),
        target => log.point(target)?,
    };
    let (has_files, has_conversation) = (rewind.scope != Scope::Conversation, rewind.scope != Scope::Files);
    let mut effects = log.effects(if has_files { point.start..u64::MAX } else { 0..0 });
    let mut chains = chains(std::mem::take(&mut effects.changes));
    for kept in &rewind.keep {
        let (real, before) = (folders.locate(kept).real, chains.len());
        chains.retain(|path, _| !path.starts_with(&real));
        if chains.len() == before {
            return Err(Failure::invalid(format!(
                "Nothing was undone: {} is not among the files that would be.",
                text::code(kept)
            )));
        }
    }
    if chains.is_empty() && !has_conversation {
        return Ok(Outcome::nothing(&report::outcome(
            "There is no change to a file to take back.".into(),
            &Restored::default(),
            &effects.gaps,
            &folders,
        )));
    }
    if let Some(ask) =
        confirmation(session, &chains, &effects, &folders).filter(|_| !rewind.is_confirmed && !engine.approves_all)
    {
        let asked = cancel.run_until_cancelled(engine.asks.ask(ask)).await;
        if !asked.is_some_and(|answer| answer.is_yes()) {
            return Ok(Outcome::nothing(
                "Nothing was undone. To leave some files as they are, name them: `/undo keep <path>`.",
            ));
        }
    }

    let restored = engine.journal(session).take_back(&chains, &effects.ties, &folders, cancel).await?;
    if restored.has_failed() {
        let heading = "Nothing was undone. `/undo conversation` takes back the messages alone.";
        return Ok(Outcome::nothing(&report::outcome(heading.into(), &restored, &effects.gaps, &folders)));
    }
    let (from, own_seq) = (log.standpoint(), session.state().seq + 1);
    let mut undone = from.undone.clone();
    undone.reverted.extend(has_files.then_some(point.start..own_seq));
    undone.hidden.extend(has_conversation.then_some(point.position..own_seq));
    let to = if has_conversation {
        log.standpoint_before(point.position, undone)
    } else {
        Standpoint { undone, ..from.clone() }
    };
    let rewound = Rewound { from, to, changes: restored.changes.clone(), is_redo: false };
    // What could not be taken back is still the session's: to review, and to undo with the turn before.
    let left = restored.skipped.iter().map(|(path, _)| &chains[path]).filter(|chain| is_restorable(chain));
    let left = Changed {
        changes: left.flatten().cloned().collect(),
        is_doubtful: restored.skipped.iter().any(|(path, _)| effects.doubtful.contains(path)),
        ..Changed::default()
    };
    session.commit(vec![Arc::new(Record::Rewound(Box::new(rewound))), Arc::new(Record::Changed(left))]).await?;

    let typed = typed_text(&point.prompt.parts);
    let what = match rewind.scope {
        Scope::Both => "Went back to before",
        Scope::Files => "Kept the conversation, and took the files back to before",
        Scope::Conversation => "Kept the files, and took the conversation back to before",
    };
    let heading = format!("{what} {}.", text::code(&text::headline(&typed, 80)));
    if has_conversation {
        let left = restored.skipped.iter().map(|(path, _)| path);
        tell_model(
            session,
            "The user took back a turn of yours, but these files are still as it left them",
            left,
            &folders,
        );
    } else {
        tell_model(
            session,
            "The user took back your changes to these files. Read them again before you rely on them",
            restored.files(),
            &folders,
        );
    }
    let heading = if has_files && chains.is_empty() { heading + " There was no file to restore." } else { heading };
    let advice = if restored.skipped.is_empty() {
        ""
    } else {
        " Once you have seen to a file that was left alone, `/redo` and `/undo` try it again. `sculler recover` has the earlier versions that there are."
    };
    let message = format!(
        "{}\n\n`/redo` brings it back, until your next prompt.{advice}",
        report::outcome(heading, &restored, &effects.gaps, &folders)
    );
    Ok(Outcome { message, prompt: has_conversation.then_some(typed), is_whole: restored.skipped.is_empty() })
}

async fn redo(
    engine: &Engine,
    session: &Session,
    log: &Log,
    folders: &Folders,
    cancel: &CancellationToken,
) -> Result<Outcome, Failure> {
    let Some((seq, Record::Rewound(undo))) = log.state.undone.redo.last().and_then(|seq| Some((seq, log.at(*seq)?)))
    else {
        return Ok(Outcome::nothing(
            "There is nothing to redo. `sculler recover` has the files that an earlier undo replaced.",
        ));
    };
    let restored = engine
        .journal(session)
        .take_back(&chains(undo.changes.iter().cloned()), &[Tie::of(&undo.changes)], folders, cancel)
        .await?;
    let mut to = undo.from.clone();
    // The record after an undo repeats what that left in effect, and the originals now count again.
    to.undone.reverted.push(seq + 1..seq + 2);
    to.undone.reverted.extend(log.state.undone.reverted.iter().filter(|range| range.start > seq + 1).cloned());
    let rewound = Rewound { from: log.standpoint(), to, changes: restored.changes.clone(), is_redo: true };
    session.commit(vec![Arc::new(Record::Rewound(Box::new(rewound)))]).await?;
    if undo.from.undone.hidden == undo.to.undone.hidden {
        tell_model(session, "The user brought back your changes to these files", restored.files(), folders);
    }
    let message = report::outcome("Brought back what was undone.".into(), &restored, &[], folders);
    Ok(Outcome { message, prompt: None, is_whole: restored.skipped.is_empty() })
}

fn tell_model<'a>(session: &Session, what: &str, files: impl Iterator<Item = &'a PathBuf>, folders: &Folders) {
    let files: Vec<String> = files.map(|path| folders.show(path)).collect();
    if !files.is_empty() {
        session.tell_aside(format!("{what}:\n{}", report::capped(files).join("\n")));
    }
}

fn is_restorable(chain: &[Change]) -> bool {
    chain.iter().all(|change| {
        !change.is_folder()
            && [&change.before, &change.after].iter().all(|version| !matches!(version, Version::Uncaptured(_)))
    })
}

/// `None` if there is no doubt that the user means every file.
fn confirmation(session: &Session, chains: &Chains, effects: &Effects, folders: &Folders) -> Option<Ask> {
    let among = |unsure: &HashSet<PathBuf>| -> Vec<String> {
        chains
            .iter()
            .filter(|(path, chain)| unsure.contains(*path) && is_restorable(chain))
            .map(|(path, _)| folders.show(path))
            .collect()
    };
    let (doubtful, spared) = (among(&effects.doubtful), among(&effects.spared));
    let title = match (doubtful.len(), spared.len()) {
        (0, 0) => return None,
        (0, count) => format!("Undo {} of a later turn too?", text::count(count, "file")),
        (count, _) => format!("Undo {} that changed while a command ran?", text::count(count, "file")),
    };
    let lists = [
        (
            "These changed while a command ran. If you saved one of them just then, that looks like the command's work:",
            doubtful,
        ),
        ("You kept these when you took back only the conversation:", spared),
    ];
    let lists = lists
        .into_iter()
        .filter(|(_, files)| !files.is_empty())
        .map(|(why, files)| format!("{why}\n\n{}", report::capped(files).join("\n")));
    let confirmation = Confirmation {
        title,
        body: lists.chain(report::capped(effects.gaps.clone())).collect::<Vec<_>>().join("\n\n"),
        yes: "Undo them".into(),
        no: "Undo nothing".into(),
        unattended: "To undo them, run `sculler undo --yes`.".into(),
    };
    Some(Ask {
        id: AskId::mint(),
        session: session.id.clone(),
        call: None,
        card: Card::new(CallKind::Edit, "Undo"),
        subject: Subject::Confirmation(confirmation),
    })
}
