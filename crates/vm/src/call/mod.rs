//! Calls, returns, errors and coroutine switches.
//!
//! None of these recurses in Rust. Each gives the [`Step`] to take next, and the driver takes it. Only native code
//! that calls Lua and waits for the result starts another driver.

mod boundary;
pub mod builtin;
mod close;
pub mod control;
mod coroutine;
pub mod direct;
mod driver;
mod enter;
pub mod ffi;
mod foreign;
mod leave;
pub mod parking;
mod unwind;
mod visits;

pub use boundary::Aside;
pub use coroutine::{CoroutineStatus, Resumed};
pub use driver::most_nesting;
pub use foreign::{Exception, Foreign, Reentry, Resumption};
pub(crate) use leave::receive_results;
pub use unwind::Checkpoint;
pub use visits::Visit;

use crate::error::Result;
use crate::frame::Link;
use crate::slot::SlotPtr;
use crate::state::Vm;

/// What the driver does next. The operands are left in the VM, so that a `Result<Step>` travels in registers.
#[repr(usize)]
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    /// Run the top frame in the interpreter, from the thread's site.
    Interpret,
    Call,
    Return,
    Enter,
}

/// The operands of the next step.
pub(crate) struct StepOperands {
    pub slot: SlotPtr,
    pub link: Link,
    pub count: usize,
    pub address: usize,
    pub data: usize,
    /// Where to go after `Throw::Transfer`, or after optimized code has left with something pending.
    pub pending: Result<Step>,
}

impl StepOperands {
    pub const NONE: StepOperands = StepOperands {
        slot: SlotPtr::NULL,
        link: Link(0),
        count: 0,
        address: 0,
        data: 0,
        pending: Ok(Step::Interpret),
    };
}

impl Vm {
    /// Call the value in `function` with the values from there to the thread's top.
    #[inline(always)]
    pub(crate) fn step_to_call(&mut self, function: SlotPtr, link: Link) -> Step {
        (self.step.slot, self.step.link) = (function, link);
        Step::Call
    }

    /// The frame that was called in `results` has returned `count` values, which now start there.
    #[inline(always)]
    pub(crate) fn step_to_return(&mut self, results: SlotPtr, link: Link, count: usize) -> Step {
        (self.step.slot, self.step.link, self.step.count) = (results, link, count);
        Step::Return
    }

    /// Jump to optimized code at the thread's base. `count` and `data` are passed in registers.
    #[inline(always)]
    pub(crate) fn step_to_code(&mut self, address: usize, count: usize, data: usize) -> Step {
        (self.step.address, self.step.count, self.step.data) = (address, count, data);
        Step::Enter
    }
}
