//! Numbers the protocol's events, and keeps what a client needs to catch up. It is fed on the writer's thread.

mod translate;

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use indexmap::IndexMap;
use serde_json::value::{RawValue, to_raw_value};

use super::items::{self, Transcript};
use super::types::{Ask, Envelope, Event, Item, Job};
use crate::engine::{Engine, lock};
use crate::session::{self, SessionId};

/// For all sessions together.
const MAX_HELD_BYTES: usize = 1024 * 1024;

pub struct Feed {
    state: Mutex<State>,
    is_heard: AtomicBool,
}

#[derive(Default)]
struct State {
    tracks: HashMap<SessionId, Track>,
    /// Made from the engine's latest event, and not yet numbered.
    fresh: Vec<(SessionId, Event)>,
    held: VecDeque<(SessionId, u64, Box<RawValue>)>,
    held_bytes: usize,
}

/// What is known of a session that its records do not say.
#[derive(Default)]
struct Track {
    seq: u64,
    /// The number of its last record.
    stored: u64,
    /// Set for a subagent.
    root: Option<SessionId>,
    transcript: Transcript,
    streaming: Vec<Item>,
    notices: Vec<(u64, Item)>,
    jobs: IndexMap<String, Job>,
}

#[derive(Default)]
pub struct View {
    pub seq: u64,
    /// These are newer than the stored items.
    pub live: Vec<Item>,
    pub notices: Vec<(u64, Item)>,
    pub jobs: Vec<Job>,
}

impl Feed {
    /// On ACP, sessions may be at work before anyone wants a feed.
    pub(super) fn new(engine: &Engine) -> Feed {
        let mut state = State::default();
        for session in engine.open_sessions() {
            state.track(&session.id).root = session.is_subagent().then(|| session.root_id().clone());
            session.jobs().into_iter().for_each(|job| state.put_job(translate::job(&session.id, job)));
        }
        state.fresh.clear();
        Feed { state: Mutex::new(state), is_heard: AtomicBool::new(false) }
    }

    /// From now on the client wants the events.
    pub fn listen(&self) {
        self.is_heard.store(true, Ordering::Relaxed);
    }

    /// `deliver` gets each event that follows from this one, with its JSON if the client wants it.
    pub fn publish(
        &self,
        session: &SessionId,
        event: session::Event,
        mut deliver: impl FnMut(&Envelope, Option<&RawValue>),
    ) {
        let state = &mut *lock(&self.state);
        state.translate(session, event);
        for (session_id, event) in std::mem::take(&mut state.fresh) {
            let track = state.track(&session_id);
            track.seq += 1;
            let envelope = Envelope { session_id, seq: track.seq, event };
            let json = self.is_heard.load(Ordering::Relaxed).then(|| to_raw_value(&envelope).ok()).flatten();
            deliver(&envelope, json.as_deref());
            if let Some(json) = json {
                state.hold(envelope, json);
            }
        }
    }

    /// `None` if any of them is no longer held.
    pub(super) fn since(&self, session: &SessionId, after: u64) -> Option<Vec<Box<RawValue>>> {
        let state = lock(&self.state);
        let missed = state.tracks.get(session).map_or(0, |track| track.seq).checked_sub(after)?;
        let held = state.held.iter().filter(|(own, seq, _)| own == session && *seq > after);
        Some(held.map(|(.., json)| json.clone()).collect::<Vec<_>>()).filter(|events| events.len() as u64 == missed)
    }

    /// Records that another process or a repair wrote come with no event.
    pub(super) fn has_stored(&self, session: &SessionId, seq: u64) {
        lock(&self.state).track(session).stored = seq;
    }

    pub(super) fn notices(&self, session: &SessionId) -> Vec<(u64, Item)> {
        lock(&self.state).tracks.get(session).map(|track| track.notices.clone()).unwrap_or_default()
    }

    pub(super) fn view(&self, session: &SessionId) -> View {
        let state = lock(&self.state);
        let Some(track) = state.tracks.get(session) else { return View::default() };
        let calls = track.transcript.calls.values().cloned().map(Item::Call);
        View {
            seq: track.seq,
            live: calls.chain(track.streaming.iter().cloned()).collect(),
            notices: track.notices.clone(),
            jobs: track.jobs.values().cloned().collect(),
        }
    }

    pub(super) fn describe(&self, ask: &session::Ask) -> Ask {
        lock(&self.state).describe(ask)
    }
}

impl State {
    fn track(&mut self, session: &SessionId) -> &mut Track {
        self.tracks.entry(session.clone()).or_default()
    }

    fn root(&self, session: &SessionId) -> SessionId {
        self.tracks.get(session).and_then(|track| track.root.as_ref()).unwrap_or(session).clone()
    }

    /// The job that a subagent's session is.
    fn job_of(&self, child: &SessionId) -> Option<Job> {
        self.tracks.get(&self.root(child))?.jobs.get(child.as_str()).cloned()
    }

    fn describe(&self, ask: &session::Ask) -> Ask {
        let name = |job: Job| job.agent.map_or(job.title.clone(), |agent| format!("{agent}: {}", job.title));
        items::ask(ask, self.job_of(&ask.session).map(name))
    }

    fn hold(&mut self, envelope: Envelope, json: Box<RawValue>) {
        self.held_bytes += json.get().len();
        self.held.push_back((envelope.session_id, envelope.seq, json));
        while self.held_bytes > MAX_HELD_BYTES
            && let Some((.., oldest)) = self.held.pop_front()
        {
            self.held_bytes -= oldest.get().len();
        }
    }
}
