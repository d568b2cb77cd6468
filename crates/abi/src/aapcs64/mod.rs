//! The procedure call standard for 64-bit Arm, as GCC follows it on Linux.
//!
//! No function here signs its return address or starts with a landing pad, and the object is not marked as if it did.
//! Libraries that do both can call it and be called.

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
pub const ARCHITECTURE: &str = "arm64";

pub const DATA_MODEL: DataModel =
    DataModel { has_signed_characters: false, aligns_to_unnamed_bit_fields: true, most_vector_alignment: 16 };

/// `x0` to `x7` for arguments, and then `x8`.
pub(crate) const INTEGER_REGISTERS: usize = 9;

/// The register that says where a result in memory goes. It carries no argument.
pub const RESULT_ADDRESS: Register = Register::Integer(8);
