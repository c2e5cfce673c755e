//! The diff, and hunks to keep or revert.

use super::*;

#[test]
fn the_diff_has_the_sessions_changes_by_turn_or_in_all() {
    let world = World::new();
    world.shell("echo one > a; printf 'x\\0' > bin; echo gone > c");
    let mut editor = world.editor();
    assert_eq!(command(&world, &mut editor, "/diff"), "No file was changed.");
    turn(&world, &mut editor, "first", [edit("a", "one", "two")]);
    world.write("mine", "the user's");
    turn(&world, &mut editor, "second", [bash("echo three > a; printf 'y\\0' > bin; rm c; chmod 755 a")]);

    assert_eq!(command(&world, &mut editor, "/diff 1"), "```diff\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-one\n+two\n```");
    assert_has(command(&world, &mut editor, "/diff last"), "-two\n+three\n");
    let all = command(&world, &mut editor, "/diff");
    ["-one\n+three\n", "to 755", "Binary files a/bin", "+++ /dev/null\n@@ -1 +0,0 @@\n-gone"]
        .iter()
        .for_each(|part| assert_has(&all, part));
    assert_lacks(all, "mine");
}

fn review(editor: &mut Editor, method: &str, params: Value) -> Result<Value, Value> {
    editor.on_session(&format!("sculler/review/{method}"), params)
}

fn hunks(editor: &mut Editor) -> Vec<Value> {
    let files = review(editor, "list", json!({})).unwrap()["files"].take();
    files.as_array().unwrap().iter().flat_map(|file| file["hunks"].as_array().unwrap().clone()).collect()
}

#[test]
fn each_hunk_is_kept_or_reverted_and_the_model_is_told() {
    let world = World::new();
    let (path, mut editor) = (world.write("a", "1\n2\n3\n4\n5\n"), world.plugin(json!({})));
    turn(&world, &mut editor, "go", [edit("a", "1", "one"), edit("a", "3\n", ""), bash("sed -i s/5/five/ a")]);
    editor.type_in("a", "mine\none\n2\n4\nfive\n");
    let listed = hunks(&mut editor);
    let shapes: Vec<Value> = listed.iter().map(|hunk| json!([hunk["start"], hunk["count"], hunk["removed"]])).collect();
    assert_eq!(shapes, [json!([1, 1, ["1"]]), json!([3, 0, ["3"]]), json!([4, 1, ["5"]])]);
    assert_eq!(review(&mut editor, "original", json!({"path": path})).unwrap()["text"], "mine\n1\n2\n3\n4\n5\n");

    let of = |at: usize| json!({"path": path, "hunkId": listed[at]["id"]});
    review(&mut editor, "revert", of(1)).unwrap();
    review(&mut editor, "keep", of(0)).unwrap();
    assert_eq!(review(&mut editor, "revert", of(0)).unwrap_err()["code"], -32602);
    assert_eq!(editor.buffer("a"), "mine\none\n2\n3\n4\nfive\n");
    assert_eq!(hunks(&mut editor).iter().map(|hunk| &hunk["id"]).collect::<Vec<_>>(), [&listed[2]["id"]]);
    turn(&world, &mut editor, "next", []);
    assert!(
        world.model.last().mentions("The user reverted") && world.model.last().mentions("a: your change at line 4")
    );

    ["/undo", "/undo"].into_iter().for_each(|line| drop(command(&world, &mut editor, line)));
    assert_eq!(editor.buffer("a"), "mine\n1\n2\n3\n4\n5\n");
    assert!(hunks(&mut editor).is_empty());
}

#[test]
fn reverting_all_covers_files_that_have_no_hunks_and_spares_what_was_kept() {
    let world = World::new();
    world.shell("printf 'x\\0' > bin; echo gone > gone; echo 1 > kept");
    let mut editor = world.plugin(json!({}));
    turn(&world, &mut editor, "go", [bash("printf 'y\\0' > bin; rm gone; echo 2 > kept; echo new > new")]);
    review(&mut editor, "keep", json!({"path": world.workspace.join("kept")})).unwrap();
    let files = review(&mut editor, "list", json!({})).unwrap()["files"].take();
    assert_eq!(
        Value::from_iter(files.as_array().unwrap().iter().map(|file| file["status"].clone())),
        json!(["modified", "deleted", "added"])
    );
    review(&mut editor, "revert", json!({})).unwrap();
    assert_eq!(["bin", "gone", "kept"].map(|path| world.read(path)), ["x\0", "gone\n", "2\n"]);
    assert!(!world.has("new") && review(&mut editor, "list", json!({})).unwrap()["files"] == json!([]));
    assert_has(world.run(&["recover"]).stdout, "work/new");
    assert_eq!(world.run(&["diff"]).stdout, "--- a/kept\n+++ b/kept\n@@ -1 +1 @@\n-1\n+2\n");
}

#[test]
fn a_save_that_the_editor_reports_is_the_users() {
    let world = World::new();
    world.write("saved.txt", "old");
    let mut editor = world.plugin(json!({}));
    during_a_command(&world, &mut editor, |editor| {
        editor.type_in("saved.txt", "the user's");
        editor.save("saved.txt");
        review(editor, "list", json!({})).unwrap();
    });
    command(&world, &mut editor, "/undo");
    assert!(
        !Value::from(editor.asks()).to_string().contains("saved.txt\\n")
            && !world.has("by-command")
            && world.read("saved.txt") == "the user's"
    );
}

#[test]
fn a_revert_shows_the_model_no_content_and_spares_a_file_that_the_user_made_again() {
    let world = World::new();
    world.shell("echo KEY=hidden > .env; echo 'echo more >> .env; rm f; echo 2 > ignored' > setup.sh; echo old > f; echo ignored | tee .gitignore > ignored");
    let mut editor = world.plugin(json!({}));
    turn(&world, &mut editor, "go", [bash("sh setup.sh")]);
    world.write("f", "the user's");
    review(&mut editor, "revert", json!({})).unwrap();
    assert_eq!([world.read(".env"), world.read("f")], ["KEY=hidden\n", "the user's"]);
    assert_has(
        review(&mut editor, "revert", json!({"path": world.workspace.join("ignored")})).unwrap_err(),
        "git ignores it",
    );
    turn(&world, &mut editor, "next", []);
    assert!(world.model.last().mentions("The user reverted") && !world.model.last().mentions("hidden"));
}
