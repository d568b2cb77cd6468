//! The grammar of expressions, with operators parsed by precedence climbing.

use super::Parser;
use crate::error::{Error, Result};
use crate::generator::{Attribute, BinaryOperator, Constructor, Expression, Register, ResultCount, UnaryOperator};
use crate::lexer::Token;
use crate::symbols::Symbol;
use gibbous_bytecode::Constant;
use gibbous_bytecode::number::{ArithOp, Number};

/// From loosest to tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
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

fn binary_operator(token: Token) -> Option<(BinaryOperator, Precedence)> {
    use BinaryOperator::{Arithmetic, Equality, Order};
    Some(match token {
        Token::Or => (BinaryOperator::Or, Precedence::Or),
        Token::And => (BinaryOperator::And, Precedence::And),
        Token::Equal => (Equality { is_equal: true }, Precedence::Comparison),
        Token::NotEqual => (Equality { is_equal: false }, Precedence::Comparison),
        Token::Less => (Order { is_reversed: false, or_equal: false }, Precedence::Comparison),
        Token::LessEqual => (Order { is_reversed: false, or_equal: true }, Precedence::Comparison),
        Token::Greater => (Order { is_reversed: true, or_equal: false }, Precedence::Comparison),
        Token::GreaterEqual => (Order { is_reversed: true, or_equal: true }, Precedence::Comparison),
        Token::Bar => (Arithmetic(ArithOp::BOr), Precedence::BitwiseOr),
        Token::Tilde => (Arithmetic(ArithOp::BXor), Precedence::BitwiseXor),
        Token::Ampersand => (Arithmetic(ArithOp::BAnd), Precedence::BitwiseAnd),
        Token::ShiftLeft => (Arithmetic(ArithOp::Shl), Precedence::Shift),
        Token::ShiftRight => (Arithmetic(ArithOp::Shr), Precedence::Shift),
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
        Token::Not => UnaryOperator::Not,
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expression> {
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
            self.code.push(&mut last)?;
            count += 1;
        }
    }

    fn operators_tighter_than(&mut self, floor: Precedence) -> Result<Expression> {
        self.descend()?;
        let mut left = match unary_operator(self.token) {
            Some(operator) => self.unary_operation(operator)?,
            None => self.operand()?,
        };
        while let Some((operator, precedence)) = binary_operator(self.token).filter(|found| found.1 > floor) {
            let line = self.line();
            self.advance()?;
            self.code.left_operand(operator, &mut left)?;
            // `..` and `^` associate to the right, so their right side takes in operators of their own level.
            let mut right = self.operators_tighter_than(match precedence {
                Precedence::Concat => Precedence::Shift,
                Precedence::Power => Precedence::Unary,
                _ => precedence,
            })?;
            self.code.binary(operator, &mut left, &mut right, line)?;
        }
        self.nesting -= 1;
        Ok(left)
    }

    fn unary_operation(&mut self, operator: UnaryOperator) -> Result<Expression> {
        let line = self.line();
        self.advance()?;
        let mut operand = self.operators_tighter_than(Precedence::Unary)?;
        self.code.unary(operator, &mut operand, line)?;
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
            _ => return self.suffixed_expression(),
        };
        self.advance()?;
        Ok(operand)
    }

    /// A name or a parenthesised expression, followed by any indexing and calls.
    pub(super) fn suffixed_expression(&mut self) -> Result<Expression> {
        let mut expression = match self.token {
            Token::Name(_) => self.variable()?,
            Token::OpenParenthesis => self.parenthesised()?,
            _ => return Err(Error::syntax("unexpected symbol")),
        };
        loop {
            match self.token {
                Token::Dot => self.field(&mut expression)?,
                Token::OpenBracket => {
                    self.code.table_operand(&mut expression)?;
                    let mut key = self.bracketed_key()?;
                    self.code.index(&mut expression, &mut key)?;
                }
                Token::Colon => {
                    self.advance()?;
                    let name = self.name()?;
                    let function = self.code.method(&mut expression, name)?;
                    expression = self.arguments(function)?;
                }
                Token::OpenParenthesis | Token::OpenBrace | Token::String(_) => {
                    let function = self.code.push(&mut expression)?;
                    expression = self.arguments(function)?;
                }
                _ => return Ok(expression),
            }
        }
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

    fn bracketed_key(&mut self) -> Result<Expression> {
        self.advance()?;
        let mut key = self.expression()?;
        self.code.key_operand(&mut key)?;
        self.expect(Token::CloseBracket)?;
        Ok(key)
    }

    fn arguments(&mut self, function: Register) -> Result<Expression> {
        let line = self.line();
        let last = match self.token {
            Token::String(value) => self.advance().map(|()| Some(Expression::string(value)))?,
            Token::OpenBrace => Some(self.constructor()?),
            Token::OpenParenthesis => {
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

    #[inline(never)]
    fn constructor(&mut self) -> Result<Expression> {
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
            self.bracketed_key()?
        } else if matches!(self.token, Token::Name(_)) && self.peek()? == Token::Assign {
            Expression::string(self.name()?)
        } else {
            return self.expression().map(|item| constructor.add_item(item));
        };
        self.expect(Token::Assign)?;
        let mut field = constructor.table();
        self.code.index(&mut field, &mut key)?;
        let mut value = self.expression()?;
        self.code.store_field(constructor, &field, &mut value)
    }

    /// Everything from the parameters to `end`, of a function defined on `line`.
    #[inline(never)]
    pub(super) fn function_body(&mut self, is_method: bool, line: u32) -> Result<Expression> {
        self.code.begin_function(line)?;
        self.parameters(is_method)?;
        self.statements()?;
        let last_line = self.line();
        self.expect_closing(Token::End, Token::Function, line)?;
        self.code.end_function(last_line)
    }

    fn parameters(&mut self, is_method: bool) -> Result {
        self.expect(Token::OpenParenthesis)?;
        if is_method {
            self.code.declare(Symbol::SELF)?;
        }
        let (mut has_more, mut is_vararg) = (!self.at(Token::CloseParenthesis), false);
        while has_more {
            match self.token {
                Token::Name(_) => self.declare_name()?,
                Token::Ellipsis => is_vararg = self.vararg_parameter().map(|()| true)?,
                _ => return Err(Error::syntax("<name> or '...' expected")),
            }
            has_more = !is_vararg && self.accept(Token::Comma)?;
        }
        self.code.end_parameters(is_vararg)?;
        self.expect(Token::CloseParenthesis)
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
