//! Constant folding, and the identities by which a pure operation becomes a simpler one.

use gibbous_bytecode::number;

use crate::build::Builder;
use crate::ir::{Class, Op, ValueId, Width};
use crate::oracle::Referent;

/// The result of an operation on constants. One that has a single operand gets it twice. No NaN is folded, as its sign
/// could differ from the one that the processor gives.
fn fold(op: Op, left: u64, right: u64) -> Option<u64> {
    let (a, b, x, y) = (left as i64, right as i64, f64::from_bits(left), f64::from_bits(right));
    let float = |result: f64| (!result.is_nan()).then_some(result.to_bits());
    Some(match op {
        Op::Add => left.wrapping_add(right),
        Op::Subtract => left.wrapping_sub(right),
        Op::Multiply => left.wrapping_mul(right),
        Op::And => left & right,
        Op::Or => left | right,
        Op::Xor => left ^ right,
        Op::ShiftLeft => number::shift_left(a, b) as u64,
        Op::FloorDivide if b != 0 => number::integer_floor_divide(a, b) as u64,
        Op::Modulo if b != 0 => number::integer_modulo(a, b) as u64,
        Op::Minimum => a.min(b) as u64,
        Op::Maximum => a.max(b) as u64,
        Op::FloatAdd => float(x + y)?,
        Op::FloatSubtract => float(x - y)?,
        Op::FloatMultiply => float(x * y)?,
        Op::FloatDivide => float(x / y)?,
        Op::FloatNegate => float(-x)?,
        Op::IntegerToFloat => (a as f64).to_bits(),
        Op::FloatToBits | Op::BitsToFloat => left,
        Op::SignExtend(bits) => (a << (64 - bits) >> (64 - bits)) as u64,
        Op::Narrow(operation) => operation.on_32_bits(a, b as u32) as u64,
        Op::Wide(operation) => operation.on_64_bits(a, b as u32) as u64,
        Op::Compare(condition) => condition.holds(left, right).into(),
        _ => return None,
    })
}

impl Builder<'_> {
    /// What a pure operation can be replaced by, if anything.
    pub fn simplify(&mut self, op: Op, operands: &[ValueId]) -> Option<ValueId> {
        let (&first, &last) = (operands.first()?, operands.last()?);
        let (left, right) = (self.graph.constant(first), self.graph.constant(last));
        if let Some(bits) = left.zip(right).and_then(|(left, right)| fold(op, left, right)) {
            // An address that comes through unchanged, as from a shift by 0, is still an address.
            if left == Some(bits)
                && self.referent(first).is_some()
                && op.result_class() == Some(Class::Word)
                && !matches!(op, Op::Compare(_))
            {
                return Some(first);
            }
            let is_displacement = op == Op::Add || op == Op::Subtract && self.referent(last).is_none();
            return Some(if is_displacement {
                self.sum_of(bits, [first, last])
            } else {
                self.bits(bits, op.result_class()?)
            });
        }
        let inner = &self.graph[first];
        match (op, right, inner.op) {
            (Op::Add | Op::Or | Op::Xor | Op::ShiftLeft, Some(0), _) | (Op::Multiply | Op::FloorDivide, Some(1), _) => {
                Some(first)
            }
            (Op::And | Op::Multiply, Some(0), _) => Some(ValueId::ZERO),
            (Op::SignExtend(32), ..) if self.is_sign_extended(first) => Some(first),
            (Op::Subtract, Some(amount), _) => Some(self.add(first, (amount as i64).wrapping_neg())),
            (Op::Add, Some(amount), Op::Add) => {
                let (base, earlier) = (inner.operands[0], inner.operands[1]);
                let sum = self.sum_of(amount.wrapping_add(self.graph.constant(earlier)?), [earlier, last]);
                Some(self.emit(Op::Add, &[base, sum]))
            }
            (Op::Modulo, Some(divisor), _) if divisor.is_power_of_two() && divisor as i64 > 0 => {
                let mask = self.bits(divisor - 1, Class::Word);
                Some(self.emit(Op::And, &[first, mask]))
            }
            // Dividing by a power of two is multiplying by its reciprocal, exactly.
            (Op::FloatDivide, Some(divisor), _)
                if divisor << 12 == 0 && (1.0 / f64::from_bits(divisor)).is_normal() =>
            {
                let reciprocal = self.bits((1.0 / f64::from_bits(divisor)).to_bits(), Class::Float);
                Some(self.emit(Op::FloatMultiply, &[first, reciprocal]))
            }
            // Adding is the quicker way to double.
            (Op::FloatMultiply, ..) if right == Some(2f64.to_bits()) => Some(self.emit(Op::FloatAdd, &[first, first])),
            (Op::FloatMultiply, ..) if left == Some(2f64.to_bits()) => Some(self.emit(Op::FloatAdd, &[last, last])),
            (Op::FloatToBits, _, Op::BitsToFloat) | (Op::BitsToFloat, _, Op::FloatToBits) => Some(inner.operands[0]),
            _ => None,
        }
    }

    /// The constant that is the sum of two others. If either is an address, so is the sum.
    fn sum_of(&mut self, bits: u64, terms: [ValueId; 2]) -> ValueId {
        let is_address = terms.iter().any(|&term| matches!(self.graph[term].op, Op::Object(..)));
        if is_address { self.object(Referent::Address(bits)) } else { self.bits(bits, Class::Word) }
    }

    /// Whether a value plainly fits in 32 bits with its sign. An exclusive or of two such values does too, but extending
    /// it may spare extending both of them, so that is for `passes/widths.rs` to say.
    fn is_sign_extended(&self, value: ValueId) -> bool {
        let instruction = &self.graph[value];
        match instruction.op {
            Op::SignExtend(_) | Op::Narrow(_) => true,
            Op::Load(_, width, _) | Op::LoadImmutable(_, width) => !matches!(width, Width::Bits32 | Width::Bits64),
            Op::And => self.graph.constant(instruction.operands[1]).is_some_and(|mask| mask >> 31 == 0),
            _ => false,
        }
    }

    /// A value as the sum of another, which may be zero, and a constant.
    pub fn split_sum(&self, value: ValueId) -> (ValueId, i64) {
        match (self.graph[value].op, &self.graph[value].operands[..]) {
            (Op::Constant(bits) | Op::Object(_, _, bits), _) => (ValueId::ZERO, bits as i64),
            (Op::Add, &[base, amount]) => self.known_integer(amount).map_or((value, 0), |amount| (base, amount)),
            _ => (value, 0),
        }
    }
}
