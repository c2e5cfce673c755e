//! The behaviour suites once more, with a plugin over LSP in the place of the ACP client.

use crate::support::*;

fn run_over_lsp(suite: &str) {
    let mut tests = std::process::Command::new(std::env::current_exe().unwrap());
    let listed = String::from_utf8(tests.args(["--list", "--format=terse"]).output().unwrap().stdout).unwrap();
    let names = listed.lines().filter_map(|line| line.strip_suffix(": test")).filter(|name| name.starts_with(suite));
    let mut tests = std::process::Command::new(std::env::current_exe().unwrap());
    let output =
        tests.args(["--exact", "--test-threads=1", suite]).args(names).env(WIRE_VARIABLE, "lsp").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && !report.contains("running 0 tests"), "{report}");
}

macro_rules! suites {
    ($($suite:ident)*) => {$(
        #[test]
        fn $suite() {
            run_over_lsp(concat!(stringify!($suite), "::"));
        }
    )*};
}

suites! {
    agents background buffers commands compaction context cost durability edits files jobs loops main_job mcp
    permissions sandbox shell steering subagents trust undo web
}
