//! What the macro-assembler's operations take.

use gibbous_vm::value::Tag;

use super::Register;

pub type Label = dynasmrt::DynamicLabel;

/// Where a branch goes.
#[derive(Clone, Copy)]
pub struct Target {
    pub label: Label,
    pub is_near: bool,
}

impl From<Label> for Target {
    fn from(label: Label) -> Target {
        Target { label, is_near: false }
    }
}

/// Promises that at most about fifteen simple operations lie between a branch and its label, so that it can take a short
/// form. At most one of those may be a call, or a branch that is not near itself, since a target may pad before them.
pub fn near(label: Label) -> Target {
    Target { label, is_near: true }
}

/// The address `base + index * scale + offset`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Memory {
    pub base: Register,
    /// A register, and a scale of 1, 2, 4 or 8.
    pub index: Option<(Register, u8)>,
    pub offset: i32,
}

impl Memory {
    pub fn at(base: Register, offset: i32) -> Memory {
        Memory { base, index: None, offset }
    }

    pub fn indexed(base: Register, index: Register, scale: u8, offset: i32) -> Memory {
        Memory { base, index: Some((index, scale)), offset }
    }
}

/// 64 bits, wherever they are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    Memory(Memory),
    Immediate(u64),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Operand {
        Operand::Register(register)
    }
}

impl From<Memory> for Operand {
    fn from(memory: Memory) -> Operand {
        Operand::Memory(memory)
    }
}

macro_rules! immediates {
    ($($type:ty),*) => {$(
        impl From<$type> for Operand {
            fn from(constant: $type) -> Operand {
                Operand::Immediate(constant as u64)
            }
        }
    )*};
}

// An `i32` is sign-extended.
immediates!(u8, i32, u32, u64, usize, Tag);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntegerOp {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
    /// These two are signed.
    Minimum,
    Maximum,
}

/// Each is rounded by itself, and never fused with another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// `left` if it is less than `right`. Otherwise, as when either is NaN or both are zeros, `right`.
    Minimum,
    /// `left` if it is greater than `right`, or else `right`.
    Maximum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    /// From 8, 16 or 32 bits.
    SignExtend(u8),
    /// Reverses the bytes. Four of them are zero-extended.
    SwapBytes(ShiftWidth),
    /// These two change only the sign bit, of NaN too.
    FloatNegate,
    FloatAbsolute,
    SquareRoot,
    Floor,
    Ceiling,
    IntegerToFloat,
    /// A float's integer part. If that does not fit, or the float is NaN, the least integer.
    Truncate,
    FloatToSingle,
    SingleToFloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Left,
    Right,
    RightSigned,
    RotateLeft,
    RotateRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShiftWidth {
    Bits32,
    Bits64,
}

/// Which result of a division is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Division {
    Quotient,
    /// It has the sign of the divisor.
    Remainder,
}

#[derive(Clone, Copy)]
pub enum Divisor {
    /// Anything but 0. Dividing the least integer by -1 wraps.
    Any(Operand),
    /// A constant above 1. For `0 <= n < 2^63`, `n / value` is the high word of `n * reciprocal`, shifted right.
    Constant { value: u64, reciprocal: u64, shift: u8 },
}
