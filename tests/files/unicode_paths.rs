//! A path that differs from a real one only in Unicode form or invisible characters.

use crate::files::{read, write};
use crate::support::*;

fn apply_patch(sections: &str) -> Reply {
    call("apply_patch", json!({"patchText": format!("*** Begin Patch\n{sections}\n*** End Patch")}))
}

#[test]
fn every_tool_resolves_the_only_variant() {
    let cases = [
        ("cafe\u{301}", "caf\u{e9}"),
        ("caf\u{e9}", "cafe\u{301}"),
        ("9.41\u{202f}AM", "9.41 AM"),
        ("a b", "a\u{a0}b"),
        ("ab", "a\u{200b}b\u{200e}"),
    ];
    for (stored, typed) in cases {
        let world = World::new();
        let stored_file = format!("{stored}/{stored}.txt");
        let typed_file = format!("{typed}/{typed}.txt");
        world.write(&stored_file, "one\n");
        let mut editor = world.editor();
        let mut run = |reply| world.result_of(&mut editor, reply);
        assert_has(run(write(&typed_file, "lost\n")), "not seen");
        assert_has(run(read(&typed_file)), "1: one");
        assert_has(run(call("grep", json!({"pattern": "one", "path": typed}))), &stored_file);
        assert_eq!(run(call("glob", json!({"pattern": format!("{typed}/*.txt")}))), stored_file);
        assert_has(run(call("list", json!({"path": typed}))), &format!("  {stored}.txt"));
        assert_has(run(call("bash", json!({"command": "cat *", "workdir": typed}))), "one");
        assert_has(run(edit(&typed_file, "one", "two")), &stored_file);
        assert_eq!(run(write(&typed_file, "three\n")), format!("Replaced {stored_file}."));
        run(write(&format!("{typed}/new.txt"), "new"));
        assert_eq!([world.read(&stored_file), world.read(&format!("{stored}/new.txt"))], ["three\n", "new"]);
        assert!(!world.has(typed));
    }
}

#[test]
fn an_ambiguous_name_is_an_error_and_an_exact_one_is_not() {
    let world = World::new();
    world.write("a\u{a0}b", "first");
    world.write("a\u{202f}b", "second");
    let mut editor = world.editor();
    for reply in [read("a b"), write("a b", "third"), edit("a b", "", "third")] {
        assert_has(world.result_of(&mut editor, reply), r#""a\u00a0b", "a\u202fb""#);
    }
    assert!(!world.has("a b"));
    assert_has(world.result_of(&mut editor, read("a\u{202f}b")), "second");
}

#[test]
fn rules_apply_to_the_resolved_file() {
    let world = World::with(json!({"permission": {"read": {"caf\u{e9}/*": "deny"}}}));
    for path in [".env", "cafe\u{301}/key", "../outside/key"] {
        world.write(path, "dummy-secret");
    }
    world.link("../outside", "my\u{a0}link");
    let mut editor = world.editor();
    for path in ["caf\u{e9}/key", "cafe\u{301}/key"] {
        assert_has(world.result_of(&mut editor, read(path)), "Denied");
    }
    for path in [".e\u{200b}nv", "my link/key"] {
        editor.answers.push_back(choose("reject"));
        assert_has(world.result_of(&mut editor, read(path)), "refused");
    }
}

#[test]
fn a_patch_deletes_a_link_and_not_its_target() {
    let world = World::with(json!({"agent": {"build": {"toolset": ["apply_patch"]}}}));
    world.write("targe\u{301}t", "kept\n");
    world.link("targe\u{301}t", "my\u{a0}link");
    let mut editor = world.editor();
    world.result_of(&mut editor, apply_patch("*** Delete File: my link"));
    assert!(!world.workspace.join("my\u{a0}link").is_symlink());
    let rename = apply_patch("*** Update File: targe\u{301}t\n*** Move to: targ\u{e9}t");
    assert_has(world.result_of(&mut editor, rename), "differ only in Unicode form");
    assert_eq!(world.read("targe\u{301}t"), "kept\n");
}

#[test]
fn a_mention_attaches_the_variant() {
    let world = World::new();
    world.write("cafe\u{301}.txt", "attached text");
    world.editor().prompt("see @caf\u{e9}.txt");
    assert!(world.model.last().mentions("attached text"));
}
