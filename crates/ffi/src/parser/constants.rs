//! The values of literals, and C's arithmetic on integers, with its promotions and wrapping.

use crate::data::narrow;
use crate::types::TypeId;

/// The types that promotion leaves. Two operands meet in the greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Int,
    Unsigned,
    Long,
    UnsignedLong,
}

#[derive(Clone, Copy)]
pub struct Constant {
    pub value: i64,
    pub rank: Rank,
    /// The type that a cast or a declaration gave it, until an operator promotes it.
    pub declared: Option<TypeId>,
}

impl Rank {
    pub fn size(self) -> usize {
        if self < Rank::Long { 4 } else { 8 }
    }

    fn is_signed(self) -> bool {
        matches!(self, Rank::Int | Rank::Long)
    }

    pub fn wrap(self, value: i64) -> Constant {
        Constant { value: narrow(value, self.size(), self.is_signed()), rank: self, declared: None }
    }
}

impl Constant {
    /// In the least type that holds it.
    pub fn of(value: i64) -> Constant {
        let holds = |constant: &Constant| constant.value == value;
        [Rank::Int, Rank::Unsigned]
            .map(|rank| rank.wrap(value))
            .into_iter()
            .find(holds)
            .unwrap_or(Rank::Long.wrap(value))
    }

    pub fn exact(self) -> i128 {
        if self.rank.is_signed() { self.value.into() } else { (self.value as u64).into() }
    }
}

/// None for a division by zero.
pub fn apply(operator: &[u8], left: Constant, right: Constant) -> Option<Constant> {
    let rank = left.rank.max(right.rank);
    let (a, b) = (rank.wrap(left.value).exact(), rank.wrap(right.value).exact());
    let (number, truth) = (|value: i128| rank.wrap(value as i64), |holds: bool| Rank::Int.wrap(holds.into()));
    Some(match operator {
        b"||" => truth(a != 0 || b != 0),
        b"&&" => truth(a != 0 && b != 0),
        b"|" => number(a | b),
        b"^" => number(a ^ b),
        b"&" => number(a & b),
        b"==" => truth(a == b),
        b"!=" => truth(a != b),
        b"<" => truth(a < b),
        b">" => truth(a > b),
        b"<=" => truth(a <= b),
        b">=" => truth(a >= b),
        b"<<" => left.rank.wrap(left.value << (right.value & 63)),
        b">>" => left.rank.wrap((left.exact() >> (right.value & 63)) as i64),
        b"+" => number(a + b),
        b"-" => number(a - b),
        b"*" => number(a.wrapping_mul(b)),
        b"/" => number(a.checked_div(b)?),
        _ => number(a.checked_rem(b)?),
    })
}

pub fn numeral(text: &[u8]) -> Option<Constant> {
    let text = str::from_utf8(text).ok()?.to_ascii_lowercase();
    let (digits, suffix) = text.split_at(text.trim_end_matches(['u', 'l']).len());
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    let (value, is_unsigned) = (u64::from_str_radix(digits, radix).ok()?, suffix.contains('u'));
    let suits = |&rank: &Rank| {
        let has_sign = if rank.is_signed() { !is_unsigned } else { is_unsigned || radix != 10 };
        has_sign && (rank >= Rank::Long || !suffix.contains('l')) && rank.wrap(value as i64).exact() == value.into()
    };
    Some(
        [Rank::Int, Rank::Unsigned, Rank::Long]
            .into_iter()
            .find(suits)
            .unwrap_or(Rank::UnsignedLong)
            .wrap(value as i64),
    )
}

/// The bytes of a string or character literal.
pub fn unquote(literal: &[u8]) -> Vec<u8> {
    let (mut rest, mut bytes) = (&literal[1..literal.len() - 1], Vec::new());
    let number = |digits: &[u8], radix, most| {
        let digits = digits.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
        digits.fold((0u8, 0), |(value, count), digit| (value.wrapping_mul(radix as u8) | digit as u8, count + 1))
    };
    loop {
        let (byte, length) = match rest {
            [] => return bytes,
            [b'\\', b'x', digits @ ..] => Some(number(digits, 16, usize::MAX)).map(|(byte, count)| (byte, count + 2)),
            [b'\\', b'0'..=b'7', ..] => Some(number(&rest[1..], 8, 3)).map(|(byte, count)| (byte, count + 1)),
            [b'\\', b'e', ..] => Some((27, 2)),
            &[b'\\', letter, ..] => {
                Some((b"abtnvfr".iter().position(|&own| own == letter).map_or(letter, |index| 7 + index as u8), 2))
            }
            _ => None,
        }
        .unwrap_or((rest[0], 1));
        bytes.push(byte);
        rest = &rest[length..];
    }
}
