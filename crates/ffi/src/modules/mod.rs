//! The modules that `require` finds: `ffi`, and the others that code written for LuaJIT expects.

mod bit;
mod buffer;
mod ffi;
mod table;

pub use ffi::construct;

use gibbous_stdlib::declare::effectful;
use gibbous_vm::Builtin;
use gibbous_vm::api::Call;
use std::cell::Cell;

/// Each module's loader. Only the first is unsafe, and not every dialect has the last.
static MODULES: [Builtin; 5] = [
    effectful("ffi", ffi::open),
    effectful("bit", bit::open),
    effectful("table.new", |call| table::open(call, &table::NEW)),
    effectful("table.clear", |call| table::open(call, &table::CLEAR)),
    effectful("string.buffer", buffer::open),
];

/// Whether the state's scripts may reach C memory.
#[derive(Default)]
struct Trust(Cell<bool>);

pub fn offer(call: &Call, is_trusted: bool) {
    let has_buffers = call.dialect().modules.has_string_buffer;
    call.extension::<Trust>().0.set(is_trusted);
    call.vm().foreign.ffi.make_literal = Some(crate::data::make_literal);
    call.vm().foreign.ffi.bit_operation = Some(bit::operator);
    gibbous_stdlib::set_builtin_modules(call, &MODULES[usize::from(!is_trusted)..4 + usize::from(has_buffers)]);
}
