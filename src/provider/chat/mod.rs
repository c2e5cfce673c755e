//! Chat Completions, and the servers that are more or less compatible with it.

mod events;
mod kimi_schema;
mod request;
mod thoughts;

pub(super) use events::Events;
pub(super) use request::encode;
