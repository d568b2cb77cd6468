//! LuaJIT's `table` library, which takes only tables and ignores their metamethods.

use super::{extensions, join, sort};
use crate::declare::{effectful, known, library, pure};
use gibbous_bytecode::number::doubles;
use gibbous_vm::api::{Call, TableRef, Val};
use gibbous_vm::{Builtin, Intrinsic, Result, control};

static FUNCTIONS: &[Builtin] = &[
    effectful("concat", concat),
    pure("maxn", maxn),
    known(Intrinsic::TableInsert, effectful("insert", insert)),
    known(Intrinsic::RawLen, pure("getn", |call| call.give(call.raw_length(check_given_table(call, 1)?)))),
    effectful("move", move_range),
    known(Intrinsic::TableRemove, effectful("remove", remove)),
    effectful("sort", sort::sort_raw),
];

/// Each keeps its loop, once that has been compiled, as its upvalue.
static VISITORS: [Builtin; 2] =
    [effectful("foreach", |call| visit(call, 0)), effectful("foreachi", |call| visit(call, 1))];

pub fn open(call: &Call) -> Result<usize> {
    let table = library(call, FUNCTIONS, VISITORS.len())?;
    for visitor in &VISITORS {
        call.raw_set_field(table, visitor.name, call.new_closure(visitor, &[Val::NIL])?)?;
    }
    crate::package::preload(call, extensions::LOADERS)?;
    call.give(table)
}

/// Some functions cannot tell a missing argument from nil, which shows in their messages.
#[inline]
fn check_given_table(call: &Call, position: usize) -> Result<TableRef<'_>> {
    call.arg(position).as_table().map_or_else(|| call.set_top(position).and_then(|()| call.check_table(position)), Ok)
}

fn concat(call: &mut Call) -> Result<usize> {
    let table = call.check_table(1)?;
    call.opt_bytes(2)?;
    let (first, last) = (call.opt_integer(3, 1)?, call.opt_integer(4, call.raw_length(table))?);
    call.set_top(2)?;
    call.restarting(|call| join::<true>(call, first, last), |_| true)
}

fn maxn(call: &mut Call) -> Result<usize> {
    let keys = call.entries(call.check_table(1)?).filter_map(|(key, _)| key.as_number());
    call.give(doubles::narrowest(keys.map(|key| key.to_float()).fold(0.0, f64::max)))
}

/// Any position will do. The elements from there to the end of the list move up.
fn insert(call: &mut Call) -> Result<usize> {
    let mut position = call.raw_length(call.check_table(1)?) + 1;
    match call.top() {
        2 => {}
        3 => {
            let end = std::mem::replace(&mut position, call.check_integer(2)?);
            if position < end {
                // The one store that may grow the table goes first, so that the rest is a move within it.
                copy(call, (1, end - 1), (1, end), 1)?;
                copy(call, (1, position), (1, position + 1), end - 1 - position)?;
            }
        }
        _ => return Err(call.error("wrong number of arguments to 'insert'")),
    }
    call.retrying(|call| call.raw_set_integer(call.check_table(1)?, position, call.last())).map(|()| 0)
}

/// Gives nothing for a position outside the list. The fraction of a position counts against the elements that move.
fn remove(call: &mut Call) -> Result<usize> {
    let table = check_given_table(call, 1)?;
    let length = call.raw_length(table);
    let position = if call.arg(2).is_nil() { length as f64 } else { call.check_float(2)? };
    if !(1.0..=length as f64).contains(&position) {
        return Ok(0);
    }
    let (index, moved) = (position as i64, (length as f64 - position) as i64);
    call.push(call.raw_get_integer(table, index))?;
    if moved > 0 {
        copy(call, (1, index + 1), (1, index), moved)?;
    }
    call.retrying(|call| call.raw_set_integer(call.check_table(1)?, length, Val::NIL)).map(|()| 1)
}

fn move_range(call: &mut Call) -> Result<usize> {
    call.set_top(call.top().max(4))?;
    call.check_table(1)?;
    let (first, last, target) = (call.check_float(2)?, call.check_float(3)?, call.check_float(4)?);
    let destination = if call.arg(5).is_nil() { 1 } else { 5 };
    call.check_table(destination)?;
    let is_index = |number: f64| f64::from(number as i32) == number;
    if [first, last, target, target + (last - first)].into_iter().all(is_index) {
        copy(call, (1, first as i64), (destination, target as i64), (last - first) as i64 + 1)?;
    } else {
        move_by_doubles(call, destination, [first, last, target])?;
    }
    call.give(call.arg(destination))
}

/// Counts in doubles, and cuts each key to an `int` only as it is used.
#[cold]
fn move_by_doubles(call: &mut Call, destination: usize, [first, last, target]: [f64; 3]) -> Result<()> {
    let is_forward = target > last || target <= first || !call.arg(1).raw_equals(call.arg(destination));
    let (mut index, step) = if is_forward { (first, 1.0) } else { (last, -1.0) };
    while (first..=last).contains(&index) {
        let [from, to] = [index, index + (target - first)].map(|key| doubles::to_int(key).into());
        copy_one(call, (1, from), (destination, to))?;
        index += step;
    }
    Ok(())
}

/// Copies `count` elements as `memmove` would. Each end is a table's position on the stack and its first index.
fn copy(call: &mut Call, from: (usize, i64), to: (usize, i64), count: i64) -> Result<()> {
    let (source, target) = (call.check_table(from.0)?, call.check_table(to.0)?);
    if call.copy_elements(source, from.1, target, to.1, count) {
        return Ok(());
    }
    let is_backward = source == target && to.1 > from.1 && to.1 < from.1 + count;
    (0..count).try_for_each(|step| {
        let offset = if is_backward { count - 1 - step } else { step };
        copy_one(call, (from.0, from.1 + offset), (to.0, to.1 + offset))
    })
}

#[inline]
fn copy_one(call: &mut Call, from: (usize, i64), to: (usize, i64)) -> Result<()> {
    call.poll()?;
    call.retrying(|call| {
        call.raw_set_integer(call.check_table(to.0)?, to.1, call.raw_get_integer(call.check_table(from.0)?, from.1))
    })
}

/// Gives way to one of the two functions in `foreach.lua`.
fn visit(call: &mut Call, which: usize) -> Result<usize> {
    call.set_top(2)?;
    call.check_table(1)?;
    call.check_function(2)?;
    if call.upvalue(1).prototype().is_none() {
        call.retrying(|call| call.load_builtin(VISITORS[which].name, include_str!("foreach.lua")))?;
        call.push(&control::NEXT)?;
        call.push(&crate::base::RAWGET)?;
        call.call(2, Some(2))?;
        call.set_upvalue(1, call.arg(3 + which));
        call.truncate(2);
    }
    call.push(call.upvalue(1))?;
    call.finish_with_tail_call(3)
}
