//! Loading chunks, registering functions, and opening libraries.

use super::arguments::luaL_checkstack;
use super::objects::luaL_getsubtable;
use crate::abis::lua51;
use crate::api::calls::lua_callk;
use crate::api::chunks::{load_bytes, load_protected};
use crate::api::push::{lua_pushcclosure, lua_pushstring, push_bytes};
use crate::api::stack::{lua_pushvalue, remove_next_to_last};
use crate::api::tables::{lua_getfield, lua_setfield, lua_setglobal};
use crate::boundary::{State, Text, thunks};
use gibbous_stdlib::{LIBRARIES, LUAJIT_LIBRARIES};
use gibbous_vm::Builtin;
use gibbous_vm::api::Call;
use gibbous_vm::call::builtin::CFunction;
use gibbous_vm::value::Value;
use std::ffi::c_int;

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_loadbufferx(state: State, bytes: Text, length: usize, name: Text, mode: Text) -> c_int {
    load_protected(state, |call| load_bytes(call, bytes.first(length), name, mode))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_loadstring(state: State, source: Text) -> c_int {
    load_protected(state, |call| load_bytes(call, source.bytes(), source, Text::NULL))
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_loadfilex(state: State, file: Text, mode: Text) -> c_int {
    load_protected(state, |call| call.load_file(file.get(), mode.get().unwrap_or(b"bt")))
}

/// `luaL_Reg`.
#[repr(C)]
pub struct Registration {
    name: Text,
    function: Option<CFunction>,
}

/// The list that starts with `first`.
pub fn entries(first: &Registration) -> impl Iterator<Item = &Registration> {
    let list = std::ptr::from_ref(first);
    // SAFETY: only C code makes these. Its list ends with a null name, after which nothing is read.
    (0..).map(move |position| unsafe { &*list.add(position) }).take_while(|entry| !entry.name.is_null())
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_setfuncs(state: State, list: &Registration, upvalues: c_int) {
    luaL_checkstack(state, upvalues, c"too many upvalues".into());
    for entry in entries(list) {
        match entry.function {
            Some(function) => {
                (0..upvalues).for_each(|_| lua_pushvalue(state, -upvalues));
                lua_pushcclosure(state, function, upvalues);
            }
            None => _ = state.push(Value::boolean(false)),
        }
        lua_setfield(state, -2 - upvalues, entry.name);
    }
    state.pop(upvalues as usize);
}

fn require(state: State, name: Text, opener: Value, is_global: bool) {
    luaL_getsubtable(state, state.registry_index(), c"_LOADED".into());
    lua_getfield(state, -1, name);
    if !state.get(-1).is_true() {
        state.replace_last(1, opener);
        lua_pushstring(state, name);
        lua_callk(state, 1, 1, 0, 0);
        lua_pushvalue(state, -1);
        lua_setfield(state, -3, name);
    }
    remove_next_to_last(state);
    if is_global {
        lua_pushvalue(state, -1);
        lua_setglobal(state, name);
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_requiref(state: State, name: Text, opener: CFunction, is_global: c_int) {
    require(state, name, thunks::value_of(opener), is_global != 0);
}

pub fn library(state: State, name: &str) -> &'static Builtin {
    let mut libraries = LIBRARIES.iter().chain(&LUAJIT_LIBRARIES).filter(|library| library.name == name);
    let library = if state.abi().is_first_generation { libraries.next_back() } else { libraries.next() };
    library.expect("a standard library")
}

pub fn open_library(state: State, library: &'static Builtin) {
    require(state, push_bytes(state, library.name.as_bytes()), Value::builtin(library), true);
    state.pop(2);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_openlibs(state: State) {
    if state.abi().is_first_generation {
        lua51::libraries::open_all(state);
    } else {
        LIBRARIES.iter().for_each(|library| open_library(state, library));
        state.run(|vm| gibbous_stdlib::apply_sandbox(Call::new(vm)));
    }
    state.vm().start_allocation_stress();
}

fn open(state: State, library: &Builtin) -> c_int {
    if state.abi().is_first_generation {
        return state.run(|vm| lua51::libraries::open_global(Call::new(vm), library)) as c_int;
    }
    thunks::run_builtin(state, library)
}

macro_rules! openers {
    ($($function:ident $name:literal)*) => {$(
        #[unsafe(no_mangle)]
        extern "C-unwind" fn $function(state: State) -> c_int {
            open(state, library(state, $name))
        }
    )*};
}

openers! {
    luaopen_base "_G" luaopen_package "package" luaopen_coroutine "coroutine" luaopen_table "table" luaopen_io "io"
    luaopen_os "os" luaopen_string "string" luaopen_math "math" luaopen_utf8 "utf8" luaopen_debug "debug"
    luaopen_jit "jit"
}
