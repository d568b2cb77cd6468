//! OpenResty's additions to `table`. Requiring one gives the function, and adds it to `table`.

use crate::declare::{effectful, pure};
use gibbous_vm::api::{Call, LOADED_TABLE, Val};
use gibbous_vm::{Builtin, Result};

static CLONE: Builtin = pure("clone", |call| call.give(call.clone_table(call.check_table(1)?)?));
static ISARRAY: Builtin = pure("isarray", isarray);
static ISEMPTY: Builtin = pure("isempty", |call| call.give(call.is_empty(call.check_table(1)?)));
static NKEYS: Builtin = pure("nkeys", |call| call.give(call.entries(call.check_table(1)?).count() as i64));

pub static LOADERS: &[Builtin] = &[
    effectful("table.clone", |call| add(call, &CLONE)),
    effectful("table.isarray", |call| add(call, &ISARRAY)),
    effectful("table.isempty", |call| add(call, &ISEMPTY)),
    effectful("table.nkeys", |call| add(call, &NKEYS)),
];

fn add(call: &Call, function: &'static Builtin) -> Result<usize> {
    let library = call.raw_get_field(call.registry_table(LOADED_TABLE)?, "table").as_table();
    if let Some(library) = library.filter(|&library| !call.is_read_only(library)) {
        call.raw_set_field(library, function.name, function)?;
    }
    call.give(function)
}

/// Every key must be a whole number. There may be gaps.
fn isarray(call: &mut Call) -> Result<usize> {
    let is_whole = |key: Val| key.as_number().is_some_and(|number| number.to_float().trunc() == number.to_float());
    call.give(call.entries(call.check_table(1)?).all(|(key, _)| is_whole(key)))
}
