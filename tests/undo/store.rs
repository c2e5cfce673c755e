//! The store of file copies, and what happens without it.

use super::*;

fn store_bytes(world: &World) -> u64 {
    let files = world.home.join(".local/share/sculler/undo").read_dir().into_iter().flatten();
    files.map(|file| file.unwrap().metadata().unwrap().len()).sum()
}

#[test]
fn a_lost_store_is_not_taken_for_absent_files() {
    let world = World::new();
    world.shell("echo old | tee a > b");
    let mut editor = world.editor();
    turn(&world, &mut editor, "go", [edit("a", "old", "new"), bash("echo new > b")]);
    world.shell("rm -r ~/.local/share/sculler/undo");
    let said = command(&world, &mut editor, "/undo");
    assert!(
        said.contains("`a`: its copy is no longer")
            && said.contains("`b`: its copy is no longer")
            && !said.contains("Restored"),
        "{said}"
    );
    assert_eq!([world.read("a"), world.read("b")], ["new\n", "new\n"]);
}

#[test]
fn a_failed_capture_is_reported_at_once() {
    let world = World::new();
    world.shell("echo old | tee a > b; mkdir -p ~/.local/share/sculler; touch ~/.local/share/sculler/undo");
    let mut editor = world.editor();
    turn(&world, &mut editor, "go", [edit("a", "old", "new"), bash("echo new > b")]);
    assert_eq!(editor.text().matches("cannot be undone").count(), 2);
    assert_has(command(&world, &mut editor, "/undo"), "Left alone");
    assert_eq!([world.read("a"), world.read("b")], ["new\n", "new\n"]);
}

#[test]
fn neither_a_home_folder_nor_a_data_folder_is_copied() {
    let mut world = World::new();
    world.shell("head -c 2000000 /dev/urandom > noise; for i in $(seq 40); do cat noise > data$i; echo $i >> data$i; done; echo old > code; cp noise ~");
    let mut editor = world.editor();
    turn(&world, &mut editor, "go", [bash("echo new > code")]);
    command(&world, &mut editor, "/undo");
    assert_eq!(world.read("code"), "old\n");
    assert!(store_bytes(&world) < 10_000_000);
    drop(editor);

    world.shell("rm -r ~/.local/share/sculler/undo");
    world.workspace = world.home.clone();
    let mut editor = world.editor();
    turn(&world, &mut editor, "go", [write("by-tool", "x"), bash("touch by-command")]);
    assert_has(command(&world, &mut editor, "/undo"), "it holds the home folder");
    assert!(store_bytes(&world) < 1_000_000 && !world.has("by-tool") && world.has("by-command"));
}

#[test]
fn clean_tracked_files_are_not_copied() {
    let world = World::new();
    world.shell("head -c 3000000 /dev/urandom > noise");
    commit_many_files(&world);
    turn(&world, &mut world.editor(), "go", [bash("touch new")]);
    assert!(store_bytes(&world) < 1_000_000);
}

#[test]
fn gc_and_deleting_a_session_give_the_space_back() {
    let world = World::new();
    let run = |command: &str| {
        world.model.expect_reset();
        world.model.script([bash(command)]);
        world.run(&["run", "go"]);
    };
    world.shell("head -c 3000000 /dev/urandom > untouched; head -c 1000000 /dev/urandom > deleted");
    run("rm deleted");
    assert!(store_bytes(&world) > 4_000_000);
    assert_has(world.run(&["gc"]).stdout, "The undo store went from");
    assert!((1_000_000..1_500_000).contains(&store_bytes(&world)));
    assert!(world.run(&["undo", "--yes"]).code == 0 && world.has("deleted"));
    world.run(&["gc", "--older-than", "0"]);
    assert!(store_bytes(&world) < 200_000);

    world.shell("rm untouched");
    run("rm deleted");
    assert!(store_bytes(&world) > 1_000_000);
    world.run(&["sessions", "delete", "--older-than", "0"]);
    assert!(store_bytes(&world) < 200_000);
}

#[test]
fn with_snapshots_off_only_tools_are_covered() {
    let world = World::with(json!({"snapshot": false}));
    let mut editor = world.editor();
    turn(&world, &mut editor, "go", [write("by-tool", "x"), bash("touch by-command")]);
    assert_has(command(&world, &mut editor, "/undo"), "`snapshot` is off");
    assert!(!world.has("by-tool") && world.has("by-command"));
}

#[test]
fn a_days_first_use_sweeps_what_no_session_names_and_enforces_the_cap() {
    let world = World::new();
    world.shell("echo old > a");
    turn(&world, &mut world.editor(), "go", [edit("a", "old", "new")]);
    let db = rusqlite::Connection::open(world.home.join(".local/share/sculler/undo/undo.db")).unwrap();
    // The cap goes by the size that a row states.
    db.execute_batch(
        "INSERT INTO blobs VALUES (x'01', 1, x''), (x'02', 1 << 30, x''), (x'03', 1, x'');
         INSERT INTO uses VALUES (x'02', 'large', (unixepoch() - 1000) * 1000), (x'03', 'expired', 0)",
    )
    .unwrap();
    world.shell("touch -d '2 days ago' ~/.local/share/sculler/undo/undo.users");

    assert_eq!(world.run(&["undo"]).code, 0);
    assert_eq!(world.read("a"), "old\n");
    assert_eq!(db.query_row("SELECT count(*) FROM blobs WHERE length(id) = 1", [], |row| row.get(0)), Ok(0));
}
