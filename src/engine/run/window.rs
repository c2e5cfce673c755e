//! How full the model's window is. Counts are estimates, corrected by what the provider last reported.

use std::collections::HashSet;
use std::sync::Arc;

use super::Turn;
use crate::config::Reserve;
use crate::provider::pruned_calls;
use crate::session::{Block, CallId, Part, Record, Usage};
use crate::text::estimate_tokens;

const IMAGE_TOKENS: u64 = 1600;
/// Roles, ids and punctuation.
const FRAMING_TOKENS: u64 = 20;
const MAX_RESERVE: u64 = 20_000;
/// Up to this many tokens, the output limit may take all of the free context window.
const UNRESTRICTED_OUTPUT_TOKENS: u64 = 32_000;

pub fn bytes(tokens: u64) -> usize {
    tokens as usize * 7 / 2
}

pub fn record_tokens(record: &Record, pruned: &HashSet<&CallId>) -> u64 {
    let own = match record {
        Record::Prompt(prompt) => {
            let parts = prompt
                .for_model()
                .map(|part| if let Part::Image(_) = part { IMAGE_TOKENS } else { estimate_tokens(part.size()) });
            parts.sum::<u64>() + estimate_tokens(prompt.expansion.as_ref().map_or(0, String::len))
        }
        Record::Reply(reply) => {
            let size = |block: &Block| match block {
                Block::Text(prose) | Block::Reasoning(prose) => estimate_tokens(prose.text.len()),
                Block::Call(call) => estimate_tokens(call.arguments.len()) + FRAMING_TOKENS,
            };
            reply.blocks.iter().map(size).sum()
        }
        Record::Result(result) if pruned.contains(&result.call) => FRAMING_TOKENS,
        Record::Result(result) => {
            estimate_tokens(result.output.text.len()) + IMAGE_TOKENS * result.output.images.len() as u64
        }
        Record::Note(text) | Record::Context { text, .. } => estimate_tokens(text.len()),
        Record::Compacted(compaction) => estimate_tokens(compaction.summary.len()),
        _ => return 0,
    };
    own + FRAMING_TOKENS
}

pub fn history_tokens(history: &[Arc<Record>]) -> u64 {
    let pruned = pruned_calls(history);
    history.iter().map(|record| record_tokens(record, &pruned)).sum()
}

impl Turn {
    pub(super) fn system_tokens(&self) -> u64 {
        estimate_tokens(self.baseline().map_or(0, |baseline| baseline.system.len()))
    }

    /// What no compaction can remove.
    pub(super) fn fixed_tokens(&self) -> u64 {
        self.system_tokens() + estimate_tokens(self.setup.prefix.spec_bytes)
    }

    /// The size of the pending request.
    pub(super) fn estimate(&self) -> u64 {
        let mut since_reset = self.history.iter().enumerate().rev().take_while(|(_, record)| !record.is_reset());
        let reported = since_reset.find_map(|(at, record)| match &**record {
            Record::Reply(reply) if reply.model == self.setup.model.reference => {
                Some(reply.usage?.input.saturating_add(history_tokens(&self.history[at..])))
            }
            _ => None,
        });
        reported.unwrap_or(0).max(self.fixed_tokens() + history_tokens(&self.history))
    }

    /// The usage of a prompt of `input` tokens, assuming that the previous request is cached.
    pub(super) fn estimate_prompt_usage(&self, input: u64) -> Usage {
        let cache_read = self.link.session.state.borrow().context_tokens.min(input);
        Usage { input, cache_read, ..Usage::default() }
    }

    pub(super) fn window(&self) -> u64 {
        self.setup.model.window.min(self.refused_above)
    }

    /// The size above which a request is compacted.
    pub(super) fn threshold(&self) -> u64 {
        let window = self.window();
        let reserve = match &self.setup.resolved.config.settings.compaction.reserved {
            Some(Reserve::Tokens(tokens)) => Some(*tokens),
            Some(Reserve::Percent(share)) => {
                share.trim_end_matches('%').trim().parse::<u64>().ok().map(|share| window * share.min(100) / 100)
            }
            None => None,
        };
        window - reserve.unwrap_or_else(|| (window / 4).min(MAX_RESERVE).max(window / 10)).min(window * 3 / 4)
    }

    /// Some servers refuse a request whose prompt and output limit together exceed the window.
    pub(super) fn room_for_output(&self, prompt: u64) -> u64 {
        let free_tokens = self.window().saturating_sub(prompt + self.window() / 50);
        // `prompt` is an estimate, so a large output limit leaves a quarter of the free tokens as a margin.
        free_tokens.min(UNRESTRICTED_OUTPUT_TOKENS.max(free_tokens / 4 * 3)).min(self.setup.model.max_output)
    }

    /// `/context`.
    pub(super) fn describe_window(&self) -> String {
        let (state, pruned) = (self.link.session.state(), pruned_calls(&self.history));
        let sum = |wanted: fn(&Record) -> bool| {
            self.history.iter().filter(|record| wanted(record)).map(|record| record_tokens(record, &pruned)).sum()
        };
        let rows: [(&str, u64); 5] = [
            ("System prompt and instructions", self.system_tokens()),
            ("Tool definitions", estimate_tokens(self.setup.prefix.spec_bytes)),
            ("Prompts, notes and summaries", sum(|record| !matches!(record, Record::Reply(_) | Record::Result(_)))),
            ("Replies", sum(|record| matches!(record, Record::Reply(_)))),
            ("Tool output", sum(|record| matches!(record, Record::Result(_)))),
        ];
        let mut lines = vec![format!(
            "About {} of {} tokens are in use with {}. Compaction starts at {}.\n",
            self.estimate(),
            self.window(),
            self.setup.model.reference,
            self.threshold()
        )];
        lines.extend(rows.iter().map(|(part, size)| format!("- {part}: {size}")));
        let (usage, cached) = (state.usage, state.usage.cache_read * 100 / state.usage.input.max(1));
        lines.push(format!(
            "\nSo far, with subagents: ${:.4} for {} tokens in and {} out. The cache served {cached}% of the input.",
            state.cost, usage.input, usage.output
        ));
        let servers = self.setup.env.servers.iter();
        lines.extend(servers.map(|server| {
            format!(
                "\nThe MCP server `{}` {}.",
                server.spec.name,
                server.trouble().unwrap_or_else(|| "is connected".into())
            )
        }));
        lines.join("\n")
    }
}
