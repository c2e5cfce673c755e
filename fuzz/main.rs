//! One libFuzzer program for every target. `FUZZ_TARGET` picks one, and without it the program writes out the seeds.
#![no_main]

#[path = "../tests/fuzz/targets/mod.rs"]
mod targets;

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use targets::{TARGETS, Target};

/// In processor time, so that a busy machine is not taken for a finding.
const MAX_TIME: Duration = Duration::from_secs(5);

static TARGET: LazyLock<Option<&Target>> =
    LazyLock::new(|| std::env::var("FUZZ_TARGET").ok().map(|name| Target::named(&name)));

fn write_seeds() -> std::io::Result<()> {
    for target in TARGETS {
        let folder = Path::new("corpus").join(target.name);
        std::fs::create_dir_all(&folder)?;
        for (number, seed) in target.seeds.iter().enumerate() {
            std::fs::write(folder.join(format!("seed-{number}")), seed)?;
        }
    }
    Ok(())
}

fn processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap()
}

libfuzzer_sys::fuzz_target!(
    init: if TARGET.is_none() {
        write_seeds().unwrap();
        std::process::exit(0);
    },
    |input: &[u8]| {
        let start = processor_time();
        TARGET.unwrap().run(input);
        let taken = processor_time() - start;
        assert!(taken < MAX_TIME, "this input took {taken:?}");
    }
);
