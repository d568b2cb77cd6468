//! One conversion of C's `printf`. Integers, text, and `%f` and `%g` of everyday numbers are written here; other floats
//! are left to the C library.

use gibbous_bytecode::number::{DecimalPoint, Digits};
use gibbous_vm::Result;
use gibbous_vm::api::{Buffer, Call};
use std::ffi::c_int;

/// More than `%.99f` of the largest float takes.
const LONGEST_FLOAT: usize = 512;

#[derive(Clone, Copy, Default)]
pub struct Conversion {
    pub letter: u8,
    left_justified: bool,
    zero_padded: bool,
    alternate: bool,
    has_space: bool,
    /// What stands before a number that is not negative.
    plus: &'static [u8],
    width: usize,
    precision: Option<usize>,
}

/// For C code's own formats. Modifiers that make no sense are left out.
pub fn format_integer(call: &Call, modifiers: &[u8], letter: u8, value: i64) -> Result<Buffer> {
    let conversion = Conversion::parse(modifiers, letter, b"-+ #0", true).unwrap_or_else(|| Conversion::plain(letter));
    let mut output = call.buffer();
    conversion.write_integer(call, &mut output, value).map(|()| output)
}

/// Takes a number of up to two digits off the front of `text`.
fn take_number(text: &mut &[u8]) -> usize {
    let (digits, rest) = text.split_at(text.iter().take(2).take_while(|byte| byte.is_ascii_digit()).count());
    *text = rest;
    digits.iter().fold(0, |value, digit| value * 10 + usize::from(digit - b'0'))
}

impl Conversion {
    pub fn plain(letter: u8) -> Self {
        Self { letter, ..Self::default() }
    }

    pub fn without_precision(self) -> Self {
        Self { precision: None, ..self }
    }

    /// Reads what stands between `%` and `letter`, allowing only the given flags.
    #[inline]
    pub fn parse(mut modifiers: &[u8], letter: u8, flags: &[u8], has_precision: bool) -> Option<Self> {
        let mut conversion = Self::plain(letter);
        conversion.take_flags(&mut modifiers, flags);
        if modifiers.first() == Some(&b'0') {
            return None;
        }
        conversion.take_sizes(&mut modifiers, has_precision);
        modifiers.is_empty().then_some(conversion)
    }

    /// Takes a conversion with any flags off the front of `text`, up to its letter. That is zero if the text ends first.
    #[inline]
    pub fn take(text: &mut &[u8]) -> Self {
        let mut conversion = Self::default();
        conversion.take_flags(text, b"-+ #0");
        conversion.take_sizes(text, true);
        conversion.letter = text.first().copied().unwrap_or(0);
        conversion
    }

    #[inline(always)]
    fn take_flags(&mut self, text: &mut &[u8], flags: &[u8]) {
        while let [flag, rest @ ..] = text
            && flags.contains(flag)
        {
            match flag {
                b'-' => self.left_justified = true,
                b'0' => self.zero_padded = true,
                b'#' => self.alternate = true,
                b'+' => self.plus = b"+",
                _ => self.has_space = true,
            }
            *text = rest;
        }
        if self.has_space && self.plus.is_empty() {
            self.plus = b" ";
        }
    }

    #[inline(always)]
    fn take_sizes(&mut self, text: &mut &[u8], has_precision: bool) {
        self.width = take_number(text);
        if has_precision && let [b'.', rest @ ..] = text {
            *text = rest;
            self.precision = Some(take_number(text));
        }
    }

    /// Writes `prefix`, `zeros` zeros and `body`, padded with spaces to the width.
    #[inline(always)]
    fn write(&self, call: &Call, output: &mut Buffer, prefix: &[u8], zeros: usize, body: &[u8]) -> Result<()> {
        let is_bare = prefix.is_empty() && zeros == 0 && self.width <= body.len();
        if is_bare { output.extend(call, body) } else { self.write_padded(call, output, prefix, zeros, body) }
    }

    fn write_padded(&self, call: &Call, output: &mut Buffer, prefix: &[u8], zeros: usize, body: &[u8]) -> Result<()> {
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
        let mut digits = Digits::NONE;
        let marked = self.alternate && value != 0;
        let prefix: &[u8] = match self.letter {
            b'd' | b'i' if value < 0 => b"-",
            b'x' if marked => b"0x",
            b'X' if marked => b"0X",
            b'd' | b'i' => self.plus,
            _ => b"",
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
        let may_be_quick = matches!(self.letter, b'f' | b'g') && DecimalPoint::current() == DecimalPoint::DOT;
        let written = if may_be_quick { self.write_fixed(call, output, value) } else { None };
        written.unwrap_or_else(|| output.extend(call, self.print_in_c(value, &mut [0; LONGEST_FLOAT])))
    }

    /// The same as LuaJIT has it. The locale has no say, NaN has no sign, and `%a` is its own.
    pub fn write_float_as_luajit(&self, call: &Call, output: &mut Buffer, value: f64) -> Result<()> {
        let start = output.len();
        if value.is_nan() {
            self.write(call, output, if self.has_space { b" " } else { b"" }, 0, b"nan")?;
        } else if value.is_infinite() {
            self.write(call, output, self.sign_of(value), 0, b"inf")?;
        } else if matches!(self.letter, b'a' | b'A') {
            self.write_hexadecimal(call, output, value)?;
        } else if let b'f' | b'F' | b'g' | b'G' = self.letter
            && let Some(outcome) = self.write_fixed(call, output, value)
        {
            outcome?;
        } else {
            let (unpadded, mut text) = (Self { width: 0, plus: b"", ..*self }, [0; LONGEST_FLOAT]);
            let local = unpadded.print_in_c(value.abs(), &mut text);
            let dotted = DecimalPoint::current().replaced_by_dot(local);
            self.write_digits(call, output, self.sign_of(value), dotted.as_deref().unwrap_or(local))?;
        }
        if self.letter.is_ascii_uppercase() {
            output.bytes_mut()[start..].make_ascii_uppercase();
        }
        Ok(())
    }

    fn sign_of(&self, value: f64) -> &'static [u8] {
        if value.is_sign_negative() { b"-" } else { self.plus }
    }

    #[inline(always)]
    fn write_digits(&self, call: &Call, output: &mut Buffer, prefix: &[u8], body: &[u8]) -> Result<()> {
        self.write(call, output, prefix, self.zero_padding(prefix.len() + body.len()), body)
    }

    /// `%f`, or `%g` where that has no exponent, unless the number or the precision is out of the ordinary.
    #[inline]
    fn write_fixed(&self, call: &Call, output: &mut Buffer, value: f64) -> Option<Result<()>> {
        if self.alternate {
            return None;
        }
        let mut digits = Digits::NONE;
        digits.prepend_float(value.abs(), self.letter, self.precision.unwrap_or(6))?;
        Some(self.write_digits(call, output, self.sign_of(value), digits.text()))
    }

    /// Unlike C's, this starts even a subnormal number with a 1, and rounds a half away from zero.
    fn write_hexadecimal(&self, call: &Call, output: &mut Buffer, value: f64) -> Result<()> {
        const FRACTION_DIGITS: usize = 13;
        let (normal, scale) = if value.is_subnormal() { (value.abs() * 2f64.powi(64), -64) } else { (value.abs(), 0) };
        let (mut mantissa, exponent) = match normal.to_bits() {
            0 => (0, 0),
            bits => (bits & ((1 << 52) - 1) | 1 << 52, (bits >> 52) as i32 - 1023 + scale),
        };
        let needed = FRACTION_DIGITS.saturating_sub(mantissa.trailing_zeros() as usize / 4);
        let places = self.precision.unwrap_or(needed);
        if places < FRACTION_DIGITS {
            mantissa += 8 << (4 * (FRACTION_DIGITS - 1 - places));
        }
        let digits = format!("{mantissa:014x}{}", "0".repeat(places));
        let point = if places > 0 || self.alternate { "." } else { "" };
        let body = format!("{}{point}{}p{exponent:+}", &digits[..1], &digits[1..=places]);
        self.write_digits(call, output, &[self.sign_of(value), b"0x"].concat(), body.as_bytes())
    }

    #[allow(unsafe_code)]
    fn print_in_c<'t>(&self, value: f64, text: &'t mut [u8; LONGEST_FLOAT]) -> &'t [u8] {
        let flags = [(self.left_justified, b'-'), (self.zero_padded, b'0'), (self.alternate, b'#')];
        let flags =
            flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).chain(self.plus.iter().copied());
        let mut format = [0; 12];
        let bytes = [b'%'].into_iter().chain(flags).chain([b'*', b'.', b'*', self.letter]);
        format.iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte);
        // A negative precision counts as none.
        let (width, precision) = (self.width as c_int, self.precision.map_or(-1, |precision| precision as c_int));
        // SAFETY: `format` is one conversion of a double with two sizes, ends in a zero, and the size is that of `text`.
        let length = unsafe {
            libc::snprintf(text.as_mut_ptr().cast(), text.len(), format.as_ptr().cast(), width, precision, value)
        };
        &text[..length.max(0) as usize]
    }
}
