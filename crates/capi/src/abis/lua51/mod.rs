//! Lua 5.1's interface, with the additions of LuaJIT and of OpenResty. Where LuaJIT and PUC Lua differ, it is LuaJIT's.

pub mod buffer;
mod core;
pub mod format;
mod jit;
pub mod libraries;
mod profile;
pub mod threads;

use super::Abi;
use crate::api::collector::Request::*;
use crate::api::format::UnknownConversion;
use crate::api::record::{Field, Layout};
use gibbous_bytecode::Dialect;
use gibbous_vm::api::CollectorParameter;
use std::ffi::c_int;

/// The pseudo-indices of the running function's environment, and of the thread's.
pub const ENVIRONMENT_INDEX: c_int = -10_001;
pub const GLOBALS_INDEX: c_int = -10_002;

pub static ABI: Abi = Abi {
    dialect: Dialect::Lua51,
    version: 501.0,
    exports: include_str!("../../../exports/5.1.txt"),
    is_first_generation: true,
    registry_index: -10_000,
    upvalue_origin: GLOBALS_INDEX,
    c_data_type: 10,
    free_list_key: 0,
    most_slots: 8000,
    collector_requests: &[
        Stop,
        Restart,
        Collect,
        Count,
        CountRemainder,
        StepKilobytes,
        SetExactly(CollectorParameter::Pause),
        SetExactly(CollectorParameter::StepMultiplier),
        Unused,
        IsRunning,
    ],
    collector_answers_finalizers: true,
    record: Layout {
        source_length: Field::ABSENT,
        current_line: Field::int(40),
        upvalue_count: Field::int(44),
        first_line: Field::int(48),
        last_line: Field::int(52),
        parameter_count: Field::ABSENT,
        is_vararg: Field::ABSENT,
        added_arguments: Field::ABSENT,
        is_tail_call: Field::ABSENT,
        first_transferred: Field::ABSENT,
        transferred_count: Field::ABSENT,
        short_source: 56,
        frame: Field::int(116),
    },
    unknown_conversion: UnknownConversion::Printf,
    formats_without_raising: false,
    signals_end_of_dump: false,
    buffer_limit: (usize::MAX, ""),
};
