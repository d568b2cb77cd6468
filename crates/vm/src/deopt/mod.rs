//! Deoptimization: turning an activation of optimized code into the interpreter's frames.
//!
//! Optimized frames have the interpreter's layout, so this happens in place. An eager deoptimization follows a failed
//! guard. A lazy one follows invalidation, a hook or the debug library: the frames are rewritten at the thread's next
//! safepoint, which comes before any of them can run again, and their links then return to the interpreter, with
//! whatever results or error are on the way. Captured and to-be-closed variables are always in their slots, so they
//! need nothing.

mod exit;
mod materialize;
mod rebuild;
mod state;

pub use exit::{Exit, Reason};
pub use state::{
    Form, FrameState, FrameStates, Location, OpenValues, RemovedObject, SAVED_REGISTERS, SlotState, Source, Span,
    TableForm, VirtualFrame,
};
