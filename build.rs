//! Puts the code that every session runs in one stretch of the binary.
//!
//! Linux maps code 64 KiB at a time, so functions scattered among those that never run make most of the program
//! resident. A function that is missing from the list, or no longer exists, costs nothing but that.

#![allow(clippy::print_stdout, reason = "it is how a build script talks to Cargo")]

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=layout/hot.ld");
    let has = |name: &str, value: &str| var(name).is_ok_and(|found| found == value);
    // Only GNU ld and lld take such a script, and one of them links unless the user has chosen otherwise.
    let is_own_linker = var("RUSTC_LINKER").is_ok()
        || var("CARGO_ENCODED_RUSTFLAGS")
            .is_ok_and(|flags| flags.contains("-ld") || flags.contains("ld-path") || flags.contains("linker"));
    if has("CARGO_CFG_TARGET_OS", "linux") && has("PROFILE", "release") && !is_own_linker {
        // Cargo keeps this line when the checkout moves, and mends only a path in its own folder.
        let script = format!("{}/hot.ld", var("OUT_DIR").expect("Cargo sets it"));
        std::fs::copy("layout/hot.ld", &script).expect("the script is part of the package");
        println!("cargo::rustc-link-arg-bins=-T{script}");
    }
}
