//! ACP's session options, client system prompt, authentication updates and subagent states.

use crate::support::*;

fn create_session(world: &World, editor: &mut Editor, mut params: Value) -> Result<Value, Value> {
    params["cwd"] = json!(world.workspace);
    params["mcpServers"] = json!([]);
    editor.call("session/new", params).inspect(|created| editor.session = created["sessionId"].as_str().unwrap().into())
}

fn build_system_prompt(mode: &str, text: &str) -> Value {
    json!({"mode": mode, "content": [{"type": "text", "text": text}]})
}

fn list_sessions(editor: &mut Editor) -> Value {
    editor.call("session/list", json!({})).unwrap()["sessions"].take()
}

#[test]
fn session_options_match_the_setup_response_and_create_no_session() {
    let world = World::new();
    let mut editor = world.connect(json!({}));
    assert_eq!(editor.hello["agentCapabilities"]["sessionCapabilities"]["options"], json!({}));
    let options = editor.call("session/options", json!({"cwd": world.workspace})).unwrap();
    assert_eq!(list_sessions(&mut editor), json!([]));
    let created = editor.new_session();
    assert_eq!(options, json!({"modes": created["modes"], "configOptions": created["configOptions"]}));

    editor.set("mode", "plan").unwrap();
    editor.prompt("hello");
    let mut other_editor = world.connect(json!({}));
    let stored = other_editor.call("session/options", json!({"cwd": world.workspace, "sessionId": editor.session}));
    assert_eq!(stored.unwrap()["modes"]["currentModeId"], "plan");
    let missing = other_editor.call("session/options", json!({"cwd": world.workspace, "sessionId": "absent"}));
    assert_eq!(missing.unwrap_err()["code"], -32002);
    assert_eq!(other_editor.call("session/options", json!({"cwd": "relative"})).unwrap_err()["code"], -32602);
    assert!(other_editor.frames.iter().all(|frame| frame["method"] != "session/update"));
}

#[test]
fn initial_config_options_apply_without_notifications() {
    let world = World::new();
    let mut editor = world.connect(json!({}));
    let plan = json!({"configId": "mode", "value": "plan"});
    for invalid in [json!([plan, plan]), json!([{"value": "plan"}])] {
        let error = create_session(&world, &mut editor, json!({"configOptions": invalid})).unwrap_err();
        assert_eq!(error["code"], -32602);
    }
    assert_eq!(list_sessions(&mut editor), json!([]));

    let options = json!([
        {"configId": "unknown", "value": "x"},
        {"configId": "model", "value": "absent/model"},
        {"configId": "effort", "type": "boolean", "value": true},
        plan,
    ]);
    let created = create_session(&world, &mut editor, json!({"configOptions": options})).unwrap();
    assert_eq!(created["configOptions"][0]["currentValue"], "plan");
    assert_eq!(created["configOptions"][1]["currentValue"], "mock/m");
    editor.prompt("hello");
    assert!(world.model.last().tools().contains(&"plan_exit".into()));
    assert!(editor.updates("config_option_update").is_empty() && editor.updates("current_mode_update").is_empty());

    let params =
        json!({"cwd": world.workspace, "mcpServers": [], "configOptions": [{"configId": "mode", "value": "build"}]});
    assert_eq!(editor.on_session("session/resume", params).unwrap()["modes"]["currentModeId"], "build");
}

#[test]
fn a_client_system_prompt_is_appended_or_overrides_the_base_prompt() {
    let base_prompt = include_str!("../../src/agent/prompts/base.md").trim();
    let world = World::new();
    world.write("AGENTS.md", "Project rule.");
    let mut editor = world.connect(json!({}));
    assert_eq!(
        editor.hello["agentCapabilities"]["sessionCapabilities"]["systemPrompt"],
        json!({"mode": {"override": {}}})
    );
    create_session(&world, &mut editor, json!({"systemPrompt": build_system_prompt("append", "Be brief.")})).unwrap();
    editor.prompt("one");
    assert!(world.model.last().system().starts_with(&format!("{base_prompt}\n\nBe brief.")));

    let params = json!({"cwd": world.workspace, "mcpServers": [], "systemPrompt": build_system_prompt("override", "Review only.")});
    editor.on_session("session/load", params).unwrap();
    editor.set("mode", "plan").unwrap();
    world.model.expect_reset();
    editor.prompt("two");
    let system = world.model.last().system();
    for expected in ["Review only.", "Project rule.", include_str!("../../src/agent/prompts/plan.md").trim()] {
        assert_has(&system, expected);
    }
    assert_lacks(&system, base_prompt);
    assert_lacks(&system, "Be brief.");
}

#[test]
fn an_invalid_system_prompt_creates_no_session() {
    let world = World::new();
    let mut editor = world.connect(json!({}));
    for system_prompt in [
        build_system_prompt("_prepend", "text"),
        build_system_prompt("append", &"x".repeat(300_000)),
        json!({"mode": "append", "content": []}),
        json!({"mode": "append", "content": [{"type": "resource_link", "name": "a", "uri": "file:///a"}]}),
    ] {
        let error = create_session(&world, &mut editor, json!({"systemPrompt": system_prompt})).unwrap_err();
        assert_eq!(error["code"], -32602);
        assert_has(&error["message"], "systemPrompt");
    }
    assert_eq!(list_sessions(&mut editor), json!([]));
}

#[test]
fn a_login_or_logout_sends_a_status_update() {
    let world = World::bare();
    world.configure(json!({"model": "anthropic/any"}));
    let mut editor = world.connect(json!({}));
    let receive_update = |editor: &mut Editor| {
        std::iter::repeat_with(|| editor.next()).find(|frame| frame["method"] == "auth/status_update").unwrap()["params"].take()
    };
    let log_in = || assert_eq!(world.run_with_input(&["auth", "login", "anthropic"], KEY).code, 0);
    log_in();
    editor.call("authenticate", json!({"methodId": "login"})).unwrap();
    let update = receive_update(&mut editor);
    assert_eq!((&update["state"], &update["accounts"][0]["active"]), (&json!("authenticated"), &json!(true)));
    assert_lacks(&update, KEY);

    editor.call("logout", json!({})).unwrap();
    assert_eq!(receive_update(&mut editor), json!({"state": "unauthenticated"}));

    // A terminal login is not followed by `authenticate`.
    log_in();
    editor.new_session();
    assert_eq!(receive_update(&mut editor)["state"], "authenticated");
}

#[test]
fn a_child_that_waits_for_the_user_requires_action() {
    let world = World::with(json!({"permission": {"edit": "ask"}}));
    world
        .model
        .script([task("general", "write it", json!({})), call("write", json!({"filePath": "a.txt", "content": "a"}))]);
    let mut editor = world.editor_with(json!({"subagents": {}}));
    let list_states = |editor: &Editor| -> Vec<Value> {
        editor.updates("subagent_update").iter().map(|update| update["state"]["state"].clone()).collect()
    };
    let prompt_id = editor.begin("delegate");
    let request = editor.next_ask();
    assert_eq!(list_states(&editor), ["running", "requires_action"]);
    editor.answer(&request, choose("once"));
    editor.finish(&prompt_id);
    assert_eq!(list_states(&editor), ["running", "requires_action", "running", "idle"]);
}
