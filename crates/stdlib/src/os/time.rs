//! Clocks and calendars: `os.clock`, `os.date`, `os.difftime` and `os.time`.

use crate::declare::{effectful, pure};
use gibbous_vm::api::{Call, Val, stdio};
use gibbous_vm::{Builtin, Result};
use std::ffi::c_int;

pub static FUNCTIONS: &[Builtin] = &[pure("date", date), pure("difftime", difftime), effectful("time", time)];

/// What may follow `%`, `%E` and `%O` in a date format.
const PLAIN_CONVERSIONS: &[u8] = b"aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyYzZ%";
const ERA_CONVERSIONS: &[u8] = b"cCxXyY";
const ALTERNATIVE_CONVERSIONS: &[u8] = b"deHImMSuUVwWy";

unsafe extern "C" {
    #[link_name = "clock"]
    safe fn processor_microseconds() -> libc::clock_t;
}

pub fn now() -> i64 {
    // SAFETY: `time` accepts null.
    unsafe { libc::time(std::ptr::null_mut()) }
}

pub fn blank_date() -> libc::tm {
    // SAFETY: every field is an integer or a raw pointer.
    unsafe { std::mem::zeroed() }
}

pub fn date_of(time: i64, universal: bool) -> Option<libc::tm> {
    let (mut date, convert) = (blank_date(), if universal { libc::gmtime_r } else { libc::localtime_r });
    // SAFETY: both pointers are to locals of the right types.
    (!unsafe { convert(&time, &mut date) }.is_null()).then_some(date)
}

pub fn clock(call: &mut Call) -> Result<usize> {
    call.give(processor_microseconds() as f64 / 1e6)
}

fn difftime(call: &mut Call) -> Result<usize> {
    call.give((i128::from(call.check_integer(1)?) - i128::from(call.check_integer(2)?)) as f64)
}

fn date(call: &mut Call) -> Result<usize> {
    let format = call.opt_bytes(1)?.unwrap_or(b"%c");
    let time = call.opt_integer(2, now())?;
    let universal = format.starts_with(b"!");
    let mut format = &format[universal.into()..];
    let Some(date) = date_of(time, universal) else {
        return Err(call.error("date result cannot be represented in this installation"));
    };
    if stdio::until_zero(format) == b"*t" {
        call.push(call.new_table(0, 9)?)?;
        return store_fields(call, call.top(), &date).map(|()| 1);
    }
    let mut output = call.buffer();
    while let Some(start) = memchr::memchr(b'%', format) {
        output.extend(call, &format[..start])?;
        let length = match &format[start + 1..] {
            [b'E', letter, ..] if ERA_CONVERSIONS.contains(letter) => 3,
            [b'O', letter, ..] if ALTERNATIVE_CONVERSIONS.contains(letter) => 3,
            [letter, ..] if PLAIN_CONVERSIONS.contains(letter) => 2,
            rest => {
                let message = [b"invalid conversion specifier '%", stdio::until_zero(rest), b"'"];
                return Err(call.argument_error_at(1, &message));
            }
        };
        let (conversion, mut text) = (stdio::c_string(&format[start..start + length]), [0u8; 250]);
        // SAFETY: the conversion is a C string, and the size is that of `text`.
        let size = unsafe { libc::strftime(text.as_mut_ptr().cast(), text.len(), conversion.as_ptr(), &date) };
        output.extend(call, &text[..size])?;
        format = &format[start + length..];
        call.poll()?;
    }
    output.extend(call, format)?;
    call.give_buffer(output)
}

pub fn store_fields(call: &mut Call, table: usize, date: &libc::tm) -> Result<()> {
    let fields = [
        ("year", date.tm_year, 1900),
        ("month", date.tm_mon, 1),
        ("day", date.tm_mday, 0),
        ("hour", date.tm_hour, 0),
        ("min", date.tm_min, 0),
        ("sec", date.tm_sec, 0),
        ("yday", date.tm_yday, 1),
        ("wday", date.tm_wday, 1),
    ];
    for (name, value, base) in fields {
        call.push(i64::from(value) + base)?;
        call.store_field(table, name)?;
    }
    if date.tm_isdst >= 0 {
        call.push(Val::from(date.tm_isdst > 0))?;
        call.store_field(table, "isdst")?;
    }
    Ok(())
}

/// A field of the date table at position 1, counted from `base`.
fn field(call: &mut Call, name: &str, default: Option<c_int>, base: i64) -> Result<c_int> {
    call.push_field(1, name)?;
    let value = match call.to_integer(call.last()) {
        Some(value) => c_int::try_from(value.saturating_sub(base)).map_err(|_| "is out-of-bound"),
        None if call.last().is_nil() => default.ok_or("missing in date table"),
        None => Err("is not an integer"),
    };
    call.pop(1);
    value.map_err(|problem| call.error(format!("field '{name}' {problem}")))
}

fn time(call: &mut Call) -> Result<usize> {
    if call.arg(1).is_nil() {
        return call.give(now());
    }
    call.check_table(1)?;
    let mut date = blank_date();
    date.tm_year = field(call, "year", None, 1900)?;
    date.tm_mon = field(call, "month", None, 1)?;
    date.tm_mday = field(call, "day", None, 0)?;
    date.tm_hour = field(call, "hour", Some(12), 0)?;
    date.tm_min = field(call, "min", Some(0), 0)?;
    date.tm_sec = field(call, "sec", Some(0), 0)?;
    call.push_field(1, "isdst")?;
    date.tm_isdst = if call.last().is_nil() { -1 } else { call.last().is_truthy().into() };
    // SAFETY: the pointer is to a local.
    let time = unsafe { libc::mktime(&mut date) };
    store_fields(call, 1, &date)?;
    if time == -1 {
        return Err(call.error("time result cannot be represented in this installation"));
    }
    call.give(time)
}
