//! A task larger than the window still finishes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

fn wants_summary(request: &Request) -> bool {
    request.last_said().contains("You write the summary") || request.system().starts_with("You write the summary")
}

fn with_window(protocol: Protocol, window: usize, more: Value) -> World {
    let world = World::speaking(protocol);
    let mut config = more;
    config["provider"] = json!({"mock": {"models": {"m": {"limit": {"context": window}}}}});
    world.configure(config);
    world.model.allow_resets();
    world
}

/// Has the model make `steps` calls of about 1,500 tokens each. Like some servers, it refuses a request whose
/// prompt and output limit together exceed `window`.
fn long_task(
    world: &World,
    window: usize,
    steps: usize,
    summarise: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) {
    let made = Arc::new(AtomicUsize::new(0));
    world.model.respond(move |request| {
        let output =
            ["max_tokens", "max_output_tokens"].iter().find_map(|key| request.body[key].as_u64()).unwrap() as usize;
        if request.body.to_string().len() / 4 + output > window {
            return Some(fail(
                400,
                "",
                json!({"message": format!("This model's maximum context length is {window} tokens")}),
            ));
        }
        if wants_summary(request) {
            return Some(summarise(request));
        }
        let step = made.fetch_add(1, Ordering::Relaxed);
        Some(if step < steps {
            bash(&format!("echo step-{step}; yes 12345 | head -n 1000 | tr '\\n' ' '")).thinking("Next.")
        } else {
            say("Finished.")
        })
    });
}

#[test]
fn clearing_old_output_comes_first_and_the_store_keeps_everything() {
    let world = with_window(Protocol::Anthropic, 32_000, json!({}));
    long_task(&world, 32_000, 30, |_| panic!("no summary is needed"));
    let mut editor = world.acp_editor();
    assert_eq!(editor.prompt("Do it"), "end_turn");
    let results = world.model.last().results();
    assert!(results.len() == 30 && results[0].contains("cleared") && results[29].starts_with("step-29"));
    assert_has(json!(world.restart(editor).updates("tool_call")[0]), "step-0\\n12345");
}

#[test]
fn a_small_model_finishes_a_task_four_times_its_window() {
    for protocol in PROTOCOLS {
        let world = with_window(protocol, 16_000, json!({"compaction": {"prune": false}, "default_agent": "plan"}));
        world.write("AGENTS.md", "Never commit.");
        let mut editor = world.editor_with(json!({"session": {"compaction": {}, "notices": {}}}));
        world.result_of(
            &mut editor,
            call("todowrite", json!({"todos": [{"content": "the open item", "status": "pending"}]})),
        );
        let count = AtomicUsize::new(0);
        long_task(&world, 16_000, 45, move |_| {
            say(&format!("no template, summary-{}.", count.fetch_add(1, Ordering::Relaxed)))
        });
        assert_eq!(editor.prompt("The exact request"), "end_turn");
        assert!(editor.text().ends_with("Finished."));

        let requests = world.model.requests();
        let summaries: Vec<usize> = (0..requests.len()).filter(|at| wants_summary(&requests[*at])).collect();
        assert!((5..=15).contains(&summaries.len()), "{} summaries", summaries.len());
        assert_eq!(editor.updates("compaction_update").len(), summaries.len());
        for (number, at) in summaries.iter().enumerate() {
            assert!(requests[*at].extends(&requests[at - 1]), "the summary is asked for on the unchanged prefix");
            assert!(number == 0 || requests[*at].mentions(&format!("summary-{}.", number - 1)));
            let next = &requests[at + 1];
            assert!(
                next.mentions(&format!("summary-{number}."))
                    && next.mentions("The exact request")
                    && next.mentions("the open item")
            );
            assert!(next.system().contains("Never commit.") && next.system().contains("plan mode"));
            assert_eq!(next.results().last(), requests[*at].results().last());
        }
        let before = world.model.last();
        world.restart(editor).prompt("After a restart");
        assert!(world.model.last().extends(&before));
    }
}

#[test]
fn a_small_window_with_no_output_limit_is_not_compacted_at_every_step() {
    let world = World::bare();
    let mut provider = world.provider(Protocol::Chat);
    provider["models"]["m"] = json!({"limit": {"context": 16_000}});
    world.configure(json!({"model": "mock/m", "provider": {"mock": provider}, "compaction": {"prune": false}}));
    world.model.allow_resets();
    long_task(&world, 16_000, 15, |_| say("The gist."));
    assert_eq!(world.editor().prompt("Do it"), "end_turn");
    let summaries = world.model.requests().into_iter().filter(wants_summary).count();
    assert!((1..=5).contains(&summaries), "{summaries} summaries");
}

#[test]
fn an_overflow_teaches_the_real_window() {
    let world = with_window(Protocol::Chat, 1_000_000, json!({}));
    long_task(&world, 16_000, 20, |_| say("A summary."));
    let mut editor = world.editor();
    assert_eq!(editor.prompt("Do it"), "end_turn");
    assert_eq!(editor.updates("usage_update").pop().unwrap()["size"], 16_000);
}

#[test]
fn a_summary_that_fails_is_asked_for_again_and_at_last_made_without_the_model() {
    type Summariser = fn(&Request) -> Reply;
    let replies: [(Summariser, &str); 2] = [
        (
            |request| if request.tools().is_empty() { say("From the transcript.") } else { bash("touch m") },
            "From the transcript.",
        ),
        (|_| fail(400, "", json!({"message": "prompt is too long"})), "Call: bash"),
    ];
    for (summarise, summary) in replies {
        let world = with_window(Protocol::Chat, 16_000, json!({"compaction": {"prune": false}}));
        long_task(&world, 16_000, 10, summarise);
        assert_eq!(world.editor().prompt("Do it"), "end_turn");
        assert!(world.model.last().opening().contains(summary) && !world.has("m"));
    }
}

#[test]
fn when_compaction_would_gain_nothing_the_turn_stops_and_says_why() {
    let world = with_window(Protocol::Chat, 16_000, json!({}));
    world.write("AGENTS.md", "rule ".repeat(7000));
    long_task(&world, 16_000, 20, |_| panic!("a summary cannot help"));
    assert_has(world.editor().prompt_error("Do it"), "compacting would gain too little");

    let world = with_window(Protocol::Chat, 16_000, json!({}));
    long_task(&world, 16_000, 0, |_| say("The user pasted a lot."));
    let mut editor = world.editor();
    assert_has(editor.prompt_error(&"paste ".repeat(20_000)), "window of 16000 tokens is full");
    assert_eq!(editor.prompt("Something short"), "end_turn");
}

#[test]
fn the_user_can_compact_summarise_and_inspect() {
    let world = World::new();
    world.model.allow_resets();
    let mut editor = world.editor();
    editor.prompt("/compact");
    assert_eq!(editor.text(), "There is nothing to summarise yet.");
    world.result_of(&mut editor, bash("echo old-output"));
    world.model.script([say("Fix the thing"), say("What came before.")]);
    editor.prompt("/summary");
    assert!(editor.text().ends_with("Fix the thing") && world.model.last().last_said().contains("pull request"));
    editor.prompt("/compact keep the names");
    assert_has(world.model.last().last_said(), "keep the names");
    editor.prompt("/context");
    ["of 1000000 tokens are in use", "Tool definitions: ", "The cache served"]
        .iter()
        .for_each(|words| assert_has(editor.text(), words));

    editor.prompt("next");
    let request = world.model.last();
    assert!(request.mentions("What came before.") && !request.mentions("old-output") && !request.mentions("/context"));
}

#[test]
fn a_server_that_cuts_the_prompt_in_silence_is_noticed() {
    let world = World::new();
    let (head, tail) = say("What task?").events(Protocol::Chat, 2048);
    world.model.script([Reply { raw: Some(sse(&[head, tail].concat())), ..Reply::default() }]);
    let mut editor = world.editor();
    editor.prompt(&"word ".repeat(8000));
    assert_has(editor.text(), "OLLAMA_CONTEXT_LENGTH");
}

#[test]
fn a_session_is_named_once_by_the_chosen_provider() {
    let world = World::with(json!({"small_model": "mock/small"}));
    world.model.give_title("\"A fine title\"\nand more");
    let mut editor = world.editor();
    editor.prompt("First words");
    editor.until(|frame| frame["params"]["update"]["title"] == "A fine title");
    editor.prompt("Second words");
    let asked = world.model.title_requests();
    assert!(
        asked.len() == 1
            && asked[0].mentions("First words")
            && asked[0].body["model"] == "small"
            && asked[0].tools().is_empty()
    );
}

#[test]
fn a_name_given_during_the_first_turn_is_not_replaced() {
    let (world, gate) = (World::new(), Gate::default());
    world.model.give_title("The model's");
    world.model.script([say("Thinking").then(Then::FinishAfter(gate.clone()))]);
    let mut editor = world.acp_editor();
    let prompt = editor.begin("First words");
    editor.until_text("Thinking");
    editor.on_session("session/set_title", json!({"title": "Mine"})).unwrap();
    gate.open();
    editor.finish(&prompt);
    // The request for the title is paid for just before its answer would be used.
    eventually("the title comes", || world.run(&["sessions", "export", &editor.session]).stdout.contains("\"spent\""));
    editor.prompt("Second words");
    assert_has(world.run(&["sessions", "list"]).stdout, "Mine");
}

#[test]
fn a_summary_gets_past_refused_content_and_a_spent_model_and_keeps_the_last_answer() {
    for refusal in [json!({"message": "Filtered"}), json!({"message": "Spent", "code": "insufficient_quota"})] {
        let world = with_window(Protocol::Chat, 32_000, json!({"fallback_models": ["mock/other"]}));
        let mut editor = world.editor();
        world.write("a.txt", "poison");
        world.model.script([call("read", json!({"filePath": "a.txt"})), say("It is read.")]);
        editor.prompt("Read it");
        world.model.respond(move |request| {
            let is_spent = refusal["code"].is_string();
            let refuses = if is_spent { request.body["model"] == "m" } else { request.mentions("poison") };
            let status = if is_spent { 429 } else { 400 };
            wants_summary(request).then(|| if refuses { fail(status, "", refusal.clone()) } else { say("The gist.") })
        });
        assert_eq!([editor.prompt("/compact"), editor.prompt("Thanks")], ["end_turn"; 2]);
        let next = world.model.last();
        assert!(next.mentions("The gist.") && next.mentions("It is read.") && !next.mentions("[No reply.]"));
    }
}

#[test]
fn no_report_is_compacted_away_before_the_model_has_seen_it() {
    let world = with_window(Protocol::Chat, 16_000, json!({}));
    world.model.respond(|request| match request.opening().as_str() {
        _ if wants_summary(request) => Some(say("The gist.")),
        part if part.starts_with("part") => Some(say(&format!("finding of {part}. {}", "word ".repeat(2000)))),
        _ => None,
    });
    let parts = (0..6).map(|part| task("general", &format!("part{part}"), json!({"background": true})));
    world.model.script([parts.reduce(Reply::with).unwrap(), bash("sleep 0.5")]);
    world.run(&["run", "go"]);
    let requests = world.model.requests();
    for part in 0..6 {
        let finding = format!("finding of part{part}");
        assert!(requests.iter().any(|request| !wants_summary(request) && request.mentions(&finding)), "{finding}");
    }
}
