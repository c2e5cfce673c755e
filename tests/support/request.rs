//! A model request as the scripted provider sees it, and the rules that the real ones enforce with a 400.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::reply::{Protocol, signature};

#[derive(Clone, Debug)]
pub struct Request {
    pub protocol: Protocol,
    pub headers: HashMap<String, String>,
    pub body: Value,
}

/// One piece of the history, whatever the protocol.
#[derive(Debug, PartialEq)]
pub enum Item {
    User(String),
    Image(String),
    Assistant(String),
    Thinking { text: String, signature: String },
    Call { id: String, arguments: String },
    Result { id: String, text: String },
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| list(value).iter().filter_map(|part| part["text"].as_str()).collect(), str::to_owned)
}

impl Request {
    pub fn messages(&self) -> &[Value] {
        list(&self.body[if self.protocol == Protocol::Responses { "input" } else { "messages" }])
    }

    pub fn system(&self) -> String {
        text(match self.protocol {
            Protocol::Anthropic => &self.body["system"],
            Protocol::Responses => &self.body["instructions"],
            Protocol::Chat => &self.body["messages"][0]["content"],
        })
    }

    pub fn tools(&self) -> Vec<String> {
        list(&self.body["tools"]).iter().map(|tool| text(&tool.get("function").unwrap_or(tool)["name"])).collect()
    }

    pub fn items(&self) -> Vec<Item> {
        let mut items = Vec::new();
        for message in self.messages().iter().filter(|message| message["role"] != "system") {
            if message["role"] == "tool" {
                items.push(Item::Result { id: text(&message["tool_call_id"]), text: text(&message["content"]) });
                continue;
            }
            let said = if message["role"] == "user" { Item::User } else { Item::Assistant };
            items.extend(message["content"].as_str().map(|content| said(content.into())));
            let nested = list(&message["content"])
                .iter()
                .flat_map(|block| [block].into_iter().chain(list(&block["content"]).iter().skip(1)));
            for block in [message].into_iter().chain(nested).chain(list(&message["tool_calls"])) {
                let field = |key: &str| text(&block[key]);
                items.push(match field("type").as_str() {
                    "text" | "input_text" | "output_text" => said(field("text")),
                    "image" => Item::Image(text(&block["source"]["data"])),
                    "input_image" => Item::Image(field("image_url")),
                    "image_url" => Item::Image(text(&block["image_url"]["url"])),
                    "thinking" if self.protocol == Protocol::Anthropic => {
                        Item::Thinking { text: field("thinking"), signature: field("signature") }
                    }
                    "reasoning" => Item::Thinking { text: field("summary"), signature: field("encrypted_content") },
                    "tool_use" => Item::Call { id: field("id"), arguments: block["input"].to_string() },
                    "function_call" => Item::Call { id: field("call_id"), arguments: field("arguments") },
                    "function" => Item::Call { id: field("id"), arguments: text(&block["function"]["arguments"]) },
                    "tool_result" => Item::Result { id: field("tool_use_id"), text: field("content") },
                    "function_call_output" => Item::Result { id: field("call_id"), text: field("output") },
                    _ => continue,
                });
            }
        }
        items
    }

    pub fn results(&self) -> Vec<String> {
        self.items()
            .into_iter()
            .filter_map(|item| if let Item::Result { text, .. } = item { Some(text) } else { None })
            .collect()
    }

    pub fn user_texts(&self) -> Vec<String> {
        self.items()
            .into_iter()
            .filter_map(|item| if let Item::User(text) = item { Some(text) } else { None })
            .collect()
    }

    /// The first words of the conversation, by which a test tells a parent from its children.
    pub fn opening(&self) -> String {
        self.user_texts().into_iter().next().unwrap_or_default()
    }

    pub fn last_said(&self) -> String {
        self.user_texts().pop().unwrap_or_default()
    }

    pub fn images(&self) -> Vec<String> {
        self.items()
            .into_iter()
            .filter_map(|item| if let Item::Image(data) = item { Some(data) } else { None })
            .collect()
    }

    pub fn mentions(&self, words: &str) -> bool {
        self.body.to_string().contains(words)
    }

    /// Whether this request starts with all of `earlier`, apart from where the cache marks are.
    pub fn extends(&self, earlier: &Request) -> bool {
        let plain = |value: &Value| value.to_string().replace(r#","cache_control":{"type":"ephemeral"}"#, "");
        self.system() == earlier.system()
            && self.body["tools"] == earlier.body["tools"]
            && self.messages().len() >= earlier.messages().len()
            && self.messages().iter().zip(earlier.messages()).all(|(now, then)| plain(now) == plain(then))
    }

    /// Why the real provider would refuse this.
    pub fn fault(&self) -> Option<String> {
        let own_rules = match self.protocol {
            Protocol::Anthropic => self.anthropic_fault(),
            Protocol::Responses => self.responses_fault(),
            Protocol::Chat => self.chat_fault(),
        };
        let has_empty_list = self.body["tools"] == json!([]) || self.mentions(r#""tool_calls":[]"#);
        self.history_fault()
            .or(own_rules.or_else(|| super::vendor_rules::find_violation(self)).map(Into::into))
            .or(has_empty_list.then(|| "an empty list of tools or calls".into()))
    }

    fn history_fault(&self) -> Option<String> {
        let (mut waiting, mut seen) = (HashSet::new(), HashSet::new());
        let is_valid_id = |id: &str| match self.protocol {
            Protocol::Chat => (1..=40).contains(&id.len()),
            _ => (1..=64).contains(&id.len()) && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)),
        };
        let items = self.items();
        for item in &items {
            let is_fine = match item {
                Item::Call { id, arguments } => {
                    is_valid_id(id)
                        && seen.insert(id)
                        && waiting.insert(id)
                        && serde_json::from_str::<Value>(arguments).is_ok_and(|json| json.is_object())
                }
                Item::Result { id, text } => waiting.remove(id) && !text.trim().is_empty(),
                Item::User(text) => waiting.is_empty() && !text.trim().is_empty(),
                Item::Assistant(text) => !text.trim().is_empty(),
                Item::Thinking { text, signature: given } => *given == signature(self.protocol, text),
                Item::Image(data) => data.len() <= 5 * 1024 * 1024 + 64,
            };
            if !is_fine {
                return Some(format!("not acceptable here: {item:.200?}"));
            }
        }
        let ends_with_user = matches!(items.last(), Some(Item::User(_) | Item::Result { .. } | Item::Image(_)));
        (!waiting.is_empty() || !ends_with_user)
            .then(|| "a call has no result, or the last message is not the user's".into())
    }

    fn anthropic_fault(&self) -> Option<&'static str> {
        let known = [
            "model",
            "max_tokens",
            "stream",
            "thinking",
            "output_config",
            "tool_choice",
            "tools",
            "system",
            "messages",
            "temperature",
        ];
        let budget = self.body["thinking"]["budget_tokens"].as_u64();
        let is_modern = text(&self.body["model"]).contains("-5-");
        let rules = [
            (self.body.as_object().unwrap().keys().all(|key| known.contains(&key.as_str())), "unknown field"),
            (self.headers.contains_key("anthropic-version"), "no version"),
            (
                !(self.headers.contains_key("x-api-key") && self.headers.contains_key("authorization")),
                "a key and a token",
            ),
            (self.body.to_string().matches("cache_control").count() <= 4, "more than four cache marks"),
            (
                budget.is_none_or(|budget| budget >= 1024 && Some(budget) < self.body["max_tokens"].as_u64()),
                "bad thinking budget",
            ),
            (
                !is_modern || (budget.is_none() && self.body["temperature"].is_null()),
                "a budget or temperature on a modern model",
            ),
            (
                self.messages()
                    .iter()
                    .all(|message| list(&message["content"]).last().is_some_and(|last| last["type"] != "thinking")),
                "thinking comes last",
            ),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map(|(_, fault)| fault)
    }

    fn responses_fault(&self) -> Option<&'static str> {
        let mut has_reasoning = false;
        for (at, item) in self.messages().iter().enumerate() {
            if item["type"] == "reasoning" {
                has_reasoning = true;
                let is_xai = text(&self.body["model"]).starts_with("grok");
                if self.messages().get(at + 1).is_none_or(|next| next["id"].is_null() && !is_xai) {
                    return Some("reasoning without its required following item");
                }
            } else if item["role"] == "user" || item["type"] == "function_call_output" {
                has_reasoning = false;
            } else if item["id"].is_string() && !has_reasoning {
                return Some("an item id without its reasoning");
            }
        }
        (self.body["store"] != false || list(&self.body["tools"]).iter().any(|tool| tool["strict"] != false))
            .then_some("stored or strict")
    }

    fn chat_fault(&self) -> Option<&'static str> {
        let roles: Vec<String> = self.messages().iter().map(|message| text(&message["role"])).collect();
        let repeats = roles.windows(2).any(|pair| pair[0] == pair[1] && pair[0] != "tool");
        (repeats || roles.iter().skip(1).any(|role| role == "system"))
            .then_some("a strict template refuses these roles")
    }
}
