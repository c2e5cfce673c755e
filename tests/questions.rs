//! The `question` tool, with every kind of client.

use crate::support::*;

fn question(text: &str, labels: &[&str], multiple: bool) -> Value {
    let options: Vec<Value> = labels.iter().map(|label| json!({"label": label, "description": "why"})).collect();
    json!({"question": text, "header": "h", "options": options, "multiple": multiple})
}

fn ask(questions: &[Value]) -> Reply {
    call("question", json!({"questions": questions}))
}

#[test]
fn a_client_with_forms_gets_one_form() {
    let world = World::new();
    let mut editor = world.editor_with(json!({"elicitation": {"form": {}}}));
    let questions = [
        question("Which?", &["a", "b"], false),
        question("Which ones?", &["c", "d"], true),
        question("Name?", &[], false),
    ];
    editor
        .answers
        .push_back(json!({"action": "accept", "content": {"q0": "b", "q1": ["c", "d"], "q1_other": "e", "q2": "Bo"}}));
    assert_eq!(
        world.result_of(&mut editor, ask(&questions)),
        "Which?\nAnswer: b\nWhich ones?\nAnswer: c; d; e\nName?\nAnswer: Bo"
    );
    assert_eq!(editor.asks()[0]["requestedSchema"]["properties"]["q1"]["items"]["anyOf"][1]["const"], "d");

    editor.answers.push_back(json!({"action": "decline"}));
    world.model.script([ask(&questions)]);
    assert_eq!((editor.prompt("again").as_str(), world.model.requests().len()), ("end_turn", 3));
}

#[test]
fn a_client_without_forms_gets_permission_options() {
    let world = World::new();
    let mut editor = world.editor();
    editor.answers.extend([choose("1"), choose("0")]);
    let questions = [question("One?", &["a", "b"], false), question("Two?", &["c", "d"], false)];
    assert_eq!(world.result_of(&mut editor, ask(&questions)), "One?\nAnswer: b\nTwo?\nAnswer: c");
    assert_eq!(
        (&editor.asks()[1]["toolCall"]["title"], &editor.asks()[1]["options"][1]["name"]),
        (&json!("Two?"), &json!("d"))
    );

    editor.answers.push_back(choose("7"));
    assert_has(world.result_of(&mut editor, ask(&questions)), "refused");
}

#[test]
fn a_question_that_cannot_be_put_ends_the_turn_with_its_text() {
    let world = World::new();
    let several = || ask(&[question("Which ones?", &["a", "b"], true)]);
    let mut editor = world.editor();
    assert_has(world.result_of(&mut editor, several()), "next message is the answer");
    assert!(editor.asks().is_empty());
    assert_has(world.restart(editor).text(), "Which ones? (Pick any number.)\n1. a: why\n2. b: why");

    world.model.script([several()]);
    let finished = world.run(&["run", "choose"]);
    assert!(finished.code == 0 && finished.stdout.starts_with("Which ones?") && finished.stderr.contains("--continue"));
}

#[test]
fn open_asks_can_be_listed_and_answered_for_a_workspace() {
    let world = World::new();
    world.model.script([ask(&[question("Which?", &["a"], false)])]);
    let mut editor = world.editor();
    let prompt = editor.begin("go");
    editor.next_ask();
    assert_eq!(editor.call("_sculler/ask/list", json!({"cwd": world.home})).unwrap()["asks"], json!([]));
    let listed = editor.call("_sculler/ask/list", json!({"cwd": world.workspace})).unwrap();
    let answer = json!({"askId": listed["asks"][0]["id"], "answer": {"chosen": [["my own words"]]}});
    assert_eq!(
        [(); 2].map(|()| editor.call("_sculler/ask/answer", answer.clone()).unwrap()["accepted"].clone()),
        [true, false]
    );
    editor.finish(&prompt);
    assert_has(world.model.last_result(), "my own words");
}
