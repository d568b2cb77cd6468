//! What a program can tune with `collectgarbage`, and what that means to this collector.

use super::{CollectorMode, KB};

/// The percentages and the step's size are as the Lua manual describes them.
pub(crate) struct Parameters {
    pub pause: u32,
    pub step_multiplier: u32,
    /// The logarithm of a number of bytes.
    pub step_size: u32,
    pub minor_multiplier: u32,
    pub major_multiplier: u32,
    /// How much of what was allocated since the last full collection the next must free, for the major mode to end.
    pub least_freed: u32,
}

impl Default for Parameters {
    fn default() -> Parameters {
        Parameters {
            pause: 200,
            step_multiplier: 100,
            step_size: 13,
            minor_multiplier: 20,
            major_multiplier: 100,
            least_freed: 50,
        }
    }
}

pub(super) fn percent(amount: usize, percentage: u32) -> usize {
    (amount / 100).saturating_mul(percentage as usize)
}

impl Parameters {
    /// By how many percent the old generation may grow between full collections.
    pub(super) fn growth(&self, mode: CollectorMode) -> u32 {
        match mode {
            CollectorMode::Incremental => self.pause.saturating_sub(100),
            CollectorMode::Generational => self.major_multiplier,
        }
    }

    /// The size of the nursery, in percent of its usual size.
    pub(super) fn nursery(&self, mode: CollectorMode) -> u32 {
        match mode {
            CollectorMode::Incremental => self.growth(mode).min(100),
            CollectorMode::Generational => self.minor_multiplier * 100 / Parameters::default().minor_multiplier,
        }
    }

    pub(super) fn step_bytes(&self) -> usize {
        1 << self.step_size.min(40)
    }

    /// The bytes allocated between the steps of a full collection. A step has a fixed cost, so there are fewer than asked.
    pub(super) fn step_allocation(&self) -> usize {
        (4 * self.step_bytes()).clamp(KB, 1024 * KB)
    }

    /// The bytes to mark for so many allocated, at `speed` times that by default. A collection always gains on the program.
    pub(super) fn work(&self, allocated: usize, speed: usize) -> usize {
        percent(allocated.saturating_mul(speed), self.step_multiplier).max(allocated.saturating_mul(2)).max(KB)
    }
}
