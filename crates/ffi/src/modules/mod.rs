//! The modules that `require` finds: `ffi`, and the small ones that code written for it expects.

mod bit;
mod ffi;
mod table;

pub use ffi::construct;

use gibbous_stdlib::declare::effectful;
use gibbous_vm::Builtin;

/// Each module's loader. Only the first is unsafe.
pub static MODULES: [Builtin; 4] = [
    effectful("ffi", ffi::open),
    effectful("bit", bit::open),
    effectful("table.new", |call| table::open(call, &table::NEW)),
    effectful("table.clear", |call| table::open(call, &table::CLEAR)),
];
