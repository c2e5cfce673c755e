//! Between the engine's data and the protocol's types.

use std::path::PathBuf;

use agent_client_protocol_schema::v1 as acp;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::config::McpSettings;
use crate::engine::Given;
use crate::rpc::Error;
use crate::session::{
    Call, CallKind, CallResult, Card, Choices, Detail, Diff, Failure, FailureKind, Image, Menu, MenuItem, Outcome,
    Part, SessionId, SessionState, Todo, task_words,
};
use crate::text;

pub fn meta(key: &str, value: Value) -> acp::Meta {
    acp::Meta::from_iter([(key.to_owned(), value)])
}

pub fn update(session: &SessionId, update: acp::SessionUpdate) -> Vec<u8> {
    super::WIRE.notification("session/update", acp::SessionNotification::new(session.to_string(), update))
}

pub fn error(failure: Failure, session: Option<&SessionId>) -> Error {
    let session = session.filter(|_| failure.kind == FailureKind::UnknownSession);
    Error { data: session.map(|id| json!({"sessionId": id}).into()), ..failure.into() }
}

pub fn stop_reason(outcome: &Outcome) -> Result<acp::StopReason, &Failure> {
    Ok(match outcome {
        // The protocol's `refusal` is the model's, and tells the client to drop the prompt.
        Outcome::Done | Outcome::Refused => acp::StopReason::EndTurn,
        Outcome::Cancelled => acp::StopReason::Cancelled,
        Outcome::MaxTokens => acp::StopReason::MaxTokens,
        Outcome::MaxSteps => acp::StopReason::MaxTurnRequests,
        Outcome::Declined => acp::StopReason::Refusal,
        Outcome::Failed(failure) => return Err(failure),
    })
}

pub fn part(block: acp::ContentBlock) -> Result<Part, Failure> {
    use acp::EmbeddedResourceResource::{BlobResourceContents, TextResourceContents};
    Ok(match block {
        acp::ContentBlock::Text(content) => Part::Text(content.text),
        acp::ContentBlock::Image(image) => Part::Image(Image { mime: image.mime_type, data: image.data }),
        acp::ContentBlock::ResourceLink(link) => Part::Link { uri: link.uri, name: link.name },
        acp::ContentBlock::Resource(acp::EmbeddedResource { resource: TextResourceContents(content), .. }) => {
            Part::Resource { uri: content.uri, text: content.text }
        }
        acp::ContentBlock::Resource(acp::EmbeddedResource { resource: BlobResourceContents(content), .. }) => {
            match content.mime_type {
                Some(mime) if mime.starts_with("image/") && !mime.contains("svg") => {
                    Part::Image(Image { mime, data: content.blob })
                }
                _ => {
                    let text =
                        BASE64_STANDARD.decode(&content.blob).ok().and_then(|bytes| String::from_utf8(bytes).ok());
                    Part::Resource {
                        uri: content.uri,
                        text: text.unwrap_or_else(|| "[Not attached: it is neither text nor an image.]".into()),
                    }
                }
            }
        }
        _ => return Err(Failure::invalid("A prompt can hold text, images and resources, but not audio.")),
    })
}

pub fn block(part: &Part) -> acp::ContentBlock {
    match part {
        Part::Text(text) | Part::Report(text) => text.clone().into(),
        Part::Image(image) => picture(image),
        Part::Link { uri, name } => acp::ContentBlock::ResourceLink(acp::ResourceLink::new(name, uri)),
        Part::Resource { uri, text } => {
            let contents =
                acp::EmbeddedResourceResource::TextResourceContents(acp::TextResourceContents::new(text, uri));
            acp::ContentBlock::Resource(acp::EmbeddedResource::new(contents))
        }
    }
}

fn picture(image: &Image) -> acp::ContentBlock {
    acp::ContentBlock::Image(acp::ImageContent::new(&image.data, &image.mime))
}

pub fn chunk(message: &impl ToString, content: impl Into<acp::ContentBlock>) -> acp::ContentChunk {
    acp::ContentChunk::new(content.into()).message_id(acp::MessageId::new(message.to_string()))
}

pub fn menus(choices: &Choices) -> (acp::SessionModeState, Vec<acp::SessionConfigOption>) {
    let option = |id: &'static str, name: &str, category, menu: &Menu| {
        let values = menu.items.iter().map(|item| {
            acp::SessionConfigSelectOption::new(item.id.clone(), &item.id).description(item.description.clone())
        });
        acp::SessionConfigOption::select(id, name, menu.current.clone(), values.collect::<Vec<_>>()).category(category)
    };
    let mut options = vec![option("mode", "Agent", acp::SessionConfigOptionCategory::Mode, &choices.agent)];
    if !choices.model.items.is_empty() {
        options.push(option("model", "Model", acp::SessionConfigOptionCategory::Model, &choices.model));
    }
    if choices.effort.items.len() > 1 {
        options.push(option("effort", "Effort", acp::SessionConfigOptionCategory::ThoughtLevel, &choices.effort));
    }
    let modes = choices
        .agent
        .items
        .iter()
        .map(|item| acp::SessionMode::new(item.id.clone(), &item.id).description(item.description.clone()));
    (acp::SessionModeState::new(choices.agent.current.clone(), modes.collect()), options)
}

pub fn commands(commands: &[MenuItem]) -> acp::SessionUpdate {
    let command = |item: &MenuItem| {
        let input = acp::AvailableCommandInput::Unstructured(acp::UnstructuredCommandInput::new("optional arguments"));
        acp::AvailableCommand::new(&item.id, item.description.clone().unwrap_or_default()).input(input)
    };
    acp::SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(
        commands.iter().map(command).collect(),
    ))
}

pub fn given(folders: Vec<PathBuf>, servers: Vec<acp::McpServer>) -> Given {
    let server = |server| match server {
        acp::McpServer::Stdio(local) => {
            let command = [local.command.to_string_lossy().into_owned()].into_iter().chain(local.args).collect();
            let environment = local.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
            Some((local.name, McpSettings { command, environment, ..McpSettings::default() }))
        }
        acp::McpServer::Http(remote) => {
            let headers = remote.headers.into_iter().map(|header| (header.name, header.value)).collect();
            Some((remote.name, McpSettings { url: Some(remote.url), headers, ..McpSettings::default() }))
        }
        // Kept so that the user is told why it does not connect.
        acp::McpServer::Sse(remote) => Some((
            remote.name,
            McpSettings { url: Some(remote.url), uses_sse_transport: true, ..McpSettings::default() },
        )),
        _ => None,
    };
    Given { folders, servers: servers.into_iter().filter_map(server).collect(), ..Given::default() }
}

pub fn usage(used: u64, size: u64, cost: f64) -> acp::SessionUpdate {
    acp::SessionUpdate::UsageUpdate(acp::UsageUpdate::new(used, size).cost(acp::Cost::new(cost, "USD")))
}

pub fn session_info(state: SessionState) -> acp::SessionInfo {
    let updated = state.updated_at().to_string();
    acp::SessionInfo::new(state.id.to_string(), state.cwd)
        .additional_directories(state.folders)
        .title(state.title)
        .updated_at(updated)
}

pub fn plan(todos: &[Todo]) -> acp::SessionUpdate {
    let entries = todos.iter().filter(|todo| todo.status != "cancelled").map(|todo| {
        let priority = match todo.priority.as_str() {
            "high" => acp::PlanEntryPriority::High,
            "low" => acp::PlanEntryPriority::Low,
            _ => acp::PlanEntryPriority::Medium,
        };
        let status = match todo.status.as_str() {
            "in_progress" => acp::PlanEntryStatus::InProgress,
            "completed" => acp::PlanEntryStatus::Completed,
            _ => acp::PlanEntryStatus::Pending,
        };
        acp::PlanEntry::new(&todo.content, priority, status)
    });
    acp::SessionUpdate::Plan(acp::Plan::new(entries.collect()))
}

pub fn card(id: &impl ToString, card: &Card) -> acp::ToolCall {
    let kind = match card.kind {
        CallKind::Read => acp::ToolKind::Read,
        CallKind::Edit => acp::ToolKind::Edit,
        CallKind::Search => acp::ToolKind::Search,
        CallKind::Execute => acp::ToolKind::Execute,
        CallKind::Think => acp::ToolKind::Think,
        CallKind::Fetch => acp::ToolKind::Fetch,
        CallKind::SwitchMode => acp::ToolKind::SwitchMode,
        CallKind::Other => acp::ToolKind::Other,
    };
    let locations =
        card.path.iter().map(|path| acp::ToolCallLocation::new(path.to_string_lossy().as_ref()).line(card.line));
    acp::ToolCall::new(id.to_string(), &card.title).kind(kind).locations(locations.collect())
}

pub fn tool_call(call: &Call) -> acp::ToolCall {
    card(&call.id, &call.card)
        .name(call.name.clone())
        .raw_input(serde_json::from_str::<Value>(call.get_normalized_arguments()).ok())
}

pub fn tool_update(
    id: &impl ToString,
    fields: acp::ToolCallUpdateFields,
    meta: Option<acp::Meta>,
) -> acp::SessionUpdate {
    acp::SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(id.to_string(), fields).meta(meta))
}

pub fn status(result: &CallResult) -> acp::ToolCallStatus {
    let exited_badly = matches!(result.output.detail, Some(Detail::Exit { code, .. }) if code != Some(0));
    if result.failed || exited_badly { acp::ToolCallStatus::Failed } else { acp::ToolCallStatus::Completed }
}

pub fn result_content(result: &CallResult) -> Vec<acp::ToolCallContent> {
    if let Some(words) = task_words(&result.output.text) {
        return vec![text::inert(words).into()];
    }
    match result.output.diffs() {
        diffs @ [_, ..] => diffs.iter().map(diff).collect(),
        [] => [verbatim("", &result.output.text)]
            .into_iter()
            .chain(result.output.images.iter().map(|image| picture(image).into()))
            .collect(),
    }
}

pub fn verbatim(language: &str, text: &str) -> acp::ToolCallContent {
    text::fenced(language, text).into()
}

/// Plain text that can wrap, as a code block cannot, and in which Markdown hides nothing.
pub fn paragraphs(text: &str) -> acp::ToolCallContent {
    let escape = |line: &str| {
        line.chars().flat_map(|c| "\\`*_~[<&".contains(c).then_some('\\').into_iter().chain([c])).collect()
    };
    text.lines().filter(|line| !line.trim().is_empty()).map(escape).collect::<Vec<String>>().join("\n\n").into()
}

pub fn diff(diff: &Diff) -> acp::ToolCallContent {
    acp::Diff::new(diff.path.to_string_lossy().as_ref(), &diff.new).old_text(diff.old.clone()).into()
}
