//! Times every feature through ACP, LSP and the command line, at a usual size and at ten times that.
//!
//! `cargo bench [-- WORD...]` runs the rows whose name has one of the words. `SEED` changes the generated inputs,
//! `FACES` keeps to some of `acp,lsp,cli`, `USUAL_ONLY` to the smaller size,
//! and `SCULLER_BINARY` picks another build. Linux only: it reads `/proc`.

mod client;
mod files;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/support/http.rs"]
mod http;
mod model;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/support/reply.rs"]
mod reply;
mod scene;
mod sessions;
mod tools;

use client::Face;
use scene::Scene;

pub struct Row {
    name: &'static str,
    /// What the size counts, and the usual size.
    size: (&'static str, usize),
    faces: &'static [Face],
    measure: fn(&mut Scene) -> f64,
}

const ALL: &[Face] = &[Face::Acp, Face::Lsp, Face::Cli];
const SERVERS: &[Face] = &[Face::Acp, Face::Lsp];

const fn row(name: &'static str, unit: &'static str, usual: usize, measure: fn(&mut Scene) -> f64) -> Row {
    Row { name, size: (unit, usual), faces: ALL, measure }
}

impl Row {
    const fn through(self, faces: &'static [Face]) -> Row {
        Row { faces, ..self }
    }

    fn run(&self, seed: u64) -> String {
        let (unit, usual) = self.size;
        let is_usual_only = usual == 0 || std::env::var_os("USUAL_ONLY").is_some();
        let sizes = if is_usual_only { vec![usual] } else { vec![usual, usual * 10] };
        let cell = |face: &Face| {
            let is_chosen =
                std::env::var("FACES").map_or(true, |faces| faces.contains(&format!("{face:?}").to_lowercase()));
            let figures = sizes.iter().filter(|_| self.faces.contains(face) && is_chosen);
            let figures = figures.map(|size| show((self.measure)(&mut Scene::new(*face, *size, seed))));
            figures.collect::<Vec<_>>().join(" / ")
        };
        let size = if usual == 0 {
            String::new()
        } else {
            format!("{} {unit}", sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(" / "))
        };
        format!("| {} | {size} | {} |", self.name, ALL.iter().map(cell).collect::<Vec<_>>().join(" | "))
    }
}

fn show(figure: f64) -> String {
    format!("{figure:.*}", if figure < 1.0 { 2 } else { usize::from(figure < 20.0) })
}

fn main() {
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().expect("SEED is a number"));
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    eprintln!("| | Size | ACP | LSP | Command line |\n|---|---|--:|--:|--:|");
    let rows = [sessions::ROWS, tools::ROWS, files::ROWS].into_iter().flatten();
    for row in rows.filter(|row| words.is_empty() || words.iter().any(|word| row.name.contains(word))) {
        eprintln!("{}", row.run(seed));
    }
}
