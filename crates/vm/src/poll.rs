//! The poll word: one place that running code checks for everything that may want its attention.
//!
//! Setting a bit is safe from signal handlers and other threads. Every bit lies above those of an address, so machine
//! code checks the word by comparing it with any pointer: unlike a comparison with zero, that fuses with its branch.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Result, Throw};
use crate::state::Vm;

#[repr(transparent)]
#[derive(Default)]
pub struct Poll(AtomicU64);

impl Poll {
    /// The collector has work to do.
    pub(crate) const COLLECT: u64 = 1 << 48;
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

impl Vm {
    /// Fails if the host wants the script stopped. It neither collects nor runs Lua code.
    #[inline]
    pub(crate) fn check_abort(&mut self) -> Result<()> {
        if self.is_stopping() { Err(self.abort()) } else { Ok(()) }
    }

    /// Does whatever the poll word asks. The running frame is not optimized, and its live values are below the
    /// thread's top. The stack may move.
    #[inline(always)]
    pub fn safepoint(&mut self) -> Result<()> {
        if self.heap.poll.pending() == 0 { Ok(()) } else { self.serve_poll() }
    }

    #[cold]
    fn serve_poll(&mut self) -> Result<()> {
        self.sample();
        if self.heap.poll.pending() == 0 {
            return Ok(());
        }
        self.interruptions += 1;
        self.check_abort()?;
        if self.heap.poll.take(Poll::OVERDRAWN) {
            let in_use = self.heap.bytes_in_use();
            self.collect_in_emergency();
            // Optimized code cannot fail to allocate, so none may run without a reserve, or far past the limit.
            if !self.heap.keep_reserve() {
                self.invalidate_without_blame(|_| true);
                return Err(Throw::Memory);
            }
            self.heap.settle_overdraft(in_use)?;
        }
        if self.heap.poll.take(Poll::COLLECT) {
            self.collect_as_paced();
            self.sample();
        }
        if self.heap.poll.take(Poll::FINALIZE) && !self.collector.is_stopped {
            self.run_some_finalizers()?;
        }
        if self.heap.poll.pending() & (Poll::DEBUGGER | Poll::TRACE) != 0 {
            self.serve_debugger()?;
        }
        if self.heap.poll.take(Poll::REVIEW_FRAMES) {
            self.review_frames()?;
        }
        Ok(())
    }
}
