//! A recursive-descent parser that drives the generator. This file holds the cursor over the tokens and the limit on
//! nesting, which is what bounds the parser's use of the native stack.

mod control;
mod expressions;
mod statements;

use crate::error::{Error, Result};
use crate::generator::Generator;
use crate::lexer::{Lexer, Token};
use crate::symbols::Symbol;
use gibbous_bytecode::Prototype;
use std::mem::discriminant;

const MAX_NESTING: u32 = 200;

/// A message handler for an overflow runs just past the limit, and may compile small chunks there.
const MAX_NESTING_IN_HANDLER: u32 = 220;

pub struct Parser<'s> {
    lexer: Lexer<'s>,
    token: Token,
    /// The token after `token`, if it has been read.
    lookahead: Option<Token>,
    code: Generator,
    nesting: u32,
}

impl<'s> Parser<'s> {
    pub fn new(source: &'s [u8], chunk_name: &[u8], nesting: u32) -> Self {
        Self {
            lexer: Lexer::new(source),
            token: Token::EndOfFile,
            lookahead: None,
            code: Generator::new(chunk_name),
            nesting,
        }
    }

    pub fn chunk(&mut self) -> Result<Prototype> {
        self.code.begin_main_function()?;
        self.advance()?;
        self.statements()?;
        if !self.at(Token::EndOfFile) {
            return Err(expected(Token::EndOfFile));
        }
        self.code.complete_function()
    }

    pub fn describe(&self, error: Error, chunk_name: &[u8]) -> Vec<u8> {
        error.into_message(chunk_name, self.line(), self.lexer.describe(self.token, &self.code.symbols))
    }

    /// The line on which the latest token read ends.
    fn line(&self) -> u32 {
        self.lexer.line
    }

    #[inline(never)]
    fn advance(&mut self) -> Result {
        self.code.line = self.line();
        // The token is cleared first, so that after a lexical error it is not mistaken for the text being read.
        self.token = Token::EndOfFile;
        self.token = match self.lookahead.take() {
            Some(token) => token,
            None => self.lexer.next(&mut self.code.symbols)?,
        };
        Ok(())
    }

    fn peek(&mut self) -> Result<Token> {
        Ok(*self.lookahead.insert(self.lexer.next(&mut self.code.symbols)?))
    }

    fn at(&self, token: Token) -> bool {
        discriminant(&self.token) == discriminant(&token)
    }

    fn accept(&mut self, token: Token) -> Result<bool> {
        if self.at(token) { self.advance().map(|()| true) } else { Ok(false) }
    }

    fn expect(&mut self, token: Token) -> Result {
        if self.at(token) { self.advance() } else { Err(expected(token)) }
    }

    /// Expects the token that ends what `opener` began on `line`.
    fn expect_closing(&mut self, closer: Token, opener: Token, line: u32) -> Result {
        if self.at(closer) || line == self.line() { self.expect(closer) } else { Err(unclosed(closer, opener, line)) }
    }

    fn name(&mut self) -> Result<Symbol> {
        match self.token {
            Token::Name(name) => self.advance().map(|()| name),
            _ => Err(Error::syntax("<name> expected")),
        }
    }

    fn descend(&mut self) -> Result {
        self.nesting = self.nesting.saturating_add(1);
        match self.nesting {
            MAX_NESTING | MAX_NESTING_IN_HANDLER.. => Err(Error::bare("C stack overflow")),
            _ => Ok(()),
        }
    }
}

#[cold]
#[inline(never)]
fn expected(token: Token) -> Error {
    Error::syntax(format!("{} expected", token.label()))
}

#[cold]
#[inline(never)]
fn unclosed(closer: Token, opener: Token, line: u32) -> Error {
    Error::syntax(format!("{} expected (to close {} at line {line})", closer.label(), opener.label()))
}
