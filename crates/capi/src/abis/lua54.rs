//! Lua 5.4's interface.

use super::Abi;
use crate::api::collector::Request::*;
use crate::api::format::UnknownConversion;
use crate::api::record::{Field, Layout};
use crate::boundary::State;
use gibbous_bytecode::Dialect;
use gibbous_vm::api::{CollectorMode, CollectorParameter};
use std::ffi::c_int;

pub static ABI: Abi = Abi {
    dialect: Dialect::Lua54,
    version: 504.0,
    exports: include_str!("../../exports/5.4.txt"),
    is_first_generation: false,
    registry_index: -1_001_000,
    upvalue_origin: -1_001_000,
    c_data_type: 9,
    free_list_key: 3,
    most_slots: c_int::MAX,
    collector_requests: &[
        Stop,
        Restart,
        Collect,
        Count,
        CountRemainder,
        StepKilobytes,
        Set(CollectorParameter::Pause),
        Set(CollectorParameter::StepMultiplier),
        Unused,
        IsRunning,
        SwitchAndTune(CollectorMode::Generational),
        SwitchAndTune(CollectorMode::Incremental),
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
        added_arguments: Field::ABSENT,
        is_tail_call: Field::byte(63),
        first_transferred: Field::short(64),
        transferred_count: Field::short(66),
        short_source: 68,
        frame: Field::word(128),
    },
    unknown_conversion: UnknownConversion::Refused,
    formats_without_raising: false,
    signals_end_of_dump: false,
    buffer_limit: (usize::MAX, "buffer too large"),
};

/// Lua 5.4 keeps this only for old callers: the limit cannot be changed.
#[unsafe(no_mangle)]
extern "C-unwind" fn lua_setcstacklimit(_: State, _: u32) -> c_int {
    gibbous_vm::call::most_nesting(ABI.dialect) as c_int
}
