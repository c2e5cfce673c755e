//! Plays a scripted model against the real engine, on a copy of a fixture workspace.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/support"]
mod scripted {
    pub mod http;
    pub mod model;
    pub mod reply;
    pub mod request;
    mod vendor_rules;
}

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use scripted::model::Model;
use scripted::reply::{Reply, bash};
use serde_json::json;

fn main() -> std::io::Result<ExitCode> {
    // With arguments this is Sculler itself, so the demo needs no second build.
    if std::env::args().len() > 1 {
        return Ok(sculler::cli::main());
    }
    let scratch = tempfile::tempdir()?;
    let workspace = scratch.path().join("invoice");
    std::fs::create_dir(&workspace)?;
    for file in Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/workspaces/invoice").read_dir()?.flatten() {
        std::fs::copy(file.path(), workspace.join(file.file_name()))?;
    }

    let model = Model::start();
    let fix = json!({"filePath": "total.sh", "oldString": "price + quantity", "newString": "price * quantity"});
    model.script([
        typed("I'll run the test and look at the code.")
            .and("bash", json!({"command": "sh test.sh"}))
            .and("read", json!({"filePath": "total.sh"})),
        typed("Line 5 adds the quantity where it should multiply by it.").and("edit", fix),
        bash("sh test.sh"),
        typed("Fixed `total.sh:5`: each line now counts as price times quantity."),
    ]);
    let config = json!({"model": "scripted/demo", "provider": {"scripted": {"options": {"baseURL": model.url}}}});

    let prompt = "The test fails. Fix it.";
    eprintln!("The model here is a script, not an AI. The engine, the tools and the files are real.\n\n> {prompt}\n");
    let mut sculler = Command::new(std::env::current_exe()?);
    sculler.args(["run", "--approve-all", prompt]).current_dir(&workspace).stdin(Stdio::null()).env_clear();
    sculler.envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "TERM"));
    let status = sculler.env("HOME", scratch.path()).env("SCULLER_CONFIG_CONTENT", config.to_string()).status()?;

    let last_run = model.last_result();
    eprintln!("\nThe last test run gave the model: {}", last_run.replace('\n', " "));
    Ok(if status.success() && last_run.starts_with("ok") { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn typed(text: &str) -> Reply {
    Reply {
        text: text.split_inclusive(' ').map(String::from).collect(),
        pace: Duration::from_millis(40),
        ..Reply::default()
    }
}
