//! Lua's standard libraries, written against the safe interface in `gibbous_vm::api`. Only the modules that speak to
//! the C library use `unsafe`. Whatever a library remembers is kept in its state, never in the process.
//!
//! This crate is a part of Gibbous, and makes no promise of stability. Hosts use the `gibbous` crate or the C API.

#![deny(unsafe_code)]

mod base;
mod coroutine;
mod debug;
#[doc(hidden)]
pub mod declare;
mod io;
mod jit;
mod math;
mod os;
mod outcome;
mod package;
mod sandbox;
mod string;
mod table;
mod thread;
mod utf8;

pub use base::{exchange_collector_parameter, exchange_exact_parameter};
pub use debug::CALL_LUA_HOOK;
pub use io::set_foreign_closer;
pub use jit::{VERSION as LUAJIT_VERSION, dump_stack, sampling_interval, set_jit_status};
pub use os::set_exit_hook;
pub use outcome::{give_exit_status, give_outcome};
pub use package::{
    LoadFailure, NativeLoader, builtin_module, ignore_environment, is_asked_by_itself, is_built_in, load_opener,
    publish_builtin_modules, set_builtin_modules, set_native_loader, set_tools,
};
pub use sandbox::{apply_sandbox, remove_unsafe_functions};
pub use string::{format_from, format_integer};

use declare::{by_edition, effectful};
use gibbous_vm::api::{Call, LOADED_TABLE};
use gibbous_vm::{Builtin, Result};

/// Each library's opener, named for its module. An opener returns the library's table.
pub static LIBRARIES: [Builtin; 10] = [
    effectful("_G", base::open),
    effectful("package", package::open),
    effectful("coroutine", coroutine::open),
    effectful("table", table::open),
    effectful("io", io::open),
    effectful("os", os::open),
    effectful("string", string::open),
    effectful("math", math::open),
    effectful("utf8", utf8::open),
    effectful("debug", debug::open),
];

/// The same for LuaJIT's edition. Its basic library brings `coroutine` with it.
pub static LUAJIT_LIBRARIES: [Builtin; 9] = [
    effectful("_G", base::open),
    effectful("package", package::open),
    effectful("table", table::open),
    effectful("io", io::open),
    effectful("os", os::open),
    effectful("string", string::open),
    effectful("math", math::open),
    effectful("debug", debug::open),
    effectful("jit", jit::open),
];

/// Opens one of [`LIBRARIES`], as a global and in `package.loaded`.
pub fn open(call: &mut Call, library: &Builtin) -> Result<()> {
    let top = call.top();
    (library.function)(call)?;
    call.raw_set_field(call.registry_table(LOADED_TABLE)?, library.name, call.last())?;
    call.set_global(library.name.as_bytes())?;
    call.truncate(top);
    Ok(())
}

pub fn open_all(call: &mut Call) -> Result<()> {
    let libraries = by_edition::<&[Builtin]>(call, &LIBRARIES, &LUAJIT_LIBRARIES);
    libraries.iter().try_for_each(|library| open(call, library))?;
    apply_sandbox(call)
}
