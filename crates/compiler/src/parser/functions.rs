//! The grammar of a function's parameters and body.

use super::Parser;
use crate::error::{Error, Result};
use crate::generator::{Attribute, Expression};
use crate::lexer::Token;
use crate::symbols::Symbol;

impl Parser<'_> {
    /// Everything from the parameters to `end`, of a function defined on `line`.
    #[inline(never)]
    pub(super) fn function_body(&mut self, is_method: bool, line: u32) -> Result<Expression> {
        self.code.begin_function(line)?;
        self.expect(Token::OpenParenthesis)?;
        if is_method {
            self.code.declare(Symbol::SELF)?;
        }
        self.parameters(Token::CloseParenthesis)?;
        self.body()?;
        let last_line = self.line();
        self.expect_closing(Token::End, Token::Function, line)?;
        self.code.end_function(last_line)
    }

    fn body(&mut self) -> Result {
        let awaits_colon = std::mem::take(&mut self.awaits_colon);
        self.statements().map(|()| self.awaits_colon = awaits_colon)
    }

    /// `x -> e`, `|x, y| -> e` or `|| -> e`, where `e` may also be a `do` block. A lone parameter has been read.
    #[inline(never)]
    pub(super) fn short_function(&mut self, parameter: Option<Symbol>, line: u32) -> Result<Expression> {
        self.code.begin_function(line)?;
        if let Some(name) = parameter {
            self.code.declare(name)?;
            self.code.end_parameters(false)?;
        } else if self.accept(Token::DoubleBar)? {
            self.code.end_parameters(false)?;
        } else {
            self.advance()?;
            self.parameters(Token::Bar)?;
        }
        self.expect(Token::Arrow)?;
        if self.accept(Token::Do)? {
            self.body()?;
            self.expect_closing(Token::End, Token::Do, line)?;
        } else {
            let result = self.rest_of_expression()?;
            self.code.return_values(1, Some(result))?;
            self.code.release_temporaries();
        }
        self.code.end_function(self.line())
    }

    fn parameters(&mut self, closer: Token) -> Result {
        let (mut has_more, mut is_vararg) = (!self.at(closer), false);
        while has_more {
            match self.token {
                Token::Name(_) => self.declare_name()?,
                Token::Ellipsis => is_vararg = self.vararg_parameter().map(|()| true)?,
                _ => return Err(Error::syntax("<name> or '...' expected")),
            }
            has_more = !is_vararg && self.accept(Token::Comma)?;
        }
        self.code.end_parameters(is_vararg)?;
        if is_vararg && self.code.dialect.syntax.has_arg_variable {
            self.code.declare_arg_variable()?;
        }
        self.expect(closer)
    }

    fn vararg_parameter(&mut self) -> Result {
        self.advance()?;
        if !self.code.dialect.syntax.has_vararg_parameter {
            return Ok(());
        }
        if !matches!(self.token, Token::Name(_)) {
            let placeholder = self.code.symbols.intern(b"(vararg table)");
            return self.code.declare(placeholder);
        }
        self.declare_name()?;
        self.code.set_attribute(Attribute::Varargs);
        Ok(())
    }
}
