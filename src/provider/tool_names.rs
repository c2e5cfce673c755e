//! Kimi and Gemini reject a tool name that does not start with a letter, which an MCP server's name can cause.
//!
//! Only the name on the wire changes. Permission rules and stored calls keep the tool's own name.

use std::borrow::Cow;

use super::model::Dialect;
use super::{Draft, Model};
use crate::mcp;
use crate::session::{Block, ToolSpec};

pub(super) fn encode_tool_name<'a>(name: &'a str, model: &Model) -> Cow<'a, str> {
    let is_accepted = name.starts_with(|first: char| first.is_ascii_alphabetic())
        || !(model.dialect == Dialect::Gemini || model.is_kimi());
    if is_accepted {
        return name.into();
    }
    let prefixed = format!("mcp_{name}");
    if prefixed.len() > mcp::MAX_NAME_BYTES { mcp::marked(&prefixed, name).into() } else { prefixed.into() }
}

/// Reverses `encode_tool_name` for each call in `draft`.
pub(super) fn decode_tool_names(draft: &mut Draft, tools: &[ToolSpec], model: &Model) {
    for block in &mut draft.blocks {
        if let Block::Call(call) = block
            && let Some(tool) = tools.iter().find(|tool| encode_tool_name(&tool.name, model) == call.name)
        {
            call.name.clone_from(&tool.name);
        }
    }
}
