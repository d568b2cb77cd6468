//! Tokens from source that is all there, or that a host gives piece by piece.
//!
//! The lexer itself knows only slices. A token that touches the end of what has been read might go on in the next
//! piece, so it is read again with more. That asks for a piece just when a lexer with one byte of lookahead would.

use super::{Lexer, Token};
use crate::error::{Error, Result};
use crate::symbols::Symbols;
use gibbous_bytecode::{Dialect, Host};
use std::borrow::Cow;

/// An unfinished token longer than this waits for twice as much text, so that tiny pieces take linear time.
const LONG_TOKEN: usize = 256;

pub struct Input<'s> {
    /// If the source comes in pieces, this has only the position in them.
    lexer: Lexer<'s>,
    /// The pieces read so far, from no later than the start of the latest token.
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
        self.lexer.contents.capacity() + self.pieces.as_ref().map_or(0, |pieces| pieces.capacity() + 2 * pieces.len())
    }

    #[inline]
    pub fn next(&mut self, symbols: &mut Symbols, host: &mut dyn Host, nesting: u32) -> Result<Token> {
        if self.pieces.is_none() { self.lexer.next(symbols, host) } else { self.next_in_pieces(symbols, host, nesting) }
    }

    #[inline(never)]
    fn next_in_pieces(&mut self, symbols: &mut Symbols, host: &mut dyn Host, nesting: u32) -> Result<Token> {
        let pieces = self.pieces.get_or_insert_default();
        loop {
            let mut lexer = Lexer { source: pieces, contents: std::mem::take(&mut self.lexer.contents), ..self.lexer };
            let token = lexer.next(symbols, host);
            if self.has_ended || lexer.position < pieces.len() {
                self.lexer = Lexer { source: b"", ..lexer };
                return token;
            }
            self.lexer.contents = lexer.contents;
            drop(token);
            pieces.drain(..self.lexer.position);
            (self.lexer.position, self.lexer.token_start) = (0, 0);
            let wanted = if pieces.len() > LONG_TOKEN { 2 * pieces.len() } else { pieces.len() + 1 };
            while pieces.len() < wanted && !self.has_ended {
                let length = pieces.len();
                host.read(pieces, nesting).ok_or_else(Error::halted)?;
                self.has_ended = pieces.len() == length;
            }
        }
    }

    /// How a message shows `token`, which is the latest one.
    pub fn describe(&self, token: Token, symbols: &Symbols) -> Option<Vec<u8>> {
        let source = self.pieces.as_deref().unwrap_or(self.lexer.source);
        Lexer { source, contents: Vec::new(), ..self.lexer }.describe(token, symbols)
    }
}
