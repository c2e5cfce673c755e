//! The protocol's shapes. `protocol/` is generated from them, comments and all.

mod editor;
mod events;
mod requests;
mod review;

pub use editor::*;
pub use events::*;
pub use requests::*;
pub use review::*;

/// Declares types of the protocol: names are camelCase, and a field with no value is left out.
macro_rules! wire {
    ($direction:ident: $($item:item)*) => {$(
        #[serde_with::skip_serializing_none]
        #[derive(Clone, Debug, serde::$direction, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}
use wire;
