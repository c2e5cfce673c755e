//! Rules and asks, through the real binary.

use crate::support::*;

const SECRET: &str = "hunter2";

fn read(path: &str) -> Reply {
    call("read", json!({"filePath": path}))
}

/// An editor that refuses whatever it is asked.
fn refusing(world: &World) -> Editor {
    let mut editor = world.editor();
    editor.answers.extend(vec![choose("reject"); 100]);
    editor
}

#[test]
fn an_ask_carries_the_whole_command_or_diff() {
    let world = World::with(json!({"permission": {"bash": "ask", "edit": "ask"}}));
    let command = format!("echo {} && echo the-very-end", "x".repeat(5000));
    let path = world.write("a.txt", "old\n");
    let mut editor = world.editor();
    editor.answers.extend([choose("once"), choose("once")]);
    world
        .model
        .script([bash(&command).and("edit", json!({"filePath": "a.txt", "oldString": "old", "newString": "new"}))]);
    editor.prompt("go");
    let asks = editor.asks();
    assert_has(&asks[0]["toolCall"]["content"][0], &command);
    assert_eq!(
        asks[1]["toolCall"]["content"][0],
        json!({"type": "diff", "path": path, "oldText": "old\n", "newText": "new\n"})
    );
    assert!(asks[1]["toolCall"]["status"].is_null() && world.read("a.txt") == "new\n");
}

#[test]
fn a_refusal_ends_the_turn_unless_it_has_a_message() {
    let world = World::with(json!({"permission": {"bash": "ask"}}));
    let mut editor = world.editor();
    for answer in [choose("reject"), choose("invented"), json!({"outcome": {"outcome": "cancelled"}}), json!(null)] {
        let before = world.model.requests().len();
        editor.answers.push_back(answer);
        world.model.script([bash("touch m").and("write", json!({"filePath": "m", "content": ""}))]);
        assert_eq!(editor.prompt("go"), "end_turn");
        assert_eq!((world.model.requests().len(), world.has("m")), (before + 1, false));
    }
    editor.answers.push_back(
        json!({"outcome": {"outcome": "selected", "optionId": "reject"}, "_meta": {"message": "Use make."}}),
    );
    world.model.script([bash("touch m"), say("Very well.")]);
    editor.prompt("go");
    assert!(world.model.last_result().ends_with("said: Use make.") && editor.text() == "Very well.");
}

#[test]
fn always_lasts_for_the_project_until_it_is_revoked() {
    let world = World::with(json!({"permission": {"bash": "ask"}}));
    let mut editor = world.editor();
    editor.answers.push_back(choose("always"));
    world.result_of(&mut editor, bash("git status --short"));
    assert_eq!(editor.asks()[0]["options"][1]["name"], "Always allow bash git status *");
    assert_eq!(world.run(&["permissions", "list"]).stdout, "bash  git status *\n");

    let mut editor = world.restart(editor);
    editor.answers.extend([choose("reject"), choose("reject")]);
    assert_has(world.result_of(&mut editor, bash("git status")), "Exit code");
    assert_has(world.result_of(&mut editor, bash("git status; touch m")), "refused");
    assert_eq!(world.run(&["permissions", "revoke", "bash", "git status *"]).code, 0);
    assert_has(world.result_of(&mut editor, bash("git status")), "refused");
}

#[test]
fn one_answer_settles_the_parallel_asks_that_it_covers() {
    for (answer, words) in [("always", "1: text"), ("reject", "refused")] {
        let world = World::new();
        ["../outside/a", "../outside/b"].iter().for_each(|path| drop(world.write(path, "text")));
        let mut editor = world.editor();
        world.model.script([read("../outside/a").and("read", json!({"filePath": "../outside/b"}))]);
        let prompt = editor.begin("go");
        let (first, _) = (editor.next_ask(), editor.next_ask());
        editor.answer(&first, choose(answer));
        editor.finish(&prompt);
        editor.prompt("and?");
        assert!(world.model.last().results().iter().all(|result| result.contains(words)));
    }
}

#[test]
fn a_denied_command_runs_in_no_disguise() {
    let world = World::with(json!({"permission": {"bash": {"touch *": "deny"}}}));
    let mut editor = world.editor();
    for line in ["A=1 touch m", "env touch m", "sh -c 'touch m'", "/usr/bin/touch m", "echo m | xargs touch"] {
        assert_has(world.result_of(&mut editor, bash(line)), "Denied");
    }
    assert!(!world.has("m") && editor.asks().is_empty());
}

#[test]
fn nothing_rides_along_with_an_allowed_command() {
    let world = World::with(json!({"permission": {"bash": {"*": "ask", "git *": "allow"}, "edit": "ask"}}));
    let mut editor = refusing(&world);
    let lines = [
        "git log; touch m",
        "git log | tee m",
        "git log > $(touch m)",
        "git log > m",
        "PATH=. git log",
        "git log <<E\n`touch m`\nE",
        "git diff -- (",
    ];
    for line in lines {
        assert_has(world.result_of(&mut editor, bash(line)), "refused");
    }
    assert_has(world.result_of(&mut editor, bash("git diff -- 2>&1 >/dev/null")), "Exit code");
    assert!(!world.has("m") && editor.asks().len() == lines.len());
}

#[test]
fn a_redirect_is_a_write() {
    let world = World::with(json!({"permission": {"external_directory": "deny", "edit": {"p.txt": "deny"}}}));
    let mut editor = world.editor();
    for line in ["echo x > ../out", "echo x >> \"$PWD/p.txt\"", "cd .. && echo x > out"] {
        assert_has(world.result_of(&mut editor, bash(line)), "Denied");
    }
    assert!(!world.has("../out") && !world.has("p.txt"));
}

#[test]
fn no_wildcard_lets_a_write_to_gits_files_or_the_agents_config_go_unasked() {
    let world = World::with(json!({"permission": "allow"}));
    let mut editor = refusing(&world);
    for path in [".git/config", ".git/hooks/pre-commit", "sculler.json", ".opencode/agent/a.md"] {
        for attempt in [call("write", json!({"filePath": path, "content": "x"})), bash(&format!("echo x > {path}"))] {
            assert_has(world.result_of(&mut editor, attempt), "refused");
        }
        assert!(!world.has(path));
    }
}

#[test]
fn a_link_is_judged_and_shown_by_where_it_leads() {
    let world = World::new();
    world.write("../outside/a", SECRET);
    world.link("../outside", "v");
    world.link("../outside/not-yet", "dangling");
    let mut editor = refusing(&world);
    let write = |path| call("write", json!({"filePath": path, "content": "x"}));
    let attempts = [
        read("v/a"),
        read("v/../outside/a"),
        write("v/new"),
        write("dangling"),
        call("grep", json!({"pattern": ".", "path": "v"})),
        bash("cat v/a"),
    ];
    for attempt in attempts {
        assert_has(world.result_of(&mut editor, attempt), "refused");
        assert_has(editor.asks().last().unwrap(), world.root.join("outside").to_str().unwrap());
    }
    assert_lacks(world.result_of(&mut editor, call("grep", json!({"pattern": "."}))), SECRET);
    assert!(!world.has("../outside/new") && !world.has("../outside/not-yet"));
}

#[test]
fn a_protected_file_reaches_the_model_by_no_route() {
    let world = World::with(json!({"permission": {"*": "allow", "read": {"vault/*": "deny"}}}));
    for path in [".env", "sub/.env.local", "sub/deep/er/.env", "vault/key"] {
        world.write(path, format!("K={SECRET}\n"));
    }
    world.write(".env.example", "K=example\n");
    world.link(".env", "innocent.txt");
    world.link(".env", "AGENTS.md");
    world.write("opencode.json", r#"{"instructions": ["vault/*"]}"#);
    let mut editor = refusing(&world);
    let attempts = [
        read(".env"),
        read("innocent.txt"),
        read("vault/key"),
        call("grep", json!({"pattern": "K", "path": ".env"})),
        call("edit", json!({"filePath": ".env", "oldString": "K=wrong", "newString": "x"})),
        call("edit", json!({"filePath": "vault/key", "oldString": "K=h", "newString": "x"})),
        bash("grep K .env"),
        bash("grep -r K sub/deep"),
        bash("rg K"),
        bash("cat .e*"),
        bash("cat < innocent.txt"),
        bash("cd sub && cat .env.local"),
        bash("dd if=vault/key"),
        bash("cp .env copy"),
    ];
    for attempt in attempts {
        let result = world.result_of(&mut editor, attempt);
        assert!(result.contains("refused") || result.contains("Denied"), "{result}");
    }
    assert_eq!(world.result_of(&mut editor, call("grep", json!({"pattern": "K="}))), ".env.example:\n  1: K=example\n");

    let uri = format!("file://{}/.env", world.workspace.display());
    let mentions = json!([{"type": "resource_link", "name": "e", "uri": uri}, {"type": "resource", "resource": {"uri": uri, "text": SECRET}}]);
    editor.on_session("session/prompt", json!({"prompt": mentions})).unwrap();
    assert!(!world.model.last().mentions(SECRET));

    world.configure(json!({"permission": {"read": {"*.env": "allow"}}}));
    world.model.expect_reset();
    assert_has(world.result_of(&mut editor, read(".env")), SECRET);
}

#[test]
fn the_same_call_three_times_running_asks() {
    let world = World::new();
    let mut editor = refusing(&world);
    world.model.script([bash("echo x >> log"), bash("echo x >> log"), bash("echo x >> log")]);
    editor.prompt("go");
    assert_has(&editor.asks()[0], "three times running");
    assert_eq!(world.read("log"), "x\nx\n");
}

#[test]
fn explain_gives_the_verdict_and_the_rule() {
    let world = World::with(json!({"permission": {"bash": {"rm *": "deny"}}}));
    assert_has(
        world.run(&["permissions", "explain", "bash", "git push"]).stdout,
        "ask\n  ask    bash `git push`: a push cannot be taken back",
    );
    let explained = world.run(&["permissions", "explain", "bash", "ls && rm a"]).stdout;
    assert!(
        explained.starts_with("deny\n")
            && explained.contains("`deny bash \"rm *\"` from ")
            && explained.contains("sculler.json:1"),
        "{explained}"
    );
}
