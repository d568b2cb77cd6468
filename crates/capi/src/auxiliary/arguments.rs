//! Checking a C function's arguments.

use super::errors::{luaL_argerror, luaL_typeerror, position};
use crate::api::read::{lua_tolstring, lua_type, lua_typename, to_float, to_integer};
use crate::api::stack::lua_checkstack;
use crate::api::{Out, give, types};
use crate::boundary::{State, Text};
use std::ffi::c_int;

#[cold]
fn wrong_type(state: State, index: c_int, expected: c_int) -> ! {
    luaL_typeerror(state, index, lua_typename(Some(state), expected))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_checktype(state: State, index: c_int, expected: c_int) {
    if lua_type(state, index) != expected {
        wrong_type(state, index, expected);
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_checkany(state: State, index: c_int) {
    if state.find(index).is_none() {
        luaL_argerror(state, index, c"value expected".into());
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_checknumber(state: State, index: c_int) -> f64 {
    #[cold]
    #[inline(never)]
    fn convert(state: State, index: c_int) -> f64 {
        to_float(state, state.get(index)).unwrap_or_else(|| wrong_type(state, index, types::NUMBER))
    }
    state.get(index).as_number().map_or_else(|| convert(state, index), |number| number.to_float())
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_optnumber(state: State, index: c_int, default: f64) -> f64 {
    if state.get(index).is_nil() { default } else { luaL_checknumber(state, index) }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_checkinteger(state: State, index: c_int) -> i64 {
    #[cold]
    #[inline(never)]
    fn convert(state: State, index: c_int) -> i64 {
        to_integer(state, state.get(index)).unwrap_or_else(|| {
            luaL_checknumber(state, index);
            luaL_argerror(state, index, c"number has no integer representation".into())
        })
    }
    state.get(index).as_integer().unwrap_or_else(|| convert(state, index))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_optinteger(state: State, index: c_int, default: i64) -> i64 {
    if state.get(index).is_nil() { default } else { luaL_checkinteger(state, index) }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_checklstring(state: State, index: c_int, length: Out<usize>) -> Text {
    let text = lua_tolstring(state, index, length);
    if text.is_null() { wrong_type(state, index, types::STRING) } else { text }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_optlstring(state: State, index: c_int, default: Text, length: Out<usize>) -> Text {
    if !state.get(index).is_nil() {
        return luaL_checklstring(state, index, length);
    }
    give(length, default.bytes().len());
    default
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_checkoption(state: State, index: c_int, default: Text, options: *const Text) -> c_int {
    let value = state.get(index);
    let is_given = default.is_null() || if state.abi().is_first_generation { value.is_text() } else { !value.is_nil() };
    let name = if is_given { luaL_checklstring(state, index, None) } else { default }.bytes();
    // SAFETY: the list ends with a null, after which nothing is read.
    let mut options = (0..).map_while(|nth| unsafe { options.add(nth).read() }.get());
    options.position(|option| option == name).unwrap_or_else(|| {
        state.fail(|call| call.argument_error_at(position(state, index, 1), &[b"invalid option '", name, b"'"]))
    }) as c_int
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaL_checkstack(state: State, count: c_int, purpose: Text) {
    if lua_checkstack(state, count) == 0 {
        state.fail(|call| match purpose.get() {
            Some(purpose) => call.error([b"stack overflow (", purpose, b")"].concat()),
            None => call.error("stack overflow"),
        });
    }
}
