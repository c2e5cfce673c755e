use sculler::rpc::read::{read_line, read_with_header};
use sculler::rpc::{Dialect, Incoming};
use serde_json::json;

pub const SEEDS: &[&str] = &[
    "{\"id\":1,\"method\":\"a\",\"params\":{\"b\":[1.5,null]}}\n\r\n\u{feff}{\"id\":\"x\",\"result\":2}\n",
    "{\"id\":null,\"error\":{\"code\":-1,\"message\":\"m\",\"data\":{}}}\n[{\"method\":\"a\"}]",
    "Content-Length: 14\r\nContent-Type: a\r\n\r\n{\"method\":\"a\"}content-length:2\n\n{}",
    "Content-Length: 99999999999\r\n\r\n",
    "half \\ud83d, whole \\ud83d\\ude00, \\\\ud800 \\udc00\\n",
    "«\\ud800»",
    "«[»",
];

fn read(dialect: Dialect, mut input: &[u8]) -> Vec<Incoming> {
    let (mut frames, step) = (Vec::new(), if dialect == Dialect::Acp { read_line } else { read_with_header });
    let mut deliver = |frame| {
        frames.push(frame);
        Ok(())
    };
    while step(&mut input, &mut deliver).is_ok() {}
    frames
}

fn with_header(body: &[u8]) -> Vec<u8> {
    [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

pub fn check(input: &[u8]) {
    read(Dialect::Lsp, input);

    // Each frame gives one message whatever it holds, and the frame after it arrives whole.
    let sent = json!({"text": String::from_utf8_lossy(input)});
    let lines = input.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty()).count();
    for (dialect, before, count) in
        [(Dialect::Acp, [input, b"\n"].concat(), lines), (Dialect::Lsp, with_header(input), 1)]
    {
        let frames = read(dialect, &[before, dialect.notification("next", &sent)].concat());
        assert_eq!(frames.len(), count + 1);
        assert!(matches!(&frames[count], Incoming::Notification { params, .. } if *params == sent));
    }

    // A buffer's text arrives with stray bytes and half pairs in it, if its escapes are well formed.
    let body = [br#"{"method":"m","params":""#, input, br#""}"#].concat();
    let is_well_formed = serde_json::from_str::<serde::de::IgnoredAny>(&String::from_utf8_lossy(&body)).is_ok();
    if is_well_formed && !input.contains(&b'"') {
        assert!(matches!(read(Dialect::Lsp, &with_header(&body))[..], [Incoming::Notification { .. }]));
    }
}
