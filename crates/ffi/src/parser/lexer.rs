//! The tokens of C declarations. There is no preprocessor, but a directive is a token.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    End,
    Word,
    Number,
    /// With its quotes, as is a character.
    String,
    Character,
    Punctuation,
    /// From `#` to the end of the line.
    Directive,
    /// A comment, string or character that does not end.
    Unfinished,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub class: Class,
    pub text: &'a [u8],
    pub line: usize,
}

pub struct Lexer<'a> {
    rest: &'a [u8],
    line: usize,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// Mends each word that a backslash has continued on the next line. The lexer itself takes one between words for a space.
pub fn join_split_words(text: &[u8]) -> Cow<'_, [u8]> {
    let is_split =
        |window: &[u8]| matches!(*window, [last, b'\\', b'\n', next] if is_word_byte(last) && is_word_byte(next));
    let (mut joined, mut done) = (Vec::new(), 0);
    for (start, _) in text.windows(4).enumerate().filter(|(_, window)| is_split(window)) {
        joined.extend(&text[done..=start]);
        done = start + 3;
    }
    if done == 0 { text.into() } else { [&joined, &text[done..]].concat().into() }
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Lexer<'a> {
        Lexer { rest: text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text), line: 1 }
    }

    fn take(&mut self, length: usize) -> &'a [u8] {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        self.line += taken.iter().filter(|&&byte| byte == b'\n').count();
        taken
    }

    fn span(&self, belongs: impl Fn(u8) -> bool) -> usize {
        self.rest.iter().position(|&byte| !belongs(byte)).unwrap_or(self.rest.len())
    }

    /// The length of the rest of the line. A backslash at the end of one joins the next to it.
    fn line_length(&self) -> usize {
        let is_joined = |before: &[u8]| before.ends_with(b"\\") || before.ends_with(b"\\\r");
        let is_end = |&index: &usize| matches!(self.rest[index], b'\r' | b'\n') && !is_joined(&self.rest[..index]);
        (0..self.rest.len()).find(is_end).unwrap_or(self.rest.len())
    }

    fn quoted_length(&self, quote: u8) -> Option<usize> {
        let mut length = 1;
        while *self.rest.get(length).filter(|&&byte| byte != b'\n')? != quote {
            length += if self.rest[length] == b'\\' { 2 } else { 1 };
        }
        Some(length + 1)
    }

    pub fn next(&mut self) -> Token<'a> {
        let (class, length) = loop {
            let skipped = match self.rest {
                [] => break (Class::End, 0),
                [b' ' | b'\t'..=b'\r', ..] | [b'\\', b'\r' | b'\n', ..] => 1,
                [b'/', b'/', ..] => self.line_length(),
                [b'/', b'*', body @ ..] => match body.windows(2).position(|pair| pair == b"*/") {
                    Some(length) => length + 4,
                    None => break (Class::Unfinished, 2),
                },
                [b'#', ..] => break (Class::Directive, self.line_length()),
                [b'0'..=b'9', ..] => break (Class::Number, self.span(|byte| is_word_byte(byte) || byte == b'.')),
                &[first, ..] if is_word_byte(first) => break (Class::Word, self.span(is_word_byte)),
                &[quote @ (b'"' | b'\''), ..] => {
                    let class = if quote == b'"' { Class::String } else { Class::Character };
                    break self.quoted_length(quote).map_or((Class::Unfinished, 1), |length| (class, length));
                }
                [b'.', b'.', b'.', ..] => break (Class::Punctuation, 3),
                [b'<', b'<', ..] | [b'>' | b'-', b'>', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => {
                    break (Class::Punctuation, 2);
                }
                [b'<' | b'>' | b'=' | b'!', b'=', ..] => break (Class::Punctuation, 2),
                _ => break (Class::Punctuation, 1),
            };
            self.take(skipped);
        };
        Token { class, line: self.line, text: self.take(length) }
    }
}
