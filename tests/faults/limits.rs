//! Input past a limit is refused in plain words, under a cap on memory and time, and the process lives on.

use super::*;

const MIB: usize = 1 << 20;

/// With 512 MiB of memory and 30 s of processor time.
fn capped(world: &World) -> Editor {
    capped_with(world, "--approve-all")
}

fn capped_with(world: &World, flags: &str) -> Editor {
    let mut command = world.program("sh");
    command.args(["-c", "ulimit -d 524288; ulimit -t 30; exec \"$0\" acp $1", &binary(), flags]);
    let mut editor = Editor::start(command, world.workspace.clone(), json!({}));
    editor.new_session();
    editor
}

fn without_end(stream: &mut impl Write, piece: &str) -> std::io::Result<()> {
    let piece = piece.repeat(1 + 65_536 / piece.len());
    loop {
        stream.write_all(piece.as_bytes())?;
    }
}

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("{}0{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn frames() {
    let world = World::new();
    let mut editor = capped(&world);
    let mebibyte = vec![b'x'; MIB];
    (0..600).for_each(|_| editor.send_bytes(&mebibyte));
    editor.send_bytes(b"\n");
    editor.until(|frame| frame["error"].to_string().contains("limit of 64 MiB"));
    editor.send_line(&format!(r#"{{"jsonrpc":"2.0","id":0,"method":"x","params":{}}}"#, nested("[", "]", 100_000)));
    editor.until(|frame| frame["error"].to_string().contains("recursion limit"));
    editor.send_line(&format!(r#"{{"jsonrpc":"2.0","id":0,"method":"x","params":[{}0]}}"#, "0,".repeat(10 * MIB)));
    editor.until(|frame| frame["error"].to_string().contains("1,000,000 JSON values"));
    assert_eq!(editor.prompt("hi"), "end_turn");
}

#[test]
fn prompts_and_attachments() {
    let world = World::new();
    let mut editor = capped(&world);
    let image = |bytes: &[u8]| json!({"type": "image", "mimeType": "image/png", "data": base64(bytes)});
    let resource = json!({"type": "resource", "resource": {"uri": "untitled:a", "text": "x".repeat(4 * MIB + 1)}});
    // Its header says 8,448 by 8,448 pixels.
    let vast = b"GIF89a\0\x21\0\x21\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\0\x21\0\x21\0\x02\x02D\x01\0;";
    let prompts = [
        (json!([{"type": "text", "text": "x".repeat(4 * MIB + 1)}]), "4 MiB"),
        (json!([resource]), "4 MiB"),
        (vec![image(&noise_png(1)); 21].into(), "20 images"),
        (json!([image(vast)]), "256 MiB"),
        (json!([image(&vec![0; 32 * MIB + 1])]), "32 MiB"),
    ];
    for (prompt, words) in prompts {
        assert_has(editor.on_session("session/prompt", json!({"prompt": prompt})).unwrap_err(), words);
    }
    for name in ["huge.png", "huge.txt"] {
        let file = std::fs::File::options().write(true).open(world.write(name, "text\n".repeat(10_000))).unwrap();
        file.set_len(4 << 30).unwrap();
    }
    assert_eq!(editor.prompt("See @huge.png and @huge.txt"), "end_turn");
    assert_has(&world.model.last().body, "32 MiB");
    assert!(world.model.last().body.to_string().len() < MIB / 4);
    let mentions: String =
        (0..51).map(|file| format!("@Override @{} ", world.write(&format!("{file}.txt"), "text").display())).collect();
    editor.prompt(&mentions);
    assert_eq!(world.model.last().last_said().matches("50 attachments").count(), 1);
    assert_has(world.result_of(&mut editor, edit("huge.txt", "text", "new")), "64 MiB");
}

#[test]
fn config() {
    let world = World::new();
    let mut editor = capped(&world);
    let aliases: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let files = [
        ("sculler.json", String::new(), "4 MiB"),
        ("sculler.json", format!(r#"{{"x": {}}}"#, nested("[", "]", 100_000)), "sculler.json"),
        (".sculler/agents/a.md", format!("---\nx: {}\n---\n", nested("[", "]", 100_000)), "a.md"),
        (".sculler/agents/a.md", format!("---\na0: &a0 x\n{aliases}---\n"), "a.md"),
    ];
    for (name, content, words) in files {
        let path = world.write(name, &content);
        if content.is_empty() {
            std::fs::File::create(&path).unwrap().set_len(4 << 30).unwrap();
        }
        assert_has(editor.prompt_error("hi"), words);
        std::fs::remove_file(path).unwrap();
    }
    let unknown: serde_json::Map<_, _> =
        (0..20_000).map(|key| (format!("a-key-that-is-like-no-other-{key}"), json!(0))).collect();
    world.write("sculler.json", json!(unknown).to_string());
    assert_eq!(editor.prompt("hi"), "end_turn");
}

#[test]
fn shell_lines_and_arguments() {
    let world = World::new();
    let mut editor = capped(&world);
    assert_has(world.result_of(&mut editor, bash(&"x".repeat(128 * 1024))), "128 KiB");
    let deep = Reply { calls: vec![("bash".into(), nested("{\"a\":", "}", 10_000))], ..Reply::default() };
    assert_has(world.result_of(&mut editor, deep), "recursion limit");
    let wide = Reply { calls: vec![("bash".into(), format!("{{\"a\":[{}0]}}", "0,".repeat(MIB)))], ..Reply::default() };
    assert_has(world.result_of(&mut editor, wide), "1,000,000 JSON values");
}

#[test]
fn shell_structure() {
    let world = World::new();
    let mut editor = capped_with(&world, "");
    for line in [nested("echo $(", ")", 10_000), nested("(", ")", 50_000), "true;".repeat(20_000)] {
        editor.answers.push_back(choose("reject"));
        assert_has(world.result_of(&mut editor, bash(&line)), "refused");
    }
}

#[test]
fn streams() {
    let text = sse(&[chunk(json!({"content": "x".repeat(60_000)}))]);
    let floods = [
        ("data: ", "x".into(), "16 MiB"),
        ("", format!("data: {}\n", "x".repeat(999)), "16 MiB"),
        ("", text, "8 MiB"),
        ("", format!("data: [{}0]\n\n", "0,".repeat(7 * MIB)), "1,000,000 JSON values"),
    ];
    for (start, piece, words) in floods {
        let world = World::new();
        let model = raw_model(Protocol::Chat, move |request, stream| match request.last_said().ends_with("flood") {
            true => stream.write_all(start.as_bytes()).and_then(|()| without_end(stream, &piece)),
            false => stream.write_all(stream_of(&say("ok"), Protocol::Chat, 100).as_bytes()),
        });
        use_server(&world, &model, json!({}));
        let mut editor = capped(&world);
        let error = editor.prompt_error("flood");
        assert!(error.contains(words) && !error.contains("attempts"), "{error}");
        assert_eq!(editor.prompt("hi"), "end_turn");
    }
}

#[test]
fn pages() {
    let world = World::new();
    let site = http::serve(|request, stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/html\r\n\r\n")?;
        match request.path.as_str() {
            "/deep" => stream.write_all(nested("<b>", "</b>", 200).as_bytes()),
            "/deeper" => stream.write_all("<div>".repeat(1_000_000).as_bytes()),
            _ => without_end(stream, "words "),
        }
    });
    let mut editor = capped(&world);
    for (path, words) in
        [("endless", "larger than 5120 KiB"), ("deep", "nested too deeply"), ("deeper", "nested too deeply")]
    {
        assert_has(world.result_of(&mut editor, call("webfetch", json!({"url": format!("{site}/{path}")}))), words);
    }
}

#[test]
fn mcp_results() {
    let local = r#"
        answer() { printf '{"jsonrpc":"2.0","id":%s,"result":%s' "$id" "$1"; }
        while read -r line; do
          id=$(printf %s "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\).*/\1/p')
          case $line in
            *flood*) answer '"'; head -c 40000000 /dev/zero | tr '\0' x; echo '"}' ;;
            *tools/list*) answer "$1"; echo } ;;
            *tools/call*) answer "$2"; echo } ;;
            *'"initialize"'*) answer "$0"; echo } ;;
          esac
        done"#;
    let about = json!({"name": "s", "version": "1"});
    let result = json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about});
    let tools = json!({"tools": [{"name": "get", "inputSchema": {}}]});
    let content = json!({"content": [{"type": "text", "text": "fine"}]});
    let command = json!(["sh", "-c", local, result.to_string(), tools.to_string(), content.to_string()]);
    let remote = http::serve(move |request, stream| {
        let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let result = match message["method"].as_str() {
            _ if message.to_string().contains("flood") => {
                stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n\r\n\"")?;
                return without_end(stream, "x");
            }
            Some("initialize") => &result,
            Some("tools/list") => &tools,
            Some("tools/call") => &content,
            other => return http::respond(stream, if other.is_some() { 202 } else { 405 }, "", b""),
        };
        let answer = json!({"jsonrpc": "2.0", "id": message["id"], "result": result}).to_string();
        http::respond(stream, 200, "content-type: application/json\r\n", answer.as_bytes())
    });
    side_by_side([json!({"command": command}), json!({"url": remote})], |server| {
        let world = World::with(json!({"mcp": {"s": server}}));
        world.model.allow_resets();
        let mut editor = capped(&world);
        let mut get = |what: &str| world.result_of(&mut editor, call("s_get", json!({"what": what})));
        assert_eq!(get("little"), "fine");
        assert_has(get("flood"), &(32 * MIB).to_string());
        assert_eq!(get("more"), "fine");
    });
}

#[test]
fn waiting_prompts() {
    let world = World::new();
    world.model.script([say("working").then(Then::Stall(Gate::default()))]);
    let mut editor = capped(&world);
    let first = editor.begin("first");
    editor.until_text("working");
    (0..100).for_each(|_| drop(editor.begin("queued")));
    assert_has(editor.prompt_error("one more"), "100 prompts are waiting");
    editor.cancel();
    editor.finish(&first);
    assert_eq!(editor.prompt("next"), "end_turn");
    assert_eq!(world.model.last().last_said().matches("queued").count(), 100);
}

#[test]
fn loops_that_nobody_is_asked_about() {
    for (config, flags) in [(json!({}), "--approve-all"), (json!({"permission": {"doom_loop": "deny"}}), "")] {
        let world = World::with(config);
        world.model.respond(|_| Some(call("list", json!({}))));
        assert_has(capped_with(&world, flags).prompt_error("go"), "keeps making the same calls");
        assert_eq!(world.model.requests().len(), 30);
    }
}
