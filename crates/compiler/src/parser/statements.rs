//! The grammar of blocks and of the statements that assign, call and return.

use super::{MAX_NESTING, Parser};
use crate::error::{Error, Result};
use crate::generator::{Attribute, Expression, Kind, ResultCount};
use crate::lexer::Token;
use gibbous_bytecode::dialect::Wording;

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Result {
        self.code.enter_block();
        self.statements()?;
        self.code.leave_block()
    }

    pub(super) fn statements(&mut self) -> Result {
        let has_empty_statement = self.code.dialect.syntax.has_empty_statement;
        let nesting = self.nesting;
        if self.code.dialect.compilation.nests_by_blocks {
            self.descend()?;
        }
        while !self.token.ends_statements() {
            let is_last = self.at(Token::Return) || !has_empty_statement && self.at(Token::Break);
            self.statement()?;
            if is_last || !has_empty_statement {
                self.accept(Token::Semicolon)?;
            }
            if is_last {
                break;
            }
        }
        self.nesting = nesting;
        Ok(())
    }

    /// Whether the block's locals go out of scope here. They outlive `until`.
    pub(super) fn at_end_of_scope(&self) -> bool {
        self.token.ends_statements() && !self.at(Token::Until)
    }

    pub(super) fn statement(&mut self) -> Result {
        let (line, nesting) = (self.line(), self.nesting);
        if !self.code.dialect.compilation.nests_by_blocks {
            self.descend()?;
        }
        let token = self.token;
        match token {
            Token::Semicolon if self.code.dialect.syntax.has_empty_statement => self.advance(),
            Token::If => self.if_statement(line),
            Token::While => self.while_statement(line),
            Token::Do => self.do_statement(line),
            Token::For => self.for_statement(line),
            Token::Repeat => self.repeat_statement(line),
            Token::DoubleColon => self.label_statement(line),
            Token::Goto => self.goto_statement(line),
            Token::Break => self.break_statement(line),
            Token::Function => self.function_statement(line),
            Token::Local => self.local_statement(Attribute::None),
            Token::Return => self.return_statement(),
            Token::Name(name) if self.starts_global_statement(name)? => self.global_statement(line),
            Token::Name(name) if self.code.dialect.syntax.has_extensions => self.statement_after_word(name, line),
            _ => self.call_or_assignment(),
        }?;
        self.code.release_temporaries();
        self.nesting = nesting;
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
        self.code.store_function(&place, &mut closure, line)
    }

    pub(super) fn some_expressions(&mut self) -> Result<(usize, Option<Expression>)> {
        self.expression_list().map(|(count, last)| (count, Some(last)))
    }

    fn return_statement(&mut self) -> Result {
        self.advance()?;
        let is_empty = self.token.ends_statements() || self.at(Token::Semicolon);
        let (count, last) = if is_empty { (0, None) } else { self.some_expressions()? };
        self.code.return_values(count, last)
    }

    pub(super) fn call_or_assignment(&mut self) -> Result {
        let mut first = self.prefix()?;
        let skips = self.suffixes(&mut first, true)?;
        // The dialects differ only in which token they blame. PUC Lua goes by the token, and LuaJIT by what it has read.
        let goes_by_token = self.code.dialect.reporting.wording == Wording::Puc;
        match (self.token, first.kind) {
            (_, Kind::Call(_)) if !(goes_by_token && matches!(self.token, Token::Assign | Token::Comma)) => {
                self.code.set_result_count(&first, ResultCount::Exactly(0))
            }
            (Token::Comma, _) if skips.is_empty() => self.multiple_assignment(first),
            (Token::Comma, _) => Err(Error::syntax("syntax error")),
            _ if goes_by_token && !self.at(Token::Assign) => Err(Error::syntax("syntax error")),
            _ => self.single_assignment(&first),
        }?;
        if skips.is_empty() { Ok(()) } else { self.code.resolve_here(skips) }
    }

    fn single_assignment(&mut self, place: &Expression) -> Result {
        self.code.check_writable(place)?;
        if !self.at(Token::Assign)
            && let Some(operator) = self.compound_operator()
        {
            return self.compound_assignment(place, operator);
        }
        if self.at(Token::BangEqual) {
            return Err(Error::lexical("'=' expected", b"!"));
        }
        let (count, last) = self.assigned_values()?;
        self.code.assign(&[*place], count, last)
    }

    /// Each further place counts as a level of nesting, as it does in PUC Lua and, for the places alone, in LuaJIT.
    #[inline(never)]
    fn multiple_assignment(&mut self, first: Expression) -> Result {
        let nesting = self.nesting;
        self.code.check_writable(&first)?;
        let start = self.places.len();
        self.places.push(first);
        while self.accept(Token::Comma)? {
            let mut place = self.prefix()?;
            let skips = self.suffixes(&mut place, false)?;
            if !skips.is_empty() {
                return Err(Error::syntax("syntax error"));
            }
            self.code.protect_earlier_places(&mut self.places[start..], &place)?;
            if !self.code.dialect.compilation.nests_by_blocks {
                self.descend()?;
            } else if self.own_nesting() as usize + self.places.len() - start >= MAX_NESTING as usize {
                return Err(self.code.limit_error("variable names", MAX_NESTING as usize));
            }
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
