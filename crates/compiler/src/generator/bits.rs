//! The bit operators of a dialect that has only doubles.

use super::{Expression, Generator, Kind};
use crate::error::Result;
use gibbous_bytecode::OpCode;
use gibbous_bytecode::number::Number;
use gibbous_bytecode::operation::BitOperator;

fn folded(op: BitOperator, left: &Expression, right: &Expression) -> Option<Expression> {
    Some(Expression::number(Number::Integer(op.on_numbers(left.as_number()?, right.as_number()?).into())))
}

impl Generator {
    pub(super) fn complement(&mut self, operand: &mut Expression) -> Result {
        if let Some(result) = folded(BitOperator::Not, operand, operand) {
            *operand = result;
            return Ok(());
        }
        let register = self.place_anywhere(operand)?;
        self.release_register(register);
        operand.kind = Kind::Unplaced(self.emit(OpCode::BitNot, 0, register, 0));
        Ok(())
    }

    /// Leaves the result in `left`.
    pub(super) fn bit_operation(&mut self, op: BitOperator, left: &mut Expression, right: &mut Expression) -> Result {
        if let Some(result) = folded(op, left, right) {
            *left = result;
            return Ok(());
        }
        if left.as_number().is_some() {
            self.place_anywhere(right)?;
            if op.commutes() {
                std::mem::swap(left, right);
            }
        }
        let (operand, is_constant) = match right.as_number() {
            Some(_) => self.register_or_constant(right)?,
            None => (self.place_anywhere(right)?, false),
        };
        let register = self.place_anywhere(left)?;
        self.release(left);
        self.release(right);
        left.kind = Kind::Unplaced(self.emit_with_k(op.opcode(), 0, register, operand, is_constant));
        Ok(())
    }
}
