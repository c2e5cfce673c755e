//! Which values of a config are credentials, and so are never shown.

use serde_json::Value;
use url::Url;

use super::entry::Entry;

pub const HIDDEN: &str = "<hidden>";

pub fn is_secret(entry: &Entry) -> bool {
    let is_in_secret_map = entry.path.iter().any(|key| key == "headers" || key == "environment");
    entry.value.as_str().is_some_and(|text| {
        is_in_secret_map
            || has_secret_name(entry)
            || has_password(text)
            || (entry.is_under("mcp") && has_key_in_path(text))
    })
}

pub fn has_secret_name(entry: &Entry) -> bool {
    entry.path.last().is_some_and(|key| names_a_secret(key))
}

pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let words = ["key", "token", "secret", "passw", "passphrase", "auth", "cookie", "signature", "credential"];
    words.iter().any(|word| name.contains(word)) || name.split(['_', '-']).any(|word| word == "sig" || word == "pass")
}

fn has_password(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| url.password().is_some() || url.query().is_some())
}

fn has_key_in_path(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| url.has_host() && url.path().split('/').any(is_long_enough_for_a_key))
}

/// For a part of an address's path, which has no name to go by.
pub fn is_long_enough_for_a_key(part: &str) -> bool {
    part.len() >= 20 && !part.contains('.')
}

/// For each word of a command line or item of a list, the part of it that is a secret, if any.
pub fn secret_words<'a>(words: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = Option<&'a str>> {
    let is_address = |text: &str| has_password(text) || has_key_in_path(text);
    words.into_iter().scan(false, move |follows_secret_flag, word| {
        let assigned = word.split_once(['=', ':']).filter(|(name, value)| names_a_secret(name) || is_address(value));
        let secret = match assigned {
            _ if *follows_secret_flag || is_address(word) => Some(word),
            assigned => assigned.map(|(_, value)| without_scheme(value)),
        };
        *follows_secret_flag = secret.is_none() && word.starts_with('-') && names_a_secret(word);
        Some(secret)
    })
}

/// A scheme such as `Bearer` comes before the token.
pub fn without_scheme(value: &str) -> &str {
    value.rsplit(' ').next().unwrap_or(value)
}

pub fn hide_words(list: &mut Value) {
    let Value::Array(words) = list else { return };
    let secrets = secret_words(words.iter().map(|word| word.as_str().unwrap_or_default()));
    let are_secret: Vec<bool> = secrets.map(|secret| secret.is_some()).collect();
    words.iter_mut().zip(are_secret).filter(|(_, is_secret)| *is_secret).for_each(|(word, _)| *word = HIDDEN.into());
}
