//! Where an integer `for` loop ends. Its last index is found beforehand, so that stepping cannot overflow.

use super::{ceil_to_integer, floor_to_integer};

/// The last value that an integer loop takes, if it takes any. `step` is not zero.
#[inline(always)]
pub fn last_index(start: i64, limit: i64, step: i64) -> Option<i64> {
    if if step > 0 { start > limit } else { start < limit } {
        return None;
    }
    let iterations = if step == 1 { return Some(limit) } else { start.abs_diff(limit) / step.unsigned_abs() };
    Some(start.wrapping_add((iterations as i64).wrapping_mul(step)))
}

/// The integer that stands for the limit of an integer loop, unless the loop cannot run.
#[inline]
pub fn integer_limit(limit: f64, step: i64) -> Option<i64> {
    let exact = if step > 0 { floor_to_integer(limit) } else { ceil_to_integer(limit) };
    exact.or(if limit > 0.0 { (step > 0).then_some(i64::MAX) } else { (step < 0).then_some(i64::MIN) })
}

/// How many more times an integer loop goes round. None if `step` is zero.
#[inline]
pub fn iterations_left(index: i64, last: i64, step: i64) -> Option<u64> {
    let distance = if step > 0 { last.wrapping_sub(index) } else { index.wrapping_sub(last) };
    (distance as u64).checked_div(step.unsigned_abs())
}
