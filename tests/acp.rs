//! The protocol's rules that are easy to break.

mod session_setup;

use crate::support::*;

#[test]
fn the_handshake_answers_with_our_own_version_and_only_offered_logins() {
    let world = World::new();
    let mut editor = world.connect(json!({}));
    assert_eq!(editor.call("initialize", json!({"protocolVersion": 99})).unwrap()["protocolVersion"], 1);
    assert_eq!(editor.hello["agentCapabilities"]["sessionCapabilities"]["list"], json!({}));
    assert!(editor.hello["authMethods"][0]["type"].is_null());

    let method = &world.connect(json!({"auth": {"terminal": true}})).hello["authMethods"][0];
    assert_eq!((&method["type"], &method["args"]), (&json!("terminal"), &json!(["--login"])));
    let method = &world.connect(json!({"_meta": {"terminal-auth": true}})).hello["authMethods"][0];
    assert_eq!(method["_meta"]["terminal-auth"]["args"], json!(["auth", "login"]));
}

#[test]
fn a_login_in_a_terminal_authenticates_the_running_agent() {
    let world = World::bare();
    let mut editor = world.connect(json!({}));
    assert_eq!(editor.call("authenticate", json!({"methodId": "login"})).unwrap_err()["code"], -32000);
    assert_eq!(editor.call("auth/status", json!({})).unwrap()["state"], "unauthenticated");
    assert_eq!(world.run_with_input(&["auth", "login", "groq"], KEY).code, 0);
    editor.call("authenticate", json!({"methodId": "login"})).unwrap();
    assert_eq!(editor.call("auth/status", json!({})).unwrap()["accounts"][0]["label"], "groq");
    editor.call("logout", json!({})).unwrap();
    assert_eq!(editor.call("auth/status", json!({})).unwrap()["state"], "unauthenticated");
}

#[test]
fn bad_frames_get_errors_and_the_process_carries_on() {
    let world = World::new();
    let mut editor = world.connect(json!({}));
    let too_long = "x".repeat(65 * 1024 * 1024);
    for (line, code) in
        [("{oops", -32700), ("[1]", -32600), ("{\"id\": {}}", -32600), ("{\"id\": 700}", -32600), (&too_long, -32600)]
    {
        editor.send_line(line);
        assert_eq!(editor.next()["error"]["code"], code);
    }
    editor.send_line("");
    editor.notify("no/such/notification", json!({}));
    editor.notify("session/cancel", json!({"sessionId": 5}));
    editor.send_line(r#"{"jsonrpc": "2.0", "id": 999, "result": {}}"#);
    let id = editor.send_with_id(json!("a \"string\""), "no/such/method", json!({}));
    let frame = editor.next();
    assert_eq!((&frame["id"], &frame["error"]["code"]), (&id, &json!(-32601)));

    assert_eq!(editor.call("session/new", json!({"cwd": "relative", "mcpServers": []})).unwrap_err()["code"], -32602);
    assert_eq!(editor.call("session/new", json!({})).unwrap_err()["code"], -32602);
    for method in ["session/prompt", "session/load", "session/set_mode"] {
        let params =
            json!({"sessionId": "ses_none", "prompt": [], "cwd": world.workspace, "mcpServers": [], "modeId": "plan"});
        let error = editor.call(method, params).unwrap_err();
        assert_eq!((&error["code"], &error["data"]), (&json!(-32002), &json!({"sessionId": "ses_none"})));
    }
    editor.new_session();
    assert_has(editor.prompt_error("  "), "empty");
    assert_has(editor.prompt_error(&"x".repeat(5 * 1024 * 1024)), "4 MiB");
    assert_eq!(editor.prompt("hi"), "end_turn");
}

#[test]
fn a_cancel_hangs_up_on_the_provider_and_nothing_trails_its_response() {
    for protocol in PROTOCOLS {
        let (world, hung_up) = (World::speaking(protocol), Gate::default());
        world.model.script([say("half an answer").then(Then::Stall(hung_up.clone()))]);
        let mut editor = world.editor();
        let prompt = editor.begin("talk");
        editor.until_text("half an answer");
        editor.cancel();
        assert_eq!(editor.finish(&prompt), "cancelled");
        assert!(hung_up.wait());
        let answered = editor.frames.len();
        editor.call("session/list", json!({})).unwrap();
        assert_lacks(json!(editor.frames[answered..]), "chunk");

        assert_eq!(editor.prompt("again"), "end_turn");
        assert!(world.model.last().items().contains(&Item::Assistant("half an answer".into())));
    }
}

#[test]
fn a_cancel_cannot_overtake_its_prompt_or_hit_the_next() {
    let world = World::new();
    world.model.respond(|request| {
        request.user_texts().last().unwrap().ends_with("stall").then(|| say("…").then(Then::Stall(Gate::default())))
    });
    let mut editor = world.editor();
    for _ in 0..20 {
        let first = editor.begin("stall");
        editor.cancel();
        let second = editor.begin("answer");
        assert_eq!((editor.finish(&first), editor.finish(&second)), ("cancelled".into(), "end_turn".into()));
    }
    assert_eq!(world.model.last().user_texts().len(), 40);
}

#[test]
fn closing_or_cancelling_the_request_ends_a_turn_as_cancelled() {
    let world = World::new();
    world.model.respond(|_| Some(say("waiting").then(Then::Stall(Gate::default()))));
    let mut editor = world.editor();
    let prompt = editor.begin("one");
    editor.until_text("waiting");
    editor.notify("$/cancel_request", json!({"requestId": prompt}));
    assert_eq!(editor.finish(&prompt), "cancelled");

    let prompt = editor.begin("two");
    editor.on_session("session/close", json!({})).unwrap();
    assert!(editor.frames.iter().any(|frame| frame["id"] == prompt && frame["result"]["stopReason"] == "cancelled"));
    editor.on_session("session/close", json!({})).unwrap();
    assert_has(editor.prompt_error("three"), "no session");
}

#[test]
fn a_cancel_gets_through_while_the_editor_is_not_reading() {
    let world = World::new();
    world.model.script([bash("echo $$ > pid; while :; do echo flood; done")]);
    let mut editor = world.editor();
    let prompt = editor.begin("flood");
    eventually("the command starts", || world.has("pid") && !world.read("pid").is_empty());
    // The unread answers to these fill the pipe and the outbox.
    for _ in 0..500 {
        editor.send_with_id(json!("x".repeat(2000)), "nothing", json!({}));
    }
    editor.cancel();
    eventually("the command stops", || !is_alive(&world.read("pid")));
    assert_eq!(editor.finish(&prompt), "cancelled");
}

#[test]
fn sessions_are_listed_resumed_renamed_and_deleted() {
    let world = World::new();
    let mut editor = world.editor();
    editor.prompt("Name me\nsecond line");
    assert_eq!(editor.updates("session_info_update")[0]["title"], "Name me");
    let session = editor.session.clone();
    editor.new_session();
    drop(editor);

    let mut editor = world.connect(json!({}));
    let listed = editor.call("session/list", json!({"cwd": world.workspace})).unwrap();
    assert_eq!(listed["sessions"].as_array().unwrap().len(), 1, "a session with no prompt is not listed");
    assert_eq!(
        (&listed["sessions"][0]["sessionId"], &listed["sessions"][0]["title"]),
        (&json!(session), &json!("Name me"))
    );
    assert_eq!(editor.call("session/list", json!({"cwd": world.home})).unwrap()["sessions"], json!([]));

    editor.session = session;
    editor.on_session("session/resume", json!({"cwd": world.workspace})).unwrap();
    assert_eq!(editor.text(), "");
    editor.on_session("session/set_title", json!({"title": "Better"})).unwrap();
    assert_eq!(editor.call("session/list", json!({})).unwrap()["sessions"][0]["title"], "Better");
    editor.on_session("session/delete", json!({})).unwrap();
    editor.on_session("session/delete", json!({})).unwrap();
    assert_eq!(editor.call("session/list", json!({})).unwrap()["sessions"], json!([]));
}

#[test]
fn a_long_list_comes_in_pages() {
    let world = World::new();
    let mut editor = world.connect(json!({}));
    (0..105).for_each(|_| drop(editor.new_session()));
    let first = editor.call("session/list", json!({})).unwrap();
    let second = editor.call("session/list", json!({"cursor": first["nextCursor"]})).unwrap();
    let ids: std::collections::HashSet<_> = [&first, &second]
        .iter()
        .flat_map(|page| page["sessions"].as_array().unwrap())
        .map(|session| &session["sessionId"])
        .collect();
    assert_eq!((ids.len(), &second["nextCursor"]), (105, &Value::Null));
    assert_eq!(editor.call("session/list", json!({"cursor": "x"})).unwrap_err()["code"], -32602);
}

#[test]
fn every_kind_of_prompt_block_reaches_the_model() {
    for protocol in PROTOCOLS {
        let world = World::speaking(protocol);
        let linked = url::Url::from_file_path(world.write("my notes.txt", "first\nsecond\nthird\n")).unwrap();
        let mut editor = world.editor();
        let prompt = json!([
            {"type": "text", "text": "Look"},
            {"type": "image", "mimeType": "image/jpeg", "data": base64(&noise_png(4))},
            {"type": "resource", "resource": {"uri": "untitled:1", "text": "unsaved </attachment> words"}},
            {"type": "resource_link", "name": "notes", "uri": format!("{linked}#L2:2")},
            {"type": "resource_link", "name": "site", "uri": "https://example.com/a"},
        ]);
        editor.on_session("session/prompt", json!({"prompt": prompt})).unwrap();
        let request = world.model.last();
        let said = request.user_texts().concat();
        for words in ["unsaved &lt;/attachment> words", "2: second", "https://example.com/a"] {
            assert_has(&said, words);
        }
        assert_lacks(&said, "third");
        assert!(request.images().len() == 1 && request.mentions("image/png"), "the type comes from the content");

        let broken = json!([{"type": "image", "mimeType": "image/png", "data": base64(b"no picture")}]);
        assert_has(editor.on_session("session/prompt", json!({"prompt": broken})).unwrap_err(), "not a PNG");
    }
}

#[test]
fn a_command_streams_to_a_terminal_or_as_snapshots() {
    let script = "echo first; while [ ! -e go ]; do sleep 0.01; done; echo second; exit 3";
    for has_terminal in [true, false] {
        let world = World::new();
        world.model.script([bash(script)]);
        let mut editor = world.editor_with(json!({"_meta": {"terminal_output": has_terminal}}));
        let prompt = editor.begin("run");
        editor.until(|frame| {
            frame["params"]["update"]["sessionUpdate"] == "tool_call_update" && frame.to_string().contains("first\\n")
        });
        world.write("go", "");
        editor.finish(&prompt);

        let updates = editor.updates("tool_call_update");
        let last = updates.last().unwrap();
        if has_terminal {
            let shown: String =
                updates.iter().filter_map(|update| update["_meta"]["terminal_output"]["data"].as_str()).collect();
            assert_eq!((shown.as_str(), &last["_meta"]["terminal_exit"]["exit_code"]), ("first\nsecond\n", &json!(3)));
            assert_eq!(editor.updates("tool_call")[0]["_meta"]["terminal_info"]["terminal_id"], last["toolCallId"]);
        } else {
            assert_has(&last["content"], "first\\nsecond\\n[Exit code 3]");
            assert_lacks(json!(editor.frames), "terminal_");
        }
    }
}

#[test]
fn two_workspaces_in_one_process_do_not_affect_each_other() {
    let world = World::new();
    world.write("../other/.git/HEAD", "");
    world.write("../other/opencode.json", r#"{"permission": {"bash": "deny"}}"#);
    let mut editor = world.editor();
    let first = editor.session.clone();
    let other = editor.call("session/new", json!({"cwd": world.root.join("other"), "mcpServers": []})).unwrap();
    editor.session = other["sessionId"].as_str().unwrap().into();
    editor.prompt("there");
    assert!(!world.model.last().tools().contains(&"bash".into()));
    editor.session = first;
    assert_has(world.result_of(&mut editor, bash("pwd")), "/work\n");
}

fn zed(world: &World) -> Editor {
    let mut editor = Editor::spawn_acp(world.sculler(&["acp"]), world.workspace.clone());
    let capabilities = json!({"_meta": {"terminal_output": true}});
    let client = json!({"name": "zed", "version": "1"});
    editor
        .call("initialize", json!({"protocolVersion": 1, "clientInfo": client, "clientCapabilities": capabilities}))
        .unwrap();
    editor.new_session();
    editor
}

#[test]
fn zed_gets_cards_that_wrap_repeat_nothing_and_show_their_answers() {
    let world = World::with(json!({"permission": {"bash": "ask"}}));
    let question = json!({"question": "Which?", "options": [{"label": "a"}, {"label": "b", "description": "why"}]});
    world.model.respond(|request| (request.opening() == "child").then(|| say("The *report*.")));
    world.model.script([
        bash("echo '*a*'"),
        call("question", json!({"questions": [question]})),
        task("general", "child", json!({})),
    ]);
    let mut editor = zed(&world);
    assert_eq!(editor.call("session/list", json!({})).unwrap()["sessions"], json!([]));
    editor.answers.extend([choose("once"), choose("1")]);
    editor.prompt("go");

    let text = |content: &Value| content[0]["content"]["text"].as_str().unwrap().to_owned();
    let (asks, updates) = (editor.asks(), editor.updates("tool_call_update"));
    assert_has(text(&asks[0]["toolCall"]["content"]), "\\*a\\*");
    assert_lacks(&asks[0]["toolCall"]["content"], "```");
    assert_eq!(text(&asks[1]["toolCall"]["content"]), "- b: why\n");
    assert!(updates.iter().any(|update| update["title"].as_str().is_some_and(|title| title.ends_with(" → b"))));
    assert_eq!(editor.updates("tool_call")[0]["_meta"]["terminal_info"]["cwd"], json!(world.workspace));
    assert_lacks(json!(updates), "[Exit code 0]");
    assert_eq!(text(&updates.last().unwrap()["content"]), "The *report*.");
}

#[test]
fn zed_is_shown_why_a_key_is_wanted_and_a_plan_as_markdown() {
    let world = World::bare();
    let mut editor = zed(&world);
    let error = editor.prompt_error("hi");
    assert_eq!(editor.text(), sculler::text::inert(&error));

    let world = World::with(json!({"default_agent": "plan"}));
    let plan = json!({"filePath": ".sculler/plans/a.md", "content": "# The *plan*\n"});
    world.model.script([call("write", plan), call("plan_exit", json!({}))]);
    let mut editor = zed(&world);
    editor.begin("plan");
    assert_has(&editor.next_ask()["params"]["toolCall"]["content"], "# The *plan*");
    assert_lacks(json!(editor.asks()), "```");
}
