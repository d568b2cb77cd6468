//! `lua_gc`.

use crate::boundary::State;
use gibbous_vm::api::{Call, CollectorMode, CollectorParameter};
use std::ffi::c_int;

/// Each interface numbers some of these.
#[derive(Clone, Copy, PartialEq)]
pub enum Request {
    Unused,
    Stop,
    Restart,
    IsRunning,
    Collect,
    Count,
    CountRemainder,
    StepKilobytes,
    StepBytes,
    Set(CollectorParameter),
    /// The same, for a value that reads back just as it was given.
    SetExactly(CollectorParameter),
    /// Takes the number of one of the parameters of `collectgarbage("param")`, and a value.
    NamedParameter,
    Switch(CollectorMode),
    /// Also takes the mode's parameters, of which 0 changes nothing.
    SwitchAndTune(CollectorMode),
}

/// C declares it variadic. Its further arguments are integers, which are passed in the same registers either way.
#[unsafe(no_mangle)]
extern "C-unwind" fn lua_gc(state: State, number: c_int, size: isize, second: c_int, third: c_int) -> c_int {
    let (call, first) = (state.call(), size as c_int);
    let request = state.abi().collector_requests.get(number as usize).copied().unwrap_or(Request::Unused);
    let step = |bytes| state.run_script(|vm| Call::new(vm).step_collector_by_bytes(bytes)).unwrap_or(true).into();
    let is_busy = call.collector_is_busy();
    if is_busy && !state.abi().collector_answers_finalizers {
        return -1;
    }
    match request {
        Request::Unused => -1,
        Request::Stop | Request::Restart => {
            call.set_collector_running(request == Request::Restart);
            0
        }
        Request::IsRunning => (call.collector_is_running() && !is_busy).into(),
        Request::Collect | Request::StepKilobytes | Request::StepBytes if is_busy => 0,
        // The finalizers of a stopped state would be cut short, so they wait until it runs again.
        Request::Collect | Request::StepKilobytes | Request::StepBytes if state.vm().is_stopping() => state.run(|vm| {
            vm.collect_in_emergency();
            Ok((request != Request::Collect).into())
        }),
        Request::Collect => state.run_script(|vm| Call::new(vm).collect_garbage()).map_or(0, |()| 0),
        Request::Count => (call.heap_size() / 1024) as c_int,
        Request::CountRemainder => (call.heap_size() % 1024) as c_int,
        Request::StepKilobytes => step(first.max(0) as usize * 1024),
        Request::StepBytes => step(size.max(0) as usize),
        Request::Set(parameter) => call.set_collector_parameter(parameter, first) as c_int,
        Request::SetExactly(parameter) => gibbous_stdlib::exchange_exact_parameter(call, parameter, first),
        Request::NamedParameter => {
            gibbous_stdlib::exchange_collector_parameter(call, first as usize, second).map_or(-1, |old| old as c_int)
        }
        Request::Switch(mode) => switch(state, mode, &[]),
        Request::SwitchAndTune(mode) => switch(state, mode, &[first, second, third]),
    }
}

/// Gives the number of the request that would switch back.
fn switch(state: State, mode: CollectorMode, values: &[c_int]) -> c_int {
    for (&parameter, &value) in mode.parameters().iter().zip(values).filter(|&(_, &value)| value != 0) {
        state.call().set_collector_parameter(parameter, value);
    }
    let previous = state.call().set_collector_mode(mode);
    let is_other = |request| ![Request::Switch(previous), Request::SwitchAndTune(previous)].contains(request);
    state.abi().collector_requests.iter().take_while(|&request| is_other(request)).count() as c_int
}
