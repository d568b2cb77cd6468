//! The C library's `errno`.

/// Where the running thread keeps it.
#[inline(always)]
pub fn location() -> *mut i32 {
    // SAFETY: this has no preconditions.
    unsafe { libc::__errno_location() }
}

#[inline(always)]
pub fn get() -> i32 {
    // SAFETY: the variable is the running thread's.
    unsafe { *location() }
}

#[inline(always)]
pub fn set(value: i32) {
    // SAFETY: as above.
    unsafe { *location() = value }
}

/// The outcome of a system call that returns -1 on failure.
pub(crate) fn checked(code: i32) -> std::io::Result<()> {
    if code == -1 { Err(std::io::Error::last_os_error()) } else { Ok(()) }
}
