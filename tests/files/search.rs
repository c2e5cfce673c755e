//! `grep`, `glob` and `list` see what git sees, and name what they skip.

use std::collections::BTreeSet;

use crate::support::*;

fn write_files(world: &World, paths: &[&str]) {
    for path in paths {
        world.write(path, "needle\n");
    }
}

fn run_tool(world: &World, editor: &mut Editor, name: &str, arguments: Value) -> String {
    world.result_of(editor, call(name, arguments))
}

/// Returns the files in which `grep` finds `needle`, given the further `arguments`.
fn find_matching_files(world: &World, editor: &mut Editor, mut arguments: Value) -> Vec<String> {
    arguments["pattern"] = "needle".into();
    let result = run_tool(world, editor, "grep", arguments);
    result.lines().filter_map(|line| line.strip_suffix(':')).map(str::to_owned).collect()
}

fn open_editor_in(world: &World, directory: &str) -> Editor {
    world.model.allow_resets();
    let mut editor = Editor::start(world.sculler(&["acp"]), world.root.join(directory), json!({}));
    editor.new_session();
    editor
}

#[test]
fn ignore_files_above_the_repository_do_not_apply() {
    let world = World::new();
    write_files(&world, &["src/a.ts", "../home/project/b.ts", "../home/project/sub/c.ts", "../home/project/sub/d.log"]);
    world.git_init();
    world.shell("echo '*' | tee ../.gitignore ../.ignore > ../home/.gitignore; git -C ../home init -q");
    world.write("../home/project/.gitignore", "*.log\n");
    world.write("untracked.ts", "needle\n");
    let mut editor = world.editor();
    assert_eq!(find_matching_files(&world, &mut editor, json!({})), ["src/a.ts", "untracked.ts"]);
    assert_eq!(run_tool(&world, &mut editor, "glob", json!({"pattern": "*.ts"})), "src/a.ts\nuntracked.ts");
    assert_eq!(run_tool(&world, &mut editor, "list", json!({})), "./\n  src/\n    a.ts\n  untracked.ts\n");

    let mut editor = open_editor_in(&world, "home/project");
    assert_eq!(find_matching_files(&world, &mut editor, json!({})), ["b.ts", "sub/c.ts"]);
    assert_eq!(find_matching_files(&world, &mut editor, json!({"path": "sub"})), ["sub/c.ts"]);
}

#[test]
fn glob_lists_the_same_files_as_git() {
    let world = World::new();
    let tracked = ["src/lib/format.ts", "lib/deep/kept.ts", "lib-a.ts", "tracked.log", "app/a.ts"];
    write_files(&world, &tracked);
    world.git_init();
    world.write(".gitignore", "\u{feff}lib/\r\n*.log\n!keep.log\n/app/out\n*.{js,map}\nIcon\r\r\n");
    world.shell("echo excluded > .git/info/exclude; mkdir -p ~/.config/git; echo /global > ~/.config/git/ignore");
    world.shell("git add .gitignore; git commit -qm ignore; git worktree add -q ../linked");
    world.shell("git clone -q . ../configured; git -C ../configured config core.excludesFile '~/my ignores'");
    world.write("../home/my ignores", "a.js\n");
    let untracked = [
        "src/lib/new.ts",
        "lib/deep/new.ts",
        "new.log",
        "keep.log",
        "app/out/a",
        "app/b.log",
        "a.js",
        "Icon/a.svg",
        "excluded",
        "global",
        "app/global",
        "app/linked/a",
    ];
    for checkout in ["work", "linked", "configured"] {
        for path in untracked {
            world.write(&format!("../{checkout}/{path}"), "");
        }
        world.shell(&format!("cd ../{checkout}; echo '*' > ../all; ln -s ../../../all app/linked/.gitignore"));
    }
    for directory in ["work", "work/app", "linked", "configured"] {
        let mut git = world.program("git");
        let output =
            git.args(["ls-files", "-co", "--exclude-standard"]).current_dir(world.root.join(directory)).output();
        let expected = String::from_utf8(output.unwrap().stdout).unwrap();
        let result = run_tool(&world, &mut open_editor_in(&world, directory), "glob", json!({"pattern": "*"}));
        let actual: BTreeSet<&str> = result.lines().filter(|line| !line.starts_with('(')).collect();
        assert_eq!(actual, expected.lines().collect(), "{directory}");
    }
}

#[test]
fn tracked_files_are_searched_and_git_runs_no_configured_program() {
    let world = World::new();
    write_files(&world, &["src/lib/format.ts"]);
    world.git_init();
    write_files(&world, &["src/lib/built.js"]);
    world.write(".gitignore", "lib/\n");
    let mut editor = world.plugin(json!({}));
    assert_eq!(find_matching_files(&world, &mut editor, json!({})), ["src/lib/format.ts"]);
    assert_has(run_tool(&world, &mut editor, "list", json!({})), "    lib/\n      format.ts\n(Skipped as ignored");
    assert_has(
        editor.on_session("sculler/session/complete", json!({"text": "@format"})).unwrap(),
        "@src/lib/format.ts",
    );

    world.shell("git add -f src/lib/built.js; git config core.fsmonitor 'touch ../ran; false'");
    world.shell(
        "printf '#!/bin/sh\\ntouch ../ran' > .git/hooks/post-index-change; chmod +x .git/hooks/post-index-change",
    );
    assert_eq!(find_matching_files(&world, &mut editor, json!({})), ["src/lib/built.js", "src/lib/format.ts"]);
    assert!(!world.has("../ran"));

    world.write(".git/index", "damaged");
    assert_has(run_tool(&world, &mut editor, "grep", json!({"pattern": "needle"})), "git ls-files failed");
}

#[test]
fn nested_repositories_and_submodules_have_their_own_rules_in_search_and_undo() {
    let world = World::new();
    world.git_init();
    write_files(&world, &["../library/dist/tracked.js", "nested/a.log", "nested/b.tmp", "outer.log"]);
    world.write("../library/.gitignore", "dist/\n");
    world.shell("cd ../library; git init -q; git add -f .; git commit -qm start");
    world.shell("git -c protocol.file.allow=always submodule add -q ../library vendor/library; git -C nested init -q");
    world.shell("printf '*.log\\nvendor/\\n' > .gitignore; echo '*.tmp' > nested/.gitignore; echo '*' > ../.gitignore");
    let mut editor = world.editor();
    let expected = ["nested/a.log", "vendor/library/dist/tracked.js"];
    assert_eq!(find_matching_files(&world, &mut editor, json!({})), expected);

    world.result_of(&mut editor, bash(&format!("echo changed | tee {}", expected.join(" "))));
    editor.answers.push_back(choose("once"));
    editor.prompt("/undo");
    assert_eq!(expected.map(|path| world.read(path)), ["needle\n"; 2]);
}

#[test]
fn ignored_paths_are_named_and_can_be_searched() {
    let world = World::new();
    write_files(&world, &["node_modules/package/dist/a.js", "dist/b.js", "hidden.js", "notes.log"]);
    world.write(".gitignore", "node_modules/\ndist/\n*.log\n");
    world.write(".ignore", "hidden.js\n");
    let mut editor = world.editor();
    let note = "give one as path or set includeIgnored to true: dist/, node_modules/, hidden.js)";
    assert_has(run_tool(&world, &mut editor, "grep", json!({"pattern": "needle", "include": "*.js"})), note);
    assert_has(run_tool(&world, &mut editor, "glob", json!({"pattern": "*.js"})), note);
    assert_eq!(
        find_matching_files(&world, &mut editor, json!({"path": "node_modules"})),
        ["node_modules/package/dist/a.js"]
    );
    assert_eq!(find_matching_files(&world, &mut editor, json!({"includeIgnored": true})).len(), 4);
    assert_eq!(run_tool(&world, &mut editor, "glob", json!({"pattern": "*.log", "includeIgnored": true})), "notes.log");
    assert_has(run_tool(&world, &mut editor, "list", json!({"includeIgnored": true})), "  dist/\n    b.js");
}

#[test]
fn patterns_can_be_negated_listed_or_literal_names() {
    let world = World::new();
    let page = "app/(group)/[id]/page.tsx";
    let route = "app/[[...slug]]/route.ts";
    write_files(&world, &["a.lock", "a, b.txt", "cafe\u{301}.md", page, route, "src/a.rs", "{{name}}/b.py"]);
    let mut editor = world.editor();
    let absolute = format!("{}/src/*.rs", world.workspace.display());
    let cases: &[(&str, &[&str])] = &[
        ("!*.lock", &["a, b.txt", page, route, "cafe\u{301}.md", "src/a.rs", "{{name}}/b.py"]),
        ("*.rs,*.py", &["src/a.rs", "{{name}}/b.py"]),
        ("src/*.rs *.{py,lock}", &["a.lock", "src/a.rs", "{{name}}/b.py"]),
        ("*.{ts,tsx,rs}, !app", &["src/a.rs"]),
        ("a, b.txt", &["a, b.txt"]),
        (page, &[page]),
        ("**/[id]/*.[jt]sx", &[page]),
        ("app/[[...slug]]/*.{ts,js}", &[route]),
        ("{{name}}/*.py", &["{{name}}/b.py"]),
        ("caf\u{e9}*", &["cafe\u{301}.md"]),
        ("caf?.md", &["cafe\u{301}.md"]),
        ("src/", &["src/a.rs"]),
        (&absolute, &["src/a.rs"]),
    ];
    for (pattern, expected) in cases {
        assert_eq!(find_matching_files(&world, &mut editor, json!({"include": pattern})), *expected, "{pattern}");
        assert_eq!(
            run_tool(&world, &mut editor, "glob", json!({"pattern": pattern})),
            expected.join("\n"),
            "{pattern}"
        );
    }
    assert_eq!(
        find_matching_files(&world, &mut editor, json!({"path": "src", "include": "src/**/*.rs"})),
        ["src/a.rs"]
    );
    assert_eq!(run_tool(&world, &mut editor, "glob", json!({"pattern": "app/*"})), "app/(group)/\napp/[[...slug]]/");
    assert_eq!(run_tool(&world, &mut editor, "glob", json!({"pattern": "src/*/*"})), "No files match.");
    let unmatched = json!({"pattern": "needle", "include": "*.go"});
    assert_has(run_tool(&world, &mut editor, "grep", unmatched), "No file was searched");
}

#[test]
fn links_are_followed_only_where_reading_needs_no_request() {
    let world = World::new();
    write_files(&world, &["../outside/shared/a.ts", "../outside/shared/private/b.ts", "../outside/file.ts", ".env"]);
    write_files(&world, &["store/c.ts", "../outside/shared/.env"]);
    world.shell("mkdir src; ln -s ../outside/shared shared; ln -s ../outside/file.ts file.ts; ln -s .env settings");
    world.shell("ln -s ../store src/store; ln -s . src/loop; ln -s missing src/dangling; ln -s ../src store/back");
    let mut editor = world.editor();
    let result = run_tool(&world, &mut editor, "grep", json!({"pattern": "needle"}));
    assert!(result.starts_with("store/c.ts:\n  1: needle\n(Skipped links that lead outside"), "{result}");
    assert_has(result, "shared/, file.ts)");
    assert_eq!(find_matching_files(&world, &mut editor, json!({"path": "src"})), ["src/store/c.ts"]);
    assert_has(
        run_tool(&world, &mut editor, "grep", json!({"pattern": "absent", "path": "src"})),
        "src/loop/, src/dangling",
    );
    let result = run_tool(&world, &mut editor, "glob", json!({"pattern": "*.ts"}));
    assert!(result.starts_with("file.ts\nstore/c.ts\n(Skipped links"), "{result}");
    assert_has(run_tool(&world, &mut editor, "list", json!({})), "  shared -> ../outside/shared\n");
    assert!(editor.asks().is_empty());

    let outside = world.root.join("outside").display().to_string();
    let rules = json!({format!("{outside}/*"): "allow", format!("{outside}/shared/private/*"): "deny"});
    world.configure(json!({"permission": {"external_directory": rules}}));
    world.model.allow_resets();
    assert_eq!(find_matching_files(&world, &mut world.editor(), json!({})), ["file.ts", "shared/a.ts", "store/c.ts"]);
}

#[test]
fn results_do_not_reveal_whether_a_protected_file_matches() {
    let world = World::with(json!({"permission": {"read": {"vault/*": "deny"}}}));
    write_files(&world, &[".env", "vault/text"]);
    world.write("vault/binary", b"needle\0");
    world.link("vault/text", "alias");
    let mut editor = world.editor();
    let results =
        ["needle", "absent"].map(|pattern| run_tool(&world, &mut editor, "grep", json!({"pattern": pattern})));
    assert_eq!(results[0], results[1]);
    assert_has(&results[0], "(Skipped as protected: .env, alias, vault/binary, vault/text)");
}

#[test]
fn tracked_paths_that_a_dot_ignore_file_hides_are_always_named() {
    let world = World::new();
    write_files(&world, &["a.ts", "vendor/b.ts"]);
    world.git_init();
    write_files(&world, &["untracked/c.ts"]);
    world.write(".ignore", "vendor\nuntracked\n");
    assert_eq!(
        run_tool(&world, &mut world.editor(), "grep", json!({"pattern": "needle"})),
        "a.ts:\n  1: needle\n(Tracked, but skipped by a .ignore file; set includeIgnored to true: vendor/)"
    );
}

#[test]
fn an_excludes_file_from_an_included_git_config_applies() {
    let world = World::new();
    write_files(&world, &["a.ts"]);
    world.git_init();
    write_files(&world, &["b.local"]);
    world.write("../home/.gitconfig", "[includeIf \"gitdir:work/\"]\npath = work.gitconfig\n");
    world.write("../home/work.gitconfig", "[core]\nexcludesFile = ~/ignores\n");
    world.write("../home/ignores", "*.local\n");
    assert_eq!(find_matching_files(&world, &mut world.editor(), json!({})), ["a.ts"]);
}

#[test]
fn other_glob_and_regex_dialects_give_no_false_empty_result() {
    let world = World::new();
    write_files(&world, &["src/a.ts", "src/deep/b.tsx", "src/c.md"]);
    let mut editor = world.editor();
    for pattern in ["*.ts{,x}", "*.ts?(x)", "**/*.@(ts|tsx)", "*.+(ts|tsx)", "*.ts|*.tsx", "*.{ts, tsx}", "src/**.ts*"]
    {
        let result = run_tool(&world, &mut editor, "glob", json!({"pattern": pattern}));
        assert_eq!(result, "src/a.ts\nsrc/deep/b.tsx", "{pattern}");
    }
    assert_has(run_tool(&world, &mut editor, "grep", json!({"pattern": r"needle\|other"})), "write `a|b`");
}

#[test]
fn a_path_with_spaces_and_parentheses_can_be_completed_and_mentioned() {
    let world = World::new();
    world.write("app/(shop)/my page.tsx", "page content");
    let mut editor = world.plugin(json!({}));
    let completions = editor.on_session("sculler/session/complete", json!({"text": "@mypage"}));
    let label = r#"@"app/(shop)/my page.tsx""#;
    assert_eq!(completions.unwrap()["items"][0]["label"], label);
    editor.prompt(&format!("Explain {label}."));
    assert_has(world.model.last().body.to_string(), "page content");
}

#[test]
fn text_is_matched_in_any_encoding_and_line_ending() {
    let world = World::new();
    let text = "Первая строка файла\nПривет, это вторая строка\n";
    world.write("legacy.txt", encoding_rs::WINDOWS_1251.encode(text).0);
    world.write(
        "large.txt",
        encoding_rs::WINDOWS_1251.encode(&(text.to_owned() + &"Дальше идёт обычный текст.\n".repeat(3000))).0,
    );
    world.write("utf16.txt", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    world.write("cr.txt", text.replace('\n', "\r"));
    world.write("crlf.txt", text.replace('\n', "\r\n"));
    let mut editor = world.editor();
    for pattern in ["^Привет.*строка$", "файла\\nПривет"] {
        let result = run_tool(&world, &mut editor, "grep", json!({"pattern": pattern}));
        assert_eq!(result.matches("  2: Привет, это вторая строка\n").count(), 5, "{result}");
    }
}

#[test]
fn files_that_cannot_be_searched_are_named() {
    let world = World::new();
    world.write("small.bin", b"\0\nneedle\n");
    world.write("large.bin", [vec![0; 70_000], b"\nneedle\n".to_vec()].concat());
    world.write("line.txt", "x".repeat(33 << 20));
    write_files(&world, &["sub/a.txt"]);
    world.shell("mkfifo pipe sub/.gitignore");
    // Not even root can open a directory whose path exceeds PATH_MAX.
    world.shell(&format!("mkdir -p deep/{}", format!("{}/", "d".repeat(250)).repeat(17)));
    let mut editor = world.editor();
    let result = run_tool(&world, &mut editor, "grep", json!({"pattern": "needle"}));
    for expected in
        ["sub/a.txt:\n", "its lines: small.bin)", "32 MiB: line.txt)", "failed: deep/d", "MiB: sub/.gitignore)"]
    {
        assert_has(&result, expected);
    }
    let result = run_tool(&world, &mut editor, "grep", json!({"pattern": "absent", "exclude": "line.txt"}));
    assert_has(&result, "(Skipped as binary: large.bin, small.bin)");
    assert_has(&result, "devices: pipe");
    assert_eq!(find_matching_files(&world, &mut editor, json!({"path": "large.bin"})), ["large.bin"]);
}

#[test]
fn an_ignore_file_cannot_hide_a_protected_file_from_the_check_of_rg() {
    for setup in [
        "ln -s /dev/stdin sub/.gitignore",
        "echo .env > .gitignore; echo '!.env' > .rgignore",
        "echo '*' > ../.gitignore",
    ] {
        let world = World::new();
        write_files(&world, &["sub/.env"]);
        world.shell(setup);
        let mut editor = world.editor();
        editor.answers.push_back(choose("reject"));
        world.result_of(&mut editor, bash("rg --hidden needle"));
        assert_has(json!(editor.asks()), "sub/.env");
    }
}

#[test]
fn undo_keeps_an_ignored_file_that_a_command_added_to_git() {
    let world = World::new();
    world.write(".gitignore", "data/\n*.db\n");
    world.git_init();
    write_files(&world, &["data/a.csv", "local.db"]);
    let mut editor = world.editor();
    world.result_of(&mut editor, bash("git add -f data local.db; touch data data/a.csv local.db created"));
    editor.answers.push_back(choose("once"));
    editor.prompt("/undo");
    assert!(!world.has("created"));
    assert_eq!([world.read("data/a.csv"), world.read("local.db")], ["needle\n"; 2]);
}

#[test]
fn a_command_that_follows_links_is_checked_against_their_targets() {
    let world = World::new();
    write_files(&world, &[".env"]);
    world.shell("mkdir src; ln -s ../.env src/settings");
    let mut editor = world.editor();
    assert_has(world.result_of(&mut editor, bash("grep -r needle src")), "Exit code 1");
    for command in ["grep -R needle src", "rg -L needle src"] {
        editor.answers.push_back(choose("reject"));
        assert_has(world.result_of(&mut editor, bash(command)), "refused");
    }
}
