//! Controlling the collector.

use super::{Call, CollectorMode};
use crate::error::{Result, Throw};

/// What `collectgarbage` lets a program tune.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CollectorParameter {
    Pause,
    StepMultiplier,
    StepSize,
    MinorMultiplier,
    MajorMultiplier,
    /// Only in a dialect that has a major mode.
    LeastFreed,
}

impl CollectorMode {
    /// The parameters that may be given when switching to this mode, in order.
    pub fn parameters(self) -> &'static [CollectorParameter] {
        use CollectorParameter::*;
        match self {
            CollectorMode::Incremental => &[Pause, StepMultiplier, StepSize],
            CollectorMode::Generational => &[MinorMultiplier, MajorMultiplier],
        }
    }
}

impl Call {
    /// Runs `operation` again after a collection if it runs out of memory. It must have no effect when it fails.
    #[inline(always)]
    pub fn retrying<T>(&mut self, mut operation: impl FnMut(&Call) -> Result<T>) -> Result<T> {
        self.vm().retrying(|vm| operation(Call::new(vm)))
    }

    /// Runs a builtin's `body`, which leaves the frame's values as they are. If memory runs out, and with these
    /// arguments it has `called_nothing`, it runs again after an emergency collection.
    #[inline(always)]
    pub fn restarting(
        &mut self,
        body: impl Fn(&mut Call) -> Result<usize>,
        called_nothing: impl Fn(&Call) -> bool,
    ) -> Result<usize> {
        let (thread, top, mut may_restart) = (self.vm().current, self.top(), true);
        let base = thread.position(thread.base);
        loop {
            match body(self) {
                Err(Throw::Memory) if may_restart && thread.position(thread.base) == base && called_nothing(self) => {
                    self.truncate(top);
                    self.vm().collect_in_emergency();
                    may_restart = false;
                }
                result => return result,
            }
        }
    }

    /// Whether a finalizer is running. The collector then takes no requests.
    pub fn collector_is_busy(&self) -> bool {
        self.vm().collector.is_finalizing
    }

    pub fn collector_is_running(&self) -> bool {
        !self.vm().collector.is_stopped
    }

    pub fn set_collector_running(&self, running: bool) {
        self.vm().set_collector_running(running);
    }

    /// The bytes of all objects not known to be dead.
    pub fn heap_size(&self) -> usize {
        self.vm().heap.bytes_in_use()
    }

    pub fn collect_garbage(&mut self) -> Result<()> {
        self.vm().collect_fully()
    }

    /// Works as if this much had been allocated. Returns whether a cycle has ended.
    pub fn step_collector(&mut self, kilobytes: i32) -> Result<bool> {
        self.step_collector_by_bytes(kilobytes.max(0) as usize * 1024)
    }

    pub fn step_collector_by_bytes(&mut self, bytes: usize) -> Result<bool> {
        self.vm().collect_step(bytes)
    }

    /// Trades half a megabyte for speed from the start, which suits a state that has its process to itself.
    pub fn grant_whole_nursery(&self) {
        self.vm().collector.grant_whole_nursery();
        self.vm().renew_budget();
    }

    /// Returns the previous mode.
    pub fn set_collector_mode(&self, mode: CollectorMode) -> CollectorMode {
        let has_choice = self.dialect().collection.has_generational_mode;
        self.vm().collector.set_mode(if has_choice { mode } else { CollectorMode::Incremental })
    }

    /// Returns the previous value. Lua 5.4 keeps each in one byte, and the large percentages in fours.
    pub fn set_collector_parameter(&self, parameter: CollectorParameter, value: i32) -> u32 {
        let is_byte = matches!(parameter, CollectorParameter::StepSize | CollectorParameter::MinorMultiplier);
        self.tune_collector(parameter, if is_byte { u32::from(value as u8) } else { u32::from((value / 4) as u8) * 4 })
    }

    /// The same, for a value that is kept as it is. Percentages may be up to a million.
    pub fn tune_collector(&self, parameter: CollectorParameter, value: u32) -> u32 {
        let parameters = &mut self.vm().collector.parameters;
        let place = match parameter {
            CollectorParameter::Pause => &mut parameters.pause,
            CollectorParameter::StepMultiplier => &mut parameters.step_multiplier,
            CollectorParameter::StepSize => &mut parameters.step_size,
            CollectorParameter::MinorMultiplier => &mut parameters.minor_multiplier,
            CollectorParameter::MajorMultiplier => &mut parameters.major_multiplier,
            CollectorParameter::LeastFreed => &mut parameters.least_freed,
        };
        let previous = std::mem::replace(place, value);
        self.vm().tighten_budget();
        previous
    }
}
