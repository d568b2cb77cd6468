//! Keeping the line editor from reading past the end of its line.
//!
//! What has been typed ahead belongs to whoever reads the terminal next, which may be `io.read` or a child process. The
//! editor asks for a kilobyte at a time and has no setting for that, so the linker sends this program's own calls of
//! `read` here. The C library and C modules are not affected.

use gibbous_sys::descriptors::STANDARD_INPUT;
use std::cell::Cell;
use std::ffi::{c_int, c_void};

thread_local! {
    static MOST_BYTES: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// While `edit` runs, each read of standard input takes one byte.
pub fn byte_by_byte<T>(edit: impl FnOnce() -> T) -> T {
    let most = MOST_BYTES.replace(1);
    let result = edit();
    MOST_BYTES.set(most);
    result
}

unsafe extern "C" {
    fn __real_read(descriptor: c_int, buffer: *mut c_void, count: usize) -> isize;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_read(descriptor: c_int, buffer: *mut c_void, count: usize) -> isize {
    let count = if descriptor == STANDARD_INPUT { count.min(MOST_BYTES.get()) } else { count };
    // SAFETY: the caller has given room for at least that many bytes.
    unsafe { __real_read(descriptor, buffer, count) }
}
