//! Splits source bytes into tokens. The source need not be UTF-8, and any of the four line endings counts as one line.

mod input;
mod numerals;
mod strings;
mod token;
mod words;

pub use input::Input;
pub use strings::push_utf8;
pub use token::Token;

use crate::error::{Error, Result, quoted};
use crate::symbols::Symbols;
use gibbous_bytecode::{Dialect, Host};

struct Lexer<'s> {
    dialect: Dialect,
    source: &'s [u8],
    position: usize,
    /// Where the latest token starts.
    token_start: usize,
    /// The line of `position`.
    line: u32,
    /// The value of the string literal being read.
    contents: Vec<u8>,
    /// How many lines, escapes and brackets have been passed.
    steps: u16,
}

fn starts_name(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

fn is_newline(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

impl<'s> Lexer<'s> {
    fn new(dialect: Dialect, source: &'s [u8]) -> Self {
        Self { dialect, source, position: 0, token_start: 0, line: 1, contents: Vec::new(), steps: 0 }
    }

    /// Puts the next token in `next`, which is quicker than returning it with the chance of an error.
    #[inline(always)]
    fn next(&mut self, next: &mut Token, symbols: &mut Symbols, host: &mut dyn Host) -> Result {
        loop {
            self.position += words::spaces(self.rest());
            self.token_start = self.position;
            // The length is of what is still to be passed.
            let (token, length) = match self.rest() {
                [] => (Token::EndOfFile, 0),
                [b' ' | b'\t' | 0x0b | 0x0c, ..] => {
                    self.take_while(|byte| matches!(byte, b' ' | b'\t' | 0x0b | 0x0c));
                    continue;
                }
                [b'\n' | b'\r', ..] => {
                    self.skip_newline()?;
                    self.step(host)?;
                    continue;
                }
                [b'-', b'-', ..] => {
                    self.skip_comment(host)?;
                    continue;
                }
                [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (self.word(symbols), 0),
                [0x80..=0xff, ..] if self.dialect.syntax.has_high_bytes_in_names => (self.word(symbols), 0),
                [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (self.numeral()?, 0),
                [quote @ (b'"' | b'\''), ..] => (Token::String(symbols.intern(self.quoted_string(*quote, host)?)), 0),
                [b'[', b'[' | b'=', ..] => (Token::String(symbols.intern(self.long_string(host)?)), 0),
                [b'.', b'.', b'.', ..] => (Token::Ellipsis, 3),
                [b'.', b'.', ..] => (Token::Concat, 2),
                [b'/', b'/', ..] if self.dialect.syntax.has_floor_division => (Token::DoubleSlash, 2),
                [b'<', b'<', ..] => (Token::ShiftLeft, 2),
                [b'>', b'>', ..] => (Token::ShiftRight, 2),
                [b'=', b'=', ..] => (Token::Equal, 2),
                [b'~', b'=', ..] => (Token::NotEqual, 2),
                [b'<', b'=', ..] => (Token::LessEqual, 2),
                [b'>', b'=', ..] => (Token::GreaterEqual, 2),
                [b':', b':', ..] => (Token::DoubleColon, 2),
                [b'~' | b'-', b'>', ..] | [b'!' | b'?' | b'&' | b'|', ..] if self.dialect.syntax.has_extensions => {
                    self.extended_operator()?
                }
                [byte, ..] => (SINGLE_BYTE_TOKENS[usize::from(*byte)], 1),
            };
            (self.position, *next) = (self.position + length, token);
            return Ok(());
        }
    }

    #[inline(always)]
    fn word(&mut self, symbols: &mut Symbols) -> Token {
        let (length, mut keyword) = words::scan(self.rest());
        self.position += length;
        if self.dialect.syntax.has_high_bytes_in_names && matches!(self.peek(), Some(0x80..)) {
            self.take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | 0x80..));
            keyword = None;
        }
        match keyword {
            Some(&keyword) if !matches!(keyword, Token::Goto) || self.dialect.syntax.reserves_goto => keyword,
            _ => Token::Name(symbols.intern(self.spelling())),
        }
    }

    /// The token, and its length.
    fn extended_operator(&mut self) -> Result<(Token, usize)> {
        Ok(match self.rest() {
            [b'~', b'>', b'>', ..] => (Token::ShiftRightSigned, 3),
            [b'~', ..] => {
                self.position += 2;
                return Err(Error::lexical("unexpected symbol", b"~"));
            }
            [b'-', ..] => (Token::Arrow, 2),
            [b'!', b'=', ..] => (Token::BangEqual, 2),
            [b'!', ..] => (Token::Bang, 1),
            [b'?', b'.', ..] => (Token::QuestionDot, 2),
            [b'?', b'?', ..] => (Token::DoubleQuestion, 2),
            [b'?', ..] => (Token::Question, 1),
            [b'&', b'&', ..] => (Token::DoubleAmpersand, 2),
            [b'|', b'|', ..] => (Token::DoubleBar, 2),
            rest => (single_byte_token(rest[0]), 1),
        })
    }

    /// How a message shows `token`, which is the latest one. A zero byte is not shown.
    fn describe(&self, token: Token, symbols: &Symbols) -> Option<Vec<u8>> {
        let spelling = self.spelling();
        Some(match token {
            Token::Stray(0) => return None,
            Token::Name(name) => quoted(symbols.text(name)),
            Token::Integer(_) | Token::Float(_) | Token::Signed(_) | Token::Unsigned(_) | Token::Imaginary(_) => {
                quoted(&numerals::without_underscores(spelling))
            }
            Token::String(value) => {
                let delimiter = strings::long_bracket_level(spelling, b'[').map_or(1, |level| level + 2);
                quoted(&[&spelling[..delimiter], symbols.text(value), &spelling[spelling.len() - delimiter..]].concat())
            }
            _ => token.label(self.dialect).into_bytes(),
        })
    }

    fn rest(&self) -> &'s [u8] {
        &self.source[self.position..]
    }

    fn peek(&self) -> Option<u8> {
        self.source.get(self.position).copied()
    }

    fn spelling(&self) -> &'s [u8] {
        &self.source[self.token_start..self.position]
    }

    fn take_if(&mut self, accepts: impl Fn(u8) -> bool) -> bool {
        let is_accepted = self.peek().is_some_and(accepts);
        self.position += usize::from(is_accepted);
        is_accepted
    }

    fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> &'s [u8] {
        let rest = self.rest();
        let length = rest.iter().position(|&byte| !accepts(byte)).unwrap_or(rest.len());
        self.position += length;
        &rest[..length]
    }

    /// Now and then lets the host stop a token, or the space before one, that goes on and on.
    #[inline]
    fn step(&mut self, host: &mut dyn Host) -> Result {
        self.steps = self.steps.wrapping_add(1);
        if self.steps == 0 { host.check(0).ok_or_else(Error::halted) } else { Ok(()) }
    }

    fn skip_newline(&mut self) -> Result {
        self.position += if matches!(self.rest(), [b'\r', b'\n', ..] | [b'\n', b'\r', ..]) { 2 } else { 1 };
        self.line += 1;
        if self.line < i32::MAX as u32 { Ok(()) } else { Err(Error::too_many_lines()) }
    }

    fn skip_comment(&mut self, host: &mut dyn Host) -> Result {
        self.position += 2;
        match strings::long_bracket_level(self.rest(), b'[') {
            Some(level) => self.long_bracket(level, "comment", host),
            None => {
                self.position += memchr::memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len());
                Ok(())
            }
        }
    }
}

static SINGLE_BYTE_TOKENS: [Token; 256] = {
    let (mut tokens, mut byte) = ([Token::EndOfFile; 256], 0);
    while byte < tokens.len() {
        tokens[byte] = single_byte_token(byte as u8);
        byte += 1;
    }
    tokens
};

const fn single_byte_token(byte: u8) -> Token {
    match byte {
        b'+' => Token::Plus,
        b'-' => Token::Minus,
        b'*' => Token::Star,
        b'/' => Token::Slash,
        b'%' => Token::Percent,
        b'^' => Token::Caret,
        b'#' => Token::Hash,
        b'&' => Token::Ampersand,
        b'~' => Token::Tilde,
        b'|' => Token::Bar,
        b'<' => Token::Less,
        b'>' => Token::Greater,
        b'=' => Token::Assign,
        b'(' => Token::OpenParenthesis,
        b')' => Token::CloseParenthesis,
        b'{' => Token::OpenBrace,
        b'}' => Token::CloseBrace,
        b'[' => Token::OpenBracket,
        b']' => Token::CloseBracket,
        b';' => Token::Semicolon,
        b':' => Token::Colon,
        b',' => Token::Comma,
        b'.' => Token::Dot,
        _ => Token::Stray(byte),
    }
}
