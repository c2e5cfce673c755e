//! Lossless conversions between JSON types, for models that quote numbers, booleans and arrays.

use serde_json::{Value, json};

use super::fold_name;

/// Converts `value` to the type in `schema`. Returns `None` if it already has that type or has no such reading,
/// and null for an empty string in place of another type.
pub fn coerce_value(value: &Value, schema: &Value) -> Option<Value> {
    match (schema["type"].as_str()?, value) {
        ("string", Value::String(text)) => find_enum_value(text, schema),
        // A float is left alone, because the digits that the model wrote are lost.
        ("string", _) if value.is_i64() || value.is_u64() || value.is_boolean() => Some(value.to_string().into()),
        ("string", _) | ("boolean", Value::Bool(_)) | ("array", Value::Array(_)) => None,
        (_, Value::String(text)) if text.trim().is_empty() => Some(Value::Null),
        ("boolean", _) => to_boolean(value).map(Value::from),
        ("integer", _) if !value.is_u64() => to_number(value)
            .filter(|number| *number >= 0.0 && number.fract() == 0.0)
            .map(|number| (number as u64).into()),
        ("array", _) => Some(match parse_json_text(value) {
            Some(array @ Value::Array(_)) => array,
            _ => json!([value]),
        }),
        ("object", Value::String(_)) => {
            parse_json_text(value).filter(Value::is_object).or_else(|| wrap_in_required_property(value, schema))
        }
        _ => None,
    }
}

pub fn to_boolean(value: &Value) -> Option<bool> {
    let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_ascii_lowercase());
    match text.as_str() {
        "true" | "yes" | "1" => Some(true),
        "false" | "no" | "0" => Some(false),
        _ => None,
    }
}

pub fn is_empty(value: &Value) -> bool {
    [json!(""), json!([]), json!({})].contains(value)
}

pub fn to_number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
}

/// Parses the JSON inside a string `value`.
pub fn parse_json_text(value: &Value) -> Option<Value> {
    serde_json::from_str(value.as_str()?).ok()
}

/// Maps `In Progress` to `in_progress`.
fn find_enum_value(text: &str, schema: &Value) -> Option<Value> {
    let mut allowed = schema["enum"].as_array()?.iter().filter_map(Value::as_str);
    allowed.find(|name| fold_name(name) == fold_name(text)).filter(|name| *name != text).map(Value::from)
}

/// Maps `"Yes"` to `{"label": "Yes"}` if `label` is the only required property.
fn wrap_in_required_property(value: &Value, schema: &Value) -> Option<Value> {
    let [Value::String(name)] = schema["required"].as_array()?.as_slice() else { return None };
    // Text that starts like JSON is a malformed object, not a label.
    (!value.as_str()?.starts_with(['{', '['])).then(|| json!({name: value}))
}
