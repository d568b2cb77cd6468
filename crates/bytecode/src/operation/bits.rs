//! The bit operators of a dialect that has only doubles. They work on 32 bits and give signed results, or on 64 bits
//! where an operand is C data. They have no metamethods, and take no strings.

use crate::OpCode;
use crate::number::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum BitOperator {
    Not,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
}

impl BitOperator {
    /// A whole number of up to this many bits, with its sign, has its own low bits. A wider one is rounded.
    pub const EXACT_BITS: u32 = 52;

    /// In the order of their opcodes.
    pub const ALL: [BitOperator; 7] = {
        use BitOperator::*;
        [Not, And, Or, Xor, ShiftLeft, ShiftRight, ShiftRightSigned]
    };

    pub fn opcode(self) -> OpCode {
        OpCode::ALL[OpCode::BitNot as usize + self as usize]
    }

    #[inline]
    pub(crate) fn of(opcode: OpCode) -> BitOperator {
        BitOperator::ALL[opcode as usize - OpCode::BitNot as usize]
    }

    pub fn commutes(self) -> bool {
        matches!(self, BitOperator::And | BitOperator::Or | BitOperator::Xor)
    }

    /// `Not` ignores `right`.
    #[inline(always)]
    pub fn on_numbers(self, left: Number, right: Number) -> i32 {
        let (left, right) = (Self::low_bits(left), Self::low_bits(right));
        match self {
            BitOperator::Not => !left,
            BitOperator::And => left & right,
            BitOperator::Or => left | right,
            BitOperator::Xor => left ^ right,
            BitOperator::ShiftLeft => left.wrapping_shl(right as u32),
            BitOperator::ShiftRight => (left as u32).wrapping_shr(right as u32) as i32,
            BitOperator::ShiftRightSigned => left.wrapping_shr(right as u32),
        }
    }

    #[inline(always)]
    pub fn low_bits(number: Number) -> i32 {
        /// Adding this rounds a float, and leaves the integer in its low bits.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        match number {
            Number::Integer(value) if value.unsigned_abs() < 1 << (Self::EXACT_BITS - 1) => value as i32,
            _ => (number.to_float() + ROUNDER).to_bits() as i32,
        }
    }
}
