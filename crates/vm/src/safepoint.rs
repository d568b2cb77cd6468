//! Safepoints: where running code does what the [poll word](Poll) asks.

use crate::error::{Result, Throw};
use crate::heap::Poll;
use crate::state::Vm;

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
        self.optimized.interruptions += 1;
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
        if self.heap.poll.take(Poll::TICK) {
            self.report_ticks()?;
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
