//! Threads of our own in a process that belongs to a host, which may handle signals and may fork.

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

/// What runs on the thread that forks. That is the only thread that the child has.
pub struct ForkHandlers {
    pub before: extern "C" fn(),
    pub in_parent: extern "C" fn(),
    pub in_child: extern "C" fn(),
}

/// Has the handlers run at every `fork` from now on.
pub fn on_fork(ForkHandlers { before, in_parent, in_child }: ForkHandlers) {
    // SAFETY: the handlers are safe to call, and cannot unwind.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}
