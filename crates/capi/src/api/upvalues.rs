//! The upvalues of any function.

use super::names;
use crate::boundary::{State, Text};
use gibbous_vm::api::Val;
use std::ffi::{c_int, c_void};

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_getupvalue(state: State, function: c_int, index: c_int) -> Text {
    let Some((name, value)) = state.call().function_upvalue(Val::new(state.get(function)), index as usize) else {
        return Text::NULL;
    };
    state.push(value.raw());
    names::name(state, name)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_setupvalue(state: State, function: c_int, index: c_int) -> Text {
    let (function, value) = (Val::new(state.get(function)), Val::new(state.get(-1)));
    let Some(name) = state.call().set_function_upvalue(function, index as usize, value) else { return Text::NULL };
    state.pop(1);
    names::name(state, name)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_upvalueid(state: State, function: c_int, index: c_int) -> *mut c_void {
    state.call().upvalue_identity(Val::new(state.get(function)), index as usize).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_upvaluejoin(
    state: State,
    target: c_int,
    target_index: c_int,
    source: c_int,
    source_index: c_int,
) {
    let upvalue = |function, index| (Val::new(state.get(function)), index as usize);
    state.call().join_upvalues(upvalue(target, target_index), upvalue(source, source_index));
}
