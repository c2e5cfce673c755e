//! Moves input from the inbox into the conversation, with the content of the files that it mentions.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use url::Url;

use super::{Flow, Link, Progress, Turn};
use crate::agent::command;
use crate::config::Effect;
use crate::permission::Access;
use crate::session::{
    Answer, Call, CallKind, Card, Delivery, Failure, Input, Live, Outcome, Part, Prompt, Record, Subject, typed_text,
};
use crate::tool::{self, Context, Delegate, ToolError, ToolResult};

const MAX_ATTACHED: usize = 50;
/// Each costs a look at the disk, and most of those in pasted code name no file.
const MAX_MENTIONS: usize = 5000;

impl Turn {
    /// Whether the model has to reply, to this input or to what came before.
    pub(super) async fn promote(&mut self, inputs: Vec<Arc<Input>>, mut needs_reply: bool) -> Flow<bool> {
        for input in inputs {
            let mut prompt = Prompt::plain(&input);
            for part in &mut prompt.parts {
                self.screen(part).await?;
            }
            for part in &input.parts {
                if let Part::Link { uri, .. } = part
                    && let Some((path, lines)) = file_of(uri)
                {
                    self.attach(uri, &path, lines, &mut prompt).await?;
                }
            }
            let sequel = self.interpret(&mut prompt).await?;
            self.attach_focus(&mut prompt).await?;
            if self.select().await? {
                self.reconcile().await?;
            }
            if self.link.session.state.borrow().title.is_none() && prompt.is_model_work() {
                self.opening = Some(typed_text(&prompt.parts));
            }
            if prompt.is_from_user() {
                self.progress = Progress::default();
            }
            // News does not wake the model in a turn that is only a command for Sculler.
            let is_aside = input.delivery == Delivery::Aside && !self.has_replied;
            self.link.record(Record::Prompt(prompt)).await?;
            self.progress.nudges = 0;
            needs_reply |= self.follow_up(sequel, !needs_reply).await? && !is_aside;
        }
        Ok(needs_reply)
    }

    /// The editor read this file, not Sculler, but the rules for reading hold all the same.
    async fn screen(&self, part: &mut Part) -> Flow {
        let Part::Resource { uri, text } = part else { return Ok(()) };
        let Some((path, _)) = file_of(uri) else { return Ok(()) };
        let policy = &self.setup.env.policy;
        let verdict = policy.file_rules(Access::Read, &policy.folders.locate_path(&path));
        if verdict.effect != Effect::Allow
            && let Err(why) = self
                .as_call(self.attach_card(&path), async |cx| cx.authorize(&[verdict], Default::default).await)
                .await?
        {
            *text = format!("[Not attached. {why}]");
        }
        Ok(())
    }

    /// Attaches what each `@path` in `text` names. A mention of nothing stays text.
    pub(super) async fn attach_mentions(&self, text: &str, prompt: &mut Prompt) -> Flow {
        let folders = self.setup.env.folders();
        for name in command::mentions(text).into_iter().take(MAX_MENTIONS) {
            let found = [&folders.cwd, &folders.root]
                .map(|base| folders.locate_path(&folders.find_stored_path(base, name)))
                .into_iter()
                .find(|location| location.real.exists());
            if let Some(location) = found {
                self.attach(name, &location.path, None, prompt).await?;
            }
        }
        Ok(())
    }

    async fn attach(&self, uri: &str, path: &Path, lines: Option<(usize, usize)>, prompt: &mut Prompt) -> Flow {
        let is_attached = |part: &Part| matches!(part, Part::Resource { uri: known, .. } if known == uri);
        if !prompt.attached.iter().any(is_attached) {
            let read = match prompt.attached.len() < MAX_ATTACHED {
                true => self.as_call(self.attach_card(path), async |cx| tool::attach(path, lines, cx).await).await?,
                false => Err(format!("A prompt can have {MAX_ATTACHED} attachments. Read it if you need it.")),
            };
            let (text, images) = read.map_or_else(
                |why| (format!("[Not attached. {why}]"), Vec::new()),
                |output| (output.text, output.images),
            );
            prompt.attached.extend(
                [Part::Resource { uri: uri.to_owned(), text }].into_iter().chain(images.into_iter().map(Part::Image)),
            );
        }
        Ok(())
    }

    pub(super) fn attach_card(&self, path: &Path) -> Card {
        Card::new(CallKind::Read, format!("Attach {}", self.setup.env.folders().display(path))).at(path.to_owned())
    }

    /// Runs `work` as if it were a call. The inner error says why the model does not get its output.
    pub(super) async fn as_call<T>(
        &self,
        card: Card,
        work: impl AsyncFnOnce(&Context) -> Result<T, ToolError>,
    ) -> Flow<Result<T, String>> {
        let call = Call::new("", String::new(), card);
        let cx =
            Context { env: &self.setup.env, session: &Uncalled(&self.link), call: &call, cancel: &self.link.cancel };
        match work(&cx).await {
            Ok(value) => Ok(Ok(value)),
            Err(ToolError::Failed(why) | ToolError::Yield(why)) => Ok(Err(why)),
            Err(ToolError::Refused) => Ok(Err("The user refused.".into())),
            Err(ToolError::Cancelled) => Err(Outcome::Cancelled),
        }
    }
}

/// The path of a `file:` address, and the lines of a fragment such as `#L3:9`.
fn file_of(uri: &str) -> Option<(PathBuf, Option<(usize, usize)>)> {
    let url = Url::parse(uri).or_else(|_| Url::from_file_path(uri)).ok().filter(|url| url.scheme() == "file")?;
    let mut numbers =
        url.fragment().unwrap_or_default().split(['L', ':', '-']).filter_map(|number| number.parse().ok());
    Some((url.to_file_path().ok()?, numbers.next().map(|first| (first, numbers.next().unwrap_or(first)))))
}

/// For work that no stored call stands behind, so that the client is told of none.
struct Uncalled<'a>(&'a Link);

impl tool::Session for Uncalled<'_> {
    fn ask<'a>(&'a self, call: &'a Call, subject: Subject) -> BoxFuture<'a, Answer> {
        Box::pin(self.0.ask_user(None, call.card.clone(), subject))
    }

    fn commit(&self, _: Record) -> BoxFuture<'_, Result<(), Failure>> {
        Box::pin(async { Ok(()) })
    }

    fn show(&self, _: Live) -> bool {
        false
    }

    fn switch_agent<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<(), Failure>> {
        self.0.switch_agent(name)
    }

    fn delegate<'a>(&'a self, task: Delegate, cx: &'a Context) -> BoxFuture<'a, ToolResult> {
        self.0.delegate(task, cx)
    }

    fn messenger(&self) -> Box<dyn FnOnce(String) + Send> {
        self.0.messenger()
    }
}
