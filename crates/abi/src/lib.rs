//! Calling conventions: how control and values pass between Rust, C and optimized code.
//!
//! This crate has the assembly at each of those boundaries, and knows nothing of Lua: its callers pass it words and
//! addresses. [`Plan`] and [`Types`] serve any convention. The rest comes from the folder of the target's convention,
//! which exports the same names as any other would:
//!
//! | File | What it supplies |
//! |---|---|
//! | `classify.rs` | The [`Plan`] of a signature |
//! | `registers.rs`, `calls.rs` | Calling C by a plan, and leaving such a call with an error or an exception |
//! | `thunks.rs` | Addresses that C code can call, and the entries to which they lead |
//! | `landing.rs` | Calling a C function so that a jump or an exception can come back over it |
//! | `variadic.rs` | `va_list`, and functions that take `...` |
//! | `storage.rs` | `long double`, thread-local storage and weak symbols |
//! | `optimized.rs` | Entering optimized code |
//!
//! It is a part of Gibbous, and makes no promise of stability.

mod plan;
mod types;
pub mod unwinder;

#[cfg(target_arch = "x86_64")]
mod system_v;
#[cfg(target_arch = "x86_64")]
use system_v as convention;

#[cfg(not(target_arch = "x86_64"))]
mod unsupported;
#[cfg(not(target_arch = "x86_64"))]
use unsupported as convention;

pub use convention::*;
pub use plan::{Passing, Piece, Pieces, Plan, Refusal, Register};
pub use types::{Kind, Member, Types};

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

/// What a callback's thunk leads to. It jumps to `entry`, which can find the slot.
#[repr(C)]
pub struct ThunkSlot<T> {
    pub entry: unsafe extern "C" fn(),
    /// None until the thunk is first handed out.
    pub callback: Option<Box<T>>,
}

/// A thunk is as long as its slot, so that a row of each can lie at a fixed distance from the other.
pub const THUNK_SIZE: usize = size_of::<ThunkSlot<()>>();

/// How far `errno` is from the [`thread_pointer`]. It is the same in every thread, as the C library's thread-local
/// storage is static.
pub fn errno_offset() -> isize {
    gibbous_sys::errno::location().addr().wrapping_sub(thread_pointer()) as isize
}
