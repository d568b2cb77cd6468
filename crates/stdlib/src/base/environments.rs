//! `getfenv` and `setfenv`. Each takes a function, or the level of a call.

use gibbous_vm::Result;
use gibbous_vm::api::{Call, Val};

pub fn getfenv(call: &mut Call) -> Result<usize> {
    let function = if call.arg(1).is_function() { call.arg(1) } else { function_at(call, call.opt_integer(1, 1)?)? };
    call.give(if function.prototype().is_some() { call.environment_of(function).into() } else { call.globals() })
}

/// Level 0 stands for the running thread.
pub fn setfenv(call: &mut Call) -> Result<usize> {
    let environment = call.check_table(2)?;
    let function = match call.arg(1) {
        function if function.is_function() => function,
        _ => match call.check_integer(1)? {
            0 => return call.set_environment(call.thread().into(), environment).map(|_| 0),
            level => function_at(call, level)?,
        },
    };
    if function.prototype().is_none() {
        return Err(call.error("'setfenv' cannot change environment of given object"));
    }
    call.set_environment(function, environment)?;
    call.give(function)
}

fn function_at(call: &Call, level: i64) -> Result<Val<'_>> {
    let frame = usize::try_from(level).ok().and_then(|level| call.frame(call.thread(), level));
    frame.ok_or_else(|| call.argument_error(1, "invalid level"))?.exact_function()
}
