//! What holds of rules and shell analysis for any input, on seeded random cases.

use proptest::prelude::*;
use sculler::config::Effect::{Allow, Deny};
use sculler::config::Standing;
use sculler::permission::{Approvals, matches};
use sculler::session::Scope;

use crate::rules::{assert_all, effect, policy, with_rules};
use crate::support::*;

fn rule_list() -> impl Strategy<Value = Value> {
    let one_of = |words: &'static [&'static str]| prop::sample::select(words);
    let rule = (
        one_of(&["*", "edit", "read"]),
        one_of(&["*", "src/*", "*.rs", "src/a.rs", ".env"]),
        one_of(&["allow", "ask", "deny"]),
    );
    prop::collection::vec(
        rule.prop_map(|(action, resource, effect)| json!({"action": action, "resource": resource, "effect": effect})),
        0..5,
    )
    .prop_map(Value::from)
}

/// Shell lines with `marker` somewhere in them, where it may or may not be run.
fn shell_line() -> impl Strategy<Value = String> {
    let frames = prop::sample::select(
        &[
            "true && @",
            "@ | cat",
            "(@)",
            "{ @\n}",
            "echo $(@)",
            "echo \"$(@)\"",
            "echo `@`",
            "echo '@'",
            "sh -c '@'",
            "bash -c \"@\"",
            "eval '@'",
            "env A=1 @",
            "A=1 @",
            "nice @",
            "echo x | xargs @",
            "cat <<E\n@\nE",
            "cat <<E\n $(@)\nE",
            "cat <<-E\n\t`@`\nE",
            "cat <<E 2>&1 | @\nE",
            "cat <<'E' 2>&1 | cat\nE\n@",
            "cat <(@)",
            "if @\nthen :; fi",
            "echo ${x:-$(@)}",
            "echo \"${x:-`@`}\"",
            "echo # @",
            "echo \\\n@",
            "echo a#; @",
            "! @",
            ">/dev/null @",
            "case a in a) @;; esac",
            "echo $((1 + $(@)))",
            "x=$(@)",
            "time @",
            "echo \"@\"",
            "[[ a =~ $(@) ]]",
            "@ 2>&1",
            "echo | cat | cat\n@",
            "echo ==\n@",
            "echo a\n\\\n@",
        ][..],
    );
    let spelling = prop::sample::select(&["marker", "'mark'er a", "mar\\ker", "../bin/marker"][..]);
    (spelling, prop::collection::vec(frames, 1..4))
        .prop_map(|(core, frames)| frames.iter().fold(core.to_owned(), |inner, frame| frame.replace('@', &inner)))
}

#[test]
fn whatever_bash_really_runs_is_never_simply_allowed() {
    let world = World::bare();
    world.write("../bin/marker", "#!/bin/sh\necho ran >&3\n");
    world.shell("chmod +x ../bin/marker");
    let policy = with_rules(&world, json!({"bash": {"marker *": "deny"}}));
    let path = format!("{}:/usr/bin:/bin", world.root.join("bin").display());
    proptest!(seeded(1500), |(line in shell_line())| {
        if effect(&policy, "bash", &line) == Allow {
            let run = world.program("sh").env("PATH", &path).args(["-c", "bash -c \"$0\" 3>&1 >/dev/null 2>&1", &line]).output().unwrap();
            prop_assert!(run.stdout.is_empty(), "bash runs the marker in {line:?}");
        }
    });
}

#[test]
fn untrusted_rules_and_approvals_never_loosen_what_they_must_not() {
    let world = World::bare();
    proptest!(seeded(200), |(own in rule_list(), theirs in rule_list(), agent in prop::sample::select(&["build", "plan", "explore"][..]))| {
        let own = (Standing::User, json!({"permissions": own}));
        let checkout = (Standing::Project, json!({"permissions": theirs, "agents": {agent: {"permissions": theirs}}}));
        let approvals = Approvals::default();
        let alone = policy(&world, agent, std::slice::from_ref(&own), Approvals::default());
        let approved = policy(&world, agent, std::slice::from_ref(&own), approvals.clone());
        let together = policy(&world, agent, &[own, checkout], Approvals::default());
        approvals.set(["edit", "read"].map(|action| Scope { action: action.into(), resource: "*".into() }).into());
        for (action, path) in [("edit", "src/a.rs"), ("edit", "b"), ("read", "src/a.rs"), ("read", ".env"), ("read", "../a")] {
            let base = effect(&alone, action, path);
            prop_assert!(effect(&together, action, path) >= base);
            prop_assert_eq!(effect(&approved, action, path) == Deny, base == Deny);
            prop_assert!(agent == "build" || action != "edit" || base == Deny);
        }
    });
}

#[test]
fn wildcards_match_as_a_naive_matcher_does() {
    fn naive(pattern: &[char], text: &[char]) -> bool {
        match pattern {
            [] => text.is_empty(),
            ['*', rest @ ..] => (0..=text.len()).any(|skipped| naive(rest, &text[skipped..])),
            [wanted, rest @ ..] => {
                text.first().is_some_and(|found| *wanted == '?' || wanted == found) && naive(rest, &text[1..])
            }
        }
    }
    proptest!(seeded(3000), |(pattern in "[aé/*?]{0,6}", text in "[aé/\n]{0,6}")| {
        prop_assert_eq!(matches(&pattern, &text), naive(&Vec::from_iter(pattern.chars()), &Vec::from_iter(text.chars())));
    });
    assert!(matches("git status *", "git status") && !matches("git status *", "git statusx"));
}

#[test]
fn lines_are_divided_where_the_shell_divides_them() {
    let world = World::bare();
    let policy = with_rules(&world, json!({"bash": {"marker *": "deny"}}));
    let denied = [
        "ls | sort | head\nmarker 2>&1",
        "echo a\n\\marker",
        "a | b | grep '#' <<< a\nmarker 2>&1",
        "a | b | c # d\nmarker 2>&1",
        "echo a\n\\\nmarker",
        "a | b | c\nd | e | f\nmarker >f",
    ];
    let doubtful = [
        "[ \nmarker ]",
        "[ a || marker ]",
        "v=$ marker x",
        "v=\\  marker x",
        "> \\  marker x",
        "echo `echo a` `marker`",
        "mar``ker",
        "(echo == a; marker)",
        "echo ==\nmarker x",
        "(echo ==\nmarker)",
        "cat <<E\n E\necho '$(marker)'\nE",
        "cat <<E\n$\nE\nmarker\nE",
        "cat <<E\"F\"\nEF\nmarker\nE\"F\"",
        "echo $'\\\\'; marker #'",
        "echo ${v#{}\nmarker\necho }",
        "echo ${v:-<(marker)}",
        "cat <<E &&\n: '$(marker)'\nb\nE\n:",
        "echo \"$ $(marker)\"",
    ];
    let ordinary = [
        "ls | sort | head\nls 2>&1",
        "cd .\n\\ls",
        "cat > a.tex <<'EOF'\n\\section{a}\nEOF",
        "cat <<-E\n\ta\n\tE\nls",
        "cat <<E\nE",
        "[[ a &&\n b ]]",
        "[ \"$(a | b)\" = ';' ]",
        "ls \\\n -l |\n sort",
        "x=(a\n b)",
        "echo `date`",
        "echo \"$ ls ${f#${PWD}/}\"",
        "git commit -m \"$(cat <<'E'\n```\nE\n)\"",
        "case a in\n a)\n  ls\n  ;;\nesac",
        "f()\n{\n ls\n}\nuntil a\ndo\n b\ndone >log",
    ];
    assert_all(&policy, "bash", Deny, &denied);
    assert_all(&policy, "bash", Allow, &ordinary);
    assert_eq!(doubtful.into_iter().filter(|line| effect(&policy, "bash", line) == Allow).collect::<Vec<_>>(), [""; 0]);
}
