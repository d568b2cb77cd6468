//! The module `gibbous`, by which a script can tell what it runs on, and use its tools. Every state that has `require` has it, unless a
//! searcher finds another by that name.

use crate::declare::pure;
use gibbous_vm::api::Call;
use gibbous_vm::{Builtin, Result};
use std::cell::Cell;

pub static LOADER: Builtin = pure("gibbous", open);

#[derive(Default)]
struct Tools(Cell<&'static [Builtin]>);

/// Adds these functions to the module, except in a sandbox.
pub fn set_tools(call: &Call, functions: &'static [Builtin]) {
    if !call.is_sandboxed() {
        call.extension::<Tools>().0.set(functions);
    }
}

fn open(call: &mut Call) -> Result<usize> {
    let module = call.new_table(0, 1)?;
    call.raw_set_field(module, "version", call.new_string(env!("CARGO_PKG_VERSION"))?)?;
    crate::declare::install(call, module, call.extension::<Tools>().0.get())?;
    call.give(module)
}
