//! The built-in agents. They are only data: a user could have written each of them.

use super::Agent;
use crate::config::Effect::{self, Allow, Deny};
use crate::config::{AgentSettings, Mode, Origin, Rule};

pub const BASE_PROMPT: &str = include_str!("prompts/base.md");

type Rules<'a> = &'a [(&'a str, &'a str, Effect)];

const NOTHING: Rules = &[("*", "*", Deny)];

/// Denying `edit` is what makes the shell read-only. The allows at the end leave the default asks in force.
const RESEARCH: Rules = &[
    ("*", "*", Deny),
    ("read", "*", Allow),
    ("list", "*", Allow),
    ("glob", "*", Allow),
    ("grep", "*", Allow),
    ("lsp", "*", Allow),
    ("webfetch", "*", Allow),
    ("websearch", "*", Allow),
    ("bash", "*", Allow),
    ("external_directory", "*", Allow),
    ("doom_loop", "*", Allow),
    ("unsandboxed", "*", Allow),
    ("private_network", "*", Allow),
    ("job", "*", Allow),
];

pub fn all() -> Vec<Agent> {
    let after_base = |more: &str| format!("{BASE_PROMPT}{more}");
    let hidden = |name, description, prompt: &str| {
        let mut hidden = agent(name, Mode::Primary, description, prompt.into(), NOTHING);
        hidden.settings.hidden = Some(true);
        hidden
    };
    let mut coordinator = agent(
        "coordinator",
        Mode::Primary,
        "Splits work among parallel subagents, and edits nothing itself.",
        include_str!("prompts/coordinator.md").into(),
        &[("question", "*", Allow)],
    );
    coordinator.settings.toolset = Some(
        ["read", "grep", "glob", "list", "todowrite", "question", "skill", "task", "job"].map(String::from).into(),
    );
    vec![
        agent(
            "build",
            Mode::Primary,
            "Reads, edits and runs commands.",
            BASE_PROMPT.into(),
            &[("question", "*", Allow), ("plan_enter", "*", Allow), ("plan_exit", "*", Deny)],
        ),
        agent(
            "plan",
            Mode::Primary,
            "Works out a plan and changes nothing else.",
            after_base(include_str!("prompts/plan.md")),
            &[
                ("question", "*", Allow),
                ("plan_exit", "*", Allow),
                ("plan_enter", "*", Deny),
                ("edit", "*", Deny),
                ("edit", "*/.sculler/plans/*.md", Allow),
                ("edit", "*/.opencode/plans/*.md", Allow),
            ],
        ),
        coordinator,
        agent(
            "general",
            Mode::Subagent,
            "Does a task of several steps, edits included.",
            after_base(include_str!("prompts/general.md")),
            &[("todowrite", "*", Deny)],
        ),
        agent(
            "explore",
            Mode::Subagent,
            "Answers a question about this codebase. Read-only.",
            include_str!("prompts/explore.md").into(),
            RESEARCH,
        ),
        agent(
            "scout",
            Mode::Subagent,
            "Researches an outside library in its source and docs. Read-only.",
            include_str!("prompts/scout.md").into(),
            &[RESEARCH, &[("repo_clone", "*", Allow), ("repo_overview", "*", Allow)]].concat(),
        ),
        hidden(
            "compaction",
            "Summarises a conversation that has outgrown its window.",
            include_str!("prompts/compaction.md"),
        ),
        hidden("title", "Names a session.", include_str!("prompts/title.md")),
        hidden("summary", "Describes a session's work as a pull request would.", include_str!("prompts/summary.md")),
    ]
}

fn agent(name: &str, mode: Mode, description: &str, prompt: String, rules: Rules) -> Agent {
    let origin = Origin::named(&format!("the built-in agent {name}"));
    let mut settings = AgentSettings::default();
    (settings.mode, settings.description, settings.prompt) = (Some(mode), Some(description.into()), Some(prompt));
    let rules = rules.iter().map(|(action, resource, effect)| Rule::new(action, resource, *effect, &origin)).collect();
    Agent { name: name.into(), settings, rules }
}
