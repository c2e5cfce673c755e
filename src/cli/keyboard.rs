//! The user's keyboard, which is there even when stdin is a pipe.

use std::io::{BufRead, BufReader, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use console::style;

use super::output::harmless;

pub struct Keyboard {
    lines: Box<dyn Iterator<Item = String> + Send>,
    is_asking: Arc<AtomicBool>,
}

impl Keyboard {
    /// `None` with no terminal, and for a job in the background, which reading would suspend.
    pub fn open() -> Option<Keyboard> {
        let terminal = std::io::stderr().is_terminal().then(crate::host::foreground_terminal)??;
        Some(Keyboard {
            lines: Box::new(BufReader::new(terminal).lines().map_while(Result::ok)),
            is_asking: Arc::default(),
        })
    }

    /// Lines typed while nothing is being asked go to `spare`, so none of them can answer a later question.
    pub fn sending_spare_lines(self, spare: impl Fn(String) + Send + 'static) -> Keyboard {
        let (Keyboard { lines, is_asking }, (answers, answered)) = (self, mpsc::channel());
        let is_wanted = is_asking.clone();
        std::thread::spawn(move || {
            for line in lines {
                if is_wanted.swap(false, Ordering::SeqCst) {
                    let _ = answers.send(line);
                } else if !line.trim().is_empty() {
                    spare(line);
                }
            }
        });
        Keyboard { lines: Box::new(answered.into_iter()), is_asking }
    }

    pub fn ask(&mut self, question: &str) -> String {
        self.is_asking.store(true, Ordering::SeqCst);
        let _ = write!(std::io::stderr(), "{} ", style(harmless(question)).for_stderr().bold());
        self.lines.next().unwrap_or_default().trim().to_owned()
    }
}

pub fn is_yes(answer: &str) -> bool {
    answer.eq_ignore_ascii_case("y") || answer.eq_ignore_ascii_case("yes")
}
