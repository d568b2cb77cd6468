//! Signals. The first Ctrl-C raises an error in the running script; a second one, should that not help, ends the
//! process.

use gibbous_vm::api::{Call, Interrupter};
use std::ffi::c_int;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

/// A signal handler has no other way to find the state.
static TARGET: AtomicPtr<Interrupter> = AtomicPtr::new(std::ptr::null_mut());

fn set_handler(signal: c_int, handler: libc::sighandler_t) {
    // SAFETY: the handler is `SIG_DFL`, `SIG_IGN` or `on_interrupt`. Zeroed flags let the signal interrupt a blocked read.
    unsafe {
        let action = libc::sigaction { sa_sigaction: handler, ..std::mem::zeroed() };
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}

/// What the parent process arranged for `SIGPIPE`: the default, or to ignore it.
static INHERITED_BROKEN_PIPE: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

/// Runs before Rust's runtime starts, which ignores `SIGPIPE`.
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_BROKEN_PIPE: extern "C" fn() = {
    extern "C" fn note() {
        // SAFETY: ignoring a signal has no preconditions.
        INHERITED_BROKEN_PIPE.store(unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) }, Ordering::Relaxed);
    }
    note
};

/// A filter should die of a closed pipe unless its parent says otherwise, and so should the commands that it starts.
pub fn restore_broken_pipe() {
    set_handler(libc::SIGPIPE, INHERITED_BROKEN_PIPE.load(Ordering::Relaxed));
}

extern "C" fn on_interrupt(signal: c_int) {
    set_handler(signal, libc::SIG_DFL);
    // SAFETY: this handler is installed only within `interruptibly`, where the interrupter and its state are alive.
    unsafe { (*TARGET.load(Ordering::SeqCst)).interrupt() }
}

/// Runs `body` with Ctrl-C interrupting the state.
pub fn interruptibly<T>(call: &mut Call, body: impl FnOnce(&mut Call) -> T) -> T {
    let mut interrupter = call.interrupter();
    TARGET.store(&raw mut interrupter, Ordering::SeqCst);
    set_handler(libc::SIGINT, on_interrupt as extern "C" fn(c_int) as usize);
    let outcome = body(call);
    set_handler(libc::SIGINT, libc::SIG_DFL);
    outcome
}
