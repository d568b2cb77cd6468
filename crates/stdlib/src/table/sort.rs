//! `table.sort`. A program can see which comparisons are made, and where ties end up, so the general case is the
//! median-of-three quicksort whose outcome Lua programs have come to rely on. A list of only integers, only floats or
//! only strings in their natural order has one sorted form, and takes the fastest way there.
//!
//! `RAW` stands for LuaJIT's sort. It ignores metamethods, never moves its pivot from the middle, and lets an
//! inconsistent order go a step further before it complains.

use super::{LENGTH, READ, WRITE, check_list};
use gibbous_vm::Result;
use gibbous_vm::api::{Call, TableRef, Val, locale};
use std::cmp::Ordering;
use std::hash::{BuildHasher, RandomState};

/// Stack positions. The last three hold the elements being compared, since a comparison may run the collector.
const LIST: usize = 1;
const COMPARATOR: usize = 2;
const PIVOT: usize = 3;
const LEFT: usize = 4;
const RIGHT: usize = 5;

/// Shorter ranges always pivot on their middle.
const RANDOM_PIVOT_LENGTH: i64 = 100;

/// The longest run that is sorted without looking at the time limit.
const UNINTERRUPTED_LENGTH: usize = 1 << 16;
/// Longer strings take the general way, which looks at it before each comparison.
const LONGEST_UNINTERRUPTED_STRING: usize = 512;

pub fn sort(call: &mut Call) -> Result<usize> {
    check_list(call, LIST, &[READ, WRITE, LENGTH])?;
    let length = call.length(LIST)?;
    if length > 1 {
        call.check(length < i32::MAX.into(), 1, "array too big")?;
        if !call.arg(COMPARATOR).is_nil() {
            call.check_function(COMPARATOR)?;
        } else if let Some(table) = call.plain_table(LIST)
            && sort_uniform(call, table, length)?
        {
            return Ok(0);
        }
        call.set_top(RIGHT)?;
        quicksort::<false>(call, 1, length, None)?;
    }
    Ok(0)
}

pub fn sort_raw(call: &mut Call) -> Result<usize> {
    let table = call.check_table(LIST)?;
    let length = call.raw_length(table);
    if !call.arg(COMPARATOR).is_nil() {
        call.check_function(COMPARATOR)?;
    } else if length > 1 && (sort_uniform(call, table, length)? || sort_mixed_forms(call, table, length)?) {
        return Ok(0);
    }
    call.set_top(RIGHT)?;
    quicksort::<true>(call, 1, length, None).map(|()| 0)
}

/// NaN has no place in the order, and the two zeros are a tie that shows.
fn is_ordinary(float: &f64) -> bool {
    !float.is_nan() && float.to_bits() != 1 << 63
}

/// Where every number is a double, a tie between its two forms does not show.
fn sort_mixed_forms<'a>(call: &'a Call, table: TableRef<'a>, length: i64) -> Result<bool> {
    let ordinary = |value: Val| value.as_number().map(|number| number.to_float()).filter(is_ordinary);
    sort_as(call, table, length, ordinary, f64::total_cmp)
}

fn sort_uniform<'a>(call: &'a Call, table: TableRef<'a>, length: i64) -> Result<bool> {
    let ordinary = |value: Val| value.as_float().filter(is_ordinary);
    let dialect = call.dialect();
    let short =
        |value: Val<'a>| value.as_string().filter(|string| string.bytes().len() <= LONGEST_UNINTERRUPTED_STRING);
    Ok(sort_as(call, table, length, Val::as_integer, i64::cmp)?
        || sort_as(call, table, length, ordinary, f64::total_cmp)?
        || sort_as(call, table, length, short, |left, right| locale::compare(left.bytes(), right.bytes(), &dialect))?)
}

/// Sorts the list if `extract` accepts every element, and there is memory for a copy.
fn sort_as<'a, T: Into<Val<'a>>>(
    call: &'a Call,
    table: TableRef<'a>,
    length: i64,
    extract: impl Fn(Val<'a>) -> Option<T>,
    compare: impl Fn(&T, &T) -> Ordering + Copy,
) -> Result<bool> {
    let mut elements = Vec::new();
    if extract(call.raw_get_integer(table, 1)).is_none() || elements.try_reserve_exact(length as usize).is_err() {
        return Ok(false);
    }
    elements.extend((1..=length).map_while(|index| extract(call.raw_get_integer(table, index))));
    if elements.len() < length as usize {
        return Ok(false);
    }
    sort_in_runs(call, &mut elements, compare)?;
    (1..).zip(elements).try_for_each(|(index, element)| call.raw_set_integer(table, index, element))?;
    Ok(true)
}

fn sort_in_runs<T>(call: &Call, elements: &mut [T], compare: impl Fn(&T, &T) -> Ordering + Copy) -> Result<()> {
    if elements.len() <= UNINTERRUPTED_LENGTH {
        elements.sort_unstable_by(compare);
        return Ok(());
    }
    call.poll()?;
    let (lower, _, upper) = elements.select_nth_unstable_by(elements.len() / 2, compare);
    sort_in_runs(call, lower, compare)?;
    sort_in_runs(call, upper, compare)
}

#[inline(always)]
fn fetch<const RAW: bool>(call: &mut Call, slot: usize, index: i64) -> Result<()> {
    match call.arg(LIST).as_table().map(|table| call.raw_get_integer(table, index)) {
        Some(element) if RAW || !element.is_nil() => call.set(slot, element),
        _ => fetch_through_metatable(call, slot, index)?,
    }
    Ok(())
}

#[inline(never)]
fn fetch_through_metatable(call: &mut Call, slot: usize, index: i64) -> Result<()> {
    call.push_element(LIST, index)?;
    call.set(slot, call.last());
    call.pop(1);
    Ok(())
}

#[inline]
fn store<const RAW: bool>(call: &mut Call, index: i64, slot: usize) -> Result<()> {
    if RAW {
        return call.retrying(|call| call.raw_set_integer(call.check_table(LIST)?, index, call.arg(slot)));
    }
    call.push(call.arg(slot))?;
    call.store_element(LIST, index)
}

#[inline]
fn precedes(call: &mut Call, first: usize, second: usize) -> Result<bool> {
    call.poll()?;
    if call.arg(COMPARATOR).is_nil() {
        return call.less_than(first, second);
    }
    call.test(COMPARATOR, [first, second])
}

/// Writes back, exchanged, the elements that were fetched from `left` and `right`.
#[inline]
fn exchange<const RAW: bool>(call: &mut Call, left: i64, right: i64) -> Result<()> {
    store::<RAW>(call, left, RIGHT)?;
    store::<RAW>(call, right, LEFT)
}

/// Recurses on the smaller side only. `salt` moves the pivot once a split has been very uneven.
fn quicksort<const RAW: bool>(call: &mut Call, mut low: i64, mut high: i64, mut salt: Option<u32>) -> Result<()> {
    while low < high {
        fetch::<RAW>(call, LEFT, low)?;
        fetch::<RAW>(call, RIGHT, high)?;
        if precedes(call, RIGHT, LEFT)? {
            exchange::<RAW>(call, low, high)?;
        }
        let span = high - low;
        if span == 1 {
            break;
        }
        let middle = match salt {
            Some(salt) if span >= RANDOM_PIVOT_LENGTH => low + span / 4 + i64::from(salt) % (span / 4 * 2),
            _ => (low + high) / 2,
        };
        place_median::<RAW>(call, low, middle, high)?;
        if span == 2 {
            break;
        }
        let split = partition::<RAW>(call, low, middle, high)?;
        let smaller = (split - low).min(high - split);
        if split - low < high - split {
            quicksort::<RAW>(call, low, split - 1, salt)?;
            low = split + 1;
        } else {
            quicksort::<RAW>(call, split + 1, high, salt)?;
            high = split - 1;
        }
        if !RAW && (high - low) / 128 > smaller {
            salt = Some(RandomState::new().hash_one(low) as u32);
        }
    }
    Ok(())
}

/// Given ordered ends, leaves the median of the three elements at `middle`.
fn place_median<const RAW: bool>(call: &mut Call, low: i64, middle: i64, high: i64) -> Result<()> {
    fetch::<RAW>(call, LEFT, middle)?;
    fetch::<RAW>(call, RIGHT, low)?;
    if precedes(call, LEFT, RIGHT)? {
        return exchange::<RAW>(call, middle, low);
    }
    fetch::<RAW>(call, RIGHT, high)?;
    if precedes(call, RIGHT, LEFT)? {
        exchange::<RAW>(call, middle, high)?;
    }
    Ok(())
}

/// Splits the range round the element at `middle`, and tells where that element ends up.
fn partition<const RAW: bool>(call: &mut Call, low: i64, middle: i64, high: i64) -> Result<i64> {
    let parked = high - 1;
    fetch::<RAW>(call, PIVOT, middle)?;
    fetch::<RAW>(call, RIGHT, parked)?;
    store::<RAW>(call, middle, RIGHT)?;
    store::<RAW>(call, parked, PIVOT)?;
    let (mut left, mut right) = (low, parked);
    loop {
        left = scan::<RAW>(call, left, 1, |index| if RAW { index >= high } else { index == parked })?;
        right = scan::<RAW>(call, right, -1, |index| if RAW { index <= low } else { index < left })?;
        if right < left {
            if RAW {
                fetch::<RAW>(call, PIVOT, parked)?;
                fetch::<RAW>(call, LEFT, left)?;
            }
            store::<RAW>(call, parked, LEFT)?;
            store::<RAW>(call, left, PIVOT)?;
            return Ok(left);
        }
        exchange::<RAW>(call, left, right)?;
    }
}

/// Steps past the elements that are already on their side of the pivot. No consistent order passes one that is
/// `impossible`.
#[inline(always)]
fn scan<const RAW: bool>(call: &mut Call, mut index: i64, step: i64, impossible: impl Fn(i64) -> bool) -> Result<i64> {
    let (slot, first, second) = if step > 0 { (LEFT, LEFT, PIVOT) } else { (RIGHT, PIVOT, RIGHT) };
    loop {
        index += step;
        fetch::<RAW>(call, slot, index)?;
        if !precedes(call, first, second)? {
            return Ok(index);
        }
        if impossible(index) {
            return Err(call.error("invalid order function for sorting"));
        }
    }
}
