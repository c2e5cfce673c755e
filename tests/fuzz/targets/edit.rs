use sculler::host::Splice;
use sculler::tool::matching::{Matcher, Reach};
use sculler::tool::patch::{self, parse::Action};

use super::fields;

/// The file, the old text and the new text.
pub const EDIT_SEEDS: &[&str] = &[
    "a\r\nb\r\nc§a\nb\n§a\nx\nb\n",
    "def f():\n        if a:\n            b()\n§    if a:\n        b()§    if a:\n        c()\n    d()",
    "{\n\tone(1,  2);\n\t\ttwo \n}§  one(1, 2);\n    two\n§  one(1, 3);\n    two\n",
    "say(\u{201c}é\u{201d},\u{a0}\u{2018}b\u{2019})\r§(\"é\", 'b')§(\"è\", 'b')",
    "alpha beta\ngamma\ndelta\n§alpha\nomega\ndelta§alpha beta\ngamma",
    "«a  b\n»§a b§a c",
    "« a»§a§b",
];

/// The file and the patch.
pub const PATCH_SEEDS: &[&str] = &[
    "fn a() {\n    x\n}\nfn b() {\n    x\n}\n§*** Begin Patch\n*** Update File: f\n@@ fn b() {\n-  x\n+  y\n }\n*** End Patch",
    "a\r\n\r\nb\r\nc§*** Begin Patch\n*** Update File: f\n*** Move to: g\n@@ -1,2 +1,2 @@\n a\n\n-b\n@@\n-c\n+d\n*** End of File\n*** End Patch",
    "a\nb\n§```\n*** Begin Patch\n*** Add File: n\n+x\n\n+y\n*** Delete File: o\n*** Update File: f\n@@ a\n+z\n@@\n+w\n*** End Patch\n```",
    "«a\n»§*** Begin Patch\n*** Update File: f\n@@ a\n@@ a\n-a\n+b\n*** End Patch",
    "a\n§*** Begin Patch\n*** Update File: f\n«@@ a\n+b\n»*** End Patch",
];

/// All that an inexact match may not change.
fn marks(text: &str) -> String {
    let straight = |c| match c {
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        c => c,
    };
    text.chars().filter(|c| !c.is_whitespace()).map(straight).collect()
}

/// Panics unless the splices are in order and cut between characters.
fn spliced(file: &str, splices: impl IntoIterator<Item = Splice>) -> String {
    let (mut result, mut at) = (String::new(), 0);
    for Splice { range, text } in splices {
        assert!(file.get(range.clone()).is_some(), "{range:?} is no range of the file");
        result = result + file.get(at..range.start).expect("splices are in order") + &text;
        at = range.end;
    }
    result + file.split_at(at).1
}

pub fn check_edit(input: &[u8]) {
    let [file, old, new] = fields(input);
    let matcher = Matcher::new(&file);
    assert_eq!(marks(&spliced(&file, matcher.rewrite(0..file.len(), &new))), marks(&new));
    assert!(matcher.rewrite(0..file.len(), &file).is_empty(), "writing a file's own text changes it");
    if old.is_empty() {
        return;
    }
    for reach in [Reach::Anywhere, Reach::Every] {
        let found = matcher.find(&old, 0, reach);
        for place in &found {
            assert_eq!(marks(file.get(place.range.clone()).unwrap()), marks(&old), "other text was matched");
        }
        if found.is_empty() {
            assert!(!file.contains(&old) || old.contains(['\r', '\n']) && file.contains('\r'), "exact text was missed");
            assert!(matcher.explain_miss(&old, &new).len() < 5000);
        } else if (found.len() == 1 || reach == Reach::Every)
            && let Ok((splices, _)) = matcher.replace(found.iter().map(|place| (place, old.as_str(), new.as_str())))
        {
            let plainly = found.iter().map(|place| Splice { range: place.range.clone(), text: new.clone() });
            assert_eq!(marks(&spliced(&file, splices)), marks(&spliced(&file, plainly)));
        }
    }
}

pub fn check_patch(input: &[u8]) {
    let [file, text] = fields(input);
    let count = |text: &str| marks(text).chars().count();
    for section in patch::parse::parse(&text).unwrap_or_default().iter().take(4) {
        assert!(!section.path.is_empty());
        if let Action::Update { hunks, .. } = &section.action
            && let Ok((splices, _)) = patch::splices(hunks, &file, "f")
        {
            let removed: usize = hunks.iter().map(|hunk| count(&hunk.old)).sum();
            let added: usize = hunks.iter().map(|hunk| count(&hunk.new)).sum();
            assert_eq!(count(&spliced(&file, splices)) + removed, count(&file) + added, "text was lost or doubled");
        }
    }

    // Any text can be added as a file, even a patch.
    let lines: Vec<&str> = text.split(['\n', '\r']).collect();
    let adding = format!("*** Begin Patch\n*** Add File: f\n+{}\n*** End Patch", lines.join("\n+"));
    assert_eq!(patch::parse::parse(&adding).unwrap()[0].action, Action::Add(lines.join("\n") + "\n"));
}
