//! Calls, returns, errors and coroutine switches.
//!
//! None of these recurses in Rust. Each gives the [`Step`] to take next, and the driver takes it. Only native code
//! that calls Lua and waits for the result starts another driver.

pub mod builtin;
mod close;
pub mod control;
mod coroutine;
mod driver;
mod enter;
mod foreign;
mod leave;
mod unwind;

pub use coroutine::{CoroutineStatus, Resumed};
pub use driver::{Aside, MOST_NESTING};
pub use foreign::{Foreign, Reentry, Resumption};
pub use unwind::Checkpoint;

use crate::frame::Link;
use crate::slot::SlotPtr;

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Run the top frame in the interpreter, from the thread's site.
    Interpret,
    /// Call the value in `function` with the values from there to the thread's top.
    Call { function: SlotPtr, link: Link },
    /// The frame that was called in `results` has returned `count` values, which now start there.
    Return { results: SlotPtr, link: Link, count: usize },
    /// Jump to optimized code at the thread's base. `count` and `data` are passed in registers.
    Enter { address: usize, count: usize, data: usize },
}
