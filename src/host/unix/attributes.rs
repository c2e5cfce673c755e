//! The metadata of a file, other than its mode, that a new inode does not inherit.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};

use rustix::fs::XattrFlags;
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

/// These describe the old content. The kernel drops or recomputes them on a write.
const CONTENT_BOUND_NAMES: [&[u8]; 3] = [b"security.capability", b"security.evm", b"security.ima"];

/// The JSON of this type is part of the undo store's format.
#[derive(Serialize, Deserialize)]
pub struct FileAttributes {
    uid: u32,
    gid: u32,
    /// Names and values, in ascending order of name. On Linux they include the ACL and the SELinux label.
    extended: Vec<(Vec<u8>, Vec<u8>)>,
}

impl FileAttributes {
    pub fn read(file: &File) -> io::Result<FileAttributes> {
        let metadata = file.metadata()?;
        let extended = read_extended_attributes(file)?.into_iter().collect();
        Ok(FileAttributes { uid: metadata.uid(), gid: metadata.gid(), extended })
    }

    /// Also removes what `file` inherited, such as its directory's default ACL. It continues after a failure and returns
    /// the first. The caller sets the mode afterwards, because an owner or an ACL can change it.
    pub fn apply(&self, file: &File) -> io::Result<()> {
        let mut result = fchown(file, Some(self.uid), Some(self.gid));
        let mut current = read_extended_attributes(file)?;
        // `user.*` goes before `system.*`: it needs write permission, which the ACL can remove.
        for (name, value) in self.extended.iter().rev() {
            if current.remove(name).as_ref() != Some(value) {
                let outcome = rustix::fs::fsetxattr(file, name.as_slice(), value, XattrFlags::empty());
                result = result.and(outcome.map_err(io::Error::from));
            }
        }
        for name in current.keys() {
            result = result.and(rustix::fs::fremovexattr(file, name.as_slice()).map_err(io::Error::from));
        }
        result
    }
}

fn read_extended_attributes(file: &File) -> io::Result<BTreeMap<Vec<u8>, Vec<u8>>> {
    let mut names = match rustix::fs::flistxattr_query(file) {
        Ok(0) | Err(Errno::NOTSUP) => return Ok(BTreeMap::new()),
        size => vec![0; size?],
    };
    let size = rustix::fs::flistxattr(file, &mut names[..])?;
    let names = names[..size].split(|byte| *byte == 0);
    let mut attributes = BTreeMap::new();
    for name in names.filter(|name| !name.is_empty() && !CONTENT_BOUND_NAMES.contains(name)) {
        let mut value = vec![0; rustix::fs::fgetxattr_query(file, name)?];
        let size = rustix::fs::fgetxattr(file, name, &mut value[..])?;
        value.truncate(size);
        attributes.insert(name.to_owned(), value);
    }
    Ok(attributes)
}

/// Whether the files differ in metadata that `FileAttributes` does not carry: the flags that `chattr` sets.
#[cfg(target_os = "linux")]
pub fn has_uncopied_metadata(original: &File, replacement: &File) -> bool {
    let get_flags = |file| rustix::fs::ioctl_getflags(file).ok().map(|flags| flags & rustix::fs::IFlags::all());
    get_flags(original) != get_flags(replacement)
}

/// Whether either file has metadata that `FileAttributes` does not carry: an ACL, or the flags that `chflags` sets.
#[cfg(target_os = "macos")]
pub fn has_uncopied_metadata(original: &File, replacement: &File) -> bool {
    use std::ffi::{c_int, c_uint, c_void};
    use std::os::fd::AsRawFd;
    use std::os::macos::fs::MetadataExt as _;

    const ACL_TYPE_EXTENDED: c_uint = 0x100;
    unsafe extern "C" {
        fn acl_get_fd_np(descriptor: c_int, acl_type: c_uint) -> *mut c_void;
        fn acl_free(acl: *mut c_void) -> c_int;
    }
    let has_acl = |file: &File| {
        // SAFETY: the descriptor is open. The result is null if the file has no ACL.
        let acl = unsafe { acl_get_fd_np(file.as_raw_fd(), ACL_TYPE_EXTENDED) };
        if !acl.is_null() {
            // SAFETY: `acl_get_fd_np` allocated it, and it is not dereferenced afterwards.
            unsafe { acl_free(acl) };
        }
        !acl.is_null()
    };
    let get_flags = |file: &File| file.metadata().ok().map(|metadata| metadata.st_flags());
    has_acl(original) || has_acl(replacement) || get_flags(original) != get_flags(replacement)
}
