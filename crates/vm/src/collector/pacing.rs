//! When to collect, and how much to do at once. Allocation spends a budget; when that is gone, the next safepoint runs
//! a young collection or a step of a full one, and sets a new budget.
//!
//! An object with a finalizer is an *owner*: it may hold a file or megabytes outside the heap, which nothing here can
//! see. So while there are new owners, collections come at least as often as on PUC Lua, where one follows each time
//! the program has allocated as much again as is live. That keeps as few of them waiting.

use super::parameters::percent;
use super::{Collector, CollectorMode, KB, Phase};
use crate::heap::Gc;
use crate::poll::Poll;
use crate::state::Vm;

/// The young generation grows from this, which fits in a core's cache, while too much of it survives.
pub(super) const SMALLEST_NURSERY: usize = 512 * KB;
const LARGEST_NURSERY: usize = 8192 * KB;
/// It grows no further once this much survives, which is what a young collection takes time for.
const MOST_SURVIVORS: usize = 3072 * KB;
/// The least budget, however the parameters are set and however near the limit is.
const SMALLEST_BUDGET: usize = 8 * KB;
/// The bytes that a step marks for each one allocated: more shortens the collection, and so the heap's growth, but
/// lengthens pauses.
const MARKING_SPEED: usize = 8;
/// What an owner counts for beyond its size.
const OWNER_BYTES: usize = 128;
/// So many may grow old just for being in use at a young collection.
const FEW_OWNERS: usize = 16;

impl Collector {
    /// How much the old generation may grow before the next full collection.
    pub(super) fn allowance(&self) -> usize {
        percent(self.baseline, self.parameters.growth(self.mode))
    }

    /// What is left of that while owners wait. All that is allocated counts in incremental mode, where only a full
    /// collection runs finalizers, and in the other once more owners have grown old than a young collection finds.
    fn left_for_owners(&self) -> usize {
        let are_many = self.mode == CollectorMode::Incremental || self.waiting_owners > FEW_OWNERS + self.young_owners;
        let allocated = if are_many { self.allocated_since_full } else { 0 };
        self.allowance().saturating_sub(allocated + self.waiting_owners * OWNER_BYTES)
    }

    fn step_work(&self) -> usize {
        self.parameters.work(4 * self.parameters.step_bytes(), MARKING_SPEED)
    }

    /// Sizes the nursery by how many of the bytes that were allocated in it have survived.
    pub(super) fn note_young_collection(&mut self, allocated: usize, survived: usize) {
        self.allocated_since_full += allocated;
        if survived > allocated / 16 {
            let bounded_by_pause = MOST_SURVIVORS / 16 * (allocated * 16 / survived).max(16);
            self.nursery = (self.nursery * 2).min(LARGEST_NURSERY).min(bounded_by_pause);
        } else if survived < allocated / 256 {
            self.nursery = (self.nursery / 8 * 7).max(SMALLEST_NURSERY);
        }
    }
}

impl Vm {
    /// Notes memory outside the heap that only a full collection can free. Enough of it brings one on, however little
    /// the program allocates.
    pub(crate) fn grow_metadata(&mut self, bytes: usize) {
        let collector = &mut self.collector;
        collector.metadata_growth += bytes;
        if collector.metadata_growth > collector.baseline + collector.allowance() + 1024 * KB {
            self.heap.poll.request(Poll::COLLECT);
        }
    }

    /// Brings the next collection nearer for a new owner.
    pub(super) fn pace_for_owner(&mut self) {
        let collector = &mut self.collector;
        let mut budget = self.heap.budget.max(0) as usize;
        if collector.phase == Phase::Idle && collector.finalizable.young().is_empty() {
            let left = match collector.mode {
                CollectorMode::Incremental => collector.left_for_owners(),
                CollectorMode::Generational => percent(collector.baseline, collector.parameters.minor_multiplier),
            };
            budget = budget.min(left.saturating_sub(self.heap.young_bytes()).max(SMALLEST_BUDGET));
        }
        if budget > OWNER_BYTES {
            self.heap.set_budget(budget - OWNER_BYTES);
        } else {
            self.heap.poll.request(Poll::COLLECT);
        }
    }

    /// Does the work that allocation has made due.
    pub(crate) fn collect_as_paced(&mut self) {
        if self.collector.is_stopped || self.collector.is_finalizing {
            return self.renew_budget();
        }
        self.timed(|vm| {
            if vm.collector.owes_full_cycle {
                return vm.run_full_cycle();
            }
            let debt = vm.heap.budget.min(0).unsigned_abs();
            if vm.collector.phase != Phase::Idle {
                let work = if vm.options.stress.gc { vm.heap.bytes_in_use() / 3 } else { vm.collector.step_work() };
                return vm.advance_full_cycle(work + debt.saturating_mul(4));
            }
            vm.collect_young();
            if !vm.wants_full_cycle() {
                // The young collection was enough.
            } else if vm.heap.untouched() < vm.heap.marked / 4 {
                // While a collection marks in steps, the program can have only cells of empty blocks.
                vm.run_full_cycle();
            } else {
                vm.start_full_cycle();
                vm.advance_full_cycle(if vm.options.stress.gc { KB } else { vm.collector.step_work() });
            }
        });
        self.trim_stacks(self.current);
        self.renew_budget();
    }

    /// For when a memory error is caught: what the dropped frames held is old by now, and not every allocation can
    /// collect for itself.
    pub(crate) fn request_full_cycle(&mut self) {
        self.collector.owes_full_cycle = true;
        self.heap.poll.request(Poll::COLLECT);
    }

    pub(crate) fn renew_budget(&mut self) {
        let budget = self.next_budget();
        self.heap.set_budget(budget);
        self.heap.poll.take(Poll::COLLECT);
    }

    /// Makes new parameters count at once, if they bring the next collection nearer.
    pub(crate) fn tighten_budget(&mut self) {
        let budget = self.next_budget();
        if self.heap.budget > budget as isize {
            self.heap.set_budget(budget);
        }
    }

    fn next_budget(&mut self) -> usize {
        let collector = &self.collector;
        let budget = match collector.phase {
            _ if self.options.stress.gc => self.heap.marked / 256 + self.random.usize(..256),
            Phase::Idle => {
                let mut nursery = percent(collector.nursery, collector.parameters.nursery(collector.mode));
                if collector.waiting_owners > 0 && collector.mode == CollectorMode::Incremental {
                    nursery = nursery.min(collector.left_for_owners());
                }
                // Every young collection scans the running stack.
                let stack = if self.current == Gc::DANGLING { 0 } else { self.current.stack_size as usize };
                nursery.min(LARGEST_NURSERY).max(32 * stack).max(SMALLEST_BUDGET)
            }
            Phase::Marking | Phase::Sweeping => collector.parameters.step_allocation(),
        };
        let headroom = self.heap.usable().saturating_sub(self.heap.bytes_in_use());
        budget.min((headroom / 4).max(SMALLEST_BUDGET))
    }

    fn wants_full_cycle(&mut self) -> bool {
        let collector = &self.collector;
        let growth = collector.parameters.growth(collector.mode);
        let threshold = collector.baseline + percent(collector.baseline.max(256 * KB), growth.max(5));
        let nearly_full = collector.baseline + self.heap.usable().saturating_sub(collector.baseline) / 3 * 2;
        // Old objects may die though nothing is promoted, and their finalizers should not wait for ever.
        self.heap.marked + collector.metadata_growth > threshold.min(nearly_full)
            || collector.allocated_since_full > 64 * (collector.baseline + 512 * KB)
            || collector.waiting_owners > 0 && collector.left_for_owners() < SMALLEST_BUDGET
            || (self.options.stress.gc || self.options.stress.alloc) && self.random.u8(..16) == 0
    }
}
