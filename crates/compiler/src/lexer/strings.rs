//! String literals: quoted ones with their escapes, and the long brackets that comments use too.

use super::{Lexer, is_newline};
use crate::error::{Error, Result};
use gibbous_bytecode::Host;
use gibbous_bytecode::dialect::Wording;

/// The number of `=` in a long bracket, such as `[==[`, at the start of `text`.
pub fn long_bracket_level(text: &[u8], bracket: u8) -> Option<usize> {
    let inside = text.strip_prefix(&[bracket])?;
    inside.iter().position(|&byte| byte != b'=').filter(|&level| inside[level] == bracket)
}

impl Lexer<'_> {
    pub(super) fn long_string(&mut self, host: &mut dyn Host) -> Result<&[u8]> {
        let Some(level) = long_bracket_level(self.rest(), b'[') else {
            self.position += 1;
            self.take_while(|byte| byte == b'=');
            return Err(Error::lexical("invalid long string delimiter", self.spelling()));
        };
        self.long_bracket(level, "string", host)?;
        Ok(&self.contents)
    }

    pub(super) fn long_bracket(&mut self, level: usize, what: &str, host: &mut dyn Host) -> Result {
        let first_line = self.line;
        self.contents.clear();
        self.position += level + 2;
        if self.peek().is_some_and(is_newline) {
            self.skip_newline()?;
        }
        loop {
            self.step(host)?;
            let plain = self.take_while(|byte| byte != b']' && !is_newline(byte));
            self.contents.extend_from_slice(plain);
            match self.peek() {
                None => {
                    let what = match self.dialect.reporting.wording {
                        Wording::Puc => format!("long {what} (starting at line {first_line})"),
                        Wording::LuaJit => format!("long {what}"),
                    };
                    return Err(Error::unfinished(&what, self.dialect));
                }
                Some(b']') if long_bracket_level(self.rest(), b']') == Some(level) => {
                    self.position += level + 2;
                    return Ok(());
                }
                Some(b']') => {
                    self.position += 1;
                    self.contents.push(b']');
                }
                Some(_) => {
                    self.skip_newline()?;
                    self.contents.push(b'\n');
                }
            }
        }
    }

    pub(super) fn quoted_string(&mut self, quote: u8, host: &mut dyn Host) -> Result<&[u8]> {
        self.contents.clear();
        self.position += 1;
        loop {
            self.step(host)?;
            let plain = self.take_while(|byte| byte != quote && byte != b'\\' && !is_newline(byte));
            self.contents.extend_from_slice(plain);
            match self.rest() {
                [] | [b'\\'] => {
                    self.position = self.source.len();
                    return Err(Error::unfinished("string", self.dialect));
                }
                [b'\n' | b'\r', ..] => return Err(self.string_error("unfinished string", b"")),
                [b'\\', b'\n' | b'\r', ..] => {
                    self.position += 1;
                    self.skip_newline()?;
                    self.contents.push(b'\n');
                }
                [b'\\', byte, ..] if self.dialect.syntax.ignores_unknown_escapes && !byte.is_ascii_digit() => {
                    self.contents.push(named_escape(*byte).unwrap_or(*byte));
                    self.position += 2;
                }
                [b'\\', b'z', ..] => {
                    self.position += 2;
                    self.skip_white_space(host)?;
                }
                [b'\\', ..] => {
                    let start = self.position;
                    if let Err(message) = self.escape() {
                        if self.dialect.reporting.wording == Wording::LuaJit {
                            return Err(self.string_error(BAD_ESCAPE, b""));
                        }
                        // The message shows the escape up to and including the byte that spoils it.
                        let end = self.source.len().min(self.position + 1);
                        return Err(self.string_error(message, &self.source[start..end]));
                    }
                }
                _ => {
                    self.position += 1;
                    return Ok(&self.contents);
                }
            }
        }
    }

    fn string_error(&self, message: &str, tail: &[u8]) -> Error {
        Error::lexical(message, &[&self.spelling()[..1], &self.contents, tail].concat())
    }

    fn skip_white_space(&mut self, host: &mut dyn Host) -> Result {
        loop {
            self.step(host)?;
            match self.peek() {
                Some(b'\n' | b'\r') => self.skip_newline()?,
                Some(b' ' | b'\t'..=b'\r') => self.position += 1,
                _ => return Ok(()),
            }
        }
    }

    fn escape(&mut self) -> std::result::Result<(), &'static str> {
        self.position += 1;
        let byte = if self.take_if(|byte| byte == b'u') {
            return self.code_point().map(|code_point| push_utf8(&mut self.contents, code_point));
        } else if self.take_if(|byte| byte == b'x') {
            (self.digit(16).ok_or(NOT_HEXADECIMAL)? * 16 + self.digit(16).ok_or(NOT_HEXADECIMAL)?) as u8
        } else if let Some(value) = (0..3).map_while(|_| self.digit(10)).reduce(|value, digit| value * 10 + digit) {
            u8::try_from(value).map_err(|_| "decimal escape too large")?
        } else {
            let byte = self.peek().and_then(named_escape).ok_or(BAD_ESCAPE)?;
            self.position += 1;
            byte
        };
        self.contents.push(byte);
        Ok(())
    }

    fn code_point(&mut self) -> std::result::Result<u32, &'static str> {
        if !self.take_if(|byte| byte == b'{') {
            return Err("missing '{'");
        }
        let mut value = self.digit(16).ok_or(NOT_HEXADECIMAL)?;
        while value < 1 << 27
            && let Some(digit) = self.digit(16)
        {
            value = value * 16 + digit;
        }
        if self.dialect.syntax.has_only_unicode_escapes && char::from_u32(value).is_none() {
            return Err(BAD_ESCAPE);
        }
        match self.peek() {
            Some(b'}') => self.position += 1,
            Some(byte) if byte.is_ascii_hexdigit() => return Err("UTF-8 value too large"),
            _ => return Err("missing '}'"),
        }
        Ok(value)
    }

    fn digit(&mut self, radix: u32) -> Option<u32> {
        let digit = char::from(self.peek()?).to_digit(radix)?;
        self.position += 1;
        Some(digit)
    }
}

const BAD_ESCAPE: &str = "invalid escape sequence";
const NOT_HEXADECIMAL: &str = "hexadecimal digit expected";

fn named_escape(letter: u8) -> Option<u8> {
    Some(match letter {
        b'a' => 0x07,
        b'b' => 0x08,
        b'f' => 0x0c,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0b,
        b'\\' | b'"' | b'\'' => letter,
        _ => return None,
    })
}

/// The original UTF-8, which allows surrogates and any 31-bit value.
pub fn push_utf8(bytes: &mut Vec<u8>, code_point: u32) {
    if code_point < 0x80 {
        return bytes.push(code_point as u8);
    }
    // A sequence with n continuation bytes holds 5n + 6 bits.
    let continuations = (code_point.ilog2() - 1) / 5;
    bytes.push(!(0x7f >> continuations) | (code_point >> (6 * continuations)) as u8);
    bytes.extend((0..continuations).rev().map(|group| 0x80 | (code_point >> (6 * group)) as u8 & 0x3f));
}
