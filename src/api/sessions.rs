//! Opening sessions and giving them input.

use std::path::Path;
use std::sync::Arc;

use tokio::sync::oneshot;
use url::Url;

use super::types::*;
use super::{Api, Feed, items};
use crate::engine::{Choice, Outgoing, Session, is_same_directory};
use crate::session::{self, Choices, Delivery, Failure, Image, Input, Part, SessionId};

impl Api {
    pub async fn create(self: &Arc<Self>, cwd: &Path) -> Result<Snapshot, Failure> {
        let session = self.engine.create(cwd, self.given(cwd)).await?;
        self.snapshot(session.state()).await
    }

    pub async fn open(self: &Arc<Self>, id: &SessionId) -> Result<Snapshot, Failure> {
        let state = self.engine.state(id).await?;
        if state.parentage.is_none() {
            self.engine.close_if_moved(&state).await;
            let session = match self.folders().as_slice() {
                // The session's directory may have been renamed.
                [cwd] if !state.cwd.is_dir() && self.root(id).is_err() => {
                    self.engine.open(id, Some(cwd), self.given(cwd)).await?
                }
                _ => self.resume(id).await?,
            };
            session.recover().await?;
        }
        self.snapshot(state).await
    }

    /// An open session that takes the user's input.
    pub fn root(&self, id: &SessionId) -> Result<Session, Failure> {
        let session = Some(self.engine.session(id)?).filter(|session| !session.is_subagent());
        session.ok_or_else(|| Failure::invalid("A subagent's session can only be read and cancelled."))
    }

    /// The same, opened if need be.
    pub(super) async fn resume(&self, id: &SessionId) -> Result<Session, Failure> {
        if let Ok(session) = self.root(id) {
            return Ok(session);
        }
        let stored_cwd = self.engine.state(id).await?.cwd;
        // The editor may reach the same directory through a symbolic link.
        let editor_cwd = self.folders().into_iter().find(|folder| is_same_directory(folder, &stored_cwd));
        let cwd = editor_cwd.unwrap_or(stored_cwd);
        self.engine.open(id, Some(&cwd), self.given(&cwd)).await
    }

    /// Looks at the feed as it stands once it has had every event so far, and no later one.
    pub(super) async fn caught_up<T: Send + 'static>(
        self: &Arc<Self>,
        look: impl FnOnce(&Feed) -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let (api, (reply, seen)) = (self.clone(), oneshot::channel());
        self.engine.outbox.push(Outgoing::Mark(Box::new(move || drop(reply.send(look(&api.feed))))));
        seen.await.map_err(|_| Failure::internal("Sculler is stopping."))
    }

    pub(super) fn asks(&self, is_wanted: impl Fn(&Session) -> bool) -> Vec<Arc<session::Ask>> {
        let mut asks = self.engine.asks.list();
        asks.retain(|ask| self.engine.session(&ask.session).is_ok_and(|session| is_wanted(&session)));
        asks
    }

    /// The engine is read and the feed is marked with no await between, so both show the same instant.
    async fn snapshot(self: &Arc<Self>, stored: session::SessionState) -> Result<Snapshot, Failure> {
        let (id, open) = (stored.id.clone(), self.engine.session(&stored.id).ok());
        let state = open.as_ref().map_or(stored, Session::state);
        let status = open.as_ref().map(Session::status).unwrap_or_default();
        let root = open.filter(|session| !session.is_subagent());
        let (choices, commands) = root.map(|session| (session.choices(), session.commands())).unwrap_or_default();
        let (asks, stored) = (self.asks(|session| *session.root_id() == id), state.seq);
        let look = move |feed: &Feed| {
            feed.has_stored(&id, stored);
            (feed.view(&id), asks.iter().map(|ask| feed.describe(ask)).collect())
        };
        let (view, asks) = self.caught_up(look).await?;

        let Page { mut items, earlier } = self.page(&state, u64::MAX, &view.notices).await?;
        for live in view.live {
            match items.iter_mut().find(|item| item.id() == live.id()) {
                Some(stored) => *stored = live,
                None if matches!(live, Item::Call(_)) => {}
                None => items.push(live),
            }
        }
        Ok(Snapshot {
            session: items::session_info(&state),
            seq: view.seq,
            busy: status.is_busy,
            items,
            earlier,
            choices,
            commands,
            usage: items::usage(&state),
            todos: state.todos,
            waiting: items::waiting(&status.waiting),
            asks,
            jobs: view.jobs,
        })
    }

    pub async fn prompt(&self, params: PromptParams) -> Result<Submitted, Failure> {
        let delivery = match params.delivery {
            Some(PromptDelivery::Queue) => Delivery::Queue,
            Some(PromptDelivery::Steer) | None => Delivery::Steer,
        };
        let typed = (!params.text.trim().is_empty()).then_some(Ok(Part::Text(params.text)));
        let parts = typed.into_iter().chain(params.attachments.into_iter().map(part)).collect::<Result<_, _>>()?;
        let input = Input::new(delivery, parts);
        let input_id = input.id.clone();
        self.root(&params.session_id)?.submit(input).await.map(|_| Submitted { input_id })
    }

    pub(super) async fn inline_edit(&self, params: InlineEditParams) -> Result<Submitted, Failure> {
        let InlineEditParams { session_id, path, first_line, last_line, instruction } = params;
        if instruction.trim().is_empty() {
            return Err(Failure::invalid("The instruction is empty."));
        }
        let cwd = &self.root(&session_id)?.workspace.cwd;
        let name = path.strip_prefix(cwd).unwrap_or(&path).display();
        let text = format!("Edit lines {first_line} to {last_line} of {name}, and change nothing else: {instruction}");
        let attachments = vec![Attachment::File { path, first_line: Some(first_line), last_line: Some(last_line) }];
        self.prompt(PromptParams { session_id, text, attachments, delivery: Some(PromptDelivery::Queue) }).await
    }

    pub async fn configure(&self, params: ConfigureParams) -> Result<Choices, Failure> {
        let session = self.root(&params.session_id)?;
        let choices =
            [params.agent.map(Choice::Agent), params.model.map(Choice::Model), params.effort.map(Choice::Effort)];
        session.configure_all(choices.into_iter().flatten().collect()).await?;
        Ok(session.choices())
    }
}

fn part(attachment: Attachment) -> Result<Part, Failure> {
    Ok(match attachment {
        Attachment::Text { name, text } => Part::Resource { uri: name, text },
        Attachment::Image { mime, data } => Part::Image(Image { mime, data }),
        Attachment::File { path, first_line, last_line } => {
            let mut uri = Url::from_file_path(&path)
                .map_err(|()| Failure::invalid(format!("{} is not an absolute path.", path.display())))?;
            let mut name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if let Some(last) = last_line.or(first_line) {
                let first = first_line.unwrap_or(1);
                if first == 0 || last < first {
                    return Err(Failure::invalid("Lines count from 1, and the last cannot come before the first."));
                }
                uri.set_fragment(Some(&format!("L{first}:{last}")));
                name += &format!(":{first}-{last}");
            }
            Part::Link { uri: uri.into(), name }
        }
    })
}
