//! The `utf8` library. Lua's UTF-8 is the original one, of up to six bytes and 31 bits; decoding narrows it to
//! Unicode's scalar values unless asked to be lax.

use crate::declare::{library, pure};
use gibbous_vm::api::{Call, Val};
use gibbous_vm::{Builtin, Result};

static FUNCTIONS: &[Builtin] = &[
    pure("char", characters),
    pure("codepoint", codepoint),
    pure("codes", codes),
    pure("len", len),
    pure("offset", offset),
];

static STRICT_STEP: Builtin = pure("codes", |call| step(call, false));
static LAX_STEP: Builtin = pure("codes", |call| step(call, true));

const INVALID: &str = "invalid UTF-8 code";

/// The smallest code that needs each number of continuation bytes.
const SMALLEST: [u32; 6] = [0, 0x80, 0x800, 0x1_0000, 0x20_0000, 0x400_0000];

pub fn open(call: &mut Call) -> Result<usize> {
    let utf8 = library(call, FUNCTIONS, 1)?;
    call.raw_set_field(utf8, "charpattern", call.new_string(b"[\0-\x7F\xC2-\xFD][\x80-\xBF]*")?)?;
    call.give(utf8)
}

fn continues(text: &[u8], index: usize) -> bool {
    text.get(index).is_some_and(|byte| byte & 0xC0 == 0x80)
}

/// The code that starts at `index`, and the index after it.
#[inline]
fn decode(text: &[u8], index: usize, lax: bool) -> Option<(u32, usize)> {
    let first = *text.get(index)?;
    let length = match first.leading_ones() as usize {
        0 => return Some((first.into(), index + 1)),
        length @ 2..=6 => length,
        _ => return None,
    };
    let code =
        text.get(index + 1..index + length)?.iter().try_fold(u32::from(first & 0x7F >> length), |code, byte| {
            (byte & 0xC0 == 0x80).then(|| code << 6 | u32::from(byte & 0x3F))
        })?;
    (code >= SMALLEST[length - 1] && (lax || char::from_u32(code).is_some())).then_some((code, index + length))
}

/// A position counted from the start; 0 if it lies before it.
fn absolute(position: i64, text: &[u8]) -> i64 {
    if position >= 0 { position } else { (text.len() as i64 + position + 1).max(0) }
}

fn characters(call: &mut Call) -> Result<usize> {
    let mut text = call.buffer();
    for position in 1..=call.top() {
        let code = call.check_integer(position)?;
        call.check((0..=0x7FFF_FFFF).contains(&code), position, "value out of range")?;
        let continuations = SMALLEST[1..].partition_point(|&smallest| i64::from(smallest) <= code);
        let marker = if continuations == 0 { 0 } else { !(0x7F >> continuations) };
        text.push(call, marker | (code >> (6 * continuations)) as u8)?;
        for group in (0..continuations).rev() {
            text.push(call, 0x80 | (code >> (6 * group)) as u8 & 0x3F)?;
        }
    }
    call.give_buffer(text)
}

fn codepoint(call: &mut Call) -> Result<usize> {
    let text = call.check_bytes(1)?;
    let first = absolute(call.opt_integer(2, 1)?, text);
    let last = absolute(call.opt_integer(3, first)?, text);
    let lax = call.arg(4).is_truthy();
    call.check(first >= 1, 2, "out of bounds")?;
    call.check(last <= text.len() as i64, 3, "out of bounds")?;
    if first > last {
        return Ok(0);
    }
    call.check_stack((last - first + 1) as usize, "string slice too long")?;
    let (mut index, top) = (first as usize - 1, call.top());
    while index < last as usize {
        let (code, next) = decode(text, index, lax).ok_or_else(|| call.error(INVALID))?;
        call.push(i64::from(code))?;
        index = next;
    }
    Ok(call.top() - top)
}

fn codes(call: &mut Call) -> Result<usize> {
    let lax = call.arg(2).is_truthy();
    call.check(!continues(call.check_bytes(1)?, 0), 1, INVALID)?;
    call.push(if lax { &LAX_STEP } else { &STRICT_STEP })?;
    call.push(call.arg(1))?;
    call.push(0)?;
    Ok(3)
}

fn step(call: &Call, lax: bool) -> Result<usize> {
    let text = call.check_bytes(1)?;
    let mut index = call.to_integer(call.arg(2)).unwrap_or(0) as usize;
    while continues(text, index) {
        index += 1;
    }
    if index >= text.len() {
        return Ok(0);
    }
    let decoded = decode(text, index, lax).filter(|&(_, next)| !continues(text, next));
    let (code, _) = decoded.ok_or_else(|| call.error(INVALID))?;
    call.push(index as i64 + 1)?;
    call.push(i64::from(code))?;
    Ok(2)
}

fn len(call: &mut Call) -> Result<usize> {
    let text = call.check_bytes(1)?;
    let first = absolute(call.opt_integer(2, 1)?, text);
    let last = absolute(call.opt_integer(3, -1)?, text);
    let lax = call.arg(4).is_truthy();
    call.check(first >= 1 && first - 1 <= text.len() as i64, 2, "initial position out of bounds")?;
    call.check(last <= text.len() as i64, 3, "final position out of bounds")?;
    let (mut index, mut count) = (first as usize - 1, 0);
    while index < last as usize {
        let Some((_, next)) = decode(text, index, lax) else {
            call.push(Val::NIL)?;
            call.push(index as i64 + 1)?;
            return Ok(2);
        };
        index = next;
        count += 1;
        call.poll()?;
    }
    call.give(count)
}

fn offset(call: &mut Call) -> Result<usize> {
    let text = call.check_bytes(1)?;
    let count = call.check_integer(2)?;
    let position = absolute(call.opt_integer(3, if count >= 0 { 1 } else { text.len() as i64 + 1 })?, text);
    call.check(position >= 1 && position - 1 <= text.len() as i64, 3, "position out of bounds")?;
    let start = position as usize - 1;
    if count != 0 && continues(text, start) {
        return Err(call.error("initial position is a continuation byte"));
    }
    let begins = |&index: &usize| index == 0 || !continues(text, index);
    let found = match count {
        0 => (0..=start).rfind(begins),
        1.. => (start..=text.len()).filter(begins).nth(count as usize - 1),
        _ => (0..start).rev().filter(begins).nth(!count as usize),
    };
    let (Some(first), true) = (found, call.dialect().library.offset_gives_end) else {
        return call.give(found.map(|index| index as i64 + 1));
    };
    if continues(text, first) {
        return Err(call.error("initial position is a continuation byte"));
    }
    let is_single = text.get(first).is_none_or(u8::is_ascii);
    let rest = (first + 1..).take_while(|&index| !is_single && continues(text, index)).count();
    call.push(first as i64 + 1)?;
    call.push((first + rest) as i64 + 1)?;
    Ok(2)
}
