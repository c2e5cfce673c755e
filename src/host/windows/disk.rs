//! Files on Windows. A mode holds one fact here: whether the file is read-only.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Seek, SeekFrom, Write};
use std::os::windows::fs::{FileTypeExt, MetadataExt, symlink_dir, symlink_file};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::time::SystemTime;

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_ATTRIBUTE_ENCRYPTED, FILE_ATTRIBUTE_HIDDEN, FILE_ATTRIBUTE_SYSTEM, GetDiskFreeSpaceExW, GetDriveTypeW,
};
use windows_sys::Win32::System::SystemInformation::GetSystemTimeAsFileTime;
use windows_sys::Win32::System::WindowsProgramming::DRIVE_REMOTE;

use super::access::access_of;
use super::wide;
use crate::host::disk::time;
use crate::host::resolve;

pub use super::access::create_private_folder;
pub use super::paths::{as_opened, from_shell};

pub const INDEXED_TIME: &str = "mtime:";
pub const RENAME_CLEARS_MODE: bool = true;

/// Empty on Windows, where a recreated file inherits its directory's ACL.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct FileAttributes {}

impl FileAttributes {
    pub fn read(_: &File) -> io::Result<FileAttributes> {
        Ok(FileAttributes {})
    }

    pub fn apply(&self, _: &File) -> io::Result<()> {
        Ok(())
    }
}

pub fn is_shared_filesystem(path: &Path) -> bool {
    let root: PathBuf = resolve(path).components().take(2).collect();
    // SAFETY: the name ends in a zero.
    unsafe { GetDriveTypeW(wide(root.join("")).as_ptr()) == DRIVE_REMOTE }
}

pub fn free_bytes(path: &Path) -> u64 {
    let (folder, mut free) = (path.ancestors().find(|path| path.is_dir()).unwrap_or(path), 0);
    // SAFETY: the name ends in a zero, and the results that are not wanted may be null.
    unsafe { GetDiskFreeSpaceExW(wide(folder.join("")).as_ptr(), &mut free, null_mut(), null_mut()) };
    free
}

pub fn file_clock() -> SystemTime {
    const TICKS_A_SECOND: i64 = 10_000_000;
    const SECONDS_FROM_1601_TO_1970: i64 = 11_644_473_600;
    let mut now = FILETIME::default();
    // SAFETY: it only fills in `now`.
    unsafe { GetSystemTimeAsFileTime(&mut now) };
    let ticks = i64::from(now.dwHighDateTime) << 32 | i64::from(now.dwLowDateTime);
    time(ticks / TICKS_A_SECOND - SECONDS_FROM_1601_TO_1970, ticks % TICKS_A_SECOND * 100)
}

/// The time of the last write, as git uses here. A folder's listing has no better one, though a program can set it.
pub fn changed_at(metadata: &Metadata) -> SystemTime {
    metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH)
}

pub fn mode(metadata: &Metadata) -> u32 {
    if metadata.permissions().readonly() { 0o444 } else { 0o644 }
}

/// The time of creation, which like an inode stays with a file that is moved.
pub fn inode(metadata: &Metadata) -> u64 {
    metadata.creation_time()
}

/// Only an open file says, so undo takes a new name for an old file to be a move, and leaves it alone.
pub fn has_other_names(_: &Metadata) -> bool {
    false
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, with_mode(&path.metadata()?, mode))
}

pub fn set_file_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(with_mode(&file.metadata()?, mode))
}

fn with_mode(metadata: &Metadata, mode: u32) -> Permissions {
    let mut permissions = metadata.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    permissions
}

/// Git runs a hook here whatever its attributes.
pub fn is_executable(_: &Permissions) -> bool {
    true
}

/// A new file takes its access from its folder.
pub fn create_with_mode(_: &mut tempfile::Builder, _: u32) {}

pub fn prepare_to_replace(copy: &tempfile::NamedTempFile, real: &Path, existing: &Metadata) -> bool {
    let special = FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM | FILE_ATTRIBUTE_ENCRYPTED;
    let facts = File::open(real).and_then(winapi_util::file::information);
    existing.file_attributes() & special == 0
        && facts.is_ok_and(|facts| facts.number_of_links() == 1)
        && access_of(real) == access_of(copy.path())
}

pub fn write_at(mut file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)
}

pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// It is private because its folder is. A file that is only open for appending could not be locked.
pub fn open_private(path: &Path) -> io::Result<File> {
    File::options().create(true).read(true).append(true).open(path)
}

/// It takes Developer Mode or an administrator.
pub fn create_link(target: &Path, path: &Path) -> io::Result<()> {
    let is_to_folder = path.parent().is_some_and(|folder| folder.join(target).is_dir());
    if is_to_folder { symlink_dir(target, path) } else { symlink_file(target, path) }
}

pub fn remove_file_or_link(path: &Path) -> io::Result<()> {
    if path.symlink_metadata()?.file_type().is_symlink_dir() { fs::remove_dir(path) } else { fs::remove_file(path) }
}

pub fn path_of(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}
