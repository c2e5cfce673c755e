//! Matching, patches, and the promise that bytes outside an edit never change.

use std::cell::RefCell;
use std::os::unix::fs::PermissionsExt;

use encoding_rs::{SHIFT_JIS, WINDOWS_1252};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;

use crate::files::{read, write};
use crate::support::*;

fn patch(body: &str) -> Reply {
    call("apply_patch", json!({"patchText": format!("*** Begin Patch\n{body}\n*** End Patch")}))
}

fn update(hunks: &str) -> Reply {
    patch(&format!("*** Update File: f\n{hunks}"))
}

fn with_model(id: &str, mut config: Value) -> World {
    config["model"] = format!("mock/{id}").into();
    config["provider"] = json!({"mock": {"models": {id: {"limit": {"context": 1_000_000, "output": 8000}}}}});
    World::with(config)
}

fn patching(config: Value) -> World {
    with_model("gpt-5", config)
}

fn bytes_of(world: &World, path: &str) -> Vec<u8> {
    std::fs::read(world.workspace.join(path)).unwrap()
}

/// Each case is the file `f`, a call, the file afterwards, and a part of what the model is told.
fn check(world: &World, cases: impl IntoIterator<Item = (&'static str, Reply, &'static str, &'static str)>) {
    let mut editor = world.editor();
    for (before, reply, after, told) in cases {
        world.write("f", before);
        let result = world.result_of(&mut editor, reply);
        assert_eq!(world.read("f"), after, "from {before:?}: {result}");
        assert_has(&result, told);
        assert!(told != "Edited" || !result.contains("inexact"), "from {before:?}: {result}");
    }
}

#[test]
fn an_inexact_edit_is_fitted_to_the_file() {
    let cases = [
        (
            "        x = 1\n",
            "    x = 1",
            "    if y:\n        x = 2",
            "        if y:\n            x = 2\n",
            "re-indented",
        ),
        ("        a\n        b\n", "    a\n    b\n", "    a\n\n    c\n", "        a\n\n        c\n", "re-indented"),
        ("        a\nb\n", "    a\n", "", "b\n", "re-indented"),
        (
            "  if a:\n    b\n",
            "      if a:\n        b",
            "      if a:\n        c\n      d",
            "  if a:\n    c\n  d\n",
            "re-indented",
        ),
        ("    if a:\n        b\n", "if a:\n    b", "if a:\n    b\nc", "    if a:\n        b\n    c\n", "re-indented"),
        (
            "\tif a {\n\t\tb\n\t}\n",
            "    if a {\n        b",
            "    if a {\n        c {\n            b",
            "\tif a {\n\t\tc {\n\t\t\tb\n\t}\n",
            "re-indented",
        ),
        ("a:\n  b:\n    c\n", "\tb:\n\t\tc", "\tb:\n\t\td:\n\t\t\tc", "a:\n  b:\n    d:\n      c\n", "re-indented"),
        (
            "a:\n    b:\n        c\n",
            "a:\n  b:\n    c",
            "a:\n  b:\n    c:\n      d",
            "a:\n    b:\n        c:\n            d\n",
            "re-indented",
        ),
        ("    a  \n    b\n", "a\n    b", "a\n    c", "    a  \n    c\n", "inexact"),
        ("x(“it’s”,  1) \r\n", "x(\"it's\", 1)", "x(\"it's\", 2)", "x(“it’s”,  2) \r\n", "inexact"),
        ("a\u{a0}b\t= 1\n", "a b = 1", "a b = 2", "a\u{a0}b\t= 2\n", "inexact"),
        ("a\nb", "b\n", "c\nd\n", "a\nc\nd", "inexact"),
        ("a  b\na b\n", "a b", "c", "a  b\nc\n", "Edited"),
        ("a\rb\rc\r", "b\nc", "b\nx\nc", "a\rb\rx\rc\r", "at line 2"),
        ("a\r\nb\nc\rd\r\n", "a\nb\nc\nd", "A\nb\nc\nD", "A\r\nb\nc\rD\r\n", "Edited"),
    ];
    check(&World::new(), cases.map(|(before, old, new, after, told)| (before, edit("f", old, new), after, told)));
}

#[test]
fn an_edit_that_is_not_sure_changes_nothing() {
    let cases = [
        ("x\nfn a() {\n    real();\n}\n", "fn a() {\n    invented();\n}", "}", "2: fn a() {\n3:     real();"),
        ("one\nlet total = sum(a);\n", "let total = add(a);", "x", "2: let total = sum(a);"),
        ("a\nlet total = 2;\n", "let total = 1;", "let total = 2;", "applied already, as the new text is at line 2"),
        ("a\n", "zzz", "y", "Nothing in the file is like it"),
        ("a  b\na\tb\n", "a b", "c", "2 times in f (lines 1, 2, apart from whitespace"),
        ("max = 10\n", "x  = 1", "x = 2", "not found"),
        ("a – b\n", "a - b", "c", "not found"),
        ("    if a:\n        b\n", "if a:\nb", "if a:\nc", "cannot be fitted"),
        ("a\nb\n", "    a\n    b", "    a\nc", "cannot be fitted"),
        ("a\r\nb\r\n", "a\r\n", "a\n", "changes nothing"),
    ];
    check(&World::new(), cases.map(|(before, old, new, told)| (before, edit("f", old, new), before, told)));
}

#[test]
fn replace_all_fits_each_place() {
    let all = call("edit", json!({"filePath": "f", "oldString": "  a", "newString": "  a\n  b", "replaceAll": true}));
    check(&World::new(), [("  a\n    a\r\n", all, "  a\n  b\n    a\r\n    b\r\n", "2 occurrences")]);
}

#[test]
fn write_keeps_the_bytes_of_lines_that_stay() {
    let cases: &[(&[u8], &str, &[u8])] = &[
        (b"a\r\nb\r\n", "x\nb\n", b"x\r\nb\r\n"),
        (b"\xef\xbb\xbfa\r\nb\nc\r\nd\n", "a\nb\nC\nnew\nd\n", b"\xef\xbb\xbfa\r\nb\nC\r\nnew\r\nd\n"),
        (b"\xef\xbb\xbfa\xff\nb\n", "\u{feff}a\u{fffd}\nc\n", b"\xef\xbb\xbfa\xff\nc\n"),
        (b"\xef\xbb\xbfa\xffb\n", "x\u{fffd}y\n", b"\xef\xbb\xbfa\xffb\n"),
        (b"a\rb", "a\nb\nc", b"a\rb\rc"),
    ];
    let world = World::new();
    let mut editor = world.editor();
    for (before, content, after) in cases {
        world.write("f", before);
        world.result_of(&mut editor, read("f").with(write("f", content)));
        assert_eq!(bytes_of(&world, "f").escape_ascii().to_string(), after.escape_ascii().to_string());
    }
}

#[test]
fn edits_of_one_file_by_several_agents_all_hold() {
    let world = World::new();
    world.write("f", (0..8).map(|number| format!("old {number}\n")).collect::<String>());
    world.link("f", "alias");
    world.model.respond(|request| {
        let number: u32 = request.opening().strip_prefix("worker ")?.parse().ok()?;
        let change = |path, number| edit(path, &format!("old {number}"), &format!("new {number}"));
        Some(if request.results().is_empty() {
            change("f", number).with(change("alias", number + 4))
        } else {
            say("done")
        })
    });
    world
        .model
        .script((0..4).map(|number| task("general", &format!("worker {number}"), json!({}))).reduce(Reply::with));
    world.editor().prompt("go");
    assert_eq!(world.read("f"), (0..8).map(|number| format!("new {number}\n")).collect::<String>());
}

#[test]
fn copies_left_by_a_killed_writer_are_swept() {
    let world = World::new();
    let kept = [".sculler-living.tmp", ".sculler-Ab12Cd.rescue", ".sculler-config", "f"];
    for name in kept.iter().chain(&[".sculler-Ab12Cd.tmp"]) {
        world.write(name, "a");
    }
    world.shell("ln f hard");
    let living = std::fs::File::open(world.workspace.join(kept[0])).unwrap();
    living.lock().unwrap();
    world.result_of(&mut world.editor(), edit("f", "a", "longer"));
    assert_eq!(world.read("hard"), "longer");
    assert!(kept.iter().all(|name| world.has(name)) && !world.has(".sculler-Ab12Cd.tmp"));
    assert_eq!(world.workspace.read_dir().unwrap().count(), kept.len() + [".git", "hard"].len());
}

#[test]
fn apply_patch_is_offered_in_place_of_edit_and_write() {
    let cases = [
        ("gpt-5.1-codex", json!({}), "apply_patch"),
        ("gpt-4.1", json!({}), "edit write"),
        ("gpt-oss-120b", json!({}), "edit write"),
        ("gpt-5", json!({"toolset": ["read", "edit"]}), "apply_patch"),
        ("gpt-5", json!({"toolset": ["write"]}), "write"),
        ("gpt-5", json!({"toolset": ["read"]}), ""),
        ("gpt-5", json!({"tools": {"edit": false}}), ""),
        ("other", json!({"toolset": ["apply_patch"]}), "apply_patch"),
    ];
    for (id, agent, expected) in cases {
        let world = with_model(id, json!({"agent": {"build": agent}}));
        world.editor().prompt("go");
        let mut tools = world.model.last().tools();
        tools.retain(|name| ["edit", "write", "apply_patch"].contains(&name.as_str()));
        assert_eq!(tools.join(" "), expected, "{id} with {agent}");
    }
}

#[test]
fn hunks_find_their_one_place() {
    const TWINS: &str = "def a():\n    x\ndef b():\n    x\n";
    let cases = [
        ("a\r\nb\r\n", "@@\n-a\n+x\n b", "x\r\nb\r\n", "Edited"),
        ("a\nb", "@@\n a\n-b\n+c", "a\nc", "Edited"),
        ("a\nb", "@@\n+c", "a\nb\nc", "Edited"),
        ("", "@@\n+c", "c\n", "Edited"),
        ("ab\nb\n", "-b\n+c", "ab\nc\n", "Edited"),
        ("a\n\nb\n", "@@ -1,3 +1,3 @@\n a\n\n-b\n+c\n", "a\n\nc\n", "Edited"),
        ("a\nb\nc\n", "@@\n-c\n+C\n@@\n-a\n+A", "A\nb\nC\n", "lines 3, 1"),
        ("x\ny\nx\n", "@@\n-x\n+z\n*** End of File", "x\ny\nz\n", "Edited"),
        (TWINS, "@@ def a():\n-    x\n+    y", "def a():\n    y\ndef b():\n    x\n", "Edited"),
        (TWINS, "@@ def b\n-    x\n+    y\n@@ def a\n+    z", "def a():\n    z\n    x\ndef b():\n    y\n", "Edited"),
        ("f:\n x\n y\n x\n", "@@ f:\n- y\n+ Y\n@@ f:\n- x\n+ X", "f:\n x\n Y\n X\n", "Edited"),
        ("A\n f\n  x\nB\n f\n  x\n", "@@ B\n@@ f\n-  x\n+  y", "A\n f\n  x\nB\n f\n  y\n", "Edited"),
        ("\ta \n\t\tb\n", "@@\n a\n-    b\n+    c\n+d", "\ta \n\t\tc\n\td\n", "re-indented"),
        (TWINS, "@@\n-    x\n+    y", TWINS, "matches 2 times (lines 2, 4)"),
        ("a:\n x\nb:\n y\n", "@@ b:\n- x\n+ y", "a:\n x\nb:\n y\n", "after its @@ line, which is line 3"),
        ("a:\n x \nb:\n x\n", "@@ a:\n- x\n+ y", "a:\n y\nb:\n x\n", "inexact"),
        ("a:\n x\n", "@@ c:\n- x\n+ y", "a:\n x\n", "`@@ c:` is not in the file"),
        ("a\nb\nc\n", "@@ b\n a\n b\n-c", "a\nb\n", "Edited"),
        (TWINS, "@@\n def b():\n    x\n+        y", TWINS, "cannot be fitted"),
        ("    x\n", "@@\n    x\n+    y", "    x\n", "cannot be fitted"),
        (TWINS, "@@ def\n-    x\n+    y", TWINS, "matches 2 times"),
        (TWINS, "@@\n def b():\n-    q\n+    y", TWINS, "3: def b():\n4:     x"),
        ("a\nb\n", "@@\n-a\n+x\n@@\n-a\n+y", "a\nb\n", "overlap"),
        ("a\n", "@@\na", "a\n", "Line 4 of the patch"),
    ];
    check(&patching(json!({})), cases.map(|(before, hunks, after, told)| (before, update(hunks), after, told)));
}

#[test]
fn a_patch_adds_moves_and_deletes_after_one_ask() {
    let world = patching(json!({"permission": {"edit": "ask"}}));
    world.write("run.sh", b"caf\xe9 d\xe9j\xe0\r\nold\r\n");
    world.write("blob", b"a\0b");
    world.shell("chmod 751 run.sh; echo kept > target; ln -s target link; echo gone > gone");
    let mut editor = world.editor();
    editor.answers.push_back(choose("once"));
    let body = "*** Add File: new/a\n+one\n*** Update File: new/a\n@@\n+two\n*** Delete File: link\n*** Delete File: gone\n\
        *** Update File: run.sh\n*** Move to: bin/run\n@@\n-old\n+new\n*** Update File: blob\n*** Move to: blob2";
    assert_has(world.result_of(&mut editor, patch(body)), "Edited run.sh at line 2. Moved run.sh to bin/run.");

    assert_eq!([world.read("new/a"), world.read("target"), world.read("blob2")], ["one\ntwo\n", "kept\n", "a\0b"]);
    assert!(["link", "gone", "run.sh", "blob"].iter().all(|name| !world.has(name)));
    assert_eq!(bytes_of(&world, "bin/run"), b"caf\xe9 d\xe9j\xe0\r\nnew\r\n");
    assert_eq!(world.workspace.join("bin/run").metadata().unwrap().permissions().mode() & 0o777, 0o751);
    let diffs = |content: &Value| content.as_array().unwrap().iter().filter(|part| part["type"] == "diff").count();
    assert_eq!(editor.asks().iter().map(|ask| diffs(&ask["toolCall"]["content"])).collect::<Vec<_>>(), [7]);
    assert_eq!(diffs(&editor.updates("tool_call_update").pop().unwrap()["content"]), 7);
}

#[test]
fn a_patch_applies_wholly_or_not_at_all() {
    let world = patching(json!({"permission": {"read": {"secret": "deny"}, "edit": {"locked": "deny"}}}));
    world.shell("echo a > a; echo mine > unseen; echo hidden > secret; ln -s a link");
    let mut editor = world.editor();
    let cases = [
        ("*** Update File: unseen\n-other\n+x", "Hunk 1 of unseen was not found"),
        ("*** Delete File: missing", "does not exist"),
        ("*** Delete File: .", "it is a folder"),
        ("*** Add File: unseen\n+x", "not seen"),
        ("*** Delete File: unseen\n*** Add File: unseen\n+x", "not seen"),
        ("*** Update File: a\n*** Move to: unseen", "not seen"),
        ("*** Update File: link\n*** Move to: other", "symbolic link"),
        ("*** Delete File: link\n*** Add File: link\n+x", "symbolic link"),
        ("*** Update File: secret\n*** Move to: open", "Denied"),
        ("*** Update File: secret\n-hidde\n+x", "Denied"),
        ("*** Update File: a\n*** Move to: locked", "Denied"),
        // Only the write finds that `z` cannot be both a file and a folder.
        ("*** Add File: z\n+x\n*** Add File: z/inner\n+x\n*** Delete File: unseen", "No file was changed"),
    ];
    for (rest, told) in cases {
        let body = format!("*** Update File: a\n-a\n+b\n*** Add File: new/deep/file\n+x\n{rest}");
        assert_has(world.result_of(&mut editor, patch(&body)), told);
        assert_eq!([world.read("link"), world.read("unseen"), world.read("secret")], ["a\n", "mine\n", "hidden\n"]);
        assert_eq!(world.workspace.read_dir().unwrap().count(), 5, "{rest}");
    }
    assert_eq!(
        world.result_of(&mut editor, read("unseen").with(patch("*** Add File: unseen\n+x"))),
        "Replaced unseen."
    );
}

#[test]
fn a_patch_is_planned_again_after_a_save_during_its_ask() {
    let world = patching(json!({"permission": {"edit": "ask"}}));
    let mut editor = world.editor();
    let cases = [
        ("*** Update File: b\n-old\n+new", "old\ntyped\n", ["new\n", "new\ntyped\n"]),
        ("*** Update File: b\n-old\n+new", "rewritten\n", ["old\n", "rewritten\n"]),
        ("*** Delete File: b", "typed\n", ["old\n", "typed\n"]),
    ];
    for (rest, saved, expected) in cases {
        world.shell("echo old > a; echo old > b");
        world.model.script([patch(&format!("*** Update File: a\n-old\n+new\n{rest}"))]);
        let prompt = editor.begin("change them");
        let ask = editor.next_ask();
        world.write("b", saved);
        editor.answer(&ask, choose("once"));
        editor.finish(&prompt);
        assert_eq!([world.read("a"), world.read("b")], expected);
    }
}

/// Runs each case in a session of its own, so that requests stay small.
fn for_all<S: Strategy>(world: &World, cases: u32, strategy: S, test: impl Fn(S::Value, &dyn Fn(Reply) -> String)) {
    world.model.allow_resets();
    let editor = RefCell::new(world.connect(json!({})));
    let outcome = TestRunner::new(ProptestConfig { max_shrink_iters: 0, ..seeded(cases) }).run(&strategy, |case| {
        editor.borrow_mut().new_session();
        test(case, &|reply| world.result_of(&mut editor.borrow_mut(), reply));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn no_byte_outside_the_span_changes() {
    type Encode = fn(&str) -> Vec<u8>;
    let encodings: [(&[u8], &str, Encode); 6] = [
        (b"", "naïve 😀 “text”", |text| text.into()),
        (b"\xef\xbb\xbf\xff", "naïve 😀", |text| text.into()),
        (b"\xff\xfe", "é 😀 漢", |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        (b"\xfe\xff", "é 😀 漢", |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        (b"", "le café est déjà fermé", |text| WINDOWS_1252.encode(text).0.into()),
        (b"", "この関数は日本語の文字列を変換して、結果を表示します。", |text| {
            SHIFT_JIS.encode(text).0.into()
        }),
    ];
    let line = (select(&["", "  ", "\t"][..]), select(&["", " "][..]), select(&["\n", "\r\n", "\r"][..]));
    for is_patch in [false, true] {
        let world = if is_patch { patching(json!({})) } else { World::new() };
        let cases = (0..encodings.len(), prop::collection::vec(line.clone(), 3..8), any::<(Index, bool, bool)>());
        for_all(&world, 40, cases, |(encoding, styles, (target, is_sloppy, has_last_end)), result| {
            let (mark, words, encode) = encodings[encoding];
            let target = 1 + target.index(styles.len() - 1);
            let body = |index: usize, word: &str, gap: &str, trail: &str| {
                format!("{}{words}{gap}{word}{index};{trail}", styles[index].0)
            };
            let file = |word: &str| {
                let lines = styles.iter().enumerate().map(|(index, (_, trail, end))| {
                    let end = if has_last_end || index + 1 < styles.len() { end } else { "" };
                    body(index, if index == target { word } else { "old" }, " ", trail) + end
                });
                [mark, &encode(&format!("start\n{}", lines.collect::<String>()))].concat()
            };
            let written = |index: usize, word| {
                if is_sloppy { body(index, word, "  ", "") } else { body(index, word, " ", styles[index].1) }
            };
            let (context, old, new) = (written(target - 1, "old"), written(target, "old"), written(target, "newer"));
            world.write("f", file("old"));
            let told = result(match is_patch {
                true => update(&format!("@@\n {context}\n-{old}\n+{new}")),
                false => edit("f", &format!("{context}\n{old}"), &format!("{context}\n{new}")),
            });
            let squeezed = |bytes: Vec<u8>| bytes.escape_ascii().to_string();
            assert_eq!(squeezed(bytes_of(&world, "f")), squeezed(file("newer")), "{told}");
        });
    }
}

#[test]
fn no_patch_crashes_and_a_failed_one_changes_nothing() {
    const FILE: &str = "é a\r\n\n\t“b”  c\r  é a\n \nlast";
    let starts = [
        "@@",
        "@@ ",
        "@@ -1 @@",
        " ",
        " ",
        "-",
        "-",
        "+",
        "+",
        "",
        "*** End of File",
        "*** Update File: f",
        "*** ",
        "é",
    ];
    let rests = ["", "", "é a", "  é  a ", "\"b\" c", "\t“b”  c", "last", " ", "\r", "\u{a0}"];
    let line = (select(starts.to_vec()), select(rests.to_vec())).prop_map(|(start, rest)| format!("{start}{rest}\n"));
    let world = patching(json!({}));
    for_all(&world, 90, prop::collection::vec(line, 0..5), |lines, result| {
        world.write("f", FILE);
        let told = result(update(&lines.concat()));
        assert_lacks(&told, "crashed");
        assert!(told.starts_with("Edited") || world.read("f") == FILE, "{told}");
    });
}
