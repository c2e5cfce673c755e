//! Walks tree-sitter's tree. Wherever its grammar and the shell could disagree, the line is opaque.

use tree_sitter::{Node, Parser, Tree};

use super::doubts::{hides_a_command, missed_line_break};
use super::word::source_of;
use super::wrappers::{Inner, unwrap};
use super::{Certainty, Command, Step, Word};

const MAX_DEPTH: usize = 200;
const MAX_STEPS: usize = 5000;
/// Each wrapper repeats the rest of its command, so this bounds the sum of what is read.
const MAX_UNWRAPPED_BYTES: usize = 512 * 1024;
const MAX_REWRITES: usize = 32;
const MAX_REWRITTEN_BYTES: usize = 128 * 1024;
const UNPARSED: &str = "Sculler cannot parse it";

pub fn parse(line: &str) -> Vec<Step> {
    let mut walker = Walker::default();
    walker.script(line);
    if walker.steps.is_empty() {
        walker.steps.push(Step::Opaque("no command was found in it"));
    }
    // The verdict on each quotes the whole line, so a reason is given once.
    let mut reasons = std::collections::HashSet::new();
    walker.steps.retain(|step| if let Step::Opaque(reason) = step { reasons.insert(*reason) } else { true });
    walker.steps
}

#[derive(Default)]
struct Walker {
    steps: Vec<Step>,
    depth: usize,
    unwrapped_bytes: usize,
}

impl Walker {
    fn script(&mut self, source: &str) {
        let mut tree = tree_of(source);
        let reordered =
            tree.as_ref().filter(|tree| tree.root_node().has_error()).and_then(|_| with_heredocs_last(source));
        let (reordered, reordered_tree) = reordered.unzip();
        let source = reordered.as_deref().unwrap_or(source);
        tree = reordered_tree.or(tree);
        let missed = tree.as_ref().and_then(|tree| missed_line_break(tree, source));
        let (rewritten, rewritten_tree) = missed.and_then(|at| with_plain_line_ends(source, tree.clone()?, at)).unzip();
        let (source, joins_lines) = (rewritten.as_deref().unwrap_or(source), missed.is_some() && rewritten.is_none());
        tree = rewritten_tree.or(tree);
        let has_odd_space = source.contains(|c: char| c.is_ascii_control() && c != '\n' && c != '\t');
        let splits_a_word = source.match_indices("\\\n").any(|(at, _)| {
            let (before, after) = (source.as_bytes()[..at].last(), source.as_bytes().get(at + 2));
            [before, after].iter().all(|side| side.is_some_and(|byte| !byte.is_ascii_whitespace()))
        });
        if has_odd_space
            || joins_lines
            || splits_a_word
            || tree.as_ref().is_none_or(|tree| tree.root_node().has_error())
        {
            self.steps.push(Step::Opaque(UNPARSED));
        }
        // What did parse is still judged, so that a denied command stays denied.
        tree.iter().for_each(|tree| self.visit(tree.root_node(), source));
    }

    fn deeper(&mut self, work: impl FnOnce(&mut Walker)) {
        if self.depth > MAX_DEPTH || self.steps.len() > MAX_STEPS || self.unwrapped_bytes > MAX_UNWRAPPED_BYTES {
            if !matches!(self.steps.last(), Some(Step::Opaque(_))) {
                self.steps.push(Step::Opaque("it is too long or too deeply nested to judge"));
            }
            return;
        }
        self.depth += 1;
        work(self);
        self.depth -= 1;
    }

    fn in_subshell(&mut self, work: impl FnOnce(&mut Walker)) {
        self.steps.push(Step::EnterSubshell);
        work(self);
        self.steps.push(Step::LeaveSubshell);
    }

    fn visit_children(&mut self, node: Node, source: &str) {
        self.deeper(|walker| node.named_children(&mut node.walk()).for_each(|child| walker.visit(child, source)));
    }

    fn visit(&mut self, node: Node, source: &str) {
        let written = source_of(node, source);
        if hides_a_command(node, source) {
            self.steps.push(Step::Opaque(UNPARSED));
        }
        match node.kind() {
            "command" => {
                self.visit_children(node, source);
                self.run(command(node, source));
            }
            "declaration_command" | "unset_command" | "test_command" => {
                self.visit_children(node, source);
                let words =
                    written.split_whitespace().map(|text| Word { text: text.into(), certainty: Certainty::Dynamic });
                let mut words: Vec<Word> = words.collect();
                words.iter_mut().take(1).for_each(|keyword| keyword.certainty = Certainty::Literal);
                self.steps.push(Step::Run(Command { assignments: Vec::new(), words }));
            }
            "variable_assignment" if !node.parent().is_some_and(|parent| parent.kind().ends_with("command")) => {
                self.visit_children(node, source);
                self.steps.push(Step::Run(Command { assignments: vec![written.into()], words: Vec::new() }));
            }
            "for_statement" => {
                let name = node.child_by_field_name("variable").map(|name| source_of(name, source)).unwrap_or_default();
                self.steps.push(Step::Run(Command { assignments: vec![format!("{name}=…")], words: Vec::new() }));
                self.visit_children(node, source);
            }
            "file_redirect" => {
                self.visit_children(node, source);
                self.steps.extend(redirect(node, source));
            }
            "subshell" | "command_substitution" | "process_substitution" | "pipeline" => {
                self.in_subshell(|walker| walker.visit_children(node, source));
            }
            _ => self.visit_children(node, source),
        }
    }

    fn run(&mut self, command: Command) {
        let inner = unwrap(&command);
        if !inner.is_empty() {
            self.unwrapped_bytes += command.words.iter().map(|word| word.text.len() + 1).sum::<usize>();
        }
        self.steps.push(Step::Run(command));
        for inner in inner {
            self.deeper(|walker| match inner {
                Inner::Command(command) => walker.run(command),
                Inner::Script(script) => walker.in_subshell(|walker| walker.script(&script)),
                Inner::Opaque(reason) => walker.steps.push(Step::Opaque(reason)),
            });
        }
    }
}

fn tree_of(source: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    parser.parse(source, None)
}

/// The grammar reads past a line break after a long pipeline, before a backslash and in other places. `at` is the first.
fn with_plain_line_ends(source: &str, mut tree: Tree, mut at: usize) -> Option<(String, Tree)> {
    let mut source = source.to_owned();
    for _ in 0..MAX_REWRITES.min(MAX_REWRITTEN_BYTES / source.len()) {
        let node_at = |at: usize| tree.root_node().descendant_for_byte_range(at, at + 1);
        let line = source.get(..at)?.rsplit('\n').next()?;
        let mut operators = line.match_indices("<<").flat_map(|(column, _)| node_at(at - line.len() + column));
        // A heredoc and a comment need the line to end where it does.
        match node_at(at.saturating_sub(1)).filter(|node| node.kind() == "comment") {
            _ if operators.any(|operator| ["<<", "<<-"].contains(&operator.kind())) => source.insert(at + 1, ' '),
            Some(comment) => source.insert_str(comment.start_byte(), "; "),
            None => source.replace_range(at..=at, "; "),
        }
        tree = tree_of(&source)?;
        match missed_line_break(&tree, &source) {
            Some(next) if next > at => at = next,
            Some(_) => return None,
            None => return (!tree.root_node().has_error()).then_some((source, tree)),
        }
    }
    None
}

/// The grammar fails on `cat <<E 2>&1 | tail`, and reads `cat 2>&1 <<E | tail`, which means the same.
fn with_heredocs_last(source: &str) -> Option<(String, Tree)> {
    let (mut reordered, mut operators) = (String::new(), Vec::new());
    for line in source.split_inclusive('\n') {
        let parts = line.split_once(" <<").and_then(|(before, rest)| {
            let (heredoc, after) = rest.split_once(" 2>")?;
            let (target, after) = after.split_once('|')?;
            let delimiter = heredoc.trim_start_matches('-').trim().trim_matches(['\'', '"']);
            let is_plain = !delimiter.is_empty() && delimiter.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            (is_plain && ["&1", "/dev/null"].contains(&target.trim())).then_some((
                before,
                heredoc,
                target.trim(),
                after,
            ))
        });
        let Some((before, heredoc, target, after)) = parts else {
            reordered += line;
            continue;
        };
        reordered += &format!("{before} 2>{target} ");
        operators.push(reordered.len());
        reordered += &format!("<<{heredoc} |{after}");
    }
    operators.first()?;
    let tree = tree_of(&reordered).filter(|tree| !tree.root_node().has_error())?;
    // Text that only looks so, in a string or a heredoc's body, must stay as it is.
    let is_operator = |at: &usize| {
        tree.root_node().descendant_for_byte_range(*at, at + 2).is_some_and(|node| node.kind().starts_with("<<"))
    };
    operators.iter().all(is_operator).then_some((reordered, tree))
}

fn command(node: Node, source: &str) -> Command {
    let cursor = &mut node.walk();
    let assigned = node.named_children(cursor).filter(|child| child.kind() == "variable_assignment");
    let assignments = assigned.map(|child| source_of(child, source).to_owned()).collect();
    let mut pieces: Vec<Node> = node.child_by_field_name("name").into_iter().collect();
    pieces.extend(node.children_by_field_name("argument", cursor));

    // In `git >log push` the grammar gives `push` to the redirect, which may hang on a list that the command ends.
    let mut redirects: Vec<Node> = node.children_by_field_name("redirect", cursor).collect();
    let mut last = node;
    while let Some(parent) = last.parent() {
        match parent.kind() {
            "redirected_statement" if parent.child_by_field_name("body") == Some(last) => {
                redirects.extend(parent.children_by_field_name("redirect", cursor));
            }
            "list" | "pipeline" | "negated_command" if parent.end_byte() == last.end_byte() => {}
            _ => break,
        }
        last = parent;
    }
    while let Some(redirect) = redirects.pop() {
        let targets = if source_of(redirect, source).contains("&-") { 0 } else { 1 };
        pieces.extend(redirect.children_by_field_name("destination", cursor).skip(targets));
        pieces.extend(redirect.children_by_field_name("argument", cursor));
        redirects.extend(redirect.children_by_field_name("redirect", cursor));
    }
    pieces.sort_by_key(Node::start_byte);

    let mut words: Vec<Word> = Vec::new();
    let mut end = None;
    for piece in pieces {
        let word = Word::read(piece, source);
        // The grammar sometimes splits what the shell reads as one word.
        match words.last_mut().filter(|_| end == Some(piece.start_byte())) {
            Some(open) => {
                let is_expansion = open.text.ends_with('$');
                open.text += &word.text;
                open.certainty = if is_expansion { Certainty::Dynamic } else { open.certainty.max(word.certainty) };
            }
            None => words.push(word),
        }
        end = Some(piece.end_byte());
    }
    Command { assignments, words }
}

fn redirect(node: Node, source: &str) -> Option<Step> {
    let destination =
        node.child_by_field_name("destination").filter(|target| target.kind() != "process_substitution")?;
    let operator = node.children(&mut node.walk()).find(|child| !child.is_named())?.kind();
    let mut target = Word::read(destination, source);
    if destination.next_sibling().is_some_and(|next| next.start_byte() == destination.end_byte()) {
        target.certainty = Certainty::Dynamic;
    }
    let copies_descriptor =
        operator.ends_with('&') && target.text.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
    (!copies_descriptor && !operator.ends_with('-')).then(|| Step::Redirect { target, writes: operator.contains('>') })
}
