//! `table.new` and `table.clear`. Requiring one gives the function, and adds it to `table`.

use gibbous_stdlib::declare::{known, pure};
use gibbous_vm::api::{Call, LOADED_TABLE};
use gibbous_vm::{Builtin, Intrinsic, Result};

pub static NEW: Builtin = known(Intrinsic::TableNew, pure("new", new));
pub static CLEAR: Builtin = pure("clear", clear);

pub fn open(call: &mut Call, function: &'static Builtin) -> Result<usize> {
    let library = call.raw_get_field(call.registry_table(LOADED_TABLE)?, "table").as_table();
    if let Some(library) = library.filter(|&library| !call.is_read_only(library)) {
        call.raw_set_field(library, function.name, function)?;
    }
    call.give(function)
}

fn new(call: &mut Call) -> Result<usize> {
    let room = |position| {
        let count = call.check_float(position)?;
        call.check(count <= i32::MAX.into(), position, "table overflow").map(|()| count as usize)
    };
    let (elements, fields) = (room(1)?, room(2)?);
    if call.dialect().library.table_new_refuses_negatives && call.check_integer(2)? < 0 {
        return Err(call.error_at(0, "table overflow"));
    }
    call.give(call.new_table(elements, fields)?)
}

fn clear(call: &mut Call) -> Result<usize> {
    call.clear_table(call.check_table(1)?).map(|()| 0)
}
