//! Converts the arguments that a model sent to the names and types in a tool's schema, and reports the rest.

mod aliases;
mod coercion;

use std::fmt;

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::{Map, Value};

use crate::text;
use aliases::{Alias, Mapping};

const MAX_NAMED_PARAMETERS: usize = 10;
const MAX_NAME_BYTES: usize = 60;

#[derive(Debug, thiserror::Error)]
pub enum ArgumentError {
    #[error("`{first}` and `{second}` give different values for `{parameter}`. Send only `{parameter}`")]
    Conflict { first: String, second: String, parameter: String },
    #[error("`{name}` cannot be {value}")]
    InvalidValue { name: String, value: String },
    #[error("`{name}` is not supported, and ignoring it would change the effect of the call. {advice}")]
    Unsupported { name: String, advice: &'static str },
}

#[derive(Default)]
pub struct Arguments {
    /// A JSON object with only the parameters of the schema.
    pub value: Value,
    /// Whether a parameter was renamed or converted.
    pub is_converted: bool,
    /// The first reason why the call must not run.
    pub error: Option<ArgumentError>,
    /// The paths of the parameters that have no effect, such as `todos[].owner`.
    ignored_parameters: Vec<String>,
}

impl Arguments {
    /// Normalizes the JSON object `text` for the built-in tool `tool_name`.
    pub fn normalize(tool_name: &str, text: &str, schema: &Value) -> Arguments {
        let entries = serde_json::Deserializer::from_str(text).deserialize_map(EntriesVisitor).unwrap_or_default();
        let mut normalizer = Normalizer { aliases: aliases::get_aliases(tool_name), result: Arguments::default() };
        let value = normalizer.normalize_object(entries, schema, "");
        Arguments { value, ..normalizer.result }
    }

    /// For a tool that validates its own arguments, such as an MCP server's: every name is passed on.
    pub fn pass_through(text: &str, schema: &Value) -> Arguments {
        Arguments { value: super::schema::conform(text, schema), ..Arguments::default() }
    }

    /// Returns the line that names the ignored parameters, and the parameters that `schema` accepts.
    pub fn format_note(&self, schema: &Value) -> Option<String> {
        if self.ignored_parameters.is_empty() {
            return None;
        }
        let named = self.ignored_parameters.iter().take(MAX_NAMED_PARAMETERS);
        let mut names: Vec<String> = named.map(|name| format!("`{name}`")).collect();
        if self.ignored_parameters.len() > MAX_NAMED_PARAMETERS {
            names.push("and more".into());
        }
        let accepted: Vec<&str> = list_properties(schema).map(|(name, _)| name.as_str()).collect();
        let accepted = if accepted.is_empty() { "none".into() } else { accepted.join(", ") };
        Some(format!("[Ignored unknown or unsupported parameters: {}. This tool takes: {accepted}.]", names.join(", ")))
    }
}

struct Normalizer {
    aliases: &'static [Alias],
    result: Arguments,
}

/// One value for a parameter of the schema, and the name under which the model sent it.
struct Assignment<'a> {
    parameter: &'a str,
    sent_name: String,
    value: Value,
    is_fallback: bool,
}

impl Normalizer {
    /// `prefix` is the path of the object within the arguments, such as `todos[].`.
    fn normalize_object(&mut self, entries: Vec<(String, Value)>, schema: &Value, prefix: &str) -> Value {
        let mut assignments = Vec::new();
        for (name, value) in entries.into_iter().filter(|(_, value)| !value.is_null()) {
            self.resolve_entry(&name, value, schema, prefix, &mut assignments);
        }
        assignments.sort_by_key(|assignment| assignment.is_fallback);
        let mut object = Map::new();
        let mut sent_names: Vec<(&str, String)> = Vec::new();
        for Assignment { parameter, sent_name, value, is_fallback } in assignments {
            let value = self.normalize_value(value, &schema["properties"][parameter], &format!("{prefix}{parameter}"));
            match sent_names.iter().find(|(assigned, _)| *assigned == parameter) {
                _ if value.is_null() => {}
                None => {
                    object.insert(parameter.to_owned(), value);
                    sent_names.push((parameter, sent_name));
                }
                Some(_) if object[parameter] == value => {}
                Some(_) if is_fallback => self.record_ignored(sent_name),
                Some((_, first)) => self.record_error(ArgumentError::Conflict {
                    first: first.clone(),
                    second: sent_name,
                    parameter: format!("{prefix}{parameter}"),
                }),
            }
        }
        object.into()
    }

    fn resolve_entry<'a>(
        &mut self,
        name: &str,
        value: Value,
        schema: &'a Value,
        prefix: &str,
        assignments: &mut Vec<Assignment<'a>>,
    ) {
        let sent_name = format!("{prefix}{}", text::headline(name, MAX_NAME_BYTES));
        let folded_name = fold_name(name);
        let find_parameter =
            |folded: &str| list_properties(schema).map(|(name, _)| name).find(|name| fold_name(name) == folded);
        let mut assign = |parameter: &'a String, value: Value, is_fallback: bool| {
            assignments.push(Assignment { parameter, sent_name: sent_name.clone(), value, is_fallback });
        };
        let aliases = self.aliases.iter().chain(aliases::COMMON_ALIASES);
        let mut mappings =
            aliases.filter(|(names, _)| names.iter().any(|alias| fold_name(alias) == folded_name)).peekable();
        let own_parameter = find_parameter(&folded_name);
        if let Some(parameter) = own_parameter
            && !matches!(mappings.peek(), Some((_, Mapping::Convert(..))))
        {
            self.result.is_converted |= parameter != name;
            return assign(parameter, value, false);
        }

        let mut is_handled = false;
        for (_, mapping) in mappings {
            match mapping {
                Mapping::Rename(target) | Mapping::Fallback(target) | Mapping::Convert(target, _) => {
                    let Some(parameter) = find_parameter(&fold_name(target)) else { continue };
                    let converted = match mapping {
                        Mapping::Convert(_, convert) => convert(&value),
                        _ => Some(value.clone()),
                    };
                    let Some(converted) = converted else {
                        let value = text::headline(&value.to_string(), 200);
                        return self.record_error(ArgumentError::InvalidValue { name: sent_name, value });
                    };
                    self.result.is_converted |= parameter != name || converted != value;
                    assign(parameter, converted, matches!(mapping, Mapping::Fallback(_)));
                }
                Mapping::Label => {}
                Mapping::Always(behavior) if coercion::to_boolean(&value) == Some(*behavior) => {}
                Mapping::Always(_) => continue,
                Mapping::Reject(_) if coercion::to_boolean(&value) == Some(false) || coercion::is_empty(&value) => {}
                Mapping::Reject(advice) => {
                    return self.record_error(ArgumentError::Unsupported { name: sent_name, advice });
                }
            }
            is_handled = true;
        }
        if !is_handled {
            self.record_ignored(sent_name);
        }
    }

    fn normalize_value(&mut self, value: Value, schema: &Value, path: &str) -> Value {
        let coerced = coercion::coerce_value(&value, schema);
        self.result.is_converted |= coerced.is_some();
        match coerced.unwrap_or(value) {
            Value::Array(items) if schema["type"] == "array" => {
                let path = format!("{path}[]");
                items.into_iter().map(|item| self.normalize_value(item, &schema["items"], &path)).collect()
            }
            Value::Object(object) if schema["properties"].is_object() => {
                self.normalize_object(object.into_iter().collect(), schema, &format!("{path}."))
            }
            value => value,
        }
    }

    fn record_ignored(&mut self, name: String) {
        let names = &mut self.result.ignored_parameters;
        if names.len() <= MAX_NAMED_PARAMETERS && !names.contains(&name) {
            names.push(name);
        }
    }

    fn record_error(&mut self, error: ArgumentError) {
        self.result.error.get_or_insert(error);
    }
}

fn list_properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// Makes `file_path`, `filePath` and `--file-path` equal. A short option stays exact, because `-c` is not `-C`.
fn fold_name(name: &str) -> String {
    if name.len() == 2 && name.starts_with('-') {
        return name.to_owned();
    }
    name.chars()
        .filter(|character| !"_- ".contains(*character))
        .map(|character| character.to_ascii_lowercase())
        .collect()
}

/// Keeps repeated keys, of which `Map` would keep only the last.
struct EntriesVisitor;

impl<'de> Visitor<'de> for EntriesVisitor {
    type Value = Vec<(String, Value)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
