//! The FFI: C declarations, C data, and calls to and from C, with LuaJIT's interface.
//!
//! Scripts that have it can do whatever C can, so nothing here promises memory safety to a script that misuses it.
//! Hosts need only [`offer`]. The rest is public for the optimizer, and makes no promise of stability.

#![deny(unsafe_code)]

mod context;
#[allow(unsafe_code)]
#[doc(hidden)]
pub mod data;
mod meta;
mod modules;
#[allow(unsafe_code)]
#[doc(hidden)]
pub mod native;
#[doc(hidden)]
pub mod parser;
mod state;
#[doc(hidden)]
pub mod types;

#[doc(hidden)]
pub use {meta::compute, state::Ffi};

use gibbous_vm::api::Call;

/// Lets `require` find `ffi`, and the modules that go with it. A sandbox gets only those of [`offer_safe_part`].
pub fn offer(call: &Call) {
    modules::offer(call, !call.is_sandboxed());
}

/// Gives a state what is safe for any script: `bit`, `table.new`, `table.clear` and, if the dialect has them,
/// `string.buffer` without its methods for C memory, and numerals that are C data.
pub fn offer_safe_part(call: &Call) {
    modules::offer(call, false);
}
