//! A tool's parameters as the model sees them, and the model's arguments as the tool needs them.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value};

/// The smallest schema that every provider accepts: each of its bytes is paid for in every request.
pub fn of<T: JsonSchema>() -> Value {
    let trim = |schema: &mut Schema| {
        ["title", "format", "minimum", "maximum", "default"].iter().for_each(|key| drop(schema.remove(*key)));
        if let Some(kind) = schema.get_mut("type").filter(|kinds| kinds.is_array()) {
            *kind = kind[0].take();
        }
        if let Some(Value::Array(values)) = schema.get_mut("enum") {
            values.retain(|value| !value.is_null());
        }
    };
    let settings =
        SchemaSettings::draft07().with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    let mut schema = settings.with_transform(RecursiveTransform(trim)).into_generator().into_root_schema_for::<T>();
    schema.remove("description");
    schema.ensure_object().entry("properties").or_insert_with(|| Map::new().into());
    schema.to_value()
}

pub fn remove_properties(mut schema: Value, names: &[&str]) -> Value {
    if let Some(properties) = schema["properties"].as_object_mut() {
        properties.retain(|name, _| !names.contains(&name.as_str()));
    }
    schema
}

/// Small models quote numbers and lists, and send null for what they mean to leave out.
pub fn conform(arguments: &str, schema: &Value) -> Value {
    let mut arguments: Map<String, Value> = serde_json::from_str(arguments).unwrap_or_default();
    arguments.retain(|name, value| {
        let wanted = schema["properties"][name]["type"].as_str();
        if wanted.is_some_and(|kind| kind != "string")
            && let Some(Ok(parsed)) = value.as_str().map(serde_json::from_str)
        {
            *value = parsed;
        }
        let is_required =
            || schema["required"].as_array().is_some_and(|required| required.iter().any(|known| known == name));
        !value.is_null() || is_required()
    });
    arguments.into()
}
