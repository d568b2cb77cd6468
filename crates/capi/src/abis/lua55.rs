//! Lua 5.5's interface.

use super::Abi;
use crate::api::collector::Request::*;
use crate::api::format::UnknownConversion;
use crate::api::push::push_bytes;
use crate::api::record::{Field, Layout};
use crate::api::tables::lua_settable;
use crate::auxiliary::libraries::{library, open_library};
use crate::auxiliary::objects::luaL_getsubtable;
use crate::boundary::{State, Text};
use gibbous_bytecode::Dialect;
use gibbous_bytecode::number::NumberText;
use gibbous_vm::ExternalBuffer;
use gibbous_vm::api::{Call, CollectorMode};
use gibbous_vm::heap::{AllocFunction, Allocator};
use gibbous_vm::value::Value;
use std::ffi::{c_int, c_void};
use std::hash::{BuildHasher, RandomState};

pub static ABI: Abi = Abi {
    dialect: Dialect::Lua55,
    version: 505.0,
    exports: include_str!("../../exports/5.5.txt"),
    is_first_generation: false,
    registry_index: -(c_int::MAX / 2 + 1000),
    upvalue_origin: -(c_int::MAX / 2 + 1000),
    c_data_type: 9,
    free_list_key: 1,
    most_slots: c_int::MAX,
    collector_requests: &[
        Stop,
        Restart,
        Collect,
        Count,
        CountRemainder,
        StepBytes,
        IsRunning,
        Switch(CollectorMode::Generational),
        Switch(CollectorMode::Incremental),
        NamedParameter,
    ],
    collector_answers_finalizers: false,
    record: Layout {
        source_length: Field::word(40),
        current_line: Field::int(48),
        first_line: Field::int(52),
        last_line: Field::int(56),
        upvalue_count: Field::byte(60),
        parameter_count: Field::byte(61),
        is_vararg: Field::byte(62),
        added_arguments: Field::byte(63),
        is_tail_call: Field::byte(64),
        first_transferred: Field::int(68),
        transferred_count: Field::int(72),
        short_source: 76,
        frame: Field::word(136),
    },
    unknown_conversion: UnknownConversion::Kept,
    formats_without_raising: true,
    signals_end_of_dump: true,
    buffer_limit: (i64::MAX as usize - 1, "resulting string too large"),
};

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_pushexternalstring(
    state: State,
    text: Text,
    length: usize,
    free: Option<AllocFunction>,
    data: *mut c_void,
) -> Text {
    let string = state.run(|vm| {
        // SAFETY: C code promises these bytes and a zero after them, unchanged until it is told to free them.
        let buffer = unsafe { ExternalBuffer::new(text.address() as *const u8, length, free, data) };
        vm.ensure_stack(1)?;
        let string = vm.new_external_string(buffer)?;
        vm.current.push(string.into());
        crate::boundary::safepoint(vm).map(|()| string)
    });
    // A short string is a copy, which may outlive a buffer that is freed.
    if free.is_some() { Text::of_flat(string).unwrap_or(text) } else { text }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_numbertocstring(state: State, index: c_int, buffer: *mut u8) -> u32 {
    let Some(number) = state.get(index).as_number() else { return 0 };
    let text = NumberText::new(number, ABI.dialect.float_digits);
    let length = text.as_bytes().len();
    // SAFETY: C code gives `LUA_N2SBUFFSZ` bytes, which is more than any number takes.
    unsafe {
        buffer.copy_from_nonoverlapping(text.as_bytes().as_ptr(), length);
        buffer.add(length).write(0);
    }
    length as u32 + 1
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn luaL_alloc(data: *mut c_void, block: *mut c_void, old: usize, size: usize) -> *mut c_void {
    // SAFETY: the caller's contract is that of the function that this stands for.
    unsafe { Allocator::STANDARD(data, block, old, size) }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_makeseed(_: Option<State>) -> u32 {
    RandomState::new().hash_one(0) as u32
}

/// The libraries, in the order of their bits in `lualib.h`.
const SELECTABLE: [&str; 10] = ["_G", "package", "coroutine", "debug", "io", "math", "os", "string", "table", "utf8"];

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_openselectedlibs(state: State, opened: c_int, preloaded: c_int) {
    luaL_getsubtable(state, state.registry_index(), c"_PRELOAD".into());
    // A sandbox has no way to trim a library that is opened later.
    let opened = if state.call().is_sandboxed() { opened | preloaded } else { opened };
    for (bit, name) in SELECTABLE.into_iter().enumerate() {
        if opened >> bit & 1 != 0 {
            open_library(state, library(state, name));
        } else if preloaded >> bit & 1 != 0 {
            push_bytes(state, name.as_bytes());
            state.push(Value::builtin(library(state, name)));
            lua_settable(state, -3);
        }
    }
    state.pop(1);
    state.run(|vm| gibbous_stdlib::apply_sandbox(Call::new(vm)));
    state.vm().start_allocation_stress();
}
