//! No key appears in a log, the store, an export or an error, and what is stored is its owner's alone.

use std::os::unix::fs::PermissionsExt;

use super::*;

const SECRET: &str = "s3cr3t";

#[test]
fn no_key_is_kept_or_shown_even_when_servers_quote_it() {
    let quoting = http::serve(|request, stream| {
        let quote = format!("{} {:?}", request.path, request.headers);
        // However long the words before it, some cut falls inside a key.
        let key = request.headers.get("authorization").map_or("", String::as_str);
        let body = json!({"error": {"message": format!("Refused {quote} {}", format!("{key}.").repeat(300))}});
        http::respond(stream, 400, "content-type: application/json\r\n", body.to_string().as_bytes())
    });
    let rules = http::serve(|_, stream| http::respond(stream, 200, "", b"Be brief."));
    let key = |name: &str| format!("{SECRET}-{name}-{}", "0123456789".repeat(6));
    let options = |name: &str| json!({"baseURL": format!("{quoting}/v1?key={}", key("query")), "headers": {name: format!("Bearer {}", key("header"))}});
    let provider = |options: Value| json!({"options": options, "env": ["OWN_KEY"], "models": {"m": {}}});
    let mut world = World::with(json!({
        "provider": {
            "variable": provider(options("x-gateway-token")),
            "header": provider(options("Authorization")),
            "saved": {"options": {"baseURL": quoting}, "models": {"m": {}}},
            "inline": {"options": {"baseURL": quoting, "apiKey": key("inline")}, "models": {"m": {}}},
        },
        "instructions": [format!("{quoting}/rules.md?token={}", key("instructions")), format!("{rules}/rules.md?t={}", key("rules"))],
        "mcp": {
            "in-path": {"url": format!("{quoting}/{}/mcp", key("path"))},
            "argument": {"command": ["sh", "-c", "echo Bad $0 $1 $2 >&2; sleep 0.1", "--api-key", key("argument"), format!("--token={}", key("assigned"))]},
            "remote": {"url": format!("{quoting}/mcp?token={}", key("url")), "headers": {"Authorization": format!("Bearer {}", key("mcp"))}},
            "local": {"command": ["sh", "-c", "echo Bad token $TOKEN >&2; sleep 0.1"], "environment": {"TOKEN": key("environment")}},
        },
    }));
    world.set_env("OWN_KEY", key("variable"));
    world.set_env("SCULLER_LOG", "trace");
    assert_eq!(world.run_with_input(&["auth", "login", "saved"], &key("saved")).code, 0);

    let mut editor = world.editor();
    assert_has(world.result_of(&mut editor, bash("env")), "HOME=");
    for provider in ["variable", "header", "saved", "inline"] {
        editor.set("model", &format!("{provider}/m")).unwrap();
        assert_has(editor.prompt_error("hi"), "Refused");
    }
    editor.prompt("/context");
    assert_has(editor.text(), "`remote` is down");
    assert_lacks(editor.text(), "rmcp");
    assert_has(world.model.last().system(), "Be brief.");
    assert_lacks(&world.model.last().body, SECRET);
    world.write("sculler.json", json!({"provider": {"own": {"options": {"apiKey": key("project")}}}}).to_string());
    assert_lacks(json!(editor.frames), SECRET);

    let session = editor.session.as_str();
    let commands: [&[&str]; 8] = [
        &["trust"],
        &["sessions", "export", session],
        &["sessions", "show", session],
        &["run", "--json", "--model", "header/m", "hi"],
        &["doctor"],
        &["models"],
        &["auth", "list"],
        &["config", "show"],
    ];
    for command in commands {
        let printed = world.run(command);
        assert!(!printed.stdout.is_empty(), "{command:?}: {}", printed.stderr);
        assert_lacks(printed.stdout + &printed.stderr, SECRET);
    }
    for file in
        all_below(&world.home.join(".local")).iter().filter(|path| path.is_file() && !path.ends_with("auth.json"))
    {
        assert!(memchr::memmem::find(&std::fs::read(file).unwrap(), SECRET.as_bytes()).is_none(), "{file:?}");
    }
}

#[test]
fn what_is_stored_is_closed_to_others_whatever_the_umask_and_whoever_made_the_folders() {
    let world = World::new();
    world.write("a", "old");
    world.run(&["run", "hi"]);
    world.model.script([edit("a", "old", "new"), bash("seq 100000"), fail(400, "", json!("No."))]);
    world.shell(&format!(
        "umask 0; mkdir -p ~/.local/state/sculler; chmod a+rx ~/.local/*/sculler ~/.local/share/sculler/*.db*
         echo key | '{0}' auth login openai; ! '{0}' run work < /dev/null",
        binary()
    ));
    let stored = all_below(&data(&world));
    assert!(["undo/undo.db", "tool-output", "auth.json"].iter().all(|name| stored.contains(&data(&world).join(name))));
    for path in stored.iter().chain([&world.home.join(".local/state/sculler")]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}
