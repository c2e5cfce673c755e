//! Each command is a job object, whose processes the system stops when Sculler's handle closes.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::process::{Child, Command};
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicAccountingInformation,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CREATE_SUSPENDED, DETACHED_PROCESS, OpenThread, ResumeThread, THREAD_SUSPEND_RESUME,
};

use super::{check, owned};
use crate::host::process::{Ending, new_scratch};
use crate::host::reaper::Reaper;
use crate::host::sandbox::Confinement;
use crate::host::{lock, private};

pub struct Processes {
    scratch: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    reaper: Option<Reaper>,
    /// Each with its owner.
    jobs: Vec<(String, Arc<Job>)>,
}

impl Default for Processes {
    fn default() -> Processes {
        // Every child would inherit the editor's pipes besides its own, and hold them open.
        for handle in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
            // SAFETY: it changes a flag, and refuses a handle that is not open.
            unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
        }
        Processes { scratch: new_scratch(), state: Mutex::default() }
    }
}

impl Processes {
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// Starts `command` with a hidden console of its own, where the user's Ctrl-C and keyboard do not reach it.
    pub fn spawn(self: &Arc<Self>, mut command: Command, owner: &str) -> io::Result<(Child, Group)> {
        private::create_folder(&self.scratch)?;
        let mut state = lock(&self.state);
        if state.reaper.is_none() {
            state.reaper = Some(Reaper::start("", &self.scratch)?);
        }
        let job = Arc::new(Job::new()?);
        // It must not start a process of its own before it is in the job.
        command.env("TMPDIR", &self.scratch).creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW);
        let mut child = command.spawn()?;
        job.add(&child).and_then(|()| resume(&child)).inspect_err(|_| drop(child.start_kill()))?;
        state.jobs.retain(|(_, job)| job.has_members());
        state.jobs.push((owner.to_owned(), job.clone()));
        Ok((child, Group { job, is_stopped_on_drop: true }))
    }

    pub fn spawn_confined(
        &self,
        _: Command,
        _: &str,
        _: &Confinement,
        _: io::PipeWriter,
    ) -> io::Result<(Ending, Group)> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub async fn stop_owner(&self, owner: &str) {
        lock(&self.state).jobs.extract_if(.., |(own, _)| own == owner).for_each(|(_, job)| job.kill());
    }

    pub fn stop_all(&self) {
        let State { reaper, jobs } = std::mem::take(&mut *lock(&self.state));
        jobs.iter().for_each(|(_, job)| job.kill());
        reaper.into_iter().for_each(Reaper::finish);
    }
}

pub struct Group {
    job: Arc<Job>,
    is_stopped_on_drop: bool,
}

impl Group {
    /// There is no gentler way that reaches every process.
    pub fn interrupt(&self) {
        self.kill();
    }

    pub fn kill(&self) {
        self.job.kill();
    }

    pub fn leave_running(&mut self) {
        self.is_stopped_on_drop = false;
    }

    pub fn has_members(&self) -> bool {
        self.job.has_members()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.is_stopped_on_drop {
            self.kill();
        }
    }
}

struct Job(OwnedHandle);

impl Job {
    fn new() -> io::Result<Job> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the handle is new, and `limits` is the structure of that class.
        unsafe {
            let job = owned(CreateJobObjectW(null(), null()))?;
            check(SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size))?;
            Ok(Job(job))
        }
    }

    fn add(&self, child: &Child) -> io::Result<()> {
        let process = child.raw_handle().ok_or(io::ErrorKind::NotFound)?;
        // SAFETY: both handles are open.
        check(unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), process) })
    }

    fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }

    fn has_members(&self) -> bool {
        let mut facts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let (class, size) = (JobObjectBasicAccountingInformation, size_of_val(&facts) as u32);
        // SAFETY: the handle is open, and `facts` is the structure of that class.
        let result = unsafe {
            QueryInformationJobObject(self.0.as_raw_handle(), class, (&raw mut facts).cast(), size, null_mut())
        };
        result == 0 || facts.ActiveProcesses > 0
    }
}

/// The standard library does not hand out the first thread of a child, so it has to be looked up.
fn resume(child: &Child) -> io::Result<()> {
    let mut entry = THREADENTRY32 { dwSize: size_of::<THREADENTRY32>() as u32, ..Default::default() };
    // SAFETY: each handle is new and open while it is used, and `entry` states its size.
    unsafe {
        let threads = owned(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0))?;
        check(Thread32First(threads.as_raw_handle(), &mut entry))?;
        while Some(entry.th32OwnerProcessID) != child.id() {
            check(Thread32Next(threads.as_raw_handle(), &mut entry))?;
        }
        let thread = owned(OpenThread(THREAD_SUSPEND_RESUME, 0, entry.th32ThreadID))?;
        check(i32::from(ResumeThread(thread.as_raw_handle()) != u32::MAX))
    }
}

pub fn detached_self() -> io::Result<std::process::Command> {
    let mut command = std::process::Command::new(std::env::current_exe()?);
    command.creation_flags(DETACHED_PROCESS);
    Ok(command)
}

/// The system is stopping the jobs already. Their files can be removed once they have closed.
pub fn stop(_: &[i32], _: &str) {
    std::thread::sleep(Duration::from_millis(100));
}
