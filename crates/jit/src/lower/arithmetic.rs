//! Arithmetic. Most operations are the macro-assembler's own; those with a rule of Lua or C in them are spelled out.

use gibbous_bytecode::number::doubles;
use gibbous_ffi::data::Truncation;
use gibbous_vm::call::ffi::BitOperation;
use gibbous_vm::value::Tag;

use super::Lowering;
use crate::ir::{Condition, Op};
use crate::masm::ShiftWidth::{self, Bits32, Bits64};
use crate::masm::{
    Division, Divisor, FloatOp, IntegerOp, Label, MacroAssembler, Operand, Register, RegisterSet, Shift, UnaryOp, near,
};

const LEAST_INTEGER: u64 = 1 << 63;

/// Division by a constant above 1, as a multiplication.
///
/// With `2^shift < value <= 2^(shift + 1)`, the reciprocal is `2^(64 + shift) / value` rounded up, which fits in 64
/// bits. Rounding adds less than `1 / value` to the quotient of a number below 2^63, so its integer part is exact.
fn constant_divisor(value: u64) -> Divisor {
    let shift = (value - 1).ilog2();
    let reciprocal = (1u128 << (64 + shift)).div_ceil(value.into()) as u64;
    Divisor::Constant { value, reciprocal, shift: shift as u8 }
}

/// These three give the macro-assembler's own form of an operation, if it has one.
pub(super) fn integer_op(op: Op) -> Option<IntegerOp> {
    Some(match op {
        Op::Add => IntegerOp::Add,
        Op::Subtract => IntegerOp::Subtract,
        Op::Multiply => IntegerOp::Multiply,
        Op::And => IntegerOp::And,
        Op::Or => IntegerOp::Or,
        Op::Xor => IntegerOp::Xor,
        Op::Minimum => IntegerOp::Minimum,
        Op::Maximum => IntegerOp::Maximum,
        _ => return None,
    })
}

pub(super) fn float_op(op: Op) -> Option<FloatOp> {
    Some(match op {
        Op::FloatAdd => FloatOp::Add,
        Op::FloatSubtract => FloatOp::Subtract,
        Op::FloatMultiply => FloatOp::Multiply,
        Op::FloatDivide => FloatOp::Divide,
        Op::FloatMinimum => FloatOp::Minimum,
        Op::FloatMaximum => FloatOp::Maximum,
        _ => return None,
    })
}

pub(super) fn unary_op(op: Op) -> Option<UnaryOp> {
    Some(match op {
        Op::SignExtend(bits) => UnaryOp::SignExtend(bits),
        Op::FloatNegate => UnaryOp::FloatNegate,
        Op::FloatAbsolute => UnaryOp::FloatAbsolute,
        Op::SquareRoot => UnaryOp::SquareRoot,
        Op::Floor => UnaryOp::Floor,
        Op::Ceiling => UnaryOp::Ceiling,
        Op::IntegerToFloat => UnaryOp::IntegerToFloat,
        Op::FloatToSingle => UnaryOp::FloatToSingle,
        Op::SingleToFloat => UnaryOp::SingleToFloat,
        Op::Truncate(Truncation::Signed) => UnaryOp::Truncate,
        _ => return None,
    })
}

impl<M: MacroAssembler> Lowering<'_, M> {
    pub(super) fn arithmetic(&mut self, op: Op, result: Register, operands: &[Operand], live: RegisterSet) {
        let (masm, left, right) = (&mut self.masm, operands[0], operands[operands.len() - 1]);
        if let Some(op) = integer_op(op) {
            return masm.integer(op, result, left, right);
        } else if let Some(op) = float_op(op) {
            return masm.float(op, result, left, right);
        } else if let Some(op) = unary_op(op) {
            return masm.unary(op, result, left);
        }
        match op {
            Op::FloatToBits | Op::BitsToFloat => masm.mov(result, left),
            Op::Compare(condition) => masm.set_if(condition, result, left, right),
            Op::Truncate(truncation) => self.truncate(truncation, result, left),
            // The result has no sign to extend.
            Op::Narrow(operation @ BitOperation::ShiftRight) if matches!(right, Operand::Immediate(1..32)) => {
                self.move_bits(operation, Bits32, result, left, right)
            }
            Op::Partial(operation) => self.move_bits(operation, Bits32, result, left, right),
            Op::Narrow(operation) => {
                self.move_bits(operation, Bits32, M::SCRATCH, left, right);
                self.masm.unary(UnaryOp::SignExtend(32), result, M::SCRATCH);
            }
            Op::Wide(operation) => self.move_bits(operation, Bits64, result, left, right),
            Op::ShiftLeft => self.shift_left(result, left, right),
            Op::FloorDivide => self.divide(Division::Quotient, result, left, right, live),
            Op::Modulo => self.divide(Division::Remainder, result, left, right, live),
            _ => unreachable!("{op:?} is not an instruction"),
        }
    }

    /// One factor is scaled so that the product overflows a word just when it would the integer form of a double.
    pub(super) fn guard_product(&mut self, left: Operand, right: Operand, checks_sign: bool, exit: Label) {
        const SCALE: u32 = 64 - doubles::INTEGER_BITS;
        if let Operand::Immediate(bits) = right {
            self.masm.multiply_checked(M::SCRATCH, left, (bits << SCALE).into(), exit);
        } else {
            self.masm.shift(Shift::Left, Bits64, M::SCRATCH, right, SCALE);
            self.masm.multiply_checked(M::SCRATCH, M::SCRATCH.into(), left, exit);
        }
        if checks_sign {
            let done = self.masm.label();
            let zero = self.defer(done, move |Self { masm, .. }| {
                masm.integer(IntegerOp::Or, M::SCRATCH, left, right);
                masm.branch(Condition::Less, M::SCRATCH, 0, exit);
            });
            self.masm.branch(Condition::Equal, M::SCRATCH, 0, zero);
            self.masm.bind(done);
        }
    }

    /// Floats are the common case: once a program mixes the forms, its results are floats.
    pub(super) fn number_to_float(&mut self, result: Register, tag: Operand, payload: Operand, exit: Label) {
        let done = self.masm.label();
        let convert = self.defer(done, move |Self { masm, .. }| {
            masm.branch(Condition::NotEqual, tag, Tag::Integer, exit);
            masm.mov(M::SCRATCH, payload);
            masm.unary(UnaryOp::IntegerToFloat, result, M::SCRATCH);
        });
        self.masm.branch(Condition::NotEqual, tag, Tag::Float, convert);
        self.masm.mov(result, payload);
        self.masm.bind(done);
    }

    /// Lua's `<<`. A negative count shifts right, and one of 64 or more either way gives 0.
    fn shift_left(&mut self, result: Register, value: Operand, count: Operand) {
        let masm = &mut self.masm;
        if let Operand::Immediate(count) = count {
            return match count as i64 {
                0..64 => masm.shift(Shift::Left, Bits64, result, value, count),
                -63..0 => masm.shift(Shift::Right, Bits64, result, value, count.wrapping_neg()),
                _ => masm.mov(result, 0),
            };
        }
        let (left, done) = (masm.label(), masm.label());
        masm.mov(M::COUNT, count);
        masm.mov(result, value);
        masm.branch(Condition::Below, M::COUNT, 64, near(left));
        masm.unary(UnaryOp::Negate, M::COUNT, M::COUNT);
        masm.shift(Shift::Right, Bits64, result, result, M::COUNT);
        masm.branch(Condition::Below, M::COUNT, 64, near(done));
        // Shifting this 0 is shorter than jumping over the shift.
        masm.mov(result, 0);
        masm.bind(left);
        masm.shift(Shift::Left, Bits64, result, result, M::COUNT);
        masm.bind(done);
    }

    /// C's conversion to a 64-bit integer of either signedness.
    fn truncate(&mut self, truncation: Truncation, result: Register, float: Operand) {
        let (source, done) = (self.masm.in_register(float, M::FLOAT_SCRATCH), self.masm.label());
        // A float from 2^63 up to 2^64 has the bits of that float less 2^64, which is negative and fits. For any other
        // float that comes here the difference is positive, or does not fit either, so the least integer stands.
        let wrap = self.defer(done, move |Self { masm, .. }| {
            masm.float(FloatOp::Subtract, M::FLOAT_SCRATCH, source.into(), 2f64.powi(64).to_bits().into());
            masm.unary(UnaryOp::Truncate, M::SCRATCH, M::FLOAT_SCRATCH);
            if truncation == Truncation::Either {
                masm.branch(Condition::GreaterOrEqual, M::SCRATCH, 0, done);
            }
            masm.mov(result, M::SCRATCH);
        });
        self.masm.unary(UnaryOp::Truncate, result, source);
        self.masm.branch(Condition::Equal, result, LEAST_INTEGER, wrap);
        self.masm.bind(done);
    }

    /// A shift, a rotation or the byte swap of the `bit` module.
    fn move_bits(
        &mut self,
        operation: BitOperation,
        width: ShiftWidth,
        result: Register,
        value: Operand,
        count: Operand,
    ) {
        let mut shift = |shift| self.masm.shift(shift, width, result, value, count);
        match operation {
            BitOperation::ShiftLeft => shift(Shift::Left),
            BitOperation::ShiftRight => shift(Shift::Right),
            BitOperation::ShiftRightSigned => shift(Shift::RightSigned),
            BitOperation::RotateLeft => shift(Shift::RotateLeft),
            BitOperation::RotateRight => shift(Shift::RotateRight),
            _ => self.masm.unary(UnaryOp::SwapBytes(width), result, value),
        }
    }

    /// Lua's `//` or `%`. The divisor is not zero.
    fn divide(&mut self, part: Division, result: Register, dividend: Operand, divisor: Operand, live: RegisterSet) {
        match divisor {
            Operand::Immediate(value @ 2..LEAST_INTEGER) if value.is_power_of_two() && part == Division::Quotient => {
                self.masm.shift(Shift::RightSigned, Bits64, result, dividend, value.trailing_zeros())
            }
            Operand::Immediate(value @ 2..LEAST_INTEGER) => {
                self.masm.divide(part, result, dividend, constant_divisor(value), live)
            }
            _ => self.masm.divide(part, result, dividend, Divisor::Any(divisor), live),
        }
    }
}
