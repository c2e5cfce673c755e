//! Parameters under other agents' names, in other JSON types, or unknown.

use crate::support::*;

#[test]
fn grep_honors_the_options_of_other_agents() {
    let world = World::new();
    world.write("a.rs", "one\nTwo(\nthree\nfour\ntwo\ntwofold\n");
    world.write("b.py", "two\n");
    let mut editor = world.editor();
    let cases = [
        (json!({"pattern": "THREE", "-i": true, "-n": true}), "a.rs:\n  3: three\n"),
        (json!({"query": "THREE", "case_sensitive": "false"}), "a.rs:\n  3: three\n"),
        (json!({"pattern": "three", "-C": "1"}), "a.rs:\n  2- Two(\n  3: three\n  4- four\n"),
        (json!({"pattern": "three", "-B": 1.0, "-A": 0}), "a.rs:\n  2- Two(\n  3: three\n"),
        (json!({"pattern": "Two(", "fixed_strings": true, "after": 1}), "a.rs:\n  2: Two(\n  3- three\n"),
        (json!({"pattern": "three.*four", "multiline": true}), "a.rs:\n  3: three\n  4: four\n"),
        (json!({"pattern": "two", "output_mode": "files_with_matches"}), "a.rs\nb.py\n"),
        (json!({"pattern": "two", "names_only": true, "type": "rust"}), "a.rs\n"),
        (json!({"pattern": "two", "output_mode": "count", "ignoreCase": true}), "a.rs: 3\nb.py: 1\n"),
        (json!({"pattern": "two", "-c": true, "-w": true}), "a.rs: 1\nb.py: 1\n"),
        (json!({"pattern": "two", "glob": ["*.py", "*.go"]}), "b.py:\n  1: two\n"),
        (json!({"pattern": "two", "max_matches_per_file": 1}), "a.rs:\n  5: two\nb.py:\n  1: two\n"),
        (json!({"pattern": "two", "head_limit": 2, "offset": 1}), "a.rs:\n  6: twofold\nb.py:\n  1: two\n"),
        (json!({"pattern": "two", "offset": 3}), "offset 3 is past the last result."),
        (
            json!({"pattern": "two", "head_limit": 1}),
            "a.rs:\n  5: two\n(The search stopped early. Narrow the pattern, path or include.)",
        ),
    ];
    for (arguments, expected) in cases {
        assert_eq!(world.result_of(&mut editor, call("grep", arguments.clone())), expected, "{arguments}");
    }
}

#[test]
fn other_tools_honor_the_names_and_types_of_other_agents() {
    let world = World::new();
    world.write("sub/a.txt", "one\ntwo\nthree\n");
    world.write("sub/b.md", "");
    let mut editor = world.editor();
    let cases = [
        ("read", json!({"target_file": "sub/a.txt", "start_line": "2", "end_line": 2}), "2: two\n(More follows"),
        ("read", json!({"path": "sub/a.txt", "view_range": [3, -1]}), "3: three\n(End of file"),
        ("glob", json!({"glob_pattern": "*.MD", "target_directory": "sub", "case_sensitive": false}), "sub/b.md"),
        ("list", json!({"dir_path": "sub", "ignore_globs": "[\"*.txt\"]"}), "sub/\n  b.md\n"),
        ("bash", json!({"cmd": "cat a.txt", "cwd": "sub", "description": "Print"}), "one\n"),
        ("bash", json!({"command": ["bash", "-lc", "echo a | tr a b"]}), "b\n"),
        ("bash", json!({"command": ["echo", "it's $HOME; *"]}), "it's $HOME; *\n"),
        ("bash", json!({"command": "sleep 60", "timeout_ms": "50"}), "[Timed out after 50 ms"),
        ("bash", json!({"command": "sleep 60", "timeout_seconds": 0.25}), "[Timed out after 250 ms"),
        ("bash", json!({"command": "sleep 60", "run_in_background": "true"}), "Started as"),
        ("todowrite", json!({"plan": "[{\"step\": \"a\", \"status\": \"Completed\"}]"}), "Saved. 0 items"),
        (
            "todowrite",
            json!({"todos": [{"description": "a", "status": "pending", "activeForm": "b"}]}),
            "Saved. 1 item",
        ),
    ];
    for (name, arguments, expected_start) in cases {
        let result = world.result_of(&mut editor, call(name, arguments.clone()));
        assert!(result.starts_with(expected_start) && !result.contains("Ignored"), "{arguments}: {result}");
    }
}

#[test]
fn a_list_of_edits_applies_wholly_or_not_at_all() {
    let world = World::new();
    world.write("a.txt", "one two two\n");
    let mut editor = world.editor();
    let mut run_edit = |arguments| world.result_of(&mut editor, call("edit", arguments));
    let first = json!({"oldText": "one", "newText": 1});
    assert_has(
        run_edit(json!({"path": "a.txt", "edits": [first, {"oldText": "x", "newText": "y"}]})),
        "Edit 2 of 2 failed",
    );
    let other_file = json!({"path": "b.txt", "oldText": "one", "newText": "1"});
    assert_has(run_edit(json!({"path": "a.txt", "edits": [other_file]})), "one file per call");
    let counted = json!({"file_path": "a.txt", "old_string": "two", "new_string": "2", "expected_replacements": 3});
    assert_has(run_edit(counted), "occurs 2 times");
    assert_has(run_edit(json!({"path": "a.txt", "oldString": "one"})), "missing field `newString`");
    assert_eq!(world.read("a.txt"), "one two two\n");

    let second = json!({"old_string": "two", "new_string": "2", "replace_all": "true", "color": "red"});
    assert_has(run_edit(json!({"path": "a.txt", "edits": json!([first, second]).to_string()})), "`edits[].color`");
    assert_eq!(world.read("a.txt"), "1 2 2\n");
    let schema = &world.model.last().body["tools"][1]["function"]["parameters"];
    assert_eq!(schema["required"], json!(["filePath", "oldString", "newString"]));
}

#[test]
fn write_takes_a_json_value_as_content() {
    let world = World::new();
    let mut editor = world.editor();
    let mut run_write =
        |path, content| world.result_of(&mut editor, call("write", json!({"filePath": path, "content": content})));
    assert_eq!(run_write("settings.json", json!({"b": null, "a": ["1"]})), "Created settings.json.");
    assert_eq!(world.read("settings.json"), "{\n  \"b\": null,\n  \"a\": [\n    \"1\"\n  ]\n}\n");
    run_write("empty.json", json!([]));
    assert_eq!(world.read("empty.json"), "[]\n");
    assert_has(run_write("a.py", json!(["import os", "print(1)"])), "must be a string");
    assert!(!world.has("a.py"));
}

#[test]
fn unknown_parameters_are_named_in_results_and_errors() {
    let world = World::new();
    let mut editor = world.editor();
    let cases = [
        (
            "grep",
            json!({"pattern": "a", "-v": true, "-n": false}),
            "No matches",
            "`-v`, `-n`. This tool takes: pattern, path",
        ),
        ("read", json!({"filePath": "missing", "pages": "1-2"}), "does not exist", "`pages`"),
        ("read", json!({"location": "a"}), "missing field `filePath`", "`location`"),
        ("bash", json!({"command": "exit 3", "tty": true}), "Exit code 3", "`tty`"),
        (
            "todowrite",
            json!({"todos": [{"content": "a", "status": "pending", "owner": "b"}]}),
            "Saved",
            "`todos[].owner`",
        ),
        (
            "question",
            json!({"questions": [{"options": ["a"], "multiSelect": "true", "type": "choice"}]}),
            "missing field `question`",
            "`questions[].type`.",
        ),
        ("question", json!({"questions": [], "timeout": 1}), "Ask 1 to", "`timeout`"),
    ];
    for (name, arguments, expected_result, expected_name) in cases {
        let result = world.result_of(&mut editor, call(name, arguments));
        assert_has(&result, expected_result);
        assert_has(&result, &format!("[Ignored unknown or unsupported parameters: {expected_name}"));
    }
}

#[test]
fn conflicting_or_unsafe_parameters_stop_the_call() {
    let world = World::new();
    let mut editor = world.editor();
    let mut run_write = |arguments| world.result_of(&mut editor, call("write", arguments));
    assert_has(
        run_write(json!({"filePath": "a", "path": "b", "content": "x"})),
        "`filePath` and `path` give different values",
    );
    assert_has(run_write(json!({"filePath": "a", "content": "x", "append": true})), "`append` is not supported");
    let repeated_key = r#"{"filePath": "a", "filePath": "b", "content": "x"}"#;
    let reply = Reply { calls: vec![("write".into(), repeated_key.into())], ..Reply::default() };
    assert_has(world.result_of(&mut editor, reply), "give different values");
    assert!(!world.has("a") && !world.has("b"));
    let mut run_write = |arguments| world.result_of(&mut editor, call("write", arguments));
    assert_eq!(run_write(json!({"filePath": "a", "file_path": "a", "content": "x", "append": false})), "Created a.");
}

#[test]
fn rules_display_and_loop_detection_use_the_normalized_arguments() {
    let world = World::with(json!({"permission": {"bash": {"touch *": "deny"}}}));
    let mut editor = world.editor();
    assert_has(world.result_of(&mut editor, call("bash", json!({"cmd": ["touch", "a"]}))), "Denied");
    assert_eq!(editor.updates("tool_call")[0]["title"], "touch a");

    world.model.script([
        call("grep", json!({"pattern": "a", "-i": true})),
        call("grep", json!({"ignoreCase": "true", "query": "a", "explanation": "Again"})),
        call("grep", json!({"pattern": "a", "case_sensitive": false, "attempt": 3})),
    ]);
    editor.answers.push_back(choose("reject"));
    editor.prompt("search");
    assert_has(json!(editor.asks()), "three times running");
}

#[test]
fn an_acp_client_gets_the_normalized_arguments_and_the_model_its_own() {
    let world = World::new();
    let mut editor = world.acp_editor();
    world.result_of(&mut editor, call("bash", json!({"cmd": "true", "cwd": "."})));
    assert_eq!(editor.updates("tool_call")[0]["rawInput"], json!({"command": "true", "workdir": "."}));
    assert!(world.model.last().mentions("cmd"));
}

#[test]
fn a_timeout_that_looks_like_seconds_is_explained() {
    let world = World::new();
    let mut editor = world.editor();
    let mut run_tool = |name: &str, arguments: Value| world.result_of(&mut editor, call(name, arguments));
    let expected = "`timeout` is in milliseconds: for 30 seconds, set it to 30000";
    assert_has(run_tool("bash", json!({"command": "sleep 60", "timeout": 30})), expected);
    run_tool("bash", json!({"command": "sleep 60", "background": true}));
    assert_has(run_tool("job", json!({"action": "wait", "timeout": 30})), expected);
}

#[test]
fn a_command_does_not_run_without_its_environment_or_stdin() {
    let world = World::new();
    world.write("kept.txt", "text");
    let mut editor = world.editor();
    let mut run_command = |arguments: Value| world.result_of(&mut editor, call("bash", arguments));
    assert_has(run_command(json!({"command": "rm ./$DIR/*.txt", "env": {"DIR": "out"}})), "`env` is not supported");
    assert_has(run_command(json!({"command": "cat > kept.txt", "stdin": "new"})), "`stdin` is not supported");
    assert_eq!(run_command(json!({"command": "cat kept.txt", "env": {}})), "text\n[Exit code 0]");
}
