//! OpenAI Responses.

mod events;
mod request;

pub(super) use events::Events;
pub(super) use request::encode;
