//! A session's work as `$/progress`.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::chat::Chat;
use crate::api::types::{CallStatus, Channel, Event, Item};
use crate::lsp::Connection;
use crate::rpc::PATIENCE;
use crate::text;

pub fn follow(activity: &watch::Sender<Option<String>>, event: &Event) {
    let doing = match event {
        Event::Busy { busy } => return drop(activity.send_replace(busy.then(|| "Working".into()))),
        Event::Delta { channel: Channel::Reasoning, .. } => "Thinking",
        Event::Delta { channel: Channel::Text, .. } => "Writing",
        Event::Item { item: Item::Call(call) } if call.status == CallStatus::Running => &call.title,
        Event::Item { item: Item::Call(_) } | Event::AskClosed { .. } => "Working",
        Event::Ask { .. } => "Waiting for your answer",
        Event::Job { job } => job.activity.as_deref().unwrap_or("Working"),
        _ => return,
    };
    let doing = text::headline(doing, 80);
    activity.send_if_modified(|now| now.as_mut().is_some_and(|now| std::mem::replace(now, doing.clone()) != doing));
}

pub async fn report(connection: Arc<Connection>, chat: Arc<Chat>) {
    if !connection.client().shows_progress() {
        return;
    }
    let (peer, mut activity) = (&connection.peer, chat.activity.subscribe());
    for number in 1.. {
        if activity.changed().await.is_err() {
            return;
        }
        // The work may be over already, and is reported all the same.
        let mut message = activity.borrow_and_update().clone();
        let token = format!("{}/{number}", chat.session);
        let created =
            peer.ask_within::<IgnoredAny>(PATIENCE, "window/workDoneProgress/create", json!({"token": token}));
        let is_created = created.await.is_ok();
        let send =
            |value: Value| is_created.then(|| peer.notify("$/progress", json!({"token": token, "value": value})));
        send(
            json!({"kind": "begin", "title": "Sculler", "cancellable": true, "message": message.as_deref().unwrap_or_default()}),
        );
        while message.is_some() && activity.changed().await.is_ok() {
            message.clone_from(&activity.borrow_and_update());
            if let Some(message) = &message {
                send(json!({"kind": "report", "cancellable": true, "message": message}));
            }
        }
        send(json!({"kind": "end"}));
    }
}

impl Connection {
    pub(in crate::lsp) fn cancel_progress(&self, token: &str) {
        let session = token.split('/').next().unwrap_or_default().into();
        self.api.root(&session).iter().for_each(|session| session.cancel());
    }
}
