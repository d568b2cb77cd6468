//! Lists of objects that need work when they die. A young collection looks only at the members added since the last.

use crate::heap::Work;

/// What it costs to judge a member, which is likely to miss the cache.
const MEMBER_WORK: usize = 48;

/// The members are in the order of their adding. A sweep moves its survivors down, which leaves a gap for a while:
///
/// ```text
/// | old | gap | to be judged | added since marking ended |
///       old   next           end
/// ```
pub(crate) struct Generations<T> {
    all: Vec<T>,
    old: usize,
    next: usize,
    end: usize,
}

impl<T> Default for Generations<T> {
    fn default() -> Self {
        Generations { all: Vec::new(), old: 0, next: 0, end: 0 }
    }
}

impl<T: Copy> Generations<T> {
    pub fn push(&mut self, member: T) {
        self.all.push(member);
    }

    pub fn into_vec(mut self) -> Vec<T> {
        self.all.drain(self.old..self.next);
        self.all
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = T> {
        self.all[..self.old].iter().chain(self.young()).copied()
    }

    /// All the members of a list that is never swept in steps.
    pub fn as_slice(&self) -> &[T] {
        debug_assert_eq!(self.old, self.next);
        &self.all
    }

    pub(super) fn young(&self) -> &[T] {
        &self.all[self.next..]
    }

    pub(super) fn size_in_bytes(&self) -> usize {
        self.all.capacity() * size_of::<T>()
    }

    /// Makes every member young, for a full collection to judge.
    pub(super) fn rejuvenate(&mut self) {
        (self.old, self.next, self.end) = (0, 0, 0);
    }

    /// Has the next sweep judge the members that are young now.
    pub(super) fn start_sweep(&mut self) {
        self.end = self.all.len();
    }

    /// Removes the members that are not to be kept, as far as `work` goes. The others become old. Returns whether the
    /// sweep is over.
    #[inline]
    pub(super) fn sweep_some(&mut self, work: &mut Work, mut keep: impl FnMut(T) -> bool) -> bool {
        while self.next < self.end {
            if !work.is_left() {
                return false;
            }
            work.spend(MEMBER_WORK);
            let member = self.all[self.next];
            self.next += 1;
            if keep(member) {
                self.all[self.old] = member;
                self.old += 1;
            }
        }
        if self.old < self.next {
            self.all.drain(self.old..self.next);
            (self.next, self.end) = (self.old, self.old);
            if self.all.capacity() > 8 * self.all.len().max(4096) {
                self.all.shrink_to(self.all.capacity() / 2);
            }
        }
        true
    }
}
