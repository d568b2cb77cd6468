//! The order of the work in a young collection and in a full one. All of it runs within [`Vm::timed`].

use std::time::Instant;

use super::{CollectorMode, KB, Phase};
use crate::heap::Gc;
use crate::object::{SharedUpvalue, Thread};
use crate::observation::Activity;
use crate::state::Vm;

/// The bytes marked between looks at whether the script has to stop.
const STEP_WORK: usize = 256 * KB;

impl Vm {
    /// Does `work` as one pause of the program, and makes ready for the program to go on.
    pub(super) fn timed(&mut self, work: impl FnOnce(&mut Vm)) {
        let start = Instant::now();
        self.set_activity(Activity::Collecting);
        self.interruptions += 1;
        work(self);
        self.set_activity(Activity::Running);
        self.foreign.names.fill(None);
        // The running threads go on changing, with no barrier.
        let gray = self.heap.gray.len();
        self.heap.touch(self.current);
        self.waiting.iter().for_each(|&thread| self.heap.touch(thread));
        if self.collector.phase == Phase::Marking {
            self.collector.running.extend(self.heap.gray.drain(gray..).map(Gc::cast::<Thread>));
        }
        self.heap.allocator.adjust_ballast();
        self.renew_budget();
        let pause = start.elapsed();
        self.counters.collector_time += pause;
        self.counters.longest_pause = self.counters.longest_pause.max(pause);
    }

    pub(super) fn collect_young(&mut self) {
        let (old, allocated) = (self.heap.marked, self.heap.young_bytes());
        self.mark_roots();
        if self.collector.mode == CollectorMode::Incremental {
            let finalizable = self.collector.finalizable.young();
            finalizable.iter().for_each(|&object| self.heap.mark_value(object));
        }
        self.collector.young_owners = self.collector.finalizable.young().len();
        let old_owners = self.collector.finalizable.all.len() - self.collector.young_owners;
        self.finish_marking();
        self.collector.waiting_owners += self.collector.finalizable.all.len() - old_owners;
        self.strings.sweep_young(&self.heap);
        self.heap.settle();
        self.heap.blocks.sweep_young(self.heap.epoch);
        self.heap.large.sweep_young(self.heap.epoch, &mut self.heap.allocator);
        self.counters.young_collections += 1;
        self.collector.note_young_collection(allocated, self.heap.marked.saturating_sub(old));
    }

    pub(super) fn run_full_cycle(&mut self) {
        self.collector.owes_full_cycle = false;
        if self.collector.phase != Phase::Idle {
            self.advance_full_cycle(usize::MAX);
        }
        if self.collector.phase == Phase::Idle {
            self.start_full_cycle();
            self.advance_full_cycle(usize::MAX);
        }
    }

    pub(super) fn start_full_cycle(&mut self) {
        self.heap.retire_cursors();
        self.heap.blocks.set_aside();
        self.heap.gray.clear();
        self.collector.step_credit = 0;
        (self.heap.epoch, self.heap.marked) = (3 - self.heap.epoch, 0);
        let collector = &mut self.collector;
        collector.finalizable.rejuvenate();
        collector.capturing_threads.rejuvenate();
        collector.destructible.rejuvenate();
        collector.numbered_threads.rejuvenate();
        (collector.phase, collector.waiting_owners) = (Phase::Marking, 0);
        self.mark_roots();
    }

    /// Does about as much work as marking `work` bytes.
    pub(super) fn advance_full_cycle(&mut self, work: usize) {
        if self.collector.phase == Phase::Marking {
            let goal = self.heap.marked.saturating_add(work);
            // The roots have changed since the last step. Marking is over when they lead to nothing new.
            if !self.mark_toward(goal) || {
                self.mark_roots();
                !self.mark_toward(goal.saturating_add(work))
            } {
                return;
            }
            self.finish_marking();
            self.sweep_metadata();
            self.heap.settle();
            self.heap.blocks.set_aside();
            self.heap.large.set_aside();
            self.strings.start_sweep();
            (self.collector.phase, self.collector.baseline) = (Phase::Sweeping, self.heap.marked);
        }
        // Dead strings can be found, and so revived, until their table is swept. No memory is reused before that.
        let heap = &mut self.heap;
        if self.strings.sweep_some(work / 16, heap)
            && heap.large.sweep_some(work / 1024, heap.epoch, &mut heap.allocator)
            && heap.blocks.sweep_some(work / 256, heap.epoch)
        {
            let spare = self.collector.baseline + self.collector.nursery + 1024 * KB;
            heap.blocks.release_chunks(spare, work.saturating_mul(8), &mut heap.allocator);
            let collector = &mut self.collector;
            (collector.phase, collector.allocated_since_full, collector.metadata_growth) = (Phase::Idle, 0, 0);
            self.counters.full_collections += 1;
        }
    }

    /// Like `propagate`, but leaves the rest for later if the script has to stop.
    fn mark_toward(&mut self, goal: usize) -> bool {
        while goal.saturating_sub(self.heap.marked) > 4 * STEP_WORK {
            let has_ended = self.propagate(self.heap.marked + STEP_WORK);
            if has_ended || self.is_stopping() {
                return has_ended;
            }
        }
        self.propagate(goal)
    }

    /// Drops what caches, code and shapes know of dead objects. They make old whatever they refer to, so young
    /// collections can ignore them.
    fn sweep_metadata(&mut self) {
        for cache in
            self.prototypes.iter().flat_map(|prototype| prototype.sites.iter()).filter_map(|site| site.cache.as_deref())
        {
            cache.mark_shapes(&mut self.shapes, &mut self.heap);
        }
        self.sweep_code();
        self.sweep_watchpoints();
        self.shapes.sweep(&mut self.heap);
        for mut prototype in self.prototypes.iter().copied() {
            prototype
                .sites
                .iter_mut()
                .filter_map(|site| site.cache.as_deref_mut())
                .for_each(|cache| cache.sweep(&self.heap));
            for shared in &mut prototype.shared_upvalues {
                if shared.get().is_some_and(|upvalue| !self.heap.is_marked(upvalue.object())) {
                    *shared = SharedUpvalue::UNSET;
                }
            }
        }
        let dead: Vec<_> =
            self.prototypes.extract_if(.., |prototype| !self.heap.is_marked(prototype.object())).collect();
        dead.into_iter().for_each(|prototype| self.destroy_prototype(prototype));
    }
}
