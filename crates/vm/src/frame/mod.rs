//! Frames. All of them, optimized or not, lie on the thread's Lua stack, in the interpreter's layout.
//!
//! A frame starts with its function's slot, whose second word is the frame's [`Link`] to its caller. Every slot of a
//! stack always holds a valid value: the collector sets to nil each one that it does not mark. Optimized frames keep
//! their untagged values on a separate spill stack, and leave most of their slots, and those of the functions that
//! they inline, unwritten until they are materialized.

mod link;
mod loop_state;
mod skip;
mod stack;
mod walk;

pub use link::{Link, LinkKind};
pub(crate) use loop_state::LoopState;
pub use loop_state::UNKNOWN_POSITION;
pub(crate) use skip::Hop;
pub use stack::LARGEST_FRAME;
pub(crate) use stack::{MOST_SLOTS, SLACK};
pub(crate) use walk::Activation;
pub use walk::{Frame, Frames};
