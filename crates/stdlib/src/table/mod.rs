//! The `table` library. Every function honours `__index`, `__newindex` and `__len`, and works on the array part
//! directly when the table has none of them. LuaJIT's edition, in `raw.rs`, honours none.

mod extensions;
mod raw;
mod sort;

use crate::declare::{by_edition, effectful, known, library, pure};
use gibbous_vm::api::{Call, Event, Val};
use gibbous_vm::{Builtin, Intrinsic, Result};

static FUNCTIONS: &[Builtin] = &[
    effectful("concat", concat),
    known(Intrinsic::TableInsert, effectful("insert", insert)),
    effectful("move", move_range),
    pure("pack", pack),
    known(Intrinsic::TableRemove, effectful("remove", remove)),
    effectful("sort", sort::sort),
    known(Intrinsic::TableUnpack, effectful("unpack", unpack)),
];

static CREATE: Builtin = known(Intrinsic::TableCreate, pure("create", create));

const READ: Event = Event::Index;
const WRITE: Event = Event::NewIndex;
const LENGTH: Event = Event::Len;

pub fn open(call: &mut Call) -> Result<usize> {
    by_edition::<fn(&Call) -> _>(call, open_with_metamethods, raw::open)(call)
}

fn open_with_metamethods(call: &Call) -> Result<usize> {
    let has_create = call.dialect().library.has_table_create;
    let table = library(call, FUNCTIONS, has_create.into())?;
    if has_create {
        call.raw_set_field(table, CREATE.name, &CREATE)?;
    }
    call.give(table)
}

fn create(call: &mut Call) -> Result<usize> {
    /// Lua's hash part has a power of two of nodes, which must be an `int`.
    const MOST_FIELDS: i64 = 1 << 30;
    let (elements, fields) = (call.check_integer(1)?, call.opt_integer(2, 0)?);
    for (position, size) in [(1, elements), (2, fields)] {
        call.check((0..=i32::MAX.into()).contains(&size), position, "out of range")?;
    }
    if fields > MOST_FIELDS {
        return Err(call.error_at(0, "table overflow"));
    }
    call.give(call.new_table(elements as usize, fields as usize)?)
}

/// Accepts a table, or any value with all the metamethods that the caller `needs`.
#[inline(always)]
fn check_list(call: &Call, position: usize, needs: &[Event]) -> Result<()> {
    if call.arg(position).as_table().is_some() { Ok(()) } else { check_proxy(call, position, needs) }
}

#[cold]
fn check_proxy(call: &Call, position: usize, needs: &[Event]) -> Result<()> {
    let has_all = needs.iter().all(|&event| !call.metafield(call.arg(position), event).is_nil());
    if has_all { Ok(()) } else { Err(call.type_error(position, "table")) }
}

fn concat(call: &mut Call) -> Result<usize> {
    check_list(call, 1, &[READ, LENGTH])?;
    let length = call.length(1)?;
    call.opt_bytes(2)?;
    let (first, last) = (call.opt_integer(3, 1)?, call.opt_integer(4, length)?);
    call.set_top(2)?;
    call.restarting(|call| join::<false>(call, first, last), |call| call.metafield(call.arg(1), READ).is_nil())
}

/// `RAW` is for a table whose `__index` is to be ignored.
fn join<const RAW: bool>(call: &mut Call, first: i64, last: i64) -> Result<usize> {
    let mut text = call.buffer();
    let mut index = first;
    while index <= last {
        // A run of strings, which is usually the whole list but its last element.
        if let Some(table) = call.arg(1).as_table() {
            let separator = call.arg(2).as_bytes().unwrap_or_default();
            while let Some(bytes) = call.raw_get_integer(table, index).as_bytes().filter(|_| index < last) {
                text.extend(call, bytes)?;
                text.extend(call, separator)?;
                index += 1;
            }
        }
        call.truncate(2);
        if RAW { call.push(call.raw_get_integer(call.check_table(1)?, index)) } else { call.push_element(1, index) }?;
        let element = call.last();
        if let Some(bytes) = element.as_bytes() {
            text.extend(call, bytes)?;
        } else if let Some(number) = element.as_number() {
            text.extend(call, call.number_text(number).as_bytes())?;
        } else {
            let kind = element.type_name();
            return Err(call.error(format!("invalid value ({kind}) at index {index} in table for 'concat'")));
        }
        if index == last {
            break;
        }
        text.extend(call, call.arg(2).as_bytes().unwrap_or_default())?;
        index += 1;
        call.poll()?;
    }
    call.give_buffer(text)
}

fn insert(call: &mut Call) -> Result<usize> {
    check_list(call, 1, &[READ, WRITE, LENGTH])?;
    let end = call.length(1)?.wrapping_add(1);
    match call.top() {
        2 => call.store_element(1, end)?,
        3 => {
            let position = call.check_integer(2)?;
            call.check((position as u64).wrapping_sub(1) < end as u64, 2, "position out of bounds")?;
            if position < end {
                // The one store that may grow the table goes first, so that the rest is a move within it.
                copy(call, (1, end - 1), (1, end), 1, Direction::Backward)?;
                copy(call, (1, position), (1, position + 1), end - 1 - position, Direction::Backward)?;
            }
            call.store_element(1, position)?;
        }
        _ => return Err(call.error("wrong number of arguments to 'insert'")),
    }
    Ok(0)
}

fn remove(call: &mut Call) -> Result<usize> {
    check_list(call, 1, &[READ, WRITE, LENGTH])?;
    let length = call.length(1)?;
    let position = call.opt_integer(2, length)?;
    call.check(position == length || (position as u64).wrapping_sub(1) <= length as u64, 2, "position out of bounds")?;
    call.push_element(1, position)?;
    if position < length {
        copy(call, (1, position + 1), (1, position), length.saturating_sub(position), Direction::Forward)?;
    }
    call.push(Val::NIL)?;
    call.store_element(1, position.max(length))?;
    Ok(1)
}

fn move_range(call: &mut Call) -> Result<usize> {
    let (first, last, target) = (call.check_integer(2)?, call.check_integer(3)?, call.check_integer(4)?);
    let destination = if call.arg(5).is_nil() { 1 } else { 5 };
    check_list(call, 1, &[READ])?;
    check_list(call, destination, &[WRITE])?;
    if last >= first {
        call.check(first > 0 || last < i64::MAX + first, 3, "too many elements to move")?;
        let count = last - first + 1;
        call.check(target <= i64::MAX - count + 1, 4, "destination wrap around")?;
        let overlaps = target > first && target <= last && (destination == 1 || call.equals(1, destination)?);
        let direction = if overlaps { Direction::Backward } else { Direction::Forward };
        copy(call, (1, first), (destination, target), count, direction)?;
    }
    call.give(call.arg(destination))
}

#[derive(PartialEq)]
enum Direction {
    Forward,
    Backward,
}

/// Copies `count` elements. Each end is a list's position on the stack and its first index.
fn copy(call: &mut Call, from: (usize, i64), to: (usize, i64), count: i64, direction: Direction) -> Result<()> {
    if let (Some(source), Some(target)) = (call.plain_table(from.0), call.plain_table(to.0))
        && call.copy_elements(source, from.1, target, to.1, count)
    {
        return Ok(());
    }
    for step in 0..count {
        let offset = if direction == Direction::Forward { step } else { count - 1 - step };
        call.push_element(from.0, from.1 + offset)?;
        call.store_element(to.0, to.1 + offset)?;
        call.poll()?;
    }
    Ok(())
}

fn pack(call: &mut Call) -> Result<usize> {
    let count = call.top();
    let table = call.new_table(count, 1)?;
    call.list_arguments(table)?;
    call.raw_set_field(table, "n", count as i64)?;
    call.give(table)
}

fn unpack(call: &mut Call) -> Result<usize> {
    let first = call.opt_integer(2, 1)?;
    let last = if call.arg(3).is_nil() { call.length(1)? } else { call.check_integer(3)? };
    if first > last {
        return Ok(0);
    }
    let count = (last.abs_diff(first) as usize).saturating_add(1);
    if !call.reserve(count) {
        return Err(call.error("too many results to unpack"));
    }
    call.push_elements(1, first, count).map(|()| count)
}
