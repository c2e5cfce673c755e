//! Asks as dialogs, for a client that does not draw them itself.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::task::AbortHandle;

use super::Connection;
use crate::api::types::{Ask, Event, FileDiff, Subject};
use crate::engine::lock;
use crate::session::{Answer, AskId, Question};
use crate::text;

const MAX_SHOWN_BYTES: usize = 1500;

#[derive(Default)]
pub struct Open(Mutex<HashMap<AskId, AbortHandle>>);

/// All that the user decides on, and its language.
pub fn evidence(subject: &Subject) -> Option<(&'static str, String)> {
    match subject {
        Subject::Permission { command: Some(command), .. } => Some(("sh", command.clone())),
        Subject::Permission { diffs, .. } if !diffs.is_empty() => Some(("diff", patch(diffs))),
        Subject::Confirmation { body, .. } => Some(("txt", body.clone())),
        _ => None,
    }
}

pub fn patch(diffs: &[FileDiff]) -> String {
    diffs.iter().map(|diff| format!("--- {0}\n+++ {0}\n{1}", diff.path, diff.unified)).collect()
}

impl Connection {
    pub(super) fn mind_asks(self: &Arc<Self>, event: &Event) {
        match event {
            Event::Ask { ask } if !self.client().options.dialogs => {
                let (connection, own) = (self.clone(), ask.clone());
                let put = self.runtime.spawn(async move {
                    if connection.api.engine.asks.is_open(&own.id) {
                        connection
                            .api
                            .engine
                            .asks
                            .answer(&own.id, connection.put(&own).await.unwrap_or(Answer::Refuse));
                    }
                });
                lock(&self.asks.0).insert(ask.id.clone(), put.abort_handle());
            }
            Event::AskClosed { ask_id } => lock(&self.asks.0).remove(ask_id).iter().for_each(AbortHandle::abort),
            _ => {}
        }
    }

    /// `None` for a dismissed dialog.
    async fn put(&self, ask: &Ask) -> Option<Answer> {
        let asker = ask.source.as_ref().map_or("Sculler".into(), |source| format!("Sculler ({})", text::inert(source)));
        let (mut buttons, reasons) = match &ask.subject {
            Subject::Questions { questions } => return self.put_questions(&asker, questions).await,
            Subject::Confirmation { yes, no, .. } => {
                (vec![(format!("Allow: {yes}"), Some(Answer::Once)), (no.clone(), Some(Answer::Refuse))], String::new())
            }
            Subject::Permission { reasons, always, .. } => {
                let always =
                    always.iter().map(|label| (label.replacen("Always allow", "Allow always:", 1), Answer::Always));
                let buttons = [("Allow once".into(), Answer::Once)]
                    .into_iter()
                    .chain(always)
                    .chain([("Refuse".into(), Answer::Refuse)]);
                (buttons.map(|(title, answer)| (title, Some(answer))).collect(), reasons.join("\n"))
            }
        };
        let mut message = format!("{asker} asks: {}", text::inert(&text::headline(&ask.title, 200)));
        let evidence = evidence(&ask.subject);
        if let Some((language, whole)) = &evidence {
            message += &format!("\n{}", text::fenced(language, &text::shorten(whole, MAX_SHOWN_BYTES)));
            if whole.len() > MAX_SHOWN_BYTES {
                message += "\nThat is only the start of it.";
                buttons.push(("Show all of it".into(), None));
            }
        }
        message += &format!("\n{}", text::inert(&text::shorten(&reasons, MAX_SHOWN_BYTES)));

        let (titles, answers): (Vec<String>, Vec<Option<Answer>>) = buttons.into_iter().unzip();
        loop {
            match (&answers[self.choose(message.trim_end(), &titles).await?], &evidence) {
                (None, Some((language, whole))) => self.show_text(&format!("asked.{language}"), whole).await,
                (answer, _) => return answer.clone(),
            }
        }
    }

    /// A dialog has no text field, so whatever needs one is left to the next prompt.
    async fn put_questions(&self, asker: &str, questions: &[Question]) -> Option<Answer> {
        if questions.iter().any(|question| question.multiple || question.options.is_empty()) {
            return Some(Answer::Later);
        }
        let mut answers = Vec::new();
        for question in questions {
            let labels = question.options.iter().map(|option| option.label.clone());
            let buttons: Vec<String> = labels.chain(["Type an answer instead".into()]).collect();
            let chosen =
                self.choose(&format!("{asker} asks: {}", text::inert(&question.to_string())), &buttons).await?;
            let Some(option) = question.options.get(chosen) else { return Some(Answer::Later) };
            answers.push(vec![option.label.clone()]);
        }
        Some(Answer::Chosen(answers))
    }
}
