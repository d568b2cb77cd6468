//! The grammar of blocks and of the statements that assign, call and return.

use super::Parser;
use crate::error::{Error, Result};
use crate::generator::{Expression, Kind, ResultCount};
use crate::lexer::Token;

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Result {
        self.code.enter_block();
        self.statements()?;
        self.code.leave_block()
    }

    pub(super) fn statements(&mut self) -> Result {
        while !self.at_end_of_statements() {
            let is_last = self.at(Token::Return);
            self.statement()?;
            if is_last {
                break;
            }
        }
        Ok(())
    }

    /// Whether the block's locals go out of scope here. They outlive `until`.
    pub(super) fn at_end_of_scope(&self) -> bool {
        matches!(self.token, Token::End | Token::Else | Token::ElseIf | Token::EndOfFile)
    }

    fn at_end_of_statements(&self) -> bool {
        self.at_end_of_scope() || self.at(Token::Until)
    }

    pub(super) fn statement(&mut self) -> Result {
        let line = self.line();
        self.descend()?;
        let token = self.token;
        match token {
            Token::Semicolon => self.advance(),
            Token::If => self.if_statement(line),
            Token::While => self.while_statement(line),
            Token::Do => self.do_statement(line),
            Token::For => self.for_statement(line),
            Token::Repeat => self.repeat_statement(line),
            Token::DoubleColon => self.label_statement(line),
            Token::Goto => self.goto_statement(line),
            Token::Break => self.break_statement(line),
            Token::Function => self.function_statement(line),
            Token::Local => self.local_statement(),
            Token::Return => self.return_statement(),
            Token::Name(name) if self.starts_global_statement(name)? => self.global_statement(line),
            _ => self.call_or_assignment(),
        }?;
        self.code.release_temporaries();
        self.nesting -= 1;
        Ok(())
    }

    fn do_statement(&mut self, line: u32) -> Result {
        self.advance()?;
        self.block()?;
        self.expect_closing(Token::End, Token::Do, line)
    }

    fn function_statement(&mut self, line: u32) -> Result {
        self.advance()?;
        let mut place = self.variable()?;
        let mut is_method = false;
        while !is_method && matches!(self.token, Token::Dot | Token::Colon) {
            is_method = self.at(Token::Colon);
            self.field(&mut place)?;
        }
        if self.code.dialect.compilation.checks_function_name_first {
            self.code.check_writable(&place)?;
        }
        let mut closure = self.function_body(is_method, line)?;
        self.code.check_writable(&place)?;
        self.code.store(&place, &mut closure)?;
        self.code.set_last_line(line);
        Ok(())
    }

    pub(super) fn some_expressions(&mut self) -> Result<(usize, Option<Expression>)> {
        self.expression_list().map(|(count, last)| (count, Some(last)))
    }

    fn return_statement(&mut self) -> Result {
        self.advance()?;
        let is_empty = self.at_end_of_statements() || self.at(Token::Semicolon);
        let (count, last) = if is_empty { (0, None) } else { self.some_expressions()? };
        self.code.return_values(count, last)?;
        self.accept(Token::Semicolon).map(drop)
    }

    fn call_or_assignment(&mut self) -> Result {
        let first = self.suffixed_expression()?;
        match (self.token, first.kind) {
            (Token::Assign, _) => {
                self.code.check_writable(&first)?;
                let (count, last) = self.assigned_values()?;
                self.code.assign(&[first], count, last)
            }
            (Token::Comma, _) => self.multiple_assignment(first),
            (_, Kind::Call(_)) => self.code.set_result_count(&first, ResultCount::Exactly(0)),
            _ => Err(Error::syntax("syntax error")),
        }
    }

    /// Each further place counts as a level of nesting, as it does in PUC Lua.
    #[inline(never)]
    fn multiple_assignment(&mut self, first: Expression) -> Result {
        let nesting = self.nesting;
        self.code.check_writable(&first)?;
        let start = self.places.len();
        self.places.push(first);
        while self.accept(Token::Comma)? {
            let place = self.suffixed_expression()?;
            self.code.protect_earlier_places(&mut self.places[start..], &place)?;
            self.descend()?;
            self.code.check_writable(&place)?;
            self.places.push(place);
        }
        let (count, last) = self.assigned_values()?;
        self.code.assign(&self.places[start..], count, last)?;
        self.places.truncate(start);
        self.nesting = nesting;
        Ok(())
    }

    fn assigned_values(&mut self) -> Result<(usize, Expression)> {
        self.expect(Token::Assign)?;
        self.expression_list()
    }
}
