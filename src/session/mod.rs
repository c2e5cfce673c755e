//! Plain data: what is stored, what passes by, and what the user is asked.

mod ask;
mod change;
mod child;
mod event;
mod ids;
mod message;
mod record;
mod state;

pub use ask::*;
pub use change::*;
pub use child::*;
pub use event::*;
pub use ids::*;
pub use message::*;
pub use record::*;
pub use state::*;
