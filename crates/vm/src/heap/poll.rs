//! The poll word: one place that running code checks for everything that may want its attention.
//!
//! Setting a bit is safe from signal handlers and other threads. Every bit lies above those of an address, so machine
//! code checks the word by comparing it with any pointer: unlike a comparison with zero, that fuses with its branch.

use std::sync::atomic::{AtomicU64, Ordering};

#[repr(transparent)]
#[derive(Default)]
pub struct Poll(AtomicU64);

impl Poll {
    /// The collector has work to do.
    pub const COLLECT: u64 = 1 << 48;
    /// Finalizers are waiting to run.
    pub(crate) const FINALIZE: u64 = 1 << 49;
    /// Optimized frames of the running thread may have to go: code was invalidated, or a hook was set.
    pub(crate) const REVIEW_FRAMES: u64 = 1 << 50;
    /// The script must stop. The bit stays set until the host clears it.
    pub const ABORT: u64 = 1 << 51;
    /// Optimized code has been given memory that was not to be had.
    pub(crate) const OVERDRAWN: u64 = 1 << 52;
    /// A profiler's ticks are waiting for the stack to be walked.
    pub const SAMPLE: u64 = 1 << 53;
    /// The debugger has something to do.
    pub(crate) const DEBUGGER: u64 = 1 << 54;
    /// The debugger wants to hear of every instruction. The bit stays set until it does not.
    pub(crate) const TRACE: u64 = 1 << 55;
    /// Ticks are waiting for the program's own profiler, which may run Lua code.
    pub(crate) const TICK: u64 = 1 << 56;

    #[inline(always)]
    pub fn pending(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub fn request(&self, bits: u64) {
        self.0.fetch_or(bits, Ordering::SeqCst);
    }

    /// Clears `bits`, and tells whether any was set.
    #[inline]
    pub(crate) fn take(&self, bits: u64) -> bool {
        self.pending() & bits != 0 && self.0.fetch_and(!bits, Ordering::SeqCst) & bits != 0
    }
}
