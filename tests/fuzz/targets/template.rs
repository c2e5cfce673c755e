use sculler::agent::command::{Piece, fill, invocation, mentions, split_arguments};

use super::fields;

/// The template and the arguments.
pub const SEEDS: &[&str] = &[
    "Fix $1 in $2, $10 $0 $x§one 'two three' \"é\" it's",
    "See @a/b.rs and `@c`: !`git log $1` $ARGUMENTS !`open§!`rm` $1 @d.",
    "/name  plain§more",
    "«$1 !`a`»§x",
    "$2§«'a' »",
];

pub fn check(input: &[u8]) {
    let [template, arguments] = fields(input);
    let splices = |arguments: &str, has_splices| -> Vec<Piece> {
        let pieces = fill(&template, arguments, has_splices).pieces.into_iter();
        pieces.filter(|piece| matches!(piece, Piece::Shell(_))).collect()
    };
    assert_eq!(splices(&arguments, true), splices("", true), "an argument changed what is run");
    assert_eq!(splices(&arguments, false), []);
    assert_eq!(fill("$ARGUMENTS", &arguments, true).pieces, [Piece::Text(arguments.clone())]);
    if !template.contains('$') {
        assert_eq!(fill(&template, "", false).pieces, [Piece::Text(template.clone())]);
    }

    let bare = |text: &str| text.replace(|c: char| c.is_whitespace() || c == '"' || c == '\'', "");
    assert_eq!(bare(&split_arguments(&arguments).concat()), bare(&arguments));
    assert_eq!(bare(&fill(&template, &arguments, true).parameters.concat()), bare(&arguments));

    assert!(mentions(&template).iter().all(|name| !name.is_empty() && !name.contains(char::is_whitespace)));
    if let Some((name, rest)) = invocation(&template) {
        assert_eq!(bare(&format!("/{name}{rest}")), bare(&template));
    }
}
