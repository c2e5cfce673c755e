//! Background work neither runs away nor holds anyone up.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

fn in_background(prompt: &str) -> Reply {
    task("general", prompt, json!({"background": true}))
}

fn last_task_id(world: &World) -> String {
    let parent = world.model.requests().into_iter().rfind(|request| request.opening() == "go").unwrap();
    parent.results().last().unwrap().split('"').nth(1).unwrap().into()
}

#[test]
fn reports_do_not_renew_the_step_limit() {
    let world = World::with(json!({"agent": {"build": {"steps": 4}}}));
    let started = AtomicUsize::new(0);
    world.model.respond(move |request| {
        let is_news = request.results().is_empty() || request.last_said().contains("state=\"failed\"");
        Some(match request.opening().as_str() {
            "go" if is_news && started.load(Ordering::Relaxed) < 20 => {
                in_background(&format!("try {}", started.fetch_add(1, Ordering::Relaxed)))
            }
            "go" => say("Waiting."),
            _ => fail(400, "", json!({"message": "Broken"})),
        })
    });
    world.run(&["run", "go"]);
    let children = world.model.requests().iter().filter(|request| request.opening() != "go").count();
    assert!((1..4).contains(&children), "{children}");
}

#[test]
fn a_cancel_reaches_a_grandchild_and_wakes_nobody() {
    let world = World::with(json!({"agent": {"general": {"permission": {"task": "allow"}}}}));
    world.model.respond(|request| match (request.opening().as_str(), request.results().is_empty()) {
        ("go", true) => Some(in_background("child")),
        ("child", true) => Some(in_background("grandchild")),
        ("child", false) => Some(say("Handed on.")),
        ("grandchild", true) => Some(bash("sleep 600")),
        _ => None,
    });
    let mut editor = world.editor();
    editor.prompt("go");
    eventually("the child is idle and the grandchild at work", || world.model.requests().len() == 5);
    editor.cancel();
    editor.on_session("session/close", json!({})).unwrap();
    let mut editor = world.restart(editor);
    editor.prompt("And?");
    assert_has(world.model.last().user_texts().concat(), "It was stopped.");
}

#[test]
fn a_prompt_for_a_child_that_waits_for_a_slot_is_turned_down() {
    let world = World::with(json!({"subagent_limit": 1}));
    world.model.respond(|request| (request.opening() != "go").then(|| bash("sleep 600")));
    let mut editor = world.editor();
    world.model.script([in_background("first"), in_background("second")]);
    editor.prompt("go");
    let again = task("general", "more", json!({"task_id": last_task_id(&world), "background": true}));
    assert_has(world.result_of(&mut editor, again), "has not been given this prompt");
}

#[test]
fn two_prompts_for_one_child_in_one_step_lose_no_answer() {
    let world = World::new();
    world.model.respond(|request| (request.opening() != "go").then(|| say(&format!("re {}", request.last_said()))));
    let mut editor = world.editor();
    world.model.script([task("general", "first", json!({}))]);
    editor.prompt("go");
    let again = |prompt| task("general", prompt, json!({"task_id": last_task_id(&world)}));
    world.result_of(&mut editor, again("QA").with(again("QB")));
    let results = world.model.last().results();
    assert_eq!(results[1..].iter().filter(|result| result.contains("state=\"completed\"")).count(), 1, "{results:?}");
}

#[test]
fn a_refusal_in_a_child_sets_the_exit_code() {
    let world = World::with(json!({"permission": {"bash": "ask"}}));
    world.model.script([task("general", "child", json!({})), bash("make")]);
    assert_eq!(world.run(&["run", "go"]).code, 3);
}
