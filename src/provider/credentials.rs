//! Saved API keys: Sculler's own file, and OpenCode's, which has the same format and is only read.

use std::io;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use crate::config::{Dirs, read_text, variable};
use crate::host::private;

pub fn own_file(dirs: &Dirs) -> PathBuf {
    dirs.data().join("auth.json")
}

pub(super) struct SavedKeys {
    pub own: IndexMap<String, String>,
    pub opencode: IndexMap<String, String>,
}

impl SavedKeys {
    pub fn read(dirs: &Dirs) -> SavedKeys {
        let keys = |text: Option<String>| {
            let logins: Map<String, Value> = text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
            let api_keys = logins.into_iter().filter(|(_, login)| login["type"] == "api");
            api_keys.filter_map(|(provider, login)| Some((provider, login["key"].as_str()?.to_owned()))).collect()
        };
        let opencode =
            variable("OPENCODE_AUTH_CONTENT").or_else(|| read_text(&dirs.data_home.join("opencode/auth.json")).ok());
        SavedKeys { own: keys(read_text(&own_file(dirs)).ok()), opencode: keys(opencode) }
    }
}

pub fn save(dirs: &Dirs, provider: &str, key: &str) -> io::Result<()> {
    change(dirs, |logins| drop(logins.insert(provider.into(), json!({"type": "api", "key": key}))))
}

/// Forgets one provider's key, or all. Returns how many went.
pub fn forget(dirs: &Dirs, provider: Option<&str>) -> io::Result<usize> {
    change(dirs, |logins| {
        let before = logins.len();
        logins.retain(|id, _| provider.is_some_and(|provider| provider != id));
        before - logins.len()
    })
}

fn change<T>(dirs: &Dirs, edit: impl FnOnce(&mut Map<String, Value>) -> T) -> io::Result<T> {
    let path = own_file(dirs);
    let lock = private::open(&path.with_extension("lock"))?;
    lock.lock()?;
    // A file that does not parse is left for the user to mend, rather than replaced.
    let mut logins = match read_text(&path) {
        Ok(text) if !text.trim().is_empty() => serde_json::from_str(&text)
            .map_err(|error| io::Error::other(format!("{}:{} is not valid JSON", path.display(), error.line())))?,
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => Map::new(),
    };
    let result = edit(&mut logins);
    private::replace(&path, &serde_json::to_vec_pretty(&logins)?)?;
    Ok(result)
}
