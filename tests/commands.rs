//! Slash commands.

use crate::support::*;

#[test]
fn commands_are_announced_on_new_and_load_and_when_they_change() {
    let world = World::with(json!({"command": {"hello": {"template": "Hi", "description": "Greets"}}}));
    world.write(".opencode/commands/team/ship.md", "Ship it");
    let has = |name: &'static str| {
        move |frame: &Value| frame["params"]["update"]["availableCommands"].to_string().contains(name)
    };
    let mut editor = world.editor();
    let announced = editor.until(has("Greets"))["params"]["update"]["availableCommands"].clone();
    let names: Vec<&Value> = announced.as_array().unwrap().iter().map(|command| &command["name"]).collect();
    assert_eq!(
        names,
        [
            "init",
            "review",
            "compact",
            "summary",
            "context",
            "undo",
            "redo",
            "rewind",
            "diff",
            "fork",
            "hello",
            "team/ship"
        ]
    );

    editor.prompt("/unknown stays text");
    assert_eq!(world.model.last().last_said(), "/unknown stays text");
    let mut editor = world.restart(editor);
    editor.until(has("team/ship"));
    world.write(".opencode/command/late.md", "Late");
    editor.prompt("/init be brief");
    editor.until(has("late"));
    assert!(
        world.model.last().last_said().starts_with("Write an `AGENTS.md`")
            && world.model.last().last_said().ends_with("be brief")
    );
}

#[test]
fn a_template_takes_arguments_files_and_output_and_never_runs_an_argument() {
    let world = World::with(json!({"permission": {"bash": {"rm *": "deny"}}}));
    world.write("notes.txt", "file words");
    world.write("other.txt", "hunter2");
    world.write("ref", "@other.txt");
    world.write(
        ".opencode/command/c.md",
        "First $1, rest $2. See @notes.txt.\n!`echo \"[$1]\" \"$(echo $ARGUMENTS)\" $(cat ref)`\n!`rm notes.txt`",
    );
    let mut editor = world.editor();
    editor.prompt("/c '$(touch m)' !`touch m` ; touch m");
    let said = world.model.last().last_said();
    assert!(said.starts_with("First $(touch m), rest !`touch m` ; touch m. See @notes.txt."), "{said}");
    assert_has(&said, "[$(touch m)] '$(touch m)' !`touch m` ; touch m");
    assert!(said.contains("1: file words") && said.contains("Denied") && !said.contains("hunter2"), "{said}");
    assert!(!world.has("m") && world.has("notes.txt"));
    assert_has(world.restart(editor).chunks("user_message_chunk"), "/c '$(touch m)'");
}

#[test]
fn a_commands_agent_and_model_hold_for_one_turn_and_stay_under_plans_ban() {
    let world = World::with(
        json!({"default_agent": "plan", "commands": {"go": {"template": "Go", "agent": "build", "model": "mock/other"}}}),
    );
    world.model.allow_resets();
    world.model.script([call("write", json!({"filePath": "m", "content": ""}))]);
    let mut editor = world.editor();
    editor.prompt("/go");
    let request = world.model.last();
    assert!(request.body["model"] == "other" && !request.system().contains("plan mode") && !world.has("m"));
    editor.prompt("after");
    assert!(world.model.last().body["model"] == "m" && world.model.last().system().contains("plan mode"));
}

#[test]
fn run_takes_commands_and_mentions_too() {
    let world = World::with(json!({"command": {"hello": {"template": "Greet $1"}}}));
    world.write("a.txt", "file words");
    world.run(&["run", "/hello", "Bo"]);
    assert_eq!(world.model.last().last_said(), "Greet Bo");
    world.run(&["run", "Explain @a.txt to me@a.txt"]);
    assert_eq!(world.model.last().last_said().matches("file words").count(), 1);
    assert_has(world.run(&["run", "-c", "/context"]).stdout, "tokens are in use");
}
