//! The 32-bit encoding of an instruction.
//!
//! ```text
//! 31      24 23      16 15 14      7 6      0
//! |    C    |    B    | k |    A    | opcode |
//! |      Bx or sBx        |    A    | opcode |
//! |            Ax or sJ             | opcode |
//! ```
//!
//! A signed operand is stored as an unsigned one plus a bias of half its range. In `NewTable` and `SetList`, the
//! dialect says where B ends and C starts.

use crate::{Dialect, OpCode};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Instruction(pub u32);

impl Instruction {
    pub const MAX_BX: usize = (1 << 17) - 1;
    pub const MAX_AX: usize = (1 << 25) - 1;
    /// The bias of `sB` and `sC`.
    pub const BYTE_BIAS: i32 = 127;
    pub const BX_BIAS: i32 = (Self::MAX_BX >> 1) as i32;
    pub const JUMP_BIAS: i32 = (Self::MAX_AX >> 1) as i32;

    #[inline]
    pub const fn from_abc(opcode: OpCode, a: u8, b: u8, c: u8) -> Self {
        Self(opcode as u32 | (a as u32) << 7 | (b as u32) << 16 | (c as u32) << 24)
    }

    #[inline]
    pub const fn from_abx(opcode: OpCode, a: u8, bx: usize) -> Self {
        debug_assert!(bx <= Self::MAX_BX);
        Self(opcode as u32 | (a as u32) << 7 | (bx as u32) << 15)
    }

    #[inline]
    pub const fn from_ax(opcode: OpCode, ax: usize) -> Self {
        debug_assert!(ax <= Self::MAX_AX);
        Self(opcode as u32 | (ax as u32) << 7)
    }

    #[inline]
    pub const fn with_opcode(self, opcode: OpCode) -> Self {
        Self(self.0 & !0x7f | opcode as u32)
    }

    #[inline]
    pub const fn with_a(self, a: u8) -> Self {
        Self(self.0 & !(0xff << 7) | (a as u32) << 7)
    }

    #[inline]
    pub const fn with_b(self, b: u8) -> Self {
        Self(self.0 & !(0xff << 16) | (b as u32) << 16)
    }

    #[inline]
    pub const fn with_c(self, c: u8) -> Self {
        Self(self.0 & !(0xff << 24) | (c as u32) << 24)
    }

    #[inline]
    pub const fn with_k(self, k: bool) -> Self {
        Self(self.0 & !(1 << 15) | (k as u32) << 15)
    }

    /// The operation. An unknown one, which the verifier refuses, reads as `ExtraArg`.
    #[inline(always)]
    pub const fn opcode(self) -> OpCode {
        match OpCode::from_raw(self.raw_opcode()) {
            Some(opcode) => opcode,
            None => OpCode::ExtraArg,
        }
    }

    #[inline(always)]
    pub(crate) const fn raw_opcode(self) -> u8 {
        (self.0 & 0x7f) as u8
    }

    #[inline(always)]
    pub const fn a(self) -> usize {
        (self.0 >> 7) as u8 as usize
    }

    #[inline(always)]
    pub const fn b(self) -> usize {
        (self.0 >> 16) as u8 as usize
    }

    #[inline(always)]
    pub const fn c(self) -> usize {
        (self.0 >> 24) as usize
    }

    #[inline(always)]
    pub const fn bx(self) -> usize {
        (self.0 >> 15) as usize
    }

    #[inline(always)]
    pub const fn ax(self) -> usize {
        (self.0 >> 7) as usize
    }

    #[inline(always)]
    pub const fn k(self) -> bool {
        self.0 & (1 << 15) != 0
    }

    #[inline(always)]
    pub const fn sb(self) -> i32 {
        self.b() as i32 - Self::BYTE_BIAS
    }

    #[inline(always)]
    pub const fn sc(self) -> i32 {
        self.c() as i32 - Self::BYTE_BIAS
    }

    #[inline(always)]
    pub const fn sbx(self) -> i32 {
        self.bx() as i32 - Self::BX_BIAS
    }

    #[inline(always)]
    pub const fn sj(self) -> i32 {
        self.ax() as i32 - Self::JUMP_BIAS
    }

    /// Operands B and C of a `NewTable` or a `SetList`.
    #[inline(always)]
    pub fn table_operands(self, dialect: Dialect) -> (usize, usize) {
        let (both, b_bits) = ((self.0 >> 16) as usize, 16 - dialect.encoding.table_size_bits);
        (both & ((1 << b_bits) - 1), both >> b_bits)
    }

    /// A `NewTable` or a `SetList` for this many items, and the `ExtraArg` that must follow it if its `k` is set.
    #[inline]
    pub fn for_table(dialect: Dialect, opcode: OpCode, a: u8, b: u8, items: usize) -> [Self; 2] {
        let c_bits = dialect.encoding.table_size_bits;
        let (c, extra) = (items as u32 & ((1 << c_bits) - 1), items >> c_bits);
        let first = Self(Self::from_abc(opcode, a, b, 0).0 | c << (32 - c_bits));
        [first.with_k(extra > 0), Self::from_ax(OpCode::ExtraArg, extra)]
    }

    /// A jump over `distance` instructions, which must be in range.
    #[inline]
    pub const fn jump(distance: i32) -> Self {
        Self::from_ax(OpCode::Jmp, (distance + Self::JUMP_BIAS) as usize)
    }

    /// What stands for `TForCall` and `TForLoop` in a loop that cannot spare a fourth register, and so calls its iterator
    /// as any code would. It follows a body of `body_length` instructions.
    ///
    /// Only nil ends the loop, and a null pointer is equal to nil. So this goes round again for what is true or `false`.
    pub fn plain_iteration(state: u8, variables: u8, body_length: i32) -> [Self; 10] {
        let (control, first) = (state + 2, state + 3);
        let copy = |target, source| Self::from_abc(OpCode::Move, target, source, 0);
        [
            copy(first, state),
            copy(first + 1, state + 1),
            copy(first + 2, control),
            Self::from_abc(OpCode::Call, first, 3, variables + 1),
            copy(control, first),
            Self::from_abc(OpCode::Test, first, 0, 0).with_k(true),
            Self::jump(-body_length - 7),
            Self::from_abc(OpCode::LoadFalse, control, 0, 0),
            Self::from_abc(OpCode::Eq, first, control, 0).with_k(true),
            Self::jump(-body_length - 10),
        ]
    }

    /// Whether the instruction leaves a variable number of values, ending at the top of the stack.
    #[inline]
    pub(crate) fn produces_open_results(self) -> bool {
        match self.opcode() {
            OpCode::Call | OpCode::Vararg => self.c() == 0,
            OpCode::TailCall => true,
            _ => false,
        }
    }

    /// Whether the instruction takes every value up to the top that the instruction before it left.
    #[inline]
    pub fn consumes_open_results(self, dialect: Dialect) -> bool {
        match self.opcode() {
            OpCode::Call | OpCode::TailCall | OpCode::Return => self.b() == 0,
            OpCode::SetList => self.table_operands(dialect).0 == 0,
            _ => false,
        }
    }

    /// Whether the next instruction is an `ExtraArg` that belongs to this one.
    #[inline]
    pub(crate) fn has_extra_argument(self) -> bool {
        match self.opcode() {
            OpCode::LoadKX | OpCode::NewTable => true,
            OpCode::SetList => self.k(),
            _ => false,
        }
    }
}
