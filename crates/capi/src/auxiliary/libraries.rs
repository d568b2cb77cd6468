//! Loading chunks, registering functions, and opening libraries.

use super::arguments::luaL_checkstack;
use super::objects::luaL_getsubtable;
use crate::api::calls::lua_callk;
use crate::api::chunks::{load_bytes, load_protected};
use crate::api::push::{lua_pushcclosure, lua_pushstring, push_bytes};
use crate::api::stack::{lua_pushvalue, remove_next_to_last};
use crate::api::tables::{lua_getfield, lua_setfield, lua_setglobal};
use crate::boundary::{REGISTRY, State, Text, thunks};
use gibbous_stdlib::LIBRARIES;
use gibbous_vm::call::builtin::CFunction;
use gibbous_vm::value::Value;
use std::ffi::c_int;

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_loadbufferx(state: State, bytes: Text, length: usize, name: Text, mode: Text) -> c_int {
    load_protected(state, |call| load_bytes(call, bytes.first(length), name, mode))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_loadstring(state: State, source: Text) -> c_int {
    load_protected(state, |call| load_bytes(call, source.bytes(), source, Text::NULL))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_loadfilex(state: State, file: Text, mode: Text) -> c_int {
    load_protected(state, |call| call.load_file(file.get(), mode.get().unwrap_or(b"bt")))
}

/// `luaL_Reg`.
#[repr(C)]
struct Registration {
    name: Text,
    function: Option<CFunction>,
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_setfuncs(state: State, list: *const Registration, upvalues: c_int) {
    luaL_checkstack(state, upvalues, c"too many upvalues".into());
    // SAFETY: the list ends with a null name, after which nothing is read.
    let entries = (0..).map(|position| unsafe { &*list.add(position) }).take_while(|entry| !entry.name.is_null());
    for entry in entries {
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
    luaL_getsubtable(state, REGISTRY, c"_LOADED".into());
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

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_openlibs(state: State) {
    for library in &LIBRARIES {
        require(state, push_bytes(state, library.name.as_bytes()), Value::builtin(library), true);
        state.pop(2);
    }
    state.run(|vm| gibbous_stdlib::apply_sandbox(gibbous_vm::Call::new(vm)));
    state.vm().start_allocation_stress();
}

macro_rules! openers {
    ($($function:ident $name:literal)*) => {$(
        #[unsafe(no_mangle)]
        extern "C-unwind" fn $function(state: State) -> c_int {
            let library = LIBRARIES.iter().find(|library| library.name == $name);
            thunks::run_builtin(state, library.expect("a standard library"))
        }
    )*};
}

openers! {
    luaopen_base "_G" luaopen_package "package" luaopen_coroutine "coroutine" luaopen_table "table" luaopen_io "io"
    luaopen_os "os" luaopen_string "string" luaopen_math "math" luaopen_utf8 "utf8" luaopen_debug "debug"
}
