mod bridge;
mod buffers;
mod editor;
pub mod http;
mod lsp;
mod model;
mod reply;
mod request;
pub mod schema;
mod vendor_rules;
mod world;

use std::time::{Duration, Instant};

pub use buffers::{Buffers, with_buffers};
pub use editor::{Editor, choose};
pub use lsp::{as_plugin, capable, path_of, range, uri};
pub use model::Model;
pub use reply::*;
pub use request::{Item, Request};
pub use serde_json::{Value, json};
pub use world::{KEY, WIRE_VARIABLE, World};

/// `SCULLER_BINARY` points the tests at another build, such as the release one.
pub fn binary() -> String {
    std::env::var("SCULLER_BINARY").unwrap_or_else(|_| env!("CARGO_BIN_EXE_sculler").into())
}

/// For what no frame announces, such as the end of a process.
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn is_alive(pid: &str) -> bool {
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    !state.trim_ascii().is_empty() && !state.trim_ascii().starts_with(b"Z")
}

#[track_caller]
pub fn assert_has(whole: impl ToString, part: &str) {
    let whole = whole.to_string();
    assert!(whole.contains(part), "{part:?} is not in:\n{}", sculler::text::shorten(&whole, 4000));
}

#[track_caller]
pub fn assert_lacks(whole: impl ToString, part: &str) {
    let whole = whole.to_string();
    assert!(!whole.contains(part), "{part:?} is in:\n{}", sculler::text::shorten(&whole, 4000));
}

/// A PNG of noise, which does not compress.
pub fn noise_png(side: u32) -> Vec<u8> {
    let mut seed = 1u32;
    let picture = image::RgbImage::from_fn(side, side, |_, _| {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        image::Rgb([(seed >> 24) as u8, (seed >> 16) as u8, (seed >> 8) as u8])
    });
    let mut bytes = std::io::Cursor::new(Vec::new());
    picture.write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

pub fn base64(bytes: &[u8]) -> String {
    base64::Engine::encode(&base64::prelude::BASE64_STANDARD, bytes)
}

/// Property tests are seeded, so that a failure can be repeated.
pub fn seeded(cases: u32) -> proptest::prelude::ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::prelude::ProptestConfig { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
