//! `string.find`, `string.match` and `string.gmatch`. `LUAJIT` stands for its rules: a search that starts past the end
//! starts at the end, and an empty match may follow another match directly.

use super::pattern::{self, Failing, Matcher};
use super::start_offset;
use crate::declare::{known, pure};
use gibbous_vm::api::{Call, Str, Val};
use gibbous_vm::call::direct::{DECLINED, Found, Search};
use gibbous_vm::{Builtin, Intrinsic, Result, Throw};
use goal::{FIND, MATCH, PLAIN};
use std::ops::Range;

static GMATCH_STEP: Builtin = pure("gmatch", gmatch_step::<false>);
static LUAJIT_GMATCH_STEP: Builtin = pure("gmatch_aux", gmatch_step::<true>);

/// The upvalues of a `gmatch` iterator.
const SUBJECT: usize = 1;
const PATTERN: usize = 2;
/// The offset at which the last match ended, if the next may not end there. Otherwise the complement of the offset to
/// start at.
const CURSOR: usize = 3;

/// What a search is for.
mod goal {
    /// The positions of the match, and then its captures.
    pub const FIND: u8 = 0;
    /// The positions of the very text.
    pub const PLAIN: u8 = 1;
    /// The captures, or else the match.
    pub const MATCH: u8 = 2;
}

pub const fn find<const LUAJIT: bool>() -> Builtin {
    let search = const { &Search { entry: direct::<LUAJIT, FIND>, plain_entry: Some(direct::<LUAJIT, PLAIN>) } };
    let function = |call: &mut Call| match call.arg(4).is_truthy() {
        true => framed::<LUAJIT, PLAIN>(call),
        false => framed::<LUAJIT, FIND>(call),
    };
    known(Intrinsic::Search(search), pure("find", function))
}

pub const fn first_match<const LUAJIT: bool>() -> Builtin {
    let search = const { &Search { entry: direct::<LUAJIT, MATCH>, plain_entry: None } };
    known(Intrinsic::Search(search), pure("match", |call| framed::<LUAJIT, MATCH>(call)))
}

#[inline(always)]
fn framed<const LUAJIT: bool, const GOAL: u8>(call: &Call) -> Result<usize> {
    let (subject, source, position) = (call.check_string(1)?, call.check_bytes(2)?, call.opt_integer(3, 1)?);
    match search::<LUAJIT, GOAL>(call, subject, source, position, Failing::Raises, |_, value| call.push(value))? {
        0 => call.give(Val::NIL),
        count => Ok(count),
    }
}

/// The entry for optimized code.
extern "C" fn direct<'a, const LUAJIT: bool, const GOAL: u8>(
    call: &'a Call,
    subject: Str<'a>,
    source: Str<'a>,
    position: i64,
    found: &mut Found,
) -> u64 {
    if GOAL != PLAIN && source.bytes().len() > pattern::LONGEST_QUICK {
        return DECLINED;
    }
    let give = |index, value: Val| if found.set(index, value) { Ok(()) } else { Err(Throw::Error) };
    let count = search::<LUAJIT, GOAL>(call, subject, source.bytes(), position, Failing::Quietly, give);
    count.map_or(DECLINED, |count| count as u64)
}

/// Hands each result to `give`, with its index. Returns how many there are, or 0 if nothing matches.
#[inline(always)]
fn search<'a, const LUAJIT: bool, const GOAL: u8>(
    call: &'a Call,
    subject: Str<'a>,
    source: &[u8],
    position: i64,
    failing: Failing,
    mut give: impl FnMut(usize, Val) -> Result<()>,
) -> Result<usize> {
    let start = start_offset(position, subject.bytes().len());
    let start = if LUAJIT { start.min(subject.bytes().len()) } else { start };
    let Some(rest) = subject.bytes().get(start..) else { return Ok(0) };
    let mut give_positions = |whole: Range<usize>| {
        give(0, (whole.start as i64 + 1).into())?;
        give(1, (whole.end as i64).into()).map(|()| 2)
    };
    let is_special = |byte: &u8| matches!(byte, b'^' | b'$' | b'*' | b'+' | b'?' | b'.' | b'(' | b'[' | b'%' | b'-');
    if GOAL == PLAIN || GOAL == FIND && !source.iter().any(is_special) {
        let Some(offset) = find_plain(rest, source) else { return Ok(0) };
        return give_positions(start + offset..start + offset + source.len());
    }
    if pattern::fails_at_once(source, rest) {
        return Ok(0);
    }
    let pattern = pattern::compiled(call, source, true)?;
    if pattern.rules_out(rest) {
        return Ok(0);
    }
    let mut matcher = Matcher::new(call, &pattern, subject, failing);
    let Some(whole) = matcher.search(start, None)? else { return Ok(0) };
    let (before, count) = if GOAL == FIND {
        (give_positions(whole.clone())?, pattern.captures.len())
    } else {
        (0, matcher.value_count())
    };
    for index in 0..count {
        give(before + index, matcher.capture_value(index, &whole)?)?;
    }
    Ok(before + count)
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
    let mut matcher = Matcher::new(call, &pattern, subject, Failing::Raises);
    let Some(whole) = matcher.search(last_end.unwrap_or(!cursor as usize), last_end)? else { return Ok(0) };
    let count = matcher.push_captures(matcher.value_count(), &whole)?;
    let cursor = if LUAJIT { !(whole.end + usize::from(whole.is_empty())) } else { whole.end };
    call.set_upvalue(CURSOR, (cursor as i64).into());
    Ok(count)
}
