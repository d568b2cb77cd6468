//! Unary and binary operators: constant folding, and the choice among register, constant and immediate forms.

use super::constants::Literal;
use super::{Expression, Generator, Kind};
use crate::error::Result;
use gibbous_bytecode::number::{ArithOp, Number, Numbers, doubles, float_to_integer};
use gibbous_bytecode::operation::BitOperator;
use gibbous_bytecode::{Instruction, OpCode};
use std::mem::swap;

#[derive(Clone, Copy)]
pub enum UnaryOperator {
    Minus,
    BitwiseNot,
    Length,
    Not,
}

#[derive(Clone, Copy)]
pub enum BinaryOperator {
    Arithmetic(ArithOp),
    Bits(BitOperator),
    Concat,
    Equality {
        is_equal: bool,
    },
    /// `a > b` is compiled as `b < a`.
    Order {
        is_reversed: bool,
        or_equal: bool,
    },
    And,
    Or,
    /// `a ?? b`
    Coalesce,
}

/// An arithmetic instruction with its `MmBin`, all but the register operand that they share.
struct Form {
    opcode: OpCode,
    operand: u8,
    fallback: OpCode,
    /// The operand as the program wrote it, which a metamethod must see.
    written_operand: u8,
    /// Whether the program wrote the operand on the left.
    is_swapped: bool,
}

impl Form {
    fn new(opcode: OpCode, operand: u8, fallback: OpCode, is_swapped: bool) -> Self {
        Self { opcode, operand, fallback, written_operand: operand, is_swapped }
    }
}

/// The `sB` or `sC` field for a value, if it fits.
fn biased(value: i64) -> Option<u8> {
    u8::try_from(value.checked_add(Instruction::BYTE_BIAS.into())?).ok()
}

fn integer_immediate(expression: &Expression) -> Option<u8> {
    biased(expression.as_integer()?)
}

/// A comparison's immediate may also be a whole float.
fn number_immediate(expression: &Expression) -> Option<u8> {
    biased(expression.as_number()?.to_integer()?)
}

/// The C operand of a comparison. Only the immediate forms read it, but `luac` sets it for any whole float.
fn is_whole_float(expression: &Expression) -> bool {
    matches!(expression.kind, Kind::Literal(Literal::Float(value)) if float_to_integer(value).is_some())
}

/// `x - 1` is `x + -1`, and `x << 1` is `x >> -1`.
fn negated_form(opcode: OpCode, right: &Expression) -> Option<Form> {
    let written_operand = integer_immediate(right)?;
    Some(Form { written_operand, ..Form::new(opcode, biased(-right.as_integer()?)?, OpCode::MmBinI, false) })
}

/// The opcode for `op` in the family that starts with `add`.
fn in_family(add: OpCode, op: ArithOp) -> OpCode {
    OpCode::ALL[add as usize + op as usize]
}

/// Errors are left for run time, and so are NaN and the two zeros, which a table of constants cannot tell apart. Where
/// there are only doubles, the positive zero and a division by zero are folded too.
fn fold(numbers: Numbers, op: ArithOp, left: Number, right: Number) -> Option<Literal> {
    let is_wary = numbers != Numbers::Doubles;
    if is_wary && matches!(op, ArithOp::Div | ArithOp::IDiv | ArithOp::Mod) && right.to_float() == 0.0 {
        return None;
    }
    match numbers.arith(op, left, right).ok()? {
        Number::Float(value) if value.is_nan() || value == 0.0 && (is_wary || value.is_sign_negative()) => None,
        // As in `x % 2^32`.
        Number::Float(value) if numbers == Numbers::Doubles && op == ArithOp::Pow => {
            Some(doubles::narrowest(value).into())
        }
        result => Some(result.into()),
    }
}

impl Generator {
    pub fn unary(&mut self, operator: UnaryOperator, operand: &mut Expression, line: u32) -> Result {
        self.read(operand);
        let opcode = match operator {
            UnaryOperator::Not => return self.logical_not(operand),
            UnaryOperator::Minus => match operand.kind {
                Kind::CData(index) if !operand.has_exits() => {
                    self.negate_c_data(index);
                    return Ok(());
                }
                _ => OpCode::Unm,
            },
            UnaryOperator::BitwiseNot if self.dialect.syntax.has_narrow_bit_operators => {
                return self.complement(operand);
            }
            UnaryOperator::BitwiseNot => OpCode::BNot,
            UnaryOperator::Length => OpCode::Len,
        };
        if let Some(result) = opcode
            .arith_op()
            .zip(operand.as_number())
            .and_then(|(op, value)| fold(self.dialect.numbers, op, value, value))
        {
            operand.kind = Kind::Literal(result);
            return Ok(());
        }
        let register = self.place_anywhere(operand)?;
        self.release_register(register);
        operand.kind = Kind::Unplaced(self.emit(opcode, 0, register, 0));
        self.set_last_line(line);
        Ok(())
    }

    /// Evaluates the left operand before the right one's code starts, unless it may fold or become an immediate.
    pub fn left_operand(&mut self, operator: BinaryOperator, left: &mut Expression) -> Result {
        self.read(left);
        match operator {
            BinaryOperator::And => _ = self.exit_when(left, false)?,
            BinaryOperator::Or => _ = self.exit_when(left, true)?,
            BinaryOperator::Coalesce => self.begin_coalescing(left)?,
            BinaryOperator::Concat => _ = self.push_listed(left)?,
            BinaryOperator::Arithmetic(_) | BinaryOperator::Bits(_) | BinaryOperator::Equality { .. }
                if left.as_number().is_some() => {}
            BinaryOperator::Order { .. } if number_immediate(left).is_some() => {}
            BinaryOperator::Equality { .. } => _ = self.register_or_constant(left)?,
            BinaryOperator::Arithmetic(_) | BinaryOperator::Bits(_) | BinaryOperator::Order { .. } => {
                _ = self.place_anywhere(left)?
            }
        }
        Ok(())
    }

    /// Leaves the result in `left`.
    #[inline(never)]
    pub fn binary(
        &mut self,
        operator: BinaryOperator,
        left: &mut Expression,
        right: &mut Expression,
        line: u32,
    ) -> Result {
        self.read(right);
        match operator {
            BinaryOperator::And | BinaryOperator::Or => {
                left.kind = right.kind;
                left.true_exits = self.join(left.true_exits, right.true_exits)?;
                left.false_exits = self.join(left.false_exits, right.false_exits)?;
                Ok(())
            }
            BinaryOperator::Coalesce => self.end_choice(left.true_exits, right).map(|value| *left = value),
            BinaryOperator::Bits(op) => self.bit_operation(op, left, right),
            BinaryOperator::Concat => self.concat(right, line),
            BinaryOperator::Arithmetic(op) => self.arithmetic(op, left, right, line),
            BinaryOperator::Equality { is_equal } => self.equality(left, right, is_equal),
            BinaryOperator::Order { is_reversed, or_equal } => {
                if is_reversed {
                    swap(left, right);
                }
                self.order(left, right, or_equal)
            }
        }
    }

    /// The operator associates to the right, so a chain grows one instruction leftward.
    fn concat(&mut self, right: &mut Expression, line: u32) -> Result {
        let last = self.push_listed(right)?;
        if let Some(chain) = self.mergeable(OpCode::Concat) {
            self.edit(self.pc() - 1, |_| chain.with_a(last - 1).with_b(chain.b() as u8 + 1));
        } else {
            self.emit(OpCode::Concat, last - 1, 2, 0);
            self.set_last_line(line);
        }
        self.release_register(last);
        Ok(())
    }

    fn arithmetic(&mut self, op: ArithOp, left: &mut Expression, right: &mut Expression, line: u32) -> Result {
        if let Some(result) = left
            .as_number()
            .zip(right.as_number())
            .and_then(|(left, right)| fold(self.dialect.numbers, op, left, right))
        {
            left.kind = Kind::Literal(result);
            return Ok(());
        }
        let form = match self.literal_form(op, left, right)? {
            Some(form) => form,
            None => Form::new(in_family(OpCode::Add, op), self.place_anywhere(right)?, OpCode::MmBin, false),
        };
        if form.is_swapped {
            swap(left, right);
        }
        let register = self.place_anywhere(left)?;
        self.release(left);
        self.release(right);
        left.kind = Kind::Unplaced(self.emit(form.opcode, 0, register, form.operand));
        self.set_last_line(line);
        self.emit_with_k(form.fallback, register, form.written_operand, op.event(), form.is_swapped);
        self.set_last_line(line);
        Ok(())
    }

    /// A form that takes one of the operands as an immediate or a constant.
    fn literal_form(&mut self, op: ArithOp, left: &mut Expression, right: &mut Expression) -> Result<Option<Form>> {
        let immediate = |opcode, operand: &Expression, is_swapped| {
            Some(Form::new(opcode, integer_immediate(operand)?, OpCode::MmBinI, is_swapped))
        };
        let is_suitable = |operand: &Expression| {
            if op.is_bitwise() { operand.as_integer().is_some() } else { operand.as_number().is_some() }
        };
        let is_swapped = match op {
            ArithOp::Shl => {
                return Ok(immediate(OpCode::ShlI, left, true).or_else(|| negated_form(OpCode::ShrI, right)));
            }
            ArithOp::Shr => return Ok(immediate(OpCode::ShrI, right, false)),
            ArithOp::Add | ArithOp::Mul | ArithOp::BAnd | ArithOp::BOr | ArithOp::BXor => is_suitable(left),
            _ => false,
        };
        let operand = if is_swapped { left } else { right };
        let form = match op {
            ArithOp::Add => immediate(OpCode::AddI, operand, is_swapped),
            // With only doubles, `x - 0` is not `x + 0`: they differ where `x` is negative zero.
            ArithOp::Sub if self.dialect.numbers == Numbers::Doubles && operand.as_integer() == Some(0) => None,
            ArithOp::Sub => negated_form(OpCode::AddI, operand),
            _ => None,
        };
        if form.is_some() || !is_suitable(operand) {
            return Ok(form);
        }
        let index = self.constant_operand(operand)?;
        Ok(index.map(|index| Form::new(in_family(OpCode::AddK, op), index, OpCode::MmBinK, is_swapped)))
    }

    fn equality(&mut self, left: &mut Expression, right: &mut Expression, is_equal: bool) -> Result {
        if !matches!(left.kind, Kind::Register(_)) {
            swap(left, right);
        }
        let register = self.place_anywhere(left)?;
        let is_float = is_whole_float(right);
        let (opcode, operand) = match number_immediate(right) {
            Some(immediate) => (OpCode::EqI, immediate),
            None => match self.register_or_constant(right)? {
                (index, true) => (OpCode::EqK, index),
                (register, false) => (OpCode::Eq, register),
            },
        };
        self.compare(Instruction::from_abc(opcode, register, operand, is_float.into()).with_k(is_equal), left, right);
        Ok(())
    }

    fn order(&mut self, left: &mut Expression, right: &mut Expression, or_equal: bool) -> Result {
        let [plain, below, above] =
            if or_equal { [OpCode::Le, OpCode::LeI, OpCode::GeI] } else { [OpCode::Lt, OpCode::LtI, OpCode::GtI] };
        let is_float = is_whole_float(right) || number_immediate(right).is_none() && is_whole_float(left);
        let (opcode, register, operand) = match (number_immediate(left), number_immediate(right)) {
            (_, Some(immediate)) => (below, self.place_anywhere(left)?, immediate),
            (Some(immediate), None) => (above, self.place_anywhere(right)?, immediate),
            (None, None) => (plain, self.place_anywhere(left)?, self.place_anywhere(right)?),
        };
        self.compare(Instruction::from_abc(opcode, register, operand, is_float.into()).with_k(true), left, right);
        Ok(())
    }

    fn compare(&mut self, test: Instruction, left: &mut Expression, right: &Expression) {
        self.release(left);
        self.release(right);
        self.append(test);
        left.kind = Kind::Comparison(self.jump().0);
    }
}
