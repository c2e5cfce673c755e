//! A long session leaves the process as it found it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::machine::{Footprint, footprint};
use super::*;

const STEPS_PER_TURN: usize = 10;

type Measure = fn(&Footprint) -> usize;

fn act(request: &Request, step: usize) -> Reply {
    match progress(request) {
        _ if is_for_summary(request) => say("A summary."),
        (said, _) if said.contains("errand") => say("Done."),
        (_, 0) => call("write", json!({"filePath": "notes.txt", "content": format!("Step {step}\nEND\n")})),
        (_, 1) => edit("notes.txt", "END", &format!("Step {step}\nEND")),
        (_, 2) => call("read", json!({"filePath": "notes.txt"})),
        (_, 3) => call("grep", json!({"pattern": format!("Step|{step}")})),
        (_, 4) => bash(&format!("seq {step} {}", step + 1500)),
        (_, 5) => bash(&format!("echo {step} > by-command")),
        (_, 6) => bash(&format!("seq {step} {}", step + 30_000)),
        (_, 7) => task("general", "errand", json!({})),
        _ => Reply { text: (0..200).map(|word| format!("word{word} ")).collect(), ..Reply::default() },
    }
}

#[test]
fn memory_descriptors_and_threads_stay_flat_and_the_store_follows_what_was_said() {
    let (world, steps, said) = (World::new(), Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let (counted, weighed) = (steps.clone(), said.clone());
    let model = lean_model(Protocol::Chat, move |request| {
        let reply = act(request, counted.fetch_add(1, Ordering::Relaxed));
        let heard = request.messages().last().unwrap()["content"].to_string();
        let spoken = reply.text.concat() + &reply.calls.iter().map(|(_, arguments)| &**arguments).collect::<String>();
        weighed.fetch_add(heard.len() + spoken.len(), Ordering::Relaxed);
        stream_of(&reply, Protocol::Chat, request.body.to_string().len() / 4)
    });
    use_server(&world, &model, json!({"provider": {"mock": {"models": {"m": {"limit": {"context": 32_000}}}}}}));

    let (mut editor, mut samples) = (world.editor(), Vec::new());
    while steps.load(Ordering::Relaxed) < size(24, 1000) * STEPS_PER_TURN {
        assert_eq!(editor.prompt("work"), "end_turn");
        editor.frames.clear();
        samples.push(footprint(&editor));
    }
    drop(editor);

    // Threads and sockets come and go, so each quarter is judged by its least.
    let least = |quarter: usize, measure: Measure| {
        samples[samples.len() * quarter / 4..samples.len() * (quarter + 1) / 4].iter().map(measure).min().unwrap()
    };
    let allowances: [(&str, Measure, usize); 3] = [
        ("KiB of heap", |at| at.heap_kib, 2048),
        ("threads", |at| at.threads, 3),
        ("descriptors", |at| at.descriptors, 2),
    ];
    for (name, measure, allowance) in allowances {
        eprintln!("{name} by quarter: {:?}", [0, 1, 2, 3].map(|quarter| least(quarter, measure)));
        assert!(least(3, measure) <= least(1, measure) + allowance, "{name} grow");
    }
    let stored = |path: PathBuf| {
        let pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        column::<u32>(&sound_copy(&path).0, pages)[0] as usize
    };
    let (sessions, undo) = (stored(database(&world)), stored(data(&world).join("undo/undo.db")));
    let bytes =
        |path: PathBuf| all_below(&path).iter().map(|file| file.metadata().unwrap().len() as usize).sum::<usize>();
    let (spilled, said) = (bytes(data(&world).join("tool-output")), said.load(Ordering::Relaxed));
    let rest = bytes(data(&world)) - spilled;
    eprintln!(
        "{steps:?} steps said {said} bytes. Sessions {sessions}, undo {undo}, with WALs {rest}, spilled {spilled}."
    );
    assert!(sessions + undo < 3 * said && rest < 3 * said + (16 << 20) && spilled <= 256 << 20);
    assert!(
        column::<u32>(&sound_copy(&database(&world)).0, "SELECT count(*) FROM records WHERE kind = 'compacted'")[0] > 0
    );
}
