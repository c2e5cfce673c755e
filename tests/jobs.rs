//! Commands in the background.

use crate::support::*;

fn start(world: &World, editor: &mut Editor, command: &str) -> String {
    let started = world.result_of(editor, call("bash", json!({"command": command, "background": true})));
    started.split([' ', '.']).find(|word| word.starts_with("job_")).unwrap().into()
}

fn job(action: &str, id: &str) -> Reply {
    call("job", json!({"action": action, "id": id}))
}

#[test]
fn new_output_can_be_read_and_the_exit_is_reported_without_waking_the_model() {
    let world = World::new();
    let mut editor = world.editor();
    let id = start(
        &world,
        &mut editor,
        "echo first; touch began; while [ ! -e go ]; do sleep 0.01; done; echo second; exit 3",
    );
    eventually("it begins", || world.has("began"));
    assert!(world.result_of(&mut editor, job("read", &id)).ends_with("running\nfirst"));

    let asked = world.model.requests().len();
    world.write("go", "");
    eventually("the exit is in the inbox", || {
        editor.on_session("_sculler/input/list", json!({})).unwrap().to_string().contains("Exit code 3")
    });
    assert_eq!(world.model.requests().len(), asked);
    assert!(world.result_of(&mut editor, job("wait", &id)).ends_with("Exit code 3\nsecond"));
    assert_eq!(world.model.last().user_texts().concat().matches("has ended. Exit code 3").count(), 1);
}

#[test]
fn a_job_outlives_a_cancel_and_ends_when_stopped_or_with_its_session() {
    let world = World::new();
    let mut editor = world.editor();
    let ids = ["a", "b"]
        .map(|name| start(&world, &mut editor, &format!("echo $$ > {name}.tmp; mv {name}.tmp {name}; sleep 600")));
    eventually("both begin", || world.has("a") && world.has("b"));
    editor.cancel();
    assert_has(world.result_of(&mut editor, job("stop", &ids[0])), "stopped");
    assert_eq!(["a", "b"].map(|name| is_alive(&world.read(name))), [false, true]);
    editor.on_session("session/close", json!({})).unwrap();
    eventually("the other dies too", || !is_alive(&world.read("b")));
}
