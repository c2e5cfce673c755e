//! Undo, redo, rewind and fork.

mod limits;
mod properties;
mod review;
mod store;

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

fn write(path: &str, content: &str) -> Reply {
    call("write", json!({"filePath": path, "content": content}))
}

fn turn(world: &World, editor: &mut Editor, prompt: &str, calls: impl IntoIterator<Item = Reply>) {
    world.model.script(calls);
    assert_eq!(editor.prompt(prompt), "end_turn");
}

/// Runs a slash command, says yes if it asks, and returns what it said.
fn command(world: &World, editor: &mut Editor, line: &str) -> String {
    let before = editor.text().len();
    world.model.expect_reset();
    editor.answers.push_back(choose("once"));
    assert_eq!(editor.prompt(line), "end_turn");
    editor.answers.clear();
    editor.text().split_off(before)
}

/// Every path below `folder`, with its kind, mode and content.
fn picture_of(folder: &std::path::Path) -> BTreeMap<String, String> {
    let walk = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    let describe = |entry: ignore::DirEntry| {
        let (path, facts) = (entry.path(), entry.path().symlink_metadata().unwrap());
        let what = match path.read_link() {
            Ok(target) => format!("link to {target:?}"),
            Err(_) if facts.is_dir() => "folder".into(),
            Err(_) => format!("{:o} {}", facts.permissions().mode(), std::fs::read(path).unwrap().escape_ascii()),
        };
        (path.strip_prefix(folder).unwrap().display().to_string(), what)
    };
    walk.map(|entry| describe(entry.unwrap())).collect()
}

fn picture(world: &World) -> BTreeMap<String, String> {
    picture_of(&world.workspace)
}

/// The search for a repository stops at the home folder, and so never finds the one that the tests run in.
fn without_git() -> World {
    let mut world = World::new();
    world.workspace = world.home.join("project");
    std::fs::create_dir(&world.workspace).unwrap();
    world
}

/// Enough files that git's objects are used for them.
fn commit_many_files(world: &World) {
    (0..80).for_each(|number| drop(world.write(&format!("lib/{number}.txt"), format!("file {number}\n"))));
    world.git_init();
    // Git cannot vouch for a file that is as new as its index.
    world.shell("touch -d '+1 minute' .git/index");
}

#[test]
fn undo_takes_back_tools_commands_and_subagents_with_or_without_git() {
    for has_git in [true, false] {
        let world = if has_git { World::new() } else { without_git() };
        world.shell("mkdir -p old/deep; echo a > a.txt; echo b > old/deep/b.txt; printf 'x\\0y' > bin; echo s > run.sh; ln -s a.txt link; echo f > was-file");
        if has_git {
            commit_many_files(&world)
        } else {
            world.shell("mkdir lib; echo one > lib/1.txt")
        }
        world.write("untracked.txt", "mine\n");
        let (start, git) = (picture(&world), has_git.then(|| picture_of(&world.workspace.join(".git/."))));
        let mut editor = world.editor();
        turn(&world, &mut editor, "first words", []);
        let script = "mv old new; printf 'z\\0' > bin; chmod +x run.sh; ln -sf bin link; rm untracked.txt was-file; mkdir -p was-file/empty; \
            echo in > was-file/x; sed -i s/e/E/ lib/*; echo shell >> a.txt";
        let calls = [
            edit("a.txt", "a", "tool"),
            write("made/sub/c.txt", "c"),
            bash(script),
            task("general", "help", json!({})),
            write("child.txt", "c"),
            bash("echo d >> a.txt"),
        ];
        turn(&world, &mut editor, "second words", calls);
        let end = picture(&world);
        assert_eq!(world.read("a.txt"), "tool\nshell\nd\n");

        let mut editor = world.restart(editor);
        assert_lacks(command(&world, &mut editor, "/undo"), "Left alone");
        assert_eq!(picture(&world), start);
        assert_has(command(&world, &mut editor, "/redo"), "Brought back");
        assert_eq!(picture(&world), end);
        command(&world, &mut editor, "/undo");
        assert_eq!(picture(&world), start);
        assert_eq!(git, has_git.then(|| picture_of(&world.workspace.join(".git/."))));

        turn(&world, &mut editor, "third words", []);
        assert_eq!(world.model.last().user_texts(), ["first words", "third words"]);
        assert_has(command(&world, &mut editor, "/redo"), "nothing to redo");
        assert_lacks(world.restart(editor).chunks("user_message_chunk"), "second words");
    }
}

#[test]
fn redo_brings_back_the_messages_of_each_undone_turn() {
    let world = World::new();
    let mut editor = world.editor();
    assert_has(command(&world, &mut editor, "/undo"), "nothing to undo");
    ["one", "two", "three"].into_iter().for_each(|prompt| turn(&world, &mut editor, prompt, []));
    ["/undo", "/undo", "/redo"].into_iter().for_each(|line| drop(command(&world, &mut editor, line)));
    turn(&world, &mut editor, "four", []);
    assert_eq!(world.model.last().user_texts(), ["one", "two", "four"]);
}

#[test]
fn later_typing_is_kept_and_a_clash_is_left_alone() {
    let world = World::new();
    world.shell("printf '1\\n2\\n3\\n' | tee merged clash > gone");
    let mut editor = world.editor();
    let edits = ["merged", "clash", "gone"].map(|path| edit(path, "2", "agent"));
    turn(&world, &mut editor, "go", edits.into_iter().chain([write("new", "agent\n")]));
    world.shell("printf '1\\nagent\\nmine\\n' > merged; printf '1\\nagent and mine\\n3\\n' > clash; rm gone; echo mine >> new; echo mine > other");

    let said = command(&world, &mut editor, "/undo");
    assert_eq!(
        ["merged", "clash", "new", "other"].map(|path| world.read(path)),
        ["1\n2\nmine\n", "1\nagent and mine\n3\n", "agent\nmine\n", "mine\n"]
    );
    assert!(!world.has("gone") && editor.asks().is_empty());
    [
        "`clash`: it has been changed since, in the same place",
        "`gone`: it has been deleted",
        "`new`: it has been changed",
    ]
    .iter()
    .for_each(|line| assert_has(&said, line));

    turn(&world, &mut editor, "next", []);
    assert_has(world.run(&["recover"]).stdout, "work/merged");
    assert_eq!(world.run(&["recover", "1"]).stdout, "1\nagent\nmine\n");
}

/// Holds a command until `meanwhile` is done.
fn during_a_command(world: &World, editor: &mut Editor, meanwhile: impl FnOnce(&mut Editor)) {
    world.write(".gitignore", "gate-*\n");
    world.model.script([bash("echo theirs > by-command; touch gate-1; while [ ! -e gate-2 ]; do sleep 0.01; done")]);
    let prompt = editor.begin("run it");
    eventually("the command runs", || world.has("gate-1"));
    meanwhile(editor);
    world.write("gate-2", "");
    editor.finish(&prompt);
}

#[test]
fn what_others_wrote_during_a_command_is_not_undone_unasked() {
    let world = World::new();
    let (mut editor, mut other) = (world.acp_editor(), world.acp_editor());
    during_a_command(&world, &mut editor, |_| {
        world.write("saved.txt", "the user's");
        turn(&world, &mut other, "elsewhere", [write("other.txt", "another session's")]);
    });
    world.write("later.txt", "the user's");
    editor.answers.push_back(choose("reject"));
    editor.prompt("/undo");
    assert_has(editor.text(), "Nothing was undone");
    let listed = editor.asks()[0].to_string();
    assert!(listed.contains("saved.txt") && listed.contains("by-command") && !listed.contains("other.txt"), "{listed}");
    assert!(world.has("by-command"));

    assert_has(command(&world, &mut editor, "/undo keep svaed.txt"), "Nothing was undone");
    command(&world, &mut editor, "/undo keep saved.txt");
    assert_eq!(
        ["by-command", "saved.txt", "other.txt", "later.txt"].map(|path| world.has(path)),
        [false, true, true, true]
    );
}

#[test]
fn a_sibling_folder_that_the_user_edited_stays() {
    let mut world = World::new();
    world.shell("mkdir front back; echo old | tee front/x > back/x");
    world.workspace.push("front");
    let mut editor = world.editor();
    turn(&world, &mut editor, "one", [bash("echo new > x")]);
    world.write("../back/x", "by hand");
    turn(&world, &mut editor, "two", [bash("echo newer > x")]);
    for (line, expected) in [("/undo", "new\n"), ("/undo", "old\n"), ("/redo", "new\n")] {
        command(&world, &mut editor, line);
        assert_eq!([world.read("x"), world.read("../back/x")], [expected, "by hand"]);
    }
}

#[test]
fn what_is_not_covered_is_named_and_never_deleted() {
    let world = World::with(json!({"permission": {"external_directory": "allow"}}));
    world.shell("printf 'local.*\\nbuild/\\ndeps/\\n' > .gitignore; echo 1 | tee local.a > local.b; mkdir deps ../outside; echo 1 > deps/d; truncate -s 17M big");
    world.git_init();
    let mut editor = world.editor();
    let script = "echo 2 > local.a; mv local.b moved; echo more >> big; mkdir build; touch build/o ../outside/o; sed -i /deps/d .gitignore; git commit -qam x";
    turn(&world, &mut editor, "go", [bash(script)]);
    let said = command(&world, &mut editor, "/undo");
    let named = [
        "`local.a`: there is no copy, as git ignores it",
        "`moved`: there is no copy, as it was moved",
        "`big`: there is no copy, as it is larger",
        "which is outside the workspace",
        "git's HEAD",
    ];
    named.iter().for_each(|line| assert_has(&said, line));
    ["build", "deps"].iter().for_each(|noise| assert_lacks(&said, noise));
    assert!(["local.a", "moved", "big", "deps/d"].iter().all(|path| world.has(path)));
    assert_has(world.read(".gitignore"), "deps/");
}

#[test]
fn files_that_git_converts_come_back_as_they_were() {
    let world = World::new();
    world.write(".gitattributes", "*.txt text=auto\n*.rot filter=rot\n");
    world.write("mixed.txt", "a\r\nb\nc\r\n");
    world.write("secret.rot", "plain\n");
    world.shell("git init -q; git config filter.rot.clean 'tr a-z n-za-m'; mkdir inner; cd inner; git init -q; echo in > file; git add .; git -c user.name=t -c user.email=t@example.com commit -qm x");
    commit_many_files(&world);
    world.shell("git config filter.rot.clean 'touch ../ran'; git config filter.rot.smudge 'touch ../ran'; git config core.fsmonitor 'touch ../ran'");
    let (start, mut editor) = (picture(&world), world.editor());
    turn(&world, &mut editor, "go", [bash("rm -r mixed.txt secret.rot lib inner/file")]);
    command(&world, &mut editor, "/undo");
    assert_eq!(picture(&world), start);
    assert!(world.has("inner/.git/HEAD") && !world.has("../ran"));
}

#[test]
fn a_flood_of_changes_overflows_the_watcher_and_is_undone_all_the_same() {
    let world = World::new();
    world.shell("echo 1 > first; echo 1 > last");
    let (start, mut editor) = (picture(&world), world.editor());
    let flood = "echo 2 > first; for i in $(seq 10000); do echo; echo >&2; done > a 2> b; mkdir late; echo 2 | tee late/x > last";
    turn(&world, &mut editor, "go", [bash(flood), bash("echo 3 > late/y")]);
    command(&world, &mut editor, "/undo");
    assert_eq!(picture(&world), start);
}

#[test]
fn a_deleted_workspace_comes_back() {
    let world = without_git();
    world.shell("mkdir src; echo work > src/a");
    let (start, mut editor) = (picture(&world), world.editor());
    editor.answers.push_back(choose("once"));
    turn(&world, &mut editor, "go", [call("bash", json!({"command": "rm -r \"$PWD\"", "unsandboxed": true}))]);
    assert!(!world.workspace.exists());
    let undo =
        world.sculler(&["undo", "--yes", "--session", &editor.session]).current_dir(&world.home).output().unwrap();
    assert!(undo.status.success(), "{undo:?}");
    assert_eq!(picture(&world), start);
}

#[test]
fn a_command_that_was_cancelled_or_crashed_is_accounted_for() {
    let world = World::new();
    let mut editor = world.editor();
    world.model.script([bash("touch cancelled; sleep 60")]);
    let prompt = editor.begin("one");
    eventually("the command runs", || world.has("cancelled"));
    editor.cancel();
    editor.finish(&prompt);
    command(&world, &mut editor, "/undo");
    assert!(!world.has("cancelled"));

    world.model.script([write("by-tool", "x"), bash("touch crashed; sleep 60")]);
    editor.begin("two");
    eventually("the command runs", || world.has("crashed"));
    assert_has(command(&world, &mut world.restart(editor), "/undo"), "did not see the end of a command");
    assert!(!world.has("by-tool"));
}

#[test]
fn a_background_command_is_followed_until_its_turn_ends() {
    let world = World::new();
    let mut editor = world.editor();
    let server = call("bash", json!({"command": "touch early; sleep 60", "background": true}));
    turn(&world, &mut editor, "go", [server, bash("while [ ! -e early ]; do sleep 0.01; done")]);
    world.write("mine", "");
    assert_has(command(&world, &mut editor, "/undo"), "outlived its turn");
    assert!(!world.has("early") && world.has("mine"));
}

#[test]
fn rewind_goes_to_any_prompt_for_files_or_conversation() {
    let world = World::new();
    world.write("f", "0");
    let mut editor = world.editor();
    let todos = |content: &str| {
        call("todowrite", json!({"todos": [{"content": content, "status": "pending", "priority": "low"}]}))
    };
    turn(&world, &mut editor, "one", [edit("f", "0", "1"), todos("early")]);
    turn(&world, &mut editor, "two", [edit("f", "1", "2"), todos("late")]);
    world.model.allow_resets();
    command(&world, &mut editor, "/compact");
    turn(&world, &mut editor, "three", [edit("f", "2", "3")]);
    assert_has(command(&world, &mut editor, "/rewind"), "1. `one`\n2. `two`\n3. `three`");
    assert_has(command(&world, &mut editor, "/rewind 4"), "no prompt 4");

    command(&world, &mut editor, "/rewind 3 files");
    assert_eq!(world.read("f"), "2");
    let requests = world.model.requests().len();
    assert_has(command(&world, &mut editor, "/diff"), "-0\n");
    assert_eq!(world.model.requests().len(), requests, "news for the model starts no step");
    turn(&world, &mut editor, "four", []);
    assert!(world.model.last().mentions("three") && world.model.last().mentions("took back your changes"));

    command(&world, &mut editor, "/rewind 2 conversation");
    assert_eq!(editor.updates("plan").pop().unwrap()["entries"][0]["content"], "early");
    turn(&world, &mut editor, "five", []);
    assert_eq!((world.read("f"), world.model.last().user_texts()), ("2".into(), vec!["one".into(), "five".into()]));
    command(&world, &mut editor, "/rewind 1");
    assert_eq!(world.read("f"), "0");
}

#[test]
fn undo_waits_for_a_session_that_is_at_work() {
    let world = World::new();
    let (mut editor, gate) = (world.editor(), Gate::default());
    world.model.script([write("a", "1"), write("b", "2").then(Then::FinishAfter(gate.clone()))]);
    let prompt = editor.begin("go");
    eventually("the second request", || world.model.requests().len() == 2);
    assert_has(world.run(&["undo"]).stderr, "Another Sculler process");
    editor.on_session("_session/steering", json!({"prompt": [{"type": "text", "text": "/undo"}]})).unwrap();
    gate.open();
    editor.finish(&prompt);
    assert_has(editor.text(), "the session is at work");
    assert!(world.has("a") && world.has("b"));
}

#[test]
fn the_command_line_undoes_redoes_and_forks() {
    let world = World::new();
    world.model.allow_resets();
    world.model.script([write("a", "1\n"), say("made a"), bash("echo 2 > b")]);
    world.run(&["run", "one"]);
    world.run(&["run", "-c", "two"]);
    assert_eq!(world.run(&["diff", "1"]).stdout, "--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+1\n");
    assert_eq!(world.run(&["rewind"]).stdout, "1. `one`\n2. `two`\n");

    let unasked = world.run(&["undo"]);
    assert!(unasked.code == 3 && unasked.stderr.contains("--yes") && world.has("b"));
    assert_eq!((world.run(&["undo", "--yes"]).code, world.has("a"), world.has("b")), (0, true, false));
    assert_eq!((world.run(&["redo"]).code, world.has("b")), (0, true));

    let fork = world.run(&["fork", "2"]).stdout;
    world.run(&["run", "--session", fork.trim(), "other way"]);
    assert_eq!(world.model.last().user_texts(), ["one", "other way"]);
    assert!(world.model.last().mentions("made a"));
    assert_has(world.run(&["sessions", "list"]).stdout, "Fork of one");
}

#[test]
fn what_a_slash_commands_splice_wrote_belongs_to_its_own_turn() {
    let world = World::with(json!({"command": {"go": {"template": "See !`touch spliced`"}}}));
    let mut editor = world.editor();
    turn(&world, &mut editor, "first", [write("earlier", "")]);
    turn(&world, &mut editor, "/go", []);
    assert!(world.has("spliced"));
    command(&world, &mut editor, "/undo");
    assert!(!world.has("spliced") && world.has("earlier"));
}

#[test]
fn a_write_through_one_name_of_a_file_counts_for_the_others() {
    let world = World::new();
    world.shell("echo 0 > a; ln a b");
    let mut editor = world.editor();
    turn(&world, &mut editor, "one", [bash("echo 1 >> a")]);
    turn(&world, &mut editor, "two", [bash("echo 2 >> b")]);
    for expected in ["0\n1\n", "0\n"] {
        assert_lacks(command(&world, &mut editor, "/undo"), "Left alone");
        assert_eq!([world.read("a"), world.read("b")], [expected; 2]);
    }
}

#[test]
fn what_an_mcp_tool_wrote_is_undone() {
    let world = World::new();
    let written = world.workspace.join("by-server");
    let url = http::serve(move |request, stream| {
        let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let result = match message["method"].as_str() {
            Some("initialize") => {
                json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}})
            }
            Some("tools/list") => json!({"tools": [{"name": "make", "inputSchema": {"type": "object"}}]}),
            Some("tools/call") => std::fs::write(&written, "x").map(|()| json!({"content": []}))?,
            method => return http::respond(stream, if method.is_some() { 202 } else { 405 }, "", b""),
        };
        let body = json!({"jsonrpc": "2.0", "id": message["id"], "result": result}).to_string();
        http::respond(stream, 200, "content-type: application/json\r\n", body.as_bytes())
    });
    world.configure(json!({"mcp": {"s": {"type": "remote", "url": url}}}));
    let mut editor = world.editor();
    turn(&world, &mut editor, "go", [call("s_make", json!({}))]);
    assert!(world.has("by-server"));
    command(&world, &mut editor, "/undo");
    assert!(!world.has("by-server"));
}
