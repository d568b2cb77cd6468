//! Pushing values that C code has, and making new objects.

use crate::boundary::{PROMISED_SLOTS, State, Text, thunks};
use gibbous_bytecode::number::doubles;
use gibbous_vm::Result;
use gibbous_vm::api::Val;
use gibbous_vm::call::builtin::CFunction;
use gibbous_vm::heap::Gc;
use gibbous_vm::object::NativeClosure;
use gibbous_vm::value::Value;
use std::ffi::{c_int, c_void};

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_pushnil(state: State) {
    state.push(Value::NIL);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_pushnumber(state: State, number: f64) {
    state.push(Value::float(number));
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_pushinteger(state: State, integer: i64) {
    #[inline(never)]
    fn push_wide(state: State, integer: i64) {
        state.push(state.vm().options.dialect.numbers.of_integer(integer).into());
    }
    if doubles::fits(integer) { _ = state.push(Value::integer(integer)) } else { push_wide(state, integer) }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_pushboolean(state: State, truth: c_int) {
    state.push(Value::boolean(truth != 0));
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_pushlightuserdata(state: State, pointer: *mut c_void) {
    state.push(Value::light_userdata(pointer));
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_pushthread(state: State) -> c_int {
    state.push(state.thread().into());
    (state.thread() == state.vm().roots.main).into()
}

pub fn push_bytes(state: State, bytes: &[u8]) -> Text {
    Text::of_new(state.push_new(|vm| vm.new_string(bytes)))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_pushlstring(state: State, text: Text, length: usize) -> Text {
    push_bytes(state, text.first(length))
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_pushstring(state: State, text: Text) -> Text {
    if text.is_null() {
        state.push(Value::NIL);
        return text;
    }
    Text::of_new(state.push_new(|vm| text.intern(vm)))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_stringtonumber(state: State, text: Text) -> usize {
    let Some(number) = state.vm().options.dialect.numbers.parse(text.bytes()) else { return 0 };
    state.push(number.into());
    text.bytes().len() + 1
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_pushcclosure(state: State, function: CFunction, upvalues: c_int) {
    push_closure(state, thunks::value_of(function), upvalues as usize);
}

/// Replaces the last `count` values by a native function that has them as its upvalues.
#[inline(always)]
pub fn push_closure(state: State, function: Value, count: usize) {
    if count == 0 && !state.vm().options.dialect.has_environments {
        state.push(function);
        return;
    }
    state.reserve(1);
    state.run(|vm| {
        state.replace_last(count, new_closure(state, function, count)?.into());
        crate::boundary::safepoint(vm)
    });
}

/// Makes a native function on the running thread, with its last `count` values as upvalues.
#[inline(always)]
pub fn new_closure(state: State, function: Value, count: usize) -> Result<Gc<NativeClosure>> {
    let vm = state.vm();
    let mut closure = vm.retrying(|vm| vm.new_native_closure(function, vm.current.top - count, count))?;
    if vm.options.dialect.has_environments {
        closure.environment = Val::from(state.environment()).raw().as_table();
    }
    Ok(closure)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_createtable(state: State, elements: c_int, fields: c_int) {
    state.push_new(|vm| vm.new_table(elements.max(0) as usize, fields.max(0) as usize));
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_newuserdatauv(state: State, size: usize, user_values: c_int) -> *mut u8 {
    state.push_new(|vm| vm.new_userdata(size, user_values as u16)).data()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_newthread(state: State) -> State {
    State::of(state.push_new(|vm| {
        let thread = vm.new_thread()?;
        vm.try_ensure_stack(thread, PROMISED_SLOTS).map(|_| thread)
    }))
}
