//! Large workspaces, undo and buffers.

use serde_json::json;

use crate::client::{Client, Face};
use crate::reply::{bash, call};
use crate::scene::{REPEATS, Scene, median, scratch, time};
use crate::{Row, row};

pub const ROWS: &[Row] = &[
    row("undo, ms", "files", 100, |scene| after_a_change(scene, |client| client.undo(), "before")),
    row("diff, ms", "files", 100, |scene| after_a_change(scene, |client| client.prompt("/diff"), "after")),
    row("keystroke, ms", "MB in the buffer", 1, keystroke).through(&[Face::Lsp]),
    row("workspace: first command, with git, ms", "files", 50_000, |scene| first_command(workspace(scene, true))),
    row("workspace: first command, without git, ms", "files", 50_000, |scene| first_command(workspace(scene, false))),
    row("workspace: shell step that writes, ms", "files", 50_000, |scene| {
        workspace(scene, true).step("Exit code 0", |number| bash(&format!("echo {number} > log.txt")))
    }),
    row("workspace: grep step, ms", "files", 50_000, |scene| {
        search(scene, "grep", json!({"pattern": "NEEDLE|absent"}), "needle.txt")
    }),
    row("workspace: glob step, ms", "files", 50_000, |scene| {
        search(scene, "glob", json!({"pattern": "need*.txt"}), "needle.txt")
    }),
    row("workspace: list step, ms", "files", 50_000, |scene| search(scene, "list", json!({}), "src/")),
];

/// The files are made once for each size and seed, and kept under `target`.
fn workspace(scene: &mut Scene, has_git: bool) -> &Scene {
    let kept = scratch().join(format!("{}-files-{}", scene.size, scene.seed));
    let (git, aside) = (kept.join("project/.git"), kept.join("git"));
    scene.workspace = kept.join("project");
    if !kept.join("complete").exists() {
        let _ = std::fs::remove_dir_all(&kept);
        (0..scene.size)
            .for_each(|file| scene.write(format!("src/{}/{}/{file}.rs", file / 2000, file / 50), &scene.code(8)));
        scene.write("src/0/needle.txt", "NEEDLE\n");
        scene.commit();
        std::fs::write(kept.join("complete"), "").unwrap();
    }
    let _ = if has_git { std::fs::rename(&aside, &git) } else { std::fs::rename(&git, &aside) };
    scene.ceiling = Some(kept);
    scene
}

/// With no time for the baseline to be taken in the background, and nothing in the undo store.
fn first_command(scene: &Scene) -> f64 {
    let mut client = Client::start(scene);
    let took = scene.steps_of(&mut client, [bash("echo changed >> src/0/needle.txt")])[0];
    client.undo();
    assert_eq!(std::fs::read_to_string(scene.workspace.join("src/0/needle.txt")).unwrap(), "NEEDLE\n");
    took
}

/// As plan, which has no baseline to take meanwhile.
fn search(scene: &mut Scene, tool: &str, arguments: serde_json::Value, expected: &str) -> f64 {
    workspace(scene, true).configure(json!({"default_agent": "plan"}));
    let steps = scene.steps_of(&mut Client::start(scene), [call(tool, arguments.clone()), call(tool, arguments)]);
    scene.model.expect(expected);
    steps[1]
}

fn after_a_change(scene: &Scene, act: fn(&mut Client), expected: &str) -> f64 {
    (0..scene.size)
        .for_each(|file| scene.write(format!("src/{}/{file}.rs", file / 50), &(scene.code(100) + "before\n")));
    let mut client = Client::start(scene);
    scene.steps_of(&mut client, [bash("sed -i s/before/after/ src/*/*.rs")]);
    let took = time(|| act(&mut client));
    assert!(std::fs::read_to_string(scene.workspace.join("src/1/99.rs")).unwrap().contains(expected));
    took
}

/// A keystroke has no answer, so each is followed by a request that does nothing.
fn keystroke(scene: &mut Scene) -> f64 {
    let (text, mut client) = (scene.code(scene.size * 20_000), Client::start(scene));
    scene.write("a.rs", &text);
    let uri = url::Url::from_file_path(scene.workspace.join("a.rs")).unwrap().to_string();
    client.notify(
        "textDocument/didOpen",
        json!({"textDocument": {"uri": uri, "languageId": "rust", "version": 0, "text": text}}),
    );
    let at = json!({"line": scene.size * 10_000, "character": 4});
    let took = median((1..=REPEATS * 30).map(|version| {
        let change = json!({"textDocument": {"uri": uri, "version": version}, "contentChanges": [{"range": {"start": at, "end": at}, "text": "x"}]});
        time(|| {
            client.notify("textDocument/didChange", change);
            client.call("sculler/input/list", json!({"sessionId": client.session}));
        })
    }));
    scene.steps_of(&mut client, [call("read", json!({"filePath": "a.rs", "offset": scene.size * 10_000, "limit": 3}))]);
    scene.model.expect("xxxxxxxx");
    took
}
