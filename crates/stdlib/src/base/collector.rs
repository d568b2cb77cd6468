//! `collectgarbage`.

use super::parameters;
use gibbous_vm::Result;
use gibbous_vm::api::{Call, CollectorMode, CollectorParameter, Val};

#[derive(Clone, Copy)]
enum Request {
    Run(bool),
    IsRunning,
    Collect,
    Step,
    Count,
    Set(CollectorParameter),
    Switch(CollectorMode),
    Parameter,
}

/// A dialect has either the first two, or the last.
const REQUESTS: [(&str, Request); 11] = [
    ("setpause", Request::Set(CollectorParameter::Pause)),
    ("setstepmul", Request::Set(CollectorParameter::StepMultiplier)),
    ("count", Request::Count),
    ("collect", Request::Collect),
    ("step", Request::Step),
    ("stop", Request::Run(false)),
    ("restart", Request::Run(true)),
    ("isrunning", Request::IsRunning),
    ("generational", Request::Switch(CollectorMode::Generational)),
    ("incremental", Request::Switch(CollectorMode::Incremental)),
    ("param", Request::Parameter),
];

pub fn collectgarbage(call: &mut Call) -> Result<usize> {
    let has_named = call.dialect().library.has_named_collector_parameters;
    let request = call.check_option(1, Some("collect"), if has_named { &REQUESTS[2..] } else { &REQUESTS[..10] })?;
    let number_count = match request {
        Request::Parameter => return parameters::get_and_set(call),
        Request::Step | Request::Set(_) => 1,
        Request::Switch(mode) if !has_named => mode.parameters().len(),
        _ => 0,
    };
    let mut numbers = [0; 3];
    for (index, number) in numbers[..number_count].iter_mut().enumerate() {
        *number = call.opt_integer(index + 2, 0)?;
    }
    let (step_bytes, numbers) = (numbers[0].max(0) as usize, numbers.map(|number| number as i32));
    if call.collector_is_busy() {
        return call.give(Val::NIL);
    }
    match request {
        Request::Run(running) => call.set_collector_running(running),
        Request::Collect => call.collect_garbage()?,
        Request::IsRunning => return call.give(call.collector_is_running()),
        Request::Count => return call.give(call.heap_size() as f64 / 1024.0),
        Request::Step => {
            let finished =
                if has_named { call.step_collector_by_bytes(step_bytes) } else { call.step_collector(numbers[0]) }?;
            return call.give(finished);
        }
        Request::Parameter => unreachable!("it has been answered"),
        Request::Set(parameter) => return call.give(i64::from(call.set_collector_parameter(parameter, numbers[0]))),
        Request::Switch(mode) => {
            for (&parameter, number) in mode.parameters().iter().zip(numbers).filter(|&(_, number)| number != 0) {
                call.set_collector_parameter(parameter, number);
            }
            return call.give_bytes(match call.set_collector_mode(mode) {
                CollectorMode::Generational => "generational",
                CollectorMode::Incremental => "incremental",
            });
        }
    }
    call.give(0)
}

/// `collectgarbage` for a dialect that knows no modes. It takes requests from a finalizer too.
pub fn collectgarbage_incrementally(call: &mut Call) -> Result<usize> {
    let request = call.check_option(1, Some("collect"), &REQUESTS[..8])?;
    let number = call.opt_integer(2, 0)? as i32;
    match request {
        Request::Count => return call.give(call.heap_size() as f64 / 1024.0),
        Request::IsRunning => return call.give(call.collector_is_running() && !call.collector_is_busy()),
        Request::Set(parameter) => return call.give(i64::from(super::parameters::exchange(call, parameter, number))),
        Request::Step => {
            let has_finished = !call.collector_is_busy() && call.step_collector(number)?;
            return call.give(has_finished);
        }
        Request::Run(running) => call.set_collector_running(running),
        _ if call.collector_is_busy() => {}
        _ => call.collect_garbage()?,
    }
    call.give(0)
}
