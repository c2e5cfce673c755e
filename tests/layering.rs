use std::path::Path;

/// From the top down. A module imports only from those after it.
const LAYERS: &[&str] = &[
    "cli",
    "acp",
    "lsp",
    "api",
    "rpc",
    "engine",
    "agent",
    "context",
    "tool",
    "provider",
    "undo",
    "store",
    "mcp",
    "permission",
    "host",
    "config",
    "session",
    "text",
];
const FRONT_ENDS: &[&str] = &["cli", "acp", "lsp", "api", "rpc"];
const BEHIND_THE_ENGINE: &[&str] = &["context", "tool", "provider", "undo", "store", "mcp"];

#[test]
fn imports_point_down() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files =
        sculler::config::files_below(&source, |name| name.ends_with(".rs") && name != "lib.rs" && name != "main.rs");
    assert!(files.len() > LAYERS.len());
    for file in files {
        let own = file.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        let rank = |layer: &str| {
            LAYERS
                .iter()
                .position(|known| *known == layer)
                .unwrap_or_else(|| panic!("`{layer}` in {file:?} is no layer"))
        };
        let text = std::fs::read_to_string(&file).unwrap();
        for import in text.split("crate::").skip(1) {
            let used = import.split(|c: char| !c.is_alphanumeric()).next().unwrap();
            assert!(rank(used) >= rank(own), "{file:?} imports `{used}`, which is above it");
            assert!(
                !(FRONT_ENDS.contains(&own) && BEHIND_THE_ENGINE.contains(&used)),
                "{file:?} reaches past the engine to `{used}`"
            );
        }
        assert!(own == "acp" || !text.contains("agent_client_protocol"), "{file:?} knows ACP's types");
    }
}
