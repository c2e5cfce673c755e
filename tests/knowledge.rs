//! What a plugin tells the model of the editor: the active file, diagnostics and symbols.

use std::sync::{Arc, Mutex};

use crate::support::*;

#[test]
fn the_active_file_and_its_selection_come_with_a_prompt_once() {
    let world = World::new();
    let (file, secret) = (world.write("a.txt", "one\ntwo\nthree\n"), world.write(".env", "KEY=hidden\n"));
    let mut editor = world.plugin(json!({}));
    editor.notify("sculler/editor/focus", json!({"uri": uri(&file), "selection": range((1, 0), (1, 3))}));
    editor.prompt("what is this?");
    editor.prompt("and again?");
    let told = world.model.last().body.to_string();
    assert_eq!(told.matches("a.txt open in the editor").count(), 1);
    assert!(told.contains("2: two") && !told.contains("3: three"), "{told}");

    editor.notify("sculler/editor/focus", json!({"uri": uri(&secret), "selection": range((0, 0), (0, 9))}));
    editor.prompt("and this?");
    assert!(!world.model.last().mentions("hidden") && editor.asks().is_empty());
}

#[test]
fn after_an_edit_the_model_hears_of_new_errors_only() {
    let world = World::new();
    let [edited, other, secret] = ["a.txt", "b.txt", ".env"].map(|name| uri(&world.write(name, "old\n")));
    let mut editor = world.plugin(json!({"diagnostics": true}));
    let (path, waits) = (world.workspace.join("a.txt"), Arc::new(Mutex::new(0)));
    let waited = waits.clone();
    let diagnose = move |params: &Value| {
        let problem = |uri: &str, line, severity, message| json!({"uri": uri, "range": range((line, 0), (line, 1)), "severity": severity, "message": message});
        *waited.lock().unwrap() += u32::from(params["waitMs"] != 0);
        let mut all = match std::fs::read_to_string(&path).unwrap().contains("old") {
            // The editor knows nothing of a file that it has not been asked to load.
            true if *waited.lock().unwrap() == 0 => vec![],
            true => vec![problem(&edited, 0, "error", "was there")],
            false => vec![
                problem(&edited, 5, "error", "was there"),
                problem(&edited, 0, "error", "is new"),
                problem(&edited, 0, "warning", "is minor"),
                problem(&other, 2, "error", "follows from it"),
                problem(&secret, 0, "error", "is secret"),
            ],
        };
        all.retain(|it| params["uris"].as_array().is_none_or(|uris| uris.is_empty() || uris.contains(&it["uri"])));
        Ok(json!({"diagnostics": all}))
    };
    editor.handlers.insert("sculler/editor/diagnostics", Box::new(diagnose));
    let edit = |old: &str, new: &str| call("edit", json!({"filePath": "a.txt", "oldString": old, "newString": new}));
    world.model.script([edit("old", "1").with(edit("1", "2")), bash("true"), edit("2", "3")]);
    editor.prompt("go");
    let told = world.model.last().body.to_string();
    assert_eq!(
        told.matches("new errors:\\na.txt:1: error: is new\\nb.txt:3: error: follows from it\\n<").count(),
        1,
        "{told}"
    );
    assert_eq!((told.matches("new errors").count(), *waits.lock().unwrap()), (1, 3));
}

#[test]
fn the_lsp_tool_is_offered_with_a_plugin_that_has_it_and_obeys_read_rules() {
    let world = World::new();
    let (file, secret) = (
        uri(&world.write("a.rs", "let 😀 = format(form);\nfn form() {}\n")),
        uri(&world.write(".env", "form=hidden\n")),
    );
    let look_up =
        || call("lsp", json!({"operation": "findReferences", "filePath": "a.rs", "line": 1, "query": "form"}));
    assert_has(world.result_of(&mut world.plugin(json!({})), look_up()), "does not exist");

    world.model.expect_reset();
    let mut editor = world.plugin(json!({"query": true}));
    let places =
        json!([{"uri": file, "range": range((1, 3), (1, 7))}, {"uri": secret, "range": range((0, 0), (0, 4))}]);
    editor.handlers.insert("sculler/editor/query", Box::new(move |_| Ok(json!({"places": places}))));
    assert_eq!(world.result_of(&mut editor, look_up()), "a.rs:2: fn form() {}");
    assert_eq!(editor.received("sculler/editor/query")[0]["position"], json!({"line": 0, "character": 16}));
    assert_has(
        world.result_of(&mut editor, call("lsp", json!({"operation": "hover", "filePath": "a.rs"}))),
        "needs line",
    );
    let slips = [
        (json!({"operation": "diagnostics", "filePath": "gone.rs"}), "gone.rs is not a file"),
        (json!({"operation": "workspaceSymbol"}), "needs query"),
        (
            json!({"operation": "hover", "filePath": "a.rs", "line": 1, "character": 1, "query": "absent"}),
            "a name on that line",
        ),
    ];
    for (arguments, words) in slips {
        assert_has(world.result_of(&mut editor, call("lsp", arguments)), words);
    }
}

#[test]
fn an_edit_that_a_buffer_with_unsaved_text_declines_is_not_made_behind_it() {
    let world = World::new();
    let (path, mut editor) = (world.write("a.txt", "old\n"), world.plugin(json!({})));
    editor.type_in("a.txt", "old\ntyped\n");
    editor.buffers.declined.insert(path);
    let edit = call("edit", json!({"filePath": "a.txt", "oldString": "old", "newString": "new"}));
    assert_has(world.result_of(&mut editor, edit), "save it first");
    assert_eq!(world.read("a.txt"), "old\n");
}
