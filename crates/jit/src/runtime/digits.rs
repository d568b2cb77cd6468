//! Writing an integer straight into a `string.buffer`, for `%d`, `%x` and `%X` with a width.

/// How an integer is written. It fits in a word, so that code can pass it as a constant.
#[derive(Clone, Copy)]
pub struct Style {
    pub letter: u8,
    /// A zero or a space.
    pub padding: u8,
    pub width: u8,
}

impl Style {
    pub const DECIMAL: Style = Style { letter: b'd', padding: b' ', width: 0 };
    /// No integer takes more bytes, with a sign and without padding.
    pub const LONGEST: usize = 20;

    pub fn to_word(self) -> usize {
        u32::from_le_bytes([self.letter, self.padding, self.width, 0]) as usize
    }

    pub fn from_word(word: usize) -> Style {
        let [letter, padding, width, ..] = word.to_le_bytes();
        Style { letter, padding, width }
    }

    pub fn most_bytes(self) -> usize {
        Style::LONGEST.max(self.width.into())
    }

    /// Gives the count of bytes written, for which `room` has [`Style::most_bytes`].
    #[inline(always)]
    pub fn write(self, room: &mut [u8], value: i64) -> usize {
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
            *byte = if place < count { symbols[(rest % BASE) as usize] } else { self.padding };
            rest /= BASE;
        }
        if is_negative {
            room[if self.padding == b'0' { 0 } else { length - count - 1 }] = b'-';
        }
        length
    }
}
