//! One number type in two forms, for a dialect in which every number is a double.
//!
//! The integer form is a hidden way to hold a whole number, so that indices and counters stay in integer registers. No
//! program can tell the forms apart, because integer arithmetic is used only where it gives just what floats would:
//! `2^40 + 1` is done on integers, but `2^40 * 2^40` and `0 * -1` give floats.
//!
//! **The integer form holds only what [`fits`].** That is two bits less than a double could hold. With one less, the
//! product in `a - floor(a / b) * b` is exact too. With two, the `bit` module can take the low bits of an integer form,
//! and get what it does from the equal float by adding 2^52 + 2^51. Whatever makes a number from a wider integer must go
//! through [`of_integer`].

use super::{ArithOp, Number, float_power, float_to_integer, integer_limit, integer_modulo};

/// The width of the integer form, with its sign.
pub const INTEGER_BITS: u32 = 52;
pub const LARGEST_INTEGER: i64 = (1 << (INTEGER_BITS - 1)) - 1;

#[inline(always)]
pub fn fits(value: i64) -> bool {
    value.checked_mul(1 << (64 - INTEGER_BITS)).is_some()
}

/// The double that is nearest to an integer.
#[inline(always)]
pub fn of_integer(value: i64) -> Number {
    if fits(value) { Number::Integer(value) } else { Number::Float(value as f64) }
}

/// The same number, in the integer form if it has one. Negative zero has none.
#[inline]
pub fn narrowest(value: f64) -> Number {
    match float_to_integer(value) {
        Some(whole) if fits(whole) && (whole != 0 || value.is_sign_positive()) => Number::Integer(whole),
        _ => Number::Float(value),
    }
}

/// A double as a C `int`, as x86-64 converts it: toward zero, and to the lowest value if it is out of range or NaN.
#[inline]
pub fn to_int(value: f64) -> i32 {
    if value.abs() < -f64::from(i32::MIN) { value as i32 } else { i32::MIN }
}

/// The same as a C `long`.
#[inline]
pub fn to_long(value: f64) -> i64 {
    if value.abs() < -(i64::MIN as f64) { value as i64 } else { i64::MIN }
}

/// The result of an operator on two integer forms, if it has that form too.
#[inline(always)]
pub fn integer_arithmetic(op: ArithOp, left: i64, right: i64) -> Option<i64> {
    let result = match op {
        ArithOp::Add => left.wrapping_add(right),
        ArithOp::Sub => left.wrapping_sub(right),
        ArithOp::Mul => left.checked_mul(right).filter(|&product| product != 0 || left | right >= 0)?,
        ArithOp::Mod if right != 0 => return Some(integer_modulo(left, right)),
        ArithOp::Div if right > 0 && left % right == 0 => return Some(left / right),
        ArithOp::Unm if left != 0 => left.wrapping_neg(),
        _ => return None,
    };
    fits(result).then_some(result)
}

/// A unary operator ignores `right`. The operator must not be bitwise.
#[inline(always)]
pub fn float_arithmetic(op: ArithOp, left: f64, right: f64) -> f64 {
    match op {
        ArithOp::Add => left + right,
        ArithOp::Sub => left - right,
        ArithOp::Mul => left * right,
        ArithOp::Div => left / right,
        ArithOp::Mod => left - (left / right).floor() * right,
        ArithOp::Pow => float_power(left, right),
        ArithOp::IDiv => (left / right).floor(),
        ArithOp::Unm => -left,
        _ => unreachable!("{op:?} is not defined on doubles"),
    }
}

#[inline]
pub fn arithmetic(op: ArithOp, left: Number, right: Number) -> Number {
    if let (Number::Integer(left), Number::Integer(right)) = (left, right)
        && let Some(result) = integer_arithmetic(op, left, right)
    {
        return Number::Integer(result);
    }
    Number::Float(float_arithmetic(op, left.to_float(), right.to_float()))
}

/// The start, limit and step with which a numeric loop can run on integers, if there are any.
///
/// A limit that does not fit is usually `math.huge`. A loop that steps to it by one from near zero would take more than
/// 10^15 iterations to leave the integer form, so the form's own end stands in for the limit.
pub fn integer_loop(start: f64, limit: f64, step: f64) -> Option<[i64; 3]> {
    let (Number::Integer(start), Number::Integer(step @ (..=-1 | 1..))) = (narrowest(start), narrowest(step)) else {
        return None;
    };
    let limit = integer_limit(limit, step).filter(|_| !limit.is_nan())?;
    let is_endless = step.abs() == 1 && i32::try_from(start).is_ok() && limit.signum() == step;
    if fits(limit) { Some([start, limit, step]) } else { is_endless.then(|| [start, LARGEST_INTEGER * step, step]) }
}
