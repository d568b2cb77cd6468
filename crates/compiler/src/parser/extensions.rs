//! The grammar that LuaJIT 2.1 has from 3.0, where it needs more than a token in a rule that all dialects have.
//!
//! None of it reserves a word. `const`, `continue` and `goto` start statements only where a name could not.

use super::Parser;
use super::expressions::binary_operator;
use crate::error::Result;
use crate::generator::{Attribute, BinaryOperator, Expression};
use crate::lexer::Token;
use crate::symbols::Symbol;
use gibbous_bytecode::number::ArithOp;
use gibbous_bytecode::operation::BitOperator;

impl Parser<'_> {
    /// A statement that starts with a name.
    #[inline(never)]
    pub(super) fn statement_after_word(&mut self, word: Symbol, line: u32) -> Result {
        let is = |parser: &Self, spelling: &[u8]| **parser.code.symbols.text(word) == *spelling;
        if is(self, b"goto") && matches!(self.peek()?, Token::Name(_)) {
            self.goto_statement(line)
        } else if is(self, b"const") && matches!(self.peek()?, Token::Name(_) | Token::Function) {
            self.local_statement(Attribute::Const)
        } else if is(self, b"continue") && self.peek()?.ends_statements() {
            self.advance()?;
            let label = self.code.continue_label();
            self.code.goto(label, self.code.line)
        } else {
            self.call_or_assignment()
        }
    }

    /// `? a : b`, whose value takes the place of its condition.
    #[inline(never)]
    pub(super) fn conditional(&mut self, condition: &mut Expression) -> Result {
        self.advance()?;
        let to_second = self.code.condition(*condition)?;
        let awaits_colon = std::mem::replace(&mut self.awaits_colon, true);
        let mut first = self.rest_of_expression()?;
        self.awaits_colon = awaits_colon;
        let to_end = self.code.end_first_choice(&mut first, to_second)?;
        self.expect(Token::Colon)?;
        let mut second = self.rest_of_expression()?;
        self.code.end_choice(to_end, &mut second).map(|value| *condition = value)
    }

    /// The operator of a compound assignment that starts here. Nothing may come between it and its `=`.
    pub(super) fn compound_operator(&self) -> Option<BinaryOperator> {
        if self.at(Token::NotEqual) {
            return Some(BinaryOperator::Bits(BitOperator::Xor));
        }
        match binary_operator(self.token, self.code.dialect)?.0 {
            BinaryOperator::Arithmetic(ArithOp::Pow) => None,
            operator @ (BinaryOperator::Arithmetic(_) | BinaryOperator::Bits(_) | BinaryOperator::Concat) => {
                self.input.is_before(b'=').then_some(operator)
            }
            _ => None,
        }
    }

    /// The table and the key of `place` are evaluated once.
    #[inline(never)]
    pub(super) fn compound_assignment(&mut self, place: &Expression, operator: BinaryOperator) -> Result {
        if !self.accept(Token::NotEqual)? {
            self.advance()?;
            self.expect(Token::Assign)?;
        }
        let mut value = self.code.value_of_place(place);
        self.code.left_operand(operator, &mut value)?;
        let mut operand = self.expression()?;
        self.code.binary(operator, &mut value, &mut operand, self.code.line)?;
        self.code.store(place, &mut value)
    }
}
