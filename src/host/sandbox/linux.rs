//! Landlock for paths, and seccomp for what Landlock does not see.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope,
};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::Confinement;
use crate::host::{Stamp, lock, resolve};

/// Linux 6.2. Before it, Landlock let a command truncate any file.
const NEEDED: ABI = ABI::V3;

/// What root keeps. The rest would lead around the sandbox: to Sculler's environment and its keys, for one.
const ORDINARY_POWERS: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::NET_BIND_SERVICE);

pub fn is_available() -> bool {
    static AVAILABLE: LazyLock<bool> = LazyLock::new(|| {
        let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        strict.handle_access(AccessFs::from_write(NEEDED)).and_then(Ruleset::create).is_ok()
    });
    *AVAILABLE
}

/// Building a ruleset opens dozens of paths, so the last few are kept while those paths stay the same.
#[derive(Default)]
pub struct Sandboxes(Mutex<Vec<Arc<Sandbox>>>);

pub struct Sandbox {
    confinement: Confinement,
    ruleset: OwnedFd,
    filter: Option<BpfProgram>,
    /// The inode of each path of the confinement.
    inodes: Vec<Option<u64>>,
    /// The folders whose entries were granted one by one.
    listed: Vec<(PathBuf, Option<Stamp>)>,
}

impl Sandboxes {
    pub fn prepare(&self, confinement: &Confinement) -> io::Result<Arc<Sandbox>> {
        const KEPT: usize = 4;
        let paths = confinement.writable.iter().chain(&confinement.unreadable);
        let inodes: Vec<_> = paths.map(|path| Stamp::of(path).map(|stamp| stamp.inode)).collect();
        let mut kept = lock(&self.0);
        let is_current = |sandbox: &&Arc<Sandbox>| {
            sandbox.confinement == *confinement
                && sandbox.inodes == inodes
                && sandbox.listed.iter().all(|(folder, stamp)| Stamp::of(folder) == *stamp)
        };
        if let Some(sandbox) = kept.iter().find(is_current) {
            return Ok(sandbox.clone());
        }
        let sandbox = Arc::new(Sandbox::build(confinement, inodes).map_err(io::Error::other)?);
        kept.insert(0, sandbox.clone());
        kept.truncate(KEPT);
        Ok(sandbox)
    }
}

type BuildError = Box<dyn std::error::Error + Send + Sync>;

impl Sandbox {
    fn build(confinement: &Confinement, inodes: Vec<Option<u64>>) -> Result<Sandbox, BuildError> {
        let read = BitFlags::from(AccessFs::ReadFile);
        let mut ruleset = Ruleset::default().handle_access(AccessFs::from_write(NEEDED) | read)?;
        if confinement.is_isolated {
            ruleset = ruleset.scope(Scope::Signal)?;
        }
        let mut ruleset = ruleset.create()?;

        // A device node would lead around every other rule.
        let write = AccessFs::from_write(NEEDED) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
        let secrets: Vec<PathBuf> =
            confinement.unreadable.iter().filter(|path| path.exists()).map(|path| resolve(path)).collect();
        let (mut readable, mut listed) = (Vec::new(), Vec::new());
        all_but(PathBuf::from("/"), &secrets, &mut readable, &mut listed);
        let program_directories = confinement.search_path.list_directories();
        let hidden_directories = program_directories.iter().filter(|directory| {
            confinement.unreadable.iter().any(|secret| directory.starts_with(secret) && *directory != secret)
        });
        for directory in hidden_directories.map(|directory| resolve(directory)).filter(|real| real.ends_with("bin")) {
            if !secrets.iter().any(|secret| secret.starts_with(&directory)) {
                readable.push(directory);
            }
        }
        let grants =
            readable.iter().map(|path| (path, read)).chain(confinement.writable.iter().map(|path| (path, write)));
        for (path, access) in grants {
            if let Ok(handle) = PathFd::new(path) {
                let access = if path.is_dir() { access } else { access & AccessFs::from_file(NEEDED) };
                ruleset = ruleset.add_rule(PathBeneath::new(handle, access))?;
            }
        }
        let ruleset = Option::<OwnedFd>::from(ruleset).ok_or("Landlock is not available")?;
        let filter = confinement.is_isolated.then(isolation_filter).transpose()?;
        Ok(Sandbox { confinement: confinement.clone(), ruleset, filter, inodes, listed })
    }

    /// Confines the calling process for good. It neither allocates nor locks.
    pub(super) fn enter(&self) -> io::Result<()> {
        let held = capabilities(None)?;
        let (effective, permitted) = (held.effective & ORDINARY_POWERS, held.permitted & ORDINARY_POWERS);
        set_capabilities(
            None,
            CapabilitySets { effective, permitted, inheritable: held.inheritable & ORDINARY_POWERS },
        )?;
        // SAFETY: both calls take only integers, and the descriptor is open for as long as `self` lives.
        let failed = unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0
                || libc::syscall(libc::SYS_landlock_restrict_self, self.ruleset.as_raw_fd(), 0) != 0
        };
        if failed || self.filter.as_ref().is_some_and(|filter| seccompiler::apply_filter(filter).is_err()) {
            return Err(io::Error::last_os_error());
        }
        Ok(())
    }
}

/// Landlock can only grant, so a secret is left out by granting each of its siblings, and those of its ancestors.
fn all_but(path: PathBuf, secrets: &[PathBuf], granted: &mut Vec<PathBuf>, listed: &mut Vec<(PathBuf, Option<Stamp>)>) {
    if !secrets.iter().any(|secret| secret.starts_with(&path)) {
        granted.push(path);
    } else if !secrets.contains(&path) {
        listed.push((path.clone(), Stamp::of(&path)));
        // A link's target is granted where it lies, if it is to be granted at all.
        let entries = Path::read_dir(&path).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink())) {
            all_but(entry.path(), secrets, granted, listed);
        }
    }
}

fn isolation_filter() -> Result<BpfProgram, BuildError> {
    // These have one number on every architecture, and `libc` does not name them on all.
    const FCHMODAT2: i64 = 452;
    const SETXATTRAT: i64 = 463;
    const REMOVEXATTRAT: i64 = 466;
    let refused = [
        libc::SYS_socket,
        libc::SYS_io_uring_setup,
        libc::SYS_fchmod,
        libc::SYS_fchmodat,
        FCHMODAT2,
        libc::SYS_fchown,
        libc::SYS_fchownat,
        libc::SYS_setxattr,
        libc::SYS_lsetxattr,
        libc::SYS_fsetxattr,
        SETXATTRAT,
        libc::SYS_removexattr,
        libc::SYS_lremovexattr,
        libc::SYS_fremovexattr,
        REMOVEXATTRAT,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chmod,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chown,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_lchown,
    ];
    let rules = refused.into_iter().map(|call| (call, Vec::new())).collect();
    let denied = SeccompAction::Errno(libc::EACCES as u32);
    Ok(SeccompFilter::new(rules, SeccompAction::Allow, denied, std::env::consts::ARCH.try_into()?)?.try_into()?)
}
