//! Number to text, as `tostring` writes it: C's `%g` for a float, with the dialect's number of digits, and with `.0`
//! added if it would look like an integer. The decimal point is the locale's.

use super::numeral::shift_to_nearest_even;
use super::{DecimalPoint, Number, float_to_integer};
use crate::dialect::FloatDigits;
use std::fmt::{self, Write};

/// A number's text, held without allocating.
#[derive(Clone, Copy)]
pub struct NumberText {
    bytes: [u8; 31],
    length: u8,
}

impl NumberText {
    const EMPTY: Self = Self { bytes: [0; 31], length: 0 };

    #[inline]
    pub fn integer(value: i64) -> Self {
        let mut text = Self::EMPTY;
        text.push_integer(value);
        text
    }

    #[inline]
    pub fn new(number: Number, digits: FloatDigits) -> Self {
        let mut text = Self::EMPTY;
        match number {
            Number::Integer(value) if digits != FloatDigits::Plain || value.unsigned_abs() < 10u64.pow(14) => {
                text.push_integer(value)
            }
            _ if digits == FloatDigits::Plain => text.push_plain(number.to_float()),
            _ => text.push_float(number.to_float(), digits),
        }
        text
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    /// The text without the `.0` that marks a float, as C's `%g` has it.
    pub fn unmarked(&self) -> &[u8] {
        let is_point = |byte: &u8| *byte == b'.' || *byte == b',' || !byte.is_ascii();
        let text = self.as_bytes();
        match text {
            [.., last, b'0'] if is_point(last) => &text[..text.iter().take_while(|byte| !is_point(byte)).count()],
            _ => text,
        }
    }

    #[inline]
    fn push_point(&mut self, point: DecimalPoint) {
        match point {
            DecimalPoint::DOT => self.push(b"."),
            point => self.push(point.as_bytes()),
        }
    }

    #[inline]
    fn push(&mut self, bytes: &[u8]) {
        self.bytes[self.length.into()..][..bytes.len()].copy_from_slice(bytes);
        self.length += bytes.len() as u8;
    }

    #[inline]
    fn push_integer(&mut self, value: i64) {
        self.push(itoa::Buffer::new().format(value).as_bytes());
    }

    fn push_plain(&mut self, value: f64) {
        if value.is_sign_negative() && !value.is_nan() {
            self.push(b"-");
        }
        let magnitude = value.abs();
        if !magnitude.is_finite() {
            self.push(if magnitude.is_nan() { b"nan" } else { b"inf" });
        } else if let Some(whole) = float_to_integer(magnitude).filter(|&whole| whole < 10i64.pow(14)) {
            self.push_integer(whole);
        } else {
            self.push_decimal(Decimal::nearest::<14>(magnitude), DecimalPoint::DOT);
            self.length = self.unmarked().len() as u8;
        }
    }

    fn push_float(&mut self, value: f64, digits: FloatDigits) {
        let point = DecimalPoint::current();
        let first_too_long = if digits == FloatDigits::Fourteen { 10i64.pow(14) } else { 10i64.pow(15) };
        if value.is_sign_negative() {
            self.push(b"-");
        }
        let magnitude = value.abs();
        if !magnitude.is_finite() {
            self.push(if magnitude.is_nan() { b"nan" } else { b"inf" });
        } else if let Some(whole) = float_to_integer(magnitude).filter(|&whole| whole < first_too_long) {
            self.push_integer(whole);
            self.push_point(point);
            self.push(b"0");
        } else {
            let decimal = match digits {
                FloatDigits::Fourteen | FloatDigits::Plain => Decimal::nearest::<14>(magnitude),
                FloatDigits::Enough => {
                    let short = Decimal::nearest::<15>(magnitude);
                    if short.to_float() == magnitude { short } else { Decimal::nearest::<17>(magnitude) }
                }
            };
            self.push_decimal(decimal, point);
        }
    }

    /// Leaves out trailing zeros.
    fn push_decimal(&mut self, Decimal { digits, exponent }: Decimal, mark: DecimalPoint) {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(digits);
        let significant = digits.trim_end_matches('0').as_bytes();
        match exponent {
            -4..0 => {
                self.push(b"0");
                self.push_point(mark);
                self.push(&b"000"[..(-1 - exponent) as usize]);
                self.push(significant);
            }
            0.. if (exponent as usize) < digits.len() => {
                let point = exponent as usize + 1;
                self.push(&digits.as_bytes()[..point]);
                self.push_point(mark);
                self.push(if significant.len() > point { &significant[point..] } else { b"0" });
            }
            _ => {
                self.push(&significant[..1]);
                if significant.len() > 1 {
                    self.push_point(mark);
                    self.push(&significant[1..]);
                }
                self.push(if exponent < 0 { b"e-" } else { b"e+" });
                if exponent.abs() < 10 {
                    self.push(b"0");
                }
                self.push_integer(exponent.abs().into());
            }
        }
    }
}

impl Write for NumberText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes());
        Ok(())
    }
}

/// The number `d.ddd * 10^exponent`, whose digits are given as an integer.
#[derive(Clone, Copy)]
struct Decimal {
    digits: u64,
    exponent: i32,
}

impl Decimal {
    fn nearest<const DIGITS: i32>(magnitude: f64) -> Decimal {
        Self::nearest_to_moderate::<DIGITS>(magnitude)
            .unwrap_or_else(|| Self::nearest_to_any(magnitude, DIGITS as usize))
    }

    /// For a float of everyday size, one exact 128-bit product gives the digits.
    fn nearest_to_moderate<const DIGITS: i32>(magnitude: f64) -> Option<Decimal> {
        // The mantissa leaves room for a factor of 10^22, so more digits need a larger float.
        let smallest = const { 1.0 / 10u64.pow(22 - DIGITS as u32) as f64 };
        if !(smallest..1e13).contains(&magnitude) {
            return None;
        }
        let mantissa = u128::from(magnitude.to_bits() & ((1 << 52) - 1) | 1 << 52);
        let binary_exponent = (magnitude.to_bits() >> 52) as i32 - 1023;
        // 1233 / 4096 is log10(2), so this is the decimal exponent or one less.
        let mut exponent = (binary_exponent * 1233) >> 12;
        loop {
            let scaled = mantissa * 10u128.pow((DIGITS - 1 - exponent) as u32);
            let digits = shift_to_nearest_even(scaled, (52 - binary_exponent) as u32) as u64;
            if digits < 10u64.pow(DIGITS as u32) {
                return Some(Decimal { digits, exponent });
            }
            exponent += 1;
        }
    }

    #[cold]
    fn nearest_to_any(magnitude: f64, count: usize) -> Decimal {
        let mut buffer = NumberText::EMPTY;
        write!(buffer, "{magnitude:.0$e}", count - 1).expect("the buffer accepts any text");
        let (mantissa, exponent) = buffer.as_bytes().split_at(count + 1);
        let value = |text: &[u8]| {
            text.iter().filter(|byte| byte.is_ascii_digit()).fold(0, |value, byte| value * 10 + u64::from(byte - b'0'))
        };
        Decimal { digits: value(mantissa), exponent: value(exponent) as i32 * if exponent[1] == b'-' { -1 } else { 1 } }
    }

    /// The float that these digits read as.
    fn to_float(self) -> f64 {
        let mut text = NumberText::EMPTY;
        text.push_integer(self.digits as i64);
        let scale = self.exponent + 1 - i32::from(text.length);
        text.push(b"e");
        text.push_integer(scale.into());
        str::from_utf8(text.as_bytes()).ok().and_then(|text| text.parse().ok()).expect("that is a numeral")
    }
}
