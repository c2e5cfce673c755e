//! The allocator's habits.

/// Gives freed memory back to the system. Only glibc holds on to it.
pub fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes an integer, and locks what it touches.
    unsafe {
        libc::malloc_trim(0);
    }
}
