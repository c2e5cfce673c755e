//! The `bash` tool and the processes that it starts.

mod environment;
mod terminal_output;

use crate::support::*;

const BACKGROUND: &str =
    "sleep 600 & echo $! > plain; (env -i sleep 600 & echo $! > bare); setsid sleep 600 & echo $! > detached";

#[test]
fn a_command_has_no_stdin_and_cannot_write_to_the_protocol() {
    let world = World::new();
    let mut editor = world.editor();
    assert_eq!(world.result_of(&mut editor, bash("cat; echo out; echo err >&2")), "out\nerr\n[Exit code 0]");
    assert_eq!(world.result_of(&mut editor, bash("kill -9 $$")), "[Killed by signal 9]");
    world.write("sub/file", "");
    assert_has(world.result_of(&mut editor, call("bash", json!({"command": "ls", "workdir": "sub"}))), "file\n");
    assert_has(
        world.result_of(&mut editor, call("bash", json!({"command": "ls", "workdir": "gone"}))),
        "does not exist",
    );
}

#[test]
fn a_pipeline_ends_with_its_reader_and_a_shell_is_found_by_name_or_reported() {
    let result = |shell: &str, line: &str| {
        let world = World::with(json!({"shell": shell}));
        world.result_of(&mut world.editor(), bash(line))
    };
    assert_eq!(result("sh", "yes | head -n 1; exit 3"), "y\n[Exit code 3]");
    assert_has(result("/no/such/zsh", "true"), "Cannot start the shell: No such file");
}

#[test]
#[cfg(target_os = "linux")]
fn background_children_do_not_hold_up_the_call_and_never_outlive_their_owner() {
    let endings: [fn(&mut Editor); 4] = [
        |editor| drop(editor.on_session("session/close", json!({})).unwrap()),
        |editor| {
            editor.close_stdin();
            assert!(editor.wait_for_exit().success());
        },
        |editor| {
            std::process::Command::new("kill").arg(editor.child.id().to_string()).status().unwrap();
            assert!(editor.wait_for_exit().success());
        },
        |editor| editor.child.kill().unwrap(),
    ];
    for end in endings {
        let world = World::new();
        let mut editor = world.editor();
        assert_eq!(world.result_of(&mut editor, bash(&format!("{BACKGROUND}; echo ok"))), "ok\n[Exit code 0]");
        let pids = ["plain", "bare", "detached"].map(|name| world.read(name));
        assert!(pids.iter().all(|pid| is_alive(pid)));
        end(&mut editor);
        eventually("the children are gone", || !pids.iter().any(|pid| is_alive(pid)));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_timeout_stops_the_command_and_all_that_it_started() {
    let world = World::new();
    let command = format!("{BACKGROUND}; echo partial; sleep 600");
    let result = world.result_of(&mut world.editor(), call("bash", json!({"command": command, "timeout": 1500})));
    assert_has(result, "partial\n[Timed out after 1500 ms");
    eventually("the children are gone", || {
        !["plain", "bare", "detached"].iter().any(|name| is_alive(&world.read(name)))
    });
}

#[test]
fn a_flood_keeps_its_head_and_tail_and_spills_a_capped_copy() {
    let world = World::new();
    let mut editor = world.editor();
    let result =
        world.result_of(&mut editor, bash("echo start; yes 0123456789abcdef | head -c 100000000; echo; echo finish"));
    assert!(
        result.starts_with("start\n") && result.ends_with("finish\n[Exit code 0]") && result.len() < 51_200,
        "{}",
        result.len()
    );
    let spill = result.split_once("The first 32 MiB are in ").unwrap().1.split_once(']').unwrap().0;
    assert_eq!(std::fs::metadata(spill).unwrap().len(), 32 * 1024 * 1024);
    assert_has(world.result_of(&mut editor, call("read", json!({"filePath": spill, "limit": 1}))), "1: start");
    assert!(editor.asks().is_empty());
}

#[test]
fn no_limit_cuts_through_a_character() {
    let world = World::new();
    for offset in 0..4 {
        let text = format!("{}{}", "a".repeat(offset), "😀".repeat(30_000));
        world.write("wide.txt", &text);
        let calls = bash(&format!("cat wide.txt # {}", sculler::text::head(&text, 2000)))
            .and("read", json!({"filePath": "wide.txt"}))
            .and("grep", json!({"pattern": "😀"}));
        world.model.script([calls]);
        assert_eq!(world.editor().prompt(sculler::text::head(&text, 400)), "end_turn");
        for result in world.model.last().results() {
            assert!(result.contains("😀😀") && !result.contains('\u{fffd}') && result.len() < 51_200);
        }
    }
}

#[test]
fn commands_do_not_get_the_keys_that_sculler_uses() {
    let mut world = World::with(json!({"provider": {"mock": {"options": {"apiKey": "{env:MY_GATEWAY}"}}}}));
    for (name, value) in [("MY_GATEWAY", KEY), ("OPENAI_API_KEY", KEY), ("HARMLESS", "visible")] {
        world.set_env(name, value);
    }
    let result = world.result_of(&mut world.editor(), bash("env; p=/proc/$PPID; cat $p/environ"));
    assert_has(&result, "HARMLESS=visible");
    assert_lacks(&result, KEY);
    assert_eq!(world.model.last().headers["authorization"], format!("Bearer {KEY}"));
}
