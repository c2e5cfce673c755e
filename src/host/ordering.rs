//! What a file system promises when the power goes.

use std::fs::File;

/// Whether a file that is renamed over another reaches the disk before its new name does, with no flush asked for.
#[cfg(target_os = "linux")]
pub fn replaces_safely(file: &File) -> bool {
    // ext4 and btrfs see to it, and tmpfs has no disk. All three report a full disk at the write.
    const SAFE: [u32; 3] = [0xef53, 0x9123_683e, 0x0102_1994];
    rustix::fs::fstatfs(file).is_ok_and(|facts| SAFE.contains(&(facts.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub fn replaces_safely(_: &File) -> bool {
    false
}
