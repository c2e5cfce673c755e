//! A store that is damaged, read-only, full, deleted or on a network.

use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt};

use super::machine::Mounts;
use super::*;

const PAGE_BYTES: usize = 4096;

/// Sessions whose replies fill several pages each, with nothing left in the WAL.
fn fill(world: &World, count: usize) -> Vec<String> {
    let mut editor = world.connect(json!({}));
    let create = |number| {
        world.model.script([say(&format!("reply-{number} ").repeat(2000))]);
        editor.new_session();
        editor.prompt(&format!("prompt {number}"));
        editor.session.clone()
    };
    let sessions = (0..count).map(create).collect();
    drop(editor);
    checkpoint(&database(world));
    sessions
}

fn checkpoint(path: &Path) {
    Connection::open(path).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
}

/// The bytes of each store that was set aside beside this one.
fn set_aside(path: &Path) -> Vec<Vec<u8>> {
    let folders = path.with_file_name("set-aside").read_dir().into_iter().flatten();
    folders.map(|folder| fs::read(folder.unwrap().path().join(path.file_name().unwrap())).unwrap()).collect()
}

/// Overwrites the start of the first page that has these words.
fn spoil_page_with(path: &Path, words: &str) {
    let at = memchr::memmem::find(&fs::read(path).unwrap(), words.as_bytes()).unwrap();
    let file = fs::File::options().write(true).open(path).unwrap();
    file.write_all_at(&[0xee; 64], (at - at % PAGE_BYTES) as u64).unwrap();
}

fn listed(editor: &mut Editor) -> Vec<String> {
    let page = editor.call("session/list", json!({})).unwrap();
    page["sessions"].as_array().unwrap().iter().map(|session| session["sessionId"].as_str().unwrap().into()).collect()
}

#[test]
fn a_store_that_cannot_be_opened_is_set_aside_once_however_many_processes_meet_it() {
    let damages: [fn(&mut Vec<u8>); 5] = [
        |bytes| *bytes = b"This is no database. ".repeat(100),
        |bytes| bytes[..100].fill(0),
        |bytes| bytes[60..64].fill(0),
        |bytes| bytes[100..PAGE_BYTES].fill(0xee),
        |bytes| bytes.truncate(bytes.len() - PAGE_BYTES),
    ];
    side_by_side(damages, |damage| {
        let world = World::new();
        fill(&world, 2);
        let mut bytes = fs::read(database(&world)).unwrap();
        damage(&mut bytes);
        fs::write(database(&world), &bytes).unwrap();
        side_by_side(0..3, |number| assert_eq!(world.editor().prompt(&format!("I am {number}")), "end_turn"));
        assert!(set_aside(&database(&world)) == [bytes]);
        assert_eq!(world.run(&["sessions", "list"]).stdout.matches("I am").count(), 3);
        assert_has(world.run(&["doctor"]).stdout, "set-aside");
    });
}

#[test]
fn an_emptied_store_does_not_cost_its_wal() {
    let world = World::new();
    world.editor().prompt("only in the WAL");
    let wal = fs::read(database(&world).with_extension("db-wal")).unwrap();
    fs::write(database(&world), "").unwrap();
    assert_eq!(world.editor().prompt("hi"), "end_turn");
    assert!(all_below(&data(&world).join("set-aside")).iter().any(|file| fs::read(file).is_ok_and(|kept| kept == wal)));
}

#[test]
fn a_bad_page_costs_only_its_sessions_and_a_turn_in_another_process_goes_on() {
    let (world, gate) = (World::new(), Gate::default());
    let sessions = fill(&world, 5);
    spoil_page_with(&database(&world), r#""text":"reply-2 "#);
    world.model.script([say("busy").and("list", json!({})).then(Then::FinishAfter(gate.clone()))]);
    let mut working = world.editor();
    let prompt = working.begin("work");
    working.until_text("busy");

    let mut editor = world.connect(json!({}));
    let _ = editor.call("session/load", json!({"sessionId": sessions[2], "cwd": world.workspace, "mcpServers": []}));
    assert_eq!(set_aside(&database(&world)).len(), 1);
    gate.open();
    assert_eq!(working.finish(&prompt), "end_turn");

    assert!(!listed(&mut world.connect(json!({}))).contains(&sessions[2]));
    for (session, words) in [(&sessions[0], "reply-0"), (&sessions[4], "reply-4"), (&working.session, "busyok")] {
        editor.load(session);
        assert_has(editor.text(), words);
        assert_eq!(editor.prompt("again"), "end_turn");
    }
}

#[test]
fn after_damage_anywhere_the_store_works_again() {
    let (world, mut dice) = (World::new(), Dice::new());
    world.model.allow_resets();
    fill(&world, 4);
    let sound = fs::read(database(&world)).unwrap();
    for round in 0..size(6, 200) {
        let mut bytes = sound.clone();
        let page = dice.below(bytes.len() / PAGE_BYTES) * PAGE_BYTES;
        bytes[page..][..1 + dice.below(PAGE_BYTES)].fill_with(|| dice.below(256) as u8);
        fs::remove_dir_all(data(&world)).unwrap();
        world.write("../home/.local/share/sculler/sculler.db", &bytes);

        assert_eq!(world.run(&["run", &format!("round {round}")]).code, 0, "round {round}");
        assert_has(world.run(&["doctor"]).stdout, "ok    store");
        let mut editor = world.connect(json!({}));
        for session in listed(&mut editor) {
            let loaded =
                editor.call("session/load", json!({"sessionId": session, "cwd": world.workspace, "mcpServers": []}));
            // SQLite cannot see damage that lies wholly inside a record's text.
            loaded.err().iter().for_each(|error| assert_has(error, "a record is damaged"));
        }
        drop(editor);
        sound_copy(&database(&world));
    }
}

#[test]
fn a_record_that_is_not_text_is_reported_as_damage() {
    let world = World::new();
    let sessions = fill(&world, 1);
    let spoil = "UPDATE records SET body = replace(body, 'a', CAST(x'ff' AS TEXT))";
    Connection::open(database(&world)).unwrap().execute(spoil, []).unwrap();
    assert_has(world.run(&["sessions", "show", &sessions[0]]).stderr, "a record is damaged");
}

#[test]
fn one_unreadable_session_does_not_hide_the_others() {
    let world = World::new();
    let sessions = fill(&world, 2);
    let db = Connection::open(database(&world)).unwrap();
    db.execute("UPDATE sessions SET state = '{\"id' WHERE id = ?", [&sessions[1]]).unwrap();
    assert_eq!(listed(&mut world.connect(json!({}))), sessions[..1]);
    assert_has(world.run(&["sessions", "show", &sessions[1]]).stderr, "damaged");
}

#[test]
fn a_damaged_undo_store_is_set_aside_and_undo_works_again() {
    let world = World::new();
    world.write("a", "old");
    let path = world.write("../home/.local/share/sculler/undo/undo.db", "This is no database. ".repeat(100));
    world.model.script([edit("a", "old", "new")]);
    let mut editor = world.editor();
    editor.prompt("edit");
    assert_eq!((world.read("a").as_str(), set_aside(&path).len()), ("new", 1));
    editor.prompt("/undo");
    assert_eq!(world.read("a"), "old");
}

#[test]
fn the_user_is_told_what_became_of_a_store() {
    let world = World::new();
    let spoil = || world.write("../home/.local/share/sculler/sculler.db", "This is no database. ".repeat(100));
    spoil();
    assert_has(world.run(&["sessions", "list"]).stderr, "was damaged, and has been set aside in");
    fs::remove_dir_all(data(&world)).unwrap();
    spoil();
    let mut editor = world.editor();
    editor.prompt("one");
    editor.prompt("two");
    assert_eq!(editor.text().matches("was damaged, and has been set aside in").count(), 1);

    let Some(mounts) = Mounts::new(&world, "mount --bind -o ro $DATA $DATA") else { return };
    let mut editor = mounts.connect();
    editor.new_session();
    editor.prompt("three");
    assert_has(editor.text(), "nothing from now on is saved");
}

#[test]
fn a_bad_page_in_the_undo_store_costs_no_later_copy() {
    let (world, path) = (World::new(), "../home/.local/share/sculler/undo/undo.db");
    world.write("a", "first");
    world.model.script([edit("a", "first", "second")]);
    world.run(&["run", "one"]);
    checkpoint(&world.workspace.join(path));
    spoil_page_with(&world.workspace.join(path), "second");
    world.model.script([edit("a", "second", "third")]);
    let mut editor = world.editor();
    editor.prompt("two");
    assert_has(editor.text(), "undo.db was damaged");
    editor.prompt("/undo");
    assert_eq!(world.read("a"), "second");
}

#[test]
fn a_store_that_is_deleted_in_use_takes_no_more_input_for_its_sessions() {
    let world = World::new();
    let mut editor = world.editor();
    editor.prompt("one");
    fs::remove_dir_all(data(&world)).unwrap();
    assert_has(editor.prompt_error("two"), "There is no session");
    editor.new_session();
    editor.prompt("three");
    assert_has(world.run(&["sessions", "list"]).stdout, "three");
}

#[test]
fn on_a_read_only_disk_sessions_go_on_in_a_copy() {
    let mut world = World::new();
    let temporary = world.root.join("tmp");
    fs::create_dir(&temporary).unwrap();
    world.set_env("TMPDIR", temporary.display());
    let mut editor = world.editor();
    editor.prompt("stored");
    let session = editor.session.clone();
    drop(editor);
    let Some(mounts) = Mounts::new(&world, "mount --bind -o ro $DATA $DATA") else { return };

    let mut editor = mounts.connect();
    editor.load(&session);
    assert_eq!((editor.prompt("one"), editor.prompt("two")), ("end_turn".into(), "end_turn".into()));
    assert_eq!(world.model.last().user_texts(), ["stored", "one", "two"]);
    assert_has(editor.on_session("session/delete", json!({})).unwrap_err(), "read-only");
    assert_has(mounts.shell(&format!("'{}' doctor", binary())), "FAIL  store");
    eventually("the temporary directory is empty", || temporary.read_dir().unwrap().count() == 0);
}

#[test]
fn a_read_only_file_is_set_aside_and_its_sessions_go_on() {
    let world = World::new();
    let sessions = fill(&world, 2);
    let bytes = fs::read(database(&world)).unwrap();
    fs::set_permissions(database(&world), fs::Permissions::from_mode(0o400)).unwrap();
    let Some(mounts) = Mounts::new(&world, "setpriv --version >/dev/null") else { return };
    // Root writes to any file unless it gives that power up.
    let command = mounts.command(&["setpriv", "--bounding-set=-dac_override", &binary(), "acp"]);
    let mut editor = Editor::start(command, world.workspace.clone(), json!({}));
    editor.load(&sessions[0]);
    assert_eq!(editor.prompt("saved again"), "end_turn");
    assert!(set_aside(&database(&world)) == [bytes]);
    assert_has(world.run(&["sessions", "show", &sessions[0]]).stdout, "saved again");
}

#[test]
fn a_full_disk_ends_the_turn_in_plain_words_and_work_goes_on_once_there_is_room() {
    let (world, gate) = (World::new(), Gate::default());
    let Some(mounts) = Mounts::new(&world, "mount -t tmpfs -o size=8m none $DATA") else { return };
    let (fill_up, make_room) = ("cat /dev/zero > $DATA/filler", "rm $DATA/filler");
    mounts.shell(fill_up);
    let mut editor = mounts.connect();
    assert_has(
        editor.call("session/new", json!({"cwd": world.workspace, "mcpServers": []})).unwrap_err(),
        "disk is full",
    );
    mounts.shell(make_room);
    editor.new_session();

    world.model.script([say("busy").with(bash("touch never")).then(Then::FinishAfter(gate.clone()))]);
    let prompt = editor.begin("one");
    editor.until_text("busy");
    mounts.shell(fill_up);
    gate.open();
    assert_has(editor.response(&prompt).unwrap_err(), "disk is full");
    assert_has(editor.prompt_error("refused"), "disk is full");
    assert_has(mounts.shell(&format!("'{}' sessions list", binary())), &editor.session);

    mounts.shell(make_room);
    world.model.expect_reset();
    assert_eq!(editor.prompt("two"), "end_turn");
    let said = world.model.last().user_texts().concat();
    assert!(said.starts_with("one") && said.ends_with("two") && !said.contains("refused"), "{said}");
    assert!(!world.has("never"));
    assert_lacks(mounts.shell(&format!("'{}' doctor", binary())), "set-aside");
}

#[test]
fn copies_for_undo_never_take_a_disks_last_room() {
    let world = World::new();
    let Some(mounts) = Mounts::new(&world, "mount -t tmpfs -o size=64m none $DATA") else { return };
    world.write("a", "old");
    let mut editor = mounts.connect();
    editor.new_session();
    world.result_of(&mut editor, edit("a", "old", "new"));
    assert_has(editor.text(), "nearly full");
    assert_eq!(world.read("a"), "new");
}

#[test]
fn a_full_workspace_costs_no_file() {
    let world = World::new();
    let Some(mounts) = Mounts::new(&world, "mkdir small; mount -t tmpfs -o size=64k none small") else { return };
    mounts.shell("echo old > small/a; cat /dev/zero > small/filler");
    let mut editor = mounts.connect();
    editor.new_session();
    assert_has(world.result_of(&mut editor, edit("small/a", "old", &"new".repeat(5000))), "No space left");
    assert_eq!(mounts.shell("cat small/a; ls -A small"), "old\na\nfiller\n");
}

#[test]
fn on_a_network_file_system_there_is_no_wal() {
    let world = World::new();
    world.write("a", "old");
    let mut editor = world.editor();
    editor.prompt("only in the WAL");
    let session = editor.session.clone();
    drop(editor);
    let mount = "command -v bindfs >/dev/null; mv $DATA ~/server; mkdir $DATA; bindfs --no-allow-other ~/server $DATA; \
                 trap 'umount -l $DATA' EXIT";
    let Some(mounts) = Mounts::new(&world, mount) else { return };

    side_by_side(0..4, |number| {
        let mut editor = mounts.connect();
        editor.new_session();
        assert_eq!(editor.prompt(&format!("I am {number}")), "end_turn");
    });
    let mut editor = mounts.connect();
    editor.load(&session);
    world.model.script([edit("a", "old", "new")]);
    editor.prompt("edit");
    editor.prompt("/undo");
    assert_eq!(world.read("a"), "old");
    drop((editor, mounts));

    // The machine that serves the files sees a local disk, and must leave them as they are.
    world.shell("rmdir ~/.local/share/sculler; mv ~/server ~/.local/share/sculler");
    assert_eq!(world.run(&["sessions", "list"]).stdout.lines().count(), 5);
    for path in [database(&world), data(&world).join("undo/undo.db")] {
        assert_eq!(column::<String>(&sound_copy(&path).0, "PRAGMA journal_mode"), ["delete"]);
    }
}
