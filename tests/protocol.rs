//! `protocol/` says what the server does.

mod generate;

use std::collections::HashMap;
use std::path::PathBuf;

use crate::support::*;

fn file(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("protocol").join(name)
}

#[test]
fn the_generated_files_are_up_to_date() {
    let schema = generate::schema();
    for (name, made) in [("schema.json", format!("{schema:#}\n")), ("sculler.ts", generate::typescript(&schema))] {
        if std::env::var_os("UPDATE_PROTOCOL").is_some() {
            std::fs::write(file(name), &made).unwrap();
        }
        let is_fresh = std::fs::read_to_string(file(name)).unwrap() == made;
        assert!(is_fresh, "protocol/{name} is stale: run `UPDATE_PROTOCOL=1 cargo test protocol::`");
    }
}

/// Whether `actual` has all that `shown` has. A string such as "$name" stands for the same value wherever it comes.
fn fits(shown: &Value, actual: &Value, names: &mut HashMap<String, Value>) -> bool {
    match (shown, actual) {
        (_, Value::Null) => shown.is_null(),
        (Value::String(name), _) if name.starts_with('$') => {
            names.entry(name.clone()).or_insert(actual.clone()) == actual
        }
        (Value::Object(fields), Value::Object(_)) => fields.iter().all(|(key, field)| fits(field, &actual[key], names)),
        (Value::Array(shown), Value::Array(actual)) => {
            shown.len() == actual.len() && shown.iter().zip(actual).all(|(shown, actual)| fits(shown, actual, names))
        }
        _ => shown == actual,
    }
}

#[test]
fn the_guides_example_exchange_is_real() {
    let world = World::with(json!({"permission": {"bash": "ask"}}));
    world.model.script([bash("echo 2 passed"), say("They pass.")]);
    let mut editor = world.unopened_lsp();
    let mut names =
        HashMap::from([("$cwd".into(), json!(world.workspace)), ("$root".into(), json!(uri(&world.workspace)))]);
    let guide = std::fs::read_to_string(file("README.md")).unwrap();
    let exchange: Vec<_> = guide
        .lines()
        .filter_map(|line| line.split_once(' '))
        .filter(|(arrow, _)| ["-->", "<--"].contains(arrow))
        .collect();
    assert!(exchange.len() > 10);
    for (arrow, line) in exchange {
        if arrow == "-->" {
            let line = names
                .iter()
                .fold(line.to_owned(), |line, (name, value)| line.replace(&format!("\"{name}\""), &value.to_string()));
            let mut message: Value = serde_json::from_str(&line).unwrap();
            message["jsonrpc"] = "2.0".into();
            editor.send_message(message);
            continue;
        }
        let shown: Value = serde_json::from_str(line).unwrap();
        let matched = std::iter::repeat_with(|| editor.next()).find_map(|frame| {
            let mut trial = names.clone();
            fits(&shown, &frame, &mut trial).then_some(trial)
        });
        names = matched.unwrap();
    }
    assert!(editor.wait_for_exit().success());
}
