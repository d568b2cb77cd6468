//! One conversion of C's `printf`. Integers, text and `%f` of everyday numbers are written here; other floats are left
//! to the C library.

use gibbous_bytecode::number::DecimalPoint;
use gibbous_vm::Result;
use gibbous_vm::api::{Buffer, Call};

#[derive(Default)]
pub struct Conversion<'a> {
    modifiers: &'a [u8],
    letter: u8,
    left_justified: bool,
    zero_padded: bool,
    alternate: bool,
    /// What stands before a number that is not negative.
    plus: &'static [u8],
    width: usize,
    precision: Option<usize>,
}

/// Takes a number of up to two digits off the front of `text`.
fn take_number(text: &mut &[u8]) -> usize {
    let (digits, rest) = text.split_at(text.iter().take(2).take_while(|byte| byte.is_ascii_digit()).count());
    *text = rest;
    digits.iter().fold(0, |value, digit| value * 10 + usize::from(digit - b'0'))
}

impl<'a> Conversion<'a> {
    pub fn plain(letter: u8) -> Self {
        Self { letter, ..Self::default() }
    }

    /// Reads what stands between `%` and `letter`, allowing only the given flags.
    #[inline]
    pub fn parse(modifiers: &'a [u8], letter: u8, flags: &[u8], has_precision: bool) -> Option<Self> {
        let mut conversion = Self { modifiers, ..Self::plain(letter) };
        let mut text = modifiers;
        while let [flag, rest @ ..] = text
            && flags.contains(flag)
        {
            match flag {
                b'-' => conversion.left_justified = true,
                b'0' => conversion.zero_padded = true,
                b'#' => conversion.alternate = true,
                b'+' => conversion.plus = b"+",
                _ if conversion.plus.is_empty() => conversion.plus = b" ",
                _ => {}
            }
            text = rest;
        }
        if text.first() == Some(&b'0') {
            return None;
        }
        conversion.width = take_number(&mut text);
        if has_precision && let [b'.', rest @ ..] = text {
            text = rest;
            conversion.precision = Some(take_number(&mut text));
        }
        text.is_empty().then_some(conversion)
    }

    /// Writes `prefix`, `zeros` zeros and `body`, padded with spaces to the width.
    fn write(&self, call: &Call, output: &mut Buffer, prefix: &[u8], zeros: usize, body: &[u8]) -> Result<()> {
        let padding = self.width.saturating_sub(prefix.len() + zeros + body.len());
        let (before, after) = if self.left_justified { (0, padding) } else { (padding, 0) };
        output.fill(call, b' ', before)?;
        output.extend(call, prefix)?;
        output.fill(call, b'0', zeros)?;
        output.extend(call, body)?;
        output.fill(call, b' ', after)
    }

    /// The zeros that the `0` flag adds to a number of this length.
    fn zero_padding(&self, length: usize) -> usize {
        if self.zero_padded && !self.left_justified { self.width.saturating_sub(length) } else { 0 }
    }

    pub fn write_text(&self, call: &Call, output: &mut Buffer, text: &[u8]) -> Result<()> {
        self.write(call, output, b"", 0, &text[..text.len().min(self.precision.unwrap_or(usize::MAX))])
    }

    pub fn write_integer(&self, call: &Call, output: &mut Buffer, value: i64) -> Result<()> {
        let mut digits = Digits::new();
        let marked = self.alternate && value != 0;
        let prefix: &[u8] = match self.letter {
            b'd' | b'i' if value < 0 => b"-",
            b'x' if marked => b"0x",
            b'X' if marked => b"0X",
            _ => self.plus,
        };
        match self.letter {
            b'd' | b'i' => digits.prepend::<10>(value.unsigned_abs(), 0),
            b'u' => digits.prepend::<10>(value as u64, 0),
            b'o' => digits.prepend::<8>(value as u64, 0),
            _ => digits.prepend::<16>(value as u64, 0),
        }
        let body = digits.text();
        if self.letter == b'X' {
            body.make_ascii_uppercase();
        }
        let padding = if self.precision.is_none() { self.zero_padding(prefix.len() + body.len()) } else { 0 };
        let octal_mark = usize::from(self.alternate && self.letter == b'o');
        let zeros = self.precision.unwrap_or(1).saturating_sub(body.len()).max(padding).max(octal_mark);
        self.write(call, output, prefix, zeros, body)
    }

    pub fn write_float(&self, call: &Call, output: &mut Buffer, value: f64) -> Result<()> {
        let precision = self.precision.unwrap_or(6);
        if self.letter == b'f'
            && !self.alternate
            && DecimalPoint::current() == DecimalPoint::DOT
            && let Some((whole, fraction)) = round_to_places(value.abs(), precision)
        {
            let mut digits = Digits::new();
            if precision > 0 {
                digits.prepend::<10>(fraction, precision);
                digits.prepend_byte(b'.');
            }
            digits.prepend::<10>(whole, 1);
            let (prefix, body) = (if value.is_sign_negative() { b"-" } else { self.plus }, digits.text());
            return self.write(call, output, prefix, self.zero_padding(prefix.len() + body.len()), body);
        }
        self.write_float_in_c(call, output, value)
    }

    #[allow(unsafe_code)]
    fn write_float_in_c(&self, call: &Call, output: &mut Buffer, value: f64) -> Result<()> {
        let mut format = [0; 32];
        format[0] = b'%';
        format[1..][..self.modifiers.len()].copy_from_slice(self.modifiers);
        format[1 + self.modifiers.len()] = self.letter;
        // The longest result is `%.99f` of the largest float.
        let mut text = [0u8; 512];
        // SAFETY: `format` is one checked conversion of a double, ends in a zero, and the size is that of `text`.
        let length = unsafe { libc::snprintf(text.as_mut_ptr().cast(), text.len(), format.as_ptr().cast(), value) };
        output.extend(call, &text[..length.max(0) as usize])
    }
}

/// Text that is built from its end.
struct Digits {
    bytes: [u8; 40],
    start: usize,
}

impl Digits {
    fn new() -> Self {
        Self { bytes: [0; 40], start: 40 }
    }

    fn prepend_byte(&mut self, byte: u8) {
        self.start -= 1;
        self.bytes[self.start] = byte;
    }

    fn prepend<const BASE: u64>(&mut self, mut value: u64, at_least: usize) {
        let latest_start = self.start - at_least;
        while value != 0 || self.start > latest_start {
            self.prepend_byte(b"0123456789abcdef"[(value % BASE) as usize]);
            value /= BASE;
        }
    }

    fn text(&mut self) -> &mut [u8] {
        &mut self.bytes[self.start..]
    }
}

/// The whole part and the first `places` decimals of a float, rounded to nearest even in exact 128-bit arithmetic.
fn round_to_places(magnitude: f64, places: usize) -> Option<(u64, u64)> {
    if places > 17 || !(0.0..1e15).contains(&magnitude) {
        return None;
    }
    let shift = 1075 - (magnitude.to_bits() >> 52) as u32;
    if shift >= 120 {
        return Some((0, 0));
    }
    let scale = 10u64.pow(places as u32);
    let scaled = u128::from(magnitude.to_bits() & ((1 << 52) - 1) | 1 << 52) * u128::from(scale);
    let rounded = (scaled + (1 << (shift - 1)) - 1 + (scaled >> shift & 1)) >> shift;
    u64::try_from(rounded).ok().map(|rounded| (rounded / scale, rounded % scale))
}
