//! The command line.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::support::*;

#[test]
fn run_puts_only_the_answer_on_stdout_and_can_be_continued() {
    let world = World::new();
    assert_eq!(world.run(&["run", "--continue", "hi"]).code, 2);
    world.model.script([bash("echo hello"), say("The answer.")]);
    let first = world.run_with_input(&["run", "explain", "this"], "piped words");
    assert_eq!((first.code, first.stdout.as_str(), first.stderr.as_str()), (0, "The answer.\n", "$ echo hello\n"));
    world.run(&["run", "--continue", "second"]);
    let listed = world.run(&["sessions", "list"]).stdout;
    let id = listed.split(' ').next().unwrap();
    world.run(&["run", "--session", id, "--agent", "build", "third"]);
    assert_eq!(world.model.last().user_texts(), ["explain this\n\npiped words", "second", "third"]);

    assert_has(world.run(&["sessions", "show", id]).stdout, "  - echo hello\nThe answer.\n\n> second");
    let export: Value = serde_json::from_str(&world.run(&["sessions", "export", id]).stdout).unwrap();
    assert_eq!(export["records"].as_array().unwrap().len() as u64, export["session"]["seq"]);
    assert_eq!([0, 2], [(); 2].map(|()| world.run(&["sessions", "delete", id]).code));
}

#[test]
fn the_exit_code_tells_the_outcomes_apart() {
    let world = World::with(json!({"permission": {"bash": {"touch *": "ask", "rm *": "deny"}}}));
    let declined =
        Reply { raw: Some(sse(&[json!({"choices": [{"finish_reason": "content_filter"}]})])), ..Reply::default() };
    let cases = [
        (fail(400, "", json!({"message": "Bad"})), 1, "Bad"),
        (fail(401, "", json!({"message": "Who?"})), 2, "sculler auth"),
        (
            bash("touch m"),
            3,
            r#"add {"permission":{"bash":{"touch *":"allow"}}} to your sculler.json, or pass --approve-all"#,
        ),
        (Reply { is_cut: true, ..say("half") }, 4, "cut off"),
        (declined, 5, "declined"),
    ];
    for (reply, code, words) in cases {
        world.model.script([reply]);
        let finished = world.run(&["run", words]);
        assert_has(finished.stderr, words);
        assert_eq!(finished.code, code);
    }
    assert_eq!((world.run(&["run"]).code, world.has("m")), (2, false));

    world.model.script([bash("touch m"), bash("rm m")]);
    assert_eq!(world.run(&["run", "--approve-all", "go"]).code, 0);
    assert!(world.has("m") && world.model.last_result().starts_with("Denied"));
}

#[test]
fn an_interrupt_cancels_the_turn_and_its_command() {
    let world = World::new();
    world.model.script([bash("echo $$ > pid; sleep 600")]);
    let mut child = world.sculler(&["run", "wait"]).stdin(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("the command starts", || world.has("pid") && !world.read("pid").is_empty());
    world.shell(&format!("kill -INT {}", child.id()));
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(!is_alive(&world.read("pid")));
    assert_eq!(world.run(&["run", "-c", "go on"]).code, 0);
}

#[test]
fn json_is_one_event_to_a_line() {
    let world = World::new();
    world.model.script([call("write", json!({"filePath": "a", "content": "b"})).thinking("hm"), bash("git push")]);
    let finished = world.run(&["run", "--json", "go"]);
    let events: Vec<Value> = finished.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let kinds: Vec<&Value> = events.iter().map(|event| &event["type"]).collect();
    assert_eq!(
        kinds,
        ["session", "reasoning", "tool_call", "tool_result", "tool_call", "refused", "tool_result", "end"]
    );
    assert_eq!(
        (&events[3]["diff"]["new"], &events[7]["outcome"], &events[7]["usage"]["output"]),
        (&json!("b"), &json!("refused"), &json!(40))
    );
    assert_has(world.run(&["run", "--json", "--agent", "nobody", "go"]).stdout, r#""outcome":"failed""#);
}

#[test]
fn keys_are_saved_privately_and_never_shown() {
    let world = World::bare();
    assert_eq!(world.run_with_input(&["auth", "login", "Gemini"], &format!("{KEY}\r\n")).code, 0);
    let file = world.home.join(".local/share/sculler/auth.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(world.run(&["auth", "list"]).stdout, "google  from `sculler auth login`\n");
    assert_has(world.run_with_input(&["auth", "login", "antropic"], KEY).stderr, "Did you mean `anthropic`?");
    assert_eq!(world.run_with_input(&["auth", "login", "groq"], "").code, 2);
    assert_eq!([0, 2], [(); 2].map(|()| world.run(&["auth", "logout", "google"]).code));

    std::fs::write(&file, "{broken").unwrap();
    assert_has(world.run_with_input(&["auth", "login", "groq"], KEY).stderr, "not valid JSON");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "{broken");
}

#[test]
fn doctor_reports_on_each_part() {
    let world = World::with(json!({"theme": "dark", "plugin": ["x"]}));
    let healthy = world.run(&["doctor"]);
    for words in [
        "opencode.json",
        "`theme`",
        "`plugin`",
        "mock, from the config",
        "Chat Completions",
        "answers",
        "sculler.db",
        ".local/state/sculler",
    ] {
        assert_has(&healthy.stdout, words);
    }
    assert!(healthy.code == 0 && !healthy.stdout.contains(KEY));

    let refusing = http::serve(|_, stream| http::respond(stream, 401, "", b""));
    world.configure(json!({"provider": {"mock": {"options": {"baseURL": refusing}}}}));
    let sick = world.run(&["doctor"]);
    assert!(sick.code == 1 && sick.stdout.contains("the key was refused"), "{}", sick.stdout);
}

#[test]
fn completions_know_the_commands() {
    assert_has(World::bare().run(&["completions", "bash"]).stdout, "--approve-all");
}

#[test]
fn slips_that_stop_nothing_are_named() {
    let options = json!({"apiKey": "{env:UNSET_KEY}"});
    let world = World::with(
        json!({"default_agent": "nope", "websearch": {"provider": "searxn"}, "provider": {"other": {"options": options}}}),
    );
    let report = world.run(&["doctor"]).stdout;
    ["`nope`, which is not defined", "expected searxng or brave", "UNSET_KEY is not set"]
        .iter()
        .for_each(|words| assert_has(&report, words));
    assert_has(world.run(&["permissions", "explain", "bahs", "ls"]).stderr, "did you mean `bash`");
}

#[test]
fn a_config_that_cannot_be_read_is_not_said_to_be_absent() {
    let world = World::bare();
    world.write("sculler.json", "```json\n{}\n```");
    for command in [&["config", "show"][..], &["doctor"]] {
        let printed = world.run(command);
        let printed = printed.stdout + &printed.stderr;
        assert!(printed.contains("sculler.json:1") && !printed.contains("defaults apply"), "{printed}");
    }
}
