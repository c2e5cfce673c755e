//! Stores that earlier and later versions of Sculler wrote.

use std::fs;

use super::*;

const VERSIONS: [&str; 2] = ["v1", "v2"];

/// A world with the fixture's store and files, as if its project had always been in this world's workspace.
fn restored(version: &str) -> (World, String) {
    let world = World::with(json!({"permission": {"bash": {"sort *": "ask"}}}));
    world.model.allow_resets();
    world.copy_fixture(&format!("stores/{version}/data"), "~/.local/share/sculler");
    world.copy_fixture(&format!("stores/{version}/project"), ".");
    let db = Connection::open(database(&world)).unwrap();
    for (table, field) in [("sessions", "cwd"), ("sessions", "state"), ("records", "body"), ("approvals", "project")] {
        let moved = format!("UPDATE {table} SET {field} = replace({field}, '/srv/project', ?)");
        db.execute(&moved, [world.workspace.to_str()]).unwrap();
    }
    assert_eq!(format!("v{}", column::<u32>(&db, "PRAGMA user_version")[0]), version.trim_start_matches("undo-"));
    let session = column(&db, "SELECT id FROM sessions WHERE parent IS NULL").pop().unwrap();
    (world, session)
}

fn schema(path: &Path) -> Vec<String> {
    let (db, _folder) = sound_copy(path);
    let all = "SELECT name || ' ' || ifnull(sql, '') FROM sqlite_schema UNION SELECT 'version ' || user_version FROM pragma_user_version";
    column(&db, all)
}

#[test]
fn each_stored_format_opens_whole_and_goes_on() {
    side_by_side(VERSIONS, |version| {
        let (world, session) = restored(version);
        let (db, _folder) = sound_copy(&database(&world));
        let sessions = column::<String>(&db, "SELECT id FROM sessions");
        assert_eq!(sessions.len(), 2);
        for id in sessions {
            let own = format!("SELECT body FROM records JOIN sessions ON session = key WHERE id = '{id}' ORDER BY seq");
            let stored: Value = column::<String>(&db, &own).iter().map(|body| body.parse::<Value>().unwrap()).collect();
            assert_eq!(world.run(&["sessions", "export", &id]).stdout.parse::<Value>().unwrap()["records"], stored);
        }

        let mut editor = world.connect(json!({}));
        editor.load(&session);
        assert_has(editor.chunks("user_message_chunk"), "Tidy the fruit list");
        assert_has(editor.text(), "The list is tidy.");
        assert_eq!(editor.updates("plan").last().unwrap()["entries"][0]["content"], "Sort the list");
        assert_has(world.result_of(&mut editor, bash("sort fruit.txt")), "cherry");
        let request = world.model.last();
        for words in ["The user keeps a fruit list", "effect is unknown", "Then count the lines"] {
            assert!(request.mentions(words), "{version}: {words}");
        }
        assert!(editor.asks().is_empty());

        let child = column::<String>(&db, "SELECT id FROM sessions WHERE parent NOT NULL").remove(0);
        assert_has(world.result_of(&mut editor, task("explore", "More?", json!({"task_id": child}))), "completed");
        assert!(
            world
                .model
                .requests()
                .iter()
                .any(|request| request.last_said().ends_with("More?") && request.mentions("Two files."))
        );
    });
}

#[test]
fn changes_in_a_stored_session_can_be_undone_and_recovered() {
    let (world, _) = restored("v2");
    assert_eq!(world.run(&["recover", "1"]).stdout, "A draft that is undone.\n");
    assert_has(world.run(&["diff"]).stdout, "+cherry");
    assert_has(world.run(&["rewind", "1", "--yes"]).stdout, "Restored");
    assert_eq!(world.read("fruit.txt"), "banana\napple\ncheery\n");
    assert_eq!((world.read("old.txt").as_str(), world.has("sorted.txt")), ("Out of date.\n", false));
    assert_eq!(world.run(&["redo"]).code, 0);
    assert_eq!((world.read("sorted.txt").as_str(), world.has("old.txt")), ("apple\nbanana\ncherry\n", false));
}

#[test]
#[cfg(target_os = "linux")]
fn attributes_in_a_stored_undo_store_are_restored() {
    let (world, _) = restored("undo-v2");
    let path = world.workspace.join("old.txt");
    let undo_store = Connection::open(data(&world).join("undo/undo.db")).unwrap();
    assert_eq!(column::<u32>(&undo_store, "PRAGMA user_version"), [2]);
    undo_store.execute("UPDATE attributes SET path = ?", [path.to_str()]).unwrap();
    assert_eq!(world.run(&["undo"]).code, 0);
    assert_eq!(world.read("old.txt"), "Out of date.\n");
    let mut value = [0; 16];
    let size = rustix::fs::getxattr(&path, "user.origin", &mut value[..]).unwrap();
    assert_eq!(&value[..size], b"fixture");
}

#[test]
fn an_upgraded_schema_equals_a_fresh_one() {
    let schemas = |world: &World| {
        assert_eq!((world.run(&["sessions", "list"]).code, world.run(&["gc"]).code), (0, 0));
        [database(world), data(world).join("undo/undo.db")].map(|path| schema(&path))
    };
    let fresh = schemas(&World::new());
    VERSIONS.iter().for_each(|version| assert_eq!(schemas(&restored(version).0), fresh));
}

#[test]
fn a_failed_migration_changes_nothing() {
    let (world, _) = restored("v1");
    // The step's first statement succeeds, and its second meets this name.
    Connection::open(database(&world)).unwrap().execute_batch("CREATE TABLE records_by_kind (x)").unwrap();
    let before = (fs::read(database(&world)).unwrap(), schema(&database(&world)));
    assert_has(world.run(&["run", "hi"]).stderr, "records_by_kind");
    assert!((fs::read(database(&world)).unwrap(), schema(&database(&world))) == before);
}

#[test]
fn a_newer_format_is_refused_and_left_as_it_is_with_its_wal() {
    let (world, _) = restored("v2");
    let paths = [database(&world), data(&world).join("undo/undo.db")];
    for path in &paths {
        let db = Connection::open(path).unwrap();
        db.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
        db.pragma_update(None, "user_version", 999).unwrap();
    }
    let bytes = || paths.clone().map(|path| ["db", "db-wal"].map(|end| fs::read(path.with_extension(end)).unwrap()));
    let before = bytes();
    for command in [&["run", "hi"][..], &["sessions", "delete", "--older-than", "0"], &["gc"], &["doctor"]] {
        let printed = world.run(command);
        assert_has(printed.stdout + &printed.stderr, "newer Sculler (format 999)");
    }
    assert!(bytes() == before && !before[0][1].is_empty());
}

#[test]
fn a_running_process_stops_writing_once_another_has_upgraded_the_store() {
    let world = World::new();
    let mut editor = world.editor();
    editor.prompt("one");
    let db = Connection::open(database(&world)).unwrap();
    db.pragma_update(None, "user_version", 999).unwrap();
    assert_has(editor.prompt_error("two"), "newer Sculler");
    assert_eq!(column::<u32>(&db, "SELECT count(*) FROM inbox"), [0]);
}
