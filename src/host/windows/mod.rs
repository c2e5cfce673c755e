//! Windows. `unix` has the same names, and says what each is for.

mod access;
pub mod disk;
pub mod groups;
mod paths;
pub mod shell;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsHandle, AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null;

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::Console::ReadConsoleW;

pub const BASIC_VARIABLES: &[&str] = &["PATH", "HOME", "USERPROFILE", "SYSTEMROOT"];

pub fn termination() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
    let (mut interrupt, mut stop, mut close) = (ctrl_c()?, ctrl_break()?, ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = stop.recv() => {}
            _ = close.recv() => {}
        }
    })
}

pub fn foreground_terminal() -> Option<impl Read + Send> {
    File::options().read(true).write(true).open("CONIN$").ok().map(Console)
}

/// The console's input as UTF-8. Read as a file, it would come in the console's code page.
struct Console(File);

impl Read for Console {
    fn read(&mut self, mut bytes: &mut [u8]) -> io::Result<usize> {
        // One unit of UTF-16 makes at most three bytes.
        let (mut units, mut count) = (vec![0u16; bytes.len() / 3], 0);
        // SAFETY: the handle is open, and `units` has room for the number asked for.
        check(unsafe {
            ReadConsoleW(self.0.as_raw_handle(), units.as_mut_ptr().cast(), units.len() as u32, &mut count, null())
        })?;
        io::Write::write(&mut bytes, String::from_utf16_lossy(&units[..count as usize]).as_bytes())
    }
}

pub fn raw_stdout() -> io::Result<File> {
    io::stdout().as_handle().try_clone_to_owned().map(File::from)
}

/// The main thread has only 1 MiB, and the limits on nesting assume more.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|threads| {
        let thread = std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(threads, work);
        thread.expect("the first thread starts").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// For a call that returns zero when it fails.
fn check(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
/// `handle` is what a call has just returned, and nothing else will close it.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    check(i32::from(!handle.is_null() && handle != INVALID_HANDLE_VALUE))?;
    // SAFETY: it is open, and the caller gives it up.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}
