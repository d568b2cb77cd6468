//! Tokens from source that is all there, or that a host gives piece by piece.
//!
//! The lexer itself knows only slices. A token that touches the end of what has been read might go on in the next
//! piece, so it is read again with more. That asks for a piece just when a lexer with one byte of lookahead would.

use super::{Lexer, Token, is_newline};
use crate::error::{Error, Result};
use crate::symbols::Symbols;
use gibbous_bytecode::{Dialect, Host, chunk};
use std::borrow::Cow;

/// An unfinished token longer than this waits for twice as much text, so that tiny pieces take linear time.
const LONG_TOKEN: usize = 256;

pub struct Input<'s> {
    /// If the source comes in pieces, this has only the position in them.
    lexer: Lexer<'s>,
    /// The pieces read so far, from no later than the start of the latest token. All are kept in a dialect whose source
    /// may have to be [read again](Input::rewind).
    pieces: Option<Vec<u8>>,
    has_ended: bool,
}

impl<'s> Input<'s> {
    /// Owned text is only the start of the source.
    pub fn new(dialect: Dialect, source: Cow<'s, [u8]>) -> Self {
        match source {
            Cow::Borrowed(whole) => Self { lexer: Lexer::new(dialect, whole), pieces: None, has_ended: true },
            Cow::Owned(start) => Self { lexer: Lexer::new(dialect, b""), pieces: Some(start), has_ended: false },
        }
    }

    /// The line on which the latest token ends.
    pub fn line(&self) -> u32 {
        self.lexer.line
    }

    pub fn bytes_held(&self) -> usize {
        // The text of one string may yet be copied twice.
        let of_pieces = |pieces: &Vec<u8>| pieces.capacity() + 2 * (pieces.len() - self.lexer.token_start);
        self.lexer.contents.capacity() + self.pieces.as_ref().map_or(0, of_pieces)
    }

    fn text(&self) -> &[u8] {
        self.pieces.as_deref().unwrap_or(self.lexer.source)
    }

    /// Whether this byte comes straight after the latest token.
    pub fn is_before(&self, byte: u8) -> bool {
        self.text().get(self.lexer.position) == Some(&byte)
    }

    pub fn rewind(&mut self) {
        self.lexer = Lexer::new(self.lexer.dialect, self.lexer.source);
    }

    /// Passes any byte order mark, and then any line that starts with `#`. A binary chunk may not follow them.
    pub fn skip_preamble(&mut self, host: &mut dyn Host, nesting: u32) -> Result {
        const MARK: &[u8] = b"\xef\xbb\xbf";
        let mut end = if self.text().starts_with(MARK) { MARK.len() } else { 0 };
        let mut next = end;
        if self.byte_at(end, host, nesting)? == Some(b'#') {
            while self.byte_at(end, host, nesting)?.is_some_and(|byte| !is_newline(byte)) {
                end += 1;
            }
            let ending = [self.byte_at(end, host, nesting)?, self.byte_at(end + 1, host, nesting)?];
            next = end + 1 + usize::from(ending[1].is_some_and(is_newline) && ending[0] != ending[1]);
        }
        self.lexer.position = end;
        if self.byte_at(next, host, nesting)? == Some(chunk::SIGNATURE[0]) {
            return Err(Error::bare(chunk::MALFORMED));
        }
        Ok(())
    }

    fn byte_at(&mut self, position: usize, host: &mut dyn Host, nesting: u32) -> Result<Option<u8>> {
        self.read_up_to(position + 1, host, nesting)?;
        Ok(self.text().get(position).copied())
    }

    fn read_up_to(&mut self, wanted: usize, host: &mut dyn Host, nesting: u32) -> Result {
        while let Some(pieces) = self.pieces.as_mut().filter(|pieces| pieces.len() < wanted && !self.has_ended) {
            let length = pieces.len();
            host.read(pieces, nesting).ok_or_else(Error::halted)?;
            self.has_ended = pieces.len() == length;
        }
        Ok(())
    }

    /// After an error, `token` is as it was.
    #[inline(always)]
    pub fn next(&mut self, token: &mut Token, symbols: &mut Symbols, host: &mut dyn Host, nesting: u32) -> Result {
        if self.pieces.is_none() {
            return self.lexer.next(token, symbols, host);
        }
        self.next_in_pieces(symbols, host, nesting).map(|next| *token = next)
    }

    #[inline(never)]
    fn next_in_pieces(&mut self, symbols: &mut Symbols, host: &mut dyn Host, nesting: u32) -> Result<Token> {
        loop {
            let pieces = self.pieces.get_or_insert_default();
            let mut lexer = Lexer { source: pieces, contents: std::mem::take(&mut self.lexer.contents), ..self.lexer };
            let mut token = Token::EndOfFile;
            let token = lexer.next(&mut token, symbols, host).map(|()| token);
            if self.has_ended || lexer.position < pieces.len() {
                self.lexer = Lexer { source: b"", ..lexer };
                return token;
            }
            self.lexer.contents = lexer.contents;
            drop(token);
            if self.lexer.dialect.compilation.most_slots.is_none() {
                pieces.drain(..std::mem::take(&mut self.lexer.position));
            }
            self.lexer.token_start = self.lexer.position;
            let unfinished = pieces.len() - self.lexer.position;
            let wanted = pieces.len() + if unfinished > LONG_TOKEN { unfinished } else { 1 };
            self.read_up_to(wanted, host, nesting)?;
        }
    }

    /// How a message shows `token`, which is the latest one.
    pub fn describe(&self, token: Token, symbols: &Symbols) -> Option<Vec<u8>> {
        Lexer { source: self.text(), contents: Vec::new(), ..self.lexer }.describe(token, symbols)
    }
}
