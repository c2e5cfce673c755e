//! `sculler setup`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::*;

const ZED: &str = "../home/.config/zed/settings.json";
const JETBRAINS: &str = "../home/.jetbrains/acp.json";
const HELIX: &str = "../home/.config/helix/languages.toml";
const NEOVIM: &str = "../home/.config/nvim/plugin/sculler-setup.lua";

/// With nothing on the `PATH` but a link to the binary in `folder`. Also returns that link.
fn installed_in(folder: &str) -> (World, String) {
    let mut world = World::bare();
    let link = world.root.join(folder).join("sculler");
    fs::create_dir(link.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(Path::new(&binary()).canonicalize().unwrap(), &link).unwrap();
    world.set_env("PATH", link.parent().unwrap().display());
    (world, link.display().to_string())
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// It answers as Helix 25.07.1 does, and knows three languages.
fn install_helix(world: &World, version: &str) {
    let script = format!(
        r#"#!/bin/sh
case "$*" in
--version) echo "helix {version} (a05c151b)" ;;
"--health python") printf 'Configured language servers:\n  \033[31m✘\033[39m ruff: no\n  ✓ jedi: /bin/jedi-language-server\n' ;;
"--health markdown") printf 'Configured language servers:\n  ✓ marksman: /bin/marksman\n' ;;
"--health ini") echo 'Configured language servers: None' ;;
*) echo "Language '$2' not found"; exit ;;
esac
printf 'Configured debug adapter:\n  ✘ lldb-dap: no\n'
"#
    );
    set_mode(&world.write("../bin/hx", script), 0o755);
}

#[track_caller]
fn write(world: &World, editor: &str) -> String {
    let finished = world.run(&["setup", editor, "--write"]);
    assert_eq!(finished.code, 0, "{}", finished.stderr);
    finished.stdout
}

#[test]
fn the_snippet_quotes_any_path_and_is_what_a_new_file_gets() {
    let (world, link) = installed_in("it's \"my\" \\ é]]\n1");
    let snippet = |editor, file| {
        let printed = world.run(&["setup", editor]);
        assert_has(printed.stderr, file_name(file));
        assert!(!world.has(file));
        assert_has(write(&world, editor), "Created");
        assert_eq!(world.read(file), printed.stdout);
        printed.stdout
    };
    let entry = |text: String| serde_json::from_str::<Value>(&text).unwrap()["agent_servers"]["Sculler"].take();
    assert_eq!(entry(snippet("zed", ZED)), json!({"type": "custom", "command": link, "args": ["acp"]}));
    assert_eq!(entry(snippet("jetbrains", JETBRAINS)), json!({"command": link, "args": ["acp"]}));
    let helix: toml_edit::DocumentMut = snippet("helix", HELIX).parse().unwrap();
    assert_eq!(helix["language-server"]["sculler"]["command"].as_str(), Some(link.as_str()));
    let lua = format!(r#"local binary = "{}/it's \"my\" \\ é]]\0101/sculler""#, world.root.display());
    assert_has(snippet("neovim", NEOVIM), &lua);
}

fn file_name(path: &str) -> &str {
    path.trim_start_matches("..")
}

#[test]
fn off_the_path_the_binary_names_itself_and_the_shipped_entry_is_the_same() {
    let own = Path::new(&binary()).canonicalize().unwrap();
    let (world, link) = installed_in("bin");
    fs::remove_file(&link).unwrap();
    fs::write(link, "another sculler").unwrap();
    let shipped = include_str!("../editors/zed/settings.json");
    assert_eq!(
        world.run(&["setup", "zed"]).stdout,
        shipped.replace("/absolute/path/to/sculler", own.to_str().unwrap())
    );
    let manifest: Value = serde_json::from_str(include_str!("../editors/zed/registry/sculler/agent.json")).unwrap();
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn json_keeps_all_that_it_had_and_twice_is_as_once() {
    let cases = [
        (
            "",
            "{\n  \"agent_servers\": {\n    \"Sculler\": {\n      \"type\": \"custom\",\n      \"command\": \"BIN\",\n      \"args\": [\"acp\"]\n    }\n  }\n}\n",
        ),
        (
            "\u{feff}// Mine\r\n{\r\n\t\"vim_mode\": true, // yes\r\n}\r\n",
            "\u{feff}// Mine\r\n{\r\n\t\"vim_mode\": true, // yes\r\n\t\"agent_servers\": {\r\n\t\t\"Sculler\": {\r\n\t\t\t\"type\": \"custom\",\r\n\t\t\t\"command\": \"BIN\",\r\n\t\t\t\"args\": [\"acp\"],\r\n\t\t},\r\n\t},\r\n}\r\n",
        ),
        (
            r#"{"agent_servers": {"x": {}, "sculler": {"type": "custom", /* old */ "command": "s", "args": ["acp", "--approve-all"], "env": {"A": "1"}}}}"#,
            r#"{"agent_servers": {"x": {}, "sculler": {"type": "custom", /* old */ "command": "BIN", "args": ["acp", "--approve-all"], "env": {"A": "1"}}}}"#,
        ),
    ];
    for (before, after) in cases {
        let (world, link) = installed_in("bin");
        world.write(ZED, before);
        assert_has(write(&world, "zed"), "settings.json.backup-1");
        assert_has(write(&world, "zed"), "has Sculler already");
        assert_eq!(world.read(ZED), after.replace("BIN", &link));
        assert_eq!(world.read(&format!("{ZED}.backup-1")), before);
        assert!(!world.has(&format!("{ZED}.backup-2")));
    }
    for before in ["// Only a comment", " \n", "{}", "{\"a\": 1 // b\n}", "{\"agent_servers\": null}"] {
        let (world, link) = installed_in("bin");
        world.write(ZED, before);
        write(&world, "zed");
        let merged: Value = jsonc_parser::parse_to_ast(&world.read(ZED), &Default::default(), &Default::default())
            .unwrap()
            .value
            .unwrap()
            .into();
        assert_eq!(merged["agent_servers"]["Sculler"]["command"], link, "{before}");
    }
}

#[test]
fn a_link_stays_a_link_and_no_backup_is_overwritten() {
    let (world, link) = installed_in("bin");
    world.write(&format!("{ZED}.backup-1"), "older");
    let real = world.write("dotfiles/zed.json", "{}");
    set_mode(&real, 0o640);
    world.link(real.to_str().unwrap(), ZED);
    write(&world, "zed");
    assert_eq!(world.workspace.join(ZED).read_link().unwrap(), real);
    assert_has(world.read("dotfiles/zed.json"), &link);
    assert_eq!([1, 2].map(|number| world.read(&format!("{ZED}.backup-{number}"))), ["older", "{}"]);
    let mode = |path: &str| world.workspace.join(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(ZED), mode(&format!("{ZED}.backup-2"))), (0o640, 0o600));
}

#[test]
fn a_file_that_cannot_take_the_entry_is_left_alone() {
    let cases = [
        ("zed", ZED, "{\n  \"a\": 1,\n  \"b\": ]\n}", 0o644, "line 3"),
        ("zed", ZED, "{\n  \"a\": 1\n  \"b\": 2\n}", 0o644, "line 2"),
        ("zed", ZED, "// a\n[]", 0o644, "line 2: the file should be an object"),
        ("zed", ZED, "{}", 0o444, "read-only"),
        ("jetbrains", JETBRAINS, "{\n\n\"agent_servers\": []}", 0o644, "line 3: `agent_servers` should be an object"),
        ("helix", HELIX, "# é\n[[language]]\nname = rust\n", 0o644, "line 3"),
        ("helix", HELIX, "language-server = 1\n", 0o644, "should be a table"),
        ("neovim", NEOVIM, "print('mine')\n", 0o644, "Move the file away"),
    ];
    for (editor, file, before, mode, words) in cases {
        let (world, _) = installed_in("bin");
        let path = world.write(file, before);
        set_mode(&path, mode);
        let finished = world.run(&["setup", editor, "--write"]);
        assert_has(&finished.stderr, words);
        assert_has(&finished.stderr, file_name(file));
        assert_eq!((finished.code, world.read(file).as_str()), (2, before));
        assert_eq!(path.parent().unwrap().read_dir().unwrap().count(), 1);
    }
}

#[test]
fn helix_keeps_every_server_that_a_language_had() {
    let before = r#"# Mine
[[language]]
name = "rust"
language-servers = [
  { name = "rust-analyzer", except-features = ["format"] } # slow
] # after

[[language]]
name = "python" # no list
auto-format = true

[[language]]
name = "go"
language-servers = []

[[language]]
name = "nix"
language-servers = [ "nil" ]
"#;
    let after = r#"# Mine
[[language]]
name = "rust"
language-servers = [
  { name = "rust-analyzer", except-features = ["format"] }, # slow
  "sculler"
] # after

[[language]]
name = "python" # no list
auto-format = true
language-servers = ["ruff", "jedi", "sculler"]

[[language]]
name = "go"
language-servers = []

[[language]]
name = "nix"
language-servers = [ "nil", "sculler" ]

[[language]]
name = "markdown"
language-servers = ["marksman", "sculler"]

[language-server.sculler]
command = "BIN"
args = ["lsp"]
"#;
    for (mark, ending) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let (world, link) = installed_in("bin");
        install_helix(&world, "25.07.1");
        world.write(HELIX, format!("{mark}{}", before.replace('\n', ending)));
        assert_has(world.run(&["setup", "helix"]).stdout, r#"except-features = ["format"]"#);
        write(&world, "helix");
        assert_has(write(&world, "helix"), "has Sculler already");
        assert_eq!(world.read(HELIX), format!("{mark}{}", after.replace("BIN", &link).replace('\n', ending)));
    }
}

#[test]
fn helix_tables_can_be_inline() {
    let (world, link) = installed_in("bin");
    install_helix(&world, "26.01");
    world.write(
        HELIX,
        "language-server = { a = { command = 'a' } }\nlanguage = [{ name = 'c', language-servers = ['a'] }]",
    );
    assert_eq!(world.run(&["setup", "helix", "--write", "--language", "c,ini"]).code, 0);
    let merged: toml_edit::DocumentMut = world.read(HELIX).parse().unwrap();
    assert_eq!(merged["language-server"]["sculler"]["command"].as_str(), Some(link.as_str()));
    let lists = [0, 1, 2].map(|at| merged["language"][at]["language-servers"].to_string().trim().to_owned());
    assert_eq!(lists, [r#"['a', "sculler"]"#, r#"["marksman", "sculler"]"#, r#"["sculler"]"#]);
}

#[test]
fn helix_gets_no_list_that_would_be_a_guess() {
    let (world, _) = installed_in("bin");
    install_helix(&world, "24.7");
    let printed = world.run(&["setup", "helix"]);
    assert_lacks(printed.stdout, "language-servers");
    assert_has(printed.stderr, "Helix 25.07 or later");
    install_helix(&world, "25.07.1");
    for (language, words) in [("pyhton", "does not know"), ("gts", "which features")] {
        let refused = world.run(&["setup", "helix", "--write", "--language", language]);
        assert_has(refused.stderr, words);
        assert_eq!((refused.code, world.has(HELIX)), (2, false));
    }
}

#[test]
fn neovim_keeps_the_users_changes_wherever_its_config_is() {
    let (mut world, link) = installed_in("bin");
    world.set_env("XDG_CONFIG_HOME", world.workspace.clone().display());
    world.set_env("NVIM_APPNAME", "lazy");
    for (file, more) in [("lazy/plugin/sculler-setup.lua", &[][..]), ("own.lua", &["--file", "own.lua"])] {
        world.write(file, "-- Mine\r\nlocal binary = \"/old\"\r\nprint(binary)\r\n");
        world.run(&[&["setup", "neovim", "--write"], more].concat());
        assert_eq!(world.read(file), format!("-- Mine\r\nlocal binary = \"{link}\"\r\nprint(binary)\r\n"));
    }
}
