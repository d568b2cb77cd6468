//! The functions of `debug` that LuaJIT has of its own, or in its own way.

use super::{bad_level, check_int, hook, info, subject_thread, variables_at};
use crate::base::check_metatable;
use crate::declare::{effectful, pure};
use gibbous_vm::api::{Call, Val};
use gibbous_vm::{Builtin, Result};

pub static FUNCTIONS: &[Builtin] = &[
    pure("getfenv", |call| call.give(call.environment_of(call.check_any(1)?))),
    pure("gethook", hook::gethook_as_luajit),
    pure("getinfo", info::getinfo_as_luajit),
    pure("setfenv", setfenv),
    pure("sethook", hook::sethook),
    effectful("setlocal", setlocal),
    pure("setmetatable", setmetatable),
    pure("traceback", traceback),
    pure("upvalueid", upvalueid),
    pure("upvaluejoin", upvaluejoin),
];

fn setfenv(call: &mut Call) -> Result<usize> {
    if !call.set_environment(call.arg(1), call.check_table(2)?)? {
        return Err(call.error("'setfenv' cannot change environment of given object"));
    }
    call.give(call.arg(1))
}

fn setlocal(call: &mut Call) -> Result<usize> {
    let (thread, first) = subject_thread(call);
    let Some(variables) = &variables_at(call, thread, check_int(call, first)?) else {
        return Err(bad_level(call, first));
    };
    let value = call.check_any(first + 2)?;
    match variables.set(check_int(call, first + 1)?, value)? {
        Some(name) => call.give_bytes(name),
        None => call.give(Val::NIL),
    }
}

fn setmetatable(call: &mut Call) -> Result<usize> {
    call.set_metatable(call.arg(1), check_metatable(call, 2)?);
    call.give(true)
}

/// A message of nil is given back, like any other that is not text.
fn traceback(call: &mut Call) -> Result<usize> {
    let (_, first) = subject_thread(call);
    if call.top() >= first && call.arg(first).is_nil() { call.give(Val::NIL) } else { super::traceback(call) }
}

/// The index of an upvalue that the function has. It is at the position after the function's.
fn check_upvalue(call: &Call, position: usize) -> Result<(Val<'_>, usize)> {
    let (function, index) = (call.check_function(position)?, call.check_integer(position + 1)? as usize);
    call.check((1..=function.upvalue_count()).contains(&index), position + 1, "index out of range")?;
    Ok((function, index))
}

fn upvalueid(call: &mut Call) -> Result<usize> {
    let (function, index) = check_upvalue(call, 1)?;
    call.give(call.upvalue_identity(function, index).map(Val::light_userdata))
}

fn upvaluejoin(call: &mut Call) -> Result<usize> {
    let check = |position| {
        call.check(call.check_function(position)?.prototype().is_some(), position, "Lua function expected")?;
        check_upvalue(call, position)
    };
    call.join_upvalues(check(1)?, check(3)?);
    Ok(0)
}
