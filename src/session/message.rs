//! What the user, the model and the tools say to each other.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CallId, MessageId};

/// A piece of what the user sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Text(String),
    Image(Image),
    /// Content that the editor attached.
    Resource {
        uri: String,
        text: String,
    },
    /// A mention whose content Sculler has to fetch.
    Link {
        uri: String,
        name: String,
    },
    /// News of a background job, which is Sculler's and not the user's.
    Report(String),
}

impl Part {
    pub fn size(&self) -> usize {
        match self {
            Part::Text(text) | Part::Report(text) | Part::Resource { text, .. } => text.len(),
            Part::Image(image) => image.data.len(),
            Part::Link { uri, .. } => uri.len(),
        }
    }
}

/// What the user typed, with attachments reduced to their names.
pub fn typed_text(parts: &[Part]) -> String {
    let words = parts.iter().map(|part| match part {
        Part::Text(text) | Part::Report(text) => text.trim(),
        Part::Image(_) => "[image]",
        Part::Resource { uri, .. } => uri.rsplit('/').next().unwrap_or(uri),
        Part::Link { name, .. } => name,
    });
    words.collect::<Vec<_>>().join(" ")
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    pub mime: String,
    /// Base64.
    pub data: String,
}

/// One answer from a model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    pub id: MessageId,
    /// `provider/model`. Echoes go back to this model only.
    pub model: String,
    pub blocks: Vec<Block>,
    pub stop: Stop,
    pub usage: Option<Usage>,
    /// US dollars.
    pub cost: f64,
    /// The model's context size.
    pub window: u64,
}

impl Reply {
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.blocks.iter().filter_map(|block| if let Block::Call(call) = block { Some(call) } else { None })
    }

    pub fn text(&self) -> String {
        self.blocks
            .iter()
            .filter_map(|block| if let Block::Text(prose) = block { Some(&*prose.text) } else { None })
            .collect()
    }

    pub fn reasoning(&self) -> String {
        let pieces = self.blocks.iter();
        pieces.filter_map(|block| if let Block::Reasoning(prose) = block { Some(&*prose.text) } else { None }).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    Text(Prose),
    Reasoning(Prose),
    Call(Call),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Prose {
    pub text: String,
    /// What the provider wants back with this block: a signature, an item id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub echo: Option<Box<Value>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub id: CallId,
    /// The provider's own id, which may be empty or repeat.
    pub wire_id: String,
    pub name: String,
    /// As received. A JSON object unless there is a `flaw`.
    pub arguments: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flaw: Option<Flaw>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub echo: Option<Box<Value>>,
    pub card: Card,
}

impl Call {
    /// Returns the JSON arguments as the tool reads them.
    pub fn get_normalized_arguments(&self) -> &str {
        self.card.normalized_arguments.as_deref().unwrap_or(&self.arguments)
    }

    pub fn new(name: &str, arguments: String, card: Card) -> Call {
        Call { id: CallId::mint(), wire_id: String::new(), name: name.into(), arguments, flaw: None, echo: None, card }
    }
}

/// Why a call's arguments must be neither run nor replayed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    CutOff,
    Malformed(String),
}

/// How a call is shown, so that front ends need know no tool.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Card {
    pub title: String,
    pub kind: CallKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The JSON arguments under the tool's own names and types, if the model sent them in another form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub normalized_arguments: Option<String>,
}

impl Card {
    pub fn new(kind: CallKind, title: impl Into<String>) -> Card {
        Card { title: title.into(), kind, ..Card::default() }
    }

    pub fn at(self, path: PathBuf) -> Card {
        Card { path: Some(path), ..self }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    Read,
    Edit,
    Search,
    Execute,
    Think,
    Fetch,
    SwitchMode,
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    EndTurn,
    ToolUse,
    MaxTokens,
    Refusal,
    /// Cancelled, or failed for good, part of the way through.
    Interrupted,
}

/// Token counts. `input` is the whole prompt, cached or not, and `output` includes reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Usage) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallResult {
    pub call: CallId,
    pub failed: bool,
    pub output: Output,
}

impl CallResult {
    pub fn failure(call: &CallId, text: impl Into<String>) -> CallResult {
        CallResult { call: call.clone(), failed: true, output: Output::text(text) }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Output {
    /// What the model reads.
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// What the user is shown besides.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Detail>,
}

impl Output {
    pub fn text(text: impl Into<String>) -> Output {
        Output { text: text.into(), ..Output::default() }
    }

    pub fn diffs(&self) -> &[Diff] {
        match &self.detail {
            Some(Detail::Diff(diff)) => std::slice::from_ref(diff),
            Some(Detail::Diffs(diffs)) => diffs,
            _ => &[],
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    Diff(Diff),
    /// A patch over several files.
    Diffs(Vec<Diff>),
    Exit {
        code: Option<i32>,
        signal: Option<i32>,
    },
}

/// A change to one file: all of a small file, or the changed stretch of a large one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Diff {
    pub path: PathBuf,
    /// `None` when the file is new.
    pub old: Option<String>,
    pub new: String,
    /// The number of the first line of `old` and `new`.
    pub first_line: usize,
}

/// A tool as the model is told of it.
#[derive(Clone, Debug, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}
