//! The System V convention for x86-64, as GCC follows it on Linux.

mod calls;
mod classify;
pub mod landing;
mod optimized;
mod registers;
mod storage;
mod thunks;
mod variadic;

pub use calls::{abandon_c_call, call_c};
pub(crate) use classify::{MOST_PIECES, plan};
pub use optimized::run_optimized;
pub use registers::{Registers, Words};
pub use storage::{from_long_double, thread_pointer, to_long_double};
pub use thunks::{ScalarEntry, ScalarResult, thunk};
pub use variadic::Arguments;

/// What `ffi.arch` says.
pub const ARCHITECTURE: Option<&str> = Some("x64");

/// The argument register that says where a result in memory goes. The callee returns that address in `rax`.
pub const RESULT_ADDRESS: crate::Register = crate::Register::Integer(0);
