//! Asking what a value is, and converting it for C.

use super::{Out, give, types};
use crate::abis::Abi;
use crate::boundary::{State, Text, thunks};
use gibbous_bytecode::number::{Number, Numbers, doubles};
use gibbous_vm::api::Val;
use gibbous_vm::value::{Tag, Value};
use std::ffi::{CStr, c_int, c_void};

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_type(state: State, index: c_int) -> c_int {
    #[cold]
    fn type_of_c_data(state: State) -> c_int {
        state.abi().c_data_type
    }
    match state.find(index) {
        None => types::NONE,
        Some(value) if value.tag == Tag::CData => type_of_c_data(state),
        Some(value) => value.tag.basic_type() as c_int,
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_typename(state: Option<State>, kind: c_int) -> Text {
    const NAMES: [&CStr; 9] =
        [c"nil", c"boolean", c"userdata", c"number", c"string", c"table", c"function", c"userdata", c"thread"];
    let is_c_data = || kind == state.map_or_else(Abi::of_process, State::abi).c_data_type;
    NAMES.get(kind as usize).copied().unwrap_or_else(|| if is_c_data() { c"cdata" } else { c"no value" }).into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_isnumber(state: State, index: c_int) -> c_int {
    to_float(state, state.get(index)).is_some().into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_isstring(state: State, index: c_int) -> c_int {
    state.get(index).is_text().into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_iscfunction(state: State, index: c_int) -> c_int {
    matches!(state.get(index).tag, Tag::Builtin | Tag::CFunction | Tag::NativeClosure).into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_isinteger(state: State, index: c_int) -> c_int {
    (state.get(index).tag == Tag::Integer).into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_isuserdata(state: State, index: c_int) -> c_int {
    matches!(state.get(index).tag, Tag::Userdata | Tag::LightUserdata).into()
}

#[inline(always)]
pub fn to_float(state: State, value: Value) -> Option<f64> {
    #[cold]
    #[inline(never)]
    fn convert(state: State, value: Value) -> Option<f64> {
        value.to_number(state.vm().options.dialect.numbers).map(Number::to_float)
    }
    value.as_number().map(Number::to_float).or_else(|| convert(state, value))
}

/// Where every number is a double, a fraction is dropped.
#[inline(always)]
pub fn to_integer(state: State, value: Value) -> Option<i64> {
    #[inline(never)]
    fn convert(state: State, value: Value) -> Option<i64> {
        let numbers = state.vm().options.dialect.numbers;
        let number = value.to_number(numbers)?;
        if numbers == Numbers::Doubles { Some(doubles::to_long(number.to_float())) } else { number.to_integer() }
    }
    value.as_integer().or_else(|| convert(state, value))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_tonumberx(state: State, index: c_int, succeeded: Out<c_int>) -> f64 {
    let number = to_float(state, state.get(index));
    give(succeeded, number.is_some().into());
    number.unwrap_or(0.0)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_tointegerx(state: State, index: c_int, succeeded: Out<c_int>) -> i64 {
    let integer = to_integer(state, state.get(index));
    give(succeeded, integer.is_some().into());
    integer.unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_toboolean(state: State, index: c_int) -> c_int {
    state.get(index).is_true().into()
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_tolstring(state: State, index: c_int, length: Out<usize>) -> Text {
    if let Some(string) = state.get(index).as_string()
        && let Some(text) = Text::of_flat(string)
    {
        give(length, string.length);
        return text;
    }
    to_text_slowly(state, index, length)
}

#[inline(never)]
fn to_text_slowly(state: State, index: c_int, length: Out<usize>) -> Text {
    if let Some(number) = state.get(index).as_number() {
        state.run(|vm| {
            state.set(index, vm.retrying(|vm| vm.number_to_string(number))?.into());
            crate::boundary::safepoint(vm)
        });
    }
    let string = state.get(index).as_string();
    give(length, string.map_or(0, |string| string.length));
    string.map_or(Text::NULL, |string| state.run(|vm| Text::of(vm, string)))
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_rawlen(state: State, index: c_int) -> u64 {
    let value = state.get(index);
    let length = match value.tag {
        Tag::String => value.string().length,
        Tag::Userdata => value.userdata().size,
        Tag::Table => state.vm().raw_length(value.table()),
        _ => 0,
    };
    length as u64
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_tocfunction(state: State, index: c_int) -> usize {
    let function = state.get(index).without_upvalues();
    if matches!(function.tag, Tag::Builtin | Tag::CFunction) { thunks::address_of(function).unwrap_or(0) } else { 0 }
}

#[inline(always)]
pub fn to_userdata(value: Value) -> *mut c_void {
    match value.tag {
        Tag::Userdata => value.userdata().data().cast(),
        Tag::LightUserdata => value.payload as *mut c_void,
        _ => std::ptr::null_mut(),
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_touserdata(state: State, index: c_int) -> *mut c_void {
    to_userdata(state.get(index))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_tothread(state: State, index: c_int) -> Option<State> {
    state.get(index).as_thread().map(State::of)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_topointer(state: State, index: c_int) -> *const c_void {
    Val::new(state.get(index)).address()
}
