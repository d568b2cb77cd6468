//! When to collect, and how much to do at once. Allocation spends a budget; when that is gone, the next safepoint runs
//! a step of a collection, and sets a new budget.
//!
//! An object with a finalizer is an *owner*: it may hold a file or megabytes outside the heap, which nothing here can
//! see. So while there are new owners, collections come at least as often as on PUC Lua, where one follows each time
//! the program has allocated as much again as is live. That keeps as few of them waiting.

use super::parameters::percent;
use super::{Collector, CollectorMode, KB, Phase};
use crate::heap::{Gc, Poll};
use crate::state::Vm;

/// The young generation grows from this, which fits in a core's cache, while too much of it survives.
const SMALLEST_NURSERY: usize = 512 * KB;
const LARGEST_NURSERY: usize = 8192 * KB;
/// It grows no further once this much survives, which is what a young collection takes time for.
const MOST_SURVIVORS: usize = 3072 * KB;
/// Beyond those two it may borrow this much of the room that the old generation is allowed, and has yet to use. The heap
/// gets no larger, and what lives for a few megabytes of allocation dies young, without ever being marked.
const MOST_BORROWED: usize = 24 * 1024 * KB;
/// The least budget, however the parameters are set and however near the limit is.
const SMALLEST_BUDGET: usize = 8 * KB;
/// The bytes that a step marks for each one allocated: more shortens the collection, and so the heap's growth, but
/// lengthens pauses.
const MARKING_SPEED: usize = 8;
/// The work in a step of a young collection, and the most that a step does toward a debt. It takes a millisecond or so.
const LONG_STEP: usize = 1024 * KB;
/// What a state starts with.
const FIRST_NURSERY: usize = 4 * KB;
/// A state that has allocated no more than this in its life has earned no larger nursery by that.
const LIGHT_USE: usize = 4096 * KB;
/// What an owner counts for beyond its size.
const OWNER_BYTES: usize = 128;
/// So many may grow old just for being in use at a young collection.
const FEW_OWNERS: usize = 16;

pub(super) struct Nursery {
    size: usize,
    /// Too much survives, though it is as large as it may be.
    is_outgrown: bool,
    /// A host may keep thousands of states that do little. So a state starts with a tiny nursery, and earns a larger one
    /// by keeping or by allocating much.
    earned: usize,
    allocated_ever: usize,
}

impl Default for Nursery {
    fn default() -> Nursery {
        Nursery { size: SMALLEST_NURSERY, is_outgrown: false, earned: FIRST_NURSERY, allocated_ever: 0 }
    }
}

impl Collector {
    pub(super) fn nursery(&self) -> usize {
        if self.nursery.earned < SMALLEST_NURSERY { self.nursery.earned } else { self.nursery.size }
    }

    /// For a state that has its process to itself, and so need not start small.
    pub fn grant_whole_nursery(&mut self) {
        self.nursery.earned = SMALLEST_NURSERY;
    }

    /// A program that asks for a collection is watching its size, so it has to earn the whole nursery again.
    pub(super) fn fit_nursery_to_heap(&mut self) {
        (self.nursery.earned, self.nursery.allocated_ever) = (FIRST_NURSERY.max(2 * self.baseline), 0);
    }

    /// The bytes of empty blocks that the program is likely to want before the next full collection.
    pub(super) fn useful_spare(&self) -> usize {
        self.baseline + self.nursery() + 2 * self.nursery().min(SMALLEST_NURSERY)
    }

    /// How much the old generation may grow before the next full collection.
    pub(super) fn allowance(&self) -> usize {
        percent(self.baseline, self.parameters.growth(self.mode()))
    }

    /// What is left of that while owners wait. All that is allocated counts in incremental mode, where only a full
    /// collection runs finalizers, and in the other once more owners have grown old than a young collection finds.
    fn left_for_owners(&self) -> usize {
        let are_many =
            self.mode() == CollectorMode::Incremental || self.waiting_owners > FEW_OWNERS + self.young_owners;
        let allocated = if are_many { self.allocated_since_full } else { 0 };
        self.allowance().saturating_sub(allocated + self.waiting_owners * OWNER_BYTES)
    }

    pub(super) fn step_work(&self) -> usize {
        self.parameters.work(4 * self.parameters.step_bytes(), MARKING_SPEED)
    }

    /// Ends the major mode, unless this full collection has found that most of what the program allocates stays alive.
    pub(super) fn note_full_collection(&mut self, marked: usize) {
        let freed = self.in_use_before.saturating_sub(marked) + self.freed_since_full;
        let added = (marked + freed).saturating_sub(self.baseline);
        self.is_major &= freed <= percent(added, self.parameters.least_freed);
        (self.baseline, self.freed_since_full) = (marked, 0);
    }

    /// Sizes the nursery by how many of the bytes that were allocated in it have survived.
    pub(super) fn note_young_collection(&mut self, in_use: usize, marked: usize) {
        let [allocated, survived] = [in_use, marked].map(|bytes| bytes.saturating_sub(self.marked_before));
        let nursery = &mut self.nursery;
        self.allocated_since_full += allocated;
        self.freed_since_full += allocated.saturating_sub(survived);
        nursery.is_outgrown &= survived > allocated / 64;
        if nursery.earned < SMALLEST_NURSERY {
            nursery.allocated_ever += allocated;
            let by_allocating = nursery.allocated_ever.saturating_sub(LIGHT_USE) / 64;
            nursery.earned = nursery.earned.max(marked / 4).max(by_allocating);
        } else if survived > allocated / 16 {
            let bounded_by_pause = MOST_SURVIVORS / 16 * (allocated * 16 / survived).max(16);
            let largest = LARGEST_NURSERY.min(bounded_by_pause);
            nursery.is_outgrown |= nursery.size >= largest;
            nursery.size = (nursery.size * 2).min(largest);
        } else if survived < allocated / 256 {
            nursery.size = (nursery.size / 8 * 7).max(SMALLEST_NURSERY);
        }
    }
}

impl Vm {
    /// Notes memory outside the heap that only a full collection can free. Enough of it brings one on, however little
    /// the program allocates.
    pub(crate) fn grow_metadata(&mut self, bytes: usize) {
        let collector = &mut self.collector;
        collector.metadata_growth += bytes;
        if collector.metadata_growth > collector.allowance() + 1024 * KB {
            self.heap.poll.request(Poll::COLLECT);
        }
    }

    /// Brings the next collection nearer for a new owner.
    pub(super) fn pace_for_owner(&mut self) {
        let collector = &mut self.collector;
        let mut budget = self.heap.budget.max(0) as usize;
        // Before the first collection, the young owners are the standard files.
        let is_first = !std::mem::replace(&mut collector.has_new_owners, true) || collector.collections == 0;
        if collector.phase == Phase::Idle && is_first {
            let left = match collector.mode() {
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

    /// Lets a collection go on while the program fills `bytes` of a large buffer, and perhaps allocates nothing.
    #[inline]
    pub(crate) fn pace_for_filling(&mut self, bytes: usize) {
        if self.collector.phase != Phase::Idle {
            self.heap.take_toll(bytes);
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
            let overrun = vm.heap.budget.min(0).unsigned_abs();
            let work = vm.work_due(overrun);
            if vm.collector.phase == Phase::Idle {
                vm.start_young_cycle();
            }
            vm.take_step(work, overrun);
            if vm.collector.is_full || vm.collector.phase != Phase::Idle || !vm.wants_full_cycle() {
                return;
            }
            vm.enter_major_mode_if_due();
            if vm.heap.untouched() < vm.heap.marked / 4 {
                // While a full collection marks in steps, the program can have only cells of empty blocks.
                vm.run_full_cycle();
            } else {
                vm.collector.stepped_cycles = 0;
                vm.start_full_cycle();
                let work = vm.collector.step_work().max(overrun.min(LONG_STEP));
                vm.take_step(if vm.options.stress.gc { KB } else { work }, overrun);
            }
        });
        self.trim_stacks(self.current);
        self.renew_budget();
    }

    /// Does `work`, and then frees large allocations about as fast as they are made.
    fn take_step(&mut self, work: usize, overrun: usize) {
        self.advance_cycle(work);
        if self.collector.phase == Phase::Sweeping {
            self.advance_cycle(overrun / 4);
        }
    }

    /// The work of the next step, for which the program has allocated `overrun` bytes beyond its budget.
    fn work_due(&mut self, overrun: usize) -> usize {
        let (collector, in_use) = (&mut self.collector, self.heap.bytes_in_use());
        let usual = match collector.is_in_full_cycle() {
            // Stress is to stop collections in every phase, without making them take long.
            true if self.options.stress.gc => 1 + self.random.usize(..=in_use / 2) / self.random.usize(1..32),
            false if self.options.stress.gc => 1 << self.random.u32(6..24),
            true => collector.step_work(),
            false => collector.step_work().max(LONG_STEP),
        };
        if collector.phase == Phase::Idle {
            return usual;
        }
        // Large allocations are paid for over many steps, unless the heap is running away. One stack or table that keeps
        // doubling is not that: all its growth comes to less than twice the last.
        collector.largest_overrun = collector.largest_overrun.max(overrun);
        collector.debt = collector.debt.saturating_add(overrun.saturating_mul(4));
        let is_far_behind = self.heap.allocator.held() > collector.held_before / 8 * 9 + 2 * collector.largest_overrun;
        let paid = if is_far_behind && overrun > 0 { collector.debt.min(4 * overrun) } else { 0 };
        let paid = paid.max(collector.debt.min(LONG_STEP.saturating_sub(usual)));
        collector.debt -= paid;
        usual.saturating_add(paid).saturating_add(self.work_to_catch_up())
    }

    /// A program can keep undoing work, as by shifting a list that is being scanned, and a tiny step may be used up by
    /// the running stack. Steps then grow by this much until one wins.
    pub(super) fn work_to_catch_up(&self) -> usize {
        let undone = self.collector.work_done.saturating_sub(8 * self.collector.held_before);
        if self.heap.is_tracing { undone / 4 } else { 0 }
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
        let list_bytes = self.collector.size_of_lists()
            + self.heap.gray.size_in_bytes()
            + self.strings.size_of_lists()
            + self.shared_metatables.size_in_bytes();
        self.heap.allocator.footprint += list_bytes;
        self.heap.allocator.footprint -= std::mem::replace(&mut self.collector.list_bytes, list_bytes);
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
            Phase::Idle if !collector.has_backlog => {
                let mut nursery = percent(collector.nursery(), collector.parameters.nursery(collector.mode()));
                nursery = nursery.max(2 * collector.widest_frame).min(LARGEST_NURSERY) + self.borrowed_room();
                if collector.waiting_owners > 0 && collector.mode() == CollectorMode::Incremental {
                    nursery = nursery.min(collector.left_for_owners());
                }
                // Every young collection scans the top of the running stack.
                let stack = if self.current == Gc::DANGLING { 0 } else { self.current.stack_size as usize };
                nursery.max(32 * stack.min(16 * KB)).max(SMALLEST_BUDGET.min(collector.nursery()))
            }
            _ => collector.parameters.step_allocation().min(collector.nursery()),
        };
        // What is held is quicker to find than what is in use, and most states are far from any limit.
        if self.heap.allocator.held() + 4 * budget < self.heap.usable() {
            return budget;
        }
        let headroom = self.heap.usable().saturating_sub(self.heap.bytes_in_use());
        budget.min((headroom / 4).max(SMALLEST_BUDGET))
    }

    fn borrowed_room(&self) -> usize {
        let Nursery { is_outgrown, earned, .. } = self.collector.nursery;
        let unused = self.old_limit().saturating_sub(self.heap.marked);
        if is_outgrown && earned >= SMALLEST_NURSERY { unused.min(MOST_BORROWED) } else { 0 }
    }

    /// The size at which the old generation has outgrown its allowance.
    fn old_limit(&self) -> usize {
        let collector = &self.collector;
        // The old generation of a small state, too, grows by no more than it has earned.
        let room = match collector.nursery() {
            small @ ..SMALLEST_NURSERY => small.min(collector.baseline.max(256 * KB)),
            _ => collector.baseline.max(256 * KB),
        };
        collector.baseline + percent(room, collector.parameters.growth(collector.mode()).max(5))
    }

    pub(super) fn enter_major_mode_if_due(&mut self) {
        let may_enter = self.options.dialect.runtime.has_major_mode && !self.collector.is_in_full_cycle();
        if may_enter && self.collector.mode() == CollectorMode::Generational && self.heap.marked > self.old_limit() {
            self.collector.is_major = true;
        }
    }

    pub(super) fn wants_full_cycle(&mut self) -> bool {
        let collector = &self.collector;
        // The objects that wait for their finalizers would all have to be marked.
        if collector.has_backlog {
            return false;
        }
        // A collection in steps has to start while there is room for the program to go on. With little room it is done
        // all at once, and the later the better.
        let free = self.heap.usable().saturating_sub(collector.baseline);
        let nearly_full =
            collector.baseline + if free < collector.baseline / 2 { free / 16 * 15 } else { free / 3 * 2 };
        // The limit is only an estimate. Past it, a collection for every few objects would take almost for ever to fail.
        let nearly_full = nearly_full.max(collector.baseline + collector.baseline / 32);
        // Old objects may die though nothing is promoted, and their finalizers should not wait for ever.
        // A nursery that borrows is of little use once most of the room has gone.
        let lent = if collector.nursery.is_outgrown { collector.allowance().min(MOST_BORROWED) / 4 } else { 0 };
        self.heap.marked + collector.metadata_growth > (self.old_limit() - lent).min(nearly_full)
            || collector.allocated_since_full > 64 * (collector.baseline + 512 * KB)
            || collector.waiting_owners > 0 && collector.left_for_owners() < SMALLEST_BUDGET
            || (self.options.stress.gc || self.options.stress.alloc) && self.random.u8(..16) == 0
    }
}
