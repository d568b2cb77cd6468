//! A recursive-descent parser that drives the generator. This file holds the cursor over the tokens and the limit on
//! nesting, which is what bounds the parser's use of the native stack.

mod control;
mod declarations;
mod expressions;
mod extensions;
mod functions;
mod statements;
mod suffixes;

use crate::error::{Error, Result};
use crate::generator::{Expression, Generator};
use crate::lexer::{Input, Token};
use crate::symbols::Symbol;
use gibbous_bytecode::{Dialect, Host, Prototype};
use std::borrow::Cow;
use std::mem::discriminant;

const MAX_NESTING: u32 = 200;

/// A message handler for an overflow runs just past the limit, and may compile small chunks there.
const MAX_NESTING_IN_HANDLER: u32 = 220;

/// How many tokens are read between checks with the host.
const CHECK_INTERVAL: u32 = 512;

pub struct Parser<'s> {
    input: Input<'s>,
    host: &'s mut dyn Host,
    tokens_until_check: u32,
    token: Token,
    /// The token after `token`, if it has been read.
    lookahead: Option<Token>,
    code: Generator,
    /// The places of the multiple assignments that are open, outermost first.
    places: Vec<Expression>,
    nesting: u32,
    /// What `nesting` was before the chunk began.
    outer_nesting: u32,
    /// Whether a `:` here would end the middle of `a ? b : c`, and so does not start a method's call.
    awaits_colon: bool,
}

impl<'s> Parser<'s> {
    pub fn new(
        dialect: Dialect,
        host: &'s mut dyn Host,
        source: Cow<'s, [u8]>,
        chunk_name: &[u8],
        nesting: u32,
    ) -> Self {
        Self {
            input: Input::new(dialect, source),
            host,
            tokens_until_check: CHECK_INTERVAL,
            token: Token::EndOfFile,
            lookahead: None,
            code: Generator::new(dialect, chunk_name),
            places: Vec::new(),
            nesting,
            outer_nesting: nesting,
            awaits_colon: false,
        }
    }

    pub fn chunk(&mut self, chunk_name: &[u8]) -> Result<Prototype> {
        match self.main_function() {
            Err(error) if error.is_out_of_registers() => {
                self.input.rewind();
                self.code = Generator::new(self.code.dialect, chunk_name).frugal();
                self.places.clear();
                (self.lookahead, self.nesting, self.awaits_colon) = (None, self.outer_nesting, false);
                self.main_function()
            }
            outcome => outcome,
        }
    }

    fn main_function(&mut self) -> Result<Prototype> {
        if self.code.dialect.syntax.has_preamble {
            self.input.skip_preamble(self.host, self.nesting)?;
        }
        self.code.begin_main_function()?;
        self.advance()?;
        self.statements()?;
        if !self.at(Token::EndOfFile) {
            return Err(self.expected(Token::EndOfFile));
        }
        let last_line_defined = if self.code.dialect.compilation.has_lines_of_last_tokens { self.line() } else { 0 };
        Ok(Prototype { last_line_defined, ..self.code.complete_function()? })
    }

    pub fn describe(&self, error: Error, chunk_name: &[u8]) -> Vec<u8> {
        let blames_last_token = error.is_semantic() && self.code.dialect.compilation.blames_last_token;
        let line = if blames_last_token { self.code.line } else { self.line() };
        error.into_message(self.code.dialect, chunk_name, line, || self.input.describe(self.token, &self.code.symbols))
    }

    /// The line on which the latest token read ends.
    fn line(&self) -> u32 {
        self.input.line()
    }

    #[inline(never)]
    fn advance(&mut self) -> Result {
        self.code.line = self.line();
        if let Some(token) = self.lookahead.take() {
            self.token = token;
            return Ok(());
        }
        // The token is cleared first, so that after a lexical error it is not mistaken for the text being read.
        self.token = Token::EndOfFile;
        self.read()
    }

    fn peek(&mut self) -> Result<Token> {
        let current = self.token;
        self.read()?;
        Ok(*self.lookahead.insert(std::mem::replace(&mut self.token, current)))
    }

    /// Replaces the token by the next of the input.
    #[inline(never)]
    fn read(&mut self) -> Result {
        self.tokens_until_check -= 1;
        if self.tokens_until_check == 0 {
            self.check_with_host()?;
        }
        self.input.next(&mut self.token, &mut self.code.symbols, self.host, self.nesting)
    }

    #[cold]
    fn check_with_host(&mut self) -> Result {
        self.tokens_until_check = CHECK_INTERVAL;
        self.host.check(self.input.bytes_held() + self.code.bytes_held()).ok_or_else(Error::halted)
    }

    fn at(&self, token: Token) -> bool {
        discriminant(&self.token) == discriminant(&token)
    }

    fn accept(&mut self, token: Token) -> Result<bool> {
        if self.at(token) { self.advance().map(|()| true) } else { Ok(false) }
    }

    fn expect(&mut self, token: Token) -> Result {
        if self.at(token) { self.advance() } else { Err(self.expected(token)) }
    }

    /// Expects the token that ends what `opener` began on `line`.
    fn expect_closing(&mut self, closer: Token, opener: Token, line: u32) -> Result {
        if self.at(closer) || line == self.line() {
            self.expect(closer)
        } else {
            Err(self.unclosed(closer, opener, line))
        }
    }

    fn name(&mut self) -> Result<Symbol> {
        match self.token {
            Token::Name(name) => self.advance().map(|()| name),
            _ => Err(self.expected(Token::Name(Symbol::SELF))),
        }
    }

    fn descend(&mut self) -> Result {
        self.nesting = self.nesting.saturating_add(1);
        if self.code.dialect.compilation.nests_by_blocks {
            return if self.own_nesting() < MAX_NESTING {
                Ok(())
            } else {
                Err(Error::semantic("chunk has too many syntax levels"))
            };
        }
        match self.nesting {
            MAX_NESTING | MAX_NESTING_IN_HANDLER.. => Err(Error::bare("C stack overflow")),
            _ => Ok(()),
        }
    }

    fn own_nesting(&self) -> u32 {
        self.nesting - self.outer_nesting
    }

    /// The line for an operator that is on `line`, once its operands have been read.
    fn line_of_operator(&self, line: u32) -> u32 {
        if self.code.dialect.compilation.has_lines_of_last_tokens { self.code.line } else { line }
    }

    #[cold]
    #[inline(never)]
    fn expected(&self, token: Token) -> Error {
        Error::syntax(format!("{} expected", token.label(self.code.dialect)))
    }

    #[cold]
    #[inline(never)]
    fn unclosed(&self, closer: Token, opener: Token, line: u32) -> Error {
        let [closer, opener] = [closer, opener].map(|token| token.label(self.code.dialect));
        Error::syntax(format!("{closer} expected (to close {opener} at line {line})"))
    }
}
