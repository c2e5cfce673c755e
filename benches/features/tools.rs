//! One step for each tool: from the model's reply to its next request.

use serde_json::{Value, json};

use crate::client::{Client, Face};
use crate::reply::{Reply, bash, call, say};
use crate::scene::{Scene, time};
use crate::{Row, SERVERS, http, row};

pub const ROWS: &[Row] = &[
    row("a whole task, ms", "", 0, whole_task),
    row("read step, ms", "lines in the file", 20_000, read),
    row("read step, an image, ms", "pixels wide", 400, image),
    row("edit step, ms", "lines", 200, |scene| edit(scene, scene.size)),
    row("edit step, a large file, ms", "MB", 1, |scene| edit(scene, scene.size * 20_000)),
    row("write step, ms", "lines", 200, |scene| {
        scene.step("Created", |number| {
            call("write", json!({"filePath": format!("{number}.rs"), "content": scene.code(scene.size)}))
        })
    }),
    row("apply_patch step, ms", "files", 5, patch),
    row("shell step, ms", "lines of output", 200, |scene| {
        scene.step("Exit code 0", |_| bash(&format!("seq {}", scene.size)))
    }),
    row("shell step that writes, ms", "files", 5, |scene| {
        scene.step("Exit code 0", |number| {
            bash(&format!("for i in $(seq {}); do echo {number} >> f$i; done", scene.size))
        })
    }),
    row("job step, ms", "jobs", 5, jobs),
    row("todowrite step, ms", "items", 10, |scene| {
        let item = |_| json!({"content": scene.word(), "status": "pending", "priority": "low"});
        scene.step("todowrite", |_| call("todowrite", json!({"todos": Value::from_iter((0..scene.size).map(item))})))
    }),
    row("question step, ms", "questions", 1, |scene| {
        let question = |_| json!({"question": scene.word(), "header": "", "options": []});
        scene
            .step("Agreed", |_| call("question", json!({"questions": Value::from_iter((0..scene.size).map(question))})))
    })
    .through(SERVERS),
    row("lsp step, ms", "references", 20, |scene| {
        scene.write("a.rs", &scene.code(1000));
        scene.step("a.rs:2: let", |_| {
            call("lsp", json!({"operation": "findReferences", "filePath": "a.rs", "line": 1, "character": 9}))
        })
    })
    .through(&[Face::Lsp]),
    row("webfetch step, ms", "KB of HTML", 100, webfetch),
    row("websearch step, ms", "results", 10, websearch),
];

/// Start, search, read, edit, write, run and answer, then open the session again. `layout/update` follows this one.
fn whole_task(scene: &mut Scene) -> f64 {
    (0..100).for_each(|file| scene.write(format!("src/{file}.rs"), &scene.code(50)));
    scene.write("src/main.rs", "fn main() { wrong(); }\n");
    scene.write("AGENTS.md", "Keep it short.\n");
    scene.commit();
    let todo = json!({"content": "Mend it", "status": "pending", "priority": "high"});
    scene.model.script([
        call("todowrite", json!({"todos": [todo]})).thinking("Where is it?"),
        call("grep", json!({"pattern": "wrong\\("})).and("glob", json!({"pattern": "main.*"})),
        call("read", json!({"filePath": "src/main.rs"})),
        call("edit", json!({"filePath": "src/main.rs", "oldString": "wrong", "newString": "right"})),
        call("write", json!({"filePath": "notes.txt", "content": "Mended.\n"})),
        bash("cat notes.txt src/main.rs | tee -a src/1.rs"),
        say("It is mended."),
    ]);
    let took = time(|| {
        let mut client = Client::start(scene);
        client.prompt("Mend the call");
        let id = client.session.clone();
        drop(client);
        Client::connect(scene).open(&id);
    });
    scene.model.expect("fn main() { right(); }");
    took
}

fn read(scene: &mut Scene) -> f64 {
    scene.write("a.rs", &scene.code(scene.size));
    scene.step("End of file", |_| call("read", json!({"filePath": "a.rs", "offset": scene.size - 200})))
}

fn image(scene: &mut Scene) -> f64 {
    let (side, seed) = (scene.size as u32, scene.seed as u32);
    let picture =
        image::RgbImage::from_fn(side, side / 2, |x, y| image::Rgb([(x / 40 * seed) as u8, (y / 9) as u8, 0]));
    picture.save(scene.workspace.join("a.png")).unwrap();
    scene.step("image/png", |_| call("read", json!({"filePath": "a.png"})))
}

fn edit(scene: &Scene, lines: usize) -> f64 {
    scene.write("a.rs", &format!("{}revision 0.\n{}", scene.code(lines / 2), scene.code(lines / 2)));
    let revision = |number| format!("revision {number}.");
    scene.step("Edited", |number| {
        call("edit", json!({"filePath": "a.rs", "oldString": revision(number), "newString": revision(number + 1)}))
    })
}

fn patch(scene: &mut Scene) -> f64 {
    scene.configure(json!({"model": "mock/gpt-5"}));
    (0..scene.size).for_each(|file| scene.write(format!("{file}.rs"), &(scene.code(200) + "revision 0.\n")));
    let took = scene.step("apply_patch", |number| {
        let update = |file| format!("*** Update File: {file}.rs\n@@\n-revision {number}.\n+revision {}.\n", number + 1);
        call("apply_patch", json!({"patchText": format!("*** Begin Patch\n{}*** End Patch", String::from_iter((0..scene.size).map(update)))}))
    });
    assert!(!std::fs::read_to_string(scene.workspace.join("0.rs")).unwrap().contains("revision 0."));
    took
}

fn jobs(scene: &mut Scene) -> f64 {
    let start = |job| call("bash", json!({"command": format!("sleep 60{job}"), "background": true}));
    scene.step("running", |number| match number {
        0 => (0..scene.size).map(start).fold(Reply::default(), Reply::with),
        _ => call("job", json!({"action": "read"})),
    })
}

fn webfetch(scene: &mut Scene) -> f64 {
    let paragraph = |_| format!("<div><p>{} <a href='/{}'>a link</a></p></div>\n", scene.word(), scene.word());
    let page = String::from_iter((0..scene.size * 1000 / 58).map(paragraph));
    let url = http::serve(move |_, stream| http::respond(stream, 200, "content-type: text/html\r\n", page.as_bytes()));
    scene.configure(json!({"permission": {"private_network": {"127.0.0.1*": "allow"}}}));
    scene.step("[a link]", |_| call("webfetch", json!({"url": url})))
}

fn websearch(scene: &mut Scene) -> f64 {
    let result = |_| json!({"title": scene.word(), "url": "https://example.com/found", "content": scene.code(3)});
    let found = json!({"results": Value::from_iter((0..scene.size).map(result))}).to_string();
    let url = http::serve(move |_, stream| http::respond(stream, 200, "", found.as_bytes()));
    scene.configure(json!({"websearch": {"provider": "searxng", "url": url}}));
    scene.step("example.com/found", |_| call("websearch", json!({"query": "anything"})))
}
