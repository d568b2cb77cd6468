//! Number to text, as `tostring` writes it: C's `%.14g` for a float, with `.0` added if it would look like an integer.
//! The decimal point is the locale's.

use super::numeral::shift_to_nearest_even;
use super::{DecimalPoint, Number, float_to_integer};
use std::fmt::{self, Write};

/// Significant digits of a float.
const PRECISION: i32 = 14;

/// The first number with too many digits.
const LIMIT: u64 = 10u64.pow(PRECISION as u32);

/// A number's text, held without allocating.
#[derive(Clone, Copy)]
pub struct NumberText {
    bytes: [u8; 31],
    length: u8,
}

impl NumberText {
    const EMPTY: Self = Self { bytes: [0; 31], length: 0 };

    #[inline]
    pub fn new(number: Number) -> Self {
        let mut text = Self::EMPTY;
        match number {
            Number::Integer(value) => text.push_integer(value),
            Number::Float(value) => text.push_float(value),
        }
        text
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    /// The text without the `.0` that marks a float, as C's `%.14g` has it.
    pub fn unmarked(&self) -> &[u8] {
        let is_point = |byte: &u8| *byte == b'.' || *byte == b',' || !byte.is_ascii();
        let text = self.as_bytes();
        match text {
            [.., last, b'0'] if is_point(last) => &text[..text.iter().take_while(|byte| !is_point(byte)).count()],
            _ => text,
        }
    }

    #[inline]
    fn push_point(&mut self) {
        match DecimalPoint::current() {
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

    fn push_float(&mut self, value: f64) {
        if value.is_sign_negative() {
            self.push(b"-");
        }
        let magnitude = value.abs();
        if !magnitude.is_finite() {
            self.push(if magnitude.is_nan() { b"nan" } else { b"inf" });
        } else if let Some(whole) = float_to_integer(magnitude).filter(|&whole| whole < LIMIT as i64) {
            self.push_integer(whole);
            self.push_point();
            self.push(b"0");
        } else {
            let (digits, exponent) = round_moderate(magnitude).unwrap_or_else(|| round_any(magnitude));
            self.push_decimal(itoa::Buffer::new().format(digits), exponent);
        }
    }

    /// Writes `d.ddd * 10^exponent` without trailing zeros.
    fn push_decimal(&mut self, digits: &str, exponent: i32) {
        let significant = digits.trim_end_matches('0').as_bytes();
        match exponent {
            -4..0 => {
                self.push(b"0");
                self.push_point();
                self.push(&b"000"[..(-1 - exponent) as usize]);
                self.push(significant);
            }
            0..PRECISION => {
                let point = exponent as usize + 1;
                self.push(&digits.as_bytes()[..point]);
                self.push_point();
                self.push(if significant.len() > point { &significant[point..] } else { b"0" });
            }
            _ => {
                self.push(&significant[..1]);
                if significant.len() > 1 {
                    self.push_point();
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

/// The 14 digits and the decimal exponent of a float of everyday size, from one exact 128-bit product.
fn round_moderate(magnitude: f64) -> Option<(u64, i32)> {
    if !(1e-8..1e13).contains(&magnitude) {
        return None;
    }
    let mantissa = u128::from(magnitude.to_bits() & ((1 << 52) - 1) | 1 << 52);
    let binary_exponent = (magnitude.to_bits() >> 52) as i32 - 1023;
    // 1233 / 4096 is log10(2), so this is the decimal exponent or one less.
    let mut exponent = (binary_exponent * 1233) >> 12;
    loop {
        let scaled = mantissa * 10u128.pow((PRECISION - 1 - exponent) as u32);
        let digits = shift_to_nearest_even(scaled, (52 - binary_exponent) as u32) as u64;
        if digits < LIMIT {
            return Some((digits, exponent));
        }
        exponent += 1;
    }
}

#[cold]
fn round_any(magnitude: f64) -> (u64, i32) {
    let mut buffer = NumberText::EMPTY;
    write!(buffer, "{magnitude:.0$e}", PRECISION as usize - 1).expect("the buffer accepts any text");
    let (mantissa, exponent) = buffer.as_bytes().split_at(PRECISION as usize + 1);
    let value = |text: &[u8]| {
        text.iter().filter(|byte| byte.is_ascii_digit()).fold(0, |value, byte| value * 10 + u64::from(byte - b'0'))
    };
    (value(mantissa), value(exponent) as i32 * if exponent[1] == b'-' { -1 } else { 1 })
}
