//! `string.find`, `string.match` and `string.gmatch`. `LUAJIT` stands for its rules: a search that starts past the end
//! starts at the end, and an empty match may follow another match directly.

use super::pattern::{self, Matcher};
use super::start_offset;
use crate::declare::pure;
use gibbous_vm::api::{Call, Val};
use gibbous_vm::{Builtin, Result};

static GMATCH_STEP: Builtin = pure("gmatch", gmatch_step::<false>);
static LUAJIT_GMATCH_STEP: Builtin = pure("gmatch_aux", gmatch_step::<true>);

/// The upvalues of a `gmatch` iterator.
const SUBJECT: usize = 1;
const PATTERN: usize = 2;
/// The offset at which the last match ended, if the next may not end there. Otherwise the complement of the offset to
/// start at.
const CURSOR: usize = 3;

#[inline(always)]
fn check_start<const LUAJIT: bool>(call: &Call, length: usize) -> Result<usize> {
    let start = start_offset(call.opt_integer(3, 1)?, length);
    Ok(if LUAJIT { start.min(length) } else { start })
}

pub fn find<const LUAJIT: bool>(call: &mut Call) -> Result<usize> {
    let (subject, source) = (call.check_string(1)?, call.check_bytes(2)?);
    let start = check_start::<LUAJIT>(call, subject.bytes().len())?;
    let Some(rest) = subject.bytes().get(start..) else { return call.give(Val::NIL) };
    let is_special = |byte: &u8| matches!(byte, b'^' | b'$' | b'*' | b'+' | b'?' | b'.' | b'(' | b'[' | b'%' | b'-');
    if call.arg(4).is_truthy() || !source.iter().any(is_special) {
        let Some(offset) = find_plain(rest, source) else { return call.give(Val::NIL) };
        call.push((start + offset + 1) as i64)?;
        call.push((start + offset + source.len()) as i64)?;
        return Ok(2);
    }
    if pattern::fails_at_once(source, rest) {
        return call.give(Val::NIL);
    }
    let pattern = pattern::compiled(call, source, true)?;
    if pattern.rules_out(rest) {
        return call.give(Val::NIL);
    }
    let mut matcher = Matcher::new(call, &pattern, subject);
    let Some(whole) = matcher.search(start, None)? else { return call.give(Val::NIL) };
    call.push(whole.start as i64 + 1)?;
    call.push(whole.end as i64)?;
    Ok(2 + matcher.push_captures(pattern.captures.len(), &whole)?)
}

/// Most searches end at one of the first places that begin alike, sooner than a full searcher could be built.
#[inline]
fn find_plain(text: &[u8], needle: &[u8]) -> Option<usize> {
    const QUICK_TRIES: usize = 8;
    let Some((&first, tail)) = needle.split_first() else { return Some(0) };
    let mut start = 0;
    for _ in 0..QUICK_TRIES {
        start += memchr::memchr(first, &text[start..])? + 1;
        if tail.is_empty() || text[start..].starts_with(tail) {
            return Some(start - 1);
        }
    }
    Some(start + memchr::memmem::find(&text[start..], needle)?)
}

pub fn first_match<const LUAJIT: bool>(call: &mut Call) -> Result<usize> {
    let (subject, source) = (call.check_string(1)?, call.check_bytes(2)?);
    let start = check_start::<LUAJIT>(call, subject.bytes().len())?;
    if subject.bytes().get(start..).is_none_or(|rest| pattern::fails_at_once(source, rest)) {
        return call.give(Val::NIL);
    }
    let pattern = pattern::compiled(call, source, true)?;
    if pattern.rules_out(&subject.bytes()[start..]) {
        return call.give(Val::NIL);
    }
    let mut matcher = Matcher::new(call, &pattern, subject);
    match matcher.search(start, None)? {
        Some(whole) => matcher.push_captures(matcher.value_count(), &whole),
        None => call.give(Val::NIL),
    }
}

pub fn gmatch(call: &mut Call) -> Result<usize> {
    let (subject, source) = (call.check_string(1)?, call.check_string(2)?);
    let start = start_offset(call.opt_integer(3, 1)?, subject.bytes().len());
    call.give(call.new_closure(&GMATCH_STEP, &[subject.into(), source.into(), (!start as i64).into()])?)
}

pub fn gmatch_from_start(call: &mut Call) -> Result<usize> {
    let (subject, source) = (call.check_string(1)?, call.check_string(2)?);
    call.give(call.new_closure(&LUAJIT_GMATCH_STEP, &[subject.into(), source.into(), (!0).into()])?)
}

fn gmatch_step<const LUAJIT: bool>(call: &mut Call) -> Result<usize> {
    let state =
        (call.upvalue(SUBJECT).as_string(), call.upvalue(PATTERN).as_bytes(), call.upvalue(CURSOR).as_integer());
    let (Some(subject), Some(source), Some(cursor)) = state else { return Ok(0) };
    let last_end = usize::try_from(cursor).ok();
    let pattern = pattern::compiled(call, source, false)?;
    let mut matcher = Matcher::new(call, &pattern, subject);
    let Some(whole) = matcher.search(last_end.unwrap_or(!cursor as usize), last_end)? else { return Ok(0) };
    let count = matcher.push_captures(matcher.value_count(), &whole)?;
    let cursor = if LUAJIT { !(whole.end + usize::from(whole.is_empty())) } else { whole.end };
    call.set_upvalue(CURSOR, (cursor as i64).into());
    Ok(count)
}
