//! LuaJIT's `os.date`, `os.difftime` and `os.time`, which check little and leave the rest to the C library.

use super::time::{blank_date, date_of, now, store_fields};
use crate::declare::{effectful, pure};
use gibbous_vm::api::{Call, Val};
use gibbous_vm::{Builtin, Result};
use std::ffi::c_int;

pub static FUNCTIONS: &[Builtin] = &[pure("date", date), pure("difftime", difftime), effectful("time", time)];

/// How many times as long as its format a date may be.
const MOST_GROWTH: usize = 256;

fn opt_time(call: &Call, position: usize, default: i64) -> Result<i64> {
    if call.arg(position).is_nil() { Ok(default) } else { call.check_wide_integer(position) }
}

fn difftime(call: &mut Call) -> Result<usize> {
    let earlier = opt_time(call, 2, 0)?;
    call.give((i128::from(call.check_wide_integer(1)?) - i128::from(earlier)) as f64)
}

fn date(call: &mut Call) -> Result<usize> {
    let format = call.opt_text(1)?.unwrap_or(b"%c");
    let unmarked = format.strip_prefix(b"!");
    let Some(date) = date_of(opt_time(call, 2, now())?, unmarked.is_some()) else { return call.give(Val::NIL) };
    let format = unmarked.unwrap_or(format);
    if format == b"*t" {
        call.push(call.new_table(0, 9)?)?;
        return store_fields(call, call.top(), &date).map(|()| 1);
    }
    // `strftime` gives zero both for an empty result and for want of room, so the result is given a first byte.
    let (mut marked, mut text) = (call.copy(b" ")?, call.buffer());
    marked.extend(call, format)?;
    marked.push(call, 0)?;
    while text.len() < MOST_GROWTH * marked.len() {
        text.fill(call, 0, text.len() + marked.len() + 64)?;
        // SAFETY: the format is a C string, and the size is that of `text`.
        let size =
            unsafe { libc::strftime(text.bytes_mut().as_mut_ptr().cast(), text.len(), marked.as_ptr().cast(), &date) };
        if size > 0 {
            return call.give_bytes(&text[1..size]);
        }
    }
    // The widths in the format are absurd. LuaJIT then gives its last argument.
    Ok(1)
}

/// A field of the date table at position 1. One that is not a number counts as missing.
fn field(call: &mut Call, name: &str, default: Option<c_int>) -> Result<c_int> {
    call.push_field(1, name)?;
    if call.to_number(call.last()).is_some() {
        return Ok(call.check_wide_integer(call.top())? as c_int);
    }
    default.ok_or_else(|| call.error(format!("field '{name}' missing in date table")))
}

fn time(call: &mut Call) -> Result<usize> {
    if call.arg(1).is_nil() {
        return call.give(now());
    }
    call.check_table(1)?;
    let mut date = blank_date();
    date.tm_sec = field(call, "sec", Some(0))?;
    date.tm_min = field(call, "min", Some(0))?;
    date.tm_hour = field(call, "hour", Some(12))?;
    date.tm_mday = field(call, "day", None)?;
    date.tm_mon = field(call, "month", None)?.wrapping_sub(1);
    date.tm_year = field(call, "year", None)?.wrapping_sub(1900);
    call.push_field(1, "isdst")?;
    date.tm_isdst = if call.last().is_nil() { -1 } else { call.last().is_truthy().into() };
    // Only a success sets the day of the week, which tells it from the second before 1970.
    date.tm_wday = -1;
    // SAFETY: the pointer is to a local.
    let time = unsafe { libc::mktime(&mut date) };
    call.give((date.tm_wday >= 0).then(|| call.wide_integer(time)))
}
