//! The module `gibbous`, by which a script can tell what it runs on. Every state that has `require` has it, unless a
//! searcher finds another by that name.

use crate::declare::pure;
use gibbous_vm::api::Call;
use gibbous_vm::{Builtin, Result};

pub static LOADER: Builtin = pure("gibbous", open);

fn open(call: &mut Call) -> Result<usize> {
    let module = call.new_table(0, 1)?;
    call.raw_set_field(module, "version", call.new_string(env!("CARGO_PKG_VERSION"))?)?;
    call.give(module)
}
