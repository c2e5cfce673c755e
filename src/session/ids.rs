use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789";

pub fn random_token(length: usize) -> String {
    let mut bytes = vec![0; length];
    getrandom::fill(&mut bytes).expect("the system provides random bytes");
    bytes.iter().map(|byte| char::from(ALPHABET[usize::from(*byte) % ALPHABET.len()])).collect()
}

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal, $length:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
        #[schemars(inline)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn mint() -> Self {
                Self(format!("{}{}", $prefix, random_token($length)).into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

id!(SessionId, "ses_", 16);
id!(InputId, "inp_", 12);
id!(MessageId, "msg_", 12);
id!(AskId, "ask_", 12);
id!(
    /// Nine letters and digits: the one form that every provider accepts as a tool call id.
    CallId, "", 9
);
