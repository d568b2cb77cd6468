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

/// Lets `require` find `ffi`, `bit`, `table.new` and `table.clear`. A sandbox gets all but `ffi`.
pub fn offer(call: &Call) {
    gibbous_stdlib::set_builtin_modules(call, &modules::MODULES[usize::from(call.is_sandboxed())..]);
}
