//! A state's limits, and stopping its script from outside. Deadlines and interrupts only set a bit in the poll word, so
//! a running script pays nothing for them.

mod switch;

use std::time::{Duration, Instant};

pub use switch::StopSwitch;

use crate::api::Call;
use crate::error::{Result, Throw};
use crate::heap::Poll;
use crate::state::Vm;
use crate::value::Value;

/// Why a script is being stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    TimeLimit,
    Interrupt,
}

pub const TIME_LIMIT_MESSAGE: &str = "time limit exceeded";

pub(crate) struct Limits {
    switch: StopSwitch,
    /// Where the script was when it noticed that it must stop.
    traceback: Option<Vec<u8>>,
    /// [`TIME_LIMIT_MESSAGE`], made beforehand.
    pub message: Value,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { switch: StopSwitch::default(), traceback: None, message: Value::NIL }
    }
}

impl Vm {
    /// Starts the limits that the options ask for.
    pub(crate) fn start_limits(&mut self) -> Result<()> {
        self.limits.switch.connect(&self.heap.poll);
        self.limits.message = self.new_string(TIME_LIMIT_MESSAGE.as_bytes())?.into();
        self.set_memory_limit(self.options.max_memory);
        self.set_deadline(self.options.timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
        Ok(())
    }

    pub(crate) fn end_limits(&mut self) {
        self.limits.switch.disconnect();
    }

    pub fn set_memory_limit(&mut self, bytes: Option<usize>) {
        self.heap.allocator.limit = bytes.unwrap_or(usize::MAX).min(isize::MAX as usize);
        if bytes.is_some() {
            self.renew_budget();
        }
    }

    /// Replaces the deadline. Once this returns, the old one can no longer stop anything that it has not already.
    pub fn set_deadline(&mut self, deadline: Option<Instant>) {
        self.limits.switch.set_deadline(deadline);
    }

    /// Whether the script has to stop. Work that cannot fail looks at this, and ends as soon as it can.
    #[inline(always)]
    pub fn is_stopping(&self) -> bool {
        self.heap.poll.pending() & Poll::ABORT != 0
    }

    pub fn stop_switch(&self) -> StopSwitch {
        self.limits.switch.clone()
    }

    pub fn stop_reason(&self) -> Option<Stop> {
        self.limits.switch.reason()
    }

    /// Where the script was stopped, if one was.
    pub fn stop_traceback(&self) -> Option<&[u8]> {
        self.limits.traceback.as_deref()
    }

    /// Lets scripts run again, unless they are stopped for a reason that `stands`.
    pub fn clear_stop(&mut self, stands: impl FnOnce(Stop) -> bool) {
        if self.is_stopping() && self.limits.switch.clear(&self.heap.poll, stands) {
            self.limits.traceback = None;
        }
    }

    /// Lets a stopped state run `action`, for no longer than `grace`. The stop then stands as before.
    pub fn despite_stop<T>(&mut self, grace: Duration, action: impl FnOnce(&mut Vm) -> T) -> T {
        let Some(reason) = self.stop_reason() else { return action(self) };
        let traceback = self.limits.traceback.take();
        self.set_deadline(None);
        self.clear_stop(|_| false);
        self.set_deadline(Some(Instant::now() + grace));
        let result = action(self);
        self.set_deadline(None);
        self.clear_stop(|_| false);
        self.limits.switch.stop(reason);
        self.limits.traceback = traceback;
        result
    }

    #[cold]
    pub(crate) fn abort(&mut self) -> Throw {
        if self.limits.traceback.is_none() {
            let call = Call::new(self);
            self.limits.traceback = Some(call.traceback_text(call.thread(), 0));
        }
        let is_late = self.stop_reason() == Some(Stop::TimeLimit);
        self.roots.error_value = if is_late { self.limits.message } else { self.names.interrupted.into() };
        Throw::Abort
    }
}
