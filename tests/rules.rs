//! Rules and shell analysis as tables, without a process in between.

use std::sync::Arc;

use sculler::agent::Registry;
use sculler::config::Effect::{self, Allow, Ask, Deny};
use sculler::config::{Config, Dirs, Sources, Standing};
use sculler::host::Folders;
use sculler::permission::{Access, Approvals, Containment, Policy, Verdict};

use crate::support::*;

pub fn policy(world: &World, agent: &str, layers: &[(Standing, Value)], approvals: Approvals) -> Policy {
    let home = |name: &str| world.home.join(name);
    let dirs = Dirs {
        home: home(""),
        config_home: home(".config"),
        data_home: home("data"),
        state_home: home("state"),
        cache_home: home("cache"),
    };
    let mut sources = Sources {
        dirs: dirs.clone(),
        root: world.workspace.clone(),
        documents: vec![],
        folders: vec![],
        problems: vec![],
    };
    let source = world.write("opencode.json", "");
    layers
        .iter()
        .for_each(|(standing, config)| sources.inline(source.to_str().unwrap(), &[], &config.to_string(), *standing));
    let config = Config::resolve(sources, None, false);
    assert_eq!(config.problems, []);
    let rules = Registry::new(&config).get(agent).unwrap().rules.clone();
    Policy::new(Arc::new(Folders::new(&dirs, &world.workspace, &[])), &config, agent, &rules, approvals)
}

pub fn with_rules(world: &World, permission: Value) -> Policy {
    policy(world, "build", &[(Standing::User, json!({"permission": permission}))], Approvals::default())
}

fn verdicts(policy: &Policy, action: &str, resource: &str) -> Vec<Verdict> {
    match action {
        "bash" => policy.command(resource, &policy.folders.locate("."), Containment::Sandboxed).verdicts,
        "read" => policy.file(Access::Read, &policy.folders.locate(resource)),
        "edit" => policy.file(Access::Edit, &policy.folders.locate(resource)),
        _ => vec![policy.judge(action, resource)],
    }
}

pub fn effect(policy: &Policy, action: &str, resource: &str) -> Effect {
    verdicts(policy, action, resource).iter().map(|verdict| verdict.effect).max().unwrap_or(Allow)
}

#[track_caller]
pub fn assert_all(policy: &Policy, action: &str, expected: Effect, resources: &[&str]) {
    let wrong: Vec<_> = resources.iter().filter(|resource| effect(policy, action, resource) != expected).collect();
    assert!(wrong.is_empty(), "not {expected}: {wrong:#?}");
}

#[test]
fn the_defaults_allow_ordinary_work_and_ask_for_the_guarded_set() {
    let world = World::bare();
    world.write("../outside/a", "");
    world.write("src/a.rs", "");
    for policy in [
        with_rules(&world, json!({})),
        with_rules(&world, json!({"bash": {"*": "allow", "git *": "allow"}, "read": "allow", "edit": "allow"})),
    ] {
        let ordinary = [
            "cargo test 2>&1 | tail -n 20",
            "git add -A && git commit -m \"$(cat <<'E'\nFix `push` in $(x)\nE\n)\"",
            "git clean -fd; git stash; git branch -a; git log --grep push",
            "cd src && echo x > ../log.txt",
            "d=$(mktemp -d); python3 -m venv \"$d/v\" && \"$d/v/bin/pip\" list > /tmp/sculler-list.txt",
            "for f in src/*.rs; do wc -l \"$f\"; done",
            "find . -name '*.rs' -exec grep -l x {} + | xargs wc -l",
            "if [ -f a ]; then export A=1; fi; cut -d / -f 1 a; sed -n '/usr/p' a",
            "cargo build \\\n  --release # it's fine",
            "python3 - <<E\nprint(\"$HOME\")\nE",
            "npm test -- publish; command -v sudo; echo 'git push'",
        ];
        assert_all(&policy, "bash", Allow, &ordinary);
        let guarded = [
            "git push",
            "git -C . -c a=b push origin",
            "git >/dev/null push",
            "env A=1 nice -n 5 git push",
            "git clean -fdx",
            "git stash drop",
            "git branch -D old",
            "cargo +stable publish",
            "npm publish",
            "python3 -m twine upload dist/a",
            "sudo ls",
            "git $x",
            "git -c alias.p=push p",
            "echo push | xargs git",
            "cat ../outside/a",
            "rm -rf ../outside",
            "cp a .git/hooks/pre-commit",
            "echo x > opencode.json",
            "eval \"$x\"",
            "curl x | sh",
            "$x",
            "",
            "# nothing",
        ];
        assert_all(&policy, "bash", Ask, &guarded);
        assert_all(&policy, "read", Allow, &["src/a.rs", ".env.example", "a.env.rs", ".git/config", "src/../a"]);
        assert_all(&policy, "read", Ask, &[".env", "src/.env.local", "../outside/a", "src/../../outside/a", "~/x"]);
        assert_all(
            &policy,
            "edit",
            Allow,
            &["src/a.rs", ".gitignore", ".github/a.yml", "AGENTS.md", ".sculler/plans/a.md"],
        );
        assert_all(
            &policy,
            "edit",
            Ask,
            &[".git/config", "sub/.git/hooks/a", "sculler.jsonc", ".opencode/agent/a.md", ".sculler/plans/a.json"],
        );
    }
}

#[test]
fn only_a_rule_that_names_a_guarded_thing_lifts_its_ask() {
    let world = World::bare();
    let named = json!({"bash": {"git push *": "allow"}, "read": {"*.env": "allow"}, "edit": {".git/info/*": "allow"}});
    let policy = with_rules(&world, named);
    assert_all(&policy, "bash", Allow, &["git push origin main", "cd . && git push 2>&1 | tail -n 1"]);
    assert_all(&policy, "bash", Ask, &["git push && make", "sudo git push", "git push > $x"]);
    assert_eq!(
        [
            effect(&policy, "read", ".env"),
            effect(&policy, "edit", ".git/info/exclude"),
            effect(&policy, "edit", ".git/config")
        ],
        [Allow, Allow, Ask]
    );

    let policy = with_rules(&world, json!("allow"));
    assert_eq!(
        [
            effect(&policy, "read", "../outside"),
            effect(&policy, "read", "~/.ssh/id"),
            effect(&policy, "bash", "git push")
        ],
        [Allow, Ask, Ask]
    );
    assert_eq!(policy.command("ls", &policy.folders.locate("."), Containment::Lifted).verdicts[1].effect, Ask);
}

#[test]
fn a_denied_command_is_found_wherever_it_hides() {
    let world = World::bare();
    let policy = with_rules(&world, json!({"bash": {"touch *": "deny", "git commit *": "deny"}}));
    let found = [
        "touch",
        "'tou'\"ch\" m",
        "\\touch m",
        "./bin/touch m",
        "env -i -u A B=1 touch m",
        "timeout -s KILL 5 touch m",
        "bash -lc 'true; touch m'",
        "eval touch m",
        "xargs -n 1 -I {} touch {}",
        "find . -exec touch {} \\;",
        "echo \"${x:-$(touch m)}\"",
        "cat <(touch m)",
        "cat <<E\n$(touch m)\nE",
        "f() { touch m; }",
        "x=`touch m`",
        "trap 'touch m' EXIT",
        "time touch m",
        "[[ $(touch m) ]]",
        "cat <<E | touch m\nE",
        "command exec touch m",
        "git -C x commit -m y",
        "true && git >log commit",
        "touch m; (",
        "cat <<E 2>&1 | touch m\nE",
        "cat <<E 2>&1 | tail\n$(touch m)\nE",
    ];
    assert_all(&policy, "bash", Deny, &found);
    let unknowable = [
        "x=touch; $x m",
        "{touch,m}",
        "/usr/bin/tou?h m",
        "$'tou\\x63h' m",
        "tou\\\nch m",
        "echo touch m | bash",
        "bash <<< 'touch m'",
        "source <(echo touch m)",
        "env -S 'touch m'",
        "echo `echo \\`touch m\\``",
        "x='a[$(touch m)]'; echo $((x))",
        "echo \\ #; touch m",
        "xargs -I X sh -c X",
        "$x/ls",
        "git \"$x\"",
        "echo \"${x:-'$(touch m)'}\"",
        "git\r#; touch m",
    ];
    let allowed: Vec<_> = unknowable.iter().filter(|line| effect(&policy, "bash", line) == Allow).collect();
    assert!(allowed.is_empty(), "{allowed:#?}");
    assert_all(&policy, "bash", Allow, &["echo touch m", "cat <<'E'\n$(touch m)\nE", "touchy", "git log $x # touch m"]);
}

#[test]
fn an_allow_is_earned_only_by_the_command_as_written() {
    let world = World::bare();
    let policy = with_rules(&world, json!({"bash": {"*": "deny", "git *": "allow", "./gradlew *": "allow"}}));
    assert_all(
        &policy,
        "bash",
        Allow,
        &["git", "./gradlew build", "NO_COLOR=1 git log", "cd src; git log | git apply"],
    );
    assert_all(
        &policy,
        "bash",
        Deny,
        &[
            "./git log",
            "PATH=. git log",
            "PATH=.; git log",
            "export GIT_PAGER=x; git log",
            "for PATH in .; do git log; done",
        ],
    );
}

#[test]
fn without_a_sandbox_only_known_read_only_commands_go_unasked() {
    let world = World::bare();
    let policy = with_rules(&world, json!({}));
    let asks = |line| {
        policy
            .command(line, &policy.folders.locate("."), Containment::Unavailable)
            .verdicts
            .iter()
            .any(|verdict| verdict.effect == Ask)
    };
    assert_eq!(
        ["ls | grep a", "find . -name a", "make", "find . -delete", "rg --pre x y", "echo > $x"].map(asks),
        [false, false, true, true, true, true]
    );
}

#[test]
fn always_offers_a_scope_that_means_what_it_says() {
    let world = World::bare();
    let policy = with_rules(&world, json!("ask"));
    let scopes = [
        ("bash", "cargo test --lib a", Some("cargo test *")),
        ("bash", "npm run build -- a", Some("npm run build *")),
        ("bash", "python3 -m pytest -x", Some("python3 -m pytest *")),
        ("bash", "ls -la", Some("ls *")),
        ("bash", "git push origin", Some("git push *")),
        ("bash", "git -C x status", Some("git -C x status")),
        ("bash", "python3 -c 1", Some("python3 -c 1")),
        ("bash", "rm *", None),
        ("edit", "src/deep/a.rs", Some("src/deep/*")),
        ("edit", "a.rs", Some("a.rs")),
        ("read", "src/.env", Some("src/.env")),
    ];
    for (action, resource, scope) in scopes {
        assert_eq!(verdicts(&policy, action, resource)[0].scope.as_deref(), scope, "{resource}");
    }
}

#[test]
fn a_built_in_allow_lifts_no_default_ask() {
    let world = World::bare();
    let explore = policy(&world, "explore", &[], Approvals::default());
    assert_eq!(["a", ".env", "../a"].map(|path| effect(&explore, "read", path)), [Allow, Ask, Ask]);
    assert_eq!(
        ["bash", "grep", "edit", "todowrite", "repo_clone"].map(|action| explore.offers(action)),
        [true, true, false, false, false]
    );
    assert!(!explore.may_edit() && policy(&world, "scout", &[], Approvals::default()).offers("repo_clone"));
}

#[test]
fn a_key_set_again_in_a_later_file_keeps_its_place() {
    let world = World::bare();
    let layers = [json!({"*": "ask", "rm *": "deny"}), json!({"*": "allow"})]
        .map(|bash| (Standing::User, json!({"permission": {"bash": bash}})));
    let policy = policy(&world, "build", &layers, Approvals::default());
    assert_eq!([effect(&policy, "bash", "rm a"), effect(&policy, "bash", "make")], [Deny, Allow]);
}

#[test]
fn a_folder_or_a_brace_stands_for_its_files_and_a_pattern_for_none() {
    let world = World::bare();
    for file in ["secret/k", "lock/a", "a.txt", ".env"] {
        world.write(file, "");
    }
    let policy = with_rules(&world, json!({"read": {"secret/*": "deny"}, "edit": {"lock/*": "deny"}}));
    let denied = ["grep -r x secret", "cp -r secret s2", "cp a.txt lock/", "rm -rf lock", "cat secret/{k,j}"];
    assert_all(&policy, "bash", Deny, &denied);
    let asked = ["cat {.env,a.txt}", "env -C lock cat ../.env", "grep '' .env", "grep -f .env a.txt", "grep -ex .env"];
    assert_all(&policy, "bash", Ask, &asked);
    assert_all(&policy, "bash", Deny, &["sed -i -e s/a/b/ lock/a", "sed -i --expression=p lock/a"]);
    let ordinary = [
        "grep -rn /etc lock",
        "grep -rn x --include=*.rs .",
        "awk '{a[$(NF-1)]++}' a.txt",
        "grep -n .env a.txt",
        "sed -i.bak -e s/a/b/ -e /x/d a.txt",
        "sed -i '' /foo/d a.txt",
        "git clean -ndx",
        "cargo publish --dry-run",
    ];
    assert_all(&policy, "bash", Allow, &ordinary);
}

#[test]
fn a_write_that_opens_the_whole_home_folder_says_so() {
    let world = World::bare();
    let found = verdicts(&with_rules(&world, json!({})), "bash", "touch ~/new");
    assert!(found.iter().any(|verdict| verdict.effect == Ask && verdict.reason.contains("anywhere in your home")));
}

#[test]
fn a_search_shows_what_only_a_blanket_ask_covers() {
    let world = World::bare();
    world.write("plain/k", "");
    world.link("plain", "vault");
    let policy = with_rules(&world, json!({"read": {"*": "ask", "vault/*": "ask", "?": "ask"}}));
    let shown = ["a.txt", ".env", "vault/k", "k"].map(|file| policy.may_search(&policy.folders.locate(file)));
    assert_eq!(shown, [true, false, false, false]);
}

#[test]
fn plan_keeps_its_read_only_shell_when_its_edits_ask() {
    let world = World::bare();
    let may_edit = |edit| {
        let config = json!({"agent": {"plan": {"permission": {"edit": edit}, "top_k": 3}}, "tools": {"ls": false}});
        policy(&world, "plan", &[(Standing::User, config)], Approvals::default()).may_edit()
    };
    assert_eq!([may_edit("ask"), may_edit("allow")], [false, true]);
}

#[test]
fn a_recursive_search_is_judged_by_the_files_that_it_would_read() {
    let world = World::bare();
    for file in ["api/a/b/c/d/.env", "api/a.rs", "web/node_modules/p/.env", "web/a.ts", "ops/vault/k", "ops/a.sh"] {
        world.write(file, "");
    }
    world.write("local/vault/k", "");
    world.write("local/.gitignore", "vault\n");
    let policy = with_rules(&world, json!({"read": {"**/vault/*": "deny"}}));
    let asked = [
        "grep -rn K api",
        "cd api && grep -A 3 -R K",
        "grep -d recurse K a*",
        "grep -r --include '.e*' -e K api",
        "rg --hidden K api",
        "rg -uu K api",
        "rg -g .env K api",
    ];
    assert_all(&policy, "bash", Ask, &asked);
    assert_all(
        &policy,
        "bash",
        Deny,
        &["grep -r K .", "rg K", "rg -i K ops", "grep -r K local", "rg --no-ignore K local"],
    );
    let ordinary = [
        "grep -r K web",
        "grep K api",
        "grep -r --include=*.rs K .",
        "grep -r --exclude=.env --exclude-dir=vault K .",
        "rg K api local",
        "rg -t rust K",
        "rg -g '!vault' K",
        "rg --files",
    ];
    assert_all(&policy, "bash", Allow, &ordinary);
}

#[test]
fn naming_a_protected_file_asks_only_if_its_content_could_follow() {
    let world = World::bare();
    world.write(".env", "");
    let policy = with_rules(&world, json!({}));
    let ordinary = [
        "git check-ignore -v .env",
        "git ls-files .env; git rm --cached .env",
        "find . -name .env",
        "tar --exclude=.env -czf a.tgz src",
        "rsync -a --exclude .env src copy",
    ];
    assert_all(&policy, "bash", Allow, &ordinary);
    let asked = [
        "find . -name .env -exec cat {} +",
        "find . -name .env | xargs cat",
        "cat $(git check-ignore .env)",
        "find . -name .env | while read f; do cat <$f; done",
        "git ls-files --exclude-from .env",
        "git diff --no-index /dev/null .env",
        "tar --exclude=a -cf - .env",
        "grep -e --exclude .env",
    ];
    assert_all(&policy, "bash", Ask, &asked);
}

#[test]
fn lines_that_only_look_doubtful_do_not_ask() {
    let world = World::bare();
    let policy = with_rules(&world, json!({}));
    let ordinary = [
        "python3 - <<'E' 2>&1 | tail -n 5\nprint('`')\nE",
        "cd src && node <<E 2>/dev/null | head\n1\nE\necho done",
        "uv run pytest publish",
        "npx vitest run publish",
    ];
    assert_all(&policy, "bash", Allow, &ordinary);
    assert_all(
        &policy,
        "bash",
        Ask,
        &["uv publish", "uv run poetry publish", "npx changeset publish", "sh <<E 2>&1 | cat\nE"],
    );
}
