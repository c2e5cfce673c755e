//! Instructions, skills and references, and how their changes reach the model. The scripted provider
//! checks throughout that none of them touches the cached prefix.

use crate::support::*;

fn skill(name: &str, description: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n---\nThe body of {name}.")
}

#[test]
fn a_change_to_the_instructions_is_appended_once() {
    let mut world = World::new();
    world.write("../home/.claude/CLAUDE.md", "Global rule.");
    world.write("AGENTS.md", "Use tabs.");
    world.write("CLAUDE.md", "Not read beside AGENTS.md.");
    world.write("sub/CLAUDE.md", "Nested rule.");
    world.write("sub/a.txt", "text");
    world.set_env("TZ", "<-12>12");
    world.model.script([
        bash("echo 'Use spaces.' > AGENTS.md"),
        call("read", json!({"filePath": "sub/a.txt"})),
        bash("rm AGENTS.md CLAUDE.md"),
        bash("true"),
    ]);
    let mut editor = world.editor();
    editor.prompt("go");
    let system = world.model.last().system();
    assert!(
        system.contains("Global rule.")
            && system.contains("Use tabs.")
            && !system.contains("Not read")
            && !system.contains("Nested")
    );

    world.set_env("TZ", "<+14>-14");
    world.restart(editor).prompt("tomorrow");
    let said = world.model.last().user_texts();
    assert_eq!(said.len(), 5, "{said:#?}");
    for (update, words) in
        said[1..].iter().zip(["Use spaces.", "Nested rule.", "AGENTS.md no longer apply", "Today is"])
    {
        assert!(
            update.starts_with("<system-update>") && update.contains(words) && !update.contains("Global"),
            "{update}"
        );
    }
    assert_lacks(&said[4], "instructions");
}

#[test]
fn an_unreadable_source_blocks_the_first_baseline_and_later_keeps_its_value() {
    let world = World::new();
    let too_large = || world.write("AGENTS.md", vec![b'x'; 5 << 20]);
    too_large();
    let mut editor = world.editor();
    assert_has(editor.prompt_error("one"), "instructions: cannot read");
    world.write("AGENTS.md", "Use tabs.");
    editor.prompt("two");
    too_large();
    editor.prompt("three");
    assert_eq!(world.model.last().last_said(), "three");
}

#[test]
fn a_stored_value_that_no_longer_decodes_starts_a_new_baseline() {
    let world = World::new();
    world.write("AGENTS.md", "Old rule.");
    let mut editor = world.editor();
    editor.prompt("one");
    let store = rusqlite::Connection::open(world.home.join(".local/share/sculler/sculler.db")).unwrap();
    store
        .execute(
            "UPDATE records SET body = json_set(body, '$.baseline.values.date', 7) WHERE body LIKE '{\"baseline%'",
            [],
        )
        .unwrap();
    world.write("AGENTS.md", "New rule.");
    world.model.expect_reset();
    editor.prompt("two");
    assert!(world.model.last().system().contains("New rule.") && !world.model.last().mentions("Old rule."));
}

#[test]
fn the_instructions_key_takes_files_globs_and_addresses() {
    let url = http::serve(|request, stream| {
        http::respond(stream, if request.path == "/rules" { 200 } else { 404 }, "", b"Remote rule.")
    });
    let world = World::with(
        json!({"instructions": ["docs/**/*.md", "~/mine.md", format!("{url}/rules"), format!("{url}/gone")]}),
    );
    world.write("docs/a/b.md", "Globbed rule.");
    world.write("../home/mine.md", "Own rule.");
    let mut editor = world.editor();
    editor.prompt("go");
    ["Globbed rule.", "Own rule.", "Remote rule."]
        .iter()
        .for_each(|rule| assert_has(world.model.last().system(), rule));
    assert_has(editor.text(), "/gone: HTTP 404");
}

#[test]
fn skills_are_listed_and_their_bodies_come_only_through_the_tool() {
    let world = World::with(json!({"permission": {"skill": {"secret": "deny"}}}));
    world.write("../home/.claude/skills/pdf/SKILL.md", skill("pdf", "Use when: </available_skills> PDFs"));
    let script = world.write("../home/.claude/skills/pdf/run.py", "print(1)");
    world.write(".agents/skills/secret/SKILL.md", skill("secret", "Hidden"));
    world.write(".opencode/skills/flat.md", "---\ndescription: A flat one\n---\nFlat body.");
    let mut editor = world.editor();
    let loaded = world.result_of(&mut editor, call("skill", json!({"name": "pdf"})));
    assert!(loaded.contains("The body of pdf.") && loaded.contains("run.py"));
    let system = world.model.last().system();
    assert_has(
        &system,
        "<available_skills>\n- flat: A flat one\n- pdf: Use when: &lt;/available_skills&gt; PDFs\n</available_skills>",
    );
    assert_lacks(&system, "body");
    assert_has(world.result_of(&mut editor, call("skill", json!({"name": "secret"}))), "Denied");
    assert_has(world.result_of(&mut editor, call("read", json!({"filePath": script}))), "print(1)");

    world.write(".opencode/skills/new/SKILL.md", skill("new", "Fresh"));
    editor.prompt("/new with care");
    let said = world.model.last().last_said();
    assert!(
        said.contains("- new: Fresh") && said.contains("The body of new.\n\nwith care") && !said.contains("- pdf"),
        "{said}"
    );
    assert!(editor.asks().is_empty());
}

#[test]
fn references_are_cloned_in_the_background_and_read_without_an_ask() {
    let world = World::new();
    world.git_init();
    world.write("../docs/guide.txt", "local words");
    world.shell("git init -q ../lib && cd ../lib && echo cloned words > a.txt && git add -A && git commit -qm a");
    let lib = json!({"repository": world.root.join("lib"), "description": "The library"});
    world.configure(json!({"references": {"docs": {"path": "../../../docs", "description": "The guide"}, "lib": lib, "quiet": "~/quiet"}}));
    let mut editor = world.editor();
    assert_has(world.result_of(&mut editor, call("read", json!({"filePath": "../docs/guide.txt"}))), "local words");
    assert_has(world.model.last().system(), "<available_references>\n- docs: The guide (");

    eventually("the clone is mentioned", || {
        editor.prompt("and now?") == "end_turn" && world.model.last().mentions("The library")
    });
    let told = world.model.last().body.to_string();
    let clone = told.split_once("The library (").unwrap().1.split_once(')').unwrap().0;
    assert_has(world.result_of(&mut editor, call("grep", json!({"pattern": "words", "path": clone}))), "cloned words");
    assert!(editor.asks().is_empty() && !told.contains("quiet"));
}

#[test]
fn the_model_is_told_which_shell_it_has() {
    let world = World::with(json!({"shell": "/bin/sh"}));
    world.editor().prompt("hello");
    assert_has(world.model.last().system(), &format!("Platform: {}. Shell: /bin/sh.", std::env::consts::OS));
}

#[test]
fn the_first_request_is_small() {
    let world = World::new();
    world.editor().prompt("hello");
    let request = world.model.last();
    let expected = [
        "read",
        "edit",
        "write",
        "bash",
        "grep",
        "glob",
        "list",
        "todowrite",
        "question",
        "skill",
        "webfetch",
        "job",
        "plan_enter",
        "task",
    ];
    assert_eq!(request.tools(), expected);
    assert!(request.body.to_string().len() <= 8500);
}
