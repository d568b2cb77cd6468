//! The timer whose ticks become samples. It runs on the CPU clock of the state's thread.

use std::io::{ErrorKind, Result};
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::time::Duration;

use gibbous_sys::timer::{CpuTimer, Listener, cpu_time};

use super::Inbox;

/// A signal handler has no other way to find the state.
static INBOX: AtomicPtr<Inbox> = AtomicPtr::new(null_mut());

/// How many handlers are using it. The state may have moved to another thread than the one that the timer interrupts.
static POSTING: AtomicUsize = AtomicUsize::new(0);

/// Keeps an inbox alive for as long as [`INBOX`] points to it.
struct Subscription {
    _inbox: Arc<Inbox>,
    process: u32,
}

impl Drop for Subscription {
    fn drop(&mut self) {
        INBOX.store(null_mut(), Ordering::SeqCst);
        // A child of `fork` has none of the other threads to wait for.
        while POSTING.load(Ordering::SeqCst) != 0 && self.process == std::process::id() {
            std::thread::yield_now();
        }
    }
}

// SAFETY: posting to an inbox neither locks nor allocates.
unsafe impl Listener for Subscription {
    fn tick(address: usize, intervals: u32) {
        POSTING.fetch_add(1, Ordering::SeqCst);
        // SAFETY: the pointer is set only while a subscription, and so the inbox and its state, exist.
        unsafe {
            if let Some(inbox) = INBOX.load(Ordering::SeqCst).as_ref() {
                inbox.post(address, intervals);
            }
        }
        POSTING.fetch_sub(1, Ordering::SeqCst);
    }
}

/// It must not outlive the state whose inbox it has.
pub struct Timer {
    _subscription: Subscription,
    timer: CpuTimer,
    started: Duration,
}

impl Timer {
    /// Fails if the process has another. The inbox counts in intervals.
    pub fn start(inbox: Arc<Inbox>, interval: Duration) -> Result<Timer> {
        let own = Arc::as_ptr(&inbox).cast_mut();
        INBOX
            .compare_exchange(null_mut(), own, Ordering::SeqCst, Ordering::SeqCst)
            .map_err(|_| ErrorKind::ResourceBusy)?;
        let (_subscription, started) = (Subscription { _inbox: inbox, process: std::process::id() }, cpu_time());
        Ok(Timer { _subscription, timer: CpuTimer::start::<Subscription>(interval)?, started })
    }

    /// The CPU time since the start, or None in a forked process, to which no timer is passed on.
    pub fn stop(self) -> Option<Duration> {
        self.timer.is_running().then(|| cpu_time().saturating_sub(self.started))
    }
}
