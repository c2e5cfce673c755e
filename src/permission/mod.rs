//! Decides what is allowed, asked about or denied. Nothing here has an effect.

mod command;
mod guard;
mod path;
mod policy;
mod searched;
pub mod shell;
mod wildcard;

pub use command::{CommandReview, Containment};
pub use path::Access;
pub use policy::{Approvals, Policy, Verdict};
pub use wildcard::{matches, matches_path};
