//! When `malloc` gives memory back to the system. Only the GNU C library lets a program choose.

/// Has `malloc` keep up to `spare` free bytes, and map a block by itself only from `large` bytes up. This holds for
/// the whole process, so it is not for a library to call.
pub fn keep_freed_memory(spare: i32, large: i32) {
    #[cfg(target_env = "gnu")]
    // SAFETY: these only tune `malloc`.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, spare);
        libc::mallopt(libc::M_MMAP_THRESHOLD, large);
    }
    #[cfg(not(target_env = "gnu"))]
    let _ = (spare, large);
}

pub fn give_back_free_pages() {
    #[cfg(target_env = "gnu")]
    // SAFETY: this touches no memory that is in use.
    unsafe {
        libc::malloc_trim(0);
    }
}
