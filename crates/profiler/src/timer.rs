//! The timer, and its signal.
//!
//! It runs on the CPU clock of the state's thread, so it does not tick while that thread waits. Linux raises such a
//! timer's signal only on the way back to user code: no system call is cut short, not even one that cannot restart. In
//! return, it ticks no faster than the kernel does, and each signal says how many intervals it stands for.

use std::ffi::{c_int, c_void};
use std::io::{Error, Result};
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::time::Duration;

use gibbous_vm::api::stdio::checked;
use gibbous_vm::observation::Inbox;

const INTERVAL: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 1_000_000 };

/// A signal handler has no other way to find the state.
static INBOX: AtomicPtr<Inbox> = AtomicPtr::new(null_mut());

/// It must not outlive the state whose inbox it has.
pub struct Timer {
    id: libc::timer_t,
    process: u32,
    started: Duration,
    _inbox: Arc<Inbox>,
}

/// The CPU time that this thread has used.
pub fn cpu_time() -> Duration {
    let mut now = INTERVAL;
    // SAFETY: the pointer is to a `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

fn program_counter(context: &libc::ucontext_t) -> usize {
    #[cfg(target_arch = "x86_64")]
    return context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize;
    #[cfg(target_arch = "aarch64")]
    return context.uc_mcontext.pc as usize;
}

/// The start of a `siginfo_t` that a timer has sent, on a 64-bit system.
#[repr(C)]
struct Expiry {
    signal_and_error: [c_int; 2],
    code: c_int,
    padding: c_int,
    timer: c_int,
    overrun: c_int,
}

extern "C" fn on_tick(_: c_int, expiry: &Expiry, context: &libc::ucontext_t) {
    // SAFETY: the pointer is set only while a timer, which keeps the inbox, and so its state exist.
    unsafe {
        if let Some(inbox) = INBOX.load(Ordering::SeqCst).as_ref().filter(|_| expiry.code == libc::SI_TIMER) {
            inbox.post(program_counter(context), 1 + expiry.overrun as u32);
        }
    }
}

impl Timer {
    pub fn start(inbox: Arc<Inbox>) -> Result<Timer> {
        let mut id: *mut c_void = null_mut();
        // SAFETY: zeros are valid for these structures, and the handler has the signature that `SA_SIGINFO` asks for.
        unsafe {
            let (sa_sigaction, sa_flags) = (on_tick as *const () as usize, libc::SA_SIGINFO | libc::SA_RESTART);
            let action = libc::sigaction { sa_sigaction, sa_flags, ..std::mem::zeroed() };
            checked(libc::sigaction(libc::SIGPROF, &action, null_mut()))?;
            let mut event: libc::sigevent = std::mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, libc::SIGPROF);
            event.sigev_notify_thread_id = libc::gettid();
            checked(libc::timer_create(libc::CLOCK_THREAD_CPUTIME_ID, &mut event, &mut id))?;
        }
        INBOX.store(Arc::as_ptr(&inbox).cast_mut(), Ordering::SeqCst);
        let timer = Timer { id, process: std::process::id(), started: cpu_time(), _inbox: inbox };
        let schedule = libc::itimerspec { it_interval: INTERVAL, it_value: INTERVAL };
        // SAFETY: the timer has just been made.
        let is_set = unsafe { libc::timer_settime(id, 0, &schedule, null_mut()) } == 0;
        if is_set { Ok(timer) } else { Err(Error::last_os_error()) }
    }

    /// The CPU time since the start, or None in a forked process, to which no timer is passed on.
    pub fn stop(self) -> Option<Duration> {
        (self.process == std::process::id()).then(|| cpu_time() - self.started)
    }
}

/// The handler stays, for a signal that may be on its way.
impl Drop for Timer {
    fn drop(&mut self) {
        INBOX.store(null_mut(), Ordering::SeqCst);
        if self.process == std::process::id() {
            // SAFETY: the timer is this process's, and is not used again.
            unsafe { libc::timer_delete(self.id) };
        }
    }
}
