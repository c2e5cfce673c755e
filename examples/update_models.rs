//! Generates the built-in model table, `src/provider/builtin/models.json`, from the models.dev catalog.
//!
//! Usage: `cargo run --example update_models [API_JSON]`. Without a snapshot file, it downloads the catalog.

use std::error::Error;
use std::path::Path;

use sculler::provider::{BUILTIN, catalog};
use serde_json::{Map, Value};

/// The fields of a catalog model that Sculler reads.
const FIELDS: &[&str] =
    &["limit", "cost", "reasoning", "reasoning_options", "temperature", "tool_call", "modalities", "interleaved"];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let snapshot = match std::env::args_os().nth(1) {
        Some(path) => std::fs::read(path)?,
        None => catalog::download().await?,
    };
    let snapshot: Value = serde_json::from_slice(&snapshot)?;

    // One line for each model keeps the file small and its diffs readable.
    let mut provider_entries = Vec::new();
    for provider in BUILTIN {
        let mut model_entries = Vec::new();
        for (index, id) in provider.model_ids.iter().enumerate() {
            let mut model = snapshot[provider.id]["models"][id].clone();
            let is_deprecated_default = index == 0 && model["status"] == "deprecated";
            if model.is_null() || is_deprecated_default {
                let reference = format!("{}/{id}", provider.id);
                return Err(format!("{reference} is retired or deprecated: replace it in `BUILTIN`").into());
            }
            catalog::normalize_model(&mut model);
            let fields: Map<String, Value> =
                FIELDS.iter().filter_map(|field| Some((field.to_string(), model.get(field)?.clone()))).collect();
            model_entries.push(format!("    {}: {}", Value::from(*id), Value::from(fields)));
        }
        provider_entries.push(format!("  {}: {{\n{}\n  }}", Value::from(provider.id), model_entries.join(",\n")));
    }
    let output_path = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/provider/builtin/models.json");
    std::fs::write(output_path, format!("{{\n{}\n}}\n", provider_entries.join(",\n")))?;
    Ok(())
}
