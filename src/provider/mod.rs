//! Models: which ones there are, and three streaming protocols behind `complete`.

mod adapt;
mod anthropic;
mod billing;
mod builtin;
pub mod catalog;
mod chat;
pub mod credentials;
mod draft;
mod error;
pub mod local;
mod model;
mod output_limit;
mod probe;
mod resolve;
mod responses;
mod retry;
mod settled;
mod stop_reason;
mod stream;
mod timeouts;
mod tool_names;

use std::sync::Arc;

pub use adapt::{image_load, pruned_calls};
pub use billing::Charge;
pub use builtin::{BUILTIN, Builtin, key_variables};
pub use draft::{Channel, Draft};
pub use error::{ErrorKind, ProviderError};
pub use model::{Model, Protocol};
pub use probe::probe;
pub use resolve::{Listing, Providers, split_reference};
pub use retry::complete;
pub use settled::Settled;
pub use stream::fold;
pub use timeouts::StreamTimeouts;

use crate::session::{Level, Record, ToolSpec};

pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    /// The tools are still sent when this is false: leaving them out would lose the cache, or be refused.
    pub may_call_tools: bool,
    pub history: &'a [Arc<Record>],
    /// For a history that will be sent again with more at its end.
    pub settled: Option<&'a Settled>,
    pub max_output: u64,
    pub cache_key: &'a str,
}

/// Hears of a reply while it arrives.
pub trait Observer: Send {
    /// The stream is not read while this waits.
    fn delta(&mut self, draft: &Draft, channel: Channel, text: String) -> impl Future<Output = ()> + Send;

    fn notice(&mut self, level: Level, text: String);
}
