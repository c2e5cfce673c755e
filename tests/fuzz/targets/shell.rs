//! The lines are only judged. None is ever run.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use sculler::config::{Config, Dirs, Effect, Origin, Rule};
use sculler::host::Folders;
use sculler::permission::shell::{Step, parse};
use sculler::permission::{Approvals, Containment, Policy};

use super::fields;

pub const SEEDS: &[&str] = &[
    "A=1 env -u B nice -n 5 marker a 2>&1 | tee -a log && cd src; cat <x >>y",
    "git -C . -c a=b commit -m \"$(cat <<'E'\nit's `x`\nE\n)\" >&- # note",
    "cat <<E 2>&1 | tail\n$(marker) ${x:-'y'} \\$z\nE",
    "for f in *.rs {a,b}; do [[ $f =~ a ]] || (bash -lc 'echo $((1+2))'); done",
    "find . -name a -exec grep -rn -e x {} \\; | xargs -I X timeout 5 sed -i s/a/b/ X",
    "f() { case $1 in a) eval \"b\";; esac; }; export x=(a b) y=$'c'; trap 'd' EXIT; cat <(e) `g` ~/h",
    "cargo publish --dry-run; tar --exclude=.env -cf a b; uv run pytest",
    "\\ls a\n\\'b",
    "«a && »b",
    "«env »a",
    "echo «$(»",
    "cat «a »",
];

static POLICY: LazyLock<Policy> = LazyLock::new(|| {
    let place = |name: &str| Path::new("/sculler-fuzz").join(name);
    let [home, config_home, data_home, state_home, cache_home] =
        ["home", "config", "data", "state", "cache"].map(place);
    let folders = Folders::new(&Dirs { home, config_home, data_home, state_home, cache_home }, &place("work"), &[]);
    let rules = vec![Rule::new("bash", "marker *", Effect::Deny, &Origin::named("the target"))];
    Policy::new(Arc::new(folders), &Config { rules, ..Config::default() }, "build", &[], Approvals::default())
});

fn effect(line: &str) -> Effect {
    let review = POLICY.command(line, &POLICY.folders.locate("."), Containment::Sandboxed);
    review.verdicts.iter().map(|verdict| verdict.effect).max().unwrap_or(Effect::Allow)
}

pub fn check(input: &[u8]) {
    let [line] = fields(input);
    // The shell runs the first line before it reads the second.
    assert_ne!(effect(&format!("marker\n{line}")), Effect::Allow, "what follows a command hides it");

    // However a word is quoted, it is read as it was meant or the line is opaque.
    let single = format!("'{}'", line.replace('\'', "'\\''"));
    let escaped = ['\\', '"', '$', '`'].iter().fold(line.clone(), |text, c| text.replace(*c, &format!("\\{c}")));
    for quoted in [&single, &format!("\"{escaped}\"")] {
        let steps = parse(&format!("echo {quoted} end"));
        if !steps.iter().any(|step| matches!(step, Step::Opaque(_))) {
            let [Step::Run(command)] = &steps[..] else { panic!("one command is read as {steps:?}") };
            let words: Vec<&str> = command.words.iter().map(|word| word.text.as_str()).collect();
            assert_eq!(words, ["echo", &line, "end"]);
        }
    }

    if line.contains("marker") && effect(&line) == Effect::Deny {
        assert_ne!(effect(&format!("sh -c {single}")), Effect::Allow, "a wrapper hides a denied command");
    }
}
