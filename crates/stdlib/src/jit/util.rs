//! `jit.util`. It tells what a function's own bytecode can, and has neither LuaJIT's instructions nor any trace to show.

use crate::declare::{compact_library, pure};
use gibbous_bytecode::{Constant, Prototype};
use gibbous_vm::api::{Call, Val, pointer_text};
use gibbous_vm::{Builtin, Result};

static FUNCTIONS: &[Builtin] = &[
    pure("funcbc", |call| check_prototype(call).and_then(|_| call.check_integer(2)).map(|_| 0)),
    pure("funcinfo", funcinfo),
    pure("funck", funck),
    pure("funcuvname", funcuvname),
    pure("ircalladdr", find_nothing::<1>),
    pure("traceexitstub", find_nothing::<1>),
    pure("traceinfo", find_nothing::<1>),
    pure("traceir", find_nothing::<2>),
    pure("tracek", find_nothing::<2>),
    pure("tracemc", find_nothing::<1>),
    pure("tracesnap", find_nothing::<2>),
];

/// A longer name of a chunk is shown by an address.
const LONGEST_NAME: usize = 40;

pub fn open(call: &mut Call) -> Result<usize> {
    call.give(compact_library(call, FUNCTIONS, 0)?)
}

/// What LuaJIT does with so many numbers that name no trace.
fn find_nothing<const NUMBERS: usize>(call: &mut Call) -> Result<usize> {
    (1..=NUMBERS).try_for_each(|position| call.check_integer(position).map(drop)).map(|()| 0)
}

pub fn check_prototype(call: &Call) -> Result<&Prototype> {
    call.arg(1).prototype().ok_or_else(|| call.type_error(1, "function"))
}

fn numbers(prototype: &Prototype) -> impl Iterator<Item = f64> {
    prototype.constants.iter().filter_map(|constant| match *constant {
        Constant::Integer(integer) => Some(integer as f64),
        Constant::Float(float) => Some(float),
        _ => None,
    })
}

fn strings(prototype: &Prototype) -> impl Iterator<Item = &[u8]> {
    prototype
        .constants
        .iter()
        .filter_map(|constant| if let Constant::String(text) = constant { Some(&**text) } else { None })
}

/// Position 0 stands for the function's heading, and its instructions count from 1.
fn funcinfo(call: &mut Call) -> Result<usize> {
    let (function, info) = (call.check_function(1)?, call.new_table(0, 0)?);
    let count = |name, count: usize| call.raw_set_field(info, name, count as i64);
    count("upvalues", function.upvalue_count())?;
    let Some(prototype) = function.prototype() else {
        count("addr", function.address().addr())?;
        call.builtin_number(function).into_iter().try_for_each(|number| count("ffid", number))?;
        return call.give(info);
    };
    let line = match call.opt_integer(2, 0)? {
        0 => Some(prototype.line_defined),
        pc => (1..=prototype.code.len() as i64).contains(&pc).then(|| prototype.line_at(pc as usize - 1).unwrap_or(0)),
    };
    count("linedefined", prototype.line_defined as usize)?;
    count("lastlinedefined", prototype.last_line_defined as usize)?;
    count("stackslots", prototype.max_stack_size.into())?;
    count("params", prototype.parameter_count.into())?;
    count("bytecodes", prototype.code.len() + 1)?;
    count("gcconsts", strings(prototype).count())?;
    count("nconsts", numbers(prototype).count())?;
    call.raw_set_field(info, "currentline", line.map(i64::from))?;
    call.raw_set_field(info, "isvararg", prototype.is_vararg)?;
    call.raw_set_field(info, "children", !prototype.children.is_empty())?;
    call.raw_set_field(info, "source", call.new_string(function.source())?)?;
    let (line, address) = (format!(":{}", line.unwrap_or(0)), pointer_text(std::ptr::from_ref(prototype).cast()));
    let [quote, place]: [&[u8]; 2] = match function.source() {
        [b'@', path @ ..] => [b"", path.rsplit(|byte| matches!(byte, b'/' | b'\\')).next().unwrap_or(path)],
        name if name.len() > LONGEST_NAME => [b"", address.as_bytes()],
        [b'=', name @ ..] => [b"", name],
        name => [b"\"", name],
    };
    call.raw_set_field(info, "loc", call.joined(&[quote, place, quote, line.as_bytes()])?)?;
    call.give(info)
}

/// Numbers count up from 0, and strings down from -1.
fn funck(call: &mut Call) -> Result<usize> {
    let (prototype, index) = (check_prototype(call)?, call.check_integer(2)?);
    let constant = match usize::try_from(index) {
        Ok(index) => numbers(prototype).nth(index).map(Val::from),
        Err(_) => strings(prototype).nth(!index as usize).map(|text| call.new_string(text)).transpose()?.map(Val::from),
    };
    constant.map_or(Ok(0), |constant| call.give(constant))
}

fn funcuvname(call: &mut Call) -> Result<usize> {
    let index = check_prototype(call).and_then(|_| call.check_integer(2))?;
    let upvalue = usize::try_from(index).ok().and_then(|index| call.function_upvalue(call.arg(1), index + 1));
    upvalue.map_or(Ok(0), |(name, _)| call.give_bytes(name))
}
