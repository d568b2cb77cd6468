//! Starting a thread of our own in a process that belongs to a host.

use std::io::Result;
use std::thread::{Builder, JoinHandle};

/// Starts a thread that takes none of the process's signals. A thread inherits its creator's mask, so they are blocked
/// from before its first instruction.
pub fn spawn_background(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    // SAFETY: each set is filled before it is read, and this thread's mask is put back as it was.
    unsafe {
        let (mut all, mut own) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut own);
        let thread = Builder::new().name(name.into()).spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, &own, std::ptr::null_mut());
        thread
    }
}
