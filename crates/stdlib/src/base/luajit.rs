//! The basic functions that LuaJIT has of its own, or in its own way.

use super::{collector, environments, load};
use crate::declare::{effectful, install, known, pure};
use gibbous_bytecode::number::doubles;
use gibbous_bytecode::until_zero;
use gibbous_vm::api::{Call, Event, Type, Val, stdio};
use gibbous_vm::{Builtin, Intrinsic, Result, control};

static FUNCTIONS: &[Builtin] = &[
    known(Intrinsic::Assert, effectful("assert", assert)),
    effectful("collectgarbage", collector::collectgarbage_incrementally),
    effectful("dofile", load::dofile_without_yields),
    pure("error", error),
    pure("gcinfo", |call| call.give((call.heap_size() >> 10) as i64)),
    pure("getfenv", environments::getfenv),
    known(Intrinsic::Ipairs, effectful("ipairs", |call| iterate(call, "__ipairs", &control::IPAIRS_STEP, Some(0)))),
    effectful("load", load::load_with_table),
    effectful("loadfile", load::loadfile_with_table),
    effectful("loadstring", load::load_with_table),
    known(Intrinsic::Pairs, effectful("pairs", |call| iterate(call, "__pairs", &control::NEXT, None))),
    effectful("print", print),
    pure("setfenv", environments::setfenv),
    known(Intrinsic::ToNumber, pure("tonumber", tonumber)),
    known(Intrinsic::TableUnpack, pure("unpack", unpack)),
];

static TOSTRING: Builtin = known(Intrinsic::ToString, effectful("tostring", tostring));
/// Its upvalue is a weak set of the metatables that it has made.
static NEWPROXY: Builtin = pure("newproxy", newproxy);
static COROUTINE: Builtin = effectful("coroutine", crate::coroutine::open);

/// The most values that a library function may give.
pub const MOST_RESULTS: usize = 8000;

/// The globals are on top of the stack.
pub fn add_own_functions(call: &mut Call) -> Result<()> {
    let (globals, proxies) = (call.check_table(call.top())?, call.new_table(0, 1)?);
    install(call, globals, FUNCTIONS)?;
    call.raw_set_field(globals, TOSTRING.name, &TOSTRING)?;
    call.raw_set_field(proxies, "__mode", call.new_string("kv")?)?;
    call.set_metatable(proxies.into(), Some(proxies));
    call.raw_set_field(globals, NEWPROXY.name, call.new_closure(&NEWPROXY, &[proxies.into()])?)?;
    crate::open(call, &COROUTINE)
}

fn assert(call: &mut Call) -> Result<usize> {
    if call.check_any(1)?.is_truthy() {
        return Ok(call.top());
    }
    Err(match call.top() {
        1 => call.error("assertion failed!"),
        _ if call.arg(2).is_string_or_number() => call.error(until_zero(call.check_bytes(2)?)),
        _ => call.throw(call.last()),
    })
}

/// A number gets a position too, and so becomes a string.
fn error(call: &mut Call) -> Result<usize> {
    let level = call.opt_integer(2, 1)?;
    let has_position = level > 0 && call.arg(1).is_string_or_number();
    Err(if has_position { call.error_at(level as usize, call.check_bytes(1)?) } else { call.throw(call.arg(1)) })
}

/// `pairs` and `ipairs`. Only C data may have a handler for them.
#[inline(always)]
fn iterate(call: &mut Call, event: &str, step: &'static Builtin, start: Option<i64>) -> Result<usize> {
    if call.arg(1).as_table().is_none() {
        return iterate_c_data(call, event);
    }
    call.push(step)?;
    call.push(call.arg(1))?;
    call.push(start)?;
    Ok(3)
}

#[inline(never)]
fn iterate_c_data(call: &mut Call, event: &str) -> Result<usize> {
    let subject = call.check_any(1)?;
    let metatable = if subject.kind() == Type::CData { call.metatable(subject) } else { None };
    let handler = Val::from(metatable.map(|metatable| call.raw_get_field(metatable, event)));
    if handler.is_nil() {
        return Err(call.type_error(1, "table"));
    }
    call.push(handler)?;
    call.push(subject)?;
    call.finish_with_call(1, None)
}

fn newproxy(call: &mut Call) -> Result<usize> {
    let made = call.upvalue(1).as_table().ok_or_else(|| call.error("the list of proxies is not a table"))?;
    let metatable = match call.arg(1) {
        model if !model.is_truthy() => None,
        model if model.kind() == Type::Boolean => {
            let metatable = call.new_table(0, 0)?;
            call.raw_set(made, metatable.into(), true.into())?;
            Some(metatable)
        }
        model => {
            let metatable = call.metatable(model).filter(|&own| call.raw_get(made, own.into()).is_truthy());
            Some(metatable.ok_or_else(|| call.argument_error(1, "boolean or proxy expected"))?)
        }
    };
    let proxy = call.new_userdata(0, 1)?;
    call.set_metatable(proxy.into(), metatable);
    call.give(proxy)
}

/// Converts with whatever function the thread's globals have as `tostring`, and leaves flushing to the stream.
fn print(call: &mut Call) -> Result<usize> {
    let count = call.top();
    call.push_global(b"tostring")?;
    let is_standard = call.last().raw_equals((&TOSTRING).into()) && call.metatable(0.into()).is_none();
    let may_convert_strings = call.dialect().library.converts_strings_to_text;
    for position in 1..=count {
        let (mut text, value) = (position, call.arg(position));
        let has_handler = may_convert_strings && !call.metafield(value, Event::ToString).is_nil();
        if !is_standard || !value.is_string_or_number() || has_handler {
            call.push(call.arg(count + 1))?;
            call.push(call.arg(position))?;
            call.call(1, Some(1))?;
            text = call.top();
        }
        let digits = call.arg(text).as_number().map(|number| call.number_text(number));
        let bytes = call.arg(text).as_bytes().or(digits.as_ref().map(|digits| digits.as_bytes()));
        let bytes = bytes.ok_or_else(|| call.error("'tostring' must return a string to 'print'"))?;
        if position > 1 {
            stdio::write_output(b"\t");
        }
        stdio::write_output(bytes);
        call.truncate(count + 1);
    }
    stdio::write_output(b"\n");
    Ok(0)
}

fn tonumber(call: &mut Call) -> Result<usize> {
    let base = call.opt_integer(2, 10)?;
    if base == 10 {
        let value = call.check_any(1)?;
        return call.give(call.to_number(value).or_else(|| call.c_number(value)));
    }
    let text = until_zero(call.check_bytes(1)?);
    call.check((2..=36).contains(&base), 2, "base out of range")?;
    call.give(parse_in_base(text, base as u32).map(doubles::narrowest))
}

/// A magnitude that needs more than 64 bits counts as the largest that does not.
fn parse_in_base(text: &[u8], base: u32) -> Option<f64> {
    let (is_negative, digits) = super::sign_and_digits(text)?;
    let digits = match digits {
        [b'0', b'x' | b'X', rest @ ..] if base == 16 && !rest.is_empty() => rest,
        _ => digits,
    };
    let magnitude = digits.iter().try_fold(0u64, |value, &digit| {
        Some(value.saturating_mul(base.into()).saturating_add(char::from(digit).to_digit(base)?.into()))
    })?;
    Some(if is_negative { -(magnitude as f64) } else { magnitude as f64 })
}

/// `__tostring` may yield, and whatever it returns is the result.
fn tostring(call: &mut Call) -> Result<usize> {
    let handler = call.metafield(call.check_any(1)?, Event::ToString);
    if handler.is_nil() || call.arg(1).as_string().is_some() && !call.dialect().library.converts_strings_to_text {
        return call.retrying(|call| call.give(call.plain_text(call.arg(1))?));
    }
    call.push(handler)?;
    call.push(call.arg(1))?;
    call.finish_with_call(1, None)
}

fn unpack(call: &mut Call) -> Result<usize> {
    let (table, first) = (call.check_table(1)?, call.opt_integer(2, 1)?);
    let last = if call.arg(3).is_nil() { call.raw_length(table) } else { call.check_integer(3)? };
    let count = (last - first + 1).max(0) as usize;
    if count > 0 && (call.top() + count > MOST_RESULTS || !call.reserve(count)) {
        return Err(call.error("too many results to unpack"));
    }
    call.push_raw_elements(table, first, count).map(|()| count)
}
