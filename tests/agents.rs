//! Agents as data, the registry, and plan mode.

use crate::support::*;

fn write(path: &str) -> Reply {
    call("write", json!({"filePath": path, "content": "# The plan"}))
}

#[test]
fn the_default_is_the_configured_agent_else_build_else_the_first() {
    let cases = [(json!({"default_agent": "plan"}), "plan"), (json!({"agent": {"build": {"hidden": true}}}), "plan")];
    for (config, default) in cases {
        assert_eq!(World::with(config).connect(json!({})).new_session()["modes"]["currentModeId"], default);
    }
}

#[test]
fn an_agent_brings_its_own_prompt_model_options_and_tools() {
    let agent = json!({"model": "mock/other", "variant": "low", "prompt": "Be a poet.", "toolset": ["read", "g*"], "headers": {"x-agent": "poet"}, "tools": {"glob": false}});
    let world = World::with(json!({"agent": {"poet": agent}}));
    let mut editor = world.editor();
    editor.prompt("one");
    editor.set("mode", "poet").unwrap();
    world.model.expect_reset();
    assert_has(world.result_of(&mut editor, bash("touch m")), "denied to the poet agent");
    let request = world.model.last();
    assert_eq!(request.tools(), ["read", "grep"]);
    assert!(request.system().starts_with("Be a poet.") && request.system().contains("Working folder"));
    assert_eq!(
        json!([request.body["model"], request.body["reasoning_effort"], request.headers["x-agent"]]),
        json!(["other", "low", "poet"])
    );

    world.configure(json!({}));
    assert_has(editor.prompt_error("the agent has gone"), "no agent `poet`");
}

#[test]
fn a_client_can_change_the_registry_and_hears_of_it() {
    let world = World::new();
    let mut editor = world.editor();
    let mut registry = |method: &str, name: &str, patch: Value| {
        editor.call(&format!("_sculler/agent/{method}"), json!({"cwd": world.workspace, "name": name, "patch": patch}))
    };
    registry("update", "terse", json!({"prompt": "Be terse.", "mode": "primary"})).unwrap();
    assert_has(registry("update", "terse", json!({"steps": "many"})).unwrap_err(), "whole number");
    assert_eq!(registry("get", "terse", json!({})).unwrap()["prompt"], "Be terse.");
    registry("setDefault", "explore", json!({})).unwrap_err();
    registry("setDefault", "terse", json!({})).unwrap();
    registry("remove", "plan", json!({})).unwrap();
    assert_eq!(registry("default", "", json!({})).unwrap()["name"], "terse");
    assert_lacks(registry("list", "", json!({})).unwrap(), "\"plan\"");
    assert_eq!(registry("nothing", "", json!({})).unwrap_err()["code"], -32601);

    editor.prompt("hi");
    let modes = editor.updates("config_option_update").pop().unwrap()["configOptions"][0].clone();
    assert_eq!((&modes["currentValue"], modes["options"].as_array().unwrap().len()), (&json!("terse"), 3));
}

#[test]
fn the_model_proposes_plan_mode_and_its_end_and_the_user_decides() {
    let world = World::new();
    world.model.allow_resets();
    let early = json!({"filePath": "early.txt", "content": "x"});
    world.model.script([
        call("plan_enter", json!({})).and("write", early),
        write(".sculler/plans/a.md"),
        call("plan_exit", json!({})),
        call("plan_exit", json!({})),
        write("built.txt"),
    ]);
    let mut editor = world.editor();
    editor.answers.extend([choose("once"), choose("reject"), choose("once")]);
    editor.prompt("Do something big");
    assert_has(&editor.asks()[1], "# The plan");
    assert!(!world.has("early.txt") && !world.has("built.txt"));
    assert!(
        world.model.last().tools().contains(&"plan_exit".into())
            && !world.model.last().tools().contains(&"plan_enter".into())
    );

    editor.prompt("Go ahead after all");
    assert!(world.has("built.txt"));
    assert_eq!(
        editor.updates("current_mode_update").iter().map(|update| &update["currentModeId"]).collect::<Vec<_>>(),
        ["plan", "build"]
    );
}

#[test]
fn neither_an_approval_nor_a_global_rule_lifts_plans_ban() {
    let world = World::with(json!({"permission": {"*": "allow", "edit": "ask"}}));
    let mut editor = world.editor();
    editor.answers.push_back(choose("always"));
    world.result_of(&mut editor, write("src/a.txt"));
    world.result_of(&mut editor, write("src/b.txt"));
    assert!(world.has("src/b.txt") && editor.asks().len() == 1);

    world.configure(json!({"permission": "allow"}));
    world.shell("mkdir -p .sculler/plans; ln -s ../../src/c.txt .sculler/plans/link.md");
    editor.set("mode", "plan").unwrap();
    world.model.expect_reset();
    for attempt in [
        write("src/c.txt"),
        write(".sculler/plans/../../src/c.txt"),
        write(".sculler/plans/link.md"),
        bash("echo x > src/c.txt"),
    ] {
        assert_has(world.result_of(&mut editor, attempt), "Denied");
    }
    assert_has(world.result_of(&mut editor, write(".opencode/plans/a.md")), "Created");

    world.configure(json!({"agent": {"plan": {"permission": {"edit": {"src/*": "allow"}}}}}));
    world.model.expect_reset();
    assert_has(world.result_of(&mut editor, write("src/c.txt")), "Created");
}

#[test]
fn the_last_allowed_step_has_no_tools_and_new_input_resets_the_count() {
    for protocol in PROTOCOLS {
        let world = World::speaking(protocol);
        world.configure(json!({"agent": {"build": {"steps": 2}}}));
        world.model.respond(|request| Some(bash(&format!("touch {}", request.results().len()))));
        let mut editor = world.editor();
        assert_eq!(editor.prompt("go"), "max_turn_requests");
        let last = world.model.last();
        assert!(last.body["tool_choice"].to_string().contains("none") && last.user_texts()[1].contains("last step"));
        editor.prompt("more");
        assert_eq!(["0", "1", "2", "3"].map(|file| world.has(file)), [true, false, true, false]);
    }
}
