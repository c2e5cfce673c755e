//! Subagents in the editor: as sessions of their own where the client has that, else inside the task's card.

use std::collections::{HashMap, HashSet, VecDeque};

use agent_client_protocol_schema::v1::{self as acp, SessionUpdate};
use serde_json::json;

use super::{WIRE, convert};
use crate::session::{AskId, CallId, MessageId, Outcome, SessionId, Task};
use crate::text;

const PROGRESS_LINES: usize = 8;

/// The children at work that the client does not know as sessions.
#[derive(Default)]
pub struct Children(HashMap<SessionId, Hidden>);

pub struct Hidden {
    pub root: SessionId,
    /// The agent and its task, with those of its ancestors before them.
    pub name: String,
    /// The call in the root session that it works under.
    card: CallId,
    progress: VecDeque<String>,
}

impl Children {
    pub fn get(&self, session: &SessionId) -> Option<&Hidden> {
        self.0.get(session)
    }

    pub fn hide(&mut self, parent: &SessionId, task: &Task) {
        let own_name = format!("{}: {}", task.agent, task.title);
        let (root, name, card) = match self.get(parent) {
            Some(above) => (above.root.clone(), format!("{} > {own_name}", above.name), above.card.clone()),
            None => (parent.clone(), own_name, task.call.clone()),
        };
        self.0.insert(task.child.clone(), Hidden { root, name, card, progress: VecDeque::new() });
    }

    pub fn forget(&mut self, child: &SessionId) {
        self.0.remove(child);
    }

    /// A hidden child's update, as a line of progress on its card if it is worth one.
    pub fn fold(&mut self, child: &SessionId, update: &SessionUpdate) -> Option<Vec<u8>> {
        let hidden = self.0.get_mut(child)?;
        let line = match update {
            SessionUpdate::ToolCall(call) => &call.title,
            SessionUpdate::Notice(notice) => &notice.title,
            _ => return None,
        };
        hidden.progress.push_back(text::headline(line, 200));
        hidden.progress.drain(..hidden.progress.len().saturating_sub(PROGRESS_LINES));
        let shown = format!("{}\n{}", hidden.name, hidden.progress.make_contiguous().join("\n"));
        let fields = acp::ToolCallUpdateFields::new().content(vec![convert::verbatim("", &shown)]);
        Some(convert::update(&hidden.root, convert::tool_update(&hidden.card, fields, None)))
    }
}

/// The running children that the client knows as sessions. Each is `requires_action` while it has an open user request.
#[derive(Default)]
pub struct ChildStates(HashMap<SessionId, ChildState>);

struct ChildState {
    parent: SessionId,
    open_requests: HashSet<AskId>,
}

impl ChildStates {
    pub fn add_child(&mut self, parent: &SessionId, child: &SessionId) {
        self.0.insert(child.clone(), ChildState { parent: parent.clone(), open_requests: HashSet::new() });
    }

    pub fn remove_child(&mut self, child: &SessionId) {
        self.0.remove(child);
    }

    /// Returns the frame to send if this is the first open request of the child `session`.
    pub fn open_request(&mut self, session: &SessionId, request: &AskId) -> Option<Vec<u8>> {
        let state = self.0.get_mut(session)?;
        (state.open_requests.insert(request.clone()) && state.open_requests.len() == 1)
            .then(|| encode_state_update(&state.parent, session, json!({"state": "requires_action"})))
    }

    /// Returns the frame to send if this was the last open request of a child.
    pub fn close_request(&mut self, request: &AskId) -> Option<Vec<u8>> {
        self.0.iter_mut().find_map(|(child, state)| {
            (state.open_requests.remove(request) && state.open_requests.is_empty())
                .then(|| encode_state_update(&state.parent, child, json!({"state": "running"})))
        })
    }
}

/// Announces a child to a client that has the `subagents` capability.
pub fn announce(parent: &SessionId, task: &Task) -> Vec<u8> {
    let child = &task.child;
    let updates = [
        (
            parent,
            json!({"sessionUpdate": "subagent_update", "sessionId": child, "title": task.title, "description": task.agent, "capabilities": {"cancel": {}}, "state": {"state": "running"}}),
        ),
        (
            parent,
            json!({"sessionUpdate": "tool_call_update", "toolCallId": task.call, "content": [{"type": "session", "sessionId": child}]}),
        ),
        (
            child,
            json!({"sessionUpdate": "session_message", "messageId": MessageId::mint(), "senderSessionId": parent, "recipientSessionId": child, "content": [{"type": "text", "text": task.prompt}]}),
        ),
    ];
    updates
        .map(|(session, update)| WIRE.notification("session/update", json!({"sessionId": session, "update": update})))
        .concat()
}

pub fn announce_end(parent: &SessionId, child: &SessionId, outcome: &Outcome) -> Vec<u8> {
    let state = match convert::stop_reason(outcome) {
        Ok(reason) => json!({"state": "idle", "stopReason": reason}),
        Err(failure) => json!({"state": "idle", "stopReason": "error", "error": convert::error(failure.clone(), None)}),
    };
    encode_state_update(parent, child, state)
}

fn encode_state_update(parent: &SessionId, child: &SessionId, state: serde_json::Value) -> Vec<u8> {
    let update = json!({"sessionUpdate": "subagent_update", "sessionId": child, "state": state});
    WIRE.notification("session/update", json!({"sessionId": parent, "update": update}))
}
