//! Calling conventions: how control and values pass between Rust, C and optimized code.
//!
//! This crate has the assembly at each of those boundaries, and knows nothing of Lua: its callers pass it words and
//! addresses. The files beside this one serve any convention. The rest comes from the folder of the target's convention,
//! `system_v/` or `aapcs64/`, each of which exports the same names:
//!
//! | File | What it supplies |
//! |---|---|
//! | `classify.rs` | The [`Plan`] of a signature |
//! | `calls.rs` | Calling C by a plan, and leaving such a call with an error or an exception |
//! | `thunks.rs` | Addresses that C code can call, and the entries to which they lead |
//! | `landing.rs` | Calling a C function so that a jump or an exception can come back over it |
//! | `variadic.rs` | `va_list`, and functions that take `...` |
//! | `storage.rs` | `long double`, thread-local storage and weak symbols |
//! | `optimized.rs` | Entering optimized code |
//!
//! It is a part of Gibbous, and makes no promise of stability.

pub mod landing;
mod plan;
mod registers;
mod thunks;
mod types;
pub mod unwinder;

#[cfg(target_arch = "aarch64")]
mod aapcs64;
#[cfg(target_arch = "aarch64")]
use aapcs64 as convention;

#[cfg(target_arch = "x86_64")]
mod system_v;
#[cfg(target_arch = "x86_64")]
use system_v as convention;

#[cfg(not(any(target_arch = "aarch64", target_arch = "x86_64")))]
compile_error!("Gibbous runs on x86-64 and 64-bit Arm. docs/porting.md says what another processor needs.");

pub use convention::{
    ARCHITECTURE, Arguments, DATA_MODEL, RESULT_ADDRESS, abandon_c_call, call_c, from_long_double, run_optimized,
    thread_pointer, thunk, to_long_double,
};
pub use plan::{Passing, Piece, Pieces, Plan, Refusal, Register, Word};
pub use registers::{Registers, Words};
pub use thunks::{ScalarEntry, ScalarResult, THUNK_SIZE, ThunkSlot};
pub use types::{DataModel, Kind, Member, Types};

/// The registers with which optimized code is entered, and with which it leaves.
#[derive(Clone, Copy)]
pub struct Transfer {
    /// The frame's base.
    pub base: usize,
    /// The spill pointer.
    pub spill: usize,
    /// How many arguments or results there are.
    pub count: usize,
    /// A link or a return address.
    pub data: usize,
}

/// How far `errno` is from the [`thread_pointer`]. It is the same in every thread, as the C library's thread-local
/// storage is static.
pub fn errno_offset() -> isize {
    gibbous_sys::errno::location().addr().wrapping_sub(thread_pointer()) as isize
}
