//! The value of a shell word, as far as it can be known without running anything.

use tree_sitter::Node;

/// Ordered from best known to least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    #[default]
    Literal,
    /// Has wildcards, which the files in a folder decide.
    Glob,
    /// Has a variable or a substitution, which is kept as written.
    Dynamic,
}

#[derive(Clone, Debug, Default)]
pub struct Word {
    /// Without quotes and escapes.
    pub text: String,
    pub certainty: Certainty,
}

impl Word {
    pub fn read(node: Node, source: &str) -> Word {
        let mut word = Word::default();
        let mut unquoted = String::new();
        word.append(node, source, &mut unquoted);
        let has_braces = unquoted.split_once('{').is_some_and(|(_, rest)| rest.contains(',') || rest.contains(".."));
        if has_braces || (unquoted.starts_with('~') && !unquoted.starts_with("~/") && unquoted != "~") {
            word.certainty = Certainty::Dynamic;
        } else if unquoted.contains(['*', '?']) || (unquoted.contains('[') && unquoted.contains(']')) {
            word.certainty = word.certainty.max(Certainty::Glob);
        }
        word
    }

    pub fn unknown() -> Word {
        Word { text: "…".into(), certainty: Certainty::Dynamic }
    }

    pub fn is_literal(&self) -> bool {
        self.certainty == Certainty::Literal
    }

    fn append(&mut self, node: Node, source: &str, unquoted: &mut String) {
        let written = source_of(node, source);
        match node.kind() {
            "word" | "number" | "variable_name" => self.unescape(written, |_| true, unquoted),
            _ if !node.is_named() => self.unescape(written, |_| true, unquoted),
            "raw_string" => self.text += written.get(1..written.len().saturating_sub(1)).unwrap_or_default(),
            "ansi_c_string" if !written.contains('\\') => {
                self.text += written.get(2..written.len().saturating_sub(1)).unwrap_or_default()
            }
            "string" => {
                // The grammar drops the line breaks between a string's pieces, so the text is taken from the source.
                let mut at = node.start_byte() + written.find('"').map_or(0, |quote| quote + 1);
                for child in node.named_children(&mut node.walk()).filter(|child| child.kind() != "string_content") {
                    self.append_quoted(source.get(at..child.start_byte()));
                    self.append(child, source, unquoted);
                    at = child.end_byte();
                }
                self.append_quoted(source.get(at..node.end_byte().saturating_sub(1)));
            }
            "concatenation" | "command_name" => {
                for child in node.children(&mut node.walk()) {
                    // A lone `$` joins what follows it into something else, such as a translated string.
                    if child.kind() == "$" && child.next_sibling().is_some() {
                        self.certainty = Certainty::Dynamic;
                    }
                    self.append(child, source, unquoted);
                }
            }
            _ => match written {
                "$PWD" | "${PWD}" if self.text.is_empty() => self.text.push('.'),
                "$HOME" | "${HOME}" if self.text.is_empty() => self.text.push('~'),
                _ => {
                    self.text += written;
                    self.certainty = Certainty::Dynamic;
                }
            },
        }
    }

    fn append_quoted(&mut self, text: Option<&str>) {
        self.unescape(text.unwrap_or_default(), |escaped| "$`\"\\\n".contains(escaped), &mut String::new());
    }

    /// `plain` collects the characters that were not escaped.
    fn unescape(&mut self, text: &str, is_escapable: impl Fn(char) -> bool, plain: &mut String) {
        let mut characters = text.chars().peekable();
        while let Some(character) = characters.next() {
            match characters.next_if(|next| character == '\\' && is_escapable(*next)) {
                Some('\n') => {}
                Some(escaped) => self.text.push(escaped),
                None => {
                    self.text.push(character);
                    plain.push(character);
                }
            }
        }
    }
}

pub fn source_of<'a>(node: Node, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}
