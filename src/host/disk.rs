//! Facts about file systems, and the few file operations that differ between platforms.

use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

pub use super::os::disk::*;

pub fn time(seconds: i64, nanoseconds: i64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanoseconds.clamp(0, 999_999_999) as u32)
}

pub fn link_target(path: &Path) -> io::Result<Vec<u8>> {
    Ok(path.read_link()?.into_os_string().into_encoded_bytes())
}
