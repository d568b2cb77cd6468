//! The `bit` module: 32 bits with signed results, or 64 where an operand is C data.

use gibbous_vm::call::ffi::BitOperation::{self, *};
use gibbous_vm::value::{Tag, TagSet};

use super::{Operand, or_decline};
use crate::build::{Builder, Built};
use crate::ir::{Class, Lua, Op, ValueId};

/// Adding this rounds a float, and leaves the integer in its low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

impl Builder<'_> {
    /// An operand's bits and, if it is C data, whether it is a `uint64_t`.
    fn bit_operand(&mut self, operand: Operand) -> Built<Option<(ValueId, Option<bool>)>> {
        if self.operand_tags(operand).contains(Tag::CData) {
            let is_c_data = self.operand_tags(operand) == TagSet::of(Tag::CData);
            let (number, is_unsigned) = or_decline!(if is_c_data { self.c_number(operand)? } else { None });
            return Ok(Some((self.truncate(number)?, Some(is_unsigned))));
        }
        let round = |builder: &mut Self, float| {
            let rounder = builder.bits(ROUNDER.to_bits(), Class::Float);
            let sum = builder.emit(Op::FloatAdd, &[float, rounder]);
            let bits = builder.emit(Op::FloatToBits, &[sum]);
            Ok(Lua::new(Tag::Integer, builder.add(bits, (ROUNDER.to_bits() as i64).wrapping_neg())))
        };
        let value = or_decline!(Some(operand.value).filter(|&value| self.may_be_number(value)));
        Ok(Some((self.on_number(value, |_, integer| Ok(Lua::new(Tag::Integer, integer)), round)?.payload, None)))
    }

    pub(super) fn bit_operation(&mut self, operation: BitOperation, arguments: &[Operand]) -> Built<Option<Lua>> {
        let mut operands = Vec::new();
        for &argument in arguments {
            operands.push(or_decline!(self.bit_operand(argument)?));
        }
        let all_ones = self.integer(-1);
        let (result, wide) = match (operation, &operands[..]) {
            (ToBit, &[(value, _), ..]) => (value, None),
            (Not, &[(value, wide), ..]) => (self.emit(Op::Xor, &[value, all_ones]), wide),
            (And | Or | Xor, &[first, ref others @ ..]) => {
                others.iter().fold(first, |(result, widest), &(value, wide)| {
                    let op = match operation {
                        And => Op::And,
                        Or => Op::Or,
                        _ => Op::Xor,
                    };
                    (self.emit(op, &[result, value]), widest.max(wide))
                })
            }
            (Swap, &[(value, None), ..]) => (self.emit(Op::Narrow(Swap), &[value, ValueId::ZERO]), None),
            (
                ShiftLeft | ShiftRight | ShiftRightSigned | RotateLeft | RotateRight,
                &[(value, None), (count, _), ..],
            ) => (self.emit(Op::Narrow(operation), &[value, count]), None),
            (ShiftLeft | ShiftRight | RotateLeft | RotateRight, &[(value, wide), (count, _), ..]) => {
                (self.wide_shift(operation, value, count), wide)
            }
            _ => return Ok(None),
        };
        Ok(Some(match wide {
            Some(is_unsigned) => self.wide_result(result, is_unsigned),
            None => Lua::new(Tag::Integer, self.emit(Op::SignExtend(32), &[result])),
        }))
    }

    fn wide_shift(&mut self, operation: BitOperation, value: ValueId, count: ValueId) -> ValueId {
        let count = self.extract(count, 0, 6, false);
        let is_left = matches!(operation, ShiftLeft | RotateLeft);
        let leftward = if is_left { count } else { self.emit(Op::Subtract, &[ValueId::ZERO, count]) };
        let shifted = self.emit(Op::ShiftLeft, &[value, leftward]);
        if matches!(operation, ShiftLeft | ShiftRight) {
            return shifted;
        }
        let back = self.add(leftward, if is_left { -64 } else { 64 });
        let wrapped = self.emit(Op::ShiftLeft, &[value, back]);
        self.emit(Op::Or, &[shifted, wrapped])
    }
}
