//! The least and the greatest value that a word can have, and what each operation makes of those.

use gibbous_bytecode::number::doubles::LARGEST_INTEGER;
use gibbous_vm::call::ffi::BitOperation;

use super::{Op, Width};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Interval(pub i64, pub i64);

impl Interval {
    pub const WORD: Interval = Interval(i64::MIN, i64::MAX);
    /// Of a value that no path has been found to give yet.
    pub const EMPTY: Interval = Interval(i64::MAX, i64::MIN);
    pub const SIGNED_32: Interval = Interval::signed(32);
    pub const INTEGER_FORM: Interval = Interval(!LARGEST_INTEGER, LARGEST_INTEGER);

    pub const fn signed(bits: u32) -> Interval {
        Interval(i64::MIN >> (64 - bits), i64::MAX >> (64 - bits))
    }

    pub const fn unsigned(bits: u32) -> Interval {
        Interval(0, i64::MAX >> (63 - bits))
    }

    pub fn is_within(self, other: Interval) -> bool {
        other.0 <= self.0 && self.1 <= other.1
    }

    pub fn has(self, value: i64) -> bool {
        (self.0..=self.1).contains(&value)
    }

    pub fn intersection(self, other: Interval) -> Interval {
        Interval(self.0.max(other.0), self.1.min(other.1))
    }

    pub fn hull(self, other: Interval) -> Interval {
        Interval(self.0.min(other.0), self.1.max(other.1))
    }

    /// The bits that its widest value takes, with the sign.
    pub fn bits(self) -> u32 {
        65 - (!self.0).max(self.1).max(0).leading_zeros()
    }

    /// The results at the four corners. Any word, if one of those wraps around.
    fn combine(self, other: Interval, operation: fn(i64, i64) -> Option<i64>) -> Interval {
        let corners = [(self.0, other.0), (self.0, other.1), (self.1, other.0), (self.1, other.1)];
        let hull = |all: Interval, (left, right)| operation(left, right).map(|own| all.hull(Interval(own, own)));
        corners.into_iter().try_fold(Interval::EMPTY, hull).unwrap_or(Interval::WORD)
    }

    pub fn of_width(width: Width) -> Interval {
        match width {
            Width::Bits8 | Width::Bits16 | Width::Bits32 => Interval::unsigned(8 * width.bytes() as u32),
            _ => Interval::signed(8 * width.bytes() as u32),
        }
    }

    /// The results of an operation on words. One that has a single operand gets it twice.
    pub fn after(op: Op, left: Interval, right: Interval) -> Interval {
        let count = (right.0 == right.1).then_some(right.0);
        match (op, count) {
            _ if left == Interval::EMPTY || right == Interval::EMPTY => Interval::EMPTY,
            (Op::Add, _) => left.combine(right, i64::checked_add),
            (Op::Subtract, _) => left.combine(right, i64::checked_sub),
            (Op::Multiply, _) => left.combine(right, i64::checked_mul),
            (Op::And, _) if left.0 >= 0 || right.0 >= 0 => {
                Interval(0, [left, right].iter().filter(|own| own.0 >= 0).fold(i64::MAX, |most, own| most.min(own.1)))
            }
            (Op::Or | Op::Xor, _) if left.0 >= 0 && right.0 >= 0 => Interval::unsigned(left.hull(right).bits() - 1),
            (Op::And | Op::Or | Op::Xor, _) => Interval::signed(left.hull(right).bits()),
            (Op::Modulo, _) if right.0 >= 0 => Interval(0, right.1),
            (Op::FloorDivide, Some(divisor @ 1..)) => Interval(left.0.div_euclid(divisor), left.1.div_euclid(divisor)),
            (Op::Minimum, _) => Interval(left.0.min(right.0), left.1.min(right.1)),
            (Op::Maximum, _) => Interval(left.0.max(right.0), left.1.max(right.1)),
            (Op::SignExtend(bits), _) if left.is_within(Interval::signed(bits.into())) => left,
            (Op::SignExtend(bits), _) => Interval::signed(bits.into()),
            (Op::Narrow(BitOperation::ShiftRight), Some(count @ 1..32)) => Interval::unsigned(32 - count as u32),
            (Op::Narrow(_), _) => Interval::SIGNED_32,
            (Op::Wide(BitOperation::ShiftRight), Some(count @ 1..64)) => Interval::unsigned(64 - count as u32),
            _ => Interval::WORD,
        }
    }
}
