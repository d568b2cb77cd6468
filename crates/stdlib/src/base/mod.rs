//! The basic library: the functions that live in the global table itself.

mod collector;
mod environments;
mod load;
mod luajit;
mod parameters;

pub use luajit::MOST_RESULTS;
pub use parameters::{exchange as exchange_exact_parameter, exchange_collector_parameter};

use crate::declare::{by_edition, effectful, install, known, pure};
use gibbous_bytecode::dialect::Wording;
use gibbous_bytecode::number;
use gibbous_vm::api::{Call, Event, TableRef, Type, Val, stdio};
use gibbous_vm::{Builtin, Intrinsic, Result, Throw, control};

static FUNCTIONS: &[Builtin] = &[
    known(Intrinsic::GetMetatable, pure("getmetatable", getmetatable)),
    known(Intrinsic::RawEqual, pure("rawequal", rawequal)),
    known(Intrinsic::RawSet, pure("rawset", rawset)),
    known(Intrinsic::Select, pure("select", select)),
    known(Intrinsic::SetMetatable, pure("setmetatable", setmetatable)),
    known(Intrinsic::Type, pure("type", type_of)),
];

pub static RAWGET: Builtin = known(Intrinsic::RawGet, pure("rawget", rawget));

static PUC_FUNCTIONS: &[Builtin] = &[
    known(Intrinsic::Assert, effectful("assert", assert)),
    effectful("collectgarbage", collector::collectgarbage),
    effectful("dofile", load::dofile),
    pure("error", error),
    known(Intrinsic::Ipairs, pure("ipairs", ipairs)),
    effectful("load", load::load),
    effectful("loadfile", load::loadfile),
    known(Intrinsic::Pairs, effectful("pairs", pairs)),
    effectful("print", print),
    known(Intrinsic::RawLen, pure("rawlen", rawlen)),
    known(Intrinsic::ToNumber, pure("tonumber", tonumber)),
    known(Intrinsic::ToString, effectful("tostring", tostring)),
    effectful("warn", warn),
];

pub fn open(call: &mut Call) -> Result<usize> {
    let globals = call.globals().as_table().ok_or_else(|| call.error("the global environment is not a table"))?;
    install(call, globals, FUNCTIONS)?;
    call.raw_set_field(globals, RAWGET.name, &RAWGET)?;
    call.raw_set_field(globals, "next", &control::NEXT)?;
    call.raw_set_field(globals, "pcall", &control::PCALL)?;
    call.raw_set_field(globals, "xpcall", &control::XPCALL)?;
    call.raw_set_field(globals, "_G", globals)?;
    call.raw_set_field(globals, "_VERSION", call.new_string(call.dialect().to_string())?)?;
    call.push(globals)?;
    by_edition::<fn(&mut Call) -> _>(call, add_own_functions, luajit::add_own_functions)(call).map(|()| 1)
}

/// The globals are on top of the stack.
fn add_own_functions(call: &mut Call) -> Result<()> {
    install(call, call.check_table(call.top())?, PUC_FUNCTIONS)
}

fn assert(call: &mut Call) -> Result<usize> {
    if call.check_any(1)?.is_truthy() {
        return Ok(call.top());
    }
    Err(if call.top() < 2 { call.error("assertion failed!") } else { raise(call, call.arg(2), 1) })
}

fn error(call: &mut Call) -> Result<usize> {
    let level = call.opt_integer(2, 1)? as i32;
    Err(raise(call, call.arg(1), level))
}

fn raise<'a>(call: &'a Call, value: Val<'a>, level: i32) -> Throw {
    match value.as_bytes() {
        Some(message) if level > 0 => call.error_at(level as usize, message),
        _ => call.throw(value),
    }
}

fn getmetatable(call: &mut Call) -> Result<usize> {
    let value = call.check_any(1)?;
    let guard = call.metafield(value, Event::Metatable);
    call.give(if guard.is_nil() { call.metatable(value).into() } else { guard })
}

fn setmetatable(call: &mut Call) -> Result<usize> {
    let table = call.check_table(1)?;
    let metatable = check_metatable(call, 2)?;
    if !call.metafield(table.into(), Event::Metatable).is_nil() {
        return Err(call.error("cannot change a protected metatable"));
    }
    if call.is_read_only(table) {
        return Err(call.error("attempt to modify a read-only table"));
    }
    call.set_metatable(table.into(), metatable.map(|given| call.shared_in_place_of(given)));
    call.give(table)
}

pub fn check_metatable(call: &Call, position: usize) -> Result<Option<TableRef<'_>>> {
    match call.arg(position) {
        value if call.top() >= position && matches!(value.kind(), Type::Nil | Type::Table) => Ok(value.as_table()),
        _ if call.wording() == Wording::Puc => Err(call.type_error(position, "nil or table")),
        _ => Err(call.argument_error(position, "nil or table expected")),
    }
}

fn ipairs(call: &mut Call) -> Result<usize> {
    call.check(!call.has_c_elements(call.check_any(1)?), 1, "a C array or pointer has no end")?;
    call.push(&control::IPAIRS_STEP)?;
    call.push(call.arg(1))?;
    call.push(0)?;
    Ok(3)
}

fn pairs(call: &mut Call) -> Result<usize> {
    call.check_any(1)?;
    let subject = call.arg(1);
    let handler = call.metafield(subject, Event::Pairs);
    let count = 3 + usize::from(call.dialect().library.pairs_has_closing_value);
    if !handler.is_nil() {
        call.push(handler)?;
        call.push(subject)?;
        return call.finish_with_call(1, Some(count));
    }
    call.push(&control::NEXT)?;
    call.push(subject)?;
    (2..count).try_for_each(|_| call.push(Val::NIL))?;
    Ok(count)
}

fn print(call: &mut Call) -> Result<usize> {
    for position in 1..=call.top() {
        let text = call.push_display(position)?.bytes();
        if position > 1 {
            stdio::write_output(b"\t");
        }
        stdio::write_output(text);
        call.pop(1);
    }
    stdio::write_output(b"\n");
    stdio::flush_output();
    Ok(0)
}

fn rawequal(call: &mut Call) -> Result<usize> {
    call.give(call.check_any(1)?.raw_equals(call.check_any(2)?))
}

fn rawget(call: &mut Call) -> Result<usize> {
    call.give(call.raw_get(call.check_table(1)?, call.check_any(2)?))
}

fn rawlen(call: &mut Call) -> Result<usize> {
    match (call.arg(1).as_table(), call.arg(1).as_bytes()) {
        (Some(table), _) => call.give(call.raw_length(table)),
        (_, Some(bytes)) => call.give(bytes.len() as i64),
        _ => Err(call.type_error(1, "table or string")),
    }
}

fn rawset(call: &mut Call) -> Result<usize> {
    let table = call.check_table(1)?;
    call.raw_set(table, call.check_any(2)?, call.check_any(3)?)?;
    call.give(table)
}

fn select(call: &mut Call) -> Result<usize> {
    let top = call.top() as i64;
    if call.arg(1).as_bytes().is_some_and(|text| text.starts_with(b"#")) {
        return call.give(top - 1);
    }
    let index = call.check_integer(1)?;
    let skipped = if index < 0 { top + index } else { index.min(top) };
    call.check(skipped >= 1, 1, "index out of range")?;
    Ok((top - skipped) as usize)
}

fn tonumber(call: &mut Call) -> Result<usize> {
    if call.arg(2).is_nil() {
        let value = call.check_any(1)?;
        return call.give(call.to_number(value).or_else(|| call.c_number(value)));
    }
    let base = call.check_integer(2)?;
    let text = call.arg(1).as_bytes().ok_or_else(|| call.type_error(1, "string"))?;
    call.check((2..=36).contains(&base), 2, "base out of range")?;
    call.give(parse_in_base(text, base as u32).map(number::Number::Integer))
}

/// Whether a numeral is negative, and what lies between its sign and any spaces, unless that is nothing.
fn sign_and_digits(text: &[u8]) -> Option<(bool, &[u8])> {
    let is_text = |byte: &u8| !matches!(byte, b' ' | b'\t'..=b'\r');
    let (is_negative, digits) = match &text[text.iter().position(is_text)?..=text.iter().rposition(is_text)?] {
        [b'-', digits @ ..] => (true, digits),
        [b'+', digits @ ..] | digits => (false, digits),
    };
    (!digits.is_empty()).then_some((is_negative, digits))
}

fn parse_in_base(text: &[u8], base: u32) -> Option<i64> {
    let (is_negative, digits) = sign_and_digits(text)?;
    let magnitude = digits.iter().try_fold(0i64, |value, &digit| {
        Some(value.wrapping_mul(base.into()).wrapping_add(char::from(digit).to_digit(base)?.into()))
    })?;
    Some(if is_negative { magnitude.wrapping_neg() } else { magnitude })
}

fn tostring(call: &mut Call) -> Result<usize> {
    call.check_any(1)?;
    call.push_display(1)?;
    Ok(1)
}

fn type_of(call: &mut Call) -> Result<usize> {
    call.give(call.type_name_string(call.check_any(1)?))
}

fn warn(call: &mut Call) -> Result<usize> {
    let count = call.top().max(1);
    (1..=count).try_for_each(|position| call.check_bytes(position).map(drop))?;
    for position in 1..=count {
        let piece = call.copy(call.check_bytes(position)?)?;
        call.warn(&piece, position < count)?;
    }
    Ok(0)
}
