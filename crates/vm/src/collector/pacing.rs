//! When to collect, and how much to do at once. Allocation spends a budget; when that is gone, the next safepoint runs
//! a young collection or a step of a full one, and sets a new budget.

use super::{Collector, KB, Phase};
use crate::heap::Gc;
use crate::poll::Poll;
use crate::state::Vm;

/// The young generation grows from this, which fits in a core's cache, while too much of it survives.
pub(super) const SMALLEST_NURSERY: usize = 512 * KB;
const LARGEST_NURSERY: usize = 8192 * KB;
/// It grows no further once this much survives, which is what a young collection takes time for.
const MOST_SURVIVORS: usize = 3072 * KB;
/// The bytes allocated between the steps of a full collection.
const STEP_ALLOCATION: usize = 32 * KB;
/// The bytes marked in one step: more shortens the collection, and so the heap's growth, but lengthens pauses.
pub(super) const STEP_WORK: usize = 256 * KB;

impl Collector {
    /// The size of the old generation at which `pause` has the next full collection start.
    fn paused_size(&self) -> usize {
        self.baseline / 100 * self.pause.max(110) as usize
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
        if collector.metadata_growth > collector.paused_size() + 1024 * KB {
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
                let work = if vm.options.stress.gc { vm.heap.bytes_in_use() / 3 } else { STEP_WORK };
                return vm.advance_full_cycle(work + debt.saturating_mul(4));
            }
            vm.collect_young();
            if vm.wants_full_cycle() {
                vm.start_full_cycle();
                vm.advance_full_cycle(if vm.options.stress.gc { KB } else { STEP_WORK });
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
        let budget = match self.collector.phase {
            _ if self.options.stress.gc => self.heap.marked / 256 + self.random.usize(..256),
            // Every young collection scans the running stack.
            Phase::Idle if self.current != Gc::DANGLING => {
                self.collector.nursery.max(32 * self.current.stack_size as usize)
            }
            Phase::Idle => self.collector.nursery,
            Phase::Marking | Phase::Sweeping => STEP_ALLOCATION,
        };
        let headroom = self.heap.allocator.limit.saturating_sub(self.heap.bytes_in_use());
        self.heap.set_budget(budget.min((headroom / 4).max(16 * KB)));
        self.heap.poll.take(Poll::COLLECT);
    }

    fn wants_full_cycle(&mut self) -> bool {
        let collector = &self.collector;
        let threshold = collector.paused_size().max(collector.baseline + 256 * KB);
        let nearly_full = collector.baseline + self.heap.allocator.limit.saturating_sub(collector.baseline) / 2;
        // Old objects may die though nothing is promoted, and their finalizers should not wait for ever.
        self.heap.marked + collector.metadata_growth > threshold.min(nearly_full)
            || collector.allocated_since_full > 64 * (collector.baseline + 512 * KB)
            || collector.has_deferred_finalizers && collector.baseline + collector.allocated_since_full > threshold
            || (self.options.stress.gc || self.options.stress.alloc) && self.random.u8(..16) == 0
    }
}
