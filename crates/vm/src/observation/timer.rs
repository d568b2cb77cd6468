//! The timer whose ticks become samples. It runs on the CPU clock of the state's thread.

use std::io::{ErrorKind, Result};
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::time::Duration;

use gibbous_sys::timer::{CpuTimer, Listener, cpu_time};

use super::Inbox;

/// A signal handler has no other way to find the state.
static INBOX: AtomicPtr<Inbox> = AtomicPtr::new(null_mut());

/// Keeps an inbox alive for as long as [`INBOX`] points to it.
struct Subscription {
    _inbox: Arc<Inbox>,
}

impl Drop for Subscription {
    fn drop(&mut self) {
        INBOX.store(null_mut(), Ordering::SeqCst);
    }
}

// SAFETY: posting to an inbox neither locks nor allocates.
unsafe impl Listener for Subscription {
    fn tick(address: usize, intervals: u32) {
        // SAFETY: the pointer is set only while a subscription, and so the inbox and its state, exist.
        unsafe {
            if let Some(inbox) = INBOX.load(Ordering::SeqCst).as_ref() {
                inbox.post(address, intervals);
            }
        }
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
        let (_subscription, started) = (Subscription { _inbox: inbox }, cpu_time());
        Ok(Timer { _subscription, timer: CpuTimer::start::<Subscription>(interval)?, started })
    }

    /// The CPU time since the start, or None in a forked process, to which no timer is passed on.
    pub fn stop(self) -> Option<Duration> {
        self.timer.is_running().then(|| cpu_time() - self.started)
    }
}
