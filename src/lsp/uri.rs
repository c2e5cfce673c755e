//! Addresses of documents.

use std::path::{Path, PathBuf};

use serde_json::Value;
use url::Url;

/// `None` for anything but a local file.
pub fn to_path(uri: &str) -> Option<PathBuf> {
    Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

pub fn of_path(path: &Path) -> String {
    Url::from_file_path(path).map(|url| escape(url.as_str())).unwrap_or_default()
}

/// Some clients leave a space or a bracket as it is, and the strict parser behind the handlers would drop the message.
pub fn escape_all(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(escape_all),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| match field {
            Value::String(uri) if key == "uri" => *uri = escape(uri),
            _ => escape_all(field),
        }),
        _ => {}
    }
}

fn escape(uri: &str) -> String {
    let mut escaped = String::with_capacity(uri.len());
    for byte in uri.bytes() {
        if byte.is_ascii_graphic() && !b"\"<>[\\]^`{|}".contains(&byte) {
            escaped.push(byte.into());
        } else {
            escaped += &format!("%{byte:02X}");
        }
    }
    escaped
}
