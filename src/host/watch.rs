//! Which paths have been touched. The kernel queues an event before the call that caused it returns, so emptying
//! the queue is a barrier, and no thread has to listen.

#[cfg(target_os = "linux")]
pub use inotify::Watcher;
#[cfg(not(target_os = "linux"))]
pub use unsupported::Watcher;

#[cfg(target_os = "linux")]
mod inotify {
    use std::collections::{BTreeSet, HashMap};
    use std::ffi::OsStr;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};
    use std::sync::Mutex;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
    use rustix::io::Errno;

    use crate::host::disk::{inode, is_shared_filesystem};
    use crate::host::lock;

    pub struct Watcher {
        queue: OwnedFd,
        root: PathBuf,
        /// Tells when another folder has taken its place. No event does, while some process still stands in the old one.
        root_inode: Option<u64>,
        /// `None` once a folder could not be watched.
        folders: Mutex<Option<HashMap<i32, PathBuf>>>,
        limit: usize,
    }

    fn inode_of(path: &Path) -> Option<u64> {
        path.metadata().ok().as_ref().map(inode)
    }

    impl Watcher {
        /// `None` where changes could go unreported.
        pub fn new(root: &Path) -> Option<Watcher> {
            let allowed = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok();
            // The editor needs watches too.
            let limit = allowed.and_then(|text| text.trim().parse().ok()).unwrap_or(8192) / 2;
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            let folders = Mutex::new(Some(HashMap::new()));
            (!is_shared_filesystem(root)).then(|| Watcher {
                queue,
                root: root.to_owned(),
                root_inode: inode_of(root),
                folders,
                limit,
            })
        }

        /// Call this before listing the folder, so that nothing falls between the two.
        pub fn add(&self, folder: &Path) {
            let changes = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::MOVE_SELF;
            let writes = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
            let mut folders = lock(&self.folders);
            let Some(known) = folders.as_mut() else { return };
            match inotify::add_watch(
                &self.queue,
                folder,
                changes | writes | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW,
            ) {
                Ok(watch) if known.len() < self.limit => drop(known.insert(watch, folder.to_owned())),
                Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) if folder != self.root => {}
                _ => *folders = None,
            }
        }

        pub fn is_spent(&self) -> bool {
            lock(&self.folders).is_none()
        }

        /// The paths touched since the last call, or `None` if some may be missing.
        pub fn drain(&self) -> Option<BTreeSet<PathBuf>> {
            let mut folders = lock(&self.folders);
            folders.take_if(|_| inode_of(&self.root) != self.root_inode);
            let (folders, mut buffer) = (folders.as_mut()?, [MaybeUninit::uninit(); 16 * 1024]);
            let (mut events, mut touched) = (Reader::new(&self.queue, &mut buffer), BTreeSet::new());
            let mut is_complete = true;
            // A writer that never stops must not keep this going.
            for _ in 0..1_000_000 {
                let event = match events.next() {
                    Ok(event) => event,
                    Err(error) => return (is_complete && error == Errno::AGAIN).then_some(touched),
                };
                match (folders.get(&event.wd()), event.file_name()) {
                    (Some(folder), Some(name)) => drop(touched.insert(folder.join(OsStr::from_bytes(name.to_bytes())))),
                    (Some(folder), None) => is_complete &= *folder != self.root,
                    (None, _) => is_complete &= !event.events().contains(ReadFlags::QUEUE_OVERFLOW),
                }
                if event.events().contains(ReadFlags::IGNORED) {
                    folders.remove(&event.wd());
                }
            }
            None
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod unsupported {
    use std::collections::BTreeSet;
    use std::path::{Path, PathBuf};

    /// Other systems report changes late, so there is no barrier to be had.
    pub enum Watcher {}

    impl Watcher {
        pub fn new(_: &Path) -> Option<Watcher> {
            None
        }

        pub fn add(&self, _: &Path) {
            match *self {}
        }

        pub fn is_spent(&self) -> bool {
            match *self {}
        }

        pub fn drain(&self) -> Option<BTreeSet<PathBuf>> {
            match *self {}
        }
    }
}
