//! Collections that are asked for: by `collectgarbage`, and by an allocation that has failed.

use super::{CollectorMode, KB, Phase};
use crate::error::{Result, Throw};
use crate::heap::Poll;
use crate::state::Vm;

/// In generational mode, the kilobytes of a full collection that the smallest explicit step pays for.
const STEP_CREDIT: usize = 2;
/// Each full collection that the smallest steps bring on makes the next one dearer, up to so many times its size.
const HIGHEST_PRICE: usize = 16;
/// The bytes marked for each one that a step stands for. A program that stops the collector and asks for a step now and
/// then relies on each doing about as much as on PUC Lua.
const REQUESTED_SPEED: usize = 64;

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
        // One finalizer may have asked for the impossible, while those behind it only make garbage. Once the heap has
        // grown by a share of what was live, a collection may well help, and that growth has paid for it.
        let baseline = self.collector.baseline;
        self.collector.is_exhausted &= self.heap.bytes_in_use() <= baseline + baseline / 32;
        if self.collector.is_exhausted && self.collector.is_finalizing {
            return;
        }
        let mut thread = self.current;
        let top = thread.top;
        thread.top = thread.frame_end();
        self.timed(Vm::run_full_cycle);
        self.heap.release_chunks(0, usize::MAX);
        thread.top = top;
        // Emergencies keep stale registers alive, so frequent ones must not put off ordinary collections for ever.
        if self.options.stress.alloc {
            self.heap.poll.request(Poll::COLLECT);
        }
    }

    /// The same for a tool that is about to look at what is alive, wherever an emergency collection could come.
    pub(crate) fn collect_for_tool(&mut self) {
        let mut thread = self.current;
        let top = thread.top;
        thread.top = thread.frame_end();
        self.timed(|vm| {
            // A script that has to stop gets its collections in slices.
            for has_started in [false, true] {
                if has_started {
                    vm.start_full_cycle();
                }
                while vm.collector.phase != Phase::Idle {
                    vm.advance_cycle(usize::MAX);
                }
            }
        });
        thread.top = top;
    }

    /// `collectgarbage("stop")` and `"restart"`. Emergencies still collect while the collector is stopped, but the
    /// finalizers that they make due wait for a restart or an explicit collection.
    pub(crate) fn set_collector_running(&mut self, running: bool) {
        self.collector.is_stopped = !running;
        if running {
            self.request_finalizers();
        }
    }

    /// `collectgarbage("collect")`, from a native frame.
    pub(crate) fn collect_fully(&mut self) -> Result<()> {
        self.collector.is_stopped &= !self.options.dialect.collection.requests_restart;
        self.timed(Vm::run_full_cycle);
        if self.options.dialect.collection.requests_shrink_nursery {
            self.collector.fit_nursery_to_heap();
            self.tighten_budget();
        }
        self.trim_stacks(self.current);
        self.run_finalizers(usize::MAX)
    }

    /// `collectgarbage("step")`, from a native frame. Returns whether a cycle has ended.
    pub(crate) fn collect_step(&mut self, bytes: usize) -> Result<bool> {
        self.enter_major_mode_if_due();
        if self.collector.mode() == CollectorMode::Generational {
            return Ok(self.step_generations(bytes)? && !self.options.dialect.runtime.has_major_mode);
        }
        self.step_full_cycle(bytes)
    }

    /// Returns whether the collection was a full one.
    fn step_generations(&mut self, bytes: usize) -> Result<bool> {
        // Steps pay toward a full collection, so that a loop of them frees everything in the end.
        let least = STEP_CREDIT * KB / (self.collector.stepped_cycles + 1).min(HIGHEST_PRICE);
        self.collector.step_credit = self.collector.step_credit.saturating_add(bytes.max(least));
        // A program that steps often leaves the pacing no turn, so the old generation's growth is looked at here.
        let is_due = self.collector.step_credit >= self.heap.bytes_in_use() || self.wants_full_cycle();
        if is_due || self.collector.is_in_full_cycle() {
            self.collector.stepped_cycles += 1;
            return self.collect_fully().map(|()| true);
        }
        self.timed(|vm| {
            vm.advance_cycle(usize::MAX);
            if vm.collector.phase == Phase::Idle {
                vm.start_young_cycle();
                vm.advance_cycle(usize::MAX);
            }
        });
        self.trim_stacks(self.current);
        self.run_finalizers(usize::MAX).map(|()| false)
    }

    /// Returns whether the cycle has ended.
    fn step_full_cycle(&mut self, bytes: usize) -> Result<bool> {
        // A step of some size stands for that much allocation, which first has to use up the pause.
        let (collector, restarts) = (&mut self.collector, self.options.dialect.collection.requests_restart);
        collector.is_stopped &= !restarts;
        if !collector.is_in_full_cycle() && bytes > 0 && !restarts {
            collector.step_credit = collector.step_credit.saturating_add(bytes);
            let allocated = collector.allocated_since_full + self.heap.young_bytes();
            if collector.step_credit.saturating_add(allocated) < collector.allowance() {
                return Ok(false);
            }
        }
        let parameters = &collector.parameters;
        let work = parameters.work(bytes.saturating_add(parameters.step_bytes()), REQUESTED_SPEED);
        self.timed(|vm| {
            if !vm.collector.is_full {
                vm.advance_cycle(usize::MAX);
            }
            if vm.collector.phase == Phase::Idle {
                vm.start_full_cycle();
            }
            vm.advance_cycle(work.saturating_add(vm.work_to_catch_up()));
        });
        self.trim_stacks(self.current);
        let has_ended = self.collector.phase == Phase::Idle;
        self.run_finalizers(usize::MAX)?;
        Ok(has_ended)
    }
}
