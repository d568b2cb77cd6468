//! Writing one conversion of a constant format straight into a `string.buffer`.

use gibbous_bytecode::number::Digits;

/// What stands after a `%`. It fits in a word, so that code can pass it as a constant.
#[derive(Clone, Copy)]
pub struct Style {
    pub letter: u8,
    /// The flag `0` or `-`, or else a space.
    pub flag: u8,
    pub width: u8,
    pub precision: u8,
}

impl Style {
    pub const DECIMAL: Style = Style { letter: b'd', flag: b' ', width: 0, precision: Style::NO_PRECISION };
    pub const NO_PRECISION: u8 = u8::MAX;

    /// Takes a conversion off the front of `text`, if it has at most one flag, and that is `0` or `-`.
    pub fn take(text: &mut &[u8]) -> Option<Style> {
        let mut take_if = |is_wanted: fn(&u8) -> bool| {
            text.first().is_some_and(is_wanted).then(|| text.split_off_first().copied()).flatten()
        };
        let flag = take_if(|byte| matches!(byte, b'0' | b'-')).unwrap_or(b' ');
        let mut sizes = [0, Style::NO_PRECISION];
        if let Some(digit) = take_if(|byte| matches!(byte, b'1'..=b'9')) {
            sizes[0] = take_if(u8::is_ascii_digit).map_or(digit - b'0', |ones| 10 * (digit - b'0') + (ones - b'0'));
        }
        if take_if(|&byte| byte == b'.').is_some() {
            sizes[1] = take_if(u8::is_ascii_digit)? - b'0';
        }
        Some(Style { letter: take_if(|_| true)?, flag, width: sizes[0], precision: sizes[1] })
    }

    pub fn to_word(self) -> usize {
        u32::from_le_bytes([self.letter, self.flag, self.width, self.precision]) as usize
    }

    pub fn from_word(word: usize) -> Style {
        let [letter, flag, width, precision, ..] = word.to_le_bytes();
        Style { letter, flag, width, precision }
    }

    /// No number takes more room.
    pub fn most_bytes(self) -> usize {
        (Digits::LONGEST + 1).max(self.width.into())
    }

    /// Gives the count of bytes written, unless the number is out of the ordinary.
    #[inline(always)]
    pub fn write_float(self, room: &mut [u8], value: f64) -> Option<usize> {
        let (mut digits, precision) =
            (Digits::NONE, if self.precision == Style::NO_PRECISION { 6 } else { self.precision });
        digits.prepend_float(value.abs(), self.letter, precision.into())?;
        Some(self.write_padded(room, value.is_sign_negative(), digits.text()))
    }

    /// Gives the count of bytes written.
    #[inline(always)]
    pub fn write_padded(self, room: &mut [u8], is_negative: bool, body: &[u8]) -> usize {
        let length = usize::from(is_negative) + body.len();
        let padding = usize::from(self.width).saturating_sub(length);
        let (sign, start) = match self.flag {
            b'-' => (0, length - body.len()),
            b'0' => (0, padding + length - body.len()),
            _ => (padding, padding + length - body.len()),
        };
        if padding > 0 {
            room[..length + padding].fill(if self.flag == b'0' { b'0' } else { b' ' });
        }
        if is_negative {
            room[sign] = b'-';
        }
        room[start..][..body.len()].copy_from_slice(body);
        length + padding
    }

    /// Gives the count of bytes written. The style has no precision, and not the flag `-`.
    #[inline(always)]
    pub fn write_integer(self, room: &mut [u8], value: i64) -> usize {
        match self.letter {
            b'd' => self.write_in::<10>(room, value.unsigned_abs(), value < 0),
            _ => self.write_in::<16>(room, value as u64, false),
        }
    }

    #[inline(always)]
    fn write_in<const BASE: u64>(self, room: &mut [u8], mut rest: u64, is_negative: bool) -> usize {
        let count = 1 + if BASE == 10 { (rest | 1).ilog10() } else { (rest | 1).ilog2() / 4 } as usize;
        let length = (count + usize::from(is_negative)).max(self.width.into());
        let symbols = if self.letter == b'X' { b"0123456789ABCDEF" } else { b"0123456789abcdef" };
        for (place, byte) in room[..length].iter_mut().rev().enumerate() {
            *byte = if place < count { symbols[(rest % BASE) as usize] } else { self.flag };
            rest /= BASE;
        }
        if is_negative {
            room[if self.flag == b'0' { 0 } else { length - count - 1 }] = b'-';
        }
        length
    }
}
