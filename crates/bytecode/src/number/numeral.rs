//! Text to number, for the lexer, `tonumber` and the coercion of strings.

use super::{DecimalPoint, Number, doubles};

/// A decimal integer that does not fit becomes a float; a hexadecimal one wraps around. The point may be a dot or the
/// locale's.
#[inline]
pub(super) fn parse(text: &[u8]) -> Option<Number> {
    parse_with_dot(text).or_else(|| parse_with_dot(&DecimalPoint::current().replaced_by_dot(text)?))
}

/// Where every number is a double, nothing wraps around, the locale has no say, and there are also binary numerals,
/// `inf` and `nan`. A numeral with a point gets the float form, as a program that writes `0.0` goes on with fractions.
pub(super) fn parse_double(text: &[u8]) -> Option<Number> {
    let (is_negative, unsigned) = split_sign(trimmed(text)?);
    let magnitude = match unsigned {
        [b'0', b'x' | b'X', digits @ ..] if has_sane_exponent(digits, b'p') => hexadecimal_float(digits)?,
        [b'0', b'b' | b'B', digits @ ..] if !digits.is_empty() => {
            digits.iter().try_fold(0u64, |value, &byte| Some(value.checked_mul(2)? | digit(byte, 2)?))? as f64
        }
        [] | [b'+' | b'-', ..] => return None,
        _ => match decimal_integer(unsigned) {
            Some(whole) => whole as f64,
            None if has_sane_exponent(unsigned, b'e') => str::from_utf8(unsigned).ok()?.parse().ok()?,
            None => return None,
        },
    };
    let value = if is_negative && !magnitude.is_nan() { -magnitude } else { magnitude };
    Some(if unsigned.contains(&b'.') { Number::Float(value) } else { doubles::narrowest(value) })
}

/// LuaJIT takes a numeral for malformed if its exponent is 2^20 or more.
fn has_sane_exponent(text: &[u8], mark: u8) -> bool {
    let exponent = text.iter().position(|byte| byte.to_ascii_lowercase() == mark).map(|at| &text[at + 1..]);
    exponent.and_then(signed_exponent).is_none_or(|exponent| exponent.abs() < 1 << 20)
}

fn trimmed(text: &[u8]) -> Option<&[u8]> {
    let is_content = |byte: &u8| !matches!(byte, b' ' | b'\t'..=b'\r');
    Some(&text[text.iter().position(is_content)?..=text.iter().rposition(is_content)?])
}

fn parse_with_dot(text: &[u8]) -> Option<Number> {
    let (is_negative, unsigned) = split_sign(trimmed(text)?);
    let signed_integer =
        |magnitude: u64| Number::Integer(if is_negative { magnitude.wrapping_neg() } else { magnitude } as i64);
    let signed_float = |magnitude: f64| Number::Float(if is_negative { -magnitude } else { magnitude });
    match unsigned {
        [b'0', b'x' | b'X', digits @ ..] => {
            hexadecimal_integer(digits).map(signed_integer).or_else(|| hexadecimal_float(digits).map(signed_float))
        }
        // The first byte rules out a second sign, "inf" and "nan", which Rust would accept.
        [b'0'..=b'9' | b'.', ..] => match decimal_integer(unsigned) {
            Some(magnitude) if magnitude <= i64::MAX as u64 + u64::from(is_negative) => Some(signed_integer(magnitude)),
            _ => str::from_utf8(unsigned).ok()?.parse().ok().map(signed_float),
        },
        _ => None,
    }
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

fn digit(byte: u8, radix: u32) -> Option<u64> {
    char::from(byte).to_digit(radix).map(u64::from)
}

fn decimal_integer(digits: &[u8]) -> Option<u64> {
    digits.iter().try_fold(0u64, |value, &byte| value.checked_mul(10)?.checked_add(digit(byte, 10)?))
}

fn hexadecimal_integer(digits: &[u8]) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0u64, |value, &byte| Some(value << 4 | digit(byte, 16)?))
}

fn hexadecimal_float(text: &[u8]) -> Option<f64> {
    let (digits, mut exponent) = match text.iter().position(|byte| matches!(byte, b'p' | b'P')) {
        Some(mark) => (&text[..mark], signed_exponent(&text[mark + 1..])?),
        None => (text, 0),
    };
    let (mut mantissa, mut has_point, mut has_digit) = (0u64, false, false);
    for &byte in digits {
        if byte == b'.' && !has_point {
            has_point = true;
            continue;
        }
        let digit = digit(byte, 16)?;
        has_digit = true;
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // A digit this far down matters only for breaking a tie when rounding.
            mantissa |= u64::from(digit != 0);
            exponent += 4;
        }
        exponent -= 4 * i64::from(has_point);
    }
    has_digit.then(|| nearest_float(mantissa, exponent))
}

fn signed_exponent(text: &[u8]) -> Option<i64> {
    /// More than any string's digits can make up for.
    const HUGE: u64 = 1 << 56;
    let (is_negative, digits) = split_sign(text);
    digits.first()?;
    let magnitude = digits.iter().try_fold(0, |value, &byte| Some((value * 10 + digit(byte, 10)?).min(HUGE)))? as i64;
    Some(if is_negative { -magnitude } else { magnitude })
}

/// `mantissa * 2^exponent`, rounded once, to even.
fn nearest_float(mantissa: u64, exponent: i64) -> f64 {
    const SMALLEST_UNIT: i64 = -1074;
    if mantissa == 0 {
        return 0.0;
    }
    let leading_bit = exponent + i64::from(mantissa.ilog2());
    if leading_bit > 1023 {
        return f64::INFINITY;
    }
    // The weight of the result's last bit.
    let unit = (leading_bit - 52).max(SMALLEST_UNIT);
    let significand = match unit - exponent {
        dropped @ ..=0 => mantissa << -dropped,
        dropped => shift_to_nearest_even(mantissa.into(), dropped.min(127) as u32) as u64,
    };
    // The significand's leading bit, and any carry out of it, add themselves to the exponent field.
    f64::from_bits((((unit - SMALLEST_UNIT) as u64) << 52) + significand)
}

/// `value / 2^count` for a count in `1..128`, with ties going to the even neighbour.
pub(super) fn shift_to_nearest_even(value: u128, count: u32) -> u128 {
    let (kept, dropped, half) = (value >> count, value & ((1 << count) - 1), 1 << (count - 1));
    kept + u128::from(dropped > half || (dropped == half && kept & 1 == 1))
}
