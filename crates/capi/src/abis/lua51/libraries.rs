//! The functions of Lua 5.1's `lauxlib.h` and `lualib.h` that later versions have dropped. A library is a global, and
//! opening it makes it one.

use super::GLOBALS_INDEX;
use crate::api::calls::lua_callk;
use crate::api::push::{lua_createtable, push_bytes};
use crate::api::stack::{lua_pushvalue, lua_rotate, remove_next_to_last};
use crate::api::tables::{lua_getfield, lua_setfield, lua_settable, table_at};
use crate::api::types;
use crate::auxiliary::errors::luaL_typeerror;
use crate::auxiliary::libraries::{Registration, entries, luaL_loadbufferx, luaL_loadfilex, luaL_setfuncs};
use crate::boundary::{State, Text};
use gibbous_stdlib::declare::effectful;
use gibbous_vm::api::{Call, LOADED_TABLE};
use gibbous_vm::value::Value;
use gibbous_vm::{Builtin, Result};
use std::ffi::{CStr, c_char, c_int};

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_typerror(state: State, index: c_int, expected: Text) -> ! {
    luaL_typeerror(state, index, expected)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_loadbuffer(state: State, bytes: Text, length: usize, name: Text) -> c_int {
    luaL_loadbufferx(state, bytes, length, name, Text::NULL)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_loadfile(state: State, file: Text) -> c_int {
    luaL_loadfilex(state, file, Text::NULL)
}

/// Pushes the table that a path such as `a.b` leads to, making any that is missing. If a part of it is some other value,
/// gives the path from that part on, and pushes nothing.
fn find_table(state: State, index: c_int, path: Text, fields: c_int) -> Text {
    lua_pushvalue(state, index);
    let mut parts = path.bytes().split(|&byte| byte == b'.').peekable();
    while let Some(part) = parts.next() {
        push_bytes(state, part);
        let found = state.vm().raw_get(table_at(state, -2), state.get(-1));
        if found.is_nil() {
            lua_createtable(state, 0, if parts.peek().is_some() { 1 } else { fields });
            lua_rotate(state, -2, 1);
            lua_pushvalue(state, -2);
            lua_settable(state, -4);
            remove_next_to_last(state);
        } else if found.as_table().is_some() {
            state.replace_last(2, found);
        } else {
            state.pop(2);
            // SAFETY: the rest of a C string is one too.
            return unsafe { Text::new(part.as_ptr().cast::<c_char>()) };
        }
    }
    Text::NULL
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_findtable(state: State, index: c_int, path: Text, fields: c_int) -> Text {
    find_table(state, index, path, fields)
}

fn push_module(state: State, name: Text, fields: c_int) {
    find_table(state, state.registry_index(), c"_LOADED".into(), 16);
    if lua_getfield(state, -1, name) != types::TABLE {
        state.pop(1);
        if !find_table(state, GLOBALS_INDEX, name, fields).is_null() {
            state.fail(|call| call.error_from(&[b"name conflict for module '", name.bytes(), b"'"]));
        }
        lua_pushvalue(state, -1);
        lua_setfield(state, -3, name);
    }
    remove_next_to_last(state);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_pushmodule(state: State, name: Text, fields: c_int) {
    push_module(state, name, fields);
}

fn register(state: State, name: Text, list: Option<&Registration>, upvalues: c_int) {
    if !name.is_null() {
        push_module(state, name, list.map_or(0, |list| entries(list).count() as c_int));
        lua_rotate(state, -1 - upvalues, 1);
    }
    match list {
        Some(list) => luaL_setfuncs(state, list, upvalues),
        None => state.pop(upvalues as usize),
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_openlib(state: State, name: Text, list: Option<&Registration>, upvalues: c_int) {
    register(state, name, list, upvalues);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_register(state: State, name: Text, list: Option<&Registration>) {
    register(state, name, list, 0);
}

pub fn open_all(state: State) {
    static OPEN_ALL: Builtin = effectful("luaL_openlibs", |call| gibbous_stdlib::open_all(call).map(|()| 0));
    state.push(Value::builtin(&OPEN_ALL));
    lua_callk(state, 0, 0, 0, 0);
}

/// Opens a library as a global, and gives it. The basic one also gives `coroutine`.
pub fn open_global(call: &mut Call, library: &Builtin) -> Result<usize> {
    gibbous_stdlib::open(call, library)?;
    let names = if library.name == "_G" { &["_G", "coroutine"][..] } else { &[library.name] };
    for &name in names {
        call.push(call.raw_get_field(call.registry_table(LOADED_TABLE)?, name))?;
    }
    Ok(names.len())
}

/// Opens one of the modules that `package.preload` would have.
fn open_module(state: State, name: &'static CStr, is_global: bool) -> c_int {
    let loader = gibbous_stdlib::builtin_module(state.call(), name.to_bytes());
    let loader = loader.unwrap_or_else(|| state.fail(|call| call.error_from(&[b"no module '", name.to_bytes(), b"'"])));
    if is_global {
        return state.run(|vm| open_global(Call::new(vm), loader)) as c_int;
    }
    find_table(state, state.registry_index(), c"_LOADED".into(), 16);
    state.push(Value::builtin(loader));
    lua_callk(state, 0, 1, 0, 0);
    lua_pushvalue(state, -1);
    lua_setfield(state, -3, name.into());
    remove_next_to_last(state);
    1
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaopen_bit(state: State) -> c_int {
    open_module(state, c"bit", true)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaopen_ffi(state: State) -> c_int {
    open_module(state, c"ffi", false)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaopen_string_buffer(state: State) -> c_int {
    open_module(state, c"string.buffer", false)
}
