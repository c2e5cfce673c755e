//! Each platform's spellings of a path, as tables that run anywhere.

use sculler::config::PathStyle;
use sculler::permission::matches_path;

#[test]
fn a_rule_meets_every_spelling_of_a_path_on_its_platform() {
    use PathStyle::{Linux, Mac, Windows};
    // The workspace, a rule, a file, and whether the rule covers the file.
    let cases = [
        (Windows, r"C:\work", "src/*", r"C:\work\src\a.rs", true),
        (Windows, r"C:\work", r"src\*", "C:/work/src/a.rs", true),
        (Windows, r"C:\work\", r".\SRC\*.rs", r"c:\Work\src\A.RS", true),
        (Windows, r"C:\work", "src/*", "/c/work/src/a.rs", true),
        (Windows, r"C:\work", "src/*", "/cygdrive/c/work/src/a.rs", true),
        (Windows, r"\\?\C:\work", "**/src/*", r"C:\work\src\a.rs", true),
        (Windows, r"C:\work", "key.pem", r"\\?\C:\work\key.pem. ", true),
        (Windows, r"C:\work", "key.pem", r"C:\work\key.pem::$DATA", true),
        (Windows, r"C:\work", "src/*", r"D:\work\src\a.rs", false),
        (Windows, r"C:\work", "src/*", "/d/work/src/a.rs", false),
        (Windows, r"C:\work", "src/*", r"C:\workshop\src\a.rs", false),
        (Windows, r"C:\work", r"C:\work\src\*", r"C:\work\src\a.rs", true),
        (Windows, r"C:\work", "/d/data/*", r"D:\Data\a", true),
        (Windows, r"C:\work", "D:/data/*", r"E:\data\a", false),
        (Windows, r"\\host\share\work", "src/*", r"\\?\UNC\HOST\share\work\src\a.rs", true),
        (Windows, r"C:\work", "//host/share/*", r"\\host\share\a", true),
        (Windows, r"C:\work", "//host/share/*", r"\\other\share\a", false),
        (Mac, "/Users/u/work", "secret/*", "/users/u/work/SECRET/k", true),
        (Mac, "/work", "src/*", r"/work/src\a.rs", false),
        (Linux, "/work", "secret/*", "/work/SECRET/k", false),
        (Linux, "/c/work", "/c/work/src/*", "/c/work/src/a.rs", true),
        (Linux, "/work", "a", "/work/a.", false),
    ];
    for (style, root, rule, file, is_covered) in cases {
        let relative = style.below(root, file).unwrap_or(file.into());
        assert_eq!(matches_path(style, rule, &relative, file), is_covered, "{rule} on {file}");
    }
}

#[test]
fn git_bashs_names_are_read_as_windows_reads_them() {
    use PathStyle::{Linux, Windows};
    let paths = ["/c/Users/a", "/d", "/cygdrive/e/x", "/dev/null", "/cc/x", "c/x", "//host/share"];
    assert_eq!(
        paths.map(|path| Windows.native(path)),
        ["C:/Users/a", "D:/", "E:/x", "/dev/null", "/cc/x", "c/x", "//host/share"]
    );
    assert_eq!(paths.map(|path| Linux.native(path)), paths);

    let targets = ["nul", "NUL", r"logs\nul.txt", "./com1", "/dev/null", "null", "com0", "nul/a"];
    assert_eq!(targets.map(|path| Windows.is_reserved(path)), [true, true, true, true, false, false, false, false]);
    assert!(!Linux.is_reserved("nul"));

    let programs = ["git.exe", r"C:\Git\cmd\git.EXE", "/c/node/npm.cmd", "python3.12"];
    assert_eq!(programs.map(|path| Windows.program(path)), ["git", "git", "npm", "python3.12"]);
    assert_eq!(Linux.program("bin/git.exe"), "git.exe");
}
