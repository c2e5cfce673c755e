//! Checks against what others have made. Each needs something that `.ci/run` provides, and names it in a variable.

use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use sculler::provider::{self, Channel, Draft, Observer, StreamTimeouts};
use sculler::session::{Block, Level, Stop};

use crate::support::*;

fn provided(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set")).into()
}

#[derive(Default)]
struct Shown([String; 2]);

impl Observer for Shown {
    async fn delta(&mut self, _: &Draft, channel: Channel, text: String) {
        self.0[usize::from(channel == Channel::Reasoning)] += &text;
    }

    fn notice(&mut self, _: Level, _: String) {}
}

async fn fold(protocol: provider::Protocol, pieces: Vec<Bytes>) -> Value {
    let (mut draft, mut shown) = (Draft::default(), Shown::default());
    let timeouts = StreamTimeouts::uniform(Duration::MAX);
    let body = futures_util::stream::iter(pieces.into_iter().map(Ok));
    let error = provider::fold(protocol, body, timeouts, &mut draft, &mut shown).await.err();
    let (mut kept, mut calls) = (Shown::default(), Vec::new());
    for block in draft.blocks {
        match block {
            Block::Text(prose) => kept.0[0] += &prose.text,
            Block::Reasoning(prose) => kept.0[1] += &prose.text,
            Block::Call(call) => {
                let arguments = if call.flaw.is_some() {
                    json!(call.arguments)
                } else {
                    serde_json::from_str(&call.arguments).unwrap()
                };
                calls.push(json!({"id": call.wire_id, "name": call.name, "arguments": arguments}));
            }
        }
    }
    assert_eq!(shown.0, kept.0, "what is shown is what is kept");
    json!({
        "text": kept.0[0],
        "reasoning": kept.0[1],
        "tool_calls": calls,
        "stop": if error.is_some() { json!("error") } else { json!(draft.stop.unwrap_or(Stop::EndTurn)) },
        "usage": draft.usage.map(|usage| json!({"input": usage.input, "output": usage.output, "cache_read": usage.cache_read})),
        "error": error.map(|error| error.message),
    })
}

#[tokio::test]
#[ignore = "needs the folder of recordings in RECORDED_STREAMS"]
async fn recorded_streams_give_their_expected_values_however_they_are_split() {
    let folders = [
        ("anthropic", provider::Protocol::Anthropic),
        ("responses", provider::Protocol::Responses),
        ("chat", provider::Protocol::Chat),
    ];
    let mut count = 0;
    for (folder, protocol) in folders {
        for path in
            sculler::config::files_below(&provided("RECORDED_STREAMS").join(folder), |name| name.ends_with(".sse"))
        {
            let expected: Value =
                serde_json::from_slice(&std::fs::read(path.with_extension("expected.json")).unwrap()).unwrap();
            let text = std::fs::read_to_string(&path).unwrap();
            for body in [text.replace("\r\n", "\n").replace('\n', "\r\n"), text] {
                for size in [1, 2, 3, 7, 64, 1000, usize::MAX] {
                    let pieces = body.as_bytes().chunks(size).map(Bytes::copy_from_slice).collect();
                    assert_eq!(fold(protocol, pieces).await, expected, "{path:?} in pieces of {size}");
                }
            }
            count += 1;
        }
    }
    assert!(count >= 40, "only {count} recordings");
}

#[test]
#[ignore = "needs ACP's schema in ACP_SCHEMA"]
fn the_schema_check_refuses_nonsense() {
    provided("ACP_SCHEMA");
    let update = |update: Value| json!({"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": "s", "update": update}});
    let stop = |reason: &str| json!({"jsonrpc": "2.0", "id": 1, "result": {"stopReason": reason}});
    schema::check(&update(json!({"sessionUpdate": "plan", "entries": []})), None).unwrap();
    schema::check(&update(json!({"sessionUpdate": "invented"})), None).unwrap_err();
    schema::check(&update(json!({"sessionUpdate": "plan", "entries": [], "title": "extra"})), None).unwrap_err();
    schema::check(&stop("end_turn"), Some("session/prompt")).unwrap();
    schema::check(&stop("invented"), Some("session/prompt")).unwrap_err();
}

#[test]
#[ignore = "needs the acpx program in ACPX"]
fn acpx_completes_a_turn() {
    let world = World::with(json!({"permission": {"edit": "ask"}}));
    world.model.script([call("write", json!({"filePath": "made.txt", "content": "by acpx"})), say("All done.")]);
    let mut acpx = world.program(provided("ACPX").to_str().unwrap());
    let agent = format!("'{}' acp", binary());
    let output = acpx
        .args(["--agent", &agent, "--approve-all", "--format", "json", "--timeout", "30", "exec", "make it"])
        .output()
        .unwrap();
    let frames = String::from_utf8_lossy(&output.stdout);
    for words in ["session/request_permission", "All done.", "end_turn"] {
        assert_has(&frames, words);
    }
    assert!(output.status.success() && world.read("made.txt") == "by acpx");
}

#[test]
#[ignore = "needs the official test server in MCP_EVERYTHING"]
fn the_official_mcp_server_gives_tools_prompts_and_resources() {
    let server = provided("MCP_EVERYTHING");
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut command = std::process::Command::new(&server);
    let quiet = std::process::Stdio::null;
    let mut remote =
        command.arg("streamableHttp").env("PORT", port.to_string()).stdout(quiet()).stderr(quiet()).spawn().unwrap();
    eventually("the server listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());

    let outcome = std::panic::catch_unwind(|| {
        for config in [
            json!({"type": "local", "command": [server]}),
            json!({"type": "remote", "url": format!("http://127.0.0.1:{port}/mcp")}),
        ] {
            let world = World::with(json!({"mcp": {"all": config}}));
            let mut editor = world.editor();
            editor.until(|frame| frame.to_string().contains("all:args-prompt"));
            world.model.allow_resets();
            let mut result = |name, arguments| world.result_of(&mut editor, call(name, arguments));
            assert_has(result("all_echo", json!({"message": "hello"})), "hello");
            result("all_get-tiny-image", json!({}));
            assert_eq!(world.model.last().images().len(), 1);
            let listed = result("list_mcp_resources", json!({}));
            let uri = listed.split_once("all: ").unwrap().1.split(' ').next().unwrap();
            assert!(result("read_mcp_resource", json!({"server": "all", "uri": uri})).len() > 100);
            editor.prompt("/all:args-prompt Oslo");
            assert_has(world.model.last().last_said(), "weather in Oslo");
            assert_has(world.model.last().system(), "<mcp_servers>");
        }
    });
    remote.kill().and_then(|()| remote.wait()).unwrap();
    outcome.unwrap();
}
