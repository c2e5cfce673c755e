//! Writes to one file serialise across processes.

use std::path::Path;

use super::*;

const EDIT_COUNT: usize = 150;

/// Two processes each change their own `EDIT_COUNT` lines. `build_edit` gets the process index and the old and new line.
fn run_concurrent_edits(
    world: &World,
    directories: [&Path; 2],
    data_names: [&str; 2],
    build_edit: fn(usize, &str, &str) -> Reply,
) {
    world.model.respond(move |request| {
        let process_index: usize = request.opening().parse().ok()?;
        let edits = (0..EDIT_COUNT).map(|index| {
            build_edit(
                process_index,
                &format!("old-{process_index}-{index};"),
                &format!("new-{process_index}-{index};"),
            )
        });
        edits.reduce(Reply::with).filter(|_| request.results().is_empty())
    });
    std::thread::scope(|scope| {
        for (process_index, directory) in directories.into_iter().enumerate() {
            scope.spawn(move || {
                let mut command = world.sculler(&["acp"]);
                command.env("XDG_DATA_HOME", world.home.join(data_names[process_index]));
                let mut editor = Editor::start(command, directory.to_owned(), json!({}));
                editor.new_session();
                assert_eq!(editor.prompt(&process_index.to_string()), "end_turn");
            });
        }
    });
}

fn build_lines(prefix: &str) -> String {
    (0..EDIT_COUNT).map(|index| format!("{prefix}-0-{index};\n{prefix}-1-{index};\n")).collect()
}

#[test]
fn concurrent_edits_through_any_path_all_survive() {
    for link_command in ["ln -s ../a.txt sub/a.txt", "ln a.txt sub/a.txt"] {
        let world = create_world(json!({}));
        world.write("a.txt", build_lines("old"));
        world.shell(&format!("mkdir sub && {link_command}"));
        let directories = [world.workspace.as_path(), &world.workspace.join("sub")];
        run_concurrent_edits(&world, directories, ["data"; 2], |_, old, new| edit("a.txt", old, new));
        assert_eq!(world.read("a.txt"), build_lines("new"), "{link_command}");
        world.shell(r#"test "$(find . -mindepth 1 | sort | xargs)" = './.git ./a.txt ./sub ./sub/a.txt'"#);
    }
}

#[test]
fn concurrent_patches_in_opposite_file_order_all_survive() {
    let world = create_patch_world();
    world.write("a.txt", build_lines("old"));
    world.write("b.txt", build_lines("old"));
    run_concurrent_edits(&world, [&world.workspace; 2], ["data"; 2], |process_index, old, new| {
        let paths = [["a.txt", "b.txt"], ["b.txt", "a.txt"]][process_index];
        build_patch(&paths.map(|path| format!("*** Update File: {path}\n@@\n-{old}\n+{new}")).join("\n"))
    });
    assert_eq!([world.read("a.txt"), world.read("b.txt")], [build_lines("new"), build_lines("new")]);
}

/// Returns a client whose process holds the lock of `a.txt`, and one that has changed `first` to `FIRST` in that file.
fn start_holder_and_waiter(world: &World) -> (Editor, Editor) {
    world.write("a.txt", "first\n\nold\n");
    let mut waiter = start_lsp_client(world);
    world.result_of(&mut waiter, edit("a.txt", "first", "FIRST"));
    let mut holder = start_acp_client(world);
    start_blocked_edit(world, &mut holder, "a.txt");
    (holder, waiter)
}

#[test]
fn a_wait_for_the_lock_can_be_cancelled_and_ends_when_the_holder_is_killed() {
    let world = create_world(json!({}));
    let (holder, mut waiter) = start_holder_and_waiter(&world);
    world.model.script([edit("a.txt", "FIRST", "cancelled")]);
    let prompt = waiter.begin("edit");
    waiter.until_state(|editor| editor.updates("tool_call").len() == 2);
    waiter.cancel();
    assert_eq!(waiter.finish(&prompt), "cancelled");

    let prompt = waiter.begin("/rewind 1 files");
    waiter.on_session("sculler/review/list", json!({})).unwrap();
    waiter.cancel();
    assert_eq!(waiter.finish(&prompt), "cancelled");

    let revert = waiter.send("sculler/review/revert", json!({"sessionId": waiter.session}));
    waiter.on_session("sculler/review/list", json!({})).unwrap();
    waiter.notify("$/cancelRequest", json!({"id": revert}));
    assert_eq!(waiter.response(&revert).unwrap_err()["code"], -32800);

    world.model.script([edit("a.txt", "FIRST", "second")]);
    let prompt = waiter.begin("edit again");
    waiter.until_state(|editor| editor.updates("tool_call").len() == 3);
    assert_eq!(world.read("a.txt"), "FIRST\n\nold\n");
    drop(holder);
    assert_eq!(waiter.finish(&prompt), "end_turn");
    assert_eq!(world.read("a.txt"), "second\n\nold\n");
}

#[test]
fn edit_undo_and_revert_time_out_and_change_nothing() {
    let world = create_world(json!({}));
    let (_holder, mut waiter) = start_holder_and_waiter(&world);
    let params = json!({"sessionId": waiter.session});
    let requests = ["sculler/review/revert", "sculler/session/undo"].map(|method| waiter.send(method, params.clone()));
    let result = world.result_of(&mut world.acp_editor(), edit("a.txt", "FIRST", "second"));
    assert_has(result, "waiting for the write lock");
    for request in requests {
        assert_has(waiter.response(&request).unwrap_err(), "waiting for the write lock");
    }
    assert_eq!(world.read("a.txt"), "FIRST\n\nold\n");
}

#[test]
fn no_lock_is_held_during_a_permission_request() {
    let world = create_world(json!({"permission": {"edit": "ask"}}));
    let mut asking = world.acp_editor();
    world.model.script([call("write", json!({"filePath": "new/a.txt", "content": "first"}))]);
    let prompt = asking.begin("create");
    let request = asking.next_ask();

    let mut other = world.acp_editor();
    other.answers.push_back(choose("once"));
    let result = world.result_of(&mut other, call("write", json!({"filePath": "new/a.txt", "content": "second"})));
    assert_has(result, "Created");
    asking.answer(&request, choose("once"));
    asking.finish(&prompt);
    assert_has(world.model.last_result(), "content that you have not seen");
    assert_eq!(world.read("new/a.txt"), "second");
}

#[test]
fn a_buffer_that_has_not_reloaded_does_not_overwrite_the_edit_of_another_process() {
    let world = create_world(json!({}));
    world.write("a.txt", "one\ntwo\n");
    let mut editor = start_lsp_client(&world);
    editor.type_in("a.txt", "one\ntwo\n");
    // The response confirms that the server has handled `didOpen`.
    editor.on_session("sculler/review/list", json!({})).unwrap();
    world.result_of(&mut world.acp_editor(), edit("a.txt", "one", "1"));
    world.result_of(&mut editor, edit("a.txt", "two", "2"));
    assert_eq!(world.read("a.txt"), "1\n2\n");
}

#[cfg(target_os = "linux")]
#[test]
fn processes_with_different_data_directories_lock_the_file_and_not_its_siblings() {
    let mut world = create_world(json!({}));
    world.write("a.txt", "first\n\nold\n");
    world.write("b.txt", "old\n");
    let mut holder = start_acp_client(&world);
    let (prompt, request) = start_blocked_edit(&world, &mut holder, "a.txt");
    world.set_env("XDG_DATA_HOME", world.root.join("other-data").display());
    let mut waiter = world.acp_editor();
    assert_has(world.result_of(&mut waiter, edit("b.txt", "old", "new")), "Edited");
    assert_has(world.result_of(&mut waiter, edit("a.txt", "first", "FIRST")), "waiting for the write lock");

    world.write("a.txt", request["params"]["content"].as_str().unwrap());
    holder.answer(&request, json!({}));
    holder.finish(&prompt);
    world.result_of(&mut waiter, edit("a.txt", "first", "FIRST"));
    assert_eq!(world.read("a.txt"), "FIRST\n\nnew\n");
}

#[cfg(target_os = "linux")]
#[test]
fn concurrent_edits_of_processes_with_different_data_directories_all_survive() {
    let world = create_world(json!({}));
    world.write("a.txt", build_lines("old"));
    run_concurrent_edits(&world, [&world.workspace; 2], ["data", "other-data"], |_, old, new| edit("a.txt", old, new));
    assert_eq!(world.read("a.txt"), build_lines("new"));
}
