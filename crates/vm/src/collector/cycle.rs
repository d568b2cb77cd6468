//! The order of the work in a collection, young or full: see [`Phase`]. All of it runs within [`Vm::timed`].

use std::time::Instant;

use super::{KB, Phase};
use crate::heap::{Gc, Header, Work};
use crate::object::Thread;
use crate::observation::Activity;
use crate::state::Vm;

/// The work between looks at whether the script has to stop.
const SLICE: usize = 1024 * KB;
/// Enough work to get through the roots and an ordinary stack, however small steps are.
const LEAST_FOR_ROOTS: usize = 8 * KB;

impl Vm {
    /// Does `work` as one pause of the program, and makes ready for the program to go on.
    pub(super) fn timed(&mut self, work: impl FnOnce(&mut Vm)) {
        let start = Instant::now();
        self.set_activity(Activity::Collecting);
        self.optimized.interruptions += 1;
        work(self);
        self.set_activity(Activity::Running);
        // The running threads go on changing, with no barrier.
        for mut thread in self.roots.waiting.iter().copied().chain([self.current]) {
            if self.heap.is_tracing && thread.header.is_black() && self.heap.is_marked(thread.object()) {
                thread.header.color &= !Header::BLACK;
                self.collector.running.push(thread);
            }
            self.heap.touch(thread);
        }
        (self.collector.has_fresh_roots, self.heap.unfinished) = (false, self.collector.unfinished());
        self.request_finalizers();
        self.renew_budget();
        self.heap.allocator.adjust_ballast();
        let pause = start.elapsed();
        self.counters.collector_time += pause;
        self.counters.longest_pause = self.counters.longest_pause.max(pause);
    }

    pub(super) fn run_full_cycle(&mut self) {
        self.collector.owes_full_cycle = false;
        self.advance_cycle(usize::MAX);
        if self.collector.phase == Phase::Idle {
            self.start_full_cycle();
            self.advance_cycle(usize::MAX);
        }
    }

    pub(super) fn start_young_cycle(&mut self) {
        (self.collector.is_full, self.collector.marked_before) = (false, self.heap.marked);
        self.start_marking();
    }

    pub(super) fn start_full_cycle(&mut self) {
        self.collector.in_use_before = self.heap.bytes_in_use();
        self.heap.retire_cursors();
        self.heap.blocks.set_all_aside();
        self.heap.gray.clear();
        (self.heap.epoch, self.heap.marked) = (3 - self.heap.epoch, 0);
        let collector = &mut self.collector;
        collector.finalizable.rejuvenate();
        collector.capturing_threads.rejuvenate();
        collector.destructible.rejuvenate();
        collector.external_buffers.strings.rejuvenate();
        collector.numbered_threads.rejuvenate();
        collector.deep_stacks.clear();
        (collector.is_full, collector.step_credit, collector.waiting_owners) = (true, 0, 0);
        collector.to_finalize.iter().flatten().for_each(|&object| self.heap.mark(object));
        self.start_marking();
    }

    fn start_marking(&mut self) {
        let collector = &mut self.collector;
        (collector.phase, collector.work_done, collector.debt) = (Phase::Marking, 0, 0);
        (collector.held_before, collector.largest_overrun) = (self.heap.allocator.held(), 0);
        (collector.widest_frame, collector.has_classes_to_judge) = (0, collector.is_full);
        self.heap.is_tracing = true;
        self.mark_roots();
    }

    /// Does about as much work as marking `work` bytes, and less if the script has to stop.
    pub(super) fn advance_cycle(&mut self, work: usize) {
        self.advance_to(Phase::Idle, work);
    }

    /// The same, but it goes no further than the start of `goal`.
    pub(super) fn advance_to(&mut self, goal: Phase, mut work: usize) {
        while work > 0 && self.collector.phase < goal {
            let slice = work.min(SLICE);
            self.collector.work = Work::new(slice);
            while self.collector.phase < goal && self.run_phase(slice) {}
            self.collector.work_done += slice - self.collector.work.left().min(slice);
            work = if self.is_stopping() { 0 } else { work - slice };
        }
    }

    /// Gets to the start of `goal` whatever it takes, if marking has ended. That needs no safepoint, and frees nothing.
    #[cold]
    pub(super) fn hurry_to(&mut self, goal: Phase) {
        if (Phase::Separating..goal).contains(&self.collector.phase) {
            self.timed(|vm| {
                while vm.collector.phase < goal {
                    vm.advance_to(goal, usize::MAX);
                }
            });
        }
    }

    /// Works on the present phase. Returns whether the next has begun.
    fn run_phase(&mut self, slice: usize) -> bool {
        let (is_done, next) = match self.collector.phase {
            Phase::Marking => (self.mark_some(slice), Phase::Separating),
            Phase::Separating => (self.separate_some(), Phase::Resurrecting),
            Phase::Resurrecting => (self.resurrect_some(), Phase::Clearing),
            Phase::Clearing => (self.clear_some(), Phase::Forgetting),
            Phase::Forgetting => (!self.collector.is_full || self.forget_some(), Phase::Sweeping),
            Phase::Sweeping => (self.sweep_some(), Phase::Idle),
            Phase::Idle => (false, Phase::Idle),
        };
        if is_done {
            self.collector.phase = next;
        }
        is_done
    }

    fn mark_some(&mut self, slice: usize) -> bool {
        if !self.propagate() {
            return false;
        }
        // The roots have changed since the last step. Marking is over when they lead to nothing new.
        if !self.collector.has_fresh_roots {
            self.collector.work = Work::new(slice.max(LEAST_FOR_ROOTS));
            self.mark_roots();
            if !self.propagate() {
                return false;
            }
        }
        self.clear_or_keep_dead_values();
        let collector = &mut self.collector;
        collector.has_new_owners = false;
        if !collector.is_full {
            collector.young_owners = collector.finalizable.young().len();
            collector.note_young_collection(self.heap.bytes_in_use(), self.heap.marked);
        }
        collector.finalizable.start_sweep();
        collector.capturing_threads.start_sweep();
        collector.destructible.start_sweep();
        collector.external_buffers.strings.start_sweep();
        collector.numbered_threads.start_sweep();
        collector.collections = collector.collections.wrapping_add(1);
        self.heap.settle(collector.is_full);
        self.strings.start_sweep(collector.is_full);
        if self.strings.is_being_swept() {
            self.foreign.names.fill(None);
        }
        // A debugger may list the coroutines at any time, and any waiting thread may be the next to run. So the dead ones
        // must leave those lists at once.
        let is_abandoned = |thread: &Gc<Thread>| !self.heap.is_marked(thread.object());
        if !collector.numbered_threads.young().is_empty() || self.roots.waiting.iter().any(is_abandoned) {
            collector.work = Work::UNLIMITED;
        }
        true
    }

    fn clear_some(&mut self) -> bool {
        if !self.propagate() {
            return false;
        }
        if self.collector.has_classes_to_judge {
            self.mark_shared_metatables();
            if !self.propagate() {
                return false;
            }
            self.forget_dead_classes();
            self.collector.has_classes_to_judge = false;
        }
        if !self.clear_dead_keys() {
            return false;
        }
        self.heap.is_tracing = false;
        self.heap.forget_dead_samples(self.collector.is_full);
        self.collector.running.drain(..).for_each(|thread| self.heap.push_gray(thread.object()));
        self.collector.weak.reset();
        if !self.collector.deep_stacks.is_empty() {
            self.collector.deep_stacks.retain(|thread, _| self.heap.is_marked(thread.object()));
        }
        if self.collector.is_full {
            // Once the program has let go of much, another emergency collection may well help.
            self.collector.is_exhausted &= self.heap.marked > self.collector.baseline / 8 * 7;
            self.collector.note_full_collection(self.heap.marked);
        }
        true
    }

    fn sweep_some(&mut self) -> bool {
        if self.options.stress.gc && self.collector.checked != self.collector.collections {
            self.collector.checked = self.collector.collections;
            self.check_heap();
        }
        let Vm { collector, heap, strings, .. } = self;
        let work = &mut collector.work;
        let is_swept = collector.capturing_threads.sweep_some(work, |thread| {
            heap.is_marked(thread.object()) || {
                thread.abandon_upvalues();
                false
            }
        }) && collector.destructible.sweep_some(work, |userdata| {
            heap.is_marked(userdata.object()) || {
                Gc::destroy(userdata);
                false
            }
        }) && collector.external_buffers.sweep_some(work, heap)
            // Dead strings can be found, and so revived, until their table is swept. No memory is reused before that.
            && strings.sweep_some(work, heap)
            && heap.large.sweep_some(work, heap.epoch, &mut heap.allocator)
            && heap.blocks.sweep_some(work, heap.epoch, &heap.allocator);
        if !is_swept {
            return false;
        }
        if !collector.is_full {
            self.counters.young_collections += 1;
            return true;
        }
        let spare = collector.useful_spare();
        if !heap.release_chunks(spare, collector.work.left().saturating_mul(8).max(1)) {
            collector.work = Work::default();
            return false;
        }
        (collector.allocated_since_full, collector.metadata_growth) = (0, 0);
        self.counters.full_collections += 1;
        true
    }
}
