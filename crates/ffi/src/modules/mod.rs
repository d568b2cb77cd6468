//! The modules that `require` finds: `ffi`, and the small ones that code written for it expects.

mod bit;
mod ffi;
mod table;

pub use ffi::construct;

use gibbous_stdlib::declare::{effectful, library, pure};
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

/// Bindings call these to keep LuaJIT's compiler away from code that C calls back beneath. Ours needs no such care.
static HINTS: &[Builtin] = &[pure("on", |_| Ok(0)), pure("off", |_| Ok(0)), pure("flush", |_| Ok(0))];

fn open_jit(call: &mut Call) -> Result<usize> {
    let module = library(call, HINTS, 2)?;
    name_platform(call, module)?;
    call.give(module)
}
