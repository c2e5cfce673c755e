//! Makes `protocol/` from the method table and the Rust types. It is here so that the binary holds none of it.

use std::sync::Arc;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use sculler::api::types::*;
use sculler::api::{self, Api, Table};
use serde_json::{Map, Value, json};

struct Description {
    /// For what the server reads, and for what it writes.
    read: SchemaGenerator,
    written: SchemaGenerator,
    requests: Map<String, Value>,
}

impl Table for Description {
    fn add<P: JsonSchema, R: JsonSchema, F>(
        &mut self,
        name: &'static str,
        about: &'static str,
        _: fn(Arc<Api>, P) -> F,
    ) {
        let mut method = method(self.read.subschema_for::<P>(), self.written.subschema_for::<R>());
        if !about.is_empty() {
            method["description"] = about.into();
        }
        self.requests.insert(name.into(), method);
    }
}

fn method(params: schemars::Schema, result: schemars::Schema) -> Value {
    object(json!({"params": params, "result": result}))
}

fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    json!({"type": "object", "properties": properties, "required": required})
}

pub fn schema() -> Value {
    let settings = SchemaSettings::draft2020_12();
    let (read, written) = (settings.clone().for_deserialize().into(), settings.for_serialize().into());
    let mut description = Description { read, written, requests: Map::new() };
    api::declare(&mut description);
    let Description { mut read, mut written, requests } = description;
    read.subschema_for::<ClientOptions>();
    let editor_requests = json!({
        "sculler/editor/save": method(written.subschema_for::<SaveParams>(), read.subschema_for::<Saved>()),
        "sculler/editor/diagnostics": method(written.subschema_for::<DiagnosticsParams>(), read.subschema_for::<Diagnostics>()),
        "sculler/editor/query": method(written.subschema_for::<QueryParams>(), read.subschema_for::<Findings>()),
    });
    let notifications = json!({"sculler/event": written.subschema_for::<Envelope>(), "sculler/editor/focus": read.subschema_for::<Focus>()});

    let mut types = read.take_definitions(true);
    for (name, definition) in written.take_definitions(true) {
        assert!(
            types.insert(name.clone(), definition.clone()).is_none_or(|other| other == definition),
            "two types are named {name}"
        );
    }
    types.sort_keys();
    let mut definitions = Map::new();
    for (name, about, methods) in [
        ("Requests", "From the client to the server.", requests.into()),
        ("EditorRequests", "From the server to a client whose options offer them.", editor_requests),
        ("Notifications", "The server sends `sculler/event`, and the client `sculler/editor/focus`.", notifications),
    ] {
        definitions.insert(name.into(), object(methods));
        definitions[name]["description"] = about.into();
    }
    definitions.extend(types);
    let title = format!("Sculler's protocol for plugins, version {}", api::VERSION);
    let mut schema =
        json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "title": title, "$defs": definitions});
    forbid_null(&mut schema);
    schema
}

/// A field with no value is left out. Rust's names for the sizes of numbers mean nothing to a client.
fn forbid_null(schema: &mut Value) {
    if let Some(types) = schema.get("type").and_then(Value::as_array).cloned() {
        schema["type"] = types.into_iter().find(|name| name != "null").unwrap();
    }
    if let Some([kept, other]) = schema["anyOf"].as_array().cloned().as_deref()
        && other["type"] == "null"
    {
        let fields = schema.as_object_mut().unwrap();
        fields.shift_remove("anyOf");
        fields.extend(kept.as_object().unwrap().clone());
    }
    match schema {
        Value::Array(items) => items.iter_mut().for_each(forbid_null),
        Value::Object(fields) => {
            fields.retain(|key, value| key != "format" || !value.is_string());
            fields.values_mut().for_each(forbid_null);
        }
        _ => {}
    }
}

pub fn typescript(schema: &Value) -> String {
    let mut text =
        format!("// {}. It is generated from the Rust types: do not edit it.\n", schema["title"].as_str().unwrap());
    for (name, definition) in schema["$defs"].as_object().unwrap() {
        text += &format!("\n{}export type {name} ={};\n", comment(definition, ""), spaced(type_of(definition, "")));
    }
    text
}

fn spaced(text: String) -> String {
    if text.starts_with('\n') { text } else { format!(" {text}") }
}

fn comment(schema: &Value, indent: &str) -> String {
    schema["description"]
        .as_str()
        .map(|about| format!("{indent}/** {} */\n", about.replace('\n', " ")))
        .unwrap_or_default()
}

fn type_of(schema: &Value, indent: &str) -> String {
    let inner = format!("{indent}  ");
    if let Some(reference) = schema["$ref"].as_str() {
        return reference.trim_start_matches("#/$defs/").into();
    } else if let Some(value) = schema.get("const") {
        return value.to_string();
    } else if let Some(values) = schema["enum"].as_array() {
        return values.iter().map(Value::to_string).collect::<Vec<_>>().join(" | ");
    } else if let Some(variants) = schema["oneOf"].as_array() {
        let variant =
            |variant| format!("\n{}{inner}| {}", comment(variant, &inner), type_of(variant, &format!("{inner}  ")));
        return variants.iter().map(variant).collect();
    }
    match (schema["type"].as_str().unwrap(), schema["properties"].as_object()) {
        ("array", _) => format!("{}[]", type_of(&schema["items"], indent)),
        ("integer", _) => "number".into(),
        ("object", None) if schema["additionalProperties"] == true => "Record<string, unknown>".into(),
        ("object", None) => "Record<string, never>".into(),
        ("object", Some(properties)) => {
            let field = |(name, field): (&String, &Value)| {
                let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
                let name = if name.contains('/') { json!(name).to_string() } else { name.clone() };
                (
                    comment(field, &inner),
                    format!("{name}{}: {}", if is_required { "" } else { "?" }, type_of(field, &inner)),
                )
            };
            let (comments, fields): (Vec<_>, Vec<_>) = properties.iter().map(field).unzip();
            let line = fields.join("; ");
            if comments.concat().is_empty() && line.len() < 90 {
                return format!("{{ {line} }}");
            }
            let lines: String =
                comments.iter().zip(fields).map(|(comment, field)| format!("{comment}{inner}{field};\n")).collect();
            format!("{{\n{lines}{indent}}}")
        }
        (plain, _) => plain.into(),
    }
}
