//! Rewrites a tool's JSON Schema into the subset that Kimi accepts. Kimi rejects the whole request for one violation.
//!
//! A dropped constraint only makes the schema more permissive, and the tool still validates its arguments.

use serde_json::{Map, Value, json};

use crate::text::resolve_json_reference;

/// Inlining can grow a schema exponentially. After this many references, the rest accept any value.
const MAX_INLINED_REFERENCES: usize = 200;
/// Kimi allows 30 levels of nesting. Deeper subschemas accept any value.
const MAX_DEPTH: usize = 24;
/// Kimi parses these as keywords even where they name a property.
const RESERVED_PROPERTY_NAMES: [&str; 2] = ["$ref", "$defs"];

/// Inlines every `$ref`, and moves the keywords beside `anyOf` into its branches.
pub fn normalize_schema(root: &Value) -> Value {
    let mut normalizer = Normalizer { root, active_references: vec![json!("#")], inlined_count: 0 };
    normalizer.normalize(root.clone(), 0)
}

struct Normalizer<'a> {
    root: &'a Value,
    /// The references that enclose the current subschema. Meeting one again is recursion.
    active_references: Vec<Value>,
    inlined_count: usize,
}

impl Normalizer<'_> {
    fn normalize(&mut self, schema: Value, depth: usize) -> Value {
        let mut keywords = match schema {
            Value::Object(keywords) if depth <= MAX_DEPTH => keywords,
            _ => return json!({}),
        };
        if let Some(reference) = keywords.shift_remove("$ref") {
            return self.inline_reference(reference, keywords, depth);
        }
        keywords.retain(|keyword, _| !matches!(keyword.as_str(), "$defs" | "definitions" | "$id"));
        distribute_into_branches(&mut keywords);
        remove_reserved_properties(&mut keywords);
        for (keyword, value) in &mut keywords {
            let subschemas: Vec<&mut Value> = match (keyword.as_str(), value) {
                ("properties" | "patternProperties" | "dependentSchemas", Value::Object(named)) => {
                    named.values_mut().collect()
                }
                ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(listed)) => listed.iter_mut().collect(),
                ("additionalProperties", Value::Bool(_)) => Vec::new(),
                (
                    "items" | "additionalProperties" | "propertyNames" | "contains" | "not" | "if" | "then" | "else",
                    single,
                ) => vec![single],
                _ => Vec::new(),
            };
            for subschema in subschemas {
                *subschema = self.normalize(subschema.take(), depth + 1);
            }
        }
        keywords.retain(|keyword, value| keyword != "items" || *value != json!({}));
        keywords.into()
    }

    /// `siblings` are the other keywords of the subschema that holds `reference`. They override the target's.
    fn inline_reference(&mut self, reference: Value, siblings: Map<String, Value>, depth: usize) -> Value {
        let can_inline = self.inlined_count < MAX_INLINED_REFERENCES && !self.active_references.contains(&reference);
        let target = resolve_json_reference(&reference, self.root).and_then(Value::as_object).filter(|_| can_inline);
        let mut keywords = target.cloned().unwrap_or_default();
        keywords.extend(siblings);
        self.inlined_count += 1;
        self.active_references.push(reference);
        let normalized = self.normalize(keywords.into(), depth);
        self.active_references.pop();
        normalized
    }
}

fn distribute_into_branches(keywords: &mut Map<String, Value>) {
    let Some(Value::Array(mut branches)) = keywords.shift_remove("anyOf") else { return };
    let mut shared = std::mem::take(keywords);
    // An annotation describes the whole union, and Kimi rejects a branch that repeats one.
    for annotation in ["description", "title", "default"] {
        keywords.extend(shared.shift_remove_entry(annotation));
    }
    for branch in branches.iter_mut().filter_map(Value::as_object_mut) {
        branch.retain(|keyword, _| !keywords.contains_key(keyword));
        for (keyword, shared_value) in &shared {
            match (branch.entry(keyword).or_insert_with(|| shared_value.clone()), shared_value) {
                (Value::Object(properties), Value::Object(shared_properties)) if keyword == "properties" => {
                    for (name, schema) in shared_properties {
                        properties.entry(name).or_insert_with(|| schema.clone());
                    }
                }
                _ => {}
            }
        }
    }
    keywords.insert("anyOf".into(), branches.into());
}

fn remove_reserved_properties(keywords: &mut Map<String, Value>) {
    if let Some(Value::Object(properties)) = keywords.get_mut("properties") {
        properties.retain(|name, _| !RESERVED_PROPERTY_NAMES.contains(&name.as_str()));
    }
    if let Some(Value::Array(required)) = keywords.get_mut("required") {
        required.retain(|name| !RESERVED_PROPERTY_NAMES.iter().any(|reserved| name == reserved));
    }
}
