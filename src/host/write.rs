//! Replacing a file's content so that a crash leaves the old or the new.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use super::{disk, lock};
use crate::text::fingerprint;
use tempfile::NamedTempFile;

const COPY_PREFIX: &str = ".sculler-";
const COPY_SUFFIX: &str = ".tmp";

/// Tells one version of a file from the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub size: u64,
    pub inode: u64,
    changed: SystemTime,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Stamp> {
        path.metadata().ok().as_ref().map(Stamp::from)
    }

    /// For text that is only in an editor.
    pub fn of_unsaved(bytes: &[u8]) -> Stamp {
        Stamp { size: bytes.len() as u64, inode: fingerprint(bytes), changed: SystemTime::UNIX_EPOCH }
    }
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Stamp {
        Stamp { size: metadata.len(), inode: disk::inode(metadata), changed: disk::changed_at(metadata) }
    }
}

/// Keeps the file's mode, owner, ACL, extended attributes and hard links. `real` has no symbolic link in it.
pub fn write_atomically(real: &Path, bytes: &[u8]) -> io::Result<()> {
    write_with_mode(real, bytes, None)
}

pub(super) fn write_with_mode(real: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
    let folder = real.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let existing = real.metadata().ok();
    if existing.as_ref().is_some_and(|metadata| metadata.permissions().readonly()) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
    }
    fs::create_dir_all(folder)?;
    sweep(folder);
    let mode = mode.or(existing.as_ref().map(disk::mode));
    let mut builder = tempfile::Builder::new();
    disk::create_with_mode(&mut builder, if mode.is_some() { 0o600 } else { 0o666 });
    let mut copy = builder.prefix(COPY_PREFIX).suffix(COPY_SUFFIX).tempfile_in(folder)?;
    // Where the file system has no locks, the sweep gets none either, and removes nothing.
    let _ = copy.as_file().try_lock();
    copy.as_file_mut().write_all(bytes)?;
    let set_mode = |file: &File| mode.map_or(Ok(()), |mode| disk::set_file_mode(file, mode));
    let finish = |renamed: File| if disk::RENAME_CLEARS_MODE { set_mode(&renamed) } else { Ok(()) };
    let Some(existing) = existing else {
        set_mode(copy.as_file())?;
        return copy.persist_noclobber(real).map_err(|failure| failure.error).and_then(finish);
    };
    // The old content is about to go, and some file systems report a full disk no sooner than this.
    if !super::ordering::replaces_safely(copy.as_file()) {
        copy.as_file().sync_data()?;
    }
    if disk::prepare_to_replace(&copy, real, &existing) {
        // On NFSv4, even a chmod to the current mode can discard the ACL.
        if mode != Some(disk::mode(&copy.as_file().metadata()?)) {
            set_mode(copy.as_file())?;
        }
        copy = match copy.persist(real) {
            Ok(renamed) => return finish(renamed),
            // A file mounted into a container cannot be renamed over.
            Err(failure) => failure.file,
        };
    }
    let file = File::options().write(true).open(real)?;
    overwrite(&file, bytes, copy)?;
    if mode == Some(disk::mode(&existing)) { Ok(()) } else { set_mode(&file) }
}

/// Writes in place. Until that is done the whole new content lies beside the file, under a name that is never swept.
fn overwrite(file: &File, bytes: &[u8], copy: NamedTempFile) -> io::Result<()> {
    let rescue = copy.path().with_extension("rescue");
    copy.as_file().sync_data()?;
    copy.persist(&rescue)?;
    let old_size = file.metadata()?.len();
    let (head, growth) = bytes.split_at(bytes.len().min(old_size as usize));
    // The file grows first, so that a full disk shows while the old content is still whole.
    let grown = disk::write_at(file, growth, old_size);
    match grown {
        Ok(()) => disk::write_at(file, head, 0).and_then(|()| file.set_len(bytes.len() as u64)),
        Err(_) => file.set_len(old_size),
    }
    .and_then(|()| file.sync_data())
    .map_err(|error| io::Error::other(format!("{error}; the new content is in {}", rescue.display())))?;
    let _ = fs::remove_file(rescue);
    grown
}

/// Removes the copies that killed writers left, the first time that this process writes to a folder.
fn sweep(folder: &Path) {
    static SWEPT: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    if !lock(&SWEPT).insert(folder.to_owned()) {
        return;
    }
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        let random = name.to_str().and_then(|name| name.strip_prefix(COPY_PREFIX)?.strip_suffix(COPY_SUFFIX));
        // A living writer locks its copy before the first byte.
        if random.is_some_and(|random| random.len() == 6)
            && let Ok((file, stamp)) = super::open_regular(&entry.path())
            && (stamp.size > 0 || stamp.changed.elapsed().is_ok_and(|age| age.as_secs() > 60))
            && file.try_lock().is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}
