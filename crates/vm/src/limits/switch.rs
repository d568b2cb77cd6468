//! The part of a state that other threads may touch, and the one thread that keeps the time for every state in the
//! process. That thread is started by the first deadline, and again in a child of `fork`.
//!
//! A host may set and clear a deadline around each of a million calls. So a state's entry in the shared schedule stays
//! until it is due, and only then is moved on to whatever the deadline has become.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::time::Instant;

use gibbous_sys::threads::{ForkHandlers, on_fork, spawn_background};

use super::Stop;
use crate::heap::Poll;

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

    fn request(&self, bits: u64) {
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
    pub(crate) fn request(&self, bits: u64) {
        lock(&self.0).request(bits);
    }

    pub(super) fn connect(&self, poll: &Poll) {
        lock(&self.0).poll = std::ptr::from_ref(poll) as usize;
    }

    /// Forgets the state, which is about to be freed.
    pub(super) fn disconnect(&self) {
        let mut target = lock(&self.0);
        (target.poll, target.deadline) = (0, None);
        if target.appointment.is_some() {
            drop(target);
            schedule().renew(self);
        }
    }

    #[inline]
    pub(super) fn set_deadline(&self, deadline: Option<Instant>) {
        let mut target = lock(&self.0);
        target.deadline = deadline;
        if deadline.is_some_and(|deadline| target.appointment.is_none_or(|appointment| deadline < appointment)) {
            drop(target);
            schedule().renew(self);
        }
    }

    pub(super) fn reason(&self) -> Option<Stop> {
        lock(&self.0).reason
    }

    /// Takes a stop back from `poll`, the state's own word, unless its reason `stands`. Tells whether it did.
    pub(super) fn clear(&self, poll: &Poll, stands: impl FnOnce(Stop) -> bool) -> bool {
        let mut target = lock(&self.0);
        let is_over = !target.reason.is_some_and(stands);
        if is_over {
            target.reason = None;
            poll.take(Poll::ABORT);
        }
        is_over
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

thread_local! {
    /// Held by a thread while it forks, so that the child gets a schedule that nobody is changing.
    static FORKING: Cell<Option<MutexGuard<'static, Schedule>>> = const { Cell::new(None) };
}

fn schedule() -> MutexGuard<'static, Schedule> {
    static FORK_HANDLERS: Once = Once::new();
    FORK_HANDLERS.call_once(|| on_fork(ForkHandlers { before: before_fork, in_parent, in_child }));
    lock(&SCHEDULE)
}

extern "C" fn before_fork() {
    FORKING.try_with(|held| held.set(Some(lock(&SCHEDULE)))).ok();
}

extern "C" fn in_parent() {
    FORKING.try_with(Cell::take).ok();
}

/// Only the thread that forked is left. A new timekeeper starts at once if a deadline is still to be kept.
extern "C" fn in_child() {
    let Ok(Some(mut schedule)) = FORKING.try_with(Cell::take) else { return };
    (schedule.has_timekeeper, schedule.alarm) = (false, None);
    for switch in std::mem::take(&mut schedule.appointments).into_values() {
        // A state that another thread had locked is one that the child cannot use.
        if switch.0.try_lock().is_ok() {
            schedule.renew(&switch);
        }
    }
}

impl Schedule {
    /// Moves a state's appointment to its deadline, or stops the state if that has passed.
    fn renew(&mut self, switch: &StopSwitch) {
        let mut target = lock(&switch.0);
        target.appointment.take().and_then(|old| self.appointments.remove(&switch.key(old)));
        let Some(deadline) = target.deadline else { return };
        self.has_timekeeper = self.has_timekeeper || spawn_background("gibbous-timer", keep_time).is_ok();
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
