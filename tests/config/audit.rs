//! Config is applied as written, or `sculler doctor` reports that it has no effect.

use crate::support::*;

fn write_file_call() -> Reply {
    call("write", json!({"filePath": "created.txt", "content": "text"}))
}

fn list_config_warnings(world: &World) -> Vec<String> {
    world.run(&["doctor"]).stdout.lines().filter(|line| line.starts_with("warn  config")).map(str::to_owned).collect()
}

#[test]
fn an_agent_with_only_rules_exists_and_obeys_them() {
    let definitions = [
        json!({"permission": {"edit": "deny"}}),
        json!({"tools": {"write": false}}),
        json!({"permissions": [{"action": "edit", "effect": "deny"}]}),
    ];
    for definition in definitions {
        let world = World::with(json!({"agent": {"audit": definition}, "default_agent": "audit"}));
        assert_has(world.result_of(&mut world.editor(), write_file_call()), "denied");
        assert!(!world.has("created.txt"));
    }

    let world = World::new();
    world.write("opencode.json", json!({"default_agent": "audit"}).to_string());
    world.write(".opencode/agent/audit.md", "---\npermission:\n  edit: deny\n---\n");
    assert_has(world.result_of(&mut world.editor(), write_file_call()), "denied");
}

#[test]
fn an_unusable_default_agent_has_no_fallback() {
    let cases = [
        (json!({"default_agent": "audti"}), "`audti`, which is not defined"),
        (json!({"default_agent": "explore"}), "`explore`, which is a subagent"),
        (json!({"default_agent": "title"}), "`title`, which is hidden"),
        (json!({"default_agent": "plan", "agent": {"plan": {"disable": true}}}), "`plan`, which is disabled"),
    ];
    for (config, expected) in cases {
        let world = World::with(config);
        for arguments in [&["doctor"][..], &["run", "hello"]] {
            let output = world.run(arguments);
            assert_ne!(output.code, 0);
            assert_has(output.stdout + &output.stderr, expected);
        }
        let mut editor = world.editor();
        assert_has(editor.prompt_error("hello"), expected);
        assert!(world.model.requests().is_empty());
        editor.set("mode", "build").unwrap();
        assert_eq!(editor.prompt("hello"), "end_turn");
    }
}

#[test]
fn an_agent_file_whose_rules_cannot_be_read_blocks_the_turn() {
    let cases = [
        ("---\npermission:\n  edit: [deny\n---\nAudit.", "audit.md:"),
        ("---\npermission:\n  edit: deny\nAudit.", "no closing `---`"),
        (
            "---\npermission:\nedit: deny\n---\nAudit.",
            "audit.md:3: `edit`: this rule must be nested under `permission`",
        ),
    ];
    for (content, expected) in cases {
        let world = World::with(json!({"default_agent": "audit"}));
        world.write("../home/.config/sculler/agents/audit.md", content);
        assert_has(world.editor().prompt_error("hello"), expected);
        assert_has(world.run(&["doctor"]).stdout, expected);
    }
}

#[test]
fn relative_paths_resolve_against_the_config_directory_and_the_project() {
    let world = World::with(json!({"instructions": ["rules/*.md", "STYLE.md"], "skills": {"paths": ["extra"]}}));
    world.shell("mkdir ../home/.git; echo '*' > ../home/.gitignore");
    world.write("../home/.config/sculler/rules/tone.md", "Global rule.");
    world.write("../home/.config/sculler/extra/deploy/SKILL.md", "---\ndescription: Global skill.\n---\nBody");
    world.write("STYLE.md", "Project style.");
    world.write(".opencode/opencode.json", json!({"instructions": ["notes.md"]}).to_string());
    world.write(".opencode/notes.md", "Project notes.");
    world.editor().prompt("hello");
    for expected in ["Global rule.", "Global skill.", "Project style.", "Project notes."] {
        assert_has(world.model.last().system(), expected);
    }
    assert_eq!(list_config_warnings(&world), [""; 0]);
}

#[test]
fn doctor_reports_config_without_effect() {
    let cases = [
        (
            json!({"permission": {"write": {"**/*.spec.js": "allow", "*": "deny"}}, "agent": {"build": {"permission": "allow"}}}),
            "`allow edit \"**/*.spec.js\"` never applies",
        ),
        (
            json!({"agent": {"build": {"permission": {"bash": {"git push *": "deny", "git *": "allow"}}}}}),
            "shadowed by the later rule `allow bash \"git *\"",
        ),
        (json!({"permission": {"webfetch": "deny", "*": "allow"}}), "sculler.json:1: `permission.webfetch`"),
        (json!({"permission": {"read": {"src": "deny"}}}), "write `src/*`"),
        (json!({"permission": {"edit": {"/src/main/*": "deny"}}}), "write `src/main/*`"),
        (json!({"permission": {"edit": {"*.{js,ts}": "deny"}}}), "braces are not expanded"),
        (json!({"permission": {"edit": {"*.[ch]": "deny"}}}), "brackets match only themselves"),
        (json!({"permission": {"read": {"src\\*": "deny"}}}), "write `src/*`"),
        (json!({"permission": {"external_directory": {"/opt/lib": "allow"}}}), "write `/opt/lib/*`"),
        (json!({"permission": {"bash": {"git push:*": "deny"}}}), "write `git push *`"),
        (json!({"instructions": ["rules/*.md"]}), "`rules/*.md` matches nothing in"),
        (json!({"skills": {"paths": ["~/absent"]}}), "absent` matches nothing"),
        (json!({"references": {"docs": {"path": "absent"}}}), "absent` does not exist"),
        (json!({"mcp": {"files": {"command": ["absent-program"]}}}), "`absent-program` was not found"),
        (json!({"shell": "fish"}), "`fish` is not a POSIX shell"),
        (json!({"provider": {"other": {"npm": "unknown-package", "models": {"a": {}, "b": {}}}}}), "unknown-package"),
        (json!({"fallback_models": ["absent/model"]}), "`fallback_models`: There is no provider `absent`"),
        (json!({"permission": {"edit": "deny"}}), "no agent can edit"),
        (json!({"agent": {"build": {"disable": true}, "general": {"disable": true}}}), "no agent can edit"),
        (json!({"agent": {"biuld": {"permission": {"bash": "deny"}}}}), "did you mean `build`"),
        (json!({"command": {"check": {"template": "Check", "agent": "absent"}}}), "the agent `absent` is not defined"),
    ];
    for (config, expected) in cases {
        let world = World::with(config);
        world.write("src/main/app.js", "");
        let warnings = list_config_warnings(&world);
        assert!(warnings.len() == 1 && warnings[0].contains(expected), "expected {expected}: {warnings:#?}");
    }
}

#[test]
fn doctor_accepts_effective_rules() {
    let edit = json!({"*": "deny", "**/*.spec.js": "allow", "future/[user-id]/*": "allow", "a*": "ask", "a?": "deny"});
    let bash = json!({"git *": "allow", "git push *": "deny", "npm *": "allow", "npm": "deny", "npm run db:*": "ask"});
    assert_eq!(list_config_warnings(&World::with(json!({"permission": {"edit": edit, "bash": bash}}))), [""; 0]);
}

#[test]
fn a_limit_can_be_a_float_or_a_string() {
    let model = json!({"limit": {"context": "200000", "output": 4096.0}, "cost": {"tiers": [{"input": "3", "tier": {"size": "1e5"}}]}});
    let world =
        World::with(json!({"provider": {"mock": {"models": {"m": model}}}, "compaction": {"reserved": "20000"}}));
    let mut editor = world.editor();
    assert_eq!(editor.prompt("hello"), "end_turn");
    assert_eq!(world.model.last().body["max_tokens"], 4096);
    assert_eq!(editor.updates("usage_update")[0]["size"], 200_000);

    for invalid in [json!("200k"), json!(4096.5), json!("-1")] {
        world.configure(json!({"provider": {"mock": {"models": {"m": {"limit": {"context": invalid}}}}}}));
        assert_has(editor.prompt_error("hello"), "limit.context`: expected a whole number");
    }
}

/// Builds a config with `number` in every key that `schema` declares as numeric.
fn fill_numeric_keys(root: &Value, schema: &Value, number: &Value, depth: usize) -> Option<Value> {
    let fill_child = |child: &Value| fill_numeric_keys(root, child, number, depth.checked_sub(1)?);
    if let Some(pointer) = schema["$ref"].as_str() {
        return fill_numeric_keys(root, root.pointer(pointer.trim_start_matches('#'))?, number, depth);
    }
    if let Some(variants) = schema["anyOf"].as_array().or(schema["allOf"].as_array()) {
        return variants.iter().find_map(|variant| fill_numeric_keys(root, variant, number, depth));
    }
    if ["integer", "number"].iter().any(|name| schema["type"].to_string().contains(name)) {
        return Some(number.clone());
    }
    let mut properties = schema["properties"].as_object().cloned().unwrap_or_default();
    properties.extend(schema.get("additionalProperties").map(|child| ("name".to_owned(), child.clone())));
    let filled = properties.iter().filter_map(|(key, child)| Some((key.clone(), fill_child(child)?)));
    Some(Value::Object(filled.collect())).filter(|object| *object != json!({}))
}

#[test]
fn every_numeric_key_accepts_a_float_and_a_string() {
    let schema = sculler::config::schema();
    let show_config = |number: Value| {
        let world = World::bare();
        world.configure(fill_numeric_keys(&schema, &schema, &number, 7).unwrap());
        let output = world.run(&["config", "show"]);
        assert_eq!((output.code, output.stderr.as_str()), (0, ""));
        output.stdout.replace(world.root.to_str().unwrap(), "")
    };
    let expected = show_config(json!(4096));
    assert!(expected.matches("4096").count() > 25, "{expected}");
    assert_eq!(show_config(json!(4096.0)), expected);
    assert_eq!(show_config(json!("4096")), expected);
}

#[test]
fn doctor_reports_a_misspelled_tool_subagent_or_provider() {
    let create_config = |tool: &str, subagent: &str, provider: &str| {
        json!({
            "agent": {"review": {"prompt": "Review.", "toolset": [tool, "task", "tracker_*"]}},
            "permission": {"task": {subagent: "deny"}},
            "disabled_providers": [provider, "zai", "fireworks-ai"],
        })
    };
    let warnings = list_config_warnings(&World::with(create_config("gerp", "exlpore", "opneai")));
    assert_eq!(warnings.len(), 3, "{warnings:?}");
    for (warning, expected) in warnings.iter().zip(["`grep`?", "`explore`?", "`openai`?"]) {
        assert_has(warning, expected);
    }
    assert_eq!(list_config_warnings(&World::with(create_config("grep", "explore", "openai"))), [""; 0]);
}
