//! Strings of up to 15 bytes, as numbers. Most strings that programs make are that short. In registers they are joined,
//! hashed and compared with no call, and with few branches on their length, which cannot be predicted.
//!
//! Such a string is stored with zeros up to the end of its last word, so that it is read back in the same way.

use super::Str;
use crate::heap::Gc;
use crate::value::{Tag, Value};

pub(super) const LONGEST_TINY: usize = 15;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Tiny {
    /// The first byte is the lowest. Those beyond the length are zeros.
    pub bytes: u128,
    pub length: usize,
}

/// The number whose bytes these are, of which there are fewer than eight. The first `N` and the last `N` cover them, and
/// may overlap.
#[inline(always)]
fn from_ends<const N: usize>(bytes: &[u8]) -> Option<u64> {
    let word = |part: &[u8; N]| {
        let mut word = [0; 8];
        word[..N].copy_from_slice(part);
        u64::from_le_bytes(word)
    };
    Some(word(bytes.first_chunk()?) | word(bytes.last_chunk()?) << (8 * ((bytes.len() - N) % N)))
}

/// By length, the bits that a string's bytes take. A load is quicker than a shift of two words.
const MASKS: [u128; LONGEST_TINY + 1] = {
    let (mut masks, mut length) = ([0; LONGEST_TINY + 1], 0);
    while length <= LONGEST_TINY {
        masks[length] = !(u128::MAX << (8 * length));
        length += 1;
    }
    masks
};

impl Tiny {
    pub const EMPTY: Tiny = Tiny { bytes: 0, length: 0 };

    #[inline(always)]
    pub fn of(text: &[u8]) -> Option<Tiny> {
        let bytes = match text.len() {
            0 => 0,
            1 => text[0].into(),
            2..4 => from_ends::<2>(text)?.into(),
            4..8 => from_ends::<4>(text)?.into(),
            8..=LONGEST_TINY => {
                // The last seven bytes, less those that the first eight have.
                let high = u64::from_le_bytes(*text.last_chunk()?) >> 8 >> (8 * (LONGEST_TINY - text.len()));
                u128::from(high) << 64 | u128::from(u64::from_le_bytes(*text.first_chunk()?))
            }
            _ => return None,
        };
        Some(Tiny { bytes, length: text.len() })
    }

    /// The first so many of some bytes.
    #[inline(always)]
    pub fn first_of(bytes: u128, length: usize) -> Option<Tiny> {
        MASKS.get(length).map(|mask| Tiny { bytes: bytes & mask, length })
    }

    /// The digits of an integer that has at most eight, which every dialect writes alike.
    #[inline(always)]
    pub fn of_integer(integer: i64) -> Option<Tiny> {
        let (mut rest, mut digits, mut length) =
            (u32::try_from(integer).ok().filter(|&rest| rest < 100_000_000)?, 0u64, 0);
        loop {
            (digits, rest, length) = (digits << 8 | u64::from(rest % 10 + u32::from(b'0')), rest / 10, length + 1);
            if rest == 0 {
                return Some(Tiny { bytes: digits.into(), length });
            }
        }
    }

    #[inline(always)]
    pub fn of_value(value: Value) -> Option<Tiny> {
        if value.tag == Tag::String { value.string().tiny() } else { Tiny::of_integer(value.as_integer()?) }
    }

    #[inline(always)]
    pub fn followed_by(self, other: Tiny) -> Option<Tiny> {
        let length = self.length + other.length;
        (length <= LONGEST_TINY).then(|| Tiny { bytes: self.bytes | other.bytes << (8 * (self.length % 16)), length })
    }

    /// A number that no other has.
    #[inline(always)]
    pub fn with_length(self) -> u128 {
        self.bytes | (self.length as u128) << (8 * LONGEST_TINY)
    }

    /// How many bytes it is stored in, which leaves at least one zero.
    #[inline(always)]
    pub fn stored_size(self) -> usize {
        8 + (self.length & 8)
    }

    /// # Safety
    /// There is room for [`Tiny::stored_size`].
    #[inline(always)]
    pub unsafe fn store(self, target: *mut u8) {
        // SAFETY: the caller's promise. If there is only one word, the second store replaces the first.
        unsafe {
            target.add(self.length & 8).cast::<[u8; 8]>().write(((self.bytes >> 64) as u64).to_le_bytes());
            target.cast::<[u8; 8]>().write((self.bytes as u64).to_le_bytes());
        }
    }
}

impl Gc<Str> {
    #[inline(always)]
    pub(super) fn tiny(self) -> Option<Tiny> {
        let length = self.length;
        (length <= LONGEST_TINY).then(|| {
            // SAFETY: it was stored as `Tiny::store` does it.
            let [low, last] =
                [0, length & 8].map(|at| u64::from_le_bytes(unsafe { self.data.add(at).cast::<[u8; 8]>().read() }));
            let high = last & (length as u64 / 8).wrapping_neg();
            Tiny { bytes: u128::from(high) << 64 | u128::from(low), length }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &[u8; 16] = b"\x01\0cdefgh\xffjklmnop";

    #[test]
    fn every_way_to_make_one_agrees() {
        for length in 0..=LONGEST_TINY {
            let whole = Tiny::of(&TEXT[..length]).expect("it is short enough");
            assert_eq!(whole.bytes.to_le_bytes()[..length], TEXT[..length]);
            assert!(Tiny::first_of(u128::from_le_bytes(*TEXT), length) == Some(whole));
            for cut in 0..=length {
                let [first, second] =
                    [&TEXT[..cut], &TEXT[cut..length]].map(|part| Tiny::of(part).expect("it is shorter"));
                assert!(first.followed_by(second) == Some(whole));
            }
        }
        assert!(Tiny::of(TEXT).is_none());
    }

    #[test]
    fn an_integer_has_its_digits() {
        for integer in [0, 7, 10, 909, 99_999_999] {
            assert!(Tiny::of_integer(integer) == Tiny::of(integer.to_string().as_bytes()));
        }
        assert!(Tiny::of_integer(-1).is_none() && Tiny::of_integer(100_000_000).is_none());
    }
}
