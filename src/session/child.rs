//! A subagent's place in its tree, and the words in which its parent hears of it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{CallId, Outcome, SessionId};
use crate::text;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parentage {
    pub parent: SessionId,
    /// The parent's records that a fork starts from, by the number before the first and that of the last.
    pub forked: Option<Range<u64>>,
}

/// One piece of work that a child was given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub child: SessionId,
    pub call: CallId,
    pub agent: String,
    pub title: String,
    pub prompt: String,
}

/// How a child's work stands, in tags that its own words can neither close nor forge.
pub fn task_report(child: &SessionId, end: Option<(&Outcome, &str)>) -> String {
    let (state, tag, words) = match end {
        None => (
            "running",
            "task_result",
            "It runs in the background, and you will get its result when it ends. Do not poll for it.".into(),
        ),
        Some((Outcome::Done, "")) => ("completed", "task_result", "It ended without an answer.".into()),
        Some((Outcome::Done, answer)) => ("completed", "task_result", answer.to_owned()),
        Some((Outcome::MaxSteps, answer)) => {
            ("completed", "task_result", format!("It reached its step limit.\n{answer}"))
        }
        Some((Outcome::Failed(failure), answer)) => ("failed", "task_error", format!("{failure}\n{answer}")),
        Some((Outcome::Cancelled, answer)) => ("failed", "task_error", format!("It was stopped.\n{answer}")),
        Some((Outcome::Refused, answer)) => {
            ("failed", "task_error", format!("The user refused one of its calls.\n{answer}"))
        }
        Some((Outcome::MaxTokens, answer)) => ("failed", "task_error", format!("Its reply was cut off.\n{answer}")),
        Some((Outcome::Declined, answer)) => ("failed", "task_error", format!("Its model declined.\n{answer}")),
    };
    let words = text::defuse("system-", &text::defuse("task", words.trim_end()));
    format!("<task id=\"{child}\" state=\"{state}\">\n<{tag}>\n{words}\n</{tag}>\n</task>")
}

/// What a report says, without its tags. `None` if it is no report.
pub fn task_words(report: &str) -> Option<&str> {
    let inside = report.strip_prefix("<task id=")?.strip_suffix("\n</task>")?;
    Some(inside.splitn(3, '\n').nth(2)?.rsplit_once('\n')?.0)
}
