//! The one definition of each rule about Lua's numbers: arithmetic, conversion, comparison and text.

mod arithmetic;
mod comparison;
mod digits;
pub mod doubles;
mod loops;
mod numeral;
#[allow(unsafe_code)]
mod point;
mod text;

pub use arithmetic::*;
pub use comparison::{equal, less_equal, less_than};
pub use digits::Digits;
pub use loops::{integer_limit, iterations_left, last_index};
pub use point::DecimalPoint;
pub use text::NumberText;

/// The derived `==` tells an integer from a float; Lua's equality is [`equal`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i64),
    Float(f64),
}

/// The kinds of number that a dialect has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbers {
    IntegersAndFloats,
    /// One kind, held in [two forms](doubles).
    Doubles,
}

impl Numbers {
    /// The number that stands for an integer of any size.
    #[inline]
    pub fn of_integer(self, value: i64) -> Number {
        if self == Numbers::Doubles { doubles::of_integer(value) } else { Number::Integer(value) }
    }

    /// Applies an operator. The unary ones ignore `right`.
    #[inline]
    pub fn arith(self, op: ArithOp, left: Number, right: Number) -> Result<Number, ArithError> {
        if self == Numbers::Doubles && !op.is_bitwise() {
            return Ok(doubles::arithmetic(op, left, right));
        }
        arith(op, left, right)
    }

    /// Reads a whole string as a numeral, with an optional sign and white space round it.
    #[inline]
    pub fn parse(self, text: &[u8]) -> Option<Number> {
        if self == Numbers::Doubles { numeral::parse_double(text) } else { numeral::parse(text) }
    }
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
