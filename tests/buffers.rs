//! Unsaved text in the editor.

use crate::support::*;

fn read(path: &str) -> Reply {
    call("read", json!({"filePath": path}))
}

#[test]
fn reads_see_unsaved_text_and_edits_go_through_the_editor() {
    let world = World::new();
    world.write("a.txt", "one\ntwo\n");
    let mut editor = world.editor_with(with_buffers());
    editor.type_in("a.txt", "one\ntwo\ntyped 😀\n");
    assert_has(world.result_of(&mut editor, read("a.txt")), "3: typed 😀");
    world.result_of(&mut editor, edit("a.txt", "one", "1"));
    assert_eq!((editor.buffer("a.txt"), world.read("a.txt")), ("1\ntwo\ntyped 😀\n", "one\ntwo\n".into()));
    assert_eq!(world.result_of(&mut editor, call("grep", json!({"pattern": "typed|one"}))), "a.txt:\n  3: typed 😀\n");

    editor.type_in("a.txt", "1\nmore\ntyped 😀\n");
    world.model.expect_reset();
    ["/undo", "/undo"].into_iter().for_each(|line| drop(editor.prompt(line)));
    assert_eq!(editor.buffer("a.txt"), "one\nmore\ntyped 😀\n");
}

#[test]
fn a_command_sees_the_agents_edits() {
    let world = World::new();
    world.write("a.txt", "old\n");
    let mut editor = world.editor_with(with_buffers());
    world.result_of(
        &mut editor,
        edit("a.txt", "old", "new").and("write", json!({"filePath": "sub/b.txt", "content": "made\n"})),
    );
    // Over LSP a file that is not open is written to the disk.
    assert_eq!(editor.buffers.written.len(), if editor.speaks_acp() { 2 } else { 0 });
    assert_has(world.result_of(&mut editor, bash("cat a.txt sub/b.txt")), "new\nmade\n");
}

#[test]
fn text_typed_during_an_ask_is_kept() {
    let world = World::with(json!({"permission": {"edit": "ask"}}));
    world.write("a.txt", "old\n");
    let mut editor = world.editor_with(with_buffers());
    for (typed, expected) in [("old\ntyped\n", "new\ntyped\n"), ("rewritten\n", "rewritten\n")] {
        editor.type_in("a.txt", "old\n");
        world.model.script([edit("a.txt", "old", "new")]);
        let prompt = editor.begin("change it");
        let ask = editor.next_ask();
        editor.type_in("a.txt", typed);
        editor.answer(&ask, choose("once"));
        editor.finish(&prompt);
        assert_eq!(editor.buffer("a.txt"), expected);
    }
}

#[test]
fn a_stale_buffer_never_undoes_a_commands_change() {
    // An ignored file is not followed for undo, and a buffer may be open that Sculler has never read.
    for (path, is_read_first) in [("a.txt", true), ("a.txt", false), ("ignored.txt", true)] {
        let world = World::new();
        world.write(".gitignore", "ignored.txt\n");
        world.write(path, "one\ntwo\n");
        let mut editor = world.editor_with(with_buffers());
        editor.buffers.saves_on_write = true;
        editor.type_in(path, "one\ntwo\n");
        let mut result = |reply| world.result_of(&mut editor, reply);
        if is_read_first {
            result(read(path));
        }
        result(bash(&format!("sed -i s/one/shell/ {path}")));
        assert_has(result(read(path)), "1: shell");
        result(edit(path, "two", "tool"));
        result(edit(path, "tool", "tool again"));
        assert_eq!(world.read(path), "shell\ntool again\n");
        assert!(editor.buffers.written.is_empty());
    }
}

#[test]
fn a_buffer_and_a_file_that_both_moved_are_a_conflict() {
    let world = World::new();
    world.write("a.txt", "one\ntwo\n");
    let mut editor = world.editor_with(with_buffers());
    editor.type_in("a.txt", "one\ntwo\ntyped\n");
    world.result_of(&mut editor, bash("sed -i s/one/shell/ a.txt"));
    assert_has(world.result_of(&mut editor, read("a.txt")), "save or reload");
    assert_has(world.result_of(&mut editor, edit("a.txt", "two", "2")), "save or reload");
    assert_eq!((editor.buffer("a.txt"), world.read("a.txt")), ("one\ntwo\ntyped\n", "shell\ntwo\n".into()));

    // The user reloads, and types on the very line that the command changed.
    editor.type_in("a.txt", "shell and more\ntwo\n");
    world.result_of(&mut editor, edit("a.txt", "two", "2"));
    assert_eq!(editor.buffer("a.txt"), "shell and more\n2\n");
}

#[test]
fn the_editors_own_undo_of_an_edit_is_unsaved_text() {
    let world = World::new();
    world.write("a.txt", "old\n");
    let mut editor = world.editor_with(with_buffers());
    editor.buffers.saves_on_write = true;
    editor.type_in("a.txt", "old\n");
    world.result_of(&mut editor, edit("a.txt", "old", "new"));
    editor.type_in("a.txt", "old\n");
    assert_has(world.result_of(&mut editor, read("a.txt")), "1: old");
}

#[test]
fn bytes_survive_an_editor_that_shows_only_text() {
    let cases: &[(&[u8], &str, &[u8], bool)] = &[
        (b"\xef\xbb\xbfold\r\nb\r\n", "old\nb\n", b"\xef\xbb\xbfnew\r\nb\r\n", true),
        (b"old\r\nb\n", "old\nb\n", b"new\r\nb\n", false),
        (b"old caf\xe9\n", "old caf\u{fffd}\n", b"new caf\xe9\n", false),
        (b"\xff\xfeo\0l\0d\0", "old", b"\xff\xfen\0e\0w\0", false),
    ];
    for (before, shown, after, is_through_editor) in cases {
        let world = World::new();
        let (path, mut editor) = (world.write("a.txt", before), world.editor_with(with_buffers()));
        editor.buffers.saves_on_write = true;
        editor.type_in("a.txt", shown);
        world.result_of(&mut editor, edit("a.txt", "old", "new"));
        assert_eq!(std::fs::read(path).unwrap().escape_ascii().to_string(), after.escape_ascii().to_string());
        assert_eq!(editor.buffers.written.len(), usize::from(*is_through_editor));
    }
}

#[test]
fn the_disk_serves_a_path_that_the_editor_declines() {
    let world = World::new();
    let (path, mut editor) = (world.write("a.txt", "old\n"), world.editor_with(with_buffers()));
    editor.buffers.declined.extend([path, world.workspace.join("b.txt")]);
    world.result_of(
        &mut editor,
        edit("a.txt", "old", "new").and("write", json!({"filePath": "b.txt", "content": "made"})),
    );
    assert_eq!([world.read("a.txt"), world.read("b.txt")], ["new\n", "made"]);
}

#[test]
fn what_reaches_the_disk_behind_an_unsaved_edit_is_not_written_over() {
    let world = World::new();
    world.write("a.txt", "old\n");
    let mut editor = world.editor_with(with_buffers());
    editor.type_in("a.txt", "old\ntyped\n");
    world.result_of(&mut editor, edit("a.txt", "old", "new"));
    assert_eq!(world.run(&["recover", "1"]).stdout, "old\n");
    world.write("a.txt", "old\nthree more lines\nwere pulled\nfrom elsewhere\n");
    assert_has(world.result_of(&mut editor, bash("ls")), "unsaved text in a.txt");
    assert_has(world.read("a.txt"), "pulled");
}

#[test]
fn a_command_that_changes_many_files_leaves_their_buffers_stale_and_is_undone_on_the_disk() {
    let world = World::new();
    (0..250).for_each(|number| drop(world.write(&format!("f{number}"), "old\n")));
    let mut editor = world.editor_with(with_buffers());
    ["f1", "f2"].iter().for_each(|path| editor.type_in(path, "old\n"));
    world.model.script([bash("sed -i s/old/new/ f*; mv f2 g2"), edit("f1", "new", "newer"), edit("f2", "old", "back")]);
    editor.prompt("go");
    assert!(world.read("f1") == "newer\n" && !world.has("f2") && editor.buffer("f2") == "old\n");
    editor.answers.push_back(choose("once"));
    editor.prompt("/undo");
    assert!(world.read("f2") == "old\n" && !world.has("g2"));
}

#[test]
fn what_the_user_types_as_an_edit_lands_outlives_undo_and_formatting_does_not() {
    type Change = fn(&str) -> String;
    let cases: [(Change, &str); 3] = [
        (|text| text.replace("new;", "NEW ;") + "import\n", "old;\nb\nimport\n"),
        (|text| format!("{text}typed\n"), "old;\nb\ntyped\n"),
        (|text| text.replace(';', " ;"), "old;\nb\n"),
    ];
    for (after_write, undone) in cases {
        let world = World::new();
        world.write("a.txt", "old;\nb\n");
        let mut editor = world.editor_with(with_buffers());
        editor.type_in("a.txt", "old;\nb\n");
        (editor.buffers.after_next_edit, editor.buffers.saves_on_write) = (Some(after_write), true);
        assert_has(world.result_of(&mut editor, edit("a.txt", "old", "new")), "changed further");
        editor.prompt("/undo");
        assert_eq!(editor.buffer("a.txt"), undone);
    }
}

#[test]
fn unsaved_text_is_saved_for_a_command_in_the_files_own_bytes_or_not_at_all() {
    type Bytes = &'static [u8];
    let cases: &[(Bytes, &str, Option<Bytes>)] = &[
        (b"old\nd\xe9j\xe0 caf\xe9\n", "old\ndéjà café\nété\n", Some(b"new\nd\xe9j\xe0 caf\xe9\n\xe9t\xe9\n")),
        (b"old\na\r\nb\n", "old\na\nb\nc\n", Some(b"new\na\r\nb\nc\n")),
        (b"\xff\xfeo\0l\0d\0\r\0\n\0", "old\na\n", Some(b"\xff\xfen\0e\0w\0\r\0\n\0a\0\r\0\n\0")),
        (b"old\nd\xe9j\xe0 caf\xe9\n", "old\ndéjà café\nsmile 😀\n", None),
    ];
    for (before, typed, after) in cases {
        let world = World::new();
        let (path, mut editor) = (world.write("a.txt", before), world.connect(with_buffers()));
        editor.new_session();
        editor.type_in("a.txt", typed);
        world.result_of(&mut editor, edit("a.txt", "old", "new"));
        world.result_of(&mut editor, bash("touch ran"));
        assert_eq!(
            std::fs::read(path).unwrap().escape_ascii().to_string(),
            after.unwrap_or(before).escape_ascii().to_string()
        );
        assert_eq!(world.has("ran"), after.is_some());
    }
}

#[test]
fn the_model_hears_of_an_edit_that_was_discarded_and_the_user_of_an_undo_that_is_unsaved() {
    let world = World::new();
    world.write("a.txt", "old\n");
    let mut editor = world.editor_with(with_buffers());
    editor.type_in("a.txt", "old\ntyped\n");
    world.result_of(&mut editor, edit("a.txt", "old", "new"));
    editor.prompt("/undo");
    assert_has(editor.text(), "only the editor has the change");

    world.model.expect_reset();
    world.result_of(&mut editor, edit("a.txt", "old", "new"));
    editor.type_in("a.txt", "old\n");
    assert_has(world.result_of(&mut editor, bash("cat a.txt")), "discarded your unsaved edits to a.txt");
    assert_lacks(world.result_of(&mut editor, bash("ls")), "discarded");
}

#[test]
fn what_the_user_types_after_saving_an_edit_is_not_saved_for_a_command() {
    let world = World::new();
    world.write("a.txt", "old\n");
    let mut editor = world.editor_with(with_buffers());
    editor.type_in("a.txt", "old\ntyped\n");
    world.result_of(&mut editor, edit("a.txt", "old", "new"));
    editor.save("a.txt");
    if editor.speaks_acp() {
        world.result_of(&mut editor, call("grep", json!({"pattern": "new"})));
    }
    editor.type_in("a.txt", "new\ntyped\nhalf\n");
    world.result_of(&mut editor, bash("ls"));
    assert_eq!(world.read("a.txt"), "new\ntyped\n");
}

#[test]
fn undo_never_mixes_two_encodings() {
    let world = World::new();
    world.write("a.txt", b"le caf\xe9 est tr\xe8s bon\n\xe0 c\xf4t\xe9\nend\n");
    let mut editor = world.editor_with(with_buffers());
    editor.type_in("a.txt", "le café est très bon\nà côté\nend\ntyped\n");
    world.result_of(&mut editor, edit("a.txt", "à côté", "nearby"));
    let typed = "le café est très bon\nnearby\nend\ntyped ✓\n";
    editor.type_in("a.txt", typed);
    editor.prompt("/undo");
    assert_has(editor.text(), "encoding has changed");
    assert_eq!(editor.buffer("a.txt"), typed);
}
