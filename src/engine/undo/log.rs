//! The landmarks of a session's log: its prompts, and what it did to files after each.

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::report;
use super::rewind::Target;
use crate::engine::Engine;
use crate::session::{Change, Failure, Prompt, Record, SessionState, Standpoint, Undone};
use crate::undo::Tie;

pub struct Log {
    pub state: SessionState,
    marks: Vec<(u64, Arc<Record>)>,
}

/// A prompt that the user gave the model, and that has not been undone.
#[derive(Clone, Copy)]
pub struct Point<'a> {
    pub position: u64,
    /// Where its changes to files begin. A slash command's splices run before its prompt is stored.
    pub start: u64,
    pub prompt: &'a Prompt,
    /// False for one that joined a running turn.
    pub starts_turn: bool,
}

/// The changes in a stretch of the log that are still in effect.
#[derive(Default)]
pub struct Effects {
    pub changes: Vec<Change>,
    /// The files that someone else may have been the one to change.
    pub doubtful: HashSet<PathBuf>,
    /// The files of turns that left the conversation without them.
    pub spared: HashSet<PathBuf>,
    pub ties: Vec<Tie>,
    pub gaps: Vec<String>,
}

impl Log {
    pub async fn read(engine: &Engine, state: SessionState) -> Result<Log, Failure> {
        let kinds = &["prompt", "turn_ended", "todos", "compacted", "watching", "changed", "replaced", "rewound"];
        Ok(Log { marks: engine.store.marks(&state.id, kinds).await?, state })
    }

    /// Enough for `pending` alone.
    pub async fn read_changes(engine: &Engine, state: SessionState) -> Result<Log, Failure> {
        Ok(Log { marks: engine.store.marks(&state.id, &["changed", "reviewed"]).await?, state })
    }

    pub fn at(&self, seq: u64) -> Option<&Record> {
        self.marks.iter().find(|(at, _)| *at == seq).map(|(_, record)| &**record)
    }

    fn visible(&self) -> impl DoubleEndedIterator<Item = (u64, &Record)> {
        self.marks.iter().filter(|(seq, _)| !self.state.undone.hides(*seq)).map(|(seq, record)| (*seq, &**record))
    }

    fn in_effect(&self) -> impl Iterator<Item = (u64, &Record)> {
        let is_reverted = |seq: &u64| self.state.undone.reverted.iter().any(|range| range.contains(seq));
        self.marks.iter().filter(move |(seq, _)| !is_reverted(seq)).map(|(seq, record)| (*seq, &**record))
    }

    pub fn points(&self) -> Vec<Point<'_>> {
        let (mut points, mut is_in_turn, mut turn_start) = (Vec::new(), false, 0);
        for (position, record) in self.visible() {
            match record {
                Record::Prompt(prompt) if prompt.is_model_work() => {
                    let starts_turn = !std::mem::replace(&mut is_in_turn, true);
                    let start = if starts_turn && prompt.expansion.is_some() { turn_start } else { position };
                    points.push(Point { position, start, prompt, starts_turn });
                }
                Record::TurnEnded { .. } | Record::Rewound(_) => (is_in_turn, turn_start) = (false, position + 1),
                _ => {}
            }
        }
        points
    }

    pub fn point(&self, target: Target) -> Result<Point<'_>, Failure> {
        match target {
            Target::Position(position) => {
                let found = self.points().into_iter().find(|point| point.position == position);
                found.ok_or_else(|| Failure::invalid("The conversation has no such prompt."))
            }
            Target::Number(number) => report::numbered(&self.points(), number),
            Target::LastTurn | Target::Redo => {
                self.last_turn().ok_or_else(|| Failure::invalid("There is no prompt yet."))
            }
        }
    }

    pub fn last_turn(&self) -> Option<Point<'_>> {
        self.points().into_iter().rfind(|point| point.starts_turn)
    }

    /// From a prompt to the start of the next turn, or else the whole log.
    pub fn turn(&self, target: Option<Target>) -> Result<Range<u64>, Failure> {
        let Some(target) = target else { return Ok(0..u64::MAX) };
        let first = self.point(target)?;
        let next = self.points().into_iter().find(|point| point.starts_turn && point.position > first.position);
        Ok(first.start..next.map_or(u64::MAX, |next| next.start))
    }

    /// All that the session has done to files, less what the user has reverted.
    pub fn net_changes(&self) -> Vec<Change> {
        let changes = self.in_effect().flat_map(|(_, record)| match record {
            Record::Changed(changed) => &changed.changes[..],
            Record::Replaced(changes) => changes,
            _ => &[],
        });
        changes.cloned().collect()
    }

    pub fn effects(&self, stretch: Range<u64>) -> Effects {
        let (mut effects, mut unfinished) = (Effects::default(), HashSet::new());
        for (seq, record) in self.in_effect().filter(|(seq, _)| stretch.contains(seq)) {
            match record {
                Record::Watching(command) => drop(unfinished.insert(command)),
                Record::Changed(changed) => {
                    changed.command.iter().for_each(|command| _ = unfinished.remove(command));
                    effects.changes.extend(changed.changes.iter().cloned());
                    effects.ties.push(Tie::of(&changed.changes));
                    effects.spared.extend(
                        changed
                            .changes
                            .iter()
                            .filter(|_| self.state.undone.hides(seq))
                            .map(|change| change.path.clone()),
                    );
                    effects.doubtful.extend(
                        changed.changes.iter().filter(|_| changed.is_doubtful).map(|change| change.path.clone()),
                    );
                    for gap in &changed.gaps {
                        effects.gaps.extend((!effects.gaps.contains(gap)).then(|| gap.clone()));
                    }
                }
                _ => {}
            }
        }
        if !unfinished.is_empty() {
            effects.gaps.push("Sculler did not see the end of a command, so what that changed is not covered.".into());
        }
        effects
    }

    /// The changes that the user has neither kept nor reverted.
    pub fn pending(&self) -> Vec<Change> {
        let mut pending: Vec<Change> = Vec::new();
        for (_, record) in self.in_effect() {
            match record {
                Record::Changed(changed) => pending.extend(changed.changes.iter().cloned()),
                Record::Reviewed(left) => {
                    let reviewed: HashSet<&PathBuf> = left.iter().map(|change| &change.path).collect();
                    pending.retain(|change| !reviewed.contains(&change.path));
                    pending.extend(left.iter().cloned());
                }
                _ => {}
            }
        }
        pending
    }

    pub fn standpoint(&self) -> Standpoint {
        Standpoint {
            undone: self.state.undone.clone(),
            history_after: self.state.history_after,
            todos: self.state.todos.clone(),
        }
    }

    /// Where the conversation stood just before `position`.
    pub fn standpoint_before(&self, position: u64, undone: Undone) -> Standpoint {
        let earlier = || self.visible().rev().filter(|(seq, _)| *seq < position);
        let compaction = earlier().find(|(_, record)| matches!(record, Record::Compacted(_)));
        let todos = earlier()
            .find_map(|(_, record)| if let Record::Todos(todos) = record { Some(todos.clone()) } else { None });
        Standpoint { undone, history_after: compaction.map_or(0, |(seq, _)| seq - 1), todos: todos.unwrap_or_default() }
    }
}
