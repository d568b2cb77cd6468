//! Signals. The first Ctrl-C raises an error in the running script; a second one, should that not help, ends the
//! process.

use gibbous_sys::signals::{Handler, Signal};
use gibbous_vm::api::{Call, Interrupter};
use std::ffi::c_int;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

/// A signal handler has no other way to find the state.
static TARGET: AtomicPtr<Interrupter> = AtomicPtr::new(std::ptr::null_mut());

/// What the parent process arranged for `SIGPIPE`: the default, or to ignore it.
static INHERITED_BROKEN_PIPE: OnceLock<Handler> = OnceLock::new();

/// Runs before Rust's runtime starts, which ignores `SIGPIPE`.
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_BROKEN_PIPE: extern "C" fn() = {
    extern "C" fn note() {
        INHERITED_BROKEN_PIPE.get_or_init(|| Signal::BrokenPipe.set_handler(Handler::IGNORE));
    }
    note
};

/// A filter should die of a closed pipe unless its parent says otherwise, and so should the commands that it starts.
pub fn restore_broken_pipe() {
    Signal::BrokenPipe.set_handler(*INHERITED_BROKEN_PIPE.get().unwrap_or(&Handler::DEFAULT));
}

/// Rust would otherwise give the default handler to a program that takes this process's place.
pub fn pass_on_broken_pipe(program: &mut Command) {
    let restore = || {
        restore_broken_pipe();
        Ok(())
    };
    // SAFETY: it makes one system call, and takes no lock.
    unsafe { program.pre_exec(restore) };
}

extern "C" fn on_interrupt(_: c_int) {
    Signal::Interrupt.set_handler(Handler::DEFAULT);
    // SAFETY: this handler is installed only within `interruptibly`, where the interrupter and its state are alive.
    unsafe { (*TARGET.load(Ordering::SeqCst)).interrupt() }
}

/// Runs `body` with Ctrl-C interrupting the state.
pub fn interruptibly<T>(call: &mut Call, body: impl FnOnce(&mut Call) -> T) -> T {
    let mut interrupter = call.interrupter();
    TARGET.store(&raw mut interrupter, Ordering::SeqCst);
    // SAFETY: the handler makes one system call, and sets fields of the state.
    Signal::Interrupt.set_handler(unsafe { Handler::calling(on_interrupt) });
    let outcome = body(call);
    Signal::Interrupt.set_handler(Handler::DEFAULT);
    outcome
}
