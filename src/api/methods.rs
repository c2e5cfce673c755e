//! The method table.

use std::sync::Arc;

use super::types::*;
use super::{Table, items, review, workspace};

const DONE: Empty = Empty {};

pub fn declare(table: &mut impl Table) {
    sessions(table);
    turns(table);
    review::declare(table);
    workspace::declare(table);
}

fn sessions(table: &mut impl Table) {
    table.add("sculler/session/create", "", |api, InWorkspace { cwd }| async move {
        api.feed.listen();
        api.create(&cwd).await
    });
    table.add(
        "sculler/session/open",
        "Opens a stored session, or takes a new snapshot of an open one. For a subagent's id it only reads.",
        |api, OfSession { session_id }| async move {
            api.feed.listen();
            api.open(&session_id).await
        },
    );
    table.add("sculler/session/list", "Newest first.", |api, ListParams { cwd, cursor }| async move {
        let (page, cursor) = api.engine.list(cwd.as_deref(), cursor.as_deref()).await?;
        Ok(Sessions { sessions: page.iter().map(items::session_info).collect(), cursor })
    });
    table.add("sculler/session/history", "", |api, HistoryParams { session_id, before }| async move {
        let (state, notices) = (api.engine.state(&session_id).await?, api.feed.notices(&session_id));
        api.page(&state, before, &notices).await
    });
    table.add(
        "sculler/session/events",
        "The events after a number, with no gap or repeat.",
        |api, EventsParams { session_id, after }| async move {
            api.engine.state(&session_id).await?;
            let events = api.feed.since(&session_id, after);
            Ok(Events { reset: events.is_none(), events: events.unwrap_or_default() })
        },
    );
    table.add("sculler/session/rename", "", |api, RenameParams { session_id, title }| async move {
        api.engine.check_renamable(&session_id, &title).await?;
        api.resume(&session_id).await?.rename(&title).await.map(|_| DONE)
    });
    table.add(
        "sculler/session/close",
        "Cancels its turn and stops its jobs.",
        |api, OfSession { session_id }| async move {
            match api.engine.session(&session_id) {
                Ok(child) if child.is_subagent() => child.cancel(),
                _ => api.engine.close(&session_id).await,
            }
            Ok(DONE)
        },
    );
    table.add("sculler/session/delete", "", |api, OfSession { session_id }| async move {
        api.engine.delete(&session_id).await.map(|_| DONE)
    });
    table.add("sculler/session/configure", "Takes effect at the next step.", |api, params| async move {
        api.configure(params).await
    });
    table.add("sculler/session/usage", "", |api, OfSession { session_id }| async move {
        let state = api.engine.state(&session_id).await?;
        let crate::session::Usage { input, output, cache_read, cache_write } = state.usage;
        Ok(Spending { usage: items::usage(&state), input, output, cache_read, cache_write })
    });
    table.add("sculler/command/list", "", |api, OfSession { session_id }| async move {
        Ok(Commands { commands: api.root(&session_id)?.commands() })
    });
    table.add("sculler/mcp/list", "", |api, OfSession { session_id }| async move {
        let servers = api.root(&session_id)?.mcp_servers().into_iter();
        let servers =
            servers.map(|server| McpServer { name: server.name, trouble: server.trouble, tools: server.tools });
        Ok(McpServers { servers: servers.collect() })
    });
}

fn turns(table: &mut impl Table) {
    table.add(
        "sculler/session/prompt",
        "Returns at once. The end of the turn is an event.",
        |api, params| async move { api.prompt(params).await },
    );
    table.add(
        "sculler/session/inlineEdit",
        "Queues a prompt, worded by the server, to change just these lines.",
        |api, params| async move { api.inline_edit(params).await },
    );
    table.add("sculler/session/cancel", "", |api, OfSession { session_id }| async move {
        api.engine.session(&session_id).map(|session| session.cancel()).map(|()| DONE)
    });
    table.add(
        "sculler/session/complete",
        "Completes a /command, an @file or an @agent.",
        |api, CompleteParams { session_id, text }| async move { api.complete(&session_id, &text).await },
    );
    table.add("sculler/input/list", "", |api, OfSession { session_id }| async move {
        Ok(Inputs { inputs: items::waiting(&api.engine.session(&session_id)?.waiting().await?) })
    });
    table.add("sculler/input/withdraw", "", |api, OfInput { session_id, input_id }| async move {
        Ok(Withdrawn { withdrawn: api.engine.session(&session_id)?.withdraw(input_id).await? })
    });
    table.add("sculler/ask/list", "Oldest first.", |api, InWorkspace { cwd }| async move {
        let workspace = api.engine.workspace(&cwd)?;
        let asks = api.asks(|session| Arc::ptr_eq(&session.workspace, &workspace));
        api.caught_up(move |feed| Asks { asks: asks.iter().map(|ask| feed.describe(ask)).collect() }).await
    });
    table.add(
        "sculler/ask/answer",
        "Only the first answer is accepted.",
        |api, AnswerParams { ask_id, answer }| async move {
            Ok(Accepted { accepted: api.engine.asks.answer(&ask_id, answer) })
        },
    );
    table.add("sculler/job/list", "Its subagents' jobs too.", |api, OfSession { session_id }| async move {
        api.root(&session_id)?;
        api.caught_up(move |feed| Jobs { jobs: feed.view(&session_id).jobs }).await
    });
    table.add("sculler/job/stop", "", |api, OfJob { session_id, job_id }| async move {
        let (root, sessions) = (api.root(&session_id)?, api.engine.open_sessions());
        Ok(Stopped {
            stopped: sessions.iter().any(|session| *session.root_id() == root.id && session.stop_job(&job_id)),
        })
    });
}
