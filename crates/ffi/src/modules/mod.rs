//! The modules that `require` finds: `ffi`, and the small ones that code written for it expects.

mod bit;
mod ffi;
mod table;

pub use ffi::construct;

use gibbous_stdlib::declare::effectful;
use gibbous_vm::api::{Call, TableRef};
use gibbous_vm::{Builtin, Result};

/// Each module's loader. Only the first is unsafe.
pub static MODULES: [Builtin; 5] = [
    effectful("ffi", ffi::open),
    effectful("bit", bit::open),
    effectful("jit", open_jit),
    effectful("table.new", |call| table::open(call, &table::NEW)),
    effectful("table.clear", |call| table::open(call, &table::CLEAR)),
];

fn name_platform<'a>(call: &'a Call, module: TableRef<'a>) -> Result<()> {
    call.raw_set_field(module, "os", call.new_string("Linux")?)?;
    call.raw_set_field(module, "arch", call.new_string("x64")?)
}

fn open_jit(call: &mut Call) -> Result<usize> {
    let module = call.new_table(0, 2)?;
    name_platform(call, module)?;
    call.give(module)
}
