//! `sculler lsp`.

mod behaviour;
mod chat;
mod documents;
mod plain;
mod plugin;
mod transport;

use crate::support::*;

fn stalled(words: &str) -> Reply {
    say(words).then(Then::Stall(Gate::default()))
}

fn button(title: &str) -> Value {
    json!({"title": title})
}

/// A plugin with a session, whose frames are as they were sent.
fn plugin(world: &World) -> Editor {
    let mut editor = world.lsp(as_plugin(json!({})));
    editor.create();
    editor
}

fn execute(editor: &mut Editor, command: &str, argument: Value) {
    editor.call("workspace/executeCommand", json!({"command": command, "arguments": [argument]})).unwrap();
}

/// Runs a lens's or an action's command, by the start of its title.
fn run(editor: &mut Editor, offers: &[Value], title: &str) {
    let found = offers.iter().find(|offer| offer["title"].as_str().unwrap().starts_with(title));
    editor
        .call("workspace/executeCommand", found.unwrap_or_else(|| panic!("no {title} in {offers:#?}")).clone())
        .unwrap();
}

fn commands(offers: Value) -> Vec<Value> {
    let command = |offer: &Value| if offer["command"].is_object() { offer["command"].clone() } else { offer.clone() };
    offers.as_array().unwrap().iter().map(command).collect()
}

fn lenses(editor: &mut Editor, path: &std::path::Path) -> Vec<Value> {
    commands(editor.call("textDocument/codeLens", json!({"textDocument": {"uri": uri(path)}})).unwrap())
}

fn actions(editor: &mut Editor, path: &std::path::Path, range: Value, mut context: Value) -> Vec<Value> {
    context.as_object_mut().unwrap().entry("diagnostics").or_insert(json!([]));
    let params = json!({"textDocument": {"uri": uri(path)}, "range": range, "context": context});
    commands(editor.call("textDocument/codeAction", params).unwrap())
}

/// Waits until a plain client has seen this many spells of work end.
fn until_idle(editor: &mut Editor, count: usize) {
    let ends = |editor: &Editor| {
        editor.received("$/progress").iter().filter(|params| params["value"]["kind"] == "end").count()
    };
    editor.until_state(|editor| ends(editor) >= count);
}
