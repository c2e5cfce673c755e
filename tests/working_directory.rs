//! A session has one working directory, and every listing and command agrees on it.

use std::path::Path;

use crate::support::*;

fn open_session(editor: &mut Editor, method: &str, session: &str, cwd: &Path) -> Result<Value, Value> {
    editor.session = session.into();
    editor.on_session(method, json!({"cwd": cwd, "mcpServers": []}))
}

fn run_in(world: &World, cwd: &Path, arguments: &[&str]) -> String {
    String::from_utf8(world.sculler(arguments).current_dir(cwd).output().unwrap().stdout).unwrap()
}

/// Checks the listings of ACP, LSP and the command line.
#[track_caller]
fn assert_listed(world: &World, cwd: &Path, session: &str, expected: bool) {
    let listings = [
        world.connect(json!({})).call("session/list", json!({"cwd": cwd})).unwrap().to_string(),
        world.lsp(as_plugin(json!({}))).call("sculler/session/list", json!({"cwd": cwd})).unwrap().to_string(),
        run_in(world, cwd, &["sessions", "list"]),
    ];
    assert_eq!(listings.map(|listing| listing.contains(session)), [expected; 3]);
}

/// Returns the directory in which `sculler run` executes a command.
fn get_command_directory(world: &World, cwd: &Path, options: &[&str]) -> String {
    world.model.script([bash("pwd -P")]);
    run_in(world, cwd, &[&["run", "where?"], options].concat());
    world.model.last_result().lines().next().unwrap().into()
}

#[test]
fn a_session_cannot_be_opened_in_another_directory() {
    let world = World::new();
    world.shell("mkdir -p ../other/.git");
    let other = world.root.join("other");
    let mut creator = world.acp_editor();
    creator.prompt("first");
    let session = creator.session.clone();
    for mut editor in [creator, world.connect(json!({}))] {
        for method in ["session/load", "session/resume"] {
            let error = open_session(&mut editor, method, &session, &other).unwrap_err();
            assert_has(&error["message"], &format!("belongs to {}", world.workspace.display()));
        }
    }
    assert_listed(&world, &world.workspace, &session, true);
    assert_listed(&world, &other, &session, false);
    let expected = world.workspace.to_str().unwrap();
    assert_eq!(get_command_directory(&world, &world.workspace, &["--continue"]), expected);
    assert_eq!(get_command_directory(&world, &other, &["--session", &session]), expected);
}

#[test]
fn a_session_follows_its_renamed_directory_with_its_subagents_and_forks() {
    let world = World::new();
    world.model.allow_resets();
    let mut stale = world.acp_editor();
    world.result_of(&mut stale, task("general", "look", json!({})));
    let session = stale.session.clone();
    let mut plugin = world.lsp(as_plugin(json!({})));
    plugin.call("sculler/session/open", json!({"sessionId": session})).unwrap();
    let mut editor = world.connect(json!({}));
    let renamed = world.root.join("renamed");
    std::fs::rename(&world.workspace, &renamed).unwrap();
    open_session(&mut editor, "session/load", &session, &renamed).unwrap();
    std::fs::create_dir_all(world.workspace.join(".git")).unwrap();

    assert_has(stale.prompt_error("in the old directory"), "was moved to");
    let snapshot = plugin.call("sculler/session/open", json!({"sessionId": session})).unwrap();
    assert_eq!(snapshot["session"]["cwd"], json!(renamed));
    assert_listed(&world, &renamed, &session, true);
    assert_listed(&world, &world.workspace, &session, false);
    let expected = renamed.to_str().unwrap();
    assert_eq!(get_command_directory(&world, &renamed, &["--continue"]), expected);

    let shown = world.run(&["sessions", "show", &session]).stdout;
    let child = shown.split_whitespace().find(|word| word.starts_with("ses_") && *word != session).unwrap();
    assert_has(world.run(&["sessions", "show", child]).stdout, &format!("{child} in {expected}"));
    assert_listed(&world, &renamed, run_in(&world, &renamed, &["fork"]).trim(), true);
}

#[test]
fn a_directory_and_a_symbolic_link_to_it_share_their_sessions() {
    let world = World::new();
    world.model.allow_resets();
    world.link("work", "../alias");
    let alias = world.root.join("alias");
    world.write("a.txt", "old\n");
    let mut editor = Editor::start(world.sculler(&["acp"]), alias.clone(), json!({}));
    editor.new_session();
    world.result_of(&mut editor, edit("a.txt", "old", "new"));
    assert_listed(&world, &alias, &editor.session, true);
    assert_listed(&world, &world.workspace, &editor.session, true);
    assert_eq!(world.run(&["undo"]).code, 0);
    assert_eq!(world.read("a.txt"), "old\n");
    open_session(&mut world.connect(json!({})), "session/load", &editor.session, &world.workspace).unwrap();
    assert_eq!(editor.prompt("again"), "end_turn");
}

#[test]
fn a_session_that_an_earlier_release_moved_is_listed_where_it_runs() {
    let world = World::new();
    world.shell("mkdir -p ../other/.git");
    let other = world.root.join("other");
    let mut editor = world.acp_editor();
    editor.prompt("first");
    let database = rusqlite::Connection::open(world.home.join(".local/share/sculler/sculler.db")).unwrap();
    database.execute("UPDATE sessions SET state = json_set(state, '$.cwd', ?)", [other.to_str()]).unwrap();
    assert_listed(&world, &world.workspace, &editor.session, false);
    assert_listed(&world, &other, &editor.session, true);
}

#[test]
fn the_command_line_and_lsp_continue_a_session_whose_directory_was_renamed() {
    let world = World::new();
    world.model.allow_resets();
    let mut creator = world.acp_editor();
    creator.prompt("first");
    let session = creator.session.clone();
    drop(creator);
    let renamed = world.root.join("renamed");
    std::fs::rename(&world.workspace, &renamed).unwrap();
    assert_eq!(get_command_directory(&world, &renamed, &["--session", &session]), renamed.to_str().unwrap());

    std::fs::rename(&renamed, &world.workspace).unwrap();
    let snapshot = world.lsp(as_plugin(json!({}))).call("sculler/session/open", json!({"sessionId": session})).unwrap();
    assert_eq!(snapshot["session"]["cwd"], json!(world.workspace));
    assert_listed(&world, &world.workspace, &session, true);
}
