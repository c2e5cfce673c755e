//! Any mix of the agent's and the user's changes.

use proptest::prelude::*;

use super::*;

#[derive(Clone, Debug)]
enum Act {
    Append,
    Prepend,
    ReplaceLine(usize),
    DeleteLine(usize),
    Delete,
    Rename(usize),
    Chmod,
}

const FILES: [&str; 3] = ["a", "b", "sub/c"];

/// Each act writes a word that occurs nowhere else.
fn script(file: usize, act: &Act, word: &str) -> String {
    let path = FILES[file];
    let line = match act {
        Act::Append => format!("echo {word} >> {path}"),
        Act::Prepend => format!("sed -i '1i {word}' {path}"),
        Act::ReplaceLine(line) => format!("sed -i '{line}s/.*/{word}/' {path}"),
        Act::DeleteLine(line) => format!("sed -i {line}d {path}"),
        Act::Delete => format!("rm {path}"),
        Act::Rename(to) => format!("mv -n {path} {}", FILES[*to]),
        Act::Chmod => format!("chmod +x {path}"),
    };
    format!("({line}) 2>/dev/null || true")
}

fn acts() -> impl Strategy<Value = Vec<(usize, Act)>> {
    let act = prop_oneof![
        2 => Just(Act::Append),
        1 => Just(Act::Prepend),
        4 => (1..6usize).prop_map(Act::ReplaceLine),
        1 => (1..6usize).prop_map(Act::DeleteLine),
        1 => Just(Act::Delete),
        1 => (0..3usize).prop_map(Act::Rename),
        1 => Just(Act::Chmod),
    ];
    prop::collection::vec((0..3usize, act), 0..4)
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn undo_keeps_the_users_words_and_redo_loses_nothing(turns in prop::collection::vec((acts(), any::<bool>(), acts()), 1..4)) {
        let world = World::new();
        world.shell("mkdir sub; for f in a b sub/c; do seq -f \"line-%g-of-$f\" 5 > $f; done");
        let (start, mut editor) = (picture(&world), world.editor());
        for (number, (agents, has_edit, users)) in turns.iter().enumerate() {
            let word = |who: &str, at: usize| format!("{who}-{number}-{at}");
            let commands = agents.iter().enumerate().map(|(at, (file, act))| bash(&script(*file, act, &word("agent", at))));
            let tool = has_edit.then(|| edit("a", "line-3-of-a", &word("agent", 9)));
            turn(&world, &mut editor, &word("prompt", 0), tool.into_iter().chain(commands));
            users.iter().enumerate().for_each(|(at, (file, act))| world.shell(&script(*file, act, &word("user", at))));
        }
        let mut pictures = vec![picture(&world)];
        for _ in &turns {
            command(&world, &mut editor, "/undo");
            pictures.push(picture(&world));
        }
        let [before, after] = [pictures.first(), pictures.last()].map(|picture| format!("{picture:?}"));
        for word in before.split(['\\', ' ']).filter_map(|word| word.split_once("user-")) {
            prop_assert!(after.contains(&format!("user-{}", word.1)), "{before} became {after}");
        }
        if turns.iter().all(|(_, _, users)| users.is_empty()) {
            prop_assert_eq!(pictures.last(), Some(&start));
        }
        for expected in pictures.iter().rev().skip(1) {
            command(&world, &mut editor, "/redo");
            prop_assert_eq!(&picture(&world), expected);
        }
    }
}
