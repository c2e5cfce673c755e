//! Reading config: both spellings, the layers, and mistakes.

mod audit;

use crate::support::*;

const GLOBAL: &str = "../home/.config/sculler/sculler.json";

fn verdict(world: &World, arguments: &[&str]) -> String {
    let finished = world.run(&[&["permissions", "explain"], arguments].concat());
    finished.stdout.lines().next().map_or(finished.stderr, str::to_owned)
}

#[test]
fn both_spellings_resolve_to_the_same_agents_rules_and_request() {
    for spelling in ["v1", "v2"] {
        let mut world = World::bare();
        world.copy_fixture(&format!("config/{spelling}"), "../home/.config/opencode");
        world.set_env("GATEWAY_URL", world.model.url.clone());
        world.set_env("GATEWAY_KEY", KEY);

        let listed = world.run(&["agents"]);
        assert_eq!((listed.code, listed.stderr.as_str()), (0, ""), "{spelling}");
        let agents = listed.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        for agent in [
            "docs primary, default Writes",
            "chat primary Only",
            "team/reviewer subagent Use when: a change",
            "plan primary",
        ] {
            assert_has(&agents, agent);
        }
        assert_lacks(&agents, "general");

        let rules = [
            ("build", "bash", "ls", "ask"),
            ("build", "bash", "git status", "allow"),
            ("build", "shell", "git commit -m x", "deny"),
            ("build", "webfetch", "https://example.com", "deny"),
            ("build", "task", "explore", "deny"),
            ("docs", "edit", "docs/a.md", "allow"),
            ("docs", "edit", "src/a.rs", "deny"),
            ("team/reviewer", "edit", "a", "deny"),
            ("team/reviewer", "bash", "git diff", "allow"),
        ];
        for (agent, action, resource, effect) in rules {
            assert_eq!(
                verdict(&world, &["--agent", agent, action, resource]),
                effect,
                "{spelling}: {agent} {action} {resource}"
            );
        }

        world.editor().prompt("hi");
        let request = world.model.last();
        assert!(request.system().starts_with("You write \"manuals\".\n"));
        assert_eq!(
            json!(["model", "reasoning_effort", "max_tokens"].map(|key| &request.body[key])),
            json!(["fast-2027", "high", 4000])
        );
        assert_eq!(
            [&request.headers["x-team"], &request.headers["authorization"]],
            ["tools", &format!("Bearer {KEY}")]
        );
    }
}

#[test]
fn later_layers_win_and_each_value_shows_its_source() {
    let mut world = World::bare();
    world.write("sub/.keep", "");
    world.set_env("OPENCODE_CONFIG", world.write("../a.json", "").display());
    world.set_env("SCULLER_CONFIG", world.write("../b.json", "").display());
    let layers = [
        "../home/.config/opencode/config.json",
        "../home/.config/opencode/opencode.json",
        GLOBAL,
        "../a.json",
        "../b.json",
        "opencode.json",
        "opencode.jsonc",
        ".opencode/opencode.json",
        "sculler.json",
        ".sculler/sculler.jsonc",
        "sub/opencode.json",
    ];
    let show = |world: &World| {
        String::from_utf8(
            world.sculler(&["config", "show"]).current_dir(world.workspace.join("sub")).output().unwrap().stdout,
        )
        .unwrap()
    };
    for (number, layer) in layers.iter().enumerate() {
        let path = world.write(layer, format!("{{\n\"model\": \"p/{number}\"}}"));
        assert_eq!(show(&world), format!("model = \"p/{number}\"  # {}:2\n", path.display()));
    }
    for variable in ["OPENCODE_CONFIG_CONTENT", "SCULLER_CONFIG_CONTENT"] {
        world.set_env(variable, r#"{"model": "p/inline"}"#);
        assert_has(show(&world), &format!("# {variable}:1"));
    }
}

#[test]
fn substituted_values_stay_text_and_are_not_shown() {
    let mut world = World::new();
    world.set_env("AWKWARD", "a\", \"permission\": \"allow\\");
    world.set_env("LIMIT", 1234);
    world.write("../home/key.txt", "file-key\n");
    let provider = r#""options": {"apiKey": "{file:~/key.txt}", "headers": {"x-a": "{env:AWKWARD}"}}, "models": {"m": {"limit": {"output": {env:LIMIT}}}}"#;
    world.write(GLOBAL, format!("{{\n// {{file:missing}}\n\"provider\": {{\"mock\": {{{provider}}}}}}}"));
    world.editor().prompt("hi");
    let request = world.model.last();
    assert_eq!(
        [&request.headers["x-a"], &request.headers["authorization"]],
        ["a\", \"permission\": \"allow\\", "Bearer file-key"]
    );
    assert_eq!(request.body["max_tokens"], 1234);

    let shown = world.run(&["config", "show"]).stdout;
    assert_has(&shown, "provider.mock.options.apiKey = \"<hidden>\"");
    assert!(!shown.contains("file-key") && !shown.contains("allow") && !shown.contains(KEY), "{shown}");
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let json = "{\n  // é\n  \"permission\": {\"bash\": \"deny\",},\n}\n";
    let markdown = "---\ndescription: When: é\npermission:\n  edit: deny\n---\n\nPrompt.\n";
    let forms: [fn(&str) -> Vec<u8>; 6] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\n\n{}", text.trim_end().replace("---", "---  ")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let world = World::new();
    world.write("opencode.json", "");
    world.write("sculler.json", "// nothing yet\n");
    for form in forms {
        world.write(GLOBAL, form(json));
        world.write(".opencode/agents/a.md", form(markdown));
        assert_eq!([verdict(&world, &["bash", "ls"]), verdict(&world, &["-a", "a", "edit", "x"])], ["deny", "deny"]);
        assert_has(world.run(&["agents"]).stdout, "When: é");
    }
}

#[test]
fn a_mistake_names_its_place_and_stops_the_turn_rather_than_loosen_a_rule() {
    let mistakes = [
        (GLOBAL, "{\n\"permission\": {\"bash\": \"deny\"\n", "sculler.json:"),
        (
            GLOBAL,
            "{\"permission\": {\n\"bash\": \"denny\"}}",
            "sculler.json:2: `permission.bash`: unknown variant `denny`",
        ),
        (GLOBAL, "{\"permission\": {\n\"bahs\": \"deny\"}}", "did you mean `bash`?"),
        (
            GLOBAL,
            "{\n\"permision\": {\"bash\": \"deny\"}}",
            "sculler.json:2: `permision`: unknown key; did you mean `permission`?",
        ),
        (GLOBAL, "{\"permissions\": {\"bash\": \"deny\"}}", "expected a list"),
        (GLOBAL, "{\"permission\": [\"deny\"]}", "`permission`"),
        (
            GLOBAL,
            "{\"permissions\": [\n{\"action\": \"shell\", \"resorce\": \"x\", \"effect\": \"allow\"}]}",
            ":2: `permissions.0`",
        ),
        (GLOBAL, "{\"agents\": {\"a\": {\n\"steps\": \"many\"}}}", ":2: `agents.a.steps`: expected a whole number"),
        (GLOBAL, "{\"disabled_providers\": \"mock\"}", "`disabled_providers`"),
        (GLOBAL, "{\"shell\": \"{file:missing.txt}\"}", "missing.txt"),
        (GLOBAL, "[]", "expected an object"),
        (".opencode/agent/a.md", "---\nmode: all\npermision:\n  bash: deny\n---\n", "a.md:4: `permision`"),
        (".opencode/agent/a.md", "---\npermission:\n  bash: deny\n", "a.md:1: the front matter has no closing"),
        (".opencode/agent/a.md", "---\nmode: all\npermission: [\n---\n", "a.md:3"),
    ];
    let world = World::new();
    let mut editor = world.editor();
    for (path, text, message) in mistakes {
        let path = world.write(path, text);
        assert_has(editor.prompt_error("hi"), message);
        std::fs::remove_file(path).unwrap();
    }
    assert!(world.model.requests().is_empty());
    assert_eq!(editor.prompt("hi"), "end_turn");
}

#[test]
fn a_harmless_slip_is_mentioned_once_and_stops_nothing() {
    let world = World::with(json!({"modle": "a/b", "keybinds": {"x": "y"}, "agent": {"build": {"seed": 7}}}));
    let mut editor = world.editor();
    editor.prompt("one");
    editor.prompt("two");
    assert_eq!(editor.text().matches("`modle`: unknown key; did you mean `model`?").count(), 1);
    assert_lacks(editor.text(), "keybinds");
    assert_eq!(world.model.last().body["seed"], 7, "an agent's other keys go to the provider");
}

#[test]
fn whatever_restricts_is_always_honoured() {
    let lenient = json!({"permission": "allow", "agent": {"build": {"permission": "allow"}}});
    let mut world = World::with(lenient);
    world.set_env("SCULLER_MANAGED_DIR", world.root.join("managed").display());
    world.write("../managed/opencode.json", json!({"permission": {"bash": {"curl *": "deny"}}}).to_string());
    world.set_env("OPENCODE_PERMISSION", r#"{"edit": "ask", "bash": {"curl *": "allow"}}"#);
    let policies = json!([{"action": "tool.use", "resource": "shell:rm *", "effect": "deny"}]);
    world.write("../home/.config/opencode/config.json", json!({"policies": policies}).to_string());
    assert_eq!(
        [["bash", "curl x"], ["edit", "a"], ["bash", "rm a"], ["bash", "ls"]].map(|call| verdict(&world, &call)),
        ["deny", "ask", "deny", "allow"]
    );

    let bans = [
        json!({"enabled_providers": ["other"]}),
        json!({"disabled_providers": ["mock"]}),
        json!({"policies": [{"action": "provider.use", "resource": "*", "effect": "deny"}]}),
    ];
    world.write("opencode.json", json!({"enabled_providers": ["mock"], "disabled_providers": []}).to_string());
    for ban in bans {
        world.configure(ban);
        assert_has(world.run(&["run", "hi"]).stderr, "does not allow `mock/m`");
    }
}

#[test]
fn a_change_applies_from_the_next_turn() {
    let world = World::new();
    let mut editor = world.editor();
    assert_has(world.result_of(&mut editor, bash("echo hi")), "hi");
    world.configure(json!({"permission": {"bash": {"echo *": "deny"}}, "agent": {"fresh": {"mode": "primary"}}}));
    assert_has(world.result_of(&mut editor, bash("echo hi")), "Denied");
    assert_has(&editor.updates("config_option_update")[0], "fresh");
}

#[test]
fn the_published_schema_is_current_and_fits_real_config() {
    let schema: Value = serde_json::from_str(&World::bare().run(&["config", "schema"]).stdout).unwrap();
    let published: Value = serde_json::from_str(include_str!("../docs/config.schema.json")).unwrap();
    assert!(schema == published, "run `cargo run -- config schema > docs/config.schema.json`");

    let validator = jsonschema::validator_for(&schema).unwrap();
    let parsed = jsonc_parser::parse_to_ast(
        include_str!("../fixtures/config/v1/opencode.jsonc"),
        &Default::default(),
        &Default::default(),
    );
    validator.validate(&parsed.unwrap().value.unwrap().into()).unwrap();
    for wrong in [
        json!({"permission": {"bash": "denny"}}),
        json!({"agent": {"a": {"tools": {"bash": "no"}}}}),
        json!({"model": 1}),
    ] {
        assert!(!validator.is_valid(&wrong), "{wrong}");
    }
}

#[test]
fn show_hides_secrets_among_a_servers_arguments() {
    let command = ["srv", "--api-key", "SEKRET", "--token=SEKRET", "postgres://u:SEKRET@localhost/db", "--verbose"];
    let world = World::with(json!({"mcp": {"x": {"type": "local", "command": command}}}));
    let shown = world.run(&["config", "show"]).stdout;
    assert!(shown.contains("--verbose") && !shown.contains("SEKRET"), "{shown}");
}

#[test]
fn front_matter_with_very_many_keys_is_read_whole() {
    let (source, keys) = ("a.md".into(), (0..9000).map(|key| format!("k{key}: 1\n")).collect::<String>());
    let markdown = sculler::config::Markdown::parse(&source, &format!("---\n{keys}---")).unwrap();
    let entries = markdown.into_entries(&source, "agent", "a", "prompt");
    assert_eq!((entries.len(), entries[1000].origin.line, entries[8999].origin.line), (9000, 1002, 1));
}
