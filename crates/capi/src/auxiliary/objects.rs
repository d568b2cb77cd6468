//! Named metatables, metafields, and the conversions that consult them.

use super::errors::luaL_typeerror;
use crate::api::calls::lua_callk;
use crate::api::operators::lua_len;
use crate::api::push::{lua_createtable, lua_pushstring};
use crate::api::read::{lua_tolstring, to_integer, to_userdata};
use crate::api::stack::{lua_absindex, lua_pushvalue, remove_next_to_last};
use crate::api::tables::{lua_getfield, lua_setfield, lua_setmetatable};
use crate::api::{Out, types};
use crate::boundary::{State, Text};
use gibbous_vm::Throw;
use gibbous_vm::api::Call;
use gibbous_vm::value::Value;
use std::ffi::{c_int, c_void};

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_newmetatable(state: State, name: Text) -> c_int {
    if lua_getfield(state, state.registry_index(), name) != types::NIL {
        return 0;
    }
    state.pop(1);
    lua_createtable(state, 0, 2);
    if !state.abi().is_first_generation {
        lua_pushstring(state, name);
        lua_setfield(state, -2, c"__name".into());
    }
    lua_pushvalue(state, -1);
    lua_setfield(state, state.registry_index(), name);
    1
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_setmetatable(state: State, name: Text) {
    lua_getfield(state, state.registry_index(), name);
    lua_setmetatable(state, -2);
}

#[inline(always)]
fn test_userdata(state: State, index: c_int, name: Text) -> Option<*mut c_void> {
    let (vm, value) = (state.vm(), state.get(index));
    let pointer = Some(to_userdata(value)).filter(|pointer| !pointer.is_null())?;
    let metatable = Value::from(vm.metatable_of(value)?);
    if name.cached(vm).is_some_and(|key| vm.raw_get_field(vm.roots.registry, key).is_identical(metatable)) {
        return Some(pointer);
    }
    lua_getfield(state, state.registry_index(), name);
    state.thread().pop().is_identical(metatable).then_some(pointer)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_testudata(state: State, index: c_int, name: Text) -> *mut c_void {
    test_userdata(state, index, name).unwrap_or_default()
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_checkudata(state: State, index: c_int, name: Text) -> *mut c_void {
    test_userdata(state, index, name).unwrap_or_else(|| luaL_typeerror(state, index, name))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_getmetafield(state: State, index: c_int, name: Text) -> c_int {
    let Some(metatable) = state.vm().metatable_of(state.get(index)) else { return types::NIL };
    let key = state.run(|vm| vm.retrying(|vm| name.intern(vm)));
    let field = state.vm().raw_get(metatable, key.into());
    if field.is_nil() {
        return types::NIL;
    }
    let kind = state.push(field);
    if state.abi().is_first_generation { 1 } else { kind }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_callmeta(state: State, index: c_int, name: Text) -> c_int {
    let object = state.get(index);
    if luaL_getmetafield(state, index, name) == types::NIL {
        return 0;
    }
    state.push(object);
    lua_callk(state, 1, 1, 0, 0);
    1
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_len(state: State, index: c_int) -> i64 {
    lua_len(state, index);
    match to_integer(state, state.thread().pop()) {
        Some(length) => length,
        None if state.vm().is_stopping() => 0,
        None => state.fail(|call| call.error("object length is not an integer")),
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_tolstring(state: State, index: c_int, length: Out<usize>) -> Text {
    lua_pushvalue(state, index);
    let outcome = state.run_script(|vm| {
        let call = Call::new(vm);
        call.push_display(call.top())?;
        remove_next_to_last(state);
        crate::boundary::safepoint(vm)
    });
    if outcome.is_none() {
        state.replace_last(1, state.vm().take_error(Throw::Abort));
    }
    lua_tolstring(state, -1, length)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_getsubtable(state: State, index: c_int, name: Text) -> c_int {
    let index = lua_absindex(state, index);
    if lua_getfield(state, index, name) == types::TABLE {
        return 1;
    }
    state.pop(1);
    lua_createtable(state, 0, 0);
    lua_pushvalue(state, -1);
    lua_setfield(state, index, name);
    0
}
