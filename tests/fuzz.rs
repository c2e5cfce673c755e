//! The fuzz targets in their quick form: each seed as it is, and with seeded changes.

mod targets;

use proptest::prelude::*;
use proptest::sample::Index;
use targets::{TARGETS, Target};

use crate::support::seeded;

#[test]
fn the_parsers_hold_on_every_seed() {
    for target in TARGETS {
        target.seeds.iter().for_each(|seed| target.run(seed.as_bytes()));
    }
}

#[test]
fn the_parsers_hold_on_seeds_that_are_cut_and_crossed() {
    for target in TARGETS {
        let short: Vec<&str> = target.seeds.iter().copied().filter(|seed| !seed.contains('«')).collect();
        let seed = || prop::sample::select(short.clone());
        let graft = (any::<Index>(), 0..6usize, seed(), any::<Index>(), 0..12usize);
        proptest!(seeded(300), |(start in seed(), grafts in prop::collection::vec(graft, 1..4))| {
            let mut input = start.as_bytes().to_vec();
            for (at, removed, donor, from, taken) in grafts {
                let at = at.index(input.len());
                input.splice(at..input.len().min(at + removed), donor.bytes().skip(from.index(donor.len())).take(taken));
            }
            Target::named(target.name).run(&input);
        });
    }
}
