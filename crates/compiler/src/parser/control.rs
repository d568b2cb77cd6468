//! The grammar of the statements that branch and loop.

use super::Parser;
use crate::error::{Error, Result};
use crate::generator::{Expression, ForKind, JumpList};
use crate::lexer::Token;
use crate::symbols::Symbol;
use gibbous_bytecode::number::Number;

impl Parser<'_> {
    pub(super) fn if_statement(&mut self, line: u32) -> Result {
        let mut to_end = self.conditional_arm()?;
        while self.at(Token::ElseIf) {
            let jump = self.conditional_arm()?;
            to_end = self.code.join(to_end, jump)?;
        }
        if self.accept(Token::Else)? {
            self.block()?;
        }
        self.expect_closing(Token::End, Token::If, line)?;
        self.code.resolve_here(to_end)
    }

    /// An `if` or `elseif` arm. Returns its jump over the arms that follow.
    fn conditional_arm(&mut self) -> Result<JumpList> {
        self.advance()?;
        let to_next_arm = if self.code.dialect.compilation.fuses_conditional_break {
            let mut condition = self.expression()?;
            self.expect(Token::Then)?;
            if self.at(Token::Break) {
                let Some(jump) = self.conditional_break(&mut condition)? else { return Ok(JumpList::EMPTY) };
                jump
            } else {
                let exits = self.code.exit_when(&mut condition, false)?;
                self.code.enter_block();
                exits
            }
        } else {
            let exits = self.condition()?;
            self.expect(Token::Then)?;
            self.code.enter_block();
            exits
        };
        self.statements()?;
        self.code.leave_block()?;
        let to_end = if matches!(self.token, Token::Else | Token::ElseIf) { self.code.jump() } else { JumpList::EMPTY };
        self.code.resolve_here(to_next_arm)?;
        Ok(to_end)
    }

    /// Has the condition's own jumps leave the loop. If the arm goes on after `break`, gives the jump over the rest.
    fn conditional_break(&mut self, condition: &mut Expression) -> Result<Option<JumpList>> {
        let (line, exits) = (self.line(), self.code.exit_when(condition, true)?);
        self.advance()?;
        self.code.enter_block();
        self.code.await_label(Symbol::BREAK, line, exits)?;
        while self.accept(Token::Semicolon)? {}
        if self.at_end_of_scope() { self.code.leave_block().map(|()| None) } else { Ok(Some(self.code.jump())) }
    }

    fn condition(&mut self) -> Result<JumpList> {
        let condition = self.expression()?;
        self.code.condition(condition)
    }

    pub(super) fn while_statement(&mut self, line: u32) -> Result {
        self.advance()?;
        let start = self.code.jump_target();
        let exits = self.condition()?;
        self.code.enter_loop();
        self.expect(Token::Do)?;
        if self.code.dialect.compilation.marks_loop_bodies {
            self.code.mark_new_line(start);
        }
        self.block()?;
        self.code.end_iteration(Some(start))?;
        let again = self.code.jump();
        self.code.resolve(again, start)?;
        self.expect_closing(Token::End, Token::While, line)?;
        self.code.leave_block()?;
        self.code.resolve_here(exits)
    }

    pub(super) fn repeat_statement(&mut self, line: u32) -> Result {
        let start = self.code.jump_target();
        self.code.enter_loop();
        self.code.enter_block();
        self.advance()?;
        if self.code.dialect.compilation.marks_loop_bodies {
            self.code.mark_line();
        }
        self.statements()?;
        self.code.end_iteration(None)?;
        self.expect_closing(Token::Until, Token::Repeat, line)?;
        let again = self.condition()?;
        self.code.end_repeat_body(again, start)?;
        self.code.leave_block()
    }

    pub(super) fn for_statement(&mut self, line: u32) -> Result {
        self.code.enter_loop();
        self.advance()?;
        let first_name = self.name()?;
        let kind = match self.token {
            Token::Assign => ForKind::Numeric,
            Token::Comma | Token::In => self.code.generic_loop(),
            _ => return Err(Error::syntax("'=' or 'in' expected")),
        };
        self.code.declare_for_state(kind, first_name)?;
        let (variable_count, step_line) = match kind {
            ForKind::Numeric => self.numeric_range().map(|()| (1, line))?,
            _ => self.iterator_list(kind)?,
        };
        self.code.activate_for_state(kind)?;
        self.expect(Token::Do)?;
        let start = self.code.begin_for_body(kind, variable_count)?;
        self.block()?;
        self.code.end_for_body(kind, variable_count, start, step_line)?;
        self.expect_closing(Token::End, Token::For, line)?;
        self.code.leave_block()
    }

    fn numeric_range(&mut self) -> Result {
        for separator in [Token::Assign, Token::Comma] {
            self.expect(separator)?;
            let mut bound = self.expression()?;
            self.code.push(&mut bound)?;
        }
        let mut step =
            if self.accept(Token::Comma)? { self.expression()? } else { Expression::number(Number::Integer(1)) };
        self.code.push(&mut step).map(drop)
    }

    /// Returns the number of loop variables, and the line that the iterator's calls belong to.
    fn iterator_list(&mut self, kind: ForKind) -> Result<(usize, u32)> {
        let mut variable_count = 1;
        while self.accept(Token::Comma)? {
            self.declare_name()?;
            variable_count += 1;
        }
        self.expect(Token::In)?;
        let line = self.line();
        let (count, last) = self.expression_list()?;
        self.code.push_iterator(kind, count, last)?;
        Ok((variable_count, line))
    }

    pub(super) fn goto_statement(&mut self, keyword_line: u32) -> Result {
        self.advance()?;
        let line = if self.code.dialect.compilation.blames_last_token { keyword_line } else { self.line() };
        let name = self.name()?;
        self.code.goto(name, line)
    }

    pub(super) fn break_statement(&mut self, line: u32) -> Result {
        self.code.check_break()?;
        self.advance()?;
        self.code.goto(Symbol::BREAK, line)
    }

    pub(super) fn label_statement(&mut self, line: u32) -> Result {
        self.advance()?;
        let name = self.name()?;
        self.expect(Token::DoubleColon)?;
        // Empty statements and other labels do not stop a label from being the last thing in its block.
        let nesting = self.nesting;
        while self.at(Token::DoubleColon) || self.at(Token::Semicolon) && self.code.dialect.syntax.has_empty_statement {
            if self.code.dialect.compilation.nests_by_blocks {
                self.descend()?;
            }
            self.statement()?;
        }
        self.nesting = nesting;
        self.code.label(name, line, self.at_end_of_scope())
    }
}
