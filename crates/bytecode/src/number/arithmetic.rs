//! Lua's arithmetic and bitwise operators on numbers. Integers wrap around, and division rounds toward minus infinity.

use super::{Number, float_to_integer};

/// Numbered as the `LUA_OP*` constants of `lua_arith`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum ArithOp {
    Add,
    Sub,
    Mul,
    Mod,
    Pow,
    Div,
    IDiv,
    BAnd,
    BOr,
    BXor,
    Shl,
    Shr,
    Unm,
    BNot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArithError {
    DivideByZero,
    ModuloByZero,
    NoIntegerRepresentation,
}

impl ArithOp {
    /// Every operator, in numeric order.
    pub const ALL: [ArithOp; 14] = {
        use ArithOp::*;
        [Add, Sub, Mul, Mod, Pow, Div, IDiv, BAnd, BOr, BXor, Shl, Shr, Unm, BNot]
    };

    /// The number that bytecode gives to the `__add` event.
    const FIRST_EVENT: u8 = 6;

    /// The C operand of an `MmBin` instruction for this operator.
    #[inline]
    pub const fn event(self) -> u8 {
        self as u8 + Self::FIRST_EVENT
    }

    #[inline]
    pub fn from_event(event: usize) -> Option<ArithOp> {
        Self::ALL.get(event.checked_sub(Self::FIRST_EVENT.into())?).copied()
    }

    /// The metamethod's name without its underscores.
    pub const fn name(self) -> &'static str {
        ["add", "sub", "mul", "mod", "pow", "div", "idiv", "band", "bor", "bxor", "shl", "shr", "unm", "bnot"]
            [self as usize]
    }

    #[inline]
    pub const fn is_bitwise(self) -> bool {
        matches!(self, Self::BAnd | Self::BOr | Self::BXor | Self::Shl | Self::Shr | Self::BNot)
    }
}

/// Applies an operator. The unary ones ignore `right`.
#[inline(always)]
pub fn arith(op: ArithOp, left: Number, right: Number) -> Result<Number, ArithError> {
    use Number::{Float, Integer};
    let exact = |number: Number| number.to_integer().ok_or(ArithError::NoIntegerRepresentation);
    Ok(match (op, left, right) {
        (ArithOp::Add, Integer(a), Integer(b)) => Integer(a.wrapping_add(b)),
        (ArithOp::Add, ..) => Float(left.to_float() + right.to_float()),
        (ArithOp::Sub, Integer(a), Integer(b)) => Integer(a.wrapping_sub(b)),
        (ArithOp::Sub, ..) => Float(left.to_float() - right.to_float()),
        (ArithOp::Mul, Integer(a), Integer(b)) => Integer(a.wrapping_mul(b)),
        (ArithOp::Mul, ..) => Float(left.to_float() * right.to_float()),
        (ArithOp::Mod, Integer(_), Integer(0)) => return Err(ArithError::ModuloByZero),
        (ArithOp::Mod, Integer(a), Integer(b)) => Integer(integer_modulo(a, b)),
        (ArithOp::Mod, ..) => Float(float_modulo(left.to_float(), right.to_float())),
        (ArithOp::Pow, ..) => Float(float_power(left.to_float(), right.to_float())),
        (ArithOp::Div, ..) => Float(left.to_float() / right.to_float()),
        (ArithOp::IDiv, Integer(_), Integer(0)) => return Err(ArithError::DivideByZero),
        (ArithOp::IDiv, Integer(a), Integer(b)) => Integer(integer_floor_divide(a, b)),
        (ArithOp::IDiv, ..) => Float(float_floor_divide(left.to_float(), right.to_float())),
        (ArithOp::BAnd, ..) => Integer(exact(left)? & exact(right)?),
        (ArithOp::BOr, ..) => Integer(exact(left)? | exact(right)?),
        (ArithOp::BXor, ..) => Integer(exact(left)? ^ exact(right)?),
        (ArithOp::Shl, ..) => Integer(shift_left(exact(left)?, exact(right)?)),
        (ArithOp::Shr, ..) => Integer(shift_right(exact(left)?, exact(right)?)),
        (ArithOp::Unm, Integer(a), _) => Integer(a.wrapping_neg()),
        (ArithOp::Unm, Float(a), _) => Float(-a),
        (ArithOp::BNot, ..) => Integer(!exact(left)?),
    })
}

/// `divisor` must not be zero.
#[inline]
pub fn integer_floor_divide(dividend: i64, divisor: i64) -> i64 {
    let rounded_up = (dividend ^ divisor) < 0 && dividend.wrapping_rem(divisor) != 0;
    dividend.wrapping_div(divisor) - i64::from(rounded_up)
}

/// `divisor` must not be zero.
#[inline]
pub fn integer_modulo(dividend: i64, divisor: i64) -> i64 {
    let remainder = dividend.wrapping_rem(divisor);
    if remainder != 0 && (remainder ^ divisor) < 0 { remainder + divisor } else { remainder }
}

#[inline]
pub(crate) fn float_floor_divide(dividend: f64, divisor: f64) -> f64 {
    (dividend / divisor).floor()
}

#[inline]
pub fn float_modulo(dividend: f64, divisor: f64) -> f64 {
    // Positive whole numbers are the usual operands, and one division is much faster than `fmod`.
    if let (Some(dividend @ 1..), Some(divisor @ 1..)) = (float_to_integer(dividend), float_to_integer(divisor)) {
        return (dividend % divisor) as f64;
    }
    let remainder = dividend % divisor;
    if (remainder > 0.0 && divisor < 0.0) || (remainder < 0.0 && divisor > 0.0) {
        remainder + divisor
    } else {
        remainder
    }
}

#[inline]
pub fn float_power(base: f64, exponent: f64) -> f64 {
    match float_to_integer(exponent) {
        Some(2) => base * base,
        Some(power @ -1022..=1023) if base == 2.0 => f64::from_bits(((power + 1023) as u64) << 52),
        _ => base.powf(exponent),
    }
}

/// A logical shift; a negative count shifts the other way.
#[inline]
pub fn shift_left(value: i64, count: i64) -> i64 {
    match count {
        0..64 => value << count,
        -63..0 => (value as u64 >> -count) as i64,
        _ => 0,
    }
}

#[inline]
pub fn shift_right(value: i64, count: i64) -> i64 {
    shift_left(value, count.wrapping_neg())
}
