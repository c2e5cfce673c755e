//! `session/load`: the stored conversation, a page at a time.

use agent_client_protocol_schema::v1::{self as acp, SessionUpdate};
use indexmap::IndexMap;

use super::{Connection, convert};
use crate::engine::Session;
use crate::session::{Block, CallId, Failure, Part, Record};

impl Connection {
    pub(super) async fn replay(&self, session: &Session) -> Result<(), Failure> {
        let state = session.state();
        let (mut seq, mut open_calls) = (0, IndexMap::new());
        let send = |updates: &mut dyn Iterator<Item = SessionUpdate>| {
            self.peer.send(updates.map(|update| convert::update(&session.id, update)).collect::<Vec<_>>().concat());
        };
        while seq < state.seq {
            let page = self.engine.history(&session.id, seq).await?;
            let shown = (seq + 1..).zip(&page).filter(|(seq, _)| !state.undone.hides(*seq));
            seq += (page.len() as u64).max(1);
            self.engine.outbox.room().await;
            send(&mut shown.flat_map(|(_, record)| updates(record, &mut open_calls)));
        }
        // These are running in another process.
        send(&mut open_calls.into_values().map(SessionUpdate::ToolCall));
        send(&mut (!state.todos.is_empty()).then(|| convert::plan(&state.todos)).into_iter());
        send(
            &mut (state.window > 0).then(|| convert::usage(state.context_tokens, state.window, state.cost)).into_iter(),
        );
        send(
            &mut state
                .title
                .map(|title| SessionUpdate::SessionInfoUpdate(acp::SessionInfoUpdate::new().title(title)))
                .into_iter(),
        );
        for input in session.waiting().await?.iter().filter(|input| !matches!(input.parts[..], [Part::Report(_)])) {
            send(
                &mut input
                    .parts
                    .iter()
                    .map(|part| SessionUpdate::UserMessageChunk(convert::chunk(&input.id, convert::block(part)))),
            );
        }
        Ok(())
    }
}

/// A call is held until its result, so that the two take one frame.
fn updates(record: &Record, open_calls: &mut IndexMap<CallId, acp::ToolCall>) -> Vec<SessionUpdate> {
    match record {
        Record::Said { id, text } => vec![SessionUpdate::AgentMessageChunk(convert::chunk(id, text))],
        Record::Prompt(prompt) if prompt.is_from_user() => prompt
            .parts
            .iter()
            .map(|part| SessionUpdate::UserMessageChunk(convert::chunk(&prompt.input, convert::block(part))))
            .collect(),
        Record::Reply(reply) => {
            open_calls.extend(reply.calls().map(|call| (call.id.clone(), convert::tool_call(call))));
            let said = reply.blocks.iter().filter_map(|block| match block {
                Block::Text(prose) if !prose.text.is_empty() => {
                    Some(SessionUpdate::AgentMessageChunk(convert::chunk(&reply.id, &prose.text)))
                }
                Block::Reasoning(prose) if !prose.text.is_empty() => Some(SessionUpdate::AgentThoughtChunk(
                    convert::chunk(&format!("{}_thought", reply.id), &prose.text),
                )),
                _ => None,
            });
            said.collect()
        }
        Record::Result(result) => {
            let call = open_calls.shift_remove(&result.call);
            Vec::from_iter(call.map(|call| {
                SessionUpdate::ToolCall(call.status(convert::status(result)).content(convert::result_content(result)))
            }))
        }
        _ => Vec::new(),
    }
}
