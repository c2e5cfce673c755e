//! What a run needs from the user before it can go on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AskId, CallId, Card, Diff, SessionId};

#[derive(Clone, Debug, Serialize)]
pub struct Ask {
    pub id: AskId,
    pub session: SessionId,
    /// The call that waits, unless the turn itself does.
    pub call: Option<CallId>,
    pub card: Card,
    pub subject: Subject,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Permission(Permission),
    /// A yes or no that no rule and no flag can give for the user.
    Confirmation(Confirmation),
    Questions(Vec<Question>),
}

#[derive(Clone, Debug, Serialize)]
pub struct Permission {
    /// Why the user is asked, a sentence each.
    pub reasons: Vec<String>,
    pub preview: Preview,
    /// The rules that would allow this.
    pub scopes: Vec<Scope>,
    /// Whether "always" is on offer, which saves `scopes`.
    pub lasting: bool,
}

impl Permission {
    /// What choosing "always" would mean, if it is on offer.
    pub fn always_label(&self) -> Option<String> {
        let scopes: Vec<String> =
            self.scopes.iter().map(|scope| format!("{} {}", scope.action, scope.resource)).collect();
        self.lasting.then(|| format!("Always allow {}", scopes.join(", ")))
    }
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Preview {
    #[default]
    None,
    Command(String),
    Diffs(Vec<Diff>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Scope {
    pub action: String,
    pub resource: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Confirmation {
    pub title: String,
    /// What the user decides on, as plain text.
    pub body: String,
    pub yes: String,
    pub no: String,
    /// What to tell someone who cannot be asked.
    pub unattended: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub question: String,
    #[serde(default)]
    pub header: String,
    #[serde(default)]
    pub options: Vec<Suggestion>,
    #[serde(default)]
    pub multiple: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Suggestion {
    pub label: String,
    #[serde(default)]
    pub description: String,
}

impl std::fmt::Display for Question {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.question, if self.multiple { " (Pick any number.)" } else { "" })?;
        self.options.iter().zip(1..).try_for_each(|(option, number)| {
            let separator = if option.description.is_empty() { "" } else { ": " };
            write!(f, "\n{number}. {}{separator}{}", option.label, option.description)
        })
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Once,
    Always,
    Refuse,
    /// A refusal that tells the model what to do instead.
    Redirect(String),
    /// The labels or free text for each question.
    Chosen(Vec<Vec<String>>),
    /// The questions cannot be put now, and the next prompt will answer them.
    #[schemars(skip)]
    Later,
}

impl Answer {
    pub fn is_yes(&self) -> bool {
        matches!(self, Answer::Once | Answer::Always)
    }
}
