//! Strikes credentials from a server's words, which can quote the request that it refused.

use url::Url;

use crate::config::{is_long_enough_for_a_key, names_a_secret, without_scheme};

/// Anything shorter could be an ordinary word.
const MIN_BYTES: usize = 8;

#[derive(Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Those in an address and in the headers that are sent to it.
    pub fn of_request<'a>(url: Option<&Url>, headers: impl IntoIterator<Item = (&'a str, &'a str)>) -> Secrets {
        let mut secrets = Secrets::default();
        for (_, value) in headers.into_iter().filter(|(name, _)| names_a_secret(name)) {
            secrets.add([without_scheme(value)]);
        }
        if let Some(url) = url {
            let pairs =
                url.query().into_iter().flat_map(|query| query.split('&')).filter_map(|pair| pair.split_once('='));
            secrets.add(pairs.filter(|(name, _)| names_a_secret(name)).map(|(_, value)| value).chain(url.password()));
            secrets.add(url.path().split('/').filter(|name| is_long_enough_for_a_key(name)));
        }
        secrets
    }

    pub fn add<'a>(&mut self, secrets: impl IntoIterator<Item = &'a str>) {
        self.0.extend(secrets.into_iter().filter(|secret| secret.len() >= MIN_BYTES).map(Into::into));
        self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }

    /// Call this before shortening `text`, since a cut could leave part of a secret.
    pub fn strike(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "<key>"))
    }
}
