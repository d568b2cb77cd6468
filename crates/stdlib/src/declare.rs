//! How a library declares its functions, and what each declaration promises the VM.

use gibbous_bytecode::dialect::Edition;
use gibbous_vm::api::{Call, TableRef};
use gibbous_vm::{Builtin, Intrinsic, Result};

type Function = fn(&mut Call) -> Result<usize>;

/// A function that changes nothing before it allocates, so it can be run again after a failed allocation.
pub const fn pure(name: &'static str, function: Function) -> Builtin {
    Builtin { restartable: true, ..Builtin::new(name, function) }
}

/// A function that may have had an effect, or run Lua code, by the time an allocation fails.
pub const fn effectful(name: &'static str, function: Function) -> Builtin {
    Builtin::new(name, function)
}

/// Lets the JIT replace calls of `builtin` by its own code for `intrinsic`.
pub const fn known(intrinsic: Intrinsic, builtin: Builtin) -> Builtin {
    Builtin { intrinsic: Some(intrinsic), ..builtin }
}

/// Stores each function in `table` under its name.
pub(crate) fn install<'a>(call: &'a Call, table: TableRef<'a>, functions: &'static [Builtin]) -> Result<()> {
    functions.iter().try_for_each(|builtin| call.raw_set_field(table, builtin.name, builtin))
}

/// A table of `functions` with room for `others` more fields.
pub fn library<'a>(call: &'a Call, functions: &'static [Builtin], others: usize) -> Result<TableRef<'a>> {
    let table = call.new_table(0, functions.len() + others)?;
    install(call, table, functions)?;
    Ok(table)
}

/// The same, for functions that hot loops seldom call. As a dictionary it is a little slower to read in the interpreter,
/// and saves each state a shape for every name.
pub(crate) fn compact_library<'a>(
    call: &'a Call,
    functions: &'static [Builtin],
    others: usize,
) -> Result<TableRef<'a>> {
    let table = call.new_dictionary(functions.len() + others)?;
    install(call, table, functions)?;
    Ok(table)
}

/// Chooses between two editions of a function, or of a list of them. A shared function that differs in a detail asks the
/// dialect for that detail instead.
pub(crate) fn by_edition<T>(call: &Call, puc: T, luajit: T) -> T {
    match call.dialect().library.edition {
        Edition::Puc => puc,
        Edition::LuaJit => luajit,
    }
}
