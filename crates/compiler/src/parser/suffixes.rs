//! The grammar of variables and calls: a name or a parenthesised expression, followed by any indexing and arguments.

use super::Parser;
use crate::error::{Error, Result};
use crate::generator::{Expression, JumpList, Kind, Register, ResultCount};
use crate::lexer::Token;

impl Parser<'_> {
    pub(super) fn prefix(&mut self) -> Result<Expression> {
        match self.token {
            Token::Name(_) => self.variable(),
            Token::OpenParenthesis => self.parenthesised(),
            _ => Err(Error::syntax("unexpected symbol")),
        }
    }

    /// Applies what follows to `expression`. Gives the jumps by which any `?.` skips the rest, if those are allowed.
    pub(super) fn suffixes(&mut self, expression: &mut Expression, may_skip: bool) -> Result<JumpList> {
        let mut skips = JumpList::EMPTY;
        loop {
            if may_skip && self.at(Token::QuestionDot) {
                self.code.skip_if_nil(expression, &mut skips)?;
                self.advance()?;
                if self.at(Token::Colon) && self.awaits_colon {
                    return Err(Error::syntax("unexpected symbol"));
                }
                if !self.at_arguments() && !matches!(self.token, Token::OpenBracket | Token::Colon) {
                    let name = self.name()?;
                    self.code.field(expression, name)?;
                    continue;
                }
            }
            match self.token {
                Token::Dot => self.field(expression)?,
                Token::OpenBracket => {
                    self.code.table_operand(expression)?;
                    let mut key = self.bracketed_key()?;
                    self.code.index(expression, &mut key)?;
                }
                Token::Colon if !self.awaits_colon => {
                    self.advance()?;
                    let name = self.name()?;
                    let function = self.code.method(expression, name)?;
                    if self.accept(Token::QuestionDot)? {
                        self.code.skip_if_nil(&mut Kind::Register(function).into(), &mut skips)?;
                    }
                    *expression = self.arguments(function)?;
                }
                _ if self.at_arguments() => {
                    let function = self.code.push(expression)?;
                    *expression = self.arguments(function)?;
                }
                _ => return Ok(skips),
            }
        }
    }

    /// The same where a value is wanted.
    #[inline]
    pub(super) fn with_suffixes(&mut self, mut expression: Expression) -> Result<Expression> {
        let skips = self.suffixes(&mut expression, true)?;
        if skips.is_empty() { Ok(expression) } else { self.code.end_optional_chain(expression, skips) }
    }

    fn at_arguments(&self) -> bool {
        matches!(self.token, Token::OpenParenthesis | Token::OpenBrace | Token::String(_))
    }

    pub(super) fn variable(&mut self) -> Result<Expression> {
        let name = self.name()?;
        self.code.variable(name)
    }

    /// `.name`, or `:name` in the name of a function.
    pub(super) fn field(&mut self, table: &mut Expression) -> Result {
        self.code.table_operand(table)?;
        self.advance()?;
        let name = self.name()?;
        self.code.field(table, name)
    }

    fn parenthesised(&mut self) -> Result<Expression> {
        let line = self.line();
        self.advance()?;
        let mut expression = self.expression()?;
        self.expect_closing(Token::CloseParenthesis, Token::OpenParenthesis, line)?;
        self.code.read(&mut expression);
        Ok(expression)
    }

    pub(super) fn bracketed_key(&mut self) -> Result<Expression> {
        self.advance()?;
        let mut key = self.expression()?;
        self.code.key_operand(&mut key)?;
        self.expect(Token::CloseBracket)?;
        Ok(key)
    }

    fn arguments(&mut self, function: Register) -> Result<Expression> {
        let line = self.line();
        self.code.begin_arguments();
        let last = match self.token {
            Token::String(value) => self.advance().map(|()| Some(Expression::string(value)))?,
            Token::OpenBrace => Some(self.constructor()?),
            Token::OpenParenthesis => {
                if line != self.code.line && self.code.dialect.syntax.refuses_arguments_on_new_line {
                    return Err(Error::syntax("ambiguous syntax (function call x new statement)"));
                }
                self.advance()?;
                let last = if self.at(Token::CloseParenthesis) { None } else { Some(self.expression_list()?.1) };
                if let Some(last) = &last {
                    self.code.set_result_count(last, ResultCount::All)?;
                }
                self.expect_closing(Token::CloseParenthesis, Token::OpenParenthesis, line)?;
                last
            }
            _ => return Err(Error::syntax("function arguments expected")),
        };
        self.code.call(function, last, line)
    }
}
