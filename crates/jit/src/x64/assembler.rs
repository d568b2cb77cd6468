//! A thin layer over `dynasm` that takes operands wherever they are, and picks the short encodings.

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi, VecAssembler};

use super::padding::comparison_length;
use super::{RAX, RCX, XMM0, XMM15};
use crate::ir::Condition;
use crate::layout;

macro_rules! x64 {
    ($assembler:expr; $($code:tt)*) => { dynasmrt::dynasm!($assembler.code; .arch x64; $($code)*) };
}

/// An instruction with a memory operand, which goes between the two bracketed parts.
macro_rules! with_memory {
    ($assembler:expr, $memory:expr, [$($before:tt)*], [$($after:tt)*]) => {{
        let $crate::x64::assembler::Memory { base, index, offset } = $memory;
        match (index, i8::try_from(offset)) {
            (None, Ok(offset)) if base == $crate::x64::BASE => x64!($assembler; $($before)* [BYTE rbx + offset] $($after)*),
            (None, Ok(offset)) => x64!($assembler; $($before)* [BYTE Rq(base) + offset] $($after)*),
            (None, Err(_)) => x64!($assembler; $($before)* [Rq(base) + offset] $($after)*),
            (Some((index, 8)), _) => x64!($assembler; $($before)* [BYTE Rq(base) + Rq(index) * 8 + offset as i8] $($after)*),
            (Some((index, 4)), _) => x64!($assembler; $($before)* [BYTE Rq(base) + Rq(index) * 4 + offset as i8] $($after)*),
            (Some((index, 2)), _) => x64!($assembler; $($before)* [BYTE Rq(base) + Rq(index) * 2 + offset as i8] $($after)*),
            (Some((index, _)), _) => x64!($assembler; $($before)* [BYTE Rq(base) + Rq(index) + offset as i8] $($after)*),
        }
    }};
}

/// An integer instruction whose destination is a register and whose source is anything. It may use `rcx`.
macro_rules! alu {
    ($assembler:expr, $mnemonic:ident, $target:expr, $source:expr) => {{
        use $crate::x64::assembler::Operand;
        let target: u8 = $target;
        match $assembler.narrow($source, $crate::x64::RCX) {
            Operand::Register(source) => x64!($assembler; $mnemonic Rq(target), Rq(source)),
            Operand::Memory(memory) => with_memory!($assembler, memory, [$mnemonic Rq(target), QWORD], []),
            Operand::Immediate(bits) if i8::try_from(bits as i64).is_ok() => x64!($assembler; $mnemonic Rq(target), BYTE bits as _),
            Operand::Immediate(bits) => x64!($assembler; $mnemonic Rq(target), bits as i32),
        }
    }};
}

/// A floating-point instruction whose destination is a register and whose source is anything.
macro_rules! sse {
    ($assembler:expr, $mnemonic:ident, $target:expr, $source:expr) => {{
        use $crate::x64::assembler::Operand;
        let target: u8 = $target - $crate::x64::XMM0;
        match $source {
            Operand::Register(source) => x64!($assembler; $mnemonic Rx(target), Rx(source - $crate::x64::XMM0)),
            Operand::Memory(memory) => with_memory!($assembler, memory, [$mnemonic Rx(target), QWORD], []),
            Operand::Immediate(bits) => {
                let label = $assembler.pooled(bits);
                x64!($assembler; $mnemonic Rx(target), QWORD [=>label]);
            }
        }
    }};
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Memory {
    pub base: u8,
    /// A register, and the bytes for each of its units. With one, the offset fits in a byte.
    pub index: Option<(u8, u8)>,
    pub offset: i32,
}

impl Memory {
    pub fn at(base: u8, offset: i32) -> Memory {
        Memory { base, index: None, offset }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Register(u8),
    Memory(Memory),
    Immediate(u64),
}

pub struct Assembler {
    pub code: VecAssembler<X64Relocation>,
    /// Constants that are read from after the code.
    pool: foldhash::HashMap<u64, DynamicLabel>,
}

impl Assembler {
    pub fn new() -> Assembler {
        Assembler { code: VecAssembler::new(0), pool: Default::default() }
    }

    pub fn offset(&self) -> usize {
        self.code.offset().0
    }

    pub fn label(&mut self) -> DynamicLabel {
        self.code.new_dynamic_label()
    }

    pub fn bind(&mut self, label: DynamicLabel) {
        self.code.dynamic_label(label);
    }

    pub fn pooled(&mut self, bits: u64) -> DynamicLabel {
        *self.pool.entry(bits).or_insert_with(|| self.code.new_dynamic_label())
    }

    /// The bytes, and how many of them are instructions.
    pub fn finish(mut self) -> (Vec<u8>, usize) {
        let length = self.offset();
        self.code.align(8, 0xcc);
        for (bits, label) in std::mem::take(&mut self.pool) {
            self.bind(label);
            self.code.push_u64(bits);
        }
        (self.code.finalize().expect("every label is bound"), length)
    }

    /// Puts a constant that is too wide for an immediate in `scratch`.
    pub fn narrow(&mut self, operand: Operand, scratch: u8) -> Operand {
        match operand {
            Operand::Immediate(bits) if i32::try_from(bits as i64).is_err() => {
                Operand::Register(self.in_register(operand, scratch))
            }
            operand => operand,
        }
    }

    pub fn in_register(&mut self, operand: Operand, scratch: u8) -> u8 {
        if let Operand::Register(register) = operand {
            return register;
        }
        self.load(scratch, operand);
        scratch
    }

    /// Moves a word into a register of either class, leaving the flags alone.
    pub fn load(&mut self, target: u8, source: Operand) {
        match (target.checked_sub(XMM0), source) {
            (_, Operand::Register(source)) if source == target => {}
            (None, Operand::Register(source)) if source >= XMM0 => x64!(self; movq Rq(target), Rx(source - XMM0)),
            (None, Operand::Register(source)) => x64!(self; mov Rq(target), Rq(source)),
            (None, Operand::Memory(memory)) => with_memory!(self, memory, [mov Rq(target), QWORD], []),
            (None, Operand::Immediate(bits)) if bits <= u32::MAX.into() => x64!(self; mov Rd(target), bits as i32),
            (None, Operand::Immediate(bits)) if i32::try_from(bits as i64).is_ok() => {
                x64!(self; mov Rq(target), bits as i32)
            }
            (None, Operand::Immediate(bits)) => x64!(self; mov Rq(target), QWORD bits as i64),
            (Some(target), Operand::Register(source)) if source >= XMM0 => {
                x64!(self; movaps Rx(target), Rx(source - XMM0))
            }
            (Some(target), Operand::Register(source)) => x64!(self; movq Rx(target), Rq(source)),
            (Some(target), Operand::Immediate(0)) => x64!(self; xorps Rx(target), Rx(target)),
            (Some(_), source) => sse!(self, movsd, target, source),
        }
    }

    /// Stores a word. It may use `rcx`.
    pub fn store(&mut self, target: Memory, source: Operand) {
        match self.narrow(source, RCX) {
            Operand::Immediate(bits) => with_memory!(self, target, [mov QWORD], [, bits as i32]),
            Operand::Register(source) if source >= XMM0 => {
                with_memory!(self, target, [movsd QWORD], [, Rx(source - XMM0)])
            }
            source => {
                let source = self.in_register(source, RCX);
                with_memory!(self, target, [mov QWORD], [, Rq(source)]);
            }
        }
    }

    pub fn copy(&mut self, target: Operand, source: Operand) {
        match target {
            Operand::Register(target) => self.load(target, source),
            Operand::Memory(target) => self.store(target, source),
            Operand::Immediate(_) => unreachable!("nothing is moved to a constant"),
        }
    }

    /// Sets the flags for [`Assembler::jump_if`].
    pub fn compare(&mut self, condition: Condition, left: Operand, right: Operand) {
        use Condition::*;
        match condition {
            // With the operands swapped, "above" is false for NaN.
            FloatLess | FloatNotLess | FloatLessOrEqual | FloatNotLessOrEqual => {
                sse!(self, ucomisd, self.in_register(right, XMM15), left)
            }
            FloatEqual | FloatNotEqual => sse!(self, ucomisd, self.in_register(left, XMM15), right),
            Disjoint | Overlapping => {
                let (left, right) = (self.in_register(left, RAX), self.narrow(right, RCX));
                self.fit_jump(comparison_length(right));
                match right {
                    Operand::Immediate(bits) => x64!(self; test Rq(left), bits as i32),
                    right => {
                        let right = self.in_register(right, RCX);
                        x64!(self; test Rq(left), Rq(right));
                    }
                }
            }
            _ => {
                let (left, right) = (self.in_register(left, RAX), self.narrow(right, RCX));
                self.fit_jump(comparison_length(right));
                match right {
                    Operand::Immediate(0) => x64!(self; test Rq(left), Rq(left)),
                    _ => alu!(self, cmp, left, right),
                }
            }
        }
    }

    pub fn jump_if(&mut self, condition: Condition, target: DynamicLabel) {
        use Condition::*;
        self.fit_jump(0);
        match condition {
            Equal | Disjoint => x64!(self; je =>target),
            NotEqual | Overlapping => x64!(self; jne =>target),
            Less => x64!(self; jl =>target),
            GreaterOrEqual => x64!(self; jge =>target),
            Greater => x64!(self; jg =>target),
            LessOrEqual => x64!(self; jle =>target),
            Below | FloatNotLessOrEqual => x64!(self; jb =>target),
            AboveOrEqual | FloatLessOrEqual => x64!(self; jae =>target),
            FloatLess => x64!(self; ja =>target),
            FloatNotLess => x64!(self; jbe =>target),
            FloatEqual => x64!(self; jp BYTE >unordered; je =>target; unordered:),
            FloatNotEqual => x64!(self; jp =>target; jne =>target),
        }
    }

    /// Jumps if the poll word asks for attention.
    pub fn jump_if_polled(&mut self, target: DynamicLabel) {
        self.fit_jump(4);
        x64!(self; cmp [BYTE r15 + layout::VM_POLL as i8], r15; ja =>target);
    }

    pub fn call_address(&mut self, address: usize) {
        x64!(self; mov rax, QWORD address as i64; call rax);
    }

    pub fn jump_to_address(&mut self, address: usize) {
        x64!(self; mov rax, QWORD address as i64; jmp rax);
    }
}
