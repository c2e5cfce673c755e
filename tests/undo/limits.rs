//! Where undo cannot do all of its job, it must make nothing worse and claim nothing more.

use super::*;

#[test]
fn a_new_file_stays_if_the_one_that_it_came_from_cannot_come_back() {
    let world = World::new();
    world.shell("truncate -s 17M big; echo code > util; echo small > grown");
    let mut editor = world.editor();
    turn(
        &world,
        &mut editor,
        "go",
        [bash("gzip big"), bash("mv util core"), bash("touch plain; truncate -s 17M grown")],
    );
    world.write("util", "the user's");
    assert_has(command(&world, &mut editor, "/undo"), "`big.gz`: it may be what is left");
    assert_eq!(["big.gz", "core", "plain"].map(|path| world.has(path)), [true, true, false]);
    let listed = world.run(&["recover"]).stdout;
    let number = listed.lines().find(|line| line.ends_with("grown")).unwrap().split(' ').next().unwrap();
    assert_eq!(world.run(&["recover", number]).stdout, "small\n");
}

#[test]
fn a_tracked_file_is_covered_whatever_ignores_it() {
    let world = World::new();
    world.write("lib/a", "committed");
    world.git_init();
    world.shell("echo lib/ > .gitignore; echo work > lib/a");
    let mut editor = world.editor();
    turn(&world, &mut editor, "go", [bash("echo lost | tee lib/a > lib/built")]);
    command(&world, &mut editor, "/undo");
    assert!(world.read("lib/a") == "work\n" && world.has("lib/built"));
}

#[test]
fn the_baseline_outlives_a_repository_and_another_sessions_deletion() {
    let world = World::new();
    commit_many_files(&world);
    world.shell("cp -r lib inner; cd inner; git init -q; git add .; git commit -qm x; touch -d '+1 minute' .git/index; echo own > ../f");
    let mut other = world.editor();
    turn(&world, &mut other, "elsewhere", [edit("f", "own", "shared")]);
    let (start, mut editor) = (picture(&world), world.editor());
    world.write("../reset.sh", "rm -rf inner .git; git init -q");
    world.configure(json!({"permission": {"external_directory": "allow"}}));
    editor.answers.extend([choose("once"), choose("once")]);
    turn(&world, &mut editor, "one", [bash("sh ../reset.sh")]);
    other.on_session("session/delete", json!({})).unwrap();
    turn(&world, &mut editor, "two", [bash("echo lost | tee f > lib/1.txt")]);
    assert_has(command(&world, &mut editor, "/rewind 1"), "`inner/.git`: there is no copy");
    assert_eq!(picture(&world), start);
}

#[test]
fn a_file_that_was_left_alone_is_still_the_sessions() {
    let world = World::new();
    world.write("f", "old\n");
    let mut editor = world.editor();
    turn(&world, &mut editor, "one", []);
    turn(&world, &mut editor, "two", [edit("f", "old", "agent")]);
    world.write("f", "agent and mine\n");
    assert_has(command(&world, &mut editor, "/undo"), "Left alone");
    assert_has(command(&world, &mut editor, "/diff"), "+agent");
    command(&world, &mut editor, "/redo");
    assert_eq!(command(&world, &mut editor, "/diff").matches("+agent").count(), 1);
    world.write("f", "agent\n");
    command(&world, &mut editor, "/undo");
    assert_eq!(world.read("f"), "old\n");
}

#[test]
fn undo_asks_before_it_reaches_into_a_kept_turn_or_another_branch() {
    let world = World::new();
    world.git_init();
    world.shell("git checkout -qb other; touch theirs; git add .; git commit -qm x; git checkout -q main");
    let mut editor = world.editor();
    turn(&world, &mut editor, "one", []);
    turn(&world, &mut editor, "two", [write("kept", "x")]);
    ["/undo conversation", "/undo"].into_iter().for_each(|line| drop(command(&world, &mut editor, line)));
    assert_has(&editor.asks()[0], "You kept these");
    turn(&world, &mut editor, "three", [bash("git checkout -q other")]);
    command(&world, &mut editor, "/undo");
    assert_has(&editor.asks()[1], "HEAD");
}

#[test]
fn an_undo_that_changes_no_file_says_so() {
    let world = World::new();
    world.model.script([write("a", "1")]);
    world.run(&["run", "one"]);
    let fork = world.run(&["fork"]).stdout;
    let files = world.run(&["undo", "--files", "--session", fork.trim()]);
    assert!(files.code == 3 && files.stdout.contains("before the fork"), "{}", files.stdout);
    assert_has(world.run(&["undo", "--session", fork.trim()]).stdout, "no file to restore");
}
