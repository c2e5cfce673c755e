//! Open buffers: sync, edits, races with typing, and saving.

use super::*;

fn start(world: &World, change: impl FnOnce(&mut Value)) -> Editor {
    let mut hello = as_plugin(json!({}));
    change(&mut hello);
    let mut editor = world.lsp(hello);
    editor.create();
    editor
}

fn result_of(world: &World, editor: &mut Editor, call: Reply) -> String {
    world.model.script([call]);
    editor.turn("go");
    world.model.last_result()
}

fn read(world: &World, editor: &mut Editor, path: &str) -> String {
    result_of(world, editor, call("read", json!({"filePath": path})))
}

fn change(editor: &mut Editor, uri: &str, changes: Value) {
    editor.notify(
        "textDocument/didChange",
        json!({"textDocument": {"uri": uri, "version": 2}, "contentChanges": changes}),
    );
}

#[test]
fn changes_and_edits_count_in_the_negotiated_encoding() {
    for (encoding, after_emoji) in [("utf-8", 6), ("utf-16", 3), ("utf-32", 2)] {
        let world = World::new();
        let (typed, edited) = (world.write("typed.txt", ""), world.write("edited.txt", ""));
        let mut editor =
            start(&world, |hello| hello["capabilities"]["general"] = json!({"positionEncodings": [encoding]}));
        assert_eq!(editor.hello["capabilities"]["positionEncoding"], encoding);
        editor.type_in(&typed, "é😀b\r\nsecond\r\n");
        let changes = json!([
            {"range": range((0, after_emoji), (0, after_emoji)), "text": "+"},
            {"range": range((0, 99), (1, 3)), "text": "\r\n"},
            {"range": range((9, 0), (9, 5)), "text": "end"},
        ]);
        change(&mut editor, &uri(&typed), changes);
        assert_has(read(&world, &mut editor, "typed.txt"), "1: é😀+b\n2: ond\n3: end");

        editor.type_in(&edited, "top\né😀old😀\nbottom\n");
        result_of(&world, &mut editor, edit("edited.txt", "top\né😀old", "top\né😀new"));
        let edits = json!([{"range": range((1, after_emoji), (1, after_emoji + 3)), "newText": "new"}]);
        let sent = json!([{"textDocument": {"uri": uri(&edited), "version": 1}, "edits": edits}]);
        assert_eq!(editor.received("workspace/applyEdit")[0]["edit"]["documentChanges"], sent);
        assert_eq!((editor.buffer(&edited), world.read("edited.txt").as_str()), ("top\né😀new😀\nbottom\n", ""));
    }
}

#[test]
fn a_lone_carriage_return_ends_a_line_only_where_the_client_says_so() {
    for (name, line) in [("other", 2), ("Neovim", 1)] {
        let world = World::new();
        let path = world.write("a.txt", "");
        let mut editor = start(&world, |hello| hello["clientInfo"] = json!({"name": name}));
        editor.type_in(&path, "a\rb\nc\n");
        change(&mut editor, &uri(&path), json!([{"range": range((line, 0), (line, 1)), "text": "hit"}]));
        assert_has(read(&world, &mut editor, "a.txt"), "b\n2: hit");
    }
}

#[test]
fn odd_addresses_and_odd_text_still_reach_the_tools() {
    let world = World::new();
    world.write("real/[id] é.txt", "saved");
    world.link("real", "linked");
    let mut editor = plugin(&world);
    let address = format!("file://{}/linked/[id] é.txt", world.workspace.display());
    for (address, text) in
        [(address.as_str(), "unsaved HALF BYTE"), (&address.replace("file:", "git:"), "other scheme")]
    {
        let params = json!({"textDocument": {"uri": address, "version": 1, "languageId": "x", "text": text}});
        let body = json!({"jsonrpc": "2.0", "method": "textDocument/didOpen", "params": params}).to_string();
        let mut body = body.replace("HALF", "\\ud83d \\ud83d\\ude00 \\\\ud83d").replace("BYTE", "\0").into_bytes();
        body.iter_mut().filter(|byte| **byte == 0).for_each(|byte| *byte = 0xff);
        editor.send_bytes(&[format!("Content-Length: {}\r\n\r\n", body.len()).into_bytes(), body].concat());
    }
    assert_has(read(&world, &mut editor, "real/[id] é.txt"), "unsaved \u{fffd} 😀 \\ud83d ?");
    assert_has(result_of(&world, &mut editor, call("grep", json!({"pattern": "unsaved"}))), "[id] é.txt");
    editor.notify("textDocument/didClose", json!({"textDocument": {"uri": address}}));
    assert_has(read(&world, &mut editor, "linked/[id] é.txt"), "1: saved");
}

#[test]
fn text_typed_while_an_edit_is_on_its_way_is_kept() {
    let typings: [fn(&str) -> String; 2] = [|text| format!("typed\n{text}"), |text| format!("{text}typed\n")];
    let clients = [(true, false), (true, true), (false, false)];
    for ((has_versions, ignores_them), typing) in
        clients.into_iter().flat_map(|client| typings.map(|typing| (client, typing)))
    {
        let world = World::new();
        world.write("a.txt", "");
        let mut editor = start(&world, |hello| {
            hello["capabilities"]["workspace"]["workspaceEdit"]["documentChanges"] = has_versions.into()
        });
        editor.type_in("a.txt", "keep this\nold\n");
        (editor.buffers.before_next_edit, editor.buffers.ignores_versions) = (Some(typing), ignores_them);
        result_of(&world, &mut editor, edit("a.txt", "old", "new"));
        assert_eq!(editor.buffer("a.txt"), typing("keep this\nnew\n"), "with versions: {has_versions}");
    }
}

#[test]
fn the_disk_takes_an_edit_where_there_is_no_buffer_or_no_way_to_edit_one() {
    let world = World::new();
    let mut editor = world.lsp(json!({"capabilities": {}, "initializationOptions": {"sculler": {"version": 1}}}));
    editor.create();
    ["open.txt", "closed.txt"].iter().for_each(|name| drop(world.write(name, "old\n")));
    editor.type_in("open.txt", "old\n");
    result_of(&world, &mut editor, edit("open.txt", "old", "new").with(edit("closed.txt", "old", "new")));
    assert_eq!([world.read("open.txt"), world.read("closed.txt")], ["new\n", "new\n"]);
    assert!(editor.received("workspace/applyEdit").is_empty());
}

#[test]
fn a_command_waits_for_the_user_to_save_what_the_agent_edited() {
    for answer in [None, Some(button("Wait while I save")), Some(button("Skip this step")), Some(Value::Null)] {
        let world = World::new();
        world.write("a.txt", "old\n");
        world.model.script([edit("a.txt", "old", "new"), bash("cp a.txt seen.txt")]);
        let mut editor = world.lsp(capable());
        editor.type_in("a.txt", "old\ntyped\n");
        execute(&mut editor, "sculler.ask", json!({"text": "go"}));
        let dialog = editor.next_ask();
        assert_has(&dialog["params"]["message"], "Save a.txt to continue");
        let saves = answer.as_ref().is_none_or(|answer| answer["title"] == "Wait while I save");
        let waits = saves && answer.is_some();
        answer.into_iter().for_each(|answer| editor.answer(&dialog, answer));
        if waits {
            editor.until_state(|editor| {
                editor.buffers.texts.values().any(|chat| chat.contains("Waiting for you to save a.txt"))
            });
            assert!(editor.buffers.texts.values().any(|chat| chat.matches("`Edit a.txt`").count() == 1));
        }
        if saves {
            editor.save("a.txt");
        }
        until_idle(&mut editor, 1);
        assert_eq!(world.has("seen.txt").then(|| world.read("seen.txt")), saves.then(|| "new\ntyped\n".into()));
        assert_eq!(editor.buffer("a.txt"), "new\ntyped\n");
    }
}

#[test]
fn an_edit_that_lands_in_the_wrong_place_is_taken_back_though_the_typing_goes_on() {
    let world = World::new();
    world.write("a.txt", "");
    let mut editor = start(&world, |_| {});
    editor.type_in("a.txt", "one\ntwo\nthree\nfour\n");
    editor.buffers.ignores_versions = true;
    editor.buffers.before_next_edit = Some(|text| format!("\n{text}"));
    editor.buffers.after_next_edit = Some(|text| format!("x{text}"));
    result_of(&world, &mut editor, edit("a.txt", "four", "4444"));
    assert_eq!(editor.buffer("a.txt"), "x\none\ntwo\nthree\n4444\n");
}

#[test]
fn a_buffer_that_goes_back_after_a_save_or_a_reload_is_what_the_user_means() {
    for is_reloaded in [false, true] {
        let world = World::new();
        world.write("a.txt", "one\n");
        let mut editor = start(&world, |_| {});
        editor.type_in("a.txt", "one\n");
        read(&world, &mut editor, "a.txt");
        if is_reloaded {
            result_of(&world, &mut editor, bash("echo debug >> a.txt"));
        }
        editor.type_in("a.txt", "one\ndebug\n");
        if !is_reloaded {
            editor.save("a.txt");
        }
        editor.type_in("a.txt", "one\n");
        result_of(&world, &mut editor, edit("a.txt", "one", "1"));
        assert_eq!((editor.buffer("a.txt"), &*world.read("a.txt")), ("1\n", "one\ndebug\n"));
    }
}

#[test]
fn a_take_back_survives_more_typing_wherever_it_is() {
    let typings: [fn(&str) -> String; 2] = [|text| format!("top\n{text}"), |text| format!("{text}end\n")];
    for second in typings {
        let world = World::new();
        world.write("a.txt", "");
        let mut editor = start(&world, |_| {});
        editor.type_in("a.txt", "one\ntwo\nthree\nfour\n");
        editor.buffers.ignores_versions = true;
        world.model.script([edit("a.txt", "four", "4444")]);
        let input = editor.submit("go");
        for (typing, count) in [typings[0], second].into_iter().zip(1..) {
            editor.buffers.before_next_edit = Some(typing);
            editor.until_state(|editor| editor.buffers.written.len() == count);
        }
        editor.ended(&input);
        assert_eq!(editor.buffer("a.txt"), second("top\none\ntwo\nthree\n4444\n"));
    }
}
