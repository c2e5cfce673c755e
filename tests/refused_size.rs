//! A provider, or a proxy before it, that limits a request's bytes.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

const MAX_BYTES: usize = 100_000;

/// Has the model make `steps` calls and then finish. Any request past the limit gets a bare 413.
fn collect(world: &World, steps: usize, step: fn(usize) -> Reply) {
    let made = AtomicUsize::new(0);
    world.model.allow_resets();
    world.model.respond(move |request| {
        Some(if request.body.to_string().len() > MAX_BYTES {
            fail(413, "", json!("Payload Too Large"))
        } else if request.mentions("You write the summary") {
            say("The gist.")
        } else {
            Some(made.fetch_add(1, Ordering::Relaxed))
                .filter(|made| *made < steps)
                .map_or_else(|| say("Finished."), step)
        })
    });
}

fn assert_carries_on(world: &World) {
    let mut editor = world.editor();
    assert_eq!(editor.prompt("go"), "end_turn");
    assert!(editor.text().ends_with("Finished."));
    assert_eq!([editor.prompt("/compact"), editor.prompt("more")], ["end_turn"; 2]);
    assert!(world.model.last().mentions("The gist."));
    assert!(world.model.requests().iter().any(|request| request.body.to_string().len() > MAX_BYTES));
}

#[test]
fn screenshots_that_pile_up_to_a_413_give_way_to_notes() {
    for protocol in PROTOCOLS {
        let world = World::speaking(protocol);
        (0..8).for_each(|shot| drop(world.write(&format!("{shot}.png"), noise_png(80))));
        collect(&world, 8, |shot| call("read", json!({"filePath": format!("{shot}.png")})));
        assert_carries_on(&world);
        assert!(world.model.requests().iter().any(|request| request.mentions("image was left out")));
    }
}

#[test]
fn text_that_piles_up_to_a_413_is_compacted() {
    let world = World::new();
    collect(&world, 12, |step| bash(&format!("echo {step}; yes 123456789 | head -n 1500 | tr '\\n' ' '")));
    assert_carries_on(&world);
}
