//! `--json`: one event to a line. These shapes are documented, so they are written out here and not derived.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Display, prompt};
use crate::api::types::Ending;
use crate::cli::output::print;
use crate::engine::{Engine, Session};
use crate::session::{Answer, Detail, Diff, Event, Live, Outcome, Record, SessionId, SessionState};

pub struct Json {
    engine: Arc<Engine>,
    session: Session,
}

impl Json {
    pub fn new(engine: Arc<Engine>, session: Session) -> Json {
        emit(json!({"type": "session", "id": session.id}));
        Json { engine, session }
    }
}

impl Display for Json {
    fn event(&mut self, session: &SessionId, event: &Event) -> bool {
        let events = match event {
            Event::Live(Live::Text { text, .. }) => vec![json!({"type": "text", "text": text})],
            Event::Live(Live::Reasoning { text, .. }) => vec![json!({"type": "reasoning", "text": text})],
            Event::Live(Live::Notice { level, text }) => vec![json!({"type": "notice", "level": level, "text": text})],
            Event::Stored { record, .. } => stored(record),
            Event::Asked(ask) => {
                let (answer, text) = prompt::unattended(ask);
                let kind = if answer == Answer::Later { "question" } else { "refused" };
                self.engine.asks.answer(&ask.id, answer);
                vec![json!({"type": kind, "call": ask.call, "text": text})]
            }
            _ => Vec::new(),
        };
        events.into_iter().all(|mut event| {
            if *session != self.session.id {
                event["subagent"] = json!(session);
            }
            emit(event)
        })
    }

    fn end(&mut self, outcome: &Outcome) {
        end(Some(self.session.state()), outcome);
    }
}

fn stored(record: &Record) -> Vec<Value> {
    match record {
        Record::Reply(reply) => {
            let calls = reply.calls().map(|call| {
                let input: Option<Value> = serde_json::from_str(&call.arguments).ok();
                json!({"type": "tool_call", "call": call.id, "tool": call.name, "title": call.card.title, "input": input})
            });
            calls.collect()
        }
        Record::Said { text, .. } => vec![json!({"type": "text", "text": text})],
        Record::TaskStarted(task) => {
            vec![json!({"type": "task", "call": task.call, "id": task.child, "agent": task.agent, "title": task.title})]
        }
        Record::Result(result) => {
            let mut event = json!({"type": "tool_result", "call": result.call, "failed": result.failed, "text": result.output.text});
            let diff = |diff: &Diff| json!({"path": diff.path.to_string_lossy(), "old": diff.old, "new": diff.new, "first_line": diff.first_line});
            match &result.output.detail {
                Some(Detail::Diff(only)) => event["diff"] = diff(only),
                Some(Detail::Diffs(all)) => event["diffs"] = all.iter().map(diff).collect(),
                Some(Detail::Exit { code, .. }) => event["exit_code"] = json!(code),
                None => {}
            }
            vec![event]
        }
        _ => Vec::new(),
    }
}

pub fn end(state: Option<SessionState>, outcome: &Outcome) {
    let error = if let Outcome::Failed(failure) = outcome { Some(&failure.message) } else { None };
    let (usage, cost) = state.map(|state| (state.usage, state.cost)).unwrap_or_default();
    emit(json!({"type": "end", "outcome": Ending::from(outcome), "error": error, "usage": usage, "cost": cost}));
}

fn emit(event: Value) -> bool {
    print(&format!("{event}\n"))
}
