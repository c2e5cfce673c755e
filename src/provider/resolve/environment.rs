//! The environment variables of a provider: which ones hold its key, and which ones complete its base URL.

use crate::config::{ProviderSettings, variable};

/// The catalog lists a provider's other required variables beside its key. Their names end in one of these.
/// An AWS secret access key only signs requests, and must never be sent.
const NON_KEY_SUFFIXES: &[&str] = &[
    "_ID",
    "_NAME",
    "_ACCOUNT",
    "_HOST",
    "_URL",
    "_PROJECT",
    "_LOCATION",
    "_REGION",
    "_CREDENTIALS",
    "_SECRET_ACCESS_KEY",
];

/// Returns the names in `provider.env` that can hold the key.
pub fn list_key_variables(provider: &ProviderSettings) -> impl Iterator<Item = &String> {
    let is_only_variable = provider.env.len() == 1;
    provider.env.iter().filter(move |name| is_only_variable || !NON_KEY_SUFFIXES.iter().any(|end| name.ends_with(end)))
}

/// Replaces each `${NAME}` in `template` with that environment variable. The error is the name of one that is unset.
pub fn expand_base_url(template: &str) -> Result<String, &str> {
    let mut url = String::new();
    let mut remaining = template;
    while let Some((before, after)) = remaining.split_once("${")
        && let Some((name, rest)) = after.split_once('}')
    {
        url += before;
        let value = variable(name).ok_or(name)?;
        let value = value.trim().trim_end_matches('/');
        // A host variable, such as `DATABRICKS_HOST`, is often set to a whole URL.
        let host = value.split_once("://").filter(|_| url.ends_with("://"));
        url += host.map_or(value, |(_scheme, host)| host);
        remaining = rest;
    }
    Ok(url + remaining)
}
