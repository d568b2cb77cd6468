//! Comparison by mathematical value. Converting a large integer to a float would round it, so a mixed comparison
//! rounds the float to an integer instead, in the direction that keeps the answer. A float beyond every integer is
//! decided by its sign, and NaN has none.

use super::Number::{self, Float, Integer};
use super::{ceil_to_integer, float_to_integer, floor_to_integer};

#[inline]
pub fn less_than(left: Number, right: Number) -> bool {
    match (left, right) {
        (Integer(a), Integer(b)) => a < b,
        (Float(a), Float(b)) => a < b,
        (Integer(a), Float(b)) => ceil_to_integer(b).map_or(b > 0.0, |b| a < b),
        (Float(a), Integer(b)) => floor_to_integer(a).map_or(a < 0.0, |a| a < b),
    }
}

#[inline]
pub fn less_equal(left: Number, right: Number) -> bool {
    match (left, right) {
        (Integer(a), Integer(b)) => a <= b,
        (Float(a), Float(b)) => a <= b,
        (Integer(a), Float(b)) => floor_to_integer(b).map_or(b > 0.0, |b| a <= b),
        (Float(a), Integer(b)) => ceil_to_integer(a).map_or(a < 0.0, |a| a <= b),
    }
}

#[inline]
pub fn equal(left: Number, right: Number) -> bool {
    match (left, right) {
        (Integer(a), Integer(b)) => a == b,
        (Float(a), Float(b)) => a == b,
        (Integer(integer), Float(float)) | (Float(float), Integer(integer)) => float_to_integer(float) == Some(integer),
    }
}
