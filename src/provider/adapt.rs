//! The one place where stored history becomes something that the target model will accept.
//!
//! The result alternates between user and assistant, pairs every call with one result, and has no blank text.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::model::{Dialect, Model, Protocol};
use crate::session::{Block, Call, CallId, CallResult, Image, Outcome, Part, Record, Reply, Shed, Stop};
use crate::text;

pub enum Message<'a> {
    /// Results come before anything else in a user's message.
    User {
        results: Vec<Answered<'a>>,
        content: Vec<Content<'a>>,
    },
    Assistant(Vec<Item<'a>>),
}

pub enum Content<'a> {
    Text(Cow<'a, str>),
    Image(&'a Image),
}

pub struct Answered<'a> {
    pub id: &'a str,
    pub failed: bool,
    pub text: Cow<'a, str>,
    pub images: &'a [Image],
}

/// An `echo` is given only to the model that made it.
pub enum Item<'a> {
    Text {
        text: &'a str,
        echo: Option<&'a Value>,
    },
    /// Here the echo is a signature, which holds only while all that came before it is unchanged.
    Reasoning {
        text: &'a str,
        echo: Option<&'a Value>,
    },
    Call {
        id: &'a str,
        name: &'a str,
        arguments: &'a str,
        echo: Option<&'a Value>,
    },
}

const NO_IMAGE: &str = "[An image was left out here: the model or its provider does not take it.]";

const CLEARED: &str = "[This output was cleared to save room. Make the call again if you need it.]";

pub fn adapt<'a>(history: &'a [Arc<Record>], model: &'a Model) -> Vec<Message<'a>> {
    let last = |wanted: fn(&Record) -> bool| history.iter().rposition(|record| wanted(record));
    let last_reset = last(Record::is_reset);
    let pruned = pruned_calls(history);
    let last_image_cut = last(|record| matches!(record, Record::Shed(Shed::Images)));
    let mut adapter = Adapter { model, messages: Vec::new(), waiting: Vec::new(), used_ids: HashSet::new() };
    for (at, record) in history.iter().enumerate() {
        let keeps_images = model.sees_images && Some(at) > last_image_cut;
        match &**record {
            Record::Prompt(prompt) => {
                prompt.expansion.iter().for_each(|expansion| adapter.say(expansion.into()));
                prompt.for_model().for_each(|part| adapter.part(part, keeps_images));
            }
            Record::Compacted(compaction) => {
                let summary = text::tagged("summary", &[], &compaction.summary);
                adapter.say(
                    format!("This summary replaces the earlier part of the conversation. Carry on from it.\n{summary}")
                        .into(),
                );
            }
            Record::Forked => adapter.close("[A subagent takes over from here.]"),
            Record::Result(result) if pruned.contains(&result.call) => adapter.answer(result, CLEARED.into(), &[]),
            Record::Note(note) => adapter.say(text::tagged("system-reminder", &[], note).into()),
            Record::Context { text, .. } => adapter.say(text::tagged("system-update", &[], text).into()),
            Record::Reply(reply) => adapter.reply(reply, Some(at) > last_reset),
            Record::Result(result) => adapter.result(result, keeps_images),
            Record::TurnEnded { outcome, .. } => {
                adapter.close(if *outcome == Outcome::Cancelled { "[Stopped by the user.]" } else { "[No reply.]" })
            }
            _ => {}
        }
    }
    adapter.messages
}

pub fn pruned_calls(history: &[Arc<Record>]) -> HashSet<&CallId> {
    history
        .iter()
        .filter_map(|record| if let Record::Pruned(calls) = &**record { Some(calls) } else { None })
        .flatten()
        .collect()
}

/// The number and the total size of the images that a request would carry.
pub fn image_load(history: &[Arc<Record>]) -> (usize, usize) {
    let recent = history.iter().rev().take_while(|record| !matches!(***record, Record::Shed(Shed::Images)));
    let images = recent.flat_map(|record| -> Vec<&Image> {
        match &**record {
            Record::Result(result) => result.output.images.iter().collect(),
            Record::Prompt(prompt) => {
                let parts = prompt.parts.iter().chain(&prompt.attached);
                parts.filter_map(|part| if let Part::Image(image) = part { Some(image) } else { None }).collect()
            }
            _ => Vec::new(),
        }
    });
    images.fold((0, 0), |(count, bytes), image| (count + 1, bytes + image.data.len()))
}

struct Adapter<'a> {
    model: &'a Model,
    messages: Vec<Message<'a>>,
    /// The calls of the last reply, in the order of the results that stand ready for them.
    waiting: Vec<&'a Call>,
    used_ids: HashSet<&'a str>,
}

impl<'a> Adapter<'a> {
    fn part(&mut self, part: &'a Part, keeps_images: bool) {
        match part {
            Part::Text(text) => self.say(text.into()),
            Part::Report(report) => {
                self.say(format!("This is an automatic report, not a message from the user.\n{report}").into())
            }
            Part::Image(image) if keeps_images => self.add(Content::Image(image)),
            Part::Image(_) => self.say(NO_IMAGE.into()),
            Part::Resource { uri, text } => self.say(text::tagged("attachment", &[("uri", uri)], text).into()),
            Part::Link { uri, name } => self.say(format!("[{name}]({uri})").into()),
        }
    }

    fn say(&mut self, text: Cow<'a, str>) {
        if !text.trim().is_empty() {
            self.add(Content::Text(text));
        }
    }

    fn add(&mut self, new: Content<'a>) {
        match self.messages.last_mut() {
            Some(Message::User { content, .. }) => content.push(new),
            _ => self.messages.push(Message::User { results: Vec::new(), content: vec![new] }),
        }
    }

    /// Answers a user message that got no reply, so that the next one is added after it and not into it.
    fn close(&mut self, text: &'static str) {
        if matches!(self.messages.last(), Some(Message::User { .. })) {
            self.waiting.clear();
            self.messages.push(Message::Assistant(vec![Item::Text { text, echo: None }]));
        }
    }

    fn reply(&mut self, reply: &'a Reply, is_after_reset: bool) {
        let is_own = reply.model == self.model.reference;
        let is_signed = is_own && is_after_reset && reply.stop != Stop::Interrupted;
        let mut items = Vec::new();
        let mut results = Vec::new();
        for block in &reply.blocks {
            match block {
                Block::Text(prose) if !prose.text.trim().is_empty() => {
                    items.push(Item::Text { text: &prose.text, echo: prose.echo.as_deref().filter(|_| is_own) });
                }
                Block::Reasoning(prose) if is_own => {
                    items
                        .push(Item::Reasoning { text: &prose.text, echo: prose.echo.as_deref().filter(|_| is_signed) });
                }
                Block::Call(call) => {
                    let id = self.id_for(call, is_own);
                    let name = if is_plain_name(&call.name, 64) { &call.name } else { "invalid" };
                    let arguments = if call.flaw.is_none() { &call.arguments } else { "{}" };
                    items.push(Item::Call { id, name, arguments, echo: call.echo.as_deref().filter(|_| is_signed) });
                    results.push(Answered { id, failed: true, text: "This call was interrupted.".into(), images: &[] });
                }
                _ => {}
            }
        }
        // Reasoning that leads to nothing is refused.
        while matches!(items.last(), Some(Item::Reasoning { .. })) {
            items.pop();
        }
        if items.is_empty() {
            return self.close("[No reply.]");
        }
        if !matches!(self.messages.last(), Some(Message::User { .. })) {
            self.say("Continue.".into());
        }
        self.messages.push(Message::Assistant(items));
        self.waiting = reply.calls().collect();
        if !results.is_empty() {
            self.messages.push(Message::User { results, content: Vec::new() });
        }
    }

    /// A model gets its own ids back where it would take them. Ours suit every provider.
    fn id_for(&mut self, call: &'a Call, is_own: bool) -> &'a str {
        let id = call.wire_id.as_str();
        let is_valid = match (self.model.protocol, self.model.dialect) {
            (Protocol::Chat, Dialect::Mistral) => id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
            (Protocol::Chat, _) => (1..=40).contains(&id.len()),
            _ => is_plain_name(id, 64),
        };
        if is_own && is_valid && self.used_ids.insert(id) { id } else { call.id.as_str() }
    }

    fn result(&mut self, result: &'a CallResult, keeps_images: bool) {
        let output = &result.output;
        let text = if output.text.trim().is_empty() { "(no output)" } else { &output.text };
        if output.images.is_empty() || (keeps_images && !result.failed) {
            self.answer(result, text.into(), &output.images);
        } else {
            self.answer(result, format!("{text}\n{NO_IMAGE}").into(), &[]);
        }
    }

    fn answer(&mut self, result: &CallResult, text: Cow<'a, str>, images: &'a [Image]) {
        let position = self.waiting.iter().position(|call| call.id == result.call);
        if let (Some(at), Some(Message::User { results, .. })) = (position, self.messages.last_mut()) {
            results[at] = Answered { id: results[at].id, failed: result.failed, text, images };
        }
    }
}

fn is_plain_name(name: &str, max: usize) -> bool {
    (1..=max).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-')
}

pub fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.mime, image.data)
}
