//! The main job against the hosted providers. It spends a few cents for each provider, so it runs only on request.

use sculler::provider::{BUILTIN, Builtin};

use super::*;

/// Passed on to Sculler, whose environment is otherwise empty in tests.
const NETWORK_VARIABLES: &[&str] =
    &["HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "NODE_EXTRA_CA_CERTS", "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"];

#[test]
#[ignore = "needs a provider's API key in the environment, and is billed"]
fn each_provider_with_a_key_fixes_a_bug() {
    let has_key = |provider: &&Builtin| provider.variables.iter().any(|name| std::env::var_os(name).is_some());
    let providers: Vec<&Builtin> = BUILTIN.iter().filter(has_key).collect();
    assert!(!providers.is_empty(), "no provider's key is set: docs/models.md lists the variables");
    std::thread::scope(|scope| {
        for provider in providers {
            scope.spawn(|| fix_bug(provider));
        }
    });
}

fn fix_bug(provider: &Builtin) {
    let mut world = World::bare();
    for name in provider.variables.iter().chain(NETWORK_VARIABLES) {
        world.env.extend(std::env::var(name).map(|value| (name.to_string(), value)));
    }
    world.configure(json!({"budget": 1, "agent": {"build": {"steps": 15}}}));
    world.copy_fixture("workspaces/invoice", ".");
    world.write("logo.png", noise_png(64));
    let test_script = world.read("test.sh");

    let model = format!("{}/{}", provider.id, provider.model_ids[0]);
    let prompt =
        "Read total.sh, test.sh and logo.png with parallel calls. Then fix total.sh so that `sh test.sh` passes.";
    let output = world.run(&["run", "--model", &model, prompt]);
    assert_eq!(output.code, 0, "{model}: {}", output.stderr);
    // Sculler recovers from a rejected image or reasoning block, which would hide an invalid request.
    assert_lacks(&output.stderr, "The provider refused");
    assert_eq!(world.read("test.sh"), test_script, "{model} changed the test");
    assert!(world.program("sh").arg("test.sh").output().unwrap().status.success(), "{model} did not fix the bug");
}
