//! Asks as permission requests and forms, and the client's answers to them.

use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use serde_json::{Map, Value, json};

use super::{Connection, convert};
use crate::engine::lock;
use crate::session::{Answer, Ask, Preview, Question, SessionId, Subject};
use crate::text;

/// An ask that is with the client.
pub struct Pending {
    pub ask: Arc<Ask>,
    /// A session that the client knows.
    pub session: SessionId,
    pub card: acp::ToolCall,
    /// Without forms, questions go one to a request, and their answers collect here.
    pub answers: Vec<Vec<String>>,
}

impl Connection {
    fn has_forms(&self) -> bool {
        self.client_has(|client| client.elicitation.as_ref().is_some_and(|elicitation| elicitation.form.is_some()))
    }

    /// Whether the client has any means of asking this.
    pub(super) fn can_put(&self, ask: &Ask) -> bool {
        let Subject::Questions(questions) = &ask.subject else { return true };
        self.has_forms() || questions.iter().all(|question| !question.multiple && !question.options.is_empty())
    }

    /// Returns the request's frame.
    pub(super) fn put(self: &Arc<Self>, pending: Pending) -> Vec<u8> {
        let (method, params) = match &pending.ask.subject {
            Subject::Questions(questions) if self.has_forms() => ("elicitation/create", form(questions, &pending)),
            _ => ("session/request_permission", json!(permission_request(&pending, self.is_zed()))),
        };
        let (connection, ask) = (self.clone(), pending.ask.id.clone());
        let listener = move |result: Result<Value, _>| connection.take_answer(pending, &result.unwrap_or_default());
        let (id, frame) = self.peer.prepare(method, params, Box::new(listener));
        lock(&self.asks).insert(ask, id);
        frame
    }

    /// Anything but an option that was offered is a refusal.
    fn take_answer(self: &Arc<Self>, mut pending: Pending, result: &Value) {
        let (ask, outcome) = (pending.ask.clone(), &result["outcome"]);
        let message = [result, outcome]
            .iter()
            .find_map(|holder| holder["_meta"]["message"].as_str())
            .filter(|text| !text.trim().is_empty());
        let refusal = message.map_or(Answer::Refuse, |message| Answer::Redirect(message.to_owned()));
        let answer = match (&ask.subject, outcome["optionId"].as_str().filter(|_| outcome["outcome"] == "selected")) {
            (Subject::Questions(questions), _) if result["action"] == "accept" => {
                Answer::Chosen(form_answers(questions.len(), &result["content"]))
            }
            // A client that fails to show a question has not refused it.
            (Subject::Questions(_), option) if result.is_null() || option == Some("other") => Answer::Later,
            (Subject::Questions(questions), Some(option)) => {
                match option.parse().ok().and_then(|at: usize| questions[pending.answers.len()].options.get(at)) {
                    Some(chosen) => {
                        pending.answers.push(vec![chosen.label.clone()]);
                        if pending.answers.len() < questions.len() && self.engine.asks.is_open(&ask.id) {
                            return self.peer.send(self.put(pending));
                        }
                        Answer::Chosen(pending.answers)
                    }
                    None => refusal,
                }
            }
            (_, Some("once")) => Answer::Once,
            (Subject::Permission(permission), Some("always")) if permission.lasting => Answer::Always,
            _ => refusal,
        };
        // A card is folded once it is answered, so its title is where the answer can be seen.
        let summary = match (&ask.subject, &answer) {
            (Subject::Confirmation(asked), _) => {
                Some((&asked.title, if answer.is_yes() { &asked.yes } else { &asked.no }.clone()))
            }
            (Subject::Questions(_), Answer::Chosen(chosen)) => Some((&pending.card.title, chosen.concat().join(", "))),
            _ => None,
        };
        if let Some((title, chosen)) = summary.filter(|_| self.engine.asks.is_open(&ask.id)) {
            let fields = acp::ToolCallUpdateFields::new().title(format!("{title} → {}", text::headline(&chosen, 200)));
            self.peer.send(convert::update(
                &pending.session,
                convert::tool_update(&pending.card.tool_call_id, fields, None),
            ));
        }
        self.engine.asks.answer(&ask.id, answer);
    }
}

/// The request holds all that the user decides on, since some clients draw nothing else.
fn permission_request(pending: &Pending, is_zed: bool) -> acp::RequestPermissionRequest {
    use acp::PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce};
    let option = |id: &str, name: &str, kind| acp::PermissionOption::new(id.to_owned(), name, kind);
    let card = pending.card.clone();
    // Zed wraps no code block, and draws all of a command's title.
    let plain = |text: &str| if is_zed { convert::paragraphs(text) } else { convert::verbatim("", text) };
    let mut fields = acp::ToolCallUpdateFields::new()
        .title(card.title)
        .kind(card.kind)
        .locations(card.locations)
        .raw_input(card.raw_input);
    let options = match &pending.ask.subject {
        Subject::Permission(permission) => {
            let preview = match &permission.preview {
                Preview::None => Vec::new(),
                Preview::Command(command)
                    if is_zed && *command == pending.card.title && card.kind == acp::ToolKind::Execute =>
                {
                    Vec::new()
                }
                Preview::Command(command) => vec![convert::verbatim("sh", command)],
                Preview::Diffs(diffs) => diffs.iter().map(convert::diff).collect(),
            };
            fields.content = Some(preview.into_iter().chain([plain(&permission.reasons.join("\n"))]).collect());
            let always = permission.always_label().map(|label| option("always", &label, AllowAlways));
            [option("once", "Allow once", AllowOnce)]
                .into_iter()
                .chain(always)
                .chain([option("reject", "Refuse", RejectOnce)])
                .collect()
        }
        Subject::Confirmation(confirmation) => {
            let is_plan = is_zed && card.kind == acp::ToolKind::SwitchMode;
            let body = if is_plan { text::inert(&confirmation.body).into() } else { plain(&confirmation.body) };
            fields = fields.title(confirmation.title.clone()).content(vec![body]);
            vec![option("once", &confirmation.yes, AllowOnce), option("reject", &confirmation.no, RejectOnce)]
        }
        Subject::Questions(questions) => {
            let question = &questions[pending.answers.len()];
            let described = question.options.iter().filter(|option| !option.description.is_empty());
            let described =
                described.map(|option| text::inert(&format!("- {}: {}\n", option.label, option.description)));
            let content = Some(described.collect::<String>()).filter(|list| !list.is_empty());
            fields = fields.title(question.question.clone()).content(Vec::from_iter(content.map(Into::into)));
            let choices = question
                .options
                .iter()
                .enumerate()
                .map(|(at, choice)| option(&at.to_string(), &choice.label, AllowOnce));
            choices
                .chain([option("reject", "Dismiss", RejectOnce), option("other", "Type an answer instead", RejectOnce)])
                .collect()
        }
    };
    acp::RequestPermissionRequest::new(
        pending.session.to_string(),
        acp::ToolCallUpdate::new(card.tool_call_id, fields),
        options,
    )
}

/// A form's fields are flat, so free text beside a choice is a field of its own.
fn form(questions: &[Question], pending: &Pending) -> Value {
    let mut properties = Map::new();
    for (at, question) in questions.iter().enumerate() {
        let choices = question
            .options
            .iter()
            .map(|option| json!({"const": option.label, "title": option.label, "description": option.description}));
        let mut field = match (choices.collect::<Vec<_>>(), question.multiple) {
            (choices, _) if choices.is_empty() => json!({"type": "string"}),
            (choices, true) => json!({"type": "array", "items": {"anyOf": choices}}),
            (choices, false) => json!({"type": "string", "oneOf": choices}),
        };
        (field["title"], field["description"]) = (json!(question.question), json!(question.header));
        properties.insert(format!("q{at}"), field);
        if !question.options.is_empty() {
            properties.insert(format!("q{at}_other"), json!({"type": "string", "title": "Or in your own words"}));
        }
    }
    let schema = json!({"type": "object", "properties": properties});
    json!({"mode": "form", "sessionId": pending.session, "toolCallId": pending.card.tool_call_id, "message": pending.card.title, "requestedSchema": schema})
}

fn form_answers(count: usize, content: &Value) -> Vec<Vec<String>> {
    let answer = |at| {
        let fields = [&content[format!("q{at}")], &content[format!("q{at}_other")]];
        let values =
            fields.into_iter().flat_map(|field| field.as_array().map_or(std::slice::from_ref(field), Vec::as_slice));
        values.filter_map(Value::as_str).filter(|words| !words.trim().is_empty()).map(str::to_owned).collect()
    };
    (0..count).map(answer).collect()
}
