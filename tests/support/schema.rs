//! Checks a frame against Sculler's schema, and against ACP's published one, which `ACP_SCHEMA` names. Its root accepts
//! nonsense, so each frame is checked against the definition for its own method.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock, Mutex};

use jsonschema::Validator;
use serde_json::{Value, json};

static SCHEMA: LazyLock<Option<Value>> = LazyLock::new(|| {
    let path = std::env::var_os("ACP_SCHEMA")?;
    Some(serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
});

static OWN_SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_slice(&std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/protocol/schema.json")).unwrap())
        .unwrap()
});

/// Checks what is Sculler's own in a frame of either protocol.
pub fn check_own(frame: &Value, answered: Option<&str>) -> Result<(), String> {
    if frame["jsonrpc"] != "2.0" {
        return Err(format!("not JSON-RPC 2.0: {frame}"));
    }
    let method = frame["method"].as_str().or(answered).unwrap_or_default().trim_start_matches('_');
    let key = method.replace('/', "~1");
    let (name, value) = match (frame.get("params"), frame.get("result")) {
        _ if !method.starts_with("sculler/") => return Ok(()),
        (Some(params), _) if frame.get("id").is_none() => (format!("Notifications/properties/{key}"), params),
        (Some(params), _) => (format!("EditorRequests/properties/{key}/properties/params"), params),
        (None, Some(result)) => (format!("Requests/properties/{key}/properties/result"), result),
        (None, None) => return Ok(()),
    };
    validate(&OWN_SCHEMA, &name, value)
}

/// `answered` is the method of the request that a response belongs to.
pub fn check(frame: &Value, answered: Option<&str>) -> Result<(), String> {
    let Some(schema) = &*SCHEMA else { return Ok(()) };
    let (method, suffixes, value): (_, &[&str], _) = match (frame["method"].as_str(), frame.get("result")) {
        (Some(method), _) => (method, &["Request", "Notification"], &frame["params"]),
        (None, Some(result)) => (answered.ok_or(format!("a response to no request: {frame}"))?, &["Response"], result),
        (None, None) => return validate(schema, "Error", &frame["error"]),
    };
    if method.starts_with('_') {
        return Ok(());
    }
    let mut definitions = schema["$defs"].as_object().unwrap().iter();
    let found = definitions.find(|(name, definition)| {
        definition["x-method"] == method && suffixes.iter().any(|suffix| name.ends_with(suffix))
    });
    validate(schema, found.ok_or(format!("the schema has no {method}"))?.0, value)
}

fn validate(schema: &Value, name: &str, value: &Value) -> Result<(), String> {
    static VALIDATORS: LazyLock<Mutex<HashMap<String, Arc<Validator>>>> = LazyLock::new(Mutex::default);
    let reference = json!({"$ref": format!("#/$defs/{name}")});
    let build = || {
        Arc::new(jsonschema::draft202012::new(&json!({"$ref": reference["$ref"], "$defs": schema["$defs"]})).unwrap())
    };
    let validator = VALIDATORS.lock().unwrap().entry(name.into()).or_insert_with(build).clone();
    validator.validate(value).map_err(|error| format!("{name}: {error} in {value}"))?;
    unknown_key(schema, &[&reference], value)
        .map_or(Ok(()), |key| Err(format!("{name}: unknown key `{key}` in {value}")))
}

/// The schema lets unknown keys through, and the specification forbids them.
fn unknown_key(root: &Value, schemas: &[&Value], value: &Value) -> Option<String> {
    let mut all = Vec::new();
    schemas.iter().for_each(|schema| alternatives(root, schema, value, &mut all));
    match value {
        Value::Array(items) => {
            let inner: Vec<&Value> = all.iter().filter_map(|schema| schema.get("items")).collect();
            items.iter().find_map(|item| unknown_key(root, &inner, item))
        }
        Value::Object(fields) => {
            let known: HashSet<&String> =
                all.iter().filter_map(|schema| schema["properties"].as_object()).flat_map(|keys| keys.keys()).collect();
            fields.iter().filter(|_| !known.is_empty()).find_map(|(key, field)| {
                let inner: Vec<&Value> = all.iter().filter_map(|schema| schema["properties"].get(key)).collect();
                if known.contains(key) { unknown_key(root, &inner, field) } else { Some(key.clone()) }
            })
        }
        _ => None,
    }
}

/// Collects the parts of a schema that apply to `value`, leaving out variants with another tag.
fn alternatives<'a>(root: &'a Value, schema: &'a Value, value: &Value, all: &mut Vec<&'a Value>) {
    let mut tags = schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(key, property)| Some((key, property.get("const")?)));
    if tags.all(|(key, tag)| value[key] == *tag) {
        all.push(schema);
        let referenced = schema["$ref"].as_str().and_then(|pointer| root.pointer(pointer.trim_start_matches('#')));
        let combined = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
        referenced.into_iter().chain(combined).for_each(|part| alternatives(root, part, value, all));
    }
}
