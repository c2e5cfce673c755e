use sculler::config::Markdown;

use super::fields;

pub const SEEDS: &[&str] = &[
    "---\ndescription: Use when: reviewing\nmode: subagent\ntemperature: 0.1\n---\nThe body.\n---\n",
    "\r\n---\r\npermission:\r\n  \"bash\": {\"git *\": allow}\r\n  edit: deny # never\r\ntools: [a, 'b']\r\n---\r\n",
    "---\npermissions:\n  - action: edit\n    effect: ask\n  - {action: read}\ntext: |\n  a\n  b\n---\nx",
    "---\na: &x [1, ~, !!str 2, 0x1f, .inf]\nb: *x\nc: &m {d: 1}\ne:\n  <<: *m\n? f\n: g\n---\n",
    "No front matter.",
    "---\npermissions:\n«- a\n»---\n",
    "---\na: «[»\n---\n",
];

pub fn check(input: &[u8]) {
    let ([text], source) = (fields(input), "a.md".into());
    let lines: Vec<&str> = text.lines().collect();
    let is_a_line = |line: usize| (1..=lines.len() + 1).contains(&line);
    // YAML also ends a line at a lone CR.
    let is_counted_alike = !lines.iter().any(|line| line.contains('\r'));
    match Markdown::parse(&source, &text) {
        Err(problem) => assert!(is_a_line(problem.origin.line) || !is_counted_alike, "{problem} names no line"),
        Ok(markdown) => {
            assert!(lines.join("\n").trim_end().ends_with(&markdown.body));
            assert!(
                markdown.into_entries(&source, "agent", "a", "prompt").iter().all(|entry| is_a_line(entry.origin.line))
            );
        }
    }

    // Nothing in a body is taken for front matter.
    let markdown = Markdown::parse(&source, &format!("---\nname: a\n---\n{text}")).unwrap();
    assert_eq!((markdown.fields.len(), markdown.body.as_str()), (1, lines.join("\n").trim()));
}
