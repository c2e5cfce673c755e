//! Finding a model: keys, local servers, the catalog and the config.

use std::sync::{Arc, Mutex};

use crate::support::*;

fn option<'a>(response: &'a Value, id: &str) -> &'a Value {
    response["configOptions"].as_array().unwrap().iter().find(|option| option["id"] == id).unwrap_or(&Value::Null)
}

/// A server with these pages and a model. Also returns the paths that it is asked for.
fn server(
    pages: impl Fn(&str, &[String]) -> Option<Value> + Send + Sync + 'static,
) -> (String, Arc<Mutex<Vec<String>>>) {
    let asked = Arc::<Mutex<Vec<String>>>::default();
    let log = asked.clone();
    let url = http::serve(move |request, stream| {
        log.lock().unwrap().push(request.path.clone());
        let (head, tail) = say("from the local model").events(Protocol::Chat, 100);
        match pages(&request.path, &log.lock().unwrap()) {
            Some(page) => http::respond(stream, 200, "", page.to_string().as_bytes()),
            None if request.path == "/v1/chat/completions" => {
                http::respond(stream, 200, "", sse(&[head, tail].concat()).as_bytes())
            }
            None => http::respond(stream, 404, "", b""),
        }
    });
    (url, asked)
}

#[test]
fn with_nothing_at_all_the_first_prompt_says_how_to_add_a_model() {
    let world = World::bare();
    let mut editor = world.editor();
    let message = editor.prompt_error("hi");
    assert!(
        message.lines().count() == 3 && message.contains("sculler auth login") && message.contains("Ollama"),
        "{message}"
    );

    world.configure(json!({"provider": {"mock": world.provider(Protocol::Chat)}}));
    assert_eq!(editor.prompt("again"), "end_turn");
    assert_eq!(option(&editor.updates("config_option_update")[0], "model")["currentValue"], "mock/m");
}

#[test]
fn a_key_in_the_environment_is_enough() {
    let variables = [
        ("ANTHROPIC_API_KEY", "anthropic/claude-sonnet-5-6"),
        ("OPENAI_API_KEY", "openai/gpt-6.2-sol"),
        ("OPENROUTER_API_KEY", "openrouter/"),
        ("GEMINI_API_KEY", "google/"),
        ("DEEPSEEK_API_KEY", "deepseek/"),
        ("XAI_API_KEY", "xai/"),
        ("MISTRAL_API_KEY", "mistral/"),
        ("GROQ_API_KEY", "groq/"),
        ("MOONSHOT_API_KEY", "moonshotai/"),
    ];
    for (variable, model) in variables {
        let mut world = World::bare();
        world.set_env(variable, KEY);
        assert_has(&option(&world.connect(json!({})).new_session(), "model")["currentValue"], model);

        let provider = model.split('/').next().unwrap();
        world.configure(json!({"provider": {provider: {"options": {"baseURL": world.model.url}}}}));
        assert_eq!(world.run(&["run", "hi"]).stdout, "ok\n");
        let request = world.model.last();
        let (header, value) = if provider == "anthropic" {
            ("x-api-key", KEY.into())
        } else {
            ("authorization", format!("Bearer {KEY}"))
        };
        assert_eq!(request.headers[header], value);
        assert_eq!(request.protocol == Protocol::Responses, matches!(provider, "openai" | "xai"));
    }
}

#[test]
fn opencodes_saved_key_and_last_model_are_used() {
    let mut world = World::bare();
    world.set_env("ANTHROPIC_BASE_URL", world.model.url.clone());
    let logins =
        json!({"broken": 1, "openai": {"type": "oauth", "access": "x"}, "anthropic": {"type": "api", "key": KEY}});
    world.write("../home/.local/share/opencode/auth.json", logins.to_string());
    let recent = json!([{"providerID": "openai", "modelID": "gpt-6-luna"}, {"providerID": "anthropic", "modelID": "claude-opus-5-6"}]);
    world.write("../home/.local/state/opencode/model.json", json!({"recent": recent}).to_string());
    world.editor().prompt("hi");
    let request = world.model.last();
    assert_eq!((request.headers["x-api-key"].as_str(), &request.body["model"]), (KEY, &json!("claude-opus-5-6")));
}

#[test]
fn a_local_server_is_found_with_its_real_context_size() {
    type Pages = fn(&str, &[String]) -> Option<Value>;
    let servers: [(&str, &str, Pages); 3] = [
        ("OLLAMA_HOST", "ollama/qwen:7b", |path, asked| match path {
            "/api/tags" => Some(
                json!({"models": [{"name": "big:cloud", "remote_host": "https://example.com"}, {"name": "qwen:7b"}]}),
            ),
            "/api/show" => {
                Some(json!({"capabilities": ["completion", "tools"], "model_info": {"qwen.context_length": 262_144}}))
            }
            "/api/ps" if asked.contains(&"/api/generate".into()) => {
                Some(json!({"models": [{"name": "qwen:7b", "context_length": 24_000}]}))
            }
            _ => None,
        }),
        ("LMSTUDIO_HOST", "lmstudio/loaded", |path, _| {
            let loaded = json!({"key": "loaded", "max_context_length": 131_072, "loaded_instances": [{"config": {"context_length": 24_000}}]});
            (path == "/api/v1/models")
                .then(|| json!({"models": [{"key": "e", "type": "embedding"}, {"key": "idle"}, loaded]}))
        }),
        ("LLAMACPP_HOST", "llama.cpp//models/a.gguf", |path, _| match path {
            "/props" => Some(json!({"default_generation_settings": {"n_ctx": 24_000}})),
            "/v1/models" => Some(json!({"data": [{"id": "/models/a.gguf", "meta": {"n_ctx_train": 131_072}}]})),
            _ => None,
        }),
    ];
    for (variable, model, pages) in servers {
        let mut world = World::bare();
        world.set_env(variable, server(pages).0);
        let mut editor = world.connect(json!({}));
        assert_eq!(option(&editor.new_session(), "model")["currentValue"], model);
        editor.prompt("hi");
        assert_eq!(
            (editor.text().as_str(), &editor.updates("usage_update")[0]["size"]),
            ("from the local model", &json!(24_000))
        );
    }
}

#[test]
fn nothing_is_contacted_but_the_chosen_provider() {
    let mut world = World::new();
    let (url, asked) = server(|_, _| None);
    for variable in [
        "OLLAMA_HOST",
        "LMSTUDIO_HOST",
        "LLAMACPP_HOST",
        "SCULLER_MODELS_URL",
        "OPENAI_BASE_URL",
        "HTTPS_PROXY",
        "HTTP_PROXY",
    ] {
        world.set_env(variable, &url);
    }
    world.set_env("OPENAI_API_KEY", "another-key");
    let mut editor = world.editor();
    world.result_of(&mut editor, bash("true"));
    editor.close_stdin();
    editor.wait_for_exit();
    assert_eq!(*asked.lock().unwrap(), Vec::<String>::new());
}

#[test]
fn the_catalog_is_fetched_only_on_request_and_then_describes_models() {
    let mut world = World::bare();
    let models = json!({"big": {"id": "big", "limit": {"context": 77_000, "output": 999}, "cost": {"input": 1, "output": 2}}, "odd": {"limit": "?"}});
    let catalog = json!({"acme": {"id": "acme", "npm": "@ai-sdk/anthropic", "api": world.model.url, "env": ["ACME_KEY"], "models": models}});
    let (url, asked) = server(move |path, _| (path == "/api.json").then(|| catalog.clone()));
    world.set_env("SCULLER_MODELS_URL", url);
    world.set_env("ACME_KEY", KEY);
    assert_has(world.run(&["run", "-m", "acme/big", "hi"]).stderr, "sculler models --refresh");
    assert!(asked.lock().unwrap().is_empty());

    assert_has(world.run(&["models", "--refresh"]).stdout, "acme/big  77000 tokens  $1/$2 per million");
    world.model.script([bash("env")]);
    assert_eq!(world.run(&["run", "-m", "acme/big", "hi"]).code, 0);
    assert_eq!(
        (&world.model.last().body["max_tokens"], world.model.last().protocol),
        (&json!(999), Protocol::Anthropic)
    );
    assert_lacks(world.model.last_result(), KEY);
}

#[test]
fn a_model_that_cannot_be_used_says_why() {
    let world = World::with(json!({
        "provider": {"aws": {"npm": "@ai-sdk/amazon-bedrock", "options": {"apiKey": "k"}}, "mock": {"blacklist": ["banned"]}},
        "disabled_providers": ["groq"],
    }));
    let cases = [
        ("aws/m", "@ai-sdk/amazon-bedrock"),
        ("anthropic/claude-opus-5-6", "ANTHROPIC_API_KEY"),
        ("groq/m", "does not allow"),
        ("mock/banned", "does not allow"),
        ("mock/m#loud", "no variant `loud`"),
        ("plain", "provider/model"),
        ("ollama/m", "No running ollama"),
    ];
    for (model, reason) in cases {
        let finished = world.run(&["run", "--model", model, "hi"]);
        assert_has(finished.stderr, reason);
        assert_eq!(finished.code, 2);
    }
    assert_eq!(world.run(&["run", "--model", "mock/unlisted", "hi"]).code, 0);
    assert_eq!(world.model.last().body["max_tokens"], 8192);
}

#[test]
fn what_the_menus_show_is_what_the_provider_gets_after_a_restart_too() {
    let variants = json!({"deep": {"reasoningEffort": "high", "body": {"seed": 7}}});
    let other = json!({"id": "wire-name", "variants": variants, "options": {"top_k": 3}, "headers": {"x-team": "a"}});
    let world = World::with(json!({"provider": {"mock": {"models": {"other": other}}}}));
    let mut editor = world.connect(json!({}));
    let created = editor.new_session();
    assert_eq!(
        (&option(&created, "model")["currentValue"], &created["modes"]["currentModeId"]),
        (&json!("mock/m"), &json!("build"))
    );
    editor.on_session("session/set_mode", json!({"modeId": "plan"})).unwrap();
    assert_eq!(editor.updates("current_mode_update")[0]["currentModeId"], "plan");
    editor.set("model", "mock/other").unwrap();
    assert_eq!(editor.set("effort", "deep").unwrap()["configOptions"].as_array().unwrap().len(), 3);
    for (option, value) in [("effort", "shallow"), ("mode", "explore"), ("model", "none/none"), ("colour", "red")] {
        editor.set(option, value).unwrap_err();
    }

    let session = editor.session.clone();
    let mut editor = world.connect(json!({}));
    let loaded = editor.load(&session);
    assert_eq!(
        ["mode", "model", "effort"].map(|id| &option(&loaded, id)["currentValue"]),
        ["plan", "mock/other", "deep"]
    );
    editor.prompt("hi");
    let request = world.model.last();
    assert_eq!(
        json!(["model", "reasoning_effort", "seed", "top_k"].map(|key| &request.body[key])),
        json!(["wire-name", "high", 7, 3])
    );
    assert_eq!(request.headers["x-team"], "a");
    assert_has(request.system(), "plan mode");
}
