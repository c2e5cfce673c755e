//! Start-up, streams, long sessions, crowds and large configs.

use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::client::{Client, Face};
use crate::model::{Model, has};
use crate::reply::{Protocol, Reply, bash, call, say, task};
use crate::scene::{REPEATS, Scene, median, time};
use crate::{Row, SERVERS, http, row};

pub const ROWS: &[Row] = &[
    row("start to first word, ms", "", 0, |scene| first_word(scene)),
    row("token delay, ms", "", 0, token_delay),
    row("relay, Chat, ms", "deltas", 2000, |scene| relay(scene, Protocol::Chat)),
    row("relay, Anthropic, ms", "deltas", 2000, |scene| relay(scene, Protocol::Anthropic)),
    row("relay, Responses, ms", "deltas", 2000, |scene| relay(scene, Protocol::Responses)),
    row("step late in a session, ms", "steps", 500, late_step),
    row("turn late in a session, ms", "steps", 500, |scene| in_long_session(scene, |client| client.prompt("again"))),
    row("start and open a session, ms", "steps", 500, reopen),
    row("compaction, ms", "steps", 500, compaction),
    row("list sessions, ms", "sessions", 1000, list),
    row("first word with rules, ms", "rules", 100, |scene| first_word(with_rules(scene))),
    row("shell step with rules, ms", "rules", 100, |scene| {
        with_rules(scene).step("Exit code 0", |_| bash("ls . && cat /dev/null"))
    }),
    row("first word with skills, ms", "skills", 50, |scene| first_word(with_skills(scene))),
    row("skill step, ms", "skills", 50, |scene| {
        with_skills(scene).step("the body", |_| call("skill", json!({"name": "s1"})))
    }),
    row("first word with MCP tools, ms", "tools", 20, |scene| first_word(with_mcp(scene))),
    row("MCP step, ms", "tools", 20, mcp_step),
    row("subagents at once, ms", "children", 7, |scene| children(scene, &mut Client::start(scene))),
    row("memory for each subagent, MB", "children", 7, memory_of_children).through(SERVERS),
    row("peak memory in a flood of output, MB", "MB", 40, flood).through(SERVERS),
    row("memory when idle, MB", "steps", 500, |scene| idle(scene).0).through(SERVERS),
    row("processor time in an idle second, ms", "", 0, |scene| idle(scene).1).through(SERVERS),
];

fn first_word(scene: &Scene) -> f64 {
    median((0..REPEATS).map(|_| {
        scene.model.script([say("tick")]);
        let start = Instant::now();
        let mut client = Client::start(scene);
        client.prompt("hello");
        (client.ticks[0] - start).as_secs_f64() * 1000.0
    }))
}

fn token_delay(scene: &mut Scene) -> f64 {
    let mut client = Client::start(scene);
    scene.model.script([Reply { text: vec!["tick ".into(); 300], pace: Duration::from_millis(3), ..Reply::default() }]);
    client.prompt("talk");
    let log = scene.model.log.lock().unwrap();
    median(log.deltas.iter().zip(&client.ticks).map(|(sent, came)| (*came - *sent).as_secs_f64() * 1000.0))
}

fn relay(scene: &mut Scene, protocol: Protocol) -> f64 {
    scene.model = Model::start(protocol);
    scene.configure(json!({}));
    let mut client = Client::start(scene);
    median((0..3).map(|_| {
        let text = (0..scene.size).map(|_| scene.word() + " ").chain(["tick".into()]).collect();
        scene.model.script([Reply { text, ..Reply::default() }]);
        client.ticks.clear();
        let took = time(|| client.prompt("talk"));
        assert!(!client.ticks.is_empty());
        took
    }))
}

/// Each step adds about 500 bytes.
fn reads(scene: &Scene, count: usize) -> impl Iterator<Item = Reply> {
    scene.write("a.rs", &scene.code(100));
    (0..count).map(|step| call("read", json!({"filePath": "a.rs", "offset": step % 90 + 1, "limit": 4})))
}

/// Twenty steps go to a reply, as thousands of requests would take minutes to prepare one figure.
fn long_session(scene: &Scene) -> Client<'_> {
    let (mut client, calls) = (Client::start(scene), reads(scene, scene.size).collect::<Vec<_>>());
    scene
        .steps_of(&mut client, calls.chunks(20).map(|calls| calls.iter().cloned().fold(Reply::default(), Reply::with)));
    client
}

fn late_step(scene: &mut Scene) -> f64 {
    median(scene.steps_of(&mut long_session(scene), reads(scene, 20)))
}

fn in_long_session(scene: &Scene, act: impl Fn(&mut Client)) -> f64 {
    let mut client = long_session(scene);
    median((0..3).map(|_| time(|| act(&mut client))))
}

fn reopen(scene: &mut Scene) -> f64 {
    let id = long_session(scene).session.clone();
    median((0..3).map(|_| {
        let start = Instant::now();
        let mut client = Client::connect(scene);
        client.open(&id);
        start.elapsed().as_secs_f64() * 1000.0
    }))
}

fn compaction(scene: &mut Scene) -> f64 {
    let mut client = long_session(scene);
    scene.model.script([say("The gist.")]);
    let took = time(|| client.prompt("/compact"));
    client.prompt("again");
    scene.model.expect("The gist.");
    took
}

fn list(scene: &mut Scene) -> f64 {
    let face = std::mem::replace(&mut scene.face, Face::Acp);
    let mut client = Client::connect(scene);
    for _ in 0..scene.size {
        client.create();
        client.call("session/set_title", json!({"sessionId": client.session, "title": scene.word()}));
        client.call("session/close", json!({"sessionId": client.session}));
    }
    drop(client);
    scene.face = face;
    let mut client = Client::connect(scene);
    median((0..REPEATS).map(|_| time(|| assert!(client.list() >= 100))))
}

fn with_rules(scene: &Scene) -> &Scene {
    let rules =
        |pattern: &str| Value::from_iter((0..scene.size / 2).map(|_| (pattern.replace('#', &scene.word()), "deny")));
    scene.configure(json!({"permission": {"bash": rules("# *"), "read": rules("**/#/*.txt")}}));
    scene
}

fn with_skills(scene: &Scene) -> &Scene {
    for number in 0..scene.size {
        let skill =
            format!("---\nname: s{number}\ndescription: Use for {}\n---\nthe body\n{}", scene.word(), scene.code(40));
        scene.write(format!(".sculler/skills/s{number}/SKILL.md"), &skill);
    }
    scene
}

fn with_mcp(scene: &Scene) -> &Scene {
    let schema = json!({"type": "object", "properties": {"a": {"type": "string", "description": scene.code(2)}}});
    let tools: Vec<Value> = (0..scene.size)
        .map(|number| json!({"name": format!("t{number}"), "description": scene.code(2), "inputSchema": schema}))
        .collect();
    let listed = json!({"tools": tools}).to_string();
    let url = http::serve(move |request, stream| {
        let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let result = match message["method"].as_str() {
            Some("initialize") => &json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}).to_string(),
            Some("tools/list") => &listed,
            Some("tools/call") => &json!({"content": [{"type": "text", "text": "it was called"}]}).to_string(),
            method => return http::respond(stream, if method.is_some() { 202 } else { 405 }, "", b""),
        };
        let body = format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, message["id"]);
        http::respond(stream, 200, "content-type: application/json\r\n", body.as_bytes())
    });
    scene.configure(json!({"mcp": {"s": {"type": "remote", "url": url}}}));
    scene
}

/// Many tools are called through one.
fn mcp_step(scene: &mut Scene) -> f64 {
    Client::start(with_mcp(scene)).prompt("hello");
    let is_deferred = has(&scene.model.log.lock().unwrap().last_request, "Find or call a tool");
    scene.step("it was called", |_| match is_deferred {
        true => call("mcp", json!({"tool": "s_t1", "arguments": {"a": "b"}})),
        false => call("s_t1", json!({"a": "b"})),
    })
}

/// Each child reads a file, and none is answered until all have asked.
fn children(scene: &Scene, client: &mut Client) -> f64 {
    scene.configure(json!({"subagent_limit": scene.size}));
    scene.write("a.rs", &scene.code(100));
    scene.model.script([(0..scene.size)
        .map(|number| task("explore", &format!("child-{number}"), json!({})))
        .fold(Reply::default(), Reply::with)]);
    let together = Arc::new(Barrier::new(scene.size));
    scene.model.respond(move |request| {
        (!has(request, "delegate it")).then(|| {
            together.wait();
            if has(request, "End of file") { say("It is read.") } else { call("read", json!({"filePath": "a.rs"})) }
        })
    });
    let took = time(|| client.prompt("delegate it"));
    scene.model.expect("It is read.");
    took
}

fn peak(client: &Client) -> f64 {
    client.figure("status", "VmHWM:") / 1024.0
}

fn memory_of_children(scene: &mut Scene) -> f64 {
    let mut client = Client::start(scene);
    scene.steps_of(&mut client, reads(scene, 1));
    let before = peak(&client);
    children(scene, &mut client);
    (peak(&client) - before) / scene.size as f64
}

fn flood(scene: &mut Scene) -> f64 {
    let mut client = Client::start(scene);
    scene.steps_of(&mut client, [bash(&format!("yes {} | head -c {}000000", scene.word(), scene.size))]);
    scene.model.expect(&format!("of {}000000 bytes", scene.size));
    peak(&client)
}

/// The memory that is the process's own, and the processor time of a second, once a long turn has ended.
fn idle(scene: &Scene) -> (f64, f64) {
    let client = long_session(scene);
    std::thread::sleep(Duration::from_secs(2));
    let before = client.processor_time();
    std::thread::sleep(Duration::from_secs(1));
    (client.figure("status", "RssAnon:") / 1024.0, (client.processor_time() - before).max(0.0))
}
