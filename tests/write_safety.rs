//! Concurrent writes, failed writes, file metadata and the verification of edits in an editor.

#[cfg(target_os = "linux")]
mod attributes;
mod editor_text;
mod failed_writes;
mod locking;

use crate::support::*;

fn create_world(config: Value) -> World {
    let world = World::with(config);
    world.model.allow_resets();
    world
}

/// An environment whose agent has `apply_patch` in place of `edit` and `write`.
fn create_patch_world() -> World {
    create_world(json!({"agent": {"build": {"toolset": ["apply_patch"]}}}))
}

/// An ACP client with buffers, and an LSP plugin.
const CLIENTS: [fn(&World) -> Editor; 2] = [start_acp_client, start_lsp_client];

fn start_acp_client(world: &World) -> Editor {
    let mut editor = world.connect(with_buffers());
    editor.new_session();
    editor
}

fn start_lsp_client(world: &World) -> Editor {
    world.plugin(json!({}))
}

fn build_patch(body: &str) -> Reply {
    call("apply_patch", json!({"patchText": format!("*** Begin Patch\n{body}\n*** End Patch")}))
}

/// Returns the reply to a slash command.
fn run_command(editor: &mut Editor, line: &str) -> String {
    let offset = editor.text().len();
    editor.prompt(line);
    editor.text().split_off(offset)
}

/// Starts an edit of `old` to `new` that waits for the client. Returns the prompt's id and the unanswered write request.
fn start_blocked_edit(world: &World, editor: &mut Editor, path: &str) -> (Value, Value) {
    const WRITE_METHODS: [&str; 2] = ["fs/write_text_file", "workspace/applyEdit"];
    editor.ignored.extend(WRITE_METHODS);
    world.model.script([edit(path, "old", "new")]);
    let prompt = editor.begin("edit");
    let request = editor.until(|frame| WRITE_METHODS.iter().any(|method| frame["method"] == *method));
    editor.ignored.clear();
    (prompt, request)
}
