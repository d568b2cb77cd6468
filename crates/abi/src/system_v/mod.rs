//! The System V convention for x86-64, as GCC follows it on Linux.

mod calls;
mod classify;
pub(crate) mod landing;
mod optimized;
mod storage;
mod thunks;
mod variadic;

pub use calls::{abandon_c_call, call_c};
pub(crate) use classify::{MOST_PIECES, plan};
pub use optimized::run_optimized;
pub use storage::{from_long_double, thread_pointer, to_long_double};
pub use thunks::thunk;
pub use variadic::Arguments;

use crate::{DataModel, Register};

/// What `ffi.arch` says.
pub const ARCHITECTURE: &str = "x64";

pub const DATA_MODEL: DataModel =
    DataModel { has_signed_characters: true, aligns_to_unnamed_bit_fields: false, most_vector_alignment: usize::MAX };

/// `rdi`, `rsi`, `rdx`, `rcx`, `r8` and `r9`. For a result, the first two are `rax` and `rdx`.
pub(crate) const INTEGER_REGISTERS: usize = 6;

/// The argument register that says where a result in memory goes. The callee returns that address in `rax`.
pub const RESULT_ADDRESS: Register = Register::Integer(0);
