//! What commands can and cannot do under Landlock.
#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

/// A script's own writes and reads are beyond what parsing can see.
fn hidden(world: &World, script: &str) -> Reply {
    world.write("script.sh", script);
    bash("bash script.sh")
}

macro_rules! needs_landlock {
    () => {
        if !sculler::host::sandbox::is_available() {
            assert!(std::env::var_os("CI").is_none(), "CI needs a kernel with Landlock");
            return eprintln!("skipped: this kernel has no Landlock");
        }
    };
}

#[test]
fn an_agent_that_may_not_edit_cannot_change_anything_or_connect() {
    needs_landlock!();
    for agent in ["plan", "explore"] {
        let world =
            World::with(json!({"default_agent": agent, "agent": {agent: {"mode": "primary"}}, "permission": "allow"}));
        let kept = world.write("kept", "text");
        let mode = kept.metadata().unwrap().permissions().mode();
        let mut editor = world.editor();
        let connect = format!("exec 3<>/dev/tcp/{}", world.model.url.trim_start_matches("http://").replace(':', "/"));
        let stop_the_agent = format!("kill -0 {}", editor.child.id());
        for attempt in [
            "echo x > new",
            "echo x >> kept",
            "truncate -s 0 kept",
            "rm kept",
            "mv kept moved",
            "chmod 777 kept",
            "mktemp -p /tmp",
            &connect,
            &stop_the_agent,
        ] {
            let result = world.result_of(&mut editor, hidden(&world, attempt));
            assert!(result.contains("[Exit code 1]") && result.contains("may not edit"), "{attempt}: {result}");
        }
        assert_eq!(
            world.result_of(&mut editor, hidden(&world, "f=$(mktemp); cat kept > $f; cat $f")),
            "text\n[Exit code 0]"
        );
        assert_has(
            world.result_of(&mut editor, call("bash", json!({"command": "bash script.sh", "unsandboxed": true}))),
            "Denied",
        );
        assert!(!world.has("new") && kept.metadata().unwrap().permissions().mode() == mode && editor.asks().is_empty());
    }
}

#[test]
fn a_command_writes_only_where_work_belongs_and_reads_no_credentials() {
    needs_landlock!();
    let world = World::new();
    for path in [
        ".ssh/id",
        ".aws/credentials",
        ".local/share/opencode/auth.json",
        ".profile",
        ".cargo/bin/tool",
        ".cargo/registry/index",
    ] {
        world.write(&format!("../home/{path}"), "private");
    }
    let mut editor = world.editor();
    let blocked = [
        "echo x > ../out",
        "echo x >> ~/.profile",
        "echo x > ~/.cargo/bin/tool",
        "echo x > ~/.cargo/config.toml",
        "cat ~/.ssh/id",
        "ln -s ~/.aws/credentials l && cat l",
        "cat ~/.local/share/opencode/auth.json",
        "cat ~/.config/opencode/opencode.json",
    ];
    for attempt in blocked {
        let result = world.result_of(&mut editor, hidden(&world, attempt));
        assert!(
            result.contains("unsandboxed: true") && !result.contains("private") && !result.contains(KEY),
            "{attempt}: {result}"
        );
    }
    world.write("../home/made-later", "text");
    let fine = "set -e; mkdir -p a/b; echo x > a/f; mv a/f a/b; cat a/b/f ~/made-later; rm $(mktemp -p /tmp); echo > ~/.cargo/registry/new";
    assert_eq!(world.result_of(&mut editor, hidden(&world, fine)), "x\ntext\n[Exit code 0]");
    assert!(editor.asks().is_empty());
}

#[test]
fn leaving_the_sandbox_is_one_ask() {
    needs_landlock!();
    let world = World::new();
    world.git_init();
    world.shell("git init -q --bare ../remote.git; git remote add origin ../remote.git; mkdir ../out");
    world.write("script.sh", "echo x > ../by-script");
    let mut editor = world.editor();
    editor.answers.extend(vec![choose("once"); 3]);
    let calls = [
        call("bash", json!({"command": "bash script.sh", "unsandboxed": true})),
        bash("git push -q origin main"),
        bash("echo x > ../out/a"),
    ];
    for (asked, call) in calls.into_iter().enumerate() {
        assert_eq!(world.result_of(&mut editor, call), "[Exit code 0]");
        assert_eq!(editor.asks().len(), asked + 1);
    }
    assert!(world.has("../by-script") && world.has("../remote.git/refs/heads/main") && world.has("../out/a"));

    world.configure(
        json!({"permission": {"external_directory": {world.root.join("out/**").to_str().unwrap(): "allow"}}}),
    );
    assert_eq!(world.result_of(&mut editor, hidden(&world, "echo x > ../out/b")), "[Exit code 0]");
}

#[test]
fn ordinary_work_needs_no_ask_in_a_linked_worktree_too() {
    needs_landlock!();
    let mut world = World::new();
    world.git_init();
    world.shell("git worktree add -q ../linked");
    for folder in ["work", "linked"] {
        world.workspace = world.root.join(folder);
        let mut editor = world.editor();
        world.model.expect_reset();
        let work = format!(
            "echo {folder} > a && git add a && git commit -qm a && git config user.name n && git stash -q; d=$(mktemp -d) && touch $d/x"
        );
        assert_eq!(
            world.result_of(&mut editor, bash(&format!("set -e; {work}; git show HEAD:a"))),
            format!("{folder}\n[Exit code 0]")
        );
        assert!(editor.asks().is_empty());
    }
}

#[test]
fn a_checkout_cannot_claim_another_folder_as_its_git_folder() {
    needs_landlock!();
    let world = World::new();
    world.shell("rmdir .git; mkdir -p ../home/worktrees/x; echo 'gitdir: ../home/worktrees/x' > .git");
    assert_has(world.result_of(&mut world.editor(), hidden(&world, "echo x > ~/.profile")), "Permission denied");
}

#[test]
fn a_new_hook_or_program_in_gits_config_is_shown_and_restored() {
    needs_landlock!();
    let world = World::new();
    world.git_init();
    let config = world.read(".git/config");
    let mut editor = world.editor();
    editor.answers.extend([choose("reject"), choose("reject"), choose("once")]);
    let plant = "echo 'touch planted' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit";
    assert_has(world.result_of(&mut editor, hidden(&world, plant)), "restored");
    assert_has(world.result_of(&mut editor, bash("git config core.fsmonitor 'touch planted'")), "restored");
    assert!(editor.asks().iter().all(|ask| ask.to_string().contains("touch planted")));
    assert!(!world.has(".git/hooks/pre-commit") && world.read(".git/config") == config && !world.has("planted"));

    assert_eq!(world.result_of(&mut editor, hidden(&world, plant)), "[Exit code 0]");
    assert_eq!(world.result_of(&mut editor, bash("true")), "[Exit code 0]");
    assert!(world.has(".git/hooks/pre-commit") && editor.asks().len() == 3);
}

#[test]
fn hooks_in_the_folder_that_git_is_set_to_use_are_guarded_and_watched() {
    needs_landlock!();
    let world = World::new();
    for hook in [".husky/_/pre-commit", ".husky/pre-commit", "other/pre-push"] {
        world.write(hook, "true\n");
    }
    world.git_init();
    world.shell("chmod +x other/pre-push; git config core.hooksPath .husky/_");
    let mut editor = world.editor();
    editor.answers.extend(vec![choose("reject"); 4]);
    for hook in [".husky/_/pre-commit", ".husky/pre-commit"] {
        assert_has(world.result_of(&mut editor, hidden(&world, &format!("echo 'touch planted' > {hook}"))), "restored");
        assert_eq!(world.read(hook), "true\n");
    }
    let write = |path| call("write", json!({"filePath": path, "content": "touch planted"}));
    assert_has(world.result_of(&mut editor, write(".husky/post-merge")), "refused");
    assert_has(world.result_of(&mut editor, write(".husky/README.md")), "Created");

    // Taking back a new setting must not delete the files in the folder that it named.
    assert_has(world.result_of(&mut editor, bash("git config core.hooksPath other")), "restored");
    assert!(world.has("other/pre-push") && !world.has(".husky/post-merge") && editor.asks().len() == 4);
}

#[test]
fn a_command_reads_saved_output_but_neither_store() {
    needs_landlock!();
    let world = World::new();
    world.write("a.txt", "old");
    let mut editor = world.editor();
    world.result_of(&mut editor, bash("echo new > a.txt; seq 100000"));
    let probe = "cd ~/.local/share/sculler; for f in $(find . -type f); do head -c 1 $f >/dev/null 2>&1 && echo read $f || echo hidden $f; done";
    let listed = world.result_of(&mut editor, hidden(&world, probe));
    for expected in ["read ./tool-output/", "hidden ./sculler.db\n", "hidden ./undo/"] {
        assert_has(&listed, expected);
    }
    assert!(listed.lines().all(|line| !line.starts_with("read") || line.contains("tool-output")), "{listed}");
}
