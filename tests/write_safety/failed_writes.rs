//! Only writes that happened are recorded.

use super::*;

const NO_CHANGES: &str = "No file was changed.";

/// Opens `path` with unsaved text, and makes the editor reject every write to it.
fn decline_writes(editor: &mut Editor, path: &str) {
    editor.type_in(path, "old\ntyped\n");
    editor.handlers.insert("fs/write_text_file", Box::new(|_| Err(json!({"code": -32603, "message": "Declined"}))));
    editor.handlers.insert("workspace/applyEdit", Box::new(|_| Ok(json!({"applied": false}))));
}

#[test]
fn a_declined_edit_is_not_recorded() {
    for start_client in CLIENTS {
        let world = create_world(json!({}));
        world.write("a.txt", "old\n");
        let mut editor = start_client(&world);
        decline_writes(&mut editor, "a.txt");
        assert_has(world.result_of(&mut editor, edit("a.txt", "old", "new")), "would not take");
        editor.handlers.clear();
        editor.type_in("a.txt", "new\ntyped\n");
        assert_eq!(run_command(&mut editor, "/diff"), NO_CHANGES);
        editor.prompt("/undo");
        assert_eq!(editor.buffer("a.txt"), "new\ntyped\n");
    }
}

#[test]
fn a_failed_disk_write_is_not_recorded() {
    let world = create_world(json!({}));
    world.write("parent", "a file, not a directory");
    let mut editor = world.editor();
    let result = world.result_of(&mut editor, call("write", json!({"filePath": "parent/a.txt", "content": "new"})));
    assert_has(result, "Cannot change");
    world.shell("rm parent && mkdir parent && printf new > parent/a.txt");
    assert_eq!(run_command(&mut editor, "/diff"), NO_CHANGES);
    editor.prompt("/undo");
    assert_eq!(world.read("parent/a.txt"), "new");
}

#[test]
fn a_patch_that_was_rolled_back_is_not_recorded() {
    for start_client in CLIENTS {
        let world = create_patch_world();
        world.shell("echo old > a.txt && echo old > z.txt");
        let mut editor = start_client(&world);
        decline_writes(&mut editor, "z.txt");
        let updates = ["a.txt", "z.txt"].map(|path| format!("*** Update File: {path}\n@@\n-old\n+new")).join("\n");
        let result =
            world.result_of(&mut editor, build_patch(&format!("*** Add File: created/b.txt\n+new\n{updates}")));
        assert_has(result, NO_CHANGES);
        world.shell("mkdir created && echo new > a.txt");
        assert_eq!(run_command(&mut editor, "/diff"), NO_CHANGES);
        assert_has(run_command(&mut editor, "/undo"), "no file to restore");
        assert!(world.has("created") && world.read("a.txt") == "new\n");
    }
}

#[test]
fn an_edit_that_is_declined_after_its_turn_was_cancelled_belongs_to_no_turn() {
    let world = create_world(json!({}));
    world.write("a.txt", "old\n");
    let mut editor = start_acp_client(&world);
    editor.type_in("a.txt", "old\ntyped\n");
    let (prompt, request) = start_blocked_edit(&world, &mut editor, "a.txt");
    editor.cancel();
    editor.finish(&prompt);
    editor.prompt("the next turn");
    editor
        .send_message(json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32603, "message": "Declined"}}));
    eventually("the write is retracted", || run_command(&mut editor, "/diff") == NO_CHANGES);
    editor.prompt("/undo");
    assert_eq!(editor.buffer("a.txt"), "old\ntyped\n");
}

#[test]
fn a_declined_revert_leaves_the_change_in_the_diff() {
    let world = create_world(json!({}));
    world.write("a.txt", "first\nold\n");
    let mut editor = start_lsp_client(&world);
    editor.type_in("a.txt", "first\nold\n");
    world.result_of(&mut editor, edit("a.txt", "first\n", ""));
    let diff = run_command(&mut editor, "/diff");
    decline_writes(&mut editor, "a.txt");
    assert_has(editor.on_session("sculler/review/revert", json!({})).unwrap_err(), "would not take");
    assert_eq!(run_command(&mut editor, "/diff"), diff);
}

#[test]
fn a_write_that_lands_as_the_process_is_killed_can_be_undone() {
    let world = create_world(json!({}));
    world.write("a.txt", "old\n");
    let mut editor = start_acp_client(&world);
    start_blocked_edit(&world, &mut editor, "a.txt");
    world.write("a.txt", "new\n");
    world.restart(editor).prompt("/undo");
    assert_eq!(world.read("a.txt"), "old\n");
}

#[test]
fn reverting_all_files_names_a_conflicted_one_and_reverts_the_others() {
    let world = create_world(json!({}));
    world.shell("echo old > a.txt && echo old > b.txt");
    let mut editor = start_lsp_client(&world);
    editor.type_in("a.txt", "old\n");
    world.result_of(&mut editor, edit("a.txt", "old", "new").with(edit("b.txt", "old", "new")));
    editor.type_in("a.txt", "new\ntyped\n");
    // The response confirms that the server has handled `didChange`.
    editor.on_session("sculler/review/list", json!({})).unwrap();
    world.write("a.txt", "written by another program\nnew\n");
    assert_has(editor.on_session("sculler/review/revert", json!({})).unwrap_err(), "Cannot revert a.txt");
    assert_eq!([editor.buffer("a.txt"), &world.read("b.txt")], ["new\ntyped\n", "old\n"]);
}
