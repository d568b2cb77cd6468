//! Entering optimized code from Rust, and following it when it leaves.
//!
//! Optimized code runs on the driver's own native frame, and is entered and left by jumps. It keeps the VM, the frame's
//! base and the spill pointer in registers, and leaves with a [`Departure`], a count and a word of data. The `abi` crate
//! knows which registers those are.

use gibbous_abi::Transfer;

use crate::call::Step;
use crate::error::Result;
use crate::frame::Link;
use crate::slot::SlotPtr;
use crate::state::Vm;

/// Machine code that the JIT provides.
#[derive(Clone, Copy, Default)]
pub struct Stubs {
    /// The entry of every function without code: departs with [`Departure::Call`].
    pub interpret: usize,
    /// Returns `count` results to the call whose return address is `data`.
    pub resume_call: usize,
    /// Restores the saved registers, and goes on after the exit whose return address is `data`.
    pub resume_exit: usize,
}

/// Why optimized code has left.
#[repr(usize)]
pub enum Departure {
    /// A Lua function's frame has been linked, with `count` arguments, and its code cannot start it.
    Call,
    /// A function has returned `count` results through the link `data`, which is not a plain return address.
    Return,
    /// The exit whose return address is `data` was taken, and the registers are saved.
    Exit,
    /// A call made by [`call_from_optimized`](super::call_from_optimized) has left a step or an error for the driver.
    Pending,
}

/// The registers with which optimized code has left.
pub(crate) struct Left {
    pub departure: usize,
    pub base: SlotPtr,
    pub spill: usize,
    pub count: usize,
    pub data: usize,
}

impl Vm {
    #[inline(always)]
    pub(crate) fn run_optimized(&mut self, address: usize, count: usize, data: usize) -> Result<Step> {
        let left = self.jump_to(address, self.current.base, count, data);
        self.follow_departure(left)
    }

    /// Takes the registers one by one, so that a caller need not store them unless it comes here.
    #[cold]
    pub(crate) fn follow_departure_slowly(
        &mut self,
        departure: usize,
        base: SlotPtr,
        spill: usize,
        count: usize,
        data: usize,
    ) -> Result<Step> {
        self.follow_departure(Left { departure, base, spill, count, data })
    }

    #[inline(always)]
    fn follow_departure(&mut self, Left { departure, base, spill, count, data }: Left) -> Result<Step> {
        if departure == Departure::Pending as usize {
            return self.step.pending;
        }
        let mut thread = self.current;
        (thread.base, thread.spill) = (base, spill);
        if departure == Departure::Return as usize {
            return Ok(self.step_to_return(base - 1, Link(data as u64), count));
        }
        if departure == Departure::Exit as usize {
            return self.take_exit(data);
        }
        thread.top = base + count;
        let (closure, link) = ((base - 1).function().closure(), (base - 1).link());
        if closure.prototype.direct_entry == 0 {
            self.optimized.interruptions += 1;
            return self.enter_closure(closure, link);
        }
        let step = self.enter_closure_slowly(closure, link);
        self.optimized.interruptions += u64::from(!matches!(step, Ok(Step::Enter)));
        step
    }

    #[inline(always)]
    pub(crate) fn jump_to(&mut self, address: usize, base: SlotPtr, count: usize, data: usize) -> Left {
        let transfer = Transfer { base: base.address(), spill: self.current.spill, count, data };
        // SAFETY: the address is an entry of valid optimized code, or a stub.
        let (departure, Transfer { base, spill, count, data }) =
            unsafe { gibbous_abi::run_optimized(address, std::ptr::from_mut(self).cast(), transfer) };
        // SAFETY: optimized code leaves with the base of a frame in the running stack.
        Left { departure, base: unsafe { SlotPtr::new(base as *mut _) }, spill, count, data }
    }
}
