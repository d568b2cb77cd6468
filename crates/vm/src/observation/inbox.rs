//! The ticks of a timer, from its signal to the next place at which the stack can be walked.
//!
//! The signal interrupts the thread that empties the inbox, so posting takes no lock and allocates nothing.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicUsize};

use crate::heap::Poll;

/// Ticks pile up only while one native function runs. Past this many, new ones are merged into old ones.
const CAPACITY: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Activity {
    Running,
    Collecting,
    Compiling,
}

pub(super) struct Tick {
    /// The program counter.
    pub address: usize,
    pub milliseconds: u32,
    pub activity: Activity,
}

#[derive(Default)]
struct Entry {
    address: AtomicUsize,
    milliseconds: AtomicU32,
    activity: AtomicU8,
}

pub struct Inbox {
    /// The address of the state's poll word.
    poll: usize,
    /// The bit that a tick sets there.
    request: u64,
    activity: AtomicU8,
    entries: Box<[Entry]>,
    posted: AtomicUsize,
    taken: AtomicUsize,
    merged: AtomicUsize,
}

impl Inbox {
    /// An inbox for the state that has this poll word.
    pub fn new(poll: &Poll) -> Inbox {
        Inbox::requesting(poll, Poll::SAMPLE)
    }

    pub(super) fn requesting(poll: &Poll, request: u64) -> Inbox {
        let (activity, posted, taken, merged) = Default::default();
        let entries = std::iter::repeat_with(Entry::default).take(CAPACITY).collect();
        Inbox { poll: std::ptr::from_ref(poll) as usize, request, activity, entries, posted, taken, merged }
    }

    pub(super) fn set_activity(&self, activity: Activity) {
        self.activity.store(activity as u8, SeqCst);
    }

    /// Notes that the state's thread was at `address`, having run for this long since the last tick.
    ///
    /// # Safety
    /// The state must still exist.
    pub unsafe fn post(&self, address: usize, milliseconds: u32) {
        let is_full = self.posted.load(SeqCst) - self.taken.load(SeqCst) == CAPACITY;
        let entry = &self.entries[if is_full { &self.merged } else { &self.posted }.fetch_add(1, SeqCst) % CAPACITY];
        entry.address.store(address, SeqCst);
        entry.activity.store(self.activity.load(SeqCst), SeqCst);
        entry.milliseconds.fetch_add(milliseconds, SeqCst);
        // SAFETY: a state never moves.
        unsafe { &*(self.poll as *const Poll) }.request(self.request);
    }

    pub(super) fn take(&self) -> Option<Tick> {
        let taken = Some(self.taken.load(SeqCst)).filter(|&taken| taken != self.posted.load(SeqCst))?;
        let entry = &self.entries[taken % CAPACITY];
        let activity =
            [Activity::Running, Activity::Collecting, Activity::Compiling][usize::from(entry.activity.load(SeqCst))];
        let tick =
            Tick { address: entry.address.load(SeqCst), milliseconds: entry.milliseconds.swap(0, SeqCst), activity };
        self.taken.store(taken + 1, SeqCst);
        Some(tick)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_inbox_loses_no_time() {
        let poll = Poll::default();
        let inbox = Inbox::new(&poll);
        for count in [3, 3 * CAPACITY + 5, 1] {
            // SAFETY: the poll word is alive.
            (0..count).for_each(|address| unsafe { inbox.post(address, 4) });
            let times: Vec<_> = std::iter::from_fn(|| inbox.take()).map(|tick| tick.milliseconds as usize).collect();
            assert_eq!((times.len(), times.iter().sum()), (count.min(CAPACITY), 4 * count));
            assert!(poll.take(Poll::SAMPLE));
        }
    }
}
