//! The `agent_servers` entry that Zed and JetBrains AI Assistant read.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::line_after;

/// Editors show the key as the agent's name.
const NAME: &str = "Sculler";

/// What Zed reads: JSON with comments and trailing commas.
const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// An entry that is there already keeps its other keys, and its arguments after `acp`.
pub fn merge(text: &str, binary: &str, kind: Option<&str>) -> Result<String, String> {
    let root = CstRootNode::parse(text, &DIALECT)
        .map_err(|error| format!("line {}: {}.", error.line_display(), error.kind()))?;
    let top = match root.value() {
        Some(value) => as_object(&value, "the file")?,
        None => root.object_value_or_set(),
    };
    let servers = object_at(&top, find(&top, |key| key == "agent_servers"), "agent_servers")?;
    let entry = object_at(&servers, find(&servers, |key| key.eq_ignore_ascii_case(NAME)), NAME)?;
    if let Some(kind) = kind {
        ensure(&entry, "type", kind.into(), |old| old == kind);
    }
    ensure(&entry, "command", binary.into(), |old| old == binary);
    ensure(&entry, "args", vec!["acp"].into(), |old| old[0] == "acp");
    Ok(root.to_string())
}

/// Of a key that is repeated, the last counts.
fn find(object: &CstObject, is_wanted: impl Fn(&str) -> bool) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|property| property.decoded_name().is_some_and(|key| is_wanted(&key)))
}

fn object_at(parent: &CstObject, found: Option<CstObjectProp>, key: &str) -> Result<CstObject, String> {
    let property = found.unwrap_or_else(|| parent.append(key, CstInputValue::Null));
    match property.value().filter(|value| value.as_null_keyword().is_none()) {
        Some(value) => as_object(&value, &format!("`{key}`")),
        None => Ok(property.object_value_or_set()),
    }
}

fn as_object(node: &CstNode, what: &str) -> Result<CstObject, String> {
    node.as_object().ok_or_else(|| {
        let lineage = [node.clone()].into_iter().chain(node.ancestors().map(CstNode::Container));
        let before: String = lineage
            .flat_map(|node| node.previous_siblings().collect::<Vec<_>>())
            .map(|node| node.to_string())
            .collect();
        format!("line {}: {what} should be an object.", line_after(&before))
    })
}

fn ensure(entry: &CstObject, key: &str, value: CstInputValue, is_right: impl Fn(&Value) -> bool) {
    match find(entry, |name| name == key) {
        Some(property) if property.to_serde_value().is_some_and(|old| is_right(&old)) => {}
        Some(property) => property.set_value(value),
        None => drop(entry.append(key, value)),
    }
}
