//! The inbox: steers, the queue, and what a cancel or a crash does to them.

use proptest::prelude::*;

use crate::support::*;

fn steer(editor: &mut Editor, text: &str) -> Value {
    editor.on_session("_session/steering", json!({"prompt": [{"type": "text", "text": text}]})).unwrap()["outcome"]
        .clone()
}

fn waiting(editor: &mut Editor) -> Vec<Value> {
    editor.on_session("_sculler/input/list", json!({})).unwrap()["inputs"].as_array().unwrap().clone()
}

#[test]
fn a_steer_joins_the_turn_and_the_queue_follows_one_at_a_time() {
    for protocol in PROTOCOLS {
        let (world, gate) = (World::speaking(protocol), Gate::default());
        world.model.script([say("working").and("list", json!({})).then(Then::FinishAfter(gate.clone()))]);
        let mut editor = world.editor();
        let first = editor.begin("first");
        editor.until_text("working");
        let queued = ["second", "withdrawn", "third"].map(|text| editor.begin(text));
        let outcome = steer(&mut editor, "correction");
        assert!(outcome == "injected" || !editor.speaks_acp());
        let listed = waiting(&mut editor);
        assert_eq!(
            listed.iter().map(|input| &input["delivery"]).collect::<Vec<_>>(),
            ["queue", "queue", "queue", "steer"]
        );
        assert_eq!(
            editor.on_session("_sculler/input/withdraw", json!({"inputId": listed[1]["inputId"]})).unwrap()["withdrawn"],
            true
        );
        gate.open();

        assert_eq!(editor.finish(&first), "end_turn");
        assert_eq!(queued.map(|id| editor.finish(&id)), ["end_turn", "cancelled", "end_turn"]);
        assert_eq!(
            world.model.requests().iter().map(Request::last_said).collect::<Vec<_>>(),
            ["first", "correction", "second", "third"]
        );
    }
}

#[test]
fn a_steer_with_no_turn_running_starts_one_unless_told_not_to() {
    let world = World::new();
    let mut editor = world.acp_editor();
    assert_eq!(editor.hello["_meta"]["steering"]["supported"], true);
    let idle =
        json!({"prompt": [{"type": "text", "text": "no"}], "_meta": {"steering": {"idleBehavior": "promptRequired"}}});
    assert_eq!(editor.on_session("_session/steering", idle).unwrap()["outcome"], "promptRequired");
    assert_eq!(steer(&mut editor, "yes"), "startedNewTurn");
    editor.until_text("ok");
    assert_eq!(world.model.last().user_texts(), ["yes"]);
}

#[test]
fn waiting_input_survives_a_cancel_and_a_crash() {
    let world = World::new();
    world.model.script([say("working").then(Then::Stall(Gate::default()))]);
    let mut editor = world.editor();
    editor.begin("first");
    editor.until_text("working");
    let queued = editor.begin("queued");
    steer(&mut editor, "steered");
    editor.cancel();
    assert_eq!(editor.finish(&queued), "cancelled");
    assert_has(editor.text(), "Kept 2 waiting prompts");

    let mut editor = world.restart(editor);
    assert_eq!((waiting(&mut editor).len(), world.model.requests().len()), (2, 1));
    editor.prompt("next");
    assert_eq!(world.model.last().last_said(), "queued\n\nsteered\n\nnext");
    assert!(waiting(&mut editor).is_empty());
}

#[test]
fn any_mix_of_prompts_steers_cancels_and_context_changes_keeps_the_invariants() {
    proptest!(seeded(9), |(protocol in prop::sample::select(&PROTOCOLS[..]), moves in prop::collection::vec(0..6u8, 30))| {
        let world = World::speaking(protocol);
        world.model.respond(|request| (matches!(request.items().last(), Some(Item::User(_))) || request.results().len() % 3 == 1).then(|| bash(&format!("echo {}", request.items().len())).thinking("hm")));
        let mut editor = world.editor();
        // The scripted provider checks that each request extends the last and pairs every call.
        let mut prompts = vec![editor.begin("opening")];
        let mut sent = Vec::new();
        for (number, step) in moves.into_iter().enumerate() {
            let text = format!("input-{number}.");
            match step {
                0 | 1 => prompts.push(editor.begin(&text)),
                2 => drop(steer(&mut editor, &text)),
                3 => editor.cancel(),
                4 => drop(world.write("AGENTS.md", text.replace("input", "rule"))),
                _ => drop(editor.finish(prompts.last().unwrap())),
            }
            sent.extend((step <= 2).then_some(text));
        }
        prompts.push(editor.begin("closing"));
        prompts.iter().for_each(|id| drop(editor.finish(id)));
        editor.on_session("session/close", json!({})).unwrap();

        for id in &prompts {
            prop_assert_eq!(editor.frames.iter().filter(|frame| frame["id"] == *id && frame["method"].is_null()).count(), 1);
        }
        let said = world.model.last().user_texts().concat();
        prop_assert!(sent.iter().all(|text| said.matches(text).count() == 1), "{said}");
        let ends = editor.updates("tool_call_update").iter().filter(|update| update["status"] == "completed" || update["status"] == "failed").count();
        prop_assert_eq!(ends, editor.updates("tool_call").len());
    });
}
