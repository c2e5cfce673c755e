//! Legacy encodings in buffers, and editors that do not apply an edit as requested.

use encoding_rs::{KOI8_R, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

use super::*;

#[test]
fn an_unsaved_change_to_non_ascii_text_in_a_legacy_encoding_is_used() {
    let cases = [
        (WINDOWS_1251, "Привет, это старый текст", "Привет, это другой текст"),
        (KOI8_R, "кот", "пёс"),
        (WINDOWS_1252, "le café est très bon", "le cafè est très bon"),
        (SHIFT_JIS, "これは日本語です", "これは中国語です"),
    ];
    for start_client in CLIENTS {
        for (encoding, saved, typed) in cases {
            let world = create_world(json!({}));
            let bytes = encoding.encode(&format!("{saved}\nold\n")).0.into_owned();
            let path = world.write("a.txt", &bytes);
            let mut editor = start_client(&world);
            editor.type_in("a.txt", &format!("{typed}\nold\n"));
            assert_has(world.result_of(&mut editor, call("read", json!({"filePath": "a.txt"}))), typed);
            world.result_of(&mut editor, edit("a.txt", "old", "new"));
            assert_eq!(editor.buffer("a.txt"), format!("{typed}\nnew\n"));
            editor.prompt("/undo");
            assert_eq!(editor.buffer("a.txt"), format!("{typed}\nold\n"));
            assert_eq!(std::fs::read(path).unwrap(), bytes);
        }
    }
}

#[test]
fn a_buffer_in_another_encoding_than_the_detected_one_is_unsaved_only_after_typing() {
    for start_client in CLIENTS {
        let world = create_world(json!({}));
        let encode = |word: &str| WINDOWS_1251.encode(&format!("Привет, это старый текст\n{word}\n")).0.into_owned();
        let show = |word: &str| WINDOWS_1252.decode(&encode(word)).0.into_owned();
        let path = world.write("a.txt", encode("old"));
        let mut editor = start_client(&world);
        editor.type_in("a.txt", &show("old"));
        world.result_of(&mut editor, edit("a.txt", "old", "new"));
        assert_eq!(std::fs::read(&path).unwrap(), encode("new"));

        editor.type_in("a.txt", &show("new"));
        world.result_of(&mut editor, call("read", json!({"filePath": "a.txt"})));
        editor.type_in("a.txt", &show("new typed"));
        world.result_of(&mut editor, edit("a.txt", "new", "newer"));
        assert_eq!(editor.buffer("a.txt"), show("newer typed"));
    }
}

fn start_with_open_file(world: &World, start_client: fn(&World) -> Editor, text: &str) -> Editor {
    world.write("a.txt", text);
    let mut editor = start_client(world);
    // The plugin saves on request, and an ACP client as part of the write.
    editor.buffers.saves_on_write = editor.speaks_acp();
    editor.type_in("a.txt", text);
    editor
}

#[test]
fn corrupted_characters_are_repaired_in_an_edit_and_an_undo() {
    let corruptions: [fn(&str) -> String; 2] =
        [|text| text.replace(['🔴', '🟢'], "\u{fffd}"), |text| text.replace(['🔴', '🟢'], "??")];
    for start_client in CLIENTS {
        for corrupt in corruptions {
            let world = create_world(json!({}));
            let mut editor = start_with_open_file(&world, start_client, "x 🔴 y?\n");
            editor.buffers.after_next_edit = Some(corrupt);
            assert_eq!(world.result_of(&mut editor, edit("a.txt", "🔴", "🟢")), "Edited a.txt at line 1.");
            assert_eq!([editor.buffer("a.txt"), &world.read("a.txt")], ["x 🟢 y?\n"; 2]);
            editor.buffers.after_next_edit = Some(corrupt);
            editor.prompt("/undo");
            assert_eq!([editor.buffer("a.txt"), &world.read("a.txt")], ["x 🔴 y?\n"; 2]);
        }
    }
}

#[test]
fn a_repair_keeps_what_the_user_typed() {
    for start_client in CLIENTS {
        let world = create_world(json!({}));
        let mut editor = start_with_open_file(&world, start_client, "x 🔴 y\n");
        editor.buffers.after_next_edit = Some(|text| text.replace('🟢', "\u{fffd}") + "typed?\n");
        world.result_of(&mut editor, edit("a.txt", "🔴", "🟢"));
        assert_eq!(editor.buffer("a.txt"), "x 🟢 y\ntyped?\n");
    }
}

#[test]
fn an_edit_that_the_editor_drops_or_truncates_fails() {
    type Fault = fn(&str) -> String;
    let cases: [(Fault, &str); 2] = [
        (|_| "old\nlast\n".into(), "still has the old text"),
        (|_| "new\nl".into(), "differs from the requested text"),
    ];
    for start_client in CLIENTS {
        for (fault, expected) in cases {
            let world = create_world(json!({}));
            let mut editor = start_with_open_file(&world, start_client, "old\nlast\n");
            editor.buffers.after_next_edit = Some(fault);
            assert_has(world.result_of(&mut editor, edit("a.txt", "old", "new")), expected);
        }
    }
}

#[test]
fn an_edit_that_an_lsp_client_applies_at_the_wrong_column_fails_and_is_not_saved() {
    let world = create_world(json!({}));
    let mut editor = start_with_open_file(&world, start_lsp_client, "éé old;\n");
    let (prompt, request) = start_blocked_edit(&world, &mut editor, "a.txt");
    editor.type_in("a.txt", "énewld;\n");
    editor.answer(&request, json!({"applied": true}));
    editor.finish(&prompt);
    assert_has(world.model.last_result(), "differs from the requested text");
    assert_eq!(world.read("a.txt"), "éé old;\n");
}

#[test]
fn an_edit_with_surrogate_pairs_is_annotated_except_for_neovim() {
    for (client_name, is_annotated) in [("Visual Studio Code", true), ("Neovim", false)] {
        let world = create_world(json!({}));
        world.write("a.txt", "x 🔴 y\n");
        let mut hello = as_plugin(json!({}));
        hello["clientInfo"] = json!({"name": client_name});
        hello["capabilities"]["workspace"]["workspaceEdit"]["changeAnnotationSupport"] = json!({});
        let mut editor = world.lsp(hello);
        editor.create();
        editor.type_in("a.txt", "x 🔴 y\n");
        world.model.script([edit("a.txt", "🔴", "🟢")]);
        editor.turn("edit");
        let sent = &editor.received("workspace/applyEdit")[0]["edit"];
        let annotation_id = sent["documentChanges"][0]["edits"][0]["annotationId"].as_str();
        let needs_confirmation = annotation_id.map(|id| sent["changeAnnotations"][id]["needsConfirmation"].clone());
        assert_eq!(needs_confirmation, is_annotated.then_some(json!(false)));
    }
}

#[test]
fn a_changes_event_follows_the_write() {
    let world = create_world(json!({}));
    world.write("a.txt", "old\n");
    let mut editor = world.lsp(as_plugin(json!({})));
    editor.create();
    editor.type_in("a.txt", "old\n");
    world.model.script([edit("a.txt", "old", "new")]);
    editor.turn("edit");
    let mut later_frames = editor.frames.iter().skip_while(|frame| frame["method"] != "sculler/editor/save");
    assert!(later_frames.any(|frame| frame["params"]["event"]["type"] == "changes"));
}

#[test]
fn an_edit_that_a_client_writes_to_the_disk_before_it_reloads_succeeds_and_can_be_undone() {
    let world = create_world(json!({}));
    let mut editor = start_with_open_file(&world, start_acp_client, "old\n");
    let (prompt, request) = start_blocked_edit(&world, &mut editor, "a.txt");
    world.write("a.txt", request["params"]["content"].as_str().unwrap());
    editor.answer(&request, json!({}));
    editor.finish(&prompt);
    assert_eq!(world.model.last_result(), "Edited a.txt at line 1.");
    editor.type_in("a.txt", "new\n");
    editor.prompt("/undo");
    assert_eq!(world.read("a.txt"), "old\n");
}

#[test]
fn a_question_mark_from_a_formatter_is_not_repaired() {
    for start_client in CLIENTS {
        let world = create_world(json!({}));
        let mut editor = start_with_open_file(&world, start_client, "f(old);\n");
        editor.buffers.after_next_edit = Some(|text| text.replace(" && 名前.", "?."));
        assert_has(world.result_of(&mut editor, edit("a.txt", "old", "名前 && 名前.length")), "changed further");
        assert_eq!(world.read("a.txt"), "f(名前?.length);\n");
    }
}
