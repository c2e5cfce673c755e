//! Access control lists, which stand in for modes.

use std::ffi::c_void;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetFileSecurityW, GetTokenInformation, OWNER_SECURITY_INFORMATION, SECURITY_ATTRIBUTES,
    TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::CreateDirectoryW;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::{check, owned, wide};

/// Each folder that this creates admits only the user and the system, and so does all that is put in it.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    path.parent().map(create_private_folder).transpose()?;
    // Full access, handed down to files and folders, and nothing inherited from above.
    let rules = wide(format!("D:P(A;OICI;FA;;;{})(A;OICI;FA;;;SY)", user()?));
    let mut descriptor = Allocated(null_mut());
    // SAFETY: `rules` ends in a zero, and the result goes to a live pointer.
    check(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            rules.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor.0,
            null_mut(),
        )
    })?;
    let attributes = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.0,
        bInheritHandle: 0,
    };
    // SAFETY: the name ends in a zero, and the descriptor outlives the call.
    let created = check(unsafe { CreateDirectoryW(wide(path).as_ptr(), &attributes) });
    // Another process may have been quicker.
    created.or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
}

/// The file's owner and list, in a form that is only good for comparing.
pub fn access_of(path: &Path) -> Option<Vec<u32>> {
    let (mut descriptor, mut needed) = (vec![0u32; 1024], 0);
    let (parts, room) = (OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, size_of_val(&*descriptor) as u32);
    // SAFETY: the name ends in a zero, and `descriptor` has `room` bytes.
    let result =
        unsafe { GetFileSecurityW(wide(path).as_ptr(), parts, descriptor.as_mut_ptr().cast(), room, &mut needed) };
    check(result).ok().map(|()| descriptor)
}

/// The user's security identifier. The owner of a new file will not do: in an elevated process that is a group.
fn user() -> io::Result<String> {
    let (mut token, mut facts, mut length) = (null_mut(), [0usize; 32], 0);
    let mut text = null_mut();
    // SAFETY: `facts` is aligned for a `TOKEN_USER`, has room for the longest, and holds the identifier that this
    // points to. The text ends in a zero, and is read before it is freed.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let (token, room) = (owned(token)?, size_of_val(&facts) as u32);
        check(GetTokenInformation(token.as_raw_handle(), TokenUser, facts.as_mut_ptr().cast(), room, &mut length))?;
        check(ConvertSidToStringSidW((*facts.as_ptr().cast::<TOKEN_USER>()).User.Sid, &mut text))?;
        let _text = Allocated(text.cast());
        let units: Vec<u16> = (0..).map(|at| *text.add(at)).take_while(|unit| *unit != 0).collect();
        Ok(String::from_utf16_lossy(&units))
    }
}

/// Memory that the system allocated for a result.
struct Allocated(*mut c_void);

impl Drop for Allocated {
    fn drop(&mut self) {
        // SAFETY: it is null or came from `LocalAlloc`, and is freed only here.
        unsafe { LocalFree(self.0) };
    }
}
