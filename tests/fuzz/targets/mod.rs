//! What must hold of our parsers for any input. Both `fuzz/run` and the ordinary suite drive these.

mod edit;
mod framing;
mod front_matter;
mod merge;
mod shell;
mod stream;
mod template;

/// Long enough to show work that grows faster than its input.
const STRETCHED_BYTES: usize = 32 * 1024;

pub struct Target {
    pub name: &'static str,
    pub seeds: &'static [&'static str],
    check: fn(&[u8]),
}

pub const TARGETS: &[Target] = &[
    Target { name: "framing", seeds: framing::SEEDS, check: framing::check },
    Target { name: "stream", seeds: stream::SEEDS, check: stream::check },
    Target { name: "edit", seeds: edit::EDIT_SEEDS, check: edit::check_edit },
    Target { name: "patch", seeds: edit::PATCH_SEEDS, check: edit::check_patch },
    Target { name: "front_matter", seeds: front_matter::SEEDS, check: front_matter::check },
    Target { name: "template", seeds: template::SEEDS, check: template::check },
    Target { name: "shell", seeds: shell::SEEDS, check: shell::check },
    Target { name: "merge", seeds: merge::SEEDS, check: merge::check },
];

impl Target {
    pub fn named(name: &str) -> &'static Target {
        TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| panic!("there is no target `{name}`"))
    }

    /// What stands between `«` and `»` is repeated, so that a short input can stand for a long one.
    pub fn run(&self, input: &[u8]) {
        let marked = str::from_utf8(input).ok().and_then(|text| text.split_once('«'));
        match marked.and_then(|(before, rest)| Some((before, rest.split_once('»')?))) {
            Some((before, (middle, after))) if !middle.is_empty() => {
                (self.check)([before, &middle.repeat(STRETCHED_BYTES / middle.len()), after].concat().as_bytes())
            }
            _ => (self.check)(input),
        }
    }
}

/// The parts between `§` signs. Those that are missing are empty.
fn fields<const N: usize>(input: &[u8]) -> [String; N] {
    let text = String::from_utf8_lossy(input);
    let mut parts = text.splitn(N, '§');
    std::array::from_fn(|_| parts.next().unwrap_or_default().to_owned())
}
