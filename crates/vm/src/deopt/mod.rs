//! Deoptimization: turning an activation of optimized code into the interpreter's frames.
//!
//! An *activation* is one run of a piece of optimized code, with all the functions that are inlined in it. It has
//! claimed the slots that the interpreter's frames would have, and has left most of them unwritten. So nothing has to
//! move: deoptimizing fills in those slots and the links between them, from a [`FrameState`].
//!
//! ```lua
//! local function norm(point) return point.x * point.y end
//! local function area(w, h) local point = {x = w, y = h}; return 2 * norm(point) end
//! ```
//!
//! Say that `area` is compiled with `norm` inlined and `point` scalar-replaced, and that a guard for the multiplication
//! in `norm` fails. The exit has saved the registers, and its frame state gives the right-hand column:
//!
//! | Slot | In the optimized frame | Written out as |
//! |---|---|---|
//! | 0 | `area`, and its link | As it is |
//! | 1, 2 | `w` and `h` | As they are |
//! | 3 | Anything | A new table, with `x` and `y` from registers |
//! | 4 | Anything | The constant `norm`, with a link to the call in `area` |
//! | 5 | Anything | The same new table |
//! | 6, 7 | Anything | The two operands, from registers |
//!
//! The interpreter then runs that multiplication, and returns from `norm` to `area` as if it had made the call itself.
//!
//! # Eager and lazy
//!
//! That was an *eager* deoptimization (`exit.rs`), which concerns the activation on top. A *lazy* one (`materialize.rs`)
//! follows invalidation, a hook or the debug library, and concerns activations that are waiting for a call to return.
//! They hold no register, and their return addresses lead to their frame states. They are written out at the thread's
//! next safepoint, which comes before any of them can run again. The callee's link is rewritten too, so that its results
//! or its error go to the interpreter. No machine code is ever patched.
//!
//! Captured and to-be-closed variables are always in their slots, so they need nothing.

mod exit;
mod materialize;
mod rebuild;
mod state;

pub use exit::{Exit, Reason};
pub use state::{
    Form, FrameState, FrameStates, HookCount, Location, OpenValues, SAVED_REGISTERS, SlotState, Source, Span,
    TableForm, VirtualFrame, VirtualObject,
};
