//! Tuning `malloc`. That is the process's choice, so it is made here and not by the VM.

/// A young collection frees many large strings at once. By default `malloc` would hand their pages back to the system,
/// only to fault them in again at once.
pub fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: these only tune `malloc`.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, 16 << 20);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
    }
}
