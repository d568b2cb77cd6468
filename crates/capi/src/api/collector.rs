//! `lua_gc`.

use crate::boundary::State;
use gibbous_vm::api::{Call, CollectorMode, CollectorParameter};
use std::ffi::c_int;

const STOP: c_int = 0;
const RESTART: c_int = 1;
const COLLECT: c_int = 2;
const COUNT: c_int = 3;
const COUNT_BYTES: c_int = 4;
const STEP: c_int = 5;
const SET_PAUSE: c_int = 6;
const SET_STEP_MULTIPLIER: c_int = 7;
const IS_RUNNING: c_int = 9;
const GENERATIONAL: c_int = 10;
const INCREMENTAL: c_int = 11;

/// C declares it variadic. Its further arguments are integers, which are passed in the same registers either way.
#[unsafe(no_mangle)]
extern "C-unwind" fn lua_gc(state: State, request: c_int, first: c_int, second: c_int, third: c_int) -> c_int {
    let call = state.call();
    if call.collector_is_busy() {
        return -1;
    }
    match request {
        STOP | RESTART => {
            call.set_collector_running(request == RESTART);
            0
        }
        // The finalizers of a stopped state would be cut short, so they wait until it runs again.
        COLLECT | STEP if state.vm().is_stopping() => state.run(|vm| {
            vm.collect_in_emergency();
            Ok((request == STEP).into())
        }),
        COLLECT => state.run_script(|vm| Call::new(vm).collect_garbage()).map_or(0, |()| 0),
        COUNT => (call.heap_size() / 1024) as c_int,
        COUNT_BYTES => (call.heap_size() % 1024) as c_int,
        STEP => state.run_script(|vm| Call::new(vm).step_collector(first)).unwrap_or(true).into(),
        SET_PAUSE => call.set_collector_parameter(CollectorParameter::Pause, first) as c_int,
        SET_STEP_MULTIPLIER => call.set_collector_parameter(CollectorParameter::StepMultiplier, first) as c_int,
        IS_RUNNING => call.collector_is_running().into(),
        GENERATIONAL => switch(call, CollectorMode::Generational, &[first, second]),
        INCREMENTAL => switch(call, CollectorMode::Incremental, &[first, second, third]),
        _ => -1,
    }
}

fn switch(call: &Call, mode: CollectorMode, values: &[c_int]) -> c_int {
    for (&parameter, &value) in mode.parameters().iter().zip(values).filter(|&(_, &value)| value != 0) {
        call.set_collector_parameter(parameter, value);
    }
    match call.set_collector_mode(mode) {
        CollectorMode::Generational => GENERATIONAL,
        CollectorMode::Incremental => INCREMENTAL,
    }
}
