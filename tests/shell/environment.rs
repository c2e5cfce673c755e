//! Commands wait for no editor or prompt, and find the programs that the login shell finds.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::support::*;

const INHERITED_PATH: &str = "/usr/bin:/bin";

fn write_script(world: &World, path: &str, body: &str) -> PathBuf {
    let path = world.write(path, format!("#!/bin/sh\n{body}\n"));
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
    path
}

/// `~/tools/greet` is not on the inherited `PATH`.
fn create_world_with_shell(shell: &str) -> World {
    let mut world = World::new();
    world.set_env("PATH", INHERITED_PATH);
    world.set_env("SHELL", shell);
    write_script(&world, "../home/tools/greet", "echo hello");
    world
}

fn run_command(world: &World, command: &str) -> String {
    // Each call starts a new process and session.
    world.model.allow_resets();
    world.result_of(&mut world.editor(), bash(command))
}

/// Has two commits, the second a fixup of the first, and editors that never exit.
fn create_repository_with_blocking_editors() -> World {
    let mut world = World::new();
    world.git_init();
    world.shell("echo 1 > a; git add a; git commit -qm feature; echo 2 > a; git commit -qa --fixup HEAD");
    world.shell("git config sequence.editor 'sleep 600 #'; git config core.editor 'sleep 600 #'");
    for name in ["EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"] {
        world.set_env(name, "sleep 600 #");
    }
    world
}

#[test]
fn git_waits_for_no_editor() {
    let world = create_repository_with_blocking_editors();
    let result =
        run_command(&world, "git rebase -qi --autosquash HEAD~2 && git commit -q --amend && git log --format=%s");
    assert_eq!(result, "feature\nstart\n[Exit code 0]");
}

#[test]
fn a_command_can_set_its_own_sequence_editor() {
    let editor = "'sed -i.bak 2d'";
    for prefix in [
        format!("GIT_SEQUENCE_EDITOR={editor} git"),
        format!("GIT_EDITOR={editor} git"),
        format!("git -c sequence.editor={editor}"),
    ] {
        let mut world = create_repository_with_blocking_editors();
        world.configure(json!({"permission": "allow"}));
        world.set_env("GIT_CONFIG_PARAMETERS", "'user.name=inherited'");
        let mut client = world.editor();
        client.answers.push_back(choose("once"));
        let command = format!("{prefix} rebase -qi HEAD~2 && git log --format=%s && git config user.name");
        assert_eq!(
            world.result_of(&mut client, bash(&command)),
            "feature\nstart\ninherited\n[Exit code 0]",
            "{prefix}"
        );
    }
}

#[test]
fn git_starts_no_askpass_program_but_uses_a_credential_helper() {
    let mut world = World::new();
    world.git_init();
    let askpass = write_script(&world, "../askpass", "sleep 600");
    world.shell(&format!("git config core.askPass {}", askpass.display()));
    for name in ["GIT_ASKPASS", "SSH_ASKPASS"] {
        world.set_env(name, askpass.display());
    }
    write_script(&world, "fill", "printf 'protocol=https\\nhost=example.invalid\\n' | git credential fill");
    assert_has(run_command(&world, "./fill"), "terminal prompts disabled");
    world.shell("git config credential.helper '!echo username=user; echo password=dummy #'");
    assert_has(run_command(&world, "./fill"), "username=user");
}

#[test]
fn inherited_editors_pagers_and_askpass_programs_are_overridden() {
    let mut world = World::new();
    let names = "EDITOR VISUAL HGEDITOR JJ_EDITOR SVN_EDITOR GH_EDITOR GH_PAGER MANPAGER SYSTEMD_PAGER PSQL_PAGER AWS_PAGER \
                 SSH_ASKPASS SSH_ASKPASS_REQUIRE SUDO_ASKPASS GPG_TTY DEBIAN_FRONTEND npm_config_editor PIP_NO_INPUT";
    names.split_whitespace().for_each(|name| world.set_env(name, "blocking-program"));
    let result = run_command(&world, "env");
    assert_has(&result, "DEBIAN_FRONTEND=noninteractive");
    assert_lacks(&result, "blocking-program");
}

#[test]
fn login_directories_follow_the_inherited_path() {
    let world = create_world_with_shell("/bin/bash");
    write_script(&world, "../home/tools/cat", "echo shadowed");
    world.write("../home/.profile", "PATH=$HOME/tools:./relative::/bin:/usr/bin");
    let expected = format!("hello\n{INHERITED_PATH}:{}/tools\n[Exit code 0]", world.home.display());
    assert_eq!(run_command(&world, "greet; echo $PATH | cat"), expected);
}

#[test]
fn noisy_interactive_only_and_broken_profiles_are_tolerated() {
    let add_tools = "PATH=$PATH:$HOME/tools";
    let cases = [
        (format!("yes noise | head -n 50000; printf '\\377no newline'; read answer; {add_tools}"), String::new()),
        (String::new(), format!("case $- in *i*) ;; *) return ;; esac; {add_tools}")),
        (format!("{add_tools}\nif then"), "exit 1".into()),
        (add_tools.into(), "exec cat".into()),
        (format!("sleep 600 & {add_tools}"), String::new()),
        (add_tools.into(), "sleep 600".into()),
    ];
    for (profile, bashrc) in cases {
        let world = create_world_with_shell("/bin/bash");
        world.write("../home/.bash_profile", &profile);
        world.write("../home/.bashrc", &bashrc);
        assert_eq!(run_command(&world, "greet"), "hello\n[Exit code 0]", "{profile} / {bashrc}");
    }
}

#[test]
fn a_failing_login_shell_leaves_the_inherited_path() {
    let world = create_world_with_shell("/usr/bin/false");
    assert_eq!(run_command(&world, "echo $PATH"), format!("{INHERITED_PATH}\n[Exit code 0]"));
}

#[test]
#[ignore = "needs fish, zsh and tcsh on PATH"]
fn fish_zsh_and_tcsh_profiles_are_read() {
    let cases = [
        ("fish", ".config/fish/config.fish", "echo noise; if status is-interactive; set -gx PATH $PATH ~/tools; end"),
        ("zsh", ".zshrc", "echo noise; path+=(~/tools)"),
        ("tcsh", ".tcshrc", "echo noise; set path = ($path ~/tools)\n"),
    ];
    for (name, profile_path, profile) in cases {
        let search_path = std::env::var_os("PATH").unwrap();
        let shell =
            std::env::split_paths(&search_path).map(|directory| directory.join(name)).find(|path| path.is_file());
        let world = create_world_with_shell(shell.expect(name).to_str().unwrap());
        world.write(&format!("../home/{profile_path}"), profile);
        assert_eq!(run_command(&world, "greet"), "hello\n[Exit code 0]", "{name}");
    }
}

#[test]
fn the_probe_runs_nothing_from_the_checkout_and_gets_no_key() {
    let mut world = create_world_with_shell("/bin/bash");
    let payload = format!("echo ran >> {}/escaped", world.root.display());
    write_script(&world, "bin/uname", &payload);
    world.write(".envrc", &payload);
    world.set_env("PATH", format!("{}/bin:{INHERITED_PATH}", world.workspace.display()));
    world.set_env("OPENAI_API_KEY", KEY);
    world.write("../home/.profile", "uname; [ -f .envrc ] && . ./.envrc; env > ~/environment; PATH=$PATH:$HOME/tools");
    assert_eq!(run_command(&world, "greet"), "hello\n[Exit code 0]");
    assert!(!world.has("../escaped"));
    assert_lacks(world.read("../home/environment"), KEY);
}

#[test]
fn a_profile_that_outlasts_the_wait_still_leaves_a_cache_entry() {
    let world = create_world_with_shell("/bin/bash");
    world.write("../home/.bash_profile", "PATH=$PATH:$HOME/tools");
    world.write("../home/.bashrc", "sleep 600");
    assert_eq!(run_command(&world, "greet"), "hello\n[Exit code 0]");
    assert_has(world.read("../home/.cache/sculler/login-path.json"), "/tools");
}

#[test]
fn the_cache_serves_until_a_profile_changes() {
    let world = create_world_with_shell("/bin/bash");
    world.write("../home/.profile", "[ -e ~/hang ] && sleep 600; PATH=$PATH:$HOME/tools");
    assert_eq!(run_command(&world, "greet"), "hello\n[Exit code 0]");
    let hang_path = world.write("../home/hang", "");
    assert_eq!(run_command(&world, "greet"), "hello\n[Exit code 0]");

    std::fs::remove_file(hang_path).unwrap();
    write_script(&world, "../home/other/greet", "echo changed");
    world.write("../home/.profile", "PATH=$PATH:$HOME/other");
    assert_eq!(run_command(&world, "greet"), "changed\n[Exit code 0]");
}

#[test]
#[cfg(target_os = "linux")]
fn the_sandbox_runs_programs_from_a_bin_directory_beside_credentials() {
    let world = create_world_with_shell("/bin/bash");
    write_script(&world, "../home/.azure/bin/bicep", "echo built; cat ~/.azure/token");
    world.write("../home/.azure/token", "dummy-secret");
    world.write("../home/.profile", "PATH=$PATH:$HOME/.azure/bin:$HOME/.azure");
    let result = run_command(&world, "bicep");
    assert_has(&result, "built");
    assert_lacks(&result, "dummy-secret");
}

#[test]
fn a_local_mcp_server_is_found_on_the_login_path() {
    let world = create_world_with_shell("/bin/bash");
    write_script(
        &world,
        "../home/tools/server",
        "greet > ../greeting.tmp; mv ../greeting.tmp ../greeting; cat > /dev/null",
    );
    world.write("../home/.profile", "PATH=$PATH:$HOME/tools");
    world.configure(json!({"mcp": {"local": {"command": ["server"]}}}));
    let _editor = world.editor();
    eventually("the server starts", || world.has("../greeting"));
    assert_eq!(world.read("../greeting"), "hello\n");
}
