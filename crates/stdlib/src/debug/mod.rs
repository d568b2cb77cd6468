//! The `debug` library: variables, metatables, user values and tracebacks.

mod hook;
mod info;
mod luajit;

pub use hook::CALL_LUA_HOOK;

use crate::base::check_metatable;
use crate::declare::{by_edition, compact_library, effectful, install, pure};
use gibbous_vm::api::stdio::{self, Stream};
use gibbous_vm::api::{Call, Frame, Loaded, ThreadRef, Val, Variables};
use gibbous_vm::{Builtin, Result, Throw};

static FUNCTIONS: &[Builtin] = &[
    effectful("debug", console),
    pure("getlocal", getlocal),
    pure("getmetatable", |call| call.give(call.metatable(call.check_any(1)?))),
    pure("getregistry", |call| call.give(call.registry())),
    pure("getupvalue", getupvalue),
    effectful("setupvalue", setupvalue),
];

static PUC_FUNCTIONS: &[Builtin] = &[
    pure("gethook", hook::gethook),
    pure("getinfo", info::getinfo),
    pure("getuservalue", getuservalue),
    pure("sethook", hook::sethook),
    effectful("setlocal", setlocal),
    pure("setmetatable", setmetatable),
    pure("setuservalue", setuservalue),
    pure("traceback", traceback),
    pure("upvalueid", upvalueid),
    pure("upvaluejoin", upvaluejoin),
];

static DEPRECATED: &[Builtin] = &[pure("setcstacklimit", |call| call.check_integer(1).and_then(|_| call.give(200)))];

pub fn open(call: &mut Call) -> Result<usize> {
    let own = by_edition(call, PUC_FUNCTIONS, luajit::FUNCTIONS);
    let debug = compact_library(call, FUNCTIONS, own.len() + DEPRECATED.len())?;
    install(call, debug, own)?;
    if call.dialect().library.has_setcstacklimit {
        install(call, debug, DEPRECATED)?;
    }
    call.give(debug)
}

/// The thread that a function is about, and the position of the argument after it.
fn subject_thread(call: &Call) -> (ThreadRef<'_>, usize) {
    call.arg(1).as_thread().map_or((call.thread(), 1), |thread| (thread, 2))
}

/// Levels and indices are C `int`s.
fn check_int(call: &Call, position: usize) -> Result<i32> {
    Ok(call.check_integer(position)? as i32)
}

/// An index that counts from 1; 0 stands for any that cannot exist.
fn check_index(call: &Call, position: usize) -> Result<usize> {
    Ok(check_int(call, position)?.max(0) as usize)
}

fn variables_at<'a>(call: &'a Call, thread: ThreadRef<'a>, level: i32) -> Option<Variables<'a>> {
    call.variables(thread, level.try_into().ok()?)
}

fn bad_level(call: &Call, position: usize) -> Throw {
    call.argument_error(position, "level out of range")
}

fn frame_at<'a>(call: &'a Call, thread: ThreadRef<'a>, level: i32) -> Option<Frame<'a>> {
    call.frame(thread, level.try_into().ok()?)
}

fn getlocal(call: &mut Call) -> Result<usize> {
    let (thread, first) = subject_thread(call);
    let index = check_int(call, first + 1)?;
    if call.arg(first).is_function() {
        let name = call.arg(first).prototype().and_then(|prototype| prototype.local_name(index.max(0) as usize, 0));
        return name.map_or_else(|| call.give(Val::NIL), |name| call.give_bytes(name));
    }
    let level = check_int(call, first)?;
    let Some(variables) = &variables_at(call, thread, level) else { return Err(bad_level(call, first)) };
    let Some((name, value)) = variables.get(index)? else { return call.give(Val::NIL) };
    call.push_bytes(name)?;
    call.push(value)?;
    Ok(2)
}

fn setlocal(call: &mut Call) -> Result<usize> {
    let (thread, first) = subject_thread(call);
    let (level, index) = (check_int(call, first)?, check_int(call, first + 1)?);
    let Some(variables) = &variables_at(call, thread, level) else { return Err(bad_level(call, first)) };
    match variables.set(index, call.check_any(first + 2)?)? {
        Some(name) => call.give_bytes(name),
        None => call.give(Val::NIL),
    }
}

fn getupvalue(call: &mut Call) -> Result<usize> {
    let index = check_index(call, 2)?;
    let Some((name, value)) = call.function_upvalue(call.check_function(1)?, index) else { return Ok(0) };
    call.push_bytes(name)?;
    call.push(value)?;
    Ok(2)
}

fn setupvalue(call: &mut Call) -> Result<usize> {
    call.check_any(3)?;
    let index = check_index(call, 2)?;
    call.set_function_upvalue(call.check_function(1)?, index, call.last()).map_or(Ok(0), |name| call.give_bytes(name))
}

fn upvalueid(call: &mut Call) -> Result<usize> {
    let index = check_index(call, 2)?;
    call.give(call.upvalue_identity(call.check_function(1)?, index).map(Val::light_userdata))
}

fn upvaluejoin(call: &mut Call) -> Result<usize> {
    let check_upvalue = |position| -> Result<_> {
        let (index, function) = (check_index(call, position + 1)?, call.check_function(position)?);
        call.check(call.upvalue_identity(function, index).is_some(), position + 1, "invalid upvalue index")?;
        Ok((function, index))
    };
    let (target, source) = (check_upvalue(1)?, check_upvalue(3)?);
    call.check(target.0.prototype().is_some(), 1, "Lua function expected")?;
    call.check(source.0.prototype().is_some(), 3, "Lua function expected")?;
    call.join_upvalues(target, source);
    Ok(0)
}

fn setmetatable(call: &mut Call) -> Result<usize> {
    call.set_metatable(call.arg(1), check_metatable(call, 2)?);
    call.give(call.arg(1))
}

fn getuservalue(call: &mut Call) -> Result<usize> {
    let index = (call.opt_integer(2, 1)? as i32).max(0) as usize;
    let Some(value) = call.arg(1).as_userdata().and_then(|userdata| call.user_value(userdata, index)) else {
        return call.give(Val::NIL);
    };
    call.push(value)?;
    call.push(true)?;
    Ok(2)
}

fn setuservalue(call: &mut Call) -> Result<usize> {
    let index = (call.opt_integer(3, 1)? as i32).max(0) as usize;
    let userdata = call.arg(1).as_userdata().ok_or_else(|| call.type_error(1, "userdata"))?;
    call.give(call.set_user_value(userdata, index, call.check_any(2)?).then_some(userdata))
}

fn traceback(call: &mut Call) -> Result<usize> {
    let (thread, first) = subject_thread(call);
    if !call.arg(first).is_nil() && !call.arg(first).is_string_or_number() {
        return call.give(call.arg(first));
    }
    let is_current = Val::from(thread).raw_equals(call.thread().into());
    let level = call.opt_integer(first + 1, is_current.into())? as i32;
    call.give(call.traceback(thread, call.opt_text(first)?, level.try_into().unwrap_or(usize::MAX))?)
}

fn console(call: &mut Call) -> Result<usize> {
    loop {
        stdio::write_error(b"lua_debug> ");
        let mut line = call.buffer();
        Stream::input().read_line(|piece| line.extend(call, piece))?;
        if matches!(line.bytes(), b"" | b"cont\n") {
            return Ok(0);
        }
        if call.load(line.bytes(), b"=(debug command)", b"bt")? != Loaded::Function
            || !call.try_call(0, Some(0), None)?
        {
            [call.push_display(call.top())?.bytes(), b"\n"].into_iter().for_each(stdio::write_error);
        }
        call.truncate(0);
    }
}
