//! The `string` library: its table, and the functions that only slice, copy or convert bytes.

mod arithmetic;
mod format;
mod luajit_format;
mod pack;
mod pattern;
mod printf;
mod search;
mod substitute;

pub use printf::format_integer;

use crate::declare::{by_edition, effectful, install, known, library, pure};
use gibbous_bytecode::dialect::Wording;
use gibbous_bytecode::{chunk, until_zero};
use gibbous_vm::api::locale;
use gibbous_vm::api::{Buffer, Call};
use gibbous_vm::{Builtin, Intrinsic, Result, Throw};

static FUNCTIONS: &[Builtin] = &[
    known(Intrinsic::StringChar, pure("char", characters)),
    pure("dump", dump),
    pure("rep", rep),
    pure("reverse", |call| transform(call, <[u8]>::reverse)),
    known(Intrinsic::StringSub, pure("sub", sub)),
];

static PUC_FUNCTIONS: &[Builtin] = &[
    known(Intrinsic::StringByte, pure("byte", byte::<{ usize::MAX }>)),
    search::find::<false>(),
    effectful("format", format::format),
    pure("gmatch", search::gmatch),
    effectful("gsub", substitute::gsub::<false>),
    known(Intrinsic::StringLen, pure("len", length)),
    pure("lower", |call| transform(call, locale::make_lowercase)),
    search::first_match::<false>(),
    pure("pack", pack::pack),
    pure("packsize", pack::packsize),
    pure("unpack", pack::unpack),
    pure("upper", |call| transform(call, locale::make_uppercase)),
];

static LUAJIT_FUNCTIONS: &[Builtin] = &[
    known(Intrinsic::StringByte, pure("byte", byte::<{ crate::base::MOST_RESULTS }>)),
    search::find::<true>(),
    effectful("format", luajit_format::format),
    pure("gmatch", search::gmatch_from_start),
    effectful("gsub", substitute::gsub::<true>),
    // It cannot tell a missing argument from nil.
    known(Intrinsic::StringLen, pure("len", |call| call.set_top(1).and_then(|()| length(call)))),
    pure("lower", |call| transform(call, <[u8]>::make_ascii_lowercase)),
    search::first_match::<true>(),
    pure("upper", |call| transform(call, <[u8]>::make_ascii_uppercase)),
];

pub fn open(call: &mut Call) -> Result<usize> {
    let own = by_edition(call, PUC_FUNCTIONS, LUAJIT_FUNCTIONS);
    let string = library(call, FUNCTIONS, own.len())?;
    install(call, string, own)?;
    if call.dialect().library.has_former_names {
        call.raw_set_field(string, "gfind", call.raw_get_field(string, "gmatch"))?;
    }
    let metatable =
        library(call, if call.dialect().runtime.coerces_strings { &[] } else { arithmetic::METAMETHODS }, 1)?;
    call.raw_set_field(metatable, "__index", string)?;
    call.set_metatable(call.new_string("")?.into(), Some(metatable));
    call.give(string)
}

/// What the dialect's `string.format` makes of the format at a position, with the arguments that follow it.
pub fn format_from(call: &mut Call, position: usize) -> Result<Buffer> {
    by_edition::<fn(&mut Call, usize) -> _>(call, format::format_from, luajit_format::format_from)(call, position)
}

/// The offset at which a slice that starts at Lua's `position` begins. It may lie past the end.
#[inline]
fn start_offset(position: i64, length: usize) -> usize {
    match position {
        1.. => position as usize - 1,
        0 => 0,
        _ => length.saturating_sub(position.unsigned_abs() as usize),
    }
}

#[inline]
fn slice(text: &[u8], first: i64, last: i64) -> &[u8] {
    let end = if last >= 0 {
        text.len().min(last as usize)
    } else {
        (text.len() + 1).saturating_sub(last.unsigned_abs() as usize)
    };
    text.get(start_offset(first, text.len())..end).unwrap_or_default()
}

#[inline]
fn length(call: &mut Call) -> Result<usize> {
    call.give(call.check_bytes(1)?.len() as i64)
}

fn byte<const MOST: usize>(call: &mut Call) -> Result<usize> {
    let text = call.check_bytes(1)?;
    let first = call.opt_integer(2, 1)?;
    match slice(text, first, call.opt_integer(3, first)?) {
        &[byte] => call.give(i64::from(byte)),
        bytes if bytes.len() > MOST => Err(call.error("string slice too long")),
        bytes => {
            call.check_stack(bytes.len(), "string slice too long")?;
            bytes.iter().try_for_each(|&byte| call.push(i64::from(byte)))?;
            Ok(bytes.len())
        }
    }
}

fn characters(call: &mut Call) -> Result<usize> {
    let byte_at = |position| {
        let refuse = |_| match call.wording() {
            Wording::Puc => call.argument_error(position, "value out of range"),
            Wording::LuaJit => call.argument_error(position, "invalid value"),
        };
        u8::try_from(call.check_integer(position)?).map_err(refuse)
    };
    if call.top() == 1 {
        return call.give_bytes([byte_at(1)?]);
    }
    call.give(call.new_string_with(call.top(), |bytes| {
        (1..).zip(bytes).try_for_each(|(position, byte)| byte_at(position).map(|value| *byte = value))
    })?)
}

fn dump(call: &mut Call) -> Result<usize> {
    if call.dialect().library.dump_checks_argument {
        call.check(call.arg(1).prototype().is_some(), 1, "Lua function expected")?;
    }
    let prototype = call.check_function(1)?.prototype().ok_or_else(|| call.error("unable to dump given function"))?;
    let _allowance = call.allowance(chunk::room_to_write(prototype))?;
    let strips = match call.arg(2).as_bytes() {
        Some(options) if call.dialect().library.dump_takes_options => until_zero(options).contains(&b's'),
        _ => call.arg(2).is_truthy(),
    };
    call.give_bytes(chunk::write(prototype, strips))
}

#[inline]
fn transform(call: &Call, change: impl FnOnce(&mut [u8])) -> Result<usize> {
    let text = call.check_bytes(1)?;
    call.give(call.new_string_with(text.len(), |bytes| {
        bytes.copy_from_slice(text);
        change(bytes);
        Ok(())
    })?)
}

fn rep(call: &mut Call) -> Result<usize> {
    /// A longer result is made of copies of about this size, which stay in the cache.
    const LARGEST_DOUBLED: usize = 1 << 16;
    let text = call.check_bytes(1)?;
    let count = call.check_integer(2)?.max(0) as usize;
    let separator = call.opt_bytes(3)?.unwrap_or_default();
    let period = text.len() + separator.len();
    let total = period.checked_mul(count).filter(|&total| total <= call.dialect().library.longest_string);
    let refuse = || {
        if call.dialect().library.long_repetition_lacks_memory {
            Throw::Memory
        } else {
            call.error("resulting string too large")
        }
    };
    let length = total.ok_or_else(refuse)?.saturating_sub(separator.len());
    if length > LARGEST_DOUBLED {
        let copies = LARGEST_DOUBLED / 2 / period;
        if copies == 0 {
            return call.give(call.repeated(&[text, separator], length)?);
        }
        return call.give(call.repeated(&[&[text, separator].concat().repeat(copies)], length)?);
    }
    call.give(call.new_string_with(length, |bytes| {
        if let ([byte], []) = (text, separator) {
            bytes.fill(*byte);
            return Ok(());
        }
        let mut filled = period.min(length);
        if filled > 0 {
            bytes[..text.len()].copy_from_slice(text);
            bytes[text.len()..filled].copy_from_slice(&separator[..filled - text.len()]);
        }
        while filled < length {
            let size = filled.min(length - filled);
            bytes.copy_within(..size, filled);
            filled += size;
        }
        Ok(())
    })?)
}

fn sub(call: &mut Call) -> Result<usize> {
    let text = call.check_string(1)?;
    call.give(call.substring(text, slice(text.bytes(), call.check_integer(2)?, call.opt_integer(3, -1)?))?)
}
