//! Which key is sent where, and whether `doctor` notices a wrong one.

use super::*;

#[test]
fn doctor_fails_for_a_rejected_key_whatever_the_status() {
    let cases = [
        (400, json!([{"error": {"message": format!("API key not valid: {KEY}")}}]), 1),
        (400, json!({"error": "Incorrect API key provided"}), 1),
        (403, json!({"error": {"message": "Forbidden"}}), 1),
        (502, json!("Bad Gateway"), 1),
        (403, json!({"error": "Missing scopes: api.model.read. Check your restricted API key."}), 0),
        (404, json!("Not Found"), 0),
        (403, json!({"message": "Missing Authentication Token"}), 0),
        (406, json!("Not Acceptable"), 0),
        (422, json!({"detail": "Field required"}), 0),
    ];
    for (status, body, expected_exit_code) in cases {
        let url = http::serve(move |_, stream| http::respond(stream, status, "", body.to_string().as_bytes()));
        let output = World::with(json!({"provider": {"mock": {"options": {"baseURL": url}}}})).run(&["doctor"]);
        assert_eq!(output.code, expected_exit_code, "{}", output.stdout);
        assert_lacks(output.stdout, KEY);
    }
}

#[test]
fn doctor_does_not_validate_a_key_against_openrouters_public_model_list() {
    let url =
        http::serve(|request, stream| http::respond(stream, if request.path == "/key" { 401 } else { 200 }, "", b""));
    let world = create_builtin_world("openrouter/anthropic/claude-sonnet-5.6");
    world.configure(json!({"provider": {"openrouter": {"options": {"baseURL": url}}}}));
    assert_has(world.run(&["doctor"]).stdout, "the key was refused");
}

#[test]
fn a_catalog_provider_takes_its_key_and_its_base_url_from_separate_variables() {
    let mut world = World::bare();
    let env = ["ACME_HOST", "ACME_ACCOUNT_ID", "AWS_SECRET_ACCESS_KEY", "ACME_TOKEN"];
    let provider = json!({"env": env, "api": "http://${ACME_HOST}/${ACME_ACCOUNT_ID}/v1", "models": {"m": {}}});
    world.write("../home/.cache/sculler/models/acme.json", provider.to_string());
    let run_model = |world: &World| world.run(&["run", "--model", "acme/m", "hi"]);
    world.set_env("AWS_SECRET_ACCESS_KEY", "signing-secret");
    world.set_env("ACME_HOST", format!("{}/", world.model.url));
    assert_has(run_model(&world).stderr, "or set ACME_TOKEN");
    world.set_env("ACME_TOKEN", KEY);
    assert_has(run_model(&world).stderr, "needs the environment variable ACME_ACCOUNT_ID");

    world.set_env("ACME_ACCOUNT_ID", "account-7");
    world.model.script([bash("env")]);
    assert_eq!(run_model(&world).stdout, "ok\n");
    assert_eq!(world.model.last().headers["authorization"], format!("Bearer {KEY}"));
    assert_has(world.model.last_result(), "account-7");
    assert_lacks(world.model.last_result(), KEY);
}

#[test]
fn a_local_server_that_requires_a_token_is_found_at_its_bind_address() {
    let url = http::serve(|request, stream| {
        let is_authorized = request.headers.get("authorization") == Some(&format!("Bearer {KEY}"));
        let (head, tail) = say("local answer").events(Protocol::Chat, 100);
        let loaded_instances = json!([{"config": {"context_length": 32_000}}]);
        let body = match request.path.as_str() {
            _ if !is_authorized || !request.headers["host"].starts_with("127.0.0.1") => {
                return http::respond(stream, 401, "", b"");
            }
            "/api/v1/models" => json!({"models": [{"key": "m", "loaded_instances": loaded_instances}]}).to_string(),
            _ => sse(&[head, tail].concat()),
        };
        http::respond(stream, 200, "", body.as_bytes())
    });
    let mut world = World::bare();
    world.set_env("LMSTUDIO_HOST", url.replace("http://127.0.0.1", "0.0.0.0"));
    assert_has(world.run(&["run", "--model", "lmstudio/m", "hi"]).stderr, "sculler auth login lmstudio");
    world.set_env("LM_API_TOKEN", KEY);
    assert_eq!(world.run(&["run", "hi"]).stdout, "local answer\n");

    world.env.pop();
    world.run_with_input(&["auth", "login", "lmstudio"], KEY);
    assert_eq!(world.run(&["run", "hi"]).stdout, "local answer\n");
}
