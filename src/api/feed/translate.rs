//! From the engine's events to the protocol's.

use super::State;
use crate::api::items;
use crate::api::types::{Channel, Event, Item, Job, JobKind, NoticeLevel, Usage};
use crate::session::{
    self, CallKind, InputId, JobState, JobStatus, Level, Live, MessageId, Outcome, Record, SessionId,
};
use crate::text;

/// What a snapshot has of a running command's output.
const MAX_OUTPUT_BYTES: usize = 64 * 1024;
const MAX_NOTICES: usize = 20;
const MAX_ENDED_JOBS: usize = 100;

impl State {
    pub(super) fn translate(&mut self, session: &SessionId, event: session::Event) {
        use session::Event as Engine;
        let event = match event {
            Engine::Live(live) => self.live(session, live),
            Engine::Stored { seq, record } => return self.stored(session, seq, &record),
            Engine::Asked(ask) => {
                return self.fresh.push((self.root(session), Event::Ask { ask: self.describe(&ask) }));
            }
            Engine::AskClosed(ask_id) => return self.fresh.push((self.root(session), Event::AskClosed { ask_id })),
            Engine::Job(state) => return self.put_job(job(session, state)),
            Engine::Choices(choices) => Event::Choices { choices: (*choices).clone() },
            Engine::Commands(commands) => Event::Commands { commands: commands.to_vec() },
            Engine::Waiting(inputs) => Event::Waiting { inputs: items::waiting(&inputs) },
            Engine::Busy => Event::Busy { busy: true },
            Engine::Idle => {
                self.track(session).transcript = Default::default();
                Event::Busy { busy: false }
            }
            Engine::Shelved(_) => return,
        };
        self.fresh.push((session.clone(), event));
    }

    fn live(&mut self, session: &SessionId, live: Live) -> Event {
        match live {
            Live::Text { message, text } => self.stream(session, message.to_string(), Channel::Text, text),
            Live::Reasoning { message, text } => {
                self.stream(session, items::reasoning_id(&message), Channel::Reasoning, text)
            }
            Live::Output { call, text } => {
                if let Some(call) = self.track(session).transcript.calls.get_mut(&call) {
                    call.output = text::tail(&format!("{}{text}", call.output), MAX_OUTPUT_BYTES).to_owned();
                }
                Event::Delta { id: call.to_string(), channel: Channel::Output, text }
            }
            Live::Notice { level: Level::Info, text } => self.notice(session, NoticeLevel::Info, text),
            Live::Notice { level: Level::Warning, text } => self.notice(session, NoticeLevel::Warning, text),
            Live::Title(title) => Event::Title { title },
            Live::Usage { used, size, cost } => Event::Usage { usage: Usage { used, size, cost } },
            Live::Aborted { inputs, failure } => {
                let notice = self.notice(session, NoticeLevel::Error, failure.to_string());
                self.fresh.push((session.clone(), notice));
                turn_ended(inputs, &Outcome::Failed(failure))
            }
        }
    }

    fn stream(&mut self, session: &SessionId, id: String, channel: Channel, more: String) -> Event {
        let streaming = &mut self.track(session).streaming;
        match streaming.iter_mut().find(|item| item.id() == id) {
            Some(Item::Text { text, .. } | Item::Reasoning { text, .. }) => text.push_str(&more),
            _ if channel == Channel::Text => streaming.push(Item::Text { id: id.clone(), text: more.clone() }),
            _ => streaming.push(Item::Reasoning { id: id.clone(), text: more.clone() }),
        }
        Event::Delta { id, channel, text: more }
    }

    fn notice(&mut self, session: &SessionId, level: NoticeLevel, text: String) -> Event {
        let (track, item) = (self.track(session), Item::Notice { id: MessageId::mint().to_string(), level, text });
        track.notices.drain(..track.notices.len().saturating_sub(MAX_NOTICES));
        track.notices.push((track.stored, item.clone()));
        Event::Item { item }
    }

    fn stored(&mut self, session: &SessionId, seq: u64, record: &Record) {
        let track = self.track(session);
        track.stored = seq;
        if matches!(record, Record::Reply(_) | Record::TurnEnded { .. }) {
            track.streaming = Vec::new();
        }
        let items = track.transcript.items(seq, record);
        let is_edit_result = matches!(record, Record::Result(_))
            && items.iter().any(|item| matches!(item, Item::Call(call) if call.kind == CallKind::Edit));
        let items = items.into_iter().map(|item| Event::Item { item });
        let more = match record {
            Record::Todos(todos) => vec![Event::Todos { todos: todos.clone() }],
            Record::TurnEnded { inputs, outcome } => vec![turn_ended(inputs.clone(), outcome)],
            Record::Changed(changed) if changed.changes.is_empty() => Vec::new(),
            Record::Changed(_) | Record::Reviewed(_) => vec![Event::Changes],
            Record::Rewound(rewound) => {
                vec![Event::Todos { todos: rewound.to.todos.clone() }, Event::Reset, Event::Changes]
            }
            _ => Vec::new(),
        };
        self.fresh.extend(items.chain(more).map(|event| (session.clone(), event)));
        // A tool's `Changed` record precedes its write, so a client that listed the hunks then may have found none.
        if is_edit_result {
            self.fresh.push((self.root(session), Event::Changes));
        }
        if let Some(job) = self.job_after(session, record) {
            self.put_job(job);
        }
    }

    /// The subagent that a record has news of.
    fn job_after(&mut self, session: &SessionId, record: &Record) -> Option<Job> {
        match record {
            Record::TaskStarted(task) => {
                self.track(&task.child).root = Some(self.root(session));
                let (id, title) = (task.child.to_string(), task.title.clone());
                let state = JobState { id, title, is_subagent: true, status: JobStatus::Running };
                Some(Job { agent: Some(task.agent.clone()), ..job(session, state) })
            }
            Record::TaskEnded { child, outcome } => {
                let status = match outcome {
                    Outcome::Done | Outcome::MaxSteps => JobStatus::Done,
                    Outcome::Cancelled => JobStatus::Stopped,
                    _ => JobStatus::Failed,
                };
                Some(Job { status, activity: None, ..self.job_of(child)? })
            }
            Record::Reply(reply) => {
                let activity = Some(text::headline(&reply.calls().last()?.card.title, 200));
                Some(Job { activity, ..self.job_of(session)? })
            }
            _ => None,
        }
    }

    pub(super) fn put_job(&mut self, job: Job) {
        let root = self.root(&job.parent_id);
        let jobs = &mut self.track(&root).jobs;
        jobs.insert(job.id.clone(), job.clone());
        let ended: Vec<usize> = (0..jobs.len()).filter(|at| jobs[*at].status != JobStatus::Running).collect();
        if ended.len() > MAX_ENDED_JOBS {
            jobs.shift_remove_index(ended[0]);
        }
        self.fresh.push((root, Event::Job { job }));
    }
}

pub fn job(parent: &SessionId, JobState { id, title, is_subagent, status }: JobState) -> Job {
    let kind = if is_subagent { JobKind::Subagent } else { JobKind::Command };
    Job { id, parent_id: parent.clone(), kind, title, agent: None, status, activity: None }
}

fn turn_ended(input_ids: Vec<InputId>, outcome: &Outcome) -> Event {
    let failure = if let Outcome::Failed(failure) = outcome { Some((failure.to_string(), failure.kind)) } else { None };
    let (error, error_kind) = failure.unzip();
    Event::TurnEnded { input_ids, outcome: outcome.into(), error, error_kind }
}
