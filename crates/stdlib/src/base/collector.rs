//! `collectgarbage`.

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
}

const REQUESTS: [(&str, Request); 10] = [
    ("count", Request::Count),
    ("collect", Request::Collect),
    ("step", Request::Step),
    ("stop", Request::Run(false)),
    ("restart", Request::Run(true)),
    ("isrunning", Request::IsRunning),
    ("setpause", Request::Set(CollectorParameter::Pause)),
    ("setstepmul", Request::Set(CollectorParameter::StepMultiplier)),
    ("generational", Request::Switch(CollectorMode::Generational)),
    ("incremental", Request::Switch(CollectorMode::Incremental)),
];

pub fn collectgarbage(call: &mut Call) -> Result<usize> {
    let request = call.check_option(1, Some("collect"), &REQUESTS)?;
    let number_count = match request {
        Request::Step | Request::Set(_) => 1,
        Request::Switch(mode) => mode.parameters().len(),
        _ => 0,
    };
    let mut numbers = [0; 3];
    for (index, number) in numbers[..number_count].iter_mut().enumerate() {
        *number = call.opt_integer(index + 2, 0)? as i32;
    }
    if call.collector_is_busy() {
        return call.give(Val::NIL);
    }
    match request {
        Request::Run(running) => call.set_collector_running(running),
        Request::Collect => call.collect_garbage()?,
        Request::IsRunning => return call.give(call.collector_is_running()),
        Request::Count => return call.give(call.heap_size() as f64 / 1024.0),
        Request::Step => return call.step_collector(numbers[0]).and_then(|finished| call.give(finished)),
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
