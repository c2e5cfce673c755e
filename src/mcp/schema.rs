//! Mends a tool's schema, since a provider refuses a whole request for one flaw in one of them.

use serde_json::{Map, Value, json};

use crate::text::resolve_json_reference;

const MAX_BYTES: usize = 64 * 1024;

/// Providers want an object at the root, with no alternatives beside it. `None` if it is not one, or is too large.
pub fn parameters(given: &Value) -> Option<Value> {
    let mut schema = if given.is_null() { Map::new() } else { given.as_object()?.clone() };
    let referred = resolve_json_reference(&given["$ref"], given).and_then(Value::as_object);
    schema.extend(referred.cloned().unwrap_or_default());
    if schema.get("type").is_some_and(|kind| kind != "object") {
        return None;
    }
    let own = schema.remove("properties").unwrap_or_default();
    let alternatives = ["oneOf", "anyOf", "allOf"].map(|key| schema.remove(key).unwrap_or_default());
    let alternatives = alternatives.iter().filter_map(Value::as_array).flatten();
    let theirs = alternatives.map(|one| &resolve_json_reference(&one["$ref"], given).unwrap_or(one)["properties"]);
    let properties: Map<_, _> =
        [&own].into_iter().chain(theirs).filter_map(Value::as_object).flat_map(Map::clone).collect();
    schema.retain(|key, _| key != "$schema" && key != "$ref");
    schema.extend([("type".into(), json!("object")), ("properties".into(), properties.into())]);

    let whole = Some(Value::Object(schema)).filter(|schema| schema.to_string().len() <= MAX_BYTES)?;
    let mut mended = whole.clone();
    mend(&mut mended, &whole);
    Some(mended)
}

/// What cannot be understood is left out, and so allows anything. The server still checks its arguments.
fn mend(schema: &mut Value, whole: &Value) {
    let keys = match schema {
        Value::Object(keys) => keys,
        Value::Bool(_) => return,
        _ => return *schema = json!({}),
    };
    // The tuple form of `items` belongs to older drafts of JSON Schema, and providers reject it.
    if let Some(tuple) = keys.get_mut("items").filter(|items| items.is_array()) {
        let tuple = std::mem::replace(tuple, json!({}));
        keys.entry("prefixItems").or_insert(tuple);
    }
    keys.retain(|key, value| match (key.as_str(), value) {
        ("$ref", reference) => resolve_json_reference(reference, whole).is_some(),
        ("required", names) => names.is_array(),
        ("properties" | "patternProperties" | "$defs" | "definitions", named) => {
            named.as_object_mut().map(|named| named.values_mut().for_each(|inner| mend(inner, whole))).is_some()
        }
        ("items" | "additionalProperties" | "not", inner) if !inner.is_array() => {
            mend(inner, whole);
            true
        }
        ("anyOf" | "oneOf" | "allOf" | "prefixItems", all) => {
            all.as_array_mut().map(|all| all.iter_mut().for_each(|inner| mend(inner, whole))).is_some()
        }
        _ => true,
    });
    let kinds = keys.get("type").map(|kind| kind.as_array().map_or(std::slice::from_ref(kind), Vec::as_slice));
    if kinds.is_some_and(|kinds| kinds.contains(&json!("array"))) {
        keys.entry("items").or_insert(json!({}));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flaw_costs_only_itself() {
        let definitions = json!({"A<B>": {"type": "object", "properties": {"b": {"type": "string"}}}});
        let reference = json!({"$ref": "#/$defs/A%3CB%3E"});
        let cases = [
            (json!({"type": ["array", "null"]}), json!({"type": ["array", "null"], "items": {}})),
            (json!({"anyOf": [7, {"$ref": "#/nope", "title": "t"}]}), json!({"anyOf": [{}, {"title": "t"}]})),
            (
                json!({"properties": [], "required": true, "additionalProperties": null}),
                json!({"additionalProperties": {}}),
            ),
            (json!({"$ref": "#"}), json!({"$ref": "#"})),
            (reference.clone(), reference.clone()),
        ];
        for (given, mended) in cases {
            let schema = parameters(&json!({"properties": {"a": given}, "$defs": definitions})).unwrap();
            assert_eq!(schema["properties"]["a"], mended);
        }
        for mut root in [json!({"allOf": [reference]}), reference] {
            root["$defs"] = definitions.clone();
            assert_eq!(parameters(&root).unwrap()["properties"], json!({"b": {"type": "string"}}));
        }
    }
}
