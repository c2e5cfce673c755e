//! The answer on stdout, and everything else on stderr.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use console::style;
use indicatif::{ProgressBar, ProgressStyle};

use super::{Display, prompt};
use crate::cli::keyboard::Keyboard;
use crate::cli::output::{harmless, print, show_diffs, styled, warn};
use crate::engine::{Engine, Session};
use crate::session::{
    Ask, CallId, CallKind, CallResult, Card, Delivery, Detail, Event, Input, Live, Outcome, Part, Record, SessionId,
};
use crate::text;

pub struct Terminal {
    engine: Arc<Engine>,
    root: SessionId,
    keyboard: Option<Keyboard>,
    children: HashMap<SessionId, Child>,
    spinner: Option<ProgressBar>,
    cards: HashMap<CallId, Card>,
    /// The call whose diff the user has just approved.
    previewed: Option<CallId>,
    is_mid_line: bool,
    totals: Option<(u64, f64)>,
}

struct Child {
    name: String,
    depth: usize,
    cost: f64,
}

impl Terminal {
    pub fn new(engine: Arc<Engine>, session: &Session) -> Terminal {
        let (spinner, cards, previewed, totals, children) = Default::default();
        let keyboard = Keyboard::open().map(|keyboard| keyboard.sending_spare_lines(steering(session.clone())));
        let mut terminal = Terminal {
            engine,
            root: session.id.clone(),
            keyboard,
            children,
            spinner,
            cards,
            previewed,
            is_mid_line: false,
            totals,
        };
        terminal.spin("Thinking");
        terminal
    }

    fn spin(&mut self, message: &str) {
        if std::io::stderr().is_terminal() && !self.is_mid_line {
            let spinner = self.spinner.get_or_insert_with(|| {
                let look = ProgressStyle::with_template("{spinner} {elapsed:.dim} {wide_msg:.dim}");
                let spinner =
                    ProgressBar::new_spinner().with_style(look.unwrap_or_else(|_| ProgressStyle::default_spinner()));
                spinner.enable_steady_tick(Duration::from_millis(100));
                spinner
            });
            spinner.set_message(harmless(&text::headline(message, 200)).into_owned());
        }
    }

    /// Clears the way for a line on stderr.
    fn pause(&mut self) {
        self.spinner.take().iter().for_each(ProgressBar::finish_and_clear);
        if std::mem::take(&mut self.is_mid_line) {
            print("\n");
        }
    }

    fn indent(&self, session: &SessionId) -> String {
        self.children
            .get(session)
            .map(|child| format!("{}[{}] ", "  ".repeat(child.depth), child.name))
            .unwrap_or_default()
    }

    fn result(&mut self, session: &SessionId, result: &CallResult) {
        self.pause();
        let card = self.cards.remove(&result.call).unwrap_or_default();
        let mark = if card.kind == CallKind::Execute { "$" } else { "·" };
        let trouble = match result.output.detail {
            _ if result.failed => {
                format!("  {}", text::shorten(result.output.text.lines().last().unwrap_or_default(), 300))
            }
            Some(Detail::Exit { code: Some(code), .. }) if code != 0 => format!("  exit code {code}"),
            _ => String::new(),
        };
        let title = format!("{}{mark} {}", self.indent(session), text::headline(&card.title, 200));
        styled(format!(
            "{}{}",
            style(harmless(&title)).for_stderr().cyan(),
            style(harmless(&trouble)).for_stderr().red()
        ));
        if std::io::stderr().is_terminal() && self.previewed.as_ref() != Some(&result.call) {
            show_diffs(result.output.diffs());
        }
        self.spin("Thinking");
    }

    fn ask(&mut self, ask: &Ask) {
        self.pause();
        if !self.engine.asks.is_open(&ask.id) {
            return;
        }
        self.children.get(&ask.session).inspect(|child| warn(format!("The subagent {} asks:", child.name)));
        let answer = self.keyboard.as_mut().map(|keyboard| prompt::ask(ask, keyboard)).unwrap_or_else(|| {
            let (answer, advice) = prompt::unattended(ask);
            warn(advice);
            answer
        });
        self.previewed.clone_from(&ask.call);
        self.engine.asks.answer(&ask.id, answer);
    }
}

impl Display for Terminal {
    fn event(&mut self, session: &SessionId, event: &Event) -> bool {
        match event {
            Event::Live(Live::Text { text, .. }) if *session == self.root => {
                self.spinner.take().iter().for_each(ProgressBar::finish_and_clear);
                self.is_mid_line = !text.ends_with('\n');
                return print(text);
            }
            Event::Live(Live::Output { text, .. }) => self.spin(text.trim_end().lines().last().unwrap_or_default()),
            Event::Live(Live::Usage { used, cost, .. }) => match self.children.get_mut(session) {
                Some(child) => child.cost = *cost,
                None => self.totals = Some((*used, *cost)),
            },
            Event::Live(Live::Notice { text, .. }) => {
                self.pause();
                styled(style(harmless(&format!("{}{text}", self.indent(session)))).for_stderr().yellow());
                self.spin("Waiting");
            }
            Event::Stored { record, .. } => match &**record {
                Record::Reply(reply) => {
                    self.pause();
                    self.cards.extend(reply.calls().map(|call| (call.id.clone(), call.card.clone())));
                }
                Record::Started(call) => {
                    self.spin(&self.cards.get(call).map(|card| card.title.clone()).unwrap_or_default())
                }
                Record::Result(result) => self.result(session, result),
                Record::Said { text, .. } => {
                    self.pause();
                    return print(&format!("{text}\n"));
                }
                Record::TaskStarted(task) => {
                    let depth = self.children.get(session).map_or(0, |parent| parent.depth) + 1;
                    self.children.insert(
                        task.child.clone(),
                        Child { name: format!("{}: {}", task.agent, task.title), depth, cost: 0.0 },
                    );
                }
                Record::TaskEnded { child, outcome } => {
                    self.pause();
                    let (label, how) =
                        (self.indent(child), if *outcome == Outcome::Done { "done" } else { "ended early" });
                    warn(format!("{label}{how}, ${:.4}", self.children.remove(child).map_or(0.0, |child| child.cost)));
                }
                _ => {}
            },
            Event::Asked(ask) => self.ask(ask),
            _ => {}
        }
        true
    }

    fn end(&mut self, outcome: &Outcome) {
        self.pause();
        match outcome {
            Outcome::MaxTokens => warn("The reply was cut off by the model's output limit."),
            Outcome::MaxSteps => warn("The agent reached its step limit."),
            Outcome::Declined => warn("The model declined to answer."),
            _ => {}
        }
        if let Some((tokens, cost)) = self.totals.filter(|_| std::io::stderr().is_terminal()) {
            styled(
                style(format!("{tokens} tokens in context, ${cost:.4}. Go on with `sculler run --continue`."))
                    .for_stderr()
                    .dim(),
            );
        }
    }
}

/// A line typed during the turn steers it. One that starts with `+` waits for a turn of its own.
fn steering(session: Session) -> impl Fn(String) + Send + 'static {
    let runtime = tokio::runtime::Handle::current();
    move |line| {
        let (delivery, text) =
            line.strip_prefix('+').map_or((Delivery::Steer, line.as_str()), |rest| (Delivery::Queue, rest.trim()));
        let (session, input) = (session.clone(), Input::new(delivery, vec![Part::Text(text.into())]));
        runtime.spawn(async move { session.submit(input).await.inspect_err(|failure| warn(failure)) });
    }
}
