//! Turns the engine's events into frames, in order, on the writer's thread.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use serde_json::json;

use super::children::{self, ChildStates, Children};
use super::{Connection, WIRE, asks, convert};
use crate::engine::lock;
use crate::rpc::Render;
use crate::session::{
    Answer, Ask, AskId, Call, CallId, CallKind, CallResult, Detail, Event, FailureKind, InputId, Level, Live,
    MessageId, Outcome, Prompt, Record, SessionId, Subject,
};
use crate::text;

/// How much of a running command's output a client without a terminal is shown.
const SNAPSHOT_BYTES: usize = 4096;
const MAX_UNSEEN_BYTES: usize = 64 * 1024;

pub struct Relay {
    connection: Arc<Connection>,
    out: Vec<u8>,
    calls: HashMap<CallId, OpenCall>,
    /// The asks that have a card of their own, and the session that the card is in.
    cards: HashMap<AskId, SessionId>,
    children: Children,
    child_states: ChildStates,
    /// What the model said in turns that no prompt was open for, to be repeated in the next that is.
    unseen: HashMap<SessionId, String>,
}

struct OpenCall {
    announced: acp::ToolCall,
    has_terminal: bool,
    /// The end of the output so far.
    output: String,
}

impl Render for Relay {
    fn event(&mut self, session: &SessionId, event: Event, out: &mut Vec<u8>) {
        if let Some(api) = self.connection.api.get() {
            api.feed.publish(session, event.clone(), |_, json| {
                out.extend(json.map(|json| WIRE.notification("_sculler/event", json)).unwrap_or_default())
            });
        }
        self.relay(session, event);
        out.extend(std::mem::take(&mut self.out));
    }
}

impl Relay {
    pub fn new(connection: Arc<Connection>) -> Relay {
        Relay {
            connection,
            out: Vec::new(),
            calls: HashMap::new(),
            cards: HashMap::new(),
            children: Children::default(),
            child_states: ChildStates::default(),
            unseen: HashMap::new(),
        }
    }

    fn update(&mut self, session: &SessionId, update: acp::SessionUpdate) {
        let frame = match self.children.get(session) {
            Some(_) => self.children.fold(session, &update).unwrap_or_default(),
            None => convert::update(session, update),
        };
        self.out.extend(frame);
    }

    fn relay(&mut self, session: &SessionId, event: Event) {
        match event {
            Event::Live(live) => self.live(session, live),
            Event::Stored { record, .. } => match &*record {
                Record::Reply(reply) => reply.calls().for_each(|call| self.announce(session, call)),
                Record::Started(call) => self.start(session, call),
                Record::Result(result) => self.finish(session, result),
                Record::Todos(todos) => self.update(session, convert::plan(todos)),
                Record::Rewound(rewound) => self.update(session, convert::plan(&rewound.to.todos)),
                Record::Prompt(prompt) => self.mind_unseen(session, prompt),
                Record::Said { id, text } => {
                    self.update(session, acp::SessionUpdate::AgentMessageChunk(convert::chunk(id, text)))
                }
                Record::Compacted(compaction)
                    if self.connection.client_has(|client| {
                        client.session.as_ref().is_some_and(|session| session.compaction.is_some())
                    }) =>
                {
                    let done =
                        acp::CompactionUpdate::new(MessageId::mint().to_string(), acp::CompactionStatus::Completed);
                    self.update(
                        session,
                        acp::SessionUpdate::CompactionUpdate(done.summary(vec![compaction.summary.clone().into()])),
                    );
                }
                Record::TaskStarted(task) if self.shows_children() => {
                    self.child_states.add_child(session, &task.child);
                    self.out.extend(children::announce(session, task))
                }
                Record::TaskStarted(task) => self.children.hide(session, task),
                Record::TaskEnded { child, outcome } if self.shows_children() => {
                    self.child_states.remove_child(child);
                    self.out.extend(children::announce_end(session, child, outcome))
                }
                Record::TaskEnded { child, .. } => self.children.forget(child),
                Record::TurnEnded { inputs, outcome } => self.end_prompts(inputs, outcome),
                _ => {}
            },
            Event::Asked(ask) => self.ask(&ask),
            Event::AskClosed(ask) => self.close_ask(&ask),
            Event::Commands(commands) => self.update(session, convert::commands(&commands)),
            Event::Waiting(_) | Event::Job(_) | Event::Busy | Event::Idle => {}
            Event::Shelved(inputs) => self.end_prompts(&inputs, &Outcome::Cancelled),
            Event::Choices(choices) => {
                let (modes, options) = convert::menus(&choices);
                self.update(
                    session,
                    acp::SessionUpdate::CurrentModeUpdate(acp::CurrentModeUpdate::new(modes.current_mode_id)),
                );
                self.update(session, acp::SessionUpdate::ConfigOptionUpdate(acp::ConfigOptionUpdate::new(options)));
            }
        }
    }

    fn shows_children(&self) -> bool {
        self.connection.client_has(|client| client.subagents.is_some())
    }

    /// A background result wakes the model between prompts, when some clients draw nothing.
    fn mind_unseen(&mut self, session: &SessionId, prompt: &Prompt) {
        if self.connection.is_zed() || self.shows_children() || self.children.get(session).is_some() {
            return;
        }
        if !lock(&self.connection.prompts).values().any(|(_, prompted)| prompted == session) {
            if !prompt.is_from_user() {
                self.unseen.entry(session.clone()).or_default();
            }
        } else if let Some(said) = self.unseen.remove(session).filter(|said| !said.trim().is_empty()) {
            let repeated = format!("From background work since your last message:\n\n{said}\n\n---\n\n");
            self.update(session, acp::SessionUpdate::AgentMessageChunk(convert::chunk(&MessageId::mint(), repeated)));
        }
    }

    fn live(&mut self, session: &SessionId, live: Live) {
        if let (Live::Text { text, .. }, Some(said)) = (&live, self.unseen.get_mut(session)) {
            *said += text::head(text, MAX_UNSEEN_BYTES.saturating_sub(said.len()));
        }
        let update = match live {
            Live::Text { message, text } => acp::SessionUpdate::AgentMessageChunk(convert::chunk(&message, text)),
            Live::Reasoning { message, text } => {
                acp::SessionUpdate::AgentThoughtChunk(convert::chunk(&format!("{message}_thought"), text))
            }
            Live::Output { call, text } => return self.output(session, &call, &text),
            Live::Notice { level, text } => self.notice(session, level, &text),
            Live::Title(title) => acp::SessionUpdate::SessionInfoUpdate(acp::SessionInfoUpdate::new().title(title)),
            Live::Usage { used, size, cost } => convert::usage(used, size, cost),
            Live::Aborted { inputs, failure } => return self.end_prompts(&inputs, &Outcome::Failed(failure)),
        };
        self.update(session, update);
    }

    fn notice(&self, session: &SessionId, level: Level, text: &str) -> acp::SessionUpdate {
        let has_notices = self
            .connection
            .client_has(|client| client.session.as_ref().is_some_and(|session| session.notices.is_some()));
        if has_notices || self.children.get(session).is_some() {
            let severity = if level == Level::Info { acp::NoticeSeverity::Info } else { acp::NoticeSeverity::Warning };
            return acp::SessionUpdate::Notice(acp::Notice::new(severity, text));
        }
        let quoted = format!("\n\n> {}\n\n", text::inert(text).replace('\n', "\n> "));
        acp::SessionUpdate::AgentMessageChunk(convert::chunk(&MessageId::mint(), quoted))
    }

    fn end_prompts(&mut self, inputs: &[InputId], outcome: &Outcome) {
        for (id, session) in inputs.iter().filter_map(|input| lock(&self.connection.prompts).remove(input)) {
            // Zed shows its own words in the place of this error's.
            if let Outcome::Failed(failure) = outcome
                && failure.kind == FailureKind::Credentials
                && self.connection.is_zed()
            {
                let chunk = convert::chunk(&MessageId::mint(), text::inert(&failure.message));
                self.out.extend(convert::update(&session, acp::SessionUpdate::AgentMessageChunk(chunk)));
            }
            self.out.extend(match convert::stop_reason(outcome) {
                Ok(reason) => WIRE.result(&id, acp::PromptResponse::new(reason)),
                Err(failure) => WIRE.error(&id, &convert::error(failure.clone(), Some(&session))),
            });
        }
    }

    fn announce(&mut self, session: &SessionId, call: &Call) {
        let has_terminal =
            call.card.kind == CallKind::Execute && self.connection.client_has_extension("terminal_output");
        let mut announced = convert::tool_call(call);
        if has_terminal {
            let named = announced.raw_input.as_ref().and_then(|input| input["workdir"].as_str());
            let cwd = self.connection.engine.session(session).ok().map(|session| {
                named.map_or_else(|| session.workspace.cwd.clone(), |named| session.workspace.cwd.join(named))
            });
            announced = announced.content(terminal(&call.id)).meta(convert::meta(
                "terminal_info",
                json!({"terminal_id": call.id, "cwd": cwd.as_deref().and_then(Path::to_str)}),
            ));
        }
        self.update(session, acp::SessionUpdate::ToolCall(announced.clone()));
        self.calls.insert(call.id.clone(), OpenCall { announced, has_terminal, output: String::new() });
    }

    fn start(&mut self, session: &SessionId, id: &CallId) {
        // A permission request may have put the command where the terminal was.
        let content = self.calls.get(id).filter(|call| call.has_terminal).map(|_| terminal(id));
        let fields = acp::ToolCallUpdateFields::new().status(acp::ToolCallStatus::InProgress).content(content);
        self.update(session, convert::tool_update(id, fields, None));
    }

    fn output(&mut self, session: &SessionId, id: &CallId, more: &str) {
        let Some(call) = self.calls.get_mut(id) else { return };
        call.output = text::tail(&format!("{}{more}", call.output), SNAPSHOT_BYTES).to_owned();
        let fields = acp::ToolCallUpdateFields::new();
        let update = if call.has_terminal {
            convert::tool_update(
                id,
                fields,
                Some(convert::meta("terminal_output", json!({"terminal_id": id, "data": more}))),
            )
        } else {
            convert::tool_update(id, fields.content(vec![convert::verbatim("", &call.output)]), None)
        };
        self.update(session, update);
    }

    fn finish(&mut self, session: &SessionId, result: &CallResult) {
        let id = &result.call;
        let fields = acp::ToolCallUpdateFields::new().status(convert::status(result));
        let is_silent_so_far = self.calls.get(id).filter(|call| call.has_terminal).map(|call| call.output.is_empty());
        let update = match (is_silent_so_far, &result.output.detail) {
            (Some(is_silent), detail) => {
                let (code, signal) =
                    if let Some(Detail::Exit { code, signal }) = detail { (*code, *signal) } else { (None, None) };
                // The terminal shows the exit itself.
                let text = &result.output.text;
                let text = code.and_then(|code| text.strip_suffix(&format!("[Exit code {code}]"))).unwrap_or(text);
                let last_words = if is_silent { text } else { text.lines().last().unwrap_or_default() };
                if (is_silent || result.failed) && !last_words.is_empty() {
                    self.output(session, id, last_words);
                }
                let exit =
                    json!({"terminal_id": id, "exit_code": code, "signal": signal.map(|signal| signal.to_string())});
                convert::tool_update(id, fields.content(terminal(id)), Some(convert::meta("terminal_exit", exit)))
            }
            (None, _) => convert::tool_update(id, fields.content(convert::result_content(result)), None),
        };
        self.calls.remove(id);
        self.update(session, update);
    }

    fn ask(&mut self, ask: &Arc<Ask>) {
        if !self.connection.can_put(ask) {
            self.connection.engine.asks.answer(&ask.id, Answer::Later);
            return;
        }
        self.out.extend(self.child_states.open_request(&ask.session, &ask.id).unwrap_or_default());
        // A confirmation that follows a command is not about running that command.
        let is_about_call = !matches!(ask.subject, Subject::Confirmation(_)) || ask.card.kind == CallKind::SwitchMode;
        let announced = ask
            .call
            .as_ref()
            .filter(|_| is_about_call)
            .and_then(|call| self.calls.get(call))
            .map(|call| call.announced.clone());
        let hidden = self.children.get(&ask.session);
        let session = hidden.map_or(&ask.session, |child| &child.root).clone();
        let card = match announced {
            Some(card) if hidden.is_none() => card,
            announced => {
                let mut own = match &ask.subject {
                    Subject::Confirmation(confirmation) => acp::ToolCall::new(ask.id.to_string(), &confirmation.title),
                    _ => convert::card(&ask.id, &ask.card).raw_input(announced.and_then(|call| call.raw_input)),
                };
                own.title = hidden.map_or(own.title.clone(), |child| format!("[{}] {}", child.name, own.title));
                self.cards.insert(ask.id.clone(), session.clone());
                self.update(&session, acp::SessionUpdate::ToolCall(own.clone()));
                own
            }
        };
        self.out.extend(self.connection.put(asks::Pending { ask: ask.clone(), session, card, answers: Vec::new() }));
    }

    fn close_ask(&mut self, ask: &AskId) {
        if let Some(request) = lock(&self.connection.asks).remove(ask) {
            self.out.extend(self.connection.peer.withdraw(request));
        }
        self.out.extend(self.child_states.close_request(ask).unwrap_or_default());
        if let Some(session) = self.cards.remove(ask) {
            let fields = acp::ToolCallUpdateFields::new().status(acp::ToolCallStatus::Completed);
            self.update(&session, convert::tool_update(ask, fields, None));
        }
    }
}

fn terminal(call: &CallId) -> Vec<acp::ToolCallContent> {
    vec![acp::ToolCallContent::Terminal(acp::Terminal::new(call.to_string()))]
}
