//! Slash commands, and the templates behind them.

use indexmap::IndexMap;

use crate::config::{CommandSettings, Config, Skill};
use crate::mcp;
use crate::session::MenuItem;

#[derive(Clone)]
pub enum Command {
    Template(CommandSettings),
    Skill(Skill),
    McpPrompt(mcp::Prompt),
    Compact,
    Summary,
    Context,
    Review(Review),
}

#[derive(Clone, Copy)]
pub enum Review {
    Undo,
    Redo,
    Rewind,
    Diff,
    Fork,
}

pub const REVIEWS: [(&str, Review); 5] = [
    ("undo", Review::Undo),
    ("redo", Review::Redo),
    ("rewind", Review::Rewind),
    ("diff", Review::Diff),
    ("fork", Review::Fork),
];

/// Config replaces a built-in command. MCP prompts and skills take the names that are left.
pub fn all(config: &Config, prompts: Vec<mcp::Prompt>, skills: &[Skill]) -> IndexMap<String, Command> {
    let template = |description: &str, template: &str, agent: Option<&str>| {
        let (template, description, agent) = (template.into(), Some(description.into()), agent.map(Into::into));
        Command::Template(CommandSettings { template, description, agent, ..CommandSettings::default() })
    };
    let builtin = [
        ("init", template("Write or improve AGENTS.md", include_str!("prompts/init.md"), None)),
        (
            "review",
            template(
                "Review uncommitted changes, a commit or a branch",
                include_str!("prompts/review.md"),
                Some("explore"),
            ),
        ),
        ("compact", Command::Compact),
        ("summary", Command::Summary),
        ("context", Command::Context),
    ];
    let mut commands: IndexMap<String, Command> = builtin
        .into_iter()
        .chain(REVIEWS.map(|(name, review)| (name, Command::Review(review))))
        .map(|(name, command)| (name.into(), command))
        .collect();
    let configured = config.settings.command.iter().filter(|(_, settings)| !settings.template.trim().is_empty());
    commands.extend(configured.map(|(name, settings)| (name.clone(), Command::Template(settings.clone()))));
    let prompts = prompts.into_iter().map(|prompt| (prompt.command.clone(), Command::McpPrompt(prompt)));
    for (name, command) in prompts.chain(skills.iter().map(|skill| (skill.name.clone(), Command::Skill(skill.clone()))))
    {
        commands.entry(name).or_insert(command);
    }
    commands.retain(|name, _| !name.contains(char::is_whitespace));
    commands
}

impl Command {
    pub fn menu_item(&self, name: &str) -> MenuItem {
        let description = match self {
            Command::Template(settings) => settings.description.clone(),
            Command::Skill(skill) => skill.description.clone(),
            Command::McpPrompt(prompt) => prompt.description.clone(),
            Command::Compact => Some("Summarise the conversation to free up the window".into()),
            Command::Summary => Some("Describe this session's work as a pull request would".into()),
            Command::Context => Some("Show what fills the window, the cost and the cache hits".into()),
            Command::Review(Review::Undo) => Some("Take back the last turn: its file changes and its messages".into()),
            Command::Review(Review::Redo) => Some("Bring back what was undone".into()),
            Command::Review(Review::Rewind) => Some("Go back to before an earlier prompt, or list the prompts".into()),
            Command::Review(Review::Diff) => {
                Some("Show what this session has changed, or with `last` or a number one turn".into())
            }
            Command::Review(Review::Fork) => {
                Some("Copy the conversation to a new session, whole or up to a prompt".into())
            }
        };
        MenuItem { id: name.into(), description }
    }
}

/// The name and the raw arguments of `/name arguments`.
pub fn invocation(text: &str) -> Option<(&str, &str)> {
    let text = text.trim().strip_prefix('/')?;
    Some(text.split_once(char::is_whitespace).map_or((text, ""), |(name, arguments)| (name, arguments.trim())))
}

/// Split at whitespace. Quotes at the start of a word group, and are removed.
pub fn split_arguments(mut raw: &str) -> Vec<String> {
    let mut words = Vec::new();
    while let Some(first) = raw.trim_start().chars().next() {
        let rest = raw.trim_start();
        let quoted = rest.strip_prefix(['"', '\'']).and_then(|inside| inside.split_once(first));
        let word;
        (word, raw) = quoted.or_else(|| rest.split_once(char::is_whitespace)).unwrap_or((rest, ""));
        words.push(word.to_owned());
    }
    words
}

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// As the template has it. The shell gets the arguments as parameters, so it never reads them as code.
    Shell(String),
}

pub struct Filled {
    pub pieces: Vec<Piece>,
    /// The values of `$1` and on.
    pub parameters: Vec<String>,
}

/// The splices are found before the arguments go in, so an argument cannot add one.
pub fn fill(template: &str, raw: &str, has_splices: bool) -> Filled {
    let mut pieces = Vec::new();
    let mut rest = template;
    while has_splices
        && let Some((text, after)) = rest.split_once("!`")
        && let Some((line, after)) = after.split_once('`')
    {
        pieces.extend([Piece::Text(text.into()), Piece::Shell(line.into())]);
        rest = after;
    }
    pieces.push(Piece::Text(rest.into()));

    let highest = template.split('$').skip(1).filter_map(|after| Some(position(after)?.0)).max();
    let mut parameters = split_arguments(raw);
    if let Some(highest) = highest.filter(|highest| *highest < parameters.len()) {
        let rest = parameters.split_off(highest - 1).join(" ");
        parameters.push(rest);
    }
    for piece in &mut pieces {
        let Piece::Text(text) = piece else { continue };
        let mut parts = text.split('$');
        let first = parts.next().unwrap_or_default().to_owned();
        *text = parts.fold(first, |done, after| match (after.strip_prefix("ARGUMENTS"), position(after)) {
            (Some(rest), _) => done + raw + rest,
            (_, Some((number, rest))) => done + parameters.get(number - 1).map_or("", String::as_str) + rest,
            _ => done + "$" + after,
        });
    }
    if highest.is_none() && !template.contains("$ARGUMENTS") && !raw.is_empty() {
        pieces.push(Piece::Text(format!("\n\n{raw}")));
    }
    Filled { pieces, parameters }
}

/// The number at the start of `text`, and what follows it.
fn position(text: &str) -> Option<(usize, &str)> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    Some((digits.parse().ok().filter(|number| (1..100).contains(number))?, rest))
}

/// The words after each `@` that stands outside code and starts a word. `@"a b"` gives the text between the quotes.
pub fn mentions(text: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for mut remaining in text.split('`').step_by(2) {
        while !remaining.is_empty() {
            if let Some((name, rest)) = remaining.strip_prefix("@\"").and_then(|quoted| quoted.split_once('"')) {
                names.push(name);
                remaining = rest;
                continue;
            }
            let (word, rest) = remaining.split_once(is_mention_delimiter).unwrap_or((remaining, ""));
            names.extend(word.strip_prefix('@').map(|name| name.trim_end_matches(['.', ':', ';', '?', '!'])));
            remaining = rest;
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

/// Whether `character` ends an unquoted mention.
pub fn is_mention_delimiter(character: char) -> bool {
    character.is_whitespace() || ",()\"`".contains(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_fill_their_places() {
        let cases = [
            ("a $1 b $2", "x 'y z' w", "a x b y z w"),
            ("$1|$3|$2", "it's", "it's||"),
            ("all: $ARGUMENTS, $0 $x", "\"a\"  $1", "all: \"a\"  $1, $0 $x"),
            ("plain", "more", "plain\n\nmore"),
            ("$1", "!`rm`", "!`rm`"),
        ];
        for (template, raw, expected) in cases {
            let pieces = fill(template, raw, true).pieces.into_iter();
            let text: String =
                pieces.map(|piece| if let Piece::Text(text) = piece { text } else { panic!("a splice") }).collect();
            assert_eq!(text, expected);
        }
        assert_eq!(mentions("see @a/b.rs, me@host and `@code` (@c)."), ["a/b.rs", "c"]);
    }
}
