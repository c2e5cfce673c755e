//! File names that look the same but differ in Unicode form, in the kind of space, or in invisible characters.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Component, Path, PathBuf};

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::CodePointSetData;
use icu_properties::props::DefaultIgnorableCodePoint;

#[derive(Debug, thiserror::Error)]
#[error(
    "the name matches several entries that differ only in Unicode form or invisible characters: {}; \
     give one of them exactly",
    .0.iter().map(|name| escape_name(name)).collect::<Vec<_>>().join(", ")
)]
pub struct AmbiguousName(Vec<OsString>);

/// Returns `name` in NFC, without invisible characters, and with U+0020 for every non-ASCII space.
pub fn normalize_name(name: &str) -> Cow<'_, str> {
    if name.is_ascii() {
        return name.into();
    }
    let invisible = CodePointSetData::new::<DefaultIgnorableCodePoint>();
    let visible = name.chars().filter(|character| !invisible.contains(*character));
    let spaced =
        visible.map(|character| if character.is_whitespace() && !character.is_ascii() { ' ' } else { character });
    ComposingNormalizerBorrowed::new_nfc().normalize_iter(spaced).collect()
}

/// Applies `normalize_name` to `path`. Returns `None` if that changes nothing.
pub fn normalize_path(path: &Path) -> Option<PathBuf> {
    let original = path.to_str()?;
    let normalized = normalize_name(original);
    (normalized != original).then(|| normalized.into_owned().into())
}

/// Replaces each name in the absolute `path` that does not exist with the only entry that normalizes to the same text.
pub fn find_stored_path(path: &Path) -> Result<PathBuf, AmbiguousName> {
    let is_missing = |path: &Path| path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
    if !is_missing(path) {
        return Ok(path.to_owned());
    }
    let mut stored_path = PathBuf::new();
    for component in path.components() {
        let mut variants = match component {
            Component::Normal(name) if is_missing(&stored_path.join(name)) => list_variants(&stored_path, name),
            _ => Vec::new(),
        };
        match variants.as_slice() {
            [] => stored_path.push(component),
            [variant] => stored_path.push(variant),
            _ => {
                variants.sort();
                return Err(AmbiguousName(variants));
            }
        }
    }
    Ok(stored_path)
}

fn list_variants(directory: &Path, name: &OsStr) -> Vec<OsString> {
    let Some(normalized) = name.to_str().map(normalize_name) else { return Vec::new() };
    let names = directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.filter(|name| name.to_str().is_some_and(|name| normalize_name(name) == normalized)).collect()
}

/// Formats `name` as a JSON string with every non-ASCII character escaped, so that variants can be told apart.
fn escape_name(name: &OsStr) -> String {
    let json = serde_json::Value::from(name.to_string_lossy()).to_string();
    let escape_unit = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape_unit).collect()
}
