//! What the scripted model does with one request, and how that looks in each protocol.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

pub const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Anthropic,
    Responses,
    Chat,
}

pub const PROTOCOLS: [Protocol; 3] = [Protocol::Anthropic, Protocol::Responses, Protocol::Chat];

/// Opens once, and stays open.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    pub fn open(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }

    /// False if it stayed shut.
    pub fn wait(&self) -> bool {
        *self.0.1.wait_timeout_while(self.0.0.lock().unwrap(), PATIENCE, |is_open| !*is_open).unwrap().0
    }
}

/// What follows the text.
#[derive(Clone, Default)]
pub enum Then {
    #[default]
    Finish,
    FinishAfter(Gate),
    Drop,
    /// Sends only keep-alives, and opens the gate when the client hangs up.
    Stall(Gate),
}

#[derive(Clone, Default)]
pub struct Reply {
    pub thinking: Option<String>,
    pub text: Vec<String>,
    pub calls: Vec<(String, String)>,
    pub is_cut: bool,
    pub then: Then,
    pub pace: Duration,
    /// A status, headers and a body to send in place of a stream.
    pub failure: Option<(u16, String, Value)>,
    /// A stream to send as it is.
    pub raw: Option<String>,
}

pub fn say(text: &str) -> Reply {
    Reply { text: vec![text.into()], ..Reply::default() }
}

pub fn call(name: &str, arguments: Value) -> Reply {
    Reply::default().and(name, arguments)
}

pub fn edit(path: &str, old: &str, new: &str) -> Reply {
    call("edit", json!({"filePath": path, "oldString": old, "newString": new}))
}

pub fn bash(command: &str) -> Reply {
    call("bash", json!({"command": command}))
}

pub fn task(agent: &str, prompt: &str, mut more: Value) -> Reply {
    (more["subagent_type"], more["prompt"], more["description"]) = (agent.into(), prompt.into(), "Look around".into());
    call("task", more)
}

pub fn fail(status: u16, headers: &str, error: Value) -> Reply {
    Reply { failure: Some((status, headers.into(), json!({"error": error}))), ..Reply::default() }
}

/// The signature that only this model's own, unaltered thinking has.
pub fn signature(protocol: Protocol, thinking: &str) -> String {
    format!("{protocol:?}-signed-{}", sculler::text::digest(thinking))
}

impl Reply {
    pub fn and(mut self, name: &str, arguments: Value) -> Reply {
        self.calls.push((name.into(), arguments.to_string()));
        self
    }

    pub fn with(mut self, other: Reply) -> Reply {
        self.calls.extend(other.calls);
        self
    }

    pub fn thinking(self, thinking: &str) -> Reply {
        Reply { thinking: Some(thinking.into()), ..self }
    }

    pub fn then(self, then: Then) -> Reply {
        Reply { then, ..self }
    }

    /// The events up to the end of the text, and those after it.
    pub fn events(&self, protocol: Protocol, input_tokens: usize) -> (Vec<Value>, Vec<Value>) {
        static IDS: AtomicU64 = AtomicU64::new(1);
        let id = || IDS.fetch_add(1, Ordering::Relaxed);
        match protocol {
            Protocol::Anthropic => self.anthropic(id, input_tokens),
            Protocol::Responses => self.responses(id, input_tokens),
            Protocol::Chat => self.chat(id, input_tokens),
        }
    }

    fn anthropic(&self, id: impl Fn() -> u64, input_tokens: usize) -> (Vec<Value>, Vec<Value>) {
        let start =
            |index: usize, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
        let delta = |index: usize, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
        let stop = |index: usize| json!({"type": "content_block_stop", "index": index});
        let usage = json!({"input_tokens": input_tokens - 10, "cache_read_input_tokens": 10, "output_tokens": 1});
        let (mut head, mut tail) = (vec![json!({"type": "message_start", "message": {"usage": usage}})], vec![]);
        if let Some(thinking) = &self.thinking {
            head.push(start(0, json!({"type": "thinking", "thinking": "", "signature": ""})));
            head.push(delta(0, json!({"type": "thinking_delta", "thinking": thinking})));
            let signed =
                delta(0, json!({"type": "signature_delta", "signature": signature(Protocol::Anthropic, thinking)}));
            if self.text.is_empty() { &mut tail } else { &mut head }.extend([signed, stop(0)]);
        }
        if !self.text.is_empty() {
            head.push(start(1, json!({"type": "text", "text": ""})));
            head.extend(self.text.iter().map(|text| delta(1, json!({"type": "text_delta", "text": text}))));
            tail.push(stop(1));
        }
        for (index, (name, arguments)) in (2..).zip(&self.calls) {
            tail.push(start(
                index,
                json!({"type": "tool_use", "id": format!("toolu_{}", id()), "name": name, "input": {}}),
            ));
            tail.extend([delta(index, json!({"type": "input_json_delta", "partial_json": arguments})), stop(index)]);
        }
        let reason = self.reason(["max_tokens", "tool_use", "end_turn"]);
        tail.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 20}}));
        tail.push(json!({"type": "message_stop"}));
        (head, tail)
    }

    fn responses(&self, id: impl Fn() -> u64, input_tokens: usize) -> (Vec<Value>, Vec<Value>) {
        let item = |stage: &str, index: usize, item: Value| json!({"type": format!("response.output_item.{stage}"), "output_index": index, "item": item});
        let delta = |kind: &str, index: usize, text: &str| json!({"type": format!("response.{kind}.delta"), "output_index": index, "delta": text});
        let (mut head, mut tail) = (vec![json!({"type": "response.created"})], vec![]);
        if let Some(thinking) = &self.thinking {
            head.extend([item("added", 0, json!({"type": "reasoning"})), delta("reasoning_summary_text", 0, thinking)]);
            let (summary, encrypted) =
                (json!([{"type": "summary_text", "text": thinking}]), signature(Protocol::Responses, thinking));
            tail.push(item("done", 0, json!({"type": "reasoning", "id": format!("rs_{}", id()), "summary": summary, "encrypted_content": encrypted})));
        }
        if !self.text.is_empty() {
            head.push(item("added", 1, json!({"type": "message"})));
            head.extend(self.text.iter().map(|text| delta("output_text", 1, text)));
            let content = json!([{"type": "output_text", "text": self.text.concat()}]);
            tail.push(item(
                "done",
                1,
                json!({"type": "message", "id": format!("msg_{}", id()), "phase": "commentary", "content": content}),
            ));
        }
        for (index, (name, arguments)) in (2..).zip(&self.calls) {
            let (id, call_id) = (format!("fc_{}", id()), format!("call_{}", id()));
            tail.push(item(
                "done",
                index,
                json!({"type": "function_call", "id": id, "call_id": call_id, "name": name, "arguments": arguments}),
            ));
        }
        let usage =
            json!({"input_tokens": input_tokens, "output_tokens": 20, "input_tokens_details": {"cached_tokens": 10}});
        let kind = self.reason(["response.incomplete", "response.completed", "response.completed"]);
        tail.push(json!({"type": kind, "response": {"output": [], "usage": usage}}));
        (head, tail)
    }

    fn chat(&self, id: impl Fn() -> u64, input_tokens: usize) -> (Vec<Value>, Vec<Value>) {
        let thinking = self.thinking.iter().map(|thinking| chunk(json!({"reasoning_content": thinking})));
        let head = thinking.chain(self.text.iter().map(|text| chunk(json!({"content": text})))).collect();
        // Kimi's ids, which no other protocol accepts.
        let calls = self.calls.iter().enumerate().map(|(index, (name, arguments))| {
            let function = json!({"name": name, "arguments": arguments});
            chunk(
                json!({"tool_calls": [{"index": index, "id": format!("functions.f:{}", id()), "function": function}]}),
            )
        });
        let usage = json!({"prompt_tokens": input_tokens, "completion_tokens": 20, "prompt_tokens_details": {"cached_tokens": 10}});
        let end = json!({"choices": [{"delta": {}, "finish_reason": self.reason(["length", "tool_calls", "stop"])}]});
        (head, calls.chain([end, json!({"choices": [], "usage": usage}), json!("[DONE]")]).collect())
    }

    fn reason(&self, [cut, with_calls, plain]: [&'static str; 3]) -> &'static str {
        if self.is_cut {
            cut
        } else if self.calls.is_empty() {
            plain
        } else {
            with_calls
        }
    }
}

pub fn chunk(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta}]})
}

pub fn sse(events: &[Value]) -> String {
    events
        .iter()
        .map(|event| format!("data: {}\n\n", event.as_str().map_or_else(|| event.to_string(), str::to_owned)))
        .collect()
}
