//! The garbage collector: generational by sticky marks, and incremental for full collections.
//!
//! The invariant: a marked object that is black refers only to marked objects. The write barrier keeps it, by making
//! the object gray again or by marking what is stored. Marks stay after a collection, so marked means old. A young
//! collection marks from the roots and the gray objects, and frees what is still unmarked. A full one first flips the
//! epoch, which unmarks everything; it marks in steps, during which there are no young collections, and then sweeps in
//! steps. Threads have no barrier: one is made gray whenever it runs. The collector runs only at safepoints.

mod check;
mod finalize;
mod mark;
mod weak;

use std::collections::VecDeque;
use std::time::Instant;

use crate::error::{Result, Throw};
use crate::heap::Gc;
use crate::object::{Thread, Userdata};
use crate::observation::Activity;
use crate::poll::Poll;
use crate::state::Vm;
use crate::table::Table;
use crate::value::Value;

const KB: usize = 1024;
/// The young generation grows from this, which fits in a core's cache, while too much of it survives.
const SMALLEST_NURSERY: usize = 512 * KB;
const LARGEST_NURSERY: usize = 8192 * KB;
/// It grows no further once this much survives, which is what a young collection takes time for.
const MOST_SURVIVORS: usize = 3072 * KB;
/// In generational mode, the kilobytes of a full collection that the smallest explicit step pays for.
const STEP_CREDIT: usize = 2;
/// The bytes allocated between the steps of a full collection.
const STEP_ALLOCATION: usize = 32 * KB;
/// The bytes marked in one step: more shortens the collection, and so the heap's growth, but lengthens pauses.
const STEP_WORK: usize = 256 * KB;

/// The mode that `collectgarbage` reports. The collector works the same way in both, but for one promise of the
/// incremental mode: a finalizer that runs marks the end of a full collection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CollectorMode {
    #[default]
    Incremental,
    Generational,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Idle,
    Marking,
    Sweeping,
}

/// A list whose first `old` members survived the last collection.
pub(crate) struct Generations<T> {
    pub all: Vec<T>,
    old: usize,
}

impl<T> Default for Generations<T> {
    fn default() -> Self {
        Generations { all: Vec::new(), old: 0 }
    }
}

impl<T: Copy> Generations<T> {
    pub fn push(&mut self, member: T) {
        self.all.push(member);
    }

    fn young(&self) -> &[T] {
        &self.all[self.old..]
    }

    /// Removes and returns the young members that are not to be kept. The others become old.
    fn sweep(&mut self, mut keep: impl FnMut(T) -> bool) -> Vec<T> {
        let removed = self.all.extract_if(self.old.., |member| !keep(*member)).collect();
        self.old = self.all.len();
        removed
    }
}

pub struct Collector {
    phase: Phase,
    pub mode: CollectorMode,
    pub is_stopped: bool,
    /// A finalizer is running. Then the collector does not, and `collectgarbage` refuses its options.
    pub is_finalizing: bool,
    is_closing: bool,
    /// A full collection starts when the old generation has grown to this percentage of its size after the last one.
    pub pause: u32,
    /// Kept for `collectgarbage` to report.
    pub step_multiplier: u32,
    nursery: usize,
    /// The bytes in use after the last full collection.
    baseline: usize,
    allocated_since_full: usize,
    step_credit: usize,
    /// A young collection has left objects with finalizers for the next full one to judge.
    has_deferred_finalizers: bool,
    /// Memory outside the heap that has been taken since the last full collection, and that only one can free.
    metadata_growth: usize,
    /// How many times memory has been made free.
    pub(crate) collections: u32,
    /// Large tables of which only the slots before the position have been scanned.
    pieces: Vec<(Gc<Table>, usize)>,
    weak: weak::WeakTables,
    /// Whether a weak entry has been cleared since this was last reset.
    pub(crate) cleared_weak_entries: bool,
    finalizable: Generations<Value>,
    to_finalize: VecDeque<Value>,
    pub(crate) capturing_threads: Generations<Gc<Thread>>,
    /// The coroutines of a state that has a debugger, in the order of their numbers.
    pub(crate) numbered_threads: Generations<(crate::debugging::ThreadId, Gc<Thread>)>,
    pub(crate) destructible: Generations<Gc<Userdata>>,
}

impl Default for Collector {
    fn default() -> Collector {
        Collector {
            phase: Phase::Idle,
            mode: CollectorMode::default(),
            is_stopped: false,
            is_finalizing: false,
            is_closing: false,
            pause: 200,
            step_multiplier: 100,
            nursery: SMALLEST_NURSERY,
            baseline: 0,
            allocated_since_full: 0,
            step_credit: 0,
            has_deferred_finalizers: false,
            metadata_growth: 0,
            collections: 0,
            pieces: Vec::new(),
            weak: weak::WeakTables::default(),
            cleared_weak_entries: false,
            finalizable: Generations::default(),
            to_finalize: VecDeque::new(),
            capturing_threads: Generations::default(),
            numbered_threads: Generations::default(),
            destructible: Generations::default(),
        }
    }
}

impl Collector {
    #[inline(always)]
    pub(crate) fn is_scanning_in_pieces(&self) -> bool {
        !self.pieces.is_empty()
    }
}

impl Vm {
    /// Runs `operation` again after an emergency collection if it runs out of memory. It must have no effect when it
    /// fails, and use only values that are in the running frame. The stack does not move for the collection.
    #[inline(always)]
    pub fn retrying<T>(&mut self, mut operation: impl FnMut(&mut Vm) -> Result<T>) -> Result<T> {
        let mut may_retry = true;
        loop {
            match operation(self) {
                Err(Throw::Memory) if std::mem::take(&mut may_retry) => self.collect_in_emergency(),
                result => return result,
            }
        }
    }

    /// A full collection that runs no finalizer and moves no stack.
    #[cold]
    pub fn collect_in_emergency(&mut self) {
        let mut thread = self.current;
        let top = thread.top;
        thread.top = thread.frame_end();
        self.timed(Vm::run_full_cycle);
        self.heap.blocks.release_chunks(0, usize::MAX, &mut self.heap.allocator);
        thread.top = top;
        // Emergencies keep stale registers alive, so frequent ones must not put off ordinary collections for ever.
        if self.options.stress.alloc {
            self.heap.poll.request(Poll::COLLECT);
        }
    }

    /// `collectgarbage("collect")`, from a native frame.
    pub fn collect_fully(&mut self) -> Result<()> {
        self.timed(Vm::run_full_cycle);
        self.trim_stacks(self.current);
        self.run_finalizers()
    }

    /// `collectgarbage("step")`, from a native frame. Returns whether a cycle has ended.
    pub fn collect_step(&mut self, kilobytes: usize) -> Result<bool> {
        if self.collector.mode == CollectorMode::Generational {
            // Steps pay toward a full collection, so that a loop of them frees everything in the end.
            self.collector.step_credit =
                self.collector.step_credit.saturating_add(kilobytes.max(STEP_CREDIT).saturating_mul(KB));
            if self.collector.phase == Phase::Idle && self.collector.step_credit < self.heap.bytes_in_use() {
                self.timed(Vm::collect_young);
                self.trim_stacks(self.current);
                self.run_finalizers()?;
            } else {
                self.collect_fully()?;
            }
            return Ok(true);
        }
        let work = kilobytes.saturating_mul(4 * KB).max(8 * KB);
        self.timed(|vm| {
            if vm.collector.phase == Phase::Idle {
                vm.start_full_cycle();
            }
            vm.advance_full_cycle(work);
        });
        self.trim_stacks(self.current);
        let has_ended = self.collector.phase == Phase::Idle;
        self.run_finalizers()?;
        Ok(has_ended)
    }

    /// Notes memory outside the heap that only a full collection can free. Enough of it brings one on, however little
    /// the program allocates.
    pub(crate) fn grow_metadata(&mut self, bytes: usize) {
        let collector = &mut self.collector;
        collector.metadata_growth += bytes;
        if collector.metadata_growth > collector.baseline / 100 * collector.pause.max(110) as usize + 1024 * KB {
            self.heap.poll.request(Poll::COLLECT);
        }
    }

    /// Does the work that allocation has made due.
    pub(crate) fn collect_as_paced(&mut self) {
        if self.collector.is_stopped || self.collector.is_finalizing {
            return self.renew_budget();
        }
        self.timed(|vm| {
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

    fn timed(&mut self, work: impl FnOnce(&mut Vm)) {
        let start = Instant::now();
        self.set_activity(Activity::Collecting);
        self.interruptions += 1;
        work(self);
        self.set_activity(Activity::Running);
        self.foreign.names.fill(None);
        // The running threads go on changing, with no barrier.
        self.heap.touch(self.current);
        self.waiting.iter().for_each(|&thread| self.heap.touch(thread));
        self.renew_budget();
        let pause = start.elapsed();
        self.counters.collector_time += pause;
        self.counters.longest_pause = self.counters.longest_pause.max(pause);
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
        let threshold =
            (collector.baseline / 100 * collector.pause.max(110) as usize).max(collector.baseline + 256 * KB);
        let nearly_full = collector.baseline + self.heap.allocator.limit.saturating_sub(collector.baseline) / 2;
        // Old objects may die though nothing is promoted, and their finalizers should not wait for ever.
        self.heap.marked + collector.metadata_growth > threshold.min(nearly_full)
            || collector.allocated_since_full > 64 * (collector.baseline + 512 * KB)
            || collector.has_deferred_finalizers && collector.baseline + collector.allocated_since_full > threshold
            || (self.options.stress.gc || self.options.stress.alloc) && self.random.u8(..16) == 0
    }

    fn collect_young(&mut self) {
        let (old, before) = (self.heap.marked, self.heap.bytes_in_use());
        self.mark_roots();
        if self.collector.mode == CollectorMode::Incremental {
            let finalizable = self.collector.finalizable.young();
            finalizable.iter().for_each(|&object| self.heap.mark_value(object));
            self.collector.has_deferred_finalizers |= !finalizable.is_empty();
        }
        self.finish_marking();
        self.strings.sweep_young(&self.heap);
        self.heap.settle();
        self.heap.blocks.sweep_young(self.heap.epoch);
        self.heap.large.sweep_young(self.heap.epoch, &mut self.heap.allocator);
        self.counters.young_collections += 1;

        let collector = &mut self.collector;
        let (allocated, survived) = (before.saturating_sub(old), self.heap.marked.saturating_sub(old));
        collector.allocated_since_full += allocated;
        if survived > allocated / 16 {
            let bounded_by_pause = MOST_SURVIVORS / 16 * (allocated * 16 / survived).max(16);
            collector.nursery = (collector.nursery * 2).min(LARGEST_NURSERY).min(bounded_by_pause);
        } else if survived < allocated / 256 {
            collector.nursery = (collector.nursery / 8 * 7).max(SMALLEST_NURSERY);
        }
    }

    fn run_full_cycle(&mut self) {
        if self.collector.phase != Phase::Idle {
            self.advance_full_cycle(usize::MAX);
        }
        if self.collector.phase == Phase::Idle {
            self.start_full_cycle();
            self.advance_full_cycle(usize::MAX);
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

    fn start_full_cycle(&mut self) {
        self.heap.retire_cursors();
        self.heap.blocks.set_aside();
        self.heap.gray.clear();
        self.collector.step_credit = 0;
        (self.heap.epoch, self.heap.marked) = (3 - self.heap.epoch, 0);
        let collector = &mut self.collector;
        (collector.finalizable.old, collector.capturing_threads.old, collector.destructible.old) = (0, 0, 0);
        collector.numbered_threads.old = 0;
        (collector.phase, collector.has_deferred_finalizers) = (Phase::Marking, false);
        self.mark_roots();
    }

    /// Does about as much work as marking `work` bytes.
    fn advance_full_cycle(&mut self, work: usize) {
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
                    *shared = crate::object::SharedUpvalue::UNSET;
                }
            }
        }
        let dead: Vec<_> =
            self.prototypes.extract_if(.., |prototype| !self.heap.is_marked(prototype.object())).collect();
        dead.into_iter().for_each(|prototype| self.destroy_prototype(prototype));
    }
}
