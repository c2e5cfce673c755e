//! `webfetch` and `websearch`, against servers that the tests start.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::*;

#[test]
fn a_private_address_asks_and_so_does_each_one_that_it_redirects_to() {
    let was_reached = Arc::new(AtomicBool::new(false));
    let reached = was_reached.clone();
    let other = http::serve(move |_, stream| {
        reached.store(true, Ordering::Relaxed);
        http::respond(stream, 200, "", b"other")
    });
    let site = http::serve(move |request, stream| match request.path.as_str() {
        "/old" => http::respond(stream, 301, "location: /page\r\n", b""),
        "/page" => http::respond(
            stream,
            200,
            "content-type: text/html; charset=iso-8859-1\r\n",
            b"<script>x()</script><h1>Caf\xe9</h1><a href='/a'>link</a>",
        ),
        "/deep" => http::respond(
            stream,
            200,
            "content-type: text/html\r\n",
            format!("{}bottom", "<div>".repeat(5000)).as_bytes(),
        ),
        "/huge" => http::respond(stream, 200, "", &vec![b'x'; 6 << 20]),
        "/long" => http::respond(stream, 200, "", &vec![b'x'; 1 << 20]),
        _ => http::respond(stream, 302, &format!("location: {other}\r\n"), b""),
    });
    let world = World::with(json!({"permission": "allow"}));
    let mut editor = world.editor();
    editor.answers.extend([choose("always"), choose("reject")]);
    let mut fetch = |url: String| world.result_of(&mut editor, call("webfetch", json!({"url": url})));
    assert_eq!(fetch(format!("{site}/old")), "# Café\n\n[link](/a)");
    assert_has(fetch(format!("{site}/away")), "refused");
    assert_has(fetch(format!("{site}/huge")), "larger than");
    assert!(fetch(format!("{site}/long")).len() < 51_200);
    assert_has(fetch(format!("{site}/deep")), "nested too deeply");
    assert_has(fetch(format!("file://{}", world.write("a", "").display())), "Only http");
    assert!(!was_reached.load(Ordering::Relaxed) && editor.asks().len() == 2);
}

#[test]
fn search_works_with_either_service() {
    let url = http::serve(|request, stream| {
        let found = match request.path.as_str() {
            "/search?format=json&q=a+%26+b" => {
                json!({"results": [{"title": "T", "url": "https://example.com", "content": "words"}]})
            }
            "/res/v1/web/search?q=a+%26+b" if request.headers["x-subscription-token"] == "brave-key" => {
                json!({"web": {"results": [{"title": "T", "url": "https://example.com", "description": "words"}]}})
            }
            _ => json!({}),
        };
        http::respond(stream, 200, "", found.to_string().as_bytes())
    });
    for provider in ["searxng", "brave"] {
        let world = World::with(json!({"websearch": {"provider": provider, "url": url, "apiKey": "brave-key"}}));
        assert_eq!(
            world.result_of(&mut world.editor(), call("websearch", json!({"query": "a & b"}))),
            "T\nhttps://example.com\nwords"
        );
    }
}
