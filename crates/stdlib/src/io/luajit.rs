//! The functions of `io` that LuaJIT has in its own way.

use super::handle::Handle;
use super::{INPUT, METAMETHODS, OUTPUT, check_stream, close_given_or_output, default_stream, open_or_raise, read};
use crate::declare::{effectful, install, library, pure};
use crate::outcome::give_outcome;
use gibbous_vm::api::stdio::{self, Stream};
use gibbous_vm::api::{Call, TableRef};
use gibbous_vm::{Builtin, Result};

pub static FUNCTIONS: &[Builtin] = &[
    effectful("lines", lines),
    effectful("read", |call| read::read::<true>(call, default_stream(call, INPUT)?.1, 1..call.top() + 1)),
    effectful("write", |call| write(call, default_stream(call, OUTPUT)?.1, 1)),
];

static METHODS: &[Builtin] = &[
    effectful("close", close_given_or_output),
    pure("lines", |call| check_stream(call).and_then(|_| give_iterator(call, &STEP))),
    effectful("read", |call| read::read::<true>(call, check_stream(call)?, 2..call.top() + 1)),
    effectful("write", |call| write(call, check_stream(call)?, 2)),
];

/// The iterators of `lines`. Their upvalues are the file and the formats.
static STEP: Builtin = effectful("lines iterator", |call| step(call, false));
static CLOSING_STEP: Builtin = effectful("lines iterator", |call| step(call, true));

const MOST_UPVALUES: usize = 120;

/// It holds the methods too.
pub fn new_metatable(call: &Call) -> Result<TableRef<'_>> {
    let metatable = library(call, METHODS, super::METHODS.len() + METAMETHODS.len() + 1)?;
    install(call, metatable, super::METHODS)?;
    install(call, metatable, METAMETHODS)?;
    call.raw_set_field(metatable, "__index", metatable).map(|()| metatable)
}

fn lines(call: &mut Call) -> Result<usize> {
    call.set_top(call.top().max(1))?;
    if call.arg(1).is_nil() {
        call.set(1, call.raw_get_field(call.registry(), INPUT));
        return give_iterator(call, &STEP);
    }
    open_or_raise(call, b"r")?;
    give_iterator(call, &CLOSING_STEP)
}

fn give_iterator(call: &Call, step: &'static Builtin) -> Result<usize> {
    if call.top() > MOST_UPVALUES {
        return Err(call.error("too many results to unpack"));
    }
    let upvalues: Vec<_> = (1..=call.top()).map(|position| call.arg(position)).collect();
    call.give(call.new_closure(step, &upvalues)?)
}

fn step(call: &mut Call, closes_at_end: bool) -> Result<usize> {
    let file = call.upvalue(1);
    let stream = Handle::of(call, file).and_then(Handle::stream);
    let stream = stream.ok_or_else(|| call.error("attempt to use a closed file"))?;
    call.truncate(0);
    (2..=call.upvalue_count()).try_for_each(|format| call.push(call.upvalue(format)))?;
    let results = read::read::<true>(call, stream, 1..call.top() + 1)?;
    let first = call.top() + 1 - results;
    if !call.arg(first).is_nil() {
        return Ok(results);
    }
    if let Some(message) = call.arg(first + 1).as_bytes() {
        return Err(call.error(stdio::until_zero(message)));
    }
    // LuaJIT means to test the first result here, but where there are formats it finds the first of those.
    if !closes_at_end || first > 1 {
        return Ok(results);
    }
    call.set(1, file);
    super::close_open_handle(call).map(|_| 0)
}

/// Gives true, not the file.
fn write(call: &Call, stream: Stream, first: usize) -> Result<usize> {
    let mut outcome = Ok(());
    for position in first..=call.top() {
        let numeral = call.arg(position).as_number().map(|number| call.number_text(number));
        let text =
            numeral.as_ref().map_or_else(|| call.check_bytes_or_buffer(position), |numeral| Ok(numeral.as_bytes()))?;
        outcome = outcome.and_then(|()| stream.write(text));
    }
    give_outcome(call, outcome, None)
}
