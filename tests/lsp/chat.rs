//! The chat file of a client with no plugin.

use std::path::{Path, PathBuf};

use super::*;

fn open_chat(editor: &mut Editor, command: &str) -> PathBuf {
    let before = editor.received("window/showDocument").len();
    execute(editor, command, json!({}));
    editor.until_state(|editor| editor.received("window/showDocument").len() > before);
    path_of(&editor.received("window/showDocument")[before]["uri"])
}

fn press(editor: &mut Editor, chat: &Path, title: &str) {
    let offers = lenses(editor, chat);
    run(editor, &offers, title);
}

fn send(editor: &mut Editor, chat: &Path, words: &str) {
    editor.type_in(chat, &format!("{}{words}", editor.buffer(chat)));
    press(editor, chat, "Send");
}

fn until_shown(editor: &mut Editor, chat: &Path, words: &str) {
    editor.until_state(|editor| editor.buffer(chat).contains(words));
}

fn parts<'a>(editor: &'a Editor, chat: &Path) -> (&'a str, &'a str) {
    let (transcript, rest) = editor.buffer(chat).split_once("\n\n<!-- Type below").unwrap();
    (transcript, rest.split_once("-->").unwrap().1.trim())
}

#[test]
fn a_reply_streams_in_while_the_user_types_and_a_second_message_steers() {
    for has_versions in [true, false] {
        let (world, gate) = (World::new(), Gate::default());
        let first = Reply { text: (0..200).map(|_| "😀".into()).collect(), ..bash("true") };
        world.model.script([first.then(Then::FinishAfter(gate.clone())), say("Done.")]);
        let mut hello = capable();
        hello["capabilities"]["workspace"]["workspaceEdit"]["documentChanges"] = has_versions.into();
        let mut editor = world.lsp(hello);
        let chat = open_chat(&mut editor, "sculler.chat");
        assert!(!chat.starts_with(&world.workspace));
        editor.buffers.before_next_edit = Some(|text| format!("{text}\nsteer"));
        send(&mut editor, &chat, "Hello");
        until_shown(&mut editor, &chat, &"😀".repeat(200));
        assert_eq!(parts(&editor, &chat).1, "steer");

        (0..2).for_each(|_| press(&mut editor, &chat, "Send to steer"));
        editor.until(|frame| frame.to_string().contains("nothing to send"));
        gate.open();
        until_shown(&mut editor, &chat, "Done.");
        let said = "😀".repeat(200);
        let expected = format!(
            "# Sculler\n\n## You\n\nHello\n\n## Sculler\n\n{said}\n\n- `$ true`\n\n## You\n\nsteer\n\n## Sculler\n\nDone."
        );
        assert_eq!(parts(&editor, &chat), (expected.as_str(), ""));
        assert!(world.model.requests().len() == 2 && editor.received("workspace/applyEdit").len() < 100);
    }
}

#[test]
fn a_reply_can_load_no_image_and_leave_no_block_open() {
    let world = World::new();
    let pieces = ["!", "[a](http://x) <IM", "G src=x>\r\n```\nvec![1]"];
    world.model.script([Reply { text: pieces.map(Into::into).into(), ..bash("true") }]);
    let mut editor = world.lsp(capable());
    let chat = open_chat(&mut editor, "sculler.chat");
    send(&mut editor, &chat, "go");
    until_shown(&mut editor, &chat, "\nok");
    assert_has(editor.buffer(&chat), "!\\[a](http://x) <IM\\G src=x>\n```\nvec![1]\n```\n\n- ");
}

#[test]
fn the_file_is_ignored_in_the_project_unless_a_link_leads_it_elsewhere() {
    let world = World::new();
    world.git_init();
    let mut hello = capable();
    hello["initializationOptions"] = json!({"sculler": {"version": 1, "chatFolder": "project"}});
    for hello in [hello.clone(), json!({"capabilities": {}, "clientInfo": {"name": "helix"}})] {
        assert!(open_chat(&mut world.lsp(hello), "sculler.chat").starts_with(world.workspace.join(".sculler/chat")));
    }
    world.shell("test -z \"$(git status --porcelain)\"; rm -r .sculler; mkdir ../bait; ln -s ../bait .sculler");
    assert!(open_chat(&mut world.lsp(hello), "sculler.chat").starts_with(&world.home) && !world.has("../bait/chat"));
}

#[test]
fn lenses_switch_stop_and_reopen() {
    let world = World::new();
    world.model.script([stalled("working")]);
    let mut editor = world.lsp(capable());
    let chat = open_chat(&mut editor, "sculler.chat");
    editor.answers.push_back(button("plan"));
    press(&mut editor, &chat, "Agent: build");
    eventually("the agent is switched", || json!(lenses(&mut editor, &chat)).to_string().contains("Agent: plan"));
    send(&mut editor, &chat, "First question");
    until_shown(&mut editor, &chat, "working");
    press(&mut editor, &chat, "Stop");
    until_shown(&mut editor, &chat, "> Stopped.");
    editor.type_in(&chat, &format!("{}a draft", editor.buffer(&chat)));
    editor.save(&chat);
    drop(editor);

    let mut editor = world.lsp(capable());
    assert_ne!(open_chat(&mut editor, "sculler.newChat"), chat);
    editor.answers.push_back(button("First question"));
    assert_eq!(open_chat(&mut editor, "sculler.sessions"), chat);
    assert!(parts(&editor, &chat).0.ends_with("working") && parts(&editor, &chat).1 == "a draft");
    execute(&mut editor, "sculler.ask", json!({"text": "Second"}));
    until_shown(&mut editor, &chat, "\nok");
    assert!(world.model.last().mentions("First question"));
}

#[test]
fn a_chat_that_outlives_its_server_or_loses_its_marker_carries_on() {
    let world = World::new();
    let mut editor = world.lsp(capable());
    let chat = open_chat(&mut editor, "sculler.chat");
    send(&mut editor, &chat, "one");
    until_shown(&mut editor, &chat, "\nok");
    until_idle(&mut editor, 1);
    let transcript = format!("{}\nmy own note\n", parts(&editor, &chat).0);
    drop(editor);

    let mut editor = world.lsp(capable());
    editor.type_in(&chat, &transcript);
    press(&mut editor, &chat, "Send");
    until_shown(&mut editor, &chat, "my own note\n\n<!--");
    send(&mut editor, &chat, "two");
    until_shown(&mut editor, &chat, "my own note\n\n## You\n\ntwo\n\n## Sculler\n\nok");
    assert_eq!(world.model.last().user_texts(), ["one", "two"]);

    editor.notify("textDocument/didClose", json!({"textDocument": {"uri": uri(&chat)}}));
    eventually("the disk has what the buffer did not save", || {
        std::fs::read_to_string(&chat).unwrap().matches("\nok").count() == 2
    });
}

#[test]
fn completion_is_for_the_draft_alone() {
    let world = World::new();
    let code = world.write("src/main.rs", "");
    let mut editor = world.lsp(capable());
    let chat = open_chat(&mut editor, "sculler.chat");
    let empty = editor.buffer(&chat).to_owned();
    let line = empty.lines().count() as u32;
    let mut complete = |path: &Path, typed: &str| {
        editor.type_in(path, &format!("{empty}{typed}"));
        let position = json!({"line": line, "character": typed.encode_utf16().count()});
        editor
            .call("textDocument/completion", json!({"textDocument": {"uri": uri(path)}, "position": position}))
            .unwrap()
    };
    assert_eq!(complete(&chat, "/comp")["items"][0]["label"], "/compact");
    let edit = json!({"range": range((line, 3), (line, 8)), "newText": "@src/main.rs"});
    assert_eq!(complete(&chat, "😀 @main")["items"][0]["textEdit"], edit);
    assert_eq!(complete(&code, "@main"), Value::Null);
}

#[test]
fn a_client_with_no_capabilities_gets_the_chat_on_disk_and_messages() {
    let world = World::new();
    world.model.script([say("The answer.")]);
    let mut editor = world.lsp(json!({"capabilities": {}}));
    execute(&mut editor, "sculler.ask", json!({"text": "A question"}));
    editor.until(|frame| frame["params"]["message"] == "The answer.");
    let told =
        editor.until(|frame| frame["params"]["message"].as_str().is_some_and(|words| words.starts_with("Open ")));
    let chat = told["params"]["message"].as_str().unwrap().trim_start_matches("Open ");
    eventually("it is written", || world.read(chat).contains("A question\n\n## Sculler\n\nThe answer."));
    assert!(editor.frames.iter().all(|frame| frame["method"].is_null() || frame["method"] == "window/showMessage"));

    let deleted = format!("ses_{}", chat.rsplit('-').next().unwrap().trim_end_matches(".md"));
    eventually("the session is deleted", || world.run(&["sessions", "delete", &deleted]).code == 0);
    let mut editor = world.lsp(capable());
    open_chat(&mut editor, "sculler.chat");
    eventually("its chat file goes too", || !world.has(chat));
}
