//! A model that goes round in circles.

use crate::support::*;

#[test]
fn a_childs_loop_is_caught() {
    let world = World::new();
    world.model.respond(|request| (request.opening() == "search").then(|| call("grep", json!({"pattern": "a"}))));
    let mut editor = world.editor();
    editor.answers.push_back(choose("reject"));
    assert_has(world.result_of(&mut editor, task("explore", "search", json!({}))), "refused");
    assert_has(&editor.asks()[0], "three times running");
}

#[test]
fn a_loop_is_caught_through_other_calls_and_new_labels() {
    let world = World::new();
    world.model.respond(|request| {
        let label = format!("Attempt {}", request.results().len());
        Some(call("grep", json!({"pattern": "a"})).and("bash", json!({"command": "ls", "description": label})))
    });
    let mut editor = world.editor();
    editor.answers.push_back(choose("reject"));
    editor.prompt("go");
    assert_has(&editor.asks()[0], "three times running");
    assert_eq!(world.model.requests().len(), 3);
}

#[test]
fn rounds_whose_results_differ_are_a_loop_only_if_they_edit() {
    let world = World::new();
    world.model.script((0..4).flat_map(|_| [bash("echo >> log"), bash("wc -l log")]));
    let mut editor = world.editor();
    assert_eq!(editor.prompt("go"), "end_turn");
    assert_eq!(world.read("log").len(), 4);

    world.write("a", "x");
    world.model.script((0..3).flat_map(|_| [edit("a", "x", "y"), bash("date +%N"), edit("a", "y", "x")]));
    editor.answers.push_back(choose("reject"));
    editor.prompt("again");
    assert_has(&editor.asks()[0], "three times running");
}
