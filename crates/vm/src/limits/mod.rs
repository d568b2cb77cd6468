//! Stopping a script from outside: deadlines and interrupts. Both only set a bit in the poll word, so a running script
//! pays nothing for them. One thread, started by the first deadline, keeps the time for every state in the process.
//!
//! A host may set and clear a deadline around each of a million calls. So a state's entry in the shared schedule stays
//! until it is due, and only then is moved on to whatever the deadline has become.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::api::Call;
use crate::error::{Result, Throw};
use crate::poll::Poll;
use crate::state::Vm;
use crate::value::Value;

/// Why a script is being stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    TimeLimit,
    Interrupt,
}

pub const TIME_LIMIT_MESSAGE: &str = "time limit exceeded";

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
struct Target {
    /// The address of the poll word, or 0 once the state is gone.
    poll: usize,
    reason: Option<Stop>,
    deadline: Option<Instant>,
    /// When the timekeeper will look at this state. It is never after the deadline.
    appointment: Option<Instant>,
}

impl Target {
    fn stop(&mut self, reason: Stop) {
        self.reason.get_or_insert(reason);
        self.request(Poll::ABORT);
    }

    fn request(&self, bits: u32) {
        // SAFETY: a state never moves, and takes its address back under the lock before it is freed.
        if let Some(poll) = unsafe { (self.poll as *const Poll).as_ref() } {
            poll.request(bits);
        }
    }
}

/// Stops a state's scripts from any thread. It may outlive the state.
#[derive(Clone, Default)]
pub struct StopSwitch(Arc<Mutex<Target>>);

impl StopSwitch {
    pub fn stop(&self, reason: Stop) {
        lock(&self.0).stop(reason);
    }

    /// Sets bits of the state's poll word.
    pub fn request(&self, bits: u32) {
        lock(&self.0).request(bits);
    }

    fn key(&self, deadline: Instant) -> (Instant, usize) {
        (deadline, Arc::as_ptr(&self.0) as usize)
    }
}

struct Schedule {
    appointments: BTreeMap<(Instant, usize), StopSwitch>,
    /// When the timekeeper will wake unasked. A later appointment need not wake it.
    alarm: Option<Instant>,
    has_timekeeper: bool,
}

/// Whoever needs both locks takes this before a [`Target`].
static SCHEDULE: Mutex<Schedule> =
    Mutex::new(Schedule { appointments: BTreeMap::new(), alarm: None, has_timekeeper: false });
static EARLIER_DEADLINE: Condvar = Condvar::new();

impl Schedule {
    /// Moves a state's appointment to its deadline, or stops the state if that has passed.
    fn renew(&mut self, switch: &StopSwitch) {
        let mut target = lock(&switch.0);
        target.appointment.take().and_then(|old| self.appointments.remove(&switch.key(old)));
        let Some(deadline) = target.deadline else { return };
        self.has_timekeeper =
            self.has_timekeeper || std::thread::Builder::new().name("gibbous-timer".into()).spawn(keep_time).is_ok();
        // A deadline that nothing can watch counts as passed, so that no script runs without its limit.
        if !self.has_timekeeper || deadline <= Instant::now() {
            return target.stop(Stop::TimeLimit);
        }
        target.appointment = Some(deadline);
        self.appointments.insert(switch.key(deadline), switch.clone());
        if self.alarm.is_none_or(|alarm| deadline < alarm) {
            self.alarm = Some(deadline);
            EARLIER_DEADLINE.notify_one();
        }
    }
}

fn keep_time() {
    let mut schedule = lock(&SCHEDULE);
    loop {
        let now = Instant::now();
        while let Some(due) = schedule.appointments.first_entry().filter(|first| first.key().0 <= now) {
            let switch = due.remove();
            schedule.renew(&switch);
        }
        schedule.alarm = schedule.appointments.first_key_value().map(|(key, _)| key.0);
        schedule = match schedule.alarm {
            Some(at) => EARLIER_DEADLINE.wait_timeout(schedule, at - now).unwrap_or_else(PoisonError::into_inner).0,
            None => EARLIER_DEADLINE.wait(schedule).unwrap_or_else(PoisonError::into_inner),
        };
    }
}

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
        lock(&self.limits.switch.0).poll = &raw const self.heap.poll as usize;
        self.limits.message = self.new_string(TIME_LIMIT_MESSAGE.as_bytes())?.into();
        self.set_memory_limit(self.options.max_memory);
        self.set_deadline(self.options.timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
        Ok(())
    }

    pub(crate) fn end_limits(&mut self) {
        let mut target = lock(&self.limits.switch.0);
        (target.poll, target.deadline) = (0, None);
        if target.appointment.is_some() {
            drop(target);
            lock(&SCHEDULE).renew(&self.limits.switch);
        }
    }

    pub fn set_memory_limit(&mut self, bytes: Option<usize>) {
        self.heap.allocator.limit = bytes.unwrap_or(usize::MAX).min(isize::MAX as usize);
        if bytes.is_some() {
            self.renew_budget();
        }
    }

    /// Replaces the deadline. Once this returns, the old one can no longer stop anything that it has not already.
    pub fn set_deadline(&mut self, deadline: Option<Instant>) {
        let mut target = lock(&self.limits.switch.0);
        target.deadline = deadline;
        if deadline.is_some_and(|deadline| target.appointment.is_none_or(|appointment| deadline < appointment)) {
            drop(target);
            lock(&SCHEDULE).renew(&self.limits.switch);
        }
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
        lock(&self.limits.switch.0).reason
    }

    /// Where the script was stopped, if one was.
    pub fn stop_traceback(&self) -> Option<&[u8]> {
        self.limits.traceback.as_deref()
    }

    /// Lets scripts run again, unless they are stopped for a reason that `stands`.
    pub fn clear_stop(&mut self, stands: impl FnOnce(Stop) -> bool) {
        if !self.is_stopping() {
            return;
        }
        let mut target = lock(&self.limits.switch.0);
        if !target.reason.is_some_and(stands) {
            (target.reason, self.limits.traceback) = (None, None);
            self.heap.poll.take(Poll::ABORT);
        }
    }

    #[cold]
    pub(crate) fn abort(&mut self) -> Throw {
        if self.limits.traceback.is_none() {
            let call = Call::new(self);
            self.limits.traceback = Some(call.traceback_text(call.thread(), 0));
        }
        let is_late = self.stop_reason() == Some(Stop::TimeLimit);
        self.error_value = if is_late { self.limits.message } else { self.names.interrupted.into() };
        Throw::Abort
    }
}
