//! Files on Unix.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::attributes::has_uncopied_metadata;
use crate::host::disk::time;

pub use super::attributes::FileAttributes;
pub use std::fs::remove_file as remove_file_or_link;
pub use std::os::unix::fs::symlink as create_link;

/// The field of git's index that holds what `changed_at` gives.
pub const INDEXED_TIME: &str = "ctime:";
/// Whether a temporary file loses its mode when it gets its lasting name.
pub const RENAME_CLEARS_MODE: bool = false;

/// Whether another machine may write there, which neither a watcher nor shared memory can follow.
#[cfg(target_os = "linux")]
pub fn is_shared_filesystem(path: &Path) -> bool {
    // NFS, SMB, CIFS, SMB2, 9p, FUSE (sshfs, virtiofs), Ceph, AFS, Lustre, GPFS and VirtualBox.
    const SHARED: &[u32] = &[
        0x6969,
        0x517b,
        0xff53_4d42,
        0xfe53_4d42,
        0x0102_1997,
        0x6573_5546,
        0x00c3_6400,
        0x5346_414f,
        0x0bd0_0bd0,
        0x4750_4653,
        0x786f_4256,
    ];
    rustix::fs::statfs(path).is_ok_and(|facts| SHARED.contains(&(facts.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub fn is_shared_filesystem(path: &Path) -> bool {
    const MNT_LOCAL: u64 = 0x1000;
    rustix::fs::statfs(path).is_ok_and(|facts| u64::from(facts.f_flags) & MNT_LOCAL == 0)
}

pub fn free_bytes(path: &Path) -> u64 {
    rustix::fs::statvfs(path).map_or(0, |facts| facts.f_bavail.saturating_mul(facts.f_frsize))
}

/// No later than the time that a file changed from now on will bear. Files are stamped by a clock that lags.
pub fn file_clock() -> SystemTime {
    #[cfg(target_os = "linux")]
    let now = rustix::time::clock_gettime(rustix::time::ClockId::RealtimeCoarse);
    #[cfg(not(target_os = "linux"))]
    let now = rustix::time::clock_gettime(rustix::time::ClockId::Realtime);
    time(now.tv_sec, now.tv_nsec)
}

/// When its content or its metadata last changed, which no program can set back.
pub fn changed_at(metadata: &Metadata) -> SystemTime {
    time(metadata.ctime(), metadata.ctime_nsec())
}

pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o7777
}

pub fn inode(metadata: &Metadata) -> u64 {
    metadata.ino()
}

pub fn has_other_names(metadata: &Metadata) -> bool {
    metadata.nlink() > 1
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub fn set_file_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}

pub fn is_executable(permissions: &Permissions) -> bool {
    permissions.mode() & 0o111 != 0
}

/// The umask applies.
pub fn create_with_mode(builder: &mut tempfile::Builder, mode: u32) {
    builder.permissions(Permissions::from_mode(mode));
}

/// Gives `copy` the attributes of the file at `real`. False if renaming it over that file would lose something.
pub fn prepare_to_replace(copy: &tempfile::NamedTempFile, real: &Path, existing: &Metadata) -> bool {
    let copy_attributes = |original: File| {
        !has_uncopied_metadata(&original, copy.as_file())
            && FileAttributes::read(&original).and_then(|attributes| attributes.apply(copy.as_file())).is_ok()
    };
    !has_other_names(existing) && open_without_waiting(real).is_ok_and(copy_attributes)
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(rustix::fs::OFlags::NONBLOCK.bits() as i32).open(path)
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn open_private(path: &Path) -> io::Result<File> {
    File::options().create(true).read(true).append(true).mode(0o600).open(path)
}

/// The path that the system acts on when it is given this one.
pub fn as_opened(path: &Path) -> Cow<'_, Path> {
    path.into()
}

/// The path that the shell means by this one.
pub fn from_shell(path: String) -> PathBuf {
    path.into()
}

pub fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
