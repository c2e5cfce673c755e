//! Says in the plugins' protocol what a test says in ACP, and the reverse, so that one test serves both.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::path_of;

#[derive(Default)]
pub struct Bridge {
    /// The ACP method and the session of each open request, by its id.
    requests: HashMap<String, (String, Value)>,
    /// The request that waits for each input's end, and its session.
    prompts: Vec<(Value, Value, Value)>,
    roots: HashSet<String>,
    items: HashMap<String, Value>,
    asks: HashSet<String>,
    own_requests: u64,
}

impl Bridge {
    pub fn outgoing(&mut self, mut message: Value) -> Value {
        let (method, mut params) =
            (message["method"].as_str().unwrap_or_default().to_owned(), message["params"].clone());
        let own = match method.as_str() {
            "" if self.asks.contains(&message["id"].to_string()) => {
                params = json!({"askId": message["id"], "answer": answer(&message["result"])});
                message = json!({"jsonrpc": "2.0"});
                "ask/answer"
            }
            "session/new" => "session/create",
            "session/load" => "session/open",
            "session/set_config_option" => {
                let option = params["configId"].as_str().filter(|id| *id != "mode").unwrap_or("agent").to_owned();
                params[option] = params["value"].take();
                "session/configure"
            }
            "session/prompt" | "_session/steering" => {
                let (typed, attached): (Vec<_>, Vec<_>) =
                    params["prompt"].as_array().unwrap().iter().partition(|block| block["type"] == "text");
                let text: String = typed.iter().map(|block| block["text"].as_str().unwrap()).collect();
                params["attachments"] = attached.into_iter().map(attachment).collect();
                params["text"] = text.into();
                params["delivery"] = if method == "session/prompt" { "queue" } else { "steer" }.into();
                "session/prompt"
            }
            other if other.starts_with("session/") || other.starts_with("_sculler/") => {
                other.trim_start_matches("_sculler/")
            }
            _ => return message,
        };
        if message.get("id").is_none() {
            self.own_requests += 1;
            message["id"] = format!("bridge-{}", self.own_requests).into();
        }
        self.requests.insert(message["id"].to_string(), (method.clone(), params["sessionId"].clone()));
        json!({"jsonrpc": "2.0", "id": message["id"], "method": format!("sculler/{own}"), "params": params})
    }

    pub fn incoming(&mut self, mut frame: Value) -> Vec<Value> {
        if frame["method"] == "sculler/event" {
            return self.event(&frame["params"]["sessionId"], &frame["params"]["event"]);
        }
        let request = frame.get("method").is_none().then(|| self.requests.remove(&frame["id"].to_string())).flatten();
        let (Some((method, session)), Some(result)) = (request, frame.get("result").cloned()) else {
            return vec![frame];
        };
        match method.as_str() {
            "session/prompt" => {
                self.prompts.push((result["inputId"].clone(), frame["id"].take(), session));
                Vec::new()
            }
            "session/new" | "session/load" => {
                let session = &result["session"]["id"];
                self.roots.insert(session.to_string());
                frame["result"] = json!({"sessionId": session, "snapshot": result});
                let items = result["items"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|item| json!({"type": "item", "item": item, "isOld": true}));
                let todos = (result["todos"] != json!([])).then(|| json!({"type": "todos", "todos": result["todos"]}));
                let usage = (result["usage"]["size"] != 0).then(|| json!({"type": "usage", "usage": result["usage"]}));
                let commands = json!({"type": "commands", "commands": result["commands"]});
                self.items.clear();
                let events: Vec<Value> = items.chain(todos).chain(usage).chain([commands]).collect();
                events.iter().flat_map(|event| self.event(session, event)).chain([frame]).collect()
            }
            _ => vec![frame],
        }
    }

    fn event(&mut self, session: &Value, event: &Value) -> Vec<Value> {
        let update = match event["type"].as_str().unwrap() {
            _ if !self.roots.contains(&session.to_string()) => None,
            "turnEnded" => {
                let has_ended = |(input, ..): &mut (Value, _, _)| event["inputIds"].as_array().unwrap().contains(input);
                return self.prompts.extract_if(.., has_ended).map(|(_, id, _)| turn_end(id, event)).collect();
            }
            // What has not run by now was withdrawn, or kept for the next prompt.
            "busy" if event["busy"] == false => {
                let left = self.prompts.extract_if(.., |(.., own)| own == session);
                return left.map(|(_, id, _)| turn_end(id, &json!({"outcome": "cancelled"}))).collect();
            }
            "ask" => {
                let (ask, subject) = (&event["ask"], &event["ask"]["subject"]);
                let names = [subject.get("yes").cloned(), subject.get("always").cloned(), subject.get("no").cloned()];
                let options = names.map(|name| json!({"name": name}));
                let mut call = ask.clone();
                call["content"] = content(subject, "command");
                self.asks.insert(ask["id"].to_string());
                let params = json!({"sessionId": session, "toolCall": call, "options": options});
                return vec![json!({"id": ask["id"], "method": "session/request_permission", "params": params})];
            }
            "askClosed" => return vec![json!({"method": "$/cancel_request", "params": {"requestId": event["askId"]}})],
            "choices" => {
                let menu = &event["choices"]["agent"];
                let option = json!({"currentValue": menu["current"], "options": menu["items"]});
                let mode = json!({"sessionUpdate": "current_mode_update", "currentModeId": menu["current"]});
                let options = json!({"sessionUpdate": "config_option_update", "configOptions": [option]});
                return [mode, options].map(|update| notification(session, update)).into();
            }
            "delta" if event["channel"] == "output" => Some(
                json!({"sessionUpdate": "tool_call_update", "toolCallId": event["id"], "content": [event["text"]]}),
            ),
            "delta" => {
                self.items.insert(event["id"].to_string(), Value::Null);
                Some(chunk(event["channel"].as_str().unwrap(), &event["text"]))
            }
            "item" => self.item(&event["item"], event["isOld"] == true),
            "todos" => Some(json!({"sessionUpdate": "plan", "entries": event["todos"]})),
            "title" => Some(json!({"sessionUpdate": "session_info_update", "title": event["title"]})),
            "usage" => {
                let [used, size, cost] = ["used", "size", "cost"].map(|key| &event["usage"][key]);
                Some(json!({"sessionUpdate": "usage_update", "used": used, "size": size, "cost": {"amount": cost}}))
            }
            "commands" => {
                let commands = event["commands"].as_array().unwrap().iter();
                let commands: Value =
                    commands.map(|item| json!({"name": item["id"], "description": item["description"]})).collect();
                Some(json!({"sessionUpdate": "available_commands_update", "availableCommands": commands}))
            }
            _ => None,
        };
        Vec::from_iter(update.map(|update| notification(session, update)))
    }

    fn item(&mut self, item: &Value, is_old: bool) -> Option<Value> {
        let earlier = self.items.insert(item["id"].to_string(), item["status"].clone());
        match item["type"].as_str().unwrap() {
            "call" if earlier.as_ref() != Some(&item["status"]) => {
                let status =
                    item["status"].as_str().unwrap().replace("running", "in_progress").replace("done", "completed");
                let kind = if earlier.is_none() { "tool_call" } else { "tool_call_update" };
                let (locations, content) = (json!([{"path": item["path"]}]), content(item, "output"));
                Some(
                    json!({"sessionUpdate": kind, "toolCallId": item["id"], "title": item["title"], "status": status, "locations": locations, "content": content}),
                )
            }
            "notice" if item["level"] != "error" => {
                Some(chunk("text", &item["text"].as_str().unwrap().replace('\n', "\n> ").into()))
            }
            "user" if is_old => Some(chunk("user", &item["text"])),
            kind @ ("text" | "reasoning") if earlier.is_none() => Some(chunk(kind, &item["text"])),
            _ => None,
        }
    }
}

fn notification(session: &Value, update: Value) -> Value {
    json!({"method": "session/update", "params": {"sessionId": session, "update": update}})
}

/// The diffs of a call or an ask, or if there are none its field `otherwise`.
fn content(holder: &Value, otherwise: &str) -> Value {
    let diff = |diff: &Value| {
        let side = |sign| -> String {
            let lines = diff["unified"].as_str().unwrap().split_inclusive('\n');
            lines.filter_map(|line| line.strip_prefix([' ', sign])).collect()
        };
        json!({"type": "diff", "path": diff["path"], "oldText": side('-'), "newText": side('+')})
    };
    match holder["diffs"].as_array().filter(|diffs| !diffs.is_empty()) {
        Some(diffs) => diffs.iter().map(diff).collect(),
        None => json!([holder[otherwise]]),
    }
}

fn chunk(kind: &str, text: &Value) -> Value {
    let kind = match kind {
        "user" => "user_message_chunk",
        "reasoning" => "agent_thought_chunk",
        _ => "agent_message_chunk",
    };
    json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}})
}

fn turn_end(id: Value, event: &Value) -> Value {
    let reason = match event["outcome"].as_str().unwrap() {
        "failed" => {
            let code = if event["errorKind"] == "credentials" { -32000 } else { -32603 };
            return json!({"id": id, "error": {"code": code, "message": event["error"]}});
        }
        "done" | "refused" => "end_turn",
        "max_steps" => "max_turn_requests",
        "declined" => "refusal",
        same => same,
    };
    json!({"id": id, "result": {"stopReason": reason}})
}

fn answer(result: &Value) -> Value {
    let message = [result, &result["outcome"]].into_iter().find_map(|holder| holder["_meta"].get("message"));
    match (result["outcome"]["optionId"].as_str(), message) {
        (Some(yes @ ("once" | "always")), _) => yes.into(),
        (_, Some(message)) => json!({"redirect": message}),
        _ => "refuse".into(),
    }
}

fn attachment(block: &Value) -> Value {
    match block["type"].as_str().unwrap() {
        "image" => json!({"type": "image", "mime": block["mimeType"], "data": block["data"]}),
        "resource" => json!({"type": "text", "name": block["resource"]["uri"], "text": block["resource"]["text"]}),
        _ => json!({"type": "file", "path": path_of(&block["uri"])}),
    }
}
