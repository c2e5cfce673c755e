//! Takes a shell line apart into all that it would run, read and write.

mod doubts;
mod parse;
pub mod programs;
mod search;
mod word;
mod wrappers;

pub use parse::parse;
pub use search::{Search, search};
pub use word::{Certainty, Word};

use crate::config::PathStyle;

/// In the order in which the shell would meet them.
#[derive(Debug)]
pub enum Step {
    Run(Command),
    Redirect {
        target: Word,
        writes: bool,
    },
    /// A `cd` between these two does not outlast them.
    EnterSubshell,
    LeaveSubshell,
    /// Something whose meaning is not known before it runs, and why.
    Opaque(&'static str),
}

/// A simple command. With no words it only sets variables.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub assignments: Vec<String>,
    pub words: Vec<Word>,
}

impl Command {
    /// The program's name without its folder.
    pub fn program(&self) -> &str {
        self.words.first().map_or("", |word| PathStyle::HERE.program(&word.text))
    }

    pub fn arguments(&self) -> &[Word] {
        self.words.get(1..).unwrap_or_default()
    }
}
