//! The functions of `lua.h` that later versions have dropped, or have made macros of more general ones.

use crate::api::calls::{call_protected, lua_callk, lua_pcallk};
use crate::api::chunks::load_from_reader;
use crate::api::operators::lua_compare;
use crate::api::push::{lua_newuserdatauv, new_closure};
use crate::api::read::{lua_rawlen, lua_tolstring, to_float, to_integer};
use crate::api::stack::lua_rotate;
use crate::boundary::{State, Text, thunks};
use gibbous_vm::api::{Call, Val};
use gibbous_vm::call::builtin::CFunction;
use gibbous_vm::value::Value;
use std::ffi::{c_int, c_void};

const LARGEST_USERDATA: usize = 0x7fff_ff00;

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_insert(state: State, index: c_int) {
    lua_rotate(state, index, 1);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_remove(state: State, index: c_int) {
    lua_rotate(state, index, -1);
    state.pop(1);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_replace(state: State, index: c_int) {
    state.set(index, state.get(-1));
    state.pop(1);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_tonumber(state: State, index: c_int) -> f64 {
    to_float(state, state.get(index)).unwrap_or(0.0)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_tointeger(state: State, index: c_int) -> i64 {
    to_integer(state, state.get(index)).unwrap_or(0)
}

/// A number becomes a string where it is.
#[unsafe(no_mangle)]
extern "C-unwind" fn lua_objlen(state: State, index: c_int) -> u64 {
    if state.get(index).as_number().is_some() {
        lua_tolstring(state, index, None);
    }
    lua_rawlen(state, index)
}

/// Unlike `==`, it does not compare C data by value.
#[unsafe(no_mangle)]
extern "C-unwind" fn lua_equal(state: State, left: c_int, right: c_int) -> c_int {
    match [left, right].map(|index| state.get(index)) {
        [left, right] if left.as_cdata().or(right.as_cdata()).is_some() => left.is_identical(right).into(),
        _ => lua_compare(state, left, right, 0),
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_lessthan(state: State, left: c_int, right: c_int) -> c_int {
    lua_compare(state, left, right, 1)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_newuserdata(state: State, size: usize) -> *mut u8 {
    if size > LARGEST_USERDATA {
        state.fail(|call| call.vm().runtime_error("userdata length overflow"));
    }
    let data = lua_newuserdatauv(state, size, 1);
    let userdata = Val::new(state.get(-1)).as_userdata().expect("it has been pushed");
    state.call().set_user_value(userdata, 1, state.environment().into());
    data
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_getfenv(state: State, index: c_int) {
    state.push(Val::from(state.call().environment_of(Val::new(state.get(index)))).raw());
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_setfenv(state: State, index: c_int) -> c_int {
    let has_one = state.give_environment(state.get(index), state.get(-1));
    state.pop(1);
    has_one.into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_call(state: State, arguments: c_int, results: c_int) {
    lua_callk(state, arguments, results, 0, 0);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_pcall(state: State, arguments: c_int, results: c_int, handler: c_int) -> c_int {
    lua_pcallk(state, arguments, results, handler, 0, 0)
}

/// The memory that the call takes is asked for under its protection.
#[unsafe(no_mangle)]
extern "C-unwind" fn lua_cpcall(state: State, function: CFunction, data: *mut c_void) -> c_int {
    call_protected(state, state.thread().position(state.thread().top), None, |vm| {
        Call::new(vm).retrying(|call| call.vm().ensure_stack(2))?;
        let (closure, callee) = (new_closure(state, thunks::value_of(function), 0)?, vm.current.top);
        [closure.into(), Value::light_userdata(data)].into_iter().for_each(|value| vm.current.push(value));
        vm.call(callee, Some(0))
    })
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_loadx(state: State, reader: usize, data: usize, name: Text, mode: Text) -> c_int {
    load_from_reader(state, reader, data, name, mode)
}

/// Each thread has its own count of nested calls, which it takes from its resumer.
#[unsafe(no_mangle)]
extern "C-unwind" fn lua_setlevel(_from: State, _to: State) {}
