//! The CPU clock of a thread, and a timer that interrupts the thread by it.
//!
//! The timer does not tick while its thread waits. Linux raises such a timer's signal only on the way back to user code:
//! no system call is cut short, not even one that cannot restart. In return, it ticks no faster than the kernel does,
//! and each signal says how many intervals it stands for.

use std::ffi::c_int;
use std::io::Result;
use std::ptr::null_mut;
use std::time::Duration;

use crate::errno::checked;

/// The CPU time that this thread has used.
pub fn cpu_time() -> Duration {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

/// What a timer calls.
///
/// # Safety
/// `tick` runs in a signal handler, so it must neither lock nor allocate. It may run once after the timer is dropped.
pub unsafe trait Listener {
    /// The thread was interrupted at `address`, so many intervals after the last tick.
    fn tick(address: usize, intervals: u32);
}

/// All timers share one signal, so a process can have just one listener at a time.
pub struct CpuTimer {
    id: libc::timer_t,
    process: u32,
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

extern "C" fn on_signal<L: Listener>(_: c_int, expiry: &Expiry, context: &libc::ucontext_t) {
    if expiry.code == libc::SI_TIMER {
        L::tick(program_counter(context), 1 + expiry.overrun as u32);
    }
}

impl CpuTimer {
    /// Starts to interrupt the calling thread.
    pub fn start<L: Listener>(interval: Duration) -> Result<CpuTimer> {
        let mut id = null_mut();
        // SAFETY: zeros are valid for these structures, and the handler has the signature that `SA_SIGINFO` asks for.
        unsafe {
            let (sa_sigaction, sa_flags) = (on_signal::<L> as *const () as usize, libc::SA_SIGINFO | libc::SA_RESTART);
            let action = libc::sigaction { sa_sigaction, sa_flags, ..std::mem::zeroed() };
            checked(libc::sigaction(libc::SIGPROF, &action, null_mut()))?;
            let mut event: libc::sigevent = std::mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, libc::SIGPROF);
            event.sigev_notify_thread_id = libc::gettid();
            checked(libc::timer_create(libc::CLOCK_THREAD_CPUTIME_ID, &mut event, &mut id))?;
        }
        let timer = CpuTimer { id, process: std::process::id() };
        let interval = libc::timespec { tv_sec: interval.as_secs() as _, tv_nsec: interval.subsec_nanos().into() };
        let schedule = libc::itimerspec { it_interval: interval, it_value: interval };
        // SAFETY: the timer has just been made.
        checked(unsafe { libc::timer_settime(id, 0, &schedule, null_mut()) }).map(|()| timer)
    }

    /// False in a child of `fork`, to which no timer is passed on.
    pub fn is_running(&self) -> bool {
        self.process == std::process::id()
    }
}

/// The handler stays, for a signal that may be on its way.
impl Drop for CpuTimer {
    fn drop(&mut self) {
        if self.is_running() {
            // SAFETY: the timer is this process's, and is not used again.
            unsafe { libc::timer_delete(self.id) };
        }
    }
}
