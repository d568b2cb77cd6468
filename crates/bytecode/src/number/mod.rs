//! The one definition of each rule about Lua's numbers: arithmetic, conversion, comparison and text.

mod arithmetic;
mod comparison;
mod loops;
mod numeral;
#[allow(unsafe_code)]
mod point;
mod text;

pub use arithmetic::*;
pub use comparison::{equal, less_equal, less_than};
pub use loops::{integer_limit, iterations_left, last_index};
pub use numeral::parse;
pub use point::DecimalPoint;
pub use text::NumberText;

/// The derived `==` tells an integer from a float; Lua's equality is [`equal`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i64),
    Float(f64),
}

impl Number {
    #[inline]
    pub fn to_float(self) -> f64 {
        match self {
            Number::Integer(value) => value as f64,
            Number::Float(value) => value,
        }
    }

    /// The integer of exactly this value, if there is one.
    #[inline]
    pub fn to_integer(self) -> Option<i64> {
        match self {
            Number::Integer(value) => Some(value),
            Number::Float(value) => float_to_integer(value),
        }
    }
}

/// Rounds toward zero, unless the result would not be an integer's value.
#[inline]
fn truncate(value: f64) -> Option<i64> {
    const SMALLEST: f64 = i64::MIN as f64;
    (SMALLEST..-SMALLEST).contains(&value).then_some(value as i64)
}

#[inline]
pub fn float_to_integer(value: f64) -> Option<i64> {
    truncate(value).filter(|&integer| integer as f64 == value)
}

#[inline]
pub fn floor_to_integer(value: f64) -> Option<i64> {
    truncate(value).map(|integer| integer - i64::from(integer as f64 > value))
}

#[inline]
pub fn ceil_to_integer(value: f64) -> Option<i64> {
    truncate(value).map(|integer| integer + i64::from((integer as f64) < value))
}
