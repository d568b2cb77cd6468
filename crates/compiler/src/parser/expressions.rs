//! The grammar of expressions, with operators parsed by precedence climbing.

use super::Parser;
use crate::error::Result;
use crate::generator::{BinaryOperator, Constructor, Expression, UnaryOperator};
use crate::lexer::Token;
use gibbous_bytecode::number::{ArithOp, Number};
use gibbous_bytecode::operation::BitOperator;
use gibbous_bytecode::{Constant, Dialect};

/// From loosest to tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    None,
    Or,
    And,
    Comparison,
    BitwiseOr,
    BitwiseXor,
    BitwiseAnd,
    Shift,
    Concat,
    Sum,
    Product,
    Unary,
    Power,
}

pub fn binary_operator(token: Token, dialect: Dialect) -> Option<(BinaryOperator, Precedence)> {
    use BinaryOperator::{Arithmetic, Bits, Equality, Order};
    let bitwise = |wide, narrow| if dialect.syntax.has_narrow_bit_operators { Bits(narrow) } else { Arithmetic(wide) };
    Some(match token {
        Token::DoubleQuestion => (BinaryOperator::Coalesce, Precedence::Or),
        Token::Or | Token::DoubleBar => (BinaryOperator::Or, Precedence::Or),
        Token::And | Token::DoubleAmpersand => (BinaryOperator::And, Precedence::And),
        Token::Equal => (Equality { is_equal: true }, Precedence::Comparison),
        Token::NotEqual | Token::BangEqual => (Equality { is_equal: false }, Precedence::Comparison),
        Token::Less => (Order { is_reversed: false, or_equal: false }, Precedence::Comparison),
        Token::LessEqual => (Order { is_reversed: false, or_equal: true }, Precedence::Comparison),
        Token::Greater => (Order { is_reversed: true, or_equal: false }, Precedence::Comparison),
        Token::GreaterEqual => (Order { is_reversed: true, or_equal: true }, Precedence::Comparison),
        Token::Bar => (bitwise(ArithOp::BOr, BitOperator::Or), Precedence::BitwiseOr),
        Token::Tilde => (bitwise(ArithOp::BXor, BitOperator::Xor), Precedence::BitwiseXor),
        Token::Ampersand => (bitwise(ArithOp::BAnd, BitOperator::And), Precedence::BitwiseAnd),
        Token::ShiftLeft => (bitwise(ArithOp::Shl, BitOperator::ShiftLeft), Precedence::Shift),
        Token::ShiftRight => (bitwise(ArithOp::Shr, BitOperator::ShiftRight), Precedence::Shift),
        Token::ShiftRightSigned => (Bits(BitOperator::ShiftRightSigned), Precedence::Shift),
        Token::Concat => (BinaryOperator::Concat, Precedence::Concat),
        Token::Plus => (Arithmetic(ArithOp::Add), Precedence::Sum),
        Token::Minus => (Arithmetic(ArithOp::Sub), Precedence::Sum),
        Token::Star => (Arithmetic(ArithOp::Mul), Precedence::Product),
        Token::Slash => (Arithmetic(ArithOp::Div), Precedence::Product),
        Token::DoubleSlash => (Arithmetic(ArithOp::IDiv), Precedence::Product),
        Token::Percent => (Arithmetic(ArithOp::Mod), Precedence::Product),
        Token::Caret => (Arithmetic(ArithOp::Pow), Precedence::Power),
        _ => return None,
    })
}

fn unary_operator(token: Token) -> Option<UnaryOperator> {
    Some(match token {
        Token::Minus => UnaryOperator::Minus,
        Token::Tilde => UnaryOperator::BitwiseNot,
        Token::Hash => UnaryOperator::Length,
        Token::Not | Token::Bang => UnaryOperator::Not,
        _ => return None,
    })
}

impl Parser<'_> {
    /// An expression that has its own delimiters, so that a `:` in it belongs to no `?` outside.
    #[inline]
    pub(super) fn expression(&mut self) -> Result<Expression> {
        let awaits_colon = std::mem::take(&mut self.awaits_colon);
        let expression = self.rest_of_expression();
        self.awaits_colon = awaits_colon;
        expression
    }

    /// An expression that ends where the one around it does.
    #[inline]
    pub(super) fn rest_of_expression(&mut self) -> Result<Expression> {
        self.operators_tighter_than(Precedence::None)
    }

    /// Pushes all but the last expression of a list, and returns the list's length and that one.
    pub(super) fn expression_list(&mut self) -> Result<(usize, Expression)> {
        let mut count = 1;
        loop {
            let mut last = self.expression()?;
            if !self.accept(Token::Comma)? {
                return Ok((count, last));
            }
            self.code.push_listed(&mut last)?;
            count += 1;
        }
    }

    fn operators_tighter_than(&mut self, floor: Precedence) -> Result<Expression> {
        self.descend()?;
        let mut left = match unary_operator(self.token) {
            Some(operator) => self.unary_operation(operator)?,
            None => self.operand()?,
        };
        while let Some((operator, precedence)) =
            binary_operator(self.token, self.code.dialect).filter(|found| found.1 > floor)
        {
            let line = self.line();
            self.advance()?;
            self.code.left_operand(operator, &mut left)?;
            // `..` and `^` associate to the right, so their right side takes in operators of their own level.
            let mut right = self.operators_tighter_than(match precedence {
                Precedence::Concat => Precedence::Shift,
                Precedence::Power => Precedence::Unary,
                _ => precedence,
            })?;
            self.code.binary(operator, &mut left, &mut right, self.line_of_operator(line))?;
        }
        if self.at(Token::Question) && floor == Precedence::None {
            self.conditional(&mut left)?;
        }
        self.nesting -= 1;
        Ok(left)
    }

    fn unary_operation(&mut self, operator: UnaryOperator) -> Result<Expression> {
        let line = self.line();
        self.advance()?;
        let mut operand = self.operators_tighter_than(Precedence::Unary)?;
        self.code.unary(operator, &mut operand, self.line_of_operator(line))?;
        Ok(operand)
    }

    fn operand(&mut self) -> Result<Expression> {
        let operand = match self.token {
            Token::Nil => Expression::nil(),
            Token::True => Expression::boolean(true),
            Token::False => Expression::boolean(false),
            Token::Integer(value) => Expression::number(Number::Integer(value)),
            Token::Float(value) => Expression::number(Number::Float(value)),
            Token::Signed(value) => self.code.c_data(Constant::Signed(value))?,
            Token::Unsigned(value) => self.code.c_data(Constant::Unsigned(value))?,
            Token::Imaginary(value) => self.code.c_data(Constant::Imaginary(value))?,
            Token::String(value) => Expression::string(value),
            Token::Ellipsis => self.code.vararg()?,
            Token::OpenBrace => return self.constructor(),
            Token::Function => {
                self.advance()?;
                return self.function_body(false, self.line());
            }
            Token::Bar | Token::DoubleBar if self.code.dialect.syntax.has_extensions => {
                return self.short_function(None, self.line());
            }
            Token::Name(name) => {
                self.advance()?;
                if self.at(Token::Arrow) {
                    return self.short_function(Some(name), self.code.line);
                }
                return self.code.variable(name).and_then(|variable| self.with_suffixes(variable));
            }
            _ => return self.prefix().and_then(|prefix| self.with_suffixes(prefix)),
        };
        self.advance()?;
        Ok(operand)
    }

    #[inline(never)]
    pub(super) fn constructor(&mut self) -> Result<Expression> {
        let line = self.line();
        let mut constructor = self.code.begin_constructor()?;
        self.advance()?;
        while !self.at(Token::CloseBrace) {
            self.code.begin_entry(&mut constructor)?;
            self.constructor_entry(&mut constructor)?;
            if !self.accept(Token::Comma)? && !self.accept(Token::Semicolon)? {
                break;
            }
        }
        self.expect_closing(Token::CloseBrace, Token::OpenBrace, line)?;
        self.code.end_constructor(&mut constructor)?;
        Ok(constructor.table())
    }

    fn constructor_entry(&mut self, constructor: &mut Constructor) -> Result {
        let mut key = if self.at(Token::OpenBracket) {
            self.code.begin_bracketed_key(constructor);
            self.bracketed_key()?
        } else if matches!(self.token, Token::Name(_)) && self.peek()? == Token::Assign {
            Expression::string(self.name()?)
        } else {
            return self.expression().and_then(|item| self.code.add_item(constructor, item));
        };
        self.expect(Token::Assign)?;
        self.code.begin_field(constructor, &mut key)?;
        let mut value = self.expression()?;
        self.code.store_field(constructor, &key, &mut value)
    }
}
