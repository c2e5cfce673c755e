//! A reply while it arrives, in a form that is the same for every protocol.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::billing::calculate_cost;
use super::stop_reason::parse_stop_reason;
use super::{Charge, Model, ProviderError};
use crate::session::{Block, Call, Card, Flaw, MessageId, Prose, Reply, Stop, Usage};

/// A stored record nests an echo further, and JSON that is deeper than 128 could never be read again.
const MAX_ECHO_DEPTH: usize = 64;
/// US dollars. Sums of larger figures could become infinite, which JSON cannot hold.
const MAX_COST: f64 = 1e6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Channel {
    Text,
    Reasoning,
}

#[derive(Debug)]
pub struct Draft {
    pub id: MessageId,
    pub blocks: Vec<Block>,
    pub stop: Option<Stop>,
    pub usage: Option<Usage>,
    /// Where the provider states it.
    pub cost: Option<f64>,
    /// The provider's explanation of a `Stop::Refusal`.
    pub refusal_explanation: Option<String>,
    /// What the attempts before this one were billed.
    pub discarded: Charge,
    /// The size of the prompt, for an attempt that ends before the provider reports its usage.
    estimated_prompt: Usage,
    /// The service tier that the provider reports, which can change the price.
    pub(super) service_tier: Option<String>,
    /// A stop reason that means failure. It is returned at the end of the stream, because the usage follows it.
    pub(super) stop_error: Option<ProviderError>,
    /// Text that the user has not been shown yet.
    pub(super) unseen: Vec<(Channel, String)>,
    /// Grows with each piece of real data, and not with a keep-alive.
    pub(super) size: usize,
    pub(super) request_bytes: u64,
}

impl Default for Draft {
    fn default() -> Draft {
        Draft {
            id: MessageId::mint(),
            blocks: Vec::new(),
            stop: None,
            usage: None,
            cost: None,
            refusal_explanation: None,
            discarded: Charge::default(),
            estimated_prompt: Usage::default(),
            service_tier: None,
            stop_error: None,
            unseen: Vec::new(),
            size: 0,
            request_bytes: 0,
        }
    }
}

impl Draft {
    pub fn new(estimated_prompt: Usage) -> Draft {
        Draft { estimated_prompt, ..Draft::default() }
    }

    /// Clears the reply for another attempt, and adds its charge to `discarded`.
    pub fn discard_attempt(&mut self, model: &Model) {
        let mut discarded = self.discarded;
        discarded += self.calculate_charge(model, true);
        *self = Draft { discarded, ..Draft::new(self.estimated_prompt) };
    }

    pub(super) fn set_stop_reason(&mut self, reason: &str) {
        match parse_stop_reason(reason) {
            Ok(stop) => self.stop = Some(stop),
            Err(error) => self.stop_error = Some(error),
        }
    }

    /// Returns the new block's position.
    pub(super) fn open(&mut self, channel: Channel) -> usize {
        self.push(match channel {
            Channel::Text => Block::Text(Prose::default()),
            Channel::Reasoning => Block::Reasoning(Prose::default()),
        })
    }

    pub(super) fn open_call(&mut self, wire_id: &str, name: &str) -> usize {
        self.size += wire_id.len() + name.len();
        self.push(Block::Call(Call { wire_id: wire_id.into(), ..Call::new(name, String::new(), Card::default()) }))
    }

    fn push(&mut self, block: Block) -> usize {
        self.size += size_of::<Block>();
        self.blocks.push(block);
        self.blocks.len() - 1
    }

    /// The last block if it is of this channel, else a new one.
    pub(super) fn current(&mut self, channel: Channel) -> usize {
        match (self.blocks.last(), channel) {
            (Some(Block::Text(_)), Channel::Text) | (Some(Block::Reasoning(_)), Channel::Reasoning) => {
                self.blocks.len() - 1
            }
            _ => self.open(channel),
        }
    }

    /// Adds to a block's text, or to a call's arguments.
    pub(super) fn append(&mut self, at: usize, text: &str) {
        self.size += text.len();
        let (channel, prose) = match &mut self.blocks[at] {
            Block::Text(prose) => (Channel::Text, prose),
            Block::Reasoning(prose) => (Channel::Reasoning, prose),
            Block::Call(call) => return call.arguments.push_str(text),
        };
        prose.text.push_str(text);
        match self.unseen.last_mut() {
            Some((last, unseen)) if *last == channel => unseen.push_str(text),
            _ if text.is_empty() => {}
            _ => self.unseen.push((channel, text.to_owned())),
        }
    }

    pub(super) fn say(&mut self, channel: Channel, text: &str) {
        if !text.is_empty() {
            let at = self.current(channel);
            self.append(at, text);
        }
    }

    pub(super) fn set_echo(&mut self, at: usize, echo: Value) {
        self.size += echo.to_string().len();
        let echo = (depth(&echo) <= MAX_ECHO_DEPTH).then(|| echo.into());
        match &mut self.blocks[at] {
            Block::Text(prose) | Block::Reasoning(prose) => prose.echo = echo,
            Block::Call(call) => call.echo = echo,
        }
    }

    pub(super) fn call(&mut self, at: usize) -> Option<&mut Call> {
        if let Block::Call(call) = &mut self.blocks[at] { Some(call) } else { None }
    }

    /// Judges each call's arguments, and lets the calls that really came decide the stop reason.
    pub fn settle(&mut self) {
        // A call that comes twice under one id is a repeat in the stream, and must not run twice.
        let mut seen = HashSet::new();
        self.blocks.retain(|block| match block {
            Block::Call(Call { wire_id, name, arguments, .. }) if !wire_id.is_empty() => {
                seen.insert(crate::text::fingerprint((wire_id, name, arguments)))
            }
            _ => true,
        });
        let is_cut = self.stop == Some(Stop::MaxTokens);
        let mut has_calls = false;
        let last = self.blocks.len().saturating_sub(1);
        for at in 0..self.blocks.len() {
            let Some(call) = self.call(at) else { continue };
            has_calls = true;
            if call.arguments.trim().is_empty() && !(is_cut && at == last) {
                call.arguments = "{}".into();
            }
            call.flaw = call.flaw.take().or_else(|| flaw(&call.arguments));
        }
        if has_calls && matches!(self.stop, None | Some(Stop::EndTurn)) {
            self.stop = Some(Stop::ToolUse);
        }
    }

    fn get_plausible_usage(&self, model: &Model) -> Option<Usage> {
        // No prompt has more tokens than bytes, and a false count past the window would stop every later request.
        let max_tokens = model.window.max(self.request_bytes);
        self.usage
            .filter(|usage| usage.input.max(usage.output).max(usage.cache_read).max(usage.cache_write) <= max_tokens)
    }

    /// Providers report usage at the end of a reply but bill an incomplete one too, so its usage is estimated.
    fn calculate_charge(&self, model: &Model, is_incomplete: bool) -> Charge {
        let reported_usage = self.get_plausible_usage(model);
        let mut usage = reported_usage.unwrap_or_default();
        let has_final_usage = reported_usage.is_some() && self.stop.is_some_and(|stop| stop != Stop::Interrupted);
        if is_incomplete && !has_final_usage && !self.blocks.is_empty() {
            let content_bytes = self.blocks.iter().map(|block| match block {
                Block::Text(prose) | Block::Reasoning(prose) => prose.text.len(),
                Block::Call(call) => call.arguments.len(),
            });
            usage = reported_usage.unwrap_or(self.estimated_prompt);
            usage.output = usage.output.max(crate::text::estimate_tokens(content_bytes.sum()));
        }
        let reported_cost = self.cost.filter(|cost| (0.0..=MAX_COST).contains(cost));
        let listed_cost = || Some(calculate_cost(model.price.as_ref()?, usage, self.service_tier.as_deref()));
        Charge { usage, cost: reported_cost.or_else(listed_cost).unwrap_or(0.0) }
    }

    pub fn finish(self, model: &Model) -> Reply {
        let stop = self.stop.unwrap_or(Stop::EndTurn);
        let usage = self.get_plausible_usage(model);
        let is_incomplete = matches!(stop, Stop::Interrupted | Stop::Refusal);
        let cost = self.calculate_charge(model, is_incomplete).cost;
        let mut blocks = self.blocks;
        if is_incomplete {
            blocks.retain(|block| !matches!(block, Block::Call(_)));
        }
        Reply { id: self.id, model: model.reference.clone(), blocks, stop, usage, cost, window: model.window }
    }
}

fn depth(value: &Value) -> usize {
    let items = value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Map::values));
    items.map(|item| depth(item) + 1).max().unwrap_or(0)
}

fn flaw(arguments: &str) -> Option<Flaw> {
    if let Err(cause) = crate::text::check_values(arguments.as_bytes()) {
        return Some(Flaw::Malformed(cause.into()));
    }
    match serde_json::from_str::<Map<String, Value>>(arguments).err()? {
        error if error.is_eof() => Some(Flaw::CutOff),
        error => Some(Flaw::Malformed(crate::text::shorten(&error.to_string(), 200).into_owned())),
    }
}
