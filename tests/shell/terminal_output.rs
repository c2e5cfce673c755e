//! Command output reaches the model and the editor as plain text.

use proptest::prelude::*;
use sculler::host::process::TerminalOutput;

use crate::support::*;

/// A description, the raw output and the expected text.
const SAMPLES: &[(&str, &str, &str)] = &[
    ("SGR", "\x1b[1;31merror\x1b[0m: \x1b[38:5:9mé😀\x1b(B\x1b[m\x0f\n", "error: é😀\n"),
    ("progress line", "Downloading 10%\rDownloading 99%\rDone\n", "Done\n"),
    ("trailing CR", "50%\r100%\r\nnext\n", "100%\nnext\n"),
    ("CRLF", "one\r\ntwo\r\r\n\r\nthree\r\n", "one\ntwo\n\nthree\n"),
    ("backspace", "wait |\x08/\x08-\x08ok\nN\x08NA\x08A _\x08é\n", "wait ok\nNA é\n"),
    (
        "cargo",
        "  Building [=> ] 1/9\r\x1b[K  Compiling a\n  Building [==>] 9/9\r\x1b[K  Finished\n",
        "  Compiling a\n  Finished\n",
    ),
    ("npm", "\x1b[?25l⠙\x1b[1G\x1b[0K⠹\x1b[1G\x1b[0Kadded 3\x1b[?25h\n", "added 3\n"),
    (
        "docker",
        "a: Waiting\nb: Waiting\n\x1b[2A\x1b[2K\ra: Done\r\x1b[2B\x1b[1A\x1b[2K\rb: Done\r\x1b[1Bend\n",
        "a: Done\nb: Done\nend\n",
    ),
    ("log-update", "log\none\ntwo\n\x1b[2K\x1b[1A\x1b[2K\x1b[1A\x1b[2K\x1b[Gfinal\n", "log\nfinal\n"),
    ("erase below", "log\none\ntwo\n\x1b[2F\x1b[Jfinal\n", "log\nfinal\n"),
    ("saved cursor", "step \x1b71/3\x1b8\x1b[K3/3\n", "step 3/3\n"),
    ("cursor forward", "a\x1b[3Cb\n", "a   b\n"),
    ("screen clear", "first\x1b[H\x1b[2J\x1b[3Jsecond\n", "first\nsecond\n"),
    ("OSC link", "\x1b]8;;file:///a\x1b\\label\x1b]8;;\x1b\\ after\n", "label after\n"),
    ("OSC title", "\x1b]0;títle\x07text\n", "text\n"),
    ("unterminated OSC", "a\x1b]0;title\nerror: kept\n", "a0;title\nerror: kept\n"),
    ("unterminated OSC at the end", "a\n\x1b]error: kept", "a\nerror: kept"),
    ("DCS", "\x1bPq#0\x1b\\a\x1bPopen\nb\n", "aopen\nb\n"),
    ("malformed CSI", "\x1b[1?2mtext\x1b[3\n\x1bé\n", "text\né\n"),
    ("data bytes", "a\tb\0c\x07\n", "a\tb\0c\n"),
];

fn render_chunks<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut output = TerminalOutput::default();
    let mut rendered = String::new();
    chunks.into_iter().for_each(|chunk| output.push_chunk(chunk, |text| rendered += text));
    rendered + output.finish_input()
}

fn collect_live_output(editor: &Editor) -> String {
    editor
        .updates("tool_call_update")
        .iter()
        .filter_map(|update| update["_meta"]["terminal_output"]["data"].as_str())
        .collect()
}

#[test]
fn the_model_receives_rendered_text() {
    let world = World::new();
    let mut editor = world.editor();
    for (index, (description, raw, expected)) in SAMPLES.iter().enumerate() {
        world.write(&format!("{index}.txt"), raw);
        let result = world.result_of(&mut editor, bash(&format!("cat {index}.txt")));
        assert_eq!(result, format!("{}\n[Exit code 0]", expected.trim_end()), "{description}");
    }
}

#[test]
fn a_chunk_boundary_can_fall_on_any_byte() {
    for (description, raw, expected) in SAMPLES {
        assert_eq!(render_chunks(raw.as_bytes().chunks(1)), *expected, "{description}");
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn arbitrary_input_has_no_control_sequences_and_does_not_depend_on_chunk_size(
        tokens in prop::collection::vec(prop::sample::select(vec![
            "\x1b", "\x1b[", "\x1b]", "\x1b[A", "\x1b[2B", "\x1b[K", "\x1b[J", "\x1b[3G", "\x1b7", "\x1b8", "\r", "\n", "\x08",
            "\x07", "\\", "1", "?", "m", "text", "é", "😀",
        ]), 0..60),
        chunk_size in 1..9usize,
    ) {
        let raw = tokens.concat();
        let expected = render_chunks([raw.as_bytes()]);
        prop_assert!(!expected.contains(['\x1b', '\r', '\x08', '\x07', '\u{fffd}']), "{expected:?}");
        let mut output = TerminalOutput::default();
        for chunk in raw.as_bytes().chunks(chunk_size) {
            output.push_chunk(chunk, |_| {});
            output.take_stable_text();
        }
        prop_assert_eq!(output.finish_input(), expected);
    }
}

#[test]
fn live_output_has_only_the_last_frame() {
    let world = World::new();
    let mut editor = world.editor_with(json!({"_meta": {"terminal_output": true}}));
    let script = r"printf '\033[32mstarted\033[0m\n\rframe 1\033[3'; until [ -e gate ]; do sleep 0.01; done
        printf '1m'; for i in $(seq 2 500); do printf '\rframe %s' $i; done; printf '\nfinished\n'";
    world.model.script([bash(script)]);
    let prompt_id = editor.begin("run it");
    editor.until(|frame| frame["params"]["update"]["_meta"]["terminal_output"].is_object());
    world.write("gate", "");
    editor.finish(&prompt_id);
    assert_eq!(collect_live_output(&editor), "started\nframe 500\nfinished\n");
}

#[test]
fn live_output_shows_a_partial_line_and_its_final_state() {
    let world = World::new();
    let mut editor = world.editor_with(json!({"_meta": {"terminal_output": true}}));
    world.model.script([bash(r"printf 'waiting'; until [ -e gate ]; do sleep 0.01; done; printf '\rready\n'")]);
    let prompt_id = editor.begin("run it");
    editor.until(|frame| frame["params"]["update"]["_meta"]["terminal_output"].is_object());
    world.write("gate", "");
    editor.finish(&prompt_id);
    assert_eq!(collect_live_output(&editor), "waiting\nready\n");
}

#[test]
fn the_saved_output_file_is_plain_text() {
    let world = World::new();
    world.write("raw.txt", (0..30_000).map(|index| format!("0%\r\x1b[32mline {index}\x1b[0m\r\n")).collect::<String>());
    let result = world.result_of(&mut world.editor(), bash("cat raw.txt"));
    let saved_path = result.split_once("read or grep ").unwrap().1.split_once(']').unwrap().0;
    let expected: String = (0..30_000).map(|index| format!("line {index}\n")).collect();
    assert!(std::fs::read_to_string(saved_path).unwrap() == expected);
}

#[test]
fn a_long_unterminated_sequence_keeps_the_following_output() {
    let world = World::new();
    world.write("raw.txt", format!("\x1b]0;{} the end", "x".repeat(20_000)));
    assert_has(world.result_of(&mut world.editor(), bash("cat raw.txt")), &format!("{} the end", "x".repeat(20_000)));
}

#[test]
fn the_cursor_cannot_reach_output_that_has_scrolled_off_the_screen() {
    let world = World::new();
    let mut editor = world.editor();
    let format_lines = |line_count: usize| (1..=line_count).map(|number| format!("{number}\n")).collect::<String>();
    for (sequence, kept_line_count) in [(r"\0338", 300), (r"\033[999A\033[999A", 200)] {
        let command = format!(r"printf '\0337'; seq 300; printf '{sequence}\033[Jend\n'");
        let expected = format!("{}end\n[Exit code 0]", format_lines(kept_line_count));
        assert_eq!(world.result_of(&mut editor, bash(&command)), expected);
    }
}

#[test]
fn a_background_job_reports_its_current_frame() {
    let world = World::new();
    let mut editor = world.editor();
    let script = r"printf '\033[1mstarted\033[0m\n10%%\r50%%'; touch printed; until [ -e gate ]; do sleep 0.01; done; printf '\r100%%\n'";
    world.result_of(&mut editor, call("bash", json!({"command": script, "background": true})));
    eventually("the job has printed", || world.has("printed"));
    let result = world.result_of(&mut editor, call("job", json!({"action": "read"})));
    assert!(result.ends_with("running\nstarted\n50%"), "{result}");
    world.write("gate", "");
    let result = world.result_of(&mut editor, call("job", json!({"action": "wait"})));
    assert!(result.ends_with("Exit code 0\n100%"), "{result}");
}

#[test]
fn a_shell_substitution_is_plain_text() {
    let world = World::with(json!({"command": {"report": {"template": "Status: !`cat raw.txt`"}}}));
    world.write("raw.txt", "working\r\x1b[32mclean\x1b[0m\n");
    world.editor().prompt("/report");
    assert_eq!(world.model.last().last_said(), "Status: clean");
}

#[test]
fn overwritten_content_is_reported_and_progress_frames_are_not() {
    let world = World::new();
    world.write("classic.txt", "one\rtwo\rthree\r");
    world.write("progress.txt", "0%\rFetch 1\rFetch 2\rFetch 3\r       \rDone\n");
    let mut editor = world.editor();
    let mut run_command = |command: &str| world.result_of(&mut editor, call("bash", json!({"command": command})));
    assert_has(run_command("cat classic.txt"), "three\n[Carriage returns overwrote lines");
    assert_eq!(run_command("cat progress.txt"), "Done\n[Exit code 0]");
}
