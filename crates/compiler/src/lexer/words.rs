//! Names and keywords, eight bytes at a time.
//!
//! Where a word ends, and whether it is a keyword, are what a processor cannot predict. So neither is found by branching
//! on each byte. A `u64` holds the next eight, the first in its lowest bits.

use super::token::{KEYWORDS, Token};

/// The lowest bit of each byte, and the highest.
const LOW: u64 = u64::MAX / 0xff;
const HIGH: u64 = LOW << 7;

/// The first eight bytes of `text`, with zeros for any that it lacks.
#[inline(always)]
const fn first_eight(text: &[u8]) -> u64 {
    if let Some(bytes) = text.first_chunk() {
        return u64::from_le_bytes(*bytes);
    }
    let (mut bytes, mut index) = (0, 0);
    while index < text.len() {
        bytes |= (text[index] as u64) << (8 * index);
        index += 1;
    }
    bytes
}

/// Sets the highest bit of each byte that is from `first` to `last`. No byte may have that bit already, so that no sum
/// carries into the next.
#[inline(always)]
fn within(bytes: u64, first: u8, last: u8) -> u64 {
    (bytes + LOW * u64::from(0x80 - first)) & !(bytes + LOW * u64::from(0x7f - last))
}

/// How many of the bytes, from the first, are ASCII letters, digits or underscores.
#[inline(always)]
fn name_length(bytes: u64) -> usize {
    let ascii = bytes & !HIGH;
    let in_name = within(ascii | (LOW * 0x20), b'a', b'z') | within(ascii, b'0', b'9') | within(ascii, b'_', b'_');
    ((!in_name | bytes) & HIGH).trailing_zeros() as usize / 8
}

/// The length of the word at the start of `text`, and the keyword if it is one.
#[inline(always)]
pub fn scan(text: &[u8]) -> (usize, Option<&'static Token>) {
    let start = first_eight(text);
    let (mut length, mut last) = (name_length(start), name_length(start));
    let spelling = start & ((1u128 << (8 * length)) - 1) as u64;
    while last == 8 {
        last = name_length(first_eight(&text[length..]));
        length += last;
    }
    let (candidate, keyword) = &BY_HASH[position(spelling, MULTIPLIER)];
    (length, (*candidate == spelling && length <= 8).then_some(keyword))
}

/// How many spaces `text` starts with, up to eight.
#[inline(always)]
pub fn spaces(text: &[u8]) -> usize {
    (first_eight(text) ^ (LOW * u64::from(b' '))).trailing_zeros() as usize / 8
}

const POSITIONS: usize = 64;

const fn position(spelling: u64, multiplier: u64) -> usize {
    (spelling.wrapping_mul(multiplier) >> (u64::BITS - POSITIONS.ilog2())) as usize
}

/// Each keyword in its position, unless two have the same.
const fn arrange(multiplier: u64) -> Option<[(u64, Token); POSITIONS]> {
    const VACANT: u64 = u64::MAX;
    let (mut table, mut index) = ([(VACANT, Token::EndOfFile); POSITIONS], 0);
    while index < KEYWORDS.len() {
        let spelling = first_eight(KEYWORDS[index].0);
        if table[position(spelling, multiplier)].0 != VACANT {
            return None;
        }
        table[position(spelling, multiplier)] = (spelling, KEYWORDS[index].1);
        index += 1;
    }
    Some(table)
}

/// The first power of an odd number that keeps the keywords apart.
const MULTIPLIER: u64 = {
    let mut multiplier = 1u64;
    while arrange(multiplier).is_none() {
        multiplier = multiplier.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
    multiplier
};

static BY_HASH: [(u64, Token); POSITIONS] = arrange(MULTIPLIER).unwrap();

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_ends_at_any_byte_that_is_not_in_names() {
        for length in 0..20 {
            for byte in 0..=u8::MAX {
                let text = [&b"z_09AZaz_09AZaz_09AZ"[..length], &[byte]].concat();
                let expected = length + usize::from(byte.is_ascii_alphanumeric() || byte == b'_');
                assert_eq!(scan(&text), (expected, None));
                assert_eq!(scan(&[&text[..], b" and more"].concat()), (expected, None));
            }
        }
    }

    #[test]
    fn only_a_whole_keyword_is_one() {
        for (word, token) in KEYWORDS {
            assert_eq!(
                [b"", b"(x + 1) or y".as_slice()].map(|rest| scan(&[word, rest].concat())),
                [(word.len(), Some(token)); 2]
            );
            assert_eq!(scan(&[word, b"s".as_slice()].concat()), (word.len() + 1, None));
            assert_eq!(scan(&word.to_ascii_uppercase()).1, None);
        }
    }
}
