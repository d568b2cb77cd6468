//! Where a numeral ends, and the suffixes that make it C data. The value of its digits is for `Numbers::parse` to say.

use super::{Lexer, Token, starts_name};
use crate::error::{Error, Result};
use gibbous_bytecode::number::Number;
use std::borrow::Cow;

impl Lexer<'_> {
    /// Takes everything that could continue a numeral, so that `3x` and `1..2` are errors rather than two tokens.
    pub(super) fn numeral(&mut self) -> Result<Token> {
        if self.dialect.syntax.has_c_numerals {
            return self.numeral_with_suffix();
        }
        self.take_if(|byte| byte == b'.');
        let is_hexadecimal = matches!(self.rest(), [b'0', b'x' | b'X', ..]);
        let exponent_mark = if is_hexadecimal { b'p' } else { b'e' };
        self.position += if is_hexadecimal { 2 } else { 1 };
        loop {
            if self.take_if(|byte| byte.to_ascii_lowercase() == exponent_mark) {
                self.take_if(|byte| byte == b'+' || byte == b'-');
            } else if !self.take_if(|byte| byte.is_ascii_hexdigit() || byte == b'.') {
                break;
            }
        }
        self.take_if(starts_name);
        self.plain_numeral(self.spelling()).ok_or_else(|| Error::lexical("malformed number", self.spelling()))
    }

    fn plain_numeral(&self, text: &[u8]) -> Option<Token> {
        Some(match self.dialect.numbers.parse(text)? {
            Number::Integer(value) => Token::Integer(value),
            Number::Float(value) => Token::Float(value),
        })
    }

    /// Such a numeral takes in every letter that follows it, and its underscores count for nothing.
    fn numeral_with_suffix(&mut self) -> Result<Token> {
        let mut marks = self.rest().iter().filter(|&&byte| byte != b'_');
        let is_hexadecimal = matches!([marks.next(), marks.next()], [Some(b'0'), Some(b'x' | b'X')]);
        let exponent_mark = if is_hexadecimal { b'p' } else { b'e' };
        loop {
            let part = self.take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | 0x80..));
            let last = part.iter().rfind(|&&byte| byte != b'_').map(u8::to_ascii_lowercase);
            if last != Some(exponent_mark) || !self.take_if(|byte| byte == b'+' || byte == b'-') {
                break;
            }
        }
        let text = without_underscores(self.spelling());
        let before = |suffix: &[u8]| {
            let (digits, end) = text.split_at(text.len().saturating_sub(suffix.len()));
            end.eq_ignore_ascii_case(suffix).then_some(digits)
        };
        let token = if let Some(digits) = before(b"ull").or_else(|| before(b"llu")) {
            wide_integer(digits).map(Token::Unsigned)
        } else if let Some(digits) = before(b"ll") {
            wide_integer(digits).map(|bits| Token::Signed(bits as i64))
        } else if let Some(digits) = before(b"i") {
            self.dialect.numbers.parse(digits).map(|value| Token::Imaginary(value.to_float()))
        } else {
            self.plain_numeral(&text)
        };
        token.ok_or_else(|| Error::lexical("malformed number", &text))
    }
}

pub fn without_underscores(text: &[u8]) -> Cow<'_, [u8]> {
    if text.contains(&b'_') { text.iter().copied().filter(|&byte| byte != b'_').collect() } else { text.into() }
}

fn wide_integer(text: &[u8]) -> Option<u64> {
    let (digits, radix) = match text {
        [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
        [b'0', b'b' | b'B', digits @ ..] => (digits, 2),
        _ => (text, 10),
    };
    u64::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}
