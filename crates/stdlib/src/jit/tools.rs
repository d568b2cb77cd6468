//! The modules that LuaJIT installs as files: `jit.p`, `jit.v` and the like. Its own would not run here, so these come
//! before any that a path leads to.

use super::util::check_prototype;
use crate::declare::{compact_library, effectful, pure};
use gibbous_bytecode::listing;
use gibbous_vm::api::{Call, numbered_builtins, stdio};
use gibbous_vm::{Builtin, Result};

static TOOLS: &[Builtin] = &[
    effectful("jit.bc", |call| call.give(compact_library(call, BYTECODE_FUNCTIONS, 0)?)),
    effectful("jit.dump", |call| run(call, "dump", include_str!("traces.lua"))),
    effectful("jit.p", |call| run(call, "p", include_str!("profiler.lua"))),
    effectful("jit.v", |call| run(call, "v", include_str!("traces.lua"))),
    pure("jit.vmdef", describe_machine),
    effectful("jit.zone", |call| run(call, "zone", include_str!("zone.lua"))),
];

/// They list Gibbous's bytecode. No position has an instruction of LuaJIT's.
static BYTECODE_FUNCTIONS: &[Builtin] = &[
    effectful("dump", dump),
    pure("line", |call| check_prototype(call).map(|_| 0)),
    pure("off", |call| list_chunks(call, false)),
    pure("on", |call| list_chunks(call, true)),
    pure("start", |call| list_chunks(call, true)),
    pure("targets", |call| check_prototype(call).and_then(|_| call.give(call.new_table(0, 0)?))),
];

/// The loader of the module of this name. A sandbox has none of them.
pub fn tool(call: &Call, name: &[u8]) -> Option<&'static Builtin> {
    TOOLS.iter().find(|loader| loader.name.as_bytes() == name && !call.is_sandboxed())
}

/// The chunk's argument is its name.
fn run(call: &mut Call, name: &str, source: &str) -> Result<usize> {
    call.retrying(|call| call.load_builtin(name, source))?;
    call.push_bytes(name)?;
    call.call(1, Some(1)).map(|()| 1)
}

/// Only the names of the numbered functions mean anything here. The lists about instructions and traces are empty.
fn describe_machine(call: &mut Call) -> Result<usize> {
    let (module, names) = (call.new_table(0, 0)?, call.new_table(0, 0)?);
    for (number, place, name) in [(0, "", "Lua"), (1, "", "C")].into_iter().chain(numbered_builtins()) {
        let dot = if place.is_empty() { "" } else { "." };
        call.raw_set_integer(names, number as i64, call.new_string([place, dot, name].concat())?)?;
    }
    call.raw_set_field(module, "ffnames", names)?;
    for field in ["ircall", "irfield", "irfpm", "traceerr"] {
        call.raw_set_field(module, field, call.new_table(0, 0)?)?;
    }
    for field in ["bcnames", "irnames"] {
        call.raw_set_field(module, field, call.new_string("")?)?;
    }
    call.give(module)
}

/// Writes to the second argument, or else to the standard output.
fn dump(call: &mut Call) -> Result<usize> {
    let text = call.new_string(listing(check_prototype(call)?))?;
    if !call.arg(2).is_truthy() {
        stdio::write_output(text.bytes());
        return Ok(0);
    }
    call.push(text)?;
    call.push_field(2, "write")?;
    call.push(call.arg(2))?;
    call.push(call.arg(call.top() - 2))?;
    call.call(2, Some(0)).map(|()| 0)
}

/// As `--dump=bytecode` does.
fn list_chunks(call: &Call, is_on: bool) -> Result<usize> {
    call.vm().options.dump.bytecode = is_on;
    Ok(0)
}
