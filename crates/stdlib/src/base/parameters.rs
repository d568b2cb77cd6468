//! `collectgarbage("param", name [, value])`.
//!
//! The collector's own parameters are Lua 5.4's. Each of these is scaled to one of them, so that the defaults of both
//! dialects give the same pacing.

use gibbous_vm::Result;
use gibbous_vm::api::{Call, CollectorParameter};
use std::cell::Cell;

#[derive(Clone, Copy)]
enum Parameter {
    MinorMultiplier,
    MajorMinor,
    MinorMajor,
    Pause,
    StepMultiplier,
    StepSize,
}

const NAMES: [(&str, Parameter); 6] = [
    ("minormul", Parameter::MinorMultiplier),
    ("majorminor", Parameter::MajorMinor),
    ("minormajor", Parameter::MinorMajor),
    ("pause", Parameter::Pause),
    ("stepmul", Parameter::StepMultiplier),
    ("stepsize", Parameter::StepSize),
];

/// As high as a percentage gets. It stands for "never" and for "all at once".
const HIGHEST: u32 = 396_800;

/// What the program last said of each, as it reads back.
struct Declared([Cell<u32>; 6]);

impl Default for Declared {
    fn default() -> Declared {
        Declared([20, 50, 70, 250, 200, 9600].map(|value| Cell::new(as_kept(value))))
    }
}

/// Lua keeps a parameter in 128ths of 100, with five significant bits. So 70 reads back as 68.
fn as_kept(value: u32) -> u32 {
    let units = (value.min(HIGHEST) * 128).div_ceil(100);
    let dropped = units.checked_ilog2().map_or(0, |highest| highest.saturating_sub(4));
    (units >> dropped << dropped) * 100 / 128
}

impl Parameter {
    fn for_collector(self, value: u32) -> (CollectorParameter, u32) {
        match self {
            Parameter::MajorMinor => (CollectorParameter::LeastFreed, value),
            Parameter::MinorMultiplier => (CollectorParameter::MinorMultiplier, value),
            Parameter::MinorMajor if value == 0 => (CollectorParameter::MajorMultiplier, HIGHEST),
            Parameter::MinorMajor => (CollectorParameter::MajorMultiplier, value * 100 / as_kept(70)),
            Parameter::Pause => (CollectorParameter::Pause, value.min(100) + value.saturating_sub(100) * 2 / 3),
            Parameter::StepMultiplier if value == 0 => (CollectorParameter::StepMultiplier, HIGHEST),
            Parameter::StepMultiplier => (CollectorParameter::StepMultiplier, value.div_ceil(2)),
            Parameter::StepSize => (CollectorParameter::StepSize, value.max(1).ilog2()),
        }
    }
}

/// Gives the value that the parameter had. A negative one leaves it as it is.
fn exchange_named(call: &Call, parameter: Parameter, value: i32) -> u32 {
    let declared = &call.extension::<Declared>().0[parameter as usize];
    let previous = declared.get();
    if let Ok(value) = u32::try_from(value) {
        declared.set(as_kept(value));
        let (own, value) = parameter.for_collector(declared.get());
        call.tune_collector(own, value);
    }
    previous
}

/// The same for a parameter that C code names by its number.
pub fn exchange_collector_parameter(call: &Call, number: usize, value: i32) -> Option<u32> {
    NAMES.get(number).map(|&(_, parameter)| exchange_named(call, parameter, value))
}

pub fn get_and_set(call: &Call) -> Result<usize> {
    let (parameter, value) = (call.check_option(2, None, &NAMES)?, call.opt_integer(3, -1)? as i32);
    call.give(if call.collector_is_busy() { -1 } else { i64::from(exchange_named(call, parameter, value)) })
}

/// What LuaJIT's `setpause` and `setstepmul` were last given.
struct Exact([Cell<i32>; 2]);

impl Default for Exact {
    fn default() -> Exact {
        Exact([200, 200].map(Cell::new))
    }
}

/// Sets the pause or the step multiplier as LuaJIT does, and gives what it was.
pub fn exchange(call: &Call, parameter: CollectorParameter, value: i32) -> i32 {
    let is_pause = parameter == CollectorParameter::Pause;
    let percentage = match (value as u32).min(HIGHEST) {
        pause if is_pause => pause,
        0 => HIGHEST,
        multiplier => multiplier.div_ceil(2),
    };
    call.tune_collector(parameter, percentage);
    call.extension::<Exact>().0[usize::from(!is_pause)].replace(value)
}
