//! What each provider is sent, and the odd things that servers send back.

use crate::support::*;

fn raw(deltas: &[Value], finish: &str) -> Reply {
    let end = json!({"choices": [{"delta": {}, "finish_reason": finish}]});
    Reply { raw: Some(sse(&deltas.iter().cloned().map(chunk).chain([end]).collect::<Vec<_>>())), ..Reply::default() }
}

/// A world whose provider has this id, which picks its dialect.
fn with_provider(id: &str, protocol: Protocol, model: &str) -> World {
    let world = World::bare();
    world.configure(json!({"model": format!("{id}/{model}"), "provider": {id: world.provider(protocol)}}));
    world
}

#[test]
fn a_session_can_move_between_all_three_providers() {
    let world = World::bare();
    let providers = json!({"a": world.provider(Protocol::Anthropic), "r": world.provider(Protocol::Responses), "c": world.provider(Protocol::Chat)});
    world.configure(json!({"provider": providers}));
    let mut editor = world.editor();
    for (turn, model) in ["c/m", "a/m", "r/m", "a/m", "c/m", "r/m"].into_iter().enumerate() {
        editor.set("model", model).unwrap();
        world.model.expect_reset();
        world.model.script([say("hm")
            .thinking(&format!("thought {turn}"))
            .and("list", json!({}))
            .and("glob", json!({"pattern": "*"}))]);
        assert_eq!(editor.prompt("go"), "end_turn");
    }
    let request = world.model.last();
    assert_eq!(request.results().len(), 12);
    assert_eq!((0..6).filter(|turn| request.mentions(&format!("thought {turn}"))).collect::<Vec<_>>(), [2, 5]);
}

#[test]
fn thinking_that_was_cut_before_its_signature_is_not_replayed() {
    for protocol in [Protocol::Anthropic, Protocol::Responses] {
        let world = World::speaking(protocol);
        world.model.script([Reply::default().thinking("unsigned").then(Then::Stall(Gate::default()))]);
        let mut editor = world.editor();
        let prompt = editor.begin("think");
        editor.until_text("unsigned");
        editor.cancel();
        editor.finish(&prompt);
        assert_eq!(editor.prompt("again"), "end_turn");
        assert!(!world.model.last().mentions("unsigned"));
    }
}

#[test]
fn refused_reasoning_or_images_are_shed_for_good() {
    let refusals = [
        (400, "Invalid `signature` in `thinking` block", "signed"),
        (413, "Request exceeds the maximum size", "base64"),
    ];
    for (status, message, offence) in refusals {
        let world = World::speaking(Protocol::Anthropic);
        world.write("shot.png", noise_png(4));
        world.model.allow_resets();
        world
            .model
            .respond(move |request| request.mentions(offence).then(|| fail(status, "", json!({"message": message}))));
        world.model.script([call("read", json!({"filePath": "shot.png"})).thinking("Look.")]);
        let mut editor = world.editor();
        assert_eq!(editor.prompt("look"), "end_turn");
        assert_has(editor.text(), message);
        assert_eq!(world.restart(editor).prompt("more"), "end_turn");
        assert_eq!(world.model.requests().len(), 4, "one refusal, and none after the restart");
    }
}

#[test]
fn a_model_that_cannot_see_gets_a_note_for_an_image() {
    let world = World::with(json!({"provider": {"mock": {"models": {"m": {"modalities": {"input": ["text"]}}}}}}));
    world.write("shot.png", noise_png(4));
    assert_has(
        world.result_of(&mut world.editor(), call("read", json!({"filePath": "shot.png"}))),
        "image was left out",
    );
    assert!(world.model.last().images().is_empty());
}

#[test]
fn each_chat_dialect_gets_the_history_that_it_demands() {
    let history = |id: &str| {
        let world = with_provider(id, Protocol::Chat, "m");
        world.write("shot.png", noise_png(4));
        world.model.script([call("list", json!({})).thinking("why"), call("read", json!({"filePath": "shot.png"}))]);
        world.editor().prompt("go");
        world.model.last().body
    };
    let reasoning = |body: Value| [2, 4].map(|at| body["messages"][at]["reasoning_content"].clone());
    assert_eq!(reasoning(history("deepseek")), ["why", ""]);
    assert_eq!(reasoning(history("moonshotai")), ["why", " "]);
    assert_eq!(reasoning(history("groq")), [Value::Null, Value::Null]);

    let mistral = history("mistral");
    let id = mistral["messages"][3]["tool_call_id"].as_str().unwrap();
    assert!(id.len() == 9 && id.chars().all(char::is_alphanumeric) && mistral["stream_options"].is_null());
    assert_eq!([5, 6, 7].map(|at| &mistral["messages"][at]["role"]), ["tool", "assistant", "user"]);
    assert_has(&history("google")["messages"][2]["tool_calls"][0], "skip_thought_signature_validator");
}

#[test]
fn signatures_go_back_to_gemini_and_openrouter_unchanged() {
    let function = json!({"name": "list", "arguments": "{}"});
    let extra = json!({"google": {"thought_signature": "abc"}});
    let world = with_provider("google", Protocol::Chat, "m");
    world
        .model
        .script([raw(&[json!({"tool_calls": [{"id": "c", "function": function, "extra_content": extra}]})], "stop")]);
    world.editor().prompt("go");
    assert_eq!(world.model.last().body["messages"][2]["tool_calls"][0]["extra_content"], extra);

    let world = with_provider("openrouter", Protocol::Chat, "anthropic/claude");
    let detail =
        |key: &str, value: &str| json!({"reasoning_details": [{"type": "reasoning.text", "index": 0, key: value}]});
    let deltas = [
        detail("text", "a"),
        detail("text", "b"),
        detail("signature", "sig"),
        json!({"tool_calls": [{"id": "c", "function": function}]}),
    ];
    world.model.script([raw(&deltas, "tool_calls")]);
    world.editor().prompt("go");
    let body = world.model.last().body;
    assert_eq!(
        body["messages"][2]["reasoning_details"],
        json!([{"type": "reasoning.text", "index": 0, "text": "ab", "signature": "sig"}])
    );
    assert_eq!(body.to_string().matches("cache_control").count(), 3);
}

#[test]
fn cache_marks_move_on_with_a_long_turn_and_leave_none_behind() {
    for world in [with_provider("openrouter", Protocol::Chat, "anthropic/claude"), World::speaking(Protocol::Anthropic)]
    {
        world.model.script((0..6).map(|step| bash(&format!("echo {step}"))));
        world.editor().prompt("go");
        let body = world.model.last().body;
        let marks = body["messages"]
            .as_array()
            .unwrap()
            .iter()
            .rev()
            .map(|message| message.to_string().contains("cache_control"));
        assert_eq!(
            marks.take(13).enumerate().filter(|(_, is_marked)| *is_marked).collect::<Vec<_>>(),
            [(0, true), (2, true)]
        );
    }
}

#[test]
fn thinking_and_effort_take_the_form_that_the_model_accepts() {
    let body = |protocol, model: &str| {
        let world = with_provider("p", protocol, model);
        world.write("opencode.json", json!({"agent": {"build": {"temperature": 0.5}}}).to_string());
        world.editor().prompt("hi");
        world.model.last().body
    };
    let modern = body(Protocol::Anthropic, "claude-opus-5-6#high");
    assert_eq!(
        (&modern["thinking"], &modern["output_config"]),
        (&json!({"type": "adaptive", "display": "summarized"}), &json!({"effort": "high"}))
    );
    assert_eq!(body(Protocol::Anthropic, "claude-sonnet-4-6#low")["thinking"], json!({"type": "adaptive"}));
    assert!(body(Protocol::Anthropic, "claude-sonnet-4-6")["thinking"].is_null());
    let budgeted = body(Protocol::Anthropic, "claude-haiku-4-5#high");
    assert!(budgeted["thinking"]["type"] == "enabled" && budgeted["output_config"].is_null());
    assert_eq!(budgeted["system"][0]["cache_control"], budgeted["messages"][0]["content"][0]["cache_control"]);

    let responses = body(Protocol::Responses, "m#low");
    assert_eq!(responses["reasoning"], json!({"summary": "auto", "effort": "low"}));
    assert!(responses["temperature"].is_null() && responses["prompt_cache_key"].is_string());
    let chat = body(Protocol::Chat, "m#low");
    assert_eq!(
        (&chat["reasoning_effort"], &chat["temperature"], &chat["max_tokens"]),
        (&json!("low"), &json!(0.5), &json!(8000))
    );
}

#[test]
fn calls_are_assembled_however_a_server_slices_them() {
    let piece = |fields: Value| json!({"tool_calls": [fields]});
    let whole = |command: &str| json!({"name": "bash", "arguments": json!({"command": command}).to_string()});
    let (one, two) = (whole("echo 1"), whole("echo 2"));
    let streams = [
        (vec![piece(json!({"index": 0, "function": one})), piece(json!({"index": 0, "function": two}))], "tool_calls"),
        (
            vec![
                piece(json!({"index": 0, "id": "a", "function": one})),
                piece(json!({"index": 0, "id": "b", "function": two})),
            ],
            "stop",
        ),
        (
            vec![
                piece(json!({"index": 0, "id": "same", "function": one})),
                piece(json!({"index": 1, "id": "same", "function": two})),
            ],
            "stop",
        ),
        (
            vec![
                json!({"tool_calls": [{"function": one}, {"function": {"name": "bash", "arguments": {"command": "echo 2"}}}]}),
            ],
            "stop",
        ),
        (
            vec![
                piece(json!({"index": 1, "function": {"arguments": "{\"command\":"}})),
                piece(json!({"index": 2, "id": "b", "function": two})),
                piece(json!({"index": 1, "id": "late", "function": {"name": "bash", "arguments": "\"echo 1\"}"}})),
            ],
            "tool_calls",
        ),
    ];
    let world = World::new();
    let mut editor = world.editor();
    for (turn, (deltas, finish)) in streams.iter().enumerate() {
        world.model.script([raw(deltas, finish)]);
        assert_eq!(editor.prompt("go"), "end_turn");
        assert_eq!(world.model.last().results()[2 * turn..], ["1\n[Exit code 0]", "2\n[Exit code 0]"], "stream {turn}");
    }
    world.model.script([raw(&[json!({"content": "No calls after all."})], "tool_calls")]);
    assert_eq!(editor.prompt("go"), "end_turn");
    assert!(editor.text().ends_with("No calls after all."));
}

#[test]
fn cut_off_arguments_are_never_run() {
    for protocol in PROTOCOLS {
        let world = World::speaking(protocol);
        let cut = |arguments: &str, is_cut| Reply {
            calls: vec![("write".into(), arguments.into())],
            is_cut,
            ..Reply::default()
        };
        let half = r#"{"filePath": "a.txt", "content": "half"#;
        let mut editor = world.editor();
        for reply in [cut(half, true), cut(half, false), cut("", true)] {
            assert_has(world.result_of(&mut editor, reply), "smaller pieces");
        }
        world.model.respond(move |_| Some(cut(half, true)));
        assert_eq!(editor.prompt("for ever"), "max_tokens");
        assert!(!world.has("a.txt"));
    }
}

#[test]
fn a_reply_that_goes_nowhere_is_prompted_again_but_not_for_ever() {
    let world = World::new();
    let markup = "<tool_call>{\"name\": \"bash\", \"arguments\": {\"command\": \"touch m\"}}</tool_call>";
    let mut editor = world.editor();
    for (reply, note) in [
        (Reply::default().thinking("Hm."), "no answer"),
        (say(markup), "as text"),
        (Reply::default().thinking(markup), "as text"),
    ] {
        world.model.script([reply]);
        assert_eq!(editor.prompt("go"), "end_turn");
        assert_has(world.model.last().user_texts().last().unwrap(), note);
    }
    world.model.script([say("Qwen writes `<tool_call>` tags.")]);
    editor.prompt("explain");
    assert_eq!(world.model.requests().len(), 7);

    world.model.respond(move |_| Some(say(markup)));
    assert_eq!(editor.prompt("go"), "end_turn");
    assert_eq!((world.model.requests().len(), world.has("m")), (10, false));
}

#[test]
fn think_tags_are_reasoning() {
    let world = World::new();
    world.model.script([Reply {
        text: ["<th", "ink>a < b</", "think>\n\n", "Yes <think>"].map(String::from).into(),
        ..Reply::default()
    }]);
    let mut editor = world.editor();
    editor.prompt("go");
    assert_eq!((editor.chunks("agent_thought_chunk").as_str(), editor.text().as_str()), ("a < b", "Yes <think>"));
}
