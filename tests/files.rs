//! The tools that read, search and change files.

mod search;
mod unicode_paths;

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

pub fn read(path: &str) -> Reply {
    call("read", json!({"filePath": path}))
}

pub fn write(path: &str, content: &str) -> Reply {
    call("write", json!({"filePath": path, "content": content}))
}

#[test]
fn read_pages_and_says_what_is_wrong() {
    let world = World::new();
    world.write("long.txt", (1..=2500).map(|number| format!("line {number}\r\n")).collect::<String>());
    world.write("empty.txt", "");
    world.write("wide.txt", b"\xff\xfeh\0\xe9\0");
    world.write("blob.bin", b"a\0b");
    world.shell("mkfifo pipe");
    let mut editor = world.editor();
    let mut result = |reply| world.result_of(&mut editor, reply);

    assert!(result(read("long.txt")).ends_with("2000: line 2000\n(More follows. Continue with offset 2001.)"));
    let page = |offset: u32| call("read", json!({"filePath": "long.txt", "offset": offset, "limit": 2}));
    assert_eq!(result(page(2499)), "2499: line 2499\n2500: line 2500\n(End of file, 2500 lines.)");
    assert_has(result(page(2501)), "it has 2500 lines");
    assert_eq!(result(read("empty.txt")), "(The file is empty.)");
    assert_has(result(read("wide.txt")), "1: hé\n");
    assert_has(result(read("blob.bin")), "binary");
    assert_has(result(read("pipe")), "not a regular file");
    assert_eq!(result(read("lnog.txt")), "lnog.txt does not exist. Did you mean long.txt?");
    assert_has(result(read(".")), ".git/\nblob.bin\n");
}

#[test]
fn read_numbers_lines_as_other_programs_do_and_refuses_devices() {
    let world = World::with(json!({"permission": {"external_directory": "allow"}}));
    world.write("mac.txt", "one\rtwo\r");
    world.write("progress.log", "10%\r99%\ndone\n");
    let mut editor = world.editor();
    let mut result = |reply| world.result_of(&mut editor, reply);
    assert_eq!(result(read("mac.txt")), "1: one\n2: two\n(End of file, 2 lines.)");
    assert_has(result(read("progress.log")), "\n2: done\n");
    assert_has(result(read("/dev/zero")), "not a regular file");
}

#[test]
fn all_of_a_minified_line_can_be_read() {
    let world = World::new();
    let line: String = (0..15_000).map(|number| format!("é{number};")).collect();
    world.write("min.js", format!("first\n{line}\nlast\n"));
    let mut editor = world.editor();
    let mut from = |column: usize| {
        world.result_of(&mut editor, call("read", json!({"filePath": "min.js", "offset": 2, "column": column})))
    };
    let (mut seen, mut next) = (String::new(), Some(1));
    while let Some(column) = next {
        let page = from(column);
        let shown = page.lines().next().unwrap().strip_prefix("2: ").unwrap();
        let cut = shown.split_once(" [line truncated; continue with offset 2, column ");
        seen += cut.map_or(shown, |(shown, _)| shown);
        next = cut.map(|(_, column)| column.trim_end_matches(']').parse().unwrap());
    }
    assert!(seen == line);
    assert_has(from(line.len() + 5), "past the end of that line");
}

#[test]
fn edit_needs_one_match() {
    let world = World::new();
    world.write("a.txt", "x = 1\nx = 1\ny = 2\n");
    let mut editor = world.editor();
    let mut result = |reply| world.result_of(&mut editor, reply);

    assert_has(result(edit("a.txt", "x = 1", "x = 3")), "2 times in a.txt (lines 1, 2)");
    assert_has(result(edit("a.txt", "y = 4", "y = 3")), "not found");
    assert_has(result(edit("a.txt", "", "new")), "exists");
    assert_has(result(edit("a.txt", "y", "y")), "the same");
    assert_has(result(edit("b.txt", "y", "z")), "does not exist");
    assert_eq!(world.read("a.txt"), "x = 1\nx = 1\ny = 2\n");

    let all = json!({"filePath": "a.txt", "oldString": "x = 1", "newString": "x = $0", "replaceAll": true});
    result(call("edit", all).and("edit", json!({"filePath": "a.txt", "oldString": "y = 2\n", "newString": ""})));
    assert_eq!(world.read("a.txt"), "x = $0\nx = $0\n");
    assert_eq!(result(edit("new/b.txt", "", "made")), "Created new/b.txt.");
    assert_eq!(world.read("new/b.txt"), "made");
}

#[test]
fn bytes_outside_an_edit_never_change() {
    let cases: &[(&[u8], &str, &str, &[u8])] = &[
        (b"caf\xe9 d\xe9j\xe0\nold\n", "old", "né", b"caf\xe9 d\xe9j\xe0\nn\xe9\n"),
        (b"\xef\xbb\xbfold", "old", "new", b"\xef\xbb\xbfnew"),
        (b"a\r\nb\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb\nc\r\nd", "a\nb\nc\n", "a\nb\nC\n", b"a\r\nb\nC\r\nd"),
        (b"a\r\nb\r\n", "\nb", " b", b"a b\r\n"),
    ];
    let world = World::new();
    let mut editor = world.editor();
    for (before, old, new, after) in cases {
        let path = world.write("f.txt", before);
        assert_has(world.result_of(&mut editor, edit("f.txt", old, new)), "Edited");
        assert_eq!(std::fs::read(path).unwrap().escape_ascii().to_string(), after.escape_ascii().to_string());
    }
}

#[test]
fn mode_and_links_survive_an_edit() {
    let world = World::new();
    world.shell("echo one > run.sh; chmod 751 run.sh; ln -s run.sh soft; echo one > a; ln a hard; echo one > locked; chmod 444 locked");
    let mut editor = world.editor();
    world.result_of(&mut editor, edit("soft", "one", "two"));
    world.result_of(&mut editor, edit("a", "one", "2"));
    assert_has(world.result_of(&mut editor, edit("locked", "one", "two")), "read-only");
    assert_eq!([world.read("run.sh"), world.read("hard"), world.read("locked")], ["two\n", "2\n", "one\n"]);
    assert!(world.workspace.join("soft").is_symlink());
    assert_eq!(world.workspace.join("run.sh").metadata().unwrap().permissions().mode() & 0o777, 0o751);
}

#[test]
fn write_replaces_only_what_the_model_has_seen() {
    let world = World::new();
    world.write("a.txt", "one\r\ntwo\r\n");
    let mut editor = world.editor();
    let mut result = |reply| world.result_of(&mut editor, reply);
    assert_has(result(write("a.txt", "x\n")), "not seen");
    result(call("read", json!({"filePath": "a.txt", "limit": 1})));
    assert_has(result(write("a.txt", "x\n")), "not seen");
    result(call("read", json!({"filePath": "a.txt", "offset": 2})));
    assert_eq!(result(write("a.txt", "x\n")), "Replaced a.txt.");
    assert_eq!(result(write("a.txt", "y\n")), "Replaced a.txt.");
    assert_eq!(world.read("a.txt"), "y\r\n");

    world.write("a.txt", "the user's words");
    assert_has(result(write("a.txt", "z\n")), "not seen");
}

#[test]
fn what_the_user_saves_during_an_ask_is_kept() {
    let world = World::with(json!({"permission": {"edit": "ask"}}));
    let mut editor = world.editor();
    let cases = [
        (edit("a.txt", "old", "new"), "a.txt", "old\ntyped\n", "new\ntyped\n"),
        (edit("a.txt", "old", "new"), "a.txt", "rewritten\n", "rewritten\n"),
        (write("b.txt", "model"), "b.txt", "mine", "mine"),
    ];
    for (reply, path, saved, expected) in cases {
        world.write("a.txt", "old\n");
        world.model.script([reply]);
        let prompt = editor.begin("change it");
        let ask = editor.next_ask();
        world.write(path, saved);
        editor.answer(&ask, choose("once"));
        editor.finish(&prompt);
        assert_eq!(world.read(path), expected);
    }
}

#[test]
fn the_diff_of_a_large_file_is_its_changed_stretch() {
    let world = World::new();
    world.write("big.txt", (1..=20_000).map(|number| format!("{number};\n")).collect::<String>());
    let mut editor = world.editor();
    assert_eq!(world.result_of(&mut editor, edit("big.txt", "\n9000;", "\nhere")), "Edited big.txt at line 8999.");
    let diff = &editor.updates("tool_call_update")[1]["content"][0];
    assert_eq!(diff["newText"], "8997;\n8998;\n8999;\nhere\n9001;\n9002;\n9003;\n");
}

#[test]
fn searches_see_the_project_as_git_does() {
    let world = World::new();
    for (path, text) in [
        ("src/a.rs", "fn one() {}\r\nfn two() {}\r\n"),
        ("src/deep/b.ts", "two\n"),
        (".ci/c.rs", "two"),
        ("out/d.rs", "two"),
        (".git/e", "two"),
    ] {
        world.write(path, text);
    }
    world.write(".gitignore", "out/\n");
    world.write("many.txt", "hit\n".repeat(150));
    let mut editor = world.editor();
    let mut result = |name, arguments| world.result_of(&mut editor, call(name, arguments));

    assert_eq!(
        result("grep", json!({"pattern": "tw."})),
        ".ci/c.rs:\n  1: two\nsrc/a.rs:\n  2: fn two() {}\nsrc/deep/b.ts:\n  1: two\n"
    );
    assert_eq!(
        result("grep", json!({"pattern": "two", "path": "src", "include": "*.{ts,js}"})),
        "src/deep/b.ts:\n  1: two\n"
    );
    assert_eq!(result("grep", json!({"pattern": "one.*\\}$", "path": "src/a.rs"})), "src/a.rs:\n  1: fn one() {}\n");
    assert!(
        result("grep", json!({"pattern": "hit"}))
            .ends_with("  100: hit\n(The search stopped early. Narrow the pattern, path or include.)")
    );
    assert_has(result("grep", json!({"pattern": "("})), "not a valid regex");

    assert_eq!(result("glob", json!({"pattern": "*.rs"})), ".ci/c.rs\nsrc/a.rs");
    assert_eq!(result("glob", json!({"pattern": "src/*"})), "src/a.rs");
    assert_eq!(result("glob", json!({"pattern": format!("{}/**/*.ts", world.workspace.display())})), "src/deep/b.ts");
    assert_eq!(
        result("list", json!({"ignore": ["*.txt", ".*", "out"]})),
        "./\n  src/\n    a.rs\n    deep/\n      b.ts\n"
    );
}

#[test]
fn a_large_image_is_shrunk_on_entry() {
    let limits = json!({"max_width": 100, "max_base64_bytes": 20_000});
    for protocol in PROTOCOLS {
        let world = World::speaking(protocol);
        world.configure(json!({"attachment": {"image": limits}}));
        world.write("shot.png", noise_png(300));
        world.result_of(&mut world.editor(), read("shot.png"));
        let request = world.model.last();
        assert!(request.images()[0].len() < 20_100 && request.mentions("image/jpeg"));
    }
}

#[test]
fn a_damaged_image_never_reaches_the_model() {
    let world = World::new();
    world.write("cut.png", &noise_png(50)[..3000]);
    assert_has(world.result_of(&mut world.editor(), read("cut.png")), "cannot be decoded");
    assert!(world.model.last().images().is_empty());
}

#[test]
fn grep_finds_the_end_of_a_file_of_any_size_and_skips_binary_ones() {
    let world = World::new();
    [511, 512, 4096, 65_535, 65_536, 65_537]
        .iter()
        .for_each(|size| drop(world.write(&size.to_string(), "\n".repeat(size - 3) + "end")));
    world.write("binary", b"end\n\0");
    world.write("wide", b"\xff\xfee\0n\0d\0");
    let found = world.result_of(&mut world.editor(), call("grep", json!({"pattern": "end"})));
    assert!(found.matches(": end").count() == 7 && found.ends_with("to see its lines: binary)"), "{found}");
}
