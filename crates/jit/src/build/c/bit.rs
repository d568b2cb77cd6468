//! The `bit` module: 32 bits with signed results, or 64 where an operand is C data.

use gibbous_vm::call::ffi::BitOperation::{self, *};
use gibbous_vm::value::{Tag, TagSet};

use super::{Operand, or_decline};
use crate::build::{Builder, Built};
use crate::ir::{Class, Lua, Op, ValueId};

/// Adding this rounds a float, and leaves the integer in its low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// None for a Lua number. For C data, whether it is a `uint64_t`.
type Wideness = Option<bool>;

impl Builder<'_> {
    fn bit_operand(&mut self, operand: Operand) -> Built<Option<(Lua, Wideness)>> {
        if !self.operand_tags(operand).contains(Tag::CData) {
            let value = or_decline!(Some(operand.value).filter(|&value| self.may_be_number(value)));
            return Ok(Some((self.speculate(value, self.operand_tags(operand))?, None)));
        }
        let is_c_data = self.operand_tags(operand) == TagSet::of(Tag::CData);
        let (number, is_unsigned) = or_decline!(if is_c_data { self.c_number(operand)? } else { None });
        Ok(Some((number, Some(is_unsigned))))
    }

    /// The bits of a number: truncated as for C if it is wide, and otherwise rounded.
    fn bits_of(&mut self, (number, wideness): (Lua, Wideness)) -> Built<ValueId> {
        if let Some(is_unsigned) = wideness {
            return self.truncate(number, is_unsigned);
        }
        let round = |builder: &mut Self, float| {
            let rounder = builder.bits(ROUNDER.to_bits(), Class::Float);
            let sum = builder.emit(Op::FloatAdd, &[float, rounder]);
            let bits = builder.emit(Op::FloatToBits, &[sum]);
            Ok(Lua::new(Tag::Integer, builder.add(bits, (ROUNDER.to_bits() as i64).wrapping_neg())))
        };
        // The integer form is never so large that rounding would change its bits.
        Ok(self.on_number(number, |_, integer| Ok(Lua::new(Tag::Integer, integer)), round)?.payload)
    }

    pub(super) fn bit_operation(&mut self, operation: BitOperation, arguments: &[Operand]) -> Built<Option<Lua>> {
        let (is_fold, is_unary) = (matches!(operation, And | Or | Xor), matches!(operation, ToBit | Not | Swap));
        let count = if is_fold { arguments.len().max(1) } else { 2 - usize::from(is_unary) };
        let mut numbers = Vec::new();
        for &argument in or_decline!(arguments.get(..count)) {
            numbers.push(or_decline!(self.bit_operand(argument)?));
        }
        let wideness = match operation {
            ToBit => None,
            _ if is_fold => numbers.iter().filter_map(|number| number.1).max(),
            _ => numbers[0].1,
        };
        if is_fold && self.c_facts().boxes_wide_integers {
            numbers.iter_mut().for_each(|number| number.1 = wideness);
        }
        let words = numbers.into_iter().map(|number| self.bits_of(number)).collect::<Built<Vec<_>>>()?;
        let mut fold =
            |op, first, others: &[ValueId]| others.iter().fold(first, |sum, &word| self.emit(op, &[sum, word]));
        let result = match operation {
            ToBit => words[0],
            And => fold(Op::And, words[0], &words[1..]),
            Or => fold(Op::Or, words[0], &words[1..]),
            Xor => fold(Op::Xor, words[0], &words[1..]),
            Not => {
                let all_ones = self.integer(-1);
                self.emit(Op::Xor, &[words[0], all_ones])
            }
            _ => {
                let op = if wideness.is_some() { Op::Wide(operation) } else { Op::Narrow(operation) };
                self.emit(op, &[words[0], words.get(1).copied().unwrap_or(ValueId::ZERO)])
            }
        };
        Ok(Some(match wideness {
            Some(is_unsigned) => self.wide_result(result, is_unsigned),
            None => Lua::new(Tag::Integer, self.emit(Op::SignExtend(32), &[result])),
        }))
    }
}
