//! The rules that single vendors add to their protocol. The scripted provider selects them by the model id.

use serde_json::Value;

use super::reply::Protocol;
use super::request::Request;

/// Returns why the vendor of the request's model would reject `request`.
pub fn find_violation(request: &Request) -> Option<&'static str> {
    let model = request.body["model"].as_str().unwrap_or_default();
    let rules = match request.protocol {
        Protocol::Anthropic => check_anthropic(request),
        Protocol::Responses => check_responses(request),
        Protocol::Chat if model.contains("kimi") => check_kimi(request),
        Protocol::Chat if model.starts_with("mistral") => check_mistral(request),
        Protocol::Chat if model.starts_with("gemini") => check_gemini(request),
        Protocol::Chat if model.starts_with("grok") => vec![(false, "xAI deprecates Chat Completions")],
        Protocol::Chat => Vec::new(),
    };
    rules.into_iter().find(|(is_satisfied, _)| !is_satisfied).map(|(_, violation)| violation)
}

type Rules = Vec<(bool, &'static str)>;

/// Whether `predicate` holds for `value` or for any value nested in it.
fn contains_match(value: &Value, predicate: fn(&Value) -> bool) -> bool {
    let mut children =
        value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|o| o.values()));
    predicate(value) || children.any(|child| contains_match(child, predicate))
}

fn has_only_keys(object: &Value, allowed: &[&str]) -> bool {
    object.as_object().unwrap().keys().all(|key| allowed.contains(&key.as_str()))
}

fn has_tuple_items(request: &Request) -> bool {
    contains_match(&request.body["tools"], |schema| schema["items"].is_array())
}

fn list_assistant_messages(request: &Request) -> impl Iterator<Item = &Value> {
    request.messages().iter().filter(|message| message["role"] == "assistant")
}

fn check_tool_names(request: &Request) -> (bool, &'static str) {
    let has_invalid_name = contains_match(&request.body, |value| {
        let name = value["function"]["name"].as_str();
        name.is_some_and(|name| name.len() > 64 || !name.starts_with(|first: char| first.is_ascii_alphabetic()))
    });
    (!has_invalid_name, "a function name must start with a letter and have at most 64 characters")
}

fn check_anthropic(request: &Request) -> Rules {
    let mut tools = request.body["tools"].as_array().into_iter().flatten();
    let tool_keys = ["name", "description", "input_schema", "eager_input_streaming"];
    vec![
        (request.body["max_tokens"].as_u64() <= Some(128_000), "max_tokens exceeds 128000"),
        (tools.all(|tool| has_only_keys(tool, &tool_keys)), "unknown field in a tool"),
        (!has_tuple_items(request), "input_schema must match JSON Schema draft 2020-12"),
    ]
}

fn check_responses(request: &Request) -> Rules {
    let is_complete = |message: &Value| match message["id"].is_string() {
        true => message["status"].is_string() && message["content"][0]["annotations"].is_array(),
        false => message["content"].is_string(),
    };
    let has_image_without_detail =
        contains_match(&request.body["input"], |part| part["type"] == "input_image" && part["detail"].is_null());
    vec![
        (list_assistant_messages(request).all(is_complete), "an output message needs id, status and annotations"),
        (!has_image_without_detail, "an input image needs detail"),
    ]
}

fn check_kimi(request: &Request) -> Rules {
    let tools = &request.body["tools"];
    let is_openrouter = request.body["model"].as_str().unwrap().contains('/');
    let has_reasoning = |message: &Value| message["reasoning_content"].as_str().is_some_and(|text| !text.is_empty());
    let has_reference_siblings =
        contains_match(tools, |schema| schema.get("$ref").is_some() && !has_only_keys(schema, &["$ref"]));
    let has_invalid_reference = contains_match(tools, |schema| {
        schema.get("$ref").is_some_and(|target| !target.as_str().is_some_and(|target| target.starts_with("#/$defs/")))
    });
    vec![
        (request.body.get("temperature").is_none_or(|value| value.as_f64() == Some(1.0)), "temperature must be 1"),
        (is_openrouter || list_assistant_messages(request).all(has_reasoning), "reasoning_content is missing"),
        (
            !contains_match(tools, |schema| schema["anyOf"].is_array() && schema["type"].is_string()),
            "type beside anyOf",
        ),
        (!has_tuple_items(request), "items must be an object"),
        (!has_reference_siblings, "keywords beside $ref"),
        (!has_invalid_reference, "$ref must be a string that starts with #/$defs/"),
        check_tool_names(request),
    ]
}

fn check_mistral(request: &Request) -> Rules {
    let message_keys = ["role", "content", "tool_calls", "tool_call_id"];
    vec![
        (request.body.get("stream_options").is_none(), "stream_options is not permitted"),
        (request.messages().iter().all(|message| has_only_keys(message, &message_keys)), "unknown field in a message"),
    ]
}

fn check_gemini(request: &Request) -> Rules {
    let mut first_calls = list_assistant_messages(request).filter_map(|message| message["tool_calls"].get(0));
    let is_signed = |call: &Value| call["extra_content"]["google"]["thought_signature"].is_string();
    vec![(first_calls.all(is_signed), "a function call is missing its thought_signature"), check_tool_names(request)]
}
