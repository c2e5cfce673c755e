//! What a prompt asks for besides its words: a slash command, files, or subagents.

use serde_json::{Map, json};

use super::compact::CompactionTrigger;
use super::{Flow, Turn};
use crate::agent::command::{self, Command, Piece, Review};
use crate::config::{CommandSettings, Mode};
use crate::engine::{lock, undo};
use crate::mcp;
use crate::provider::split_reference;
use crate::session::{
    Block, Call, CallKind, Card, Failure, FailureKind, MessageId, Part, Prompt, Record, Reply, Selection, Stop,
};
use crate::text;
use crate::tool;

/// A `task` call that the user makes.
pub struct Errand {
    agent: String,
    prompt: String,
    command: Option<String>,
    model: Option<String>,
}

/// What follows once the prompt is stored.
pub enum Sequel {
    Reply,
    Errands(Vec<Errand>),
    Compact { focus: String },
    Summary { focus: String },
    Context,
    Review(Review, String),
}

impl Turn {
    /// Fills in the prompt's expansion and the files that it mentions. An unknown command is ordinary text.
    pub(super) async fn interpret(&mut self, prompt: &mut Prompt) -> Flow<Sequel> {
        let Some(Part::Text(typed)) = prompt.parts.first().cloned() else { return Ok(Sequel::Reply) };
        // A subagent's prompt is a model's words, which cannot act as the user.
        let is_from_user = !self.link.session.is_subagent();
        let invoked = command::invocation(&typed).filter(|_| is_from_user);
        let Some((command, name, raw)) =
            invoked.and_then(|(name, raw)| Some((self.link.session.all_commands().shift_remove(name)?, name, raw)))
        else {
            self.attach_mentions(&typed, prompt).await?;
            return Ok(if is_from_user { self.mentioned_agents(&typed) } else { Sequel::Reply });
        };
        let (expansion, sequel) = match command {
            Command::Compact => (String::new(), Sequel::Compact { focus: raw.into() }),
            Command::Summary => (String::new(), Sequel::Summary { focus: raw.into() }),
            Command::Context => (String::new(), Sequel::Context),
            Command::Review(review) => (String::new(), Sequel::Review(review, raw.into())),
            Command::McpPrompt(server_prompt) => (self.mcp_prompt(&server_prompt, raw, prompt).await?, Sequel::Reply),
            Command::Skill(skill) => {
                let body = self.expand(&skill.body().map_err(Failure::invalid)?, raw, false, prompt).await?;
                (tool::with_surroundings(&skill, &body), Sequel::Reply)
            }
            Command::Template(settings) => {
                let expansion = self.expand(&settings.template, raw, true, prompt).await?;
                match self.route(&settings, name, &expansion)? {
                    Some(errand) => (typed.clone(), Sequel::Errands(vec![errand])),
                    None if expansion.is_empty() => (typed.clone(), Sequel::Reply),
                    None => (expansion, Sequel::Reply),
                }
            }
        };
        prompt.expansion = Some(expansion);
        Ok(sequel)
    }

    async fn expand(&self, template: &str, raw: &str, has_splices: bool, prompt: &mut Prompt) -> Flow<String> {
        let filled = command::fill(template, raw, has_splices);
        let mut expansion = String::new();
        for piece in &filled.pieces {
            match piece {
                Piece::Text(text) => {
                    self.attach_mentions(text, prompt).await?;
                    expansion += text;
                }
                Piece::Shell(line) => {
                    let card = Card::new(CallKind::Execute, text::shorten(line, 1000));
                    let ran =
                        self.as_call(card, async |cx| tool::splice(line, &filled.parameters, raw, cx).await).await?;
                    expansion += &ran.unwrap_or_else(|why| format!("[`{line}` gave no output. {why}]"));
                }
            }
        }
        Ok(expansion.trim().to_owned())
    }

    /// A subagent's errand, or else the command's agent and model take over for this turn.
    fn route(&mut self, settings: &CommandSettings, name: &str, expansion: &str) -> Flow<Option<Errand>> {
        let agent = settings.agent.as_deref().map(|name| self.setup.resolved.agent(name)).transpose()?;
        let model = settings.model.clone().or_else(|| agent?.settings.model.clone());
        if settings.subtask.unwrap_or_else(|| agent.is_some_and(|agent| agent.mode() == Mode::Subagent)) {
            let model = settings
                .model
                .as_ref()
                .map(|model| settings.variant.as_ref().map_or(model.clone(), |variant| format!("{model}#{variant}")));
            let agent = agent.unwrap_or(&self.setup.agent).name.clone();
            return Ok(Some(Errand { agent, prompt: expansion.into(), command: Some(format!("/{name}")), model }));
        }
        let (model, variant) = model.as_deref().map(split_reference).unzip();
        let effort = settings.variant.clone().or(variant.flatten().map(Into::into));
        self.overrides = Selection { agent: settings.agent.clone(), model: model.map(Into::into), effort };
        Ok(None)
    }

    async fn mcp_prompt(&self, server_prompt: &mcp::Prompt, raw: &str, prompt: &mut Prompt) -> Flow<String> {
        let count = server_prompt.arguments.len();
        let values = command::fill(&format!("${count}"), raw, false).parameters;
        let arguments: Map<_, _> =
            server_prompt.arguments.iter().cloned().zip(values.into_iter().map(Into::into)).collect();
        let params = json!({"name": server_prompt.name, "arguments": arguments});
        let fetch = async |cx: &tool::Context<'_>| {
            let result = server_prompt.server.request("prompts/get", params, cx.cancel).await?;
            let messages = result["messages"].as_array().into_iter().flatten();
            Ok(tool::capped(mcp::content(messages.map(|message| &message["content"])), cx).await)
        };
        let output = self.as_call(Card::default(), fetch).await?.map_err(Failure::invalid)?;
        prompt.attached.extend(output.images.into_iter().map(Part::Image));
        Ok(if output.text.trim().is_empty() { format!("/{}", server_prompt.command) } else { output.text })
    }

    fn mentioned_agents(&self, typed: &str) -> Sequel {
        let mentions = command::mentions(typed);
        let named = self.setup.resolved.agents.list().filter(|agent| {
            agent.mode() != Mode::Primary
                && mentions.contains(&agent.name.as_str())
                && !self.setup.env.folders().locate(&agent.name).real.exists()
        });
        let errand = |agent: &std::sync::Arc<crate::agent::Agent>| {
            let prompt = typed.trim().strip_prefix(&format!("@{} ", agent.name)).unwrap_or(typed).to_owned();
            Errand { agent: agent.name.clone(), prompt, command: None, model: None }
        };
        let errands: Vec<Errand> = named.map(errand).collect();
        if errands.is_empty() { Sequel::Reply } else { Sequel::Errands(errands) }
    }

    /// Whether the model should now reply. `is_idle` says that it has nothing else to reply to.
    pub(super) async fn follow_up(&mut self, sequel: Sequel, is_idle: bool) -> Flow<bool> {
        self.catch_up();
        let has_replies = self.history.iter().any(|record| matches!(**record, Record::Reply(_) | Record::Compacted(_)));
        let text = match sequel {
            Sequel::Reply => return Ok(true),
            Sequel::Errands(errands) => return self.run_errands(errands).await.map(|()| true),
            Sequel::Context => self.describe_window(),
            Sequel::Review(review, raw) => {
                let (link, undone) = (&self.link, self.link.session.state().undone);
                let said = undo::run_command(&link.engine, &link.session, review, &raw, is_idle, &link.cancel).await;
                if self.link.session.state().undone != undone {
                    self.reload_history().await?;
                }
                said.or_else(
                    |failure| if failure.kind == FailureKind::Invalid { Ok(failure.message) } else { Err(failure) },
                )?
            }
            _ if !has_replies => "There is nothing to summarise yet.".into(),
            Sequel::Summary { focus } => {
                let summary = self.digest("summary", &focus, 2000.min(self.window() / 8)).await?;
                summary.map_err(|cause| self.model_failure(cause))?
            }
            Sequel::Compact { focus } => {
                let before = self.estimate();
                self.compact(CompactionTrigger::Manual, 0, &focus).await?;
                self.catch_up();
                format!("Compacted from about {before} tokens to {}.", self.estimate())
            }
        };
        self.link.record(Record::Said { id: MessageId::mint(), text }).await?;
        Ok(false)
    }

    /// The errands are stored as if the model had made the calls, so that their results have a place.
    async fn run_errands(&mut self, errands: Vec<Errand>) -> Flow {
        let call = |errand: Errand| {
            let description = errand.command.clone().unwrap_or_else(|| text::headline(&errand.prompt, 50));
            let arguments = json!({"description": description, "prompt": errand.prompt, "subagent_type": errand.agent, "command": errand.command});
            let call = Call::new("task", arguments.to_string(), Card::default());
            lock(&self.link.delegation).by_user.insert(call.id.clone(), errand.model);
            Block::Call(call)
        };
        let blocks = errands.into_iter().map(call).collect();
        let reply = Reply {
            id: MessageId::mint(),
            model: String::new(),
            blocks,
            stop: Stop::ToolUse,
            usage: None,
            cost: 0.0,
            window: self.setup.model.window,
        };
        let reply = self.store(reply).await?;
        self.settle(&reply).await?;
        let note = "The user started that task and has not seen its result. Summarise it for them, then carry on with what they asked.";
        Ok(self.link.record(Record::Note(note.into())).await?)
    }
}
