//! Where tree-sitter's grammar and the shell read a line differently.

use tree_sitter::{Node, Tree};

use super::word::source_of;

/// A line break in one of these is quoted, or means what it means to the shell.
const MAY_SPAN_LINES: &[&str] = &[
    "program",
    "list",
    "pipeline",
    "subshell",
    "compound_statement",
    "do_group",
    "if_statement",
    "elif_clause",
    "else_clause",
    "case_statement",
    "case_item",
    "for_statement",
    "c_style_for_statement",
    "while_statement",
    "function_definition",
    "command_substitution",
    "process_substitution",
    "array",
    "heredoc_redirect",
    "heredoc_body",
    "heredoc_content",
    "string",
    "string_content",
    "raw_string",
    "ansi_c_string",
    "arithmetic_expansion",
    "test_command",
    "binary_expression",
    "unary_expression",
    "ternary_expression",
    "parenthesized_expression",
    "expansion",
    "\n",
];

/// The first line break that ends a command for the shell, and that the grammar has read past.
pub fn missed_line_break(tree: &Tree, source: &str) -> Option<usize> {
    source.contains('\n').then_some(())?;
    let (mut waiting, mut found) = (vec![tree.root_node()], Vec::new());
    while let Some(node) = waiting.pop() {
        if !MAY_SPAN_LINES.contains(&node.kind()) {
            found.extend(gaps(node, source).find_map(|(start, gap)| Some(start + unescaped_break(gap)?)));
        }
        waiting.extend(node.children(&mut node.walk()));
    }
    found.into_iter().min()
}

fn unescaped_break(text: &str) -> Option<usize> {
    let backslashes = |at: &usize| text.as_bytes()[..*at].iter().rev().take_while(|byte| **byte == b'\\').count();
    text.match_indices('\n').map(|(at, _)| at).find(|at| backslashes(at).is_multiple_of(2))
}

/// The text of a node that none of its children has, with where each piece starts.
fn gaps<'a>(node: Node, source: &'a str) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
    let inner: Vec<usize> =
        node.children(&mut node.walk()).flat_map(|child| [child.start_byte(), child.end_byte()]).collect();
    let bounds = [&[node.start_byte()], &inner[..], &[node.end_byte()]].concat();
    (0..bounds.len()).step_by(2).filter_map(move |at| Some((bounds[at], source.get(bounds[at]..bounds[at + 1])?)))
}

/// Whether the shell could find a command where the grammar sees none.
pub fn hides_a_command(node: Node, source: &str) -> bool {
    let written = source_of(node, source);
    match node.kind() {
        // After `==` the grammar takes the rest for a pattern, in any command.
        "command" => node.children(&mut node.walk()).any(|child| {
            child.kind() == "regex" && source_of(child, source).contains([';', '&', '|', '<', '>', '(', ')'])
        }),
        "word" | "string_content" | "regex" | "extglob_pattern" => has_substitution(written),
        "heredoc_redirect" => !ends_where_the_shell_ends_it(node, source),
        "heredoc_body" => {
            let start = node.parent().and_then(|parent| child_of_kind(parent, "heredoc_start"));
            let mut at = node.start_byte();
            let mut plain = String::new();
            for parsed in node.named_children(&mut node.walk()).filter(|child| child.kind() != "heredoc_content") {
                plain += source.get(at..parsed.start_byte()).unwrap_or_default();
                at = parsed.end_byte();
            }
            !start.is_some_and(|start| is_quoted(source_of(start, source)))
                && has_substitution(&(plain + source.get(at..node.end_byte()).unwrap_or_default()))
        }
        // An array's index is evaluated even in single quotes, and inside `"${…}"` they do not quote at all.
        "raw_string" => {
            let is_in_expansion =
                std::iter::successors(node.parent(), Node::parent).take(2).any(|outer| outer.kind() == "expansion");
            let is_awk = node
                .parent()
                .and_then(|command| command.child_by_field_name("name"))
                .is_some_and(|name| source_of(name, source) == "awk");
            (!is_awk && (written.contains("[$(") || written.contains("[`")))
                || (is_in_expansion && has_substitution(written))
        }
        "ansi_c_string" => written.trim_end_matches('\'').contains("\\\\'"),
        "expansion" => {
            let unquoted = unquoted(node, source);
            written.ends_with("@P}")
                || unquoted.replace("${", "").replace("\\{", "").contains('{')
                || unquoted.contains("<(")
                || unquoted.contains(">(")
        }
        "simple_expansion" => {
            let is_text = node.parent().is_some_and(|parent| parent.kind() == "string")
                && !source.get(node.end_byte()..).is_some_and(|after| after.starts_with(['(', '{', '[']));
            !is_text && written.trim_start().contains(char::is_whitespace)
        }
        "command_substitution" => written.trim_start().strip_prefix('`').is_some_and(|rest| {
            let inside = rest.strip_suffix('`').unwrap_or(rest);
            inside.trim().is_empty() || inside.contains(['\\', '`', '#'])
        }),
        "concatenation" => child_of_kind(node, "``").is_some(),
        "variable_assignment" => gaps(node, source).any(|(_, gap)| !gap.is_empty()),
        // The grammar skips an escaped blank, which is a word.
        "file_redirect" | "herestring_redirect" => {
            gaps(node, source).any(|(_, gap)| gap.replace("\\\n", "").contains('\\'))
        }
        // Single brackets are an ordinary command, which any operator ends.
        "test_command" if !written.starts_with("[[") && written.starts_with('[') => {
            unquoted(node, source).replace("\\\n", "").contains(['\n', '|', '&', ';', '<', '>'])
        }
        "comment" => {
            let before = source.get(..node.start_byte()).unwrap_or_default();
            let starts_a_word = before.is_empty() || before.ends_with([' ', '\t', '\n', ';', '&', '|', '(']);
            !starts_a_word || ["\\ ", "\\\t", "\\\n"].iter().any(|escaped| before.ends_with(escaped))
        }
        _ => false,
    }
}

/// A node's text, less the quotes and substitutions inside it.
fn unquoted(top: Node, source: &str) -> String {
    const OWN_RULES: &[&str] =
        &["string", "raw_string", "ansi_c_string", "command_substitution", "expansion", "arithmetic_expansion"];
    let (mut waiting, mut pieces) = (vec![top], Vec::new());
    while let Some(node) = waiting.pop() {
        pieces.extend(gaps(node, source));
        waiting.extend(node.children(&mut node.walk()).filter(|child| !OWN_RULES.contains(&child.kind())));
    }
    pieces.sort_unstable();
    pieces.into_iter().map(|(_, text)| text).collect()
}

/// That is at the first line that is the delimiter and nothing else.
fn ends_where_the_shell_ends_it(heredoc: Node, source: &str) -> bool {
    let Some((start, end)) = child_of_kind(heredoc, "heredoc_start").zip(child_of_kind(heredoc, "heredoc_end")) else {
        return false;
    };
    let written = source_of(start, source);
    let delimiter = written.trim_matches(['\'', '"']).trim_start_matches('\\');
    let tabs: &[char] = if child_of_kind(heredoc, "<<-").is_some() { &['\t'] } else { &[] };
    let (before, after) = (source.get(start.end_byte()..end.end_byte()), source.get(end.end_byte()..));
    let mut lines = before.and_then(|text| text.split_once('\n')).unwrap_or_default().1.split('\n');
    let is_delimiter = |line: &str| line.trim_start_matches(tabs) == delimiter;
    // After `&&` or `|` the grammar looks for a command on the next line, where the shell has the body.
    let head = source.get(start.end_byte()..child_of_kind(heredoc, "heredoc_body").unwrap_or(end).start_byte());
    let head = head.unwrap_or_default();
    unescaped_break(head.trim_end()).is_none()
        && delimiter.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
        && after.is_some_and(|after| after.is_empty() || after.starts_with('\n'))
        && lines.next_back().is_some_and(is_delimiter)
        && (is_quoted(written) || !lines.clone().next_back().is_some_and(|last| last.ends_with('\\')))
        && !lines.any(is_delimiter)
}

fn child_of_kind<'a>(node: Node<'a>, kind: &str) -> Option<Node<'a>> {
    node.children(&mut node.walk()).find(|child| child.kind() == kind)
}

fn is_quoted(delimiter: &str) -> bool {
    delimiter.contains(['\'', '"', '\\'])
}

fn has_substitution(text: &str) -> bool {
    let unescaped = text.replace("\\\\", "").replace("\\`", "").replace("\\$", "");
    unescaped.contains('`') || unescaped.contains("$(")
}
